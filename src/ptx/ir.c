#include "ptx/ir.h"

#include <stdlib.h>
#include <string.h>

const char *const ptx_linkage_names[PTX_LINK_COUNT] = {
    [PTX_LINK_INTERNAL] = "",  [PTX_LINK_VISIBLE] = ".visible", [PTX_LINK_EXTERN] = ".extern",
    [PTX_LINK_WEAK] = ".weak", [PTX_LINK_COMMON] = ".common",
};

const PtxSymbol *ptx_find_symbol(const PtxModule *module, const char *name) {
    return map_get(&module->symbols_by_name, name, strlen(name));
}

bool ptx_is_parameter(const PtxFunction *function, const PtxSymbol *symbol) {
    VEC_EACH (parameter, function->params)
        if (*parameter == symbol)
            return true;
    return false;
}

const PtxDirective *ptx_find_directive(const PtxFunction *function, const char *name) {
    VEC_EACH (directive, function->directives)
        if (!strcmp(directive->name, name))
            return directive;
    return NULL;
}

uint64_t ptx_directive_shape(const PtxFunction *function, const char *name, uint32_t shape[3]) {
    const PtxDirective *directive = ptx_find_directive(function, name);
    if (!directive)
        return 0;
    char *cursor = (char *)directive->arguments;
    for (int axis = 0; axis < 3; axis++) {
        cursor += strspn(cursor, ", \t\r\n");
        shape[axis] = *cursor ? (uint32_t)strtoul(cursor, &cursor, 0) : 1;
    }
    return (uint64_t)shape[0] * shape[1] * shape[2];
}

static uint32_t element_size(const PtxSymbol *symbol) {
    return (ptx_type_bits(symbol->type) + 7) / 8 * symbol->lanes;
}

uint64_t ptx_symbol_size(const PtxSymbol *symbol) {
    return element_size(symbol) * (symbol->is_array ? symbol->length : 1);
}

uint32_t ptx_symbol_alignment(const PtxSymbol *symbol) {
    uint32_t alignment = symbol->alignment ? symbol->alignment : element_size(symbol);
    return alignment ? alignment : 1;
}

void ptx_symbol_resize(PtxSymbol *symbol, uint64_t size) {
    symbol->alignment = ptx_symbol_alignment(symbol);
    symbol->type = PTX_B8;
    symbol->lanes = 1;
    symbol->is_array = true;
    symbol->length = size;
}

bool ptx_operand_has_items(const PtxOperand *operand) {
    return (operand->kind >= PTX_OPERAND_ADDRESS && operand->kind <= PTX_OPERAND_PAIR) ||
           operand->kind == PTX_OPERAND_MASKED;
}

PtxOperand *ptx_operand_own_items(Arena *arena, PtxOperand *operand) {
    PtxOperand *items = arena_copy(arena, operand->items, operand->count, sizeof *items);
    operand->items = items;
    return items;
}

bool ptx_has_result(const PtxStatement *instruction) {
    if (instruction->form->effects & FX_NO_RESULT || !instruction->operand_count)
        return false;
    PtxOperandKind kind = instruction->operands[0].kind;
    if (instruction->form->opcode == PTX_CALL)
        return kind == PTX_OPERAND_LIST;
    return kind == PTX_OPERAND_REGISTER || kind == PTX_OPERAND_VECTOR || kind == PTX_OPERAND_PAIR;
}

PtxCall ptx_call_parts(const PtxStatement *call) {
    PtxCall parts = {.results.kind = PTX_OPERAND_LIST, .arguments.kind = PTX_OPERAND_LIST};
    const PtxOperand *next = call->operands, *end = next + call->operand_count;
    if (next < end && next->kind == PTX_OPERAND_LIST)
        parts.results = *next++;
    if (next < end)
        parts.callee = *next++;
    if (next < end && next->kind == PTX_OPERAND_LIST)
        parts.arguments = *next;
    return parts;
}

const PtxSymbol *ptx_callee(const PtxStatement *statement) {
    if (!ptx_is(statement, PTX_CALL))
        return NULL;
    PtxOperand callee = ptx_call_parts(statement).callee;
    return callee.kind == PTX_OPERAND_SYMBOL ? callee.symbol : NULL;
}

bool ptx_omits_variadic(const PtxOperand *arguments, const PtxSymbols *params) {
    return arguments->count + 1 == params->count && VEC_LAST(*params)->is_array &&
           !VEC_LAST(*params)->length;
}

const char *ptx_location_file(const PtxModule *module, const PtxLocation *location) {
    VEC_EACH (file, module->files)
        if (file->number == location->file)
            return file->path;
    return NULL;
}

const char *ptx_location_function(const PtxModule *module, const PtxLocation *location) {
    if (location->function)
        return location->function;
    const char *label = location->function_label;
    const char *name = label ? map_get(&module->debug_strings, label, strlen(label)) : NULL;
    return name && location->function_offset < strlen(name) ? name + location->function_offset
                                                            : NULL;
}
