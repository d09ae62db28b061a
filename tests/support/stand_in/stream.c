/* Streams, events and graphs: which work comes after which. */

#include "stand_in.h"

typedef struct {
    Object head;
    bool timing;
    Operation *mark;
    Graph *capture;
} Event;

#define EACH_STREAM(each) for (Stream *each = (Stream *)objects[STREAM]; each; each = (Stream *)each->head.next)

static Stream *default_stream(Stream **slot, bool blocking) {
    if (!*slot) {
        *slot = create(STREAM, sizeof **slot);
        (*slot)->head.alive = false; /* no handle, and no leak */
        (*slot)->blocking = blocking;
    }
    return *slot;
}

CUresult find_stream(CUstream handle, Stream **stream) {
    Context *context = current();
#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM /* which also gives the functions their other names */
    if (!handle) handle = CU_STREAM_PER_THREAD;
#endif
    if (!handle || handle == CU_STREAM_LEGACY) *stream = default_stream(&context->legacy, false);
    else if (handle == CU_STREAM_PER_THREAD) *stream = default_stream(&context->per_thread, true);
    else {
        FORBID(!is_alive(handle, STREAM), INVALID_HANDLE);
        *stream = (Stream *)handle;
    }
    return CUDA_SUCCESS;
}

CUresult find_own_stream(CUstream handle, Stream **stream) {
    TRY(find_stream(handle, stream));
    REQUIRE((*stream)->head.context == current(), INVALID_HANDLE);
    return CUDA_SUCCESS;
}

static CUresult invalidate(Graph *capture, CUresult status) {
    capture->invalid = true;
    return status;
}

