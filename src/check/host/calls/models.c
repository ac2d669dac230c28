#include "check/host/calls/models.h"

#include <string.h>

static bool fits(const char *pattern, const char *name) {
    size_t length = strlen(pattern);
    if (pattern[0] == '*')
        return strstr(name, pattern + 1);
    if (pattern[length - 1] == '*')
        return strncmp(name, pattern, length - 1) == 0;
    return strncmp(name, pattern, length) == 0 &&
           (!name[length] || strcmp(name + length, "_ptds") == 0);
}

static const CallModel *find_in(const CallModel *table, const char *name) {
    for (; table->name; table++)
        if (fits(table->name, name))
            return table;
    return NULL;
}

const char *models_plain_name(const Routine *routine) {
    const char *name = routine->name;
    return fits("__isoc99_*", name) || fits("__isoc23_*", name) ? name + strlen("__isoc99_") : name;
}

const CallModel *models_find(const Routine *routine) {
    const CallModel *const tables[] = {
        models_of_launches, models_of_graphs, models_of_device_memory, models_of_devices,
        models_of_inputs,   models_of_math,   models_of_libc};
    const char *name = models_plain_name(routine);
    bool is_declared = LLVMIsDeclaration(routine->function);
    /* A program may have a `log` or a `read` of its own. Only C++ helpers are replaced. */
    if (routine->is_stub || (!is_declared && strncmp(name, "_Z", 2) != 0))
        return NULL;

    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        const CallModel *model = find_in(tables[i], name);
        if (model)
            return model;
    }
    return is_declared ? find_in(models_of_libraries, name) : NULL;
}

void models_do_nothing(Call *call) {
    (void)call;
}

uint32_t models_result_width(const Call *call) {
    return machine_width(call->machine, LLVMTypeOf(call->instruction));
}

Expr models_size(const Call *call, uint32_t i) {
    return expr_resize(call->machine->algebra, call->args[i].bits, 64, false);
}

void models_store_number(Call *call, Value pointer, uint64_t offset, Expr number) {
    Store *store = call->machine->store;
    state_store(store, call->state, value_moved(store, pointer, offset), value_number(number));
}

Expr models_load_number(Call *call, Value pointer, uint64_t offset, uint32_t size) {
    Store *store = call->machine->store;
    return state_load(store, call->state, value_moved(store, pointer, offset), size, false).bits;
}

Value models_load_pointer(Call *call, Value pointer, uint64_t offset) {
    Store *store = call->machine->store;
    return state_load(store, call->state, value_moved(store, pointer, offset), 8, true);
}

Object *models_allocate(Call *call, CheckMemory memory, Expr size, Fill *fill) {
    Machine *m = call->machine;
    Store *store = m->store;
    bool is_hosts = memory == CHECK_PAGEABLE;
    Object *object = store_add(store, is_hosts ? OBJECT_HEAP : OBJECT_CUDA, size,
                               fill ? contents_of(store, fill) : NULL);
    object->source = call->instruction;
    object->allocation = ARENA_NEW(m->arena, CheckAllocation);
    *object->allocation = (CheckAllocation){.memory = memory, .size = size};
    if (!is_hosts)
        object->status =
            store_add(store, OBJECT_HEAP, NULL, contents_of(store, fill_repeat(store, 0)));
    if (!m->rehearsals) {
        object->allocation->allocated = machine_stack(m);
        journal_allocation(m->journal, call->state->path, size);
    }
    return object;
}

Expr models_input(Call *call, uint32_t width, const char *origin) {
    Machine *m = call->machine;
    Expr input = symbol_new(m->algebra, CHECK_INPUT, width, origin);
    symbol_of(m->algebra, input)->about.place = machine_place(m);
    return input;
}
