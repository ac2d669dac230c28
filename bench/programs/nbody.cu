// Gravitational accelerations between all pairs of bodies, staged through shared memory.
#include "../harness.cuh"

using namespace bench;

constexpr int THREADS = 128;
constexpr float SOFTENING = 1e-3f;

// A body is its position and, in w, its mass.
__global__ void accelerate(const float4 *bodies, float3 *accelerations, int n) {
    __shared__ float4 tile[THREADS];
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float4 self = bodies[min(i, n - 1)];
    float3 sum = make_float3(0, 0, 0);
    for (int base = 0; base < n; base += blockDim.x) {
        int j = base + threadIdx.x;
        tile[threadIdx.x] = j < n ? bodies[j] : make_float4(0, 0, 0, 0);
        __syncthreads();
#pragma unroll 8
        for (int k = 0; k < blockDim.x; k++) {
            float4 other = tile[k];
            float dx = other.x - self.x, dy = other.y - self.y, dz = other.z - self.z;
            float inverse = rsqrtf(dx * dx + dy * dy + dz * dz + SOFTENING);
            float pull = other.w * inverse * inverse * inverse;
            sum.x += dx * pull;
            sum.y += dy * pull;
            sum.z += dz * pull;
        }
        __syncthreads();
    }
    if (i < n)
        accelerations[i] = sum;
}

static std::vector<double> reference(const std::vector<float> &bodies, int n) {
    std::vector<double> accelerations(3 * n);
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) {
            double delta[3], squared = SOFTENING;
            for (int axis = 0; axis < 3; axis++) {
                delta[axis] = bodies[4 * j + axis] - bodies[4 * i + axis];
                squared += delta[axis] * delta[axis];
            }
            for (int axis = 0; axis < 3; axis++)
                accelerations[3 * i + axis] += delta[axis] * bodies[4 * j + 3] / pow(squared, 1.5);
        }
    return accelerations;
}

int main(int argc, char **argv) {
    parse_arguments(argc, argv);
    int n = size(65536, 150);
    Buffer<float> bodies(4 * n), accelerations(3 * n);
    fill_uniform(bodies, 0.1, 1);

    measure([&] {
        accelerate<<<ceil_div(n, THREADS), THREADS>>>((const float4 *)bodies.data(),
                                                      (float3 *)accelerations.data(), n);
    });
    print_checksum(accelerations);

    if (small)
        verify(accelerations, reference(bodies.download(), n), 1e-4);
}
