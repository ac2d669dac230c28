#include "instrument/touches/made_maps.h"

#include "instrument/touches/tiles.h"

#include <string.h>

enum { UNSET = -1, MAX_EXTENT = 256, MAX_TILE_BYTES = 1 << 20 };

/* A value plus a constant. */
typedef struct Place {
    const Value *base;
    int64_t offset;
} Place;

/* As tensormap.replace takes them. */
typedef struct Fields {
    int64_t rank_less_one, type, interleaving, extents[TILE_MAX_RANK], steps[TILE_MAX_RANK];
} Fields;

static Place place_of(const Ssa *ssa, const PtxStatement *statement, const PtxOperand *address) {
    if (address->kind != PTX_OPERAND_ADDRESS)
        return (Place){0};
    int64_t offset = address->value;
    Value *base = ssa_peel(ssa, ssa_use(ssa, statement, &address->items[0]), &offset);
    const PtxStatement *source = ssa_definition(base);
    if (ptx_is(source, PTX_CVTA) && source->form->space == PTX_SPACE_GLOBAL)
        base = ssa_peel(ssa, ssa_use(ssa, source, &source->operands[1]), &offset);
    return (Place){base, offset};
}

static bool is_at(const Ssa *ssa, const PtxStatement *statement, uint32_t operand, Place wanted) {
    Place place = operand < statement->operand_count
                      ? place_of(ssa, statement, &statement->operands[operand])
                      : (Place){0};
    return place.base && place.base == wanted.base && place.offset == wanted.offset;
}

/* Whether its guard, if any, only says which threads of a block do the work, as in
 * `(threadIdx.x & 127) == 0`. Under any other it may not happen at all. */
static bool happens_in_each_block(const Ssa *ssa, const PtxStatement *statement) {
    if (!statement->guard.kind)
        return true;
    int64_t unused = 0;
    const PtxStatement *step = ssa_definition(ssa_guard(ssa, statement));
    if (!ptx_is(step, PTX_SETP) || step->operand_count != 3)
        return false;
    do {
        if (!ssa_constant(ssa, step, &step->operands[2], &unused))
            return false;
        step = ssa_definition(ssa_peel(ssa, ssa_use(ssa, step, &step->operands[1]), &unused));
    } while (ptx_is(step, PTX_AND));
    return ptx_is(step, PTX_MOV) && step->operands[1].kind == PTX_OPERAND_SPECIAL &&
           !strcmp(step->operands[1].text, "%tid.x");
}

/* The one instruction that changes the map, if that copies a finished one there before the copy. */
static const PtxStatement *find_publisher(const Ssa *ssa, const PtxStatement *copy, Place map) {
    const PtxStatement *found = NULL;
    bool is_past_copy = false, comes_first = false;
    PTX_EACH_STATEMENT (statement, ssa->flow->function) {
        is_past_copy |= statement == copy;
        if (!ptx_is(statement, PTX_TENSORMAP) || !ssa->statements[statement->id].block ||
            !is_at(ssa, statement, 0, map))
            continue;
        if (found || !ptx_form_has(statement->form, "cp_fenceproxy"))
            return NULL;
        found = statement;
        comes_first = !is_past_copy;
    }
    if (!found || found->operand_count < 2 || !happens_in_each_block(ssa, found))
        return NULL;
    const Block *above = ssa->statements[found->id].block, *below = ssa->statements[copy->id].block;
    return (above == below ? comes_first : flow_dominates(above, below)) ? found : NULL;
}

/* NULL for a field that has no bearing on the tile's size. False if the axis is not known. */
static bool find_field(const Ssa *ssa, const PtxStatement *edit, Fields *fields, int64_t **field) {
    const PtxForm *form = edit->form;
    *field = ptx_form_has(form, "rank")                ? &fields->rank_less_one
             : ptx_form_has(form, "elemtype")          ? &fields->type
             : ptx_form_has(form, "interleave_layout") ? &fields->interleaving
                                                       : NULL;
    int64_t axis, *axes = ptx_form_has(form, "box_dim")          ? fields->extents
                          : ptx_form_has(form, "element_stride") ? fields->steps
                                                                 : NULL;
    if (!axes)
        return true;
    if (edit->operand_count < 3 || !ssa_constant(ssa, edit, &edit->operands[1], &axis) ||
        axis < 0 || axis >= TILE_MAX_RANK)
        return false;
    *field = &axes[axis];
    return true;
}

/* Goes back through the edits that stand right before the publisher, all under one guard. */
static void read_edits(const Ssa *ssa, const PtxStatement *publisher, Fields *fields) {
    const Block *block = ssa->statements[publisher->id].block;
    Place draft = place_of(ssa, publisher, &publisher->operands[1]);
    const PtxStatement *last = NULL;
    for (const PtxStatement *edit = publisher; edit != block->first;) {
        edit = edit->previous;
        if (edit->kind != PTX_INSTRUCTION ||
            !(edit->form->effects & FX_WRITE || edit->form->opcode == PTX_CALL))
            continue;
        last = last ?: edit;
        int64_t *field, value;
        if (edit->form->opcode != PTX_TENSORMAP || !is_at(ssa, edit, 0, draft) ||
            !ptx_form_has(edit->form, "replace") || ssa_guard(ssa, edit) != ssa_guard(ssa, last) ||
            edit->guard.prefix != last->guard.prefix || !happens_in_each_block(ssa, edit) ||
            !find_field(ssa, edit, fields, &field))
            return;
        if (!field || *field != UNSET)
            continue;
        if (!ssa_constant(ssa, edit, &edit->operands[edit->operand_count - 1], &value) || value < 0)
            return;
        *field = value;
    }
}

uint32_t made_maps_tile_bytes(const Ssa *ssa, const PtxStatement *copy, const PtxOperand *map) {
    const PtxStatement *publisher = find_publisher(ssa, copy, place_of(ssa, copy, map));
    if (!publisher)
        return 0;
    Fields fields = {UNSET, UNSET, UNSET, {0}, {0}};
    for (int axis = 0; axis < TILE_MAX_RANK; axis++)
        fields.extents[axis] = fields.steps[axis] = UNSET;
    read_edits(ssa, publisher, &fields);
    uint32_t rank = tiles_rank(copy->form);
    if (fields.rank_less_one != rank - 1 || fields.interleaving)
        return 0;
    uint64_t bytes = tiles_element_bytes(fields.type);
    for (uint32_t axis = 0; axis < rank; axis++) {
        int64_t extent = fields.extents[axis];
        bytes *=
            fields.steps[axis] == 1 && extent > 0 && extent <= MAX_EXTENT ? (uint64_t)extent : 0;
    }
    return bytes <= MAX_TILE_BYTES ? (uint32_t)bytes : 0;
}
