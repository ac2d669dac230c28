// Kernels that run unchanged. Either the program is built with no PTX, or with -DOVERSIZED their
// parameters leave no room for bounds, which works on the CPU device too.
//
// A report names the launch, so that is the line that carries the expectation.
#include "harness.h"

#include <thread>

#ifdef OVERSIZED
template <int USED> struct Ballast { char bytes[32760 - USED]; };
#else
template <int USED> struct Ballast {};
#endif

__global__ void fill(char *p, long from, long to, Ballast<24> = {}) {
    for (long i = from + threadIdx.x; i < to; i += blockDim.x)
        p[i] = 7;
}

__global__ void bystander(char *p, Ballast<8> = {}) {
    p[0] = 1;
}

static void milestone() {
    fputs("milestone\n", stderr);
}

static cudaStream_t new_stream() {
    cudaStream_t stream;
    check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    return stream;
}

// Later small buffers share pages.
static void use_up_sparse_slots() {
    for (int i = 0; i < 200; i++) {
        char *p;
        check(cudaMalloc(&p, 1));
    }
}

CASE(past_the_end) {
    char *p = zeros<char>(4096);            // mark allocation
    fill<<<1, 32>>>(p, 0, 4096 + 12 * bug); // past_the_end: out-of-bounds global write 12
    finish();
    milestone();
    EXPECT(fetch(p + 4095) == 7);
}

CASE(one_byte) {
    char *p = zeros<char>(13);
    fill<<<1, 32>>>(p, 0, 13 + bug); // one_byte: out-of-bounds global write 1
    finish();
}

CASE(before_the_start) {
    char *p = zeros<char>(512);
    fill<<<1, 32>>>(p, -8 * bug, 512); // before_the_start: out-of-bounds global write 8
    finish();
}

CASE(large) {
    const long size = 3000000;
    char *p = zeros<char>(size);
    long from = bug ? size + 2000 : size - 4;
    fill<<<1, 32>>>(p, from, from + 4); // large: out-of-bounds global write 4
    finish();
}

CASE(over_the_neighbours) {
    char *p[4];
    for (char *&each : p)
        each = zeros<char>(512);
    for (char *each : p)
        bystander<<<1, 1>>>(each);
    fill<<<1, 32>>>(p[1], 0, bug ? 4000 : 512); // over_the_neighbours: out-of-bounds global write
    finish();
}

CASE(packed) {
    use_up_sparse_slots();
    char *p = zeros<char>(480);
    fill<<<1, 32>>>(p, 0, 480 + 4 * bug); // packed: out-of-bounds global write 4
    finish();
}

struct View {
    int count;
    float *in, *out;
};

__global__ void copy_view(long unused, View view, Ballast<32> = {}) {
    for (int i = 0; i < view.count; i++)
        view.out[i] = view.in[i];
}

// What is written is the other buffer's redzone.
CASE(copied_redzone) {
    View view = {8 + 16 * bug, counting<float>(8), zeros<float>(8)};
    copy_view<<<1, 1>>>(0, view); // copied_redzone: out-of-bounds global write
    EXPECT(fetch(view.out + 7) == 7);
}

__global__ void add_through(float **table, long index, Ballast<16> = {}) {
    table[0][index] += 1;
}

CASE(through_a_table) {
    float **table = boxed(zeros<float>(8));
    add_through<<<1, 1>>>(table, 7 + bug); // through_a_table: out-of-bounds global write
    finish();
}

CASE(managed) {
    char *p;
    check(cudaMallocManaged(&p, 1024));
    fill<<<1, 32>>>(p, 0, 1024 + 4 * bug); // managed: out-of-bounds managed write 4
    finish();
    EXPECT(p[1023] == 7);
    check(cudaFree(p));
}

CASE(pinned) {
    char *p;
    check(cudaMallocHost(&p, 1024));
    fill<<<1, 32>>>(p, 0, 1024 + 4 * bug); // pinned: out-of-bounds pinned write 4
    finish();
    EXPECT(p[1023] == 7);
    check(cudaFreeHost(p));
}

