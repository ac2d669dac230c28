/* Builds the view, placing phis at iterated dominance frontiers. */
#include "analysis/ssa.h"

typedef VEC(uint32_t) Registers;

typedef struct RegisterFacts {
    Blocks assigned_in; /* once for each assignment */
    bool needs_phis;
    bool enters_block; /* some block reads it before assigning it */
    Value *current;
} RegisterFacts;

typedef struct Replaced {
    uint32_t reg;
    Value *value;
    const Block *by;
} Replaced;

typedef struct Construction {
    Arena *arena;
    Ssa *ssa;
    RegisterFacts *registers;
    VEC(Replaced) replaced;
    Registers read, written; /* of the statement at hand */
} Construction;

static void gather(Arena *arena, const PtxOperand *operand, Registers *registers) {
    if (operand->kind == PTX_OPERAND_REGISTER)
        VEC_PUSH(arena, *registers, operand->index);
    for (uint32_t i = 0; ptx_operand_has_items(operand) && i < operand->count; i++)
        gather(arena, &operand->items[i], registers);
}

static void list_registers(Construction *work, const PtxStatement *statement) {
    work->read.count = work->written.count = 0;
    if (statement->kind != PTX_INSTRUCTION)
        return;
    bool has_result = ptx_has_result(statement);
    PtxOpcode opcode = statement->form->opcode;
    bool may_keep_result = statement->guard.kind || opcode == PTX_UNKNOWN || opcode == PTX_WGMMA ||
                           opcode == PTX_TCGEN05 ||
                           (has_result && statement->operands[0].kind == PTX_OPERAND_REGISTER &&
                            statement->operands[0].text);
    if (has_result)
        gather(work->arena, &statement->operands[0], &work->written);
    gather(work->arena, &statement->guard, &work->read);
    for (uint32_t i = has_result && !may_keep_result; i < statement->operand_count; i++)
        gather(work->arena, &statement->operands[i], &work->read);
}

/* Most registers are assigned once, above all their uses, or stay in one block, and need no phi. */
static void survey(Construction *work) {
    const Flow *flow = work->ssa->flow;
    VEC_EACH (block, flow->blocks) {
        FLOW_EACH_STATEMENT (statement, *block) {
            list_registers(work, statement);
            VEC_EACH (reg, work->read) {
                RegisterFacts *facts = &work->registers[*reg];
                facts->enters_block |=
                    !facts->assigned_in.count || VEC_LAST(facts->assigned_in) != *block;
                facts->needs_phis |= !facts->assigned_in.count ||
                                     !flow_dominates(facts->assigned_in.items[0], *block);
            }
            VEC_EACH (reg, work->written) {
                RegisterFacts *facts = &work->registers[*reg];
                facts->needs_phis |= facts->assigned_in.count > 0;
                VEC_PUSH(work->arena, facts->assigned_in, *block);
            }
        }
    }
}

static Blocks *dominance_frontiers(Arena *arena, const Flow *flow) {
    Blocks *frontiers = ARENA_ARRAY(arena, Blocks, flow->blocks.count);
    VEC_EACH (block, flow->blocks) {
        VEC_EACH (predecessor, (*block)->predecessors) {
            for (Block *up = *predecessor; up != (*block)->dominator; up = up->dominator) {
                Blocks *frontier = &frontiers[up->order];
                if (frontier->count && VEC_LAST(*frontier) == *block)
                    break;
                VEC_PUSH(arena, *frontier, *block);
            }
        }
    }
    return frontiers;
}

static Value *new_value(Construction *work, ValueKind kind, uint32_t reg, Block *block) {
    const PtxRegister *declared = &work->ssa->flow->function->registers.items[reg];
    Value *value = ARENA_NEW(work->arena, Value);
    *value = (Value){.kind = kind,
                     .holder = {.kind = PTX_OPERAND_REGISTER, .index = reg},
                     .bits = ptx_type_bits(declared->type) * declared->lanes,
                     .block = block};
    return value;
}

