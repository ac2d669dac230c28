// 2D convolution with the filter in constant memory and zeros beyond the image's edge.
#include "../harness.cuh"

using namespace bench;

constexpr int MAX_RADIUS = 7;

__constant__ float filter[(2 * MAX_RADIUS + 1) * (2 * MAX_RADIUS + 1)];

__global__ void convolve(const float *in, float *out, int width, int height, int radius) {
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= width || y >= height)
        return;
    int side = 2 * radius + 1;
    float sum = 0;
    for (int i = 0; i < side; i++)
        for (int j = 0; j < side; j++) {
            int row = y - radius + i, col = x - radius + j;
            if (row >= 0 && row < height && col >= 0 && col < width)
                sum += filter[i * side + j] * in[row * width + col];
        }
    out[y * width + x] = sum;
}

static std::vector<double> reference(const std::vector<float> &image,
                                     const std::vector<float> &weights, int width, int height,
                                     int radius) {
    std::vector<double> out(width * height);
    for (int y = 0; y < height; y++)
        for (int x = 0; x < width; x++)
            for (int row = std::max(y - radius, 0); row <= std::min(y + radius, height - 1); row++)
                for (int col = std::max(x - radius, 0); col <= std::min(x + radius, width - 1);
                     col++) {
                    int tap = (row - y + radius) * (2 * radius + 1) + col - x + radius;
                    out[y * width + x] += (double)weights[tap] * image[row * width + col];
                }
    return out;
}

int main(int argc, char **argv) {
    parse_arguments(argc, argv);
    int width = size(7680, 41), height = size(4320, 21), radius = 3;
    Buffer<float> image(width * height), out(width * height);
    fill_uniform(image, 0, 1);
    std::vector<float> weights((2 * radius + 1) * (2 * radius + 1));
    for (size_t i = 0; i < weights.size(); i++)
        weights[i] = random_unit(100, i) - 0.5f;
    CHECK(cudaMemcpyToSymbol(filter, weights.data(), weights.size() * sizeof(float)));

    dim3 block(32, 8), grid(ceil_div(width, block.x), ceil_div(height, block.y));
    measure([&] { convolve<<<grid, block>>>(image, out, width, height, radius); });
    print_checksum(out);

    if (small)
        verify(out, reference(image.download(), weights, width, height, radius), 1e-5);
}
