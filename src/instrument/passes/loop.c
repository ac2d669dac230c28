/* Tests, before an innermost loop, the first and last address of accesses that move evenly, and
 * then runs a copy of the loop that does not check them.
 *
 * The test never accuses, since the loop may leave early. If it fails, the loop with all of its
 * checks runs. Threads may thus part ways, so a loop with a barrier or a shuffle is left alone. */
#include "analysis/range.h"
#include "instrument/emit/tests.h"
#include "instrument/passes/loop_copy.h"

enum {
    MAX_STATEMENTS = 2000,
    FEW_ITERATIONS = 7,    /* what is left over after unrolling */
    SMALL_ARRAY = 1 << 20, /* bytes; more than any dynamic shared memory */
};

typedef struct Versioning {
    Routine *routine;
    const Ssa *ssa;
    const Range *ranges;
    Check **by_id;
    bool *is_hoisted; /* by marker id */
} Versioning;

static bool can_be_copied(const Loop *loop) {
    uint32_t size = 0;
    VEC_EACH (block, loop->blocks) {
        FLOW_EACH_STATEMENT (statement, *block) {
            if (++size > MAX_STATEMENTS || statement->kind == PTX_PROTOTYPE ||
                statement->kind == PTX_TARGETS ||
                (statement->form &&
                 (statement->form->effects & FX_COLLECTIVE || statement->form->opcode == PTX_BRX)))
                return false;
        }
    }
    return true;
}

/* Whether the loop counts down, or up to, a number that is known to be small. */
static bool is_short(const Versioning *work, const Induction *induction) {
    const Ssa *ssa = work->ssa;
    const PtxStatement *test = ssa_guard(ssa, induction->exit_test->last)->statement;
    for (int side = 1; side <= 2; side++) {
        int64_t offset = 0;
        const Value *value = ssa_peel(ssa, ssa_use(ssa, test, &test->operands[side]), &offset);
        Range range = value ? work->ranges[value->id] : (Range){0};
        if (value && value->kind == VALUE_PHI && value->block == induction->loop->header)
            range = work->ranges[value->inputs[0]->id];
        if (range.known && range.low < range.high && range.high - range.low <= FEW_ITERATIONS)
            return true;
    }
    return false;
}

/* A check that some iterations skip would fail the test for addresses that are never used. */
static Groups regular_groups(const Versioning *work, const Induction *induction) {
    const Twin *twin = work->routine->twin;
    Groups groups = {0};
    VEC_EACH (block, induction->loop->blocks) {
        FLOW_EACH_STATEMENT (statement, *block) {
            Check *check = work->by_id[statement->id];
            if (!check || check->covered_by || check->site.has_length || statement->guard.kind ||
                !flow_dominates(*block, induction->exit_test) ||
                neighbour_join(twin, work->ssa, &groups, check, NULL))
                continue;
            Group *group = neighbour_start_group(twin, work->ssa, check, NULL);
            VEC_PUSH(twin->arena, groups, group);
        }
    }
    return groups;
}

/* A small array is left within SMALL_ARRAY steps, so 32 bits are enough for how far a walk goes. */
static bool walks_up_small_array(const Check *check, Window window, PtxOperand step) {
    return window.bits == 32 && check->kind == BOUNDS_VARIABLE &&
           ptx_symbol_size(check->variable) <= SMALL_ARRAY && step.kind == PTX_OPERAND_INTEGER &&
           step.value > 0 && step.value <= INT32_MAX / SMALL_ARRAY;
}

/* How many places such a walk can start from. ptxas shares this between groups. */
static PtxOperand starting_places(const Induction *induction, Window window, PtxOperand step) {
    const PtxBuilder *builder = &induction->builder;
    PtxOperand steps =
        PTX_COMPUTE(builder, PTX_B32, "min.u32", induction->last, ptx_integer(SMALL_ARRAY));
    PtxOperand places =
        PTX_COMPUTE(builder, PTX_B32, "mad.lo.s32", steps, ptx_integer(-step.value), window.limit);
    return PTX_COMPUTE(builder, PTX_B32, "max.s32", places, ptx_integer(0));
}

