#include "instrument/emit/paths.h"

/* Testing early is wasted when the code is skipped, so only this much of it is taken in. */
enum { MAX_CONDITIONAL_SIZE = 48, MAX_CONDITIONAL_BLOCKS = 16 };

struct PathStep {
    uint32_t region;
    bool always_runs;
    uint32_t stage;
    PtxOperand runs; /* once it has been computed */
};

Paths paths_new(Hoisting *hoisting) {
    return (Paths){
        hoisting,
        ARENA_ARRAY(hoisting->routine->twin->arena, PathStep, hoisting->ssa->flow->blocks.count),
        .latest = NULL};
}

void paths_begin(Paths *paths, const Block *first) {
    paths->steps[first->order] = (PathStep){.region = ++paths->region, .always_runs = true};
    paths->latest = first;
    paths->open_edges = paths->conditional_size = 0;
}

static bool ends_in_choice(const Block *block) {
    return block->successors.count == 2 && block->successors.items[0] != block->successors.items[1];
}

/* A block that returns, jumps back or jumps through a table ends the region. */
static bool ends_plainly(const Block *block) {
    VEC_EACH (successor, block->successors)
        if ((*successor)->order <= block->order)
            return false;
    return !ptx_ends_block(block->last) || ptx_is(block->last, PTX_BRA);
}

/* Counts each block as a few instructions more, which bounds their number too. */
static uint32_t size_of(const Block *block) {
    uint32_t size = MAX_CONDITIONAL_SIZE / MAX_CONDITIONAL_BLOCKS;
    FLOW_EACH_STATEMENT (statement, block)
        size += statement->kind == PTX_INSTRUCTION && statement->line;
    return size;
}

bool paths_extend(Paths *paths, const Block *block) {
    if (!ends_plainly(paths->latest))
        return false;
    PathStep step = {.region = paths->region};
    VEC_EACH (predecessor, block->predecessors) {
        const PathStep *from = &paths->steps[(*predecessor)->order];
        if (from->region != paths->region)
            return false;
        uint32_t choice =
            ends_in_choice(*predecessor) ? hoist_stage(paths->hoisting, (*predecessor)->last) : 0;
        step.stage = from->stage > step.stage ? from->stage : step.stage;
        step.stage = choice > step.stage ? choice : step.stage;
    }
    paths->open_edges += paths->latest->successors.count - block->predecessors.count;
    step.always_runs = !paths->open_edges;
    step.stage = step.always_runs ? 0 : step.stage;
    paths->conditional_size = step.always_runs ? 0 : paths->conditional_size + size_of(block);
    if (paths->conditional_size > MAX_CONDITIONAL_SIZE)
        return false;
    paths->steps[block->order] = step;
    paths->latest = block;
    paths->hoisting->is_conditional = !step.always_runs;
    return true;
}

const Block *paths_condition(const Paths *paths) {
    return paths->steps[paths->latest->order].always_runs ? NULL : paths->latest;
}

uint32_t paths_stage(const Paths *paths) {
    return paths->steps[paths->latest->order].stage;
}

static PtxOperand edge_taken(Paths *paths, const Block *from, const Block *to) {
    PtxOperand choice = {0};
    if (ends_in_choice(from)) {
        choice = hoist_operand(paths->hoisting, from->last, from->last->guard);
        choice = to == from->following ? ptx_negated(choice) : choice;
    }
    return paths_predicate(paths, from, choice);
}

PtxOperand paths_predicate(Paths *paths, const Block *condition, PtxOperand guard) {
    PathStep *step = condition ? &paths->steps[condition->order] : NULL;
    if (!step || step->always_runs)
        return guard;
    PtxBuilder start = routine_builder(paths->hoisting->routine, paths->hoisting->start);
    if (!step->runs.kind)
        VEC_EACH (predecessor, condition->predecessors)
            step->runs = ptx_either(&start, step->runs, edge_taken(paths, *predecessor, condition));
    return ptx_both(&start, step->runs, guard);
}
