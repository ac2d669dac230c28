// The frame of a test program, which holds many named cases.
//
//   PROGRAM CASE...          runs the cases and prints "ok"
//   PROGRAM --bug CASE...    has each commit its bug, and prints "survived" if nothing stops it
//
// The faulty line carries the expected report in a comment: the case's name and a colon, then the
// kind, the space ("any" if it does not matter), the access and, optionally, the size.
//
// Exit status: 0, or 2 for a CUDA error, 3 for a wrong result, 64 for a bad command line.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

struct Case {
    const char *name;
    void (*run)();
};

static std::vector<Case> cases;
static const char *current_case;
static const char *program_path;
static bool bug;

#define CASE(name)                                                                                 \
    static void case_##name();                                                                     \
    [[maybe_unused]] static const bool listed_##name =                                             \
        (cases.push_back({#name, case_##name}), true);                                             \
    static void case_##name()

// A bug spoils the result, so that is only compared without one.
#define EXPECT(condition)                                                                          \
    do {                                                                                           \
        if (!(condition) && !bug) {                                                                \
            printf("%s: line %d: not true: %s\n", current_case, __LINE__, #condition);             \
            exit(3);                                                                               \
        }                                                                                          \
    } while (0)

inline void check(cudaError_t status, int line = __builtin_LINE()) {
    if (status != cudaSuccess) {
        printf("%s: line %d: %s\n", current_case, line, cudaGetErrorName(status));
        exit(2);
    }
}

// For a case that this machine cannot run.
[[noreturn]] inline void skip(const char *reason) {
    printf("skip: %s\n", reason);
    exit(0);
}

inline void finish() {
    check(cudaGetLastError());
    check(cudaDeviceSynchronize());
}

template <class T> T fetch(const T *from) {
    finish();
    T value;
    check(cudaMemcpy(&value, from, sizeof value, cudaMemcpyDefault));
    return value;
}

template <class T> T *upload(const std::vector<T> &values) {
    T *p;
    check(cudaMalloc(&p, values.size() * sizeof(T)));
    check(cudaMemcpy(p, values.data(), values.size() * sizeof(T), cudaMemcpyHostToDevice));
    return p;
}

// Device memory that holds first, first + 1, ...
template <class T = int> T *counting(size_t count, int first = 0) {
    std::vector<T> values(count);
    for (size_t i = 0; i < count; i++)
        values[i] = T(first + i);
    return upload(values);
}

template <class T = int> T *zeros(size_t count) {
    T *p;
    check(cudaMalloc(&p, count * sizeof(T)));
    check(cudaMemset(p, 0, count * sizeof(T)));
    return p;
}

// Device memory that holds one value, which is usually a pointer.
template <class T> T *boxed(T value) {
    return upload(std::vector<T>{value});
}

// The index that leads from one array to another.
template <class T> __host__ __device__ ptrdiff_t distance(const T *from, const T *to) {
    return ((intptr_t)to - (intptr_t)from) / (ptrdiff_t)sizeof(T);
}

__device__ __forceinline__ int thread_index() {
    return blockIdx.x * blockDim.x + threadIdx.x;
}

int main(int argc, char **argv) {
    // A case may end in a crash, or fork.
    setvbuf(stdout, nullptr, _IOLBF, 0);
    program_path = argv[0];
    bug = argc > 1 && strcmp(argv[1], "--bug") == 0;
    if (argc == 1 + bug) {
        fprintf(stderr, "usage: %s [--bug] CASE...\n", argv[0]);
        return 64;
    }
    for (int i = 1 + bug; i < argc; i++) {
        const Case *found = nullptr;
        for (const Case &candidate : cases)
            if (strcmp(candidate.name, argv[i]) == 0)
                found = &candidate;
        if (!found) {
            fprintf(stderr, "no case is named %s\n", argv[i]);
            return 64;
        }
        current_case = found->name;
        found->run();
    }
    puts(bug ? "survived" : "ok");
    return 0;
}
