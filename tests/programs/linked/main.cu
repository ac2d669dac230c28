// Separately compiled code: this file and library.cu. It also launches kernels from kernels.
#include "harness.h"
#include "linked/library.h"

// The library has its own of each.
static __device__ int counter = 100;

static __device__ __noinline__ int adjust(int x) {
    return x + counter;
}

__global__ void use_library(int *a, int i, int *out) {
    store(a, i);
    out[0] = adjust(1) + adjust_in_library(1);
    out[1] = clamped(9) + ++uses<int>;
}

CASE(function_in_another_file) {
    int *a = zeros(4), *out = zeros(2);
    use_library<<<1, 1>>>(a, bug ? 4 : 3, out);
    EXPECT(fetch(a + 3) == 5 && fetch(out) == 112 && fetch(out + 1) == 7);
}

__global__ void read_weights(int i, int *out) {
    *out = weights[i] + limits[1]; // variable_in_another_file: out-of-bounds global read 4
}

CASE(variable_in_another_file) {
    int *out = zeros(1), changed[3] = {4, 5, 6};
    check(cudaMemcpyToSymbol(weights, changed, sizeof changed));
    read_weights<<<1, 1>>>(bug ? 3 : 2, out);
    EXPECT(fetch(out) == 26);
}

__global__ void call_library(Reader *readers, const int *a, int *out) {
    readers[1] = read_first;
    *out = readers[0](a) + readers[blockDim.x](a);
}

CASE(pointer_from_another_file) {
    Reader *readers = zeros<Reader>(2);
    int *out = zeros(1);
    choose_reader<<<1, 1>>>(readers);
    call_library<<<1, 1>>>(readers, counting(bug ? 2 : 3, 10), out);
    EXPECT(fetch(out) == 22);
}

struct Cells {
    char value;
    int *cells;
};

__global__ void paint(Cells given) {
    given.cells[threadIdx.x] = given.value; // child_overflows: out-of-bounds global write 4
}

__global__ void add_up(const int *cells, int n, int *out) {
    for (int i = 0; i < n; i++)
        *out += cells[i];
}

__global__ void paint_and_add(int *cells, int n, int *out) {
    add_up<<<1, 1, 0, cudaStreamTailLaunch>>>(cells, 1000, out);
    paint<<<1, n>>>({3, cells}); // mark launch
    paint<<<1, 2000>>>({4, cells});
    paint<<<1, dim3(1, 1, 128)>>>({5, cells});
    out[1] = cudaGetLastError() != cudaSuccess;
}

CASE(child_overflows) {
    int *out = zeros(2);
    paint_and_add<<<1, 1>>>(zeros(1000), bug ? 1001 : 1000, out);
    EXPECT(fetch(out) == 3000 && fetch(out + 1) == 1);
}

__global__ void halve(int *a, int n, int last) {
    if (n == 1) {
        a[0] += 1;
        a[0] += a[last] / 2; // grandchild_overflows: out-of-bounds global read 4
        return;
    }
    cudaStream_t stream;
    cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
    halve<<<1, 1, 0, stream>>>(a, n / 2, 0);
    halve<<<1, 1>>>(a + n / 2, n / 2, last);
    cudaStreamDestroy(stream);
}

CASE(grandchild_overflows) {
    int *a = zeros(8);
    halve<<<1, 1>>>(a, 8, bug);
    EXPECT(fetch(a) == 1 && fetch(a + 7) == 1);
}

__global__ void clear_and_launch(int *cells, int i) {
    cells[i] = 0; // parent_overflows: out-of-bounds global write 4
    paint<<<1, 2>>>({7, cells});
    cudaMemcpyAsync(cells + 2, cells, 2 * sizeof(int), cudaMemcpyDeviceToDevice);
}

CASE(parent_overflows) {
    int *cells = zeros(4);
    clear_and_launch<<<1, 1>>>(cells, bug ? 4 : 3);
    EXPECT(fetch(cells + 3) == 7);
}
