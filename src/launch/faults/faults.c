#include "launch/faults/faults.h"

#include "base/clock.h"
#include "launch/arguments.h"
#include "launch/blocks/block_leaks.h"
#include "launch/faults/diagnose.h"
#include "launch/runtime.h"
#include "launch/twins/twin.h"
#include "memory/capture.h"
#include "memory/store.h"
#include "memory/thread.h"
#include "report/report.h"
#include "report/settings.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { WATCH_INTERVAL_US = 10000, POLL_INTERVAL_US = 200, TEST_PATIENCE_MS = 60000 };

static _Atomic bool exiting, is_watching, is_awaiting;
static _Thread_local bool has_settled; /* the exiting thread, until it launches again */

/* A signal or _exit leaves no time to read the mailbox, so the command is told beforehand. */
static void set_awaiting(bool wanted) {
    if (is_awaiting != wanted && atomic_exchange(&is_awaiting, wanted) != wanted)
        report_set_awaiting(wanted);
}

/* The copy counts only if no kernel has replaced the record meanwhile. */
static bool copy_record(const Fault *record, uint32_t sequence, Fault *copy) {
    memcpy(copy, record, sizeof *copy);
    atomic_thread_fence(memory_order_acquire);
    return record->sequence == sequence;
}

static bool read_fault(Context *context, uint32_t number) {
    const Fault *record = &context->mailbox->faults[number % MAILBOX_FAULTS];
    uint32_t sequence = record->sequence;
    if (sequence == 0 || (int32_t)(sequence - number) <= 0)
        return false;
    Fault fault;
    if (copy_record(record, sequence, &fault)) {
        diagnose_fault(&fault);
        context->stopped_by_us |= !report_settings()->keep_going;
    }
    return true;
}

static void drain(Context *context) {
    for (uint32_t i = 0; context->mailbox && i < MAILBOX_FAULTS; i++) {
        if (!read_fault(context, context->faults_read))
            return;
        context->faults_read++;
    }
}

/* A thread that died while writing its fault leaves a hole, at which drain stops. */
static void drain_past_holes(Context *context) {
    drain(context);
    for (uint32_t i = 1; context->mailbox && i < MAILBOX_FAULTS; i++)
        read_fault(context, context->faults_read + i);
}

/* Other threads may have been probing good addresses when the context died. */
static bool blame_probe(const Context *context) {
    for (uint32_t i = 0; context->mailbox && i < MAILBOX_PROBES; i++) {
        const Fault *probe = &context->mailbox->probes[i];
        if (probe->sequence && arguments_foreign_kind(probe->address) == FOREIGN_NONE &&
            diagnose_fault(probe))
            return true;
    }
    return false;
}

/* A probe that succeeded leaves its record behind, with no sequence. */
static void note_unbounded_pointers(const Context *context) {
    twin_lock_all();
    for (uint32_t i = 0; context->mailbox && i < MAILBOX_PROBES; i++) {
        const Fault *probe = &context->mailbox->probes[i];
        const Twin *twin = probe->sequence || !probe->twin ? NULL : twin_by_number(probe->twin);
        if (twin)
            report_count(report_counter(
                REPORT_UNCHECKED_INSTRUCTION, twin->name,
                "pointers to memory that warpsan did not see being allocated", NULL));
    }
    twin_unlock_all();
}

static void note_failure(Context *context, CUresult failure) {
    if (!driver_is_fatal(failure) || context->failure)
        return;
    context->failure = failure;
    driver_log("context %p has failed with %s", (void *)context->handle,
               driver_error_name(failure));
    drain_past_holes(context);
    bool explained = context->stopped_by_us ||
                     (failure == CUDA_ERROR_ILLEGAL_ADDRESS && blame_probe(context)) ||
                     unchecked_blame(context, failure);
    if (!explained)
        report_count(report_counter(REPORT_FAILED, NULL, driver_error_name(failure), NULL));
}

