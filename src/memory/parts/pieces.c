#include "memory/parts/pieces.h"

#include <stdlib.h>

enum { BATCH = 256, HINT_BITS = 9 };

Parts parts;

/* Pieces are used again and never freed, so that a declaration seldom calls malloc. */
static Piece *spares;
static size_t spare_count;

/* Pools return to the same few addresses. Guesses at their pieces in the top level spare a descent,
 * which misses the cache at most steps. */
static Piece **hint_for(uint64_t address) {
    static Piece *hints[1 << HINT_BITS];
    return &hints[address * UINT64_C(0x9e3779b97f4a7c15) >> (64 - HINT_BITS)];
}

static void give(Piece *piece) {
    piece->is_top = false;
    piece->higher = spares;
    spares = piece;
    spare_count++;
}

bool pieces_reserve(unsigned count) {
    Piece *batch = spare_count < count ? calloc(BATCH, sizeof *batch) : NULL;
    for (size_t i = 0; batch && i < BATCH; i++)
        give(&batch[i]);
    return spare_count >= count;
}

static uint32_t next_priority(void) {
    static uint64_t state;
    state = state * UINT64_C(6364136223846793005) + 1;
    return (uint32_t)(state >> 33);
}

static Piece **toward(Piece *from, uint64_t start) {
    return start < from->start ? &from->lower : &from->higher;
}

Piece *pieces_insert(Piece **level, uint64_t start, uint64_t end, const Part *part) {
    Piece *piece = spares;
    spares = piece->higher;
    spare_count--;
    *piece = (Piece){.start = start, .end = end, .priority = next_priority(), .part = *part};
    piece->is_top = level == &parts.top;
    *hint_for(start) = piece;
    while (*level && (*level)->priority > piece->priority)
        level = toward(*level, start);
    Piece **lower = &piece->lower, **higher = &piece->higher;
    for (Piece *rest = *level; rest;) {
        if (rest->start < start) {
            *lower = rest;
            lower = &rest->higher;
            rest = *lower;
        } else {
            *higher = rest;
            higher = &rest->lower;
            rest = *higher;
        }
    }
    *lower = *higher = NULL;
    *level = piece;
    publish_later(piece);
    return piece;
}

void pieces_delete(Piece **level, Piece *piece) {
    publish_never(piece);
    while (*level != piece)
        level = toward(*level, piece->start);
    Piece *lower = piece->lower, *higher = piece->higher;
    while (lower && higher) {
        if (lower->priority > higher->priority) {
            *level = lower;
            level = &lower->higher;
            lower = *level;
        } else {
            *level = higher;
            level = &higher->lower;
            higher = *level;
        }
    }
    *level = lower ?: higher;
    give(piece);
}

Piece *pieces_first_in(Piece *level, uint64_t start, uint64_t end) {
    if (start >= end)
        return NULL;
    Piece **hint = hint_for(start), *first = *hint;
    if (level == parts.top && first && first->is_top && first->start <= start && start < first->end)
        return first;
    first = NULL;
    while (level) {
        if (level->end <= start) {
            level = level->higher;
            continue;
        }
        first = level;
        level = level->start > start ? level->lower : NULL;
    }
    if (!first || first->start >= end)
        return NULL;
    return *hint = first;
}

Piece *pieces_innermost(uint64_t address) {
    Piece *piece = pieces_at(parts.top, address);
    for (Piece *inner; piece && (inner = pieces_at(piece->inner, address));)
        piece = inner;
    return piece;
}
