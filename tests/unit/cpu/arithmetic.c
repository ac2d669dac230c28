/* Single instructions on edge operands. */
#include "device.h"

#include "cpu/instructions/formats.h"
#include "cpu/machine/lanes.h"

/* Each leaves its result in %h0, %r0 or %d0. */
typedef struct Row {
    const char *code;
    uint64_t expected;
} Row;

static const Row from_the_manual[] = {
    {"add.sat.s32 %r0, 0x7fffffff, 1;", 0x7fffffff},
    {"mul.hi.s32 %r0, -2, 3;", 0xffffffff},
    {"mul.hi.u64 %d0, -1, -1;", 0xfffffffffffffffe},
    {"mul.hi.s16 %h0, 0x8000, 0x8000;", 0x4000},
    {"mul.wide.s16 %r0, 0xffff, 2;", 0xfffffffe},
    {"mad.wide.s32 %d0, -3, 4, 2;", 0xfffffffffffffff6},
    {"mul24.lo.s32 %r0, 0x00ffffff, 5;", 0xfffffffb},
    {"div.s32 %r0, 0x80000000, -1;", 0x80000000},
    {"div.s16 %h0, 0xfff9, 2;", 0xfffd},
    {"rem.s64 %d0, -7, 3;", UINT64_MAX},
    {"min.s16 %h0, 0x8000, 1;", 0x8000},
    {"sad.s32 %r0, -2, 3, 10;", 15},
    {"dp4a.s32.u32 %r0, 0xff010203, 0xff020202, 1;", 0xffffff0e},
    {"add.cc.u32 %r1, -1, 1; addc.u32 %r0, 5, 0;", 6},
    {"sub.cc.u64 %d1, 0, 1; subc.u64 %d0, 5, 0;", 4},
    {"mad.lo.cc.u32 %r1, -1, -1, -1; madc.hi.u32 %r0, -1, -1, 0;", 0xffffffff},
    {"vadd4.u32.u32.u32.sat %r0, 0x01ff0203, 0x01010101, 0;", 0x02ff0304},
    {"vset2.s32.s32.lt %r0, 0xffff0002, 0x00000001, 0;", 0x00010000},

    {"shl.b32 %r0, 1, 32;", 0},
    {"shr.s32 %r0, -8, 99;", 0xffffffff},
    {"add.u16 %h1, 0xffff, 3; shr.u16 %h0, %h1, 1;", 1},
    {"shf.l.wrap.b32 %r0, 0x80000000, 1, 33;", 3},
    {"shf.r.clamp.b32 %r0, 1, 7, 40;", 7},
    {"bfe.s32 %r0, 0x00000f00, 8, 4;", 0xffffffff},
    {"bfe.u64 %d0, -1, 60, 20;", 15},
    {"bfi.b32 %r0, 0xf, 0x100, 30, 4;", 0xc0000100},
    {"bfind.s32 %r0, -1;", 0xffffffff},
    {"bfind.shiftamt.u32 %r0, 0x100;", 23},
    {"clz.b64 %r0, 0;", 64},
    {"brev.b32 %r0, 6;", 0x60000000},
    {"prmt.b32 %r0, 0x80112233, 0x44556677, 0xb740;", 0xff447733},
    {"prmt.b32.b4e %r0, 0x03020100, 0x07060504, 1;", 0x06070001},
    {"lop3.b32 %r0, 0xf0, 0xcc, 0xaa, 0x96;", 0x96},
    {"fns.b32 %r0, 0xaaaaaaaa, 3, 2;", 5},
    {"bmsk.clamp.b32 %r0, 28, 40;", 0xf0000000},
    {"mov.b16 %h1, -1; mov.b16 %h2, 2; mov.b64 %d0, {%h1, %h2, %h2, %h1};", 0xffff00020002ffff},

    {"add.rn.f32 %r0, 0f3f800000, 0f33800000;", 0x3f800000},
    {"add.rp.f32 %r0, 0f3f800000, 0f00000001;", 0x3f800001},
    {"add.rp.ftz.f32 %r0, 0f3f800000, 0f00000001;", 0x3f800000},
    {"fma.rm.f32 %r0, 0f3f800001, 0fbf800001, 0f00000000;", 0xbf800003},
    {"fma.rn.f32 %r0, 0f3f800001, 0f3f800001, 0fbf800002;", 0x28800000},
    {"div.rz.f32 %r0, 1.0, 3.0;", 0x3eaaaaaa},
    {"div.rp.f64 %d0, 1.0, 3.0;", 0x3fd5555555555556},
    {"mul.sat.f32 %r0, 0f7f800000, 0f00000000;", 0},
    {"sqrt.rn.f32 %r0, -1.0;", 0x7fffffff},
    {"min.f32 %r0, 0f00000000, 0f80000000;", 0x80000000},
    {"max.f32 %r0, 0f7fc00000, 2.0;", 0x40000000},
    {"max.NaN.f32 %r0, 0f7fc00000, 2.0;", 0x7fffffff},
    {"setp.ltu.f32 %p0, 0f7fc00000, 1.0; selp.b32 %r0, 7, 9, %p0;", 7},
    {"setp.ne.f64 %p0, 0d7ff8000000000000, 1.0; selp.b32 %r0, 7, 9, %p0;", 9},
    {"setp.lo.u32 %p0|%p1, 1, -1; selp.b32 %r0, 7, 9, %p1;", 9},
    {"set.ge.f32.s32 %r0, 1, -1;", 0x3f800000},
    {"slct.b32.f32 %r0, 7, 9, 0f80000000;", 7},
    {"testp.subnormal.f32 %p0, 0f00000001; selp.b32 %r0, 7, 9, %p0;", 7},

    {"cvt.s64.s8 %d0, 0x180;", 0xffffffffffffff80},
    {"cvt.s8.s32 %r0, 0x180;", 0xffffff80},
    {"cvt.sat.u8.s32 %r0, -5;", 0},
    {"cvt.rni.s32.f32 %r0, 2.5;", 2},
    {"cvt.rmi.s32.f32 %r0, -2.5;", 0xfffffffd},
    {"cvt.rzi.s32.f32 %r0, 0f7f800000;", 0x7fffffff},
    {"cvt.rzi.s32.f32 %r0, 0f7fc00000;", 0},
    {"cvt.rzi.u64.f64 %d0, 1e30;", UINT64_MAX},
    {"cvt.rz.f32.u64 %r0, -1;", 0x5f7fffff},
    {"cvt.rm.f64.s64 %d0, -9007199254740993;", 0xc340000000000001},
    {"cvt.rn.f16.f32 %h0, 65520.0;", 0x7c00},
    {"cvt.rz.f16.f32 %h0, 1e9;", 0x7bff},
    {"cvt.rn.f16.f32 %h0, 0f33000001;", 1},
    {"cvt.rn.relu.bf16x2.f32 %r0, 1.0, -1.0;", 0x3f800000},
    {"cvt.rna.tf32.f32 %r0, 0f3f801000;", 0x3f802000},
    {"cvt.rn.satfinite.e4m3x2.f32 %h0, 1000.0, -0.5;", 0x7eb0},
    {"mov.b16 %h1, 0x3c00; mov.b16 %h2, 0x1000; add.f16 %h0, %h1, %h2;", 0x3c00},
    /* The product lies on a tie, which an addend far below it must break. */
    {"mov.b16 %h1, 0x3f88; mov.b16 %h2, 1; fma.rn.bf16 %h0, %h1, %h1, %h2;", 0x3f91},
    {"mov.b32 %r1, 0x40003c00; mul.f16x2 %r0, %r1, %r1;", 0x44003c00},
};

