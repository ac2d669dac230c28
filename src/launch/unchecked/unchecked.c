/* Follows a context's unchecked launches from their start to their end. */
#include "launch/unchecked/unchecked.h"

#include "launch/faults/faults.h"
#include "launch/unchecked/redzones.h"
#include "launch/unchecked/signature.h"
#include "memory/capture.h"
#include "report/report.h"

#include <stdlib.h>
#include <string.h>

/* What a context has from its first unchecked launch on. */
typedef struct Guard {
    struct Guard *next;
    const Context *context;
    bool launches_block, has_noted_gap;
    Redzones redzones;
    Suspects suspects;
} Guard;

/* Changed under the context list's lock. */
static Guard *_Atomic guards;
static _Atomic Tick latest;

/* The launches up to this one were in their streams before the thread's present call began. */
static _Thread_local Tick known;

/* The lock is held, so this needs no locked instruction. */
static Tick tick(void) {
    Tick now = latest + 1;
    atomic_store_explicit(&latest, now, memory_order_release);
    return now;
}

static const void *identify(CUstream stream) {
    if (stream == CU_STREAM_PER_THREAD)
        return &known;
    return stream ? stream : CU_STREAM_LEGACY;
}

static Guard *find(CUcontext handle) {
    Guard *guard = guards;
    while (guard && guard->context->handle != handle)
        guard = guard->next;
    return guard;
}

static Guard *add(const Context *context) {
    Guard *guard = calloc(1, sizeof *guard);
    if (!guard)
        return NULL;
    const char *blocking = getenv("CUDA_LAUNCH_BLOCKING");
    guard->launches_block = blocking && strcmp(blocking, "1") == 0;
    guard->context = guard->redzones.painter.context = context;
    guard->redzones.suspects = &guard->suspects;
    guard->next = guards;
    guards = guard;
    return guard;
}

/* Locks the context list in any case. NULL if there is nothing to protect. */
static Guard *lock_for_launch(CUcontext handle) {
    context_lock_all();
    Guard *guard = find(handle);
    if (!guard) {
        context_unlock_all();
        Context *context = context_get(handle);
        if (context)
            faults_watch();
        context_lock_all();
        guard = find(handle);
        if (!guard && context)
            guard = add(context);
    }
    return guard && !guard->context->failure ? guard : NULL;
}

static void prepare(Guard *guard, UncheckedLaunch *launch, uint64_t epoch, Tick now) {
    signature_refresh(launch);
    if (redzones_paint_given(&guard->redzones, launch, now)) {
        launch->prepared = epoch;
    } else if (!guard->has_noted_gap && !guard->redzones.painter.is_broken) {
        guard->has_noted_gap = true;
        report_note("some unchecked launches did not wait for their redzones to be painted, so "
                    "stray writes may have been missed");
    }
}

void unchecked_starting(UncheckedLaunch *launches, size_t count, CUcontext context) {
    Guard *guard = lock_for_launch(context);
    if (guard) {
        uint64_t epoch = objects_epoch() + 1;
        Tick now = tick();
        for (size_t i = 0; i < count; i++)
            if (launches[i].prepared != epoch)
                prepare(guard, &launches[i], epoch, now);
        redzones_paint_others(&guard->redzones, now);
    }
    context_unlock_all();
}

static bool is_idle(CUstream stream) {
    return !capture_in_progress() && DRIVER_ASK(cuStreamQuery, stream) == CUDA_SUCCESS;
}

void unchecked_started(const UncheckedLaunch *launches, size_t count, CUcontext context,
                       CUstream stream, CUresult result) {
    Guard *guard = lock_for_launch(context);
    /* A launch that blocks fails with its own kernel; any other, with an earlier one. */
    if (guard && (result == CUDA_SUCCESS || (guard->launches_block && driver_is_fatal(result)))) {
        for (size_t i = 0; i < count; i++)
            suspects_add(&guard->suspects, &launches[i], identify(stream), known = tick());
        if (guard->launches_block && is_idle(stream)) {
            suspects_end(&guard->suspects, identify(stream), known, tick());
            redzones_check_some(&guard->redzones, true, tick());
        }
    }
    context_unlock_all();
}

void unchecked_waiting(void) {
    known = latest;
}

void unchecked_waited(UncheckedWait wait, CUcontext context, CUstream stream) {
    if (!guards)
        return;
    CUcontext handle = context ? context : context_of_stream(stream);
    context_lock_all();
    Guard *guard = find(handle);
    if (guard && !guard->context->failure) {
        if (wait != UNCHECKED_EVENT_WAITED)
            suspects_end(&guard->suspects,
                         wait == UNCHECKED_CONTEXT_WAITED ? NULL : identify(stream), known, tick());
        painter_poll(&guard->redzones.painter);
        if (wait != UNCHECKED_STREAM_IDLE)
            redzones_check_some(&guard->redzones, false, tick());
    }
    known = latest;
    context_unlock_all();
}

/* A context whose running kernels may yet damage the buffer's redzones, or NULL. */
static CUcontext find_writer(uint64_t address) {
    for (const Guard *guard = guards; guard; guard = guard->next)
        if (guard->suspects.running_count > 0 && !guard->context->failure &&
            redzones_are_due(&guard->redzones, address))
            return guard->context->handle;
    return NULL;
}

void unchecked_freeing(uint64_t address, bool waits) {
    if (!guards || !address)
        return;
    context_lock_all();
    CUcontext writer = waits ? find_writer(address) : NULL;
    known = latest;
    if (writer) {
        context_unlock_all();
        /* Under a capture the wait may leave streams out, and then tells nothing. */
        bool idle = !capture_in_progress();
        idle &= capture_wait_like_free(writer) == CUDA_SUCCESS;
        context_lock_all();
        Guard *guard = find(writer);
        if (guard && idle)
            suspects_end(&guard->suspects, NULL, known, tick());
    }
    for (Guard *guard = guards; guard; guard = guard->next) {
        painter_poll(&guard->redzones.painter);
        if (!guard->context->failure)
            redzones_check_and_drop(&guard->redzones, address, tick());
    }
    context_unlock_all();
}

bool unchecked_has_launched(const Context *context) {
    return find(context->handle) != NULL;
}

void unchecked_settle(const Context *context, bool idle) {
    Guard *guard = find(context->handle);
    if (!guard || context->failure)
        return;
    if (idle)
        suspects_end(&guard->suspects, NULL, latest, tick());
    redzones_check_all(&guard->redzones, tick());
}

bool unchecked_blame(const Context *context, CUresult failure) {
    const Guard *guard = find(context->handle);
    if (!guard || guard->suspects.running_count == 0 ||
        (failure != CUDA_ERROR_ILLEGAL_ADDRESS && failure != CUDA_ERROR_MISALIGNED_ADDRESS))
        return false;
    suspects_report_fault(&guard->suspects,
                          failure == CUDA_ERROR_ILLEGAL_ADDRESS ? REPORT_WILD_POINTER
                                                                : REPORT_MISALIGNED,
                          (context->mailbox || context->runs_proved) && !guard->launches_block);
    return true;
}

void unchecked_forget(const Context *context) {
    Guard *guard = find(context->handle), *before = guards;
    if (!guard)
        return;
    while (before != guard && before->next != guard)
        before = before->next;
    if (before == guard)
        guards = guard->next;
    else
        before->next = guard->next;
    redzones_free(&guard->redzones);
    free(guard);
}
