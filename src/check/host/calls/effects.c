/* What a call that we did not follow may have written. */
#include "check/host/calls/models.h"

enum { MOST_DEPTH = 3 };

typedef struct Effects {
    Call *call;
    const char *origin;
    bool moves_pointers;
    Map seen; /* objects and functions */
} Effects;

static bool is_new(Effects *e, const void *thing) {
    void **slot = map_slot(e->call->machine->arena, &e->seen, (const void *)&thing, sizeof thing);
    bool was_absent = !*slot;
    *slot = e;
    return was_absent;
}

static void forget_pointees(Effects *e, Value pointer, int depth);

/* Pointers to the device are kept: code that does not use the device seldom changes them. */
static void forget(Effects *e, const Object *object, Cell stretch, int depth) {
    Store *store = e->call->machine->store;
    State *state = e->call->state;
    if (object->is_constant || object->kind == OBJECT_OPAQUE || object_is_on_device(object))
        return;
    const Contents *before = contents_copy(store, state_contents(state, object), 0);
    contents_put(store, state_edit(store, state, object), stretch);
    VEC_EACH (cell, before->cells) {
        if (!cell->value.which || cell->end <= stretch.start || cell->start >= stretch.end)
            continue;
        const Object *pointee = value_only_object(store, state->path, cell->value);
        if (!e->moves_pointers ||
            (pointee && (pointee->kind == OBJECT_CUDA || pointee->is_constant)))
            contents_put(store, state_edit(store, state, object), *cell);
        forget_pointees(e, cell->value, depth + 1);
    }
}

static Fill *lost(Effects *e, const Object *object) {
    bool is_array = object->kind == OBJECT_HEAP || object->kind == OBJECT_CUDA;
    return fill_unknown(e->call->machine->store, is_array ? CHECK_DATA : CHECK_APPROXIMATE,
                        e->origin);
}

static void forget_pointees(Effects *e, Value pointer, int depth) {
    Referents all = value_referents(e->call->machine->store, e->call->state->path, pointer);
    for (uint32_t i = 0; i < all.count && depth <= MOST_DEPTH; i++) {
        const Object *object = all.items[i].object;
        if (is_new(e, object))
            forget(e, object, (Cell){.end = CONTENTS_END, .fill = lost(e, object)}, depth);
    }
}

/* Only a variable that waits for a value gets an input. What the program had worked out may well
 * stay as it is, and a witness must not be free to change it. */
static bool is_waiting(Effects *e, const Object *object, Cell stretch) {
    Algebra *a = e->call->machine->algebra;
    const Cell *cell = contents_find(state_contents(e->call->state, object), stretch.start);
    uint64_t size;
    if ((object->kind != OBJECT_LOCAL && object->kind != OBJECT_GLOBAL) || !object->size ||
        !expr_is_number(a, object->size, &size))
        return false;
    if (cell->fill)
        return cell->fill->kind == FILL_UNSET && cell->end >= stretch.end;
    return size <= 8 && expr_is_number(a, cell->value.bits, NULL);
}

static void forget_argument(Effects *e, uint32_t i, CheckSymbolKind kind) {
    Machine *m = e->call->machine;
    Value pointer = e->call->args[i];
    Cell stretch = {.end = pointer.high ? pointer.high : CONTENTS_END};
    uint64_t start, size = models_referenced_size(e->call, i);
    if (expr_is_number(m->algebra, pointer.bits, &start) && start < CONTENTS_END / 2) {
        stretch.start = (int64_t)start;
        stretch.end = size ? (int64_t)(start + size) : stretch.end;
    }
    Referents all = value_referents(m->store, e->call->state->path, pointer);
    for (uint32_t j = 0; j < all.count; j++) {
        const Object *object = all.items[j].object;
        stretch.fill = is_waiting(e, object, stretch) ? fill_unknown(m->store, kind, e->origin)
                                                      : lost(e, object);
        forget(e, object, stretch, 0);
    }
}

static void forget_globals_in(Effects *e, LLVMValueRef function);

static void forget_operand(Effects *e, LLVMValueRef operand, bool is_loaded) {
    Machine *m = e->call->machine;
    if (LLVMIsAConstantExpr(operand) || LLVMIsAGlobalAlias(operand)) {
        forget_operand(e, LLVMGetOperand(operand, 0), is_loaded);
    } else if (LLVMIsAFunction(operand)) {
        forget_globals_in(e, operand);
    } else if (LLVMIsAGlobalVariable(operand) && !LLVMIsDeclaration(operand) &&
               !LLVMIsGlobalConstant(operand)) {
        Value global = machine_operand(m, operand);
        bool holds_pointer =
            LLVMGetTypeKind(LLVMGlobalGetValueType(operand)) == LLVMPointerTypeKind;
        if (!is_loaded)
            forget_pointees(e, global, 0);
        else if (holds_pointer)
            forget_pointees(e, models_load_pointer(e->call, global, 0), 1);
    }
}

static void forget_globals_in(Effects *e, LLVMValueRef function) {
    if (!is_new(e, function))
        return;
    for (LLVMBasicBlockRef b = LLVMGetFirstBasicBlock(function); b; b = LLVMGetNextBasicBlock(b))
        for (LLVMValueRef i = LLVMGetFirstInstruction(b); i; i = LLVMGetNextInstruction(i)) {
            e->call->machine->steps++;
            for (unsigned j = 0; j < (unsigned)LLVMGetNumOperands(i); j++)
                forget_operand(e, LLVMGetOperand(i, j), LLVMIsALoadInst(i));
        }
}

/* A C++ function in a file that was not given can name any global that is not static. */
static void forget_shared_globals(Effects *e) {
    for (LLVMValueRef g = LLVMGetFirstGlobal(e->call->machine->program->module); g;
         g = LLVMGetNextGlobal(g))
        if (LLVMGetLinkage(g) == LLVMExternalLinkage)
            forget_operand(e, g, false);
}

void models_forget_effects(Call *call, CheckSymbolKind kind, const char *origin) {
    const Routine *routine = call->routine;
    bool has_body = routine && !LLVMIsDeclaration(routine->function);
    bool is_cpp = routine && routine->name[0] == '_' && routine->name[1] == 'Z';
    bool is_const_member = is_cpp && routine->name[2] == 'N' && routine->name[3] == 'K';
    Effects e = {.call = call, .origin = origin, .moves_pointers = has_body || is_cpp};
    for (uint32_t i = 0; i < call->count; i++)
        if (call->args[i].which && !(is_const_member && i == models_returns_in_memory(call, 0)))
            forget_argument(&e, i, kind);
    if (has_body)
        forget_globals_in(&e, routine->function);
    else if (is_cpp)
        forget_shared_globals(&e);
}
