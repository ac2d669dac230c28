/* What is worked out once about a module's functions. */
#include "check/device/locations.h"
#include "check/device/walk.h"
#include "ptx/build.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

/* Compilers differ in how they mangle what is private to a file: in an L before a static name, and
 * in the names of anonymous namespaces. This leaves those out, and nvcc's own namespace. */
static const char *plain_name(Arena *arena, const char *name) {
    char *plain = arena_alloc(arena, strlen(name) + 1, 1), *end = plain;
    while (*name) {
        char *start = NULL;
        size_t length = isdigit((unsigned char)*name) ? strtoul(name, &start, 10) : 0;
        if (!length || length > strlen(start)) {
            if (!strchr("LNE", *name))
                *end++ = *name;
            name++;
            continue;
        }
        size_t whole = (size_t)(start - name) + length;
        if (strncmp(start, "_GLOBAL__N", 10) != 0 && strncmp(start, "_INTERNAL", 9) != 0)
            end = mempcpy(end, name, whole);
        name += whole;
    }
    return plain;
}

/* Leaving a namespace out renumbers the references to earlier parts, such as S0_. */
static const char *without_references(Arena *arena, const char *name) {
    char *plain = arena_alloc(arena, strlen(name) + 1, 1), *end = plain;
    while (*name) {
        size_t digits = *name == 'S' ? strspn(name + 1, "0123456789") : 0;
        *end++ = *name;
        name += 1 + (digits && name[1 + digits] == '_' ? digits : 0);
    }
    return plain;
}

/* Relocatable code puts __nv_static_N__ and a file's id of N characters before a private name. */
static const char *without_prefix(const char *name) {
    static const char prefix[] = "__nv_static_";
    if (strncmp(name, prefix, sizeof prefix - 1) != 0)
        return name;
    char *rest;
    size_t length = strtoul(name + sizeof prefix - 1, &rest, 10) + 2;
    return length < strlen(rest) ? rest + length : name;
}

bool unit_is_same_name(Arena *arena, const char *clangs, const char *nvccs) {
    nvccs = without_prefix(nvccs);
    const char *wanted = without_references(arena, plain_name(arena, clangs));
    /* nvcc does not mangle a static variable that is in no namespace. */
    const char *bare =
        strncmp(wanted, "_Z", 2) ? wanted : wanted + 2 + strspn(wanted + 2, "0123456789");
    return !strcmp(bare, nvccs) ||
           !strcmp(wanted, without_references(arena, plain_name(arena, nvccs)));
}

const PtxFunction *unit_find_kernel(const Unit *unit, const char *name) {
    const PtxSymbol *exact = ptx_find_symbol(unit->module, name);
    if (exact && exact->function && exact->function->has_body)
        return exact->function;
    const PtxFunction *found = NULL;
    VEC_EACH (symbol, unit->module->symbols) {
        const PtxFunction *function = (*symbol)->function;
        if (!function || !function->is_kernel || !function->has_body ||
            !unit_is_same_name(unit->arena, name, (*symbol)->name))
            continue;
        if (found)
            return NULL;
        found = function;
    }
    return found;
}

static bool is_defined(const PtxSymbol *symbol) {
    return symbol->function ? symbol->function->has_body : symbol->linkage != PTX_LINK_EXTERN;
}

const PtxSymbol *unit_resolve(const Units *units, Unit **unit, const PtxSymbol *symbol) {
    for (uint32_t i = 0; i < units->count && !is_defined(symbol); i++) {
        const PtxModule *module = units->items[i].module;
        const PtxSymbol *other = module ? ptx_find_symbol(module, symbol->name) : NULL;
        if (other && is_defined(other) && other->linkage != PTX_LINK_INTERNAL &&
            !other->function == !symbol->function) {
            *unit = &units->items[i];
            return other;
        }
    }
    return symbol;
}

