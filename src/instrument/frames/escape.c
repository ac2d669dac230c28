#include "instrument/frames/escape.h"

typedef struct Node Node;
typedef VEC(Node *) Nodes;

/* A register, or a .param variable. */
struct Node {
    Nodes inputs, users;
    uint32_t facts;
};

typedef struct Store {
    Node *value, *address; /* the second is NULL if the space is named */
    bool is_global;
} Store;

struct Escapes {
    Arena *arena;
    const Twin *twin;
    Map registers; /* by routine, an array of nodes */
    Map params;
    VEC(Store) stores;
    Nodes globals, pending;
};

typedef struct Registers {
    Node *nodes;
    uint32_t count;
} Registers;

static Node *register_node(const Escapes *escapes, const Routine *routine,
                           const PtxOperand *operand) {
    const Registers *registers = map_get_for(&escapes->registers, routine);
    if (operand->kind != PTX_OPERAND_REGISTER || operand->index >= registers->count)
        return NULL;
    PtxType type = routine->function->registers.items[operand->index].type;
    return ptx_type_info[type].class == PTX_CLASS_FLOAT || ptx_type_bits(type) != 64
               ? NULL
               : &registers->nodes[operand->index];
}

static Node *param_node(Escapes *escapes, const Routine *routine, const PtxSymbol *symbol) {
    if (symbol->space == PTX_SPACE_REG)
        return register_node(
            escapes, routine,
            &(PtxOperand){.kind = PTX_OPERAND_REGISTER, .index = symbol->register_index});
    void **slot = map_slot_for(escapes->arena, &escapes->params, symbol);
    if (!*slot)
        *slot = ARENA_NEW(escapes->arena, Node);
    return *slot;
}

static Node *node_of(Escapes *escapes, const Routine *routine, const PtxOperand *operand) {
    bool is_param =
        operand->kind == PTX_OPERAND_SYMBOL && operand->symbol->space == PTX_SPACE_PARAM;
    return is_param ? param_node(escapes, routine, operand->symbol)
                    : register_node(escapes, routine, operand);
}

static void connect(Escapes *escapes, Node *from, Node *to) {
    if (!from || !to)
        return;
    VEC_PUSH(escapes->arena, from->users, to);
    VEC_PUSH(escapes->arena, to->inputs, from);
}

static uint32_t part_count(const PtxOperand *operand) {
    return operand->kind == PTX_OPERAND_VECTOR ? operand->count : 1;
}

static const PtxOperand *part(const PtxOperand *operand, uint32_t index) {
    return operand->kind == PTX_OPERAND_VECTOR ? &operand->items[index] : operand;
}

static void add_call(Escapes *escapes, const Routine *routine, const PtxStatement *statement) {
    const Routine *callee = clone_callee(escapes->twin, statement);
    PtxCall call = ptx_call_parts(statement);
    if (!callee) {
        if (call.results.count)
            VEC_PUSH(escapes->arena, escapes->globals,
                     node_of(escapes, routine, call.results.items));
        return;
    }
    const PtxFunction *function = callee->function;
    for (uint32_t i = 0; i < call.arguments.count && i < function->params.count; i++)
        connect(escapes, node_of(escapes, routine, &call.arguments.items[i]),
                param_node(escapes, callee, function->params.items[i]));
    for (uint32_t i = 0; i < call.results.count && i < function->results.count; i++)
        connect(escapes, param_node(escapes, callee, function->results.items[i]),
                node_of(escapes, routine, &call.results.items[i]));
}

/* The .param variable that is accessed by name, or NULL. */
static Node *named_param(Escapes *escapes, const Routine *routine, const PtxStatement *access,
                         const PtxOperand *address) {
    bool is_named = access->form->space == PTX_SPACE_PARAM && ptx_addressed_symbol(address);
    return is_named ? node_of(escapes, routine, &address->items[0]) : NULL;
}

static void add_load(Escapes *escapes, const Routine *routine, const PtxStatement *load) {
    Node *param = named_param(escapes, routine, load, &load->operands[1]);
    for (uint32_t i = 0; i < part_count(&load->operands[0]); i++)
        connect(escapes, param, register_node(escapes, routine, part(&load->operands[0], i)));
}

