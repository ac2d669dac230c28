#include "instrument/short_address.h"

#include <string.h>

enum { MAX_SUMS = 6 };

static const Root none = {.is_weak = true};

static Root root_of(const Origins *origins, const PtxStatement *statement) {
    Root root = origin_root(origin_of_operand(origins, statement, &statement->operands[1]));
    root.zeros = 0;
    return root.count == 1 ? root : none;
}

/* The instruction before this one, in the same block, if it has the opcode. */
static const PtxStatement *preceding(const PtxStatement *statement, PtxOpcode opcode) {
    return ptx_is(statement->previous, opcode) ? statement->previous : NULL;
}

/* libcu++ converts with __as_ptr_smem and its like, which take the pointer alone. */
static Root root_of_argument(const Origins *origins, const PtxStatement *result) {
    const PtxStatement *call = preceding(result, PTX_CALL);
    const PtxStatement *argument = call ? preceding(call, PTX_ST) : NULL;
    if (!argument || argument->form->space != PTX_SPACE_PARAM)
        return none;
    const PtxSymbol *callee = ptx_callee(call);
    return callee && strstr(callee->name, "__as_ptr_") ? root_of(origins, argument) : none;
}

static Root find(const Origins *origins, Value *address, uint32_t sums) {
    const PtxStatement *step = ssa_definition(ssa_peel(origins->ssa, address, &(int64_t){0}));
    if (ptx_is(step, PTX_LD) && step->form->space == PTX_SPACE_PARAM)
        return root_of_argument(origins, step);
    if (!step || !ssa_is_plain_arithmetic(step))
        return none;
    if (step->form->opcode == PTX_CVT) {
        Root root = root_of(origins, step);
        return root.count && root.sources[0]->kind == SOURCE_RESULT ? root : none;
    }
    if ((step->form->opcode != PTX_ADD && step->form->opcode != PTX_MAD) || sums == MAX_SUMS)
        return none;
    if (step->form->opcode == PTX_MAD)
        return find(origins, ssa_use(origins->ssa, step, &step->operands[3]), sums + 1);
    Root a = find(origins, ssa_use(origins->ssa, step, &step->operands[1]), sums + 1);
    Root b = find(origins, ssa_use(origins->ssa, step, &step->operands[2]), sums + 1);
    return a.count == b.count ? none : a.count ? a : b;
}

Root short_address_root(const Origins *origins, Value *address) {
    return find(origins, address, 0);
}
