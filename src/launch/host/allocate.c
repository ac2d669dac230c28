#include "launch/host/allocate.h"

#include "launch/faults/diagnose.h"
#include "launch/faults/faults.h"
#include "launch/faults/history.h"
#include "launch/graph/graph_memory.h"
#include "launch/host/leaks.h"
#include "launch/unchecked/unchecked.h"
#include "memory/capture.h"
#include "memory/foreign.h"
#include "memory/ipc.h"
#include "memory/quarantine.h"
#include "report/report.h"
#include "report/settings.h"

/* The driver gives its own error if it cannot serve the request either. */
static bool try_heap(CUdeviceptr *address, size_t size) {
    if (!address || size == 0 || report_settings()->native_allocator)
        return false;
    Context *context = context_current();
    if (!context || context->failure || heap_obstacle(context->heap))
        return false;
    StackId stack = stack_capture();
    CUresult result = heap_allocate(context->heap, size, stack, address);
    if (allocate_may_retry(result))
        result = heap_allocate(context->heap, size, stack, address);
    if (result != CUDA_SUCCESS)
        driver_log("the heap could not allocate %zu bytes: %s", size, driver_error_name(result));
    return result == CUDA_SUCCESS;
}

CUresult allocate_linear(CUdeviceptr *address, size_t size) {
    return try_heap(address, size) ? CUDA_SUCCESS : allocate_native(address, size);
}

/* What the driver would refuse is left to it. */
CUresult allocate_pitched(CUdeviceptr *address, size_t *pitch, size_t width, size_t height,
                          unsigned element_size) {
    size_t padded = (width + HEAP_ALIGNMENT - 1) / HEAP_ALIGNMENT * HEAP_ALIGNMENT, size;
    if (!pitch || (element_size != 4 && element_size != 8 && element_size != 16) ||
        padded < width || __builtin_mul_overflow(padded, height, &size) || size == 0)
        return faults_notice(
            DRIVER_ASK(cuMemAllocPitch_v2, address, pitch, width, height, element_size));
    CUresult result = allocate_linear(address, size);
    if (result == CUDA_SUCCESS)
        *pitch = padded;
    return result;
}

static CUresult refuse_free(HeapVerdict verdict, CUdeviceptr address, StackId stack,
                            CUresult refusal) {
    faults_notice(CUDA_SUCCESS); /* earlier errors come first */
    diagnose_free(verdict, address, stack);
    return report_settings()->keep_going ? CUDA_SUCCESS : refusal;
}

static CUresult pass_verdict(HeapVerdict verdict, CUresult result, CUdeviceptr address,
                             StackId stack) {
    leaks_note_free(address, result);
    return verdict == HEAP_FREED ? faults_notice(result)
                                 : refuse_free(verdict, address, stack, CUDA_ERROR_INVALID_VALUE);
}

/* A free on which the driver decides. Another thread may get the address as soon as it has. */
typedef struct NativeFree {
    CUdeviceptr address;
    StackId stack;
    uint64_t serial; /* of the object there, or 0 */
    bool waits;      /* for the device */
} NativeFree;

static NativeFree begin_native_free(CUdeviceptr address, StackId stack) {
    Object object;
    return (NativeFree){address, stack, objects_find(address, &object) ? object.serial : 0, true};
}

static CUresult end_native_free(NativeFree call, CUresult result) {
    leaks_note_free(call.address, result);
    if (call.address && result == CUDA_ERROR_INVALID_VALUE)
        return refuse_free(HEAP_UNKNOWN, call.address, call.stack, result);
    if (!call.address || result != CUDA_SUCCESS)
        return faults_notice(result);
    graph_memory_freeing_at(call.address, call.stack);
    graph_memory_freed(call.address);
    foreign_lock();
    Foreign *object = foreign_again(call.address, call.serial);
    if (object && object->kind != OBJECT_GRAPH) {
        foreign_release_alias(object, call.stack);
        foreign_release(object, call.stack);
    }
    foreign_unlock();
    if (call.waits)
        context_forget_probes();
    return faults_notice(result);
}

CUresult allocate_free(CUdeviceptr address) {
    unchecked_freeing(address, true);
    CUresult result = CUDA_SUCCESS;
    StackId stack = stack_capture();
    HeapVerdict verdict = heap_owns(address)
                              ? heap_free(address, stack, &result)
                              : quarantine_free(address, false, stack, history_latest(), &result);
    heap_collect();
    if (verdict != HEAP_UNKNOWN)
        return pass_verdict(verdict, result, address, stack);
    NativeFree call = begin_native_free(address, stack);
    return end_native_free(call, DRIVER_ASK(cuMemFree_v2, address));
}

