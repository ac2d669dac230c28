/* Kernel launches, in all the ways that the runtime offers. */
#include "check/host/calls/graphs.h"

#include <driver_types.h>

enum { MOST_ATTRIBUTES = 16 };
enum { MOST_ARGUMENT_BYTES = 32764, MOST_VARIABLE_BYTES = 65536 };

typedef struct Request {
    Value kernel, arguments;
    Expr grid[3], block[3], shared_size;
    Expr cluster[3];     /* for a launch with attributes */
    Value graph;         /* for a node */
    const Routine *stub; /* these two are set for each kernel that it may launch */
    CheckStack stack;
} Request;

static void forget_numbers(Call *call, const Object *object, const Contents *before) {
    Store *store = call->machine->store;
    Contents *contents = state_edit(store, call->state, object);
    contents_put(store, contents, (Cell){.end = CONTENTS_END, .fill = fill_data(store)});
    VEC_EACH (cell, before->cells)
        if (cell->value.which)
            contents_put(store, contents, *cell);
}

/* A kernel may write to what the host can read. */
static void forget_shared_memory(Call *call, Value pointer, int depth) {
    Store *store = call->machine->store;
    Referents all = value_referents(store, call->state->path, pointer);
    for (uint32_t i = 0; i < all.count; i++) {
        const Object *object = all.items[i].object;
        if (object->kind != OBJECT_CUDA && depth)
            continue;
        const Contents *contents = contents_copy(store, state_contents(call->state, object), 0);
        if (depth && object->allocation->memory != CHECK_DEVICE)
            forget_numbers(call, object, contents);
        VEC_EACH (cell, contents->cells)
            if (cell->value.which && depth < 2)
                forget_shared_memory(call, cell->value, depth + 1);
    }
}

static Value argument_at(Call *call, const Request *request, uint32_t i) {
    return models_load_pointer(call, request->arguments, 8 * (uint64_t)i);
}

/* A struct may take two parameters of the stub, so this can be too many. */
static uint32_t count_arguments(Call *call, const Request *request, const Routine *stub) {
    Machine *m = call->machine;
    const Object *list = value_only_object(m->store, call->state->path, request->arguments);
    uint64_t size;
    if (list && list->size && expr_is_number(m->algebra, list->size, &size) &&
        size <= MOST_ARGUMENT_BYTES)
        return LLVMCountParams(stub->function) || size > 8 ? (uint32_t)(size / 8) : 0;
    return LLVMCountParams(stub->function);
}

static CheckFields fields_at(Call *call, Event *event, Value pointer, uint64_t most,
                             const void *site) {
    Machine *m = call->machine;
    const Object *object = value_only_object(m->store, call->state->path, pointer);
    uint64_t offset, size;
    if (!object || !object->size || !expr_is_number(m->algebra, pointer.bits, &offset) ||
        !expr_is_number(m->algebra, object->size, &size) || offset >= size)
        return (CheckFields){0};
    size = size - offset < most ? size - offset : most;
    return journal_fields(m->journal, event, call->state, object, (int64_t)offset, (int64_t)size,
                          site);
}

/* A key for one argument of one launch in the source. Fields add their offsets to it. */
static const void *site_of(const CheckStack *stack, uint32_t argument) {
    uintptr_t line = stack->count ? stack->items[0].line : 0;
    return (const void *)(UINT64_C(1) << 63 | line << 32 | (uintptr_t)argument << 16);
}

/* Returns the allocations that the kernel gets. */
static Objects record(Call *call, const Request *request) {
    const Routine *stub = request->stub;
    Machine *m = call->machine;
    CheckLaunch *launch = ARENA_NEW(m->arena, CheckLaunch);
    *launch = (CheckLaunch){.kernel = program_kernel_name(m->program, stub),
                            .unit = program_unit(stub),
                            .stack = request->stack,
                            .shared_size = request->shared_size};
    Event event = journal_begin(m->journal, call->state, launch->stack);
    event.launch = launch;
    for (int i = 0; i < 3; i++) {
        journal_use(m->journal, &event, launch->grid[i] = request->grid[i]);
        journal_use(m->journal, &event, launch->block[i] = request->block[i]);
        if (request->cluster[i])
            journal_use(m->journal, &event, launch->cluster[i] = request->cluster[i]);
    }
    journal_use(m->journal, &event, launch->shared_size);
    uint32_t count = count_arguments(call, request, stub);
    for (uint32_t i = 0; i < count; i++)
        VEC_PUSH(m->arena, launch->arguments,
                 fields_at(call, &event, argument_at(call, request, i), MOST_ARGUMENT_BYTES,
                           site_of(&launch->stack, i)));
    VEC_EACH (variable, m->variables) {
        CheckFields fields = fields_at(call, &event, value_pointer(m->store, *variable),
                                       MOST_VARIABLE_BYTES, site_of(&launch->stack, count++));
        VEC_PUSH(m->arena, launch->variables,
                 (CheckVariable){program_name_of(m->program, (*variable)->source), fields});
    }
    journal_add(m->journal, &event);
    Objects buffers = {0};
    VEC_EACH (pointer, event.pointers)
        VEC_PUSH(m->arena, buffers, pointer->object);
    return buffers;
}

