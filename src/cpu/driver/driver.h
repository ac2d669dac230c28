/* What all of the driver shares: its lock, its handles and its contexts.
 *
 * One lock guards every object. An API function takes it, so none calls another; the rest expect it
 * to be held. It is let go while work runs, so that other threads can call meanwhile. */
#ifndef WARPSAN_CPU_DRIVER_DRIVER_H
#define WARPSAN_CPU_DRIVER_DRIVER_H

#pragma GCC visibility push(default)
#include <cuda.h>
#pragma GCC visibility pop

#include "cpu/memory/heap.h"

typedef enum CpuKind {
    CPU_CONTEXT,
    CPU_MODULE,
    CPU_FUNCTION,
    CPU_LIBRARY,
    CPU_KERNEL,
    CPU_LINK,
    CPU_REGION,
    CPU_RESERVATION,
    CPU_PHYSICAL,
    CPU_MEMORY_POOL,
    CPU_ARRAY,
    CPU_TEXTURE,
    CPU_STREAM,
    CPU_EVENT,
    CPU_GRAPH,
    CPU_GRAPH_NODE,
    CPU_GRAPH_EXEC,
    CPU_GRAPH_KEEPSAKE,
} CpuKind;

/* The first member of whatever a handle points to. */
typedef struct CpuObject {
    CpuKind kind;
    uint64_t id;
    struct CpuObject *owner; /* it is destroyed with its owner; may be NULL */
    struct CpuObject *first_owned, *previous, *next;
    void (*finish)(void *object); /* frees what it holds; may be NULL */
} CpuObject;

struct CUctx_st {
    CpuObject object;
    bool active; /* only the primary context outlives its contents */
    unsigned flags;
    CUresult failure; /* sticks */
    CUfunc_cache cache_preference;
    size_t limits[CU_LIMIT_MAX];
    CpuHeap heap;
};

enum {
    CPU_CAPABILITY = 90,
    CPU_MULTIPROCESSOR_THREADS = 2048,
    CPU_DEFAULT_SHARED_BYTES = 48 << 10,
};

/* objects.c */
int cpu_lock(void);
void cpu_unlock(const int *unused);
/* Counts work that was submitted and has not finished, and wakes those who wait for it. */
void cpu_count_work(int change);
/* These let go of the lock, so look handles up afterwards. */
void cpu_wait_on(pthread_cond_t *condition);
/* Until the next cpu_count_work, or until the time is up; 0 is no limit. */
void cpu_wait_for_work(unsigned milliseconds);
void cpu_wait_until_idle(void);

/* Zeroed. NULL when memory runs out. */
void *cpu_object_new(size_t size, CpuKind kind, void *owner, void (*finish)(void *));
void cpu_object_destroy(void *object);
void cpu_object_destroy_owned(CpuObject *owner);
/* Any pointer may be asked about. */
bool cpu_object_is(const void *handle, CpuKind kind);

/* device.c */
CUresult cpu_check_device(CUdevice device);

/* context.c. Fails if there is no current context, or a kernel has failed in it. */
CUresult cpu_current(CUcontext *context);
/* NULL if there is none that is alive. */
CUcontext cpu_current_or_null(void);
CUcontext cpu_primary_or_null(void);

#define CPU_HOLD_LOCK __attribute__((cleanup(cpu_unlock), unused)) const int held = cpu_lock()

#define CPU_TRY(call)                                                                              \
    do {                                                                                           \
        CUresult tried = (call);                                                                   \
        if (tried != CUDA_SUCCESS)                                                                 \
            return tried;                                                                          \
    } while (0)

#define CPU_REQUIRE(condition, error) CPU_TRY((condition) ? CUDA_SUCCESS : CUDA_ERROR_##error)
#define CPU_REQUIRE_HANDLE(handle, kind) CPU_REQUIRE(cpu_object_is(handle, kind), INVALID_HANDLE)

/* Holds the lock to the end of the function, and declares the current context. */
#define CPU_ENTER(context)                                                                         \
    CPU_HOLD_LOCK;                                                                                 \
    CUcontext context; /* NOLINT(bugprone-macro-parentheses) */                                    \
    CPU_TRY(cpu_current(&(context)))

/* Holds the lock likewise, for the calls to which a bad handle is an invalid value. */
#define CPU_ENTER_OBJECT(handle, kind)                                                             \
    CPU_HOLD_LOCK;                                                                                 \
    CPU_REQUIRE(cpu_object_is(handle, kind), INVALID_VALUE)

/* Ends a function that answers through a pointer. */
#define CPU_ANSWER(place, value)                                                                   \
    ((place) ? (*(place) = (value), CUDA_SUCCESS) : CUDA_ERROR_INVALID_VALUE)

/* For an answer that the caller may not want. */
#define CPU_OFFER(place, value) ((place) ? (void)(*(place) = (value)) : (void)0)

#endif
