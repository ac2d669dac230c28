/* Finds the sources of a function, and which of them it uses as addresses. */
#include "analysis/origin_sources.h"

const PtxForm origin_narrowing = {"narrow", PTX_UNKNOWN, FX_NONE, .lanes = 1};

Source *origin_new_source(Arena *arena, Origins *origins, Source model) {
    model.id = origins->sources.count;
    Source *source = arena_copy(arena, &model, 1, sizeof model);
    VEC_PUSH(arena, origins->sources, source);
    return source;
}

bool origin_can_bound(const PtxFunction *function, const PtxSymbol *variable) {
    if (variable->space == PTX_SPACE_PARAM)
        return function->is_kernel && ptx_is_parameter(function, variable);
    return !variable->function && variable->space >= PTX_SPACE_GLOBAL &&
           variable->space <= PTX_SPACE_CONST &&
           (ptx_symbol_size(variable) || variable->space == PTX_SPACE_SHARED);
}

static Source *source_at(Arena *arena, Origins *origins, SourceKind kind, const PtxSymbol *symbol,
                         int64_t offset) {
    const OriginPlace place = {symbol, offset};
    void **slot = map_slot(arena, &origins->by_place, &place, sizeof place);
    if (*slot || (kind == SOURCE_ARGUMENT && origins->words.count == ORIGIN_MAX_WORDS))
        return *slot;
    bool is_loose =
        kind == SOURCE_PARAMETER ||
        (kind == SOURCE_SYMBOL && !origin_can_bound(origins->ssa->flow->function, symbol));
    Source *source = origin_new_source(arena, origins,
                                       (Source){.kind = kind,
                                                .symbol = symbol,
                                                .offset = offset,
                                                .is_pointer = kind == SOURCE_SYMBOL,
                                                .is_foreign = kind != SOURCE_ARGUMENT,
                                                .is_loose = is_loose});
    if (kind == SOURCE_ARGUMENT) {
        source->words = 1ULL << origins->words.count;
        VEC_PUSH(arena, origins->words, source);
    }
    *slot = source;
    return source;
}

static void find_symbols(Arena *arena, Origins *origins, const PtxOperand *operand) {
    if (operand->kind == PTX_OPERAND_SYMBOL)
        source_at(arena, origins, SOURCE_SYMBOL, operand->symbol, ORIGIN_WHOLE_SYMBOL);
    for (uint32_t i = 0; ptx_operand_has_items(operand) && i < operand->count; i++)
        find_symbols(arena, origins, &operand->items[i]);
}

const PtxSymbol *origin_param_place(const Ssa *ssa, const PtxStatement *statement,
                                    const PtxOperand *address, int64_t *offset) {
    if (statement->form->space != PTX_SPACE_PARAM || address->kind != PTX_OPERAND_ADDRESS)
        return NULL;
    *offset = address->value;
    const PtxOperand *base = &address->items[0];
    const PtxStatement *copy = ssa_definition(ssa_peel(ssa, ssa_use(ssa, statement, base), offset));
    if (ptx_is(copy, PTX_MOV))
        base = &copy->operands[1];
    *offset = (int64_t)((uint64_t)*offset + (uint64_t)base->value);
    return base->kind == PTX_OPERAND_SYMBOL ? base->symbol : NULL;
}

static bool is_result_of(const PtxStatement *call, const PtxSymbol *symbol) {
    PtxOperand results = call ? ptx_call_parts(call).results : (PtxOperand){0};
    return results.count == 1 && results.items[0].kind == PTX_OPERAND_SYMBOL &&
           results.items[0].symbol == symbol;
}

/* Whether a 64-bit result is new, and not arithmetic on what the function already had. */
static bool enters_function(const Value *value) {
    const PtxStatement *statement = value->statement;
    const PtxForm *form = statement->form;
    if (ptx_type_info[form->types[0]].class == PTX_CLASS_FLOAT)
        return false;
    if (form->opcode == PTX_LD || form->opcode == PTX_LDU || form->opcode == PTX_ATOM)
        return ptx_type_bits(form->types[0]) >= 64;
    return !ssa_definition(value) ||
           (form->opcode == PTX_MOV && statement->operands[1].kind == PTX_OPERAND_VECTOR);
}

