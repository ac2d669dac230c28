// Layer normalisation with a weight and a bias for each channel, with one warp for each row.
#include "../harness.cuh"

using namespace bench;

constexpr float EPSILON = 1e-5f;

__device__ float warp_sum(float value) {
    for (int mask = 16; mask > 0; mask /= 2)
        value += __shfl_xor_sync(FULL_WARP, value, mask);
    return value;
}

__global__ void layer_norm(const float *__restrict__ in, const float *__restrict__ weight,
                           const float *__restrict__ bias, float *__restrict__ out, int rows,
                           int channels) {
    int row = blockIdx.x * blockDim.y + threadIdx.y;
    if (row >= rows)
        return;
    const float *x = in + (size_t)row * channels;
    float *y = out + (size_t)row * channels;

    float sum = 0;
    for (int i = threadIdx.x; i < channels; i += 32)
        sum += x[i];
    float mean = warp_sum(sum) / channels;

    float squares = 0;
    for (int i = threadIdx.x; i < channels; i += 32)
        squares += (x[i] - mean) * (x[i] - mean);
    float scale = rsqrtf(warp_sum(squares) / channels + EPSILON);

    for (int i = threadIdx.x; i < channels; i += 32)
        y[i] = (x[i] - mean) * scale * weight[i] + bias[i];
}

static std::vector<double> reference(const std::vector<float> &in, const std::vector<float> &weight,
                                     const std::vector<float> &bias, int rows, int channels) {
    std::vector<double> out;
    for (int row = 0; row < rows; row++) {
        const float *x = &in[row * channels];
        double mean = 0, variance = 0;
        for (int i = 0; i < channels; i++)
            mean += (double)x[i] / channels;
        for (int i = 0; i < channels; i++)
            variance += (x[i] - mean) * (x[i] - mean) / channels;
        for (int i = 0; i < channels; i++)
            out.push_back((x[i] - mean) / sqrt(variance + EPSILON) * weight[i] + bias[i]);
    }
    return out;
}

int main(int argc, char **argv) {
    parse_arguments(argc, argv);
    int rows = size(131072, 21), channels = size(768, 200);
    Buffer<float> in(rows * channels), weight(channels), bias(channels), out(rows * channels);
    fill_uniform(in, -1, 3);
    fill_uniform(weight);
    fill_uniform(bias);

    dim3 block(32, 8), grid(ceil_div(rows, block.y));
    measure([&] { layer_norm<<<grid, block>>>(in, weight, bias, out, rows, channels); });
    print_checksum(out);

    if (small)
        verify(out, reference(in.download(), weight.download(), bias.download(), rows, channels),
               1e-5);
}
