/* The runtime's allocations, frees and copies. */
#include "check/host/calls/graphs.h"

#include <string.h>

enum { PITCH = 512 };

static const char graph_memory[] = "allocations and frees in a graph are not followed";

static Object *hand_out(Call *call, CheckMemory memory, Expr size) {
    Store *store = call->machine->store;
    Object *object =
        models_allocate(call, memory, size, memory == CHECK_DEVICE ? fill_data(store) : NULL);
    state_store(store, call->state, call->args[0], value_pointer(store, object));
    /* A reset spares stream-ordered memory, and the driver's may be of another context. */
    const char *name = call->routine->name;
    if (!call->machine->rehearsals && !strncmp(name, "cuda", strlen("cuda")) &&
        !strstr(name, "Async"))
        VEC_PUSH(call->machine->arena, call->machine->resettable, object);
    return object;
}

static bool is_captured(Call *call) {
    return strstr(call->routine->name, "Async") && !graphs_is_null(call, graphs_capturing(call));
}

static void allocate(Call *call) {
    Object *object = hand_out(call, (CheckMemory)call->variant, models_size(call, 1));
    if (is_captured(call)) {
        object->status = NULL;
        machine_gap(call->machine, graph_memory);
    }
}

static Expr pitch_for(Algebra *a, Expr width) {
    Expr unit = expr_number(a, 64, PITCH);
    return expr_mul(
        a, expr_op(a, Z3_OP_BUDIV, expr_add(a, width, expr_number(a, 64, PITCH - 1)), unit), unit);
}

static void allocate_pitched(Call *call) {
    Algebra *a = call->machine->algebra;
    Expr pitch = pitch_for(a, models_size(call, 2));
    models_store_number(call, call->args[1], 0, pitch);
    hand_out(call, CHECK_DEVICE, expr_mul(a, pitch, models_size(call, 3)));
}

/* Fills in a cudaPitchedPtr from a cudaExtent. */
static void allocate_volume(Call *call) {
    Algebra *a = call->machine->algebra;
    Expr extent[3];
    for (uint64_t i = 0; i < 3; i++)
        extent[i] = models_load_number(call, call->args[1], 8 * i, 8);
    Expr pitch = pitch_for(a, extent[0]);
    hand_out(call, CHECK_DEVICE, expr_mul(a, expr_mul(a, pitch, extent[1]), extent[2]));
    models_store_number(call, call->args[0], 8, pitch);
    models_store_number(call, call->args[0], 16, extent[0]);
    models_store_number(call, call->args[0], 24, extent[1]);
}

static void report(Call *call, CheckHazard hazard, Referent referent, Expr offset) {
    Machine *m = call->machine;
    Algebra *a = m->algebra;
    hazard.fault = expr_and(a, referent.when, hazard.fault);
    if (m->rehearsals || !guard_allows(a, call->state->path, hazard.fault))
        return;
    hazard.call = call->routine->name;
    hazard.stack = machine_stack(m);
    Event event = journal_begin(m->journal, call->state, hazard.stack);
    hazard.target = journal_target(m->journal, &event, call->state, referent, offset);
    journal_use(m->journal, &event, hazard.fault);
    if (hazard.size)
        journal_use(m->journal, &event, hazard.size);
    event.hazard = arena_copy(m->arena, &hazard, 1, sizeof hazard);
    journal_add(m->journal, &event);
}

static Expr status_of(Call *call, const Object *object) {
    return state_status(call->machine->store, call->state, object);
}

static Expr is_freed(Call *call, const Object *object) {
    Algebra *a = call->machine->algebra;
    return object->status ? expr_not(a, expr_is_zero(a, status_of(call, object))) : a->no;
}

static bool is_same_stack(CheckStack x, CheckStack y) {
    for (uint32_t i = 0; i < x.count && i < y.count; i++)
        if (x.items[i].line != y.items[i].line)
            return false;
    return x.count == y.count;
}

static uint32_t number_this_free(Machine *m, Object *object) {
    CheckStack stack = machine_stack(m);
    for (uint32_t i = 0; i < object->frees.count; i++)
        if (is_same_stack(object->frees.items[i], stack))
            return i + 1;
    VEC_PUSH(m->arena, object->frees, stack);
    return object->frees.count;
}