static void record_again(Call *call, const void *request) {
    record(call, request);
}

static void record_kernel(Call *call, Request request, const Routine *stub, Expr when) {
    Machine *m = call->machine;
    State state = state_fork(m->store, call->state);
    Call narrowed = *call;
    narrowed.state = &state;
    state_assume(m->store, &state, when);
    request.stub = stub;
    request.stack = machine_stack(m);
    GraphWork work = {.buffers = record(&narrowed, &request),
                      .repeat = record_again,
                      .details = arena_copy(m->arena, &request, 1, sizeof request)};
    graphs_add(&narrowed, request.graph.bits ? request.graph : graphs_capturing(call), work);
}

static Expr is_from_one_to(Algebra *a, Expr x, uint64_t most) {
    return expr_and(a, expr_less(a, true, expr_like(a, x, 0), x),
                    most == INT32_MAX ? a->yes : expr_at_most(a, true, x, expr_like(a, x, most)));
}

/* A program that tests for the error goes no further with an input that makes a shape too large. In
 * a summarised loop, or with a shape that is not known, that would only blur later paths. */
static void note_refusal(Call *call, const Request *request) {
    static const uint64_t most_grid[] = {INT32_MAX, CHECK_MAX_GRID_SIDE, CHECK_MAX_GRID_SIDE};
    static const uint64_t most_block[] = {CHECK_MAX_THREADS, CHECK_MAX_THREADS,
                                          CHECK_MAX_BLOCK_DEPTH};
    Machine *m = call->machine;
    Algebra *a = m->algebra;
    Expr fits = expr_at_most(a, false, request->shared_size, expr_number(a, 64, CHECK_MAX_SHARED));
    Expr threads = expr_number(a, 32, 1);
    for (int i = 0; i < 3; i++) {
        fits = expr_and(a, fits,
                        expr_and(a, is_from_one_to(a, request->grid[i], most_grid[i]),
                                 is_from_one_to(a, request->block[i], most_block[i])));
        threads = expr_mul(a, threads, request->block[i]);
    }
    fits = expr_and(a, fits, is_from_one_to(a, threads, most_block[0]));
    if (m->nest || expr_note(a, fits)->kinds & ~KIND_BIT(CHECK_INPUT))
        return;
    Value error = value_pointer(m->store, m->launch_error);
    Expr refused = expr_number(a, 32, cudaErrorInvalidConfiguration);
    models_store_number(call, error, 0,
                        expr_ite(a, fits, models_load_number(call, error, 0, 4), refused));
}

/* The variant says whether the error is cleared. */
static void get_last_error(Call *call) {
    Machine *m = call->machine;
    Value error = value_pointer(m->store, m->launch_error);
    if (m->nest)
        return;
    Expr none = call->result.bits;
    call->result.bits = models_load_number(call, error, 0, 4);
    if (call->variant)
        models_store_number(call, error, 0, none);
}

static void launch(Call *call, const Request *request) {
    Machine *m = call->machine;
    Referents kernels = value_referents(m->store, call->state->path, request->kernel);
    for (uint32_t i = 0; i < kernels.count; i++) {
        const Object *object = kernels.items[i].object;
        const Routine *stub =
            object->kind == OBJECT_FUNCTION ? program_routine(m->program, object->source) : NULL;
        if (!stub || !stub->is_stub) {
            machine_gap(m, "it is not known which kernel this launches");
            continue;
        }
        if (!m->rehearsals)
            record_kernel(call, *request, stub, kernels.items[i].when);
        for (uint32_t j = count_arguments(call, request, stub); j-- > 0;)
            forget_shared_memory(call, argument_at(call, request, j), 0);
    }
    note_refusal(call, request);
}

/* A dim3 travels as 64 bits and 32 bits. */
static void unpack(Algebra *a, const Value *args, Expr shape[3]) {
    shape[0] = expr_extract(a, args[0].bits, 0, 32);
    shape[1] = expr_extract(a, args[0].bits, 32, 32);
    shape[2] = args[1].bits;
}

static void launch_kernel(Call *call) {
    Request request = {
        .kernel = call->args[0], .arguments = call->args[5], .shared_size = call->args[6].bits};
    unpack(call->machine->algebra, call->args + 1, request.grid);
    unpack(call->machine->algebra, call->args + 3, request.block);
    launch(call, &request);
}

static void load_shape(Call *call, Value pointer, size_t offset, Expr shape[3]) {
    for (size_t i = 0; i < 3; i++)
        shape[i] = models_load_number(call, pointer, offset + 4 * i, 4);
}