CUresult allocate_free_host(void *pointer) {
    CUdeviceptr address = (uintptr_t)pointer;
    unchecked_freeing(address, true);
    CUresult result = CUDA_SUCCESS;
    StackId stack = stack_capture();
    HeapVerdict verdict = quarantine_free(address, true, stack, history_latest(), &result);
    if (verdict != HEAP_UNKNOWN)
        return pass_verdict(verdict, result, address, stack);
    NativeFree call = begin_native_free(address, stack);
    return end_native_free(call, DRIVER_ASK(cuMemFreeHost, pointer));
}

/* A capture takes only graph memory, and the driver says so. */
static CUresult capture_free(CUresult result, CUdeviceptr address, StackId stack) {
    if (result == CUDA_SUCCESS)
        graph_memory_freeing_at(address, stack);
    return faults_notice(result);
}

CUresult allocate_free_async(__typeof__(cuMemFreeAsync) *real, CUdeviceptr address,
                             CUstream stream) {
    unchecked_freeing(address, false);
    StackId stack = stack_capture();
    if (capture_holds(stream))
        return capture_free(real(address, stream), address, stack);
    CUresult result = CUDA_SUCCESS;
    HeapVerdict verdict = HEAP_UNKNOWN;
    Context *context = context_get(context_of_stream(stream));
    if (heap_owns(address))
        verdict = heap_free_in_stream(address, stream, stack, history_latest(), &result);
    else if (context)
        verdict = quarantine_free_in_stream(context->heap, address, stream, stack, history_latest(),
                                            &result);
    if (verdict != HEAP_UNKNOWN)
        return pass_verdict(verdict, result, address, stack);
    NativeFree call = begin_native_free(address, stack);
    call.waits = false;
    return end_native_free(call, real(address, stream));
}

/* Programs try this on memory that may never have been registered, and go on if it was not. */
CUresult allocate_unregister(__typeof__(cuMemHostUnregister) *real, void *pointer) {
    NativeFree call = begin_native_free((uintptr_t)pointer, stack_capture());
    CUresult result = real(pointer);
    if (result == CUDA_SUCCESS)
        return end_native_free(call, result);
    bool is_refusal =
        result == CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED || result == CUDA_ERROR_INVALID_VALUE;
    Object object;
    bool was_registered = call.serial ? objects_find(call.address, &object)
                                      : objects_recall(call.address, true, &object);
    if (is_refusal && was_registered && object.kind == OBJECT_REGISTERED)
        return refuse_free(HEAP_UNKNOWN, call.address, call.stack, result);
    return faults_notice(result);
}

CUresult allocate_unmap(__typeof__(cuMemUnmap) *real, CUdeviceptr address, size_t size) {
    CUresult result = real(address, size);
    if (result == CUDA_SUCCESS)
        mappings_unmapped(address, size, stack_capture());
    leaks_note_free(address, result);
    return faults_notice(result);
}

CUresult allocate_export(__typeof__(cuIpcGetMemHandle) *real, CUipcMemHandle *handle,
                         CUdeviceptr address) {
    if (!handle || !heap_owns(address))
        return real(handle, address);
    CUresult result = ipc_export(address, handle);
    if (result != CUDA_SUCCESS && result != CUDA_ERROR_INVALID_VALUE)
        report_note("a buffer could not be shared through CUDA IPC; try --native-allocator");
    return result;
}

CUresult allocate_import(__typeof__(cuIpcOpenMemHandle) *real, CUdeviceptr *address,
                         CUipcMemHandle handle, unsigned flags) {
    if (!address || !ipc_is_ours(&handle))
        return real(address, handle, flags);
    Context *context = context_current();
    if (!context)
        return CUDA_ERROR_INVALID_CONTEXT;
    CUresult result = ipc_open(context->heap, &handle, stack_capture(), address);
    if (result != CUDA_SUCCESS && result != CUDA_ERROR_INVALID_CONTEXT)
        report_note("a CUDA IPC handle could not be opened (%s); try --native-allocator",
                    driver_error_name(result));
    return result;
}

CUresult allocate_close_import(__typeof__(cuIpcCloseMemHandle) *real, CUdeviceptr address) {
    return faults_notice(heap_owns(address) ? ipc_close(address, stack_capture()) : real(address));
}
