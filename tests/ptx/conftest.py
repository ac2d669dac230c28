"""Tests that give ptxas what warpsan writes. They need the CUDA toolkit, but no device.

WARPSAN_BUILD          the build folder (default: build)
WARPSAN_TEST_ALL_PTX   if set: also CUB and Thrust, more targets, and every twin of every kernel
WARPSAN_TEST_MORE_PTX  folders with more .cu and .ptx files to try, separated by colons
NVCC, CUDA_ARCH        as for make
"""

import pytest

pytest.register_assert_rewrite("corpus")
