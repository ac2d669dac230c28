/* A lock for code that runs inside someone else's program: while it is held the thread cannot be
 * cancelled, and releasing it puts errno back. */
#ifndef WARPSAN_REPORT_GUARD_H
#define WARPSAN_REPORT_GUARD_H

#include <errno.h>
#include <pthread.h>

typedef struct ReportGuard {
    pthread_mutex_t *lock;
    int old_errno, old_cancel_state;
} ReportGuard;

static inline ReportGuard report_guard_enter(pthread_mutex_t *lock) {
    ReportGuard guard = {.lock = lock, .old_errno = errno};
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &guard.old_cancel_state);
    pthread_mutex_lock(lock);
    return guard;
}

static inline void report_guard_leave(ReportGuard guard) {
    pthread_mutex_unlock(guard.lock);
    pthread_setcancelstate(guard.old_cancel_state, NULL);
    errno = guard.old_errno;
}

#endif
