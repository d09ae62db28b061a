/* What tests see and steer: logs, counts of live handles, and injected failures. */

#include "stand_in.h"
#include <pthread.h>
#include <stdarg.h>

Object *objects[KINDS];
static pthread_mutex_t mutex = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static struct { const char *name; char *text; size_t size; FILE *file; } logs[] = {
    {.name = "calls"}, {.name = "launches"}, {.name = "executed"}, {.name = "violations"}, {.name = "ptx"}};
static struct { char function[64]; int status, skip; } injected;

int lock(void) { return pthread_mutex_lock(&mutex); }
void unlock(int *unused) { (void)unused; pthread_mutex_unlock(&mutex); }

static int log_called(const char *name) {
    int n = 0;
    while (strcmp(logs[n].name, name)) n++;
    if (!logs[n].file) logs[n].file = open_memstream(&logs[n].text, &logs[n].size);
    return n;
}

void note(const char *log, const char *format, ...) {
    FILE *file = logs[log_called(log)].file;
    va_list values;
    va_start(values, format);
    vfprintf(file, format, values);
    va_end(values);
    fputc('\n', file);
    if (!strcmp(log, "violations")) fprintf(stderr, "stand-in libcuda: a violation was logged\n");
}

/* The log so far, which then starts anew. Valid until the next call. */
EXPORT const char *standInTake(const char *log) {
    LOCKED;
    static char *taken;
    int n = log_called(log);
    fclose(logs[n].file);
    logs[n].file = NULL;
    free(taken);
    return taken = logs[n].text;
}

EXPORT void standInFail(const char *function, int status, int skip) {
    LOCKED;
    snprintf(injected.function, sizeof injected.function, "%s", function);
    injected.status = status;
    injected.skip = skip;
}

CUresult injected_failure(const char *function) {
    size_t length = strlen(injected.function);
    if (!length || strncmp(function, injected.function, length)) return CUDA_SUCCESS;
    if ((function[length] && function[length] != '_') || injected.skip--) return CUDA_SUCCESS;
    injected.function[0] = 0;
    return injected.status;
}

EXPORT int standInLive(Kind kind) {
    LOCKED;
    int count = 0;
    for (Object *each = objects[kind]; each; each = each->next)
        count += each->alive && !(kind == MEMORY && ((Memory *)each)->module);
    return count;
}

void *create(Kind kind, size_t size) {
    Object *object = calloc(1, size);
    *object = (Object){kind, true, current(), objects[kind]};
    return objects[kind] = object;
}

bool is_alive(const void *handle, Kind kind) {
    for (Object *each = objects[kind]; each; each = each->next)
        if (each == handle) return each->alive;
    return false;
}

EXPORT CUresult cuGetErrorName(CUresult error, const char **name) {
    switch (error) {
#define NAMED(status) case status: *name = #status; return CUDA_SUCCESS;
        NAMED(CUDA_SUCCESS) NAMED(CUDA_ERROR_INVALID_VALUE) NAMED(CUDA_ERROR_OUT_OF_MEMORY)
        NAMED(CUDA_ERROR_NOT_INITIALIZED) NAMED(CUDA_ERROR_NO_DEVICE) NAMED(CUDA_ERROR_INVALID_DEVICE)
        NAMED(CUDA_ERROR_INVALID_CONTEXT) NAMED(CUDA_ERROR_INVALID_HANDLE) NAMED(CUDA_ERROR_NOT_FOUND)
    default: *name = NULL; return CUDA_ERROR_INVALID_VALUE;
    }
}

EXPORT CUresult cuGetErrorString(CUresult error, const char **text) { return cuGetErrorName(error, text); }
