#include "check/findings/accesses.h"

#include "base/map.h"
#include "base/toolkit.h"

#include <string.h>

const char *access_verdict_name(AccessVerdict verdict) {
    static const char *const names[] = {[ACCESS_PROVED] = "proved",
                                        [ACCESS_CONFIRMED] = "confirmed",
                                        [ACCESS_POSSIBLE] = "possible",
                                        [ACCESS_UNKNOWN] = "unknown"};
    return names[verdict];
}

bool access_needs_data(const Access *access) {
    return access->verdict == ACCESS_POSSIBLE && access->result->witness->doubts & CHECK_NEEDS_DATA;
}

static CheckStack host_stack(const CheckResult *result) {
    return result->launch ? result->launch->stack : result->hazard->stack;
}

static ReportFrame find_place(const CheckResult *result) {
    VEC_EACH (frame, result->frames)
        if (frame->file && frame->line && !toolkit_owns_file(frame->file))
            return *frame;
    CheckStack stack = host_stack(result);
    VEC_EACH (place, stack)
        if (place->file && !toolkit_owns_file(place->file))
            return (ReportFrame){.file = place->file, .line = place->line, .column = place->column};
    return (ReportFrame){0};
}

static const char *key_of(Arena *arena, const CheckResult *result) {
    if (result->hazard) {
        const char *key =
            arena_format(arena, "%d %d", result->hazard->kind, result->hazard->is_write);
        VEC_EACH (place, result->hazard->stack)
            key = arena_format(arena, "%s %s:%u:%u", key, place->file ?: "", place->line,
                               place->column);
        return key;
    }
    const char *key = arena_format(arena, "%u %s %u %d", result->launch->unit, result->kernel ?: "",
                                   result->ptx_line, result->access);
    VEC_EACH (frame, result->frames)
        key = arena_format(arena, "%s %u:%u", key, frame->line, frame->column);
    return key;
}

static void judge(Access *access) {
    const CheckResult *result = access->result;
    uint32_t doubts = result->witness ? result->witness->doubts : 0;
    access->place = find_place(result);
    if (result->verdict == CHECK_PROVED) {
        access->verdict = ACCESS_PROVED;
    } else if (doubts & CHECK_NEEDS_DATA) {
        access->verdict = ACCESS_POSSIBLE;
        access->reason = ACCESS_DATA_REASON;
    } else if (result->witness && !(doubts & CHECK_HOST_GUESS) && result->hazard) {
        access->verdict = ACCESS_CONFIRMED;
        access->reason = "it follows from the host code alone";
    } else {
        access->verdict = ACCESS_UNKNOWN;
        access->reason = result->reason ?: "it depends on a value that could not be followed";
        access->awaits_run = result->witness && !(doubts & CHECK_HOST_GUESS);
    }
}

typedef struct Folder {
    Arena *arena;
    Map by_key;
    VEC(Access *) in_order;
} Folder;

static void add_result(Folder *folder, const CheckResult *result) {
    const char *key = key_of(folder->arena, result);
    Access **access = (Access **)map_slot(folder->arena, &folder->by_key, key, strlen(key));
    if (!*access) {
        *access = ARENA_NEW(folder->arena, Access);
        VEC_PUSH(folder->arena, folder->in_order, *access);
    }
    (*access)->uses_data |= result->uses_data;
    const CheckResult *worst = (*access)->result;
    if (!worst || check_severity(result->verdict, result->witness) >
                      check_severity(worst->verdict, worst->witness))
        (*access)->result = result;
}

Accesses accesses_fold(Arena *arena, const CheckResults *results) {
    Folder folder = {.arena = arena};
    VEC_EACH (result, results->results)
        if (result->launch)
            add_result(&folder, result);
    VEC_EACH (result, results->results)
        if (result->hazard)
            add_result(&folder, result);
    Accesses accesses = {0};
    VEC_EACH (access, folder.in_order) {
        judge(*access);
        VEC_PUSH(arena, accesses, **access);
    }
    return accesses;
}
