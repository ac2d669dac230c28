/* The proof keeps no reasons, so these come from what each address is made of. */
#include "instrument/account.h"

#include "instrument/twin.h"

typedef enum Taint {
    TAINT_LOADED = 1 << 0,
    TAINT_RETURNED = 1 << 1,
    TAINT_EXCHANGED = 1 << 2,
    TAINT_FLOAT = 1 << 3,
    TAINT_OPEN_LOOP = 1 << 4, /* it changes in a loop whose end depends on loaded data */
} Taint;

static const struct {
    Taint taint;
    const char *cause;
} causes[] = {
    {TAINT_LOADED, "the index depends on loaded data"},
    {TAINT_RETURNED, "the index is the result of a call"},
    {TAINT_EXCHANGED, "the index comes from another thread"},
    {TAINT_FLOAT, "the index is computed in floating point"},
};

static uint8_t taint_of_load(const Ssa *ssa, const PtxStatement *load) {
    if (load->form->space != PTX_SPACE_PARAM)
        return TAINT_LOADED;
    const PtxSymbol *param = origin_param_place(ssa, load, &load->operands[1], &(int64_t){0});
    if (ptx_is_parameter(ssa->flow->function, param))
        return 0;
    return param ? TAINT_RETURNED : TAINT_LOADED;
}

static uint8_t taint_of_result(const Ssa *ssa, const uint8_t *taints, const PtxStatement *made_by) {
    const PtxForm *form = made_by->form;
    if (form->opcode == PTX_CALL)
        return TAINT_RETURNED;
    if (form->effects & FX_READ)
        return taint_of_load(ssa, made_by);
    uint8_t taint = form->effects & FX_COLLECTIVE ? TAINT_EXCHANGED : 0;
    if (form->opcode == PTX_CVT && ptx_type_info[form->types[1]].class == PTX_CLASS_FLOAT)
        taint |= TAINT_FLOAT;
    VEC_EACH (used, ssa->statements[made_by->id].uses)
        taint |= *used ? taints[(*used)->id] : 0;
    return taint;
}

static bool branches_on_data(const Ssa *ssa, const uint8_t *taints, const Block *block) {
    const Value *guard = block->successors.count > 1 && block->last->id && block->last->guard.kind
                             ? ssa_guard(ssa, block->last)
                             : NULL;
    return guard && taints[guard->id] & TAINT_LOADED;
}

static uint8_t taint_of_phi(const Ssa *ssa, const uint8_t *taints, const Value *phi) {
    uint8_t taint = 0;
    for (uint32_t i = 0; i < phi->block->predecessors.count; i++) {
        const Block *from = phi->block->predecessors.items[i];
        taint |= phi->inputs[i] ? taints[phi->inputs[i]->id] : 0;
        if (flow_dominates(phi->block, from) &&
            (branches_on_data(ssa, taints, from) ||
             (from->successors.count == 1 && branches_on_data(ssa, taints, phi->block))))
            taint |= TAINT_OPEN_LOOP;
    }
    return taint;
}

static const uint8_t *find_taints(Arena *arena, const Ssa *ssa) {
    uint8_t *taints = ARENA_ARRAY(arena, uint8_t, ssa->values.count);
    for (bool changed = true; changed;) {
        changed = false;
        VEC_EACH (each, ssa->values) {
            const Value *value = *each;
            uint8_t taint = value->kind == VALUE_PHI ? taint_of_phi(ssa, taints, value)
                            : value->kind == VALUE_RESULT
                                ? taint_of_result(ssa, taints, value->statement)
                                : 0;
            changed |= (taint & ~taints[value->id]) != 0;
            taints[value->id] |= taint;
        }
    }
    return taints;
}

static const char *cause_in_address(const Check *check, uint8_t taint) {
    if (check->in_cluster)
        return "it may be in another block's shared memory";
    for (uint32_t i = 0; i < check->root.count; i++) {
        const Source *source = check->root.sources[i];
        if (source->kind == SOURCE_RESULT)
            return "the pointer is the result of a call";
        bool is_loaded =
            source->kind == SOURCE_LOADED || (source->kind == SOURCE_MERGE && source->is_loose);
        if (is_loaded && check->root.count == 1 && taint & TAINT_LOADED)
            return "the pointer is loaded from memory";
    }
    if (!check->needs_bounds)
        return "it is within bounds, but may be misaligned";
    for (size_t i = 0; i < COUNT_OF(causes); i++)
        if (taint & causes[i].taint)
            return causes[i].cause;
    return NULL;
}

static const char *find_hint(const Ssa *ssa, const uint8_t *taints, const Check *check,
                             uint8_t taint) {
    if (taint & TAINT_OPEN_LOOP)
        return "the end of its loop depends on loaded data";
    for (const Block *block = check->block; block; block = block->dominator)
        if (block->predecessors.count == 1 &&
            branches_on_data(ssa, taints, block->predecessors.items[0]))
            return "whether it runs depends on loaded data";
    return NULL;
}

void account_add(Account *account, const Routine *routine) {
    Twin *twin = routine->twin;
    const Ssa *ssa = routine->origins->ssa;
    const uint8_t *taints = find_taints(twin->arena, ssa);
    account->access_count += routine->checks.count;
    VEC_EACH (each, routine->checks) {
        const Check *check = *each;
        if (!check->marker)
            continue;
        OpenAccess open = {.check = check,
                           .access = check->site.access,
                           .ptx_line = check->site.ptx_line,
                           .ptx_text = check->ptx_text,
                           .frame = sites_frame(routine, check->location)};
        uint8_t taint = check->address ? taints[check->address->id] : 0;
        if (routine != twin->routines.items[0])
            open.cause = routine->original->is_kernel ? "it is in a child kernel"
                                                      : "it is in a called function";
        else
            open.cause = cause_in_address(check, taint);
        open.hint = find_hint(ssa, taints, check, taint);
        VEC_PUSH(twin->arena, account->open, open);
    }
}

void account_finish(Account *account, const Routine *kernel) {
    VEC_EACH (open, account->open) {
        open->is_hoisted = (open->check->covered_by ?: open->check)->is_hoisted;
        if (open->check->site.is_field)
            open->cause = "it is held to a struct field";
        open->cause = open->cause ?: twin_proof_obstacle(kernel->twin);
    }
}
