/* What an instruction does to the registers. The integer ones come as the nodes of prove/reduce. */
#include "check/device/walk.h"

#include <string.h>

enum { WARP_SIZE = 32 };

Term *walk_unknown(Walk *walk, const char *about, uint32_t doubts, uint32_t bits) {
    doubts &= TERM_DOUBTS | TERM_RUNTIME;
    return machine_symbol(walk->terms, about,
                          TERM_VARIES | doubts | (doubts & TERM_DATA ? 0 : TERM_DEVICE_GUESS),
                          bits);
}

Term *walk_value(Walk *walk, const State *state, const Value *value) {
    Activation *call = walk->call;
    const Slot *slot = call->body->outlives[value->id]
                           ? slots_exact(&state->slots, call->home, value->id, 1)
                           : NULL;
    if (slot)
        return slot->value;
    if (!call->values[value->id])
        call->values[value->id] = walk_unknown(walk, "an uninitialised variable", 0, value->bits);
    return call->values[value->id];
}

static Term *lane(Walk *walk) {
    const Trace *trace = walk->trace;
    Term *number = trace->thread_index[2];
    for (int axis = 1; axis >= 0; axis--)
        number = term_add(walk->terms, term_multiply(walk->terms, number, trace->block[axis]),
                          trace->thread_index[axis]);
    return term_remainder(walk->terms, number, term_constant(walk->terms, WARP_SIZE), false);
}

static Term *special(Walk *walk, int64_t which) {
    const Trace *trace = walk->trace;
    Term *const *const triples[] = {trace->thread_index, trace->block_index, trace->block,
                                    trace->grid};
    return which == PROOF_LANE           ? lane(walk)
           : which == PROOF_SHARED_BYTES ? trace->shared_size
                                         : triples[which / 3][which % 3];
}

/* A block's place in its cluster, and its cluster's in the grid. NULL for another register. */
static Term *cluster_register(Walk *walk, const char *name) {
    static const char *const names[] = {"%cluster_ctaid.", "%cluster_nctaid.", "%clusterid.",
                                        "%nclusterid."};
    const Trace *trace = walk->trace;
    Terms *terms = walk->terms;
    if (!strstr(name, "cluster"))
        return NULL;
    Term *rank = term_constant(terms, 0), *blocks = term_constant(terms, 1);
    for (int axis = 0; axis < 3; axis++) {
        Term *side = trace->cluster[axis], *index = trace->block_index[axis];
        Term *const values[] = {term_remainder(terms, index, side, false), side,
                                term_quotient(terms, index, side, false),
                                term_quotient(terms, trace->grid[axis], side, false)};
        for (size_t i = 0; i < COUNT_OF(names); i++)
            if (!strncmp(name, names[i], strlen(names[i])) && name[strlen(names[i])] == 'x' + axis)
                return values[i];
        rank = term_add(terms, rank, term_multiply(terms, values[0], blocks));
        blocks = term_multiply(terms, blocks, side);
    }
    return !strcmp(name, "%cluster_ctarank")    ? rank
           : !strcmp(name, "%cluster_nctarank") ? blocks
                                                : NULL;
}

Term *walk_operand(Walk *walk, const State *state, const PtxStatement *statement,
                   const PtxOperand *operand) {
    const Value *value = ssa_use(walk->call->body->ssa, statement, operand);
    if (value)
        return walk_value(walk, state, value);
    if (operand->kind == PTX_OPERAND_SYMBOL && !operand->symbol->function)
        return term_plus(walk->terms, object_of_symbol(walk, operand->symbol)->address,
                         operand->value);
    if (operand->kind == PTX_OPERAND_INTEGER)
        return term_constant(walk->terms, operand->value);
    return walk_unknown(walk, "a floating-point number", 0, 64);
}

Term *walk_guard(Walk *walk, const State *state, const PtxStatement *statement) {
    const Value *guard = ssa_guard(walk->call->body->ssa, statement);
    if (!guard)
        return term_truth(walk->terms, true);
    Term *holds = machine_condition(walk->terms, walk_value(walk, state, guard));
    return statement->guard.prefix == '!' ? term_not(walk->terms, holds) : holds;
}

static void note_name(Walk *walk, const DebugVariable *variable, Term *term) {
    void **known = map_slot(walk->arena, &walk->named, &term->id, sizeof term->id);
    if (!*known)
        VEC_PUSH(walk->arena, walk->trace->names, (Named){variable->name, term});
    *known = term;
}

void walk_define(Walk *walk, State *state, const Value *value, Term *term) {
    Activation *call = walk->call;
    const DebugVariable *variable = call->body->holds[value->holder.index];
    if (variable && !walk->probes && !term_is_condition(term) && term->count) {
        if (variable->type->kind == DEBUG_POINTER)
            term = pointer_name(walk, term, variable->name, false);
        else if (variable->type->kind == DEBUG_INTEGER)
            note_name(walk, variable, term);
    }
    call->values[value->id] = term;
    if (call->body->outlives[value->id])
        slots_put(walk, &state->slots, (Slot){call->home, value->id, 1, term});
}

