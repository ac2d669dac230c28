/* The instruction set. Each file has a family of instructions: how they are decoded, and what their
 * ops do. */
#ifndef WARPSAN_CPU_INSTRUCTIONS_FAMILIES_H
#define WARPSAN_CPU_INSTRUCTIONS_FAMILIES_H

#include "cpu/decode/decoder.h"
#include "cpu/machine/lanes.h"
#include "cpu/machine/locate.h"

CpuDecodeFamily cpu_decode_async_copy, cpu_decode_atomic, cpu_decode_barrier, cpu_decode_bits,
    cpu_decode_cluster, cpu_decode_collective, cpu_decode_compare, cpu_decode_control,
    cpu_decode_convert, cpu_decode_floating, cpu_decode_half, cpu_decode_integer, cpu_decode_matrix,
    cpu_decode_mbarrier, cpu_decode_move, cpu_decode_stack, cpu_decode_surface, cpu_decode_texture,
    cpu_decode_transfer, cpu_decode_video, cpu_decode_wmma;

/* special.c */
CpuValue cpu_decode_special(CpuDecoder *decoder, const char *name);

/* cluster.c. The address of a place in the block's own shared memory. `start` is a constant. */
CpuValue cpu_emit_own_shared(CpuDecoder *decoder, CpuValue start, uint32_t offset, bool wide);

/* transfer.c. A load into, or a store from, an operand of `lanes` values of the type. */
void cpu_emit_transfer(CpuDecoder *decoder, unsigned access, CpuAddress address,
                       const PtxOperand *operand, PtxType type, bool polls);

/* control.c. Parameters and results that are registers also pass through the frame's memory. */
CpuSpan cpu_parameter_span(CpuDecoder *decoder, const PtxSymbol *symbol);
void cpu_emit_prologue(CpuDecoder *decoder);
void cpu_emit_return(CpuDecoder *decoder);

/* services.c. The action for a function that the driver provides, or NULL. Its detail is a CpuCall.
 */
CpuAction *cpu_find_service(const char *name, const CpuCall *call);

/* collective.c. The action runs when the lanes of `members` have come; all, if that is no value. */
CpuOp *cpu_emit_collective(CpuDecoder *decoder, CpuAction *action, CpuValue brought,
                           CpuValue members);

/* mbarrier.c. How a finished copy tells its barrier. */
void cpu_emit_mbarrier_arrive(CpuDecoder *decoder, CpuAddress barrier);

/* A copy's barrier, if it has one. A multicast has a mask of ranks, and goes to the same place and
 * the same barrier in each of those blocks. Any other copy has one rank, which moves nothing. */
typedef struct CpuSignal {
    CpuAddress barrier;
    CpuValue ranks;
} CpuSignal;

CpuSignal cpu_decode_signal(CpuDecoder *decoder, uint32_t operand, PtxSpace space);
uint32_t cpu_signal_ranks(const CpuFrame *frame, const CpuSignal *signal, unsigned lane);
uint64_t cpu_signal_move(const CpuSignal *signal, uint64_t address, uint32_t rank);
bool cpu_signal_send(CpuWarp *warp, const CpuOp *op, const CpuFrame *frame, unsigned lane,
                     const CpuSignal *signal, uint32_t rank, uint32_t bytes);

/* async_copy.c. What follows a store or a reduction if it is .async. */
void cpu_finish_async_store(CpuDecoder *decoder);

/* tensor_copy.c */
void cpu_decode_tensor_copy(CpuDecoder *decoder);

/* atomic.c. Gives an op the instruction's operation, with which it then combines two arrays. */
void cpu_decode_reduction(CpuDecoder *decoder, CpuOp *op);
void cpu_reduce(const CpuOp *op, uint8_t *target, const uint8_t *source, uint64_t size);

/* rows.c. Instructions that are one function of up to three sources. */
typedef struct CpuRow {
    PtxOpcode opcode;
    const char *modifiers[2];
    uint64_t types; /* a set, for the instruction's first type */
    /* A letter for each operand: t the type, x the type extended to a whole lane, w twice its
     * width, u .u32. */
    const char *operands;
    CpuCompute *compute;
    CpuScalar *scalar; /* if there is no `compute` */
} CpuRow;

bool cpu_decode_rows(CpuDecoder *decoder, const CpuRow *rows, size_t count);

#define CPU_TYPE(name) (UINT64_C(1) << PTX_##name)
#define CPU_SIGNED_32 (CPU_TYPE(S16) | CPU_TYPE(S32))
#define CPU_UNSIGNED_32 (CPU_TYPE(U16) | CPU_TYPE(U32) | CPU_TYPE(B16) | CPU_TYPE(B32))
#define CPU_UNSIGNED_64 (CPU_TYPE(U64) | CPU_TYPE(B64))
#define CPU_INTEGER_32 (CPU_SIGNED_32 | CPU_UNSIGNED_32)
#define CPU_INTEGER_64 (CPU_TYPE(S64) | CPU_UNSIGNED_64)
#define CPU_INTEGER (CPU_INTEGER_32 | CPU_INTEGER_64)

#endif
