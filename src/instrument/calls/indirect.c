/* A twin's own function pointers would differ from the program's, and would lead to callees whose
 * parameters have changed. So it keeps the program's values, and compares the pointer with each
 * function that fits the call. Bounds then pass as in any direct call. */
#include "instrument/calls/indirect.h"

#include "abi/pointers.h"

#include <string.h>

enum { MAX_LABELS = 100000 }; /* in a routine; beyond that ptxas takes too long */

typedef VEC(PtxStatement) Transfers;

/* One call. No branch may come between it and the st.param and ld.param that serve it, so each
 * choice repeats them, and registers carry the values to and from where they stood. */
typedef struct Call {
    Routine *routine;
    PtxBuilder at;
    const PtxStatement *original;
    PtxCall parts;
    Transfers stores, loads;
} Call;

static const PtxSymbol *address_of(Twin *twin, const PtxPointee *pointee) {
    if (twin->suffix)
        return pointee->function;
    void **slot = map_slot_for(twin->arena, &twin->addresses, pointee);
    if (!*slot) {
        PtxSymbol *symbol = *slot = ARENA_NEW(twin->arena, PtxSymbol);
        symbol->name = arena_format(twin->arena, POINTER_FORMAT, pointee->unit, pointee->name);
        symbol->function = pointee->function->function;
        VEC_PUSH(twin->arena, twin->variables, symbol);
    }
    return *slot;
}

const PtxSymbol *indirect_address(Twin *twin, const PtxSymbol *function) {
    VEC_EACH (pointee, twin->source->pointees)
        if (pointee->function == function)
            return address_of(twin, pointee);
    twin_refuse(twin, "it uses the address of %s in a way that warpsan does not know",
                function->name);
}

static bool ends_sequence(const PtxStatement *statement) {
    return !statement || ptx_is(statement, PTX_CALL) || ptx_ends_block(statement);
}

static bool is_in_list(const PtxOperand *address, const PtxOperand *list) {
    for (uint32_t i = 0; i < list->count; i++)
        if (ptx_addresses(address, &list->items[i]))
            return true;
    return false;
}

static void carry(const Call *call, PtxStatement *transfer, PtxOperand *value) {
    if (ptx_operand_has_items(value)) {
        PtxOperand *items = ptx_operand_own_items(call->at.module->arena, value);
        for (uint32_t i = 0; i < value->count; i++)
            carry(call, transfer, &items[i]);
    }
    if (value->kind != PTX_OPERAND_REGISTER)
        return;
    PtxRegister declared = call->at.function->registers.items[value->index];
    if ((declared.lanes > 1 && !value->text) || ptx_type_bits(declared.type) == 8)
        twin_refuse(call->routine->twin, "the call on PTX line %u passes an unusual register",
                    call->original->line);
    PtxBuilder before = routine_builder(call->routine, transfer);
    PtxOperand own = *value;
    *value = ptx_new_register(&before, declared.type);
    bool is_store = transfer->form->opcode == PTX_ST;
    ptx_emit_move(&before, is_store ? *value : own, is_store ? own : *value);
}

static void lift(const Call *call, PtxStatement *transfer, Transfers *transfers) {
    carry(call, transfer, &transfer->operands[transfer->form->opcode == PTX_ST]);
    ptx_remove(call->at.function, transfer);
    VEC_PUSH(call->at.module->arena, *transfers, *transfer);
}

static void lift_transfers(Call *call) {
    PtxStatement *first = call->at.before;
    while (!ends_sequence(first->previous))
        first = first->previous;
    for (PtxStatement *each = first; each != call->original; each = each->next)
        if (ptx_is(each, PTX_ST) && is_in_list(&each->operands[0], &call->parts.arguments))
            lift(call, each, &call->stores);
    for (PtxStatement *each = call->original->next; !ends_sequence(each); each = each->next)
        if (ptx_is(each, PTX_LD) && is_in_list(&each->operands[1], &call->parts.results))
            lift(call, each, &call->loads);
}

