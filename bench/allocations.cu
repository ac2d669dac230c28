// Measures what an allocator costs. Each run takes one scenario, so that none inherits memory that
// another left cached, and prints `NAME VALUE` lines for run.py to compare.
#include <chrono>

#include "harness.cuh"

using namespace bench;

constexpr size_t KIB = 1024, MIB = 1024 * KIB;
constexpr size_t PAGE = 2 * MIB;
constexpr int TIMED_ALLOCATIONS = 100000;
constexpr size_t TIMED_SIZE = 256;

struct Span {
    char *data;
    size_t size;
};

__global__ void touch_both_ends(const Span *spans, int count) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count) {
        spans[i].data[0] = 1;
        spans[i].data[spans[i].size - 1] = 1;
    }
}

// For the whole device, so it includes the context and whatever a tool set up before main.
static long long bytes_in_use() {
    size_t free_bytes, total_bytes;
    CHECK(cudaMemGetInfo(&free_bytes, &total_bytes));
    return total_bytes - free_bytes;
}

static void measure_memory(const std::vector<size_t> &sizes) {
    Buffer<Span> table(sizes.size());
    std::vector<Span> spans;
    auto allocate_all = [&](bool large) {
        for (size_t size : sizes)
            if ((size >= PAGE) == large) {
                spans.push_back({nullptr, size});
                CHECK(cudaMalloc(&spans.back().data, size));
            }
    };

    // Small and large buffers have different limits, so the small ones are measured on their own.
    long long before = bytes_in_use();
    allocate_all(false);
    printf("small_bytes %lld\n", bytes_in_use() - before);
    printf("large_buffers %zu\n", sizes.size() - spans.size());
    allocate_all(true);

    int count = spans.size();
    CHECK(cudaMemcpy(table, spans.data(), table.bytes(), cudaMemcpyHostToDevice));
    touch_both_ends<<<ceil_div(count, 256), 256>>>(table, count);
    CHECK(cudaGetLastError());
    CHECK(cudaDeviceSynchronize());
    printf("used_bytes %lld\n", bytes_in_use());
    for (Span span : spans)
        CHECK(cudaFree(span.data));
}

// Sizes spread evenly over the powers of two from 16 bytes to 8 MiB.
static std::vector<size_t> mixed_sizes() {
    std::vector<size_t> sizes(1000);
    for (size_t i = 0; i < sizes.size(); i++)
        sizes[i] = (size_t)std::exp2(4 + 19 * random_unit(100, i));
    return sizes;
}

// Allocates `batch` buffers and frees them, until TIMED_ALLOCATIONS have been made.
static void measure_time(int batch) {
    // With no other small buffer alive, the driver would map and unmap a page for every pair, and
    // native would be far easier to match than it is in a real program.
    Buffer<char> resident(TIMED_SIZE);
    std::vector<void *> buffers(batch);
    CHECK(cudaDeviceSynchronize());

    auto start = std::chrono::steady_clock::now();
    for (int made = 0; made < TIMED_ALLOCATIONS; made += batch) {
        for (void *&buffer : buffers)
            CHECK(cudaMalloc(&buffer, TIMED_SIZE));
        for (void *buffer : buffers)
            CHECK(cudaFree(buffer));
    }
    std::chrono::duration<double, std::milli> elapsed = std::chrono::steady_clock::now() - start;
    printf("elapsed_ms %.3f\n", elapsed.count());
}

static const struct {
    const char *name;
    void (*run)();
} scenarios[] = {
    {"large",
     [] {
         measure_memory({PAGE, PAGE + 1, 64 * MIB, 100000000, 256 * MIB - 1, 512 * MIB + 1,
                         1024 * MIB, 1500 * MIB});
     }},
    // A power of two is the worst case for slots that must not touch; 600 bytes is not one.
    {"many-600", [] { measure_memory(std::vector<size_t>(100000, 600)); }},
    {"many-4k", [] { measure_memory(std::vector<size_t>(50000, 4 * KIB)); }},
    {"many-1m", [] { measure_memory(std::vector<size_t>(500, MIB)); }},
    {"mixed", [] { measure_memory(mixed_sizes()); }},
    {"time-batch", [] { measure_time(TIMED_ALLOCATIONS); }},
    {"time-pairs", [] { measure_time(1); }},
};

int main(int argc, char **argv) {
    if (argc == 2 && strcmp(argv[1], "--list") == 0) {
        for (const auto &scenario : scenarios)
            puts(scenario.name);
        return 0;
    }
    for (const auto &scenario : scenarios)
        if (argc == 2 && strcmp(argv[1], scenario.name) == 0) {
            scenario.run();
            return 0;
        }
    fprintf(stderr, "usage: %s --list | SCENARIO\n", argv[0]);
    return 2;
}
