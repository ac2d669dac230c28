/* Finds the arrays in a depot. The compiler takes the address of each with an `add.u64` to the
 * frame's pointer, and adds any further constant with another instruction. An array ends where the
 * next begins, unless the debug information says sooner. Other uses are held to the whole depot. */
#include "instrument/frames/frames.h"

#include <stdlib.h>
#include <string.h>

typedef struct Depot {
    const PtxSymbol *symbol;
    PtxOperand local, generic; /* the registers %SPL and %SP */
    VEC(LocalArray *) arrays;  /* by offset */
    DebugLocals variables;
} Depot;

static bool is(const PtxStatement *statement, const char *form) {
    return statement->kind == PTX_INSTRUCTION && !statement->guard.kind &&
           !strcmp(statement->form->text, form);
}

static bool is_register(const PtxOperand *operand, PtxOperand wanted) {
    return wanted.kind && operand->kind == PTX_OPERAND_REGISTER && operand->index == wanted.index &&
           !operand->value;
}

static bool is_depot(const PtxOperand *operand) {
    static const char prefix[] = "__local_depot";
    return operand->kind == PTX_OPERAND_SYMBOL && !operand->value &&
           operand->symbol->space == PTX_SPACE_LOCAL &&
           !strncmp(operand->symbol->name, prefix, sizeof prefix - 1);
}

/* False unless both registers keep their first value. */
static bool find_frame_pointers(const PtxFunction *function, Depot *depot) {
    PTX_EACH_STATEMENT (statement, function) {
        const PtxOperand *operands = statement->operands;
        if (statement->kind != PTX_INSTRUCTION || !ptx_has_result(statement))
            continue;
        if (is_register(operands, depot->local) || is_register(operands, depot->generic))
            return false;
        if (!depot->symbol && is(statement, "mov.u64") && is_depot(&operands[1])) {
            depot->symbol = operands[1].symbol;
            depot->local = operands[0];
        } else if (!depot->generic.kind && is(statement, "cvta.local.u64") &&
                   is_register(&operands[1], depot->local)) {
            depot->generic = operands[0];
        }
    }
    return depot->symbol;
}

static bool takes_address(const Depot *depot, const PtxStatement *statement) {
    const PtxOperand *operands = statement->operands;
    return is(statement, "add.u64") &&
           (is_register(&operands[1], depot->local) || is_register(&operands[1], depot->generic)) &&
           operands[2].kind == PTX_OPERAND_INTEGER &&
           (uint64_t)operands[2].value < ptx_symbol_size(depot->symbol);
}

