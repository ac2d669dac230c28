/* Demangling, escaping, patterns, source lines, and telling the toolkit's code from the user's. */
#include "base/toolkit.h"
#include "base/vec.h"
#include "report/demangle.h"
#include "report/escape.h"
#include "report/pattern.h"
#include "report/selection.h"
#include "report/source.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>

static void demangles_only_mangled_names(void **state) {
    (void)state;
    Arena arena = {0};
    assert_string_equal(report_demangle(&arena, "_Z5scalePfi"), "scale(float*, int)");
    assert_string_equal(report_demangle(&arena, "_ZN1m1fB2v1B3cw5Ei"), "m::f(int)");
    assert_string_equal(report_demangle(&arena, "f"), "f");
    assert_string_equal(report_demangle(&arena, "_Z99broken"), "_Z99broken");
    assert_null(report_demangle(&arena, NULL));
    arena_free(&arena);
}

static void assert_adds(void (*add)(Text *, const char *), const char *in, const char *expected) {
    Text text = {0};
    add(&text, in);
    assert_string_equal(text.bytes, expected);
    text_free(&text);
}

static void keeps_text_as_text(void **state) {
    (void)state;
    assert_adds(report_add_printable, "größe\t%s 😀", "größe %s 😀");
    assert_adds(report_add_printable, "\033[2J\n\xc2\x9b", "\\x1b[2J\\x0a\\xc2\\x9b");
    assert_adds(report_add_printable, "\xe9t\xc0\xaf\xed\xa0\x80\xe2\x82",
                "\\xe9t\\xc0\\xaf\\xed\\xa0\\x80\\xe2\\x82");
    assert_adds(report_add_utf8, "\xe9t\n", "\xef\xbf\xbdt\n");
}

static void shortens_only_long_names(void **state) {
    (void)state;
    Text name = {0};
    text_format(&name, "void sort<Policy<%0200d>, int>(Pair<int>*)", 0);
    assert_adds(report_add_name, name.bytes, "void sort<...>(Pair<...>*)");
    assert_adds(report_add_name, "void fill<int>(int*)", "void fill<int>(int*)");
    text_free(&name);
}

static const char *line_of(Arena *arena, const char *contents, uint32_t line) {
    char path[] = "/tmp/warpsan-source-XXXXXX";
    int file = mkstemp(path);
    assert_int_equal(write(file, contents, strlen(contents)), strlen(contents));
    close(file);
    const char *text = report_source_line(arena, path, line);
    unlink(path);
    return text;
}

static void reads_source_lines(void **state) {
    (void)state;
    Arena arena = {0};
    assert_string_equal(line_of(&arena, "one\n\t two \nthree", 2), "two");
    assert_string_equal(line_of(&arena, "one\r\ntwo\r\nthree", 3), "three");
    assert_string_equal(line_of(&arena, "one\rtwo\rthree\r", 2), "two");
    assert_string_equal(line_of(&arena, "\xef\xbb\xbfone\n", 1), "one");
    assert_null(line_of(&arena, "one\n", 2));
    assert_null(line_of(&arena, "", 1));
    assert_null(report_source_line(&arena, "/dev/zero", 1));
    assert_null(report_source_line(&arena, "/", 1));
    const char *cut = line_of(&arena, arena_format(&arena, "%0199déé", 0), 1);
    assert_string_equal(cut, arena_format(&arena, "%0199d...", 0));
    arena_free(&arena);
}

