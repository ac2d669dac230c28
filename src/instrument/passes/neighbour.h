/* Accesses at constant distances from one address are covered by one test, of the bytes from the
 * lowest to the highest. */
#ifndef WARPSAN_INSTRUMENT_PASSES_NEIGHBOUR_H
#define WARPSAN_INSTRUMENT_PASSES_NEIGHBOUR_H

#include "instrument/twin.h"

typedef struct Member {
    Check *check;
    int32_t distance; /* from the first member's address */
} Member;

typedef struct Group {
    VEC(Member) members;
    const Check *leader; /* the first member */
    const Value *base, *guard;
    int64_t base_offset; /* of the leader's address */
    int32_t low, high;   /* the bytes to test, from the leader's address */
    bool needs_bounds;
    uint32_t alignment; /* to test at `aligned_at`; 0 for none */
    int32_t aligned_at;
    const Block *condition; /* its accesses only happen if this block runs; or NULL */
    uint32_t stage;         /* for whoever places the test */
} Group;

typedef VEC(Group *) Groups;

/* Adds a check to one of the groups and returns that, or returns NULL. */
Group *neighbour_join(const Twin *twin, const Ssa *ssa, const Groups *groups, Check *check,
                      const Block *condition);
Group *neighbour_start_group(const Twin *twin, const Ssa *ssa, Check *check,
                             const Block *condition);

/* Widens a group's test to cover another's bytes, if it can. Conditions are not looked at. */
bool neighbour_absorb(const Twin *twin, Group *group, const Group *other);

#endif
