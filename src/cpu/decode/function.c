/* Decodes a kernel: each function that it can reach, statement by statement. */
#include "cpu/decode/decoder.h"

#include "cpu/instructions/families.h"
#include "cpu/machine/state.h"
#include "cpu/memory/pages.h"

static CpuDecodeFamily *const families[] = {
    cpu_decode_move,       cpu_decode_transfer, cpu_decode_control, cpu_decode_compare,
    cpu_decode_convert,    cpu_decode_floating, cpu_decode_integer, cpu_decode_bits,
    cpu_decode_half,       cpu_decode_atomic,   cpu_decode_barrier, cpu_decode_collective,
    cpu_decode_async_copy, cpu_decode_mbarrier, cpu_decode_matrix,  cpu_decode_wmma,
    cpu_decode_video,      cpu_decode_stack,    cpu_decode_texture, cpu_decode_surface,
};

CpuValue cpu_new_register(CpuDecoder *decoder, bool wide, uint32_t count) {
    decoder->code->register_bytes += count * CPU_LANES * (wide ? 8 : 4);
    return (CpuValue){-(CpuSlot)decoder->code->register_bytes, wide};
}

/* Sizes stop growing at a value that no launch accepts. */
static CpuSpan append_span(uint32_t *end, uint64_t size, uint32_t alignment) {
    uint64_t offset = round_up(*end, alignment ? alignment : 1);
    *end = size < INT32_MAX && offset + size < INT32_MAX ? (uint32_t)(offset + size) : INT32_MAX;
    return (CpuSpan){(uint32_t)offset, (uint32_t)size};
}

CpuSpan cpu_decode_local(CpuDecoder *decoder, uint64_t size, uint32_t alignment) {
    CpuCode *code = decoder->code;
    if (code->local_alignment < alignment && alignment <= CPU_PAGE_BYTES)
        code->local_alignment = alignment;
    return append_span(&code->local_bytes, size, alignment);
}

CpuCode *cpu_decode_callee(CpuDecoder *decoder, const PtxFunction *function) {
    void **place = map_slot_for(decoder->arena, &decoder->codes, function);
    if (*place)
        return *place;
    CpuCode *code = *place = ARENA_NEW(decoder->arena, CpuCode);
    *code = (CpuCode){
        .function = function,
        .module = cpu_program_resolve(decoder->program, function->symbol)->module,
        .index = decoder->kernel->codes.count,
        .register_bytes = -CPU_SLOT_FRAME,
        .local_alignment = 16,
    };
    VEC_PUSH(decoder->arena, decoder->kernel->codes, code);
    return code;
}

void cpu_decode_pointed_at(CpuDecoder *decoder) {
    CpuKernel *kernel = decoder->kernel;
    if (kernel->callable)
        return;
    kernel->callable_count = decoder->program->pointed_at.count + 1;
    kernel->callable = ARENA_ARRAY(decoder->arena, const CpuCode *, kernel->callable_count);
    VEC_EACH (function, decoder->program->pointed_at)
        kernel->callable[(*function)->address / CPU_POINTER_STEP] =
            cpu_decode_callee(decoder, (*function)->symbol->function);
}

static bool run_lacking(CpuWarp *warp, const CpuOp *op, CpuFrame *frame, uint32_t lanes) {
    (void)frame;
    return cpu_fault(warp, op, cpu_first_lane(lanes), CPU_UNSUPPORTED, "%s",
                     (const char *)op->detail);
}

static void begin_statement(CpuDecoder *decoder, const PtxStatement *statement) {
    decoder->statement = statement;
    decoder->form = statement ? statement->form : NULL;
    decoder->guard = 0;
    decoder->lacking = NULL;
    decoder->pending.count = decoder->scratch[0].used = decoder->scratch[1].used = 0;
}

static void finish_writes(CpuDecoder *decoder) {
    VEC_EACH (write, decoder->pending)
        cpu_write(decoder, &write->operand, write->type, write->value);
}

static void decode_guard(CpuDecoder *decoder) {
    const PtxStatement *statement = decoder->statement;
    PtxOperand predicate = statement->guard;
    predicate.prefix = 0;
    CpuValue guard = cpu_read(decoder, &predicate, PTX_PRED);
    /* With two results, the first may overwrite the guard of the second. */
    if (statement->operand_count && statement->operands[0].kind == PTX_OPERAND_PAIR) {
        CpuValue kept = cpu_temporary(decoder, false);
        cpu_copy(decoder, kept, guard);
        guard = kept;
    }
    decoder->guard = guard.slot;
}

