#include "launch/arguments.h"
#include "../memory/fixture.h"

static TwinLaunch block;
static uint8_t word_of_root[TWIN_MAX_ROOTS];

/* A kernel with a pointer and a struct of two words, one root, and windows of 4 and 500 bytes. */
static TwinParam params[] = {{.offset = 0, .size = 8}, {.offset = 8, .size = 16}};
static TwinWord words[] = {{0, 0}, {1, 0}, {1, 8}};
static TwinWindow windows[] = {{.span = 4}, {.span = 500}};

static Resolution resolve(TwinRoot root, uint64_t first, uint64_t second, uint64_t third) {
    TwinInfo info = {.params = {params, 2, 2},
                     .words = {words, 3, 3},
                     .roots = {&root, 1, 1},
                     .windows = {windows, 2, 2}};
    uint64_t pair[] = {second, third};
    return arguments_resolve((Viewer){0}, &info, (void *[]){&first, pair}, &block, word_of_root);
}

static void expect_range(int index, uint64_t base, uint64_t size) {
    assert_int_equal(block.ranges[index].base, base);
    assert_int_equal(block.ranges[index].size, size);
}

static const TwinRoot sole = {.candidates = 1, .alignment = 4, .must_be_named = true};

static void an_object_gives_its_bounds_and_windows(void **state) {
    (void)state;
    CUdeviceptr object = allocate(400);
    assert_false(resolve(sole, object + 400, 0, 0).needs_general);
    expect_range(0, object, 400);
    expect_range(1, object, 397);
    expect_range(2, object, 0);
    assert_true(resolve(sole, object + 2, 0, 0).needs_general);
    release(object);
    assert_false(resolve(sole, object, 0, 0).needs_general);
    expect_range(0, object, 0);
    expect_range(1, object, 0);
}

static void a_pointer_outside_names_nothing_but_gets_a_guess(void **state) {
    (void)state;
    CUdeviceptr object = allocate(400);
    assert_true(resolve(sole, object - 4, 0, 0).needs_general);
    expect_range(0, 0, 0);
    expect_range(1, object, 397);
    assert_int_equal(word_of_root[0], HISTORY_NO_WORD);
}

static void exactly_one_candidate_must_point_somewhere(void **state) {
    (void)state;
    TwinRoot root = {.candidates = 3, .suspects = 4, .alignment = 4, .must_be_named = true};
    CUdeviceptr a = allocate(400), b = allocate(800);
    assert_false(resolve(root, 7, b, b + 8).needs_general);
    expect_range(0, b, 800);
    assert_int_equal(word_of_root[0], 1);
    assert_true(resolve(root, a, b, 0).needs_general);
    assert_true(resolve(root, 8, b, a).needs_general);
    root.must_be_named = false;
    assert_false(resolve(root, a, b, 0).needs_general);
    assert_true(resolve(root, a + 1, b, 0).needs_general);
}

static void null_is_named_only_where_it_is_allowed(void **state) {
    (void)state;
    TwinRoot root = sole;
    assert_true(resolve(root, 0, 0, 0).needs_general);
    root.may_be_null = true;
    assert_false(resolve(root, 0, 0, 0).needs_general);
    expect_range(1, 0, 0);
}

static void foreign_memory_names_its_side_of_the_heap(void **state) {
    (void)state;
    fake.managed = 0x7f1234560000;
    Resolution resolution = resolve(sole, fake.managed, 0, 0);
    assert_true(!resolution.needs_general && resolution.foreign == FOREIGN_MANAGED);
    uint64_t above = (uint64_t)(HEAP_LAST_CLASS + 1) << HEAP_CLASS_SHIFT;
    expect_range(0, above, ADDRESS_LIMIT - above);
    assert_true(resolve(sole, fake.managed + 4096, 0, 0).needs_general);
}

static void a_packed_buffer_must_hold_every_parameter(void **state) {
    (void)state;
    TwinInfo info = {.params = {params, 2, 2}};
    char buffer[24];
    size_t size = sizeof buffer;
    void *arguments[2];
    void *extra[] = {CU_LAUNCH_PARAM_BUFFER_SIZE, &size, CU_LAUNCH_PARAM_BUFFER_POINTER, buffer,
                     CU_LAUNCH_PARAM_END};
    assert_true(arguments_unpack(&info, extra, arguments));
    assert_ptr_equal(arguments[1], buffer + 8);
    assert_false(arguments_unpack(&info, extra + 2, arguments));
    size--;
    assert_false(arguments_unpack(&info, extra, arguments));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        HEAP_TEST(an_object_gives_its_bounds_and_windows),
        HEAP_TEST(a_pointer_outside_names_nothing_but_gets_a_guess),
        HEAP_TEST(exactly_one_candidate_must_point_somewhere),
        HEAP_TEST(null_is_named_only_where_it_is_allowed),
        HEAP_TEST(foreign_memory_names_its_side_of_the_heap),
        HEAP_TEST(a_packed_buffer_must_hold_every_parameter),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
