/* Functions and launches. A launch is checked and written to a log as JSON. */

#include "stand_in.h"

#define FIND_FUNCTION(function, handle) \
    FIND(Function, function, handle, FUNCTION, INVALID_HANDLE); \
    REQUIRE(function->head.context == current()->home, INVALID_HANDLE)

EXPORT CUresult cuFuncGetAttribute(int *value, CUfunction_attribute attribute, CUfunction handle) {
    IN_CONTEXT;
    FIND_FUNCTION(function, handle);
    REQUIRE(attribute < CU_FUNC_ATTRIBUTE_MAX, INVALID_VALUE);
    switch (attribute) {
#define IS(name, number) case CU_FUNC_ATTRIBUTE_##name: *value = number; break;
        IS(MAX_THREADS_PER_BLOCK, function->max_threads) IS(NUM_REGS, function->registers)
        IS(SHARED_SIZE_BYTES, function->shared) IS(LOCAL_SIZE_BYTES, function->local)
        IS(MAX_DYNAMIC_SHARED_SIZE_BYTES, function->max_dynamic_shared)
        IS(PREFERRED_SHARED_MEMORY_CARVEOUT, function->carveout) IS(BINARY_VERSION, 90)
    default: *value = 0;
    }
    return CUDA_SUCCESS;
}

EXPORT CUresult cuFuncSetAttribute(CUfunction handle, CUfunction_attribute attribute, int value) {
    IN_CONTEXT;
    FIND_FUNCTION(function, handle);
    if (attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES) {
        REQUIRE(value >= 0 && value <= SHARED_MOST - function->shared, INVALID_VALUE);
        function->max_dynamic_shared = value;
    } else {
        REQUIRE(attribute == CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT, INVALID_VALUE);
        function->carveout = value;
    }
    return CUDA_SUCCESS;
}

#if CUDA_VERSION >= 12040
EXPORT CUresult cuFuncGetParamInfo(CUfunction handle, size_t index, size_t *offset, size_t *size) {
    IN_CONTEXT;
    FIND_FUNCTION(function, handle);
    REQUIRE(index < (size_t)function->count, INVALID_VALUE);
    *offset = function->offsets[index];
    if (size) *size = function->sizes[index];
    return CUDA_SUCCESS;
}
#endif

static int resident_blocks(Function *function, int threads, size_t dynamic) {
    if (threads > function->max_threads || dynamic > (size_t)function->max_dynamic_shared) return 0;
    int by_threads = 2048 / (threads < 64 ? 64 : threads);
    int by_memory = (SHARED_MOST + 1024) / (function->shared + dynamic + 1024);
    return by_threads < by_memory ? by_threads : by_memory;
}

EXPORT CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, CUfunction handle, int threads, size_t dynamic) {
    IN_CONTEXT;
    FIND_FUNCTION(function, handle);
    REQUIRE(threads > 0, INVALID_VALUE);
    *blocks = resident_blocks(function, threads, dynamic);
    return CUDA_SUCCESS;
}

EXPORT CUresult cuOccupancyMaxPotentialBlockSize(int *grid, int *block, CUfunction handle, CUoccupancyB2DSize callback,
                                                 size_t dynamic, int limit) {
    IN_CONTEXT;
    FIND_FUNCTION(function, handle);
    *block = limit && limit < function->max_threads ? limit : function->max_threads;
    if (callback) { /* it may need the GIL */
        unlock(&locked);
        dynamic = callback(*block);
        lock();
    }
    *grid = MULTIPROCESSORS * resident_blocks(function, *block, dynamic);
    return CUDA_SUCCESS;
}

enum { LAUNCH_COMPLETION_EVENT = 12, DEVICE_UPDATABLE = 13, CARVEOUT = 14 }; /* not in 11.8's header */

enum { OF_THE_FUTURE = 1000 }; /* in no header */

static bool records_event(const CUlaunchAttribute *attribute) {
    return attribute->id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_EVENT || (int)attribute->id == LAUNCH_COMPLETION_EVENT;
}