CUresult refuse_in_strict_capture(void) {
    EACH_STREAM(each)
        if (each->capture && !each->capture->relaxed)
            return invalidate(each->capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    return CUDA_SUCCESS;
}

static void add_after(Operation *op, Operation *earlier) {
    if (!earlier || earlier->done) return;
    op->after = realloc(op->after, sizeof *op->after * (op->after_count + 1));
    op->after[op->after_count++] = earlier;
}

CUresult enqueue(Stream *stream, Operation operation) {
    Context *context = stream->head.context;
    Operation *op = memcpy(malloc(sizeof operation), &operation, sizeof operation);
    Graph *graph = stream->capture;
    op->next = NULL;
    if (graph) {
        REQUIRE(!graph->invalid, STREAM_CAPTURE_INVALIDATED);
        graph->last = *(graph->last ? &graph->last->next : &graph->first) = op;
        return CUDA_SUCCESS;
    }
    if (stream == context->legacy)
        EACH_STREAM(each) {
            if (!each->blocking || each->head.context != context) continue;
            if (each->capture) return invalidate(each->capture, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
            add_after(op, each->tail);
        }
    if (stream->blocking && context->legacy) add_after(op, context->legacy->tail);
    add_after(op, stream->tail);
    stream->tail = op;
    return CUDA_SUCCESS;
}

void run(Operation *op) {
    if (!op || op->done) return;
    for (int n = 0; n < op->after_count; n++) run(op->after[n]);
    op->done = true;
    if (op->what == LAUNCH) execute_launch(op);
    else if (op->what == CALL) op->host_function(op->host_data);
    else if (op->what != MARK) transfer(op);
}

void run_all(Context *context) {
    EACH_STREAM(each)
        if (!context || each->head.context == context) run(each->tail);
}

EXPORT void standInFinish(void) {
    LOCKED;
    run_all(NULL);
}

EXPORT CUresult cuCtxSynchronize(void) {
    IN_CONTEXT;
    EACH_STREAM(each)
        if (each->capture && each->head.context == current())
            return invalidate(each->capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    run_all(current());
    return CUDA_SUCCESS;
}

static CUresult new_stream(CUstream *handle, unsigned flags) {
    REQUIRE(flags <= CU_STREAM_NON_BLOCKING, INVALID_VALUE);
    Stream *stream = create(STREAM, sizeof *stream);
    stream->blocking = !flags;
    *handle = (CUstream)stream;
    return CUDA_SUCCESS;
}

EXPORT CUresult cuStreamCreate(CUstream *handle, unsigned flags) {
    IN_CONTEXT;
    return new_stream(handle, flags);
}

EXPORT CUresult cuStreamCreateWithPriority(CUstream *handle, unsigned flags, int priority) {
    IN_CONTEXT;
    note("calls", "priority %d", priority);
    return new_stream(handle, flags);
}

static CUresult destroy(void *handle, Kind kind) {
    FORBID(!is_alive(handle, kind), INVALID_HANDLE);
    ((Object *)handle)->alive = false;
    return CUDA_SUCCESS;
}

EXPORT CUresult cuStreamDestroy(CUstream handle) {
    IN_CONTEXT;
    FORBID(is_alive(handle, STREAM) && ((Stream *)handle)->capture, INVALID_HANDLE);
    return destroy(handle, STREAM);
}

static CUresult find_waitable(CUstream handle, Stream **stream) {
    TRY(find_stream(handle, stream));
    return (*stream)->capture ? invalidate((*stream)->capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED) : CUDA_SUCCESS;
}

EXPORT CUresult cuStreamSynchronize(CUstream handle) {
    IN_CONTEXT;
    Stream *stream;
    TRY(find_waitable(handle, &stream));
    if (stream == current()->legacy) TRY(enqueue(stream, (Operation){.what = MARK}));
    run(stream->tail);
    return CUDA_SUCCESS;
}

EXPORT CUresult cuStreamQuery(CUstream handle) {
    IN_CONTEXT;
    Stream *stream;
    TRY(find_waitable(handle, &stream));
    return !stream->tail || stream->tail->done ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
}

EXPORT CUresult cuEventCreate(CUevent *handle, unsigned flags) {
    IN_CONTEXT;
    REQUIRE(flags < 8, INVALID_VALUE);
    Event *event = create(EVENT, sizeof *event);
    event->timing = !(flags & CU_EVENT_DISABLE_TIMING);
    *handle = (CUevent)event;
    return CUDA_SUCCESS;
}

EXPORT CUresult cuEventDestroy(CUevent handle) {
    IN_CONTEXT;
    return destroy(handle, EVENT);
}

#define FIND_EVENT(event, handle) FORBID(!is_alive(handle, EVENT), INVALID_HANDLE); Event *event = (Event *)handle

EXPORT CUresult cuLaunchHostFunc(CUstream on, CUhostFn function, void *data) {
    IN_CONTEXT;
    Stream *stream;
    TRY(find_stream(on, &stream));
    return enqueue(stream, (Operation){.what = CALL, .host_function = function, .host_data = data});
}

EXPORT CUresult cuEventRecord(CUevent handle, CUstream on) {
    IN_CONTEXT;
    FIND_EVENT(event, handle);
    Stream *stream;
    TRY(find_stream(on, &stream));
    REQUIRE(stream->head.context == event->head.context, INVALID_HANDLE);
    TRY(enqueue(stream, (Operation){.what = MARK}));
    event->capture = stream->capture;
    event->mark = stream->capture ? NULL : stream->tail;
    return CUDA_SUCCESS;
}

EXPORT CUresult cuEventQuery(CUevent handle) {
    IN_CONTEXT;
    FIND_EVENT(event, handle);
    if (event->capture) return invalidate(event->capture, CUDA_ERROR_CAPTURED_EVENT);
    return !event->mark || event->mark->done ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
}

EXPORT CUresult cuEventSynchronize(CUevent handle) {
    IN_CONTEXT;
    FIND_EVENT(event, handle);
    if (event->capture) return invalidate(event->capture, CUDA_ERROR_CAPTURED_EVENT);
    run(event->mark);
    return CUDA_SUCCESS;
}

EXPORT CUresult cuEventElapsedTime(float *milliseconds, CUevent first, CUevent second) {
    IN_CONTEXT;
    FIND_EVENT(start, first);
    FIND_EVENT(end, second);
    REQUIRE(start->timing && end->timing && start->mark && end->mark, INVALID_HANDLE);
    REQUIRE(start->mark->done && end->mark->done, NOT_READY);
    *milliseconds = start == end ? 0 : 1.5;
    return CUDA_SUCCESS;
}

EXPORT CUresult cuStreamWaitEvent(CUstream handle, CUevent on, unsigned flags) {
    IN_CONTEXT;
    FIND_EVENT(event, on);
    REQUIRE(!flags, INVALID_VALUE);
    Stream *stream;
    TRY(find_stream(handle, &stream));
    if (event->capture) {
        REQUIRE(event->capture->origin, CAPTURED_EVENT);
        stream->capture = event->capture;
        return CUDA_SUCCESS;
    }
    if (stream->capture && event->mark) return invalidate(stream->capture, CUDA_ERROR_STREAM_CAPTURE_ISOLATION);
    Operation wait = {.what = MARK};
    add_after(&wait, event->mark);
    return enqueue(stream, wait);
}

EXPORT CUresult cuStreamBeginCapture(CUstream handle, CUstreamCaptureMode mode) {
    IN_CONTEXT;
    Stream *stream;
    TRY(find_own_stream(handle, &stream));
    REQUIRE(stream != current()->legacy, STREAM_CAPTURE_UNSUPPORTED);
    REQUIRE(!stream->capture, ILLEGAL_STATE);
    stream->capture = create(GRAPH, sizeof(Graph));
    stream->capture->origin = stream;
    stream->capture->relaxed = mode == CU_STREAM_CAPTURE_MODE_RELAXED;
    return CUDA_SUCCESS;
}

EXPORT CUresult cuStreamIsCapturing(CUstream handle, CUstreamCaptureStatus *status) {
    IN_CONTEXT;
    Stream *stream;
    TRY(find_stream(handle, &stream));
    *status = stream->capture ? CU_STREAM_CAPTURE_STATUS_ACTIVE + stream->capture->invalid : CU_STREAM_CAPTURE_STATUS_NONE;
    return CUDA_SUCCESS;
}

EXPORT CUresult cuStreamEndCapture(CUstream handle, CUgraph *result) {
    IN_CONTEXT;
    Stream *stream;
    TRY(find_stream(handle, &stream));
    Graph *graph = stream->capture;
    REQUIRE(graph, ILLEGAL_STATE);
    REQUIRE(graph->origin == stream, STREAM_CAPTURE_UNMATCHED);
    EACH_STREAM(each)
        if (each->capture == graph) each->capture = NULL;
    graph->origin = NULL;
    graph->head.alive = !graph->invalid;
    *result = graph->invalid ? NULL : (CUgraph)graph;
    return graph->invalid ? CUDA_ERROR_STREAM_CAPTURE_INVALIDATED : CUDA_SUCCESS;
}

EXPORT CUresult cuGraphInstantiateWithFlags(CUgraphExec *handle, CUgraph graph, unsigned long long flags) {
    IN_CONTEXT;
    FORBID(!is_alive(graph, GRAPH) || flags, INVALID_VALUE);
    Graph *executable = create(EXECUTABLE, sizeof *executable);
    executable->first = ((Graph *)graph)->first;
    *handle = (CUgraphExec)executable;
    return CUDA_SUCCESS;
}

EXPORT CUresult cuGraphLaunch(CUgraphExec handle, CUstream on) {
    IN_CONTEXT;
    FORBID(!is_alive(handle, EXECUTABLE), INVALID_VALUE);
    Stream *stream;
    TRY(find_own_stream(on, &stream));
    for (Operation *op = ((Graph *)handle)->first; op; op = op->next) TRY(enqueue(stream, *op));
    return CUDA_SUCCESS;
}

EXPORT CUresult cuGraphDestroy(CUgraph handle) {
    ENTER;
    return destroy(handle, GRAPH);
}

EXPORT CUresult cuGraphExecDestroy(CUgraphExec handle) {
    ENTER;
    return destroy(handle, EXECUTABLE);
}