CASE(at_stream_wait) {
    char *p = zeros<char>(64);
    cudaStream_t stream = new_stream();
    finish();
    fill<<<1, 32, 0, stream>>>(p, 0, 64 + bug); // at_stream_wait: out-of-bounds global write 1
    check(cudaStreamSynchronize(stream));
    milestone();
}

CASE(at_event_wait) {
    char *p = zeros<char>(64);
    cudaEvent_t event;
    check(cudaEventCreate(&event));
    fill<<<1, 32>>>(p, 0, 64 + bug); // at_event_wait: out-of-bounds global write 1
    check(cudaEventRecord(event));
    check(cudaEventSynchronize(event));
    milestone();
}

CASE(at_copy) {
    char *p = zeros<char>(64), first;
    fill<<<1, 32>>>(p, 0, 64 + bug); // at_copy: out-of-bounds global write 1
    check(cudaMemcpy(&first, p, 1, cudaMemcpyDeviceToHost));
    milestone();
}

CASE(at_free) {
    char *p = zeros<char>(64);
    fill<<<1, 32>>>(p, 0, 64 + bug); // at_free: out-of-bounds global write 1
    check(cudaFree(p));
    milestone();
}

CASE(at_reset) {
    fill<<<1, 32>>>(zeros<char>(64), 0, 64 + bug); // at_reset: out-of-bounds global write 1
    check(cudaDeviceReset());
    milestone();
}

CASE(at_exit) {
    fill<<<1, 32>>>(zeros<char>(64), 0, 64 + bug); // at_exit: out-of-bounds global write 1
}

CASE(in_a_graph) {
    char *p = zeros<char>(64);
    cudaStream_t stream = new_stream();
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    finish();
    check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    fill<<<1, 32, 0, stream>>>(p, 0, 64 + bug); // in_a_graph: out-of-bounds global write 1
    check(cudaStreamEndCapture(stream, &graph));
    check(cudaGraphInstantiate(&executable, graph));
    check(cudaGraphLaunch(executable, stream));
    EXPECT(fetch(p + 63) == 7);
}

CASE(among_others) {
    char *p = zeros<char>(64), *other = zeros<char>(64);
    bystander<<<1, 1>>>(p); // mark cleared
    finish();
    fill<<<1, 32>>>(p, 0, 64 + bug); // among_others: out-of-bounds global write 1
    for (int i = 0; i < 1500; i++)
        bystander<<<1, 1>>>(other); // mark later
    finish();
}

// The context dies of these.

CASE(unmapped_far) {
    char *p = zeros<char>(64);
    bystander<<<1, 1>>>(p);
    finish();
    long from = bug ? 16 << 20 : 0;
    fill<<<1, 1>>>(p, from, from + 1); // mark unmapped_far
    finish();
}

CASE(unmapped_at_exit) {
    fill<<<1, 1>>>(bug ? nullptr : zeros<char>(1), 0, 1); // mark unmapped_at_exit
}

__global__ void store_word(char *p, Ballast<8> = {}) {
    *(int *)p = 1;
}

CASE(misaligned) {
    store_word<<<1, 1>>>(zeros<char>(64) + bug); // mark misaligned
    finish();
}

// Only the bug uses the pointer.
CASE(freed) {
    View view = {bug, counting<float>(8), zeros<float>(8)};
    check(cudaFree(view.out)); // mark free
    for (int i = 0; i < 3 - 2 * bug; i++)
        copy_view<<<1, 1>>>(0, view); // mark freed
    finish();
}

// The rest have no bug, and try to draw a false report or a hang.

struct Table {
    float *rows[200];
};

__global__ void fill_first_row(Table table) {
    *table.rows[0] = 1;
}

CASE(old_pointer_in_a_table) {
    Table table = {{zeros<float>(1), zeros<float>(1)}};
    check(cudaFree(table.rows[1]));
    fill_first_row<<<1, 1>>>(table);
    EXPECT(fetch(table.rows[0]) == 1);
}

