/* Answers questions about a function from the sections that belong to it. */
#include "analysis/debug/dwarf.h"

#include <stdlib.h>
#include <string.h>

struct Debug {
    Arena *arena;
    const PtxModule *module;
    Map units;     /* a unit's number to its Dwarf */
    Map functions; /* PtxFunction to DebugFunction */
};

Debug *debug_read(Arena *arena, const PtxModule *module) {
    VEC_EACH (section, module->sections)
        if (!strcmp(section->name, ".debug_info"))
            return arena_copy(arena, &(Debug){.arena = arena, .module = module}, 1, sizeof(Debug));
    return NULL;
}

static bool assemble(const Debug *debug, uint32_t unit, const char *name, DwarfSection *bytes) {
    VEC_EACH (section, debug->module->sections)
        if (section->unit == unit && !strcmp(section->name, name))
            return dwarf_assemble(debug->arena, section->body, bytes);
    return true;
}

static Dwarf *dwarf_of(Debug *debug, const PtxFunction *function) {
    Arena *arena = debug->arena;
    const uint32_t unit = function->unit;
    void **slot = map_slot(arena, &debug->units, &unit, sizeof unit);
    if (*slot)
        return *slot;
    Dwarf *dwarf = *slot = ARENA_NEW(arena, Dwarf);
    DwarfSection abbreviations = {0};
    dwarf->arena = arena;
    if (!assemble(debug, unit, ".debug_abbrev", &abbreviations) ||
        !assemble(debug, unit, ".debug_info", &dwarf->info) ||
        !assemble(debug, unit, ".debug_loc", &dwarf->lists) || !dwarf_index(dwarf, &abbreviations))
        *dwarf = (Dwarf){.arena = arena};
    dwarf->list_bytes_left = dwarf->lists.size;
    VEC_EACH (section, debug->module->sections)
        if (section->unit == unit)
            dwarf->files_before = section->files_before;
    return dwarf;
}

const DebugFunction *debug_function(Debug *debug, const PtxFunction *function) {
    if (!debug)
        return NULL;
    void **slot = map_slot_for(debug->arena, &debug->functions, function);
    if (!*slot)
        *slot = (void *)dwarf_function(dwarf_of(debug, function), function);
    return *slot;
}

const DebugCall *const *debug_inlined(Debug *debug, const PtxFunction *function) {
    return debug ? dwarf_inlined(dwarf_of(debug, function), function) : NULL;
}

const char *debug_parameter_name(Debug *debug, const PtxFunction *function, uint32_t index) {
    const DebugFunction *described = debug_function(debug, function);
    return described && index < described->parameters.count
               ? described->parameters.items[index].name
               : NULL;
}

const DebugVariable *debug_static(Debug *debug, const PtxFunction *user, const char *symbol) {
    return debug ? dwarf_static(dwarf_of(debug, user), symbol) : NULL;
}

const PtxSymbol *debug_depot(const PtxFunction *function) {
    static const char depot[] = "__local_depot";
    VEC_EACH (variable, function->variables)
        if (!strncmp((*variable)->name, depot, sizeof depot - 1))
            return *variable;
    return NULL;
}

static int compare_locals(const void *first, const void *second) {
    const DebugLocal *a = first, *b = second;
    if (a->offset != b->offset)
        return a->offset < b->offset ? -1 : 1;
    return strcmp(a->name ? a->name : "", b->name ? b->name : "");
}

/* Inlined functions may share a place. Neither name is then sure to be the right one. */
static void join(DebugLocal *into, const DebugLocal *other) {
    if (other->offset + other->size > into->offset + into->size)
        into->size = other->offset + other->size - into->offset;
    if (into->name && (!other->name || strcmp(into->name, other->name) != 0))
        into->name = NULL;
}

DebugLocals debug_locals(Debug *debug, const PtxFunction *function) {
    const PtxSymbol *depot = debug_depot(function);
    const DebugFunction *described = depot ? debug_function(debug, function) : NULL;
    DebugLocals all = {0}, apart = {0};
    if (!described)
        return apart;
    VEC_EACH (variable, described->variables) {
        DebugLocal local = {variable->name, variable->offset, variable->type->size};
        if (variable->place == DEBUG_IN_MEMORY && !strcmp(variable->holder, depot->name) &&
            local.size && local.offset + local.size <= ptx_symbol_size(depot))
            VEC_PUSH(debug->arena, all, local);
    }
    if (all.count)
        qsort(all.items, all.count, sizeof(DebugLocal), compare_locals);
    VEC_EACH (local, all) {
        if (apart.count && local->offset < VEC_LAST(apart).offset + VEC_LAST(apart).size)
            join(&VEC_LAST(apart), local);
        else
            VEC_PUSH(debug->arena, apart, *local);
    }
    return apart;
}
