#!/usr/bin/env python3
"""Time naive GEMM on the CPU device: interpreter.py LIBCUDA GEMM_NAIVE.ptx

Prints `kernel_ms`, the median of a few seconds of launches, and `instructions`, the
thread-instructions of one launch. A copy of the kernel with a counter in it finds that number.
"""

import ctypes
import re
import statistics
import struct
import sys
import time
from ctypes import byref, c_int, c_size_t, c_uint64, c_void_p
from pathlib import Path

# Not a power of two, which would put a whole column in a few cache sets.
SIZE = 640
BLOCK = (32, 8, 1)
SECONDS = 3

KERNEL = re.compile(r"^\.visible \.entry (_Z4gemm\w+)\(.*?^\{\n(.*?)^\}", re.MULTILINE | re.DOTALL)
INSTRUCTION = re.compile(r"^\s*(?=[@a-z].*;)", re.MULTILINE)


def counting(body: str) -> str:
    """The kernel's body, changed to store how many instructions it ran in place of its result."""
    body = INSTRUCTION.sub("add.u32 %executed, %executed, 1;\n", body)
    body, stores = re.subn(r"st\.global\.f32\s+(\[.*\]),.*", r"st.global.u32 \1, %executed;", body)
    if stores != 1:
        sys.exit(f"expected one store in the kernel, not {stores}")
    return ".reg .u32 %executed;\nmov.u32 %executed, 0;\n" + body


class Gemm:
    """The CPU device, with two matrices of ones and room for their product."""

    def __init__(self, library: str) -> None:
        self.driver = ctypes.CDLL(library)
        self.matrices = [c_uint64() for _ in range(3)]
        context = c_void_p()
        self.call("cuInit", 0)
        self.call("cuDevicePrimaryCtxRetain", byref(context), 0)
        self.call("cuCtxSetCurrent", context)
        ones = struct.pack("f", 1) * SIZE**2
        for matrix in self.matrices:
            self.call("cuMemAlloc_v2", byref(matrix), c_size_t(len(ones)))
            self.call("cuMemcpyHtoD_v2", matrix, ones, c_size_t(len(ones)))

    def call(self, name: str, *arguments: object) -> None:
        if status := getattr(self.driver, name)(*arguments):
            sys.exit(f"{name} gave error {status}")

    def load(self, ptx: str, name: str) -> c_void_p:
        module, function = c_void_p(), c_void_p()
        self.call("cuModuleLoadData", byref(module), ptx.encode())
        self.call("cuModuleGetFunction", byref(function), module, name.encode())
        return function

    def launch(self, function: c_void_p) -> float:
        """Returns the seconds that it took."""
        size = c_int(SIZE)
        addresses = [*map(ctypes.addressof, self.matrices), *[ctypes.addressof(size)] * 3]
        grid = (SIZE // BLOCK[0], SIZE // BLOCK[1], 1)
        start = time.perf_counter()
        self.call(
            "cuLaunchKernel", function, *grid, *BLOCK, 0, None, (c_void_p * 6)(*addresses), None
        )
        self.call("cuCtxSynchronize")
        return time.perf_counter() - start

    def product(self) -> bytes:
        host = ctypes.create_string_buffer(4 * SIZE**2)
        self.call("cuMemcpyDtoH_v2", host, self.matrices[2], c_size_t(len(host)))
        return host.raw


def main(library: str, path: str) -> None:
    ptx = Path(path).read_text(encoding="utf-8")
    kernel = KERNEL.search(ptx)
    if not kernel:
        sys.exit(f"no gemm kernel in {path}")
    gemm = Gemm(library)
    gemm.launch(gemm.load(ptx.replace(kernel[2], counting(kernel[2])), kernel[1]))
    print("instructions", sum(memoryview(gemm.product()).cast("I")))

    function = gemm.load(ptx, kernel[1])
    times: list[float] = []
    while sum(times) < SECONDS:
        times.append(gemm.launch(function))
    if gemm.product() != struct.pack("f", SIZE) * SIZE**2:
        sys.exit("the product is wrong")
    print("kernel_ms", 1000 * statistics.median(times))


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])
