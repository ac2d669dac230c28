/* Ties the variables of the debug information to registers, parameters and the frame. */
#include "instrument/fields/survey.h"

#include <stdlib.h>
#include <string.h>

static int compare_offsets(const void *first, const void *second) {
    const DebugVariable *a = *(const DebugVariable *const *)first;
    const DebugVariable *b = *(const DebugVariable *const *)second;
    return (a->offset > b->offset) - (a->offset < b->offset);
}

static void list_variables(Arena *arena, Typed *typed) {
    const PtxFunction *function = typed->routine->function;
    const PtxSymbol *depot = debug_depot(function);
    Map registers = {0};
    for (uint32_t i = 0; i < function->registers.count; i++) {
        const char *name = function->registers.items[i].name;
        *map_slot(arena, &registers, name, strlen(name)) = &typed->pointers[i];
    }
    VEC_EACH (variable, typed->described->variables) {
        Variables *pointers = map_get(&registers, variable->holder, strlen(variable->holder));
        DebugKind kind = variable->type->kind;
        if (variable->name)
            *map_slot(arena, &typed->names, variable->name, strlen(variable->name)) = variable;
        if (variable->place == DEBUG_IN_REGISTER && pointers &&
            (kind == DEBUG_POINTER || kind == DEBUG_REFERENCE))
            VEC_PUSH(arena, *pointers, variable);
        if (variable->place == DEBUG_IN_MEMORY && depot && !strcmp(variable->holder, depot->name))
            VEC_PUSH(arena, typed->frame, variable);
    }
    if (typed->frame.count)
        qsort(typed->frame.items, typed->frame.count, sizeof(DebugVariable *), compare_offsets);
}

/* The register that carries a value into a merge is also said to hold whatever was copied to it. */
Variables survey_declared(const Typed *typed, const Value *value) {
    return value->feeds_phi || value->kind == VALUE_PHI ? (Variables){0}
                                                        : typed->pointers[value->holder.index];
}

static void set_type(Survey *survey, const PtxSymbol *parameter, const DebugType *type) {
    *map_slot_for(survey->twin->arena, &survey->parameter_types, parameter) = (void *)type;
}

const DebugType *survey_parameter_type(const Survey *survey, const PtxSymbol *parameter) {
    return map_get_for(&survey->parameter_types, parameter);
}

static void type_signature(Survey *survey, const Typed *typed) {
    const PtxFunction *function = typed->routine->function;
    for (uint32_t i = 0; i < function->params.count && i < typed->described->parameters.count; i++)
        set_type(survey, function->params.items[i], typed->described->parameters.items[i].type);
    if (function->results.count == 1)
        set_type(survey, function->results.items[0], typed->described->result);
}

static void type_like(Survey *survey, PtxOperand list, const PtxSymbols *declared) {
    for (uint32_t i = 0; i < list.count && i < declared->count; i++)
        if (list.items[i].kind == PTX_OPERAND_SYMBOL)
            set_type(survey, list.items[i].symbol,
                     survey_parameter_type(survey, declared->items[i]));
}

static void type_calls(Survey *survey, const Routine *routine) {
    PTX_EACH_STATEMENT (statement, routine->function) {
        const Routine *callee = clone_callee(survey->twin, statement);
        if (!callee)
            continue;
        type_like(survey, ptx_call_parts(statement).arguments, &callee->function->params);
        type_like(survey, ptx_call_parts(statement).results, &callee->function->results);
    }
}

void survey_begin(Survey *survey, Twin *twin) {
    Arena *arena = twin->arena;
    *survey = (Survey){twin, .files = {.arena = arena, .module = twin->source}};
    VEC_EACH (routine, twin->routines) {
        PtxFunction *function = (*routine)->function;
        Typed typed = {*routine, debug_function(twin->debug, (*routine)->original),
                       ssa_build(arena, function),
                       .pointers = ARENA_ARRAY(arena, Variables, function->registers.count)};
        typed.views = ARENA_ARRAY(arena, View, typed.ssa->values.count);
        if (typed.described) {
            list_variables(arena, &typed);
            type_signature(survey, &typed);
        }
        VEC_PUSH(arena, survey->routines, typed);
    }
    VEC_EACH (routine, twin->routines)
        type_calls(survey, *routine);
}

/* The factor in a product with a constant, or 1. */
static int64_t factor_of(const Ssa *ssa, const PtxStatement *product) {
    PtxOpcode opcode = product ? product->form->opcode : PTX_UNKNOWN;
    int64_t constant;
    if ((opcode != PTX_SHL && opcode != PTX_MUL && opcode != PTX_MAD) ||
        !ssa_constant(ssa, product, &product->operands[2], &constant) || constant <= 0)
        return 1;
    return opcode != PTX_SHL ? constant : constant < 32 ? (int64_t)1 << constant : 1;
}

static UseKind kind_of_arithmetic(const Ssa *ssa, Use *use) {
    const PtxStatement *statement = use->statement;
    PtxOpcode opcode = statement->form->opcode;
    if (opcode == PTX_MOV || opcode == PTX_CVTA || (opcode == PTX_SELP && use->operand < 3))
        return USE_COPY;
    if (opcode == PTX_MAD && use->operand == 3) {
        use->amount = factor_of(ssa, statement);
        return USE_INDEX;
    }
    if (opcode != PTX_ADD || use->operand > 2)
        return USE_NONE;
    const PtxOperand *other = &statement->operands[3 - use->operand];
    if (ssa_constant(ssa, statement, other, &use->amount))
        return USE_OFFSET;
    use->amount = factor_of(ssa, ssa_definition(ssa_use(ssa, statement, other)));
    return USE_INDEX;
}

Use survey_use(const Typed *typed, PtxStatement *statement, uint32_t operand) {
    const Ssa *ssa = typed->ssa;
    const PtxOperand *used = &statement->operands[operand];
    bool is_address = used->kind == PTX_OPERAND_ADDRESS;
    Use use = {.statement = statement,
               .operand = operand,
               .value = ssa_use(ssa, statement, is_address ? &used->items[0] : used)};
    const Values *results = &ssa->statements[statement->id].results;
    if (!use.value || use.value->bits != 64 || (!operand && results->count))
        return use;
    if (is_address) {
        use.kind = USE_ACCESS;
        use.amount = used->value;
    } else if (statement->form->opcode == PTX_ST) {
        int64_t offset;
        use.parameter = origin_param_place(ssa, statement, &statement->operands[0], &offset);
        use.kind = use.parameter ? USE_PASS : USE_NONE;
    } else if (results->count == 1 && results->items[0]->bits == 64 &&
               ssa_definition(results->items[0]) && ssa_is_plain_arithmetic(statement)) {
        use.result = results->items[0];
        use.kind = kind_of_arithmetic(ssa, &use);
    }
    return use;
}