static void release(Call *call) {
    Machine *m = call->machine;
    Algebra *a = m->algebra;
    if (is_captured(call)) {
        machine_gap(m, graph_memory);
        return;
    }
    Expr offset = call->args[0].bits, is_start = expr_is_zero(a, offset);
    Referents all = value_referents(m->store, call->state->path, call->args[0]);
    for (const Referent *referent = all.items; referent < all.items + all.count; referent++) {
        Object *object = referent->object;
        if (!object->status)
            continue;
        Expr freed = is_freed(call, object), status = status_of(call, object);
        /* Destructors often run after the reset, and the runtime only returns an error. */
        VEC_EACH (reset, object->resets)
            freed = expr_and(a, freed,
                             expr_not(a, expr_equal(a, status, expr_like(a, status, *reset))));
        report(call,
               (CheckHazard){.kind = REPORT_DOUBLE_FREE, .fault = expr_and(a, is_start, freed)},
               *referent, offset);
        report(call, (CheckHazard){.kind = REPORT_INVALID_FREE, .fault = expr_not(a, is_start)},
               *referent, offset);
        status = expr_ite(a, expr_and(a, referent->when, is_start),
                          expr_like(a, status, number_this_free(m, object)), status);
        models_store_number(call, value_pointer(m->store, object->status), 0, status);
    }
}

static void choose_device(Call *call) {
    call->machine->chose_device |= !expr_is(call->machine->algebra, call->args[0].bits, 0);
}

/* With several devices, it is not known whose buffers go. */
static void reset_device(Call *call) {
    Machine *m = call->machine;
    Algebra *a = m->algebra;
    if (m->chose_device)
        return;
    VEC_EACH (item, m->resettable) {
        Object *object = (Object *)*item;
        Expr status = status_of(call, object), is_live = expr_is_zero(a, status);
        if (is_live == a->no)
            continue;
        uint32_t known = object->frees.count, number = number_this_free(m, object);
        if (number > known)
            VEC_PUSH(m->arena, object->resets, number);
        models_store_number(call, value_pointer(m->store, object->status), 0,
                            expr_ite(a, is_live, expr_like(a, status, number), status));
    }
}

typedef struct Range {
    Value pointer;
    Expr size;
    bool is_write;
} Range;

static void check_range_now(Call *call, const void *details) {
    const Range *range = details;
    Value pointer = range->pointer;
    Expr size = range->size;
    Machine *m = call->machine;
    Algebra *a = m->algebra;
    Referents all = value_referents(m->store, call->state->path, pointer);
    Expr touches = expr_not(a, expr_is_zero(a, size));
    for (const Referent *referent = all.items; referent < all.items + all.count; referent++) {
        const Object *object = referent->object;
        if (!object->size || m->rehearsals)
            continue;
        Expr strays = expr_or(a, expr_less(a, false, object->size, pointer.bits),
                              expr_less(a, false, expr_sub(a, object->size, pointer.bits), size));
        CheckHazard hazard = {
            .kind = REPORT_USE_AFTER_FREE, .size = size, .is_write = range->is_write};
        hazard.fault = expr_and(a, touches, is_freed(call, object));
        report(call, hazard, *referent, pointer.bits);
        hazard.kind = REPORT_OUT_OF_BOUNDS;
        hazard.fault = expr_and(a, touches, strays);
        report(call, hazard, *referent, pointer.bits);
    }
}

static void check_range(Call *call, Value pointer, Expr size, bool is_write) {
    Machine *m = call->machine;
    Range range = {pointer, size, is_write};
    check_range_now(call, &range);
    if (!is_captured(call))
        return;
    GraphWork work = {.repeat = check_range_now,
                      .details = arena_copy(m->arena, &range, 1, sizeof range)};
    Referents all = value_referents(m->store, call->state->path, pointer);
    for (uint32_t i = 0; i < all.count; i++)
        VEC_PUSH(m->arena, work.buffers, all.items[i].object);
    graphs_add(call, graphs_capturing(call), work);
}

static bool is_on_device(Call *call, Value pointer) {
    Referents all = value_referents(call->machine->store, call->state->path, pointer);
    for (uint32_t i = 0; i < all.count; i++)
        if (object_is_on_device(all.items[i].object))
            return true;
    return false;
}

static void transfer(Call *call, Value to, Value from, Expr size, bool is_from_device) {
    Store *store = call->machine->store;
    journal_allocation(call->machine->journal, call->state->path, size);
    check_range(call, to, size, true);
    check_range(call, from, size, false);
    if (is_on_device(call, to))
        return;
    if (is_from_device || is_on_device(call, from))
        state_fill(store, call->state, to, size,
                   fill_unknown(store, CHECK_DATA, "a value copied from the device"));
    else
        state_copy(store, call->state, to, from, size);
}

static void copy(Call *call) {
    transfer(call, call->args[0], call->args[1], models_size(call, 2), false);
}

static void copy_between_devices(Call *call) {
    transfer(call, call->args[0], call->args[2], models_size(call, 4), false);
}

static void set(Call *call) {
    Expr size = models_size(call, 2);
    journal_allocation(call->machine->journal, call->state->path, size);
    check_range(call, call->args[0], size, true);
    if (!is_on_device(call, call->args[0]))
        state_fill(call->machine->store, call->state, call->args[0], size, NULL);
}

