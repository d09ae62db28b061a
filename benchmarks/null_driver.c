/* A driver that does nothing, so that a benchmark times the bindings alone.
   cuda-bindings gets every function through cuGetProcAddress. */

#define DOES_NOTHING(name) int name() { return 0; }

DOES_NOTHING(cuInit)
DOES_NOTHING(cuDeviceGetAttribute)
DOES_NOTHING(cuMemGetInfo_v2)
DOES_NOTHING(cuStreamSynchronize)
DOES_NOTHING(cuMemcpyHtoD_v2)
static DOES_NOTHING(anything)

int cuDriverGetVersion(int *version) {
    *version = 13050;
    return 0;
}

int cuGetProcAddress_v2(const char *name, void **function, int version, unsigned long long flags,
                        int *status) {
    *function = __builtin_strcmp(name, "cuDriverGetVersion") ? (void *)anything : cuDriverGetVersion;
    return 0;
}
