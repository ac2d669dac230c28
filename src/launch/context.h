/* What warpsan keeps for each CUDA context. The list of them has a lock, which also guards the
 * reading of mailboxes. A Context lives until the driver destroys its own. */
#ifndef WARPSAN_LAUNCH_CONTEXT_H
#define WARPSAN_LAUNCH_CONTEXT_H

#include "abi/fault.h"
#include "launch/blocks/blocks.h"
#include "memory/heap.h"

typedef struct Context {
    struct Context *next;
    CUcontext handle;
    CUdevice device;
    uint32_t capability; /* 10 * major + minor */
    HeapContext *heap;

    /* Set by context_equip, the mailbox last. */
    uint64_t scratch, table, mirror;
    Mailbox *mailbox;

    uint64_t patch_state;      /* set once by deep/patcher.c */
    size_t raised_stack_limit; /* guarded by recursion.c */
    Blocks blocks;             /* guarded by blocks.c */

    _Atomic bool runs_proved; /* kernels of its own, which need no mailbox */
    uint32_t faults_read;
    uint32_t faults_forgotten; /* how many were read when the table of sites was last emptied */
    bool stopped_by_us;        /* a twin has reported a fault and trapped */
    _Atomic CUresult failure;  /* the error that has made it unusable */
} Context;

/* NULL if there is no such context, or no memory. */
Context *context_get(CUcontext handle);
Context *context_current(void);

/* These only ask the driver, and give NULL or 0 if there is no such context or device. */
CUcontext context_current_handle(void);
uint32_t context_capability_of(CUdevice device);

/* The context in which a launch into this stream would run, or NULL. */
CUcontext context_of_stream(CUstream stream);

/* Gives the context what twins need. */
bool context_equip(Context *context);

/* Memory that probes found to be readable may have gone. */
void context_forget_probes(void);

/* Locks the list, and returns its head. */
Context *context_lock_all(void);
void context_unlock_all(void);

/* With the list locked. The caller frees the context. */
void context_unlink(Context *context);

/* The current context has been given access to a peer's memory. */
CUresult context_share_with_current(CUcontext peer);

#endif