/* What an H200 gives, where the manual is silent or says otherwise. */
static const Row from_a_gpu[] = {
    /* .ftz judges a result after rounding it to full precision, not to a subnormal's. */
    {"mul.ftz.f32 %r0, 0f00800000, 0f3f7fffff;", 0},
    {"mul.rm.ftz.f32 %r0, 0f00800000, 0fbf7fffff;", 0x80000000},
    {"fma.rn.ftz.f32 %r0, 0f80800000, 0f3f7fffff, 0f807fffff;", 0x80000000},
    {"div.rn.ftz.f32 %r0, 0f3f7fffff, 0f7e800000;", 0},
    {"rcp.rp.ftz.f32 %r0, 0f7e800001;", 0},
    {"cvt.rn.ftz.f32.f64 %r0, 0d380fffffffffffff;", 0x00800000},
    {"mov.b16 %h1, 0xbbff; mov.b16 %h2, 0x0400; mul.ftz.f16 %h0, %h1, %h2;", 0x8000},

    {"cvt.rp.ftz.f16.f32 %h0, 0f00000001;", 1},
    {"cvt.rm.ftz.f16.f32 %h0, 0f80000001;", 0x8001},
    {"cvt.rp.ftz.bf16.f32 %h0, 0f007fffff;", 0},

    {"cvt.rna.tf32.f32 %r0, 0f7f800001;", 0x7f800000},
    {"cvt.rna.tf32.f32 %r0, 0f7f9cd017;", 0x7f9cc000},
    {"cvt.rna.satfinite.tf32.f32 %r0, 0fff800001;", 0xff7fe000},
    {"cvt.rna.satfinite.tf32.f32 %r0, 0f7fc00000;", 0x7fbfe000},
    {"cvt.rn.tf32.f32 %r0, 0f7f800001;", 0x7fffe000},
};

