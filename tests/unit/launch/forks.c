/* Forks and exits that find a lock held outside any CUDA call. */
#include "launch/annotations/declare.h"
#include "launch/faults/faults.h"

#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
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

/* A program may declare a pool of host memory, and fork, before it uses CUDA. */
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

/* As from a signal handler, during a declaration or a test's checkpoint. */
static void exit_waits_for_no_lock_of_its_own_thread(void **state) {
    (void)state;
    pid_t child = fork();
    if (child == 0) {
        alarm(10);
        faults_watch();
        context_lock_all();
        exit(0);
    }
    int status = 0;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(exit_waits_for_no_lock_of_its_own_thread),
        cmocka_unit_test(a_child_inherits_no_held_lock),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
