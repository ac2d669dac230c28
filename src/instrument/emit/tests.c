/* The fast test: a subtraction and a comparison, or two comparisons of an index, with no branch of
 * its own. */
#include "instrument/emit/tests.h"

static uint32_t register_bits(const PtxBuilder *builder, PtxOperand operand) {
    return ptx_type_bits(builder->function->registers.items[operand.index].type);
}

static PtxType bits_type(uint32_t bits) {
    return bits == 32 ? PTX_B32 : PTX_B64;
}

static PtxOperand compute(const PtxBuilder *builder, const char *name, uint32_t bits, PtxOperand a,
                          PtxOperand b) {
    return ptx_compute(builder, bits_type(bits), ptx_form(builder, "%s%u", name, bits),
                       PTX_OPERANDS(a, b));
}

uint32_t tests_address_bits(const PtxBuilder *builder, const Check *check, PtxOperand address) {
    return check->in_window ? 32 : register_bits(builder, address);
}

PtxOperand tests_resize(const PtxBuilder *builder, PtxOperand number, uint32_t bits) {
    if (number.kind != PTX_OPERAND_REGISTER || register_bits(builder, number) == bits)
        return number;
    return ptx_compute(builder, bits_type(bits),
                       ptx_form(builder, "cvt.u%u.u%u", bits, register_bits(builder, number)),
                       PTX_OPERANDS(number));
}

/* Takes the permissions out of the size. */
static Bounds if_permitted(const PtxBuilder *builder, Bounds bounds, TwinAccess access) {
    PtxOperand bit = compute(builder, "and.b", 64, bounds.size,
                             ptx_integer(INT64_C(1) << (TWIN_DENIED_SHIFT + access)));
    PtxOperand is_denied = PTX_COMPUTE(builder, PTX_PRED, "setp.ne.u64", bit, ptx_integer(0));
    Bounds denied = {compute(builder, "or.b", 64, bounds.base, ptx_integer(TWIN_RANGE_MARK)),
                     ptx_integer(TWIN_DENIED_SIZE)};
    bounds.size = compute(builder, "and.b", 64, bounds.size,
                          ptx_integer((INT64_C(1) << TWIN_DENIED_SHIFT) - 1));
    return bounds_choose(builder, denied, bounds, is_denied);
}

Bounds tests_bounds(const Routine *routine, const PtxBuilder *builder, const Check *check,
                    const Inputs *inputs) {
    if (check->kind == BOUNDS_VARIABLE)
        return bounds_of_variable(builder, check->variable);
    Bounds bounds = check->kind == BOUNDS_ARGUMENT
                        ? launch_block_bounds(routine->twin, builder, check->site.root)
                        : (Bounds){inputs->operands[MARKER_BASE], inputs->operands[MARKER_SIZE]};
    return routine->twin->options.guarded && check->space <= PTX_SPACE_GLOBAL
               ? if_permitted(builder, bounds, check->site.access)
               : bounds;
}

static PtxOperand base_in_space(const PtxBuilder *builder, const Check *check, PtxOperand base,
                                uint32_t bits) {
    if (check->space <= PTX_SPACE_GLOBAL)
        return base;
    if (check->variable)
        return tests_resize(
            builder, PTX_COMPUTE(builder, PTX_B64, "mov.u64", ptx_symbol(check->variable)), bits);
    const PtxForm *convert = ptx_form(builder, "cvta.to.%s.u64", ptx_space_names[check->space]);
    return tests_resize(builder, ptx_compute(builder, PTX_B64, convert, PTX_OPERANDS(base)), bits);
}

/* The base, and how many places there are for the group's span. */
static Bounds window_range(const Routine *routine, const PtxBuilder *builder, const Test *test,
                           uint32_t bits) {
    const Check *check = test->group->leader;
    int64_t span = test->group->high - test->group->low;
    Bounds range;
    if (check->kind == BOUNDS_ARGUMENT &&
        launch_block_window(routine->twin, builder,
                            (TwinWindow){.root = check->site.root, .span = (uint32_t)span}, &range))
        return range;
    range = tests_bounds(routine, builder, check, &test->inputs);
    range.base = base_in_space(builder, check, range.base, bits);
    if (range.size.kind == PTX_OPERAND_INTEGER) {
        range.size.value = range.size.value < span ? 0 : range.size.value - span + 1;
    } else {
        PtxOperand places = compute(builder, "sub.s", bits, tests_resize(builder, range.size, bits),
                                    ptx_integer(span - 1));
        range.size = compute(builder, "max.s", bits, places, ptx_integer(0));
    }
    return range;
}

static PtxOperand address_at(const PtxBuilder *builder, const Test *test, int32_t distance,
                             uint32_t bits) {
    uint64_t offset = (uint64_t)test->group->leader->offset + (uint64_t)(int64_t)distance;
    return compute(builder, "add.s", bits,
                   tests_resize(builder, test->inputs.operands[MARKER_ADDRESS], bits),
                   ptx_integer(bits == 32 ? (int32_t)offset : (int64_t)offset));
}

