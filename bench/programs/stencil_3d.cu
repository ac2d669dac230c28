// Jacobi sweeps of a seven-point stencil in double precision. Each thread marches along z.
#include "../harness.cuh"

using namespace bench;

constexpr int SWEEPS = 2;

__global__ void sweep(const double *__restrict__ in, double *__restrict__ out, int nx, int ny,
                      int nz) {
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < 1 || x >= nx - 1 || y < 1 || y >= ny - 1)
        return;
    int plane = nx * ny;
    int i = plane + y * nx + x;
    double below = in[i - plane], centre = in[i];
    for (int z = 1; z < nz - 1; z++, i += plane) {
        double above = in[i + plane];
        out[i] =
            0.4 * centre + 0.1 * (in[i - 1] + in[i + 1] + in[i - nx] + in[i + nx] + below + above);
        below = centre;
        centre = above;
    }
}

static std::vector<double> reference(std::vector<double> field, int nx, int ny, int nz) {
    for (int step = 0; step < SWEEPS; step++) {
        std::vector<double> old = field;
        for (int z = 1; z < nz - 1; z++)
            for (int y = 1; y < ny - 1; y++)
                for (int x = 1; x < nx - 1; x++) {
                    int i = (z * ny + y) * nx + x;
                    field[i] = 0.4 * old[i];
                    for (int stride : {1, nx, nx * ny})
                        field[i] += 0.1 * (old[i - stride] + old[i + stride]);
                }
    }
    return field;
}

int main(int argc, char **argv) {
    parse_arguments(argc, argv);
    int nx = size(512, 35), ny = size(512, 13), nz = size(256, 11);
    Buffer<double> field(nx * ny * nz), scratch(nx * ny * nz);
    fill_uniform(field);
    // The sweeps leave the faces alone, so both copies need them.
    CHECK(cudaMemcpy(scratch, field, field.bytes(), cudaMemcpyDeviceToDevice));
    std::vector<double> expected;
    if (small)
        expected = reference(field.download(), nx, ny, nz);

    dim3 block(32, 8), grid(ceil_div(nx, block.x), ceil_div(ny, block.y));
    measure([&] {
        for (int step = 0; step < SWEEPS; step += 2) {
            sweep<<<grid, block>>>(field, scratch, nx, ny, nz);
            sweep<<<grid, block>>>(scratch, field, nx, ny, nz);
        }
    });
    print_checksum(field);

    if (small)
        verify(field, expected, 1e-12);
}