static void churn(cudaStream_t stream, int rounds) {
    for (int i = 0; i < rounds; i++) {
        long size = 1 + i * 7919L % (i % 3 ? 480 : 300000);
        char *p;
        check(cudaMalloc(&p, size));
        check(cudaMemsetAsync(p, 0, size, stream));
        fill<<<1, 32, 0, stream>>>(p, size > 64 ? size - 64 : 0, size);
        if (i % 4 == 0)
            check(cudaStreamSynchronize(stream));
        check(i % 5 ? cudaFree(p) : cudaFreeAsync(p, stream));
    }
    finish();
}

// The first buffers are sparse, and the later ones packed.
CASE(slack_becomes_an_object) {
    char *kept = zeros<char>(100);
    bystander<<<1, 1>>>(kept);
    churn(new_stream(), 400);
}

CASE(threads) {
    std::vector<std::thread> threads;
    for (int i = 0; i < 3; i++)
        threads.emplace_back(churn, i ? cudaStreamPerThread : new_stream(), 100);
    for (std::thread &thread : threads)
        thread.join();
}

CASE(neighbours_keep_their_bytes) {
    use_up_sparse_slots();
    std::vector<char *> buffers;
    for (int i = 0; i < 300; i++)
        buffers.push_back(upload(std::vector<char>(100000 >> i % 2 * 8, 1)));
    for (char *p : buffers)
        bystander<<<1, 1>>>(p);
    for (int i = 0; i < 300; i++)
        EXPECT(fetch(buffers[i] + (100000 >> i % 2 * 8) - 1) == 1);
}

__global__ void wait_for_host(volatile int *flag, Ballast<8> = {}) {
    while (!*flag) {
    }
}

CASE(kernel_waits_for_the_host) {
    int *flag;
    check(cudaMallocHost(&flag, sizeof *flag));
    *flag = 0;
    char *p = zeros<char>(64);
    cudaStream_t waiting = new_stream(), other = new_stream();
    fill<<<1, 1>>>(zeros<char>(1), 0, 1); // loading a kernel may wait for those that run
    finish();
    wait_for_host<<<1, 1, 0, waiting>>>(flag);
    char *late;
    check(cudaMalloc(&late, 64));
    fill<<<1, 32, 0, waiting>>>(late, 0, 64);
    fill<<<1, 32, 0, other>>>(p, 0, 64);
    check(cudaStreamSynchronize(other));
    *(volatile int *)flag = 1;
    EXPECT(fetch(late + 63) == 7);
}

CASE(beside_a_capture) {
    char *p = zeros<char>(64), *q = zeros<char>(64);
    cudaStream_t captured = new_stream(), other = new_stream();
    cudaGraph_t graph;
    size_t nodes = 0;
    finish();
    check(cudaStreamBeginCapture(captured, cudaStreamCaptureModeGlobal));
    fill<<<1, 32, 0, captured>>>(p, 0, 64);
    fill<<<1, 32, 0, other>>>(q, 0, 64);
    check(cudaStreamEndCapture(captured, &graph));
    check(cudaGraphGetNodes(graph, nullptr, &nodes));
    EXPECT(nodes == 1 && fetch(p) == 0 && fetch(q) == 7);
}

__global__ void swap_in_word(char *p, Ballast<8> = {}) {
    unsigned *word = (unsigned *)p, seen = *word, old;
    do {
        old = seen;
        seen = atomicCAS(word, old, (old & ~0xffu) | ((old + 1) & 0xff));
    } while (seen != old);
}

// As libcu++ does for a byte, it writes the three bytes after it back as they were.
CASE(word_wide_atomic) {
    char *p = zeros<char>(1);
    swap_in_word<<<2, 32>>>(p);
    EXPECT(fetch(p) == 64);
}

CASE(after_a_reset) {
    for (int i = 0; i < 2; i++) {
        fill<<<1, 32>>>(zeros<char>(64), 0, 64);
        check(cudaDeviceReset());
    }
}