static Expr span_of(Call *call, uint32_t pitch, uint32_t width) {
    Algebra *a = call->machine->algebra;
    Expr row = models_size(call, width), rows = models_size(call, width + 1),
         one = expr_number(a, 64, 1);
    Expr span = expr_add(a, expr_mul(a, expr_sub(a, rows, one), models_size(call, pitch)), row);
    journal_allocation(call->machine->journal, call->state->path, span);
    return expr_ite(a, expr_or(a, expr_is_zero(a, rows), expr_is_zero(a, row)),
                    expr_number(a, 64, 0), span);
}

static void copy_rows(Call *call) {
    Expr span = span_of(call, 1, 4);
    check_range(call, call->args[0], span, true);
    check_range(call, call->args[2], span_of(call, 3, 4), false);
    if (!is_on_device(call, call->args[0]))
        state_fill(call->machine->store, call->state, call->args[0], span, NULL);
}

static void set_rows(Call *call) {
    Expr span = span_of(call, 1, 3);
    check_range(call, call->args[0], span, true);
    if (!is_on_device(call, call->args[0]))
        state_fill(call->machine->store, call->state, call->args[0], span, NULL);
}

/* The host has a variable of the same name and size, which holds what was copied. */
static Object *variable_at(Call *call, Value symbol) {
    Machine *m = call->machine;
    Object *object = value_only_object(m->store, call->state->path, symbol);
    if (!object || object->kind != OBJECT_GLOBAL || !object->size)
        return NULL;
    if (!object->allocation) {
        object->allocation = ARENA_NEW(m->arena, CheckAllocation);
        *object->allocation =
            (CheckAllocation){.memory = CHECK_VARIABLE,
                              .size = object->size,
                              .name = program_name_of(m->program, object->source)};
        VEC_PUSH(m->arena, m->variables, object);
    }
    return object;
}

static Value in_variable(Call *call, Value symbol) {
    variable_at(call, symbol);
    symbol.bits = expr_add(call->machine->algebra, symbol.bits, models_size(call, 3));
    return symbol;
}

static void copy_to_symbol(Call *call) {
    transfer(call, in_variable(call, call->args[0]), call->args[1], models_size(call, 2), false);
}

static void copy_from_symbol(Call *call) {
    transfer(call, call->args[0], in_variable(call, call->args[1]), models_size(call, 2), true);
}

static void find_symbol(Call *call) {
    variable_at(call, call->args[1]);
    state_store(call->machine->store, call->state, call->args[0], call->args[1]);
}

static void map_to_device(Call *call) {
    state_store(call->machine->store, call->state, call->args[0], call->args[1]);
}

const CallModel models_of_device_memory[] = {
    {"cudaMalloc", allocate, 2, CHECK_DEVICE},
    {"cudaMallocAsync*", allocate, 2, CHECK_DEVICE},
    {"cudaMallocFromPoolAsync*", allocate, 2, CHECK_DEVICE},
    {"cuMemAlloc_v2", allocate, 2, CHECK_DEVICE},
    {"cudaMallocManaged", allocate, 2, CHECK_MANAGED},
    {"cudaMallocHost", allocate, 2, CHECK_PINNED},
    {"cudaHostAlloc", allocate, 2, CHECK_PINNED},
    {"cudaMallocPitch", allocate_pitched, 4, 0},
    {"cudaMalloc3D", allocate_volume, 2, 0},
    {"cudaFree", release, 1, 0},
    {"cudaFreeAsync*", release, 1, 0},
    {"cudaFreeHost", release, 1, 0},
    {"cuMemFree_v2", release, 1, 0},
    {"cudaDeviceReset", reset_device, 0, 0},
    {"cudaSetDevice", choose_device, 1, 0},
    {"cudaMemcpy", copy, 3, 0},
    {"cudaMemcpyAsync*", copy, 3, 0},
    {"cudaMemcpyPeer*", copy_between_devices, 5, 0},
    {"cudaMemcpyToSymbol*", copy_to_symbol, 4, 0},
    {"cudaMemcpyFromSymbol*", copy_from_symbol, 4, 0},
    {"cudaMemcpy2D", copy_rows, 6, 0},
    {"cudaMemcpy2DAsync*", copy_rows, 6, 0},
    {"cudaMemset", set, 3, 0},
    {"cudaMemsetAsync*", set, 3, 0},
    {"cudaMemset2D*", set_rows, 5, 0},
    {"cudaGetSymbolAddress", find_symbol, 2, 0},
    {"cudaHostGetDevicePointer", map_to_device, 2, 0},
    {0},
};
