/* Barriers in shared memory. One host thread runs a whole cluster, so they need no atomics. */
#include "cpu/instructions/families.h"

typedef struct State {
    uint64_t phase : 1, expected : 20, pending : 20;
    int64_t bytes : 23; /* announced, and not yet copied */
} State;

_Static_assert(sizeof(State) == 8, "a barrier is one .b64");

typedef enum Step {
    INIT = 1,
    INVALIDATE,
    ARRIVE,
    ARRIVE_AND_DROP,
    EXPECT,
    COMPLETE,
    TEST,
    TRY,
    /* With their modifier */
    ARRIVE_AND_EXPECT,
    ARRIVE_DROP_AND_EXPECT,
} Step;

static const char step_names[] =
    "init inval arrive arrive_drop expect_tx complete_tx test_wait try_wait";

/* An arrival's token is the phase that it arrived in, so both kinds of wait test a parity. */
static uint64_t apply(State *state, Step step, uint32_t value) {
    uint64_t phase = state->phase;
    if (step == TEST || step == TRY)
        return phase != (value & 1) ? UINT32_MAX : 0;
    if (step == INIT || step == INVALIDATE) {
        *state = (State){.expected = value, .pending = value};
        return 0;
    }
    bool counts_bytes = step != ARRIVE && step != ARRIVE_AND_DROP;
    uint32_t arrivals = !counts_bytes ? value : step >= ARRIVE_AND_EXPECT;
    if (counts_bytes)
        state->bytes += step == COMPLETE ? -(int64_t)value : value;
    if (step == ARRIVE_AND_DROP || step == ARRIVE_DROP_AND_EXPECT)
        state->expected -= arrivals;
    state->pending -= arrivals;
    if (!state->pending && !state->bytes) {
        state->phase ^= 1;
        state->pending = state->expected;
    }
    return phase;
}

static bool run_step(CpuWarp *warp, const CpuOp *op, CpuFrame *frame, uint32_t lanes) {
    uint8_t *pointers[CPU_LANES];
    if (!cpu_locate(warp, op, frame, lanes, op->detail, sizeof(State), CPU_READ_WRITE, pointers))
        return false;
    warp->polled = true;
    CPU_EACH_LANE (lane, lanes) {
        uint64_t result = apply((State *)pointers[lane], op->mode,
                                (uint32_t)cpu_lane_get(frame, op->values[1], lane));
        if (op->values[0].slot)
            cpu_lane_set(frame, op->values[0], lane, result);
    }
    return true;
}

static CpuOp *emit_step(CpuDecoder *decoder, Step step, CpuAddress barrier, CpuValue value) {
    CpuOp *op =
        cpu_emit_action(decoder, run_step, arena_copy(decoder->arena, &barrier, 1, sizeof barrier));
    op->mode = step;
    op->values[1] = value;
    return op;
}

void cpu_emit_mbarrier_arrive(CpuDecoder *decoder, CpuAddress barrier) {
    emit_step(decoder, ARRIVE, barrier, cpu_constant(decoder, 1, false));
}

CpuSignal cpu_decode_signal(CpuDecoder *decoder, uint32_t operand, PtxSpace space) {
    CpuSignal signal = {0};
    if (cpu_take(decoder, "bulk_group") || !cpu_take(decoder, "mbarrier::complete_tx::bytes"))
        return signal;
    signal.barrier = cpu_address(decoder, cpu_operand(decoder, operand), space);
    if (cpu_take(decoder, "multicast::cluster"))
        signal.ranks = cpu_source(decoder, operand + 1, PTX_B16);
    return signal;
}

uint32_t cpu_signal_ranks(const CpuFrame *frame, const CpuSignal *signal, unsigned lane) {
    return signal->ranks.slot ? (uint16_t)cpu_lane_get(frame, signal->ranks, lane) : 1;
}

uint64_t cpu_signal_move(const CpuSignal *signal, uint64_t address, uint32_t rank) {
    return signal->ranks.slot ? address % CPU_WINDOW_BYTES | rank << CPU_RANK_SHIFT : address;
}

bool cpu_signal_send(CpuWarp *warp, const CpuOp *op, const CpuFrame *frame, unsigned lane,
                     const CpuSignal *signal, uint32_t rank, uint32_t bytes) {
    if (!signal->barrier.base.slot)
        return true;
    PtxSpace space = signal->ranks.slot ? PTX_SPACE_CLUSTER : signal->barrier.space;
    uint64_t address =
        cpu_signal_move(signal, cpu_lane_address(frame, &signal->barrier, lane), rank);
    if (address % sizeof(State))
        return cpu_fault(warp, op, lane, CPU_MISALIGNED, "misaligned mbarrier at %#lx", address);
    uint8_t *state = cpu_reach(warp, op, lane, space, address, sizeof(State), CPU_READ_WRITE);
    if (!state)
        return false;
    apply((State *)state, COMPLETE, bytes);
    warp->polled = true;
    return true;
}

bool cpu_decode_mbarrier(CpuDecoder *decoder) {
    if (decoder->form->opcode != PTX_MBARRIER)
        return false;
    Step step = cpu_take_one(decoder, step_names);
    bool arrives = step == ARRIVE || step == ARRIVE_AND_DROP, waits = step == TEST || step == TRY;
    if (arrives && cpu_take(decoder, "expect_tx"))
        step = step == ARRIVE ? ARRIVE_AND_EXPECT : ARRIVE_DROP_AND_EXPECT;
    cpu_take_memory_order(decoder);
    cpu_take_any(decoder, "parity noComplete");
    uint32_t first = arrives || waits;
    CpuAddress barrier = cpu_address(decoder, cpu_operand(decoder, first), cpu_take_space(decoder));
    CpuValue value = first + 1 < decoder->statement->operand_count
                         ? cpu_source(decoder, first + 1, PTX_U32)
                         : cpu_constant(decoder, 1, false);
    CpuOp *op = emit_step(decoder, step, barrier, value);
    if (first)
        op->values[0] = cpu_target(decoder, cpu_operand(decoder, 0), waits ? PTX_PRED : PTX_B64);
    return step;
}
