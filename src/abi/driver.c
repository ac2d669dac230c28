#include "abi/driver.h"

#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

Driver driver;

void driver_bind(void *(*find)(const char *name)) {
#define DRIVER(name) driver.name = (__typeof__(driver.name))find(#name);
#include "abi/driver.def"
#undef DRIVER
}

bool driver_is_logging(void) {
    enum { UNKNOWN, OFF, ON };
    static _Atomic int state;
    if (state == UNKNOWN) {
        const char *value = getenv("WARPSAN_DEBUG");
        state = value && *value && strcmp(value, "0") != 0 ? ON : OFF;
    }
    return state == ON;
}

void driver_log(const char *format, ...) {
    if (!driver_is_logging())
        return;
    char line[4096];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    dprintf(STDERR_FILENO, "warpsan[%d]: %s\n", getpid(), line);
}

const char *driver_error_name(CUresult result) {
    const char *name = NULL;
    if (DRIVER_ASK(cuGetErrorName, result, &name) != CUDA_SUCCESS || !name)
        return "an unknown CUDA error";
    return name;
}

void driver_log_failure(const char *name, CUresult result) {
    if (driver_is_logging())
        driver_log("%s failed with %s (%d)", name, driver_error_name(result), result);
}

bool driver_is_fatal(CUresult result) {
    switch (result) {
    case CUDA_ERROR_ILLEGAL_ADDRESS:
    case CUDA_ERROR_LAUNCH_TIMEOUT:
    case CUDA_ERROR_ASSERT:
    case CUDA_ERROR_HARDWARE_STACK_ERROR:
    case CUDA_ERROR_ILLEGAL_INSTRUCTION:
    case CUDA_ERROR_MISALIGNED_ADDRESS:
    case CUDA_ERROR_INVALID_ADDRESS_SPACE:
    case CUDA_ERROR_INVALID_PC:
    case CUDA_ERROR_LAUNCH_FAILED:
        return true;
    default:
        return false;
    }
}

bool driver_lacks_context(CUresult result) {
    return result == CUDA_ERROR_NOT_INITIALIZED || result == CUDA_ERROR_DEINITIALIZED ||
           result == CUDA_ERROR_INVALID_CONTEXT || result == CUDA_ERROR_CONTEXT_IS_DESTROYED;
}

int driver_device_attribute(CUdevice device, CUdevice_attribute attribute) {
    int value = 0;
    return DRIVER_ASK(cuDeviceGetAttribute, &value, attribute, device) == CUDA_SUCCESS ? value : 0;
}

DriverScope driver_enter(CUcontext context) {
    DriverScope scope = {.mode = CU_STREAM_CAPTURE_MODE_RELAXED};
    CUcontext current = NULL;
    if (context && (DRIVER_ASK(cuCtxGetCurrent, &current) != CUDA_SUCCESS || current != context))
        scope.pushed = DRIVER_CALL(cuCtxPushCurrent_v2, context) == CUDA_SUCCESS;
    scope.relaxed = DRIVER_ASK(cuThreadExchangeStreamCaptureMode, &scope.mode) == CUDA_SUCCESS;
    return scope;
}

void driver_leave(DriverScope scope) {
    CUcontext popped;
    if (scope.relaxed)
        DRIVER_CALL(cuThreadExchangeStreamCaptureMode, &scope.mode);
    if (scope.pushed)
        DRIVER_CALL(cuCtxPopCurrent_v2, &popped);
}