static bool operand_fits(const Call *call, const PtxOperand *given, const PtxSymbol *formal) {
    if (given->kind == PTX_OPERAND_SYMBOL)
        return given->symbol->is_array == formal->is_array &&
               (ptx_symbol_size(given->symbol) == ptx_symbol_size(formal) ||
                !ptx_symbol_size(formal));
    return !formal->is_array &&
           (given->kind != PTX_OPERAND_REGISTER ||
            ptx_type_bits(call->at.function->registers.items[given->index].type) ==
                ptx_type_bits(formal->type));
}

static bool list_fits(const Call *call, const PtxOperand *list, const PtxSymbols *formals) {
    bool fits = list->count == formals->count || ptx_omits_variadic(list, formals);
    for (uint32_t i = 0; fits && i < list->count; i++)
        fits = operand_fits(call, &list->items[i], formals->items[i]);
    return fits;
}

/* The list with new variables, which ptxas wants aligned as the callee's are. */
static PtxOperand renew(const Call *call, PtxOperand list, const PtxSymbols *formals) {
    Arena *arena = call->at.module->arena;
    PtxFunction *function = call->at.function;
    PtxOperand *items = ptx_operand_own_items(arena, &list);
    for (uint32_t i = 0; i < list.count; i++) {
        if (items[i].kind != PTX_OPERAND_SYMBOL || ptx_is_parameter(function, items[i].symbol))
            continue;
        PtxSymbol *symbol = arena_copy(arena, items[i].symbol, 1, sizeof *symbol);
        symbol->name = arena_format(arena, "%s$c%u", symbol->name, function->variables.count);
        symbol->is_nested = true;
        if (formals && symbol->is_array)
            symbol->alignment = ptx_symbol_alignment(formals->items[i]);
        VEC_PUSH(arena, function->variables, symbol);
        items[i].symbol = symbol;
    }
    return list;
}

static void repeat(const Call *call, const Transfers *transfers, const PtxOperand *old,
                   const PtxOperand *new) {
    VEC_EACH (transfer, *transfers) {
        PtxOperand *address =
            &ptx_emit_copy(&call->at, transfer)->operands[transfer->form->opcode == PTX_LD];
        for (uint32_t i = 0; i < old->count; i++)
            if (ptx_addresses(address, &old->items[i]))
                *address = ptx_address(&call->at, new->items[i], address->value);
    }
}

/* With no callee, the call goes through the pointer as it did. */
static void emit_call(const Call *call, const PtxFunction *callee) {
    PtxCall parts = call->parts;
    parts.results = renew(call, parts.results, callee ? &callee->results : NULL);
    parts.arguments = renew(call, parts.arguments, callee ? &callee->params : NULL);
    if (callee)
        parts.callee = ptx_symbol(clone_reach(call->routine->twin, callee));
    const PtxStatement *original = call->original;
    const PtxOperand operands[] = {parts.results, parts.callee, parts.arguments,
                                   original->operands[original->operand_count - 1]};
    uint32_t first = !parts.results.count, end = COUNT_OF(operands) - (callee != NULL);
    repeat(call, &call->stores, &call->parts.arguments, &parts.arguments);
    PtxStatement *made =
        ptx_emit(&call->at, ptx_form(&call->at, "call"), operands + first, end - first);
    made->line = original->line;
    made->location = original->location;
    repeat(call, &call->loads, &call->parts.results, &parts.results);
}

/* Every block starts with a label, as in clone.c. */
static void branch(const PtxBuilder *at, PtxOperand guard, PtxOperand target) {
    PTX_EMIT(at, "bra", target)->guard = guard;
    ptx_place_label(at, ptx_new_label(at));
}

