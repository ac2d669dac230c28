#include "launch/host/arrays.h"

#include "launch/faults/faults.h"
#include "launch/host/leaks.h"
#include "launch/host/span.h"
#include "launch/index.h"
#include "memory/thread.h"

#include <stdlib.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Index arrays; /* each entry holds its Array; a level has that of its mipmapped array */
static _Atomic uint64_t epoch;

void arrays_release(Array *array) {
    if (array && --array->holders == 0)
        free(array);
}

Array *arrays_hold(const void *handle) {
    thread_lock(&lock);
    Array *array = index_get(&arrays, (uintptr_t)handle);
    if (array && array->freed)
        array = NULL;
    if (array)
        array->holders++;
    thread_unlock(&lock);
    return array;
}

/* Takes over the caller's hold. Without an array, the handle is only forgotten. */
static void put(const void *handle, Array *array) {
    thread_lock(&lock);
    Array *old = index_get(&arrays, (uintptr_t)handle);
    index_remove(&arrays, (uintptr_t)handle, old);
    bool kept = array && handle && index_put(&arrays, (uintptr_t)handle, array);
    thread_unlock(&lock);
    arrays_release(old);
    if (!kept)
        arrays_release(array);
}

void arrays_add(const void *handle, const CUDA_ARRAY3D_DESCRIPTOR *shape) {
    uint64_t row =
        span_multiply(shape->Width, span_element_size(shape->Format, shape->NumChannels));
    Array *array = malloc(sizeof *array);
    if (array)
        *array = (Array){
            .handle = handle,
            .context = context_current_handle(),
            .size = span_multiply(row, span_multiply(shape->Height ?: 1, shape->Depth ?: 1)),
            .allocated_at = stack_capture(),
            .holders = 1};
    put(handle, array);
} /* NOLINT(clang-analyzer-unix.Malloc): the last holder frees it */

void arrays_add_flat(const void *handle, const CUDA_ARRAY_DESCRIPTOR *shape) {
    arrays_add(handle, &(CUDA_ARRAY3D_DESCRIPTOR){.Width = shape->Width,
                                                  .Height = shape->Height,
                                                  .Format = shape->Format,
                                                  .NumChannels = shape->NumChannels});
}

void arrays_add_level(const void *handle, const void *mipmapped) {
    put(handle, arrays_hold(mipmapped));
}

/* The handle is forgotten first, since another thread may be given it as soon as it is free. */
static Array *begin_destroy(const void *handle) {
    Array *array = arrays_hold(handle);
    put(handle, NULL);
    return array;
}

static CUresult end_destroy(const void *handle, Array *array, CUresult result) {
    if (array && result != CUDA_SUCCESS) {
        put(handle, array);
        leaks_note_free((uintptr_t)handle, result);
    } else if (array) {
        array->freed_at = stack_capture();
        array->freed = true;
        epoch++;
        arrays_release(array);
    }
    return faults_notice(result);
}

/* The driver may accept a level, and its mipmapped array then lives on. */
CUresult arrays_destroy(__typeof__(cuArrayDestroy) *real, CUarray handle) {
    Array *array = begin_destroy(handle);
    if (array && array->handle != handle) {
        arrays_release(array);
        array = NULL;
    }
    return end_destroy(handle, array, real(handle));
}

CUresult arrays_destroy_mipmapped(__typeof__(cuMipmappedArrayDestroy) *real,
                                  CUmipmappedArray handle) {
    Array *array = begin_destroy(handle);
    return end_destroy(handle, array, real(handle));
}

void arrays_each_live(void (*visit)(const Array *, void *), void *data) {
    thread_lock(&lock);
    for (size_t i = 0; i < arrays.capacity; i++) {
        const Array *array = arrays.entries[i].value;
        if (array && !array->freed && arrays.entries[i].key == (uintptr_t)array->handle)
            visit(array, data);
    }
    thread_unlock(&lock);
}

/* A removal may move a later entry into its place. */
void arrays_forget_context(CUcontext context) {
    thread_lock(&lock);
    for (size_t i = 0; i < arrays.capacity; i++) {
        Array *array;
        while ((array = arrays.entries[i].value) && array->context == context) {
            index_remove(&arrays, arrays.entries[i].key, array);
            arrays_release(array);
        }
    }
    thread_unlock(&lock);
}

uint64_t arrays_epoch(void) {
    return epoch;
}
