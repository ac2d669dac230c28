#include "instrument/touches/accesses.h"

#include "instrument/touches/made_maps.h"
#include "instrument/touches/matrices.h"
#include "instrument/touches/tiles.h"

#include <string.h>

enum {
    WARP_LANES = 32,
    BARRIER_BYTES = 8,
    CHUNK_BYTES = 16, /* the unit of bulk copies */
    TILE_ALIGNMENT = 128,
    TENSOR_MAP_BYTES = 128,
    TENSOR_MAP_ALIGNMENT = 64,
    CACHE_LINE_BYTES = 128,
};

static const char touch_name[] = "touch";

typedef struct Listing {
    Routine *routine;
    const Origins *origins; /* of the code without touches */
    PtxStatement *instruction;
    const PtxForm *form;
    PtxBuilder builder;
    PtxOperand is_lane_below[WARP_LANES]; /* made once, so that neighbours share their guard */
} Listing;

/* The bytes at an address. */
typedef struct Reach {
    PtxOperand address;
    PtxSpace space;
    TwinAccess access;
    uint32_t size, alignment; /* the alignment is the size unless it is given */
    PtxOperand length;        /* in place of a size */
    PtxOperand condition;
    TouchRole role;
} Reach;

const Touch *accesses_touch(const PtxStatement *statement) {
    return statement->form && statement->form->text == touch_name ? (const Touch *)statement->form
                                                                  : NULL;
}

PtxOperand accesses_base(const PtxBuilder *builder, const PtxOperand *address, PtxSpace space) {
    PtxOperand base = address->items[0];
    if (base.kind == PTX_OPERAND_SYMBOL && space == PTX_SPACE_GENERIC)
        return ptx_compute(builder, PTX_B64,
                           ptx_form(builder, "cvta.%s.u64", ptx_space_names[base.symbol->space]),
                           PTX_OPERANDS(base));
    return base.kind == PTX_OPERAND_REGISTER ? base
                                             : PTX_COMPUTE(builder, PTX_B64, "mov.u64", base);
}

static void add_touch(const Listing *listing, Reach reach) {
    const PtxBuilder *builder = &listing->builder;
    Touch *touch = ARENA_NEW(listing->routine->twin->arena, Touch);
    *touch = (Touch){.form = {touch_name, PTX_UNKNOWN, FX_NO_RESULT, reach.space, .lanes = 1},
                     .instruction = listing->instruction,
                     .access = reach.access,
                     .size = reach.size,
                     .alignment = reach.alignment ? reach.alignment : reach.size,
                     .role = reach.role};
    reach.address.count = 1; /* a tensor map's has coordinates too */
    PtxOperand guard = ptx_both(builder, listing->instruction->guard, reach.condition);
    ptx_emit(builder, &touch->form, PTX_OPERANDS(reach.address, reach.length))->guard = guard;
}

static bool has(const Listing *listing, const char *modifier) {
    return ptx_form_has(listing->form, modifier);
}

static PtxOperand operand(const Listing *listing, uint32_t index) {
    if (index >= listing->instruction->operand_count)
        twin_refuse(listing->routine->twin, "the instruction on PTX line %u lacks an operand",
                    listing->instruction->line);
    return listing->instruction->operands[index];
}

static PtxOperand address(const Listing *listing, uint32_t index) {
    if (operand(listing, index).kind != PTX_OPERAND_ADDRESS)
        twin_refuse(listing->routine->twin, "the instruction on PTX line %u lacks an address",
                    listing->instruction->line);
    return operand(listing, index);
}

static PtxType register_type(const Listing *listing, PtxOperand operand) {
    return operand.kind == PTX_OPERAND_REGISTER
               ? listing->routine->function->registers.items[operand.index].type
               : PTX_NO_TYPE;
}

static bool is_constant(const Listing *listing, PtxOperand number, uint32_t *value) {
    int64_t constant;
    if (!ssa_constant(listing->origins->ssa, listing->instruction, &number, &constant))
        return false;
    *value = (uint32_t)constant;
    return true;
}

