#include "instrument/passes/neighbour.h"

enum { MAX_DISTANCE = 1 << 28 };

static const Value *base_of(const Ssa *ssa, const Check *check, int64_t *offset) {
    *offset = check->offset;
    return ssa_peel(ssa, ssa_use(ssa, check->marker, &check->marker->operands[MARKER_ADDRESS]),
                    offset);
}

/* One alignment test must stand for all: that of the widest access. */
static bool alignment_agrees(const Group *group, const Check *check, int32_t distance) {
    uint32_t size = check->site.size;
    if (!check->needs_alignment || !group->alignment)
        return true;
    return !((uint32_t)(distance - group->aligned_at) %
             (size < group->alignment ? size : group->alignment));
}

static void add_member(const Twin *twin, Group *group, Check *check, int32_t distance) {
    int32_t low = distance + check->site.first_used, high = distance + check->site.end_used;
    if (!group->members.count || low < group->low)
        group->low = low;
    if (!group->members.count || high > group->high)
        group->high = high;
    group->needs_bounds |= check->needs_bounds;
    if (check->needs_alignment && check->site.size > group->alignment) {
        group->alignment = check->site.size;
        group->aligned_at = distance;
    }
    VEC_PUSH(twin->arena, group->members, (Member){check, distance});
}

Group *neighbour_start_group(const Twin *twin, const Ssa *ssa, Check *check,
                             const Block *condition) {
    Group *group = ARENA_NEW(twin->arena, Group);
    group->leader = check;
    group->condition = condition;
    group->base = base_of(ssa, check, &group->base_offset);
    group->guard = ssa_guard(ssa, check->marker);
    add_member(twin, group, check, 0);
    return group;
}

Group *neighbour_join(const Twin *twin, const Ssa *ssa, const Groups *groups, Check *check,
                      const Block *condition) {
    int64_t offset;
    const Value *base = base_of(ssa, check, &offset);
    if (!base || !twin_pass_enabled(twin, PASS_NEIGHBOUR))
        return NULL;
    VEC_EACH (each, *groups) {
        Group *group = *each;
        int64_t distance = (int64_t)((uint64_t)offset - (uint64_t)group->base_offset);
        if (group->base == base && group->condition == condition &&
            group->guard == ssa_guard(ssa, check->marker) &&
            group->leader->marker->guard.prefix == check->marker->guard.prefix &&
            check_same_object(group->leader, check) && distance > -MAX_DISTANCE &&
            distance < MAX_DISTANCE && alignment_agrees(group, check, (int32_t)distance)) {
            add_member(twin, group, check, (int32_t)distance);
            return group;
        }
    }
    return NULL;
}
