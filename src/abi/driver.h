/* The real driver's functions. Include this instead of cuda.h. */
#ifndef WARPSAN_ABI_DRIVER_H
#define WARPSAN_ABI_DRIVER_H

/* Makes cuda.h declare every variant under its exported name, and rename none. */
#define __CUDA_API_VERSION_INTERNAL // NOLINT(bugprone-reserved-identifier)
#include <cuda.h>
#undef __CUDA_API_VERSION_INTERNAL

#include <stdbool.h>

typedef struct Driver {
#define DRIVER(name) __typeof__(name) *name; // NOLINT(bugprone-macro-parentheses)
#include "abi/driver.def"
#undef DRIVER
} Driver;

/* Filled once, before any hook does its work. A function that the driver lacks is NULL. */
extern Driver driver;

void driver_bind(void *(*find)(const char *name));

/* For a call whose failure is an answer. */
#define DRIVER_ASK(name, ...) (driver.name ? driver.name(__VA_ARGS__) : CUDA_ERROR_NOT_SUPPORTED)

/* For a call that should succeed: its failure is logged. */
#define DRIVER_CALL(name, ...) driver_logged(#name, DRIVER_ASK(name, __VA_ARGS__))

void driver_log_failure(const char *name, CUresult result);

/* Inline, so that static analysis sees that a failure stays one. */
static inline CUresult driver_logged(const char *name, CUresult result) {
    if (result != CUDA_SUCCESS)
        driver_log_failure(name, result);
    return result;
}

const char *driver_error_name(CUresult result);

/* Whether a result means that a kernel has failed and left its context unusable. */
bool driver_is_fatal(CUresult result);

/* Whether it means that the thread has no context to work in. */
bool driver_lacks_context(CUresult result);

/* 0 if the device does not know the attribute. */
int driver_device_attribute(CUdevice device, CUdevice_attribute attribute);

/* One line on standard error, if WARPSAN_DEBUG is set. */
void driver_log(const char *format, ...) __attribute__((format(printf, 1, 2)));
bool driver_is_logging(void);

/* Brackets warpsan's own calls. Inside, `context` is current (unless it is NULL), and calls that
 * a stream capture forbids to the program neither fail nor spoil the capture. */
typedef struct DriverScope {
    CUstreamCaptureMode mode;
    bool relaxed, pushed;
} DriverScope;

DriverScope driver_enter(CUcontext context);
void driver_leave(DriverScope scope);

#endif
