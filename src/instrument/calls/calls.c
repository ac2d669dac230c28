/* Passes bounds into and out of functions.
 *
 * Each function gets one more parameter, its context: the launch's number, the innermost frame
 * record, the calls that led here, and the bounds of each pointer parameter that it needs. Bounds
 * that it returns follow its own result. */

#include "base/number.h"
#include "base/toolkit.h"
#include "instrument/calls/children.h"
#include "instrument/frames/frames.h"

enum { CONTEXT_CALLERS = 8, CONTEXT_RECORD = 16, WORD = 8 };

static PtxSymbol *new_param(Twin *twin, const char *name) {
    PtxSymbol *symbol = ARENA_NEW(twin->arena, PtxSymbol);
    *symbol = (PtxSymbol){.name = name,
                          .space = PTX_SPACE_PARAM,
                          .type = PTX_B8,
                          .lanes = 1,
                          .alignment = WORD,
                          .is_array = true,
                          .length = CONTEXT_RECORD + (twin->features & TWIN_TAGS ? WORD : 0)};
    return symbol;
}

static void store_word(const PtxBuilder *builder, const PtxSymbol *param, uint64_t offset,
                       PtxOperand word) {
    PTX_EMIT(builder, "st.param.b64", ptx_address(builder, ptx_symbol(param), (int64_t)offset),
             word);
}

static void store_bounds(const PtxBuilder *builder, const PtxSymbol *param, uint64_t offset,
                         Bounds bounds) {
    store_word(builder, param, offset, bounds.base);
    store_word(builder, param, offset + WORD, bounds.size);
}

CallContext calls_context(const Routine *routine, const PtxBuilder *builder) {
    PtxOperand context = ptx_symbol(routine->context), callers = ptx_integer(0);
    if (!routine->function->is_kernel || routine->function->is_child)
        callers = PTX_COMPUTE(builder, PTX_B64, "ld.param.u64",
                              ptx_address(builder, context, CONTEXT_CALLERS));
    return (CallContext){
        PTX_COMPUTE(builder, PTX_B32, "ld.param.u32", ptx_address(builder, context, 0)), callers};
}

PtxOperand calls_outer_record(const Routine *routine, const PtxBuilder *builder) {
    if (routine->function->is_kernel)
        return ptx_integer(RECORD_NONE);
    return PTX_COMPUTE(builder, PTX_B32, "ld.param.u32",
                       ptx_address(builder, ptx_symbol(routine->context), CONTEXT_RECORD));
}

/* Matching a path is slow, and a debug build has thousands of calls. */
static bool is_own_file(Twin *twin, const PtxLocation *location) {
    void **known = map_slot(twin->arena, &twin->own_files, &location->file, sizeof location->file);
    if (!*known) {
        const char *path = ptx_location_file(twin->source, location);
        *known =
            arena_copy(twin->arena, &(bool){path && !toolkit_owns_file(path)}, 1, sizeof(bool));
    }
    return *(const bool *)*known;
}

static bool is_in_own_code(Twin *twin, const PtxLocation *location) {
    while (location && !is_own_file(twin, location))
        location = location->inlined_at;
    return location != NULL;
}

/* Only a few callers fit, so calls within the toolkit's headers are left out. */
static PtxOperand push_caller(const Routine *caller, const PtxBuilder *builder,
                              const PtxLocation *location, PtxOperand callers) {
    uint32_t frame =
        is_in_own_code(caller->twin, location) ? sites_frame(caller, location) : TWIN_NONE;
    if (frame >= (1U << TWIN_CALLER_BITS) - 1)
        return callers;
    callers = PTX_COMPUTE(builder, PTX_B64, "shl.b64", callers, ptx_integer(TWIN_CALLER_BITS));
    return PTX_COMPUTE(builder, PTX_B64, "or.b64", callers, ptx_integer(frame + 1));
}

void calls_add_argument(Twin *twin, PtxStatement *call, PtxOperand argument) {
    PtxCall parts = ptx_call_parts(call);
    PtxOperand *arguments = ARENA_ARRAY(twin->arena, PtxOperand, parts.arguments.count + 1);
    for (uint32_t i = 0; i < parts.arguments.count; i++)
        arguments[i] = parts.arguments.items[i];
    arguments[parts.arguments.count++] = argument;
    parts.arguments.items = arguments;
    const PtxOperand operands[] = {parts.results, parts.callee, parts.arguments};
    uint32_t skipped = !parts.results.count;
    call->operand_count = COUNT_OF(operands) - skipped;
    call->operands =
        arena_copy(twin->arena, operands + skipped, call->operand_count, sizeof(PtxOperand));
}

