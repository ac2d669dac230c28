/* The state of a walk through a kernel. It takes all paths at once, and merges them at joins. */
#ifndef WARPSAN_CHECK_DEVICE_WALK_H
#define WARPSAN_CHECK_DEVICE_WALK_H

#include "check/device/trace.h"
#include "check/terms/machine.h"
#include "prove/reduce/nodes.h"
#include "prove/reduce/order.h"

/* A function, prepared once. */
typedef struct Body {
    Unit *unit;
    PtxFunction *function;
    const Ssa *ssa;
    Order order;
    bool is_ordered;
    bool is_math; /* of the toolkit's floating-point library */
    /* What each integer instruction computes. Node n stands for value n itself. */
    Problem problem;
    uint32_t *result_nodes;        /* by value id; PROOF_NONE if it is not followed */
    bool *outlives;                /* by value id: it is used after its loop */
    const DebugVariable **holds;   /* by register; NULL if it holds no variable */
    const PtxLocation **locations; /* by statement id */
    DebugLocals locals;
} Body;

/* The conditions under which a thread gets somewhere, as a chain. Each branch divides a weight at
 * random, so paths whose weights add up to that of their common start are all of its ways on. */
typedef struct Path {
    const struct Path *parent;
    Term *last, *all;
    uint64_t weight;
    uint32_t depth;
} Path;

/* Bytes of a thread's own memory, or a register that depends on the path (of size 1). */
struct Slot {
    uint32_t home, offset, size;
    Term *value;
};

typedef struct State {
    const Path *path;
    Slots slots; /* in order, and apart */
} State;

/* One call of a function. Its registers have the place `home`, and what it owns has later ones. */
typedef struct Activation {
    const struct Activation *caller;
    const Body *body;
    const Site *site; /* of the call */
    uint32_t home;
    Term **values;
    Map objects;               /* by symbol, and by offset in the depot */
    const Object *last_result; /* of a call that it made; dead by the next */
} Activation;

typedef struct Walk {
    Trace *trace;
    Terms *terms;
    Arena *arena;
    Import *import;
    const CheckLaunch *launch;
    Activation *call;
    Map objects, sites, loads, packs, pointers, named;
    uint32_t homes;
    uint32_t epoch;  /* loads of one address in one epoch give one value */
    uint32_t probes; /* loops that are being walked only to learn their steps */
    uint32_t blurs;  /* how often a known value was lost to a local index that is not fixed */
    uint64_t random;
    int64_t steps_left;
} Walk;

enum { WALK_STEPS = 1500000, WALK_ALIGNMENT = 256 /* of every object */ };

/* Where a thread leaves some blocks for the one at `place` in Body.order, or returns if that is
 * the number of blocks. */
typedef struct Exit {
    uint32_t place;
    State *state;
} Exit;
typedef VEC(Exit) Exits;

/* One pass through a function's blocks, or a loop's. */
typedef struct Pass {
    uint32_t first, end;
    State **waiting; /* by place from `first` */
    State *again;    /* of those that go round once more, or NULL */
    Exits exits;
} Pass;

/* unit.c */
const Body *unit_body(Unit *unit, const PtxFunction *function);
/* What a symbol stands for once the units are linked. Moves `unit` to the one that has that. */
const PtxSymbol *unit_resolve(const Units *units, Unit **unit, const PtxSymbol *symbol);

/* state.c */
const Path *path_extend(Walk *walk, const Path *path, Term *condition, uint64_t weight);
uint64_t path_share(Walk *walk);
Term *path_since(Walk *walk, const Path *path, const Path *start);
State *walk_copy(Walk *walk, const State *state);
State *walk_split(Walk *walk, State **state, Term *condition); /* either may become NULL */
State *walk_unite(Walk *walk, State *a, State *b);             /* either may be NULL */
uint32_t slots_find(const Slots *slots, uint32_t home,
                    uint32_t offset); /* the first to end later */
Slot *slots_exact(const Slots *slots, uint32_t home, uint32_t offset, uint32_t size);
void slots_erase(Slots *slots, uint32_t home, uint32_t offset, uint32_t end);
void slots_put(Walk *walk, Slots *slots, Slot slot);

/* blocks.c */
Pass walk_pass(Walk *walk, uint32_t first, uint32_t end, State *state);
void exits_add(Walk *walk, Exits *exits, Exit exit);

/* loops.c */
Exits walk_loop(Walk *walk, uint32_t header, State *state);

/* instructions.c */
Term *walk_value(Walk *walk, const State *state, const Value *value);
Term *walk_operand(Walk *walk, const State *state, const PtxStatement *statement,
                   const PtxOperand *operand);
bool walk_is_depot(const Walk *walk, const PtxOperand *operand); /* the register of its address */
Term *walk_guard(Walk *walk, const State *state, const PtxStatement *statement);
void walk_define(Walk *walk, State *state, const Value *value, Term *term);
Term *walk_unknown(Walk *walk, const char *about, uint32_t doubts, uint32_t bits);
State *walk_instruction(Walk *walk, State *state, const PtxStatement *statement);

/* objects.c */
Object *object_new(Walk *walk, ReportSpace space, const char *name, Term *size);
Object *object_of_symbol(Walk *walk, const PtxSymbol *symbol);
Object *object_in_depot(Walk *walk, const Object *depot, uint64_t offset);
void object_bind(Walk *walk, const PtxSymbol *symbol, Object *object);
Slots object_contents(Walk *walk, const CheckFields *fields, uint32_t argument);

/* pointers.c */
Term *pointer_tag(Walk *walk, Pointer pointer);
Term *pointer_name(Walk *walk, Term *address, const char *name, bool is_member);
/* Adds a copy of the access for each object that the address may lead to. */
void pointer_resolve(Walk *walk, Access access, Term *address, Accesses *found);

/* memory.c */
void memory_note(Walk *walk, const State *state, const PtxStatement *statement, Access access);
/* Returns whether it gave the results their values. */
bool memory_instruction(Walk *walk, State *state, const PtxStatement *statement);

/* calls.c */
Site *walk_site(Walk *walk, const PtxStatement *statement);
State *walk_call(Walk *walk, State *state, const PtxStatement *statement);

#endif
