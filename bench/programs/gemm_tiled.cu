// Matrix product through shared-memory tiles, in blocks of 1024 threads.
#include "../harness.cuh"

using namespace bench;

constexpr int TILE = 32;

__global__ void gemm(const float *a, const float *b, float *c, int m, int n, int k) {
    __shared__ float a_tile[TILE][TILE];
    __shared__ float b_tile[TILE][TILE];
    int tx = threadIdx.x, ty = threadIdx.y;
    int row = blockIdx.y * TILE + ty;
    int col = blockIdx.x * TILE + tx;

    float sum = 0;
    for (int base = 0; base < k; base += TILE) {
        a_tile[ty][tx] = row < m && base + tx < k ? a[row * k + base + tx] : 0;
        b_tile[ty][tx] = col < n && base + ty < k ? b[(base + ty) * n + col] : 0;
        __syncthreads();
        for (int i = 0; i < TILE; i++)
            sum += a_tile[ty][i] * b_tile[i][tx];
        __syncthreads();
    }
    if (row < m && col < n)
        c[row * n + col] = sum;
}

int main(int argc, char **argv) {
    parse_arguments(argc, argv);
    int m = size(2000, 37), n = size(2000, 45), k = size(2000, 41);
    Buffer<float> a(m * k), b(k * n), c(m * n);
    fill_uniform(a);
    fill_uniform(b);

    dim3 block(TILE, TILE), grid(ceil_div(n, TILE), ceil_div(m, TILE));
    measure([&] { gemm<<<grid, block>>>(a, b, c, m, n, k); });
    print_checksum(c);

    if (small)
        verify(c, host_product(a.download(), b.download(), m, n, k), 1e-5);
}
