/* Apart from the other tests, because a process reserves its addresses only once. */
#include "fixture.h"

#define CLASS(n) ((uint64_t)(n) << HEAP_CLASS_SHIFT)

static void without_mapping_everything_is_foreign(void **state) {
    CUdeviceptr address;
    fake_install();
    fake.lacks_mapping = true;
    context = heap_add_context(FAKE_CONTEXT(0), 0);
    assert_non_null(heap_obstacle(context));
    assert_int_not_equal(heap_allocate(context, 1, 1, &address), CUDA_SUCCESS);
    HeapRange stretch = heap_foreign_stretch(CLASS(20));
    assert_true(stretch.base == ADDRESS_LOWEST && stretch.base + stretch.size == ADDRESS_LIMIT);
    close_heap(state);
}

static void a_taken_class_is_passed_over(void **state) {
    fake_install();
    fake.taken_class = 10;
    context = heap_add_context(FAKE_CONTEXT(0), 0);
    use_up_sparse_slots();
    assert_int_equal(allocate(600) >> HEAP_CLASS_SHIFT, 11);
    assert_false(heap_owns(CLASS(10)));
    HeapRange hole = heap_foreign_stretch(CLASS(10) + 5), low = heap_foreign_stretch(1 << 30),
              high = heap_foreign_stretch(0x7f0000000000);
    assert_true(hole.base == CLASS(10) && hole.size == CLASS(1));
    assert_int_equal(low.base + low.size, CLASS(HEAP_FIRST_CLASS));
    assert_true(high.base == CLASS(HEAP_LAST_CLASS + 1) && high.base + high.size == ADDRESS_LIMIT);
    close_heap(state);
}

static void any_word_can_be_looked_up(void **state) {
    (void)state;
    HeapRange range;
    for (int i = 0; i < 100000; i++) {
        uint64_t word = (fake_random() << 33 ^ fake_random()) >> fake_random() % 20;
        assert_false(heap_find(word, &range) && word - range.base > range.size);
        assert_false(heap_find_near(word, &range) && !heap_owns(range.base));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(without_mapping_everything_is_foreign),
        cmocka_unit_test(a_taken_class_is_passed_over),
        cmocka_unit_test(any_word_can_be_looked_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
