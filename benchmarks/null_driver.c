/* A driver that does nothing, so that a benchmark times the bindings alone.
   cuda-bindings gets every function through cuGetProcAddress. */

#define DOES_NOTHING(name) int name() { return 0; }

DOES_NOTHING(cuInit)
DOES_NOTHING(cuDeviceGetAttribute)
DOES_NOTHING(cuMemGetInfo_v2)
DOES_NOTHING(cuStreamSynchronize)
DOES_NOTHING(cuMemcpyHtoD_v2)
DOES_NOTHING(cuLaunchKernel)
DOES_NOTHING(cuLaunchKernelEx)
DOES_NOTHING(cuTensorMapEncodeTiled)
DOES_NOTHING(cuMemcpyDtoH_v2)
DOES_NOTHING(cuMemsetD8_v2)
DOES_NOTHING(cuMemcpy2D_v2)
DOES_NOTHING(cuMemFree_v2)
DOES_NOTHING(cuStreamCreate)
DOES_NOTHING(cuDeviceGetName)
DOES_NOTHING(cuParamSetf)
DOES_NOTHING(cuModuleGetFunction)
DOES_NOTHING(cuModuleLoadData)
DOES_NOTHING(cuModuleLoadDataEx)
DOES_NOTHING(cuGraphAddEmptyNode)
DOES_NOTHING(cuGraphGetNodes)
DOES_NOTHING(cuStreamGetCaptureInfo_v3)
DOES_NOTHING(cuThreadExchangeStreamCaptureMode)
DOES_NOTHING(cuPointerGetAttribute)
DOES_NOTHING(cuMemPoolSetAttribute)
static DOES_NOTHING(anything)

int cuDriverGetVersion(int *version) {
    *version = 13050;
    return 0;
}

/* Every kernel takes an int, a float and two pointers. */
int cuFuncGetParamInfo(void *kernel, unsigned long index, unsigned long *offset, unsigned long *size) {
    *size = index < 2 ? 4 : 8;
    return index > 3;
}

int cuStreamAddCallback(void *stream, void (*function)(void *, int, void *), void *data) {
    function(stream, 0, data);
    return 0;
}

int cuGetProcAddress_v2(const char *name, void **function, int version, unsigned long long flags,
                        int *status) {
    *function = __builtin_strcmp(name, "cuDriverGetVersion") ? (void *)anything : cuDriverGetVersion;
    return 0;
}
