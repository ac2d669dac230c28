// Matrix product with one thread for each element, straight from global memory.
#include "../harness.cuh"

using namespace bench;

__global__ void gemm(const float *a, const float *b, float *c, int m, int n, int k) {
    int row = blockIdx.y * blockDim.y + threadIdx.y;
    int col = blockIdx.x * blockDim.x + threadIdx.x;
    if (row < m && col < n) {
        float sum = 0;
        for (int i = 0; i < k; i++)
            sum += a[row * k + i] * b[i * n + col];
        c[row * n + col] = sum;
    }
}

int main(int argc, char **argv) {
    parse_arguments(argc, argv);
    int m = size(1536, 37), n = size(1536, 45), k = size(1536, 29);
    Buffer<float> a(m * k), b(k * n), c(m * n);
    fill_uniform(a);
    fill_uniform(b);

    dim3 block(32, 8), grid(ceil_div(n, block.x), ceil_div(m, block.y));
    measure([&] { gemm<<<grid, block>>>(a, b, c, m, n, k); });
    print_checksum(c);

    if (small)
        verify(c, host_product(a.download(), b.download(), m, n, k), 1e-5);
}