static Term *leading_zeros(Terms *terms, Term *a, uint32_t bits) {
    a = machine_read(terms, a, (MachineType){bits, false});
    Term *count = term_constant(terms, bits);
    for (uint32_t place = 0; place < bits; place++)
        count = term_select(terms, term_at_most(terms, term_constant(terms, WIDE_BIT(place)), a),
                            term_constant(terms, bits - 1 - place), count);
    return count;
}

static Term *count_ones(Walk *walk, Term *a, uint32_t bits) {
    if (term_is_constant(a))
        return term_constant(walk->terms,
                             __builtin_popcountll((uint64_t)a->constant << (64 - bits)));
    Term *count = walk_unknown(walk, "a count of bits", a->traits, 8);
    count->low = 0;
    count->high = bits;
    return count;
}

/* NULL if it is not followed. */
static Term *apply(Walk *walk, const ProofNode *node, Term *a, Term *b) {
    Terms *terms = walk->terms;
    const MachineType type = {node->bits, node->is_signed}, amount = {32, false};
    switch ((ProofOp)node->op) {
    case PROOF_EXTEND:
        return machine_read(terms, a, (MachineType){(uint32_t)node->number, node->is_signed});
    case PROOF_COUNT_ONES:
        return count_ones(walk, a, (uint32_t)node->number);
    case PROOF_LEADING_ZEROS:
        return leading_zeros(terms, a, (uint32_t)node->number);
    case PROOF_ADD:
        return machine_reduce(terms, term_add(terms, a, b), node->bits);
    case PROOF_SUBTRACT:
        return machine_reduce(terms, term_subtract(terms, a, b), node->bits);
    case PROOF_MULTIPLY:
        return machine_reduce(terms, term_multiply(terms, a, b), node->bits);
    case PROOF_DIVIDE:
    case PROOF_REMAINDER:
        return machine_divide(terms, a, b, type, node->op == PROOF_REMAINDER);
    case PROOF_SHIFT_LEFT:
        return machine_shift_left(terms, a, machine_read(terms, b, amount), node->bits);
    case PROOF_SHIFT_RIGHT:
        return machine_shift_right(terms, a, machine_read(terms, b, amount), type);
    case PROOF_LESS:
        return machine_less(terms, a, b, type);
    case PROOF_EQUAL:
        return machine_equal(terms, a, b, node->bits);
    default:
        return NULL;
    }
}

static Term *evaluate(Walk *walk, const State *state, uint32_t index) {
    const Body *body = walk->call->body;
    Terms *terms = walk->terms;
    if (index < body->ssa->values.count)
        return walk_value(walk, state, body->ssa->values.items[index]);
    const ProofNode *node = &body->problem.nodes.items[index];
    Term *in[3] = {0};
    for (uint32_t i = 0; i < proof_input_count(node->op); i++)
        if (!(in[i] = evaluate(walk, state, node->inputs[i])))
            return NULL;
    switch ((ProofOp)node->op) {
    case PROOF_CONSTANT:
        return node->bits == 1 ? term_truth(terms, node->number & 1)
                               : term_constant(terms, nodes_wrap(node->number, node->bits, true));
    case PROOF_SPECIAL:
        return special(walk, node->number);
    case PROOF_WINDOW: /* An object has one address, in whichever space. */
        return term_constant(terms, 0);
    case PROOF_AND:
        return machine_logic(terms, MACHINE_AND, in[0], in[1], node->bits);
    case PROOF_OR:
        return machine_logic(terms, MACHINE_OR, in[0], in[1], node->bits);
    case PROOF_XOR:
        return machine_logic(terms, MACHINE_XOR, in[0], in[1], node->bits);
    case PROOF_SELECT:
        return term_select(terms, machine_condition(terms, in[2]), machine_number(terms, in[0]),
                           machine_number(terms, in[1]));
    default:
        return in[0] ? apply(walk, node, machine_number(terms, in[0]),
                             in[1] ? machine_number(terms, in[1]) : NULL)
                     : NULL;
    }
}

bool walk_is_depot(const Walk *walk, const PtxOperand *operand) {
    return operand->kind == PTX_OPERAND_REGISTER &&
           !strncmp(walk->call->body->function->registers.items[operand->index].name, "%SP", 3);
}

/* The compiler takes the address of a local variable by adding its offset to the depot's. */
static Term *local_address(Walk *walk, const State *state, const PtxStatement *statement) {
    const PtxOperand *operands = statement->operands;
    if (strcmp(statement->form->text, "add.u64") != 0 || !walk_is_depot(walk, &operands[1]) ||
        operands[2].kind != PTX_OPERAND_INTEGER)
        return NULL;
    const Term *depot = walk_operand(walk, state, statement, &operands[1]);
    if (depot->count != 1 || !(depot->traits & TERM_ADDRESS) || !depot->addends->factor->owner)
        return NULL;
    const Object *whole = depot->addends->factor->owner;
    const Object *object = object_in_depot(walk, whole, (uint64_t)operands[2].value);
    return object ? term_plus(walk->terms, object->address,
                              operands[2].value - (object->home_offset - whole->home_offset))
                  : NULL;
}

