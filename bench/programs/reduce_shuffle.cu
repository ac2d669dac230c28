// Sum of an array by a grid-stride loop and warp shuffles.
#include <numeric>

#include "../harness.cuh"

using namespace bench;

__device__ float warp_sum(float value) {
    for (int offset = warpSize / 2; offset > 0; offset /= 2)
        value += __shfl_down_sync(FULL_WARP, value, offset);
    return value;
}

__global__ void reduce(const float *in, float *out, int n) {
    __shared__ float warp_sums[32];
    int lane = threadIdx.x % warpSize, warp = threadIdx.x / warpSize;
    float sum = 0;
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
        sum += in[i];
    sum = warp_sum(sum);
    if (lane == 0)
        warp_sums[warp] = sum;
    __syncthreads();
    if (warp == 0) {
        sum = warp_sum(lane < blockDim.x / warpSize ? warp_sums[lane] : 0);
        if (lane == 0)
            out[blockIdx.x] = sum;
    }
}

int main(int argc, char **argv) {
    parse_arguments(argc, argv);
    int n = size(1 << 28, 10007), blocks = size(1024, 3);
    Buffer<float> values(n), partial(blocks), total(1);
    fill_uniform(values, 0, 1);

    measure([&] {
        reduce<<<blocks, 512>>>(values, partial, n);
        reduce<<<1, 1024>>>(partial, total, blocks);
    });
    print_checksum(partial, total);

    if (small) {
        std::vector<float> host = values.download();
        verify(total, std::vector<double>{std::accumulate(host.begin(), host.end(), 0.0)}, 1e-5);
    }
}
