#include "launch/runtime.h"

#include "launch/host/leaks.h"
#include "launch/host/symbol_copies.h"
#include "launch/host/tensor_maps.h"
#include "memory/heap.h"
#include "memory/thread.h"
#include "report/selection.h"
#include "report/settings.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/random.h>
#include <time.h>
#include <unistd.h>

static bool forked, is_left_out;
static _Thread_local volatile bool in_call;

static void enter_child(void) {
    forked = true;
}

static void leave_out(void) {
    forked = is_left_out = true;
}

static void choose(void) {
    const ReportSettings *settings = report_settings();
    if ((settings->only_child_of && settings->only_child_of != getppid()) ||
        (settings->processes &&
         !report_process_filters_match(settings->processes, program_invocation_short_name)))
        leave_out();
    else if (settings->only_child_of)
        pthread_atfork(NULL, NULL, leave_out);
}

void runtime_choose(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, choose);
}

bool runtime_is_left_out(void) {
    return is_left_out;
}

static void start(void) {
    pthread_atfork(NULL, NULL, enter_child);
    uint64_t seed;
    if (getrandom(&seed, sizeof seed, GRND_NONBLOCK) != sizeof seed)
        seed = (uint64_t)time(NULL) ^ (uintptr_t)&seed;
    heap_seed(seed);
}

/* A signal handler may exit during a call, with locks held. */
static void finish(int status, void *unused) {
    (void)status, (void)unused;
    if (forked || runtime_is_in_call())
        return;
    tensor_maps_finish();
    leaks_finish();
}

/* The loader runs all destructors from one exit handler, and what is registered meanwhile runs
 * after it. atexit would tie the handler to this library, and so run it before the later
 * destructors. */
__attribute__((destructor)) static void finish_last(void) {
    on_exit(finish, NULL);
}

void runtime_start(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start);
}

bool runtime_is_forked(void) {
    return forked;
}

bool runtime_begin_call(void) {
    bool was_in_call = in_call;
    in_call = true;
    if (!was_in_call)
        symbol_copies_settle();
    return was_in_call;
}

void runtime_end_call(const bool *was_in_call) {
    in_call = *was_in_call;
}

bool runtime_is_in_call(void) {
    return in_call || thread_holds_lock();
}
