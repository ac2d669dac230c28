#include "memory/ipc.h"
#include "fixture.h"

#include <sys/wait.h>

typedef struct Offer {
    CUipcMemHandle live, freed;
    uint64_t backing, start;
} Offer;

static void import(int from) {
    Offer offer;
    CUdeviceptr address, again;
    HeapRange range;
    CUresult result;
    assert_int_equal(read(from, &offer, sizeof offer), sizeof offer);
    assert_int_equal(ipc_open(context, &offer.freed, 1, &address), CUDA_ERROR_INVALID_HANDLE);
    assert_int_equal(ipc_open(context, &offer.live, 1, &address), CUDA_SUCCESS);
    assert_int_equal(fake_mapping(address)->backing->number, offer.backing);
    assert_int_equal(address - fake_mapping(address)->address, offer.start);
    assert_true(heap_find(address, &range) && range.base == address && range.size == 1234);
    assert_int_equal(heap_free(address, 2, &result), HEAP_NOT_AN_OBJECT);

    assert_int_equal(ipc_open(context, &offer.live, 1, &again), CUDA_SUCCESS);
    assert_int_equal(again, address);
    assert_true(ipc_close(address, 2) == CUDA_SUCCESS && fake_mapping(address));
    assert_true(ipc_close(address, 2) == CUDA_SUCCESS && !fake_mapping(address));
    assert_int_equal(ipc_close(address, 2), CUDA_ERROR_INVALID_VALUE);
}

static void another_process_gets_the_same_memory_and_bounds(void **state) {
    (void)state;
    int channel[2], status;
    assert_int_equal(pipe(channel), 0);
    pid_t child = fork();
    if (child == 0) {
        setenv("CMOCKA_TEST_ABORT", "1", 1);
        close(channel[1]);
        import(channel[0]);
        _exit(0);
    }
    CUdeviceptr first = allocate(5000), shared = allocate(1234), own;
    Offer offer = {.backing = fake_mapping(shared)->backing->number, .start = shared % HEAP_PAGE};
    assert_int_equal(ipc_export(shared + 100, &offer.live), CUDA_SUCCESS);
    assert_int_equal(ipc_export(first, &offer.freed), CUDA_SUCCESS);
    release(first);
    assert_true(ipc_is_ours(&offer.live) && !ipc_is_ours(&(CUipcMemHandle){0}));
    assert_int_equal(ipc_export(first, &(CUipcMemHandle){0}), CUDA_ERROR_INVALID_VALUE);
    assert_int_equal(ipc_open(context, &offer.live, 1, &own), CUDA_ERROR_INVALID_CONTEXT);
    assert_int_equal(write(channel[1], &offer, sizeof offer), sizeof offer);
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {HEAP_TEST(another_process_gets_the_same_memory_and_bounds)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
