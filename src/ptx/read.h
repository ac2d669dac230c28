/* PTX text to IR. */
#ifndef WARPSAN_PTX_READ_H
#define WARPSAN_PTX_READ_H

#include "base/error.h"
#include "ptx/ir.h"

/* Input past these limits is refused. */
enum { PTX_MAX_BYTES = 1 << 30, PTX_MAX_NESTING = 256 };

/* The text ends at `length` or at its first NUL, and is not needed afterwards. Returns NULL, with
 * the line and column in `error`, if it is not PTX. */
PtxModule *ptx_read(Arena *arena, const char *text, size_t length, Error *error);

#endif
