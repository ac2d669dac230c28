/* Streams, and capturing their work into a graph. */
#include "cpu/driver/work/work.h"

static _Thread_local CUstreamCaptureMode capture_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;

/* Only a capture gives a default stream any state, and only the per-thread one can be captured. */
static _Thread_local struct CUstream_st legacy_stream;
static _Thread_local CUstream own_stream;
static _Thread_local uint64_t own_stream_id;

static void finish_stream(void *object) {
    cpu_nodes_clear(&((CUstream)object)->last);
}

static CUresult create_stream(CUcontext context, unsigned flags, CUstream *stream) {
    CPU_REQUIRE(stream && flags <= CU_STREAM_NON_BLOCKING, INVALID_VALUE);
    CPU_REQUIRE(*stream = cpu_object_new(sizeof **stream, CPU_STREAM, context, finish_stream),
                OUT_OF_MEMORY);
    (*stream)->flags = flags;
    return CUDA_SUCCESS;
}

CUresult cpu_stream_find(CUstream handle, CUstream *stream) {
    if (handle && handle != CU_STREAM_LEGACY && handle != CU_STREAM_PER_THREAD &&
        handle != &legacy_stream) {
        CPU_REQUIRE_HANDLE(*stream = handle, CPU_STREAM);
        return cpu_stream_context(handle)->failure;
    }
    CUcontext context;
    CPU_TRY(cpu_current(&context));
    bool has_own = own_stream && cpu_object_is(own_stream, CPU_STREAM) &&
                   own_stream->object.id == own_stream_id &&
                   cpu_stream_context(own_stream) == context;
    if (handle == CU_STREAM_PER_THREAD && !has_own) {
        CPU_TRY(create_stream(context, 0, &own_stream));
        own_stream_id = own_stream->object.id;
    }
    /* A null stream is the legacy one or the thread's own, by how the caller was compiled. During
     * a capture of the thread's own, only that one would be allowed. */
    legacy_stream.object.owner = &context->object;
    bool own = handle == CU_STREAM_PER_THREAD || (!handle && has_own && own_stream->capture);
    *stream = own ? own_stream : &legacy_stream;
    return CUDA_SUCCESS;
}

