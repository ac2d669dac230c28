/* Sums of sources, and the root that a sum stands for. */
#include "analysis/origin.h"

enum { MAX_FACTOR = 1 << 10 };

static void keep_zeros(Origin *origin, uint32_t zeros) {
    if (zeros < origin->zeros)
        origin->zeros = (uint8_t)zeros;
}

static uint32_t source_zeros(const Source *source) {
    bool is_variable = source->kind == SOURCE_SYMBOL && !source->symbol->function;
    return is_variable ? (uint32_t)__builtin_ctz(ptx_symbol_alignment(source->symbol)) : 0;
}

Origin origin_of_number(uint32_t zeros) {
    return (Origin){.zeros = (uint8_t)(zeros < 64 ? zeros : 64), .flags = ORIGIN_KNOWN};
}

Origin origin_of_source(Source *source) {
    Origin origin = origin_of_number(64);
    origin.terms[origin.count++] = (Term){source, 1};
    if ((source->kind == SOURCE_SYMBOL && source->symbol->space != PTX_SPACE_GLOBAL) ||
        (source->kind == SOURCE_DERIVED && source->value->statement->form != &origin_narrowing))
        origin.flags |= ORIGIN_IN_WINDOW;
    return origin;
}

bool origin_absorb(Origin *origin, const Origin *other) {
    bool changes = other->flags & ~origin->flags || other->suspects & ~origin->suspects ||
                   other->subtracted & ~origin->subtracted || other->zeros < origin->zeros;
    origin->flags |= other->flags;
    origin->suspects |= other->suspects;
    origin->subtracted |= other->subtracted;
    keep_zeros(origin, other->zeros);
    return changes;
}

bool origin_same_terms(const Origin *a, const Origin *b) {
    for (uint32_t i = 0; i < a->count && i < b->count; i++)
        if (a->terms[i].source != b->terms[i].source || a->terms[i].factor != b->terms[i].factor)
            return false;
    return a->count == b->count;
}

static bool has_negative_term(const Origin *origin) {
    for (uint32_t i = 0; i < origin->count; i++)
        if (origin->terms[i].factor < 0)
            return true;
    return false;
}

static void move_to_rest(Origin *origin, const Source *source) {
    origin->suspects |= source->words;
    origin->flags |= ORIGIN_HIDES_SOURCE;
    keep_zeros(origin, source_zeros(source));
}

/* The distance between two objects, added to one of them, leads to the other. */
static void note_difference(Origin *origin) {
    bool has_positive = false, has_foreign_positive = false;
    for (uint32_t i = 0; i < origin->count; i++) {
        has_positive |= origin->terms[i].factor > 0;
        has_foreign_positive |= origin->terms[i].factor > 0 && origin->terms[i].source->is_foreign;
    }
    for (uint32_t i = 0; has_positive && i < origin->count; i++) {
        const Source *source = origin->terms[i].source;
        if (origin->terms[i].factor > 0)
            continue;
        origin->flags |= ORIGIN_HAS_DIFFERENCE;
        if (source->kind == SOURCE_SYMBOL)
            origin->flags |= ORIGIN_TAINTED;
        if (has_foreign_positive)
            origin->subtracted |= source->words;
    }
}

Origin origin_dissolve(Origin origin) {
    note_difference(&origin);
    for (uint32_t i = 0; i < origin.count; i++)
        move_to_rest(&origin, origin.terms[i].source);
    origin.count = 0;
    origin.flags &= (uint8_t)~ORIGIN_IN_WINDOW;
    return origin;
}

/* Beside a known pointer the other terms are offsets. Dropping them keeps `p += pitch` in a loop
 * from looking like a new pointer in every iteration. */
static void drop_offsets(Origin *origin) {
    uint32_t pointers = 0;
    Term pointer = {0};
    for (uint32_t i = 0; i < origin->count; i++) {
        if (origin->terms[i].source->is_pointer) {
            pointer = origin->terms[i];
            pointers++;
        }
    }
    if (pointers != 1 || pointer.factor != 1 || has_negative_term(origin))
        return;
    for (uint32_t i = 0; i < origin->count; i++) {
        const Source *source = origin->terms[i].source;
        if (source == pointer.source)
            continue;
        move_to_rest(origin, source);
        origin->flags |= ORIGIN_HAS_ADDEND | (source->is_foreign ? ORIGIN_FOREIGN_ADDEND : 0);
    }
    origin->terms[0] = pointer;
    origin->count = 1;
}

Origin origin_add(Origin a, Origin b, int32_t sign_of_b) {
    Origin sum = a;
    origin_absorb(&sum, &b);
    sum.count = 0;
    for (uint32_t i = 0, j = 0; i < a.count || j < b.count;) {
        uint32_t id_a = i < a.count ? a.terms[i].source->id : UINT32_MAX;
        uint32_t id_b = j < b.count ? b.terms[j].source->id : UINT32_MAX;
        Term term = {id_a <= id_b ? a.terms[i].source : b.terms[j].source, 0};
        term.factor += id_a <= id_b ? a.terms[i++].factor : 0;
        term.factor += id_b <= id_a ? sign_of_b * b.terms[j++].factor : 0;
        if (!term.factor)
            continue;
        if (sum.count < ORIGIN_MAX_TERMS && term.factor < MAX_FACTOR && term.factor > -MAX_FACTOR) {
            sum.terms[sum.count++] = term;
        } else {
            move_to_rest(&sum, term.source);
            sum.flags |= ORIGIN_TAINTED;
        }
    }
    drop_offsets(&sum);
    return sum;
}

/* In x + (q - p), where x is a pointer that we lost track of, q is only part of the index. */
static bool may_be_mere_index(const Origin *origin) {
    int32_t balance = 0;
    for (uint32_t i = 0; i < origin->count; i++)
        balance += origin->terms[i].factor;
    return balance <= 0 && origin->flags & ORIGIN_HIDES_SOURCE;
}

Root origin_root(Origin origin) {
    note_difference(&origin);
    Root root = {0};
    bool is_index = may_be_mere_index(&origin);
    bool has_foreign = origin.flags & ORIGIN_FOREIGN_ADDEND, only_arguments = true;
    uint32_t added = has_foreign;
    for (uint32_t i = 0; i < origin.count; i++) {
        const Source *source = origin.terms[i].source;
        added += origin.terms[i].factor > 0;
        has_foreign |= source->is_foreign;
        if (origin.terms[i].factor != 1) {
            move_to_rest(&origin, source);
            continue;
        }
        root.sources[root.count++] = source;
        root.words |= source->words;
        only_arguments &= source->kind == SOURCE_ARGUMENT;
    }
    bool is_variable = root.count == 1 && root.sources[0]->kind == SOURCE_SYMBOL;
    /* The host sees through differences of arguments. Nobody can for other sources. */
    root.is_weak = !root.count || is_index || origin.flags & ORIGIN_TAINTED ||
                   origin.subtracted & root.words ||
                   (has_negative_term(&origin) && added > 1 && has_foreign) ||
                   (origin.flags & ORIGIN_HAS_DIFFERENCE && !only_arguments && !is_variable);
    root.words = only_arguments ? root.words : 0;
    root.suspects = origin.suspects & ~root.words;
    root.zeros = origin.zeros;
    root.may_be_null = origin.count == 1 && root.count == 1 && root.sources[0]->is_pointer &&
                       !(origin.flags & (ORIGIN_HAS_ADDEND | ORIGIN_HAS_DIFFERENCE));
    return root;
}
