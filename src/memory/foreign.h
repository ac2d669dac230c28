/* The objects whose addresses warpsan did not choose. Each has a record in the shadow map.
 *
 * A freed one is listed only while nothing can get its address without our knowing. After that it
 * is remembered for reports, and never used to accuse. */
#ifndef WARPSAN_MEMORY_FOREIGN_H
#define WARPSAN_MEMORY_FOREIGN_H

#include "memory/heap.h"
#include "memory/objects.h"
#include "memory/shadow.h"

typedef struct Foreign {
    ShadowRecord record;
    ObjectKind kind, medium;
    StackId allocated_at, freed_at;
    uint64_t serial;
    const char *name;
    HeapContext *home; /* the context that it goes with, or NULL */
    void *owner;       /* its pool, graph or module */
    uint64_t alias;    /* of host memory, the device's address for it, if that is another */
    bool unlisted;     /* it is not an allocation of its own, or not yet */
    bool of_module;    /* its owner is a module, which may be part of a library */
    bool space_known;  /* of a variable */
    bool merged;       /* several allocations of a graph have these addresses in turn */

    struct {
        uint64_t base, size;
        bool hinted; /* the program chose the place, perhaps to extend another */
    } reservation;

    ShadowId id;
    struct Foreign *previous, *next; /* of its kind */
} Foreign;

/* This is the heap's lock. A Foreign is valid while that is held, which all below need. */
void foreign_lock(void);
void foreign_unlock(void);

/* Copies the model, gives it a serial number if it has none, and removes whatever it overlaps,
 * since the driver has evidently taken that back. NULL when memory runs out. */
Foreign *foreign_add(const Foreign *model);

/* Call after changing the record's flags or `died`. */
void foreign_update(Foreign *object);

/* The first also remembers it, as freed by that stack if it was not yet. */
void foreign_release(Foreign *object, StackId stack);
void foreign_remove(Foreign *object);

/* Releases the object that stands at the device's address for this one, if there is one. */
void foreign_release_alias(const Foreign *object, StackId stack);

/* Redzones count. */
Foreign *foreign_at(uint64_t address);
Foreign *foreign_first_in(uint64_t start, uint64_t end);

/* NULL if it has been removed since. */
Foreign *foreign_again(uint64_t base, uint64_t serial);

Foreign *foreign_first_of(ObjectKind kind);
Object foreign_describe(const Foreign *object);

/* The latest released object that held the address, and that starts there if `is_base`. */
bool foreign_recall(uint64_t address, bool is_base, Object *object);

#endif
