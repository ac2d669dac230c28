/* Contexts, the primary one included, and each thread's stack of them. */
#include "cpu/driver/driver.h"

#include "cpu/driver/work/work.h"
#include "cpu/machine/launch.h"

enum { MAX_NESTING = 64, CONTEXT_API_VERSION = 3020 };

static _Thread_local CUcontext stack[MAX_NESTING];
static _Thread_local unsigned depth;
static CUcontext primary;
static unsigned primary_users;

static void activate(CUcontext context) {
    *context = (struct CUctx_st){
        .object = context->object,
        .flags = context->flags,
        .active = true,
        .limits = {[CU_LIMIT_STACK_SIZE] = 1024, [CU_LIMIT_PRINTF_FIFO_SIZE] = 1 << 20},
    };
    cpu_heap_init(&context->heap);
    context->limits[CU_LIMIT_MALLOC_HEAP_SIZE] = context->heap.size;
}

static void deactivate(void *object) {
    CUcontext context = object;
    cpu_object_destroy_owned(&context->object);
    if (context->active)
        cpu_heap_destroy(&context->heap);
    context->active = false;
}

static CUcontext top(void) {
    return depth ? stack[depth - 1] : NULL;
}

static CUresult check_alive(CUcontext context) {
    CPU_TRY(cpu_check_device(0));
    CPU_REQUIRE(context, INVALID_CONTEXT);
    CPU_REQUIRE(cpu_object_is(context, CPU_CONTEXT) && context->active, CONTEXT_IS_DESTROYED);
    return CUDA_SUCCESS;
}

CUresult cpu_current(CUcontext *context) {
    CPU_TRY(check_alive(*context = top()));
    return (*context)->failure;
}

CUcontext cpu_current_or_null(void) {
    return check_alive(top()) == CUDA_SUCCESS ? top() : NULL;
}

CUcontext cpu_primary_or_null(void) {
    return primary && primary->active ? primary : NULL;
}

