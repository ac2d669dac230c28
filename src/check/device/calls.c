/* The launch, and the calls within it. Each callee is walked where it is called. */
#include "check/device/walk.h"

#include "report/demangle.h"

#include <string.h>

Site *walk_site(Walk *walk, const PtxStatement *statement) {
    const Activation *call = walk->call;
    const uintptr_t key[] = {(uintptr_t)call->site, (uintptr_t)statement};
    void **slot = map_slot(walk->arena, &walk->sites, key, sizeof key);
    const Site site = {call->site, call->body->unit->module, call->body->function, statement,
                       call->body->locations[statement->id]};
    return *slot ? *slot : (*slot = arena_copy(walk->arena, &site, 1, sizeof site));
}

static void add_gap(Walk *walk, const Site *site, const char *reason) {
    while (site && !site->location)
        site = site->caller;
    CheckGap gap = {{.function = walk->trace->kernel->symbol->name}, reason};
    if (site)
        gap.place = (CheckPlace){site->function->symbol->name,
                                 ptx_location_file(site->module, site->location),
                                 site->location->line, site->location->column};
    if (!walk->probes)
        VEC_PUSH(walk->arena, walk->trace->gaps, gap);
}

static Activation activate(Walk *walk, const Body *body, const Site *site) {
    return (Activation){walk->call,
                        body,
                        site,
                        ++walk->homes,
                        ARENA_ARRAY(walk->arena, Term *, body->ssa->values.count),
                        {0},
                        NULL};
}

static State *run(Walk *walk, State *state) {
    const Activation *call = walk->call;
    Pass pass = walk_pass(walk, 0, call->body->order.blocks.count, state);
    state = pass.exits.count ? pass.exits.items[0].state : NULL;
    if (state)
        state->slots.count = slots_find(&state->slots, call->home, 0);
    return state;
}

static Object *passed(Walk *walk, const PtxOperand *operand) {
    return operand->kind == PTX_OPERAND_SYMBOL ? object_of_symbol(walk, operand->symbol) : NULL;
}

static void forget(State *state, const Object *object) {
    if (object && object->home)
        slots_erase(&state->slots, object->home, object->home_offset,
                    object->home_offset + (uint32_t)object->size->high);
}

/* A call that is not walked. It may write through the pointers that it gets: the math library, as
 * in sincos, at least a word. */
static void pass_over(Walk *walk, State *state, const PtxStatement *statement, const char *about,
                      bool is_math) {
    const PtxCall call = ptx_call_parts(statement);
    uint32_t doubts = 0;
    for (uint32_t i = 0; i < call.arguments.count; i++) {
        const Object *argument = passed(walk, &call.arguments.items[i]);
        const State before = *walk_copy(walk, state);
        VEC_EACH (slot, before.slots) {
            if (!argument || slot->home != argument->home)
                continue;
            doubts |= slot->value->traits;
            Accesses found = {0};
            if (slot->value->traits & TERM_ADDRESS && !term_is_condition(slot->value))
                pointer_resolve(walk,
                                (Access){.kind = REPORT_WRITE,
                                         .size = 4,
                                         .where = term_truth(walk->terms, true)},
                                slot->value, &found);
            VEC_EACH (access, found) {
                forget(state, access->object);
                walk->epoch++;
                if (is_math)
                    memory_note(walk, state, statement, *access);
            }
        }
    }
    const Object *result = call.results.count ? passed(walk, &call.results.items[0]) : NULL;
    if (!result)
        return;
    uint32_t size = (uint32_t)result->size->high;
    forget(state, result);
    if (size <= 8)
        slots_put(walk, &state->slots,
                  (Slot){result->home, 0, size, walk_unknown(walk, about, doubts, 8 * size)});
}

/* Why a function cannot be walked, or NULL. */
static const char *obstacle(Walk *walk, const PtxFunction *function, const Body *body,
                            const PtxCall *call) {
    if (!function)
        return "a call through a function pointer is not followed";
    const char *name = report_demangle(walk->arena, function->symbol->name);
    if (!body)
        return arena_format(walk->arena, "no file has the device function %s", name);
    for (const Activation *active = walk->call; active; active = active->caller)
        if (active->body == body)
            return "a recursive call is not followed";
    bool fits = call->arguments.count == function->params.count &&
                call->results.count == function->results.count;
    for (uint32_t i = 0; fits && i < call->arguments.count; i++)
        fits = passed(walk, &call->arguments.items[i]);
    if (!fits || (call->results.count && !passed(walk, &call->results.items[0])))
        return arena_format(walk->arena, "the arguments of %s are not understood", name);
    return body->is_ordered ? NULL
                            : arena_format(walk->arena, "the loops of %s are not understood", name);
}