static void add_store(Escapes *escapes, const Routine *routine, const PtxStatement *statement,
                      uint32_t address_index) {
    const PtxOperand *address = &statement->operands[address_index];
    Node *param = named_param(escapes, routine, statement, address);
    Store store = {.is_global = statement->form->space == PTX_SPACE_GLOBAL};
    if (statement->form->space == PTX_SPACE_GENERIC && address->kind == PTX_OPERAND_ADDRESS)
        store.address = register_node(escapes, routine, &address->items[0]);
    for (uint32_t i = address_index + 1; i < statement->operand_count; i++) {
        for (uint32_t lane = 0; lane < part_count(&statement->operands[i]); lane++) {
            store.value = register_node(escapes, routine, part(&statement->operands[i], lane));
            if (param)
                connect(escapes, store.value, param);
            else if (store.value)
                VEC_PUSH(escapes->arena, escapes->stores, store);
        }
    }
}

static void add_computation(Escapes *escapes, const Routine *routine,
                            const PtxStatement *statement) {
    Node *result = register_node(escapes, routine, &statement->operands[0]);
    if (statement->form->opcode == PTX_CVTA && statement->form->space == PTX_SPACE_GLOBAL)
        VEC_PUSH(escapes->arena, escapes->globals, result);
    for (uint32_t i = 1; i < statement->operand_count; i++)
        connect(escapes, register_node(escapes, routine, &statement->operands[i]), result);
}

static void add_instruction(Escapes *escapes, const Routine *routine,
                            const PtxStatement *statement) {
    const PtxForm *form = statement->form;
    if (form->opcode == PTX_CALL) {
        add_call(escapes, routine, statement);
    } else if (!(form->effects & (FX_READ | FX_WRITE))) {
        if (ptx_has_result(statement))
            add_computation(escapes, routine, statement);
    } else if (ptx_type_bits(form->types[0]) >= 64) {
        if (form->opcode == PTX_LD)
            add_load(escapes, routine, statement);
        if (form->opcode == PTX_ST || form->opcode == PTX_ATOM)
            add_store(escapes, routine, statement, form->opcode == PTX_ATOM);
    }
}

static void spread(Escapes *escapes, Node *start, EscapeFact fact) {
    bool is_backward = fact == ESCAPE_STORED || fact == ESCAPE_TO_GLOBAL;
    if (start)
        VEC_PUSH(escapes->arena, escapes->pending, start);
    while (escapes->pending.count) {
        Node *node = escapes->pending.items[--escapes->pending.count];
        if (node->facts & fact)
            continue;
        node->facts |= fact;
        const Nodes *next = is_backward ? &node->inputs : &node->users;
        VEC_EACH (other, *next)
            VEC_PUSH(escapes->arena, escapes->pending, *other);
    }
}

Escapes *escape_analyse(const Twin *twin) {
    Arena *arena = twin->arena;
    Escapes *escapes = ARENA_NEW(arena, Escapes);
    *escapes = (Escapes){.arena = arena, .twin = twin};
    VEC_EACH (routine, twin->routines) {
        uint32_t count = (*routine)->function->registers.count;
        Registers registers = {ARENA_ARRAY(arena, Node, count), count};
        *map_slot_for(arena, &escapes->registers, *routine) =
            arena_copy(arena, &registers, 1, sizeof registers);
    }
    VEC_EACH (routine, twin->routines)
        PTX_EACH_STATEMENT (statement, (*routine)->function)
            if (statement->kind == PTX_INSTRUCTION)
                add_instruction(escapes, *routine, statement);

    const Routine *kernel = twin->routines.items[0];
    VEC_EACH (param, kernel->function->params)
        spread(escapes, param_node(escapes, kernel, *param), ESCAPE_IS_GLOBAL);
    VEC_EACH (node, escapes->globals)
        spread(escapes, *node, ESCAPE_IS_GLOBAL);
    VEC_EACH (routine, twin->routines)
        VEC_EACH (result, (*routine)->function->results)
            spread(escapes, param_node(escapes, *routine, *result), ESCAPE_STORED);
    VEC_EACH (store, escapes->stores) {
        spread(escapes, store->value, ESCAPE_STORED);
        if (store->is_global || (store->address && store->address->facts & ESCAPE_IS_GLOBAL))
            spread(escapes, store->value, ESCAPE_TO_GLOBAL);
    }
    return escapes;
}

bool escape_has(const Escapes *escapes, const Routine *routine, const PtxOperand *operand,
                EscapeFact fact) {
    const Node *node = register_node(escapes, routine, operand);
    return node && node->facts & fact;
}
