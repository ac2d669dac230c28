/* Puts tags on pointers where they are made, and takes them off where they are used.
 *
 * The program may compare and subtract its pointers, so all pointers to one array must have the
 * same tag, as local and as generic addresses. Between those two a tagged pointer is therefore not
 * converted at all; a local access ignores the upper half. Shared addresses live in 32 bits, so all
 * of a launch's have one tag, which each conversion to a generic address adds. Bounds never have a
 * tag, and checks see an address after it was taken off. */
#include "instrument/frames/escape.h"
#include "instrument/frames/frames.h"

#include <string.h>

#define STAND_IN(name, its_space)                                                                  \
    static const PtxForm name = {#name, PTX_CVTA, FX_NONE, its_space, {PTX_U64}, 1}

/* The first has its slot as a third operand. */
STAND_IN(tag_local, PTX_SPACE_LOCAL);
STAND_IN(tag_shared, PTX_SPACE_SHARED);
STAND_IN(from_local, PTX_SPACE_LOCAL);
STAND_IN(to_local, PTX_SPACE_LOCAL);
STAND_IN(untag, PTX_SPACE_GLOBAL);

typedef struct Plan {
    Twin *twin;
    const Escapes *escapes;
    bool tags_shared;
} Plan;

static bool converts(const PtxStatement *statement, const char *text) {
    return ptx_is(statement, PTX_CVTA) && !strcmp(statement->form->text, text);
}

static bool makes_shared_pointer(const PtxStatement *statement) {
    return converts(statement, "cvta.shared.u64") || converts(statement, "cvta.shared::cta.u64");
}

static bool is_stored_alloca(const Plan *plan, const Routine *routine,
                             const PtxStatement *statement) {
    return ptx_is(statement, PTX_ALLOCA) && !statement->guard.kind &&
           escape_has(plan->escapes, routine, &statement->operands[0], ESCAPE_STORED);
}

static LocalArray *array_taken_by(const Routine *routine, const PtxStatement *statement) {
    return statement && statement->operand_count > 1 ? arrays_find(routine, &statement->operands[1])
                                                     : NULL;
}

/* Returns whether anything in the function needs a tag. */
static bool find_escapes(Plan *plan, Routine *routine) {
    bool needs_tags = false;
    PTX_EACH_STATEMENT (statement, routine->function) {
        LocalArray *array = array_taken_by(routine, statement);
        if (array && array->slot == TWIN_NONE &&
            escape_has(plan->escapes, routine, statement->operands, ESCAPE_STORED)) {
            array->slot = routine->frame->tagged.count;
            VEC_PUSH(plan->twin->arena, routine->frame->tagged, array);
        }
        needs_tags |= is_stored_alloca(plan, routine, statement);
        routine->frame->stores_shared |=
            makes_shared_pointer(statement) &&
            escape_has(plan->escapes, routine, statement->operands, ESCAPE_STORED);
        plan->tags_shared |=
            makes_shared_pointer(statement) && !(plan->twin->features & TWIN_CLUSTERS) &&
            escape_has(plan->escapes, routine, statement->operands, ESCAPE_TO_GLOBAL);
    }
    return needs_tags || routine->frame->tagged.count || plan->tags_shared;
}

static bool is_never_tagged(const Plan *plan, const Routine *routine, const Source *source) {
    if (source->kind != SOURCE_SYMBOL)
        return source->kind == SOURCE_ARGUMENT && source->is_pointer;
    PtxOperand operand = ptx_symbol(source->symbol);
    const LocalArray *array = arrays_find(routine, &operand);
    return array ? array->slot == TWIN_NONE
                 : source->symbol->space != PTX_SPACE_SHARED || !plan->tags_shared;
}

static bool may_have_tag(const Plan *plan, const Routine *routine, const PtxStatement *statement,
                         const PtxOperand *operand) {
    const Value *value = ssa_use(routine->origins->ssa, statement, operand);
    if (!value || value->bits != 64)
        return false;
    Root root = origin_root(routine->origins->of[value->id]);
    return root.is_weak || root.count != 1 || !is_never_tagged(plan, routine, root.sources[0]);
}

/* Whether it may drop a pointer's upper bits, as code does that keeps a tag of its own there. */
static bool may_spoil_tag(const Plan *plan, const Routine *routine, const PtxStatement *statement) {
    const Origins *origins = routine->origins;
    const PtxOperand *operands = statement->operands;
    if (converts(statement, "cvta.local.u64")) {
        const PtxStatement *source = ssa_definition(ssa_use(origins->ssa, statement, &operands[1]));
        return ptx_is(source, PTX_CVT) && ptx_type_bits(source->form->types[1]) < 64;
    }
    bool is_mask = ptx_is(statement, PTX_AND),
         is_field = ptx_is(statement, PTX_BFE) || ptx_is(statement, PTX_BFI);
    if (!(is_mask || is_field || ptx_is(statement, PTX_SHL)) ||
        ptx_type_bits(statement->form->types[0]) != 64)
        return false;
    for (uint32_t side = 1; side <= 2; side++) {
        int64_t number;
        if (!may_have_tag(plan, routine, statement, &operands[side]) ||
            !origin_of_operand(origins, statement, &operands[side]).count ||
            !ssa_constant(origins->ssa, statement,
                          &operands[is_mask ? 3 - side : statement->operand_count - 1], &number))
            continue;
        if (is_mask ? (number >> 32 & 0x7fff) == 0x7fff && (uint32_t)number >> 16 == 0xffff &&
                          number >> 47 != -1
            : is_field ? number >= 40
                       : number == 16 || number == 17)
            return true;
    }
    return false;
}

/* The store that gives a call its argument. */
static PtxStatement *argument_store(const PtxStatement *call, uint32_t index) {
    PtxOperand arguments = ptx_call_parts(call).arguments;
    if (index >= arguments.count)
        return NULL;
    for (PtxStatement *earlier = call->previous; earlier && !ptx_is(earlier, PTX_CALL);
         earlier = earlier->previous)
        if (ptx_is(earlier, PTX_ST) &&
            ptx_addresses(&earlier->operands[0], &arguments.items[index]))
            return earlier;
    return NULL;
}

static bool calls_printf(const PtxStatement *statement) {
    const PtxSymbol *callee = ptx_callee(statement);
    return callee && !strcmp(callee->name, "vprintf");
}

/* Finds the array with a printf's arguments, which is NULL if it has none. */
static bool find_printf_buffer(const Routine *routine, const PtxStatement *call,
                               const LocalArray **buffer) {
    const PtxStatement *store = argument_store(call, 1);
    *buffer = NULL;
    if (!store)
        return false;
    const Ssa *ssa = routine->origins->ssa;
    int64_t offset = 0;
    if (!ssa->statements[store->id].block || ssa_constant(ssa, store, &store->operands[1], &offset))
        return true;
    Origin origin = origin_of_operand(routine->origins, store, &store->operands[1]);
    if (origin.count == 1 && origin.terms[0].source->kind == SOURCE_SYMBOL) {
        PtxOperand symbol = ptx_symbol(origin.terms[0].source->symbol);
        *buffer = arrays_find(routine, &symbol);
    }
    return *buffer;
}

static bool can_tag(const Plan *plan, const Routine *routine) {
    const LocalArray *buffer;
    VEC_EACH (block, routine->origins->ssa->flow->blocks)
        FLOW_EACH_STATEMENT (statement, *block)
            if (may_spoil_tag(plan, routine, statement) ||
                (calls_printf(statement) && !find_printf_buffer(routine, statement, &buffer)))
                return false;
    return true;
}

/* Each value is stripped once in a block, so that neighbouring accesses stay neighbours. */
typedef struct Stripping {
    const Plan *plan;
    const Routine *routine;
    struct {
        const Block *block;
        PtxOperand plain;
    } * by_value;
} Stripping;

static void strip(const Stripping *work, PtxStatement *statement, PtxOperand *operand) {
    const Ssa *ssa = work->routine->origins->ssa;
    if (!may_have_tag(work->plan, work->routine, statement, operand))
        return;
    const Block *block = ssa->statements[statement->id].block;
    uint32_t id = ssa_use(ssa, statement, operand)->id;
    if (work->by_value[id].block != block) {
        PtxBuilder builder = routine_builder(work->routine, statement);
        work->by_value[id].block = block;
        work->by_value[id].plain = ptx_compute(&builder, PTX_B64, &untag, operand, 1);
    }
    *operand = work->by_value[id].plain;
}

static void strip_addresses(const Stripping *work, PtxStatement *statement) {
    for (uint32_t i = 0; i < statement->operand_count; i++) {
        PtxOperand *operand = &statement->operands[i];
        if (operand->kind == PTX_OPERAND_ADDRESS)
            strip(work, statement, ptx_operand_own_items(work->routine->twin->arena, operand));
    }
}

/* What the driver supplies knows nothing of tags. */
static void strip_for_call(const Stripping *work, PtxStatement *call) {
    const LocalArray *buffer;
    PtxStatement *first = call;
    bool has_buffer =
        calls_printf(call) && find_printf_buffer(work->routine, call, &buffer) && buffer;
    for (uint32_t i = ptx_call_parts(call).arguments.count; i-- > 0;) {
        PtxStatement *store = argument_store(call, i);
        if (!store)
            continue;
        first = store->id < first->id ? store : first;
        const Value *value = ssa_use(work->routine->origins->ssa, store, &store->operands[1]);
        if (value && origin_of_operand(work->routine->origins, store, &store->operands[1]).count) {
            work->by_value[value->id].block = NULL; /* the stores are not met in order */
            strip(work, store, &store->operands[1]);
        }
    }
    if (has_buffer && buffer->symbol.alignment >= sizeof(uint64_t))
        VEC_PUSH(work->routine->twin->arena, work->routine->frame->prints, (Print){first, buffer});
}

static void tag_alloca(const Routine *routine, PtxStatement *alloca) {
    uint32_t slot = routine->frame->tagged.count;
    VEC_PUSH(routine->twin->arena, routine->frame->tagged, NULL);
    PtxBuilder before = routine_builder(routine, alloca),
               after = routine_builder(routine, alloca->next);
    PtxOperand start = alloca->operands[0],
               size = PTX_COMPUTE(&before, PTX_B64, "mov.u64", alloca->operands[1]);
    VEC_PUSH(routine->twin->arena, routine->frame->allocas,
             (Alloca){ptx_emit(&after, &tag_local, PTX_OPERANDS(start, start, ptx_integer(slot))),
                      size});
}

static void plan_instruction(const Stripping *work, PtxStatement *statement) {
    const Routine *routine = work->routine;
    const PtxForm *form = statement->form;
    const LocalArray *array = array_taken_by(routine, statement);
    if (array && array->slot != TWIN_NONE) {
        const PtxOperand operands[] = {statement->operands[0], statement->operands[1],
                                       ptx_integer(array->slot)};
        statement->operand_count = COUNT_OF(operands);
        statement->operands =
            arena_copy(routine->twin->arena, operands, COUNT_OF(operands), sizeof *operands);
        statement->form = &tag_local;
    } else if (is_stored_alloca(work->plan, routine, statement)) {
        tag_alloca(routine, statement);
    } else if (makes_shared_pointer(statement)) {
        statement->form = work->plan->tags_shared ? &tag_shared : form;
    } else if (converts(statement, "cvta.local.u64") || converts(statement, "cvta.to.local.u64")) {
        if (may_have_tag(work->plan, routine, statement, &statement->operands[1]))
            statement->form = ptx_form_has(form, "to") ? &to_local : &from_local;
    } else if (form->opcode == PTX_ISSPACEP || form->opcode == PTX_MAPA ||
               form->opcode == PTX_GETCTARANK ||
               (form->opcode == PTX_CVTA && form->space != PTX_SPACE_GLOBAL &&
                ptx_form_has(form, "to"))) {
        strip(work, statement, &statement->operands[1]);
    } else if (form->opcode == PTX_CALL) {
        if (!clone_callee(routine->twin, statement))
            strip_for_call(work, statement);
    } else if (form->space == PTX_SPACE_GENERIC) {
        strip_addresses(work, statement);
    }
}

static void plan_routine(const Plan *plan, const Routine *routine) {
    const Ssa *ssa = routine->origins->ssa;
    Stripping work = {plan, routine,
                      arena_alloc(plan->twin->arena, ssa->values.count, sizeof *work.by_value)};
    PTX_EACH_STATEMENT (statement, routine->function)
        if (statement->kind == PTX_INSTRUCTION && statement->id &&
            ssa->statements[statement->id].block)
            plan_instruction(&work, statement);
}

void tags_plan(Twin *twin) {
    Plan plan = {twin, escape_analyse(twin), false};
    bool needs_tags = false, can = true;
    VEC_EACH (routine, twin->routines)
        needs_tags |= find_escapes(&plan, *routine);
    if (!needs_tags)
        return;
    VEC_EACH (routine, twin->routines) {
        (*routine)->origins =
            origins_build(twin->arena, ssa_build(twin->arena, (*routine)->function));
        can &= can_tag(&plan, *routine);
    }
    if (!can) {
        sites_note_gap(twin,
                       "stored pointers to local arrays, in code that uses pointers' upper bits");
        return;
    }
    twin->features |= TWIN_TAGS;
    VEC_EACH (routine, twin->routines) {
        plan_routine(&plan, *routine);
        records_declare(*routine);
    }
}

PtxOperand tags_strip(Twin *twin, const PtxBuilder *builder, PtxOperand pointer) {
    return twin->features & TWIN_TAGS
               ? helpers_inline(twin, builder, "__warpsan_untag", &pointer)[0]
               : pointer;
}

static PtxOperand code_for(const Routine *routine, const PtxBuilder *builder,
                           const PtxStatement *stand_in) {
    Twin *twin = routine->twin;
    PtxOperand given = PTX_COMPUTE(builder, PTX_B64, "mov.u64", stand_in->operands[1]);
    if (stand_in->form == &untag)
        return tags_strip(twin, builder, given);
    if (stand_in->form == &tag_shared)
        return helpers_inline(twin, builder, "__warpsan_tag_shared",
                              (PtxOperand[]){given, calls_context(routine, builder).launch})[0];
    if (stand_in->form == &tag_local) {
        PtxOperand number = PTX_COMPUTE(builder, PTX_B32, "add.u32", routine->frame->first_number,
                                        stand_in->operands[2]);
        return helpers_inline(twin, builder, "__warpsan_tag_local",
                              (PtxOperand[]){given, number})[0];
    }
    PtxOperand converted =
        PTX_COMPUTE(builder, PTX_B64,
                    stand_in->form == &to_local ? "cvta.to.local.u64" : "cvta.local.u64", given);
    return PTX_COMPUTE(builder, PTX_B64, "selp.b64", given, converted,
                       helpers_inline(twin, builder, "__warpsan_is_tagged", &given)[0]);
}

void tags_emit(Routine *routine) {
    PTX_EACH_STATEMENT (statement, routine->function) {
        const PtxForm *form = statement->form;
        if (form != &tag_local && form != &tag_shared && form != &from_local && form != &to_local &&
            form != &untag)
            continue;
        PtxBuilder builder = routine_builder(routine, statement);
        statement->operands[1] = code_for(routine, &builder, statement);
        statement->operand_count = 2;
        statement->form = ptx_form(&builder, "mov.b64");
    }
}
