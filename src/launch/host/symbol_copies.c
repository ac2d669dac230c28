#include "launch/host/symbol_copies.h"

#include "launch/faults/diagnose_object.h"
#include "launch/faults/faults.h"
#include "launch/host/callers.h"
#include "launch/modules/variables.h"
#include "launch/runtime.h"
#include "report/report.h"

#include <stdio.h>

enum { NAME_BYTES = 256 };

/* What the runtime has learnt for the copy that this thread is about to make. */
static _Thread_local struct {
    SymbolCall call;
    StackId stack; /* of the first lookup */
    bool is_measured;
    const char *asked; /* only compared */
    char name[NAME_BYTES];
    void *owner; /* the module or library */
    uint64_t address, size;
} pending;

static bool is_pending(SymbolCall call) {
    return call.side && call.side == pending.call.side && call.place == pending.call.place;
}

static Object pending_variable(void) {
    Object object;
    if (!objects_find(pending.address, &object) || object.base != pending.address)
        object = (Object){.base = pending.address, .size = pending.size, .kind = OBJECT_VARIABLE};
    object.name = pending.name;
    return object;
}

static void accuse(Span span, Object variable, ReportError *error) {
    if (variables_is_constant(pending.owner, pending.name))
        variable.kind = OBJECT_CONSTANT_VARIABLE;
    *error = (ReportError){.kind = REPORT_OUT_OF_BOUNDS,
                           .access = REPORT_COPY,
                           .address = span.address,
                           .size = span.size,
                           .side = pending.call.side};
    diagnose_set_object(error, &variable);
}

static void report_refusal(void) {
    ReportError error;
    pending.is_measured = false;
    accuse((Span){.address = pending.address}, pending_variable(), &error);
    pending.call = (SymbolCall){0};
    error.stacks[REPORT_CALLED] = diagnose_stack(pending.stack);
    error.note = "CUDA refused the copy: it runs past the end, unless its direction is wrong";
    if (!faults_is_exiting())
        faults_notice(CUDA_SUCCESS); /* earlier errors come first */
    report_error(&error);
}

void symbol_copies_settle(void) {
    if (!pending.is_measured)
        return;
    StackId stack = stack_capture();
    if (stack == STACK_NONE)
        pending.is_measured = false;
    else if (!is_pending(callers_symbol_copy(stack)))
        report_refusal();
}

static void settle_at_end(void *unused) {
    (void)unused;
    if (!runtime_is_forked() && !runtime_is_in_call())
        symbol_copies_settle();
}

/* NOLINTNEXTLINE(bugprone-reserved-identifier): the C library's, for C++'s thread_local */
int __cxa_thread_atexit_impl(void (*destructor)(void *), void *object, void *library);

/* In a thread that calls exit, this comes before any handler has shut CUDA down. */
static void watch_thread(void) {
    static _Thread_local bool is_watched;
    if (!is_watched)
        __cxa_thread_atexit_impl(settle_at_end, NULL, (void *)watch_thread);
    is_watched = true;
}

/* The same stack again is the program's next call, from the same place. */
void symbol_copies_look_up(void *owner, const char *name, const CUdeviceptr *address,
                           const size_t *size) {
    StackId stack = stack_capture();
    SymbolCall call = callers_symbol_copy(stack);
    if (pending.is_measured && stack == pending.stack)
        report_refusal();
    pending.is_measured =
        is_pending(call) && pending.asked == name && stack != pending.stack && pending.address;
    if (pending.is_measured) {
        watch_thread();
    } else {
        pending.call = call;
        pending.stack = stack;
        pending.owner = owner;
        pending.asked = name;
        pending.address = pending.size = 0;
        snprintf(pending.name, sizeof pending.name, "%s", call.side ? name : "");
    }
    if (address)
        pending.address = *address;
    if (size)
        pending.size = *size;
}

bool symbol_copies_overflow(Transfer transfer, ReportError *error) {
    if (!pending.call.side)
        return false;
    Span span = pending.call.side == REPORT_SOURCE ? transfer.from : transfer.to;
    Object variable = pending_variable();
    uint64_t offset = span.address - variable.base;
    bool overflows = variable.size && span.size &&
                     (offset > variable.size || span.size > variable.size - offset) &&
                     is_pending(callers_symbol_copy(stack_capture()));
    if (overflows)
        accuse(span, variable, error);
    pending.call = (SymbolCall){0};
    pending.is_measured = false;
    return overflows;
}
