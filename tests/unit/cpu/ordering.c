/* Work that waits for the program, and what is queued behind it. */
#include "device.h"

#include <stdatomic.h>

enum { GATE, COUNT, COPY };

static const char wait_then_add[] =
    "spin: ld.volatile.u32 %r0, [%out]; setp.eq.u32 %p0, %r0, 0; @%p0 bra spin;"
    "red.add.u32 [%out+4], 1;";
static const char triple[] = "ld.u32 %r0, [%out+4]; mul.lo.u32 %r0, %r0, 3; st.u32 [%out+4], %r0;";

static void start(CUfunction function, CUstream stream) {
    OK(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, stream, (void *[]){&out}, NULL));
}

static CUstream new_stream(unsigned flags) {
    CUstream stream;
    OK(cuStreamCreate(&stream, flags));
    return stream;
}

static void open_gate(void) {
    atomic_store((_Atomic uint32_t *)&out[GATE], 1);
}

static void a_kernel_may_wait_for_the_thread_that_launched_it(void **state) {
    (void)state;
    CUstream stream = new_stream(0);
    CUevent event;
    OK(cuEventCreate(&event, 0));
    start(compile("", wait_then_add), stream);
    start(compile("", triple), stream);
    OK(cuMemcpyAsync((CUdeviceptr)&out[COPY], (CUdeviceptr)&out[COUNT], 4, stream));
    OK(cuEventRecord(event, stream));
    assert_int_equal(cuStreamQuery(stream), CUDA_ERROR_NOT_READY);
    assert_int_equal(cuStreamQuery(NULL), CUDA_ERROR_NOT_READY);
    assert_int_equal(cuEventQuery(event), CUDA_ERROR_NOT_READY);
    open_gate();
    OK(cuEventSynchronize(event));
    assert_int_equal(out[COPY], 3);
}

static void a_kernel_may_wait_for_a_later_one_in_another_stream(void **state) {
    (void)state;
    start(compile("", wait_then_add), new_stream(0));
    start(compile("", "st.volatile.u32 [%out], 1;"), new_stream(0));
    uint32_t count = 0;
    OK(cuMemcpyDtoH(&count, (CUdeviceptr)&out[COUNT], 4));
    assert_int_equal(count, 1);
}

static void events_order_streams_that_are_otherwise_free(void **state) {
    (void)state;
    CUstream first = new_stream(CU_STREAM_NON_BLOCKING), then = new_stream(CU_STREAM_NON_BLOCKING);
    CUevent event;
    OK(cuEventCreate(&event, 0));
    start(compile("", wait_then_add), first);
    OK(cuEventRecord(event, first));
    OK(cuStreamWaitEvent(then, event, 0));
    start(compile("", triple), then);
    OK(cuEventDestroy(event));
    OK(cuStreamDestroy(first));
    OK(cuStreamSynchronize(NULL));
    open_gate();
    OK(cuStreamSynchronize(then));
    assert_int_equal(out[COUNT], 3);
}

static void wait_on_host(void *gate) {
    while (!atomic_load((_Atomic uint32_t *)gate))
        usleep(100);
}

static void memory_is_freed_after_the_host_function_before_it(void **state) {
    (void)state;
    CUstream stream = new_stream(0);
    CUdeviceptr block;
    OK(cuMemAllocAsync(&block, 4, stream));
    OK(cuLaunchHostFunc(stream, wait_on_host, &out[GATE]));
    OK(cuMemFreeAsync(block, stream));
    OK(cuMemGetAddressRange(NULL, NULL, block));
    open_gate();
    OK(cuCtxSynchronize());
    assert_int_equal(cuMemGetAddressRange(NULL, NULL, block), CUDA_ERROR_NOT_FOUND);
}

static void note_status(CUstream stream, CUresult status, void *place) {
    (void)stream;
    *(CUresult *)place = status;
}

static void a_failure_drops_the_work_behind_it(void **state) {
    (void)state;
    CUstream stream = new_stream(0);
    CUresult seen = CUDA_SUCCESS;
    start(compile("", wait_then_add), stream);
    start(compile("", "trap;"), stream);
    start(compile("", triple), stream);
    OK(cuStreamAddCallback(stream, note_status, &seen, 0));
    open_gate();
    assert_int_equal(cuCtxSynchronize(), CUDA_ERROR_LAUNCH_FAILED);
    assert_int_equal(seen, CUDA_ERROR_LAUNCH_FAILED);
    assert_int_equal(out[COUNT], 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        DEVICE_TEST(a_kernel_may_wait_for_the_thread_that_launched_it),
        DEVICE_TEST(a_kernel_may_wait_for_a_later_one_in_another_stream),
        DEVICE_TEST(events_order_streams_that_are_otherwise_free),
        DEVICE_TEST(memory_is_freed_after_the_host_function_before_it),
        DEVICE_TEST(a_failure_drops_the_work_behind_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
