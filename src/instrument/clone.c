/* Copies a kernel and all that it calls, so that the source module stays as it is. */
#include "instrument/calls/children.h"
#include "instrument/calls/heap_calls.h"
#include "instrument/calls/indirect.h"
#include "instrument/places.h"

#include <string.h>

/* Functions that the driver supplies to every module. */
static const char *const system_calls[] = {"vprintf", "__assertfail", "cudaGraphSetConditional"};

PtxSymbol *clone_symbol(Twin *twin, const PtxSymbol *symbol) {
    void **slot = map_slot_for(twin->arena, &twin->symbols, symbol);
    if (!*slot)
        *slot = arena_copy(twin->arena, symbol, 1, sizeof *symbol);
    return *slot;
}

static PtxSymbols clone_symbols(Twin *twin, const PtxSymbols *symbols) {
    PtxSymbols copies = {0};
    VEC_EACH (symbol, *symbols)
        VEC_PUSH(twin->arena, copies, clone_symbol(twin, *symbol));
    return copies;
}

/* Everything but the statements. */
PtxFunction *clone_function(Twin *twin, const PtxFunction *original) {
    Arena *arena = twin->arena;
    PtxFunction *function = ARENA_NEW(arena, PtxFunction);
    *function = (PtxFunction){.symbol = clone_symbol(twin, original->symbol),
                              .is_kernel = original->is_kernel,
                              .has_body = original->has_body,
                              .is_child = original->is_child,
                              .is_optimised = original->is_optimised,
                              .unit = original->unit,
                              .results = clone_symbols(twin, &original->results),
                              .params = clone_symbols(twin, &original->params),
                              .variables = clone_symbols(twin, &original->variables)};
    VEC_EACH (directive, original->directives)
        VEC_PUSH(arena, function->directives, *directive);
    VEC_EACH (declared, original->registers)
        VEC_PUSH(arena, function->registers, *declared);
    VEC_EACH (label, original->labels)
        VEC_PUSH(arena, function->labels, *label);

    PtxSymbol *symbol = function->symbol;
    symbol->function = function;
    if (function->has_body && !function->is_kernel)
        symbol->linkage = PTX_LINK_INTERNAL;
    if (function->has_body && !function->is_kernel && twin->suffix)
        symbol->name = arena_format(arena, "%s%s", symbol->name, twin->suffix);
    /* A whole module keeps its own declarations, but may lack some that the helpers need. */
    if (function->has_body || !twin->suffix || !ptx_find_symbol(twin->source, symbol->name))
        VEC_PUSH(arena, twin->module->symbols, symbol);
    return function;
}

Routine *clone_callee(const Twin *twin, const PtxStatement *statement) {
    const PtxSymbol *callee = ptx_callee(statement);
    return callee ? map_get_for(&twin->routine_of, callee->function) : NULL;
}

static bool is_system_call(const char *name) {
    for (size_t i = 0; i < COUNT_OF(system_calls); i++)
        if (!strcmp(name, system_calls[i]))
            return true;
    return false;
}

/* A function with no body. */
static void reach_declared(Twin *twin, const char *name) {
    bool is_heap_call = heap_calls_include(name);
    twin->info->uses_heap |= is_heap_call;
    if (!twin->suffix && !children_reach_runtime(twin, name) && !is_heap_call &&
        !is_system_call(name))
        twin_refuse(twin, "it calls %s, which is defined in another module", name);
}

const PtxSymbol *clone_reach(Twin *twin, const PtxFunction *original) {
    const PtxSymbol *known = map_get_for(&twin->symbols, original->symbol);
    if (known)
        return known;
    if (!original->has_body)
        reach_declared(twin, original->symbol->name);
    PtxFunction *function = clone_function(twin, original);
    if (function->has_body) {
        Routine *routine = ARENA_NEW(twin->arena, Routine);
        *routine = (Routine){.twin = twin, .function = function, .original = original};
        VEC_PUSH(twin->arena, twin->routines, routine);
        *map_slot_for(twin->arena, &twin->routine_of, function) = routine;
    }
    return function->symbol;
}

static const PtxSymbol *reach_variable(Twin *twin, const PtxSymbol *original);

/* The host learns the bounds of the variables that a twin names. A table of pointers, or an object
 * with a vtable, leads to others. */
static void reach_pointees(Twin *twin, const PtxSymbol *table) {
    enum { MOST_VARIABLES = 256 };
    VEC_EACH (item, table->initialiser) {
        const PtxOperand *value = item->kind == PTX_OPERAND_MASKED ? item->items : item;
        bool is_address = value->kind == PTX_OPERAND_SYMBOL || value->kind == PTX_OPERAND_GENERIC;
        if (is_address && !value->symbol->function && value->symbol->space == PTX_SPACE_GLOBAL &&
            value->symbol->linkage != PTX_LINK_EXTERN &&
            ptx_type_info[value->symbol->type].class != PTX_CLASS_OPAQUE &&
            twin->variables.count < MOST_VARIABLES)
            reach_variable(twin, value->symbol);
    }
}

