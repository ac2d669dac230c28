// Correct programs that could draw a false report, or that a checked copy of a kernel could break.
// Every launch here must be checked.
#include "harness.h"

// ---- Pointers outside their object ----

__global__ void fill_range(int *biased, ptrdiff_t first) {
    biased[first + threadIdx.x] += threadIdx.x;
}

__global__ void fill_range_loaded(int *const *box, ptrdiff_t first) {
    int *biased = *box;
    biased[first + threadIdx.x] += threadIdx.x;
}

// A biased pointer that happens to land in another object cannot be told from a pointer to that
// object. So these cases come first, and share one buffer that is alone in its size class.
static void use_biased(bool loaded) {
    static int *a = zeros(1000), **box = zeros<int *>(1);
    check(cudaMemset(a, 0, 1000 * sizeof(int)));
    for (ptrdiff_t first : {1l, 64l, 100000l, 1l << 32, 1l << 42, -1001l, -(1l << 30)}) {
        int *biased = (int *)((uintptr_t)a - first * sizeof(int));
        check(cudaMemcpy(box, &biased, sizeof biased, cudaMemcpyHostToDevice));
        if (loaded)
            fill_range_loaded<<<1, 32>>>(box, first);
        else
            fill_range<<<1, 32>>>(biased, first);
    }
    EXPECT(fetch(a + 31) == 7 * 31 && fetch(a + 32) == 0);
}

CASE(biased_argument) {
    use_biased(false);
}

CASE(biased_in_memory) {
    use_biased(true);
}

__device__ __noinline__ int *advance(int *p, ptrdiff_t by) {
    return p + by;
}

__global__ void detour(int *a, ptrdiff_t away, ptrdiff_t back) {
    __shared__ int cells[4];
    int t = threadIdx.x;
    int *far = a + away;
    far[back + t] += 1;
    advance(advance(a, away), back)[t] += 2;
    advance(cells, 1000)[t - 1000] = t;
    __syncthreads();
    a[t] += cells[3 - t];
}

CASE(away_and_back) {
    int *a = zeros(4), *other = zeros(4), *gone = zeros(4);
    check(cudaFree(gone));
    for (ptrdiff_t away : {distance(a, other), distance(a, gone), -5l})
        detour<<<1, 4>>>(a, away, -away);
    EXPECT(fetch(a) == 18 && fetch(a + 3) == 9 && fetch(other) == 0);
}

struct Range {
    int *begin, *end;
};

__global__ void reverse(const Range *ranges) {
    Range range = ranges[threadIdx.x];
    while (range.end - range.begin > 1) {
        int last = *--range.end;
        *range.end = *range.begin;
        *range.begin++ = last;
    }
}

CASE(loaded_end_pointers) {
    std::vector<Range> ranges;
    for (int n : {1, 64, 64, 128, 128, 127, 256}) {
        int *a = counting(n);
        ranges.push_back({a, a + n});
    }
    reverse<<<1, ranges.size()>>>(upload(ranges));
    for (Range range : ranges)
        EXPECT(fetch(range.begin) == range.end - range.begin - 1 && fetch(range.end - 1) == 0);
}

// ---- Pointers as numbers ----

__global__ void translate(const int *old_base, const int *old_item, int *new_base) {
    new_base[old_item - old_base] = *old_item;
}

__global__ void translate_loaded(const char *const *old, char *new_base) {
    new_base[old[1] - old[0]] = 1;
}

__global__ void add_difference(char *p, ptrdiff_t difference) {
    p[difference] = 2;
}

CASE(pointer_differences) {
    int *old = counting(50), *fresh = zeros(50);
    translate<<<1, 1>>>(old, old + 49, fresh);
    check(cudaFree(old));
    // Only the difference of the two stale pointers is used.
    translate_loaded<<<1, 1>>>(upload<char *>({(char *)old, (char *)(old + 2)}), (char *)fresh);
    EXPECT(fetch(fresh + 49) == 49 && fetch(fresh + 2) == 1);
}

