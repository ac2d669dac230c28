#include "analysis/flow.h"

typedef struct Visit {
    Block *block;
    uint32_t next_child;
} Visit;

/* Labels that only debug information names do not split blocks. */
static void find_targets(Arena *arena, Flow *flow, const PtxStatement **target_lists) {
    flow->id_limit = 1;
    PTX_EACH_STATEMENT (statement, flow->function) {
        statement->id = flow->id_limit++;
        if (statement->kind == PTX_TARGETS)
            target_lists[statement->label] = statement;
        for (uint32_t i = 0; i < statement->operand_count; i++) {
            const PtxOperand *operand = &statement->operands[i];
            if (operand->kind == PTX_OPERAND_LABEL && !flow->label_blocks[operand->index])
                flow->label_blocks[operand->index] = ARENA_NEW(arena, Block);
        }
    }
}

static Block *split(Arena *arena, const Flow *flow) {
    Block *entry = NULL, *block = NULL;
    PTX_EACH_STATEMENT (statement, flow->function) {
        Block *next = statement->kind == PTX_LABEL ? flow->label_blocks[statement->label] : NULL;
        if (!next && (!block || ptx_ends_block(block->last)))
            next = ARENA_NEW(arena, Block);
        if (next) {
            *(block ? &block->following : &entry) = next;
            block = next;
            block->first = statement;
        }
        /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a full arena leaves arena_try */
        block->last = statement;
    }
    return entry;
}

static void add_successor(Arena *arena, Block *block, Block *successor) {
    if (successor && successor->first)
        VEC_PUSH(arena, block->successors, successor);
}

static void link_block(Arena *arena, const Flow *flow, const PtxStatement **target_lists,
                       Block *block) {
    const PtxStatement *last = block->last;
    block->falls_through = !ptx_ends_block(last) || last->guard.kind;
    if (ptx_is(last, PTX_BRA))
        add_successor(arena, block, flow->label_blocks[last->operands[0].index]);
    if (ptx_is(last, PTX_BRX)) {
        const PtxStatement *list = target_lists[last->operands[1].index];
        for (uint32_t i = 0; list && i < list->operand_count; i++)
            if (list->operands[i].kind == PTX_OPERAND_LABEL)
                add_successor(arena, block, flow->label_blocks[list->operands[i].index]);
    }
    if (block->falls_through)
        add_successor(arena, block, block->following);
}

static void order_blocks(Arena *arena, Flow *flow, Block *entry) {
    Blocks postorder = {0};
    VEC(Visit) stack = {0};
    entry->is_reachable = true;
    VEC_PUSH(arena, stack, (Visit){entry, 0});
    while (stack.count) {
        Visit *top = &VEC_LAST(stack);
        if (top->next_child == top->block->successors.count) {
            VEC_PUSH(arena, postorder, top->block);
            stack.count--;
            continue;
        }
        Block *successor = top->block->successors.items[top->next_child++];
        VEC_PUSH(arena, successor->predecessors, top->block);
        if (!successor->is_reachable) {
            successor->is_reachable = true;
            VEC_PUSH(arena, stack, (Visit){successor, 0});
        }
    }
    for (; postorder.count; postorder.count--) {
        VEC_LAST(postorder)->order = flow->blocks.count;
        VEC_PUSH(arena, flow->blocks, VEC_LAST(postorder));
    }
}

static Block *common_dominator(Block *a, Block *b) {
    while (a != b) {
        Block **deeper = a->order > b->order ? &a : &b;
        *deeper = (*deeper)->dominator;
    }
    return a;
}

/* The method of "A Simple, Fast Dominance Algorithm". */
static void find_dominators(const Flow *flow) {
    for (bool changed = true; changed;) {
        changed = false;
        for (uint32_t i = 1; i < flow->blocks.count; i++) {
            Block *block = flow->blocks.items[i], *dominator = NULL;
            VEC_EACH (predecessor, block->predecessors)
                if ((*predecessor)->dominator || !(*predecessor)->order)
                    dominator =
                        dominator ? common_dominator(dominator, *predecessor) : *predecessor;
            changed |= dominator != block->dominator;
            block->dominator = dominator;
        }
    }
}

static void number_tree(Arena *arena, Flow *flow, Block *entry) {
    VEC_EACH (block, flow->blocks)
        if ((*block)->dominator)
            VEC_PUSH(arena, (*block)->dominator->dominated, *block);
    VEC(Visit) stack = {0};
    VEC_PUSH(arena, stack, (Visit){entry, 0});
    while (stack.count) {
        Visit *top = &VEC_LAST(stack);
        Block *block = top->block;
        if (!top->next_child) {
            block->tree_enter = flow->tree_order.count;
            VEC_PUSH(arena, flow->tree_order, block);
        }
        if (top->next_child < block->dominated.count) {
            Block *child = block->dominated.items[top->next_child++];
            VEC_PUSH(arena, stack, (Visit){child, 0});
        } else {
            block->tree_leave = flow->tree_order.count;
            stack.count--;
        }
    }
}

Flow *flow_build(Arena *arena, PtxFunction *function) {
    Flow *flow = ARENA_NEW(arena, Flow);
    flow->function = function;
    flow->label_blocks = ARENA_ARRAY(arena, Block *, function->labels.count);
    const PtxStatement **target_lists =
        ARENA_ARRAY(arena, const PtxStatement *, function->labels.count);
    find_targets(arena, flow, target_lists);
    Block *entry = split(arena, flow);
    if (!entry)
        return flow;
    for (Block *block = entry; block; block = block->following)
        link_block(arena, flow, target_lists, block);
    order_blocks(arena, flow, entry);
    find_dominators(flow);
    number_tree(arena, flow, entry);
    return flow;
}