CUresult faults_notice(CUresult result) {
    if (result == CUDA_ERROR_DEINITIALIZED)
        return result;
    Context *all = context_lock_all();
    for (Context *context = all; context; context = context->next) {
        drain(context);
        if (driver_is_fatal(result) && !context->failure)
            note_failure(context,
                         all->next ? store_context_failure(heap_store(context->heap)) : result);
    }
    context_unlock_all();
    return result;
}

CUresult faults_notice_end(UncheckedWait wait, CUcontext context, CUstream stream,
                           CUresult result) {
    faults_notice(result);
    if (result == CUDA_SUCCESS || driver_is_fatal(result))
        set_awaiting(false);
    if (result == CUDA_SUCCESS)
        unchecked_waited(wait, context, stream);
    return result;
}

CUresult faults_notice_wait(CUstream stream, CUresult result) {
    return faults_notice_end(UNCHECKED_STREAM_WAITED, NULL, stream, result);
}

void faults_collect(void) {
    for (Context *context = context_lock_all(); context; context = context->next) {
        drain(context);
        note_unbounded_pointers(context);
    }
    context_unlock_all();
}

/* After a kernel has failed, the driver refuses all launches, and that kernel alone counts. Without
 * a context, the CUDA runtime makes one and tries again. */
CUresult faults_notice_refusal(const char *kernel, CUresult result) {
    if (!driver_is_fatal(result) && !driver_lacks_context(result))
        report_count(report_counter(REPORT_FAILED, kernel, driver_error_name(result), NULL));
    return faults_notice(result);
}

/* The driver has no wait with a time limit. An older one cannot record an event for a whole context
 * either, and the legacy stream then stands for all but the non-blocking ones. */
static CUresult wait_for_kernels(CUcontext handle, int patience_ms) {
    CUevent event = NULL;
    CUresult result = DRIVER_ASK(cuEventCreate, &event, CU_EVENT_DISABLE_TIMING);
    if (result != CUDA_SUCCESS)
        return result;
    bool recorded = DRIVER_ASK(cuCtxRecordEvent, handle, event) == CUDA_SUCCESS;
    for (int64_t deadline = clock_ns() + (int64_t)patience_ms * 1000000;;
         usleep(POLL_INTERVAL_US)) {
        result = recorded ? DRIVER_ASK(cuEventQuery, event) : DRIVER_ASK(cuStreamQuery, NULL);
        if (result != CUDA_ERROR_NOT_READY || clock_ns() >= deadline)
            break;
    }
    DRIVER_ASK(cuEventDestroy_v2, event);
    return result;
}

/* A capture whose stream or context was destroyed counts as open for good. */
static void note_open_capture(void) {
    report_note("a stream capture was not ended, so kernels were not waited for and errors may "
                "have been missed");
}

void faults_settle(Context *context, int patience_ms) {
    block_leaks_forget(context);
    if (!(context->mailbox || context->runs_proved || unchecked_has_launched(context)) ||
        context->failure)
        return;
    if (exiting)
        patience_ms = FAULTS_BRIEF_PATIENCE_MS; /* they have had their time */
    CUresult result = CUDA_SUCCESS;
    bool may_wait = !capture_in_progress();
    if (may_wait) {
        DriverScope scope = driver_enter(context->handle);
        result = wait_for_kernels(context->handle, patience_ms);
        driver_leave(scope);
    }
    if (result == CUDA_ERROR_DEINITIALIZED)
        return;
    if (result == CUDA_ERROR_NOT_READY && patience_ms == FAULTS_PATIENCE_MS)
        report_note("kernels were still running at the end, so errors may have been missed");
    if (!may_wait && patience_ms == FAULTS_PATIENCE_MS)
        note_open_capture();
    note_failure(context, result);
    drain_past_holes(context);
    set_awaiting(false);
    note_unbounded_pointers(context);
    unchecked_settle(context, may_wait && result == CUDA_SUCCESS);
    if (may_wait && result == CUDA_SUCCESS)
        block_leaks_count(context);
}

