#include "ptx/link.h"

#include "ptx/build.h"

#include <stdlib.h>
#include <string.h>

/* All that the units say of one name. */
typedef struct Name {
    PtxSymbol *best; /* of those that are not internal */
    uint32_t uses;
} Name;

typedef struct Linker {
    Arena *arena;
    PtxModule *const *units;
    uint32_t count;
    PtxModule *linked;
    Map names, replacements;
    uint32_t last_file;
} Linker;

static PtxSymbol *replaced(const Map *replacements, const PtxSymbol *symbol) {
    PtxSymbol *replacement = map_get_for(replacements, symbol);
    return replacement ? replacement : (PtxSymbol *)symbol;
}

static void redirect(Arena *arena, const Map *replacements, PtxOperand *operands, uint32_t count) {
    for (uint32_t i = 0; i < count; i++) {
        PtxOperand *operand = &operands[i];
        if (operand->kind == PTX_OPERAND_SYMBOL || operand->kind == PTX_OPERAND_GENERIC)
            operand->symbol = replaced(replacements, operand->symbol);
        else if (ptx_operand_has_items(operand))
            redirect(arena, replacements, ptx_operand_own_items(arena, operand), operand->count);
    }
}

static int strength(const PtxSymbol *symbol) {
    if (symbol->function ? !symbol->function->has_body : symbol->linkage == PTX_LINK_EXTERN)
        return 0;
    return symbol->linkage == PTX_LINK_VISIBLE ? 2 : 1;
}

/* Dynamic shared memory is never defined, and is as aligned as its strictest declaration. */
static bool prevails(const PtxSymbol *symbol, const PtxSymbol *over) {
    if (strength(symbol) != strength(over) || symbol->function)
        return strength(symbol) > strength(over);
    if (symbol->linkage == PTX_LINK_COMMON)
        return ptx_symbol_size(symbol) > ptx_symbol_size(over);
    return !strength(symbol) && ptx_symbol_alignment(symbol) > ptx_symbol_alignment(over);
}

static Name *name_of(Linker *linker, const PtxSymbol *symbol) {
    void **slot = map_slot(linker->arena, &linker->names, symbol->name, strlen(symbol->name));
    if (!*slot)
        *slot = ARENA_NEW(linker->arena, Name);
    return *slot;
}

static void survey(Linker *linker, uint32_t unit) {
    VEC_EACH (symbol, linker->units[unit]->symbols) {
        Name *name = name_of(linker, *symbol);
        name->uses++;
        if ((*symbol)->linkage != PTX_LINK_INTERNAL &&
            (!name->best || prevails(*symbol, name->best)))
            name->best = *symbol;
    }
}

static void take_symbols(Linker *linker, uint32_t unit) {
    Arena *arena = linker->arena;
    VEC_EACH (each, linker->units[unit]->symbols) {
        PtxSymbol *symbol = *each;
        const Name *name = name_of(linker, symbol);
        if (symbol->linkage != PTX_LINK_INTERNAL && name->best != symbol) {
            *map_slot_for(arena, &linker->replacements, symbol) = name->best;
            continue;
        }
        if (symbol->linkage == PTX_LINK_INTERNAL && name->uses > 1)
            symbol->name = arena_format(arena, "%s$u%u", symbol->name, unit);
        if (symbol->function)
            symbol->function->unit = unit;
        symbol->is_pointee = false;
        VEC_PUSH(arena, linker->linked->symbols, symbol);
        *map_slot(arena, &linker->linked->symbols_by_name, symbol->name, strlen(symbol->name)) =
            symbol;
    }
}

static void take_pointees(Linker *linker, uint32_t unit) {
    VEC_EACH (pointee, linker->units[unit]->pointees) {
        PtxSymbol *function = replaced(&linker->replacements, pointee->function);
        if (!function->is_pointee)
            VEC_PUSH(linker->arena, linker->linked->pointees,
                     (PtxPointee){function, pointee->name, unit});
        function->is_pointee = true;
    }
}

static const char *move_label(Linker *linker, uint32_t unit, const char *label) {
    const char *moved = arena_format(linker->arena, "%s$%u", label, unit);
    *map_slot(linker->arena, &linker->linked->debug_strings, moved, strlen(moved)) =
        map_get(&linker->units[unit]->debug_strings, label, strlen(label));
    return moved;
}

