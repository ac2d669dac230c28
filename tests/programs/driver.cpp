// A program that uses the driver API alone.
//
//   driver MODULE file|data|library array|extra COUNT
//
// Loads driver_kernel.cu's PTX or fatbin in the given way, and fills COUNT cells of a buffer of 10.
#include <cuda.h>

#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <iterator>
#include <string>

static void check(CUresult status, int line = __builtin_LINE()) {
    if (status != CUDA_SUCCESS) {
        const char *name = "unknown";
        cuGetErrorName(status, &name);
        printf("line %d: %s\n", line, name);
        exit(2);
    }
}

static CUfunction load(const char *path, const std::string &way) {
    std::ifstream file(path, std::ios::binary);
    std::string image(std::istreambuf_iterator<char>(file), {});
    CUfunction function;
    if (way == "library") {
        CUlibrary library;
        check(cuLibraryLoadData(&library, image.data(), nullptr, nullptr, 0, nullptr, nullptr, 0));
        check(cuLibraryGetKernel((CUkernel *)&function, library, "fill"));
    } else {
        CUmodule module;
        check(way == "file" ? cuModuleLoad(&module, path)
                            : cuModuleLoadData(&module, image.data()));
        check(cuModuleGetFunction(&function, module, "fill"));
    }
    // The image need not outlive the call that loads it.
    for (volatile char &byte : image)
        byte = 0;
    return function;
}

int main(int argc, char **argv) {
    if (argc != 5)
        return 64;
    CUdevice device;
    CUcontext context;
    check(cuInit(0));
    check(cuDeviceGet(&device, 0));
    check(cuDevicePrimaryCtxRetain(&context, device));
    check(cuCtxSetCurrent(context));
    CUfunction fill = load(argv[1], argv[2]);

    struct {
        char value;
        CUdeviceptr cells;
        int count;
    } packed = {42, 0, atoi(argv[4])};
    int cells[10];
    check(cuMemAlloc(&packed.cells, sizeof cells));
    size_t size = (char *)(&packed.count + 1) - (char *)&packed;
    void *array[] = {&packed.value, &packed.cells, &packed.count};
    void *extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &packed, CU_LAUNCH_PARAM_BUFFER_SIZE, &size,
                     CU_LAUNCH_PARAM_END};
    bool as_extra = std::string(argv[3]) == "extra";
    check(cuLaunchKernel(fill, 1, 1, 1, 32, 1, 1, 0, nullptr, as_extra ? nullptr : array,
                         as_extra ? extra : nullptr));
    check(cuStreamSynchronize(nullptr));
    check(cuMemcpyDtoH(cells, packed.cells, sizeof cells));
    check(cuMemFree(packed.cells));
    puts(cells[0] == 42 && cells[9] == 42 ? "ok" : "wrong result");
    return 0;
}
