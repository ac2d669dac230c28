/* A program may declare a pool of host memory, and fork, before it uses CUDA. */
#include "launch/annotations/declare.h"

#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <sys/wait.h>
#include <unistd.h>
#include <warpsan.h>

#include <cmocka.h>

static _Atomic bool is_done;

static void use_pool(size_t size) {
    static const int requests[] = {WARPSAN_ALLOC, WARPSAN_NAME, WARPSAN_FREE};
    for (size_t i = 0; i < sizeof requests / sizeof *requests; i++)
        declare((Declaration){.request = requests[i],
                              .address = UINT64_C(0x7f0000000000) + size,
                              .size = size,
                              .detail = "a name",
                              .flags = WARPSAN_MAY_BE_UNKNOWN});
}

static void *keep_using_pool(void *unused) {
    while (!is_done) {
        use_pool(0);
        use_pool(64);
    }
    return unused;
}

static void a_child_inherits_no_held_lock(void **state) {
    (void)state;
    pthread_t thread;
    use_pool(64);
    assert_int_equal(pthread_create(&thread, NULL, keep_using_pool, NULL), 0);
    int status = 0;
    for (int round = 0; round < 200 && !status; round++) {
        pid_t child = fork();
        if (child == 0) {
            alarm(10);
            use_pool(0);
            use_pool(128);
            _exit(0);
        }
        assert_int_equal(waitpid(child, &status, 0), child);
    }
    is_done = true;
    pthread_join(thread, NULL);
    assert_int_equal(status, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_child_inherits_no_held_lock)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
