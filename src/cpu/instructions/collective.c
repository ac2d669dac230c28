/* Instructions that exchange values within a warp. Each lane's partners are those of its mask that
 * have come, which leaves out lanes that have exited. */
#include "cpu/instructions/families.h"

typedef enum Shuffle { SHUFFLE_UP = 1, SHUFFLE_DOWN, SHUFFLE_BUTTERFLY, SHUFFLE_INDEX } Shuffle;
typedef enum Vote { VOTE_ALL = 1, VOTE_ANY, VOTE_UNIFORM, VOTE_BALLOT } Vote;
typedef enum Reduction { SUM = 1, MINIMUM, MAXIMUM, AND, OR, XOR } Reduction;

/* What does not fit in an op's values. */
typedef struct Extra {
    CpuValue predicate; /* the second result, if there is one */
    CpuValue clamp;
} Extra;

static uint32_t partners(const CpuWarp *warp, unsigned lane) {
    return (warp->members[lane] & warp->gathered) | 1u << lane;
}

static void give(CpuFrame *frame, const CpuOp *op, unsigned lane, uint64_t value, bool truth) {
    const Extra *extra = op->detail;
    cpu_lane_set(frame, op->values[0], lane, value);
    if (extra->predicate.slot)
        cpu_lane_set(frame, extra->predicate, lane, truth ? UINT32_MAX : 0);
}

static bool run_shuffle(CpuWarp *warp, const CpuOp *op, CpuFrame *frame, uint32_t lanes) {
    const uint32_t *distances = cpu_slot(frame, op->values[2].slot);
    const uint32_t *clamps = cpu_slot(frame, ((const Extra *)op->detail)->clamp.slot);
    CPU_EACH_LANE (lane, lanes) {
        int own = (int)lane, by = (int)(distances[lane] & 31);
        int segment = (int)(clamps[lane] >> 8 & 31);
        int limit = (own & segment) | ((int)clamps[lane] & 31 & ~segment);
        int source = op->mode == SHUFFLE_UP          ? own - by
                     : op->mode == SHUFFLE_DOWN      ? own + by
                     : op->mode == SHUFFLE_BUTTERFLY ? own ^ by
                                                     : (own & segment) | (by & ~segment);
        bool in_range = op->mode == SHUFFLE_UP ? source >= limit : source <= limit;
        source = in_range ? source : own;
        give(frame, op, lane, warp->gathered >> source & 1 ? warp->brought[source] : 0, in_range);
    }
    return true;
}

static bool run_vote(CpuWarp *warp, const CpuOp *op, CpuFrame *frame, uint32_t lanes) {
    uint32_t in_favour = 0;
    CPU_EACH_LANE (lane, warp->gathered)
        in_favour |= (uint32_t)warp->brought[lane] & 1u << lane;
    CPU_EACH_LANE (lane, lanes) {
        uint32_t ballot = in_favour & partners(warp, lane);
        bool all = ballot == partners(warp, lane);
        bool truth = op->mode == VOTE_ALL ? all : op->mode == VOTE_ANY ? ballot : all || !ballot;
        /* Some programs scan by leaving each lane out of its own mask. */
        ballot &= warp->members[lane];
        give(frame, op, lane, op->mode == VOTE_BALLOT ? ballot : -(uint32_t)truth, false);
    }
    return true;
}

static bool run_match(CpuWarp *warp, const CpuOp *op, CpuFrame *frame, uint32_t lanes) {
    CPU_EACH_LANE (lane, lanes) {
        uint32_t same = 0;
        CPU_EACH_LANE (other, partners(warp, lane))
            same |= (uint32_t)(warp->brought[other] == warp->brought[lane]) << other;
        bool all = same == partners(warp, lane);
        give(frame, op, lane, op->mode == VOTE_ANY || all ? same : 0, all);
    }
    return true;
}

static int64_t reduce(Reduction reduction, int64_t a, int64_t b) {
    switch (reduction) {
    case MINIMUM:
        return a < b ? a : b;
    case MAXIMUM:
        return a > b ? a : b;
    case AND:
        return a & b;
    case OR:
        return a | b;
    case XOR:
        return a ^ b;
    default:
        return a + b;
    }
}

