/* cuInit can take seconds, so this looks for the driver's device files and opens none. */
#include "cli/device.h"

#include "cli/trouble.h"

#include <glob.h>
#include <stdlib.h>
#include <unistd.h>

static bool exists(const char *pattern) {
    glob_t found;
    bool has_match = glob(pattern, GLOB_NOSORT, NULL, &found) == 0;
    globfree(&found);
    return has_match;
}

static bool has_gpu(void) {
    bool is_ready = exists("/dev/nvidiactl") && exists("/dev/nvidia[0-9]*");
    /* After a boot the device files may not be there yet; the driver then runs this helper. A
     * container without a GPU sees its host's list too, but has no helper. */
    bool is_idle = exists("/proc/driver/nvidia/gpus/*") && exists("/usr/bin/nvidia-modprobe");
    bool is_wsl = exists("/dev/dxg") && exists("/usr/lib/wsl/*/libcuda.so.1");
    bool is_jetson = exists("/dev/nvhost-gpu") || exists("/dev/nvgpu");
    return is_ready || is_idle || is_wsl || is_jetson;
}

/* CUDA stops reading the list at the first entry that names no device. */
static bool gpus_are_hidden(void) {
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    return visible && (!*visible || *visible == '-');
}

bool cli_choose_device(CliDevice *device) {
    if (*device == CLI_DEVICE_CPU)
        return true;
    if (*device == CLI_DEVICE_GPU)
        return has_gpu() || cli_fail("--device gpu: there is no NVIDIA GPU here (no /dev/nvidia0); "
                                     "--device cpu runs kernels without one");
    const char *why_not = !has_gpu()          ? "there is no GPU"
                          : gpus_are_hidden() ? "CUDA_VISIBLE_DEVICES hides every GPU"
                                              : NULL;
    if (why_not)
        cli_say("%s, so kernels run on the CPU device", why_not);
    *device = why_not ? CLI_DEVICE_CPU : CLI_DEVICE_GPU;
    return true;
}
