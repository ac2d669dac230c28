/* Formats text whose parts are in a thread's memory. These return false after they have recorded
 * a fault. */
#ifndef WARPSAN_CPU_INSTRUCTIONS_PRINTING_H
#define WARPSAN_CPU_INSTRUCTIONS_PRINTING_H

#include "base/text.h"
#include "cpu/machine/state.h"

typedef struct CpuPrinter {
    const CpuWarp *warp;
    const CpuOp *op;
    unsigned lane;
    Text *out;
} CpuPrinter;

bool cpu_print_string(const CpuPrinter *printer, uint64_t address, size_t limit);

/* `count` becomes what printf returns on the device: the number of arguments used. */
bool cpu_print_formatted(const CpuPrinter *printer, uint64_t format, uint64_t arguments,
                         int *count);

#endif