static CUresult check_attribute(const CUlaunchAttribute *attribute) {
    REQUIRE(attribute->id <= (CUDA_VERSION < 12000 ? 8 : 18) || (int)attribute->id == OF_THE_FUTURE, INVALID_VALUE);
    REQUIRE(attribute->id != CU_LAUNCH_ATTRIBUTE_SYNCHRONIZATION_POLICY, INVALID_VALUE); /* only for streams */
    if ((int)attribute->id == CARVEOUT) REQUIRE(*(unsigned *)&attribute->value <= 100, INVALID_VALUE);
    if (!records_event(attribute)) return CUDA_SUCCESS;
    FIND(Event, event, attribute->value.programmaticEvent.event, EVENT, INVALID_HANDLE);
    REQUIRE(!event->timing && !event->interprocess, INVALID_VALUE);
    return CUDA_SUCCESS;
}

static void write_hex(FILE *json, const char *before, const void *bytes, size_t size) {
    fprintf(json, "%s\"", before);
    for (size_t at = 0; at < size; at++) fprintf(json, "%02x", ((unsigned char *)bytes)[at]);
    fputc('"', json);
}

static CUresult read_attributes(const CUlaunchConfig *config, unsigned cluster[3], int *cooperative) {
    for (unsigned n = 0; n < config->numAttrs; n++) {
        const CUlaunchAttribute *each = &config->attrs[n];
        if (each->id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE) *cooperative = each->value.cooperative;
        else if (each->id != CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION) TRY(check_attribute(each));
        else {
            memcpy(cluster, &each->value.clusterDim, 3 * sizeof *cluster);
            REQUIRE(cluster[0] * cluster[1] * cluster[2] - 1 < 8, INVALID_CLUSTER_SIZE);
            REQUIRE(!(config->gridDimX % cluster[0] || config->gridDimY % cluster[1] || config->gridDimZ % cluster[2]),
                    INVALID_CLUSTER_SIZE);
        }
    }
    return CUDA_SUCCESS;
}

EXPORT CUresult cuOccupancyMaxActiveClusters(int *clusters, CUfunction handle, const CUlaunchConfig *c) {
    IN_CONTEXT;
    FIND_FUNCTION(function, handle);
    unsigned cluster[3] = {0};
    int cooperative;
    TRY(read_attributes(c, cluster, &cooperative));
    REQUIRE(cluster[0], INVALID_CLUSTER_SIZE);
    int blocks = resident_blocks(function, c->blockDimX * c->blockDimY * c->blockDimZ, c->sharedMemBytes);
    *clusters = MULTIPROCESSORS * blocks / (cluster[0] * cluster[1] * cluster[2]);
    return CUDA_SUCCESS;
}

/* A pointer, a texture or a tensor map must still be good when the kernel would run. */
void execute_launch(Operation *op) {
    Function *function = op->function;
    bool good = function->head.alive;
    if (!good) note("violations", "%s was unloaded before it ran", function->name);
    for (int n = 0; n < function->count; n++) {
        Memory *memory = function->sizes[n] == 8 || function->sizes[n] == 128 ? memory_at(op->arguments[n], 1) : NULL;
        if (!memory || can_reach(function->head.context, memory)) continue;
        note("violations", "%s got memory that is freed, or another device's", function->name);
        good = false;
    }
    if (good) run_twin(op);
    note("executed", "%s", op->record);
}

static void *copy_of(const void *bytes, size_t size) { return size ? memcpy(malloc(size), bytes, size) : NULL; }

