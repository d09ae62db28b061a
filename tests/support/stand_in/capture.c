/* Stream capture: what goes into the graph, and which calls spoil it. */

#include "stand_in.h"

static List captures; /* the open ones */
static __thread CUstreamCaptureMode thread_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;

EXPORT int standInCaptureMode(void) { return thread_mode; }

EXPORT int standInCaptures(void) {
    LOCKED;
    return captures.count;
}

EXPORT CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode) {
    ENTER;
    FORBID(!current() && !has_retained, INVALID_CONTEXT); /* what a real driver does then is not known */
    REQUIRE(mode && *mode <= CU_STREAM_CAPTURE_MODE_RELAXED, INVALID_VALUE);
    CUstreamCaptureMode before = thread_mode;
    thread_mode = *mode;
    *mode = before;
    return CUDA_SUCCESS;
}

CUresult invalidate(Graph *capture, CUresult status) {
    capture->invalid = true;
    return failed(status);
}

static bool binds_this_thread(Graph *capture) {
    if (thread_mode == CU_STREAM_CAPTURE_MODE_RELAXED || capture->mode == CU_STREAM_CAPTURE_MODE_RELAXED) return false;
    if (capture->thread == this_thread()) return true;
    return thread_mode == CU_STREAM_CAPTURE_MODE_GLOBAL && capture->mode == CU_STREAM_CAPTURE_MODE_GLOBAL;
}