static void take_debug_information(Linker *linker, uint32_t unit) {
    PtxModule *from = linker->units[unit], *to = linker->linked;
    uint32_t files_before = linker->last_file;
    VEC_EACH (file, from->files) {
        file->number += files_before;
        if (linker->last_file < file->number)
            linker->last_file = file->number;
        VEC_PUSH(linker->arena, to->files, *file);
    }
    VEC_EACH (location, from->locations) {
        if ((*location)->file)
            (*location)->file += files_before;
        if ((*location)->function_label)
            (*location)->function_label = move_label(linker, unit, (*location)->function_label);
    }
    VEC_EACH (section, from->sections) {
        section->unit = unit;
        section->files_before = files_before;
        VEC_PUSH(linker->arena, to->sections, *section);
    }
    to->debug |= from->debug;
}

/* sm_90 < sm_90a < sm_100 */
static unsigned long target_rank(const char *target) {
    char *suffix;
    unsigned long number = strtoul(target + strcspn(target, "0123456789"), &suffix, 10);
    return 3 * number + (*suffix == 'a' ? 2 : *suffix == 'f');
}

static void take_header(Linker *linker, uint32_t unit) {
    const PtxModule *from = linker->units[unit];
    PtxModule *to = linker->linked;
    if (!to->target || target_rank(to->target) < target_rank(from->target)) {
        to->target = from->target;
        to->target_options = from->target_options;
    }
    if (to->version < from->version)
        to->version = from->version;
    if (!to->address_bits || from->address_bits < to->address_bits)
        to->address_bits = from->address_bits;
}

static void resolve(Linker *linker, PtxSymbol *symbol) {
    const Map *replacements = &linker->replacements;
    PtxFunction *function = symbol->function;
    if (!function)
        redirect(linker->arena, replacements, symbol->initialiser.items, symbol->initialiser.count);
    else if (function->symbol != symbol) /* an alias */
        symbol->function = replaced(replacements, function->symbol)->function;
    else
        PTX_EACH_STATEMENT (statement, function)
            redirect(linker->arena, replacements, statement->operands, statement->operand_count);
}

static void link_units(void *context) {
    static void (*const steps[])(Linker *, uint32_t) = {
        survey, take_symbols, take_pointees, take_debug_information, take_header,
    };
    Linker *linker = context;
    linker->linked = ARENA_NEW(linker->arena, PtxModule);
    linker->linked->arena = linker->arena;
    for (size_t step = 0; step < COUNT_OF(steps); step++)
        for (uint32_t unit = 0; unit < linker->count; unit++)
            if (linker->units[unit])
                steps[step](linker, unit);
    VEC_EACH (symbol, linker->linked->symbols)
        resolve(linker, *symbol);
}

PtxModule *ptx_link(Arena *arena, PtxModule *const *units, uint32_t count) {
    if (count == 1)
        return units[0];
    Linker linker = {.arena = arena, .units = units, .count = count};
    return arena_try(arena, link_units, &linker) ? linker.linked : NULL;
}

static PtxSymbols copy_symbols(Arena *arena, Map *replacements, const PtxSymbols *symbols) {
    PtxSymbols copies = {0};
    VEC_EACH (symbol, *symbols) {
        PtxSymbol *copy = arena_copy(arena, *symbol, 1, sizeof *copy);
        *map_slot_for(arena, replacements, *symbol) = copy;
        VEC_PUSH(arena, copies, copy);
    }
    return copies;
}

PtxFunction *ptx_copy_function(Arena *arena, const PtxFunction *function) {
    Map replacements = {0};
    PtxFunction *copy = arena_copy(arena, function, 1, sizeof *copy);
    copy->symbol = arena_copy(arena, function->symbol, 1, sizeof *copy->symbol);
    copy->symbol->function = copy;
    copy->results = copy_symbols(arena, &replacements, &function->results);
    copy->params = copy_symbols(arena, &replacements, &function->params);
    copy->variables = copy_symbols(arena, &replacements, &function->variables);
    copy->first = copy->last = NULL;
    PtxBuilder end = {&(PtxModule){.arena = arena}, copy, NULL};
    PTX_EACH_STATEMENT (original, function) {
        PtxStatement *statement = ptx_emit_copy(&end, original);
        redirect(arena, &replacements, statement->operands, statement->operand_count);
    }
    return copy;
}
