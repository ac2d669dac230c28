// Indirect calls. They have a module to themselves because they change how all of it is checked.
#include "harness.h"

#include <cuda/atomic>

using Reader = int (*)(const int *);

__device__ __noinline__ int read_first(const int *a) {
    return a[0];
}

__device__ __noinline__ int read_second(const int *a) {
    return a[1];
}

__device__ __noinline__ int read_both(const int *a) {
    return a[0] + a[1];
}

__device__ Reader table[] = {read_first, read_second};

__global__ void choose(Reader *chosen) {
    *chosen = read_both;
}

__global__ void call(Reader given, const Reader *chosen, const int *a, int *out) {
    out[threadIdx.x] = 100 * given(a) + 10 * (*chosen)(a) + table[threadIdx.x](a);
}

CASE(function_pointers) {
    Reader given, *chosen = zeros<Reader>(1);
    int *out = zeros(2);
    check(cudaMemcpyFromSymbol(&given, table, sizeof given, sizeof given));
    choose<<<1, 1>>>(chosen);
    call<<<1, 2>>>(given, chosen, counting(2, 3), out);
    EXPECT(fetch(out) == 473 && fetch(out + 1) == 474);
}

struct Source {
    __device__ virtual int next() {
        return -1;
    }
};

struct ArraySource : Source {
    const int *cursor;
    __device__ explicit ArraySource(const int *a) : cursor(a) {}
    __device__ int next() override {
        return *cursor++;
    }
};

__global__ void construct(Source **sources, const int *a) {
    sources[0] = new Source;
    sources[1] = new ArraySource(a);
}

__global__ void drain(Source *const *sources, int *out) {
    out[threadIdx.x] += sources[threadIdx.x]->next();
}

CASE(virtual_calls_across_kernels) {
    Source **sources = zeros<Source *>(2);
    int *out = zeros(2);
    construct<<<1, 1>>>(sources, counting(2, 5));
    drain<<<1, 2>>>(sources, out);
    drain<<<1, 2>>>(sources, out);
    EXPECT(fetch(out) == -2 && fetch(out + 1) == 11);
}

// With -G, libcu++ calls through a function pointer.
__global__ void count_small(unsigned char *bytes, unsigned short *shorts) {
    cuda::atomic_ref<unsigned char, cuda::thread_scope_device>(bytes[4]).fetch_add(1);
    cuda::atomic_ref<unsigned short, cuda::thread_scope_device>(shorts[2]).fetch_add(2);
}

// libcu++ works on the whole 4-byte word, which here reaches past the end.
CASE(small_atomics) {
    auto *bytes = zeros<unsigned char>(5);
    auto *shorts = zeros<unsigned short>(3);
    count_small<<<1, 4>>>(bytes, shorts);
    EXPECT(fetch(bytes + 4) == 4 && fetch(shorts + 2) == 8);
}

__global__ void count_in_odd_places(int *out) {
    __shared__ unsigned char first[5], second[5];
    first[threadIdx.x] = second[threadIdx.x] = 1;
    __syncthreads();
    cuda::atomic_ref<unsigned char, cuda::thread_scope_block>(first[threadIdx.x]).fetch_add(1);
    cuda::atomic_ref<unsigned char, cuda::thread_scope_block>(second[threadIdx.x]).fetch_add(2);
    __syncthreads();
    out[threadIdx.x] = first[threadIdx.x] + second[threadIdx.x];
}

CASE(small_atomics_in_unaligned_arrays) {
    int *out = zeros(5);
    count_in_odd_places<<<1, 5>>>(out);
    EXPECT(fetch(out) == 5);
}
