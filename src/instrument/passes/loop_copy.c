/* The copy carries its values from one iteration to the next in registers of its own. ptxas does
 * not unroll a loop that shares its counter with another. */
#include "instrument/passes/loop_copy.h"

typedef struct Carried {
    PtxOperand original, own;
} Carried;

typedef struct Exit {
    PtxOperand label;
    const Block *target;
} Exit;

typedef struct Copying {
    Routine *routine;
    const Loop *loop;
    const Flow *flow;
    const PtxBuilder *builder;
    PtxOperand *labels; /* in the order of the loop's blocks */
    VEC(Carried) carried;
    VEC(Exit) exits;
} Copying;

static PtxOperand renamed(const Copying *copying, PtxOperand operand) {
    if (ptx_operand_has_items(&operand)) {
        PtxOperand *items = ptx_operand_own_items(copying->routine->twin->arena, &operand);
        for (uint32_t i = 0; i < operand.count; i++)
            items[i] = renamed(copying, items[i]);
    }
    for (uint32_t i = 0; operand.kind == PTX_OPERAND_REGISTER && i < copying->carried.count; i++)
        if (operand.index == copying->carried.items[i].original.index)
            operand.index = copying->carried.items[i].own.index;
    return operand;
}

static PtxOperand way_to(Copying *copying, const Block *target) {
    const Blocks *blocks = &copying->loop->blocks;
    for (uint32_t i = 0; i < blocks->count; i++)
        if (blocks->items[i] == target)
            return copying->labels[i];
    Exit exit = {ptx_new_label(copying->builder), target};
    VEC_PUSH(copying->routine->twin->arena, copying->exits, exit);
    return exit.label;
}

static PtxStatement *copy_statement(Copying *copying, const PtxStatement *statement) {
    PtxStatement *copy = ptx_emit_copy(copying->builder, statement);
    copy->guard = renamed(copying, copy->guard);
    for (uint32_t i = 0; i < copy->operand_count; i++)
        copy->operands[i] = renamed(copying, copy->operands[i]);
    if (ptx_is(copy, PTX_BRA))
        copy->operands[0] = way_to(copying, copying->flow->label_blocks[copy->operands[0].index]);
    return copy;
}

static void enter(Copying *copying, const Values *phis) {
    const PtxBuilder *builder = copying->builder;
    VEC_EACH (phi, *phis) {
        PtxRegister declared = builder->function->registers.items[(*phi)->holder.index];
        if (!ptx_type_is_integer(declared.type) || declared.lanes > 1 || (*phi)->bits < 16)
            continue;
        Carried carried = {(*phi)->holder, ptx_new_register(builder, declared.type)};
        ptx_emit_move(builder, carried.own, carried.original);
        VEC_PUSH(copying->routine->twin->arena, copying->carried, carried);
    }
}

/* Every block of the original starts with a label. The last exit is often reached by falling. */
static void leave(const Copying *copying) {
    for (uint32_t i = copying->exits.count; i-- > 0;) {
        const Exit *exit = &copying->exits.items[i];
        ptx_place_label(copying->builder, exit->label);
        VEC_EACH (carried, copying->carried)
            ptx_emit_move(copying->builder, carried->original, carried->own);
        PtxOperand target = {.kind = PTX_OPERAND_LABEL, .index = exit->target->first->label};
        PTX_EMIT(copying->builder, "bra", target);
    }
}

void loop_copy(Routine *routine, const Induction *induction, Check **by_id, const bool *left_out) {
    Arena *arena = routine->twin->arena;
    const Loop *loop = induction->loop;
    const PtxBuilder *builder = &induction->builder;
    Copying copying = {routine, loop, induction->ssa->flow, builder,
                       .labels = ARENA_ARRAY(arena, PtxOperand, loop->blocks.count)};
    for (uint32_t i = 0; i < loop->blocks.count; i++)
        copying.labels[i] = ptx_new_label(builder);
    enter(&copying, &induction->ssa->phis[loop->header->order]);
    for (uint32_t i = 0; i < loop->blocks.count; i++) {
        const Block *block = loop->blocks.items[i];
        ptx_place_label(builder, copying.labels[i]);
        /* What we are emitting stands between the header's label and its body. */
        for (const PtxStatement *statement = i ? block->first : builder->before; statement;
             statement = flow_next(block, statement)) {
            if (statement->kind == PTX_LABEL || left_out[statement->id])
                continue;
            PtxStatement *copy = copy_statement(&copying, statement);
            if (check_is_marker(copy)) {
                Check *check = arena_copy(arena, by_id[statement->id], 1, sizeof *check);
                check->marker = copy;
                VEC_PUSH(arena, routine->checks, check);
            }
        }
        if (block->falls_through) {
            PtxOperand following = way_to(&copying, block->following);
            PTX_EMIT(builder, "bra", following);
        }
    }
    leave(&copying);
}
