// Leapfrog steps of a few springs, in kernels so short that launching them is the whole cost.
#include "../harness.cuh"

using namespace bench;

constexpr float TIME_STEP = 0.01f;

__global__ void kick(float *velocity, const float *position, const float *stiffness, float drive,
                     int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        velocity[i] += TIME_STEP * (drive - stiffness[i] * position[i]);
}

__global__ void drift(float *position, const float *velocity, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        position[i] += TIME_STEP * velocity[i];
}

static float drive_at(int step) {
    return sinf(0.1f * step);
}

static std::vector<float> reference(std::vector<float> position, std::vector<float> velocity,
                                    const std::vector<float> &stiffness, int steps) {
    for (int step = 0; step < steps; step++)
        for (size_t i = 0; i < position.size(); i++) {
            velocity[i] += TIME_STEP * (drive_at(step) - stiffness[i] * position[i]);
            position[i] += TIME_STEP * velocity[i];
        }
    return position;
}

int main(int argc, char **argv) {
    parse_arguments(argc, argv);
    int n = size(4000, 300), steps = size(1000, 20);
    Buffer<float> position(n), velocity(n), stiffness(n);
    fill_uniform(position);
    fill_uniform(velocity);
    fill_uniform(stiffness, 1, 10);
    std::vector<float> expected;
    if (small)
        expected = reference(position.download(), velocity.download(), stiffness.download(), steps);

    int blocks = ceil_div(n, 256);
    measure([&] {
        for (int step = 0; step < steps; step++) {
            kick<<<blocks, 256>>>(velocity, position, stiffness, drive_at(step), n);
            drift<<<blocks, 256>>>(position, velocity, n);
        }
    });
    print_checksum(position, velocity);

    if (small)
        verify(position, expected, 1e-5);
}