static bool run_reduction(CpuWarp *warp, const CpuOp *op, CpuFrame *frame, uint32_t lanes) {
    uint32_t reduced = 0;
    int64_t total = 0;
    CPU_EACH_LANE (lane, lanes) {
        if (reduced != partners(warp, lane)) {
            reduced = partners(warp, lane);
            total = (int64_t)cpu_extend_bits(warp->brought[lane], op->types[0]);
            CPU_EACH_LANE (other, reduced & ~(1u << lane))
                total = reduce(op->mode, total,
                               (int64_t)cpu_extend_bits(warp->brought[other], op->types[0]));
        }
        give(frame, op, lane, (uint64_t)total, false);
    }
    return true;
}

static bool run_elect(CpuWarp *warp, const CpuOp *op, CpuFrame *frame, uint32_t lanes) {
    CPU_EACH_LANE (lane, lanes) {
        unsigned leader = cpu_first_lane(partners(warp, lane));
        give(frame, op, lane, leader, lane == leader);
    }
    return true;
}

static bool run_active_mask(CpuWarp *warp, const CpuOp *op, CpuFrame *frame, uint32_t lanes) {
    (void)warp;
    cpu_lanes_fill(cpu_slot(frame, op->values[0].slot), lanes, false, lanes);
    return true;
}

CpuOp *cpu_emit_collective(CpuDecoder *decoder, CpuAction *action, CpuValue brought,
                           CpuValue members) {
    CpuOp *op = cpu_emit(decoder, CPU_OP_COLLECTIVE);
    op->action = action;
    if (brought.slot)
        op->values[1] = brought;
    op->values[3] = members.slot ? members : cpu_constant(decoder, UINT32_MAX, false);
    return op;
}

/* The operands are the results, a value to bring, any others, and last the mask. */
static bool decode_exchange(CpuDecoder *decoder, CpuAction *action, const char *modes,
                            PtxType brought_type) {
    uint32_t mode = modes ? cpu_take_one(decoder, modes) : 1;
    CpuValue brought = brought_type ? cpu_source(decoder, 1, brought_type) : CPU_NO_VALUE;
    CpuValue members = cpu_source(decoder, decoder->statement->operand_count - 1, PTX_B32);
    CpuValue distance = members;
    Extra *extra = ARENA_NEW(decoder->arena, Extra);
    if (action == run_shuffle) {
        distance = cpu_source(decoder, 2, PTX_B32);
        extra->clamp = cpu_source(decoder, 3, PTX_B32);
    }
    const PtxOperand *result = cpu_operand(decoder, 0);
    if (result->kind == PTX_OPERAND_PAIR) {
        extra->predicate = cpu_target(decoder, &result->items[1], PTX_PRED);
        result = &result->items[0];
    }
    CpuOp *op = cpu_emit_collective(decoder, action, brought, members);
    op->values[0] = cpu_target(decoder, result, PTX_B32);
    op->values[2] = distance;
    op->mode = mode;
    op->detail = extra;
    return mode && cpu_take(decoder, "sync");
}

bool cpu_decode_collective(CpuDecoder *decoder) {
    PtxType type = decoder->form->types[0];
    switch (decoder->form->opcode) {
    case PTX_SHFL:
        return decode_exchange(decoder, run_shuffle, "up down bfly idx", PTX_B32);
    case PTX_VOTE:
        return decode_exchange(decoder, run_vote, "all any uni ballot", PTX_PRED);
    case PTX_MATCH:
        return decode_exchange(decoder, run_match, "all any", type);
    case PTX_REDUX:
        return ptx_type_is_integer(type) &&
               decode_exchange(decoder, run_reduction, "add min max and or xor", type);
    case PTX_ELECT:
        return decode_exchange(decoder, run_elect, NULL, PTX_NO_TYPE);
    case PTX_ACTIVEMASK:
        cpu_emit_action(decoder, run_active_mask, NULL)->values[0] =
            cpu_target(decoder, cpu_operand(decoder, 0), PTX_B32);
        return true;
    default:
        return false;
    }
}