PtxOperand tests_in_block(const PtxBuilder *builder, PtxOperand address, PtxOperand rank) {
    PtxOperand blocks = PTX_COMPUTE(builder, PTX_B32, "mov.u32", ptx_special("%cluster_nctarank"));
    PtxOperand owner = PTX_COMPUTE(builder, PTX_B32, "getctarank.shared::cluster.u32", address);
    PtxOperand exists = PTX_COMPUTE(builder, PTX_PRED, "setp.lt.u32", owner, blocks);
    PtxOperand moved = PTX_COMPUTE(builder, PTX_B32, "mapa.shared::cluster.u32", address, rank);
    return PTX_COMPUTE(builder, PTX_B32, "selp.b32", moved, address, exists);
}

Window tests_window(const Routine *routine, const PtxBuilder *builder, const Test *test) {
    uint32_t bits =
        tests_address_bits(builder, test->group->leader, test->inputs.operands[MARKER_ADDRESS]);
    Bounds range = window_range(routine, builder, test, bits);
    PtxOperand offset = test->inputs.operands[MARKER_OFFSET];
    if (offset.kind && test->group->leader->kind == BOUNDS_VARIABLE) {
        uint64_t added = (uint64_t)test->group->leader->offset + (uint64_t)test->group->low;
        offset = compute(builder, "add.s", bits, offset, ptx_integer((int32_t)added));
        return (Window){offset, range.size, bits};
    }
    PtxOperand lowest = address_at(builder, test, test->group->low, bits);
    if (test->group->leader->in_cluster) {
        lowest = tests_in_block(builder, lowest, ptx_integer(0));
        range.base =
            PTX_COMPUTE(builder, PTX_B32, "mapa.shared::cluster.u32", range.base, ptx_integer(0));
    }
    return (Window){compute(builder, "sub.s", bits, lowest, range.base), range.size, bits};
}

PtxOperand tests_or(const PtxBuilder *builder, PtxOperand failed, const char *comparison,
                    uint32_t bits, PtxOperand a, PtxOperand b) {
    const PtxOperand sources[] = {a, b, failed};
    const PtxForm *form =
        ptx_form(builder, "setp.%s%s.u%u", comparison, failed.kind ? ".or" : "", bits);
    return ptx_compute(builder, PTX_PRED, form, sources, failed.kind ? 3 : 2);
}

PtxOperand tests_or_misaligned(const PtxBuilder *builder, PtxOperand failed, const Test *test) {
    const Group *group = test->group;
    if (!group->alignment)
        return failed;
    PtxOperand low_bits =
        compute(builder, "and.b", 32, address_at(builder, test, group->aligned_at, 32),
                ptx_integer(group->alignment - 1));
    return tests_or(builder, failed, "ne", 32, low_bits, ptx_integer(0));
}

/* Returns false if the group has no index, or the launch block no room for its limits. */
static bool or_index_strays(const Routine *routine, const PtxBuilder *builder, const Test *test,
                            PtxOperand *failed) {
    const Group *group = test->group;
    TwinWindow window = {group->leader->site.root, (uint32_t)(group->high - group->low),
                         group->leader->indexing};
    window.indexing.offset += group->low;
    Bounds range;
    if (!window.indexing.stride || !launch_block_window(routine->twin, builder, window, &range))
        return false;
    PtxOperand high_half = compute(builder, "shr.u", 64, range.base, ptx_integer(32));
    const PtxOperand limits[] = {tests_resize(builder, range.base, 32),
                                 tests_resize(builder, high_half, 32)};
    for (int side = 0; side < 2; side++) {
        const PtxOperand sources[] = {test->inputs.operands[MARKER_OFFSET], limits[side], *failed};
        const PtxForm *form =
            ptx_form(builder, "setp.%s%s.%c32", side ? "gt" : "lt", failed->kind ? ".or" : "",
                     window.indexing.is_signed ? 's' : 'u');
        *failed = ptx_compute(builder, PTX_PRED, form, sources, failed->kind ? 3 : 2);
    }
    return true;
}

PtxOperand tests_or_fails(const Routine *routine, const PtxBuilder *builder, PtxOperand failed,
                          const Test *test) {
    PtxOperand guard = test->inputs.guard;
    PtxOperand fails = tests_or_misaligned(builder, guard.kind ? (PtxOperand){0} : failed, test);
    if (test->group->needs_bounds && !or_index_strays(routine, builder, test, &fails)) {
        Window window = tests_window(routine, builder, test);
        fails = tests_or(builder, fails, "ge", window.bits, window.offset, window.limit);
        if (test->group->leader->site.has_length)
            fails =
                tests_or(builder, fails, "lt", window.bits,
                         compute(builder, "sub.s", window.bits, window.limit, window.offset),
                         tests_resize(builder, test->inputs.operands[MARKER_LENGTH], window.bits));
    }
    return guard.kind ? ptx_either(builder, ptx_both(builder, fails, guard), failed) : fails;
}
