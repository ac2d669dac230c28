"""Runs kernels through a driver library: runner.py LIBRARY JOBS RESULTS.

JOBS is a pickled list of (module, kernel, threads, input, output size). Each output is pickled to
RESULTS as soon as it is known, so the caller can tell which kernel ended the process.
"""

import ctypes
import pickle
import sys
from ctypes import byref, c_int, c_size_t, c_uint64, c_void_p
from pathlib import Path

BUFFER_BYTES = 1 << 20
WARP = 32


def main(library: str, jobs: str, results: str) -> None:
    driver = ctypes.CDLL(library)

    def call(name: str, *arguments) -> None:
        if status := getattr(driver, name)(*arguments):
            sys.exit(f"{name} gave error {status}")

    device, context, source, target = c_int(), c_void_p(), c_uint64(), c_uint64()
    call("cuInit", 0)
    call("cuDeviceGet", byref(device), 0)
    call("cuDevicePrimaryCtxRetain", byref(context), device)
    call("cuCtxSetCurrent", context)
    call("cuMemAlloc_v2", byref(source), c_size_t(BUFFER_BYTES))
    call("cuMemAlloc_v2", byref(target), c_size_t(BUFFER_BYTES))
    parameters = (c_void_p * 2)(ctypes.addressof(source), ctypes.addressof(target))

    modules = {}
    with open(results, "wb", buffering=0) as file:
        for image, kernel, threads, data, size in pickle.loads(Path(jobs).read_bytes()):
            if image not in modules:
                modules[image] = c_void_p()
                call("cuModuleLoadData", byref(modules[image]), image)
            function, output = c_void_p(), ctypes.create_string_buffer(size)
            call("cuModuleGetFunction", byref(function), modules[image], kernel.encode())
            call("cuMemcpyHtoD_v2", source, data, c_size_t(len(data)))
            call("cuMemsetD8_v2", target, 0xA5, c_size_t(size))
            shape = (threads // WARP, 1, 1, WARP, 1, 1)
            call("cuLaunchKernel", function, *shape, 0, None, parameters, None)
            call("cuMemcpyDtoH_v2", output, target, c_size_t(size))
            pickle.dump(output.raw, file)


if __name__ == "__main__":
    main(*sys.argv[1:])
