/* Lines of the user's source files. */
#ifndef WARPSAN_REPORT_SOURCE_H
#define WARPSAN_REPORT_SOURCE_H

#include "base/arena.h"

#include <stdint.h>

enum { REPORT_MAX_SOURCE_BYTES = 64 << 20, REPORT_MAX_LINE_BYTES = 200 };

/* The line, counted from 1, without the space around it; a longer one is cut and ends in "...".
 * NULL if it is blank or cannot be read. Use only inside arena_try. */
const char *report_source_line(Arena *arena, const char *path, uint32_t line);

#endif