static bool is_multiple(const Listing *listing, PtxOperand number, uint32_t unit) {
    Origin origin = origin_of_operand(listing->origins, listing->instruction, &number);
    return origin_dissolve(origin).zeros >= __builtin_ctz(unit);
}

static PtxOperand is_not_zero(const Listing *listing, PtxOperand number) {
    if (number.kind == PTX_OPERAND_INTEGER && (uint32_t)number.value)
        return (PtxOperand){0};
    return PTX_COMPUTE(&listing->builder, PTX_PRED, "setp.ne.u32", number, ptx_integer(0));
}

/* The address `count` times `unit` bytes further on. */
static PtxOperand advanced(const Listing *listing, const Reach *reach, PtxOperand count,
                           uint32_t unit) {
    const PtxBuilder *builder = &listing->builder;
    PtxOperand base = accesses_base(builder, &reach->address, reach->space);
    base = ptx_type_bits(register_type(listing, base)) == 64
               ? PTX_COMPUTE(builder, PTX_B64, "mad.wide.u32", count, ptx_integer(unit), base)
               : PTX_COMPUTE(builder, PTX_B32, "mad.lo.u32", count, ptx_integer(unit), base);
    return ptx_address(builder, base, reach->address.value);
}

/* A copy names the space of its target, and then that of its source. */
static PtxSpace source_space(const PtxForm *form) {
    PtxSpace last = PTX_SPACE_GENERIC;
    for (const char *dot = strchr(form->text, '.'); dot; dot = strchr(dot + 1, '.')) {
        PtxSpace space = ptx_space_named(dot + 1, strcspn(dot + 1, "."));
        last = space ? space : last;
    }
    return last;
}

static Reach target_of(const Listing *listing, uint32_t size) {
    bool combines = listing->form->opcode == PTX_RED || has(listing, "reduce");
    return (Reach){address(listing, 0), listing->form->space, combines ? TWIN_ATOMIC : TWIN_WRITE,
                   .size = size};
}

static Reach source_of(const Listing *listing, uint32_t size) {
    return (Reach){address(listing, 1), source_space(listing->form), TWIN_READ, .size = size};
}

/* A copy's barrier is in the block that it writes to. */
static void touch_signalled_barrier(const Listing *listing, uint32_t index) {
    if (has(listing, "mbarrier::complete_tx::bytes"))
        add_touch(listing, (Reach){address(listing, index), listing->form->space, TWIN_ATOMIC,
                                   BARRIER_BYTES, .role = TOUCH_BARRIER});
}

/* The fourth operand says how much of the source is read, or that none is. */
static void touch_small_copy(const Listing *listing) {
    uint32_t size = (uint32_t)operand(listing, 2).value, used;
    if (operand(listing, 2).kind != PTX_OPERAND_INTEGER || (size != 4 && size != 8 && size != 16))
        return;
    Reach source = source_of(listing, size);
    source.alignment = size;
    PtxOperand limit = listing->instruction->operand_count > 3U + has(listing, "L2::cache_hint")
                           ? operand(listing, 3)
                           : ptx_integer(size);
    if (register_type(listing, limit) == PTX_PRED) {
        source.condition = ptx_negated(limit);
    } else if (is_constant(listing, limit, &used)) {
        source.size = used < size ? used : size;
    } else {
        source.condition = is_not_zero(listing, limit);
        if (!is_multiple(listing, limit, size)) {
            source.size = 0;
            source.length =
                PTX_COMPUTE(&listing->builder, PTX_B32, "min.u32", limit, ptx_integer(size));
        }
    }
    if (source.size || source.length.kind)
        add_touch(listing, source);
    add_touch(listing, target_of(listing, size));
}

