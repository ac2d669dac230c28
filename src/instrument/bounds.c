/* Gives each check its bounds. Those of arguments and variables cost no register. Any other source
 * gets two shadow registers, but only if some check needs them. */
#include "instrument/twin.h"

Bounds bounds_unnamed(void) {
    return (Bounds){ptx_integer(0), ptx_integer(0)};
}

Bounds bounds_new(const PtxBuilder *builder) {
    PtxOperand base = ptx_new_register(builder, PTX_B64);
    return (Bounds){base, ptx_new_register(builder, PTX_B64)};
}

void bounds_assign(const PtxBuilder *builder, Bounds to, Bounds from) {
    PTX_EMIT(builder, "mov.u64", to.base, from.base);
    PTX_EMIT(builder, "mov.u64", to.size, from.size);
}

Bounds bounds_load(const PtxBuilder *builder, const PtxSymbol *param, uint64_t offset) {
    Bounds bounds = bounds_new(builder);
    PTX_EMIT(builder, "ld.param.u64", bounds.base,
             ptx_address(builder, ptx_symbol(param), (int64_t)offset));
    PTX_EMIT(builder, "ld.param.u64", bounds.size,
             ptx_address(builder, ptx_symbol(param), (int64_t)(offset + sizeof(uint64_t))));
    return bounds;
}

Bounds bounds_of_variable(const PtxBuilder *builder, const PtxSymbol *variable) {
    if (!origin_can_bound(builder->function, variable))
        return bounds_unnamed();
    Bounds bounds = {.size = ptx_integer((int64_t)ptx_symbol_size(variable))};
    bounds.base = ptx_compute(builder, PTX_B64,
                              ptx_form(builder, "cvta.%s.u64", ptx_space_names[variable->space]),
                              PTX_OPERANDS(ptx_symbol(variable)));
    if (!bounds.size.value) {
        PtxOperand size =
            PTX_COMPUTE(builder, PTX_B32, "mov.u32", ptx_special("%dynamic_smem_size"));
        bounds.size = PTX_COMPUTE(builder, PTX_B64, "cvt.u64.u32", size);
    }
    return bounds;
}

Bounds bounds_choose(const PtxBuilder *builder, Bounds if_true, Bounds if_false,
                     PtxOperand condition) {
    PtxOperand base =
        PTX_COMPUTE(builder, PTX_B64, "selp.b64", if_true.base, if_false.base, condition);
    return (Bounds){
        base, PTX_COMPUTE(builder, PTX_B64, "selp.b64", if_true.size, if_false.size, condition)};
}

/* A value whose object has not been looked for counts if it is too large to be an index. */
static PtxOperand may_name_object(const PtxBuilder *builder, Bounds bounds) {
    PtxOperand has_size =
        PTX_COMPUTE(builder, PTX_PRED, "setp.ne.u64", bounds.size, ptx_integer(0));
    return PTX_COMPUTE(builder, PTX_PRED, "setp.gt.or.s64", bounds.base, ptx_integer(UINT32_MAX),
                       has_size);
}

/* The one that names an object. If both do, neither can be trusted. */
static Bounds whichever_is_named(const PtxBuilder *builder, Bounds a, Bounds b) {
    PtxOperand a_named = may_name_object(builder, a);
    PtxOperand b_named = may_name_object(builder, b);
    return bounds_choose(builder, bounds_choose(builder, bounds_unnamed(), a, b_named), b, a_named);
}

static Bounds bounds_of_arguments(const Routine *routine, const PtxBuilder *builder,
                                  const Root *root, bool must_be_named) {
    Twin *twin = routine->twin;
    uint32_t index = launch_block_root(twin, root);
    twin->info->roots.items[index].must_be_named |= must_be_named;
    return launch_block_bounds(twin, builder, index);
}

static Bounds shadow_of(Routine *routine, const PtxBuilder *builder, const Source *source) {
    Bounds *shadow = &routine->shadows[source->id];
    if (!shadow->base.kind) {
        *shadow = bounds_new(builder);
        VEC_PUSH(routine->twin->arena, routine->twin->demands, (Demand){routine, source});
    }
    return *shadow;
}

