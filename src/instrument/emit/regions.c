/* Turns markers into code. A region is a stretch of code with no loop and no wait in it, whose
 * accesses are all tested at its start, with one branch for each stage. Whether an access will be
 * reached is known there, so a test that fails has found a real fault. */
#include "instrument/emit/offsets.h"
#include "instrument/emit/skips.h"
#include "instrument/emit/stages.h"
#include "instrument/emit/tests.h"

/* Addresses and conditions that are computed early wait in registers, which limits them. */
enum { MAX_ADDRESS_WORDS = 16, MAX_GROUPS = 12 };

typedef struct Region {
    Routine *routine;
    const Ssa *ssa;
    Check **by_id;
    Hoisting hoisting;
    Paths paths;
    bool is_open;
    Groups groups;
    PtxStatement *last_access;
    uint32_t stages, address_words;
} Region;

static void open_region(Region *region, const Block *block, PtxStatement *start) {
    hoist_begin(&region->hoisting, start);
    paths_begin(&region->paths, block);
    region->is_open = true;
}

static void close_region(Region *region) {
    region->is_open = false;
    if (!region->groups.count)
        return;
    Routine *routine = region->routine;
    PtxOperand redo = {0};
    if (routine->twin->options.keep_going) {
        PtxBuilder after = routine_builder(routine, region->last_access->next);
        PtxOperand back = ptx_new_label(&after);
        redo = slow_path_redo(routine, region->by_id, region->hoisting.start, region->last_access,
                              back);
        ptx_place_label(&after, back);
    }
    for (uint32_t stage = 0; stage < region->stages; stage++)
        stage_emit(routine, &region->paths, &region->groups, stage, redo);
    hoist_finish(&region->hoisting);
    region->groups = (Groups){0};
    region->stages = region->address_words = 0;
}

static uint32_t stage_of(const Region *region, const Check *check) {
    uint32_t own = hoist_stage(&region->hoisting, check->marker),
             path = paths_stage(&region->paths);
    return own > path ? own : path;
}

/* A neighbour of an address that is there already needs no register of its own. */
static uint32_t added_words(const Region *region, const Check *check) {
    const Value *base = ssa_peel(
        region->ssa, ssa_use(region->ssa, check->marker, &check->marker->operands[MARKER_ADDRESS]),
        &(int64_t){0});
    VEC_EACH (group, region->groups)
        if ((*group)->base == base)
            return 0;
    return (check->space > PTX_SPACE_GLOBAL ? 1 : 2) + (paths_condition(&region->paths) != NULL);
}

/* Threads that skip an access still pay for testing it early. That is repaid only where it lets
 * slow loads overlap: not for shared memory on its own, nor for an atomic, which keeps its branch.
 */
static bool is_worth_testing_early(const Region *region, const Check *check) {
    if (!paths_condition(&region->paths))
        return true;
    bool has_slow_access = false;
    for (const PtxStatement *later = check->marker; later;
         later = flow_next(region->paths.latest, later))
        has_slow_access |=
            check_is_marker(later) && region->by_id[later->id]->space <= PTX_SPACE_GLOBAL;
    VEC_EACH (group, region->groups)
        has_slow_access |= (*group)->condition && (*group)->leader->space <= PTX_SPACE_GLOBAL;
    return has_slow_access && check->site.access != TWIN_ATOMIC;
}

static bool fits(const Region *region, const Check *check) {
    return region->address_words + added_words(region, check) <= MAX_ADDRESS_WORDS &&
           region->groups.count < MAX_GROUPS && stage_of(region, check) != HOIST_NEVER &&
           is_worth_testing_early(region, check);
}

static Group *add_group(Region *region, const Block *block, Check *check) {
    const Twin *twin = region->routine->twin;
    if (region->is_open && !fits(region, check))
        close_region(region);
    if (!region->is_open)
        open_region(region, block, check->marker);
    region->address_words += added_words(region, check);
    Group *group = neighbour_start_group(twin, region->ssa, check, paths_condition(&region->paths));
    group->stage = stage_of(region, check);
    VEC_PUSH(twin->arena, region->groups, group);
    if (group->stage >= region->stages)
        region->stages = group->stage + 1;
    return group;
}

/* Returns the first stage in which the access may happen. */
static uint32_t add_check(Region *region, const Block *block, Check *check) {
    Group *group = region->groups.count
                       ? neighbour_join(region->routine->twin, region->ssa, &region->groups, check,
                                        paths_condition(&region->paths))
                       : NULL;
    if (!group)
        group = add_group(region, block, check);
    region->last_access = check->touch ? check->marker : check->marker->next;
    return group->stage + 1;
}

/* Nothing is tested above what might keep the thread from getting there. And code that threads
 * must run together cannot have a second copy. */
static bool ends_region(const Region *region, const PtxForm *form) {
    bool is_access = form->opcode == PTX_LD || form->opcode == PTX_ST || form->opcode == PTX_ATOM ||
                     form->opcode == PTX_RED ||
                     (form->opcode == PTX_CP && !ptx_form_has(form, "wait_group") &&
                      !ptx_form_has(form, "wait_all"));
    if (region->routine->twin->options.keep_going && form->effects & FX_COLLECTIVE)
        return true;
    return form->effects & FX_ORDER && !is_access;
}

static void emit_block(Region *region, const Block *block) {
    /* The copy that skips bad accesses is made of straight-line code only. */
    bool may_branch = !region->routine->twin->options.keep_going;
    if (region->is_open && (!may_branch || !paths_extend(&region->paths, block) ||
                            (!region->groups.count && !paths_condition(&region->paths))))
        close_region(region);
    uint32_t earliest_stage = 0;
    FLOW_EACH_STATEMENT (statement, block) {
        if (statement->kind != PTX_INSTRUCTION)
            continue;
        if (check_is_marker(statement)) {
            Check *check = region->by_id[statement->id];
            earliest_stage = check->covered_by ? region->stages : add_check(region, block, check);
            continue;
        }
        if (ends_region(region, statement->form))
            close_region(region);
        if (!region->is_open && statement->form->opcode == PTX_BRA && statement->guard.kind)
            open_region(region, block, statement); /* in case short code with accesses follows */
        if (region->is_open)
            hoist_consider(&region->hoisting, statement, earliest_stage);
        earliest_stage = 0;
    }
}

void regions_emit(Routine *routine) {
    if (routine->twin->options.keep_going)
        skips_prepare(routine);
    offsets_find(routine);
    const Ssa *ssa = ssa_build(routine->twin->arena, routine->function);
    Region region = {.routine = routine,
                     .ssa = ssa,
                     .by_id = checks_by_id(routine, ssa),
                     .hoisting = hoist_new(routine, ssa)};
    region.paths = paths_new(&region.hoisting);
    slow_path_prepare(routine);
    for (const Block *block = ssa->flow->blocks.items[0]; block; block = block->following)
        if (block->is_reachable)
            emit_block(&region, block);
    close_region(&region);
    VEC_EACH (check, routine->checks)
        if ((*check)->marker)
            check_drop(routine, *check);
}
