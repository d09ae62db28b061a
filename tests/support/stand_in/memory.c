/* Device memory, at addresses that the host cannot read, and pinned memory. No address is used twice. */

#include "stand_in.h"
#include <sys/mman.h>
#include <unistd.h>

/* Smaller device memory comes from the heap, since a process may have only so many mappings. */
#define MAPPED_FROM (1 << 16)

static CUdeviceptr next_address = 0xD000000000000000;
static void *ranges; /* a balanced tree, with the freed ones too */
static size_t used[DEVICES];

static int by_range(const void *left, const void *right) {
    const Memory *a = left, *b = right;
    if (a->address < b->address) return b->address - a->address < a->size ? 0 : -1;
    return a->address - b->address < b->size ? 0 : 1;
}

CUdeviceptr reserve_addresses(size_t size, size_t alignment) {
    CUdeviceptr start = (next_address + alignment - 1) & -alignment;
    next_address = start + size + 512;
    return start;
}

Memory *new_memory_at(Kind kind, size_t size, CUdeviceptr address) {
    Memory *memory = create(kind, sizeof *memory, current()->home);
    memory->size = size;
    memory->is_mmap = kind == HOST_MEMORY || size >= MAPPED_FROM;
    memory->bytes = !memory->is_mmap ? calloc(1, size)
                  : mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    memory->address = kind == HOST_MEMORY ? (CUdeviceptr)memory->bytes : address;
    if ((memory->counted = kind == MEMORY)) used[current()->device] += size;
    tsearch(memory, &ranges, by_range);
    return memory;
}

Memory *new_memory(Kind kind, size_t size) { return new_memory_at(kind, size, reserve_addresses(size, 512)); }

static size_t room(void) { return DEVICE_MEMORY - used[current()->device] - kept_by_pools(current()->device); }

bool has_room(size_t size) { return size <= room(); }

void stop_counting(Memory *memory) {
    if (memory->counted) used[memory->head.context->device] -= memory->size;
    memory->counted = false;
}

void replace_bytes(Memory *memory, char *mapping) {
    if (memory->is_mmap) munmap(memory->bytes, memory->size);
    else free(memory->bytes);
    memory->bytes = mapping;
    memory->is_mmap = true;
}

void release_memory(Memory *memory) {
    stop_counting(memory);
    if (memory->file && memory->source != OPENED) unlink(memory->file);
    if (memory->head.kind == HOST_MEMORY) { /* the pages stay taken, and a late access crashes */
        madvise(memory->bytes, memory->size, MADV_DONTNEED);
        mprotect(memory->bytes, memory->size, PROT_NONE);
    } else replace_bytes(memory, NULL);
}

/* Dead or alive, and of any kind. */
Memory *memory_at(CUdeviceptr address, size_t size) {
    Memory **found = tfind(&(Memory){.address = address, .size = 1}, &ranges, by_range);
    return found && size <= (*found)->size - (address - (*found)->address) ? *found : NULL;
}

EXPORT CUresult cuMemAlloc(CUdeviceptr *address, size_t size) {
    IN_CONTEXT;
    TRY(refuse_if_unsafe());
    REQUIRE(size, INVALID_VALUE);
    REQUIRE(has_room(size), OUT_OF_MEMORY);
    *address = new_memory(MEMORY, size)->address;
    return CUDA_SUCCESS;
}

EXPORT CUresult cuMemHostAlloc(void **address, size_t size, unsigned flags) {
    IN_CONTEXT;
    TRY(refuse_if_unsafe());
    REQUIRE(size && flags < 8, INVALID_VALUE);
    REQUIRE(size <= DEVICE_MEMORY, OUT_OF_MEMORY);
    *address = new_memory(HOST_MEMORY, size)->bytes;
    return CUDA_SUCCESS;
}

static CUresult release(CUdeviceptr address, Kind kind) {
    TRY(refuse_if_unsafe());
    stall();
    Memory *memory = memory_at(address, 1);
    FORBID(!memory || !memory->head.alive || memory->address != address || memory->head.kind != kind, INVALID_VALUE);
    FORBID(memory->source || memory->freed_on, INVALID_VALUE);
    destroy(memory);
    return CUDA_SUCCESS;
}

EXPORT CUresult cuMemFree(CUdeviceptr address) {
    IN_CONTEXT;
    return release(address, MEMORY);
}

EXPORT CUresult cuMemFreeHost(void *address) {
    IN_CONTEXT;
    return release((CUdeviceptr)address, HOST_MEMORY);
}

EXPORT CUresult cuMemGetInfo(size_t *free, size_t *total) {
    IN_CONTEXT;
    *free = room(), *total = DEVICE_MEMORY;
    return CUDA_SUCCESS;
}

static Memory *live_memory_at(CUdeviceptr address) {
    Memory *memory = memory_at(address, 1);
    return memory && memory->head.alive ? memory : NULL;
}

static CUresult describe(Memory *memory, CUpointer_attribute asked, void *answer) {
    switch (asked) {
#define IS(name, type, value, otherwise) \
    case CU_POINTER_ATTRIBUTE_##name: *(type *)answer = memory ? (value) : (otherwise); return CUDA_SUCCESS;
        IS(MEMORY_TYPE, unsigned, memory->head.kind == HOST_MEMORY ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE, 0)
        IS(IS_MANAGED, unsigned, 0, 0)
        IS(DEVICE_ORDINAL, int, memory->head.context->device, CU_DEVICE_INVALID)
        IS(CONTEXT, Context *, memory->head.context, NULL)
        IS(IS_LEGACY_CUDA_IPC_CAPABLE, int, memory->head.kind == MEMORY && !memory->source, 0)
        IS(RANGE_START_ADDR, CUdeviceptr, memory->address, 0)
        IS(RANGE_SIZE, size_t, memory->size, 0)
        IS(BUFFER_ID, Id, memory->head.id, 0)
    default: return CUDA_ERROR_INVALID_VALUE;
    }
}

EXPORT CUresult cuPointerGetAttribute(void *answer, CUpointer_attribute asked, CUdeviceptr address) {
    ENTER;
    Memory *memory = live_memory_at(address);
    REQUIRE(memory, INVALID_VALUE);
    return describe(memory, asked, answer);
}

EXPORT CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute *asked, void **answers, CUdeviceptr address) {
    ENTER;
    for (unsigned n = 0; n < count; n++) TRY(describe(live_memory_at(address), asked[n], answers[n]));
    return CUDA_SUCCESS;
}
