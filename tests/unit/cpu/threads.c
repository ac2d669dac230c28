/* Divergence, progress, calls, and what the threads of a warp or a block do together. */
#include "device.h"

static void a_lock_is_fair_within_a_warp_and_across_blocks(void **state) {
    (void)state;
    OK(run("",
           "again: atom.cas.b32 %r0, [%out], 0, 1; setp.ne.u32 %p0, %r0, 0; @%p0 bra again;"
           "ld.volatile.u32 %r1, [%out+4]; add.u32 %r1, %r1, 1; st.volatile.u32 [%out+4], %r1;"
           "membar.gl; atom.exch.b32 %r0, [%out], 0;",
           5, 70));
    assert_int_equal(out[1], 350);
}

static void the_first_thread_can_wait_for_the_last(void **state) {
    (void)state;
    out[40L * 8] = 1;
    OK(run("",
           "wait: ld.volatile.u32 %r0, [%mine+4]; setp.eq.u32 %p0, %r0, 0; @%p0 bra wait;"
           "add.u32 %r0, %r0, 1; st.volatile.u32 [%mine], %r0;",
           40, 8));
    assert_int_equal(out[0], 321);
}

static void lanes_meet_again_after_a_loop(void **state) {
    (void)state;
    OK(run("",
           "mov.u32 %r0, %me; loop: sub.s32 %r0, %r0, 1; setp.gt.s32 %p0, %r0, 0; @%p0 bra loop;"
           "activemask.b32 %r1; st.u32 [%mine], %r1;",
           1, 20));
    for (int lane = 0; lane < 20; lane++)
        assert_int_equal(out[lane], 0xfffff);
}

static void shuffles_meet_across_branches(void **state) {
    (void)state;
    OK(run("",
           "and.b32 %r0, %me, 1; setp.eq.u32 %p0, %r0, 0; @%p0 bra even;"
           "add.u32 %r1, %me, 100; shfl.sync.bfly.b32 %r2, %r1, 1, 31, -1; bra done;"
           "even: shfl.sync.bfly.b32 %r2, %me, 1, 31, -1; done: st.u32 [%mine], %r2;",
           1, 32));
    for (unsigned lane = 0; lane < 32; lane++)
        assert_int_equal(out[lane], lane % 2 ? lane - 1 : lane + 101);
}

static void votes_leave_out_lanes_that_exit(void **state) {
    (void)state;
    OK(run("",
           "setp.ge.u32 %p0, %me, 6; @%p0 bra gone; rem.u32 %r0, %me, 3; setp.eq.u32 %p1, %r0, 0;"
           "vote.sync.ballot.b32 %r1, !%p1, -1; match.any.sync.b32 %r2, %r0, -1;"
           "redux.sync.add.u32 %r3, %me, -1; shfl.sync.up.b32 %r4|%p2, %me, 2, 0, -1;"
           "@!%p2 mov.u32 %r4, 99; mad.wide.u32 %d0, %me, 16, %out;"
           "st.v4.u32 [%d0], {%r1, %r2, %r3, %r4}; gone: exit;",
           1, 32));
    assert_memory_equal(out + 4, ((uint32_t[]){0x36, 0x12, 15, 99}), 16);
    assert_memory_equal(out + 20, ((uint32_t[]){0x36, 0x24, 15, 3}), 16);
}

static void a_ballot_holds_only_the_lanes_of_the_mask(void **state) {
    (void)state;
    OK(run("",
           "mov.u32 %r0, %lanemask_lt; setp.ne.u32 %p0, %me, 1;"
           "vote.sync.ballot.b32 %r1, %p0, %r0; st.u32 [%mine], %r1;",
           1, 32));
    assert_memory_equal(out, ((uint32_t[]){0, 1, 1, 5}), 16);
}

static void a_barrier_counts_the_threads_that_are_left(void **state) {
    (void)state;
    OK(run("",
           "setp.ge.u32 %p0, %me, 70; @%p0 exit; setp.lt.u32 %p1, %me, 41;"
           "bar.red.popc.u32 %r0, 0, %p1; st.u32 [%mine], %r0;",
           1, 128));
    assert_int_equal(out[0], 41);
    assert_int_equal(out[69], 41);
}

static void calls_recurse_go_through_pointers_and_exit(void **state) {
    (void)state;
    OK(run(".func (.reg .b32 sum) triangle(.reg .b32 n) { .reg .pred p; .reg .b32 m;"
           "  mov.b32 sum, 0; setp.eq.u32 p, n, 0; @p ret;"
           "  sub.u32 m, n, 1; call (m), triangle, (m); add.u32 sum, m, n; ret; }"
           ".func (.reg .b32 never) leave(.reg .b32 n) { exit; }"
           ".global .u64 table[2] = {triangle, leave};",
           "and.b32 %r0, %me, 1; mov.u64 %d0, table; mad.wide.u32 %d0, %r0, 8, %d0;"
           "ld.global.u64 %d1, [%d0]; form: .callprototype (.reg .b32 _) _ (.reg .b32 _);"
           "call (%r1), %d1, (%me), form; st.u32 [%mine], %r1;",
           1, 200));
    for (unsigned i = 0; i < 200; i++)
        assert_int_equal(out[i], i % 2 ? 0 : i * (i + 1) / 2);
}

