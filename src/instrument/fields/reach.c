/* Narrowed bounds follow a pointer through arithmetic, calls and returns, and nothing widens them.
 * So this looks ahead for code that treats it as more than an element: container_of, a cast back to
 * the struct, a vector access. What is found flows back to every pointer that can lead there. */
#include "instrument/fields/survey.h"

#define UNLIMITED UINT64_MAX

/* A value or a .param variable. */
typedef struct Node {
    uint64_t reach;
    VEC(struct Node *) makers;
} Node;

typedef struct Graph {
    Survey *survey;
    Arena *arena;
    VEC(Node *) raised;
} Graph;

static Node *node_of(Graph *graph, const void *thing) {
    void **slot = map_slot_for(graph->arena, &graph->survey->reaches, thing);
    if (!*slot)
        *slot = ARENA_NEW(graph->arena, Node);
    return *slot;
}

static void raise_to(Graph *graph, Node *node, uint64_t reach) {
    if (reach <= node->reach)
        return;
    node->reach = reach;
    VEC_PUSH(graph->arena, graph->raised, node);
}

static void flows(Graph *graph, const void *from, const void *to) {
    Node *maker = node_of(graph, from), *made = node_of(graph, to);
    VEC_PUSH(graph->arena, made->makers, maker);
}

static const void *thing_of(const Ssa *ssa, const PtxStatement *call, const PtxOperand *item) {
    return item->kind == PTX_OPERAND_SYMBOL ? (const void *)item->symbol : ssa_use(ssa, call, item);
}

/* The graph itself stands for whatever a call through a pointer returns. */
static void add_call(Graph *graph, const Typed *typed, const PtxStatement *statement) {
    PtxCall call = ptx_call_parts(statement);
    const Routine *callee = clone_callee(graph->survey->twin, statement);
    bool is_indirect = call.callee.kind != PTX_OPERAND_SYMBOL;
    for (uint32_t i = 0; i < call.arguments.count; i++) {
        const void *argument = thing_of(typed->ssa, statement, &call.arguments.items[i]);
        if (callee && i < callee->function->params.count)
            flows(graph, argument, callee->function->params.items[i]);
        else if (is_indirect)
            raise_to(graph, node_of(graph, argument), UNLIMITED);
    }
    for (uint32_t i = 0; i < call.results.count; i++) {
        const void *result = thing_of(typed->ssa, statement, &call.results.items[i]);
        if (callee && i < callee->function->results.count)
            flows(graph, callee->function->results.items[i], result);
        else if (is_indirect)
            flows(graph, graph, result);
    }
}

/* A statement's wording is judged once, where a pointer enters it. */
static bool continues_statement(const Use *use) {
    const PtxStatement *maker = use->value->statement;
    return maker && maker->location == use->statement->location && ssa_is_plain_arithmetic(maker);
}

/* A mask may round it to a word or to its struct, and only generic addresses are followed. */
static bool hides_pointer(const PtxForm *form) {
    return form->opcode == PTX_AND || form->opcode == PTX_OR ||
           (form->opcode == PTX_CVTA && form->space != PTX_SPACE_GLOBAL);
}

static void add_use(Graph *graph, const Use *use) {
    const PtxForm *form = use->statement->form;
    Node *node = node_of(graph, use->value);
    if (use->kind == USE_ACCESS)
        raise_to(graph, node, ptx_form_bytes(form));
    else if (use->kind == USE_PASS)
        flows(graph, use->value, use->parameter);
    else if (use->result && hides_pointer(form))
        raise_to(graph, node, UNLIMITED);
    else if (use->kind != USE_NONE || (use->result && form->opcode == PTX_SUB))
        flows(graph, use->value, use->result);
    else
        return;
    if (!continues_statement(use) &&
        wording_may_find_container(wording_at(&graph->survey->files, use->statement->location)))
        raise_to(graph, node, UNLIMITED);
}

static void add_statement(Graph *graph, const Typed *typed, PtxStatement *statement) {
    if (statement->form->opcode == PTX_CALL) {
        add_call(graph, typed, statement);
        return;
    }
    for (uint32_t i = 0; i < statement->operand_count; i++) {
        Use use = survey_use(typed, statement, i);
        if (use.value && use.value->bits == 64)
            add_use(graph, &use);
    }
    int64_t offset;
    const PtxSymbol *parameter =
        statement->form->opcode == PTX_LD
            ? origin_param_place(typed->ssa, statement, &statement->operands[1], &offset)
            : NULL;
    VEC_EACH (result, typed->ssa->statements[statement->id].results)
        if (parameter && (*result)->bits == 64)
            flows(graph, parameter, *result);
}

static void add_declared(Graph *graph, const void *thing, const DebugType *pointer) {
    View pointee = view_of_pointee(pointer);
    if (view_is_record(pointee))
        raise_to(graph, node_of(graph, thing), pointee.type->size);
}

static void add_routine(Graph *graph, const Typed *typed) {
    const PtxFunction *function = typed->routine->function;
    VEC_EACH (block, typed->ssa->flow->blocks)
        FLOW_EACH_STATEMENT (statement, *block)
            if (statement->kind == PTX_INSTRUCTION)
                add_statement(graph, typed, statement);
    VEC_EACH (each, typed->ssa->values) {
        const Value *value = *each;
        const Variables declared = survey_declared(typed, value);
        VEC_EACH (pointer, declared)
            add_declared(graph, value, (*pointer)->type);
        for (uint32_t i = 0; value->kind == VALUE_PHI && i < value->block->predecessors.count; i++)
            flows(graph, value->inputs[i], value);
    }
    VEC_EACH (parameter, function->params)
        add_declared(graph, *parameter, survey_parameter_type(graph->survey, *parameter));
    VEC_EACH (result, function->results) {
        add_declared(graph, *result, survey_parameter_type(graph->survey, *result));
        flows(graph, *result, graph);
    }
}

void reach_compute(Survey *survey) {
    Graph graph = {.survey = survey, .arena = survey->twin->arena};
    VEC_EACH (typed, survey->routines)
        add_routine(&graph, typed);
    while (graph.raised.count) {
        const Node *node = graph.raised.items[--graph.raised.count];
        VEC_EACH (maker, node->makers)
            raise_to(&graph, *maker, node->reach);
    }
}

uint64_t reach_after(const Survey *survey, const Use *use) {
    if (use->kind == USE_ACCESS)
        return ptx_form_bytes(use->statement->form);
    const Node *node =
        map_get_for(&survey->reaches, use->parameter ? (const void *)use->parameter : use->result);
    return node ? node->reach : 0;
}
