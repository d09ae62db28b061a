/* A driver with two devices that only hands out handles, so that a benchmark times Python alone.
   With -DTIMED each call also spins for the nanoseconds that a quick real driver is reported, or
   estimated, to take. NVIDIA's packages get every function through cuGetProcAddress. */

#include <string.h>
#include <time.h>

#define HANDLE ((void *)0x7f0000001000)
#define NEW_HANDLE (HANDLE + 256 * ++handles)
#define FUNCTIONS \
    NOTHING(cuInit, 0) NOTHING(cuCtxPushCurrent_v2, 0) NOTHING(cuCtxPopCurrent_v2, 0) NOTHING(cuCtxSetCurrent, 0) \
    NOTHING(cuCtxSynchronize, 250) NOTHING(cuStreamSynchronize, 250) NOTHING(cuStreamDestroy_v2, 0) \
    NOTHING(cuModuleUnload, 0) NOTHING(cuLaunchKernel, 1550) NOTHING(cuLaunchKernelEx, 1550) \
    NOTHING(cuEventRecord, 90) NOTHING(cuEventQuery, 90) NOTHING(cuEventSynchronize, 250) \
    NOTHING(cuEventDestroy_v2, 0) NOTHING(cuStreamWaitEvent, 90) NOTHING(cuStreamQuery, 90) \
    NOTHING(cuMemFree_v2, 0) NOTHING(cuMemFreeAsync, 400) NOTHING(cuMemFreeHost, 0) \
    NOTHING(cuMemPoolSetAttribute, 0) NOTHING(cuMemPoolTrimTo, 0) NOTHING(cuMemGetInfo_v2, 0) \
    NOTHING(cuMemcpyAsync, 2000) NOTHING(cuMemcpyHtoDAsync_v2, 2000) NOTHING(cuMemcpyDtoHAsync_v2, 2000) \
    NOTHING(cuMemcpyDtoDAsync_v2, 2000) NOTHING(cuMemsetD32Async, 2000) NOTHING(cuMemsetD16Async, 2000) \
    NOTHING(cuMemsetD8Async, 2000) NOTHING(cuPointerGetAttributes, 0) \
    NOTHING(cuGraphLaunch, 2600) NOTHING(cuGraphExecUpdate, 15000) NOTHING(cuGraphDestroy, 0) \
    NOTHING(cuGraphExecKernelNodeSetParams, 300) NOTHING(cuGraphExecNodeSetParams, 300) \
    NOTHING(cuGraphExecDestroy, 0) \
    GIVES(cuDriverGetVersion, 0, int, 13050) GIVES(cuDeviceGetCount, 0, int, 2) GIVES(cuDeviceGet, 0, int, 0) \
    GIVES(cuCtxGetDevice, 0, int, 0) GIVES(cuPointerGetAttribute, 0, int, 0) \
    GIVES(cuCtxGetCurrent, 0, void *, HANDLE) GIVES(cuDevicePrimaryCtxRetain, 0, void *, HANDLE) \
    GIVES(cuStreamCreate, 0, void *, NEW_HANDLE) GIVES(cuStreamCreateWithPriority, 0, void *, NEW_HANDLE) \
    GIVES(cuEventCreate, 0, void *, HANDLE) GIVES(cuModuleLoadDataEx, 0, void *, HANDLE) \
    GIVES(cuModuleGetFunction, 0, void *, HANDLE) GIVES(cuLibraryLoadData, 0, void *, HANDLE) \
    GIVES(cuLibraryGetKernel, 0, void *, HANDLE) GIVES(cuGraphCreate, 0, void *, NEW_HANDLE) \
    GIVES(cuGraphAddKernelNode, 0, void *, NEW_HANDLE) GIVES(cuGraphAddNode, 0, void *, NEW_HANDLE) \
    GIVES(cuUserObjectCreate, 0, void *, NEW_HANDLE) GIVES(cuGraphInstantiateWithFlags, 0, void *, NEW_HANDLE) \
    GIVES(cuGraphInstantiateWithParams, 0, void *, NEW_HANDLE) \
    GIVES(cuDeviceGetDefaultMemPool, 0, void *, HANDLE) GIVES(cuDeviceGetMemPool, 0, void *, HANDLE) \
    GIVES(cuMemPoolCreate, 0, void *, NEW_HANDLE) GIVES(cuMemAlloc_v2, 0, void *, NEW_HANDLE) \
    GIVES(cuMemAllocFromPoolAsync, 400, void *, NEW_HANDLE) GIVES(cuMemAllocAsync, 400, void *, NEW_HANDLE) \
    GIVES(cuMemHostAlloc, 0, void *, pinned) GIVES(cuMemAllocHost, 0, void *, pinned)

