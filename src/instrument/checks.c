/* Lists the accesses of a function, and says what it leaves out. */
#include "instrument/short_address.h"
#include "instrument/touches/accesses.h"
#include "ptx/write.h"

#include <string.h>

static const PtxForm marker_form = {"check", PTX_UNKNOWN, FX_NO_RESULT, .lanes = 1};

bool check_is_marker(const PtxStatement *statement) {
    return statement && statement->form == &marker_form;
}

void check_drop(Routine *routine, Check *check) {
    ptx_remove(routine->function, check->marker);
    check->marker = NULL;
}

bool check_same_object(const Check *a, const Check *b) {
    return a->space == b->space && a->in_cluster == b->in_cluster &&
           a->is_around_small == b->is_around_small && a->root.count == b->root.count &&
           a->root.is_weak == b->root.is_weak && a->variable == b->variable &&
           !memcmp(a->root.sources, b->root.sources, sizeof a->root.sources);
}

Check **checks_by_id(const Routine *routine, const Ssa *ssa) {
    Check **by_id = ARENA_ARRAY(routine->twin->arena, Check *, ssa->flow->id_limit);
    VEC_EACH (check, routine->checks)
        if ((*check)->marker)
            by_id[(*check)->marker->id] = *check;
    return by_id;
}

static const PtxOperand *address_operand(const PtxStatement *statement) {
    for (uint32_t i = 0; i < statement->operand_count; i++)
        if (statement->operands[i].kind == PTX_OPERAND_ADDRESS)
            return &statement->operands[i];
    return NULL;
}

static bool is_plain_access(const PtxForm *form) {
    uint32_t size = ptx_form_bytes(form);
    return (form->opcode == PTX_LD || form->opcode == PTX_LDU || form->opcode == PTX_ST ||
            form->opcode == PTX_ATOM || form->opcode == PTX_RED) &&
           size && (form->space <= PTX_SPACE_CONST || form->space == PTX_SPACE_CLUSTER) &&
           !ptx_form_has(form, "async") && !ptx_form_has(form, "bulk");
}

static bool indexes_parameter(const Ssa *ssa, const PtxStatement *access,
                              const PtxOperand *address) {
    return access->form->opcode == PTX_LD && access->form->space == PTX_SPACE_PARAM &&
           !origin_param_place(ssa, access, address, &(int64_t){0});
}

/* The memory behind a texture or surface object is checked at the launch. */
static bool goes_through_handle(const PtxForm *form, const PtxOperand *address) {
    return (form->opcode == PTX_TEX || form->opcode == PTX_TLD4 || form->opcode == PTX_SULD ||
            form->opcode == PTX_SUST || form->opcode == PTX_SURED) &&
           address->items[0].kind == PTX_OPERAND_REGISTER;
}

static void note_unchecked(const Routine *routine, const PtxStatement *statement,
                           const PtxOperand *address) {
    Twin *twin = routine->twin;
    const PtxForm *form = statement->form;
    int64_t offset;
    if (address && form->space == PTX_SPACE_PARAM) {
        if (!origin_param_place(routine->origins->ssa, statement, address, &offset))
            sites_note_gap(twin, "arrays in by-value parameters");
        return;
    }
    /* An opcode that we check in other forms needs its first modifier to be told apart. */
    size_t length = strcspn(form->text, ".");
    bool is_family = form->opcode == PTX_CP || form->opcode == PTX_LD || form->opcode == PTX_ST ||
                     form->opcode == PTX_ATOM || form->opcode == PTX_RED;
    if (is_family && form->text[length])
        length += 1 + strcspn(form->text + length + 1, ".");
    sites_note_gap(twin, arena_string(twin->arena, form->text, length));
}

/* The compiler widens loads, and either marks the bytes that count or leaves lanes unused. */
static void find_used_bytes(const Ssa *ssa, const PtxStatement *access, TwinSite *site) {
    uint64_t used = access->used_bytes;
    const PtxForm *form = access->form;
    if (!used && form->lanes > 1 && site->access == TWIN_READ) {
        uint32_t lane_size = site->size / form->lanes;
        VEC_EACH (value, ssa->statements[access->id].results)
            if (((*value)->users.count || (*value)->feeds_phi) && (*value)->lane < form->lanes &&
                access->operands[0].kind == PTX_OPERAND_VECTOR && site->size < 64)
                used |= ((1ULL << lane_size) - 1) << (*value)->lane * lane_size;
    }
    used &= site->size < 64 ? (1ULL << site->size) - 1 : 0;
    site->first_used = used ? (uint8_t)__builtin_ctzll(used) : 0;
    site->end_used = used ? (uint8_t)(64 - __builtin_clzll(used)) : site->size;
}

