/* What the twins of small kernels check, leave out and refuse. */
#include "../analysis/kernels.h"
#include "instrument/instrument.h"

typedef struct Built {
    const char *ptx; /* NULL if it was refused */
    TwinInfo info;
    Error error;
} Built;

static Built build(const char *declarations, const char *body, TwinOptions options) {
    Built built = {0};
    Text ptx = {0};
    if (instrument_kernel(&arena, read_kernel(declarations, body), "k", &options, &ptx, &built.info,
                          &built.error)) {
        built.ptx = arena_string(&arena, ptx.bytes, ptx.length);
        read_module(built.ptx);
    }
    text_free(&ptx);
    return built;
}

static uint32_t sites(const char *declarations, const char *body, TwinOptions options) {
    Built built = build(declarations, body, options);
    assert_non_null(built.ptx);
    return built.info.sites.count;
}

static const TwinOptions plain = {0};

static void drops_only_what_cannot_stray(void **state) {
    (void)state;
    const char *array = ".shared .align 4 .b8 s[256];";
    const char *by_thread = "mov.u32 r1, %tid.x; mov.u32 r2, s; mad.lo.u32 r3, r1, 4, r2;"
                            "st.shared.u32 [r3], 0;";
    assert_int_equal(sites(array, "st.shared.u32 [s+252], 0;", plain), 0);
    assert_int_equal(sites(array, "st.shared.u32 [s+256], 0;", plain), 1);
    assert_int_equal(sites(array, "st.shared.u32 [s+2], 0;", plain), 1);
    assert_int_equal(sites(array, by_thread, plain), 1);
    assert_int_equal(sites(array, by_thread, (TwinOptions){.block = {65, 1, 1}}), 1);
    Built fitted = build(array, by_thread, (TwinOptions){.block = {64, 1, 1}});
    assert_int_equal(fitted.info.sites.count, 0);
    assert_true(fitted.info.needs_block);
}

static void drops_a_tree_reduction_that_fits_its_block(void **state) {
    (void)state;
    const char *array = ".shared .align 4 .b8 s[256];";
    const char *tree = "mov.u32 r0, %tid.x; mov.u32 r1, %ntid.x; mov.u32 r2, s; shr.u32 r1, r1, 1;"
                       "again: setp.ge.s32 q, r0, r1; @q bra idle; add.s32 r3, r0, r1;"
                       "mad.lo.s32 r4, r3, 4, r2; st.shared.u32 [r4], 0;"
                       "idle: shr.u32 r1, r1, 1; setp.ne.s32 q, r1, 0; @q bra again;";
    assert_int_equal(sites(array, tree, (TwinOptions){.block = {64, 1, 1}}), 0);
    assert_int_equal(sites(array, tree, (TwinOptions){.block = {66, 1, 1}}), 1);
}

/* Whether the load of b[n] comes before the test of an index that is loaded from a[n]. */
static bool loads_value_early(const char *between) {
    const char *body =
        arena_format(&arena,
                     "mad.wide.s32 x0, n, 4, a; mad.wide.s32 x1, n, 2, b; ld.global.u32 r1, [x0];"
                     "mad.wide.s32 x2, r1, 4, c; ld.global.u32 r2, [x2]; %s ld.global.u16 r3, [x1];"
                     "add.s32 r2, r2, r3; st.global.u32 [x0], r2;",
                     between);
    const char *ptx = strstr(build("", body, plain).ptx, ".entry");
    return strstr(ptx, "ld.global.u16") < strstr(ptx, "ld.global.u32 r2");
}

static void keeps_independent_loads_together(void **state) {
    (void)state;
    assert_true(loads_value_early(""));
    assert_false(loads_value_early("st.global.u32 [x2], 0;"));
}

static TwinIndexing indexing_of(const char *address) {
    const char *body = arena_format(&arena, "%s st.global.u32 [x0+8], 0;", address);
    TwinInfo info = build("", body, plain).info;
    return info.windows.count ? info.windows.items[0].indexing : (TwinIndexing){0};
}

