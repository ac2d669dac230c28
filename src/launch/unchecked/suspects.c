#include "launch/unchecked/suspects.h"

#include "base/text.h"
#include "launch/faults/diagnose_object.h"
#include "launch/unchecked/signature.h"
#include "report/report.h"

#include <inttypes.h>
#include <string.h>

enum { SHOWN = 8 };

#define STILL_RUNNING UINT64_MAX

static uint64_t mix(uint64_t hash, uint64_t word) {
    hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ hash >> 32;
}

static uint64_t key_of(const UncheckedLaunch *launch, const void *stream) {
    uint64_t key = mix(mix(mix(0, launch->stack), (uintptr_t)launch->signature), (uintptr_t)stream);
    for (uint32_t i = 0; i < launch->buffer_count; i++)
        key = mix(key, 2 * launch->buffers[i].serial + launch->buffers[i].freed);
    return key;
}

static Tick end_of(const Suspect *suspect) {
    return suspect->started && !suspect->ended ? STILL_RUNNING : suspect->ended;
}

void suspects_add(Suspects *suspects, const UncheckedLaunch *launch, const void *stream, Tick now) {
    uint64_t key = key_of(launch, stream);
    Suspect *set = &suspects->all[key % SUSPECT_SETS * SUSPECT_WAYS], *place = set;
    for (Suspect *way = set; way < set + SUSPECT_WAYS && place->key != key; way++)
        if (way->key == key || way->started < place->started)
            place = way;
    if (place->key != key && end_of(place) > suspects->forgotten)
        suspects->forgotten = end_of(place);
    if (end_of(place) != STILL_RUNNING)
        suspects->running[suspects->running_count++] = place;
    *place = (Suspect){.key = key, .stream = stream, .started = now};
    memcpy(&suspects->launches[place - suspects->all], launch,
           offsetof(UncheckedLaunch, buffers) + launch->buffer_count * sizeof *launch->buffers);
    suspects->changed = now;
}

void suspects_end(Suspects *suspects, const void *stream, Tick known, Tick now) {
    uint32_t left = 0;
    for (uint32_t i = 0; i < suspects->running_count; i++) {
        Suspect *suspect = suspects->running[i];
        if (suspect->started <= known && (!stream || suspect->stream == stream))
            suspects->changed = suspect->ended = now;
        else
            suspects->running[left++] = suspect;
    }
    suspects->running_count = left;
    if (!left && suspects->forgotten == STILL_RUNNING)
        suspects->forgotten = now;
}

/* The buffer that makes a launch a likelier cause: the damaged one or, with no serial, a freed one.
 */
static const UncheckedBuffer *find_clue(const UncheckedLaunch *launch, uint64_t serial) {
    for (uint32_t i = 0; i < launch->buffer_count; i++)
        if (serial ? launch->buffers[i].serial == serial : launch->buffers[i].freed)
            return &launch->buffers[i];
    return NULL;
}

bool suspects_were_given(const Suspects *suspects, uint64_t serial, Tick since) {
    for (size_t i = 0; i < SUSPECT_COUNT; i++)
        if (end_of(&suspects->all[i]) > since && find_clue(&suspects->launches[i], serial))
            return true;
    return false;
}

typedef struct Lineup {
    uint32_t shown, total;
    const UncheckedLaunch *ranked[SHOWN + 1];
} Lineup;

static bool is_likelier(const Suspects *suspects, const UncheckedLaunch *one,
                        const UncheckedLaunch *other, uint64_t serial) {
    bool has_clue = find_clue(one, serial), other_has_clue = find_clue(other, serial);
    return has_clue != other_has_clue ? has_clue
                                      : suspects->all[one - suspects->launches].started >
                                            suspects->all[other - suspects->launches].started;
}

static Lineup line_up(const Suspects *suspects, uint64_t serial, Tick since) {
    Lineup lineup = {0};
    for (size_t i = 0; i < SUSPECT_COUNT; i++) {
        if (end_of(&suspects->all[i]) <= since)
            continue;
        const UncheckedLaunch *each = &suspects->launches[i];
        uint32_t place = lineup.shown;
        for (; place > 0 && is_likelier(suspects, each, lineup.ranked[place - 1], serial); place--)
            lineup.ranked[place] = lineup.ranked[place - 1];
        lineup.ranked[place] = each;
        lineup.shown += lineup.shown < SHOWN;
        lineup.total++;
    }
    return lineup;
}

static ReportSuspect describe(const UncheckedLaunch *launch, ReportObject *buffers) {
    for (uint32_t i = 0; i < launch->buffer_count; i++)
        buffers[i] = (ReportObject){.known = true,
                                    .base = launch->buffers[i].base,
                                    .size = launch->buffers[i].size,
                                    .argument = launch->buffers[i].argument};
    return (ReportSuspect){.kernel = launch->signature ? launch->signature->name : NULL,
                           .launch = launch->shape,
                           .stack = diagnose_stack(launch->stack),
                           .buffers = buffers,
                           .buffer_count = launch->buffer_count};
}

/* Frees the note. */
static void report(ReportError error, const Lineup *lineup, bool is_complete, Text *note) {
    ReportSuspect suspects[SHOWN] = {0};
    ReportObject buffers[SHOWN][UNCHECKED_MAX_BUFFERS];
    for (uint32_t i = 0; i < lineup->shown; i++)
        suspects[i] = describe(lineup->ranked[i], buffers[i]);
    if (!is_complete || lineup->total > lineup->shown)
        text_add(note, "; more unchecked kernels ran than are listed");
    if (lineup->total > 1)
        text_add(note, "; set CUDA_LAUNCH_BLOCKING=1 to tell them apart");
    error.suspects = suspects;
    error.suspect_count = lineup->shown;
    error.kernel = suspects[0].kernel;
    error.launch = suspects[0].launch;
    error.stacks[REPORT_LAUNCHED] = suspects[0].stack;
    error.note = note->failed ? NULL : note->bytes;
    report_error(&error);
    text_free(note);
}

void suspects_report_write(const Suspects *suspects, ReportError error, const Object *object,
                           Tick since) {
    Lineup lineup = line_up(suspects, object->serial, since);
    if (lineup.shown && lineup.ranked[0]->is_left_out)
        return;
    const UncheckedBuffer *clue = lineup.shown ? find_clue(lineup.ranked[0], object->serial) : NULL;
    Text note = {0};
    text_add(&note, error.note);
    diagnose_set_object(&error, object);
    error.object.argument = clue ? clue->argument : 0;
    report(error, &lineup, suspects->forgotten <= since, &note);
}

void suspects_report_fault(const Suspects *suspects, ReportKind kind, bool beside_twins) {
    Lineup lineup = line_up(suspects, 0, STILL_RUNNING - 1);
    const UncheckedBuffer *clue = lineup.shown ? find_clue(lineup.ranked[0], 0) : NULL;
    ReportError error = {.kind = kind, .access_unknown = true};
    Text note = {0};
    text_format(&note, "the device refused %s address, and does not say which",
                kind == REPORT_MISALIGNED ? "a misaligned" : "an unmapped");
    if (clue) {
        Object object;
        if (objects_find(clue->base, &object) && object.serial == clue->serial) {
            diagnose_set_object(&error, &object);
            error.object.argument = clue->argument;
        }
        text_format(&note, "; argument %u held a pointer to a freed %" PRIu64 "-byte buffer",
                    clue->argument, clue->size);
    } else if (beside_twins) {
        text_add(&note, "; a stack overflow or an unchecked instruction in another kernel can have "
                        "this effect too");
    }
    report(error, &lineup, suspects->forgotten != STILL_RUNNING, &note);
}