/* The first variable that ends after the offset, or NULL. */
static const DebugLocal *variable_from(const Depot *depot, uint64_t offset) {
    uint32_t low = 0, high = depot->variables.count;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        const DebugLocal *variable = &depot->variables.items[middle];
        if (variable->offset + variable->size <= offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low < depot->variables.count ? &depot->variables.items[low] : NULL;
}

static LocalArray *array_at(Routine *routine, Depot *depot, Map *by_offset, uint64_t offset) {
    Arena *arena = routine->twin->arena;
    const DebugLocal *variable = variable_from(depot, offset);
    if (variable && variable->offset < offset)
        offset = variable->offset;
    void **slot = map_slot(arena, by_offset, &offset, sizeof offset);
    if (*slot)
        return *slot;
    bool is_described = variable && variable->offset == offset;
    uint64_t end = !variable ? ptx_symbol_size(depot->symbol)
                             : variable->offset + (is_described ? variable->size : 0);
    uint64_t alignment = offset | ptx_symbol_alignment(depot->symbol);
    LocalArray *array = ARENA_NEW(arena, LocalArray);
    *array = (LocalArray){{.name = is_described && variable->name ? variable->name : "",
                           .space = PTX_SPACE_LOCAL,
                           .type = PTX_B8,
                           .lanes = 1,
                           .alignment = (uint32_t)(alignment & -alignment),
                           .is_array = true,
                           .length = end - offset},
                          depot->symbol,
                          offset,
                          TWIN_NONE};
    *map_slot_for(arena, &routine->frame->arrays, array) = *slot = array;
    VEC_PUSH(arena, depot->arrays, array);
    return array;
}

static int by_offset(const void *a, const void *b) {
    uint64_t x = (*(LocalArray *const *)a)->offset, y = (*(LocalArray *const *)b)->offset;
    return (x > y) - (x < y);
}

static void list_array(Twin *twin, const char *name, TwinArray array) {
    array.name = sites_string(twin, name);
    VEC_PUSH(twin->arena, twin->info->arrays, array);
}

static void split_depot(Routine *routine) {
    Twin *twin = routine->twin;
    Depot depot = {0};
    if (!find_frame_pointers(routine->function, &depot))
        return;
    depot.variables = debug_locals(twin->debug, routine->original);
    PtxBuilder builder = routine_builder(routine, NULL);
    Map known = {0};
    PTX_EACH_STATEMENT (statement, routine->function) {
        if (!takes_address(&depot, statement))
            continue;
        PtxOperand *operands = statement->operands;
        const LocalArray *array = array_at(routine, &depot, &known, (uint64_t)operands[2].value);
        statement->form = ptx_form(
            &builder, is_register(&operands[1], depot.local) ? "mov.u64" : "cvta.local.u64");
        statement->operand_count = 2;
        operands[1] = ptx_symbol(&array->symbol);
        operands[1].value = operands[2].value - (int64_t)array->offset;
    }
    if (depot.arrays.count)
        qsort(depot.arrays.items, depot.arrays.count, sizeof(LocalArray *), by_offset);
    for (uint32_t i = 0; i < depot.arrays.count; i++) {
        LocalArray *array = depot.arrays.items[i];
        if (i + 1 < depot.arrays.count &&
            array->symbol.length > depot.arrays.items[i + 1]->offset - array->offset)
            array->symbol.length = depot.arrays.items[i + 1]->offset - array->offset;
        list_array(twin, array->symbol.name,
                   (TwinArray){.space = TWIN_LOCAL, .size = array->symbol.length});
    }
}

static void list_kernels_arrays(const Routine *kernel) {
    Twin *twin = kernel->twin;
    VEC_EACH (array, twin->shared)
        list_array(twin, (*array)->name,
                   (TwinArray){.space = TWIN_SHARED, .size = ptx_symbol_size(*array)});
    for (uint32_t i = 0; twin->features & TWIN_PARAMETERS && i < kernel->function->params.count;
         i++)
        if (kernel->function->params.items[i]->is_array)
            list_array(twin, debug_parameter_name(twin->debug, kernel->original, i),
                       (TwinArray){.space = TWIN_LOCAL,
                                   .is_argument = true,
                                   .size = ptx_symbol_size(kernel->function->params.items[i])});
}

void arrays_split(Routine *routine) {
    routine->frame = ARENA_NEW(routine->twin->arena, Frame);
    split_depot(routine);
    if (routine->function->is_kernel)
        list_kernels_arrays(routine);
    PTX_EACH_STATEMENT (statement, routine->function)
        if (ptx_is(statement, PTX_ALLOCA))
            list_array(routine->twin, NULL, (TwinArray){.space = TWIN_LOCAL});
}

LocalArray *arrays_find(const Routine *routine, const PtxOperand *operand) {
    return operand->kind == PTX_OPERAND_SYMBOL
               ? map_get_for(&routine->frame->arrays, operand->symbol)
               : NULL;
}

/* Only moves and conversions name an array. */
void arrays_join(Routine *routine) {
    PTX_EACH_STATEMENT (statement, routine->function) {
        for (uint32_t i = 0; i < statement->operand_count; i++) {
            PtxOperand *operand = &statement->operands[i];
            const LocalArray *array = arrays_find(routine, operand);
            if (array) {
                operand->symbol = array->depot;
                operand->value += (int64_t)array->offset;
            }
        }
    }
}
