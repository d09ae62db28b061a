/* Enough of the driver and the runtime to see what a checked call passes, without a header. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int status, capturing, calls, asked, second_size = 4;
volatile int released;
unsigned long long seen[4];
void (*host_function)(void *);
void (*log_function)(void *, int, char *, size_t);
void *host_data, **recapture;

#define ANSWER(...) { unsigned long long all[4] = {__VA_ARGS__}; memcpy(seen, all, sizeof seen); calls++; return status; }
typedef unsigned long long u64;

int cuDriverGetVersion(int *version) { *version = 13050; return 0; }
int cudaRuntimeGetVersion(int *version) { *version = 13050; return 0; }
int cuGetErrorString(int code, const char **text) { *text = code < 1000 ? "its description" : 0; return 0; }
int cuMemAlloc_v2(u64 *pointer, u64 size) { *pointer = 1ull << 63; ANSWER(size) }
int cuMemGetInfo_v2(u64 *free, u64 *total) { *free = 1; *total = 2; return status; }
int cuDeviceGet(int *device, int ordinal) ANSWER(ordinal)
int cuMemsetD8_v2(u64 pointer, unsigned char value, u64 count) ANSWER(pointer, value, count)
int cuCtxSetLimit(int limit, u64 value) ANSWER(limit, value)
int cuParamSetf(u64 function, int offset, float value) ANSWER(value * 2)
int cuStreamQuery(u64 stream) ANSWER(stream)
int cuModuleLoad(u64 *module, const char *name) ANSWER(strlen(name))
int cuModuleLoadData(u64 *module, const char *image) ANSWER(strlen(image))
int cuMemcpyHtoD_v2(u64 to, const char *from, u64 size) ANSWER(to, (u64)from, size ? from[size - 1] : 0)
int cuMemcpyDtoH_v2(char *to, u64 from, u64 size) { memset(to, 7, size); ANSWER((u64)to) }
int cudaMemcpy(u64 to, u64 from, u64 size, int kind) ANSWER(to, from, size, kind)
int cudaMemcpy2D() ANSWER(0)
int cudaMemcpyAsync(u64 to, u64 from, u64 size, int kind, u64 stream) ANSWER(stream)
int cudaFree(u64 pointer) ANSWER(pointer)
int cuGraphAddDependencies_v2(u64 graph, u64 *from, u64 *to, u64 data, u64 count) ANSWER(from[1], to[0], data, count)
int cuGraphExecUpdate_v2(u64 executable, u64 graph, int *result) { *result = 2; return status; }
int cuGraphHostNodeSetParams(u64 node, void **parameters) { host_function = parameters[0]; return 0; }
int cuGraphNodeSetParams(u64 node) ANSWER(node)
int cudaGraphNodeSetParams(u64 node) ANSWER(node)
int cuLaunchKernelEx(u64 config, u64 function, u64 **parameters) ANSWER(*parameters[0], (int)*parameters[1])
int cuPointerGetAttribute(int *value, int which) { *value = which == 9 ? -2 : 2; return 0; }
int cuCoredumpGetAttribute(int which, char *value, u64 *size) { strcpy(value, which == 5 ? "core" : "\1"); return 0; }
int cuLinkCreate_v2(int count, u64 options, u64 *values, u64 *state) { *state = 8; ANSWER(values[0], values[1]) }
int cuLinkDestroy() { return 0; }
int cuStreamIsCapturing(u64 stream, int *answer) { *answer = capturing; return 0; }
int cuLaunchHostFunc(u64 stream, void *function, void *data) { host_function = function; host_data = data; return status; }
int cuLogsRegisterCallback(void *function, void *data, u64 *handle) { log_function = function; host_data = data; *handle = 5; return 0; }
int cuLogsUnregisterCallback() { return 0; }
int cuOccupancyMaxPotentialBlockSize(int *grid, int *block, u64 function, size_t (*size)(int)) { *block = size ? size(32) : -1; return 0; }
int cuCtxSynchronize() { calls++; for (int i = 0; i < 10000 && !released; i++) usleep(1000); return !released; }
int cuFuncGetParamInfo(u64 function, u64 index, u64 *offset, u64 *size) { asked++; *size = index ? second_size : 8; return function != 77 || index > 1; }
int cuModuleUnload() { return 0; }
int cuTensorMapEncodeTiled(u64 map, int type, int rank, u64 address, u64 sizes, u64 strides) ANSWER(rank, strides)
int cuDevSmResourceSplit(u64 result, int count, u64 input, u64 rest, int flags, int *groups) { *groups = 12; ANSWER(result, count, rest) }
int cudaMallocManaged(u64 pointer, u64 size, int flags) ANSWER(size, flags)
int cudaStreamBeginRecaptureToGraph(u64 stream, int mode, u64 graph, void **data) { recapture = data; return 0; }
int cuStreamCreate(u64 *stream) { *stream = 1ull << 40; return 0; }
int cudaGraphDestroy() { return 0; }
int cuUserObjectCreate(u64 *object, void *data, void *function) { host_function = function; host_data = data; return 0; }

int run_recapture(void) { return ((int (*)(void *, u64, u64, u64, int))recapture[0])(recapture[1], 0, 0, 0, 0); }
void run_host_function(void) { host_function(host_data); }
void run_log_function(void) { log_function(host_data, 1, "careful", 7); }

/* Runs after Python has ended. */
__attribute__((destructor)) static void at_exit(void) {
    if (!getenv("ECHO_AT_EXIT")) return;
    if (host_function) run_host_function();
    if (log_function) run_log_function();
    write(1, "survived", 8);
}
