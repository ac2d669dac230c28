#include "memory/thread.h"

#include <signal.h>

static _Thread_local volatile sig_atomic_t held_locks;
static pthread_mutex_t tables_lock = PTHREAD_MUTEX_INITIALIZER;

bool thread_start(void *(*work)(void *), const char *name) {
    sigset_t all, before;
    pthread_t thread;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    bool started = pthread_create(&thread, NULL, work, NULL) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (started) {
        pthread_setname_np(thread, name);
        pthread_detach(thread);
    }
    return started;
}

void thread_lock(pthread_mutex_t *mutex) {
    held_locks++;
    pthread_mutex_lock(mutex);
}

void thread_unlock(pthread_mutex_t *mutex) {
    pthread_mutex_unlock(mutex);
    held_locks--;
}

bool thread_holds_lock(void) {
    return held_locks > 0;
}

void thread_lock_tables(void) {
    thread_lock(&tables_lock);
}

void thread_unlock_tables(void) {
    thread_unlock(&tables_lock);
}
