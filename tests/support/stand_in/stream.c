/* Streams, the default ones among them. */

#include "stand_in.h"

bool is_legacy(Stream *stream) { return stream == stream->head.context->legacy; }

static Stream *legacy_stream(Context *context) {
    return context->legacy ?: (context->legacy = create(DEFAULT_STREAM, sizeof(Stream), context));
}

static Stream *per_thread_stream(Context *context) {
    static __thread List mine;
    for (size_t n = mine.count; n--;) {
        Stream *stream = mine.items[n];
        if (!stream->head.alive) discard(&mine, stream);
        else if (stream->head.context == context) return stream;
    }
    Stream *stream = create(DEFAULT_STREAM, sizeof *stream, context);
    stream->blocking = true;
    append(&mine, stream);
    return stream;
}

CUresult find_stream(CUstream handle, Stream **stream) {
#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM /* which also gives the functions their other names */
    if (!handle) handle = CU_STREAM_PER_THREAD;
#endif
    if (!handle || handle == CU_STREAM_LEGACY || handle == CU_STREAM_PER_THREAD) {
        TRY(usable(current()));
        *stream = (handle == CU_STREAM_PER_THREAD ? per_thread_stream : legacy_stream)(current());
        return CUDA_SUCCESS;
    }
    FORBID(!(*stream = find(handle, STREAM)), INVALID_HANDLE);
    return CUDA_SUCCESS;
}

/* One that can run the current context's kernels. */
CUresult find_own_stream(CUstream handle, Stream **stream) {
    TRY(find_stream(handle, stream));
    REQUIRE((*stream)->head.context->home == current()->home, INVALID_HANDLE);
    return CUDA_SUCCESS;
}

static CUresult new_stream(CUstream *handle, unsigned flags) {
    REQUIRE(flags <= CU_STREAM_NON_BLOCKING, INVALID_VALUE);
    Stream *stream = create(STREAM, sizeof *stream, current());
    stream->blocking = !flags;
    *handle = stream->head.handle;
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

EXPORT CUresult cuStreamDestroy(CUstream handle) {
    IN_CONTEXT;
    FIND(Stream, stream, handle, STREAM, INVALID_HANDLE);
    FORBID(stream->capture, INVALID_HANDLE);
    destroy(stream);
    return CUDA_SUCCESS;
}

EXPORT CUresult cuStreamGetCtx(CUstream handle, CUcontext *context) {
    ENTER;
    Stream *stream;
    TRY(find_stream(handle, &stream));
    *context = (CUcontext)stream->head.context;
    return CUDA_SUCCESS;
}

#if CUDA_VERSION >= 12000
EXPORT CUresult cuStreamGetId(CUstream handle, unsigned long long *id) {
    ENTER;
    Stream *stream;
    TRY(find_stream(handle, &stream));
    if (stream->capture) return invalidate(stream->capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED); /* for all we know */
    *id = stream->head.id;
    return CUDA_SUCCESS;
}
#endif

EXPORT CUresult cuStreamGetFlags(CUstream handle, unsigned *flags) {
    IN_CONTEXT;
    Stream *stream;
    TRY(find_stream(handle, &stream));
    *flags = stream->blocking || is_legacy(stream) ? CU_STREAM_DEFAULT : CU_STREAM_NON_BLOCKING;
    return CUDA_SUCCESS;
}

EXPORT CUresult cuStreamSynchronize(CUstream handle) {
    IN_CONTEXT;
    Stream *stream;
    TRY(find_stream(handle, &stream));
    TRY(refuse_host_wait(stream));
    if (is_legacy(stream)) TRY(enqueue(stream, (Operation){.what = MARK}));
    run(stream->tail);
    return CUDA_SUCCESS;
}

EXPORT CUresult cuStreamQuery(CUstream handle) {
    IN_CONTEXT;
    Stream *stream;
    TRY(find_stream(handle, &stream));
    TRY(refuse_host_wait(stream));
    return is_idle(stream) ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
}

EXPORT CUresult cuLaunchHostFunc(CUstream handle, CUhostFn function, void *data) {
    IN_CONTEXT;
    Stream *stream;
    TRY(find_stream(handle, &stream));
    return enqueue(stream, (Operation){.what = CALL, .host_function = function, .host_data = data});
}