static Bounds bounds_of_root(Routine *routine, const PtxBuilder *builder, const Root *root,
                             bool must_be_named) {
    if (root->words)
        return bounds_of_arguments(routine, builder, root, must_be_named);
    Bounds bounds = bounds_unnamed();
    for (uint32_t i = 0; i < root->count; i++) {
        const Source *source = root->sources[i];
        Bounds next;
        if (source->kind == SOURCE_ARGUMENT)
            next = bounds_of_arguments(routine, builder, &(Root){.words = source->words}, false);
        else if (source->kind == SOURCE_SYMBOL)
            next = bounds_of_variable(builder, source->symbol);
        else
            next = shadow_of(routine, builder, source);
        bounds = i ? whichever_is_named(builder, bounds, next) : next;
    }
    return bounds;
}

/* The bounds that travel with a value, which must be in its register at the builder's place. */
static Bounds bounds_of_origin(Routine *routine, const PtxBuilder *builder, Origin origin,
                               const Value *value, bool must_be_named) {
    Root root = origin_root(origin);
    root.may_be_null = false;
    if (!root.is_weak)
        return bounds_of_root(routine, builder, &root, must_be_named);
    const PtxStatement *definition = ssa_definition(value);
    int64_t constant;
    if (root.count || !value || value->bits != 64 || value->kind == VALUE_ENTRY ||
        (ptx_is(definition, PTX_MOV) &&
         ssa_constant(routine->origins->ssa, definition, &definition->operands[1], &constant)))
        return bounds_unnamed();
    return helpers_lookup(routine, builder, value->holder);
}

static Bounds operand_bounds(Routine *routine, const PtxBuilder *builder,
                             const PtxStatement *statement, const PtxOperand *operand,
                             bool must_be_named) {
    const Origins *origins = routine->origins;
    return bounds_of_origin(routine, builder, origin_of_operand(origins, statement, operand),
                            ssa_use(origins->ssa, statement, operand), must_be_named);
}

Bounds bounds_of_operand(Routine *routine, const PtxBuilder *builder, const PtxStatement *statement,
                         const PtxOperand *operand) {
    return operand_bounds(routine, builder, statement, operand, false);
}

/* Whether a value is a pointer just as it was loaded, and nothing has needed its bounds so far. */
static bool awaits_lookup(const Routine *routine, Value *value) {
    int64_t offset = 0;
    const Source *source =
        routine->origins->by_value[ssa_peel(routine->origins->ssa, value, &offset)->id];
    return source && source->kind == SOURCE_LOADED && !offset &&
           !routine->shadows[source->id].base.kind;
}

static bool follows_links(const Routine *routine, const Value *phi) {
    for (uint32_t i = 0; i < phi->block->predecessors.count; i++)
        if (flow_dominates(phi->block, phi->block->predecessors.items[i]) &&
            awaits_lookup(routine, phi->inputs[i]) &&
            flow_dominates(phi->block, phi->inputs[i]->block))
            return true;
    return false;
}

/* Each edge leaves its bounds in a second pair of registers, since it may not be the edge taken.
 *
 * A loop that follows links looks each up at its head. Right after the load, ptxas would put the
 * node's other loads behind the lookup, when their line may have left the cache again. */
static void shadow_phi(Routine *routine, const Source *source, Bounds shadow) {
    const Value *phi = source->value;
    PtxBuilder head = routine_builder(routine, phi->block->first->next);
    Bounds incoming = bounds_new(&head), merged = incoming;
    PtxOperand is_link = {0};
    if (follows_links(routine, phi)) {
        is_link = ptx_new_register(&head, PTX_PRED);
        merged =
            bounds_choose(&head, helpers_lookup(routine, &head, phi->holder), incoming, is_link);
    }
    bounds_assign(&head, shadow, merged);
    for (uint32_t i = 0; i < phi->block->predecessors.count; i++) {
        const Block *from = phi->block->predecessors.items[i];
        bool jumps = ptx_ends_block(from->last);
        PtxBuilder edge = routine_builder(routine, jumps ? from->last : from->following->first);
        Value *input = phi->inputs[i];
        bool leaves_lookup = is_link.kind && awaits_lookup(routine, input);
        if (is_link.kind)
            PTX_EMIT(&edge, "mov.pred", is_link, ptx_integer(leaves_lookup));
        bounds_assign(&edge, incoming,
                      leaves_lookup
                          ? bounds_unnamed()
                          : bounds_of_origin(routine, &edge, routine->origins->of[input->id], input,
                                             !source->is_loose));
    }
}

static void shadow_selection(Routine *routine, const Source *source, Bounds shadow) {
    PtxStatement *selp = source->value->statement;
    PtxBuilder builder = routine_builder(routine, selp);
    Bounds a = operand_bounds(routine, &builder, selp, &selp->operands[1], !source->is_loose);
    Bounds b = operand_bounds(routine, &builder, selp, &selp->operands[2], !source->is_loose);
    bounds_assign(&builder, shadow, bounds_choose(&builder, a, b, selp->operands[3]));
}

