/* Loads and stores. A debug build keeps structs, and variables whose address is taken, in local
 * memory, so its contents are followed. All other memory holds data. */
#include "check/device/walk.h"

enum { MAX_TABLE = 32, MAX_NUMBER_BYTES = 8 };

static Term *loaded(Walk *walk, uint32_t size) {
    return walk_unknown(walk, "a value loaded from memory", TERM_DATA, 8 * size);
}

static const Slots *slots_of(const State *state, const Object *object) {
    return object->home ? &state->slots : &object->contents;
}

static Term *from_byte(Terms *terms, Term *number, uint32_t first) {
    number = machine_number(terms, number);
    return first ? term_quotient(terms, number, term_constant(terms, WIDE_BIT(8 * first)), false)
                 : number;
}

/* A pointer may have been copied in halves. The low half is still the whole, modulo its size. */
static bool are_one_number(Terms *terms, const Slots *pieces, uint32_t size) {
    uint32_t end = 0;
    VEC_EACH (piece, *pieces) {
        if (piece->offset != end || piece->value != from_byte(terms, pieces->items[0].value, end))
            return false;
        end += piece->size;
    }
    return end == size;
}

/* Bytes that are not one slot. If they are several, a store of the result takes them apart again,
 * as the copy of a struct needs. NULL if none is known. */
static Term *gather(Walk *walk, const Slots *slots, uint32_t home, uint32_t offset, uint32_t size) {
    Terms *terms = walk->terms;
    Slots *pieces = ARENA_NEW(walk->arena, Slots);
    for (uint32_t i = slots_find(slots, home, offset);
         i < slots->count && slots->items[i].home == home && slots->items[i].offset < offset + size;
         i++) {
        Slot piece = slots->items[i];
        uint32_t skipped = piece.offset < offset ? offset - piece.offset : 0;
        uint32_t end = piece.offset + piece.size - offset;
        if (skipped > MAX_NUMBER_BYTES)
            continue;
        piece.value = from_byte(terms, piece.value, skipped);
        piece.offset = piece.offset + skipped - offset;
        piece.size = (end < size ? end : size) - piece.offset;
        VEC_PUSH(walk->arena, *pieces, piece);
    }
    if (!pieces->count || size > MAX_NUMBER_BYTES)
        return NULL;
    if (pieces->items[0].size == size ||
        (pieces->items[0].value->traits & TERM_ADDRESS && are_one_number(terms, pieces, size)))
        return pieces->items[0].value;
    Term *whole = term_constant(terms, 0);
    for (uint32_t at = 0, next = 0; at < size;) {
        bool is_known = next < pieces->count && pieces->items[next].offset == at;
        Slot piece = is_known ? pieces->items[next++] : (Slot){0, at, 1, loaded(walk, 1)};
        whole =
            term_add_times(terms, whole, WIDE_BIT(8 * at),
                           machine_read(terms, piece.value, (MachineType){8 * piece.size, false}));
        at += piece.size;
    }
    const uint32_t key[] = {whole->id, size};
    *map_slot(walk->arena, &walk->packs, key, sizeof key) = pieces;
    return whole;
}

/* A small array that is known throughout. NULL for any other. */
static Term *look_up(Walk *walk, const Slots *slots, const Access *access) {
    const Object *object = access->object;
    Wide first = wide_max(0, access->offset->low);
    Wide last = wide_min(object->size->high - access->size, access->offset->high);
    Term *spare = term_remainder(walk->terms, access->offset,
                                 term_constant(walk->terms, access->size), false);
    if (last - first >= (Wide)MAX_TABLE * access->size || first % access->size || spare->high)
        return NULL;
    Term *value = NULL;
    for (Wide at = first; at <= last; at += access->size) {
        const Slot *slot =
            slots_exact(slots, object->home, object->home_offset + (uint32_t)at, access->size);
        if (!slot || term_is_condition(slot->value) || slot->value->traits & TERM_DATA)
            return NULL;
        Term *is_reached =
            term_at_most(walk->terms, term_constant(walk->terms, at), access->offset);
        value = value ? term_select(walk->terms, is_reached, slot->value, value) : slot->value;
    }
    return value;
}

static bool is_fixed(const Access *access) {
    return access->object && term_is_constant(access->offset) && access->offset->constant >= 0 &&
           access->offset->constant + access->size <=
               wide_min(access->object->size->low, INT32_MAX);
}

