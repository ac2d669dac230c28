/* Integers and conditions over them, in which the host's and the kernel's arithmetic meet.
 *
 * A number is a polynomial over *factors*: symbols, and results of what is not a sum or a product.
 * Equal terms are one object, and each knows a range. All live in one arena; make them only inside
 * arena_try. machine.h says how they stand for numbers that wrap. */
#ifndef WARPSAN_CHECK_TERMS_TERMS_H
#define WARPSAN_CHECK_TERMS_TERMS_H

#include "base/map.h"
#include "base/vec.h"

typedef __int128 Wide;

#define WIDE_BIT(place) ((Wide)1 << (place))
#define TERM_ENDLESS WIDE_BIT(100) /* as an end of a range, it stands for no end */

typedef enum TermOp {
    TERM_SUM, /* a constant is a sum with no addends */
    TERM_SYMBOL,
    TERM_PRODUCT,  /* of a factor and a product or factor, in order of id */
    TERM_QUOTIENT, /* these two round down, or to zero if `number` is 1; x / 0 is 0 */
    TERM_REMAINDER,
    TERM_SELECT, /* the first input if the third holds, and else the second */
    TERM_AND,    /* of bits; neither input is negative */
    TERM_ALIAS,  /* the first input with a better range. Modulo 2^number it equals the second. */
    TERM_TRUE,   /* from here on, conditions */
    TERM_NOT,
    TERM_BOTH,
    TERM_NOT_NEGATIVE,
    TERM_IS_ZERO,
} TermOp;

/* What a term depends on. */
typedef enum TermTrait {
    TERM_DATA = 1 << 0, /* values in memory */
    TERM_DEVICE_GUESS = 1 << 1,
    TERM_HOST_GUESS = 1 << 2,
    TERM_DOUBTS = TERM_DATA | TERM_DEVICE_GUESS | TERM_HOST_GUESS,
    TERM_VARIES = 1 << 3,  /* between threads, blocks or iterations */
    TERM_ADDRESS = 1 << 4, /* where an object lies */
    TERM_TAG = 1 << 5,     /* a symbol that is 0, and marks the pointers that it is added to */
    TERM_COUNTER = 1 << 6, /* the iteration of a loop */
    TERM_RUNTIME = 1 << 7, /* the address of memory that the CUDA runtime keeps for itself */
} TermTrait;

typedef struct Term Term;
typedef VEC(Term *) TermList;

typedef struct Addend {
    Wide times;
    Term *factor;
} Addend;

struct Term {
    TermOp op;
    uint32_t id, traits;
    uint32_t last_made; /* the Terms.count when it was last asked for */
    uint32_t newest;    /* the id of the last symbol in it that varies */
    Term *inputs[3];
    Wide number;
    Wide constant; /* with the addends; a factor has itself as its only one */
    const Addend *addends;
    uint32_t count;
    Wide low, high;
    Term *definition; /* free for whoever keeps what term_definition gives */

    /* Of a symbol. */
    const char *about;
    void *owner;
    Term *fact;          /* a condition that holds, or NULL */
    uint32_t fact_since; /* the Terms.count from which it does */
};

/* A number that was taken to fit its type, or a divisor that was taken not to be 0. */
typedef struct TermPremise {
    Term *number, *holds;
    Term *where;
} TermPremise;

typedef struct Terms {
    Arena *arena;
    Map known;
    uint32_t count; /* also serves as a clock */
    bool wraps;     /* follow every wrap, and make no premises */
    Term *where;    /* the condition of the code at hand, or NULL to note no premises */
    VEC(TermPremise) premises;
} Terms;

static inline bool term_is_constant(const Term *term) {
    return term->op == TERM_SUM && !term->count;
}

static inline bool term_is_condition(const Term *term) {
    return term->op >= TERM_TRUE;
}

static inline bool term_is_false(const Term *term) {
    return term->op == TERM_NOT && term->inputs[0]->op == TERM_TRUE;
}

static inline Wide wide_min(Wide a, Wide b) {
    return a < b ? a : b;
}

static inline Wide wide_max(Wide a, Wide b) {
    return a > b ? a : b;
}

static inline Wide wide_abs(Wide a) {
    return a < 0 ? -a : a;
}

static inline Wide wide_floor(Wide a, Wide b) {
    return a / b - (a % b != 0 && (a < 0) != (b < 0));
}

/* sums.c */
Wide wide_times(Wide a, Wide b); /* stops at TERM_ENDLESS */
Term *term_intern(Terms *terms, Term wanted);
Term *term_symbol(Terms *terms, const char *about, uint32_t traits, Wide low, Wide high);
Term *term_constant(Terms *terms, Wide value);
Term *term_add_times(Terms *terms, Term *a, Wide times, Term *b);
Term *term_add(Terms *terms, Term *a, Term *b);
Term *term_subtract(Terms *terms, Term *a, Term *b);
Term *term_plus(Terms *terms, Term *a, Wide constant);
Term *term_scale(Terms *terms, Term *a, Wide times);
Term *term_multiply(Terms *terms, Term *a, Term *b);
Term *term_without(Terms *terms, Term *a, uint32_t traits);    /* drops such symbols from a sum */
Term *term_within(Terms *terms, Term *a, Wide low, Wide high); /* which the caller knows */
Wide term_times_of(const Term *sum, const Term *factor);

/* logic.c */
Term *term_truth(Terms *terms, bool value);
Term *term_not(Terms *terms, Term *a);
Term *term_both(Terms *terms, Term *a, Term *b);
Term *term_either(Terms *terms, Term *a, Term *b);
Term *term_implies(Terms *terms, Term *a, Term *b);
Term *term_not_negative(Terms *terms, Term *a);
Term *term_is_zero(Terms *terms, Term *a);
Term *term_at_most(Terms *terms, Term *a, Term *b);
Term *term_less(Terms *terms, Term *a, Term *b);
Term *term_equal(Terms *terms, Term *a, Term *b);
Term *term_between(Terms *terms, Term *a, Wide low, Wide high);
Term *term_select(Terms *terms, Term *condition, Term *a, Term *b); /* numbers or conditions */
void term_conjuncts(Terms *terms, Term *condition, TermList *list);

/* division.c */
Term *term_quotient(Terms *terms, Term *a, Term *b, bool to_zero);
Term *term_remainder(Terms *terms, Term *a, Term *b, bool to_zero);
Term *term_and(Terms *terms, Term *a, Term *b);    /* a may be negative only if b is a constant */
Term *term_definition(Terms *terms, Term *factor); /* what is known of it; NULL for nothing */

/* rewrite.c */
Term *term_replace(Terms *terms, Term *term, Term *symbol, Term *by);
void term_symbols(Terms *terms, Term *term, TermList *list); /* adds those that are not there */
bool term_listed(const TermList *list, const Term *term);

/* A term's value, and the doubts of those symbols that decided it. */
typedef struct TermValue {
    Wide number; /* 0 or 1 for a condition */
    uint32_t doubts;
} TermValue;

/* Values of symbols, and of the terms worked out so far. A symbol with none is as near 0 as it can
 * be. Zero-initialise to get an empty one. Once it is copied, only one of the two may be used. */
typedef struct TermPoint {
    Map values;
} TermPoint;

void term_assign(Terms *terms, TermPoint *point, Term *symbol, Wide value);
TermValue term_evaluate(Terms *terms, TermPoint *point, Term *term);

#endif