static void meet_demand(Routine *routine, const Source *source) {
    Bounds shadow = routine->shadows[source->id];
    if (source->kind == SOURCE_PARAMETER) {
        calls_pass_bounds(routine, source, shadow);
    } else if (source->kind == SOURCE_MERGE && source->value->kind == VALUE_PHI) {
        shadow_phi(routine, source, shadow);
    } else if (source->kind == SOURCE_MERGE) {
        shadow_selection(routine, source, shadow);
    } else if (source->kind == SOURCE_DERIVED) {
        derived_bounds(routine, source, shadow);
    } else if (source->kind == SOURCE_LOADED || !calls_return_bounds(routine, source, shadow)) {
        PtxBuilder after = routine_builder(routine, source->value->statement->next);
        bounds_assign(&after, shadow, helpers_lookup(routine, &after, source->value->holder));
    }
}

void bounds_meet_demands(Twin *twin) {
    for (uint32_t i = 0; i < twin->demands.count; i++)
        meet_demand(twin->demands.items[i].routine, twin->demands.items[i].source);
}

static void attach_argument(Twin *twin, Check *check) {
    TwinRoot *root = &twin->info->roots.items[check->site.root];
    check->kind = BOUNDS_ARGUMENT;
    check->is_final &= !twin->options.general;
    root->must_be_named |= check->is_final;
    if (!check->needs_alignment && check->site.alignment > root->alignment)
        root->alignment = check->site.alignment;
}

static Bounds from_start_of_word(const PtxBuilder *builder, Bounds bounds) {
    PtxOperand slack = PTX_COMPUTE(builder, PTX_B64, "and.b64", bounds.base, ptx_integer(3));
    PtxOperand has_size =
        PTX_COMPUTE(builder, PTX_PRED, "setp.ne.u64", bounds.size, ptx_integer(0));
    slack = PTX_COMPUTE(builder, PTX_B64, "selp.b64", slack, ptx_integer(0), has_size);
    PtxOperand base = PTX_COMPUTE(builder, PTX_B64, "sub.s64", bounds.base, slack);
    return (Bounds){base, PTX_COMPUTE(builder, PTX_B64, "add.s64", bounds.size, slack)};
}

static void attach_carried(Routine *routine, Check *check) {
    Twin *twin = routine->twin;
    const Root *root = &check->root;
    PtxOperand *operands = check->marker->operands;
    PtxBuilder builder = routine_builder(routine, check->marker);
    Bounds bounds = bounds_new(&builder);
    if (root->count) {
        bounds_assign(&builder, bounds, bounds_of_root(routine, &builder, root, false));
    } else {
        PtxOperand address = PTX_COMPUTE(&builder, PTX_B64, "add.s64", operands[MARKER_ADDRESS],
                                         ptx_integer(check->offset));
        bounds_assign(&builder, bounds, helpers_lookup(routine, &builder, address));
    }
    if (check->is_around_small)
        bounds = from_start_of_word(&builder, bounds);
    operands[MARKER_BASE] = bounds.base;
    operands[MARKER_SIZE] = bounds.size;
    check->kind = BOUNDS_CARRIED;
    const PtxStatement *origin = root->count == 1 ? ssa_definition(root->sources[0]->value) : NULL;
    if (origin && origin->form == &origin_narrowing && !root->is_weak) {
        check->site.is_field = true;
        check->site.symbol = sites_string(twin, origin->text);
    }
    check->is_final &= root->count == 1 && !root->sources[0]->is_loose && !twin->options.general;
}

void bounds_attach(Routine *routine) {
    Twin *twin = routine->twin;
    VEC_EACH (each, routine->checks) {
        Check *check = *each;
        if (!check->marker || check->covered_by)
            continue;
        check->is_final = !check->root.is_weak && !twin->options.keep_going;
        if (check->is_around_small && check->variable && check->root.count &&
            ptx_symbol_alignment(check->variable) < check->site.size)
            check->variable = NULL; /* its bounds have to be computed */
        if (check->variable) {
            check->kind = BOUNDS_VARIABLE;
        } else if (check->root.words) {
            check->site.root = launch_block_root(twin, &check->root);
            attach_argument(twin, check);
        } else {
            attach_carried(routine, check);
        }
    }
}
