"""End-to-end tests: real CUDA programs, run under the built warpsan command.

WARPSAN_BUILD        the build folder (default: build)
WARPSAN_TEST_DEVICE  gpu or cpu (default: the GPU if there is one)
WARPSAN_TEST_SEEDS   how many files of random kernels to try (default: 1)
NVCC, CUDA_ARCH      as for make
"""

import pytest

pytest.register_assert_rewrite("tool")


@pytest.fixture(scope="session")
def warpsan(tmp_path_factory):
    """Runs a program under warpsan, with a cache that starts empty and all workers share."""
    from tool import Warpsan  # only now, so that pytest can rewrite its assertions

    folder = tmp_path_factory.getbasetemp()
    is_worker = folder.name.startswith("popen-gw")
    return Warpsan((folder.parent if is_worker else folder) / "twins")
