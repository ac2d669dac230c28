/* Drops a check when one that covers the same bytes has already passed on every path to it. */
#include "instrument/twin.h"

typedef struct Place {
    const Value *base;
    int64_t offset;
} Place;

static bool covers(const Check *earlier, const Check *later) {
    return check_same_object(earlier, later) && earlier->site.alignment >= later->site.alignment &&
           earlier->site.first_used <= later->site.first_used &&
           earlier->site.end_used >= later->site.end_used;
}

void pass_recurring(Routine *routine) {
    Twin *twin = routine->twin;
    /* The earlier check may have failed, or its object may have been freed since. */
    if (twin->options.keep_going || twin->info->uses_heap)
        return;
    /* Checks are listed in reverse postorder, so one that dominates another comes first. */
    Map latest = {0};
    VEC_EACH (each, routine->checks) {
        Check *check = *each;
        if (!check->marker || !check->address || check->site.has_length)
            continue;
        Place place = {.offset = check->offset};
        place.base = ssa_peel(routine->origins->ssa, check->address, &place.offset);
        void **slot = map_slot(twin->arena, &latest, &place, sizeof place);
        const Check *earlier = *slot;
        if (earlier && covers(earlier, check) && flow_dominates(earlier->block, check->block))
            check->covered_by = earlier;
        else if (!check->marker->guard.kind)
            *slot = check;
    }
}
