/* Turns markers into code. A region is a stretch of code with no loop and no wait in it, whose
 * accesses are all tested at its start, with one branch for each stage. Whether an access will be
 * reached is known there, so a test that fails has found a real fault. */
#include "instrument/emit/paths.h"
#include "instrument/emit/tests.h"

/* Addresses that are computed early wait in registers. This many words of them are allowed. */
enum { MAX_ADDRESS_WORDS = 16 };

typedef struct Region {
    Routine *routine;
    const Ssa *ssa;
    Check **by_id;
    Hoisting hoisting;
    Paths paths;
    Groups groups; /* empty when no region is open */
    PtxStatement *last_access;
    uint32_t stages, address_words;
} Region;

static Test prepare(Region *region, const Group *group) {
    const PtxStatement *marker = group->leader->marker;
    Test test = {.group = group};
    for (int i = 0; i < MARKER_OPERANDS; i++)
        test.inputs.operands[i] = hoist_operand(&region->hoisting, marker, marker->operands[i]);
    test.inputs.guard = paths_predicate(&region->paths, group->condition,
                                        hoist_operand(&region->hoisting, marker, marker->guard));
    return test;
}

/* `redo` is where every failure goes if the program keeps going. */
static void emit_stage(Region *region, uint32_t stage, bool is_final, PtxOperand redo) {
    Routine *routine = region->routine;
    PtxBuilder builder = routine_builder(routine, region->hoisting.start);
    Tests tests = {0};
    PtxOperand failed = {0};
    VEC_EACH (group, region->groups) {
        if ((*group)->stage != stage || (*group)->leader->is_final != is_final)
            continue;
        Test test = prepare(region, *group);
        failed = tests_or_fails(routine, &builder, failed, &test);
        VEC_PUSH(routine->twin->arena, tests, test);
    }
    if (!tests.count)
        return;
    PtxOperand back = ptx_new_label(&builder), target = redo;
    if (!redo.kind)
        target =
            is_final ? slow_path_stop(routine, &tests) : slow_path_settle(routine, &tests, back);
    PTX_EMIT(&builder, "bra", target)->guard = failed;
    if (!redo.kind && !is_final)
        ptx_place_label(&builder, back);
}

static void close_region(Region *region) {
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
    for (uint32_t stage = 0; stage < region->stages; stage++) {
        emit_stage(region, stage, true, redo);
        emit_stage(region, stage, false, redo);
    }
    hoist_finish(&region->hoisting);
    region->groups = (Groups){0};
    region->stages = region->address_words = 0;
}

static uint32_t stage_of(const Region *region, const Check *check) {
    uint32_t own = hoist_stage(&region->hoisting, check->marker),
             path = paths_stage(&region->paths);
    return own > path ? own : path;
}

static Group *add_group(Region *region, const Block *block, Check *check) {
    const Twin *twin = region->routine->twin;
    uint32_t words = check->space > PTX_SPACE_GLOBAL ? 1 : 2;
    if (region->groups.count && (region->address_words + words > MAX_ADDRESS_WORDS ||
                                 stage_of(region, check) == HOIST_NEVER))
        close_region(region);
    if (!region->groups.count) {
        hoist_begin(&region->hoisting, check->marker);
        paths_begin(&region->paths, block);
    }
    Group *group = neighbour_start_group(twin, region->ssa, check, paths_condition(&region->paths));
    group->stage = stage_of(region, check);
    VEC_PUSH(twin->arena, region->groups, group);
    region->address_words += words;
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
    region->last_access = check->marker->next;
    return group->stage + 1;
}

/* Nothing is tested above what might keep the thread from getting there. And code that threads
 * must run together cannot have a second copy. */
static bool ends_region(const Region *region, const PtxForm *form) {
    bool is_access = form->opcode == PTX_LD || form->opcode == PTX_ST || form->opcode == PTX_ATOM ||
                     form->opcode == PTX_RED;
    if (region->routine->twin->options.keep_going && form->effects & FX_COLLECTIVE)
        return true;
    return form->effects & FX_ORDER && !is_access;
}

static void emit_block(Region *region, const Block *block) {
    /* The copy that skips bad accesses is made of straight-line code only. */
    if (region->groups.count &&
        (region->routine->twin->options.keep_going || !paths_extend(&region->paths, block)))
        close_region(region);
    uint32_t earliest_stage = 0;
    FLOW_EACH_STATEMENT (statement, block) {
        if (statement->kind != PTX_INSTRUCTION)
            continue;
        if (check_is_marker(statement)) {
            Check *check = region->by_id[statement->id];
            earliest_stage = check->is_covered ? region->stages : add_check(region, block, check);
            continue;
        }
        if (ends_region(region, statement->form))
            close_region(region);
        if (region->groups.count)
            hoist_consider(&region->hoisting, statement, earliest_stage);
        earliest_stage = 0;
    }
}

void regions_emit(Routine *routine) {
    const Ssa *ssa = ssa_build(routine->twin->arena, routine->function);
    Region region = {.routine = routine,
                     .ssa = ssa,
                     .by_id = checks_by_id(routine, ssa),
                     .hoisting = hoist_new(routine, ssa)};
    region.paths = paths_new(&region.hoisting);
    for (const Block *block = ssa->flow->blocks.items[0]; block; block = block->following)
        if (block->is_reachable)
            emit_block(&region, block);
    close_region(&region);
    VEC_EACH (check, routine->checks)
        if ((*check)->marker)
            check_drop(routine, *check);
}