static void place_phis(Construction *work) {
    Arena *arena = work->arena;
    const Flow *flow = work->ssa->flow;
    const Blocks *frontiers = dominance_frontiers(arena, flow);
    for (uint32_t reg = 0; reg < flow->function->registers.count; reg++) {
        Blocks *pending = &work->registers[reg].assigned_in;
        bool needs_phis = work->registers[reg].needs_phis && work->registers[reg].enters_block;
        while (needs_phis && pending->count) {
            const Block *block = pending->items[--pending->count];
            VEC_EACH (join, frontiers[block->order]) {
                Values *phis = &work->ssa->phis[(*join)->order];
                if (phis->count && VEC_LAST(*phis)->holder.index == reg)
                    continue;
                Value *phi = new_value(work, VALUE_PHI, reg, *join);
                phi->inputs = ARENA_ARRAY(arena, Value *, (*join)->predecessors.count);
                VEC_PUSH(arena, *phis, phi);
                VEC_PUSH(arena, *pending, *join);
            }
        }
    }
}

static void assign(Construction *work, Value *value) {
    RegisterFacts *facts = &work->registers[value->holder.index];
    VEC_PUSH(work->arena, work->replaced,
             (Replaced){value->holder.index, facts->current, value->block});
    facts->current = value;
    value->id = work->ssa->values.count;
    VEC_PUSH(work->arena, work->ssa->values, value);
}

static Value *current(Construction *work, uint32_t reg) {
    RegisterFacts *facts = &work->registers[reg];
    if (!facts->current) {
        facts->current = new_value(work, VALUE_ENTRY, reg, work->ssa->flow->blocks.items[0]);
        facts->current->id = work->ssa->values.count;
        VEC_PUSH(work->arena, work->ssa->values, facts->current);
    }
    return facts->current;
}

static void rename_statement(Construction *work, Block *block, PtxStatement *statement) {
    SsaStatement *facts = &work->ssa->statements[statement->id];
    facts->block = block;
    list_registers(work, statement);
    VEC_EACH (reg, work->read) {
        Value *value = current(work, *reg);
        VEC_PUSH(work->arena, facts->uses, value);
        VEC_PUSH(work->arena, value->users, statement);
    }
    VEC_EACH (reg, work->written) {
        Value *value = new_value(work, VALUE_RESULT, *reg, block);
        value->statement = statement;
        const PtxOperand *first = &statement->operands[0];
        while (ptx_operand_has_items(first) && value->lane + 1 < first->count &&
               (first->items[value->lane].kind != PTX_OPERAND_REGISTER ||
                first->items[value->lane].index != *reg))
            value->lane++;
        VEC_PUSH(work->arena, facts->results, value);
        assign(work, value);
    }
}

static void feed_phis(Construction *work, const Block *block, const Block *successor) {
    const Values *phis = &work->ssa->phis[successor->order];
    for (uint32_t i = 0; phis->count && i < successor->predecessors.count; i++) {
        if (successor->predecessors.items[i] != block)
            continue;
        VEC_EACH (phi, *phis) {
            (*phi)->inputs[i] = current(work, (*phi)->holder.index);
            (*phi)->inputs[i]->feeds_phi = true;
        }
    }
}

static void rename_block(Construction *work, Block *block) {
    for (; work->replaced.count && !flow_dominates(VEC_LAST(work->replaced).by, block);
         work->replaced.count--)
        work->registers[VEC_LAST(work->replaced).reg].current = VEC_LAST(work->replaced).value;
    VEC_EACH (phi, work->ssa->phis[block->order])
        assign(work, *phi);
    FLOW_EACH_STATEMENT (statement, block)
        rename_statement(work, block, statement);
    VEC_EACH (successor, block->successors)
        feed_phis(work, block, *successor);
}

Ssa *ssa_build(Arena *arena, PtxFunction *function) {
    Ssa *ssa = ARENA_NEW(arena, Ssa);
    ssa->flow = flow_build(arena, function);
    ssa->statements = ARENA_ARRAY(arena, SsaStatement, ssa->flow->id_limit);
    ssa->phis = ARENA_ARRAY(arena, Values, ssa->flow->blocks.count);
    Construction work = {.arena = arena,
                         .ssa = ssa,
                         .registers = ARENA_ARRAY(arena, RegisterFacts, function->registers.count)};
    survey(&work);
    place_phis(&work);
    VEC_EACH (block, ssa->flow->tree_order)
        rename_block(&work, *block);
    return ssa;
}