/* The list is unlocked in between, since a kernel may be waiting for another thread's call. */
static bool have_all_ended(void) {
    enum { TURN_MS = 10 };
    bool have_ended = true;
    for (Context *context = context_lock_all(); context; context = context->next) {
        if (context->failure || capture_in_progress())
            continue;
        DriverScope scope = driver_enter(context->handle);
        CUresult result = wait_for_kernels(context->handle, TURN_MS);
        driver_leave(scope);
        note_failure(context, result);
        have_ended &= result != CUDA_ERROR_NOT_READY;
    }
    context_unlock_all();
    return have_ended;
}

/* A kernel that outlasts one wait may be meant to run for good, so later ones are brief. */
static bool wait_for_all(void) {
    static _Atomic bool has_endless_kernel;
    int64_t patience_ms = has_endless_kernel ? FAULTS_BRIEF_PATIENCE_MS : TEST_PATIENCE_MS;
    int64_t deadline = clock_ns() + patience_ms * 1000000;
    bool have_ended;
    while (!(have_ended = have_all_ended()) && clock_ns() < deadline)
        usleep(POLL_INTERVAL_US);
    has_endless_kernel = !have_ended;
    if (!have_ended)
        report_note("kernels outlasted their test, so an error may be laid on a later one");
    return have_ended;
}

static void forget_sites(Context *context) {
    static char no_sites[SCRATCH_BYTES - SCRATCH_SITES];
    if (context->faults_forgotten != context->faults_read)
        store_upload(heap_store(context->heap), context->scratch + SCRATCH_SITES, no_sites,
                     sizeof no_sites);
    context->faults_forgotten = context->faults_read;
}

bool faults_checkpoint(void) {
    bool are_idle = wait_for_all(), are_alive = true;
    if (capture_in_progress()) {
        are_idle = false;
        note_open_capture();
    }
    for (Context *context = context_lock_all(); context; context = context->next) {
        drain(context);
        unchecked_settle(context, are_idle);
        if (are_idle && !context->failure)
            forget_sites(context);
        are_alive &= !context->failure;
    }
    set_awaiting(false);
    report_forget_errors();
    context_unlock_all();
    return are_alive;
}

static void *watch(void *unused) {
    for (bool done = false; !done;) {
        usleep(WATCH_INTERVAL_US);
        Context *context = context_lock_all();
        done = exiting;
        for (; context && !done; context = context->next)
            drain(context);
        context_unlock_all();
    }
    return unused;
}

/* Registered after the exit handlers of the driver and the CUDA runtime, so it runs before them. */
static void settle_at_exit(void) {
    if (runtime_is_forked())
        return;
    /* The interrupted call may hold the driver's locks, so leave the last look to the watcher. */
    if (runtime_is_in_call()) {
        usleep(2 * WATCH_INTERVAL_US);
        exiting = true;
        return;
    }
    Context *context = context_lock_all();
    exiting = false; /* so that the kernels of an exit handler get the full time */
    for (; context; context = context->next)
        faults_settle(context, FAULTS_PATIENCE_MS);
    set_awaiting(false);
    exiting = has_settled = true;
    context_unlock_all();
}

/* A handler that is registered during exit runs as soon as the current one returns. Other threads
 * are left out, since they could keep the process from ending. */
void faults_expect(void) {
    if (is_watching)
        set_awaiting(true);
    if (exiting && has_settled)
        has_settled = atexit(settle_at_exit) != 0;
}

static void start_watching(void) {
    is_watching = true;
    if (atexit(settle_at_exit) != 0 || !thread_start(watch, "warpsan-faults"))
        driver_log("faults will be read only when the program calls the driver");
}

void faults_watch(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_watching);
}

bool faults_is_exiting(void) {
    return exiting;
}
