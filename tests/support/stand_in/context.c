/* Initialization, devices, and each thread's stack of contexts. */

#include "stand_in.h"
#include <unistd.h>

#define DEEPEST 64
#define DEVICE(device) REQUIRE(device >= 0 && device < DEVICES, INVALID_DEVICE)

CUresult injected_failure(const char *function);

static pid_t initialized_in;
static Context contexts[DEVICES];
static __thread Context *stack[DEEPEST];
static __thread int depth;

Context *current(void) { return depth ? stack[depth - 1] : NULL; }

CUresult enter(const char *function, bool needs_context) {
    note("calls", "%s", function);
    TRY(injected_failure(function));
    REQUIRE(initialized_in == getpid(), NOT_INITIALIZED);
    REQUIRE(!needs_context || current(), INVALID_CONTEXT);
    REQUIRE(!needs_context || current()->retained, CONTEXT_IS_DESTROYED);
    return CUDA_SUCCESS;
}

EXPORT int standInDepth(void) { return depth; }
EXPORT int standInRetained(int device) { return contexts[device].retained; }

EXPORT CUresult cuInit(unsigned flags) {
    LOCKED;
    TRY(injected_failure(__func__));
    REQUIRE(!flags, INVALID_VALUE);
    if (!initialized_in) initialized_in = getpid();
    return enter(__func__, false);
}

EXPORT CUresult cuDriverGetVersion(int *version) {
    *version = CUDA_VERSION;
    return CUDA_SUCCESS;
}

EXPORT CUresult cuDeviceGetCount(int *count) {
    ENTER;
    *count = DEVICES;
    return CUDA_SUCCESS;
}

EXPORT CUresult cuDeviceGet(CUdevice *device, int ordinal) {
    ENTER; DEVICE(ordinal);
    *device = ordinal;
    return CUDA_SUCCESS;
}

EXPORT CUresult cuDeviceGetName(char *name, int length, CUdevice device) {
    ENTER; DEVICE(device);
    snprintf(name, length, "Stand-in GPU %d", device);
    return CUDA_SUCCESS;
}

EXPORT CUresult cuDeviceTotalMem(size_t *bytes, CUdevice device) {
    ENTER; DEVICE(device);
    *bytes = DEVICE_MEMORY;
    return CUDA_SUCCESS;
}

EXPORT CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device) {
    ENTER; DEVICE(device);
    REQUIRE(attribute > 0 && attribute < CU_DEVICE_ATTRIBUTE_MAX, INVALID_VALUE);
    switch (attribute) {
#define IS(name, number) case CU_DEVICE_ATTRIBUTE_##name: *value = number; break;
        IS(COMPUTE_CAPABILITY_MAJOR, 9) IS(MULTIPROCESSOR_COUNT, MULTIPROCESSORS) IS(WARP_SIZE, 32)
        IS(MAX_THREADS_PER_BLOCK, 1024) IS(MAX_THREADS_PER_MULTIPROCESSOR, 2048)
        IS(MAX_BLOCK_DIM_X, 1024) IS(MAX_BLOCK_DIM_Y, 1024) IS(MAX_BLOCK_DIM_Z, 64)
        IS(MAX_GRID_DIM_X, INT32_MAX) IS(MAX_GRID_DIM_Y, 65535) IS(MAX_GRID_DIM_Z, 65535)
        IS(MAX_SHARED_MEMORY_PER_BLOCK, SHARED_DEFAULT) IS(MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, SHARED_MOST)
        IS(COOPERATIVE_LAUNCH, 1) IS(CLUSTER_LAUNCH, 1) IS(UNIFIED_ADDRESSING, 1)
    default: *value = 0;
    }
    return CUDA_SUCCESS;
}

EXPORT CUresult cuDevicePrimaryCtxRetain(CUcontext *handle, CUdevice device) {
    ENTER; DEVICE(device);
    contexts[device].device = device;
    contexts[device].retained++;
    *handle = (CUcontext)&contexts[device];
    return CUDA_SUCCESS;
}

EXPORT CUresult cuDevicePrimaryCtxRelease(CUdevice device) {
    ENTER; DEVICE(device);
    FORBID(!contexts[device].retained, INVALID_CONTEXT);
    contexts[device].retained--;
    return CUDA_SUCCESS;
}

static bool is_context(CUcontext handle) {
    for (int n = 0; n < DEVICES; n++)
        if ((Context *)handle == &contexts[n]) return contexts[n].retained;
    return false;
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

EXPORT CUresult cuCtxEnablePeerAccess(CUcontext peer, unsigned flags) {
    IN_CONTEXT;
    REQUIRE(is_context(peer) && (Context *)peer != current(), INVALID_CONTEXT);
    REQUIRE(!flags, INVALID_VALUE);
    REQUIRE(!current()->peer[((Context *)peer)->device], PEER_ACCESS_ALREADY_ENABLED);
    current()->peer[((Context *)peer)->device] = true;
    return CUDA_SUCCESS;
}
