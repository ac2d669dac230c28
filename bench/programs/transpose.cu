// Matrix transpose through a padded shared-memory tile.
#include "../harness.cuh"

using namespace bench;

constexpr int TILE = 32, BLOCK_ROWS = 8;

__global__ void transpose(const float *in, float *out, int rows, int cols) {
    __shared__ float tile[TILE][TILE + 1];
    int x = blockIdx.x * TILE + threadIdx.x;
    int y = blockIdx.y * TILE + threadIdx.y;
    for (int j = 0; j < TILE; j += BLOCK_ROWS)
        if (x < cols && y + j < rows)
            tile[threadIdx.y + j][threadIdx.x] = in[(y + j) * cols + x];
    __syncthreads();

    x = blockIdx.y * TILE + threadIdx.x;
    y = blockIdx.x * TILE + threadIdx.y;
    for (int j = 0; j < TILE; j += BLOCK_ROWS)
        if (x < rows && y + j < cols)
            out[(y + j) * rows + x] = tile[threadIdx.x][threadIdx.y + j];
}

int main(int argc, char **argv) {
    parse_arguments(argc, argv);
    int rows = size(12000, 70), cols = size(10000, 101);
    Buffer<float> in(rows * cols), out(rows * cols);
    fill_uniform(in);

    dim3 block(TILE, BLOCK_ROWS), grid(ceil_div(cols, TILE), ceil_div(rows, TILE));
    measure([&] { transpose<<<grid, block>>>(in, out, rows, cols); });
    print_checksum(out);

    if (small) {
        std::vector<float> host = in.download(), expected(rows * cols);
        for (int row = 0; row < rows; row++)
            for (int col = 0; col < cols; col++)
                expected[col * rows + row] = host[row * cols + col];
        verify(out, expected);
    }
}