CASE(byte_offsets) {
    char *a = zeros<char>(3 << 20);
    for (ptrdiff_t offset : {0l, 0x10000l, (3l << 20) - 1})
        add_difference<<<1, 1>>>(a, offset);
    add_difference<<<1, 1>>>(a + 0x20000, -0x1ffff);
    EXPECT(fetch(a + 1) == 2 && fetch(a + 0x10000) == 2 && fetch(a + (3 << 20) - 1) == 2);
}

__global__ void add_numbers(uintptr_t first, uintptr_t second) {
    *(int *)(first + second) += 1;
}

CASE(either_argument_is_the_pointer) {
    int *a = zeros(4);
    add_numbers<<<1, 1>>>((uintptr_t)a, 12);
    add_numbers<<<1, 1>>>(12, (uintptr_t)a);
    add_numbers<<<1, 1>>>(0, (uintptr_t)(a + 3));
    EXPECT(fetch(a + 3) == 3);
}

__global__ void untag(uintptr_t low, uintptr_t high, const uintptr_t *stored, uintptr_t key,
                      int *out) {
    const uintptr_t address_bits = (1ull << 48) - 1;
    out[0] = *(const int *)(low & ~3ull) + (low & 3);
    out[1] = *(const int *)(high & address_bits) + (high >> 48);
    out[2] = *(const int *)(stored[0] & address_bits & ~3ull);
    out[3] = *(const int *)(stored[1] ^ key);
    out[4] = *(const int *)(stored[2] << 2);
}

CASE(tagged_pointers) {
    int *a = counting(3, 10), *other = zeros(3), *out = zeros(5);
    uintptr_t last = (uintptr_t)(a + 2), tag = 0xbeefull << 48;
    // As in an XOR-linked list, the key is itself a pointer.
    uintptr_t key = (uintptr_t)other;
    untag<<<1, 1>>>(last | 3, last | tag, upload<uintptr_t>({last | tag | 1, last ^ key, last / 4}),
                    key, out);
    EXPECT(fetch(out) == 15 && fetch(out + 1) == 12 + 0xbeef);
    EXPECT(fetch(out + 2) == 12 && fetch(out + 3) == 12 && fetch(out + 4) == 12);
}

__global__ void pass_around(int *const *rows, unsigned low, unsigned high) {
    int t = threadIdx.x;
    int *theirs = (int *)__shfl_xor_sync(~0u, (unsigned long long)rows[t % 2], 1);
    theirs[t / 2] = t;
    if (t == 0)
        *(int *)((uintptr_t)high << 32 | low) = 99;
}

CASE(shuffled_and_split_pointers) {
    int *a = zeros(16), *b = zeros(16), *c = zeros(1);
    pass_around<<<1, 32>>>(upload<int *>({a, b}), (uintptr_t)c, (uintptr_t)c >> 32);
    EXPECT(fetch(a + 15) == 31 && fetch(b + 15) == 30 && fetch(c) == 99);
}

// ---- Accesses wider than the source says ----

struct alignas(16) Point {
    float x, y, z;
};

__global__ void lengths(const Point *points, float *out) {
    __shared__ __align__(16) float scale[3];
    scale[threadIdx.x] = 1;
    __syncthreads();
    const Point &p = points[threadIdx.x];
    out[threadIdx.x] = p.x * scale[0] + p.y * scale[1] + p.z * scale[2];
}

// The last point has no room for its padding.
CASE(widened_loads) {
    float *out = zeros<float>(3);
    lengths<<<1, 3>>>((Point *)counting<float>(11), out);
    EXPECT(fetch(out + 2) == 27);
}

// ---- Accesses that never happen ----

__global__ void leave_early(const int *a, int limit, int stop, int *out) {
    int total = 0;
    for (int i = 0; i < limit; i++) {
        if (i == stop)
            break;
        total += a[i];
    }
    for (int i = 0; i < limit; i++)
        if (i % 16 == 0 && i < stop)
            total += a[i];
    for (int i = stop - 1; i > -limit; i--)
        if (a[i] == 0) {
            *out = total;
            return;
        }
}

CASE(loops_that_leave_early) {
    int *out = zeros(1);
    leave_early<<<1, 1>>>(counting(19), 500, 19, out);
    EXPECT(fetch(out) == 171 + 16);
}

