/* The host's part in checking the device heap. Twins keep a ledger of its blocks themselves, as
 * abi/ledger.h describes. The host gives them room for it, and closes it when a kernel that keeps
 * no ledger may allocate or free. Any thread may call; the list of contexts' lock guards Blocks. */
#ifndef WARPSAN_LAUNCH_BLOCKS_BLOCKS_H
#define WARPSAN_LAUNCH_BLOCKS_BLOCKS_H

#include "abi/driver.h"

#include <stdint.h>

typedef struct Context Context;
typedef struct Instance Instance;

typedef enum BlocksState { BLOCKS_UNUSED, BLOCKS_OPEN, BLOCKS_CLOSED } BlocksState;

typedef struct Blocks {
    _Atomic BlocksState state;
    size_t own_limit; /* the heap's size as the program knows it; 0 unless we have enlarged it */
} Blocks;

/* Call this before a twin with `uses_heap` is launched or put into a graph. */
void blocks_before_twin(Instance *instance);

/* Call this before an original kernel runs. The instance is NULL if the kernel is not known. */
void blocks_before_original(Instance *instance);

/* For the hooks. They hide that the heap was enlarged. */
CUresult blocks_set_limit(CUresult (*set)(CUlimit, size_t), CUlimit limit, size_t value);
void blocks_correct_limit(size_t *value, CUlimit limit);

#endif
