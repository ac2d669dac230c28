/* Computes a shared address a second time, without its array, so that a test need not subtract it.
 * Since sm_90 an array's address depends on the block, and ptxas reads a special register again for
 * each test that names it. */
#include "instrument/emit/offsets.h"

enum { MAX_DEPTH = 16 };

typedef struct Offset {
    const PtxSymbol *variable; /* NULL if the value is not a variable's address plus something */
    PtxOperand operand;
    bool is_known;
} Offset;

typedef struct Offsets {
    const Routine *routine;
    const Ssa *ssa;
    Offset *of; /* by value id */
} Offsets;

static Offset offset_of(const Offsets *offsets, const PtxStatement *statement,
                        const PtxOperand *operand, int depth);

/* The same instruction, with the offset in place of the one source that is an address. */
static Offset repeat(const Offsets *offsets, PtxStatement *definition, int depth) {
    PtxOpcode opcode = definition->form->opcode;
    uint32_t first = opcode == PTX_MAD ? 3 : 1;
    uint32_t last = opcode == PTX_ADD ? 2 : first;
    if (opcode != PTX_MOV && opcode != PTX_ADD && opcode != PTX_SUB && opcode != PTX_MAD)
        return (Offset){0};
    for (uint32_t i = first; i <= last; i++) {
        Offset offset = offset_of(offsets, definition, &definition->operands[i], depth + 1);
        if (!offset.variable)
            continue;
        PtxBuilder before = routine_builder(offsets->routine, definition);
        PtxStatement *copy = ptx_emit_copy(&before, definition);
        copy->line = 0;
        copy->operands[i] = offset.operand;
        offset.operand = copy->operands[0] = ptx_new_register(&before, PTX_B32);
        return offset;
    }
    return (Offset){0};
}

static Offset offset_of(const Offsets *offsets, const PtxStatement *statement,
                        const PtxOperand *operand, int depth) {
    if (operand->kind == PTX_OPERAND_SYMBOL && operand->symbol->space == PTX_SPACE_SHARED)
        return (Offset){operand->symbol, ptx_integer(operand->value), true};
    const Value *value = ssa_use(offsets->ssa, statement, operand);
    const PtxStatement *definition = ssa_definition(value);
    if (!definition || value->bits != 32 || depth == MAX_DEPTH ||
        !ssa_is_plain_arithmetic(definition) || ptx_form_has(definition->form, "wide"))
        return (Offset){0};
    Offset *offset = &offsets->of[value->id];
    if (!offset->is_known)
        *offset = repeat(offsets, value->statement, depth);
    offset->is_known = true;
    return *offset;
}

void offsets_find(Routine *routine) {
    Arena *arena = routine->twin->arena;
    if (routine->twin->source->debug)
        return;
    const Ssa *ssa = ssa_build(arena, routine->function);
    Offsets offsets = {routine, ssa, ARENA_ARRAY(arena, Offset, ssa->values.count)};
    VEC_EACH (each, routine->checks) {
        Check *check = *each;
        if (!check->marker || check->covered_by || check->site.has_length)
            continue;
        PtxOperand *operands = check->marker->operands;
        if (check->kind == BOUNDS_ARGUMENT) {
            indices_find(routine, ssa, check);
        } else if (check->kind == BOUNDS_VARIABLE && check->space == PTX_SPACE_SHARED &&
                   !check->in_cluster) {
            Offset offset = offset_of(&offsets, check->marker, &operands[MARKER_ADDRESS], 0);
            if (offset.variable == check->variable)
                operands[MARKER_OFFSET] = offset.operand;
        }
    }
}