/* Checks a launch, for a stream or for a graph's node, and copies all that it was given. */
CUresult describe_launch(const CUlaunchConfig *c, Function *function, void **parameters, Operation *result) {
    FORBID(function->count && !parameters, INVALID_VALUE);
    REQUIRE(c->gridDimX - 1 < INT32_MAX && c->gridDimY - 1 < 65535 && c->gridDimZ - 1 < 65535, INVALID_VALUE);
    REQUIRE(c->blockDimX - 1 < 1024 && c->blockDimY - 1 < 1024 && c->blockDimZ - 1 < 64, INVALID_VALUE);
    int threads = c->blockDimX * c->blockDimY * c->blockDimZ, cooperative = 0;
    int blocks = MULTIPROCESSORS * resident_blocks(function, threads, c->sharedMemBytes);
    REQUIRE(blocks, INVALID_VALUE);
    REQUIRE(!*function->required || !memcmp(function->required, &c->blockDimX, sizeof function->required), INVALID_VALUE);
    unsigned cluster[3] = {0};
    TRY(read_attributes(c, cluster, &cooperative));
    REQUIRE(!cooperative || 1.0 * c->gridDimX * c->gridDimY * c->gridDimZ <= blocks, COOPERATIVE_LAUNCH_TOO_LARGE);

    Operation op = {.what = LAUNCH, .function = function, .arguments = calloc(function->count, sizeof(uint64_t))};
    op.config = copy_of(c, sizeof *c);
    op.config->attrs = copy_of(c->attrs, c->numAttrs * sizeof *c->attrs);
    size_t length;
    FILE *json = open_memstream(&op.record, &length);
    fprintf(json, "{\"kernel\": \"%s\", \"device\": %d, \"grid\": [%u, %u, %u], \"block\": [%u, %u, %u], ",
            function->name, current()->device, c->gridDimX, c->gridDimY, c->gridDimZ, c->blockDimX, c->blockDimY, c->blockDimZ);
    fprintf(json, "\"shared_bytes\": %u, \"stream\": %zu, \"cluster\": [%u, %u, %u], \"cooperative\": %d, \"arguments\": [",
            c->sharedMemBytes, (size_t)c->hStream, cluster[0], cluster[1], cluster[2], cooperative);
    for (int n = 0; n < function->count; n++) {
        write_hex(json, n ? ", " : "", parameters[n], function->sizes[n]);
        memcpy(&op.arguments[n], parameters[n], function->sizes[n] < 8 ? function->sizes[n] : 8);
    }
    fputs("], \"attributes\": {", json);
    for (unsigned n = 0; n < c->numAttrs; n++) {
        fprintf(json, "%s\"%d\"", n ? ", " : "", c->attrs[n].id);
        write_hex(json, ": ", &c->attrs[n].value, sizeof c->attrs[n].value);
    }
    fputs("}}", json);
    fclose(json);
    *result = op;
    return CUDA_SUCCESS;
}

EXPORT CUresult cuLaunchKernelEx(const CUlaunchConfig *c, CUfunction handle, void **parameters, void **extra) {
    IN_CONTEXT;
    FIND_FUNCTION(function, handle);
    Stream *stream;
    TRY(find_own_stream(c->hStream, &stream));
    FORBID(extra, INVALID_VALUE);
    for (unsigned n = 0; n < c->numAttrs; n++)
        if ((int)c->attrs[n].id == DEVICE_UPDATABLE) { /* which answers with a node */
            REQUIRE(stream->capture, INVALID_VALUE);
            ((void **)&c->attrs[n].value)[1] = stream->capture;
        }
    for (unsigned n = 0; n < c->numAttrs; n++)
        if (stream->capture && c->attrs[n].id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION)
            stream->capture->has_edge_data = true;
    Operation op;
    TRY(describe_launch(c, function, parameters, &op));
    TRY(enqueue(stream, op));
    note("launches", "%s", op.record);
    for (unsigned n = 0; n < c->numAttrs; n++)
        if (records_event(&c->attrs[n])) TRY(record_event((Event *)c->attrs[n].value.programmaticEvent.event, stream));
    return CUDA_SUCCESS;
}

EXPORT CUresult cuLaunchKernel(CUfunction handle, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by, unsigned bz,
                               unsigned shared, CUstream stream, void **parameters, void **extra) {
    return cuLaunchKernelEx(&(CUlaunchConfig){gx, gy, gz, bx, by, bz, shared, stream, NULL, 0}, handle, parameters, extra);
}