void calls_store_context(const Routine *caller, const PtxBuilder *builder,
                         const PtxLocation *location, PtxOperand address) {
    CallContext own = calls_context(caller, builder);
    PtxOperand callers = push_caller(caller, builder, location, own.callers);
    PTX_EMIT(builder, "st.b32", ptx_address(builder, address, 0), own.launch);
    PTX_EMIT(builder, "st.b64", ptx_address(builder, address, CONTEXT_CALLERS), callers);
}

/* Then its last parameter has to stay the last. */
static bool is_variadic(const PtxFunction *function) {
    return function->params.count && VEC_LAST(function->params)->is_array &&
           !VEC_LAST(function->params)->length;
}

static void extend_call(Routine *caller, Routine *callee, PtxStatement *call) {
    Twin *twin = caller->twin;
    PtxCall parts = ptx_call_parts(call);
    if (parts.arguments.count != callee->original->params.count ||
        parts.results.count != callee->original->results.count)
        twin_refuse(twin, "the call on PTX line %u does not fit its function", call->line);
    PtxSymbol *context = new_param(twin, arena_format(twin->arena, "__warpsan_call%u", call->id));
    VEC_PUSH(twin->arena, caller->function->variables, context);
    caller->open_calls++;
    VEC_PUSH(twin->arena, callee->callers, (CallSite){caller, call, context});

    PtxBuilder builder = routine_builder(caller, call);
    CallContext own = calls_context(caller, &builder);
    PtxOperand callers = push_caller(caller, &builder, call->location, own.callers);
    PTX_EMIT(&builder, "st.param.b32", ptx_address(&builder, ptx_symbol(context), 0), own.launch);
    store_word(&builder, context, CONTEXT_CALLERS, callers);
    if (twin->features & TWIN_TAGS)
        PTX_EMIT(&builder, "st.param.b32",
                 ptx_address(&builder, ptx_symbol(context), CONTEXT_RECORD),
                 records_innermost(caller, &builder));

    calls_add_argument(twin, call, ptx_symbol(context));
    if (is_variadic(callee->original)) {
        PtxOperand *arguments = &call->operands[call->operand_count - 1];
        PtxOperand *last = ptx_operand_own_items(twin->arena, arguments) + arguments->count - 1;
        last[0] = last[-1];
        last[-1] = ptx_symbol(context);
    }
}

void calls_extend(Twin *twin) {
    VEC_EACH (routine, twin->routines) {
        (*routine)->context = new_param(twin, "__warpsan_context");
        VEC_PUSH(twin->arena, (*routine)->function->params, (*routine)->context);
        if (is_variadic((*routine)->original)) {
            PtxSymbol **last = &VEC_LAST((*routine)->function->params);
            last[0] = last[-1];
            last[-1] = (*routine)->context;
        }
    }
    VEC_EACH (routine, twin->routines) {
        PTX_EACH_STATEMENT (statement, (*routine)->function) {
            Routine *callee = clone_callee(twin, statement);
            if (callee)
                extend_call(*routine, callee, statement);
        }
    }
}

/* Strikes off functions whose callees are all struck off. What is left is on a cycle, or above. */
bool calls_recurse(const Twin *twin) {
    VEC(Routine *) ended = {0};
    VEC_EACH (routine, twin->routines)
        if (!(*routine)->open_calls)
            VEC_PUSH(twin->arena, ended, *routine);
    for (uint32_t i = 0; i < ended.count; i++)
        VEC_EACH (site, ended.items[i]->callers)
            if (!--site->caller->open_calls)
                VEC_PUSH(twin->arena, ended, site->caller);
    return ended.count < twin->routines.count;
}

/* The 64-bit words that one of the program's own st.param instructions stores, and where. */
typedef struct Stored {
    const PtxSymbol *param;
    int64_t offset;
    const PtxOperand *words;
    uint32_t count;
} Stored;

static Stored stored_by(const Routine *routine, const PtxStatement *statement) {
    Stored stored = {0};
    if (!statement->id || !ptx_is(statement, PTX_ST) || statement->guard.kind ||
        ptx_type_bits(statement->form->types[0]) != 64)
        return stored;
    stored.param = origin_param_place(routine->origins->ssa, statement, &statement->operands[0],
                                      &stored.offset);
    const PtxOperand *value = &statement->operands[1];
    bool is_vector = value->kind == PTX_OPERAND_VECTOR;
    stored.words = is_vector ? value->items : value;
    stored.count = !stored.param ? 0 : is_vector ? value->count : 1;
    return stored;
}

static const PtxOperand *word_at(Stored stored, const PtxSymbol *param, int64_t offset) {
    for (uint32_t i = 0; stored.param == param && i < stored.count; i++)
        if (stored.offset == offset - (int64_t)i * WORD)
            return &stored.words[i];
    return NULL;
}

