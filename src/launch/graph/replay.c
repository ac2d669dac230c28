/* Launches an executable graph. Unless the graph or some object has changed since the last time,
 * that only counts its kernels. */
#include "launch/blocks/blocks.h"
#include "launch/deep/deep.h"
#include "launch/faults/faults.h"
#include "launch/graph/executable.h"
#include "launch/graph/graph.h"
#include "launch/host/copies.h"
#include "launch/host/tensor_maps.h"
#include "launch/host/views.h"
#include "memory/capture.h"
#include "report/settings.h"

#include <stdlib.h>

enum { KERNEL_PATIENCE_MS = 2000 };

static bool runs_kernel(const Step *step) {
    return step->work.type == CU_GRAPH_NODE_TYPE_KERNEL && !step->disabled;
}

static const ObjectView *view_of(Executable *executable, const Step *step) {
    return lifetimes_view(&executable->lifetimes, (size_t)(step - executable->outline.items));
}

static Transfer transfer_of(const Step *step, const ObjectView *view) {
    Transfer transfer = step->work.type == CU_GRAPH_NODE_TYPE_MEMCPY
                            ? copies_of_3d(&step->work.copy)
                            : copies_of_fill(&step->work.fill);
    transfer.to.view = transfer.from.view = view;
    return transfer;
}

/* The host cannot tell whether a conditional transfer happens, nor whether the program has changed
 * one whose node is not known. */
static bool is_bad_transfer(const Step *step, const ObjectView *view) {
    Transfer transfer = transfer_of(step, view);
    ReportError error = {0};
    if (!span_is_bad(transfer.to, &error) && !span_is_bad(transfer.from, &error))
        return false;
    if (!step->conditional && registry_is_linked(step))
        return true;
    report_note("a graph has a copy or fill that is %s, and warpsan cannot tell whether it ran",
                error.kind == REPORT_USE_AFTER_FREE ? "on freed memory" : "out of bounds");
    return false;
}

static void refresh_step(Step *step, const ObjectView *view) {
    Work *work = &step->work;
    if (work->type == CU_GRAPH_NODE_TYPE_KERNEL)
        kernel_node_refresh(&work->kernel, view, registry_set_kernel, step);
    else if (work->type == CU_GRAPH_NODE_TYPE_MEMCPY || work->type == CU_GRAPH_NODE_TYPE_MEMSET)
        work->is_bad = is_bad_transfer(step, view);
    work->is_current = true;
}

static void list_unchecked(Executable *executable) {
    size_t count = 0;
    VEC_EACH (step, executable->outline)
        count += runs_kernel(step) && step->work.kernel.unchecked;
    if (count != executable->unchecked_count) {
        free(executable->unchecked);
        executable->unchecked = count ? calloc(count, sizeof(UncheckedLaunch)) : NULL;
    }
    executable->unchecked_count = 0;
    VEC_EACH (step, executable->outline)
        if (executable->unchecked && runs_kernel(step) && step->work.kernel.unchecked)
            executable->unchecked[executable->unchecked_count++] = *step->work.kernel.unchecked;
}

static void refresh(Executable *executable, bool objects_changed) {
    executable->reads_table = false;
    executable->has_bad_nodes = false;
    VEC_EACH (step, executable->outline) {
        step->work.is_current &= !objects_changed;
        if (step->disabled)
            continue;
        if (!step->work.is_current)
            refresh_step(step, view_of(executable, step));
        executable->has_bad_nodes |= step->work.is_bad;
        if (runs_kernel(step))
            executable->reads_table |= step->work.kernel.reads_table;
    }
    list_unchecked(executable);
    executable->is_changed = false;
}

/* The graph's own allocations look the same to its nodes at each launch, so they need not count as
 * a change of the objects. */
static void prepare(Executable *executable, CUstream stream, bool launches) {
    if (executable->is_changed)
        lifetimes_read(&executable->lifetimes, &executable->outline);
    uint64_t epoch = views_epoch();
    bool objects_changed = executable->epoch != epoch;
    if (launches && executable->lifetimes.count) {
        lifetimes_begin(&executable->lifetimes);
        epoch = views_epoch();
    }
    executable->epoch = epoch;
    if (objects_changed || executable->is_changed)
        refresh(executable, objects_changed);
    plan_ready(executable->reads_table ? context_get(context_of_stream(stream)) : NULL, stream);
}

static void end_lifetimes(Executable *executable) {
    if (!executable->lifetimes.count)
        return;
    bool is_current = executable->epoch == views_epoch() && !executable->lifetimes.frees_others;
    lifetimes_end(&executable->lifetimes);
    if (is_current)
        executable->epoch = views_epoch();
}

