// Histogram of bytes, counted for each block with shared-memory atomics.
#include "../harness.cuh"

using namespace bench;

constexpr int BINS = 256;

__global__ void histogram(const unsigned char *data, int n, unsigned *counts) {
    __shared__ unsigned block_counts[BINS];
    for (int bin = threadIdx.x; bin < BINS; bin += blockDim.x)
        block_counts[bin] = 0;
    __syncthreads();
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
        atomicAdd(&block_counts[data[i]], 1u);
    __syncthreads();
    for (int bin = threadIdx.x; bin < BINS; bin += blockDim.x)
        atomicAdd(&counts[bin], block_counts[bin]);
}

int main(int argc, char **argv) {
    parse_arguments(argc, argv);
    int n = size(1 << 28, 10007), blocks = size(2048, 4);
    Buffer<unsigned char> data(n);
    Buffer<unsigned> counts(BINS);
    fill_bits(data);

    measure([&] { CHECK(cudaMemset(counts, 0, counts.bytes())); },
            [&] { histogram<<<blocks, 256>>>(data, n, counts); });
    print_checksum(counts);

    if (small) {
        std::vector<unsigned> expected(BINS);
        for (unsigned char value : data.download())
            expected[value]++;
        verify(counts, expected);
    }
}
