/* A strict stand-in for libcuda, for tests. It checks and records, and runs no kernel. */

#define _GNU_SOURCE
#include <cuda.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Newer headers move these names to newer symbols, and drivers keep the old ones. */
#undef cuEventElapsedTime

#define EXPORT __attribute__((visibility("default")))
#define DEVICES 2
#define MULTIPROCESSORS 4
#define DEVICE_MEMORY (16ull << 30)
#define SHARED_DEFAULT (48 * 1024)
#define SHARED_MOST (227 * 1024)

typedef enum { MEMORY, HOST_MEMORY, STREAM, EVENT, MODULE, GRAPH, EXECUTABLE, FUNCTION, KINDS } Kind;

typedef struct Stream Stream;
typedef struct Graph Graph;

typedef struct {
    int device, retained;
    bool peer[DEVICES];
    Stream *legacy, *per_thread;
    size_t used;
} Context;

/* The head of every handle. None is ever freed, so a stale one is always recognized. */
typedef struct Object {
    Kind kind;
    bool alive;
    Context *context;
    struct Object *next;
} Object;

typedef struct {
    Object head;
    CUdeviceptr address;
    size_t size;
    char *bytes;
    struct Module *module; /* these two are of a global */
    const void *symbol;
} Memory;

typedef struct Module {
    Object head;
    unsigned char *cubin;
} Module;

typedef struct {
    Object head;
    Module *module;
    char *name;
    int count, registers, shared, local, max_threads, max_dynamic_shared, carveout;
    unsigned offsets[1024], sizes[1024];
} Function;

/* Work runs only once something waits for it, so that a missing wait gives stale data. */
typedef struct Operation {
    enum { MARK, COPY, SET, LAUNCH, CALL } what;
    bool done;
    struct Operation **after;
    int after_count;
    CUdeviceptr to, from;
    bool to_host, from_host;
    size_t size;
    unsigned value, width;
    Function *function;
    CUhostFn host_function;
    void *host_data;
    char *record;
    CUdeviceptr *pointers;
    int pointer_count;
    struct Operation *next; /* in a graph */
} Operation;

struct Graph {
    Object head;
    Operation *first, *last;
    Stream *origin;
    bool invalid, relaxed;
};

struct Stream {
    Object head;
    bool blocking;
    Operation *tail;
    Graph *capture;
};

extern Object *objects[KINDS];

/* Each entry point starts with ENTER or IN_CONTEXT: it takes the lock and may inject a failure. */
int lock(void);
void unlock(int *);
CUresult enter(const char *function, bool needs_context);
Context *current(void);
#define LOCKED __attribute__((cleanup(unlock))) int locked = lock()
#define TRY(call) do { CUresult status_ = (call); if (status_) return status_; } while (0)
#define ENTER LOCKED; TRY(enter(__func__, false))
#define IN_CONTEXT LOCKED; TRY(enter(__func__, true))
#define REQUIRE(condition, error) do { if (!(condition)) return CUDA_ERROR_##error; } while (0)
/* For what a real driver need not catch: undefined behaviour. The test fails on it. */
#define FORBID(condition, error) \
    do { if (condition) return note("violations", "%s: %s", __func__, #condition), CUDA_ERROR_##error; } while (0)

void note(const char *log, const char *format, ...);
void *create(Kind kind, size_t size);
bool is_alive(const void *handle, Kind kind);

Memory *new_memory(size_t size);
Memory *memory_at(CUdeviceptr address, size_t size, Kind kind);
void transfer(Operation *operation);
void execute_launch(Operation *operation);

CUresult find_stream(CUstream handle, Stream **stream);
CUresult find_own_stream(CUstream handle, Stream **stream);
CUresult enqueue(Stream *stream, Operation operation);
CUresult refuse_in_strict_capture(void);
void run(Operation *operation);
void run_all(Context *context);