/* NVIDIA does not list the "potentially unsafe" calls, so the stand-in takes all that may be. */
CUresult refuse_if_unsafe(void) {
    CUresult status = CUDA_SUCCESS;
    EACH(Graph, capture, captures)
        if (binds_this_thread(capture)) status = invalidate(capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    return status;
}

static bool shuts_out(Graph *capture, Stream *stream) {
    if (!is_legacy(stream)) return false;
    EACH(Stream, member, capture->members)
        if (member->blocking && member->head.context == stream->head.context) return true;
    return false;
}

CUresult refuse_legacy_beside_capture(Stream *stream) {
    CUresult status = CUDA_SUCCESS;
    EACH(Graph, capture, captures)
        if (shuts_out(capture, stream)) status = invalidate(capture, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
    return status;
}

/* For a query, a wait or a synchronous copy. Each rule spoils its captures, whichever is reported. */
CUresult refuse_host_wait(Stream *stream) {
    CUresult unsafe = refuse_if_unsafe();
    TRY(refuse_legacy_beside_capture(stream));
    return stream->capture ? invalidate(stream->capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED) : unsafe;
}

CUresult refuse_context_wait(Context *context) {
    CUresult status = CUDA_SUCCESS;
    EACH(Graph, capture, captures)
        EACH(Stream, member, capture->members)
            if (member->head.context == context || member->head.context->home == context)
                status = invalidate(capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    return status;
}

static void widen(Clock *clock, size_t count) {
    if (count <= clock->count) return;
    clock->steps = realloc(clock->steps, count * sizeof *clock->steps);
    while (clock->count < count) clock->steps[clock->count++] = 0;
}

static void follow(Clock *clock, Clock *earlier) {
    widen(clock, earlier->count);
    for (size_t n = 0; n < earlier->count; n++)
        if (clock->steps[n] < earlier->steps[n]) clock->steps[n] = earlier->steps[n];
}

/* Entering counts as a step, so that even a stream with no work has to be joined back. */
static void enlist(Stream *stream, Graph *capture) {
    stream->capture = capture;
    stream->node = NULL;
    stream->member = capture->members.count;
    append(&capture->members, stream);
    stream->clock.count = 0;
    widen(&stream->clock, capture->members.count);
    stream->clock.steps[stream->member] = 1;
}

CUresult capture_operation(Stream *stream, Operation *op) {
    REQUIRE(!stream->capture->invalid, STREAM_CAPTURE_INVALIDATED);
    append(&stream->capture->operations, op);
    stream->node = op;
    stream->clock.steps[stream->member]++;
    return CUDA_SUCCESS;
}

CUresult capture_record(Stream *stream, Event *event) {
    REQUIRE(!stream->capture->invalid, STREAM_CAPTURE_INVALIDATED);
    event->capture = stream->capture;
    event->mark = NULL;
    event->clock.count = 0;
    follow(&event->clock, &stream->clock);
    return CUDA_SUCCESS;
}

/* The stream is capturing, or the event is captured, or both. */
CUresult capture_wait(Stream *stream, Event *event) {
    Graph *capture = event->capture;
    if (!capture) return event->mark ? invalidate(stream->capture, CUDA_ERROR_STREAM_CAPTURE_ISOLATION) : CUDA_SUCCESS;
    if (refuse_legacy_beside_capture(stream) || (is_legacy(stream) && capture->origin))
        return invalidate(capture, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
    REQUIRE(capture->origin || !getenv("STAND_IN_ENDED_CAPTURE_IS_INVALID"), INVALID_VALUE);
    REQUIRE(capture->origin, CAPTURED_EVENT);
    if (stream->capture && stream->capture != capture)
        return invalidate(capture, invalidate(stream->capture, CUDA_ERROR_STREAM_CAPTURE_MERGE));
    REQUIRE(!capture->invalid, STREAM_CAPTURE_INVALIDATED);
    if (!stream->capture) enlist(stream, capture);
    follow(&stream->clock, &event->clock);
    return CUDA_SUCCESS;
}

EXPORT CUresult cuStreamBeginCapture(CUstream handle, CUstreamCaptureMode mode) {
    IN_CONTEXT;
    Stream *stream;
    TRY(find_own_stream(handle, &stream));
    REQUIRE(mode <= CU_STREAM_CAPTURE_MODE_RELAXED, INVALID_VALUE);
    REQUIRE(!is_legacy(stream), STREAM_CAPTURE_UNSUPPORTED);
    REQUIRE(!stream->capture, ILLEGAL_STATE);
    Graph *capture = create(GRAPH, sizeof *capture, current()->home);
    capture->origin = stream;
    capture->mode = mode;
    capture->thread = this_thread();
    enlist(stream, capture);
    append(&captures, capture);
    return CUDA_SUCCESS;
}

static bool is_joined(Graph *capture) {
    Clock *end = &capture->origin->clock;
    widen(end, capture->members.count);
    EACH(Stream, each, capture->members)
        if (end->steps[each->member] < each->clock.steps[each->member]) return false;
    return true;
}

void close_capture(Graph *capture) {
    EACH(Stream, member, capture->members) member->capture = NULL;
    clear(&capture->members);
    capture->origin = NULL;
    discard(&captures, capture);
}

EXPORT CUresult cuStreamEndCapture(CUstream handle, CUgraph *result) {
    IN_CONTEXT;
    Stream *stream;
    TRY(find_stream(handle, &stream));
    Graph *capture = stream->capture;
    *result = NULL;
    REQUIRE(capture, ILLEGAL_STATE);
    REQUIRE(capture->origin == stream, STREAM_CAPTURE_UNMATCHED);
    if (capture->mode != CU_STREAM_CAPTURE_MODE_RELAXED && capture->thread != this_thread())
        return invalidate(capture, CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD);
    if (capture->invalid || !is_joined(capture)) {
        destroy(capture);
        return capture->invalid ? CUDA_ERROR_STREAM_CAPTURE_INVALIDATED : CUDA_ERROR_STREAM_CAPTURE_UNJOINED;
    }
    close_capture(capture);
    *result = (CUgraph)capture;
    return CUDA_SUCCESS;
}

static CUresult describe(CUstream handle, CUstreamCaptureStatus *status, cuuint64_t *id, CUgraph *graph) {
    Stream *stream;
    TRY(find_stream(handle, &stream));
    EACH(Graph, each, captures) REQUIRE(!shuts_out(each, stream), STREAM_CAPTURE_IMPLICIT);
    Graph *capture = stream->capture;
    *status = !capture ? CU_STREAM_CAPTURE_STATUS_NONE
            : capture->invalid ? CU_STREAM_CAPTURE_STATUS_INVALIDATED : CU_STREAM_CAPTURE_STATUS_ACTIVE;
    bool active = *status == CU_STREAM_CAPTURE_STATUS_ACTIVE;
    if (id) *id = active ? capture->head.id : 0;
    if (graph) *graph = active ? (CUgraph)capture : NULL;
    return CUDA_SUCCESS;
}

/* Only the stream's own last node, which is the whole answer just after it has added one. */
static void tell_dependencies(Stream *stream, const CUgraphNode **nodes, size_t *count) {
    if (nodes) *nodes = (CUgraphNode *)&stream->node;
    if (count) *count = stream->capture && stream->node;
}

EXPORT CUresult cuStreamIsCapturing(CUstream handle, CUstreamCaptureStatus *status) {
    IN_CONTEXT;
    return describe(handle, status, NULL, NULL);
}

EXPORT CUresult cuStreamGetCaptureInfo(CUstream handle, CUstreamCaptureStatus *status, cuuint64_t *id) {
    IN_CONTEXT;
    return describe(handle, status, id, NULL);
}

EXPORT CUresult cuStreamGetCaptureInfo_v2(CUstream handle, CUstreamCaptureStatus *status, cuuint64_t *id, CUgraph *graph,
                                          const CUgraphNode **nodes, size_t *count) {
    IN_CONTEXT;
    Stream *stream;
    TRY(find_stream(handle, &stream));
    if (nodes && stream->capture && stream->capture->has_edge_data) return 402; /* LOSSY_QUERY, since 12.3 */
    tell_dependencies(stream, nodes, count);
    return describe(handle, status, id, graph);
}

#if CUDA_VERSION >= 12030
EXPORT CUresult cuStreamGetCaptureInfo_v3(CUstream handle, CUstreamCaptureStatus *status, cuuint64_t *id, CUgraph *graph,
                                          const CUgraphNode **nodes, const CUgraphEdgeData **edges, size_t *count) {
    IN_CONTEXT;
    Stream *stream;
    TRY(find_stream(handle, &stream));
    static const CUgraphEdgeData plain;
    if (edges) *edges = &plain;
    tell_dependencies(stream, nodes, count);
    return describe(handle, status, id, graph);
}
#endif