static void tests_an_index_only_where_it_decides_the_address(void **state) {
    (void)state;
    TwinIndexing found = indexing_of("mul.wide.s32 x1, n, 12; add.s64 x0, x1, a;");
    assert_true(found.stride == 12 && found.offset == 8 && found.is_signed);
    found = indexing_of("cvt.u64.u32 x1, n; add.s64 x1, x1, -3; shl.b64 x1, x1, 2;"
                        "cvta.to.global.u64 x2, a; add.s64 x0, x2, x1;");
    assert_true(found.stride == 4 && found.offset == -4 && !found.is_signed);
    assert_int_equal(indexing_of("mad.wide.s32 x0, n, 4, a; mad.wide.s32 x0, n, 4, x0;").stride, 0);
    assert_int_equal(indexing_of("mad.wide.s32 x0, n, -4, a;").stride, 0);
    assert_int_equal(indexing_of("mov.u64 x0, a; @p mad.wide.s32 x0, n, 4, a;").stride, 0);
}

static void drops_a_repeat_only_behind_a_check_that_ran(void **state) {
    (void)state;
    assert_int_equal(sites("", "st.u32 [a], 0; st.u16 [a], 1;", plain), 1);
    assert_int_equal(sites("", "st.u16 [a], 0; st.u32 [a], 1;", plain), 2);
    assert_int_equal(sites("", "@p st.u32 [a], 0; st.u32 [a], 1;", plain), 2);
    assert_int_equal(sites("", "@p bra on; st.u32 [a], 0; on: st.u32 [a], 1;", plain), 2);
    assert_int_equal(sites("", "st.u32 [a], 0; st.u32 [a], 1;", (TwinOptions){.keep_going = 1}), 2);
}

static void counts_only_the_used_bytes_of_a_load(void **state) {
    (void)state;
    TwinInfo info =
        build("", "ld.v4.u32 {r0, r1, r2, r3}, [a]; st.v2.u32 [b], {r1, r2};", plain).info;
    uint32_t loads = 0;
    VEC_EACH (site, info.sites)
        loads += site->access == TWIN_READ && site->first_used == 4 && site->end_used == 12;
    assert_int_equal(loads, 1);
}

