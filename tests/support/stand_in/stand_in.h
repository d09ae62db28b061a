/* A strict stand-in for libcuda, for tests. It checks and records, and runs no GPU code. */

#define _GNU_SOURCE
#include <cuda.h>
#include <search.h> /* here, because it has an ENTER of its own */
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Newer headers move these names to newer symbols, and drivers keep the old ones. */
#undef cuEventElapsedTime
#undef cuStreamGetCaptureInfo
#undef cuStreamGetCaptureInfo_v2
#undef cuStreamGetId
#undef cuDeviceGetUuid
#undef cuGraphExecUpdate
#undef cuGraphExecKernelNodeSetParams
#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
#define cuStreamGetCaptureInfo cuStreamGetCaptureInfo_ptsz
#define cuStreamGetCaptureInfo_v2 cuStreamGetCaptureInfo_v2_ptsz
#define cuStreamGetCaptureInfo_v3 cuStreamGetCaptureInfo_v3_ptsz
#endif

#define EXPORT __attribute__((visibility("default")))
#define DEVICES 2
#define MULTIPROCESSORS 4
#define DEVICE_MEMORY (16ull << 30)
#define SHARED_DEFAULT (48 * 1024)
#define SHARED_MOST (227 * 1024)
#define LONGEST_ROW 131072
#define LONGEST_3D 16384
#define MOST_PARAMETERS 32764 /* of one byte each */

/* __init__.py names those up to PHYSICAL, in this order. */
typedef enum {
    MEMORY, HOST_MEMORY, STREAM, EVENT, MODULE, GRAPH, EXECUTABLE, USER_OBJECT, ARRAY, TEXTURE, PHYSICAL,
    FUNCTION, GLOBAL, DEFAULT_STREAM, CONTEXT, GREEN_CONTEXT, DESCRIPTOR, KINDS
} Kind;

typedef unsigned long long Id;
typedef struct Context Context;
typedef struct Stream Stream;
typedef struct Graph Graph;
typedef struct Pool Pool;

typedef struct {
    void **items;
    size_t count, room;
} List;

