/* The driver and the runtime give an error the same number and the same words. */
#ifndef WARPSAN_CPU_COMMON_MEANINGS_H
#define WARPSAN_CPU_COMMON_MEANINGS_H

/* NULL for an error that this device never gives. */
const char *cpu_error_meaning(int error);

#endif
