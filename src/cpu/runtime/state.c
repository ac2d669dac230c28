/* Finding the driver, the primary context, and each thread's last error. */
#include "cpu/runtime/runtime.h"

#include "base/vec.h"
#include "cpu/common/meanings.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

CpuDriver cpu_driver;

static cudaError_t load_result;
static pthread_mutex_t primary_lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic CUcontext primary;
static atomic_bool retained;
static _Thread_local cudaError_t last_error;

/* cuda.h renames every other function to its newest version. */
static int version_of(const char *name) {
    return strcmp(name, "cuCtxSynchronize") == 0 ? 2000 : CUDA_VERSION;
}

static void load_driver(void) {
    void *library = dlopen("libcuda.so.1", RTLD_NOW);
    __typeof__(cuGetProcAddress) *find = library ? dlsym(library, "cuGetProcAddress_v2") : NULL;
    bool found = find;
#define DRIVER(name)                                                                               \
    found = found && !find(#name, (void **)&cpu_driver.name, version_of(#name), 0, NULL) &&        \
            cpu_driver.name;
#include "cpu/runtime/driver.def"
#undef DRIVER
    load_result = found ? (cudaError_t)cpu_driver.cuInit(0) : cudaErrorInsufficientDriver;
}

cudaError_t cpu_runtime_load(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_driver);
    return load_result;
}

static cudaError_t use_primary(void) {
    CUresult result = CUDA_SUCCESS;
    CUcontext context;
    pthread_mutex_lock(&primary_lock);
    if (!retained && !(result = cpu_driver.cuDevicePrimaryCtxRetain(&context, 0))) {
        primary = context;
        retained = true;
    }
    pthread_mutex_unlock(&primary_lock);
    return (cudaError_t)(result ? result : cpu_driver.cuCtxSetCurrent(primary));
}

cudaError_t cpu_runtime_enter(void) {
    CUcontext current = NULL;
    cudaError_t error = cpu_runtime_load() ?: (cudaError_t)cpu_driver.cuCtxGetCurrent(&current);
    if (error || (current && (current != primary || retained)))
        return error;
    return use_primary();
}

CUcontext cpu_runtime_context(void) {
    CUcontext current = NULL;
    cpu_driver.cuCtxGetCurrent(&current);
    return current;
}

void cpu_runtime_set_last_error(cudaError_t error) {
    last_error = error;
}

cudaError_t cudaPeekAtLastError(void) {
    return last_error;
}

/* A kernel's failure cannot be cleared: its context is beyond use. */
cudaError_t cudaGetLastError(void) {
    static const cudaError_t sticky[] = {
        cudaErrorIllegalAddress,    cudaErrorLaunchTimeout, cudaErrorAssert,
        cudaErrorMisalignedAddress, cudaErrorInvalidPc,     cudaErrorIllegalInstruction,
        cudaErrorLaunchFailure,
    };
    cudaError_t error = last_error;
    for (size_t i = 0; i < COUNT_OF(sticky); i++)
        if (error == sticky[i])
            return error;
    last_error = cudaSuccess;
    return error;
}

const char *cudaGetErrorName(cudaError_t error) {
    static const struct {
        cudaError_t error;
        const char *name;
    } names[] = {
#define ERROR(id) {id, #id},
#include "cpu/runtime_errors.def"
#undef ERROR
    };
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (names[i].error == error)
            return names[i].name;
    return "unrecognized error code";
}

const char *cudaGetErrorString(cudaError_t error) {
    return cpu_error_meaning((int)error) ?: cudaGetErrorName(error);
}

cudaError_t cudaSetDevice(int device) {
    CPU_CHECK(CPU_CALL_ANYWHERE(cuDeviceGet, &device, device));
    return cpu_runtime_note(use_primary());
}

/* Unlike cudaSetDevice, it leaves the thread's current context as it was. */
cudaError_t cudaInitDevice(int device, unsigned device_flags, unsigned flags) {
    CPU_EXPECT(flags <= cudaInitDeviceFlagsAreValid, cudaErrorInvalidValue);
    CPU_CHECK(CPU_CALL_ANYWHERE(cuDeviceGet, &device, device));
    if (flags)
        CPU_CHECK(cudaSetDeviceFlags(device_flags));
    CUcontext previous = cpu_runtime_context();
    CPU_CHECK(use_primary());
    return cpu_runtime_note(cpu_driver.cuCtxSetCurrent(previous));
}

cudaError_t cudaDeviceReset(void) {
    CPU_CHECK(cpu_runtime_load());
    pthread_mutex_lock(&primary_lock);
    CUresult result = cpu_driver.cuDevicePrimaryCtxReset(0);
    if (retained && !result)
        result = cpu_driver.cuDevicePrimaryCtxRelease(0);
    retained = false;
    pthread_mutex_unlock(&primary_lock);
    last_error = cudaSuccess;
    return cpu_runtime_note(result);
}

cudaError_t cudaGetDriverEntryPointByVersion(const char *name, void **function, unsigned version,
                                             unsigned long long flags,
                                             enum cudaDriverEntryPointQueryResult *status) {
    return CPU_CALL_ANYWHERE(cuGetProcAddress, name, function, (int)version, flags,
                             (CUdriverProcAddressQueryResult *)status);
}

cudaError_t cudaGetDriverEntryPoint(const char *name, void **function, unsigned long long flags,
                                    enum cudaDriverEntryPointQueryResult *status) {
    return cudaGetDriverEntryPointByVersion(name, function, CUDA_VERSION, flags, status);
}
