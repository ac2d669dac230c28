/* A hash table from nonzero words to pointers, whose entries can be removed. It has no lock.
 * Zero-initialise to get an empty one. */
#ifndef WARPSAN_LAUNCH_INDEX_H
#define WARPSAN_LAUNCH_INDEX_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct IndexEntry {
    uintptr_t key;
    void *value;
} IndexEntry;

typedef struct Index {
    IndexEntry *entries;
    size_t count, capacity;
} Index;

void *index_get(const Index *index, uintptr_t key);

/* Fails only for a new key, when memory runs out. */
bool index_put(Index *index, uintptr_t key, void *value);

/* Does nothing unless the key has this value: the driver reuses its handles. */
void index_remove(Index *index, uintptr_t key, const void *value);

#endif
