/* Pools. Their memory exists only from the time that a stream allocates it until a stream frees it,
   so a missing order is a violation. A pool with a release threshold keeps what is freed. */

#include "stand_in.h"

#define MOST_POOLS 1024

struct Pool {
    int device;
    bool open_to[DEVICES];
    cuuint64_t threshold;
    size_t unused; /* bytes that it keeps */
};
static Pool pools[MOST_POOLS] = {{.device = 0}, {.device = 1}}; /* the default ones come first */
static int pool_count = DEVICES;
static List freeing; /* what is queued to be freed, and has not been reused */

#define FIND_POOL(pool, handle) \
    Pool *pool = (Pool *)handle; \
    FORBID(pool < pools || pool >= pools + pool_count, INVALID_VALUE)

bool pool_is_open_to(Memory *memory, Context *context) {
    return memory->pool->device == context->device || memory->pool->open_to[context->device];
}

void close_pools_to_peers(void) {
    for (Pool *pool = pools; pool < pools + pool_count; pool++) memset(pool->open_to, 0, sizeof pool->open_to);
}

size_t kept_by_pools(int device) {
    size_t kept = 0;
    for (Pool *pool = pools; pool < pools + pool_count; pool++) kept += pool->device == device ? pool->unused : 0;
    return kept;
}

void execute_pool_operation(Operation *op) {
    Memory *memory = op->memory;
    if (op->what == ALLOCATE) memory->absent = false;
    else if (memory->absent) note("violations", "pool memory was freed before it was allocated");
    else {
        if (memory->pool && memory->pool->threshold && memory->counted) memory->pool->unused += memory->size;
        discard(&freeing, memory), destroy(memory);
    }
}

EXPORT CUresult cuDeviceGetDefaultMemPool(CUmemoryPool *pool, CUdevice device) {
    ENTER; DEVICE(device);
    *pool = (CUmemoryPool)&pools[device];
    return CUDA_SUCCESS;
}

EXPORT CUresult cuMemPoolCreate(CUmemoryPool *pool, const CUmemPoolProps *kind) {
    ENTER; DEVICE(kind->location.id);
    TRY(refuse_if_unsafe());
    REQUIRE(kind->allocType == CU_MEM_ALLOCATION_TYPE_PINNED, INVALID_VALUE);
    REQUIRE(kind->location.type == CU_MEM_LOCATION_TYPE_DEVICE, INVALID_VALUE);
    REQUIRE(!getenv("STAND_IN_HAS_NO_POOLS"), NOT_SUPPORTED);
    REQUIRE(pool_count < MOST_POOLS, OUT_OF_MEMORY);
    pools[pool_count].device = kind->location.id;
    *pool = (CUmemoryPool)&pools[pool_count++];
    return CUDA_SUCCESS;
}

EXPORT CUresult cuMemPoolSetAttribute(CUmemoryPool handle, CUmemPool_attribute attribute, void *value) {
    ENTER;
    FIND_POOL(pool, handle);
    REQUIRE(attribute == CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, INVALID_VALUE);
    pool->threshold = *(cuuint64_t *)value;
    return CUDA_SUCCESS;
}

EXPORT CUresult cuMemPoolSetAccess(CUmemoryPool handle, const CUmemAccessDesc *map, size_t count) {
    ENTER;
    FIND_POOL(pool, handle);
    for (const CUmemAccessDesc *each = map; each < map + count; each++) {
        REQUIRE(each->location.type == CU_MEM_LOCATION_TYPE_DEVICE, INVALID_VALUE);
        DEVICE(each->location.id);
        pool->open_to[each->location.id] = each->flags == CU_MEM_ACCESS_FLAGS_PROT_READWRITE;
    }
    return CUDA_SUCCESS;
}

EXPORT CUresult cuMemPoolTrimTo(CUmemoryPool handle, size_t kept) {
    ENTER;
    TRY(refuse_if_unsafe());
    FIND_POOL(pool, handle);
    if (pool->unused > kept) pool->unused = kept;
    return CUDA_SUCCESS;
}

static void reuse(Pool *pool, Stream *stream, size_t size) {
    EACH(Memory, each, freeing)
        if (each->head.alive && each->pool == pool && each->freed_on == stream && each->size >= size)
            return stop_counting(each), discard(&freeing, each);
    pool->unused -= pool->unused < size ? pool->unused : size;
}

/* In a capture these two would make nodes of the graph, which the stand-in does not have. */
EXPORT CUresult cuMemAllocFromPoolAsync(CUdeviceptr *address, size_t size, CUmemoryPool handle, CUstream on) {
    IN_CONTEXT;
    FIND_POOL(pool, handle);
    Stream *stream;
    TRY(find_stream(on, &stream));
    FORBID(stream->capture || pool->device != current()->device || !size, INVALID_VALUE);
    TRY(refuse_if_unsafe());
    TRY(refuse_legacy_beside_capture(stream));
    reuse(pool, stream, size);
    REQUIRE(has_room(size), OUT_OF_MEMORY);
    Memory *memory = new_memory(MEMORY, size);
    memory->source = FROM_POOL;
    memory->pool = pool;
    memory->absent = true;
    *address = memory->address;
    return enqueue(stream, (Operation){.what = ALLOCATE, .memory = memory});
}

EXPORT CUresult cuMemFreeAsync(CUdeviceptr address, CUstream on) {
    IN_CONTEXT;
    Stream *stream;
    TRY(find_stream(on, &stream));
    Memory *memory = memory_at(address, 1);
    FORBID(!memory || !memory->head.alive || memory->address != address || memory->freed_on, INVALID_VALUE);
    FORBID(stream->capture || memory->head.kind != MEMORY || memory->source > FROM_POOL, INVALID_VALUE);
    REQUIRE(!getenv("STAND_IN_HAS_NO_POOLS"), NOT_SUPPORTED);
    TRY(refuse_if_unsafe());
    TRY(enqueue(stream, (Operation){.what = FREE, .memory = memory}));
    memory->freed_on = stream;
    if (memory->source == FROM_POOL) append(&freeing, memory);
    return CUDA_SUCCESS;
}
