// Each case has a bug that the checker cannot follow. The line that it must own up to is marked.
#include "common.cuh"
#include <cuda.h>

namespace loaded_pointer {
__global__ void fill(int **rows) {
    int *row = rows[0];
    row[threadIdx.x] = 1; // DOUBT
}
int main(int, char **) {
    int *row = device_array<int>(4), **rows = device_array<int *>(1);
    CHECK(cudaMemcpy(rows, &row, sizeof row, cudaMemcpyHostToDevice));
    fill<<<1, 8>>>(rows);
    return finish();
}
} // namespace loaded_pointer

namespace loaded_pointer_and_index {
__global__ void fill(int **rows, int *spare, const int *index) {
    int *row = threadIdx.x ? rows[0] : spare, *other = threadIdx.y ? spare : rows[1];
    row[*index & 7] = 1;   // DOUBT
    other[*index & 7] = 2; // DOUBT
}
int main(int, char **) {
    fill<<<1, dim3(2, 2)>>>(device_array<int *>(2), device_array<int>(4), device_array<int>(1));
    return finish();
}
} // namespace loaded_pointer_and_index

namespace distance_between_buffers {
__global__ void fill(int *first, ptrdiff_t distance) {
    first[distance + threadIdx.x] = 1; // DOUBT
}
int main(int, char **) {
    int *first = device_array<int>(8), *second = device_array<int>(4);
    fill<<<1, 8>>>(first, second - first);
    return finish();
}
} // namespace distance_between_buffers

namespace driver_launch {
int main(int, char **) {
    CUmodule module;
    CUfunction kernel;
    cuModuleLoad(&module, "kernel.ptx");
    cuModuleGetFunction(&kernel, module, "kernel");
    return cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, nullptr); // DOUBT
}
} // namespace driver_launch

namespace missing_function {
void release(int *buffer);
int main(int, char **) {
    int *buffer = device_array<int>(4);
    release(buffer); // DOUBT
    return cudaFree(buffer);
}
} // namespace missing_function

namespace copy_node {
int main(int, char **) {
    int *to = device_array<int>(4), *from = device_array<int>(8);
    cudaGraph_t graph;
    cudaGraphNode_t node;
    CHECK(cudaGraphCreate(&graph, 0));
    cudaGraphAddMemcpyNode1D(&node, graph, nullptr, 0, to, from, 32, cudaMemcpyDefault); // DOUBT
    return finish();
}
} // namespace copy_node

namespace free_in_graph {
int main(int, char **) {
    int *buffer = device_array<int>(4);
    CHECK(cudaStreamBeginCapture(cudaStreamPerThread, cudaStreamCaptureModeGlobal));
    return cudaFreeAsync(buffer, cudaStreamPerThread); // DOUBT
}
} // namespace free_in_graph

namespace copy_in_three_dimensions {
int main(int, char **) {
    cudaMemcpy3DParms copy = {};
    copy.srcPtr = make_cudaPitchedPtr(device_array<char>(64), 8, 8, 8);
    copy.dstPtr = make_cudaPitchedPtr(device_array<char>(32), 8, 8, 8);
    copy.extent = make_cudaExtent(8, 8, 1);
    return cudaMemcpy3D(&copy); // DOUBT
}
} // namespace copy_in_three_dimensions

namespace call_through_pointer {
__global__ void call(void (*function)(int *), int *out) {
    function(out); // DOUBT
}
int main(int, char **) {
    void (*function)(int *);
    CHECK(cudaMemcpy(&function, device_array<void *>(1), sizeof function, cudaMemcpyDefault));
    call<<<1, 1>>>(function, device_array<int>(1));
    return finish();
}
} // namespace call_through_pointer

namespace library_call {
extern "C" int cublasSscal_v2(void *handle, int count, const float *factor, float *x, int stride);
int main(int, char **) {
    const float factor = 2;
    return cublasSscal_v2(nullptr, 8, &factor, device_array<float>(4), 1); // DOUBT
}
} // namespace library_call

namespace launch_in_handler {
__global__ void fill(int *values) {
    values[threadIdx.x] = 1;
}
int main(int argc, char **) {
    int *values = device_array<int>(4);
    try {
        if (argc > 1)
            throw argc;
        fill<<<1, 4>>>(values);
    } catch (int) {
        fill<<<1, 8>>>(values); // DOUBT
    }
    return finish();
}
} // namespace launch_in_handler

int main(int argc, char **argv) {
    CASE(launch_in_handler);
    CASE(library_call);
    CASE(loaded_pointer);
    CASE(loaded_pointer_and_index);
    CASE(distance_between_buffers);
    CASE(driver_launch);
    CASE(missing_function);
    CASE(copy_node);
    CASE(free_in_graph);
    CASE(copy_in_three_dimensions);
    CASE(call_through_pointer);
    return 64;
}
