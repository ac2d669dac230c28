/* Events. In a capture, one stands for the nodes that came before it. */
#include "cpu/driver/work/work.h"

#include "base/clock.h"

struct CUevent_st {
    CpuObject object; /* owned by its context */
    unsigned flags;
    uint64_t recorded_ns; /* 0 until it is recorded */
    uint64_t record;      /* the number of the work that completes it */
    CUgraph capture;
    uint64_t capture_id;
    CpuNodes after;
};

static void finish_event(void *object) {
    cpu_nodes_clear(&((CUevent)object)->after);
}

CUresult cpu_event_name(CpuEventWork *work, CUevent event) {
    CPU_REQUIRE_HANDLE(event, CPU_EVENT);
    *work = (CpuEventWork){event, event->object.id};
    return CUDA_SUCCESS;
}

static bool exists(const CpuEventWork *work) {
    return cpu_object_is(work->handle, CPU_EVENT) && work->handle->object.id == work->id;
}

void cpu_event_complete(const CpuEventWork *work) {
    if (exists(work))
        work->handle->recorded_ns = clock_ns();
}

/* A graph is one piece of work, so all of it waits, and its events complete when all of it has. */
static CUresult apply(CUstream stream, const CpuWork *work, CUgraphNodeType type) {
    CpuGraphs inner = cpu_work_graphs(work);
    for (unsigned i = 0; i < inner.count; i++)
        for (size_t k = 0; k < inner.items[i]->nodes.count; k++)
            CPU_TRY(apply(stream, &inner.items[i]->nodes.items[k]->work, type));
    if (work->type != type || !exists(&work->event))
        return CUDA_SUCCESS;
    CUevent event = work->event.handle;
    if (type == CU_GRAPH_NODE_TYPE_WAIT_EVENT)
        return cpu_queue_hold(stream, event->record);
    event->record = cpu_queue_next_number();
    event->capture = NULL;
    return CUDA_SUCCESS;
}

CUresult cpu_events_order(CUstream stream, const CpuWork *work) {
    CPU_TRY(apply(stream, work, CU_GRAPH_NODE_TYPE_WAIT_EVENT));
    return apply(stream, work, CU_GRAPH_NODE_TYPE_EVENT_RECORD);
}

static bool is_in_capture(CUevent event) {
    return cpu_object_is(event->capture, CPU_GRAPH) &&
           event->capture->object.id == event->capture_id && event->capture->capturing;
}

CUresult cuEventCreate(CUevent *event, unsigned flags) {
    CPU_ENTER(context);
    CPU_REQUIRE(event, INVALID_VALUE);
    CPU_REQUIRE(*event = cpu_object_new(sizeof **event, CPU_EVENT, context, finish_event),
                OUT_OF_MEMORY);
    (*event)->flags = flags;
    return CUDA_SUCCESS;
}

CUresult cuEventDestroy(CUevent event) {
    CPU_HOLD_LOCK;
    CPU_REQUIRE_HANDLE(event, CPU_EVENT);
    cpu_object_destroy(event);
    return CUDA_SUCCESS;
}

CUresult cuEventRecordWithFlags(CUevent event, CUstream stream, unsigned flags) {
    CPU_HOLD_LOCK;
    CpuWork work = {.type = CU_GRAPH_NODE_TYPE_EVENT_RECORD};
    CPU_REQUIRE(flags <= CU_EVENT_RECORD_EXTERNAL, INVALID_VALUE);
    CPU_TRY(cpu_event_name(&work.event, event));
    CPU_TRY(cpu_stream_find(stream, &stream));
    CPU_REQUIRE(!flags || stream->capture, ILLEGAL_STATE);
    if (flags || !stream->capture)
        return cpu_submit(stream, &work);
    event->capture = stream->capture;
    event->capture_id = stream->capture->object.id;
    cpu_nodes_clear(&event->after);
    return cpu_nodes_merge(&event->after, stream->last.items, stream->last.count);
}

CUresult cuEventRecord(CUevent event, CUstream stream) {
    return cuEventRecordWithFlags(event, stream, 0);
}

CUresult cuCtxRecordEvent(CUcontext context, CUevent event) {
    CPU_HOLD_LOCK;
    CpuWork work = {.type = CU_GRAPH_NODE_TYPE_EVENT_RECORD};
    CPU_REQUIRE(cpu_object_is(context, CPU_CONTEXT), INVALID_CONTEXT);
    CPU_TRY(cpu_event_name(&work.event, event));
    CPU_TRY(cpu_events_order(CPU_WHOLE_CONTEXT(context), &work));
    return cpu_queue_add(CPU_WHOLE_CONTEXT(context), &work, false);
}

/* Waiting for a captured event draws the stream into that capture. */
CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags) {
    CPU_HOLD_LOCK;
    CpuWork work = {.type = CU_GRAPH_NODE_TYPE_WAIT_EVENT};
    CPU_REQUIRE(flags <= CU_EVENT_WAIT_EXTERNAL, INVALID_VALUE);
    CPU_TRY(cpu_event_name(&work.event, event));
    CPU_TRY(cpu_stream_find(stream, &stream));
    if (flags && stream->capture)
        return cpu_submit(stream, &work);
    if (!is_in_capture(event))
        return cpu_queue_hold(stream, event->record);
    CPU_REQUIRE(cpu_object_is(stream, CPU_STREAM) && stream->object.owner == event->object.owner,
                STREAM_CAPTURE_IMPLICIT);
    CPU_REQUIRE(!stream->capture || stream->capture == event->capture, STREAM_CAPTURE_MERGE);
    stream->capture = event->capture;
    return cpu_nodes_merge(&stream->last, event->after.items, event->after.count);
}

static CUresult check_complete(CUevent event) {
    CPU_REQUIRE_HANDLE(event, CPU_EVENT);
    CPU_REQUIRE(!is_in_capture(event), CAPTURED_EVENT);
    CPU_TRY(((CUcontext)event->object.owner)->failure);
    return cpu_queue_has_finished(event->record) ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
}

CUresult cuEventQuery(CUevent event) {
    CPU_HOLD_LOCK;
    return check_complete(event);
}

CUresult cuEventSynchronize(CUevent event) {
    CPU_HOLD_LOCK;
    CUresult result;
    while ((result = check_complete(event)) == CUDA_ERROR_NOT_READY)
        cpu_wait_for_work(0);
    return result;
}

CUresult cuEventElapsedTime(float *milliseconds, CUevent start, CUevent end) {
    CPU_HOLD_LOCK;
    CPU_TRY(check_complete(start));
    CPU_TRY(check_complete(end));
    CPU_REQUIRE(start->recorded_ns && end->recorded_ns &&
                    !((start->flags | end->flags) & CU_EVENT_DISABLE_TIMING),
                INVALID_HANDLE);
    return CPU_ANSWER(milliseconds, (float)(int64_t)(end->recorded_ns - start->recorded_ns) / 1e6f);
}