static void emit_choice(const Call *call, const PtxPointee *pointee, PtxOperand done) {
    const PtxBuilder *at = &call->at;
    PtxOperand next = ptx_new_label(at);
    PtxOperand address =
        PTX_COMPUTE(at, PTX_B64, "mov.u64", ptx_symbol(address_of(call->routine->twin, pointee)));
    branch(at, PTX_COMPUTE(at, PTX_PRED, "setp.ne.u64", call->parts.callee, address), next);
    emit_call(call, pointee->function->function);
    PTX_EMIT(at, "bra", done);
    ptx_place_label(at, next);
}

static void emit_miss(const Call *call, PtxOperand done) {
    Twin *twin = call->routine->twin;
    const PtxBuilder *at = &call->at;
    if (twin->suffix) { /* other modules may yet be linked with this one */
        sites_note_gap(twin, "functions of other modules that are called through a pointer");
        emit_call(call, NULL);
        return;
    }
    ptx_emit_clear(at, &call->parts.results, (PtxOperand){0});
    VEC_EACH (load, call->loads)
        ptx_emit_clear(at, &load->operands[0], (PtxOperand){0});
    PtxStatement *end = twin->options.keep_going ? PTX_EMIT(at, "bra", done)
                                                 : ptx_emit(at, ptx_form(at, "exit"), NULL, 0);
    VEC_PUSH(twin->arena, call->routine->misses, (Miss){call->original, end});
}

static void expand(Routine *routine, PtxStatement *statement) {
    Twin *twin = routine->twin;
    if (twin->source->is_partial)
        twin_refuse(twin, "it calls through a pointer, and is linked with code that has no PTX");
    Call call = {routine, routine_builder(routine, statement), statement,
                 .parts = ptx_call_parts(statement)};
    lift_transfers(&call);
    PtxOperand done = ptx_new_label(&call.at);
    if (statement->guard.kind)
        branch(&call.at, ptx_negated(statement->guard), done);
    uint32_t choices = 0;
    VEC_EACH (pointee, twin->source->pointees) {
        const PtxFunction *callee = pointee->function->function;
        if (list_fits(&call, &call.parts.arguments, &callee->params) &&
            list_fits(&call, &call.parts.results, &callee->results)) {
            emit_choice(&call, pointee, done);
            choices++;
        }
    }
    if (!choices && twin->source->is_relocatable)
        twin_refuse(twin, "it calls through a pointer that only another module could supply");
    emit_miss(&call, done);
    ptx_place_label(&call.at, done);
    ptx_remove(routine->function, statement);
    if (routine->function->labels.count > MAX_LABELS)
        twin_refuse(twin, "it makes too many calls through pointers, to too many functions");
}

/* A list of call targets names functions that the twin may not have. */
void indirect_expand(Routine *routine) {
    PTX_EACH_STATEMENT (statement, routine->function) {
        if (ptx_is(statement, PTX_CALL) && !ptx_callee(statement))
            expand(routine, statement);
        else if (statement->kind == PTX_TARGETS && !strcmp(statement->text, ".calltargets") &&
                 !routine->twin->suffix)
            ptx_remove(routine->function, statement);
    }
}

void indirect_report(Routine *routine) {
    Twin *twin = routine->twin;
    VEC_EACH (miss, routine->misses) {
        PtxBuilder at = routine_builder(routine, miss->end);
        uint32_t site = sites_add_instruction(routine, miss->call, TWIN_READ);
        twin->info->sites.items[site].is_call = true;
        Evidence evidence = {.address = ptx_call_parts(miss->call).callee,
                             .bounds = bounds_unnamed(),
                             .site = ptx_integer(site)};
        PtxOperand arguments = helpers_arguments(routine, &at, evidence, 0);
        if (twin->options.keep_going)
            PTX_EMIT(&at, "call", helpers_function(twin, "__warpsan_note"), arguments);
        else
            helpers_inline(twin, &at, "__warpsan_stop", arguments.items);
    }
}