static void check(const Row *rows, size_t count) {
    for (size_t i = 0; i < count; i++) {
        char body[512];
        snprintf(body, sizeof body,
                 "mov.b16 %%h0, 0; mov.b32 %%r0, 0; mov.b64 %%d0, 0; %s\n"
                 "st.u64 [%%out], %%d0; st.u32 [%%out+8], %%r0; st.u16 [%%out+12], %%h0;",
                 rows[i].code);
        OK(run("", body, 1, 1));
        uint64_t result = (uint64_t)out[1] << 32 | out[0] | out[2] | out[3];
        if (result != rows[i].expected)
            fail_msg("%s gave %#lx, not %#lx", rows[i].code, result, rows[i].expected);
    }
}

static void gives_the_manuals_results(void **state) {
    (void)state;
    check(from_the_manual, COUNT_OF(from_the_manual));
}

static void gives_a_gpus_results(void **state) {
    (void)state;
    check(from_a_gpu, COUNT_OF(from_a_gpu));
}

static void rounds_as_the_host_does(void **state) {
    (void)state;
    uint64_t bits = 1;
    for (int i = 0; i < 200000; i++) {
        bits = bits * 6364136223846793005 + 1442695040888963407;
        /* Exponents around the whole range of a float, and every other value on or near a tie. */
        uint64_t fraction = bits & (i % 2 ? 0x800ffffff0000000 : 0x800fffffffffffff);
        double value = cpu_double(fraction | (uint64_t)(860 + i % 301) << 52);
        assert_int_equal(cpu_format_round(value, PTX_F32, 0), cpu_float_bits((float)value));
        assert_int_equal(cpu_format_round_integer(false, bits >> i % 64, PTX_F32, 0),
                         cpu_float_bits((float)(bits >> i % 64)));
    }
}

static void keeps_every_half(void **state) {
    (void)state;
    for (uint64_t bits = 0; bits <= UINT16_MAX; bits++)
        assert_int_equal(cpu_format_round(cpu_format_value(bits, PTX_F16, 0), PTX_F16, 0),
                         (bits & 0x7fff) > 0x7c00 ? 0x7fff : bits);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        DEVICE_TEST(gives_the_manuals_results),
        DEVICE_TEST(gives_a_gpus_results),
        cmocka_unit_test(rounds_as_the_host_does),
        cmocka_unit_test(keeps_every_half),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
