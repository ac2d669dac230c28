/* Branches, calls, returns, and the ends of a thread. */
#include "cpu/instructions/services.h"

static CPU_UNIFORM(is_case, uint32_t, (a == b ? c : 0));

static bool run_trap(CpuWarp *warp, const CpuOp *op, CpuFrame *frame, uint32_t lanes) {
    (void)frame;
    return cpu_fault(warp, op, cpu_first_lane(lanes), op->mode, "%s", (const char *)op->detail);
}

static void emit_branch(CpuDecoder *decoder, const PtxOperand *label) {
    if (label->kind == PTX_OPERAND_LABEL)
        cpu_emit(decoder, CPU_OP_BRANCH)->target = label->index;
    else
        cpu_reject(decoder);
}

static const PtxStatement *find_targets(CpuDecoder *decoder, const PtxOperand *label) {
    PTX_EACH_STATEMENT (statement, decoder->code->function)
        if (statement->kind == PTX_TARGETS && label->kind == PTX_OPERAND_LABEL &&
            statement->label == label->index)
            return statement;
    return NULL;
}

/* A jump table becomes a chain of tests. They share one register, which is set before each use. */
static bool decode_indexed_branch(CpuDecoder *decoder) {
    const PtxStatement *targets = find_targets(decoder, cpu_operand(decoder, 1));
    if (!targets)
        return false;
    CpuValue index = cpu_source(decoder, 0, PTX_U32), taken = cpu_temporary(decoder, false);
    CpuValue wanted = decoder->guard ? cpu_read(decoder, &decoder->statement->guard, PTX_PRED)
                                     : cpu_constant(decoder, UINT32_MAX, false);
    if (decoder->guard && decoder->statement->guard.prefix)
        VEC_LAST(decoder->code->ops).guard = 0;
    for (uint32_t i = 0; i < targets->operand_count; i++) {
        CpuOp *test = cpu_emit(decoder, CPU_OP_COMPUTE);
        test->guard = 0;
        test->compute = is_case;
        test->values[0] = taken;
        test->values[1] = index;
        test->values[2] = cpu_constant(decoder, i, false);
        test->values[3] = wanted;
        emit_branch(decoder, &targets->operands[i]);
        VEC_LAST(decoder->code->ops).guard = taken.slot;
        VEC_LAST(decoder->code->ops).guard_flip = 0;
    }
    cpu_emit_action(decoder, run_trap, "jump past the end of a table")->mode = CPU_INVALID_CALL;
    return cpu_take(decoder, "idx");
}

static CpuAddress span_address(CpuSpan span) {
    return (CpuAddress){{CPU_SLOT_FRAME, true}, span.offset, PTX_SPACE_LOCAL};
}

static CpuSpan register_span(CpuDecoder *decoder, const PtxRegister *declared) {
    uint32_t size = declared->type == PTX_PRED ? 4 : ptx_type_bits(declared->type) / 8;
    size *= declared->lanes ? declared->lanes : 1;
    return cpu_decode_local(decoder, size, size);
}

/* The last parameter of a variadic function has room for whatever any call passes. */
static CpuSpan variadic_span(CpuDecoder *decoder, const PtxSymbol *symbol) {
    uint64_t size = decoder->program->largest_argument;
    void **place = map_slot_for(decoder->arena, &decoder->offsets, symbol);
    if (!*place)
        *place = (void *)(cpu_decode_local(decoder, size, ptx_symbol_alignment(symbol)).offset +
                          (uintptr_t)1);
    return (CpuSpan){(uint32_t)(uintptr_t)*place - 1, (uint32_t)size};
}

CpuSpan cpu_parameter_span(CpuDecoder *decoder, const PtxSymbol *symbol) {
    if (symbol->space == PTX_SPACE_REG)
        return register_span(decoder,
                             &decoder->code->function->registers.items[symbol->register_index]);
    if (symbol->space == PTX_SPACE_PARAM && symbol->is_array && !symbol->length)
        return variadic_span(decoder, symbol);
    CpuAddress address = cpu_symbol_address(decoder, symbol);
    if (address.space != PTX_SPACE_LOCAL)
        cpu_reject(decoder);
    return (CpuSpan){(uint32_t)address.offset, (uint32_t)ptx_symbol_size(symbol)};
}

static void transfer_registers(CpuDecoder *decoder, unsigned access, const PtxSymbols *symbols,
                               const CpuSpans *spans) {
    for (uint32_t i = 0; i < symbols->count; i++) {
        const PtxSymbol *symbol = symbols->items[i];
        PtxOperand operand = {.kind = PTX_OPERAND_REGISTER, .index = symbol->register_index};
        if (symbol->space == PTX_SPACE_REG)
            cpu_emit_transfer(decoder, access, span_address(spans->items[i]), &operand,
                              symbol->type, false);
    }
}