static void recognises_toolkit_files(void **state) {
    (void)state;
    static const char *const toolkit[] = {
        "/usr/local/cuda/bin/../targets/x86_64-linux/include/device_atomic_functions.hpp",
        "/opt/conda/envs/x/targets/sbsa-linux/include/anything.h",
        "/usr/include/sm_32_intrinsics.hpp",
        "/usr/include/crt/mma.hpp",
        "/usr/include/cuda/atomic",
        "/usr/include/thrust/fill.h",
        "/opt/sdk/include/cccl/cuda/std/__atomic/types/base.h",
        "/build/_deps/cccl-src/cub/cub/agent/agent_reduce.cuh",
        "/venv/lib/python3.12/site-packages/nvidia/cu13/include/mma.h",
        "/venv/lib/python3.12/site-packages/triton/language/standard.py",
        "/venv/lib/python3.12/site-packages/torch/include/ATen/core/TensorAccessor.h",
        "cuda_fp16.hpp",
        "/tmp/tmpxft_00001_00000000-6_app.cudafe1.stub.c",
    };
    static const char *const own[] = {
        "/home/me/cuda/include/kernels.cuh",
        "/home/me/cuda/scale.cu",
        "/home/me/thrust/helpers.h",
        "/home/me/cub/mine.cuh",
        "/src/include/cuda/kernels.cuh",
        "/src/include/math_functions.hpp",
        "/src/cuda_utils.h",
        "/src/triton/softmax.py",
        "/venv/lib/python3.12/site-packages/torchvision/ops.py",
        "/src/cooperative_groups/reduce.cu",
        "",
    };
    for (size_t index = 0; index < COUNT_OF(toolkit); index++)
        if (!toolkit_owns_file(toolkit[index]))
            fail_msg("%s was taken for the user's", toolkit[index]);
    for (size_t index = 0; index < COUNT_OF(own); index++)
        if (toolkit_owns_file(own[index]))
            fail_msg("%s was taken for the toolkit's", own[index]);
}

static void recognises_toolkit_functions(void **state) {
    (void)state;
    assert_true(toolkit_owns_function("cudaMalloc"));
    assert_true(toolkit_owns_function("cudaMallocPitch_v2"));
    assert_true(toolkit_owns_function("libcudart_static_0a1b"));
    assert_true(toolkit_owns_function("cudaError cudaMalloc<int>(int**, unsigned long)"));
    assert_true(toolkit_owns_function("void thrust::fill<int*>(int*, int*)"));
    assert_false(toolkit_owns_function("cudaCheck(int)"));
    assert_false(toolkit_owns_function("solve(thrust::device_ptr<int>)"));
    assert_false(toolkit_owns_function("main"));
}

static void recognises_scripts_that_only_pass_calls_on(void **state) {
    (void)state;
    assert_true(toolkit_owns_script("/usr/lib/python3/dist-packages/_pytest/runner.py"));
    assert_true(toolkit_owns_script("/usr/lib64/python3.12/threading.py"));
    assert_true(toolkit_owns_script("/usr/lib/python3.12/concurrent/futures/thread.py"));
    assert_true(toolkit_owns_script("<frozen runpy>"));
    assert_true(toolkit_owns_script("/home/me/.triton/cache/X/__triton_launcher.cpython-312.so"));
    assert_false(toolkit_owns_script("/usr/lib/python3.12/site-packages/transformers/llama.py"));
    assert_false(toolkit_owns_script("/usr/lib/python3.12/site-packages/extension.so"));
    assert_false(toolkit_owns_script("/home/me/warpsan/train.py"));
    assert_false(toolkit_owns_script("<string>"));
}

static void bounds_each_alternative_of_a_pattern(void **state) {
    (void)state;
    Text list = {0};
    for (int index = 0; index < 500; index++)
        text_format(&list, "%s^k%d$", index ? "|" : "", index);
    assert_true(report_pattern_occurs(list.bytes, "k499"));
    assert_false(report_pattern_occurs(list.bytes, "k500"));
    text_free(&list);
    assert_true(report_pattern_is_all_of("a|a(b|c)[|]\\||b", "ac||"));
    assert_false(report_pattern_is_all_of("a|b", "ab"));
    assert_true(report_pattern_is_all_of("[[:alpha:]\\d]+\\d", "a12"));
    assert_true(report_pattern_occurs("a|", "b"));
    assert_false(report_pattern_occurs("a|(", "a"));
    assert_false(report_pattern_is_valid("a|b{9999}{9999}"));
}

static void a_comma_at_the_end_hides_no_later_filter(void **state) {
    (void)state;
    assert_true(report_kernel_filter_check("kns=a,", &(Error){0}));
    assert_true(report_kernel_filters_match("kns=a,\nkns=b\n", "b"));
    assert_true(report_process_filters_match("a,\nb\n", "b"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(demangles_only_mangled_names),
        cmocka_unit_test(keeps_text_as_text),
        cmocka_unit_test(shortens_only_long_names),
        cmocka_unit_test(bounds_each_alternative_of_a_pattern),
        cmocka_unit_test(a_comma_at_the_end_hides_no_later_filter),
        cmocka_unit_test(reads_source_lines),
        cmocka_unit_test(recognises_toolkit_files),
        cmocka_unit_test(recognises_toolkit_functions),
        cmocka_unit_test(recognises_scripts_that_only_pass_calls_on),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