static void decode_instruction(CpuDecoder *decoder, const PtxStatement *statement) {
    begin_statement(decoder, statement);
    if (statement->guard.kind != PTX_OPERAND_NONE)
        decode_guard(decoder);
    uint32_t first_op = decoder->code->ops.count;
    cpu_split_modifiers(decoder);
    bool known = false;
    for (size_t i = 0; i < COUNT_OF(families) && !known; i++)
        known = families[i](decoder);
    finish_writes(decoder);
    for (uint32_t i = 0; i < decoder->modifier_count; i++)
        known &= decoder->modifiers[i].taken;
    if (!known)
        cpu_reject(decoder);
    if (decoder->lacking) {
        decoder->code->ops.count = first_op;
        cpu_emit_action(decoder, run_lacking, decoder->lacking);
    }
}

static CpuSpans place_in_frame(CpuDecoder *decoder, const PtxSymbols *symbols) {
    CpuSpans spans = {0};
    VEC_EACH (symbol, *symbols)
        VEC_PUSH(decoder->arena, spans, cpu_parameter_span(decoder, *symbol));
    return spans;
}

static void decode_signature(CpuDecoder *decoder) {
    CpuCode *code = decoder->code;
    const PtxFunction *function = code->function;
    if (function->is_kernel) {
        VEC_EACH (symbol, function->params)
            VEC_PUSH(decoder->arena, code->parameters,
                     append_span(&decoder->kernel->parameter_bytes, ptx_symbol_size(*symbol),
                                 ptx_symbol_alignment(*symbol)));
        return;
    }
    code->parameters = place_in_frame(decoder, &function->params);
    code->results = place_in_frame(decoder, &function->results);
    cpu_emit_prologue(decoder);
    finish_writes(decoder);
}

static void decode_function(CpuDecoder *decoder, CpuCode *code) {
    const PtxFunction *function = code->function;
    decoder->code = code;
    decoder->registers = ARENA_ARRAY(decoder->arena, CpuSlot, function->registers.count + 1);
    decoder->scratch[0].slots.count = decoder->scratch[1].slots.count = 0;
    decoder->carry = CPU_NO_VALUE;
    begin_statement(decoder, NULL);
    decode_signature(decoder);

    uint32_t *label_ops = ARENA_ARRAY(decoder->arena, uint32_t, function->labels.count + 1);
    PTX_EACH_STATEMENT (statement, function) {
        if (statement->kind == PTX_LABEL)
            label_ops[statement->label] = code->ops.count;
        else if (statement->kind == PTX_INSTRUCTION)
            decode_instruction(decoder, statement);
    }
    begin_statement(decoder, NULL);
    cpu_emit_return(decoder);
    VEC_EACH (op, code->ops)
        if (op->kind == CPU_OP_BRANCH)
            op->target = label_ops[op->target];
}

static void decode_kernel(void *context) {
    CpuDecoder *decoder = context;
    CpuKernel *kernel = decoder->kernel = ARENA_NEW(decoder->arena, CpuKernel);
    const PtxFunction *entry = decoder->code->function;
    kernel->name = entry->symbol->name;
    decoder->dynamic_start = ARENA_ARRAY(decoder->arena, uint64_t, CPU_LANES);
    cpu_decode_callee(decoder, entry);
    for (uint32_t i = 0; i < kernel->codes.count; i++)
        decode_function(decoder, kernel->codes.items[i]);

    kernel->shared_bytes = decoder->shared_end - CPU_SHARED_START;
    kernel->dynamic_start = (uint32_t)round_up(decoder->shared_end, decoder->dynamic_alignment);
    for (int lane = 0; lane < CPU_LANES; lane++)
        decoder->dynamic_start[lane] = kernel->dynamic_start;
}

static const CpuKernel *decode(CpuProgram *program, const PtxFunction *entry) {
    CpuDecoder decoder = {
        .arena = &program->arena,
        .program = program,
        .shared_end = CPU_SHARED_START,
        .dynamic_alignment = 16,
        .code = &(CpuCode){.function = entry},
    };
    return arena_try(&program->arena, decode_kernel, &decoder) ? decoder.kernel : NULL;
}

const CpuKernel *cpu_program_decode(CpuProgram *program, const PtxFunction *entry) {
    const CpuKernel *kernel = decode(program, entry);
    VEC_EACH (child, program->children)
        if (!(*child)->decoded &&
            !((*child)->decoded = decode(program, (*child)->symbol->function)))
            return NULL;
    return kernel;
}
