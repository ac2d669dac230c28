/* Runs PTX on the software device, through its driver API. */
#ifndef WARPSAN_TESTS_CPU_DEVICE_H
#define WARPSAN_TESTS_CPU_DEVICE_H

#include "base/text.h"
#include "base/vec.h"

#include <cuda.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

#define OK(call) assert_int_equal((call), CUDA_SUCCESS)
#define DEVICE_TEST(name) cmocka_unit_test_setup_teardown(name, open_device, close_device)

enum { OUT_WORDS = 4096 };

/* Managed memory that every kernel gets as its argument. It starts as zeros. */
static uint32_t *out;
static CUcontext context;

static inline int open_device(void **state) {
    (void)state;
    OK(cuInit(0));
    OK(cuCtxCreate(&context, NULL, 0, 0));
    OK(cuMemAllocManaged((CUdeviceptr *)&out, OUT_WORDS * sizeof *out, CU_MEM_ATTACH_GLOBAL));
    memset(out, 0, OUT_WORDS * sizeof *out);
    return 0;
}

static inline int close_device(void **state) {
    (void)state;
    return (int)cuCtxDestroy(context);
}

/* The body finds `out` in %out, the thread's index in the grid in %me, and the address of
 * out[%me] in %mine. */
static inline CUfunction compile(const char *declarations, const char *body) {
    Text text = {0};
    text_format(&text,
                ".version 8.7\n.target sm_90\n.address_size 64\n%s\n"
                ".visible .entry test(.param .u64 argument) {\n"
                ".reg .pred %%p<8>; .reg .b16 %%h<8>; .reg .b32 %%r<16>, %%me;\n"
                ".reg .b64 %%d<8>, %%out, %%mine;\n"
                "ld.param.u64 %%out, [argument];\n"
                "mov.u32 %%r0, %%ctaid.x; mov.u32 %%r1, %%ntid.x; mov.u32 %%r2, %%tid.x;\n"
                "mad.lo.u32 %%me, %%r0, %%r1, %%r2; mad.wide.u32 %%mine, %%me, 4, %%out;\n"
                "%s\nret;\n}\n",
                declarations, body);
    CUmodule module;
    CUfunction function;
    OK(cuModuleLoadData(&module, text.bytes));
    OK(cuModuleGetFunction(&function, module, "test"));
    text_free(&text);
    return function;
}

static inline CUresult launch(CUfunction function, unsigned blocks, unsigned threads,
                              void *argument) {
    OK(cuLaunchKernel(function, blocks, 1, 1, threads, 1, 1, 0, NULL, (void *[]){&argument}, NULL));
    return cuCtxSynchronize();
}

static inline CUresult run(const char *declarations, const char *body, unsigned blocks,
                           unsigned threads) {
    return launch(compile(declarations, body), blocks, threads, out);
}

/* Runs `work` in a child process. Returns its exit status, and all that it printed. */
static inline int run_apart(void (*work)(void), char *printed, size_t size) {
    FILE *log = tmpfile();
    assert_non_null(log);
    fflush(NULL);
    pid_t child = fork();
    if (!child) {
        dup2(fileno(log), STDOUT_FILENO);
        dup2(fileno(log), STDERR_FILENO);
        work();
        fflush(NULL);
        _exit(0);
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(fseek(log, 0, SEEK_SET), 0);
    printed[fread(printed, 1, size - 1, log)] = '\0';
    fclose(log);
    assert_true(WIFEXITED(status));
    return WEXITSTATUS(status);
}

#endif
