/* Helper threads, one for each core but the caller's. WARPSAN_CPU_THREADS sets their total. */
#ifndef WARPSAN_CPU_MACHINE_THREADS_H
#define WARPSAN_CPU_MACHINE_THREADS_H

#include <stdbool.h>
#include <stdint.h>

/* Starts a detached thread that takes no signals, since those are for the program's own. */
bool cpu_threads_start(void *(*run)(void *));

/* Runs work(context) on this thread, and on those helpers that get to it before this thread is
 * done, `most` threads in all. Returns when they have all finished. */
void cpu_threads_share(void (*work)(void *), void *context, uint64_t most);

#endif
