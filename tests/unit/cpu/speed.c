/* A naive matrix product, as nvcc compiles it but not unrolled. Prints the interpreter's speed. */
#include "device.h"

#include <time.h>

enum { N = 512, LOOP_INSTRUCTIONS = 8 };

/* A, B and the product lie one after another, and each has 2^20 bytes. */
static const char product[] = "shr.u32 %r0, %me, 9; and.b32 %r1, %me, 511;"
                              "mad.wide.u32 %d0, %r0, 2048, %out; mad.wide.u32 %d1, %r1, 4, %out;"
                              "mov.f32 %r2, 0.0; mov.u32 %r3, 512;"
                              "loop: ld.global.f32 %r4, [%d0]; ld.global.f32 %r5, [%d1+1048576];"
                              "fma.rn.f32 %r2, %r4, %r5, %r2;"
                              "add.s64 %d0, %d0, 4; add.s64 %d1, %d1, 2048; add.s32 %r3, %r3, -1;"
                              "setp.ne.s32 %p0, %r3, 0; @%p0 bra loop;"
                              "st.global.f32 [%mine+2097152], %r2;";

static double seconds(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void multiplies_matrices(void **state) {
    (void)state;
    float(*matrices)[N][N];
    OK(cuMemAllocManaged((CUdeviceptr *)&matrices, 3 * sizeof *matrices, CU_MEM_ATTACH_GLOBAL));
    for (int i = 0; i < N * N; i++) {
        matrices[0][i / N][i % N] = (float)(i % 7);
        matrices[1][i / N][i % N] = (float)(i % 5);
    }
    CUfunction function = compile("", product);
    double busy = seconds(CLOCK_PROCESS_CPUTIME_ID), elapsed = seconds(CLOCK_MONOTONIC);
    OK(launch(function, N * N / 256, 256, matrices));
    double millions = 1e-6 * N * N * N * LOOP_INSTRUCTIONS;
    print_message("million thread-instructions a second: %.0f for each core, %.0f in all\n",
                  millions / (seconds(CLOCK_PROCESS_CPUTIME_ID) - busy),
                  millions / (seconds(CLOCK_MONOTONIC) - elapsed));

    for (int i = 0; i < N * N; i += 101) {
        float sum = 0;
        for (int k = 0; k < N; k++)
            sum += matrices[0][i / N][k] * matrices[1][k][i % N];
        assert_true(matrices[2][i / N][i % N] == sum);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {DEVICE_TEST(multiplies_matrices)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
