/* The driver API: memory, linking, launches and graphs. */
#include "device.h"

enum { GRANULE = 2 << 20 };

static const char add_one[] = "red.add.u32 [%out], 1;";

static void map(CUdeviceptr address, CUmemGenericAllocationHandle handle, CUmemAccess_flags flags) {
    OK(cuMemMap(address, GRANULE, 0, handle, 0));
    OK(cuMemSetAccess(address, GRANULE, &(CUmemAccessDesc){{CU_MEM_LOCATION_TYPE_DEVICE, 0}, flags},
                      1));
}

static void one_page_appears_wherever_it_is_mapped(void **state) {
    (void)state;
    const CUdeviceptr wanted = UINT64_C(20) << 41;
    CUdeviceptr base, last = wanted + (UINT64_C(1) << 41) - GRANULE;
    OK(cuMemAddressReserve(&base, UINT64_C(1) << 41, 0, wanted, 0));
    assert_int_equal(base, wanted);
    CUmemAllocationProp properties = {
        .type = CU_MEM_ALLOCATION_TYPE_PINNED,
        .requestedHandleTypes = CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR,
        .location.type = CU_MEM_LOCATION_TYPE_DEVICE,
    };
    CUmemGenericAllocationHandle own, imported;
    OK(cuMemCreate(&own, GRANULE, &properties, 0));
    map(base, own, CU_MEM_ACCESS_FLAGS_PROT_READWRITE);
    OK(cuMemsetD32(base, 40, 1));

    int file;
    OK(cuMemExportToShareableHandle(&file, own, properties.requestedHandleTypes, 0));
    OK(cuMemImportFromShareableHandle(&imported, (void *)(intptr_t)file,
                                      properties.requestedHandleTypes));
    close(file);
    map(last, imported, CU_MEM_ACCESS_FLAGS_PROT_READ);
    OK(cuMemRelease(own));
    OK(cuMemRelease(imported));

    CUfunction function = compile("", add_one);
    OK(launch(function, 1, 2, (void *)base));
    OK(cuMemUnmap(base, GRANULE));
    OK(cuMemcpyDtoH(out, last, 4));
    assert_int_equal(out[0], 42);
    assert_int_equal(cuMemcpyDtoH(out, base, 4), CUDA_ERROR_INVALID_VALUE);
    assert_int_equal(launch(function, 1, 1, (void *)last), CUDA_ERROR_ILLEGAL_ADDRESS);
    OK(cuMemUnmap(last, GRANULE));
    OK(cuMemAddressFree(base, UINT64_C(1) << 41));
}

static void allocations_have_bounds_and_give_their_memory_back(void **state) {
    (void)state;
    size_t before, after, size;
    CUdeviceptr blocks[300], start;
    OK(cuMemGetInfo(&before, NULL));
    for (size_t i = 0; i < COUNT_OF(blocks); i++)
        OK(cuMemAlloc(&blocks[i], 1 + i * i * 31));
    OK(cuMemGetAddressRange(&start, &size, blocks[2] + 124));
    assert_int_equal(start, blocks[2]);
    assert_int_equal(size, 125);
    assert_int_equal(cuMemcpyHtoD(blocks[2], out, 126), CUDA_ERROR_INVALID_VALUE);
    assert_int_equal(cuMemFree(blocks[2] + 1), CUDA_ERROR_INVALID_VALUE);
    for (size_t i = 0; i < COUNT_OF(blocks); i++)
        OK(cuMemFree(blocks[i * 7 % COUNT_OF(blocks)]));
    assert_int_equal(cuMemFree(blocks[0]), CUDA_ERROR_INVALID_VALUE);
    OK(cuMemGetInfo(&after, NULL));
    assert_int_equal(after, before);
    assert_int_equal(cuMemAlloc(&start, SIZE_MAX - 5), CUDA_ERROR_OUT_OF_MEMORY);
}

