#include "check/host/calls/graphs.h"

Value graphs_capturing(Call *call) {
    Machine *m = call->machine;
    return models_load_pointer(call, value_pointer(m->store, m->capture), 0);
}

static const Object *object_of(Call *call, Value handle) {
    return value_only_object(call->machine->store, call->state->path, handle);
}

bool graphs_is_null(Call *call, Value graph) {
    const Object *object = object_of(call, graph);
    return object && object->kind == OBJECT_NONE;
}

void graphs_add(Call *call, Value graph, GraphWork work) {
    Machine *m = call->machine;
    if (m->rehearsals || graphs_is_null(call, graph))
        return;
    work.graph = object_of(call, graph);
    work.graph = work.graph && work.graph->kind == OBJECT_OPAQUE ? work.graph : NULL;
    work.state = state_fork(m->store, call->state);
    work.next = m->graph_work;
    m->graph_work = arena_copy(m->arena, &work, 1, sizeof work);
}

static Value new_handle(Call *call) {
    Store *store = call->machine->store;
    return value_pointer(store, store_add(store, OBJECT_OPAQUE, NULL, NULL));
}

static void create(Call *call) {
    state_store(call->machine->store, call->state, call->args[0], new_handle(call));
}

static void set_capture(Call *call, Value graph) {
    Machine *m = call->machine;
    state_store(m->store, call->state, value_pointer(m->store, m->capture), graph);
}

/* The variant says whether the graph is given. */
static void begin_capture(Call *call) {
    set_capture(call, call->variant ? call->args[1] : new_handle(call));
}

static void end_capture(Call *call) {
    Machine *m = call->machine;
    state_store(m->store, call->state, call->args[1], graphs_capturing(call));
    set_capture(call, value_number(expr_number(m->algebra, 64, 0)));
}

/* An executable graph holds a pointer to the graph that it was last made from. */
static void update(Call *call) {
    state_store(call->machine->store, call->state, call->args[0], call->args[1]);
}

static void instantiate(Call *call) {
    Store *store = call->machine->store;
    Value executable = new_handle(call);
    state_store(store, call->state, executable, call->args[1]);
    state_store(store, call->state, call->args[0], executable);
}

static void edit(Call *call) {
    call->machine->has_edited_graphs = true;
}

static void repeat_if_stale(Call *call, GraphWork *work, Expr when, bool is_certain) {
    Machine *m = call->machine;
    Algebra *a = m->algebra;
    State state = state_fork(m->store, &work->state);
    state.path = guard_and(a, state.path, guard_and(a, call->state->path, guard_of(a, when)));
    bool is_stale = false;
    VEC_EACH (buffer, work->buffers) {
        if (!(*buffer)->status)
            continue;
        Expr status = state_status(m->store, call->state, *buffer);
        is_stale |= guard_allows(a, state.path, expr_not(a, expr_is_zero(a, status)));
        contents_write(m->store, state_edit(m->store, &state, (*buffer)->status), 0,
                       value_number(status));
    }
    if (!is_stale)
        return;
    /* Work from a summarised loop speaks of a round, which is the last one by now. */
    Expr captured = guard_expr(a, guard_given(a, work->state.path, call->state->path));
    if (!is_certain || expr_note(a, captured)->kinds & ~KIND_BIT(CHECK_INPUT)) {
        machine_gap(
            m, "this graph may use a buffer that was freed, but its nodes could not be followed");
        return;
    }
    Call again = *call;
    again.state = &state;
    work->repeat(&again, work->details);
}

static void launch(Call *call) {
    Machine *m = call->machine;
    Referents graphs =
        value_referents(m->store, call->state->path, models_load_pointer(call, call->args[0], 0));
    for (uint32_t i = 0; i < graphs.count && !m->rehearsals; i++) {
        const Object *graph = graphs.items[i].object;
        for (GraphWork *work = m->graph_work; work; work = work->next, m->steps++) {
            bool is_known = graph->kind == OBJECT_OPAQUE && work->graph && !m->has_nested_graphs;
            if (!is_known || work->graph == graph)
                repeat_if_stale(call, work, graphs.items[i].when,
                                is_known && !m->has_edited_graphs);
        }
    }
}

static void nest(Call *call) {
    call->machine->has_nested_graphs = true;
}

static void add_unfollowed_node(Call *call) {
    edit(call);
    machine_gap(call->machine, arena_format(call->machine->arena, "nodes from %s are not followed",
                                            call->routine->name));
}

const CallModel models_of_graphs[] = {
    {"cudaGraphCreate", create, 1, 0},
    {"cudaStreamBeginCaptureToGraph*", begin_capture, 2, true},
    {"cudaStreamBeginCapture*", begin_capture, 0, false},
    {"cudaStreamEndCapture*", end_capture, 2, 0},
    {"cudaGraphInstantiate*", instantiate, 2, 0},
    {"cudaGraphExecUpdate", update, 2, 0},
    {"cudaGraphLaunch*", launch, 1, 0},
    {"cudaGraphAddChildGraphNode", nest, 0, 0},
    {"cudaGraphDestroyNode", edit, 0, 0},
    {"cudaGraphNodeSetEnabled", edit, 0, 0},
    {"cudaGraphAddNode*", add_unfollowed_node, 0, 0},
    {"cudaGraphAddMem*", add_unfollowed_node, 0, 0},
    {"cudaGraphNodeSetParams", add_unfollowed_node, 0, 0},
    {"cudaGraphMem*", add_unfollowed_node, 0, 0},
    {"cudaGraphExecNodeSetParams", add_unfollowed_node, 0, 0},
    {"cudaGraphExecMem*", add_unfollowed_node, 0, 0},
    {"cuGraphAdd*", add_unfollowed_node, 0, 0},
    {0},
};
