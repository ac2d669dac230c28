#include "prove/reduce.h"

#include "instrument/survey.h"
#include "instrument/touches/accesses.h"
#include "prove/reduce/nodes.h"
#include "prove/reduce/order.h"
#include "prove/reduce/prune.h"

/* Instrumentation has changed the statements since they were analysed, so a block's contents are
 * taken from the values and the checks. */
typedef struct Contents {
    Values values;
    VEC(uint32_t) checks;
} Contents;

typedef struct Layout {
    Reduction work;
    const KernelSurvey *survey;
    Order order;
    bool *is_needed;    /* by value id */
    Contents *contents; /* by Block.order */
    Map touches;        /* from a Touch to the statement that it once was, if that read a value */
} Layout;

static const ProofCondition always = {PROOF_NONE, false};

static bool branches(const Block *block) {
    const PtxStatement *last = block->last;
    return ptx_ends_block(last) && last->guard.kind && last->form->opcode != PTX_BRX;
}

static void need(Layout *layout, Values *pending, Value *value) {
    if (value && !layout->is_needed[value->id]) {
        layout->is_needed[value->id] = true;
        VEC_PUSH(layout->work.arena, *pending, value);
    }
}

static void find_touches(Layout *layout) {
    VEC_EACH (value, layout->work.ssa->values) {
        VEC_EACH (user, (*value)->users) {
            const Touch *touch = accesses_touch(*user);
            if (touch)
                *map_slot_for(layout->work.arena, &layout->touches, touch) = *user;
        }
    }
}

/* Where the analysis has what a check reads. NULL for a touch that reads no register. */
static const PtxStatement *statement_of(const Layout *layout, const Check *check) {
    return check->touch ? map_get_for(&layout->touches, check->touch) : check->marker->next;
}

static void find_needed_values(Layout *layout) {
    const Ssa *ssa = layout->work.ssa;
    Values pending = {0};
    for (uint32_t i = 0; i < layout->survey->checks.count; i++) {
        const Check *check = layout->survey->checks.items[i];
        if (!check->marker)
            continue;
        VEC_PUSH(layout->work.arena, layout->contents[check->block->order].checks, i);
        need(layout, &pending, check->address);
        const PtxStatement *access = statement_of(layout, check);
        if (!access)
            continue;
        need(layout, &pending, ssa_guard(ssa, access));
        need(layout, &pending, ssa_use(ssa, access, &check->marker->operands[MARKER_LENGTH]));
    }
    VEC_EACH (block, ssa->flow->blocks)
        if (branches(*block))
            need(layout, &pending, ssa_guard(ssa, (*block)->last));
    while (pending.count) {
        const Value *value = pending.items[--pending.count];
        for (uint32_t i = 0; value->kind == VALUE_PHI && i < value->block->predecessors.count; i++)
            need(layout, &pending, value->inputs[i]);
        if (nodes_follow(value))
            VEC_EACH (used, ssa->statements[value->statement->id].uses)
                need(layout, &pending, *used);
    }
    VEC_EACH (value, ssa->values) {
        uint32_t block = (*value)->kind == VALUE_ENTRY ? 0 : (*value)->block->order;
        if (layout->is_needed[(*value)->id] && (*value)->kind != VALUE_PHI)
            VEC_PUSH(layout->work.arena, layout->contents[block].values, *value);
    }
}

static ProofCondition guard_of(const Layout *layout, const PtxStatement *statement) {
    const Value *guard = ssa_guard(layout->work.ssa, statement);
    return guard ? (ProofCondition){layout->work.node_of[guard->id], statement->guard.prefix == '!'}
                 : always;
}

static uint32_t address_of(Reduction *work, const Check *check) {
    if (check->address)
        return work->node_of[check->address->id];
    if (!check->variable || check->root.count != 1)
        return nodes_add(work, (ProofNode){PROOF_UNKNOWN, .bits = 64});
    const PtxOperand variable = ptx_symbol(check->variable);
    uint32_t address = nodes_of_operand(work, NULL, &variable, 64);
    return check->space == PTX_SPACE_GENERIC
               ? nodes_convert(work, address, check->variable->space, true)
               : address;
}

static void add_access(Layout *layout, uint32_t index) {
    Reduction *work = &layout->work;
    const Check *check = layout->survey->checks.items[index];
    const PtxStatement *statement = statement_of(layout, check);
    ProofAccess access = {index,
                          address_of(work, check),
                          PROOF_NONE,
                          statement ? guard_of(layout, statement) : always,
                          check->offset,
                          check->site.first_used,
                          check->site.end_used,
                          check->site.alignment,
                          (uint8_t)check->space};
    if (check->site.has_length)
        access.length = nodes_extend(
            work, nodes_of_operand(work, statement, &check->marker->operands[MARKER_LENGTH], 32),
            32, false);
    VEC_PUSH(work->arena, work->problem->accesses, access);
}

static void add_block(Layout *layout, const Block *block) {
    Reduction *work = &layout->work;
    Problem *problem = work->problem;
    ProofBlock result = {.nodes.first = problem->nodes.count,
                         .accesses.first = problem->accesses.count,
                         .loop_end = layout->order.loop_end[problem->blocks.count],
                         .stays = {always, always}};
    VEC_EACH (phi, work->ssa->phis[block->order])
        if (layout->is_needed[(*phi)->id])
            work->node_of[(*phi)->id] = nodes_add(
                work, (ProofNode){PROOF_PHI, (uint8_t)((*phi)->bits < 64 ? (*phi)->bits : 64),
                                  .is_signed = true});
    work->has_all_threads =
        !problem->blocks.count || (work->has_all_threads && block->predecessors.count == 1 &&
                                   !branches(block->predecessors.items[0]) &&
                                   block->predecessors.items[0]->successors.count == 1);
    VEC_EACH (value, layout->contents[block->order].values)
        work->node_of[(*value)->id] = nodes_of_value(work, *value);
    VEC_EACH (check, layout->contents[block->order].checks)
        add_access(layout, *check);
    result.nodes.end = problem->nodes.count;
    result.accesses.end = problem->accesses.count;
    VEC_PUSH(work->arena, problem->blocks, result);
}

