/* Random bit-vector terms keep their meaning as terms over integers: the value is Z3's, it lies in
 * the range, and the definitions and lemmas that a query adds do not rule it out. */
#include "check/solve/query.h"
#include "check/terms/import.h"
#include "check/terms/machine.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

enum { ROUNDS = 4000, ROUNDS_A_QUERY = 20, INPUTS = 3, DEPTH = 3 };

static Z3_context z3;
static Z3_ast inputs[INPUTS];
static unsigned seed = 1;

static uint32_t below(uint32_t limit) {
    return (uint32_t)rand_r(&seed) % limit;
}

static int64_t some_value(void) {
    static const int64_t edges[] = {INT32_MIN, INT32_MAX, 65536, 255, -256, 0x9e3779b9, 31, 32};
    return below(5) ? (int64_t)below(24) - 6 : edges[below(COUNT_OF(edges))];
}

static Z3_ast constant(int64_t value, uint32_t bits) {
    return Z3_mk_int64(z3, value, Z3_mk_bv_sort(z3, bits));
}

static Z3_ast some_number(int depth, uint32_t bits);

static Z3_ast some_condition(int depth, uint32_t bits) {
    static Z3_ast (*const tests[])(Z3_context, Z3_ast, Z3_ast) = {Z3_mk_eq, Z3_mk_bvslt,
                                                                  Z3_mk_bvult};
    Z3_ast a = some_number(depth, bits), b = some_number(depth, bits);
    Z3_ast test = tests[below(COUNT_OF(tests))](z3, a, b);
    return below(2) ? test : Z3_mk_not(z3, test);
}

static Z3_ast resized(Z3_ast number, uint32_t from, uint32_t to) {
    return to <= from ? Z3_mk_extract(z3, to - 1, 0, number)
                      : (below(2) ? Z3_mk_sign_ext : Z3_mk_zero_ext)(z3, to - from, number);
}

static Z3_ast some_number(int depth, uint32_t bits) {
    static Z3_ast (*const divisions[])(Z3_context, Z3_ast, Z3_ast) = {Z3_mk_bvsdiv, Z3_mk_bvudiv,
                                                                      Z3_mk_bvsrem, Z3_mk_bvurem};
    static Z3_ast (*const others[])(Z3_context, Z3_ast, Z3_ast) = {
        Z3_mk_bvadd, Z3_mk_bvsub, Z3_mk_bvmul,  Z3_mk_bvand, Z3_mk_bvor,
        Z3_mk_bvxor, Z3_mk_bvshl, Z3_mk_bvlshr, Z3_mk_bvashr};
    if (!depth-- || !below(5))
        return below(2) ? constant(some_value(), bits) : resized(inputs[below(INPUTS)], 32, bits);
    uint32_t kind = below(8), other = 8U << below(4);
    if (!kind)
        return resized(some_number(depth, other), other, bits);
    Z3_ast a = some_number(depth, bits), b = some_number(depth, bits);
    if (kind == 1)
        return Z3_mk_ite(z3, some_condition(depth, bits), a, b);
    if (kind > 3)
        return others[below(COUNT_OF(others))](z3, a, b);
    b = Z3_mk_ite(z3, Z3_mk_eq(z3, b, constant(0, bits)), constant(3, bits), b);
    return divisions[below(COUNT_OF(divisions))](z3, a, b);
}

static bool keeps_premises(Terms *terms, TermPoint *point) {
    VEC_EACH (premise, terms->premises)
        if (!term_evaluate(terms, point, premise->holds).number)
            return false;
    return true;
}

static void expect_possible(Terms *terms, Term *number, Wide value, Term *at_point) {
    Solver solver = {terms, z3, .query_ms = 20, .deadline = INT64_MAX};
    Query query = query_begin(&solver, 0);
    query_add(&query, at_point);
    assert_int_not_equal(
        query_check(&query, term_equal(terms, number, term_constant(terms, value))), ANSWER_NO);
    query_end(&query);
    solver_close(&solver);
}

/* Returns whether the round could be judged. */
static bool one_round(bool wraps, bool asks_solver) {
    Arena arena = {0};
    Terms terms = {&arena, .wraps = wraps};
    Import import = {&terms, z3, .symbols = &(Map){0}};
    TermPoint point = {0};
    Term *at_point = terms.where = term_truth(&terms, true);
    Z3_ast values[INPUTS], ast = some_number(DEPTH, 32);
    for (int i = 0; i < INPUTS; i++) {
        int32_t value = (int32_t)some_value();
        Term *input = import_term(&import, inputs[i]);
        input->traits = 0;
        input->low = below(2) ? input->low : wide_max(input->low, (Wide)value - below(9));
        input->high = below(2) ? input->high : wide_min(input->high, (Wide)value + below(9));
        values[i] = constant(value, 32);
        term_assign(&terms, &point, input, value);
        at_point =
            term_both(&terms, at_point, term_equal(&terms, input, term_constant(&terms, value)));
    }
    Term *number = import_number(&import, ast, false);
    TermValue got = term_evaluate(&terms, &point, number);
    bool is_judged = !(number->traits & TERM_DOUBTS) && keeps_premises(&terms, &point);
    uint64_t wanted = 0;
    assert_true(Z3_get_numeral_uint64(
        z3, Z3_simplify(z3, Z3_substitute(z3, ast, INPUTS, inputs, values)), &wanted));
    if (is_judged &&
        (got.number != wanted || got.number < number->low || got.number > number->high))
        fail_msg("%s gave %lld", Z3_ast_to_string(z3, ast), (long long)got.number);
    if (is_judged && asks_solver)
        expect_possible(&terms, number, got.number, at_point);
    arena_free(&arena);
    return is_judged;
}

static void many_rounds(bool wraps) {
    const char *more = getenv("WARPSAN_TEST_SEEDS");
    long rounds = ROUNDS * (more ? strtol(more, NULL, 10) : 1), judged = 0;
    for (long i = 0; i < rounds; i++)
        judged += one_round(wraps, i % ROUNDS_A_QUERY == 0);
    assert_true(judged > rounds * 3 / 4);
}

static void terms_follow_every_wrap(void **state) {
    (void)state;
    many_rounds(true);
}

static void terms_are_exact_where_their_premises_hold(void **state) {
    (void)state;
    many_rounds(false);
}

int main(void) {
    Z3_config config = Z3_mk_config();
    z3 = Z3_mk_context(config);
    Z3_del_config(config);
    for (int i = 0; i < INPUTS; i++)
        inputs[i] = Z3_mk_fresh_const(z3, "input", Z3_mk_bv_sort(z3, 32));
    const struct CMUnitTest tests[] = {cmocka_unit_test(terms_follow_every_wrap),
                                       cmocka_unit_test(terms_are_exact_where_their_premises_hold)};
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    Z3_del_context(z3);
    return failed;
}
