/* The driver calls that may destroy a context. Each function makes the call, and forgets what the
 * context took with it. */
#ifndef WARPSAN_LAUNCH_TEARDOWN_H
#define WARPSAN_LAUNCH_TEARDOWN_H

#include "abi/driver.h"

CUresult teardown_destroy(CUresult (*destroy)(CUcontext), CUcontext handle);
CUresult teardown_detach(CUresult (*detach)(CUcontext), CUcontext handle);
CUresult teardown_green(CUresult (*destroy)(CUgreenCtx), CUgreenCtx green);
CUresult teardown_reset(CUresult (*reset)(CUdevice), CUdevice device);
CUresult teardown_release(CUresult (*release)(CUdevice), CUdevice device);

#endif