static void a_jump_table_sends_each_lane_its_way(void **state) {
    (void)state;
    OK(run("",
           "ways: .branchtargets a, b; setp.eq.u32 %p0, %me, 2; mov.u32 %r0, 5;"
           "@!%p0 brx.idx %me, ways; add.u32 %r0, %r0, 100;"
           "a: add.u32 %r0, %r0, 10; b: st.u32 [%mine], %r0;",
           1, 3));
    assert_memory_equal(out, ((uint32_t[]){15, 5, 115}), 12);
}

static void one_generic_access_reaches_every_space(void **state) {
    (void)state;
    OK(run(".const .u32 fixed = 30;",
           ".shared .u32 common; .local .u32 own; st.shared.u32 [common], 10;"
           "st.local.u32 [own], 20; cvta.shared.u64 %d0, common;"
           "setp.eq.u32 %p0, %me, 1; @%p0 cvta.local.u64 %d0, own;"
           "setp.eq.u32 %p0, %me, 2; @%p0 cvta.const.u64 %d0, fixed;"
           "ld.u32 %r0, [%d0]; isspacep.shared %p1, %d0; @%p1 add.u32 %r0, %r0, 1;"
           "st.u32 [%mine], %r0;",
           1, 3));
    assert_memory_equal(out, ((uint32_t[]){11, 20, 30}), 12);
}

/* A is 16 by 8 and B is 8 by 8, in bfloat16, and both come through a bulk copy and ldmatrix. */
static void matrices_are_loaded_and_multiplied(void **state) {
    (void)state;
    uint16_t(*rows)[8] = (void *)(out + 256);
    for (int i = 0; i < 24 * 8; i++) {
        float value = (float)(i % 11);
        memcpy(&rows[i / 8][i % 8], (char *)&value + 2, 2);
    }
    OK(run("",
           ".shared .align 16 .b8 tiles[384]; .shared .b64 gate; setp.eq.u32 %p0, %me, 0;"
           "@%p0 mbarrier.init.shared.b64 [gate], 1; bar.sync 0;"
           "@%p0 mbarrier.arrive.expect_tx.shared.b64 _, [gate], 384;"
           "@%p0 cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes"
           "  [tiles], [%out+1024], 384, [gate];"
           "wait: mbarrier.try_wait.parity.shared.b64 %p1, [gate], 0; @!%p1 bra wait;"
           "mov.u32 %r0, tiles; mad.lo.u32 %r0, %me, 16, %r0;"
           "ldmatrix.sync.aligned.m8n8.x2.shared.b16 {%r1, %r2}, [%r0];"
           "ldmatrix.sync.aligned.m8n8.x1.trans.shared.b16 {%r3}, [%r0+256]; mov.f32 %r4, 1.0;"
           "mma.sync.aligned.m16n8k8.row.col.f32.bf16.bf16.f32 {%r5, %r6, %r7, %r8}, {%r1, %r2},"
           "  {%r3}, {%r4, %r4, %r4, %r4};"
           "mad.wide.u32 %d0, %me, 8, %out; st.v2.f32 [%d0], {%r5, %r6};"
           "st.v2.f32 [%d0+256], {%r7, %r8};",
           1, 32));
    for (int i = 0; i < 16 * 8; i++) {
        int sum = 1;
        for (int k = 0; k < 8; k++)
            sum += (i / 8 * 8 + k) % 11 * ((128 + k * 8 + i % 8) % 11);
        assert_memory_equal(&out[i], &(float){(float)sum}, 4);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        DEVICE_TEST(a_lock_is_fair_within_a_warp_and_across_blocks),
        DEVICE_TEST(the_first_thread_can_wait_for_the_last),
        DEVICE_TEST(lanes_meet_again_after_a_loop),
        DEVICE_TEST(shuffles_meet_across_branches),
        DEVICE_TEST(votes_leave_out_lanes_that_exit),
        DEVICE_TEST(a_ballot_holds_only_the_lanes_of_the_mask),
        DEVICE_TEST(a_barrier_counts_the_threads_that_are_left),
        DEVICE_TEST(calls_recurse_go_through_pointers_and_exit),
        DEVICE_TEST(a_jump_table_sends_each_lane_its_way),
        DEVICE_TEST(one_generic_access_reaches_every_space),
        DEVICE_TEST(matrices_are_loaded_and_multiplied),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