__global__ void optional(const int *a, int n, int *const *boxes, int which, int *out) {
    int total = 1;
    for (int i = 0; i < n; i++)
        total += a[i];
    int *first = boxes[0], *second = boxes[1];
    *out += total + *(which ? second : first);
}

CASE(bad_pointers_left_unused) {
    int *out = zeros(1), *good = counting(1, 10), *gone = zeros(1 << 20);
    check(cudaFree(gone));
    for (int *bad : {(int *)nullptr, gone, (int *)-1, (int *)((char *)good + 1), good + (1 << 28)})
        optional<<<1, 1>>>(bad, 0, upload<int *>({bad, good}), 1, out);
    EXPECT(fetch(out) == 55);
}

__global__ void prefetch_ahead(const int *a, int *out) {
    asm volatile("prefetch.global.L2 [%0];" ::"l"(__cvta_generic_to_global(a + 64)));
    *out = a[1];
}

CASE(prefetch_past_end) {
    int *out = zeros(1);
    prefetch_ahead<<<1, 1>>>(counting(2), out);
    EXPECT(fetch(out) == 1);
}

__global__ void wrap_back(const int *a, unsigned i, unsigned by, int *out) {
    *out = a[i + by] + a[i + by + 1] + a[(unsigned char)(i + 2)];
}

CASE(index_wraps_into_bounds) {
    int *out = zeros(1);
    wrap_back<<<1, 1>>>(counting(5), ~0u, 4, out);
    EXPECT(fetch(out) == 8);
}

// ---- What a checked kernel has to keep ----

__global__ void block_scan(const int *in, int n, int *out) {
    __shared__ int totals[2];
    int t = threadIdx.x, lane = t % 32;
    int value = t < n ? in[t] : 0;
    for (int step = 1; step < 32; step *= 2) {
        int below = __shfl_up_sync(~0u, value, step);
        value += lane >= step ? below + in[0] : 0;
    }
    if (lane == 31)
        totals[t / 32] = value;
    int active = __syncthreads_count(t < n);
    unsigned odd = __ballot_sync(~0u, t < n && in[t] % 2);
    if (t < n)
        out[t] = value + (t >= 32 ? totals[0] : 0) + 1000 * active + __popc(odd);
}

// The biased pointer sends every lane through the slow path between two shuffles.
__global__ void shuffle_biased(const int *biased, int first, int *out) {
    int value = 0;
    for (int step = 16; step > 0; step /= 2) {
        if (threadIdx.x & step)
            value += biased[first + threadIdx.x];
        value += __shfl_xor_sync(~0u, value, step);
    }
    out[threadIdx.x] = value;
}

CASE(shuffles_and_barriers) {
    int *out = zeros(50), *ones = upload(std::vector<int>(2000, 1));
    block_scan<<<1, 64>>>(counting(50), 50, out);
    EXPECT(fetch(out + 49) == 1225 + 50000 + 9);
    shuffle_biased<<<1, 32>>>(ones - 1, 1, out);
    EXPECT(fetch(out) == 31);
}

__host__ __device__ __forceinline__ unsigned churn(const unsigned *in, int t, int rounds) {
    constexpr int live = 50;
    unsigned state[live], result = 0;
    for (int k = 0; k < live; k++)
        state[k] = in[t + k];
    for (int round = 0; round < rounds; round++) {
        unsigned salt = in[state[round & 1 ? 7 : 3] % 512];
        for (int k = 0; k < live; k++)
            state[k] = state[k] * salt + (state[(k + 11) % live] >> 1);
    }
    for (int k = 0; k < live; k++)
        result += state[k];
    return result;
}

// A block of 1024 threads can have 64 registers each, and the checks must fit in too.
__global__ void churn_all(unsigned *const *box, int rounds, unsigned *out) {
    out[threadIdx.x] = churn(*box, threadIdx.x, rounds);
}

CASE(largest_block) {
    std::vector<unsigned> host(1024 + 49);
    for (size_t i = 0; i < host.size(); i++)
        host[i] = i * 2654435761u;
    unsigned *out = zeros<unsigned>(1024);
    churn_all<<<1, 1024>>>(boxed(upload(host)), 1, out);
    EXPECT(fetch(out + 1023) == churn(host.data(), 1023, 1));
}

