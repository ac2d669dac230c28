/* Decoded kernels: what the machine runs. Nothing here changes once it is built.
 *
 * A value is an array of 32 lanes, each of 32 bits or, if it is wide, 64. A predicate's lanes are 0
 * or all ones. Above a narrower value's own bits a lane holds anything. */
#ifndef WARPSAN_CPU_MACHINE_CODE_H
#define WARPSAN_CPU_MACHINE_CODE_H

#include "ptx/ir.h"

enum { CPU_LANES = 32 };

/* The first shared variable lies past the bytes that compute capability 9.0 reserves. */
enum { CPU_SHARED_START = 1024 };

typedef struct CpuCode CpuCode;
typedef struct CpuFrame CpuFrame;
typedef struct CpuOp CpuOp;
typedef struct CpuWarp CpuWarp;

/* Where a value is. Negative: a register, at that offset from its frame. Positive: the address of a
 * constant. 0: nowhere. */
typedef int64_t CpuSlot;

/* Every frame's first register is wide, and holds the frame's local address. */
enum { CPU_SLOT_FRAME = -8 * CPU_LANES };

typedef struct CpuValue {
    CpuSlot slot;
    bool wide;
} CpuValue;

typedef struct CpuAddress {
    CpuValue base;
    int64_t offset;
    PtxSpace space; /* PTX_SPACE_PARAM means the kernel's parameters */
} CpuAddress;

/* Computes all 32 lanes. The result may be one of the sources. */
typedef void CpuCompute(void *result, const void *a, const void *b, const void *c);

/* Computes one lane, for what is too rare or too irregular to vectorise. */
typedef uint64_t CpuScalar(uint64_t a, uint64_t b, uint64_t c, const CpuOp *op);

/* Anything else, for the given lanes. Returns false after it has recorded a fault. */
typedef bool CpuAction(CpuWarp *warp, const CpuOp *op, CpuFrame *frame, uint32_t lanes);

typedef enum CpuOpKind {
    CPU_OP_COMPUTE,    /* values[0] = compute(values[1], values[2], values[3]) */
    CPU_OP_ACTION,     /* action */
    CPU_OP_COLLECTIVE, /* action, once the lanes in values[3] have each brought values[1] */
    CPU_OP_BRANCH,     /* to the op with the index `target` */
    CPU_OP_CALL,       /* `detail` is a CpuCall; values[1] is the pointer of an indirect one */
    CPU_OP_RETURN,
    CPU_OP_EXIT,
} CpuOpKind;

struct CpuOp {
    CpuOpKind kind;
    uint32_t guard_flip; /* all ones for @!p */
    CpuSlot guard;
    CpuCompute *compute;
    CpuValue values[4];
    CpuAction *action;
    CpuScalar *scalar;
    uint32_t target;
    uint32_t mode;    /* the action's or the scalar's own */
    PtxType types[2]; /* likewise */
    const void *detail;
    const PtxStatement *statement;
};

/* Bytes of a frame's local memory. Parameters and results travel through these. */
typedef struct CpuSpan {
    uint32_t offset, size;
} CpuSpan;
typedef VEC(CpuSpan) CpuSpans;

typedef struct CpuCall {
    const CpuCode *callee; /* NULL for an indirect call */
    CpuSpans arguments, results;
} CpuCall;

struct CpuCode {
    const PtxFunction *function;
    const PtxModule *module;
    uint32_t index; /* among its kernel's codes */
    VEC(CpuOp) ops;
    uint32_t register_bytes, local_bytes, local_alignment;
    CpuSpans parameters, results; /* a kernel's parameters are spans of the launch's buffer */
};

typedef struct CpuKernel {
    const char *name;
    VEC(CpuCode *) codes;     /* the entry, then all that it may call */
    const CpuCode **callable; /* by function pointer / CPU_POINTER_STEP; NULL where none is */
    uint32_t callable_count;
    uint32_t parameter_bytes;
    uint32_t shared_bytes;  /* static */
    uint32_t dynamic_start; /* the shared address of dynamic shared memory */
} CpuKernel;

/* As on a GPU, a function pointer means something only in its own module. */
enum { CPU_POINTER_STEP = 8 };

#endif
