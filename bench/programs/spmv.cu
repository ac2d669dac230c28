// Sparse matrix (CSR) times vector, with one thread for each row.
#include "../harness.cuh"

using namespace bench;

constexpr int MEAN_ROW_LENGTH = 16;
constexpr int BAND = 4096;

// Jitter on an even spacing gives rows of uneven length with no need for a scan.
__host__ __device__ int row_start(int row) {
    return row == 0 ? 0 : row * MEAN_ROW_LENGTH + random_bits(100, row) % MEAN_ROW_LENGTH;
}

__global__ void make_pattern(int *offsets, int *columns, int rows) {
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    if (row > rows)
        return;
    offsets[row] = row_start(row);
    if (row < rows)
        for (int i = row_start(row); i < row_start(row + 1); i++)
            columns[i] = (row + random_bits(101, i) % BAND) % rows;
}

__global__ void spmv(const int *offsets, const int *columns, const float *values, const float *x,
                     float *y, int rows) {
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    if (row < rows) {
        float sum = 0;
        for (int i = offsets[row]; i < offsets[row + 1]; i++)
            sum += values[i] * x[columns[i]];
        y[row] = sum;
    }
}

int main(int argc, char **argv) {
    parse_arguments(argc, argv);
    int rows = size(4000000, 700), nonzeros = row_start(rows);
    Buffer<int> offsets(rows + 1), columns(nonzeros);
    Buffer<float> values(nonzeros), x(rows), y(rows);
    make_pattern<<<ceil_div(rows + 1, 256), 256>>>(offsets, columns, rows);
    fill_uniform(values);
    fill_uniform(x);

    measure([&] { spmv<<<ceil_div(rows, 256), 256>>>(offsets, columns, values, x, y, rows); });
    print_checksum(y);

    if (small) {
        std::vector<int> host_columns = columns.download();
        std::vector<float> host_values = values.download(), host_x = x.download();
        std::vector<double> expected(rows);
        for (int row = 0; row < rows; row++)
            for (int i = row_start(row); i < row_start(row + 1); i++)
                expected[row] += (double)host_values[i] * host_x[host_columns[i]];
        verify(y, expected, 1e-5);
    }
}