void cpu_emit_prologue(CpuDecoder *decoder) {
    CpuCode *code = decoder->code;
    transfer_registers(decoder, CPU_READ, &code->function->params, &code->parameters);
}

void cpu_emit_return(CpuDecoder *decoder) {
    CpuCode *code = decoder->code;
    if (!code->function->is_kernel)
        transfer_registers(decoder, CPU_WRITE, &code->function->results, &code->results);
    cpu_emit(decoder, code->function->is_kernel ? CPU_OP_EXIT : CPU_OP_RETURN);
}

static PtxType passed_type(const CpuDecoder *decoder, const PtxOperand *operand) {
    if (operand->kind == PTX_OPERAND_REGISTER)
        return decoder->code->function->registers.items[operand->index].type;
    return operand->kind == PTX_OPERAND_FLOAT32 ? PTX_F32 : PTX_B64;
}

static CpuSpans place_operands(CpuDecoder *decoder, const PtxOperand *list) {
    CpuSpans spans = {0};
    for (const PtxOperand *item = list->items; item && item < list->items + list->count; item++) {
        const PtxRegister *declared = &(PtxRegister){.type = passed_type(decoder, item)};
        if (item->kind == PTX_OPERAND_REGISTER)
            declared = &decoder->code->function->registers.items[item->index];
        CpuSpan span = item->kind == PTX_OPERAND_SYMBOL ? cpu_parameter_span(decoder, item->symbol)
                                                        : register_span(decoder, declared);
        VEC_PUSH(decoder->arena, spans, span);
    }
    return spans;
}

static void transfer_operands(CpuDecoder *decoder, unsigned access, const PtxOperand *list,
                              const CpuSpans *spans) {
    for (uint32_t i = 0; i < spans->count; i++)
        if (list->items[i].kind != PTX_OPERAND_SYMBOL)
            cpu_emit_transfer(decoder, access, span_address(spans->items[i]), &list->items[i],
                              passed_type(decoder, &list->items[i]), false);
}

static void emit_direct_call(CpuDecoder *decoder, CpuCall *call, const PtxSymbol *name) {
    const CpuDefinition *definition = cpu_program_resolve(decoder->program, name);
    const PtxFunction *function = definition ? definition->symbol->function : NULL;
    CpuAction *service = function ? NULL : cpu_find_service(name->name, call);
    if (function && !function->is_kernel) {
        call->callee = cpu_decode_callee(decoder, function);
        cpu_emit(decoder, CPU_OP_CALL)->detail = call;
    } else if (service) {
        cpu_emit_action(decoder, service, call);
    } else if (!cpu_emit_runtime_call(decoder, name->name, call)) {
        cpu_reject_for(decoder, "the device function", name->name);
    }
}

static void decode_call(CpuDecoder *decoder) {
    PtxCall parts = ptx_call_parts(decoder->statement);
    CpuCall *call = ARENA_NEW(decoder->arena, CpuCall);
    call->arguments = place_operands(decoder, &parts.arguments);
    call->results = place_operands(decoder, &parts.results);
    transfer_operands(decoder, CPU_WRITE, &parts.arguments, &call->arguments);
    if (parts.callee.kind == PTX_OPERAND_SYMBOL) {
        emit_direct_call(decoder, call, parts.callee.symbol);
    } else {
        cpu_decode_pointed_at(decoder);
        CpuValue pointer = cpu_read(decoder, &parts.callee, PTX_U64);
        CpuOp *op = cpu_emit(decoder, CPU_OP_CALL);
        op->values[1] = pointer;
        op->detail = call;
    }
    transfer_operands(decoder, CPU_READ, &parts.results, &call->results);
}

bool cpu_decode_control(CpuDecoder *decoder) {
    if (decoder->form->effects & FX_CONTROL || decoder->form->opcode == PTX_CALL)
        cpu_take(decoder, "uni");
    switch (decoder->form->opcode) {
    case PTX_BRA:
        emit_branch(decoder, cpu_operand(decoder, 0));
        return true;
    case PTX_BRX:
        return decode_indexed_branch(decoder);
    case PTX_CALL:
        decode_call(decoder);
        return true;
    case PTX_RET:
        cpu_emit_return(decoder);
        return true;
    case PTX_EXIT:
        cpu_emit(decoder, CPU_OP_EXIT);
        return true;
    case PTX_TRAP:
    case PTX_BRKPT:
        cpu_emit_action(decoder, run_trap, "trap")->mode = CPU_TRAPPED;
        return true;
    /* A grid starts only when the one before it has ended, and there is no profiler to tell. */
    case PTX_GRIDDEPCONTROL:
    case PTX_PMEVENT:
        cpu_take_any(decoder, "launch_dependents wait mask");
        return true;
    default:
        return false;
    }
}