static void names_what_it_does_not_check(void **state) {
    (void)state;
    const char *const cases[][2] = {
        {"cp.async.ca.shared.global [n], [a], 5;", "cp.async"},
        {"ld.shared::cluster.u32 r0, [n];", "shared addresses of unknown origin"},
        {"ld.param.u32 r0, [a];", "param addresses of unknown origin"},
        {"invented.u32 r0, [a];", "invented"},
        {"wgmma.param;", "wgmma"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        TwinInfo info = build("", cases[i][0], plain).info;
        assert_int_equal(info.gaps.count, 1);
        assert_string_equal(info.strings.items + info.gaps.items[0].what, cases[i][1]);
    }
}

static void assert_refused(Built built, const char *reason) {
    assert_null(built.ptx);
    assert_non_null(strstr(built.error.message, reason));
}

static void refuses_with_a_reason(void **state) {
    (void)state;
    assert_refused(build(".extern .func f();", "call f;", plain), "another module");
}

static void shares_all_variables_but_the_compilers(void **state) {
    (void)state;
    Built own = build(".global .u32 __count = 5;", "st.global.u32 [__count], n;", plain);
    assert_int_equal(own.info.variables.count, 1);
    Built text = build(".global .b8 $str[2] = {65};", "ld.global.u8 r0, [$str];", plain);
    assert_int_equal(text.info.variables.count, 0);
}

static void does_not_call_global_addresses_constant(void **state) {
    (void)state;
    const char *table = ".const .u32 table[4];";
    Built built = build(table, "ld.const.u32 r0, [table]; st.global.u32 [a], r0;", plain);
    assert_null(strstr(built.ptx, "isspacep.global"));
    const char *asking = "ld.const.u32 r0, [table]; isspacep.const q, a;";
    assert_refused(build(table, asking, plain), "whether an address is constant");
    assert_non_null(build(table, asking, (TwinOptions){.mirror_constants = true}).ptx);
}

static void keeps_literals_whole_before_a_loop(void **state) {
    (void)state;
    const char *loop =
        "mov.u32 r0, 0; mov.b32 r1, 0x40000000; again: %s add.s64 x0, a, x1;"
        "st.global.u8 [x0], 0; add.u32 r0, r0, 1; setp.lt.u32 q, r0, n; @q bra again;";
    const char *far = arena_format(&arena, loop, "mad.wide.u32 x1, r0, 4, 0x300000000;");
    const char *ptx = build("", far, plain).ptx;
    assert_true(strstr(ptx, "12884901888") < strstr(ptx, "st.global.u8"));
    assert_true(strstr(ptx, "12884901888") < strstr(ptx, "mad.wide.u32 x1"));

    const char *scaled =
        arena_format(&arena, loop, "mul.rn.f32 r2, n, r1; cvt.rzi.u64.f32 x1, r2;");
    assert_null(strstr(build("", scaled, plain).ptx, "n, 1073741824"));
}

static void drops_setmaxnreg_only_beside_the_slow_path(void **state) {
    (void)state;
    const char *body = "setmaxnreg.dec.sync.aligned.u32 40; st.global.u32 [a], 0;";
    assert_non_null(strstr(build("", body, plain).ptx, "setmaxnreg"));
    assert_null(strstr(build("", body, (TwinOptions){.general = true}).ptx, "setmaxnreg"));
}

static uint32_t count(const char *text, const char *piece) {
    uint32_t found = 0;
    for (; (text = strstr(text, piece)); text++)
        found++;
    return found;
}

static void calls_the_stop_from_each_test(void **state) {
    (void)state;
    const char *body = "st.global.u32 [a], 0; bar.sync 0; st.global.u32 [b], 0;";
    const char *ptx = build("", body, plain).ptx;
    assert_int_equal(count(ptx, "call __warpsan_stop"), 2);
    assert_null(strstr(ptx, ".noreturn"));
    body = arena_format(&arena, "setmaxnreg.dec.sync.aligned.u32 24; %s", body);
    assert_int_equal(count(build("", body, plain).ptx, "call "), 0);
}

static void looks_a_link_up_once_at_the_head_of_its_loop(void **state) {
    (void)state;
    const char *walk = "ld.global.u64 x0, [a]; again: ld.global.u64 x0, [x0];"
                       "setp.ne.u64 q, x0, 0; @q bra again;";
    const char *kernel = strstr(build("", walk, plain).ptx, ".entry");
    assert_true(strstr(kernel, "again:") < strstr(kernel, "ld.global.nc"));
    assert_true(strstr(kernel, "ld.global.nc") < strstr(kernel, "ld.global.u64 x0, [x0]"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(drops_only_what_cannot_stray),
        cmocka_unit_test(drops_a_tree_reduction_that_fits_its_block),
        cmocka_unit_test(keeps_independent_loads_together),
        cmocka_unit_test(tests_an_index_only_where_it_decides_the_address),
        cmocka_unit_test(drops_a_repeat_only_behind_a_check_that_ran),
        cmocka_unit_test(counts_only_the_used_bytes_of_a_load),
        cmocka_unit_test(names_what_it_does_not_check),
        cmocka_unit_test(refuses_with_a_reason),
        cmocka_unit_test(shares_all_variables_but_the_compilers),
        cmocka_unit_test(does_not_call_global_addresses_constant),
        cmocka_unit_test(keeps_literals_whole_before_a_loop),
        cmocka_unit_test(calls_the_stop_from_each_test),
        cmocka_unit_test(looks_a_link_up_once_at_the_head_of_its_loop),
        cmocka_unit_test(drops_setmaxnreg_only_beside_the_slow_path),
    };
    return cmocka_run_group_tests(tests, NULL, free_arena);
}