/* The list may not change meanwhile. */
#define EACH(Type, each, list) \
    for (Type **each##_at = (Type **)(list).items, *each; \
         each##_at != (Type **)(list).items + (list).count && (each = *each##_at, true); each##_at++)

/* The head of every handle. None is ever freed, so a stale one is always recognized. */
typedef struct {
    void *handle; /* the object's address, except for a stream that reuses another's */
    Kind kind;
    bool alive;
    Id id;
    Context *context;
} Object;

struct Context {
    Object head;
    int device, retained;
    bool primary, active;
    Id id;         /* a new one each time that it becomes active */
    Context *home; /* owns the memory and the modules: a green context's primary, or else itself */
    List resources, peers, greens;
    Stream *legacy;
    List ahead_of_legacy; /* blocking streams with work that the legacy stream has not yet followed */
};

typedef struct Memory {
    Object head;
    CUdeviceptr address;
    size_t size;
    char *bytes;
    const void *symbol; /* of a global */
    enum { PLAIN, FROM_POOL, MAPPED, OPENED } source;
    bool counted, is_mmap;
    bool absent;      /* no work may touch it yet */
    Pool *pool;
    Stream *freed_on; /* of a pool's, once its free is queued */
    char *file;       /* through which processes share it */
    CUDA_ARRAY3D_DESCRIPTOR layout; /* of an array */
    struct Memory *texture;         /* over an array */
} Memory;

typedef struct {
    Object head;
    unsigned char *cubin;
    List functions, globals;
} Module;

typedef struct {
    Object head;
    Module *module;
    char *name;
    int count, registers, shared, local, max_threads, max_dynamic_shared, carveout;
    unsigned required[3];
    unsigned offsets[MOST_PARAMETERS], sizes[MOST_PARAMETERS];
} Function;

typedef struct {
    enum { MARK, COPY, SET, LAUNCH, CALL, ALLOCATE, FREE } what;
    bool running, done;
    Stream *stream;
    List after, marks;      /* what it follows, and the marks that follow it */
    size_t cursor, pending; /* of `after`: all before the cursor are done; a mark counts the others */
    union {
        List *user_objects; /* MARK: the end of a graph's launch lets go of these */
        struct { CUdeviceptr to, from; bool to_host, from_host; size_t size; unsigned value, width; };
        struct { Function *function; char *record; uint64_t *arguments; CUlaunchConfig *config; };
        Memory *memory;
        struct { CUhostFn host_function; void *host_data; };
    };
} Operation;

/* An executable graph too. While `origin` is set, it is an open capture. */
struct Graph {
    Object head;
    List operations, user_objects;
    Graph *source; /* of an executable: the graph that it was instantiated from */
    Stream *origin;
    List members;
    CUstreamCaptureMode mode;
    Id thread;
    bool invalid, has_edge_data;
};

/* A point in a capture: for each stream in it, the last of its steps that comes before. */
typedef struct {
    size_t *steps, count;
} Clock;

struct Stream {
    Object head;
    bool blocking, busy, ahead_of_legacy, abandoned;
    Operation *tail;
    Graph *capture;
    Operation *node; /* the last that it has added to its capture */
    size_t member; /* its place in the capture's members, and in clocks */
    Clock clock;
};

typedef struct {
    Object head;
    bool timing, interprocess;
    char *file;
    Operation *mark;
    Graph *capture;
    Clock clock;
} Event;

/* Each entry point starts with ENTER or IN_CONTEXT: it takes the lock and may inject a failure. */
#define LOCKED __attribute__((cleanup(unlock))) int locked = lock()
#define TRY(call) do { CUresult status_ = (call); if (status_) return failed(status_); } while (0)
#define ENTER LOCKED; TRY(enter(__func__))
#define IN_CONTEXT ENTER; TRY(usable(current()))
#define REQUIRE(condition, error) do { if (!(condition)) return failed(CUDA_ERROR_##error); } while (0)
#define DEVICE(device) REQUIRE(device >= 0 && device < DEVICES, INVALID_DEVICE)
/* For what a real driver need not catch: undefined behaviour. The test fails on it. */
#define FORBID(condition, error) \
    do { if (condition) return note("violations", "%s: %s", entered, #condition), CUDA_ERROR_##error; } while (0)
#define FIND(Type, name, handle, kind, error) Type *name = find(handle, kind); FORBID(!name, error)

/* entry.c */
extern __thread const char *entered;
int lock(void);
void unlock(int *);
Id this_thread(void);
CUresult enter(const char *function);
void call_back(CUhostFn function, void *data);
void call_back_on_leaving(CUhostFn function, void *data);
void await_callback(void);

/* control.c */
void note(const char *log, const char *format, ...);
CUresult injected(const char *function);
CUresult failed(CUresult status);

/* handles.c */
Id new_id(void);
void append(List *list, void *item);
void discard(List *list, void *item);
void clear(List *list);
void *create(Kind kind, size_t size, Context *owner);
void *find(const void *handle, Kind kind);
void destroy(void *object);

/* context.c */
extern bool has_retained;
Context *current(void);
CUresult usable(Context *context);
Context *new_context(int device);
Context *retain_primary(int device);
void release_primary(Context *context);
void deactivate(Context *context, bool abandon_work);
bool can_reach(Context *context, Memory *memory);

/* memory.c, copy.c, pool.c */
bool has_room(size_t size);
void stop_counting(Memory *memory);
void replace_bytes(Memory *memory, char *mapping);
CUdeviceptr reserve_addresses(size_t size, size_t alignment);
bool pool_is_open_to(Memory *memory, Context *context);
void close_pools_to_peers(void);
size_t kept_by_pools(int device);
void execute_pool_operation(Operation *op);
Memory *new_memory_at(Kind kind, size_t size, CUdeviceptr address);
Memory *new_memory(Kind kind, size_t size);
Memory *memory_at(CUdeviceptr address, size_t size);
void release_memory(Memory *memory);
void transfer(Operation *op);

/* module.c, launch.c, twins.c */
void release_module(Module *module);
CUresult describe_launch(const CUlaunchConfig *config, Function *function, void **parameters, Operation *op);
void execute_launch(Operation *op);
void run_twin(Operation *op);

/* work.c */
void add_after(Operation *op, Operation *earlier);
CUresult enqueue(Stream *stream, Operation operation);
bool is_idle(Stream *stream);
void run(Operation *op);
void run_all(Context *context);
extern bool is_stalling;
void stall(void);

/* stream.c */
CUresult find_stream(CUstream handle, Stream **stream);
CUresult find_own_stream(CUstream handle, Stream **stream);
bool is_legacy(Stream *stream);

/* event.c */
CUresult record_event(Event *event, Stream *stream);

/* capture.c */
CUresult invalidate(Graph *capture, CUresult status);
CUresult refuse_if_unsafe(void);
CUresult refuse_legacy_beside_capture(Stream *stream);
CUresult refuse_host_wait(Stream *stream);
CUresult refuse_context_wait(Context *context);
CUresult capture_operation(Stream *stream, Operation *op);
CUresult capture_record(Stream *stream, Event *event);
CUresult capture_wait(Stream *stream, Event *event);
void close_capture(Graph *graph);

/* graph.c */
void release_graph(Graph *graph);
void release_user_objects(List *objects);