static void linked_modules_share_symbols(void **state) {
    (void)state;
    char user[] = ".version 8.0\n.target sm_80\n.address_size 64\n.extern .global .u32 total;"
                  ".visible .entry add(.param .u8 a, .param .u32 b) { .reg .b32 r;"
                  "ld.param.u32 r, [b]; red.global.add.u32 [total], r; }";
    char owner[] =
        ".version 8.0\n.target sm_80\n.address_size 64\n.visible .global .u32 total = 5;";
    char errors[128];
    CUjit_option options[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
    CUlinkState link;
    void *image;
    OK(cuLinkCreate(2, options, (void *[]){errors, (void *)sizeof errors}, &link));
    OK(cuLinkAddData(link, CU_JIT_INPUT_PTX, user, sizeof user, "user", 0, NULL, NULL));
    assert_int_equal(cuLinkComplete(link, &image, NULL), CUDA_ERROR_INVALID_PTX);
    assert_non_null(strstr(errors, "total"));
    OK(cuLinkAddData(link, CU_JIT_INPUT_PTX, owner, sizeof owner, "owner", 0, NULL, NULL));
    OK(cuLinkComplete(link, &image, NULL));

    CUlibrary library;
    CUkernel kernel;
    CUdeviceptr total;
    OK(cuLibraryLoadData(&library, image, NULL, NULL, 0, NULL, NULL, 0));
    OK(cuLinkDestroy(link));
    OK(cuLibraryGetKernel(&kernel, library, "add"));
    uint32_t packed[] = {0, 30};
    void *extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, packed, CU_LAUNCH_PARAM_BUFFER_SIZE,
                     &(size_t){sizeof packed}, CU_LAUNCH_PARAM_END};
    OK(cuLaunchKernel((CUfunction)kernel, 1, 1, 1, 2, 1, 1, 0, NULL, NULL, extra));
    OK(cuLibraryGetGlobal(&total, NULL, library, "total"));
    OK(cuMemcpyDtoH(out, total, 4));
    assert_int_equal(out[0], 65);
    OK(cuLibraryUnload(library));
    assert_int_equal(cuLaunchKernel((CUfunction)kernel, 1, 1, 1, 2, 1, 1, 0, NULL, NULL, extra),
                     CUDA_ERROR_INVALID_HANDLE);
}

static void launches_respect_the_limits(void **state) {
    (void)state;
    CUfunction function = compile("", "mov.u32 %r0, %dynamic_smem_size; st.u32 [%out], %r0;");
    void *arguments[] = {&out};
    assert_int_equal(cuLaunchKernel(function, 1, 1, 1, 1025, 1, 1, 0, NULL, arguments, NULL),
                     CUDA_ERROR_INVALID_VALUE);
    assert_int_equal(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 60000, NULL, arguments, NULL),
                     CUDA_ERROR_INVALID_VALUE);
    assert_int_equal(cuLaunchCooperativeKernel(function, 17, 1, 1, 1024, 1, 1, 0, NULL, arguments),
                     CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE);
    OK(cuFuncSetAttribute(function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 60000));
    OK(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 60000, NULL, arguments, NULL));
    assert_int_equal(out[0], 60000);
}

static void a_capture_follows_events_and_runs_only_when_replayed(void **state) {
    (void)state;
    CUfunction function = compile("", add_one);
    CUstream first, second;
    CUevent event;
    OK(cuStreamCreate(&first, 0));
    OK(cuStreamCreate(&second, 0));
    OK(cuEventCreate(&event, 0));
    OK(cuStreamBeginCapture(first, CU_STREAM_CAPTURE_MODE_GLOBAL));
    OK(cuMemsetD32Async((CUdeviceptr)out, 10, 1, first));
    OK(cuEventRecord(event, first));
    OK(cuStreamWaitEvent(second, event, 0));
    OK(cuLaunchKernel(function, 1, 1, 1, 3, 1, 1, 0, second, (void *[]){&out}, NULL));
    OK(cuEventRecord(event, second));
    OK(cuStreamWaitEvent(first, event, 0));
    CUgraph graph;
    OK(cuStreamEndCapture(first, &graph));
    assert_int_equal(out[0], 0);

    size_t roots;
    CUgraphExec replay;
    OK(cuGraphGetRootNodes(graph, NULL, &roots));
    assert_int_equal(roots, 1);
    OK(cuGraphInstantiate(&replay, graph, 0));
    OK(cuGraphDestroy(graph));
    OK(cuGraphLaunch(replay, second));
    assert_int_equal(out[0], 13);
    OK(cuGraphExecDestroy(replay));
}

static void entry_points_follow_the_callers_version(void **state) {
    (void)state;
    void *function;
    OK(cuGetProcAddress("cuMemAlloc", &function, CUDA_VERSION, 0, NULL));
    assert_ptr_equal(function, cuMemAlloc_v2);
    OK(cuGetProcAddress("cuCtxSynchronize", &function, 12000, 0, NULL));
    assert_ptr_equal(function, cuCtxSynchronize);
    OK(cuGetProcAddress("cuCtxSynchronize", &function, 13000, 0, NULL));
    assert_ptr_equal(function, cuCtxSynchronize_v2);
    OK(cuGetProcAddress("cuMem", &function, CUDA_VERSION, 0, NULL));
    assert_null(function);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        DEVICE_TEST(one_page_appears_wherever_it_is_mapped),
        DEVICE_TEST(allocations_have_bounds_and_give_their_memory_back),
        DEVICE_TEST(linked_modules_share_symbols),
        DEVICE_TEST(launches_respect_the_limits),
        DEVICE_TEST(a_capture_follows_events_and_runs_only_when_replayed),
        cmocka_unit_test(entry_points_follow_the_callers_version),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
