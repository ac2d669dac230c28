#include "launch/annotations/declare.h"

#include "launch/annotations/names.h"
#include "launch/faults/diagnose_object.h"
#include "launch/faults/diagnose_part.h"
#include "launch/faults/faults.h"
#include "launch/faults/history.h"
#include "launch/index.h"
#include "launch/runtime.h"
#include "memory/thread.h"
#include "report/report.h"

#include <warpsan.h>

/* A sub-allocation of no bytes may share its address with another, so it is only counted. */
static Index empty_ones;
static _Atomic bool has_empty_ones;

static bool count_empty(Declaration declaration, int change) {
    uintptr_t key =
        (declaration.address + (uintptr_t)declaration.pool * UINT64_C(0x9e3779b97f4a7c15)) ?: 1;
    if (change < 0 && !has_empty_ones)
        return false;
    thread_lock_tables();
    char *count = index_get(&empty_ones, key);
    uintptr_t next = (uintptr_t)count + (uintptr_t)change;
    bool is_done = count || change > 0;
    if (is_done && next)
        is_done = index_put(&empty_ones, key, (void *)next);
    else if (is_done)
        index_remove(&empty_ones, key, count);
    has_empty_ones = empty_ones.count != 0;
    thread_unlock_tables();
    return is_done;
}

static PartEvent event_of(Declaration declaration) {
    StackId stack =
        declaration.flags & WARPSAN_NO_NATIVE_STACK ? stack_capture_script() : stack_capture();
    return (PartEvent){stack, history_latest()};
}

static uint8_t flags_of(Declaration declaration) {
    return declaration.part_flags | (declaration.flags & WARPSAN_NOT_A_LEAK ? PART_NOT_A_LEAK : 0) |
           (declaration.flags & WARPSAN_NO_END_POINTER ? PART_NO_END_POINTER : 0);
}

static bool add(Declaration declaration, PartState state) {
    if (!declaration.size)
        return state == PART_VACANT || count_empty(declaration, 1);
    if (parts_add((Part){.base = declaration.address,
                         .size = declaration.size,
                         .pool = declaration.pool,
                         .birth = event_of(declaration),
                         .state = state,
                         .flags = flags_of(declaration)}))
        return true;
    report_note("memory ran out, so some sub-allocations have only their pool's bounds");
    return false;
}

__attribute__((cold)) static void report_free(Declaration declaration, PartVerdict verdict,
                                              Part found, StackId stack) {
    ReportError error = {.kind = REPORT_INVALID_FREE,
                         .access = REPORT_FREE,
                         .address = declaration.address,
                         .stacks[REPORT_CALLED] = diagnose_stack(stack ?: stack_capture())};
    Part earlier;
    if (found.state != PART_LIVE && parts_recall(error.address, history_latest() + 2, &earlier) &&
        earlier.base == error.address && earlier.state == PART_FREED) {
        found = earlier;
        verdict = PART_WAS_FREED;
    }
    if (found.state == PART_VACANT)
        diagnose_vacant(&error);
    else
        diagnose_set_part(&error, &found);
    error.kind = verdict == PART_WAS_FREED ? REPORT_DOUBLE_FREE : REPORT_INVALID_FREE;
    faults_notice(CUDA_SUCCESS); /* earlier errors come first */
    report_error(&error);
}

static bool release(Declaration declaration) {
    if (count_empty(declaration, -1))
        return true;
    Part found;
    PartEvent event = event_of(declaration);
    PartVerdict verdict = parts_free(declaration.pool, declaration.address, event, &found);
    if (verdict != PART_DONE && verdict != PART_UNKNOWN &&
        !(declaration.flags & WARPSAN_MAY_BE_UNKNOWN))
        report_free(declaration, verdict, found, event.stack);
    return verdict == PART_DONE;
}

static bool resize(Declaration declaration) {
    if (!declaration.size)
        return release(declaration) && count_empty(declaration, 1);
    return parts_resize(declaration.pool, declaration.address, declaration.size,
                        history_latest()) == PART_DONE ||
           (count_empty(declaration, -1) && add(declaration, PART_LIVE));
}

static bool is_range(Declaration declaration) {
    return declaration.address >= ADDRESS_LOWEST && declaration.address < ADDRESS_LIMIT &&
           declaration.size <= ADDRESS_LIMIT - declaration.address;
}

static void watch_forks(void) {
    pthread_atfork(thread_lock_tables, thread_unlock_tables, thread_unlock_tables);
}

void declare_watch_forks(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);
}

bool declare(Declaration declaration) {
    if (runtime_is_forked() || thread_holds_lock() || !is_range(declaration))
        return false;
    declare_watch_forks();
    switch (declaration.request) {
    case WARPSAN_POOL_ADD:
        return add(declaration, PART_VACANT);
    case WARPSAN_POOL_REMOVE:
        parts_remove(declaration.pool, declaration.address, declaration.size);
        return true;
    case WARPSAN_POOL_RESET:
        parts_reset(declaration.pool, declaration.address, declaration.size, event_of(declaration));
        return true;
    case WARPSAN_ALLOC:
        return add(declaration, PART_LIVE);
    case WARPSAN_FREE:
        return release(declaration);
    case WARPSAN_RESIZE:
        return resize(declaration);
    case WARPSAN_NAME:
        return names_give(declaration.address, declaration.detail);
    default:
        return false;
    }
}
