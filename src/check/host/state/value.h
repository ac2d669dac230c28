/* What a register or some memory holds, and the objects that pointers lead to. */
#ifndef WARPSAN_CHECK_HOST_STATE_VALUE_H
#define WARPSAN_CHECK_HOST_STATE_VALUE_H

#include "check/host/algebra/expr.h"

typedef struct Contents Contents;
typedef struct Part Part;

/* A number; a pointer, also one cast to an integer; or a struct or array in registers. */
typedef struct Value {
    Expr bits;             /* for a pointer, the offset in its object. NULL for a struct or void. */
    Expr which;            /* NULL for a number. Else a choice among object ids, 0 for none. */
    const Part *part;      /* of an allocation, that the pointer was derived from */
    struct Value *members; /* of a struct */
    /* A struct has `high` members. For a pointer into an array that is a member, these are the
     * array's offsets, so that a write at an unknown index spares its neighbours; else 0. */
    uint32_t low, high;
} Value;

typedef enum ObjectKind {
    OBJECT_NONE,
    OBJECT_UNKNOWN, /* may be any other object, or null */
    OBJECT_LOCAL,
    OBJECT_GLOBAL,
    OBJECT_HEAP,
    OBJECT_CUDA, /* allocated by the runtime */
    OBJECT_FUNCTION,
    OBJECT_OPAQUE, /* a file, a stream, the arguments' text: only ever itself */
} ObjectKind;

typedef struct Object {
    uint32_t id;
    ObjectKind kind;
    Expr size;         /* NULL if unknown */
    Contents *initial; /* what a state that has not written to it holds */
    int argument;      /* the index in argv whose text it is, or 0 */
    bool is_constant;
    void *source;        /* LLVM's function or global, or the instruction that made it */
    const char *unknown; /* why it is OBJECT_UNKNOWN */
    CheckAllocation *allocation;
    uint32_t name_depth;   /* of the call that named the allocation */
    struct Object *status; /* holds 32 bits: 0 while it is live, else 1 + an index in `frees` */
    VEC(CheckStack) frees;
    VEC(uint32_t) resets; /* the statuses that stand for a reset of the device */
} Object;

/* Owns the objects. What they hold is in each State. */
typedef struct Store {
    Algebra *algebra;
    Arena *arena;
    VEC(Object *) objects;
    uint32_t owners;
    uint64_t cells_made; /* for the limit on work */
    Map answers;         /* symbols for questions that may be asked again */
} Store;

static inline bool object_is_on_device(const Object *object) {
    return object->kind == OBJECT_CUDA && object->allocation->memory == CHECK_DEVICE;
}

typedef struct Referent {
    Object *object;
    Expr when;
} Referent;

enum { MOST_REFERENTS = 32 };

typedef struct Referents {
    Referent items[MOST_REFERENTS];
    uint32_t count;
} Referents;

void store_start(Store *store, Algebra *algebra);
Object *store_add(Store *store, ObjectKind kind, Expr size, Contents *initial);

/* The same symbol each time that the same key is given. */
Expr store_answer(Store *store, const void *const key[3], CheckSymbolKind kind, uint32_t width,
                  const char *origin);

Value value_number(Expr bits);
Value value_pointer(Store *store, const Object *object);
Value value_unknown_pointer(Store *store, CheckSymbolKind contents, const char *reason);
Value value_new_text(Store *store, const char *origin); /* whose characters are inputs */
Value value_moved(Store *store, Value pointer, uint64_t bytes);
Value value_choose(Store *store, Expr condition, Value x, Value y);
bool value_same(Value x, Value y);

/* What a pointer may lead to on `path`: at least one object. */
Referents value_referents(Store *store, Guard path, Value pointer);
Object *value_only_object(Store *store, Guard path, Value pointer); /* or NULL */

/* A number for a pointer, which keeps its alignment and its distance within an object. */
Expr value_address(Store *store, Value value);

#endif
