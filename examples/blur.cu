// Blurs an image with a 3x3 box filter. The grid is rounded up to whole blocks, and the kernel's
// guard lets one row too many through. That row lands in the padding behind the buffer, so on a GPU
// the result is right and nothing fails. Compile with -DFIXED for the correct guard.
#include <cstdio>
#include <cstdlib>
#include <vector>

__global__ void blur(const float *in, float *out, int width, int height) {
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
#ifdef FIXED
    if (x >= width || y >= height)
        return;
#else
    if (x >= width || y > height)
        return;
#endif
    float sum = 0;
    for (int dy = -1; dy <= 1; dy++)
        for (int dx = -1; dx <= 1; dx++)
            sum += in[min(max(y + dy, 0), height - 1) * width + min(max(x + dx, 0), width - 1)];
    out[y * width + x] = sum / 9;
}

static void check(cudaError_t status) {
    if (status != cudaSuccess) {
        fprintf(stderr, "blur: %s\n", cudaGetErrorString(status));
        exit(2);
    }
}

int main() {
    const int width = 30, height = 20;
    std::vector<float> image(width * height);
    const size_t bytes = image.size() * sizeof(float);
    image[10 * width + 10] = 9;

    float *in, *out;
    check(cudaMalloc(&in, bytes));
    check(cudaMalloc(&out, bytes));
    check(cudaMemcpy(in, image.data(), bytes, cudaMemcpyHostToDevice));
    dim3 block(16, 16), grid((width + 15) / 16, (height + 15) / 16);
    blur<<<grid, block>>>(in, out, width, height);
    check(cudaMemcpy(image.data(), out, bytes, cudaMemcpyDeviceToHost));
    check(cudaFree(in));
    check(cudaFree(out));

    int lit = 0;
    for (float pixel : image)
        lit += pixel == 1;
    printf("blur: one bright pixel spread over %d\n", lit);
    return lit == 9 ? 0 : 2;
}
