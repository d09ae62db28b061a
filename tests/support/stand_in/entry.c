/* Entering and leaving the driver: the one lock, and calls back into the program. */

#include "stand_in.h"
#include <pthread.h>
#include <unistd.h>

typedef struct {
    CUhostFn function;
    void *data;
} Callback;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t callback_ended = PTHREAD_COND_INITIALIZER;
static pid_t initialized_in;
static __thread bool in_callback;
static __thread List on_leaving;
__thread const char *entered;

static void take(void) { pthread_mutex_lock(&mutex); }
static void give(void) { pthread_mutex_unlock(&mutex); }

/* Else a child could inherit the lock from a thread that it does not have. */
__attribute__((constructor)) static void guard_fork(void) { pthread_atfork(take, give, give); }

int lock(void) { return take(), 0; }

void unlock(int *unused) {
    (void)unused;
    List due = on_leaving;
    on_leaving = (List){0};
    EACH(Callback, each, due) {
        call_back(each->function, each->data);
        free(each);
    }
    clear(&due);
    give();
}

/* Unlike a pthread_t, it is never used twice. */
Id this_thread(void) {
    static __thread Id id;
    return id ?: (id = new_id());
}

/* Without the lock: the function may need the GIL, or a lock, that another caller holds. */
void call_back(CUhostFn function, void *data) {
    bool was = in_callback;
    in_callback = true;
    give();
    function(data);
    take();
    in_callback = was;
    pthread_cond_broadcast(&callback_ended);
}

/* For a caller that is halfway through a change, and so must keep the lock. */
void call_back_on_leaving(CUhostFn function, void *data) {
    Callback *callback = malloc(sizeof *callback);
    *callback = (Callback){function, data};
    append(&on_leaving, callback);
}

void await_callback(void) { pthread_cond_wait(&callback_ended, &mutex); }

static CUresult refuse_in_callback(const char *function) {
    if (!in_callback) return CUDA_SUCCESS;
    note("violations", "%s: called from a host function or a destructor", function);
    return CUDA_ERROR_NOT_PERMITTED;
}

static CUresult admit(const char *function) {
    note("calls", "%s", entered = function);
    TRY(refuse_in_callback(function));
    return injected(function);
}

CUresult enter(const char *function) {
    TRY(admit(function));
    REQUIRE(initialized_in == getpid(), NOT_INITIALIZED);
    return CUDA_SUCCESS;
}

EXPORT CUresult cuInit(unsigned flags) {
    LOCKED;
    TRY(admit(__func__));
    REQUIRE(!flags, INVALID_VALUE);
    if (!initialized_in) initialized_in = getpid();
    REQUIRE(initialized_in == getpid(), NOT_INITIALIZED);
    return CUDA_SUCCESS;
}

EXPORT CUresult cuDriverGetVersion(int *version) {
    LOCKED;
    TRY(refuse_in_callback(__func__));
    *version = CUDA_VERSION;
    return CUDA_SUCCESS;
}

EXPORT CUresult cuGetErrorName(CUresult error, const char **name) {
    LOCKED;
    *name = NULL;
    TRY(refuse_in_callback(__func__));
    switch (error) {
#define NAMED(status) case status: *name = #status; return CUDA_SUCCESS;
        NAMED(CUDA_SUCCESS) NAMED(CUDA_ERROR_INVALID_VALUE) NAMED(CUDA_ERROR_OUT_OF_MEMORY)
        NAMED(CUDA_ERROR_NOT_INITIALIZED) NAMED(CUDA_ERROR_NO_DEVICE) NAMED(CUDA_ERROR_INVALID_DEVICE)
        NAMED(CUDA_ERROR_INVALID_CONTEXT) NAMED(CUDA_ERROR_INVALID_HANDLE) NAMED(CUDA_ERROR_NOT_FOUND)
    default: return CUDA_ERROR_INVALID_VALUE;
    }
}

EXPORT CUresult cuGetErrorString(CUresult error, const char **text) { return cuGetErrorName(error, text); }