static const PtxSymbol *reach_variable(Twin *twin, const PtxSymbol *original) {
    if (original->function && !original->function->is_kernel)
        return indirect_address(twin, original);
    if (original->function && twin->suffix)
        twin_refuse(twin, "it launches kernels, which only a run can check");
    if (original->function)
        return children_address(twin, original->function);
    if (ptx_type_info[original->type].class == PTX_CLASS_OPAQUE && !twin->suffix)
        twin_refuse(twin, "it uses a texture or surface reference");
    bool is_new = !map_get_for(&twin->symbols, original);
    PtxSymbol *symbol = clone_symbol(twin, original);
    if (is_new)
        VEC_PUSH(twin->arena, twin->variables, symbol);
    if (is_new && symbol->space == PTX_SPACE_SHARED)
        VEC_PUSH(twin->arena, twin->shared, symbol);
    if (is_new && !twin->suffix)
        reach_pointees(twin, original);
    return symbol;
}

static void reach_operand(Twin *twin, PtxOperand *operand) {
    static const char reserved[] = "%reserved_smem";
    if (operand->kind == PTX_OPERAND_SYMBOL)
        operand->symbol = reach_variable(twin, operand->symbol);
    if (operand->kind == PTX_OPERAND_SPECIAL)
        twin->uses_reserved_shared |= !strncmp(operand->text, reserved, sizeof reserved - 1);
    if (!ptx_operand_has_items(operand))
        return;
    PtxOperand *items = ptx_operand_own_items(twin->arena, operand);
    for (uint32_t i = 0; i < operand->count; i++)
        reach_operand(twin, &items[i]);
}

static void reach_operands(Twin *twin, PtxStatement *statement) {
    bool is_call = ptx_is(statement, PTX_CALL);
    uint32_t callee = is_call ? ptx_has_result(statement) : UINT32_MAX;
    if (statement->kind == PTX_TARGETS)
        return;
    for (uint32_t i = 0; i < statement->operand_count; i++) {
        PtxOperand *operand = &statement->operands[i];
        if (i == callee && operand->kind == PTX_OPERAND_SYMBOL && operand->symbol->function) {
            if (operand->symbol->function->is_kernel)
                twin_refuse(twin, "it calls a kernel as a function");
            operand->symbol = clone_reach(twin, operand->symbol->function);
            continue;
        }
        /* What follows the arguments only describes the possible callees. */
        if (is_call && i > callee && operand->kind != PTX_OPERAND_LIST)
            continue;
        reach_operand(twin, operand);
    }
}

static void adopt_variables(const Routine *routine) {
    VEC_EACH (variable, routine->function->variables) {
        PtxSpace space = (*variable)->space;
        if (space == PTX_SPACE_SHARED)
            VEC_PUSH(routine->twin->arena, routine->twin->shared, *variable);
        else if (space != PTX_SPACE_LOCAL && space != PTX_SPACE_PARAM)
            twin_refuse(routine->twin, "it declares a .%s variable inside a function",
                        ptx_space_names[space]);
    }
}

/* Our own argument goes before the variadic ones, so those cannot be left out. */
static void complete_variadic_calls(const Routine *routine) {
    Twin *twin = routine->twin;
    PtxSymbols *variables = &routine->function->variables;
    PTX_EACH_STATEMENT (statement, routine->function) {
        const Routine *callee = clone_callee(twin, statement);
        PtxCall parts = callee ? ptx_call_parts(statement) : (PtxCall){0};
        if (!callee || !ptx_omits_variadic(&parts.arguments, &callee->original->params))
            continue;
        PtxSymbol *unused =
            arena_copy(twin->arena, VEC_LAST(callee->original->params), 1, sizeof *unused);
        unused->name = arena_format(twin->arena, "__warpsan_unused%u", variables->count);
        unused->length = ptx_symbol_alignment(unused);
        VEC_PUSH(twin->arena, *variables, unused);
        calls_add_argument(twin, statement, ptx_symbol(unused));
    }
}

/* Every block gets a label to start with, which gives later steps a place to put code. The last
 * one gets an end, so that code can follow it. */
static void clone_body(Routine *routine) {
    PtxBuilder end = routine_builder(routine, NULL);
    Places places = places_begin(routine);
    adopt_variables(routine);
    ptx_place_label(&end, ptx_new_label(&end));
    PTX_EACH_STATEMENT (original, routine->original) {
        const PtxLocation *location = places_next(&places, original);
        if (original->kind == PTX_LOCATION)
            continue;
        PtxStatement *statement = ptx_emit_copy(&end, original);
        statement->location = location;
        reach_operands(routine->twin, statement);
        if (ptx_ends_block(statement))
            ptx_place_label(&end, ptx_new_label(&end));
    }
    bool returns = !ptx_find_directive(routine->function, ".noreturn");
    ptx_emit(&end, ptx_form(&end, returns ? "ret" : "exit"), NULL, 0);
    indirect_expand(routine);
    complete_variadic_calls(routine);
}

void clone_kernel(Twin *twin, const PtxFunction *kernel) {
    clone_reach(twin, kernel);
    for (uint32_t i = 0; i < twin->routines.count; i++)
        clone_body(twin->routines.items[i]);
    children_finish(twin);
}