static PtxOperand or_strays(const Routine *routine, const Induction *induction, PtxOperand failed,
                            const Test *test, PtxOperand step) {
    const PtxBuilder *builder = &induction->builder;
    Window window = tests_window(routine, builder, test);
    if (walks_up_small_array(test->group->leader, window, step))
        return tests_or(builder, failed, "ge", 32, window.offset,
                        starting_places(induction, window, step));
    failed = tests_or(builder, failed, "ge", window.bits, window.offset, window.limit);
    if (step.kind == PTX_OPERAND_INTEGER && !step.value)
        return failed;
    bool is_narrow = step.kind == PTX_OPERAND_INTEGER && step.value == (int32_t)step.value;
    if (window.bits == 64 && !is_narrow) {
        PtxOperand from_lowest =
            PTX_COMPUTE(builder, PTX_B64, "add.s64", step, ptx_integer(1LL << 31));
        failed = tests_or(builder, failed, "gt", 64, from_lowest, ptx_integer(UINT32_MAX));
    }
    PtxOperand last = induction_at_last(induction, tests_resize(builder, window.offset, 64),
                                        tests_resize(builder, step, 32));
    return tests_or(builder, failed, "ge", 64, last, tests_resize(builder, window.limit, 64));
}

/* Adds the group's test to `failed`, if its address moves evenly and its bounds stay. */
static bool hoist_group(const Routine *routine, Induction *induction, const Group *group,
                        PtxOperand *failed) {
    const PtxBuilder *builder = &induction->builder;
    const PtxStatement *marker = group->leader->marker;
    Progression address =
        induction_progression(induction, marker, marker->operands[MARKER_ADDRESS]);
    Test test = {group, {.operands = {address.first}}};
    for (int i = MARKER_BASE; group->leader->kind == BOUNDS_CARRIED && i <= MARKER_SIZE; i++) {
        test.inputs.operands[i] = induction_invariant(induction, marker, marker->operands[i]);
        if (test.inputs.operands[i].kind != PTX_OPERAND_REGISTER)
            return false;
    }
    if (address.first.kind != PTX_OPERAND_REGISTER)
        return false;
    *failed = tests_or_misaligned(builder, ptx_either(builder, *failed, address.wrong), &test);
    if (group->alignment) {
        PtxOperand low_bits =
            PTX_COMPUTE(builder, PTX_B32, "and.b32", tests_resize(builder, address.step, 32),
                        ptx_integer(group->alignment - 1));
        *failed = tests_or(builder, *failed, "ne", 32, low_bits, ptx_integer(0));
    }
    if (group->needs_bounds)
        *failed = or_strays(routine, induction, *failed, &test, address.step);
    return true;
}

/* The header's label now stands before the test, so the original loop needs another. */
static void close_original(const Versioning *work, const Loop *loop, PtxOperand label) {
    const Block *latch = loop->latch;
    PtxStatement *last = latch->last;
    if (ptx_is(last, PTX_BRA) &&
        work->ssa->flow->label_blocks[last->operands[0].index] == loop->header) {
        last->operands[0] = label;
    } else {
        PtxBuilder after = routine_builder(work->routine, last->next);
        PTX_EMIT(&after, "bra", label);
    }
}

static void version(const Versioning *work, const Loop *loop) {
    Routine *routine = work->routine;
    if (loop->header->first == loop->header->last || !can_be_copied(loop))
        return;
    PtxStatement *header_body = loop->header->first->next;
    Induction induction = {work->ssa, loop, routine_builder(routine, header_body), .last = {0}};
    uint32_t hoisted = 0;
    PtxOperand failed = {0};
    if (induction_count(&induction) && !is_short(work, &induction)) {
        failed = induction.wrong;
        Groups groups = regular_groups(work, &induction);
        VEC_EACH (group, groups) {
            if (!hoist_group(routine, &induction, *group, &failed))
                continue;
            hoisted++;
            VEC_EACH (member, (*group)->members)
                work->is_hoisted[member->check->marker->id] = member->check->is_hoisted = true;
        }
    }
    if (!hoisted) {
        while (loop->header->first->next != header_body)
            ptx_remove(routine->function, loop->header->first->next);
        return;
    }
    const PtxBuilder *builder = &induction.builder;
    PtxOperand checked = ptx_new_label(builder);
    PTX_EMIT(builder, "bra", checked)->guard = failed;
    loop_copy(routine, &induction, work->by_id, work->is_hoisted);
    ptx_place_label(builder, checked);
    ptx_emit_copy(builder, &(PtxStatement){.kind = PTX_PRAGMA, .text = "\"nounroll\""});
    close_original(work, loop, checked);
}

void pass_loop(Routine *routine) {
    Arena *arena = routine->twin->arena;
    if (routine->twin->source->debug) /* its loops keep their counters in no regular form */
        return;
    const Ssa *ssa = ssa_build(arena, routine->function);
    flow_find_loops(arena, ssa->flow);
    Versioning work = {routine, ssa, range_build(arena, ssa, NULL).of, checks_by_id(routine, ssa),
                       ARENA_ARRAY(arena, bool, ssa->flow->id_limit)};
    VEC_EACH (loop, ssa->flow->loops)
        version(&work, *loop);
}