/* The mask selects bytes of each chunk, so the copy runs from its lowest bit to its highest. */
static void trim_to_mask(const Listing *listing, Reach *reach) {
    const PtxBuilder *builder = &listing->builder;
    PtxOperand mask = PTX_COMPUTE(builder, PTX_B32, "cvt.u32.u16",
                                  operand(listing, listing->instruction->operand_count - 1));
    PtxOperand before =
        PTX_COMPUTE(builder, PTX_B32, "clz.b32", PTX_COMPUTE(builder, PTX_B32, "brev.b32", mask));
    PtxOperand after = PTX_COMPUTE(builder, PTX_B32, "clz.b32",
                                   PTX_COMPUTE(builder, PTX_B32, "shl.b32", mask, ptx_integer(16)));
    reach->address = advanced(listing, reach, before, 1);
    reach->length = PTX_COMPUTE(builder, PTX_B32, "sub.u32", reach->length,
                                PTX_COMPUTE(builder, PTX_B32, "add.u32", before, after));
    reach->condition = ptx_both(builder, reach->condition, is_not_zero(listing, mask));
    reach->alignment = 1;
}

/* The hardware would round the length down. As a fault, that is a last chunk out of line. */
static void touch_ragged_end(const Listing *listing, Reach side) {
    const PtxBuilder *builder = &listing->builder;
    if (is_multiple(listing, side.length, CHUNK_BYTES))
        return;
    PtxOperand rest =
        PTX_COMPUTE(builder, PTX_B32, "and.b32", side.length, ptx_integer(CHUNK_BYTES - 1));
    PtxOperand end = advanced(listing, &side, side.length, 1);
    end.value = (int64_t)((uint64_t)end.value - CHUNK_BYTES);
    add_touch(listing, (Reach){end, side.space, side.access, CHUNK_BYTES,
                               .condition = is_not_zero(listing, rest)});
}

static void touch_bulk_copy(const Listing *listing) {
    Reach sides[] = {source_of(listing, 0), target_of(listing, 0)};
    PtxOperand length = operand(listing, 2), condition = is_not_zero(listing, length);
    for (Reach *side = sides; side < sides + COUNT_OF(sides); side++) {
        side->alignment = CHUNK_BYTES;
        side->length = length;
        side->condition = condition;
        Reach reach = *side;
        if (has(listing, "cp_mask"))
            trim_to_mask(listing, &reach);
        add_touch(listing, reach);
    }
    touch_ragged_end(listing, sides[sides[0].space == PTX_SPACE_GLOBAL]);
    touch_signalled_barrier(listing, 3);
}

static bool is_fixed_at_launch(const Listing *listing, PtxOperand address) {
    Root root = origin_root(origin_of_operand(listing->origins, listing->instruction, &address));
    const Source *source = root.count == 1 ? root.sources[0] : NULL;
    return source && source->kind == SOURCE_SYMBOL &&
           (source->symbol->space == PTX_SPACE_PARAM || source->symbol->space == PTX_SPACE_CONST);
}

/* Turns a generic address into its place in a parameter, if a whole map lies there. */
static bool find_in_parameter(const Listing *listing, PtxOperand *map) {
    const Ssa *ssa = listing->origins->ssa;
    int64_t offset = map->value;
    Value *generic = ssa_use(ssa, listing->instruction, &map->items[0]);
    const PtxStatement *conversion = ssa_definition(ssa_peel(ssa, generic, &offset));
    if (!ptx_is(conversion, PTX_CVTA) || ptx_form_has(conversion->form, "to"))
        return false;
    PtxOperand own = {PTX_OPERAND_ADDRESS, .items = &conversion->operands[1], .count = 1,
                      .value = offset};
    const PtxSymbol *param = origin_param_place(ssa, conversion, &own, &offset);
    if (!param || offset < 0 || offset % TENSOR_MAP_ALIGNMENT ||
        ptx_symbol_alignment(param) < sizeof(uint32_t) ||
        (uint64_t)offset + TENSOR_MAP_BYTES > ptx_symbol_size(param))
        return false;
    *map = ptx_address(&listing->builder, ptx_symbol(param), offset);
    return true;
}

