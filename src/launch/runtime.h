/* The life of the runtime in a process.
 *
 * Locks are taken in this order: an executable graph's, a module's, the context list's, the handle
 * table's, the twin list's, that of textures or of tensor maps, the heap's. The graph registry's is
 * taken under the first, and no other under it. */
#ifndef WARPSAN_LAUNCH_RUNTIME_H
#define WARPSAN_LAUNCH_RUNTIME_H

#include <stdbool.h>

/* Call before the first state is made. Later calls do nothing. */
void runtime_start(void);

/* Whether this is the forked child of a process that had started. The driver does not work there,
 * and our locks may be held by threads that are gone, so hooks must only pass calls on. */
bool runtime_is_forked(void);

/* Call the first as the library is loaded. A process that the user has left out counts as forked.
 */
void runtime_choose(void);
bool runtime_is_left_out(void);

/* Hooks bracket themselves with the first two, passing back what the first returned. A thread can
 * exit between them, from a signal handler. The third tells, and counts any of our locks too. */
bool runtime_begin_call(void);
void runtime_end_call(const bool *was_in_call);
bool runtime_is_in_call(void);

#endif