static bool is_in_framework_atomic(const PtxModule *module, const PtxLocation *location) {
    enum { MAX_DEPTH = 4 }; /* the toolkit's own atomicCAS is inlined there */
    for (int depth = 0; location && depth < MAX_DEPTH; depth++, location = location->inlined_at) {
        const char *file = ptx_location_file(module, location);
        if (file && (strstr(file, "/ATen/cuda/Atomic.cuh") || strstr(file, "cupy/atomics.cuh")))
            return true;
    }
    return false;
}

/* A compare-and-swap of a word that names its memory order, or a load of that same word. */
static bool is_in_ordered_swap(const Ssa *ssa, const PtxStatement *access, const Check *check) {
    if (!check->address || (access->form->opcode != PTX_LD && access->form->opcode != PTX_ATOM))
        return false;
    VEC_EACH (user, check->address->users) {
        const PtxForm *form = (*user)->form;
        const PtxOperand *address = form->opcode == PTX_ATOM ? address_operand(*user) : NULL;
        if (address && form->effects & FX_ORDER && ptx_form_has(form, "cas") &&
            ptx_type_bits(form->types[0]) == 32 && address->value == check->offset &&
            ssa_use(ssa, *user, &address->items[0]) == check->address)
            return true;
    }
    return false;
}

/* libcu++ does 1- and 2-byte atomics on the word around them, and loads a byte with its neighbour.
 * Unlike atomicCAS, it always names their memory order, and so does XLA. The headers of PyTorch and
 * CuPy do the same with atomicCAS, which their allocators' rounding makes safe. */
static bool is_word_around_small_atomic(const Routine *routine, const PtxStatement *access,
                                        const Check *check) {
    const Ssa *ssa = routine->origins->ssa;
    int64_t size = check->site.size;
    if (size == 4 && (is_in_framework_atomic(routine->twin->source, access->location) ||
                      is_in_ordered_swap(ssa, access, check)))
        return true;
    if ((size != 4 && (size != 2 || access->form->opcode != PTX_LD)) ||
        !(access->form->effects & FX_ORDER) || ptx_form_has(access->form, "volatile"))
        return false;
    if (!ssa->flow->function->is_kernel && check->root.count == 1 &&
        check->root.sources[0]->is_loose)
        return true; /* without inlining, the mask is applied in another function */
    if (check->variable && ptx_symbol_size(check->variable) % (uint64_t)size)
        return true; /* the compiler may have applied it */
    int64_t offset = check->offset, mask;
    const PtxStatement *masking = ssa_definition(ssa_peel(ssa, check->address, &offset));
    return ptx_is(masking, PTX_AND) && ssa_constant(ssa, masking, &masking->operands[2], &mask) &&
           mask == -size;
}

static TwinSpace site_space(PtxSpace space) {
    switch (space) {
    case PTX_SPACE_SHARED:
        return TWIN_SHARED;
    case PTX_SPACE_LOCAL:
    case PTX_SPACE_PARAM:
        return TWIN_LOCAL;
    case PTX_SPACE_CONST:
        return TWIN_CONSTANT;
    default:
        return TWIN_GLOBAL;
    }
}

static void describe_plain(const Routine *routine, const PtxStatement *access, Check *check) {
    const PtxForm *form = access->form;
    TwinSite *site = &check->site;
    bool reads = form->effects & FX_READ, writes = form->effects & FX_WRITE;
    site->access = reads && writes ? TWIN_ATOMIC : writes ? TWIN_WRITE : TWIN_READ;
    site->size = (uint8_t)ptx_form_bytes(form);
    site->alignment = site->size;
    find_used_bytes(routine->origins->ssa, access, site);
    check->is_around_small = is_word_around_small_atomic(routine, access, check);
    if (check->is_around_small)
        site->end_used = 1;
}

static void describe_touch(const Touch *touch, TwinSite *site) {
    site->access = (uint8_t)touch->access;
    site->has_length = !touch->size;
    site->size = site->end_used = (uint8_t)(site->has_length ? 1 : touch->size);
    site->alignment = (uint8_t)touch->alignment;
}

static void describe(const Routine *routine, const PtxStatement *access, Check *check) {
    TwinSite *site = &check->site;
    if (check->touch) {
        describe_touch(check->touch, site);
        access = check->touch->instruction;
    } else {
        describe_plain(routine, access, check);
    }
    site->space = site_space(check->variable ? check->variable->space : check->space);
    site->dynamic_shared = check->variable && !ptx_symbol_size(check->variable);
    site->root = TWIN_NONE;
    site->ptx_line = access->line;
}

/* The program's accesses by line and form, since earlier steps may have changed their operands.
 * Two that have both in common cannot be told apart. */
static const PtxStatement ambiguous;

static void **original_slot(Arena *arena, Map *originals, const PtxStatement *statement) {
    const uintptr_t key[] = {statement->line, (uintptr_t)statement->form};
    return map_slot(arena, originals, key, sizeof key);
}

