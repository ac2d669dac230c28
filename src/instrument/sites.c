/* The tables from which the host explains a fault, and how to read them. */
#include "instrument/twin.h"
#include "ptx/write.h"

#include <string.h>

enum { MAX_INLINING = 256 };

TwinString sites_string(Twin *twin, const char *text) {
    text = text ? text : "";
    size_t length = strlen(text);
    uint32_t offset =
        map_number(twin->arena, &twin->strings, text, length, twin->info->strings.count);
    if (offset == twin->info->strings.count)
        for (size_t i = 0; i <= length; i++)
            VEC_PUSH(twin->arena, twin->info->strings, text[i]);
    return offset;
}

static uint32_t frame_at(const Routine *routine, const PtxLocation *location, uint32_t depth) {
    Twin *twin = routine->twin;
    if (!location || depth == MAX_INLINING)
        return TWIN_NONE;
    const char *function = location->inlined_at ? ptx_location_function(twin->source, location)
                                                : routine->original->symbol->name;
    TwinFrame frame = {.line = location->line, .column = location->column};
    frame.caller = frame_at(routine, location->inlined_at, depth + 1);
    frame.file = sites_string(twin, ptx_location_file(twin->source, location));
    frame.function = sites_string(twin, function);
    uint32_t index =
        map_number(twin->arena, &twin->frames, &frame, sizeof frame, twin->info->frames.count);
    if (index == twin->info->frames.count)
        VEC_PUSH(twin->arena, twin->info->frames, frame);
    return index;
}

uint32_t sites_frame(const Routine *routine, const PtxLocation *location) {
    return frame_at(routine, location, 0);
}

uint32_t sites_add(const Routine *routine, const Check *check, int32_t distance) {
    Twin *twin = routine->twin;
    TwinSite site = check->site;
    site.members = 1;
    site.distance = distance;
    site.frame = sites_frame(routine, check->location);
    site.ptx_text = sites_string(twin, check->ptx_text);
    if (check->variable && !check->root.is_weak)
        site.symbol = sites_string(twin, check->variable->name);
    VEC_PUSH(twin->arena, twin->info->sites, site);
    return twin->info->sites.count - 1;
}

uint32_t sites_add_instruction(const Routine *routine, const PtxStatement *instruction,
                               TwinAccess access) {
    Text *text = routine->twin->scratch;
    text->length = 0;
    ptx_write_instruction(text, routine->function, instruction);
    Check check = {
        .site = {.access = (uint8_t)access, .root = TWIN_NONE, .ptx_line = instruction->line},
        .ptx_text = arena_string(routine->twin->arena, text->bytes, text->length),
        .location = instruction->location};
    return sites_add(routine, &check, 0);
}

void sites_note_gap(Twin *twin, const char *what) {
    uint32_t index =
        map_number(twin->arena, &twin->gaps, what, strlen(what), twin->info->gaps.count);
    if (index == twin->info->gaps.count) {
        TwinGap gap = {sites_string(twin, what), 0};
        VEC_PUSH(twin->arena, twin->info->gaps, gap);
    }
    twin->info->gaps.items[index].count++;
}

static bool is_at_fault(const TwinSite *site, const Fault *fault, uint64_t address) {
    uint64_t length = site->has_length ? fault->flags >> FAULT_LENGTH_SHIFT
                                       : (uint64_t)site->end_used - site->first_used;
    return (site->alignment && address % site->alignment) || length > fault->size ||
           address + site->first_used - fault->base > fault->size - length;
}

const TwinSite *instrument_find_site(const TwinInfo *info, const Fault *fault, uint64_t *address) {
    if (fault->site >= info->sites.count)
        return NULL;
    const TwinSite *first = &info->sites.items[fault->site];
    uint32_t members = fault->flags & FAULT_IS_GROUP ? first->members : 0;
    for (uint32_t i = 0; i < members && i < info->sites.count - fault->site; i++) {
        *address = fault->address + (uint64_t)(int64_t)first[i].distance;
        if (is_at_fault(&first[i], fault, *address))
            return &first[i];
    }
    *address = fault->address;
    return first;
}

const TwinFrame *instrument_next_frame(const TwinInfo *info, uint32_t *frame, uint64_t *callers) {
    if (*frame == TWIN_NONE) {
        *frame = (uint32_t)(*callers & ((1U << TWIN_CALLER_BITS) - 1)) - 1;
        *callers >>= TWIN_CALLER_BITS;
    }
    if (*frame >= info->frames.count)
        return NULL;
    const TwinFrame *found = &info->frames.items[*frame];
    *frame = found->caller < *frame ? found->caller : TWIN_NONE;
    return found;
}
