/* What a real device seldom shows: a stream of warpsan's that is stuck, and what the checks cost.
 */
#include "launch/unchecked/unchecked.h"
#include "../memory/fake_driver.h"
#include "launch/host/allocate.h"
#include "launch/teardown.h"
#include "launch/unchecked/painter.h"
#include "memory/slack.h"
#include "report/channel.h"

#define UNCHECKED_TEST(test) cmocka_unit_test_setup_teardown(test, start, stop)

/* Mapped memory cannot be touched, so each paint is kept as its address and source. */
static struct {
    struct {
        uint64_t address, bytes;
        const void *source;
    } paints[4096];
    unsigned paint_count, reads, read_us;
    bool is_stuck, is_damaged;
} copies;

static CUresult copy(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
    (void)stream;
    uint64_t zone = heap_owns(to) ? to : from;
    assert_true(fake_mapping(zone) && fake_mapping(zone) == fake_mapping(zone + bytes - 1));
    unsigned i = 0;
    while (i < copies.paint_count && copies.paints[i].address != zone)
        i++;
    if (zone == to) {
        assert_true(i < COUNT_OF(copies.paints));
        copies.paint_count += i == copies.paint_count;
        copies.paints[i].address = to;
        copies.paints[i].bytes = bytes;
        copies.paints[i].source = (const void *)from;
        return CUDA_SUCCESS;
    }
    assert_true(i < copies.paint_count);
    if (!copies.is_stuck)
        memcpy((void *)to, copies.paints[i].source, bytes);
    *(unsigned char *)to ^= (char)copies.is_damaged;
    copies.reads++;
    for (int64_t end = painter_clock_us() + copies.read_us; painter_clock_us() < end;)
        continue;
    return CUDA_SUCCESS;
}

static CUresult query(CUstream stream) {
    return stream && copies.is_stuck ? CUDA_ERROR_NOT_READY : CUDA_SUCCESS;
}

static int start(void **state) {
    (void)state;
    fake_install();
    memset(&copies, 0, sizeof copies);
    driver.cuMemcpyAsync = copy;
    driver.cuStreamQuery = query;
    return 0;
}

static CUresult destroy_context(CUcontext context) {
    return context ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

static int stop(void **state) {
    (void)state;
    copies.read_us = 0;
    teardown_destroy(destroy_context, FAKE_CONTEXT(0));
    assert_false(slack_is_in_use());
    assert_int_equal(fake.depth, 0);
    return 0;
}

static CUdeviceptr allocate(size_t size) {
    CUdeviceptr address = 0;
    assert_int_equal(allocate_linear(&address, size), CUDA_SUCCESS);
    return address;
}

static void launch_with(CUdeviceptr address) {
    Object object;
    assert_true(objects_find(address, &object));
    UncheckedLaunch launch = {.buffer_count = 1,
                              .buffers = {{object.base, object.size, object.serial, 1, false}}};
    unchecked_starting(&launch, 1, context_of_stream(NULL));
    unchecked_started(&launch, 1, context_of_stream(NULL), NULL, CUDA_SUCCESS);
}

static void wait_for_context(void) {
    unchecked_waiting();
    unchecked_waited(UNCHECKED_CONTEXT_WAITED, NULL, NULL);
}

static uint64_t errors(void) {
    return report_channel_status()->errors;
}

static void nothing_is_copied_without_a_new_unchecked_launch(void **state) {
    (void)state;
    CUdeviceptr buffer = allocate(100);
    wait_for_context();
    assert_int_equal(allocate_free(allocate(100)), CUDA_SUCCESS);
    assert_true(copies.paint_count == 0 && fake.waits == 1);
    launch_with(buffer);
    assert_true(copies.paint_count == 2 && copies.reads == 0 && fake.waits == 1);
    wait_for_context();
    wait_for_context();
    assert_int_equal(allocate_free(buffer), CUDA_SUCCESS);
    assert_true(copies.reads == 2 && fake.waits == 2);
}

static uint64_t physical(uint64_t address) {
    const FakeMapping *mapping = fake_mapping(address);
    return (mapping->backing->number << 32) + (address - mapping->address);
}

static void no_redzone_overlaps_an_object_or_another(void **state) {
    (void)state;
    enum { COUNT = 400 };
    static HeapRange ranges[COUNT];
    size_t count = 0;
    for (int i = 0; i < COUNT; i++) {
        uint64_t size = (UINT64_C(512) << fake_random() % 13) - 16 * (fake_random() % 4);
        Object object;
        assert_true(objects_find(allocate(size), &object));
        Slack slack = slack_around(&object);
        assert_true(slack.after > 0 || size % HEAP_PAGE == 0);
        uint64_t first = object.base - slack.before, bytes = slack.before + size + slack.after;
        assert_ptr_equal(fake_mapping(first), fake_mapping(first + bytes - 1));
        ranges[count++] = (HeapRange){.base = physical(first), .size = bytes};
    }
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j < count; j++)
            assert_true(i == j || ranges[j].base - ranges[i].base >= ranges[i].size);
}

static void a_stuck_stream_neither_blocks_nor_accuses(void **state) {
    (void)state;
    uint64_t before = errors();
    CUdeviceptr buffer = allocate(100), other = allocate(100);
    launch_with(buffer);
    copies.is_stuck = true;
    for (int i = 0; i < 100; i++) {
        wait_for_context();
        launch_with(buffer);
    }
    assert_true(copies.reads == 4 && errors() == before);

    /* The stuck copies still name the buffer, so it stays mapped until they have arrived. */
    assert_int_equal(allocate_free_async(NULL, other, NULL), CUDA_SUCCESS);
    heap_collect();
    assert_non_null(fake_mapping(other));
    copies.is_stuck = false;
    wait_for_context();
    heap_collect();
    assert_null(fake_mapping(other));

    copies.is_damaged = true;
    launch_with(buffer);
    assert_int_equal(allocate_free(buffer), CUDA_SUCCESS);
    assert_int_equal(errors(), before + 1);
}

static void checks_at_waits_keep_to_their_budget(void **state) {
    (void)state;
    CUdeviceptr buffer = allocate(100);
    copies.read_us = 1000;
    int64_t began = painter_clock_us();
    for (int i = 0; i < 2000; i++) {
        launch_with(buffer);
        wait_for_context();
    }
    int64_t allowed_us = 20000 + (painter_clock_us() - began) / 50 + INT64_C(2) * copies.read_us;
    assert_in_range(copies.reads, 2, (uint64_t)allowed_us / copies.read_us);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        UNCHECKED_TEST(nothing_is_copied_without_a_new_unchecked_launch),
        UNCHECKED_TEST(no_redzone_overlaps_an_object_or_another),
        UNCHECKED_TEST(a_stuck_stream_neither_blocks_nor_accuses),
        UNCHECKED_TEST(checks_at_waits_keep_to_their_budget),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
