// Dense matrix times vector, with one warp for each row.
#include "../harness.cuh"

using namespace bench;

__global__ void matvec(const float *matrix, const float *x, float *y, int rows, int cols) {
    int row = (blockIdx.x * blockDim.x + threadIdx.x) / 32;
    int lane = threadIdx.x % 32;
    if (row >= rows)
        return;
    float sum = 0;
    for (int col = lane; col < cols; col += 32)
        sum += matrix[(size_t)row * cols + col] * x[col];
    for (int offset = 16; offset > 0; offset /= 2)
        sum += __shfl_down_sync(FULL_WARP, sum, offset);
    if (lane == 0)
        y[row] = sum;
}

int main(int argc, char **argv) {
    parse_arguments(argc, argv);
    int rows = size(32768, 43), cols = size(8192, 205);
    Buffer<float> matrix((size_t)rows * cols), x(cols), y(rows);
    fill_uniform(matrix);
    fill_uniform(x);

    measure([&] { matvec<<<ceil_div(rows, 8), 256>>>(matrix, x, y, rows, cols); });
    print_checksum(y);

    if (small)
        verify(y, host_product(matrix.download(), x.download(), rows, 1, cols), 1e-5);
}
