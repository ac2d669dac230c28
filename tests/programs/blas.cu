// A closed library's kernels work on the same buffers as the program's own.
#include "harness.h"

#include <cublas_v2.h>

__global__ void diagonal(float *matrix, int n, float value) {
    matrix[threadIdx.x * (n + 1)] = value;
}

CASE(matrix_product) {
    const int n = 17;
    const float one = 1, zero = 0;
    float *a = counting<float>(n * n), *b = zeros<float>(n * n), *c = zeros<float>(n * n);
    diagonal<<<1, n>>>(b, n, 2);
    cublasHandle_t handle;
    EXPECT(cublasCreate(&handle) == CUBLAS_STATUS_SUCCESS);
    EXPECT(cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, n, n, n, &one, a, n, b, n, &zero, c, n) ==
           CUBLAS_STATUS_SUCCESS);
    EXPECT(fetch(c + n * n - 1) == 2 * (n * n - 1));
    EXPECT(cublasDestroy(handle) == CUBLAS_STATUS_SUCCESS);
}