__global__ void __launch_bounds__(64, 2) far_end_of_pool(int count, int *out) {
    extern __shared__ int pool[];
    __shared__ int fixed[3];
    int t = threadIdx.x;
    pool[count - 1 - t] = t;
    fixed[t] = 10 * t;
    __syncthreads();
    out[t] = pool[count - 3 + t] + fixed[2 - t];
}

// The limit is raised again after the twin exists.
CASE(large_dynamic_shared) {
    int *out = zeros(3);
    for (int bytes : {50 << 10, 63 << 10}) {
        check(cudaFuncSetAttribute(far_end_of_pool, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                   bytes));
        far_end_of_pool<<<1, 3, bytes>>>(bytes / sizeof(int), out);
        EXPECT(fetch(out) == 22 && fetch(out + 2) == 0);
    }
}

__constant__ int factors[4] = {1, 2, 3, 4};
__constant__ int *destination;
__device__ int history[4], calls;
static __device__ int *history_end = history + 4;

__global__ void record(int i) {
    history[i] += factors[i];
    *destination = history_end[-1] + ++calls;
}

__global__ void scale(int *a) {
    a[threadIdx.x] *= 2;
}

CASE(module_variables) {
    int *out = zeros(1), *address, factor = 50, seen = 0;
    check(cudaMemcpyToSymbol(destination, &out, sizeof out));
    record<<<1, 1>>>(3);
    check(cudaMemcpyToSymbol(factors, &factor, sizeof factor, 3 * sizeof factor));
    check(cudaGetSymbolAddress((void **)&address, history));
    scale<<<1, 4>>>(address);
    record<<<1, 1>>>(3);
    EXPECT(fetch(out) == 58 + 2);
    check(cudaMemcpyFromSymbol(&seen, calls, sizeof seen));
    EXPECT(seen == 2);
}

struct Bulky {
    int *rows[100];
    char filler[3200];
};

__global__ void no_arguments() {}

__global__ void bulky_arguments(char c, const __grid_constant__ Bulky bulky, short s, double d) {
    *bulky.rows[threadIdx.x] = c + s + (int)d + bulky.filler[3100 + threadIdx.x];
}

CASE(argument_layouts) {
    Bulky bulky{};
    for (int *&row : bulky.rows)
        row = zeros(1);
    bulky.filler[3199] = 4;
    no_arguments<<<1, 1>>>();
    bulky_arguments<<<1, 100>>>(1, bulky, 2, 3);
    EXPECT(fetch(bulky.rows[0]) == 6 && fetch(bulky.rows[99]) == 10);
}

__device__ __noinline__ int total_of(const int *a, int n) {
    int total = 0;
    for (int i = 0; i < n; i++)
        total += a[i];
    return total;
}

__global__ void every_space(const int *global, int n, int *out) {
    __shared__ int shared[3];
    int local[3];
    int *heap = (int *)malloc(sizeof local);
    for (int i = 0; i < n; i++)
        shared[i] = local[i] = heap[i] = global[i];
    const int *all[] = {global, shared, local, heap, factors};
    for (int i = 0; i < n + 2; i++)
        *out += total_of(all[i], n);
    free(heap);
}

CASE(one_callee_for_every_space) {
    int *out = zeros(1);
    every_space<<<1, 1>>>(counting(3, 1), 3, out);
    EXPECT(fetch(out) == 30);
}

// ---- The allocator ----

__global__ void touch_ends(char *const *box, size_t size) {
    char *p = *box;
    p[0] = p[size - 1] = 1;
}

CASE(sizes_around_powers_of_two) {
    char **box = zeros<char *>(1);
    for (int shift : {1, 8, 9, 12, 20, 21, 22})
        for (size_t size = (1 << shift) - 1; size <= (1u << shift) + 1; size++) {
            char *p;
            check(cudaMalloc(&p, size));
            EXPECT((uintptr_t)p % 256 == 0);
            check(cudaMemcpy(box, &p, sizeof p, cudaMemcpyHostToDevice));
            touch_ends<<<1, 1>>>(box, size);
            EXPECT(fetch(p + size - 1) == 1);
            check(cudaFree(p));
        }
}