/* A launch that is enqueued already keeps the nodes as they were. */
static void enable_bad_nodes(const Executable *executable, bool enabled) {
    VEC_EACH (step, executable->outline)
        if (step->work.is_bad && !step->disabled)
            registry_set_enabled(step, enabled);
}

static void announce_originals(const Executable *executable, CUcontext context) {
    VEC_EACH (step, executable->outline) {
        const KernelNode *kernel = &step->work.kernel;
        if (runs_kernel(step) && !kernel->twin && !kernel->is_proved)
            blocks_before_original(
                kernel->function ? module_find_instance(kernel->function, kernel->context) : NULL);
    }
    tensor_maps_excuse();
    unchecked_starting(executable->unchecked, executable->unchecked_count, context);
}

static void count_kernels(const Executable *executable, bool is_deep) {
    VEC_EACH (step, executable->outline) {
        if (!runs_kernel(step))
            continue;
        const UncheckedLaunch *unchecked = step->work.kernel.unchecked;
        if (is_deep && unchecked && unchecked->deep.state)
            deep_count(&unchecked->deep);
        else
            report_count(step->work.kernel.counter);
        if (step->work.kernel.unbounded)
            report_count(step->work.kernel.unbounded);
    }
}

static CUresult replay(__typeof__(cuGraphLaunch) *real, CUgraphExec handle, Executable *executable,
                       CUstream stream) {
    CUcontext context = executable->unchecked_count ? context_of_stream(stream) : NULL;
    if (executable->unchecked_count)
        announce_originals(executable, context);
    if (executable->has_bad_nodes)
        enable_bad_nodes(executable, false);
    DeepCall call;
    deep_starting_graph(&call, executable->unchecked, executable->unchecked_count, stream);
    CUresult result = real(handle, stream);
    bool is_deep = deep_started(&call);
    if (executable->has_bad_nodes)
        enable_bad_nodes(executable, true);
    if (executable->unchecked_count)
        unchecked_started(executable->unchecked, executable->unchecked_count, context, stream,
                          result);
    if (result == CUDA_SUCCESS) {
        end_lifetimes(executable);
        count_kernels(executable, is_deep);
    } else if (result == CUDA_ERROR_INVALID_VALUE) {
        lifetimes_explain_refusal(&executable->lifetimes);
    }
    return result;
}

static bool kernel_may_fail_first(const Executable *executable) {
    VEC_EACH (step, executable->outline) {
        if (step->work.is_bad && !step->disabled)
            break;
        if (runs_kernel(step) && step->work.kernel.has_freed_argument)
            return true;
    }
    return false;
}

static void await_faults(CUstream stream) {
    Context *context = context_get(context_of_stream(stream));
    context_lock_all();
    if (context)
        faults_settle(context, KERNEL_PATIENCE_MS);
    context_unlock_all();
}

static void report_transfers(Executable *executable) {
    VEC_EACH (step, executable->outline)
        if (step->work.is_bad && !step->disabled)
            copies_report(transfer_of(step, view_of(executable, step)), STACK_NONE);
}

/* A freed buffer is often used by a kernel and then copied. The kernel's error is the first, so it
 * gets its chance before the launch is refused. */
static CUresult refuse(__typeof__(cuGraphLaunch) *real, CUgraphExec handle, Executable *executable,
                       CUstream stream) {
    if (kernel_may_fail_first(executable) &&
        replay(real, handle, executable, stream) == CUDA_SUCCESS)
        await_faults(stream);
    report_transfers(executable);
    return copies_refusal();
}

static CUresult notice(CUresult result) {
    if (result != CUDA_SUCCESS)
        return faults_notice_refusal(NULL, result);
    faults_expect();
    return result;
}

CUresult graph_launch(__typeof__(cuGraphLaunch) *real, CUgraphExec handle, CUstream stream) {
    Executable *executable = capture_holds(stream) ? NULL : executable_lock(handle);
    if (!executable)
        return notice(real(handle, stream));
    prepare(executable, stream, true);
    bool is_refused = executable->has_bad_nodes && !report_settings()->keep_going;
    if (executable->has_bad_nodes && !is_refused)
        report_transfers(executable);
    CUresult result = (is_refused ? refuse : replay)(real, handle, executable, stream);
    executable_unlock(executable);
    return is_refused ? result : notice(result);
}

/* The device launches a graph as it was last uploaded. */
CUresult graph_upload(__typeof__(cuGraphUpload) *real, CUgraphExec handle, CUstream stream) {
    Executable *executable = capture_holds(stream) ? NULL : executable_lock(handle);
    if (executable) {
        if (executable->device_launches)
            prepare(executable, stream, false);
        executable_unlock(executable);
    }
    return real(handle, stream);
}
