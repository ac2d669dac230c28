/* A range must hold every value that the code can compute, since checks are dropped on its word. */
#include "analysis/range.h"

#include "kernels.h"

enum { THREADS = 96, STEPS = 5 };

static uint32_t below(uint64_t *seed, uint32_t limit) {
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(*seed >> 33) % limit;
}

/* Each instruction, and what it makes of x and y. */
#define OPERATIONS(X)                                                                              \
    X("add.s32", x + y)                                                                            \
    X("sub.s32", x - y)                                                                            \
    X("mul.lo.s32", (x * y))                                                                       \
    X("and.b32", (x & y))                                                                          \
    X("or.b32", x | y)                                                                             \
    X("xor.b32", x ^ y)                                                                            \
    X("shl.b32", y < 32 ? x << y : 0)                                                              \
    X("shr.u32", y < 32 ? x >> y : 0)                                                              \
    X("shr.s32", (uint32_t)((int32_t)x >> (y < 32 ? y : 31)))                                      \
    X("div.u32", y ? x / y : UINT32_MAX)                                                           \
    X("rem.u32", y ? x % y : UINT32_MAX)                                                           \
    X("rem.s32", y ? (uint32_t)((int64_t)(int32_t)x % (int32_t)y) : UINT32_MAX)                    \
    X("min.u32", x < y ? x : y)                                                                    \
    X("min.s32", (int32_t)x < (int32_t)y ? x : y)                                                  \
    X("max.u32", x > y ? x : y)

#define NAME(name, result) name,
#define RESULT(name, result) result,

static const char *const names[] = {OPERATIONS(NAME)};

/* Operands are places in a list: the thread, the argument, three literals, then the results. */
typedef struct Step {
    uint32_t operation, left, right;
} Step;

static uint32_t evaluate(const Step *steps, uint32_t *values) {
    for (int i = 0; i < STEPS; i++) {
        uint32_t x = values[steps[i].left], y = values[steps[i].right];
        const uint32_t results[] = {OPERATIONS(RESULT)};
        values[5 + i] = results[steps[i].operation];
    }
    return values[5 + STEPS - 1];
}

static void holds_every_result(void **state) {
    static const int32_t numbers[] = {0,   1,     2,  3,  7,         31,       32,
                                      255, 65536, -1, -8, INT32_MAX, INT32_MIN};
    uint32_t known = 0;
    for (uint64_t round = 0, seed = 1; round < 3000; round++) {
        uint32_t values[5 + STEPS];
        const char *body = ".reg .b32 v<10>; mov.u32 v0, %tid.x; mov.u32 v1, n;";
        for (int i = 2; i < 5; i++) {
            values[i] = (uint32_t)numbers[below(&seed, COUNT_OF(numbers))];
            body = arena_format(&arena, "%s mov.u32 v%d, %d;", body, i, (int32_t)values[i]);
        }
        Step steps[STEPS];
        for (uint32_t i = 0; i < STEPS; i++) {
            steps[i].operation = below(&seed, COUNT_OF(names));
            steps[i].left = i ? 4 + i : below(&seed, 2);
            steps[i].right = below(&seed, 5 + i);
            body = arena_format(&arena, "%s %s v%u, v%u, v%u;", body, names[steps[i].operation],
                                5 + i, steps[i].left, steps[i].right);
        }
        const Ssa *ssa = analyse("", arena_format(&arena, "%s st.u32 [a], v9;", body));
        Range range =
            range_build(&arena, ssa, (uint32_t[]){THREADS, 1, 1})[last_stored_value(ssa)->id];
        known += range.known;
        for (values[0] = 0; range.known && values[0] < THREADS; values[0]++) {
            values[1] = (uint32_t)numbers[below(&seed, COUNT_OF(numbers))];
            int32_t result = (int32_t)evaluate(steps, values);
            if (result < range.low || result > range.high)
                fail_msg("%d is outside the range of %s", result, body);
        }
        free_arena(state);
    }
    assert_true(known > 200);
}

static Range range_of(const char *body) {
    const Ssa *ssa = analyse("", arena_format(&arena, "%s st.u64 [a], x0;", body));
    return range_build(&arena, ssa, NULL)[last_stored_value(ssa)->id];
}

static void widens_by_the_sign(void **state) {
    (void)state;
    Range range = range_of("ld.s8 r0, [a]; mul.wide.s32 x0, r0, 4;");
    assert_true(range.known && range.low == -512 && range.high == 508);
    assert_false(range_of("ld.s8 r0, [a]; mul.wide.u32 x0, r0, 4;").known);
    assert_false(range_of("ld.s8 r0, [a]; cvt.u64.u32 x0, r0;").known);
    assert_false(range_of("mov.u64 x0, 0; again: add.s64 x0, x0, 1; @p bra again;").known);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(holds_every_result),
        cmocka_unit_test(widens_by_the_sign),
    };
    return cmocka_run_group_tests(tests, NULL, free_arena);
}
