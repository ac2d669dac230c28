/* Dominators, loops and phis. */
#include "kernels.h"

static uint32_t below(uint64_t *seed, uint32_t limit) {
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(*seed >> 33) % limit;
}

static uint64_t reached_without(const Block *from, const Block *avoided, uint64_t reached) {
    if (from == avoided || reached >> from->order & 1)
        return reached;
    reached |= 1ULL << from->order;
    VEC_EACH (successor, from->successors)
        reached = reached_without(*successor, avoided, reached);
    return reached;
}

static void dominators_match_their_definition(void **state) {
    enum { LABELS = 12 };
    for (uint64_t round = 0, seed = 1; round < 300; round++) {
        const char *body = "";
        for (uint32_t i = 0; i < LABELS; i++) {
            const char *guard = below(&seed, 4) ? "@p" : "";
            body =
                arena_format(&arena, "%s L%u: %s bra L%u;", body, i, guard, below(&seed, LABELS));
        }
        const Blocks *blocks = &analyse("", body)->flow->blocks;
        VEC_EACH (above, *blocks) {
            uint64_t reached = reached_without(blocks->items[0], *above, 0);
            VEC_EACH (block, *blocks)
                assert_int_equal(flow_dominates(*above, *block), !(reached >> (*block)->order & 1));
        }
        free_arena(state);
    }
}

static uint32_t loops_in(const char *body) {
    Flow *flow = analyse("", body)->flow;
    flow_find_loops(&arena, flow);
    return flow->loops.count;
}

static void finds_only_innermost_natural_loops(void **state) {
    (void)state;
    assert_int_equal(loops_in("one: @p bra one; two: @p bra two;"), 2);
    assert_int_equal(loops_in("outer: not.b32 n, n; inner: @p bra inner; @p bra outer;"), 1);
    assert_int_equal(loops_in("@p bra two; one: not.b32 n, n; two: @p bra one;"), 0);
    assert_int_equal(loops_in("one: @p bra one; @p bra one;"), 0);
}

static void tells_assignments_apart(void **state) {
    (void)state;
    const Value *joined =
        last_stored_value(analyse("", "@p bra on; not.b32 n, n; on: st.u32 [a], n;"));
    assert_int_equal(joined->kind, VALUE_PHI);
    assert_ptr_not_equal(joined->inputs[0], joined->inputs[1]);
    assert_null(ssa_definition(last_stored_value(analyse("", "@p mov.u32 n, 1; st.u32 [a], n;"))));
    assert_int_equal(last_stored_value(analyse("", "st.u32 [a], r1;"))->kind, VALUE_ENTRY);
}

/* Each pointer lookup has such registers, and a block that many exits share would get them all. */
static void places_no_phi_for_a_register_that_stays_in_its_block(void **state) {
    (void)state;
    const Ssa *ssa = analyse("", "@p bra on; not.b32 r0, n; not.b32 r0, r0; st.u32 [a], r0; on:");
    VEC_EACH (value, ssa->values)
        assert_int_not_equal((*value)->kind, VALUE_PHI);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(dominators_match_their_definition),
        cmocka_unit_test(finds_only_innermost_natural_loops),
        cmocka_unit_test(tells_assignments_apart),
        cmocka_unit_test(places_no_phi_for_a_register_that_stays_in_its_block),
    };
    return cmocka_run_group_tests(tests, NULL, free_arena);
}