static CUresult open_primary(CUdevice device) {
    CPU_TRY(cpu_check_device(device));
    if (!primary)
        primary = cpu_object_new(sizeof *primary, CPU_CONTEXT, NULL, deactivate);
    return primary ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) {
    CPU_HOLD_LOCK;
    CPU_TRY(open_primary(device));
    CPU_TRY(CPU_ANSWER(context, primary));
    if (!primary->active)
        activate(primary);
    primary_users++;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device) {
    CPU_HOLD_LOCK;
    CPU_TRY(open_primary(device));
    if (primary_users == 1)
        cpu_wait_until_idle();
    CPU_REQUIRE(primary_users, INVALID_CONTEXT);
    if (--primary_users == 0)
        deactivate(primary);
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxReset(CUdevice device) {
    CPU_HOLD_LOCK;
    CPU_TRY(open_primary(device));
    cpu_wait_until_idle();
    deactivate(primary);
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxSetFlags(CUdevice device, unsigned flags) {
    CPU_HOLD_LOCK;
    CPU_TRY(open_primary(device));
    CPU_REQUIRE(!(flags & ~CU_CTX_FLAGS_MASK), INVALID_VALUE);
    primary->flags = flags;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxGetState(CUdevice device, unsigned *flags, int *active) {
    CPU_HOLD_LOCK;
    CPU_TRY(open_primary(device));
    CPU_TRY(CPU_ANSWER(flags, primary->flags));
    return CPU_ANSWER(active, primary->active);
}

CUresult cuCtxCreate(CUcontext *result, CUctxCreateParams *parameters, unsigned flags,
                     CUdevice device) {
    CPU_HOLD_LOCK;
    CPU_TRY(cpu_check_device(device));
    CPU_REQUIRE(result && !(flags & ~CU_CTX_FLAGS_MASK), INVALID_VALUE);
    CPU_REQUIRE(!parameters || (!parameters->execAffinityParams && !parameters->cigParams),
                NOT_SUPPORTED);
    CPU_REQUIRE(depth < MAX_NESTING, OUT_OF_MEMORY);
    CUcontext context = cpu_object_new(sizeof *context, CPU_CONTEXT, NULL, deactivate);
    CPU_REQUIRE(context, OUT_OF_MEMORY);
    context->flags = flags;
    activate(context);
    *result = stack[depth++] = context;
    return CUDA_SUCCESS;
}

CUresult cuCtxDestroy(CUcontext context) {
    CPU_HOLD_LOCK;
    cpu_wait_until_idle();
    CPU_REQUIRE(cpu_object_is(context, CPU_CONTEXT) && context != primary, INVALID_CONTEXT);
    depth -= top() == context;
    cpu_object_destroy(context);
    return CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent(CUcontext context) {
    CPU_HOLD_LOCK;
    CPU_REQUIRE(cpu_object_is(context, CPU_CONTEXT), INVALID_CONTEXT);
    CPU_REQUIRE(depth < MAX_NESTING, OUT_OF_MEMORY);
    stack[depth++] = context;
    return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent(CUcontext *context) {
    CPU_REQUIRE(depth, INVALID_CONTEXT);
    CPU_OFFER(context, top());
    depth--;
    return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext context) {
    CPU_HOLD_LOCK;
    CPU_REQUIRE(!context || cpu_object_is(context, CPU_CONTEXT), INVALID_CONTEXT);
    depth -= depth > 0;
    if (context)
        stack[depth++] = context;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext *context) {
    CPU_TRY(cpu_check_device(0));
    return CPU_ANSWER(context, top());
}

CUresult cuCtxGetDevice_v2(CUdevice *device, CUcontext context) {
    CPU_HOLD_LOCK;
    CPU_TRY(check_alive(context ? context : top()));
    return CPU_ANSWER(device, 0);
}

CUresult cuCtxGetDevice(CUdevice *device) {
    return cuCtxGetDevice_v2(device, NULL);
}

CUresult cuCtxSynchronize_v2(CUcontext context) {
    CPU_HOLD_LOCK;
    CPU_TRY(check_alive(context = context ? context : top()));
    return cpu_queue_drain(CPU_WHOLE_CONTEXT(context));
}

CUresult cuCtxSynchronize(void) {
    return cuCtxSynchronize_v2(NULL);
}

CUresult cuCtxGetId(CUcontext context, unsigned long long *id) {
    CPU_HOLD_LOCK;
    CPU_TRY(check_alive(context = context ? context : top()));
    return CPU_ANSWER(id, context->object.id);
}

CUresult cuCtxGetApiVersion(CUcontext context, unsigned *version) {
    CPU_HOLD_LOCK;
    CPU_TRY(check_alive(context ? context : top()));
    return CPU_ANSWER(version, CONTEXT_API_VERSION);
}

CUresult cuCtxGetFlags(unsigned *flags) {
    CPU_ENTER(context);
    return CPU_ANSWER(flags, context->flags);
}

CUresult cuCtxSetFlags(unsigned flags) {
    CPU_ENTER(context);
    CPU_REQUIRE(!(flags & ~CU_CTX_FLAGS_MASK), INVALID_VALUE);
    context->flags = flags;
    return CUDA_SUCCESS;
}

/* Stacks grow as they are needed and printing is not buffered, so only the heap's size binds. */
CUresult cuCtxSetLimit(CUlimit limit, size_t value) {
    CPU_ENTER(context);
    CPU_REQUIRE((unsigned)limit < CU_LIMIT_MAX, UNSUPPORTED_LIMIT);
    CPU_REQUIRE(limit != CU_LIMIT_STACK_SIZE || value <= CPU_MAX_STACK_BYTES, INVALID_VALUE);
    if (limit == CU_LIMIT_MALLOC_HEAP_SIZE) {
        cpu_wait_until_idle();
        CPU_TRY(cpu_current(&context));
        CPU_REQUIRE(!context->heap.base, INVALID_VALUE);
        context->heap.size = value;
    }
    context->limits[limit] = value;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetLimit(size_t *value, CUlimit limit) {
    CPU_ENTER(context);
    CPU_REQUIRE((unsigned)limit < CU_LIMIT_MAX, UNSUPPORTED_LIMIT);
    return CPU_ANSWER(value, context->limits[limit]);
}

CUresult cuCtxSetCacheConfig(CUfunc_cache preference) {
    CPU_ENTER(context);
    context->cache_preference = preference;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetCacheConfig(CUfunc_cache *preference) {
    CPU_ENTER(context);
    return CPU_ANSWER(preference, context->cache_preference);
}

CUresult cuCtxGetStreamPriorityRange(int *least, int *greatest) {
    CPU_ENTER(context);
    CPU_OFFER(least, 0);
    CPU_OFFER(greatest, 0);
    return CUDA_SUCCESS;
}

CUresult cuCtxEnablePeerAccess(CUcontext peer, unsigned flags) {
    CPU_ENTER(context);
    CPU_TRY(check_alive(peer));
    return flags ? CUDA_ERROR_INVALID_VALUE : CUDA_ERROR_PEER_ACCESS_UNSUPPORTED;
}

CUresult cuCtxDisablePeerAccess(CUcontext peer) {
    CPU_ENTER(context);
    CPU_TRY(check_alive(peer));
    return CUDA_ERROR_PEER_ACCESS_NOT_ENABLED;
}
