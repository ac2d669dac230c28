#include "launch/index.h"

#include <stdlib.h>

enum { FIRST_CAPACITY = 64 };

static size_t home(const Index *index, uintptr_t key) {
    return (size_t)(key * UINT64_C(0x9e3779b97f4a7c15) >> 32) & (index->capacity - 1);
}

static IndexEntry *find(const Index *index, uintptr_t key) {
    size_t at = home(index, key);
    while (index->entries[at].key && index->entries[at].key != key)
        at = (at + 1) & (index->capacity - 1);
    return &index->entries[at];
}

void *index_get(const Index *index, uintptr_t key) {
    return index->count ? find(index, key)->value : NULL;
}

static bool grow(Index *index) {
    Index larger = {.count = index->count,
                    .capacity = index->capacity ? 2 * index->capacity : FIRST_CAPACITY};
    larger.entries = calloc(larger.capacity, sizeof *larger.entries);
    if (!larger.entries)
        return false;
    for (size_t i = 0; i < index->capacity; i++)
        if (index->entries[i].key)
            *find(&larger, index->entries[i].key) = index->entries[i];
    free(index->entries);
    *index = larger;
    return true;
}

bool index_put(Index *index, uintptr_t key, void *value) {
    if (!index_get(index, key)) {
        if (2 * index->count >= index->capacity && !grow(index))
            return false;
        index->count++;
    }
    *find(index, key) = (IndexEntry){key, value};
    return true;
}

void index_remove(Index *index, uintptr_t key, const void *value) {
    if (!value || index_get(index, key) != value)
        return;
    size_t mask = index->capacity - 1, hole = (size_t)(find(index, key) - index->entries);
    /* Move back each later entry that the hole would cut off from its home. */
    for (size_t at = (hole + 1) & mask; index->entries[at].key; at = (at + 1) & mask) {
        if (((at - home(index, index->entries[at].key)) & mask) >= ((at - hole) & mask)) {
            index->entries[hole] = index->entries[at];
            hole = at;
        }
    }
    index->entries[hole] = (IndexEntry){0};
    index->count--;
}
