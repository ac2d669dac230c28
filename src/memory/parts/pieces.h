/* What the files of the parts share. A piece is the stretch of addresses that a part still has:
 * all of a live one's, and what was not handed out again of the others'. The pieces of one level
 * do not overlap, and form a treap. The lock of the parts guards all of this. */
#ifndef WARPSAN_MEMORY_PARTS_PIECES_H
#define WARPSAN_MEMORY_PARTS_PIECES_H

#include "memory/parts/parts.h"
#include "memory/shadow.h"

typedef struct Piece {
    uint64_t start, end;
    struct Piece *lower, *higher;
    struct Piece *inner; /* the level of the pools that divide a live part */
    uint32_t priority : 31, is_top : 1;
    ShadowId record; /* 0 unless it is published */
    Part part;
    struct Piece *next_changed, **changed_from; /* the second is NULL outside that list */
} Piece;

typedef struct Parts {
    Piece *top;
    Piece *changed;   /* since they were last published */
    size_t published; /* while there are any, a change needs the heap's lock too */
} Parts;

extern Parts parts;

/* pieces.c. The first makes sure that so many can be inserted. */
bool pieces_reserve(unsigned count);
Piece *pieces_insert(Piece **level, uint64_t start, uint64_t end, const Part *part);
void pieces_delete(Piece **level, Piece *piece); /* which has no inner ones */

/* The lowest piece that reaches into the range, or NULL. */
Piece *pieces_first_in(Piece *level, uint64_t start, uint64_t end);

static inline Piece *pieces_at(Piece *level, uint64_t address) {
    return pieces_first_in(level, address, address + 1);
}

Piece *pieces_innermost(uint64_t address);

/* lock.c. Pass to the second what the first returned. Readers use the other pair. */
bool parts_begin_change(void);
void parts_end_change(bool has_heap_lock);
void parts_lock(void);
void parts_unlock(void);

/* A quick test with no lock. After the second, it holds for the range. */
bool parts_may_hold(uint64_t address);
void parts_cover(uint64_t start, uint64_t end);

/* publish.c. Call the first when a piece's state changes, the second before its addresses do or it
 * gains or loses an inner level, and the third before it goes. */
void publish_later(Piece *piece);
void publish_anew(Piece *piece);
void publish_never(Piece *piece);

/* past.c. Keeps a copy of a part that is about to change or go. */
void past_add(const Part *part);

#endif
