/* Threads of warpsan's own, inside the program. */
#ifndef WARPSAN_MEMORY_THREAD_H
#define WARPSAN_MEMORY_THREAD_H

#include <pthread.h>
#include <stdbool.h>

/* The thread is detached, and takes none of the program's signals. */
bool thread_start(void *(*work)(void *), const char *name);

/* Programs call exit from signal handlers, and then CUDA from exit handlers. Code that may be
 * reached so asks whether the thread was interrupted with a lock, which it would wait for. */
void thread_lock(pthread_mutex_t *mutex);
void thread_unlock(pthread_mutex_t *mutex);
bool thread_holds_lock(void);

/* One lock for the small tables that a program can reach before it uses CUDA, when its forks still
 * run our code: stacks and annotations. No other is taken under it. */
void thread_lock_tables(void);
void thread_unlock_tables(void);

#endif