/* The hardware keeps the other side within the tensor, which is checked when its map is made. */
static void touch_tensor_copy(const Listing *listing) {
    bool stores = listing->form->space == PTX_SPACE_GLOBAL;
    PtxOperand map = address(listing, !stores);
    add_touch(listing, (Reach){map, PTX_SPACE_GENERIC, TWIN_READ, TENSOR_MAP_BYTES,
                               TENSOR_MAP_ALIGNMENT, .role = TOUCH_MAP});
    Reach tile = (stores ? source_of : target_of)(listing, 0);
    tile.alignment = TILE_ALIGNMENT;
    if (tiles_can_measure(listing->form)) {
        TileMapKind kind = find_in_parameter(listing, &map)   ? TILE_MAP_PARAMETER
                           : is_fixed_at_launch(listing, map) ? TILE_MAP_FIXED
                                                              : TILE_MAP_CHANGING;
        uint32_t bytes =
            kind == TILE_MAP_CHANGING
                ? made_maps_tile_bytes(listing->origins->ssa, listing->instruction, &map)
                : 0;
        tile.length = bytes ? ptx_integer(bytes)
                            : tiles_measure(&listing->builder, listing->instruction, map, kind);
    } else {
        tile.length = ptx_integer(TILE_UNKNOWN_BYTES);
        sites_note_gap(listing->routine->twin, "the ends of gathered and im2col tiles");
    }
    add_touch(listing, tile);
    touch_signalled_barrier(listing, 2);
}

static void touch_barrier(Listing *listing) {
    bool sets = has(listing, "init") || has(listing, "inval");
    bool waits = has(listing, "test_wait") || has(listing, "try_wait");
    for (uint32_t i = 0; i < listing->instruction->operand_count; i++)
        if (operand(listing, i).kind == PTX_OPERAND_ADDRESS)
            add_touch(listing, (Reach){operand(listing, i), listing->form->space,
                                       sets    ? TWIN_WRITE
                                       : waits ? TWIN_READ
                                               : TWIN_ATOMIC,
                                       .size = BARRIER_BYTES});
}

static void touch_copy(Listing *listing) {
    if (has(listing, "mbarrier"))
        touch_barrier(listing);
    else if (has(listing, "tensor"))
        touch_tensor_copy(listing);
    else if (!has(listing, "bulk"))
        touch_small_copy(listing);
    else if (!has(listing, "ignore_oob"))
        touch_bulk_copy(listing);
}

static void touch_bulk_store(const Listing *listing) {
    const PtxBuilder *builder = &listing->builder;
    Reach reach = target_of(listing, 0);
    reach.alignment = sizeof(uint64_t);
    reach.length = operand(listing, 1);
    if (ptx_type_bits(register_type(listing, reach.length)) == 64)
        reach.length = PTX_COMPUTE(builder, PTX_B32, "cvt.sat.u32.u64", reach.length);
    reach.condition = is_not_zero(listing, reach.length);
    add_touch(listing, reach);
}

static void touch_store(Listing *listing) {
    if (has(listing, "bulk")) {
        touch_bulk_store(listing);
    } else if (ptx_form_bytes(listing->form)) {
        add_touch(listing, target_of(listing, ptx_form_bytes(listing->form)));
        touch_signalled_barrier(listing, 2);
    }
}

static void touch_multimem(Listing *listing) {
    bool loads = has(listing, "ld_reduce"), stores = has(listing, "st");
    if ((loads || stores || has(listing, "red")) && ptx_form_bytes(listing->form))
        add_touch(listing, (Reach){address(listing, loads), listing->form->space,
                                   loads    ? TWIN_READ
                                   : stores ? TWIN_WRITE
                                            : TWIN_ATOMIC,
                                   .size = ptx_form_bytes(listing->form)});
}

static void touch_tensor_map(Listing *listing) {
    bool copies = has(listing, "cp_fenceproxy");
    if (!copies && !has(listing, "replace"))
        return;
    if (has(listing, "global_address"))
        sites_note_gap(listing->routine->twin, "the tensors of maps that a kernel makes");
    for (int side = !copies; side < 2; side++) {
        Reach reach = (side ? target_of : source_of)(listing, TENSOR_MAP_BYTES);
        reach.alignment = TENSOR_MAP_ALIGNMENT;
        add_touch(listing, reach);
    }
}

