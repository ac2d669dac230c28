/* What a pool declares, through include/warpsan.h or through NVTX. Any thread may call. Nothing
 * here calls the driver or waits for the device, unless it reports an error. */
#ifndef WARPSAN_LAUNCH_ANNOTATIONS_DECLARE_H
#define WARPSAN_LAUNCH_ANNOTATIONS_DECLARE_H

#include "memory/parts/parts.h"

typedef struct Declaration {
    int request; /* a warpsan_request */
    const void *pool;
    uint64_t address, size;
    const void *detail;
    unsigned flags;     /* of warpsan_flag */
    uint8_t part_flags; /* for a new part */
} Declaration;

/* Returns whether it was taken. */
bool declare(Declaration declaration);

/* Call before any other annotation is taken. The program may fork before it uses CUDA, and its
 * child must then find no lock held. */
void declare_watch_forks(void);

#endif