static bool stores_difference(const Routine *routine, const PtxStatement *statement) {
    Stored stored = stored_by(routine, statement);
    for (uint32_t i = 0; i < stored.count; i++)
        if (origin_dissolve(origin_of_operand(routine->origins, statement, &stored.words[i]))
                .flags &
            ORIGIN_HAS_DIFFERENCE)
            return true;
    return false;
}

static Bounds argument_bounds(const CallSite *site, const PtxSymbol *param, int64_t offset) {
    PtxStatement *store = NULL;
    const PtxOperand *word = NULL;
    const SsaStatement *facts = site->caller->origins->ssa->statements;
    const Block *block = facts[site->call->id].block;
    for (PtxStatement *earlier = site->call->previous;
         block && earlier != block->first && !ptx_is(earlier, PTX_CALL);
         earlier = earlier->previous) {
        /* The callee cannot know that this number may lead from one object to another. */
        if (stores_difference(site->caller, earlier))
            return bounds_unnamed();
        if (!word) {
            word = word_at(stored_by(site->caller, earlier), param, offset);
            store = earlier;
        }
    }
    if (!word)
        return bounds_unnamed();
    PtxBuilder builder = routine_builder(site->caller, store);
    return bounds_of_operand(site->caller, &builder, store, word);
}

void calls_pass_bounds(Routine *callee, const Source *parameter, Bounds shadow) {
    uint32_t index = 0;
    while (callee->function->params.items[index] != parameter->symbol)
        index++;
    uint64_t place = callee->context->length;
    callee->context->length += sizeof(TwinRange);
    PtxBuilder entry = routine_builder(callee, callee->function->first->next);
    bounds_assign(&entry, shadow, bounds_load(&entry, callee->context, place));

    VEC_EACH (site, callee->callers) {
        const PtxOperand *argument = &ptx_call_parts(site->call).arguments.items[index];
        Bounds bounds = argument->kind == PTX_OPERAND_SYMBOL
                            ? argument_bounds(site, argument->symbol, parameter->offset)
                            : bounds_unnamed();
        PtxBuilder builder = routine_builder(site->caller, site->call);
        site->context->length = callee->context->length;
        store_bounds(&builder, site->context, place, bounds);
    }
}

/* Our own copy of a result variable, which is why it may change. */
static void resize_result(const PtxSymbol *result, uint64_t size) {
    PtxSymbol *symbol = (PtxSymbol *)result;
    ptx_symbol_resize(symbol, size);
    if (symbol->alignment < WORD)
        symbol->alignment = WORD;
}

static void add_output(Routine *callee, int64_t offset, uint64_t place) {
    const PtxSymbol *result = callee->function->results.items[0];
    PtxBuilder entry = routine_builder(callee, callee->function->first->next);
    Bounds returned = bounds_new(&entry);
    bounds_assign(&entry, returned, bounds_unnamed());
    PTX_EACH_STATEMENT (statement, callee->function) {
        PtxBuilder before = routine_builder(callee, statement);
        const PtxOperand *word = word_at(stored_by(callee, statement), result, offset);
        if (word)
            bounds_assign(&before, returned,
                          records_end_scope(callee, &before, *word,
                                            bounds_of_operand(callee, &before, statement, word)));
        if (ptx_is(statement, PTX_RET))
            store_bounds(&before, result, place, returned);
    }
    VEC_PUSH(callee->twin->arena, callee->outputs, offset);
    resize_result(result, place + sizeof(TwinRange));
    VEC_EACH (site, callee->callers)
        resize_result(ptx_call_parts(site->call).results.items[0].symbol, result->length);
}

/* A variable that receives the results of several calls cannot grow for one of them. */
static bool has_own_result_variable(const CallSite *site) {
    const PtxOperand *result = &ptx_call_parts(site->call).results.items[0];
    return result->kind == PTX_OPERAND_SYMBOL && result->symbol->is_nested;
}

bool calls_return_bounds(Routine *caller, const Source *result, Bounds shadow) {
    if (children_bound_buffer(caller, result, shadow))
        return true;
    Routine *callee = clone_callee(caller->twin, result->call);
    if (!callee || callee->function->results.items[0]->space != PTX_SPACE_PARAM)
        return false;
    VEC_EACH (site, callee->callers)
        if (!has_own_result_variable(site))
            return false;
    uint32_t index = 0;
    while (index < callee->outputs.count && callee->outputs.items[index] != result->offset)
        index++;
    uint64_t own_size = ptx_symbol_size(callee->original->results.items[0]);
    uint64_t place = round_up(own_size, WORD) + sizeof(TwinRange) * index;
    if (index == callee->outputs.count)
        add_output(callee, result->offset, place);
    PtxBuilder after = routine_builder(caller, result->call->next);
    bounds_assign(&after, shadow, bounds_load(&after, result->symbol, place));
    return true;
}
