/* Finds innermost loops. */
#include "analysis/flow.h"

#include <stdlib.h>

/* Edges to it from blocks that come no earlier, whether or not they form a natural loop. */
static uint32_t retreating_edges(const Block *block, Block **source) {
    uint32_t count = 0;
    VEC_EACH (predecessor, block->predecessors) {
        if ((*predecessor)->order >= block->order) {
            *source = *predecessor;
            count++;
        }
    }
    return count;
}

static void add_block(Arena *arena, Loop *loop, Block *block) {
    block->loop = loop;
    VEC_PUSH(arena, loop->blocks, block);
}

/* Walks back from the latch. Fails on meeting a cycle that avoids the header. */
static bool gather(Arena *arena, Loop *loop) {
    add_block(arena, loop, loop->header);
    if (loop->latch != loop->header) {
        if (loop->latch->loop)
            return false;
        add_block(arena, loop, loop->latch);
    }
    for (uint32_t i = 1; i < loop->blocks.count; i++) {
        const Block *block = loop->blocks.items[i];
        Block *unused;
        if (retreating_edges(block, &unused))
            return false;
        VEC_EACH (predecessor, block->predecessors) {
            if (!(*predecessor)->loop)
                add_block(arena, loop, *predecessor);
            else if ((*predecessor)->loop != loop)
                return false;
        }
    }
    return true;
}

static int by_order(const void *a, const void *b) {
    return (int)(*(Block *const *)a)->order - (int)(*(Block *const *)b)->order;
}

void flow_find_loops(Arena *arena, Flow *flow) {
    /* Inner loops come later in reverse postorder, so they claim their blocks first. */
    for (uint32_t i = flow->blocks.count; i-- > 0;) {
        Block *header = flow->blocks.items[i], *latch = NULL;
        if (header->loop || retreating_edges(header, &latch) != 1 || !flow_dominates(header, latch))
            continue;
        Loop *loop = ARENA_NEW(arena, Loop);
        *loop = (Loop){.header = header, .latch = latch};
        if (gather(arena, loop)) {
            qsort(loop->blocks.items, loop->blocks.count, sizeof(Block *), by_order);
            VEC_PUSH(arena, flow->loops, loop);
        } else {
            VEC_EACH (block, loop->blocks)
                (*block)->loop = NULL;
        }
    }
}
