/* Contexts: their lives, each thread's stack of them, and access to peers. */

#include "stand_in.h"

#define DEEPEST 64

static Context *primaries[DEVICES];
static __thread Context *stack[DEEPEST];
static __thread int depth;

Context *current(void) { return depth ? stack[depth - 1] : NULL; }

CUresult usable(Context *context) {
    REQUIRE(context, INVALID_CONTEXT);
    REQUIRE(context->active, CONTEXT_IS_DESTROYED);
    return CUDA_SUCCESS;
}

EXPORT int standInDepth(void) { return depth; }

EXPORT int standInRetained(int device) {
    LOCKED;
    return primaries[device] ? primaries[device]->retained : 0;
}

/* It stays in the table of handles, so that a destroyed one can be told from nonsense. */
Context *new_context(int device) {
    Context *context = create(CONTEXT, sizeof *context, NULL);
    context->device = device;
    context->active = true;
    context->id = new_id();
    return context->home = context;
}

void deactivate(Context *context, bool abandon_work) {
    List greens = context->greens;
    context->active = false;
    EACH(Object, each, context->resources) {
        if (each->kind == STREAM || each->kind == DEFAULT_STREAM) {
            Stream *stream = (Stream *)each;
            stream->abandoned = abandon_work;
            if (stream->capture) destroy(stream->capture);
        }
        destroy(each);
    }
    clear(&context->resources);
    clear(&context->peers);
    clear(&context->ahead_of_legacy);
    context->legacy = NULL;
    context->greens = (List){0};
    EACH(Context, green, greens) deactivate(green, abandon_work);
    clear(&greens);
    if (abandon_work) run_all(context); /* which only lets go of what waits for it */
}

Context *retain_primary(int device) {
    Context *context = primaries[device] ?: (primaries[device] = new_context(device));
    if (!context->active) context->id = new_id();
    context->primary = context->active = true;
    context->retained++;
    return context;
}

void release_primary(Context *context) {
    if (!--context->retained) deactivate(context, true);
}

bool has_retained;

EXPORT CUresult cuDevicePrimaryCtxRetain(CUcontext *handle, CUdevice device) {
    ENTER; DEVICE(device);
    has_retained = true;
    *handle = (CUcontext)retain_primary(device);
    return CUDA_SUCCESS;
}

EXPORT CUresult cuDevicePrimaryCtxRelease(CUdevice device) {
    ENTER; DEVICE(device);
    FORBID(!primaries[device] || !primaries[device]->retained, INVALID_CONTEXT);
    release_primary(primaries[device]);
    return CUDA_SUCCESS;
}

EXPORT CUresult cuDevicePrimaryCtxReset(CUdevice device) {
    ENTER; DEVICE(device);
    if (primaries[device]) deactivate(primaries[device], true);
    return CUDA_SUCCESS;
}

EXPORT CUresult cuDevicePrimaryCtxGetState(CUdevice device, unsigned *flags, int *active) {
    ENTER; DEVICE(device);
    *flags = 0;
    *active = primaries[device] && primaries[device]->active;
    return CUDA_SUCCESS;
}

EXPORT CUresult cuCtxCreate_v2(CUcontext *handle, unsigned flags, CUdevice device) {
    ENTER; DEVICE(device);
    REQUIRE(!(flags & ~CU_CTX_FLAGS_MASK), INVALID_VALUE);
    FORBID(depth == DEEPEST, INVALID_CONTEXT);
    *handle = (CUcontext)(stack[depth++] = new_context(device));
    return CUDA_SUCCESS;
}

EXPORT CUresult cuCtxDestroy(CUcontext handle) {
    ENTER;
    FIND(Context, context, handle, CONTEXT, INVALID_CONTEXT);
    FORBID(!context->active || context->home->primary, INVALID_CONTEXT);
    if (current() == context) depth--;
    deactivate(context, true);
    return CUDA_SUCCESS;
}

/* A primary context's handle outlasts a reset. */
static bool is_context(CUcontext handle) {
    Context *context = find(handle, CONTEXT);
    return context && (context->active || context->retained);
}

EXPORT CUresult cuCtxPushCurrent(CUcontext handle) {
    ENTER;
    FORBID(!is_context(handle) || depth == DEEPEST, INVALID_CONTEXT);
    stack[depth++] = (Context *)handle;
    return CUDA_SUCCESS;
}

EXPORT CUresult cuCtxPopCurrent(CUcontext *handle) {
    ENTER;
    FORBID(!depth, INVALID_CONTEXT);
    if (handle) *handle = (CUcontext)current();
    depth--;
    return CUDA_SUCCESS;
}

EXPORT CUresult cuCtxSetCurrent(CUcontext handle) {
    ENTER;
    FORBID(handle && !is_context(handle), INVALID_CONTEXT);
    if (depth) depth--;
    if (handle) stack[depth++] = (Context *)handle;
    return CUDA_SUCCESS;
}

EXPORT CUresult cuCtxGetCurrent(CUcontext *handle) {
    ENTER;
    *handle = (CUcontext)current();
    return CUDA_SUCCESS;
}

EXPORT CUresult cuCtxGetDevice(CUdevice *device) {
    IN_CONTEXT;
    *device = current()->device;
    return CUDA_SUCCESS;
}

#if CUDA_VERSION >= 12000
EXPORT CUresult cuCtxGetId(CUcontext handle, unsigned long long *id) {
    ENTER;
    FORBID(handle && !find(handle, CONTEXT), INVALID_CONTEXT);
    Context *context = (Context *)handle ?: current();
    TRY(usable(context));
    *id = context->id;
    return CUDA_SUCCESS;
}
#endif

/* A real primary context also waits for its green ones. This is stricter. */
EXPORT CUresult cuCtxSynchronize(void) {
    IN_CONTEXT;
    TRY(refuse_context_wait(current()));
    run_all(current());
    return CUDA_SUCCESS;
}

/* Peers are kept by id, so that a reset of either side ends the access. */
static bool has_peer(Context *context, Context *peer) {
    EACH(void, id, context->home->peers)
        if ((uintptr_t)id == peer->home->id) return true;
    return false;
}

bool can_reach(Context *context, Memory *memory) {
    Context *owner = memory->head.context;
    if (!memory->head.alive || memory->absent) return false;
    if (memory->source == FROM_POOL) return pool_is_open_to(memory, context);
    return memory->head.kind == HOST_MEMORY || owner == context->home || has_peer(context, owner);
}

EXPORT CUresult cuCtxEnablePeerAccess(CUcontext handle, unsigned flags) {
    IN_CONTEXT;
    TRY(refuse_if_unsafe());
    Context *peer = find(handle, CONTEXT);
    TRY(usable(peer));
    REQUIRE(peer->home != current()->home, INVALID_CONTEXT);
    REQUIRE(!flags, INVALID_VALUE);
    REQUIRE(!has_peer(current(), peer), PEER_ACCESS_ALREADY_ENABLED);
    append(&current()->home->peers, (void *)(uintptr_t)peer->home->id);
    return CUDA_SUCCESS;
}

/* As before any test. The work so far runs first, since it may need its access. */
EXPORT void standInEndPeerAccess(void) {
    LOCKED;
    for (int device = 0; device < DEVICES; device++)
        if (primaries[device] && primaries[device]->peers.count) run_all(NULL), clear(&primaries[device]->peers);
    close_pools_to_peers();
}
