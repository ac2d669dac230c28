/* The list of what a function has to check. */
#ifndef WARPSAN_INSTRUMENT_CHECKS_H
#define WARPSAN_INSTRUMENT_CHECKS_H

#include "abi/twin.h"
#include "analysis/origin.h"

typedef struct Routine Routine;
typedef struct Touch Touch;

typedef enum BoundsKind {
    BOUNDS_ARGUMENT, /* in the launch block */
    BOUNDS_VARIABLE, /* a symbol and its size */
    BOUNDS_CARRIED,  /* in registers */
} BoundsKind;

/* The operands of a marker. The base and size are only there for carried bounds, the length
 * only for a site that has one, and the offset only once emit/offsets.h has found it. */
enum { MARKER_ADDRESS, MARKER_BASE, MARKER_SIZE, MARKER_LENGTH, MARKER_OFFSET, MARKER_OPERANDS };

/* One access that has to be checked.
 *
 * Until its code is emitted, a check is a marker: a pseudo-instruction just before the access, with
 * the same guard. That way the analyses see what the check reads, and copying code copies it. */
typedef struct Check {
    PtxStatement *marker; /* NULL once the check is dropped */
    int64_t offset;       /* added to the marker's address */
    PtxSpace space;       /* as the instruction has it */
    bool in_window;       /* the hardware ignores the upper half of the address */
    bool in_cluster;      /* a shared address that may be in another block's copy of the object */
    TwinSite site;        /* without its strings and frame */
    const char *ptx_text;
    const PtxLocation *location;
    const Touch *touch; /* NULL for a plain access, which follows its marker directly */
    PtxOperand verdict; /* of a touch: a predicate to clear if it is bad and the program goes on */

    Root root;
    const Block *block; /* in Routine.origins */
    Value *address;     /* likewise; NULL for a symbol */
    BoundsKind kind;
    const PtxSymbol *variable;
    TwinIndexing indexing; /* of the index that is the marker's offset, if it is one */

    bool needs_bounds, needs_alignment;
    bool is_around_small; /* the word around a small atomic, which may start before the object */
    bool is_final;        /* failing the fast test is a fault, with no second opinion */
    bool is_hoisted;      /* its loop runs without it if one test before the loop passes */
    /* An earlier check that does its work, and that the access must stay behind; or NULL. */
    const struct Check *covered_by;
} Check;

void checks_collect(Routine *routine);
void check_drop(Routine *routine, Check *check);
bool check_is_marker(const PtxStatement *statement);
bool check_same_object(const Check *a, const Check *b);
Check **checks_by_id(const Routine *routine, const Ssa *ssa); /* by their markers' ids */

#endif
