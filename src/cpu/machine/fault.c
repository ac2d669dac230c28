/* Records what stopped a kernel. */
#include "cpu/machine/state.h"

#include <stdarg.h>
#include <stdio.h>

static bool is_first(CpuGrid *grid, CpuOutcome outcome) {
    CpuOutcome none = CPU_FINISHED;
    return atomic_compare_exchange_strong(&grid->outcome, &none, outcome);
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
    snprintf(grid->launch->message, sizeof grid->launch->message,
             "%s\n  in %.200s, at PTX line %u\n  by thread (%u,%u,%u) of block (%u,%u,%u)", what,
             grid->launch->kernel->name, op->statement ? op->statement->line : 0,
             warp->thread[0][lane], warp->thread[1][lane], warp->thread[2][lane], block[0],
             block[1], block[2]);
    return false;
}

bool cpu_fault_out_of_memory(CpuGrid *grid) {
    if (is_first(grid, CPU_OUT_OF_MEMORY))
        snprintf(grid->launch->message, sizeof grid->launch->message,
                 "no memory left for the threads of %.200s", grid->launch->kernel->name);
    return false;
}
