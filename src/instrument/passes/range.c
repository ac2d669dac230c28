/* Drops the check of an address that stays inside its variable whatever the launch: a constant
 * index, a masked one, or a thread's index in a kernel that limits its block size. */
#include "analysis/range.h"
#include "instrument/twin.h"

static bool cannot_stray(const Check *check, const Range *ranges) {
    /* An address that is no register is the variable itself. */
    Range range = check->address ? ranges[check->address->id]
                                 : (Range){check->root.count == 1, check->variable, 0, 0};
    if (!range.known || range.symbol != check->variable || check->offset < INT32_MIN ||
        check->offset > INT32_MAX)
        return false;
    return range.low + check->offset + check->site.first_used >= 0 &&
           range.high + check->offset + check->site.end_used <=
               (int64_t)ptx_symbol_size(check->variable);
}

void pass_range(Routine *routine) {
    const Range *ranges = range_build(routine->twin->arena, routine->origins->ssa);
    VEC_EACH (each, routine->checks) {
        Check *check = *each;
        if (!check->variable || !cannot_stray(check, ranges))
            continue;
        check->needs_bounds = false;
        if (!check->needs_alignment)
            check_drop(routine, check);
    }
}