enum { MEMORY_POOLS_SUPPORTED = 115, MAX_GRID_DIM_X = 5 };

long calls; /* so far, by anybody. The benchmarks read it. */
static long handles;
static char pinned[4096];
static void *captured, *last_node = HANDLE;

#ifdef TIMED
static double turns_per_nanosecond;

/* A loop that was timed once, since reading the clock takes as long as the quickest calls. */
__attribute__((noinline)) static void spin(long turns) {
    for (long number = 3; turns > 0; turns--) {
        number *= number;
        __asm__ volatile("" : "+r"(number));
    }
}

__attribute__((constructor)) static void calibrate(void) {
    for (int round = 0; round < 200; round++) {
        struct timespec start, end;
        clock_gettime(CLOCK_MONOTONIC, &start);
        spin(100000);
        clock_gettime(CLOCK_MONOTONIC, &end);
        double speed = 100000 / ((end.tv_sec - start.tv_sec) * 1e9 + end.tv_nsec - start.tv_nsec);
        if (speed > turns_per_nanosecond) turns_per_nanosecond = speed;
    }
}
#define TAKES(nanoseconds) calls++, nanoseconds ? spin(nanoseconds * turns_per_nanosecond) : (void)0
#else
#define TAKES(nanoseconds) calls++
#endif

#define NOTHING(name, nanoseconds) int name() { TAKES(nanoseconds); return 0; }
#define GIVES(name, nanoseconds, type, value) int name(type *result) { TAKES(nanoseconds); *result = value; return 0; }
FUNCTIONS
static NOTHING(anything, 0)

/* cuda.core takes a slow way round its pool unless that answer is exactly 1. */
int cuDeviceGetAttribute(int *value, int attribute) {
    TAKES(0);
    *value = attribute == MEMORY_POOLS_SUPPORTED ? 1 : attribute == MAX_GRID_DIM_X ? 0x7fffffff : 9;
    return 0;
}
int cuThreadExchangeStreamCaptureMode(int *mode) {
    static __thread int own;
    TAKES(30);
    int before = own;
    own = *mode, *mode = before;
    return 0;
}
int cuCtxGetId(void *context, unsigned long long *id) { TAKES(0); *id = 1; return 0; }
int cuStreamGetId(void *stream, void **id) { TAKES(0); *id = stream; return 0; }
int cuStreamGetCtx(void *stream, void **context) { TAKES(0); *context = HANDLE; return 0; }
int cuStreamBeginCapture_v2(void *stream) { TAKES(0); captured = stream; return 0; }
int cuStreamEndCapture(void *stream, void **graph) { TAKES(0); captured = 0; *graph = HANDLE; return 0; }
int cuStreamIsCapturing(void *stream, int *status) { TAKES(50); *status = stream == captured; return 0; }
int cuStreamGetCaptureInfo_v2(void *stream, int *status, unsigned long long *id, void **graph, void ***nodes,
                              size_t *count) {
    if (id) *id = 1;
    if (nodes) *nodes = &last_node, *count = 1;
    return cuStreamIsCapturing(stream, status);
}

/* It is asked for a name without the suffix of its version. */
static int is_called(const char *name, const char *wanted) {
    size_t length = strlen(wanted);
    return !strncmp(name, wanted, length) && (!name[length] || !strcmp(name + length, "_v2"));
}

int cuGetProcAddress_v2(const char *wanted, void **function, int version, unsigned long long flags,
                        int *status) {
    *function = anything;
#undef NOTHING
#undef GIVES
#define NOTHING(name, ...) if (is_called(#name, wanted)) *function = name;
#define GIVES NOTHING
    FUNCTIONS
    NOTHING(cuDeviceGetAttribute) NOTHING(cuStreamGetCtx) NOTHING(cuStreamIsCapturing)
    NOTHING(cuThreadExchangeStreamCaptureMode)
    return 0;
}
