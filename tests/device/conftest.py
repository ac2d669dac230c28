"""The CPU device against a real GPU: each instruction, and each benchmark program.

WARPSAN_BUILD        the build folder (default: build)
WARPSAN_GPU_RESULTS  a zip file. With a GPU, its raw results are added to the file. Without one,
                     the file takes the GPU's place. With neither, the comparisons are skipped.
NVCC, CUDA_ARCH      as for make
"""
