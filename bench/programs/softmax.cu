// Softmax of each row of a matrix, with one block for each row.
#include "../harness.cuh"

using namespace bench;

constexpr int THREADS = 256;

struct Max {
    __device__ float operator()(float a, float b) const {
        return fmaxf(a, b);
    }
};

struct Sum {
    __device__ float operator()(float a, float b) const {
        return a + b;
    }
};

// Every thread of the block gets the result.
template <typename Op> __device__ float block_reduce(float value, float *per_warp, Op op) {
    for (int mask = 16; mask > 0; mask /= 2)
        value = op(value, __shfl_xor_sync(FULL_WARP, value, mask));
    if (threadIdx.x % 32 == 0)
        per_warp[threadIdx.x / 32] = value;
    __syncthreads();
    value = per_warp[0];
    for (int warp = 1; warp < blockDim.x / 32; warp++)
        value = op(value, per_warp[warp]);
    return value;
}

__global__ void softmax(const float *in, float *out, int cols) {
    __shared__ float maxima[THREADS / 32], sums[THREADS / 32];
    const float *x = in + (size_t)blockIdx.x * cols;
    float *y = out + (size_t)blockIdx.x * cols;

    float largest = -INFINITY;
    for (int i = threadIdx.x; i < cols; i += blockDim.x)
        largest = fmaxf(largest, x[i]);
    largest = block_reduce(largest, maxima, Max());

    float sum = 0;
    for (int i = threadIdx.x; i < cols; i += blockDim.x)
        sum += expf(x[i] - largest);
    float scale = 1 / block_reduce(sum, sums, Sum());

    for (int i = threadIdx.x; i < cols; i += blockDim.x)
        y[i] = expf(x[i] - largest) * scale;
}

int main(int argc, char **argv) {
    parse_arguments(argc, argv);
    int rows = size(32768, 6), cols = size(4096, 601);
    Buffer<float> logits(rows * cols), probabilities(rows * cols);
    fill_uniform(logits, -4, 4);

    measure([&] { softmax<<<rows, THREADS>>>(logits, probabilities, cols); });
    print_checksum(probabilities);

    if (small) {
        std::vector<float> host = logits.download();
        std::vector<double> sums(rows), expected(rows * cols);
        for (int i = 0; i < rows * cols; i++)
            sums[i / cols] += exp((double)host[i]);
        for (int i = 0; i < rows * cols; i++)
            expected[i] = exp((double)host[i]) / sums[i / cols];
        verify(probabilities, expected, 1e-5);
    }
}
