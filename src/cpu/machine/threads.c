#include "cpu/machine/threads.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>

enum { MAX_THREADS = 1024 };

typedef struct Helpers {
    pthread_mutex_t lock;
    pthread_cond_t offered, finished;
    void (*work)(void *); /* set while a caller has the helpers */
    void *context;
    uint32_t started, places, working;
} Helpers;

#define NO_HELPERS                                                                                 \
    {                                                                                              \
        .lock = PTHREAD_MUTEX_INITIALIZER, .offered = PTHREAD_COND_INITIALIZER,                    \
        .finished = PTHREAD_COND_INITIALIZER                                                       \
    }

static Helpers helpers = NO_HELPERS;
static uint32_t thread_limit;

static void forget_helpers(void) {
    helpers = (Helpers)NO_HELPERS;
}

static void configure(void) {
    const char *setting = getenv("WARPSAN_CPU_THREADS");
    long count = setting ? strtol(setting, NULL, 10) : 0;
    cpu_set_t cores;
    if (count < 1)
        count = sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
    thread_limit = count < MAX_THREADS ? (uint32_t)count : MAX_THREADS;
    pthread_atfork(NULL, NULL, forget_helpers);
}

static void *help(void *unused) {
    pthread_mutex_lock(&helpers.lock);
    for (;;) {
        while (!helpers.places)
            pthread_cond_wait(&helpers.offered, &helpers.lock);
        helpers.places--;
        helpers.working++;
        pthread_mutex_unlock(&helpers.lock);
        helpers.work(helpers.context);
        pthread_mutex_lock(&helpers.lock);
        if (--helpers.working == 0)
            pthread_cond_signal(&helpers.finished);
    }
    return unused;
}

bool cpu_threads_start(void *(*run)(void *)) {
    sigset_t all, previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    pthread_t thread;
    bool started = pthread_create(&thread, NULL, run, NULL) == 0;
    if (started)
        pthread_detach(thread);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    return started;
}

/* A second caller works alone rather than wait, since the first one's work may depend on it. */
static bool offer(void (*work)(void *), void *context, uint32_t places) {
    pthread_mutex_lock(&helpers.lock);
    bool available = !helpers.work;
    if (available) {
        /* Fewer helpers than wanted are only slower. */
        while (helpers.started < places && cpu_threads_start(help))
            helpers.started++;
        helpers.work = work;
        helpers.context = context;
        helpers.places = places;
        pthread_cond_broadcast(&helpers.offered);
    }
    pthread_mutex_unlock(&helpers.lock);
    return available;
}

void cpu_threads_share(void (*work)(void *), void *context, uint64_t most) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, configure);
    uint32_t threads = most < thread_limit ? (uint32_t)most : thread_limit;
    bool helped = threads > 1 && offer(work, context, threads - 1);
    work(context);
    if (!helped)
        return;
    pthread_mutex_lock(&helpers.lock);
    helpers.places = 0;
    while (helpers.working)
        pthread_cond_wait(&helpers.finished, &helpers.lock);
    helpers.work = NULL;
    pthread_mutex_unlock(&helpers.lock);
}
