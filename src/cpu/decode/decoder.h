/* What the files in instructions/ use to turn one PTX instruction into ops.
 *
 * A step that meets something it does not know marks the instruction as rejected and returns a
 * harmless value, so callers need not check. A modifier that nobody took rejects it too: none is
 * ignored by accident. */
#ifndef WARPSAN_CPU_DECODE_DECODER_H
#define WARPSAN_CPU_DECODE_DECODER_H

#include "cpu/decode/program.h"

enum { CPU_MAX_MODIFIERS = 24, CPU_MAX_ITEMS = 8 };

typedef struct CpuModifier {
    const char *name;
    size_t length;
    bool taken;
} CpuModifier;

/* A result that goes to its register once the instruction's other ops have run. */
typedef struct CpuPendingWrite {
    PtxOperand operand;
    PtxType type;
    CpuValue value;
} CpuPendingWrite;

typedef struct CpuScratch {
    VEC(CpuSlot) slots;
    uint32_t used;
} CpuScratch;

typedef struct CpuDecoder {
    /* For the kernel */
    Arena *arena;
    const CpuProgram *program;
    CpuKernel *kernel;
    Map constants, codes, offsets;
    uint32_t shared_end, dynamic_alignment;
    uint64_t *dynamic_start; /* a constant, filled in when all shared variables have their place */

    /* For the function */
    CpuCode *code;
    CpuSlot *registers;
    CpuScratch scratch[2]; /* by width; used again by each instruction */
    CpuValue carry;

    /* For the instruction */
    const PtxStatement *statement;
    const PtxForm *form;
    CpuSlot guard;
    CpuModifier modifiers[CPU_MAX_MODIFIERS];
    uint32_t modifier_count;
    VEC(CpuPendingWrite) pending;
    const char *lacking; /* why it was rejected, or NULL */
} CpuDecoder;

/* Returns false if the opcode is not one of its own. */
typedef bool CpuDecodeFamily(CpuDecoder *decoder);

#define CPU_NO_VALUE ((CpuValue){0})

/* function.c */
CpuCode *cpu_decode_callee(CpuDecoder *decoder, const PtxFunction *function);
void cpu_decode_pointed_at(CpuDecoder *decoder);
CpuSpan cpu_decode_local(CpuDecoder *decoder, uint64_t size, uint32_t alignment);
CpuValue cpu_new_register(CpuDecoder *decoder, bool wide, uint32_t count);

/* modifiers.c. Names come without their dot; a list has them separated by spaces. */
void cpu_split_modifiers(CpuDecoder *decoder);
bool cpu_take(CpuDecoder *decoder, const char *name);
/* The place in the list, from 1, of the first that the instruction has; 0 if it has none. */
unsigned cpu_take_one(CpuDecoder *decoder, const char *list);
void cpu_take_any(CpuDecoder *decoder, const char *list);
/* The next state space that it names; generic if there is none. */
PtxSpace cpu_take_space(CpuDecoder *decoder);
/* Scopes, orderings and cache hints. True if the access is one that threads communicate by. */
bool cpu_take_memory_order(CpuDecoder *decoder);
CpuValue cpu_reject(CpuDecoder *decoder);
CpuValue cpu_reject_for(CpuDecoder *decoder, const char *what, const char *name);

/* emit.c. An op inherits the instruction's guard, and is valid until the next is emitted. */
CpuOp *cpu_emit(CpuDecoder *decoder, CpuOpKind kind);
CpuOp *cpu_emit_action(CpuDecoder *decoder, CpuAction *action, const void *detail);
CpuValue cpu_constant(CpuDecoder *decoder, uint64_t bits, bool wide);
CpuValue cpu_temporary(CpuDecoder *decoder, bool wide);
CpuValue cpu_compute(CpuDecoder *decoder, CpuCompute *compute, bool wide, CpuValue a, CpuValue b,
                     CpuValue c);
CpuValue cpu_scalar(CpuDecoder *decoder, CpuScalar *scalar, uint32_t mode, bool wide, CpuValue a,
                    CpuValue b, CpuValue c);
/* Extends an integer of the type to a whole lane of the given width, or cuts it down. */
CpuValue cpu_resize(CpuDecoder *decoder, CpuValue value, PtxType type, bool wide);
CpuValue cpu_add_offset(CpuDecoder *decoder, CpuValue value, int64_t offset);
CpuValue cpu_invert(CpuDecoder *decoder, CpuValue value);
/* A temporary must not be used after it was copied. */
void cpu_copy(CpuDecoder *decoder, CpuValue to, CpuValue from);

/* operands.c */
const PtxOperand *cpu_operand(CpuDecoder *decoder, uint32_t index);
CpuValue cpu_read(CpuDecoder *decoder, const PtxOperand *operand, PtxType type);
void cpu_write(CpuDecoder *decoder, const PtxOperand *operand, PtxType type, CpuValue value);
/* Where an action should put a result. It must extend a narrow one to 32 bits. */
CpuValue cpu_target(CpuDecoder *decoder, const PtxOperand *operand, PtxType type);
/* The scalars that make up an operand. A .b128 register is two of 64 bits. */
uint32_t cpu_items(CpuDecoder *decoder, const PtxOperand *operand, PtxOperand items[CPU_MAX_ITEMS]);
CpuAddress cpu_symbol_address(CpuDecoder *decoder, const PtxSymbol *symbol);
CpuAddress cpu_address(CpuDecoder *decoder, const PtxOperand *operand, PtxSpace space);

static inline bool cpu_is_wide(PtxType type) {
    return ptx_type_bits(type) > 32;
}

static inline bool cpu_is_signed(PtxType type) {
    return ptx_type_info[type].class == PTX_CLASS_SIGNED;
}

static inline CpuValue cpu_source(CpuDecoder *decoder, uint32_t index, PtxType type) {
    return cpu_read(decoder, cpu_operand(decoder, index), type);
}

static inline void cpu_result(CpuDecoder *decoder, PtxType type, CpuValue value) {
    cpu_write(decoder, cpu_operand(decoder, 0), type, value);
}

static inline CpuValue cpu_unary(CpuDecoder *decoder, CpuCompute *compute, bool wide, CpuValue a) {
    return cpu_compute(decoder, compute, wide, a, CPU_NO_VALUE, CPU_NO_VALUE);
}

static inline CpuValue cpu_binary(CpuDecoder *decoder, CpuCompute *compute, CpuValue a,
                                  CpuValue b) {
    return cpu_compute(decoder, compute, a.wide, a, b, CPU_NO_VALUE);
}

#endif