static Source *source_of(Arena *arena, Origins *origins, const Value *value,
                         const PtxStatement *last_call) {
    const PtxStatement *statement = value->statement;
    const PtxFunction *function = origins->ssa->flow->function;
    Source loaded = {.kind = SOURCE_LOADED, .value = value, .is_foreign = true, .is_loose = true};
    int64_t offset = 0;
    const PtxSymbol *symbol =
        statement->form->opcode == PTX_LD && !statement->guard.kind
            ? origin_param_place(origins->ssa, statement, &statement->operands[1], &offset)
            : NULL;
    if (!symbol || offset < 0 || offset > INT32_MAX ||
        (uint64_t)offset + 8ULL * (value->lane + 1) > ptx_symbol_size(symbol))
        return origin_new_source(arena, origins, loaded);
    offset += 8LL * value->lane;
    if (ptx_is_parameter(function, symbol) && !function->is_child) {
        SourceKind kind = function->is_kernel ? SOURCE_ARGUMENT : SOURCE_PARAMETER;
        Source *source = source_at(arena, origins, kind, symbol, offset);
        if (source)
            return source;
    } else if (is_result_of(last_call, symbol)) {
        loaded.kind = SOURCE_RESULT;
        loaded.symbol = symbol;
        loaded.offset = offset;
        loaded.call = last_call;
    }
    return origin_new_source(arena, origins, loaded);
}

static void mark_pointer(const Origins *origins, const PtxStatement *statement,
                         const PtxOperand *operand) {
    int64_t offset = 0;
    const Value *value = ssa_peel(origins->ssa, ssa_use(origins->ssa, statement, operand), &offset);
    if (value && origins->by_value[value->id])
        origins->by_value[value->id]->is_pointer = true;
}

static bool is_derived(const Value *value) {
    const PtxStatement *statement = ssa_definition(value);
    return statement &&
           (statement->form == &origin_narrowing || statement->form->opcode == PTX_MAPA ||
            (statement->form->opcode == PTX_ALLOCA && value->bits == 64));
}

static void survey(Arena *arena, Origins *origins, const PtxStatement *statement,
                   const PtxStatement *last_call) {
    if (statement->form->opcode == PTX_CVTA)
        mark_pointer(origins, statement, &statement->operands[1]);
    for (uint32_t i = 0; i < statement->operand_count; i++) {
        const PtxOperand *operand = &statement->operands[i];
        find_symbols(arena, origins, operand);
        if (operand->kind == PTX_OPERAND_ADDRESS)
            mark_pointer(origins, statement, &operand->items[0]);
    }
    VEC_EACH (value, origins->ssa->statements[statement->id].results) {
        Source **source = &origins->by_value[(*value)->id];
        if (is_derived(*value))
            *source =
                origin_new_source(arena, origins,
                                  (Source){.kind = SOURCE_DERIVED,
                                           .value = *value,
                                           .is_pointer = true,
                                           .is_foreign = true,
                                           .is_loose = statement->form->opcode != PTX_ALLOCA});
        else if ((*value)->bits == 64 && enters_function(*value))
            *source = source_of(arena, origins, *value, last_call);
    }
}

void origin_find_sources(Arena *arena, Origins *origins) {
    VEC_EACH (block, origins->ssa->flow->blocks) {
        const PtxStatement *last_call = NULL;
        FLOW_EACH_STATEMENT (statement, *block) {
            if (statement->kind != PTX_INSTRUCTION)
                continue;
            survey(arena, origins, statement, last_call);
            if (statement->form->opcode == PTX_CALL)
                last_call = statement;
        }
    }
}
