// Prints the exact results of shapes in which ptxas fuses a multiplication with a later addition.
// A check between the two stops that, and changes the last bit.
#include "harness.h"

constexpr int N = 64;

template <class T> __global__ void multiply_load_subtract(const T *a, const T *b, T *c) {
    int i = threadIdx.x;
    c[i] -= a[i] * b[i];
}

template <class T> __global__ void product_minus_load(const T *a, const T *b, T *c) {
    int i = threadIdx.x;
    T product = a[i] * b[i];
    c[i] = product - b[N - 1 - i];
}

template <class T> __global__ void store_in_between(const T *a, const T *b, T *c) {
    int i = threadIdx.x;
    T product = a[i] * b[i];
    c[i + N] = a[i];
    c[i] = c[i] - product;
}

template <class T> __global__ void two_products(const T *a, const T *b, T *c) {
    int i = threadIdx.x;
    c[i] = a[i] * b[i] - a[i + 1] * b[i + 1];
}

template <class T> __global__ void product_used_twice(const T *a, const T *b, T *c) {
    int i = threadIdx.x;
    T product = a[i] * b[i];
    c[i] = c[i] - product;
    c[i + N] = product - c[i + N];
}

template <class T> __global__ void eliminate(const T *a, const T *b, T *c) {
    __shared__ T row[N];
    int i = threadIdx.x;
    row[i] = b[i];
    __syncthreads();
    for (int k = 0; k < i; k++)
        c[i] -= a[k] * row[(i * k) % N];
    c[i + N] = sqrt(a[i]) / b[i] - c[i];
}

template <class T> static T *awkward(unsigned seed) {
    std::vector<T> values(2 * N);
    for (T &value : values) {
        seed = seed * 1664525 + 1013904223;
        value = T(1) + T(seed >> 8) / T(9999991);
    }
    return upload(values);
}

template <class T> static void print_all() {
    const T *a = awkward<T>(1), *b = awkward<T>(2);
    for (auto kernel : {multiply_load_subtract<T>, product_minus_load<T>, store_in_between<T>,
                        two_products<T>, product_used_twice<T>, eliminate<T>}) {
        T *c = awkward<T>(3), results[2 * N];
        kernel<<<1, N>>>(a, b, c);
        finish();
        check(cudaMemcpy(results, c, sizeof results, cudaMemcpyDeviceToHost));
        for (T result : results)
            printf("%a ", (double)result);
        puts("");
    }
}

CASE(print_results) {
    print_all<float>();
    print_all<double>();
}