static CUresult capture(CUstream stream, CpuWork *work) {
    CPU_REQUIRE(!stream->capture->capture_failed, STREAM_CAPTURE_INVALIDATED);
    CUgraphNode node;
    CPU_TRY(cpu_graph_add(&node, stream->capture, stream->last.items, stream->last.count, work));
    cpu_nodes_clear(&stream->last);
    return cpu_nodes_add(&stream->last, node) ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

/* The copies and fills that wait name the legacy stream. Pageable memory may be reused or read as
 * soon as the call returns. */
static bool must_finish(CUstream handle, const CpuWork *work) {
    if (work->type == CU_GRAPH_NODE_TYPE_MEMCPY)
        return handle == CU_STREAM_LEGACY || cpu_copy_is_pageable(&work->copy);
    return work->type == CU_GRAPH_NODE_TYPE_MEMSET && handle == CU_STREAM_LEGACY;
}

static CUresult submit(CUstream handle, CpuWork *work) {
    CUstream stream;
    CPU_TRY(cpu_stream_find(handle, &stream));
    CPU_TRY(cpu_work_check(work));
    if (stream->capture)
        return capture(stream, work);
    CPU_TRY(cpu_events_order(stream, work));
    return cpu_queue_add(stream, work, must_finish(handle, work));
}

CUresult cpu_submit(CUstream handle, CpuWork *work) {
    CUresult result = submit(handle, work);
    cpu_work_free(work);
    return result;
}

CUresult cuStreamCreate(CUstream *stream, unsigned flags) {
    CPU_ENTER(context);
    return create_stream(context, flags, stream);
}

/* A priority is clamped to the device's range, which has only 0. */
CUresult cuStreamCreateWithPriority(CUstream *stream, unsigned flags, int priority) {
    (void)priority;
    return cuStreamCreate(stream, flags);
}

CUresult cuStreamDestroy(CUstream stream) {
    CPU_HOLD_LOCK;
    CPU_REQUIRE_HANDLE(stream, CPU_STREAM);
    cpu_object_destroy(stream);
    return CUDA_SUCCESS;
}

#define ENTER_STREAM(stream)                                                                       \
    CPU_HOLD_LOCK;                                                                                 \
    CPU_TRY(cpu_stream_find(stream, &(stream)))

static CUresult refuse_in_capture(CUstream stream) {
    if (!stream->capture)
        return CUDA_SUCCESS;
    stream->capture->capture_failed = true;
    return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
}

CUresult cuStreamSynchronize(CUstream stream) {
    ENTER_STREAM(stream);
    CPU_TRY(refuse_in_capture(stream));
    return cpu_queue_drain(stream);
}

CUresult cuStreamQuery(CUstream stream) {
    ENTER_STREAM(stream);
    CPU_TRY(refuse_in_capture(stream));
    return cpu_queue_is_drained(stream) ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
}

CUresult cuStreamGetFlags(CUstream stream, unsigned *flags) {
    ENTER_STREAM(stream);
    return CPU_ANSWER(flags, stream->flags);
}

CUresult cuStreamGetPriority(CUstream stream, int *priority) {
    ENTER_STREAM(stream);
    return CPU_ANSWER(priority, 0);
}

CUresult cuStreamGetDevice(CUstream stream, CUdevice *device) {
    ENTER_STREAM(stream);
    return CPU_ANSWER(device, 0);
}

CUresult cuStreamGetId(CUstream stream, unsigned long long *id) {
    ENTER_STREAM(stream);
    return CPU_ANSWER(id, stream->object.id);
}

CUresult cuStreamGetCtx(CUstream stream, CUcontext *context) {
    ENTER_STREAM(stream);
    return CPU_ANSWER(context, cpu_stream_context(stream));
}

CUresult cuStreamGetCtx_v2(CUstream stream, CUcontext *context, CUgreenCtx *green) {
    CPU_OFFER(green, NULL);
    return cuStreamGetCtx(stream, context);
}

CUresult cuLaunchHostFunc(CUstream stream, CUhostFn function, void *data) {
    CPU_HOLD_LOCK;
    return cpu_submit(stream, &(CpuWork){CU_GRAPH_NODE_TYPE_HOST, .host = {function, data}});
}

CUresult cuStreamAddCallback(CUstream stream, CUstreamCallback callback, void *data,
                             unsigned flags) {
    CPU_REQUIRE(callback && !flags, INVALID_VALUE);
    CpuWork work = {CU_GRAPH_NODE_TYPE_HOST, .host.userData = data, .callback = callback,
                    .callback_stream = stream};
    ENTER_STREAM(stream);
    CPU_TRY(refuse_in_capture(stream));
    return cpu_submit(stream, &work);
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode) {
    CPU_REQUIRE(mode && *mode <= CU_STREAM_CAPTURE_MODE_RELAXED, INVALID_VALUE);
    CUstreamCaptureMode previous = capture_mode;
    capture_mode = *mode;
    return CPU_ANSWER(mode, previous);
}

/* No call is unsafe during a capture here, so every mode acts as the relaxed one. */
static CUresult check_can_capture(CUstream stream, CUstreamCaptureMode mode) {
    CPU_REQUIRE(mode <= CU_STREAM_CAPTURE_MODE_RELAXED, INVALID_VALUE);
    CPU_REQUIRE(stream != &legacy_stream, STREAM_CAPTURE_UNSUPPORTED);
    return stream->capture ? CUDA_ERROR_ILLEGAL_STATE : CUDA_SUCCESS;
}

static CUresult check_nodes(CUgraph graph, const CUgraphNode *nodes, size_t count) {
    for (size_t i = 0; i < count; i++)
        CPU_REQUIRE(nodes && cpu_graph_holds(graph, nodes[i]), INVALID_VALUE);
    return CUDA_SUCCESS;
}

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode mode) {
    ENTER_STREAM(stream);
    CPU_TRY(check_can_capture(stream, mode));
    CPU_TRY(cpu_graph_create(&stream->capture, CPU_GRAPH, NULL));
    stream->capture->capturing = stream;
    stream->capture->made_by_capture = true;
    return CUDA_SUCCESS;
}