static Term *memory_read(Walk *walk, const State *state, const Access *access) {
    const Object *object = access->object;
    Term *value = NULL;
    if (is_fixed(access)) {
        uint32_t offset = object->home_offset + (uint32_t)access->offset->constant;
        const Slot *slot = slots_exact(slots_of(state, object), object->home, offset, access->size);
        value = slot ? slot->value
                     : gather(walk, slots_of(state, object), object->home, offset, access->size);
    } else if (object && slots_of(state, object)->count) {
        value = look_up(walk, slots_of(state, object), access);
        const Slot *first =
            slots_exact(slots_of(state, object), object->home,
                        object->home_offset + (uint32_t)access->offset->constant, access->size);
        walk->blurs += !value && first && !(first->value->traits & TERM_DOUBTS);
    }
    if (value || (object && object->home))
        return value ? value : loaded(walk, access->size);
    const uint32_t key[] = {object ? object->address->id : 0, access->offset->id, access->size,
                            walk->epoch};
    value = map_get(&walk->loads, key, sizeof key);
    if (value)
        return value;
    value = object && object->is_argument
                ? machine_symbol(walk->terms, "an argument that the host's model lacks",
                                 TERM_HOST_GUESS, 8 * access->size)
                : loaded(walk, access->size);
    return *map_slot(walk->arena, &walk->loads, key, sizeof key) = value;
}

/* A null value makes the bytes unknown. */
static void memory_write(Walk *walk, State *state, const Access *access, Term *value) {
    const Object *object = access->object;
    if (!object || !object->home) {
        walk->epoch++;
        return;
    }
    Wide size = object->size->high;
    uint32_t first =
        object->home_offset + (uint32_t)wide_min(wide_max(0, access->offset->low), size);
    uint32_t end = object->home_offset +
                   (uint32_t)wide_min(wide_max(0, access->offset->high + access->size), size);
    if (value && is_fixed(access) && access->where->op != TERM_TRUE)
        value = term_select(walk->terms, access->where, machine_number(walk->terms, value),
                            machine_number(walk->terms, memory_read(walk, state, access)));
    walk->blurs += value && !is_fixed(access) && !(value->traits & TERM_DOUBTS) && value->count;
    slots_erase(&state->slots, object->home, first, end);
    if (!value || !is_fixed(access))
        return;
    const uint32_t key[] = {value->id, access->size};
    const Slots *pieces = map_get(&walk->packs, key, sizeof key);
    if (!pieces) {
        slots_put(walk, &state->slots, (Slot){object->home, first, access->size, value});
        return;
    }
    VEC_EACH (piece, *pieces)
        slots_put(walk, &state->slots,
                  (Slot){object->home, first + piece->offset, piece->size, piece->value});
}

/* What the compiler and the runtime do with their own memory is no access of the program's. */
void memory_note(Walk *walk, const State *state, const PtxStatement *statement, Access access) {
    if (walk->probes || (!access.object && access.offset->traits & TERM_RUNTIME) ||
        (is_fixed(&access) && (access.object->home || access.object->is_argument)))
        return;
    access.site = walk_site(walk, statement);
    access.where = term_both(walk->terms, state->path->all, access.where);
    access.time = walk->terms->count;
    VEC_PUSH(walk->arena, walk->trace->accesses, access);
}

static ReportSpace space_of(const PtxForm *form) {
    static const ReportSpace spaces[PTX_SPACE_COUNT] = {[PTX_SPACE_GLOBAL] = REPORT_SPACE_GLOBAL,
                                                        [PTX_SPACE_SHARED] = REPORT_SPACE_SHARED,
                                                        [PTX_SPACE_CLUSTER] = REPORT_SPACE_SHARED,
                                                        [PTX_SPACE_LOCAL] = REPORT_SPACE_LOCAL,
                                                        [PTX_SPACE_CONST] = REPORT_SPACE_CONSTANT};
    return spaces[form->space];
}

static const PtxOperand *address_operand(const PtxStatement *statement) {
    for (uint32_t i = 0; i < statement->operand_count; i++)
        if (statement->operands[i].kind == PTX_OPERAND_ADDRESS)
            return &statement->operands[i];
    return NULL;
}

static Access lane_of(Walk *walk, Access access, const PtxForm *form, uint32_t lane) {
    access.size = ptx_form_bytes(form) / form->lanes;
    access.offset = term_plus(walk->terms, access.offset, (Wide)lane * access.size);
    return access;
}

static void load(Walk *walk, State *state, const PtxStatement *statement, const Accesses *found) {
    const PtxForm *form = statement->form;
    uint32_t bits = ptx_type_bits(form->types[0]);
    walk->epoch += ptx_form_has(form, "volatile");
    VEC_EACH (result, walk->call->body->ssa->statements[statement->id].results) {
        Term *value = NULL;
        VEC_EACH (access, *found) {
            const Access lane = lane_of(walk, *access, form, (*result)->lane);
            Term *read = machine_number(walk->terms, memory_read(walk, state, &lane));
            value = value ? term_select(walk->terms, access->where, read, value) : read;
        }
        if (!value || statement->guard.kind)
            value = loaded(walk, bits / 8);
        if ((*result)->bits > bits)
            value = machine_read(walk->terms, value,
                                 (MachineType){bits, nodes_is_signed(form->types[0])});
        walk_define(walk, state, *result, value);
    }
}

