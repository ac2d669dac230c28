/* Where each address comes from.
 *
 * PTX has no pointer type, so every value that could be a pointer when it enters the function is a
 * source, and every other value is a sum of sources and a rest. That makes p + (q - p) come from
 * q. Where the sum does not settle which source is the pointer, the run decides. */
#ifndef WARPSAN_ANALYSIS_ORIGIN_H
#define WARPSAN_ANALYSIS_ORIGIN_H

#include "analysis/ssa.h"

enum { ORIGIN_MAX_TERMS = 4, ORIGIN_MAX_WORDS = 64 };

typedef enum SourceKind {
    SOURCE_ARGUMENT,  /* eight bytes of a kernel's parameter */
    SOURCE_SYMBOL,    /* the address of a variable */
    SOURCE_PARAMETER, /* eight bytes of a function's parameter */
    SOURCE_RESULT,    /* eight bytes of what a call returned */
    SOURCE_LOADED,    /* any other 64-bit value that was not computed from others */
    SOURCE_DERIVED,   /* from alloca, mapa or narrowing, whose operands tell its bounds */
    SOURCE_MERGE,     /* a phi or selp whose inputs have different sources */
} SourceKind;

typedef struct Source {
    uint32_t id;
    SourceKind kind;
    const PtxSymbol *symbol;  /* the variable, parameter or result */
    int64_t offset;           /* within that parameter or result */
    const PtxStatement *call; /* of a result */
    const Value *value;       /* of a result, a merge, or a loaded or derived value */
    uint64_t words;           /* the arguments that it may be: bit n is Origins.words[n] */
    bool is_pointer;          /* the code uses it as an address */
    bool is_foreign;          /* it may be something other than an argument */
    bool is_loose;            /* it may be something other than an argument or a sized variable */
} Source;

typedef struct Term {
    Source *source;
    int32_t factor;
} Term;

typedef enum OriginFlag {
    ORIGIN_KNOWN = 1 << 0,
    ORIGIN_IN_WINDOW = 1 << 1,      /* in shared, local or constant memory: 32 bits can hold it */
    ORIGIN_HAS_ADDEND = 1 << 2,     /* the rest holds an unscaled source */
    ORIGIN_FOREIGN_ADDEND = 1 << 3, /* and that is no argument */
    ORIGIN_HAS_DIFFERENCE = 1 << 4, /* the rest holds a difference of sources */
    ORIGIN_TAINTED = 1 << 5,        /* the rest may well lead to another object */
    ORIGIN_HIDES_SOURCE = 1 << 6,   /* the rest was made from some source */
} OriginFlag;

typedef struct Origin {
    Term terms[ORIGIN_MAX_TERMS]; /* in order of source id */
    uint8_t count;
    uint8_t zeros; /* low bits of the rest that are known to be 0 */
    uint8_t flags;
    uint64_t suspects;   /* arguments that went into the rest */
    uint64_t subtracted; /* those of them that were taken from a foreign source */
} Origin;

typedef struct Origins {
    const Ssa *ssa;
    Origin *of; /* by value id */
    VEC(Source *) sources;
    VEC(Source *) words;
    Source **by_value; /* the source that a value is, if any */
    Map by_place;
} Origins;

/* The object that an address must stay in. */
typedef struct Root {
    const Source *sources[ORIGIN_MAX_TERMS]; /* it is the one of these that names an object */
    uint32_t count;
    uint64_t words;    /* not 0 if all the sources are arguments: then the host can choose */
    uint64_t suspects; /* arguments that must not name another object */
    uint32_t zeros;    /* the address is aligned to 2^zeros if its sources are */
    bool is_weak;      /* only a guess: the address may rightly land in another object */
    bool may_be_null;  /* a null source cannot be the start of a valid address */
} Root;

Origins *origins_build(Arena *arena, const Ssa *ssa);
Origin origin_of_operand(const Origins *origins, const PtxStatement *statement,
                         const PtxOperand *operand);
Root origin_root(Origin origin);

/* Whether a function can tell where a symbol starts and ends. */
bool origin_can_bound(const PtxFunction *function, const PtxSymbol *variable);

/* A copy of a pointer that is held to fewer bytes. Operands: result, pointer, number of bytes. */
extern const PtxForm origin_narrowing;

/* The .param variable that an address operand names, and the offset in it; NULL if not constant. */
const PtxSymbol *origin_param_place(const Ssa *ssa, const PtxStatement *statement,
                                    const PtxOperand *address, int64_t *offset);

/* The algebra, in origin_algebra.c. */
Origin origin_of_source(Source *source);
Origin origin_of_number(uint32_t zeros);
Origin origin_add(Origin a, Origin b, int32_t sign_of_b);
Origin origin_dissolve(Origin origin); /* moves every term into the rest */
bool origin_same_terms(const Origin *a, const Origin *b);
/* Adds what is known of another's rest. Returns whether that changed anything. */
bool origin_absorb(Origin *origin, const Origin *other);

#endif