static ProofCondition condition_of(const Layout *layout, const Block *from, const Block *to) {
    if (!branches(from))
        return always;
    bool jumps = from->last->form->opcode == PTX_BRA &&
                 layout->work.ssa->flow->label_blocks[from->last->operands[0].index] == to;
    if (jumps == (from->following == to))
        return always;
    ProofCondition condition = guard_of(layout, from->last);
    condition.is_negated ^= !jumps;
    return condition;
}

static void add_edges(Layout *layout, const Block *block, ProofBlock *result) {
    Reduction *work = &layout->work;
    Problem *problem = work->problem;
    result->edges.first = problem->edges.count;
    VEC_EACH (from, block->predecessors)
        VEC_PUSH(
            work->arena, problem->edges,
            (ProofEdge){layout->order.place[(*from)->order], condition_of(layout, *from, block)});
    result->edges.end = problem->edges.count;
    VEC_EACH (phi, work->ssa->phis[block->order]) {
        if (!layout->is_needed[(*phi)->id])
            continue;
        problem->nodes.items[work->node_of[(*phi)->id]].number = problem->merged.count;
        for (uint32_t i = 0; i < block->predecessors.count; i++)
            VEC_PUSH(work->arena, problem->merged, work->node_of[(*phi)->inputs[i]->id]);
    }
}

/* The branches that can end a loop, from its last back edge upwards. */
static void find_tests(const Layout *layout, uint32_t header, ProofBlock *result) {
    const Block *top = layout->order.blocks.items[header], *latch = top;
    VEC_EACH (from, top->predecessors)
        latch = (*from)->order > latch->order ? *from : latch;
    uint32_t count = 0;
    for (const Block *block = latch; block != top->dominator && count < PROOF_LOOP_TESTS;
         block = block->dominator) {
        const Block *inside = NULL;
        uint32_t ways = 0;
        VEC_EACH (to, block->successors) {
            uint32_t place = layout->order.place[(*to)->order];
            if (place >= header && place < result->loop_end) {
                inside = *to;
                ways++;
            }
        }
        if (ways == 1 && condition_of(layout, block, inside).node != PROOF_NONE)
            result->stays[count++] = condition_of(layout, block, inside);
    }
}

static void reduce(void *context) {
    Layout *layout = context;
    Reduction *work = &layout->work;
    const Ssa *ssa = work->ssa;
    Problem *problem = work->problem;
    work->node_of = ARENA_ARRAY(work->arena, uint32_t, ssa->values.count);
    layout->is_needed = ARENA_ARRAY(work->arena, bool, ssa->values.count);
    layout->contents = ARENA_ARRAY(work->arena, Contents, ssa->flow->blocks.count);
    if (!order_blocks(work->arena, ssa->flow, &layout->order))
        return;
    find_touches(layout);
    find_needed_values(layout);
    VEC_EACH (block, layout->order.blocks)
        add_block(layout, *block);
    for (uint32_t i = 0; i < problem->blocks.count; i++) {
        add_edges(layout, layout->order.blocks.items[i], &problem->blocks.items[i]);
        if (problem->blocks.items[i].loop_end)
            find_tests(layout, i, &problem->blocks.items[i]);
    }
    prune_problem(work->arena, problem);
}

static bool is_static_shared(const PtxSymbol *symbol) {
    return !symbol->function && symbol->space == PTX_SPACE_SHARED && ptx_symbol_size(symbol);
}

/* Without any, dynamic shared memory is at the start of the block's. */
static bool may_have_static_shared(const PtxModule *module) {
    bool may = module->is_partial;
    VEC_EACH (symbol, module->symbols) {
        may |= is_static_shared(*symbol);
        if ((*symbol)->function)
            VEC_EACH (variable, (*symbol)->function->variables)
                may |= is_static_shared(*variable);
    }
    return may;
}

static void read_required_shape(const PtxFunction *kernel, Problem *problem) {
    ptx_directive_shape(kernel, ".reqntid", problem->required_block);
    if (ptx_find_directive(kernel, ".blocksareclusters"))
        ptx_directive_shape(kernel, ".reqnctapercluster", problem->grid_unit);
}

bool reduce_kernel(Arena *arena, const PtxModule *module, const char *kernel,
                   const TwinOptions *options, Problem *problem, TwinInfo *info, Error *error) {
    KernelSurvey survey;
    if (!instrument_survey(arena, module, kernel, options, &survey, info, error))
        return false;
    *problem = (Problem){.check_count = survey.checks.count};
    read_required_shape(survey.ssa->flow->function, problem);
    Layout layout = {.work = {.arena = arena, .ssa = survey.ssa, .problem = problem},
                     .survey = &survey};
    layout.work.has_static_shared = may_have_static_shared(module);
    if (!arena_try(arena, reduce, &layout))
        return error_set(error, "warpsan ran out of memory");
    uint32_t open = 0;
    VEC_EACH (check, survey.checks)
        open += (*check)->marker != NULL;
    problem->needs_twin = survey.needs_twin || open > problem->accesses.count;
    return true;
}
