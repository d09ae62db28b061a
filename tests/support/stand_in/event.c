/* Events, and waiting for them. */

#include "stand_in.h"

#define FIND_EVENT(event, handle) FIND(Event, event, handle, EVENT, INVALID_HANDLE)

EXPORT CUresult cuEventCreate(CUevent *handle, unsigned flags) {
    IN_CONTEXT;
    REQUIRE(flags < 8, INVALID_VALUE);
    REQUIRE(!(flags & CU_EVENT_INTERPROCESS) || flags & CU_EVENT_DISABLE_TIMING, INVALID_VALUE);
    Event *event = create(EVENT, sizeof *event, current());
    event->timing = !(flags & CU_EVENT_DISABLE_TIMING);
    event->interprocess = flags & CU_EVENT_INTERPROCESS;
    *handle = (CUevent)event;
    return CUDA_SUCCESS;
}

EXPORT CUresult cuEventDestroy(CUevent handle) {
    ENTER;
    FIND_EVENT(event, handle);
    destroy(event);
    return CUDA_SUCCESS;
}

CUresult record_event(Event *event, Stream *stream) {
    REQUIRE(stream->head.context == event->head.context, INVALID_HANDLE);
    FORBID(stream->capture && event->interprocess, STREAM_CAPTURE_UNSUPPORTED);
    if (stream->capture) return capture_record(stream, event);
    TRY(enqueue(stream, (Operation){.what = MARK}));
    event->capture = NULL;
    event->mark = stream->tail;
    if (event->interprocess) run(event->mark);
    return CUDA_SUCCESS;
}

EXPORT CUresult cuEventRecord(CUevent handle, CUstream on) {
    IN_CONTEXT;
    FIND_EVENT(event, handle);
    Stream *stream;
    TRY(find_stream(on, &stream));
    return record_event(event, stream);
}

static CUresult refuse_host_look(Event *event) {
    CUresult unsafe = refuse_if_unsafe();
    return event->capture ? invalidate(event->capture, CUDA_ERROR_CAPTURED_EVENT) : unsafe;
}

EXPORT CUresult cuEventQuery(CUevent handle) {
    ENTER;
    FIND_EVENT(event, handle);
    TRY(refuse_host_look(event));
    return !event->mark || event->mark->done ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
}

EXPORT CUresult cuEventSynchronize(CUevent handle) {
    ENTER;
    FIND_EVENT(event, handle);
    TRY(refuse_host_look(event));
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
    if (stream->capture || event->capture) return capture_wait(stream, event);
    Operation wait = {.what = MARK};
    add_after(&wait, event->mark);
    return enqueue(stream, wait);
}
