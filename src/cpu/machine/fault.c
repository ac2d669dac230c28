/* Records what stopped a kernel. */
#include "cpu/machine/state.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* NOLINTNEXTLINE(bugprone-reserved-identifier): from the C++ ABI, whose header is not C */
char *__cxa_demangle(const char *name, char *buffer, size_t *length, int *status);

static bool is_first(CpuGrid *grid, CpuOutcome outcome) {
    CpuOutcome none = CPU_FINISHED;
    return atomic_compare_exchange_strong(&grid->outcome, &none, outcome);
}

static const char *file_of(const CpuKernel *kernel, const CpuOp *op, const PtxLocation *location) {
    VEC_EACH (code, kernel->codes)
        if ((uintptr_t)op - (uintptr_t)(*code)->ops.items < (*code)->ops.count * sizeof *op)
            return ptx_location_file((*code)->module, location);
    return NULL;
}

/* The innermost line is often in one of the toolkit's headers, so the outermost is given too. */
static void describe_place(char *text, size_t size, const CpuKernel *kernel, const CpuOp *op) {
    const PtxLocation *inner = op->statement ? op->statement->location : NULL, *outer = inner;
    while (outer && outer->inlined_at)
        outer = outer->inlined_at;
    const char *file = inner && inner->line ? file_of(kernel, op, inner) : NULL;
    const char *outer_file = file && outer != inner ? file_of(kernel, op, outer) : NULL;
    if (outer_file)
        snprintf(text, size, "%.200s:%u, inlined into %.200s:%u", file, inner->line, outer_file,
                 outer->line);
    else if (file)
        snprintf(text, size, "%.200s:%u", file, inner->line);
    else
        snprintf(text, size, "PTX line %u", op->statement ? op->statement->line : 0);
}

bool cpu_fault(const CpuWarp *warp, const CpuOp *op, unsigned lane, CpuOutcome outcome,
               const char *format, ...) {
    CpuGrid *grid = warp->block->worker->grid;
    if (!is_first(grid, outcome))
        return false;
    char what[160];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(what, sizeof what, format, arguments);
    va_end(arguments);
    const uint32_t *block = warp->block->position;
    const CpuKernel *kernel = grid->launch->kernel;
    char place[448];
    describe_place(place, sizeof place, kernel, op);
    char *plain =
        strncmp(kernel->name, "_Z", 2) ? NULL : __cxa_demangle(kernel->name, NULL, NULL, NULL);
    snprintf(grid->launch->message, sizeof grid->launch->message,
             "%s\n  in %.200s, at %s\n  by thread (%u,%u,%u) of block (%u,%u,%u)", what,
             plain ?: kernel->name, place, warp->thread[0][lane], warp->thread[1][lane],
             warp->thread[2][lane], block[0], block[1], block[2]);
    free(plain);
    return false;
}

bool cpu_fault_out_of_memory(CpuGrid *grid) {
    if (is_first(grid, CPU_OUT_OF_MEMORY))
        snprintf(grid->launch->message, sizeof grid->launch->message,
                 "no memory left for the threads of %.200s", grid->launch->kernel->name);
    return false;
}
