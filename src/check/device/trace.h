/* Follows one launch through its kernel and all that it calls, for any thread, and gives each
 * access as terms. The PTX is that of `nvcc -G`, whose loops and variables are the source's. */
#ifndef WARPSAN_CHECK_DEVICE_TRACE_H
#define WARPSAN_CHECK_DEVICE_TRACE_H

#include "analysis/debug.h"
#include "check/results.h"
#include "check/terms/import.h"

/* A module, with what has been worked out about its functions. It serves many launches. */
typedef struct Unit {
    Arena *arena;
    PtxModule *module;
    Debug *debug;
    Map bodies;
} Unit;
typedef VEC(Unit) Units; /* those with no device code have no module */

typedef struct Slot Slot;
typedef VEC(Slot) Slots;

/* An allocation or a variable. */
typedef struct Object {
    ReportSpace space;
    const char *name;
    bool is_dynamic_shared;
    bool is_argument; /* a parameter of the kernel */
    Term *address, *size;
    const CheckTarget *target; /* of an allocation, one of those that lead to it */
    /* A thread's own memory has its contents followed: at `home_offset` in the place `home`. */
    uint32_t home, home_offset;
    Slots contents; /* of memory that no thread can change, as far as they are known */
} Object;

/* How a pointer came to be: as an argument, or as a variable that the kernel points into an object
 * at the same place for all threads. Pointers that derive from it carry its tag. */
typedef struct Pointer {
    const Object *object;
    const char *name;
    Term *start;                    /* its offset in the object */
    const struct Pointer *argument; /* itself, or the one it was made from, or NULL */
    const CheckTarget *target;      /* these two are an argument's */
    uint32_t number;                /* from 1; 0 in a variable that the host wrote */
} Pointer;

/* An instruction, reached through certain calls. */
typedef struct Site {
    const struct Site *caller;
    const PtxModule *module;
    const PtxFunction *function;
    const PtxStatement *statement;
    const PtxLocation *location;
} Site;

/* A site has several if its loop was unrolled, or if its pointer may lead to several objects. */
typedef struct Access {
    Site *site;
    ReportAccess kind;
    ReportSpace space;
    uint32_t size;
    uint32_t time;          /* Terms.count */
    Term *where;            /* the condition under which a thread makes it */
    const Object *object;   /* NULL if the pointer is null or not known */
    const Pointer *pointer; /* or NULL */
    Term *offset;           /* with no object, the address */
    const char *unknown;    /* why there is no object, unless the pointer is null */
} Access;
typedef VEC(Access) Accesses;

typedef struct Named {
    const char *name;
    Term *term;
} Named;

typedef struct Trace {
    const Units *units;
    Unit *unit; /* the kernel's */
    const PtxFunction *kernel;
    Term *grid[3], *block[3], *cluster[3], *shared_size; /* the grid and a cluster count blocks */
    Term *block_index[3], *thread_index[3];
    Accesses accesses;
    VEC(Named) names; /* the integer variables of the source, as they were met */
    CheckGaps gaps;
} Trace;

/* Whether the two compilers mean the same function or variable. */
bool unit_is_same_name(Arena *arena, const char *clangs, const char *nvccs);

/* Finds a kernel by the name that clang gives it. NULL if the unit has none such. */
const PtxFunction *unit_find_kernel(const Unit *unit, const char *name);

/* `trace` comes with its units, kernel and shape. All else is made in the arena of the terms. */
void trace_launch(Trace *trace, Import *import, const CheckLaunch *launch);

ReportSpace trace_space(const CheckAllocation *allocation);

#endif