__global__ void stamp(int *const *rows, int n) {
    if (thread_index() < n)
        *rows[thread_index()] += thread_index();
}

// Enough objects to make the size table grow between launches.
CASE(many_small_buffers) {
    std::vector<int *> rows;
    for (int n : {10, 5000}) {
        while ((int)rows.size() < n)
            rows.push_back(zeros(1));
        stamp<<<(n + 127) / 128, 128>>>(upload(rows), n);
    }
    EXPECT(fetch(rows[9]) == 18 && fetch(rows[4999]) == 4999);
}

__global__ void keep_busy(volatile int *volatile const *box, int rounds, int *out) {
    for (int i = 0; i < rounds; i++)
        *out += **box;
}

CASE(free_waits_for_the_kernel) {
    int *one = counting(1, 1), *out = zeros(1), **box = boxed(one);
    cudaStream_t stream;
    check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    finish();
    keep_busy<<<1, 1, 0, stream>>>((volatile int **)box, 3000, out);
    check(cudaFree(one));
    EXPECT(fetch(out) == 3000);
}

struct Table {
    int items[4];
};

__global__ void argument_or_buffer(const __grid_constant__ Table table, int *a, int which) {
    const int *from = which ? table.items : a;
    a[4 + threadIdx.x] = from[threadIdx.x];
}

CASE(argument_or_buffer) {
    int *a = counting(8);
    argument_or_buffer<<<1, 4>>>({{5, 6, 7, 8}}, a, 1);
    EXPECT(fetch(a + 7) == 8);
}

__global__ void round_then_index(char *const *box, size_t unit, const char *p, const char *q) {
    char *row = (char *)((uintptr_t)*box & ~(unit - 1));
    row[q - p] = 9;
}

CASE(difference_beside_a_rounded_pointer) {
    char *a = zeros<char>(64), *b = zeros<char>(64);
    round_then_index<<<1, 1>>>(boxed(a + 17), 16, b, b + 3);
    EXPECT(fetch(a + 19) == 9);
}

__device__ int __launches = 5;

__global__ void count_launch() {
    __launches++;
}

CASE(variable_with_a_reserved_name) {
    count_launch<<<1, 1>>>();
    finish();
    int launches;
    check(cudaMemcpyFromSymbol(&launches, __launches, sizeof launches));
    EXPECT(launches == 6);
}

__device__ __noinline__ int halve_and_count(int *cells, int low, int high) {
    if (high - low == 1)
        return ++cells[low];
    int left = halve_and_count(cells, low, low + 1);
    return 3 * halve_and_count(cells, low + 1, high) % 7 + left * cells[low];
}

__global__ void count_deeply(int *cells, int n, int *out) {
    *out = halve_and_count(cells, 0, n);
}

// The stack is just deep enough for the program's own frames.
CASE(recursion_near_the_stack_limit) {
    constexpr int DEPTH = 200, FRAME_BYTES = 64;
    int *out = zeros(1), expected = 1;
    for (int level = 1; level < DEPTH; level++)
        expected = 3 * expected % 7 + 1;
    cudaDeviceSetLimit(cudaLimitStackSize, DEPTH * FRAME_BYTES);
    count_deeply<<<1, 1>>>(zeros(DEPTH), DEPTH, out);
    int result = fetch(out);
    cudaDeviceSetLimit(cudaLimitStackSize, 1024);
    EXPECT(result == expected);
}

__global__ void add_from(int *moved, int first) {
    moved[first + threadIdx.x] += 1;
}

// So many small buffers share pages, and most of these pointers lie inside another one.
CASE(moved_into_a_small_neighbour) {
    constexpr int BUFFERS = 4400, LENGTH = 100, BACK = 50;
    static int *buffers[BUFFERS];
    for (int *&buffer : buffers)
        cudaMalloc(&buffer, LENGTH * sizeof(int));
    for (int i = 300; i < 340; i++) {
        cudaMemset(buffers[i], 0, LENGTH * sizeof(int));
        add_from<<<1, LENGTH>>>(buffers[i] - BACK, BACK);
        EXPECT(fetch(buffers[i] + LENGTH - 1) == 1);
    }
    for (int *buffer : buffers)
        cudaFree(buffer);
}
