/* What runs when a fast test fails. It stands at the end of the function, out of the way. */
#include "abi/layout.h"
#include "instrument/emit/tests.h"

#include <string.h>

#define HELPER_STOP "__warpsan_stop"

static PtxOperand new_path(const PtxBuilder *end) {
    PtxOperand label = ptx_new_label(end);
    ptx_place_label(end, label);
    return label;
}

/* Unless a path with a call reads global memory itself, ptxas takes that memory's descriptor out of
 * its uniform registers, and copies it back before each of the program's accesses. */
static void keep_descriptor(const Routine *routine, const PtxBuilder *end) {
    PtxOperand state = ptx_address(end, ptx_symbol(routine->twin->state), STATE_SCRATCH);
    PtxOperand scratch = PTX_COMPUTE(end, PTX_B64, "ld.const.u64", state);
    PTX_COMPUTE(end, PTX_B32, "ld.volatile.global.u32", ptx_address(end, scratch, SCRATCH_CLAIMED));
}

/* Another block's copy of an array is judged, and reported, as this block's. */
static PtxOperand in_own_block(const PtxBuilder *end, PtxOperand address, Bounds *bounds) {
    PtxOperand rank = PTX_COMPUTE(end, PTX_B32, "mov.u32", ptx_special("%cluster_ctarank"));
    PtxOperand is_shared = PTX_COMPUTE(end, PTX_PRED, "isspacep.shared::cluster", bounds->base);
    bounds->base = PTX_COMPUTE(end, PTX_B64, "selp.b64",
                               PTX_COMPUTE(end, PTX_B64, "mapa.u64", bounds->base, rank),
                               bounds->base, is_shared);
    return tests_resize(end, tests_in_block(end, tests_resize(end, address, 32), rank), 64);
}

static Evidence gather(const Routine *routine, const PtxBuilder *end, const Check *check,
                       const Inputs *inputs, int32_t distance) {
    Evidence evidence = {.bounds = tests_bounds(routine, end, check, inputs)};
    PtxOperand address = inputs->operands[MARKER_ADDRESS];
    PtxOperand offset = ptx_integer((int64_t)((uint64_t)check->offset + (uint64_t)distance));
    uint32_t bits = tests_address_bits(end, check, address);
    address = PTX_COMPUTE(end, PTX_B64, "add.s64", tests_resize(end, address, 64), offset);
    if (check->in_cluster)
        address = in_own_block(end, address, &evidence.bounds);
    if (check->space > PTX_SPACE_GLOBAL) {
        /* cvta is only defined inside the window, so convert a place that is, and go from there. */
        PtxOperand start =
            PTX_COMPUTE(end, PTX_B64, "mov.u64",
                        check->variable ? ptx_symbol(check->variable) : ptx_integer(0));
        address = PTX_COMPUTE(end, PTX_B64, "sub.s64", address, start);
        if (bits == 32)
            address = PTX_COMPUTE(end, PTX_B64, "cvt.s64.s32", tests_resize(end, address, 32));
        if (check->space == PTX_SPACE_PARAM) {
            start = evidence.bounds.base;
        } else {
            const PtxForm *convert = ptx_form(end, "cvta.%s.u64", ptx_space_names[check->space]);
            start = ptx_compute(end, PTX_B64, convert, PTX_OPERANDS(start));
        }
        address = PTX_COMPUTE(end, PTX_B64, "add.s64", address, start);
    }
    evidence.address = address;
    evidence.length = inputs->operands[MARKER_LENGTH];
    if (check->root.is_weak)
        evidence.bounds = bounds_unnamed();
    return evidence;
}

static Evidence gather_group(const Routine *routine, const PtxBuilder *end, const Test *test) {
    const Group *group = test->group;
    Evidence evidence = gather(routine, end, group->leader, &test->inputs, 0);
    uint32_t first = routine->twin->info->sites.count;
    VEC_EACH (member, group->members)
        sites_add(routine, member->check, member->distance);
    routine->twin->info->sites.items[first].members = group->members.count;
    evidence.site = ptx_integer(first);
    return evidence;
}

