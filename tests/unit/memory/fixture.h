/* A heap with one context, which must give everything back when the test ends. */
#ifndef WARPSAN_TESTS_MEMORY_FIXTURE_H
#define WARPSAN_TESTS_MEMORY_FIXTURE_H

#include "fake_driver.h"

#define HEAP_TEST(test) cmocka_unit_test_setup_teardown(test, open_heap, close_heap)

static HeapContext *context;

static inline void drop(HeapContext *dropped) {
    heap_freeze();
    heap_drop_context(dropped, false, STACK_NONE);
    heap_thaw();
}

static inline int open_heap(void **state) {
    (void)state;
    fake_install();
    context = heap_add_context(FAKE_CONTEXT(0), 0);
    return 0;
}

static inline int close_heap(void **state) {
    (void)state;
    drop(context);
    assert_int_equal(fake.physical, 0);
    assert_int_equal(fake.mapping_count, 0);
    assert_int_equal(fake.depth, 0);
    return 0;
}

static inline CUdeviceptr allocate(uint64_t size) {
    CUdeviceptr address = 0;
    assert_int_equal(heap_allocate(context, size, 1, &address), CUDA_SUCCESS);
    return address;
}

static inline void release(CUdeviceptr address) {
    CUresult result = CUDA_ERROR_UNKNOWN;
    assert_int_equal(heap_free(address, 2, &result), HEAP_FREED);
    assert_int_equal(result, CUDA_SUCCESS);
}

static inline void use_up_sparse_slots(void) {
    for (int i = 0; i < HEAP_SPARSE_OBJECTS; i++)
        release(allocate(1));
}

#endif
