#include "launch/context.h"

#include "launch/runtime.h"
#include "memory/store.h"
#include "memory/table.h"
#include "memory/thread.h"

#include <stdlib.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Context *contexts;
static _Atomic uint32_t context_count;

Context *context_lock_all(void) {
    thread_lock(&lock);
    return contexts;
}

void context_unlock_all(void) {
    thread_unlock(&lock);
}

uint32_t context_capability_of(CUdevice device) {
    int major = driver_device_attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
    int minor = driver_device_attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
    return (uint32_t)(10 * major + minor);
}

/* A primary context stays current after a reset, until the runtime starts it again. */
static bool current_is_alive(void) {
    size_t unused;
    return !driver_lacks_context(DRIVER_ASK(cuCtxGetLimit, &unused, CU_LIMIT_STACK_SIZE));
}

static Context *add(CUcontext handle) {
    Context *context = calloc(1, sizeof *context);
    if (!context)
        return NULL;
    DriverScope scope = driver_enter(handle);
    if (current_is_alive() && DRIVER_CALL(cuCtxGetDevice, &context->device) == CUDA_SUCCESS)
        context->heap = heap_add_context(handle, context->device);
    driver_leave(scope);
    if (!context->heap) {
        free(context);
        return NULL;
    }
    context->handle = handle;
    context->capability = context_capability_of(context->device);
    context->next = contexts;
    contexts = context;
    context_count++;
    const char *obstacle = heap_obstacle(context->heap);
    driver_log("context %p on device %d, sm_%u: %s", (void *)handle, context->device,
               context->capability, obstacle ? obstacle : "the heap is ready");
    return context;
}

Context *context_get(CUcontext handle) {
    if (!handle)
        return NULL;
    runtime_start();
    Context *context = context_lock_all();
    while (context && context->handle != handle)
        context = context->next;
    if (!context)
        context = add(handle);
    context_unlock_all();
    return context;
}

CUcontext context_current_handle(void) {
    CUcontext handle = NULL;
    return DRIVER_ASK(cuCtxGetCurrent, &handle) == CUDA_SUCCESS ? handle : NULL;
}

Context *context_current(void) {
    return context_get(context_current_handle());
}

/* With one context there is no need to ask. Should the stream be of one that we have not met, the
 * driver refuses the twin and the original runs. */
CUcontext context_of_stream(CUstream stream) {
    CUcontext current = context_current_handle(), own = NULL;
    bool is_default = !stream || stream == CU_STREAM_LEGACY || stream == CU_STREAM_PER_THREAD;
    if (is_default || (current && context_count <= 1))
        return current;
    return DRIVER_ASK(cuStreamGetCtx, stream, &own) == CUDA_SUCCESS ? own : current;
}

bool context_equip(Context *context) {
    Store *store = heap_store(context->heap);
    context_lock_all();
    if (!context->scratch)
        context->scratch = store_device(store, SCRATCH_BYTES);
    if (!context->mailbox && context->scratch &&
        table_addresses(context->heap, &context->table, &context->mirror))
        context->mailbox = store_pinned(store, sizeof(Mailbox));
    bool equipped = context->mailbox;
    context_unlock_all();
    return equipped;
}

static bool has_probed(const Context *context) {
    for (uint32_t i = 0; context->mailbox && i < MAILBOX_PROBES; i++)
        if (context->mailbox->probes[i].twin)
            return true;
    return false;
}

void context_forget_probes(void) {
    static uint64_t no_pages[SCRATCH_PAGE_COUNT];
    for (Context *context = context_lock_all(); context; context = context->next)
        if (!context->failure && has_probed(context))
            store_upload(heap_store(context->heap), context->scratch + SCRATCH_PAGES, no_pages,
                         sizeof no_pages);
    context_unlock_all();
}

void context_unlink(Context *context) {
    Context **link = &contexts;
    while (*link != context)
        link = &(*link)->next;
    *link = context->next;
    context_count--;
}

CUresult context_share_with_current(CUcontext peer) {
    Context *current = context_current(), *owner = context_get(peer);
    return current && owner ? heap_share(owner->heap, current->device) : CUDA_ERROR_OUT_OF_MEMORY;
}
