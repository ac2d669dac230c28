// Heat diffusion on a plate: a five-point stencil whose neighbours are clamped at the edges.
#include "../harness.cuh"

using namespace bench;

constexpr int STEPS = 4;
constexpr float RATE = 0.2f;

__global__ void diffuse(const float *in, float *out, int width, int height) {
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= width || y >= height)
        return;
    float centre = in[y * width + x];
    float west = in[y * width + max(x - 1, 0)];
    float east = in[y * width + min(x + 1, width - 1)];
    float north = in[max(y - 1, 0) * width + x];
    float south = in[min(y + 1, height - 1) * width + x];
    out[y * width + x] = centre + RATE * (west + east + north + south - 4 * centre);
}

static std::vector<float> reference(std::vector<float> plate, int width, int height) {
    for (int step = 0; step < STEPS; step++) {
        std::vector<float> old = plate;
        auto at = [&](int x, int y) {
            return old[std::clamp(y, 0, height - 1) * width + std::clamp(x, 0, width - 1)];
        };
        for (int y = 0; y < height; y++)
            for (int x = 0; x < width; x++)
                plate[y * width + x] += RATE * (at(x - 1, y) + at(x + 1, y) + at(x, y - 1) +
                                                at(x, y + 1) - 4 * at(x, y));
    }
    return plate;
}

int main(int argc, char **argv) {
    parse_arguments(argc, argv);
    int width = size(8192, 50), height = size(8192, 35);
    Buffer<float> plate(width * height), scratch(width * height);
    fill_uniform(plate, 20, 100);
    std::vector<float> expected;
    if (small)
        expected = reference(plate.download(), width, height);

    dim3 block(32, 8), grid(ceil_div(width, block.x), ceil_div(height, block.y));
    measure([&] {
        for (int step = 0; step < STEPS; step += 2) {
            diffuse<<<grid, block>>>(plate, scratch, width, height);
            diffuse<<<grid, block>>>(scratch, plate, width, height);
        }
    });
    print_checksum(plate);

    if (small)
        verify(plate, expected, 1e-5);
}