static PtxOperand is_lane_below(Listing *listing, uint32_t count) {
    if (count >= WARP_LANES)
        return (PtxOperand){0};
    PtxOperand *predicate = &listing->is_lane_below[count];
    if (!predicate->kind) {
        PtxBuilder start =
            routine_builder(listing->routine, listing->routine->function->first->next);
        PtxOperand lane = PTX_COMPUTE(&start, PTX_B32, "mov.u32", ptx_special("%laneid"));
        *predicate = PTX_COMPUTE(&start, PTX_PRED, "setp.lt.u32", lane, ptx_integer(count));
    }
    return *predicate;
}

static void touch_rows(Listing *listing) {
    bool loads = listing->form->opcode == PTX_LDMATRIX;
    uint32_t lanes = matrices_address_lanes(listing->form);
    if (lanes)
        add_touch(listing, (Reach){address(listing, loads), listing->form->space,
                                   loads ? TWIN_READ : TWIN_WRITE, MATRIX_ROW_BYTES,
                                   .condition = is_lane_below(listing, lanes)});
}

/* The other lines lie between the first and the last. They are aligned if those are, since the
 * last is an odd number of strides away. */
static void touch_matrix(Listing *listing) {
    MatrixLayout layout = matrices_layout(listing->form);
    if (!layout.lines)
        return;
    bool loads = has(listing, "load");
    Reach line = {address(listing, loads), listing->form->space, loads ? TWIN_READ : TWIN_WRITE,
                  layout.line_bytes, .alignment = layout.alignment};
    add_touch(listing, line);
    uint32_t bits = layout.element_bits, steps = layout.lines - 1;
    uint32_t elements = layout.line_bytes * 8 / bits;
    if (listing->instruction->operand_count < 3 ||
        is_constant(listing, operand(listing, 2), &elements)) {
        uint64_t distance = (uint64_t)elements * bits / 8 * steps;
        line.address.value = (int64_t)((uint64_t)line.address.value + distance);
    } else if (bits >= 8) {
        line.address = advanced(listing, &line, operand(listing, 2), steps * bits / 8);
    } else {
        PtxOperand bytes = PTX_COMPUTE(&listing->builder, PTX_B32, "shr.u32", operand(listing, 2),
                                       ptx_integer(__builtin_ctz(8 / bits)));
        line.address = advanced(listing, &line, bytes, steps);
    }
    add_touch(listing, line);
}

static void touch_discarded(Listing *listing) {
    add_touch(listing, target_of(listing, CACHE_LINE_BYTES));
}

typedef void Lister(Listing *listing);

/* A lister that does not know a form adds no touch, which leaves the instruction a gap. */
static Lister *lister_of(const PtxStatement *statement) {
    const PtxForm *form = statement->form;
    if (statement->kind != PTX_INSTRUCTION || !(form->effects & (FX_READ | FX_WRITE)))
        return NULL;
    switch (form->opcode) {
    case PTX_CP:
        return touch_copy;
    case PTX_ST:
    case PTX_RED:
        return ptx_form_has(form, "async") || ptx_form_has(form, "bulk") ? touch_store : NULL;
    case PTX_MBARRIER:
        return touch_barrier;
    case PTX_LDMATRIX:
    case PTX_STMATRIX:
        return touch_rows;
    case PTX_WMMA:
        return touch_matrix;
    case PTX_TENSORMAP:
        return touch_tensor_map;
    case PTX_MULTIMEM:
        return touch_multimem;
    case PTX_DISCARD:
        return touch_discarded;
    default:
        return NULL;
    }
}

void accesses_prepare(Routine *routine) {
    Arena *arena = routine->twin->arena;
    Listing listing = {.routine = routine};
    PTX_EACH_STATEMENT (statement, routine->function) {
        Lister *lister = lister_of(statement);
        if (lister && !listing.origins)
            listing.origins = origins_build(arena, ssa_build(arena, routine->function));
        if (!lister || !listing.origins->ssa->statements[statement->id].block)
            continue;
        listing.instruction = statement;
        listing.form = statement->form;
        listing.builder = routine_builder(routine, statement);
        lister(&listing);
    }
}