/* The fast test again, in other words. Were it the same, ptxas would keep the fast test's
 * intermediate results in registers for us. */
static PtxOperand fails_again(const PtxBuilder *end, const Test *test, Evidence evidence) {
    const Group *group = test->group;
    PtxOperand object_end =
        PTX_COMPUTE(end, PTX_B64, "add.s64", evidence.bounds.base, evidence.bounds.size);
    PtxOperand lowest =
        PTX_COMPUTE(end, PTX_B64, "add.s64", evidence.address, ptx_integer(group->low));
    PtxOperand room = PTX_COMPUTE(end, PTX_B64, "sub.s64", object_end, lowest);
    PtxOperand fails = tests_or_misaligned(end, (PtxOperand){0}, test);
    fails = tests_or(end, fails, "gt", 64, room, evidence.bounds.size);
    fails = tests_or(end, fails, "lt", 64, room,
                     evidence.length.kind ? tests_resize(end, evidence.length, 64)
                                          : ptx_integer(group->high - group->low));
    return ptx_both(end, fails, test->inputs.guard);
}

static Evidence choose(const PtxBuilder *end, Evidence a, Evidence b, PtxOperand takes_a) {
    a.address = PTX_COMPUTE(end, PTX_B64, "selp.b64", a.address, b.address, takes_a);
    a.bounds = bounds_choose(end, a.bounds, b.bounds, takes_a);
    a.site = PTX_COMPUTE(end, PTX_B32, "selp.b32", a.site, b.site, takes_a);
    if (a.length.kind && b.length.kind)
        a.length = PTX_COMPUTE(end, PTX_B32, "selp.b32", a.length, b.length, takes_a);
    else if (b.length.kind)
        a.length = b.length;
    return a;
}

/* A helper's last argument has the length above its other bits. The most that fits there is more
 * than a block's shared memory. */
static PtxOperand list_arguments(const Routine *routine, const PtxBuilder *end, Evidence evidence,
                                 int64_t last) {
    PtxOperand arguments = helpers_arguments(routine, end, evidence, last);
    if (!evidence.length.kind)
        return arguments;
    PtxOperand length = PTX_COMPUTE(end, PTX_B32, "min.u32", evidence.length,
                                    ptx_integer(UINT32_MAX >> FAULT_LENGTH_SHIFT));
    ptx_operand_own_items(routine->twin->arena, &arguments)[arguments.count - 1] =
        PTX_COMPUTE(end, PTX_B32, "mad.lo.u32", length, ptx_integer(1 << FAULT_LENGTH_SHIFT),
                    ptx_integer(last));
    return arguments;
}

static uint32_t count_of(const PtxFunction *function, PtxOpcode opcode) {
    uint32_t count = 0;
    PTX_EACH_STATEMENT (statement, function)
        count += ptx_is(statement, opcode);
    return count;
}

/* Where two failures meet, ptxas brings the warp together there, and no longer after the program's
 * own loops. So each has its own call. The callee must not be declared .noreturn: ptxas then lets
 * it fall into the next path, whose inputs stay in registers all through the kernel. */
static void call_stop(const Routine *routine, const PtxBuilder *end, Evidence evidence) {
    keep_descriptor(routine, end);
    PtxOperand arguments = list_arguments(routine, end, evidence, FAULT_IS_GROUP);
    PTX_EMIT(end, "call", helpers_function(routine->twin, HELPER_STOP), arguments);
    /* No thread gets here. But an exit would have to wait for the matrix products in flight, and
     * ptxas then runs each of them by itself. */
    ptx_emit(end, ptx_form(end, count_of(routine->original, PTX_WGMMA) ? "trap" : "exit"), NULL, 0);
}

/* A warp that has given up registers may have too few for a call, and a debug build gains nothing
 * from one. They get one copy of the helper for the whole function. */
static bool must_share_stop(const Twin *twin) {
    bool must = twin->source->debug;
    VEC_EACH (routine, twin->routines)
        must |= count_of((*routine)->original, PTX_SETMAXNREG) > 0;
    return must;
}

