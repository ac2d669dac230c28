/* cp.async, its bulk forms, and asynchronous stores.
 * A copy is done when it is issued, so none is ever waited for. */
#include "cpu/instructions/families.h"

typedef struct Copy {
    CpuAddress to, from;
    uint32_t size;
    CpuValue source_size; /* the rest is filled with zeros */
    CpuSignal signal;     /* of a bulk copy */
} Copy;

static CPU_UNIFORM(unless, uint32_t, (a & ~b));

static bool run_copy(CpuWarp *warp, const CpuOp *op, CpuFrame *frame, uint32_t lanes) {
    const Copy *copy = op->detail;
    const uint32_t *sizes = cpu_slot(frame, copy->source_size.slot);
    uint32_t reading = 0;
    CPU_EACH_LANE (lane, lanes)
        reading |= (uint32_t)(sizes[lane] != 0) << lane;
    uint8_t *to[CPU_LANES], *from[CPU_LANES];
    if (!cpu_locate(warp, op, frame, lanes, &copy->to, copy->size, CPU_WRITE, to) ||
        (reading && !cpu_locate(warp, op, frame, reading, &copy->from, copy->size, CPU_READ, from)))
        return false;
    CPU_EACH_LANE (lane, lanes) {
        memset(to[lane], 0, copy->size);
        if (sizes[lane])
            memcpy(to[lane], from[lane], sizes[lane] < copy->size ? sizes[lane] : copy->size);
    }
    return true;
}

/* An optional operand is the size of the source, or a predicate that says to ignore it. */
static CpuValue decode_source_size(CpuDecoder *decoder, uint32_t size) {
    CpuValue whole = cpu_constant(decoder, size, false);
    if (decoder->statement->operand_count < 4u + ptx_form_has(decoder->form, "L2::cache_hint"))
        return whole;
    const PtxOperand *operand = cpu_operand(decoder, 3);
    if (operand->kind == PTX_OPERAND_REGISTER &&
        decoder->code->function->registers.items[operand->index].type == PTX_PRED)
        return cpu_binary(decoder, unless, whole, cpu_read(decoder, operand, PTX_PRED));
    return cpu_read(decoder, operand, PTX_U32);
}

static Copy *decode_ends(CpuDecoder *decoder) {
    Copy *copy = ARENA_NEW(decoder->arena, Copy);
    copy->to = cpu_address(decoder, cpu_operand(decoder, 0), cpu_take_space(decoder));
    copy->from = cpu_address(decoder, cpu_operand(decoder, 1), cpu_take_space(decoder));
    return copy;
}

static void decode_copy(CpuDecoder *decoder) {
    Copy *copy = decode_ends(decoder);
    copy->size = (uint32_t)cpu_operand(decoder, 2)->value;
    if (copy->size != 4 && copy->size != 8 && copy->size != 16)
        cpu_reject(decoder);
    copy->source_size = decode_source_size(decoder, copy->size);
    cpu_emit_action(decoder, run_copy, copy);
}

static bool copy_bulk(CpuWarp *warp, const CpuOp *op, unsigned lane, uint64_t to, uint64_t from,
                      uint64_t size) {
    const Copy *copy = op->detail;
    if (!size)
        return true;
    if ((to | from | size) % 16)
        return cpu_fault(warp, op, lane, CPU_MISALIGNED,
                         "misaligned bulk copy of %lu bytes from %#lx to %#lx", size, from, to);
    uint8_t *target = cpu_reach(warp, op, lane, copy->to.space, to, size, CPU_WRITE);
    uint8_t *source = cpu_reach(warp, op, lane, copy->from.space, from, size, CPU_READ);
    if (!target || !source)
        return false;
    if (op->scalar)
        cpu_reduce(op, target, source, size);
    else
        memmove(target, source, size);
    return true;
}

static bool run_bulk_copy(CpuWarp *warp, const CpuOp *op, CpuFrame *frame, uint32_t lanes) {
    const Copy *copy = op->detail;
    CPU_EACH_LANE (lane, lanes) {
        uint32_t size = (uint32_t)cpu_lane_get(frame, copy->source_size, lane);
        uint64_t to = cpu_lane_address(frame, &copy->to, lane);
        uint64_t from = cpu_lane_address(frame, &copy->from, lane);
        CPU_EACH_LANE (rank, cpu_signal_ranks(frame, &copy->signal, lane))
            if (!copy_bulk(warp, op, lane, cpu_signal_move(&copy->signal, to, rank), from, size) ||
                !cpu_signal_send(warp, op, frame, lane, &copy->signal, rank, size))
                return false;
    }
    return true;
}

static void decode_bulk_copy(CpuDecoder *decoder) {
    Copy *copy = decode_ends(decoder);
    copy->source_size = cpu_source(decoder, 2, PTX_U32);
    copy->signal = cpu_decode_signal(decoder, 3, decoder->form->space);
    if (copy->signal.ranks.slot)
        copy->to.space = PTX_SPACE_CLUSTER; /* even if it names a variable */
    CpuOp *op = cpu_emit_action(decoder, run_bulk_copy, copy);
    if (cpu_take(decoder, "reduce"))
        cpu_decode_reduction(decoder, op);
}

static bool run_stored(CpuWarp *warp, const CpuOp *op, CpuFrame *frame, uint32_t lanes) {
    CPU_EACH_LANE (lane, lanes)
        if (!cpu_signal_send(warp, op, frame, lane, op->detail, 0, op->mode))
            return false;
    return true;
}

void cpu_finish_async_store(CpuDecoder *decoder) {
    if (!cpu_take(decoder, "async"))
        return;
    const PtxForm *form = decoder->form;
    CpuSignal *signal = ARENA_NEW(decoder->arena, CpuSignal);
    *signal = cpu_decode_signal(decoder, 2, form->space);
    cpu_emit_action(decoder, run_stored, signal)->mode = ptx_form_bytes(form);
}

/* Without .noinc it first adds the arrival that it then makes, which comes to nothing. */
static void decode_arrival(CpuDecoder *decoder) {
    CpuAddress barrier = cpu_address(decoder, cpu_operand(decoder, 0), cpu_take_space(decoder));
    if (cpu_take(decoder, "arrive") && cpu_take(decoder, "noinc"))
        cpu_emit_mbarrier_arrive(decoder, barrier);
}

bool cpu_decode_async_copy(CpuDecoder *decoder) {
    if (decoder->form->opcode != PTX_CP || !cpu_take(decoder, "async"))
        return false;
    bool bulk = cpu_take(decoder, "bulk");
    cpu_take_memory_order(decoder);
    if (cpu_take_one(decoder, "commit_group wait_group wait_all prefetch"))
        cpu_take_any(decoder, "read L2 global tensor tile 1d 2d 3d 4d 5d");
    else if (cpu_take(decoder, "mbarrier"))
        decode_arrival(decoder);
    else if (cpu_take(decoder, "tensor"))
        cpu_decode_tensor_copy(decoder);
    else if (bulk)
        decode_bulk_copy(decoder);
    else
        decode_copy(decoder);
    return true;
}
