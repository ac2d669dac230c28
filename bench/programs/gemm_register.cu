// Matrix product in which each thread keeps an 8 x 8 patch in registers, with 16-byte loads.
#include "../harness.cuh"

using namespace bench;

// The matrix sizes are multiples of the block's tile.
constexpr int BM = 128, BN = 128, BK = 8;
constexpr int TM = 8, TN = 8;
constexpr int THREADS = BM * BN / (TM * TN);

__global__ void __launch_bounds__(THREADS)
    gemm(const float *__restrict__ a, const float *__restrict__ b, float *__restrict__ c, int n,
         int k) {
    __shared__ __align__(16) float a_tile[BK][BM];
    __shared__ __align__(16) float b_tile[BK][BN];
    int patch_row = threadIdx.x / (BN / TN) * TM, patch_col = threadIdx.x % (BN / TN) * TN;
    int a_row = threadIdx.x / (BK / 4), a_col = threadIdx.x % (BK / 4) * 4;
    int b_row = threadIdx.x / (BN / 4), b_col = threadIdx.x % (BN / 4) * 4;
    a += blockIdx.y * BM * k;
    b += blockIdx.x * BN;
    c += blockIdx.y * BM * n + blockIdx.x * BN;

    float sum[TM][TN] = {};
    for (int base = 0; base < k; base += BK) {
        float4 four = *(const float4 *)&a[a_row * k + a_col];
        a_tile[a_col + 0][a_row] = four.x;
        a_tile[a_col + 1][a_row] = four.y;
        a_tile[a_col + 2][a_row] = four.z;
        a_tile[a_col + 3][a_row] = four.w;
        *(float4 *)&b_tile[b_row][b_col] = *(const float4 *)&b[b_row * n + b_col];
        __syncthreads();
        a += BK;
        b += BK * n;

#pragma unroll
        for (int step = 0; step < BK; step++) {
            float a_part[TM], b_part[TN];
            for (int i = 0; i < TM; i++)
                a_part[i] = a_tile[step][patch_row + i];
            for (int j = 0; j < TN; j++)
                b_part[j] = b_tile[step][patch_col + j];
            for (int i = 0; i < TM; i++)
                for (int j = 0; j < TN; j++)
                    sum[i][j] += a_part[i] * b_part[j];
        }
        __syncthreads();
    }

#pragma unroll
    for (int i = 0; i < TM; i++)
        for (int j = 0; j < TN; j += 4)
            *(float4 *)&c[(patch_row + i) * n + patch_col + j] =
                make_float4(sum[i][j], sum[i][j + 1], sum[i][j + 2], sum[i][j + 3]);
}

int main(int argc, char **argv) {
    parse_arguments(argc, argv);
    int m = size(4096, 128), n = size(4096, 256), k = size(2048, 16);
    Buffer<float> a(m * k), b(k * n), c(m * n);
    fill_uniform(a);
    fill_uniform(b);

    dim3 grid(n / BN, m / BM);
    measure([&] { gemm<<<grid, THREADS>>>(a, b, c, n, k); });
    print_checksum(c);

    if (small)
        verify(c, host_product(a.download(), b.download(), m, n, k), 1e-5);
}
