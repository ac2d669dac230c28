/* A function's basic blocks, dominators and innermost loops. Like every analysis, this lives in
 * the arena, must run inside arena_try, and describes the statements that were there when it ran.
 */
#ifndef WARPSAN_ANALYSIS_FLOW_H
#define WARPSAN_ANALYSIS_FLOW_H

#include "ptx/ir.h"

typedef struct Block Block;
typedef VEC(Block *) Blocks;

struct Block {
    PtxStatement *first, *last;
    Block *following; /* in the text */
    bool falls_through, is_reachable;
    Blocks predecessors, successors; /* only those that are reachable */
    uint32_t order;                  /* its place in Flow.blocks */
    Block *dominator;                /* NULL for the entry */
    Blocks dominated;
    uint32_t tree_enter, tree_leave;
    struct Loop *loop; /* set only within an innermost loop */
};

/* A loop that holds no other and has one back edge. */
typedef struct Loop {
    Block *header, *latch;
    Blocks blocks; /* in the order of Flow.blocks */
} Loop;

typedef struct Flow {
    PtxFunction *function;
    Blocks blocks;     /* the reachable ones, in reverse postorder */
    Blocks tree_order; /* the same, each followed by all that it dominates */
    VEC(Loop *) loops;
    Block **label_blocks; /* by label; NULL for one that nothing jumps to */
    uint32_t id_limit;    /* statements are numbered from 1 in the order of the text */
} Flow;

/* The function's first statement must exist and not be the target of a jump. */
Flow *flow_build(Arena *arena, PtxFunction *function);
void flow_find_loops(Arena *arena, Flow *flow);

static inline bool flow_dominates(const Block *above, const Block *below) {
    return above->tree_enter <= below->tree_enter && below->tree_leave <= above->tree_leave;
}

/* The statement after this one in its block, or NULL. */
static inline PtxStatement *flow_next(const Block *block, const PtxStatement *statement) {
    return statement == block->last ? NULL : statement->next;
}

#define FLOW_EACH_STATEMENT(statement, block)                                                      \
    for (PtxStatement * (statement) = (block)->first; (statement);                                 \
         (statement) = flow_next((block), (statement)))

#endif
