/* From a launch's arguments to the bounds in its launch block. No allocation, and no lock
 * unless a pointer is in a pool's block. */
#ifndef WARPSAN_LAUNCH_ARGUMENTS_H
#define WARPSAN_LAUNCH_ARGUMENTS_H

#include "launch/faults/history.h"
#include "memory/heap.h"
#include "memory/objects.h"

/* The driver places nothing lower, while most integers are. Registered host memory that lies there
 * names no root, which is slower but still right. */
#define LOWEST_FOREIGN (UINT64_C(1) << 32)

/* Memory that the driver knows, and for which we have no bounds. */
typedef enum ForeignKind {
    FOREIGN_NONE,
    FOREIGN_DEVICE,
    FOREIGN_MANAGED,
    FOREIGN_PINNED,
    FOREIGN_KIND_COUNT
} ForeignKind;

ForeignKind arguments_foreign_kind(uint64_t address);

typedef struct Pins Pins;

/* Who is asking: a direct launch has none of these. For a node with no view, all graph memory
 * counts as live, since the graph that allocates it may run first. A view is asked before anything
 * else. */
typedef struct Viewer {
    bool in_graph;
    const ObjectView *view;
    const Pins *pins; /* of a node that was made earlier: see graph/pins.h */
} Viewer;

/* The object or part, live or freed, that a pointer is most likely meant for. It may lie outside
 * that. */
bool arguments_find_object(Viewer viewer, uint64_t value, HeapRange *object);

typedef struct Resolution {
    bool needs_general;  /* the fast twin assumes something that does not hold */
    ForeignKind foreign; /* of a root that is named, but has no real bounds */
    bool needs_parts;    /* a root in a pool's block names no part */
    uint64_t roots_on_seams;
} Resolution;

/* `arguments` points at each of the kernel's own. Fills the block's ranges, and `word_of_root`. */
Resolution arguments_resolve(Viewer viewer, const TwinInfo *info, void *const *arguments,
                             TwinLaunch *block, uint8_t word_of_root[TWIN_MAX_ROOTS]);

uint64_t arguments_word(const TwinWord *word, void *const *arguments);

/* The packed buffer of cuLaunchKernel's `extra`, which may be NULL. False if that is malformed. */
bool arguments_find_buffer(void *const *extra, char **buffer, size_t *size);

/* Points at each argument within that buffer. Fails if it is malformed or too short. */
bool arguments_unpack(const TwinInfo *info, void *const *extra, void **arguments);

#endif