static void load_cluster(Call *call, Value config, Expr cluster[3]) {
    Store *store = call->machine->store;
    Algebra *a = store->algebra;
    Expr count = models_load_number(call, config, offsetof(cudaLaunchConfig_t, numAttrs), 4);
    Value list = models_load_pointer(call, config, offsetof(cudaLaunchConfig_t, attrs));
    for (int axis = 0; axis < 3; axis++)
        cluster[axis] = expr_number(a, 32, 1);
    for (size_t i = 0; i < MOST_ATTRIBUTES; i++) {
        Expr is_given = expr_less(a, false, expr_like(a, count, i), count), shape[3];
        if (!guard_allows(a, call->state->path, is_given))
            break;
        Value attribute = value_moved(store, list, i * sizeof(cudaLaunchAttribute));
        Expr id = models_load_number(call, attribute, offsetof(cudaLaunchAttribute, id), 4);
        Expr is_shape = expr_and(
            a, is_given, expr_equal(a, id, expr_like(a, id, cudaLaunchAttributeClusterDimension)));
        load_shape(call, attribute, offsetof(cudaLaunchAttribute, val), shape);
        for (int axis = 0; axis < 3; axis++)
            cluster[axis] = expr_ite(a, is_shape, shape[axis], cluster[axis]);
    }
}

static void launch_with_attributes(Call *call) {
    Value config = call->args[0];
    Request request = {.kernel = call->args[1], .arguments = call->args[2]};
    request.shared_size =
        models_load_number(call, config, offsetof(cudaLaunchConfig_t, dynamicSmemBytes), 8);
    load_shape(call, config, offsetof(cudaLaunchConfig_t, gridDim), request.grid);
    load_shape(call, config, offsetof(cudaLaunchConfig_t, blockDim), request.block);
    load_cluster(call, config, request.cluster);
    launch(call, &request);
}

/* A node counts as launched where its parameters are given, which are the last argument. The
 * variant says whether the node is new. */
static void launch_node(Call *call) {
    typedef struct cudaKernelNodeParams Node;
    Machine *m = call->machine;
    Store *store = m->store;
    Value node = call->args[call->count - 1];
    Request request = {.kernel = models_load_pointer(call, node, offsetof(Node, func)),
                       .arguments = models_load_pointer(call, node, offsetof(Node, kernelParams)),
                       .shared_size = expr_resize(
                           store->algebra,
                           models_load_number(call, node, offsetof(Node, sharedMemBytes), 4), 64,
                           false)};
    m->has_edited_graphs |= !call->variant;
    request.graph =
        call->variant ? call->args[1] : value_unknown_pointer(store, CHECK_APPROXIMATE, "a graph");
    load_shape(call, node, offsetof(Node, gridDim), request.grid);
    load_shape(call, node, offsetof(Node, blockDim), request.block);
    launch(call, &request);
}

static void push_configuration(Call *call) {
    Configuration configuration;
    for (size_t i = 0; i < COUNT_OF(configuration.args); i++)
        configuration.args[i] = call->args[i];
    VEC_PUSH(call->machine->arena, call->machine->configurations, configuration);
}

/* It stays on the stack, since a launch through a pointer runs each stub that it may lead to. */
static void read_configuration(Call *call) {
    Machine *m = call->machine;
    if (!m->configurations.count)
        return;
    const Value *args = VEC_LAST(m->configurations).args;
    for (size_t i = 0; i < 2; i++) {
        models_store_number(call, call->args[i], 0, args[2 * i].bits);
        models_store_number(call, call->args[i], 8, args[2 * i + 1].bits);
        state_store(m->store, call->state, call->args[2 + i], args[4 + i]);
    }
}

static void launch_elsewhere(Call *call) {
    machine_gap(call->machine, arena_format(call->machine->arena, "launches by %s are not followed",
                                            call->routine->name));
}

const CallModel models_of_launches[] = {
    {"__cudaPushCallConfiguration", push_configuration, 6, 0},
    {"__cudaPopCallConfiguration", read_configuration, 4, 0},
    {"cudaLaunchKernelExC*", launch_with_attributes, 3, 0},
    {"cudaLaunchKernel*", launch_kernel, 8, 0},
    {"cudaLaunchCooperativeKernel*", launch_kernel, 8, 0},
    {"cudaGraphAddKernelNode", launch_node, 5, true},
    {"cudaGraphKernelNodeSetParams", launch_node, 2, 0},
    {"cudaGraphExecKernelNodeSetParams", launch_node, 3, 0},
    {"cudaGetLastError", get_last_error, 0, true},
    {"cudaPeekAtLastError", get_last_error, 0, false},
    {"cuLaunchKernel*", launch_elsewhere, 0, 0},
    {"cuLaunchCooperativeKernel*", launch_elsewhere, 0, 0},
    {0},
};
