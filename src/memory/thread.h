/* Threads of warpsan's own, inside the program. */
#ifndef WARPSAN_MEMORY_THREAD_H
#define WARPSAN_MEMORY_THREAD_H

#include <stdbool.h>

/* The thread is detached, and takes none of the program's signals. */
bool thread_start(void *(*work)(void *), const char *name);

#endif
