// Sum of an array by a tree in shared memory, launched again until one value is left.
#include <numeric>

#include "../harness.cuh"

using namespace bench;

constexpr int THREADS = 256;

__global__ void reduce(const float *in, float *out, int n) {
    __shared__ float partial[THREADS];
    int tid = threadIdx.x;
    int i = blockIdx.x * blockDim.x * 2 + tid;
    float sum = i < n ? in[i] : 0;
    if (i + blockDim.x < n)
        sum += in[i + blockDim.x];
    partial[tid] = sum;
    __syncthreads();
    for (int stride = blockDim.x / 2; stride > 0; stride >>= 1) {
        if (tid < stride)
            partial[tid] += partial[tid + stride];
        __syncthreads();
    }
    if (tid == 0)
        out[blockIdx.x] = partial[0];
}

static int blocks_for(int n) {
    return ceil_div(n, 2 * THREADS);
}

int main(int argc, char **argv) {
    parse_arguments(argc, argv);
    int n = size(150000000, 5003);
    Buffer<float> values(n), first(blocks_for(n)), second(blocks_for(blocks_for(n))), total(1);
    fill_uniform(values, 0, 1);

    measure([&] {
        const float *in = values;
        float *out = first, *spare = second;
        int left = n;
        for (; blocks_for(left) > 1; left = blocks_for(left)) {
            reduce<<<blocks_for(left), THREADS>>>(in, out, left);
            in = out;
            std::swap(out, spare);
        }
        reduce<<<1, THREADS>>>(in, total, left);
    });
    print_checksum(first, total);

    if (small) {
        std::vector<float> host = values.download();
        verify(total, std::vector<double>{std::accumulate(host.begin(), host.end(), 0.0)}, 1e-5);
    }
}
