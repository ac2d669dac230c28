/* The runtime API. Like NVIDIA's, it reaches the driver only through cuGetProcAddress, so whatever
 * hooks the one sees the other's calls. The two APIs give an error the same number. */
#ifndef WARPSAN_CPU_RUNTIME_RUNTIME_H
#define WARPSAN_CPU_RUNTIME_RUNTIME_H

#pragma GCC visibility push(default)
#include <cuda.h>
#include <cuda_profiler_api.h>
#include <cuda_runtime_api.h>
#pragma GCC visibility pop

#include <stdbool.h>
#include <stdint.h>

#define CPU_EXPORT __attribute__((visibility("default")))

typedef struct CpuDriver {
#define DRIVER(name) __typeof__(name) *name; /* NOLINT(bugprone-macro-parentheses) */
#include "cpu/runtime/driver.def"
#undef DRIVER
} CpuDriver;

/* Filled by the first cpu_runtime_load. */
extern CpuDriver cpu_driver;

/* state.c */
cudaError_t cpu_runtime_load(void);
/* Also makes a context current, if none is. */
cudaError_t cpu_runtime_enter(void);
/* The current context, once entered. */
CUcontext cpu_runtime_context(void);
void cpu_runtime_set_last_error(cudaError_t error);

/* Keeps a failure as the thread's last error. Inline, so that static analysis sees it returned. */
static inline cudaError_t cpu_runtime_note(int error) {
    if (error && error != cudaErrorNotReady)
        cpu_runtime_set_last_error((cudaError_t)error);
    return (cudaError_t)error;
}

/* registry.c. These enter first. A function may also be named by its kernel handle. */
cudaError_t cpu_runtime_kernel(const void *function, CUkernel *kernel);
cudaError_t cpu_runtime_function(const void *function, CUfunction *result);
cudaError_t cpu_runtime_symbol(const void *symbol, CUdeviceptr *address, size_t *size);
/* The host function that stands for a driver's function; NULL if none does. */
const void *cpu_runtime_host_function(CUfunction function);

/* copy.c */
cudaError_t cpu_runtime_locate(const void *symbol, size_t offset, size_t size, void **pointer);
/* 1 without an array. */
cudaError_t cpu_runtime_element_size(cudaArray_const_t array, size_t *size);
cudaError_t cpu_runtime_describe_copy(const struct cudaMemcpy3DParms *from, CUDA_MEMCPY3D *to);

#define CPU_CHECK(call)                                                                            \
    do {                                                                                           \
        int checked = (call);                                                                      \
        if (checked)                                                                               \
            return cpu_runtime_note(checked);                                                      \
    } while (0)

#define CPU_EXPECT(condition, error) CPU_CHECK((condition) ? cudaSuccess : (error))

/* A driver call in the current context, and one that needs no context. */
#define CPU_CALL(name, ...)                                                                        \
    cpu_runtime_note(cpu_runtime_enter() ?: (cudaError_t)cpu_driver.name(__VA_ARGS__))
#define CPU_CALL_ANYWHERE(name, ...)                                                               \
    cpu_runtime_note(cpu_runtime_load() ?: (cudaError_t)cpu_driver.name(__VA_ARGS__))

#endif
