/* What tests see and steer: logs, injected failures, and interrupts. */

#include "stand_in.h"
#include <signal.h>
#include <stdarg.h>

static struct { const char *name; char *text; size_t size; FILE *file; } logs[] = {
    {.name = "calls"}, {.name = "launches"}, {.name = "executed"}, {.name = "violations"}, {.name = "ptx"},
    {.name = "textures"}, {.name = "failures"}};
static struct { char function[64]; int status, skip; Id thread; } failure;
static __thread struct { bool armed, fired; int skip; } interrupt;

static int log_called(const char *name) {
    int n = 0;
    while (strcmp(logs[n].name, name)) n++;
    if (!logs[n].file) logs[n].file = open_memstream(&logs[n].text, &logs[n].size);
    return n;
}

void note(const char *log, const char *format, ...) {
    FILE *file = logs[log_called(log)].file;
    if (!strcmp(log, "calls")) fprintf(file, "%llu ", this_thread());
    va_list values;
    va_start(values, format);
    vfprintf(file, format, values);
    va_end(values);
    fputc('\n', file);
    if (!strcmp(log, "violations")) fprintf(stderr, "stand-in libcuda: a violation was logged\n");
}

/* For each call that returns an error, which compute-sanitizer would report. One may be noted twice. */
CUresult failed(CUresult status) {
    note("failures", "%s: %d", entered, status);
    return status;
}

static char *take(const char *log) {
    static __thread char *taken;
    int n = log_called(log);
    fclose(logs[n].file);
    logs[n].file = NULL;
    free(taken);
    return taken = logs[n].text;
}

/* The log so far, which then starts anew. Valid until this thread takes another. */
EXPORT const char *standInTake(const char *log) {
    LOCKED;
    return take(log);
}

/* Takes this thread's calls, and leaves the others' in the log, unless `anywhere`. */
EXPORT const char *standInTakeCalls(int anywhere) {
    LOCKED;
    char *text = take("calls"), *end = text;
    FILE *others = logs[log_called("calls")].file;
    for (char *line = text, *name, *next; *line; line = next) {
        Id thread = strtoull(line, &name, 10);
        next = strchr(++name, '\n') + 1;
        if (anywhere || thread == this_thread()) end = (char *)memmove(end, name, next - name) + (next - name);
        else fwrite(line, 1, next - line, others);
    }
    *end = 0;
    return text;
}

static void arm_failure(const char *function, int status, int skip, bool anywhere) {
    LOCKED;
    snprintf(failure.function, sizeof failure.function, "%s", function);
    failure.status = status;
    failure.skip = skip;
    failure.thread = anywhere ? 0 : this_thread();
}

EXPORT void standInFail(const char *function, int status, int skip) { arm_failure(function, status, skip, false); }
EXPORT void standInFailAnywhere(const char *function, int status, int skip) { arm_failure(function, status, skip, true); }

/* A negative `skip` disarms. Tells whether the one before has fired. */
EXPORT int standInInterrupt(int skip) {
    bool fired = interrupt.fired;
    interrupt.armed = skip >= 0;
    interrupt.fired = false;
    interrupt.skip = skip;
    return fired;
}

CUresult injected(const char *function) {
    if (interrupt.armed && !interrupt.skip--) {
        interrupt.armed = false;
        interrupt.fired = true;
        raise(SIGINT);
    }
    size_t length = strlen(failure.function);
    if (!length || strncmp(function, failure.function, length)) return CUDA_SUCCESS;
    if (failure.thread && failure.thread != this_thread()) return CUDA_SUCCESS;
    if ((function[length] && function[length] != '_') || failure.skip--) return CUDA_SUCCESS;
    failure.function[0] = 0;
    return failure.status;
}