static void add_shared_stop(Routine *routine, const PtxBuilder *end) {
    routine->stop = new_path(end);
    routine->evidence.address = ptx_new_register(end, PTX_B64);
    routine->evidence.bounds = bounds_new(end);
    routine->evidence.site = ptx_new_register(end, PTX_B32);
    VEC_EACH (check, routine->checks)
        if ((*check)->site.has_length && !routine->evidence.length.kind)
            routine->evidence.length = ptx_new_register(end, PTX_B32);
    helpers_inline(routine->twin, end, HELPER_STOP,
                   list_arguments(routine, end, routine->evidence, FAULT_IS_GROUP).items);
}

void slow_path_prepare(Routine *routine) {
    enum { PREDICATES = 7 };
    routine->matches_by_votes = count_of(routine->original, PTX_VOTE) >= PREDICATES;

    bool can_stop = false;
    VEC_EACH (check, routine->checks)
        can_stop |= (*check)->marker && (*check)->is_final;
    PtxBuilder end = routine_builder(routine, NULL);
    if (can_stop && must_share_stop(routine->twin))
        add_shared_stop(routine, &end);
}

static void jump_to_shared_stop(const Routine *routine, const PtxBuilder *end, Evidence evidence) {
    PTX_EMIT(end, "mov.b64", routine->evidence.address, evidence.address);
    bounds_assign(end, routine->evidence.bounds, evidence.bounds);
    PTX_EMIT(end, "mov.b32", routine->evidence.site, evidence.site);
    if (routine->evidence.length.kind)
        PTX_EMIT(end, "mov.b32", routine->evidence.length,
                 evidence.length.kind ? evidence.length : ptx_integer(0));
    PTX_EMIT(end, "bra", routine->stop);
}

/* ptxas moves a load down past a branch unless both sides use it. These stores never happen. */
static void keep_loads(const Routine *routine, const PtxBuilder *end, const PtxOperand *loaded,
                       uint32_t count) {
    if (!count)
        return;
    PtxOperand state = ptx_symbol(routine->twin->state);
    PtxOperand zero =
        PTX_COMPUTE(end, PTX_B32, "ld.const.u32", ptx_address(end, state, STATE_ZERO));
    PtxOperand never = PTX_COMPUTE(end, PTX_PRED, "setp.ne.u32", zero, ptx_integer(0));
    PtxOperand place = ptx_address(end, tests_resize(end, zero, 64), 0);
    for (const PtxOperand *value = loaded; value < loaded + count; value++) {
        uint32_t bits = ptx_type_bits(routine->function->registers.items[value->index].type);
        ptx_emit(end, ptx_form(end, "st.volatile.global.b%u", bits), PTX_OPERANDS(place, *value))
            ->guard = never;
    }
}

/* Hands over the first group that failed. The host finds the member. */
PtxOperand slow_path_stop(Routine *routine, const Tests *tests, const PtxOperand *loaded,
                          uint32_t loaded_count) {
    PtxBuilder end = routine_builder(routine, NULL);
    PtxOperand label = new_path(&end);
    keep_loads(routine, &end, loaded, loaded_count);
    Evidence evidence = gather_group(routine, &end, &VEC_LAST(*tests));
    for (uint32_t i = tests->count - 1; i-- > 0;) {
        Evidence earlier = gather_group(routine, &end, &tests->items[i]);
        evidence = choose(&end, earlier, evidence, fails_again(&end, &tests->items[i], earlier));
    }
    if (routine->stop.kind)
        jump_to_shared_stop(routine, &end, evidence);
    else
        call_stop(routine, &end, evidence);
    return label;
}

/* ptxas keeps some 26 registers free for the helper, so a small kernel spills in its fast code. A
 * function whose address is taken follows the standard convention, and saves half of all registers
 * itself. That is the better bargain only where there are few.
 *
 * It is also the only way where lanes are matched by a vote on each bit, as in CUB's sorts. ptxas
 * 13.0 unpacks those bits into all seven predicates, and fails if a call comes between (C7600). */
