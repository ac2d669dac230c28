/* Where a pointer first gets a type: at a variable, a load, a parameter or a declaration. */
#include "instrument/fields/survey.h"

#include <string.h>

enum { MAX_COPIES = 4 };

/* The variable whose address a value is, through copies and conversions. */
static const PtxOperand *variable_behind(const Ssa *ssa, const Value *value) {
    for (int step = 0; step < MAX_COPIES; step++) {
        const PtxStatement *copy = ssa_definition(value);
        PtxOpcode opcode = copy ? copy->form->opcode : PTX_UNKNOWN;
        if (opcode != PTX_MOV && opcode != PTX_CVT && opcode != PTX_CVTA)
            break;
        if (copy->operands[1].kind == PTX_OPERAND_SYMBOL)
            return &copy->operands[1];
        value = ssa_use(ssa, copy, &copy->operands[1]);
    }
    return NULL;
}

static bool is_frame_pointer(const Typed *typed, const Value *value) {
    const PtxRegister *registers = typed->routine->function->registers.items;
    return value && !strcmp(registers[value->holder.index].name, "%SP");
}

/* Inlined functions may keep variables of different types in one place. */
static View frame_view(const Typed *typed, int64_t offset) {
    uint32_t before = 0;
    for (uint32_t after = typed->frame.count; before < after;) {
        uint32_t middle = before + (after - before) / 2;
        if ((int64_t)typed->frame.items[middle]->offset <= offset)
            before = middle + 1;
        else
            after = middle;
    }
    const DebugVariable *variable = before ? typed->frame.items[before - 1] : NULL;
    if (!variable || (uint64_t)offset - variable->offset >= variable->type->size)
        return (View){0};
    for (; before && typed->frame.items[before - 1]->offset == variable->offset; before--)
        if (typed->frame.items[before - 1]->type != variable->type)
            return (View){0};
    return view_moved(view_of_object(variable->type), offset - (int64_t)variable->offset);
}

static View address_view(const Survey *survey, const Typed *typed, const PtxStatement *load) {
    const PtxOperand *address = &load->operands[1];
    if (address->kind != PTX_OPERAND_ADDRESS)
        return (View){0};
    int64_t offset;
    const PtxSymbol *parameter = origin_param_place(typed->ssa, load, address, &offset);
    if (parameter) {
        const DebugType *type = survey_parameter_type(survey, parameter);
        return type ? view_moved(view_of_object(type), offset) : (View){0};
    }
    const Value *base = ssa_use(typed->ssa, load, &address->items[0]);
    if (is_frame_pointer(typed, base))
        return frame_view(typed, address->value);
    return base ? view_moved(typed->views[base->id], address->value) : (View){0};
}

/* Only a generic address gets a view, since only such a one can be narrowed. */
static View variable_view(const Survey *survey, const Typed *typed, const Value *value) {
    const PtxOperand *symbol = variable_behind(typed->ssa, value);
    if (!symbol || ptx_form_has(value->statement->form, "to") || is_frame_pointer(typed, value))
        return (View){0};
    const DebugVariable *variable =
        debug_static(survey->twin->debug, typed->routine->original, symbol->symbol->name);
    return variable ? view_moved(view_of_object(variable->type), symbol->value) : (View){0};
}

View views_of_source(const Survey *survey, const Typed *typed, const Value *value) {
    const PtxStatement *statement = value->statement;
    if (!statement || value->bits != 64 || statement->guard.kind)
        return (View){0};
    switch (statement->form->opcode) {
    case PTX_LD:
        return view_loaded(view_moved(address_view(survey, typed, statement),
                                      (int64_t)(value->lane * sizeof(uint64_t))));
    case PTX_CVTA:
        return variable_view(survey, typed, value);
    case PTX_ADD:
        if (is_frame_pointer(typed, ssa_use(typed->ssa, statement, &statement->operands[1])) &&
            statement->operands[2].kind == PTX_OPERAND_INTEGER)
            return frame_view(typed, statement->operands[2].value);
        return (View){0};
    default:
        return (View){0};
    }
}

static bool is_null(const Ssa *ssa, const Value *value) {
    const PtxStatement *copy = ssa_definition(value);
    int64_t constant;
    return ptx_is(copy, PTX_MOV) && ssa_constant(ssa, copy, &copy->operands[1], &constant) &&
           !constant;
}

/* A conversion to a base class keeps null as it is, and so is a merge. */
View views_of_phi(const Typed *typed, const Value *phi) {
    View merged = {0};
    for (uint32_t i = 0; i < phi->block->predecessors.count; i++) {
        View input = typed->views[phi->inputs[i]->id];
        if (is_null(typed->ssa, phi->inputs[i]))
            continue;
        if (!input.type ||
            (merged.type && (input.type != merged.type || input.offset != merged.offset)))
            return (View){0};
        input.is_element &= !merged.type || merged.is_element;
        merged = input;
    }
    return merged;
}

static bool holds_declared_records(const Variables *pointers, View view) {
    Layout layout = layout_at(view);
    VEC_EACH (pointer, *pointers) {
        View declared = view_of_pointee((*pointer)->type);
        if (view_is_record(declared) && !layout_starts(&layout, declared.type))
            return false;
    }
    return true;
}

/* A cast takes no instruction, so one register may hold pointers of several types. The computed
 * view is the best if they agree with it, as it knows what follows a struct. */
View views_with_declarations(const Typed *typed, const Value *value, View computed) {
    const Variables held = survey_declared(typed, value), *pointers = &held;
    /* A variable may have been stepped through a pool of records, each longer than its type. */
    computed.is_element &= !pointers->count;
    if (!pointers->count || (computed.type && holds_declared_records(pointers, computed)))
        return computed;
    View best = {0};
    VEC_EACH (pointer, *pointers) {
        View declared = view_of_pointee((*pointer)->type);
        if (!declared.type || (view_is_record(best) && !view_is_record(declared)))
            continue;
        Layout layout = layout_at(declared);
        if (!view_is_record(best) || layout_starts(&layout, best.type))
            best = declared;
    }
    return holds_declared_records(pointers, best) ? best : (View){0};
}