static void reduce_instructions(Arena *arena, Body *body) {
    const Ssa *ssa = body->ssa;
    Reduction work = {arena, ssa, &body->problem,
                      .node_of = ARENA_ARRAY(arena, uint32_t, ssa->values.count)};
    body->result_nodes = ARENA_ARRAY(arena, uint32_t, ssa->values.count);
    VEC_EACH (value, ssa->values)
        work.node_of[(*value)->id] = nodes_leaf(&work, PROOF_UNKNOWN, (*value)->bits, 0);
    VEC_EACH (value, ssa->values)
        body->result_nodes[(*value)->id] =
            nodes_follow(*value) ? nodes_of_value(&work, *value) : PROOF_NONE;
}

static void find_outliving(Arena *arena, Body *body) {
    const Ssa *ssa = body->ssa;
    const Order *order = &body->order;
    uint32_t *ends = ARENA_ARRAY(arena, uint32_t, order->blocks.count);
    for (uint32_t header = 0; header < order->blocks.count; header++)
        for (uint32_t place = header; place < order->loop_end[header]; place++)
            ends[order->blocks.items[place]->order] = order->loop_end[header];
    body->outlives = ARENA_ARRAY(arena, bool, ssa->values.count);
    VEC_EACH (value, ssa->values) {
        uint32_t end = (*value)->kind == VALUE_ENTRY ? 0 : ends[(*value)->block->order];
        VEC_EACH (user, (*value)->users)
            body->outlives[(*value)->id] |=
                end && order->place[ssa->statements[(*user)->id].block->order] >= end;
        for (uint32_t i = 0; (*value)->inputs && i < (*value)->block->predecessors.count; i++) {
            const Value *input = (*value)->inputs[i];
            end = input->kind == VALUE_ENTRY ? 0 : ends[input->block->order];
            body->outlives[input->id] |=
                end && order->place[(*value)->block->predecessors.items[i]->order] >= end;
        }
    }
}

static void find_variables(Unit *unit, Body *body) {
    const PtxFunction *function = body->function;
    const DebugFunction *described = debug_function(unit->debug, function);
    body->holds = ARENA_ARRAY(unit->arena, const DebugVariable *, function->registers.count);
    body->locals = debug_locals(unit->debug, function);
    if (!described)
        return;
    Map by_holder = {0};
    VEC_EACH (variable, described->variables)
        if (variable->name && variable->place == DEBUG_IN_REGISTER)
            *map_slot(unit->arena, &by_holder, variable->holder, strlen(variable->holder)) =
                variable;
    for (uint32_t i = 0; i < function->registers.count; i++) {
        const char *name = function->registers.items[i].name;
        body->holds[i] = map_get(&by_holder, name, strlen(name));
    }
}

/* The toolkit's library has no lines. Its atomics compute nothing themselves. */
static bool is_math(const PtxFunction *function) {
    bool computes = false;
    PTX_EACH_STATEMENT (statement, function) {
        if (statement->kind == PTX_LOCATION || ptx_is(statement, PTX_ATOM))
            return false;
        computes |= statement->kind == PTX_INSTRUCTION && statement->form->effects == FX_NONE &&
                    statement->form->opcode != PTX_MOV &&
                    ptx_type_info[statement->form->types[0]].class == PTX_CLASS_FLOAT;
    }
    return computes;
}

const Body *unit_body(Unit *unit, const PtxFunction *function) {
    Body *body = map_get_for(&unit->bodies, function);
    if (body)
        return body;
    body = ARENA_NEW(unit->arena, Body);
    *map_slot_for(unit->arena, &unit->bodies, function) = body;
    body->unit = unit;
    body->function = function->symbol->function;
    body->is_math = !function->is_kernel && is_math(function);
    if (body->is_math)
        return body;
    /* The analyses need a first statement that nothing jumps to. */
    const PtxBuilder builder = {unit->module, body->function, body->function->first};
    ptx_place_label(&builder, ptx_new_label(&builder));
    body->ssa = ssa_build(unit->arena, body->function);
    body->locations = locations_find(unit->arena, unit->debug, body->ssa->flow);
    body->is_ordered = order_blocks(unit->arena, body->ssa->flow, &body->order);
    if (body->is_ordered) {
        reduce_instructions(unit->arena, body);
        find_outliving(unit->arena, body);
        find_variables(unit, body);
    }
    return body;
}
