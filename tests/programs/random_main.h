// The host side of the kernels that tests/e2e/random_kernels.py writes.
//
// Each line of standard input describes a launch: kernel, blocks, threads, the numbers, and then
// the element size, length and origin of each array. The program prints a checksum for each.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

enum { SOURCE, FAR, SINK, COUNTS, TABLE, POOL, SCRATCH, ARRAYS, GLOBAL_ARRAYS = TABLE };
enum { NUMBERS = 5 };

struct Plan {
    int numbers[NUMBERS];
    int length[ARRAYS], origin[ARRAYS]; // index 0 is at position `origin`
};

using Kernel = void (*)(const void *source, void *const *far, void *sink, unsigned *counts,
                        unsigned *sums, Plan plan);

// What belongs at an index. Stores write it too, so that their order does not matter.
__host__ __device__ __forceinline__ unsigned content(unsigned index) {
    return (index * 37 + 11) & 127;
}

// Keeps the compiler from merging or moving accesses, which would blur their lines.
#define KEEP asm volatile("" ::: "memory")

// Not unrolled, which keeps the kernels quick to compile.
#define EACH(k, array, first, step)                                                                \
    _Pragma("unroll 1") for (int k = first; k < plan.length[array]; k += step)

extern __shared__ __align__(8) char dynamic_shared[];

static void check(cudaError_t status) {
    if (status != cudaSuccess) {
        puts(cudaGetErrorName(status));
        exit(2);
    }
}

static void *upload(const void *bytes, size_t size) {
    void *p;
    check(cudaMalloc(&p, size));
    check(cudaMemcpy(p, bytes, size, cudaMemcpyHostToDevice));
    return p;
}

static unsigned weigh(const void *array, int length, int size) {
    std::vector<char> bytes(length * size);
    check(cudaMemcpy(bytes.data(), array, bytes.size(), cudaMemcpyDeviceToHost));
    unsigned total = 0;
    for (int i = 0; i < length; i++) {
        unsigned long long value = 0;
        memcpy(&value, &bytes[i * size], size);
        total += value * (i + 1);
    }
    return total;
}

static int next_number() {
    int number;
    if (scanf("%d", &number) != 1)
        exit(64);
    return number;
}

static void run_plan(Kernel kernel) {
    int blocks = next_number(), threads = next_number(), size[ARRAYS];
    Plan plan;
    for (int &number : plan.numbers)
        number = next_number();
    for (int a = 0; a < ARRAYS; a++) {
        size[a] = next_number();
        plan.length[a] = next_number();
        plan.origin[a] = next_number();
    }
    void *arrays[GLOBAL_ARRAYS];
    for (int a = 0; a < GLOBAL_ARRAYS; a++) {
        std::vector<char> bytes(plan.length[a] * size[a]);
        for (int i = 0; i < plan.length[a] && a < SINK; i++)
            bytes[i * size[a]] = content(i - plan.origin[a]);
        arrays[a] = upload(bytes.data(), bytes.size());
    }
    std::vector<unsigned> zeros(blocks * threads);
    auto *sums = (unsigned *)upload(zeros.data(), zeros.size() * sizeof(unsigned));
    auto *far = (void **)upload(&arrays[FAR], sizeof(void *));
    kernel<<<blocks, threads, plan.length[POOL] * size[POOL]>>>(
        arrays[SOURCE], far, arrays[SINK], (unsigned *)arrays[COUNTS], sums, plan);
    check(cudaGetLastError());
    check(cudaDeviceSynchronize());
    printf("%u %u %u\n", weigh(sums, zeros.size(), sizeof(unsigned)),
           weigh(arrays[SINK], plan.length[SINK], size[SINK]),
           weigh(arrays[COUNTS], plan.length[COUNTS], size[COUNTS]));
}

static int run_plans(const Kernel *kernels) {
    for (int kernel; scanf("%d", &kernel) == 1;)
        run_plan(kernels[kernel]);
    return 0;
}
