#include "memory/stack.h"

#include <alloca.h>
#include <execinfo.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

static volatile unsigned sink;

/* Both lists start in this function, at different places. */
__attribute__((noinline)) static StackId capture_and_compare(void) {
    StackId id = stack_capture();
    void *expected[2 * STACK_MAX_FRAMES], *const *frames;
    int total = backtrace(expected, 2 * STACK_MAX_FRAMES), ours = 0, theirs = 0;
    int count = (int)stack_frames(id, &frames);
    while (ours < count && frames[ours] != __builtin_return_address(0))
        ours++;
    while (theirs < total && expected[theirs] != __builtin_return_address(0))
        theirs++;
    assert_true(ours < count);
    for (; ours < count && theirs < total; ours++, theirs++)
        assert_ptr_equal(frames[ours], expected[theirs]);
    assert_true(theirs == total || count == STACK_MAX_FRAMES);
    return id;
}

/* Each path has its own return addresses, and all end at the same stack pointer. */
__attribute__((noipa)) static StackId descend(unsigned path, int depth) {
    StackId id;
    if (depth == 0) {
        id = capture_and_compare();
    } else if (path % 2) {
        id = descend(path / 2, depth - 1);
        sink += 1;
    } else {
        sink += 2;
        id = descend(path / 2, depth - 1);
        sink *= 3;
    }
    return id;
}

static void equal_stacks_share_an_id_and_others_do_not(void **state) {
    (void)state;
    enum { PATHS = 64 };
    StackId ids[PATHS];
    for (volatile unsigned i = 0; i < 3 * PATHS; i++) {
        StackId id = descend(i % PATHS, 6);
        for (unsigned j = 0; j < i && j < PATHS; j++)
            assert_true((ids[j] == id) == (j == i % PATHS));
        ids[i % PATHS] = id;
    }
}

__attribute__((noipa)) static StackId pad(size_t bytes, size_t more) {
    volatile char *padding = alloca(bytes + 1);
    padding[bytes] = 1;
    StackId id = more ? pad(more, 0) : capture_and_compare();
    sink += padding[bytes];
    return id;
}

static void frames_may_vary_in_size(void **state) {
    (void)state;
    StackId first = STACK_NONE;
    for (volatile size_t i = 0; i < 40; i++) {
        StackId id = pad(16 * (i % 20), 1024 - 16 * (i % 20));
        first = first ? first : id;
        assert_int_equal(id, first);
    }
}

static void a_deep_stack_is_cut_short(void **state) {
    (void)state;
    void *const *frames;
    assert_int_equal(stack_frames(descend(0, 100), &frames), STACK_MAX_FRAMES);
    assert_int_equal(stack_frames(STACK_NONE, &frames), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(equal_stacks_share_an_id_and_others_do_not),
        cmocka_unit_test(frames_may_vary_in_size),
        cmocka_unit_test(a_deep_stack_is_cut_short),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
