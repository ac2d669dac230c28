// Blocked LU factorisation in place. The matrix is diagonally dominant, so it needs no pivoting.
#include "../harness.cuh"

using namespace bench;

// The matrix size is a multiple of the tile.
constexpr int TILE = 16;

__global__ void add_to_diagonal(float *a, int n, float amount) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        a[i * n + i] += amount;
}

__global__ void factor_diagonal(float *a, int n, int base) {
    __shared__ float tile[TILE][TILE];
    int tx = threadIdx.x, ty = threadIdx.y;
    tile[ty][tx] = a[(base + ty) * n + base + tx];
    __syncthreads();
    for (int k = 0; k < TILE - 1; k++) {
        if (ty > k && tx == k)
            tile[ty][k] /= tile[k][k];
        __syncthreads();
        if (ty > k && tx > k)
            tile[ty][tx] -= tile[ty][k] * tile[k][tx];
        __syncthreads();
    }
    a[(base + ty) * n + base + tx] = tile[ty][tx];
}

// Each block solves for one tile to the right of the diagonal tile, and one below it.
__global__ void solve_panels(float *a, int n, int base) {
    __shared__ float diagonal[TILE][TILE], right[TILE][TILE], below[TILE][TILE];
    int tx = threadIdx.x, ty = threadIdx.y;
    int other = base + (blockIdx.x + 1) * TILE;
    diagonal[ty][tx] = a[(base + ty) * n + base + tx];
    right[ty][tx] = a[(base + ty) * n + other + tx];
    below[ty][tx] = a[(other + ty) * n + base + tx];
    __syncthreads();
    for (int k = 0; k < TILE; k++) {
        if (tx == k)
            below[ty][k] /= diagonal[k][k];
        __syncthreads();
        if (ty > k)
            right[ty][tx] -= diagonal[ty][k] * right[k][tx];
        if (tx > k)
            below[ty][tx] -= below[ty][k] * diagonal[k][tx];
        __syncthreads();
    }
    a[(base + ty) * n + other + tx] = right[ty][tx];
    a[(other + ty) * n + base + tx] = below[ty][tx];
}

__global__ void update_trailing(float *a, int n, int base) {
    __shared__ float lower[TILE][TILE], upper[TILE][TILE];
    int tx = threadIdx.x, ty = threadIdx.y;
    int row = base + (blockIdx.y + 1) * TILE + ty;
    int col = base + (blockIdx.x + 1) * TILE + tx;
    lower[ty][tx] = a[row * n + base + tx];
    upper[ty][tx] = a[(base + ty) * n + col];
    __syncthreads();
    float sum = 0;
    for (int k = 0; k < TILE; k++)
        sum += lower[ty][k] * upper[k][tx];
    a[row * n + col] -= sum;
}

static std::vector<double> reference(const std::vector<float> &matrix, int n) {
    std::vector<double> a(matrix.begin(), matrix.end());
    for (int k = 0; k < n; k++)
        for (int row = k + 1; row < n; row++) {
            a[row * n + k] /= a[k * n + k];
            for (int col = k + 1; col < n; col++)
                a[row * n + col] -= a[row * n + k] * a[k * n + col];
        }
    return a;
}

int main(int argc, char **argv) {
    parse_arguments(argc, argv);
    int n = size(2560, 48);
    Buffer<float> matrix(n * n), factors(n * n);
    fill_uniform(matrix);
    add_to_diagonal<<<ceil_div(n, 256), 256>>>(matrix, n, n);

    dim3 block(TILE, TILE);
    measure([&] { CHECK(cudaMemcpy(factors, matrix, matrix.bytes(), cudaMemcpyDeviceToDevice)); },
            [&] {
                for (int base = 0; base < n; base += TILE) {
                    factor_diagonal<<<1, block>>>(factors, n, base);
                    int left = (n - base) / TILE - 1;
                    if (left > 0) {
                        solve_panels<<<left, block>>>(factors, n, base);
                        update_trailing<<<dim3(left, left), block>>>(factors, n, base);
                    }
                }
            });
    print_checksum(factors);

    if (small)
        verify(factors, reference(matrix.download(), n), 2e-6);
}
