/* C++ names as people write them. */
#ifndef WARPSAN_REPORT_DEMANGLE_H
#define WARPSAN_REPORT_DEMANGLE_H

#include "base/arena.h"

/* The result lives in the arena. A name that is not mangled comes back as it is. NULL for NULL, and
 * when memory runs out outside arena_try. */
const char *report_demangle(Arena *arena, const char *name);

#endif
