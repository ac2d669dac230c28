/* Events. One is complete as soon as it is recorded, except in a capture, where it stands for the
 * nodes that came before it. */
#include "cpu/driver/work/work.h"

#include "cpu/machine/state.h"

struct CUevent_st {
    CpuObject object; /* owned by its context */
    unsigned flags;
    uint64_t recorded_ns; /* 0 until it is recorded */
    CUgraph capture;
    uint64_t capture_id;
    CpuNodes after;
};

static void finish_event(void *object) {
    cpu_nodes_clear(&((CUevent)object)->after);
}

static CUresult add_all(CpuNodes *to, const CpuNodes *from) {
    for (size_t i = 0; i < from->count; i++) {
        size_t k = 0;
        while (k < to->count && to->items[k] != from->items[i])
            k++;
        CPU_REQUIRE(k < to->count || cpu_nodes_add(to, from->items[i]), OUT_OF_MEMORY);
    }
    return CUDA_SUCCESS;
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

CUresult cuEventRecord(CUevent event, CUstream stream) {
    CPU_HOLD_LOCK;
    CPU_REQUIRE_HANDLE(event, CPU_EVENT);
    CPU_TRY(cpu_stream_find(stream, &stream));
    event->recorded_ns = cpu_now_ns();
    event->capture = stream->capture;
    event->capture_id = stream->capture ? stream->capture->object.id : 0;
    cpu_nodes_clear(&event->after);
    return add_all(&event->after, &stream->last);
}

CUresult cuCtxRecordEvent(CUcontext context, CUevent event) {
    CPU_HOLD_LOCK;
    CPU_REQUIRE(cpu_object_is(context, CPU_CONTEXT), INVALID_CONTEXT);
    CPU_REQUIRE_HANDLE(event, CPU_EVENT);
    event->recorded_ns = cpu_now_ns();
    event->capture = NULL;
    return context->failure;
}

CUresult cuEventRecordWithFlags(CUevent event, CUstream stream, unsigned flags) {
    return flags ? CUDA_ERROR_NOT_SUPPORTED : cuEventRecord(event, stream);
}

/* Waiting for a captured event draws the stream into that capture. */
CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags) {
    CPU_HOLD_LOCK;
    CPU_REQUIRE(flags <= CU_EVENT_WAIT_EXTERNAL, INVALID_VALUE);
    CPU_REQUIRE_HANDLE(event, CPU_EVENT);
    CPU_TRY(cpu_stream_find(stream, &stream));
    if (!is_in_capture(event))
        return CUDA_SUCCESS;
    CPU_REQUIRE(cpu_object_is(stream, CPU_STREAM) && stream->object.owner == event->object.owner,
                STREAM_CAPTURE_IMPLICIT);
    CPU_REQUIRE(!stream->capture || stream->capture == event->capture, STREAM_CAPTURE_MERGE);
    stream->capture = event->capture;
    return add_all(&stream->last, &event->after);
}

static CUresult check_complete(CUevent event) {
    CPU_REQUIRE_HANDLE(event, CPU_EVENT);
    CPU_REQUIRE(!is_in_capture(event), CAPTURED_EVENT);
    return ((CUcontext)event->object.owner)->failure;
}

CUresult cuEventQuery(CUevent event) {
    CPU_HOLD_LOCK;
    return check_complete(event);
}

CUresult cuEventSynchronize(CUevent event) {
    return cuEventQuery(event);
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
