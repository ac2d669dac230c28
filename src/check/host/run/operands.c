/* Registers, constants and globals. */
#include "check/host/algebra/real.h"
#include "check/host/run/machine.h"

#include <string.h>

enum { MOST_MEMBERS = 256 };

uint32_t machine_width(Machine *m, LLVMTypeRef type) {
    switch (LLVMGetTypeKind(type)) {
    case LLVMIntegerTypeKind:
        return LLVMGetIntTypeWidth(type);
    case LLVMVoidTypeKind:
    case LLVMStructTypeKind:
    case LLVMArrayTypeKind:
    case LLVMMetadataTypeKind:
    case LLVMTokenTypeKind:
        return 0;
    default:
        return (uint32_t)(8 * LLVMStoreSizeOfType(m->program->layout, type));
    }
}

LLVMTypeRef machine_member(Machine *m, LLVMTypeRef type, uint32_t i, uint64_t *offset) {
    LLVMTypeKind kind = LLVMGetTypeKind(type);
    if (kind == LLVMStructTypeKind && i < LLVMCountStructElementTypes(type)) {
        *offset = LLVMOffsetOfElement(m->program->layout, type, i);
        return LLVMStructGetTypeAtIndex(type, i);
    }
    if (kind != LLVMArrayTypeKind || i >= LLVMGetArrayLength2(type) || i >= MOST_MEMBERS)
        return NULL;
    *offset = i * LLVMABISizeOfType(m->program->layout, LLVMGetElementType(type));
    return LLVMGetElementType(type);
}

static Value empty_struct(Machine *m, LLVMTypeRef type) {
    Value value = {0};
    uint64_t offset;
    while (machine_member(m, type, value.high, &offset))
        value.high++;
    value.members = value.high ? ARENA_ARRAY(m->arena, Value, value.high) : NULL;
    return value;
}

Value machine_unknown(Machine *m, LLVMTypeRef type, CheckSymbolKind kind, const char *origin) {
    uint32_t width = machine_width(m, type);
    if (LLVMGetTypeKind(type) == LLVMPointerTypeKind)
        return value_unknown_pointer(m->store, kind, origin);
    if (width)
        return value_number(symbol_new(m->algebra, kind, width, origin));
    Value value = empty_struct(m, type);
    uint64_t offset;
    for (uint32_t i = 0; i < value.high; i++)
        value.members[i] = machine_unknown(m, machine_member(m, type, i, &offset), kind, origin);
    return value;
}

Object *machine_new_local(Machine *m, Expr size) {
    Object *object = store_add(m->store, OBJECT_LOCAL, size, NULL);
    VEC_PUSH(m->arena, m->frame->locals, object);
    return object;
}

static void lay_out(Machine *m, Contents *contents, int64_t start, LLVMValueRef constant) {
    Store *store = m->store;
    LLVMTypeRef type = LLVMTypeOf(constant);
    Cell cell = {.start = start,
                 .end = start + (int64_t)LLVMStoreSizeOfType(m->program->layout, type),
                 .shift = -start};
    size_t length;
    uint64_t offset;
    if (LLVMIsUndef(constant))
        return;
    if (machine_width(m, type) > 1) {
        cell.value = machine_operand(m, constant);
    } else if (LLVMIsNull(constant)) {
        cell.fill = fill_repeat(store, 0);
    } else if (LLVMIsAConstantDataArray(constant)) {
        cell.fill = fill_bytes(store, LLVMGetRawDataValues(constant, &length));
    } else if (!LLVMIsAConstantInt(constant) && LLVMGetNumOperands(constant) <= MOST_MEMBERS) {
        for (uint32_t i = 0; machine_member(m, type, i, &offset); i++)
            lay_out(m, contents, start + (int64_t)offset, LLVMGetAggregateElement(constant, i));
        return;
    } else {
        cell.fill = fill_data(store);
    }
    contents_put(store, contents, cell);
}

static Value remember(Machine *m, LLVMValueRef constant, Value value) {
    *map_slot_for(m->arena, &m->constants, constant) =
        arena_copy(m->arena, &value, 1, sizeof value);
    return value;
}

static Value make_global(Machine *m, LLVMValueRef global) {
    Store *store = m->store;
    Object *object =
        store_add(store, LLVMIsAFunction(global) ? OBJECT_FUNCTION : OBJECT_GLOBAL, NULL, NULL);
    object->source = global;
    /* An initialiser may point to its own variable. */
    Value pointer = remember(m, global, value_pointer(store, object));
    if (object->kind == OBJECT_FUNCTION)
        return pointer;
    if (LLVMIsDeclaration(global)) {
        const char *name = program_name_of(m->program, global);
        bool is_option = strcmp(name, "optind") == 0;
        object->initial = contents_of(
            store, is_option
                       ? fill_unknown(store, CHECK_INPUT, name)
                       : fill_unknown(
                             store, CHECK_APPROXIMATE,
                             arena_format(m->arena, "%s, which is defined in another file", name)));

        return pointer;
    }
    object->size = expr_number(
        m->algebra, 64, LLVMABISizeOfType(m->program->layout, LLVMGlobalGetValueType(global)));
    object->is_constant = LLVMIsGlobalConstant(global) && !LLVMIsUndef(LLVMGetInitializer(global));
    lay_out(m, object->initial, 0, LLVMGetInitializer(global));
    return pointer;
}

static Value make_constant(Machine *m, LLVMValueRef constant) {
    Algebra *a = m->algebra;
    LLVMTypeRef type = LLVMTypeOf(constant);
    uint32_t width = machine_width(m, type);
    LLVMBool lost_bits;
    if (LLVMIsAFunction(constant) || LLVMIsAGlobalVariable(constant))
        return make_global(m, constant);
    if (LLVMIsAGlobalAlias(constant))
        return machine_operand(m, LLVMAliasGetAliasee(constant));
    if (LLVMIsAConstantExpr(constant))
        return machine_compute(m, &(State){.path = GUARD_ALWAYS}, constant,
                               LLVMGetConstOpcode(constant));
    if (!width) {
        Value value = empty_struct(m, type);
        for (uint32_t i = 0; i < value.high; i++)
            value.members[i] = machine_operand(m, LLVMGetAggregateElement(constant, i));
        return value;
    }
    if (LLVMIsUndef(constant))
        return value_number(symbol_unset(a, width));
    if (LLVMIsNull(constant))
        return value_number(expr_number(a, width, 0));
    if (LLVMIsAConstantInt(constant) && width <= 64)
        return value_number(expr_number(a, width, LLVMConstIntGetZExtValue(constant)));
    if (LLVMIsAConstantFP(constant))
        return value_number(real_number(a, width, LLVMConstRealGetDouble(constant, &lost_bits)));
    return machine_unknown(m, type, CHECK_APPROXIMATE, "a wide constant");
}

Value machine_operand(Machine *m, LLVMValueRef value) {
    if (!LLVMIsConstant(value))
        return m->frame->registers[program_register(m->program, value)];
    const Value *known = map_get_for(&m->constants, value);
    if (known)
        return *known;
    /* A constant is older than any loop that first meets it. */
    Value made = make_constant(m, value);
    if (made.bits && symbol_of(m->algebra, made.bits))
        expr_note(m->algebra, made.bits)->born = 1;
    return remember(m, value, made);
}

void machine_set(Machine *m, LLVMValueRef instruction, Value value) {
    m->frame->registers[program_register(m->program, instruction)] = value;
}