static State *enter(Walk *walk, State *state, const PtxStatement *statement, const Body *body) {
    const PtxFunction *function = body->function;
    const PtxCall call = ptx_call_parts(statement);
    Object **objects = ARENA_ARRAY(walk->arena, Object *, call.arguments.count);
    for (uint32_t i = 0; i < call.arguments.count; i++)
        objects[i] = passed(walk, &call.arguments.items[i]);
    Object *result = call.results.count ? passed(walk, &call.results.items[0]) : NULL;
    Activation *caller = walk->call;
    Activation callee = activate(walk, body, walk_site(walk, statement));
    walk->call = &callee;
    for (uint32_t i = 0; i < call.arguments.count; i++)
        object_bind(walk, function->params.items[i], objects[i]);
    if (result)
        object_bind(walk, function->results.items[0], result);
    state = run(walk, state);
    walk->call = caller;
    return state;
}

State *walk_call(Walk *walk, State *state, const PtxStatement *statement) {
    const PtxCall call = ptx_call_parts(statement);
    Unit *unit = walk->call->body->unit;
    const PtxFunction *function =
        call.callee.kind == PTX_OPERAND_SYMBOL
            ? unit_resolve(walk->trace->units, &unit, call.callee.symbol)->function
            : NULL;
    const Body *body = function && function->has_body ? unit_body(unit, function) : NULL;
    const char *external = function && !function->has_body ? function->symbol->name : "", *reason;
    forget(state, walk->call->last_result);
    walk->call->last_result = call.results.count ? passed(walk, &call.results.items[0]) : NULL;
    if (!strcmp(external, "__assertfail"))
        return NULL;
    if (!strcmp(external, "malloc") || !strcmp(external, "free")) {
        pass_over(walk, state, statement, "a block of the device heap", false);
    } else if (body && body->is_math) {
        pass_over(walk, state, statement, "a floating-point number", true);
    } else if (!strcmp(external, "vprintf")) {
        forget(state, walk->call->last_result);
    } else if ((reason = obstacle(walk, function, body, &call))) {
        add_gap(walk, walk_site(walk, statement), reason);
        pass_over(walk, state, statement, "the result of a call that is not followed", false);
    } else if (body) {
        state = enter(walk, state, statement, body);
    }
    for (uint32_t i = 0; state && i < call.arguments.count; i++)
        forget(state, passed(walk, &call.arguments.items[i]));
    return state;
}

static Term *index_below(Walk *walk, const char *name, Term *count) {
    Term *index = term_symbol(walk->terms, name, TERM_VARIES, 0, wide_max(count->high - 1, 0));
    index->fact = term_less(walk->terms, index, count);
    VEC_PUSH(walk->arena, walk->trace->names, (Named){name, index});
    return index->high ? index : term_constant(walk->terms, 0);
}

static void bind_arguments(Walk *walk) {
    Trace *trace = walk->trace;
    for (uint32_t i = 0; i < trace->kernel->params.count; i++) {
        const PtxSymbol *param = trace->kernel->params.items[i];
        const char *name = debug_parameter_name(trace->unit->debug, trace->kernel, i);
        Object *object = object_new(walk, REPORT_SPACE_LOCAL, name,
                                    term_constant(walk->terms, ptx_symbol_size(param)));
        object->is_argument = true;
        if (i < walk->launch->arguments.count)
            object->contents = object_contents(walk, &walk->launch->arguments.items[i], i + 1);
        if (name && !param->is_array && object->contents.count == 1)
            VEC_PUSH(walk->arena, trace->names, (Named){name, object->contents.items[0].value});
        object_bind(walk, param, object);
    }
}

void trace_launch(Trace *trace, Import *import, const CheckLaunch *launch) {
    static const char *const names[][3] = {{"threadIdx.x", "threadIdx.y", "threadIdx.z"},
                                           {"blockIdx.x", "blockIdx.y", "blockIdx.z"}};
    Terms *terms = import->terms;
    Walk walk = {trace, terms, terms->arena, import, launch, .steps_left = WALK_STEPS};
    for (int axis = 0; axis < 3; axis++) {
        trace->thread_index[axis] = index_below(&walk, names[0][axis], trace->block[axis]);
        trace->block_index[axis] = index_below(&walk, names[1][axis], trace->grid[axis]);
    }
    const Body *body = unit_body(trace->unit, trace->kernel);
    if (!body->is_ordered) {
        add_gap(&walk, NULL, "the kernel's loops are not understood");
        return;
    }
    Activation kernel = activate(&walk, body, NULL);
    walk.call = &kernel;
    bind_arguments(&walk);
    const Path start = {NULL, term_truth(terms, true), term_truth(terms, true), path_share(&walk),
                        0};
    run(&walk, &(State){&start, {0}});
    terms->where = NULL;
    if (walk.steps_left <= 0)
        add_gap(&walk, NULL, "the kernel is too large to follow to its end");
}