static void quote_instructions(const Routine *routine) {
    Arena *arena = routine->twin->arena;
    Map originals = {0};
    PTX_EACH_STATEMENT (statement, routine->original) {
        if (statement->kind == PTX_INSTRUCTION && address_operand(statement)) {
            void **slot = original_slot(arena, &originals, statement);
            *slot = *slot ? (void *)&ambiguous : statement;
        }
    }
    Text *text = routine->twin->scratch;
    VEC_EACH (each, routine->checks) {
        Check *check = *each;
        const PtxStatement *access = check->touch ? check->touch->instruction : check->marker->next;
        const PtxStatement *original = *original_slot(arena, &originals, access);
        text->length = 0;
        if (original && original != &ambiguous)
            ptx_write_instruction(text, routine->original, original);
        else
            ptx_write_instruction(text, routine->function, access);
        check->ptx_text = arena_string(arena, text->bytes, text->length);
    }
}

/* A variable's address is aligned as declared, and an argument's is tested by the host. */
static bool is_aligned(const Twin *twin, const Check *check) {
    const Root *root = &check->root;
    uint32_t alignment = check->site.alignment;
    if (alignment == 1)
        return true;
    if (root->count != 1 || root->zeros < (uint32_t)__builtin_ctz(alignment))
        return false;
    return check->variable ? ptx_symbol_alignment(check->variable) >= alignment
                           : root->words && !twin->options.general;
}

static void place_marker(const Routine *routine, PtxStatement *access, const PtxOperand *address,
                         Check *check) {
    PtxBuilder builder = routine_builder(routine, access);
    PtxOperand operands[MARKER_OPERANDS] = {accesses_base(&builder, address, check->space)};
    if (check->touch)
        operands[MARKER_LENGTH] = access->operands[TOUCH_LENGTH];
    check->marker = ptx_emit(&builder, &marker_form, operands, MARKER_OPERANDS);
    check->marker->guard = access->guard;
}

static void add_check(Routine *routine, PtxStatement *access, const PtxOperand *address) {
    Twin *twin = routine->twin;
    const Touch *touch = accesses_touch(access);
    bool in_cluster = access->form->space == PTX_SPACE_CLUSTER;
    Check *check = ARENA_NEW(twin->arena, Check);
    *check = (Check){.offset = address->value,
                     .space = in_cluster ? PTX_SPACE_SHARED : access->form->space,
                     .in_cluster = in_cluster,
                     .location = (touch ? touch->instruction : access)->location,
                     .touch = touch,
                     .block = routine->origins->ssa->statements[access->id].block,
                     .root = origin_root(origin_of_operand(routine->origins, access, address)),
                     .address = ssa_use(routine->origins->ssa, access, &address->items[0]),
                     .needs_bounds = true};
    check->in_window = check->space == PTX_SPACE_SHARED || check->space == PTX_SPACE_LOCAL ||
                       check->space == PTX_SPACE_PARAM ||
                       (check->space == PTX_SPACE_CONST && twin->options.mirror_constants);
    if (twin->source->debug && check->space == PTX_SPACE_SHARED && !check->root.count)
        check->root = short_address_root(routine->origins, check->address);
    const char *gap = roots_settle(twin, check);
    if (!gap && check->space == PTX_SPACE_PARAM && !check->variable)
        gap = "arrays in by-value parameters";
    uint32_t bits = check->address ? check->address->bits : 64;
    if (bits != 64 && (bits != 32 || check->space <= PTX_SPACE_GLOBAL))
        gap = "addresses in narrow registers";
    if (gap) {
        sites_note_gap(twin, gap);
        return;
    }
    describe(routine, access, check);
    check->needs_alignment = !is_aligned(twin, check);
    place_marker(routine, access, address, check);
    VEC_PUSH(twin->arena, routine->checks, check);
}

void checks_collect(Routine *routine) {
    const PtxStatement *touched = NULL;
    VEC_EACH (block, routine->origins->ssa->flow->blocks) {
        FLOW_EACH_STATEMENT (statement, *block) {
            const PtxOperand *address = address_operand(statement);
            if (accesses_touch(statement)) {
                touched = accesses_touch(statement)->instruction;
                add_check(routine, statement, address);
                ptx_remove(routine->function, statement);
                continue;
            }
            if (touched) { /* what stands between a touch and its instruction is ours */
                touched = statement == touched ? NULL : touched;
                continue;
            }
            if (statement->kind != PTX_INSTRUCTION ||
                !(statement->form->effects & (FX_READ | FX_WRITE)) ||
                (!address && statement->form->opcode != PTX_WGMMA))
                continue;
            if (is_plain_access(statement->form) ||
                indexes_parameter(routine->origins->ssa, statement, address))
                add_check(routine, statement, address);
            else if (!goes_through_handle(statement->form, address))
                note_unchecked(routine, statement, address);
        }
    }
    quote_instructions(routine);
}
