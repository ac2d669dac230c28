// What happens around an error. The tests find lines here by their `// mark NAME` comments.
#include "harness.h"

#include <cassert>
#include <csignal>
#include <sys/wait.h>
#include <unistd.h>

namespace demo {

template <class T> __device__ __forceinline__ void store(T *cells, int i, T value) {
    cells[i] = value; // overflow: out-of-bounds global write 4
}

template <class T> __global__ void paint(T value, T *cells, int reach) {
    bool chosen = blockIdx.x == 1 && blockIdx.y == 2 && threadIdx.x == 3 && threadIdx.y == 1;
    if (chosen)
        store(cells, reach, value); // mark caller
}

} // namespace demo

// Never inlined, so that each is a frame of its own in the host stacks.
__attribute__((noinline)) float *make_canvas() {
    float *cells;
    check(cudaMalloc((void **)&cells, 25 * sizeof(float))); // mark allocation
    return cells;
}

__attribute__((noinline)) void drop_canvas(float *cells) {
    check(cudaFree(cells)); // mark free
}

__attribute__((noinline)) void start_painting(float *cells, int reach) {
    demo::paint<<<dim3(2, 3), dim3(4, 2)>>>(1.5f, cells, reach); // mark launch
    check(cudaGetLastError());
}

CASE(overflow) {
    float *cells = make_canvas();
    start_painting(cells, bug ? 27 : 24);
    EXPECT(fetch(cells + 24) == 1.5f);
}

CASE(underflow) {
    start_painting(make_canvas(), -3);
    finish();
}

CASE(stale) {
    float *cells = make_canvas();
    drop_canvas(cells);
    start_painting(cells, 2);
    finish();
}

CASE(no_synchronise) {
    start_painting(make_canvas(), 25);
}

// The handler is older than the first launch, so it runs after any that the launch registers.
CASE(error_in_exit_handler) {
    static float *cells = make_canvas();
    atexit([] { start_painting(cells, 25); });
    start_painting(cells, 0);
}

CASE(crash_after_error) {
    start_painting(make_canvas(), 25);
    cudaDeviceSynchronize();
    raise(SIGKILL);
}

CASE(crash_without_error) {
    start_painting(make_canvas(), 0);
    finish();
    raise(SIGKILL);
}

CASE(exit_without_waiting) {
    start_painting(make_canvas(), 0);
    _exit(0);
}

CASE(own_exit_status) {
    start_painting(make_canvas(), 0);
    finish();
    exit(42);
}

// A poll is so short that the signal often finds the thread inside warpsan.
CASE(exit_from_signal_handler) {
    start_painting(make_canvas(), 0);
    finish();
    signal(SIGALRM, [](int) { exit(42); });
    ualarm(20000, 0);
    for (;;)
        cudaStreamQuery(nullptr);
}

CASE(error_in_child) {
    if (fork() == 0) {
        execl(program_path, program_path, "--bug", "overflow", nullptr);
        _exit(127);
    }
    wait(nullptr);
}

CASE(launch_after_fork) {
    float *cells = make_canvas();
    start_painting(cells, 0);
    finish();
    if (fork() == 0) {
        start_painting(cells, 0);
        _exit(0);
    }
    wait(nullptr);
}

CASE(no_launch) {
    drop_canvas(make_canvas());
}

static void print_status() {
    puts(cudaGetErrorName(cudaDeviceSynchronize()));
}

__global__ void trespass(int *a, ptrdiff_t i, int *out) {
    out[0] = a[i];                      // mark stray_load
    a[i + 1] = -1;                      // mark stray_store
    out[1] = atomicExch(a + i + 2, -1); // mark stray_atomic
    out[2] = a[0];
}

CASE(victim_on_device) {
    int *a = counting(4, 7), *victim = counting(4, 100), *out = counting(3, 50);
    for (int launch = 0; launch < 3; launch++)
        trespass<<<4, 64>>>(a, distance(a, victim), out);
    print_status();
    printf("victim %d %d\n", fetch(victim + 1), fetch(victim + 2));
    printf("loaded %d %d %d\n", fetch(out), fetch(out + 1), fetch(out + 2));
}

__global__ void overwrite(int *a, const ptrdiff_t *where) {
    a[*where] = -1; // mark overwrite
}

// Pinned memory can still be read when the context has died.
CASE(victim_on_host) {
    int *a = zeros(4), *victim;
    check(cudaMallocHost(&victim, sizeof(int)));
    *victim = 100;
    overwrite<<<1, 32>>>(a, boxed(distance(a, victim)));
    print_status();
    printf("victim %d\n", *(volatile int *)victim);
}

__global__ void insist(const int *a) {
    assert(a[0] == 12345);
}

CASE(own_assert) {
    insist<<<1, 1>>>(zeros(1));
    print_status();
}

__global__ void give_up(const int *a) {
    if (a[0] == 0)
        __trap();
}

CASE(own_trap) {
    give_up<<<1, 1>>>(zeros(1));
    print_status();
}

__global__ void greet(const char *name, const int *a) {
    printf("hello %s %d\n", name, a[2]);
}

CASE(own_printf) {
    greet<<<1, 1>>>(upload<char>({'g', 'p', 'u', 0}), counting(3));
    finish();
}
