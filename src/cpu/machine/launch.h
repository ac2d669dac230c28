/* Runs a decoded kernel to its end, on all cores. */
#ifndef WARPSAN_CPU_MACHINE_LAUNCH_H
#define WARPSAN_CPU_MACHINE_LAUNCH_H

#include "cpu/machine/code.h"
#include "cpu/memory/heap.h"

/* Fixed, so that a program that sizes its grids by these behaves alike on every host. */
enum { CPU_MULTIPROCESSORS = 8, CPU_BLOCKS_PER_MULTIPROCESSOR = 32 };

enum {
    CPU_MAX_BLOCK_THREADS = 1024,
    CPU_MAX_BLOCK_DEPTH = 64,
    CPU_MAX_GRID_HEIGHT = 65535,
    CPU_MAX_SHARED_BYTES = 227 << 10,
    CPU_MAX_STACK_BYTES = 512 << 10,
};

enum { CPU_PORTABLE_CLUSTER_BLOCKS = 8, CPU_MAX_CLUSTER_BLOCKS = 16 };

typedef enum CpuOutcome {
    CPU_FINISHED,
    CPU_TRAPPED,
    CPU_ASSERTED,
    CPU_ILLEGAL_ADDRESS,
    CPU_MISALIGNED,
    CPU_ILLEGAL_INSTRUCTION,
    CPU_INVALID_CALL,
    CPU_DEADLOCKED,
    CPU_OUT_OF_MEMORY,
    CPU_UNSUPPORTED,
    CPU_OUTCOME_COUNT
} CpuOutcome;

typedef struct CpuLaunch {
    const CpuKernel *kernel;
    uint32_t grid[3], block[3];
    uint32_t cluster[3]; /* divides the grid; all 1 unless it is explicit */
    bool is_explicit_cluster;
    uint32_t dynamic_shared_bytes;
    const void *parameters;  /* 16-byte aligned */
    uint64_t grid_workspace; /* zeroed device memory for a cooperative grid's barrier, or 0 */
    CpuHeap *heap;
    struct CpuFamily *family; /* set by cpu_family_run */
    uint32_t patience_ms;     /* how long every thread must stand still to count as a deadlock */
    _Atomic bool *polling;    /* set once a worker has nothing left to do but poll */
    char message[960];        /* out: what stopped the kernel, and where */
} CpuLaunch;

/* Memory that the kernel can reach must stay mapped until this returns. */
CpuOutcome cpu_launch_run(CpuLaunch *launch);

#endif