CUresult cuStreamBeginCaptureToGraph(CUstream stream, CUgraph graph, const CUgraphNode *after,
                                     const CUgraphEdgeData *edges, size_t count,
                                     CUstreamCaptureMode mode) {
    (void)edges;
    ENTER_STREAM(stream);
    CPU_TRY(check_can_capture(stream, mode));
    CPU_REQUIRE(cpu_object_is(graph, CPU_GRAPH) && !graph->capturing, INVALID_VALUE);
    CPU_TRY(check_nodes(graph, after, count));
    CPU_TRY(cpu_nodes_merge(&stream->last, after, count));
    stream->capture = graph;
    graph->capturing = stream;
    graph->made_by_capture = graph->capture_failed = false;
    return CUDA_SUCCESS;
}

CUresult cuStreamUpdateCaptureDependencies(CUstream stream, CUgraphNode *after,
                                           const CUgraphEdgeData *edges, size_t count,
                                           unsigned flags) {
    (void)edges;
    ENTER_STREAM(stream);
    CPU_REQUIRE(flags <= CU_STREAM_SET_CAPTURE_DEPENDENCIES, INVALID_VALUE);
    CPU_REQUIRE(stream->capture, ILLEGAL_STATE);
    CPU_TRY(check_nodes(stream->capture, after, count));
    /* `after` may be the stream's own array, as cuStreamGetCaptureInfo gave it. */
    CpuNodes old = stream->last;
    stream->last = (CpuNodes){0};
    CUresult result = cpu_nodes_merge(&stream->last, old.items, flags ? 0 : old.count)
                          ?: cpu_nodes_merge(&stream->last, after, count);
    cpu_nodes_clear(&old);
    return result;
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph *result) {
    ENTER_STREAM(stream);
    CUgraph graph = stream->capture;
    CPU_REQUIRE(graph, ILLEGAL_STATE);
    CPU_REQUIRE(graph->capturing == stream, STREAM_CAPTURE_UNMATCHED);
    graph->capturing = NULL;
    for (CpuObject *other = stream->object.owner->first_owned; other; other = other->next) {
        if (other->kind == CPU_STREAM && ((CUstream)other)->capture == graph) {
            ((CUstream)other)->capture = NULL;
            cpu_nodes_clear(&((CUstream)other)->last);
        }
    }
    bool failed = graph->capture_failed;
    CPU_OFFER(result, failed ? NULL : graph);
    if (graph->made_by_capture && (failed || !result))
        cpu_object_destroy(graph);
    return failed ? CUDA_ERROR_STREAM_CAPTURE_INVALIDATED : CUDA_SUCCESS;
}

CUresult cuStreamGetCaptureInfo(CUstream stream, CUstreamCaptureStatus *status, cuuint64_t *id,
                                CUgraph *graph, const CUgraphNode **dependencies,
                                const CUgraphEdgeData **edges, size_t *count) {
    ENTER_STREAM(stream);
    if (!stream->capture)
        return CPU_ANSWER(status, CU_STREAM_CAPTURE_STATUS_NONE);
    CPU_OFFER(id, stream->capture->object.id);
    CPU_OFFER(graph, stream->capture);
    CPU_OFFER(dependencies, stream->last.items);
    CPU_OFFER(edges, NULL);
    CPU_OFFER(count, stream->last.count);
    return CPU_ANSWER(status, stream->capture->capture_failed ? CU_STREAM_CAPTURE_STATUS_INVALIDATED
                                                              : CU_STREAM_CAPTURE_STATUS_ACTIVE);
}

CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus *status) {
    return cuStreamGetCaptureInfo(stream, status, NULL, NULL, NULL, NULL, NULL);
}