/* A variable's first bytes are reached through the depot itself. */
static const Object *variable_of(Walk *walk, const PtxStatement *statement, const Access *access) {
    const PtxOperand *base = &address_operand(statement)->items[0];
    return walk_is_depot(walk, base) && is_fixed(access)
               ? object_in_depot(walk, access->object, (uint64_t)access->offset->constant)
               : access->object;
}

static void store(Walk *walk, State *state, const PtxStatement *statement, const Access *access) {
    const PtxOperand *source = &statement->operands[1];
    if (!access->object || !access->object->home || statement->form->opcode != PTX_ST) {
        memory_write(walk, state, access, NULL);
        return;
    }
    bool is_vector = source->kind == PTX_OPERAND_VECTOR;
    const Object *variable =
        is_vector || walk->probes ? NULL : variable_of(walk, statement, access);
    if (variable && variable->name && access->size == sizeof(void *)) {
        /* A member of a struct may be a pointer to a part, as a variable may. */
        Term *member = machine_number(walk->terms, walk_operand(walk, state, statement, source));
        memory_write(walk, state, access, pointer_name(walk, member, variable->name, true));
        return;
    }
    for (uint32_t i = 0; i < (is_vector ? source->count : statement->form->lanes); i++) {
        const Access lane = lane_of(walk, *access, statement->form, i);
        memory_write(
            walk, state, &lane,
            is_vector || statement->form->lanes == 1
                ? walk_operand(walk, state, statement, is_vector ? &source->items[i] : source)
                : NULL);
    }
}

/* A load of a whole vector, of which the source reads only the first lanes. */
static uint32_t used_size(const Walk *walk, const PtxStatement *statement) {
    const PtxForm *form = statement->form;
    uint32_t lanes = 0;
    if (statement->used_bytes)
        return 32 - (uint32_t)__builtin_clz(statement->used_bytes);
    VEC_EACH (result, walk->call->body->ssa->statements[statement->id].results)
        if ((*result)->users.count || (*result)->feeds_phi)
            lanes = (*result)->lane + 1;
    return ptx_form_bytes(form) / form->lanes * (lanes ? lanes : form->lanes);
}

static Term *address_of(Walk *walk, const State *state, const PtxStatement *statement,
                        const PtxOperand *operand) {
    Term *base = walk_operand(walk, state, statement, &operand->items[0]);
    return term_plus(walk->terms, machine_number(walk->terms, base), operand->value);
}

/* cp.async, if it reads all the bytes that it writes. */
static bool copy_to_shared(Walk *walk, State *state, const PtxStatement *statement, Access access) {
    const PtxOperand *operands = statement->operands;
    if (statement->form->opcode != PTX_CP || ptx_form_has(statement->form, "bulk") ||
        statement->operand_count < 3 || operands[1].kind != PTX_OPERAND_ADDRESS ||
        operands[2].kind != PTX_OPERAND_INTEGER ||
        (statement->operand_count > 3 && walk_operand(walk, state, statement, &operands[3]) !=
                                             term_constant(walk->terms, operands[2].value)))
        return false;
    access.size = (uint32_t)operands[2].value;
    Accesses found = {0};
    for (int i = 0; i < 2; i++) {
        access.kind = i ? REPORT_READ : REPORT_WRITE;
        pointer_resolve(walk, access, address_of(walk, state, statement, &operands[i]), &found);
    }
    VEC_EACH (each, found)
        memory_note(walk, state, statement, *each);
    return true;
}

bool memory_instruction(Walk *walk, State *state, const PtxStatement *statement) {
    const PtxForm *form = statement->form;
    const PtxOperand *operand = address_operand(statement);
    bool loads = form->opcode == PTX_LD || form->opcode == PTX_LDU;
    bool is_atomic = form->opcode == PTX_ATOM || form->opcode == PTX_RED;
    Access access = {.kind = is_atomic                  ? REPORT_ATOMIC
                             : form->effects & FX_WRITE ? REPORT_WRITE
                                                        : REPORT_READ,
                     .space = space_of(form),
                     .size = used_size(walk, statement),
                     .where = walk_guard(walk, state, statement)};
    if (!operand || copy_to_shared(walk, state, statement, access))
        return false;
    Term *address = address_of(walk, state, statement, operand);
    if ((!loads && !is_atomic && form->opcode != PTX_ST) || !access.size ||
        ptx_form_has(form, "bulk")) {
        access.offset = address;
        access.unknown = arena_format(walk->arena, "%s is not modelled", form->text);
        memory_note(walk, state, statement, access);
        walk->epoch++;
        return false;
    }
    Accesses found = {0};
    pointer_resolve(walk, access, address, &found);
    VEC_EACH (each, found) {
        memory_note(walk, state, statement, *each);
        if (!loads)
            store(walk, state, statement, each);
    }
    if (loads)
        load(walk, state, statement, &found);
    return loads;
}