static void save_registers_in_callee(const Routine *routine, const PtxBuilder *end,
                                     PtxOperand callee) {
    enum { FEW_REGISTERS = 40 };
    const TwinOptions *options = &routine->twin->options;
    if ((options->max_registers && options->max_registers <= FEW_REGISTERS) ||
        routine->matches_by_votes)
        PTX_COMPUTE(end, PTX_B64, "mov.u64", callee);
}

/* Asks for a second opinion on one access, and returns the register with the answer. */
static PtxOperand settle(const Routine *routine, const PtxBuilder *end, const Check *check,
                         Evidence evidence, PtxOperand guard) {
    const TwinSite *site = &check->site;
    int length = site->has_length ? 0 : site->end_used - site->first_used;
    int64_t shape = site->first_used | length << SHAPE_LENGTH_SHIFT |
                    site->alignment << SHAPE_ALIGNMENT_SHIFT |
                    (routine->twin->options.keep_going ? SHAPE_KEEP_GOING : 0);
    PtxOperand allowed = ptx_new_register(end, PTX_B32);
    evidence.site = ptx_integer(sites_add(routine, check, 0));
    PtxOperand arguments = list_arguments(routine, end, evidence, shape);
    PtxOperand callee = helpers_function(routine->twin, HELPER_SETTLE);
    save_registers_in_callee(routine, end, callee);
    PTX_EMIT(end, "call", ptx_group(end, PTX_OPERAND_LIST, &allowed, 1), callee, arguments)->guard =
        guard;
    return allowed;
}

PtxOperand slow_path_settle(const Routine *routine, const Tests *tests, PtxOperand back) {
    PtxBuilder end = routine_builder(routine, NULL);
    PtxOperand label = new_path(&end);
    keep_descriptor(routine, &end);
    VEC_EACH (test, *tests)
        VEC_EACH (member, test->group->members)
            settle(routine, &end, member->check,
                   gather(routine, &end, test->group->leader, &test->inputs, member->distance),
                   test->inputs.guard);
    PTX_EMIT(&end, "bra", back);
    return label;
}

static void redo_access(const Routine *routine, const PtxBuilder *end, const Check *check) {
    const PtxStatement *marker = check->marker, *access = marker->next;
    PtxOperand done = ptx_new_label(end), always = {0};
    if (marker->guard.kind)
        PTX_EMIT(end, "bra", done)->guard = ptx_negated(marker->guard);
    Inputs inputs = {.guard = always};
    memcpy(inputs.operands, marker->operands, sizeof inputs.operands);
    PtxOperand answer =
        settle(routine, end, check, gather(routine, end, check, &inputs, 0), always);
    PtxOperand allowed = tests_or(end, always, "ne", 32, answer, ptx_integer(0));
    if (check->touch) {
        ptx_emit_move(end, check->verdict, allowed);
    } else {
        ptx_emit_copy(end, access)->guard = allowed;
        if (ptx_has_result(access))
            ptx_emit_clear(end, &access->operands[0], ptx_negated(allowed));
    }
    ptx_place_label(end, done);
}

/* Runs straight-line code in place of the original, skipping each access that is bad. */
PtxOperand slow_path_redo(const Routine *routine, Check **by_id, const PtxStatement *first,
                          const PtxStatement *last, PtxOperand back) {
    PtxBuilder end = routine_builder(routine, NULL);
    PtxOperand label = new_path(&end);
    keep_descriptor(routine, &end);
    for (const PtxStatement *statement = first; statement != last->next;
         statement = statement->next) {
        if (check_is_marker(statement)) {
            redo_access(routine, &end, by_id[statement->id]);
            statement = by_id[statement->id]->touch ? statement : statement->next;
        } else if (statement->kind == PTX_INSTRUCTION) {
            ptx_emit_copy(&end, statement);
        }
    }
    PTX_EMIT(&end, "bra", back);
    return label;
}