/* What the nodes do not cover: addresses, and copies of any type. */
static Term *copied(Walk *walk, const State *state, const PtxStatement *statement) {
    const PtxOperand *operands = statement->operands;
    PtxOpcode opcode = statement->form->opcode;
    if (statement->guard.kind || operands[0].kind != PTX_OPERAND_REGISTER)
        return NULL;
    if (opcode == PTX_ADD)
        return local_address(walk, state, statement);
    if (opcode != PTX_MOV && opcode != PTX_CVTA)
        return NULL;
    if (operands[1].kind == PTX_OPERAND_SPECIAL && !strcmp(operands[1].text, "WARP_SZ"))
        return term_constant(walk->terms, WARP_SIZE);
    if (operands[1].kind == PTX_OPERAND_SPECIAL && !strncmp(operands[1].text, "%envreg", 7))
        return machine_symbol(walk->terms, "the grid's barrier", TERM_RUNTIME | TERM_DEVICE_GUESS,
                              32);
    if (operands[1].kind == PTX_OPERAND_SPECIAL)
        return cluster_register(walk, operands[1].text);
    return operands[1].kind == PTX_OPERAND_SYMBOL ||
                   ssa_use(walk->call->body->ssa, statement, &operands[1])
               ? walk_operand(walk, state, statement, &operands[1])
               : NULL;
}

static Term *opaque(Walk *walk, const State *state, const PtxStatement *statement, uint32_t bits) {
    const PtxForm *form = statement->form;
    uint32_t doubts = form->effects & FX_READ ? TERM_DATA : 0;
    VEC_EACH (used, walk->call->body->ssa->statements[statement->id].uses)
        doubts |= walk_value(walk, state, *used)->traits;
    bool is_float = ptx_type_info[form->types[0]].class == PTX_CLASS_FLOAT ||
                    ptx_type_info[form->types[1]].class == PTX_CLASS_FLOAT;
    return walk_unknown(walk,
                        is_float                        ? "a floating-point number"
                        : form->effects & FX_COLLECTIVE ? "a value from other threads"
                                                        : "an instruction that is not modelled",
                        doubts, bits);
}

/* Libraries take the warp's number from lane 0, to tell the compiler that all lanes share it. Of
 * any other value from another lane, the range is known. */
static Term *shuffled(Walk *walk, const State *state, const PtxStatement *statement) {
    Terms *terms = walk->terms;
    const Trace *trace = walk->trace;
    if (statement->form->opcode != PTX_SHFL || statement->guard.kind ||
        statement->operand_count < 4)
        return NULL;
    Term *value =
        machine_number(terms, walk_operand(walk, state, statement, &statement->operands[1]));
    Term *thread = trace->thread_index[0], *size = term_constant(terms, WARP_SIZE);
    TermList symbols = {0};
    term_symbols(terms, value, &symbols);
    bool is_shared = !(value->traits & TERM_DOUBTS) &&
                     !term_remainder(terms, trace->block[0], size, false)->high;
    VEC_EACH (symbol, symbols)
        is_shared &= !((*symbol)->traits & TERM_COUNTER);
    if (is_shared && thread->count) {
        Term *lane = term_symbol(terms, "", TERM_VARIES, 0, WARP_SIZE - 1);
        Term *other =
            term_add_times(terms, lane, WARP_SIZE, term_quotient(terms, thread, size, false));
        if (term_replace(terms, value, thread, other) == value)
            return value;
    }
    Term *result = opaque(walk, state, statement, 32);
    if (value->low >= result->low && value->high <= result->high) {
        result->low = value->low;
        result->high = value->high;
    }
    return result;
}

static bool is_memory_instruction(const PtxForm *form) {
    PtxOpcode opcode = form->opcode;
    return form->effects & (FX_READ | FX_WRITE) && opcode != PTX_TEX && opcode != PTX_TLD4 &&
           opcode != PTX_SULD && opcode != PTX_SUST && opcode != PTX_SURED;
}

State *walk_instruction(Walk *walk, State *state, const PtxStatement *statement) {
    const Body *body = walk->call->body;
    const Values *results = &body->ssa->statements[statement->id].results;
    walk->steps_left--;
    walk->terms->where = walk->probes ? NULL : state->path->all;
    if (statement->form->opcode == PTX_CALL) {
        State *calling = walk_split(walk, &state, walk_guard(walk, state, statement));
        return walk_unite(walk, state, calling ? walk_call(walk, calling, statement) : NULL);
    }
    walk->epoch += (statement->form->effects & FX_ORDER) != 0;
    if (is_memory_instruction(statement->form) && memory_instruction(walk, state, statement))
        return state;
    VEC_EACH (result, *results) {
        uint32_t node = body->result_nodes[(*result)->id];
        Term *term = copied(walk, state, statement);
        if (!term && (*result)->bits == 32)
            term = shuffled(walk, state, statement);
        if (!term && node != PROOF_NONE)
            term = evaluate(walk, state, node);
        walk_define(walk, state, *result,
                    term ? term : opaque(walk, state, statement, (*result)->bits));
    }
    return state;
}
