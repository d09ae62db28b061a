/* Device memory, at addresses that the host cannot read and that are never used twice. */

#include "stand_in.h"
#include <sys/mman.h>

static CUdeviceptr next_address = 0xD000000000000000;

static char *untouched_pages(size_t size) {
    return mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
}

Memory *new_memory(size_t size) {
    Memory *memory = create(MEMORY, sizeof *memory);
    memory->address = next_address;
    memory->size = size;
    memory->bytes = untouched_pages(size);
    next_address += (size + 1023) & ~511ull;
    return memory;
}

/* Dead or alive. */
Memory *memory_at(CUdeviceptr address, size_t size, Kind kind) {
    for (Memory *each = (Memory *)objects[kind]; each; each = (Memory *)each->head.next)
        if (address - each->address < each->size && size <= each->size - (address - each->address))
            return each;
    return NULL;
}

static char *device_bytes(CUdeviceptr address, size_t size) {
    Memory *memory = memory_at(address, size, MEMORY);
    return memory && memory->head.alive ? memory->bytes + (address - memory->address) : NULL;
}

static char *host_bytes(CUdeviceptr address) {
    Memory *pinned = memory_at(address, 1, HOST_MEMORY);
    return pinned && !pinned->head.alive ? NULL : (char *)address;
}

void transfer(Operation *op) {
    char *to = op->to_host ? host_bytes(op->to) : device_bytes(op->to, op->size);
    char *from = op->from_host ? host_bytes(op->from) : device_bytes(op->from, op->size);
    if (!to || (op->what == COPY && !from))
        note("violations", "memory was freed before a copy or a fill ran");
    else if (op->what == COPY)
        memcpy(to, from, op->size);
    else
        for (size_t at = 0; at < op->size; at += op->width) memcpy(to + at, &op->value, op->width);
}

EXPORT CUresult cuMemAlloc(CUdeviceptr *address, size_t size) {
    IN_CONTEXT;
    TRY(refuse_in_strict_capture());
    REQUIRE(size, INVALID_VALUE);
    REQUIRE(size <= DEVICE_MEMORY - current()->used, OUT_OF_MEMORY);
    current()->used += size;
    *address = new_memory(size)->address;
    return CUDA_SUCCESS;
}

/* A real driver may wait for the device here, but does not promise to. */
static CUresult release(Memory *memory, CUdeviceptr address) {
    TRY(refuse_in_strict_capture());
    FORBID(!memory || !memory->head.alive || memory->address != address || memory->module, INVALID_VALUE);
    memory->head.alive = false;
    if (memory->head.kind == MEMORY) memory->head.context->used -= memory->size;
    madvise(memory->bytes, memory->size, MADV_DONTNEED);
    mprotect(memory->bytes, memory->size, PROT_NONE);
    return CUDA_SUCCESS;
}

EXPORT CUresult cuMemFree(CUdeviceptr address) {
    IN_CONTEXT;
    return release(memory_at(address, 1, MEMORY), address);
}

EXPORT CUresult cuMemHostAlloc(void **address, size_t size, unsigned flags) {
    IN_CONTEXT;
    REQUIRE(size && flags < 8, INVALID_VALUE);
    REQUIRE(size <= DEVICE_MEMORY, OUT_OF_MEMORY);
    Memory *memory = create(HOST_MEMORY, sizeof *memory);
    *address = memory->bytes = untouched_pages(memory->size = size);
    memory->address = (CUdeviceptr)memory->bytes;
    return CUDA_SUCCESS;
}

EXPORT CUresult cuMemFreeHost(void *address) {
    IN_CONTEXT;
    return release(memory_at((CUdeviceptr)address, 1, HOST_MEMORY), (CUdeviceptr)address);
}

EXPORT CUresult cuMemGetInfo(size_t *free, size_t *total) {
    IN_CONTEXT;
    *free = (*total = DEVICE_MEMORY) - current()->used;
    return CUDA_SUCCESS;
}

EXPORT CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute *asked, void **answers, CUdeviceptr address) {
    ENTER;
    Memory *memory = device_bytes(address, 1) ? memory_at(address, 1, MEMORY) : NULL;
    for (unsigned n = 0; n < count; n++) switch (asked[n]) {
        case CU_POINTER_ATTRIBUTE_MEMORY_TYPE: *(unsigned *)answers[n] = memory ? CU_MEMORYTYPE_DEVICE : 0; break;
        case CU_POINTER_ATTRIBUTE_IS_MANAGED: *(unsigned *)answers[n] = 0; break;
        case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL: *(int *)answers[n] = memory ? memory->head.context->device : CU_DEVICE_INVALID; break;
        default: return CUDA_ERROR_INVALID_VALUE;
    }
    return CUDA_SUCCESS;
}

static CUresult submit(Operation op, CUstream handle, bool wait) {
    Stream *stream;
    TRY(find_own_stream(handle, &stream));
    note("calls", "%zu bytes", op.size);
    REQUIRE(op.to_host ? op.to : (CUdeviceptr)device_bytes(op.to, op.size), INVALID_VALUE);
    if (op.what == COPY) REQUIRE(op.from_host ? op.from : (CUdeviceptr)device_bytes(op.from, op.size), INVALID_VALUE);
    if (op.what == SET) REQUIRE(op.to % op.width == 0, INVALID_VALUE);
    FORBID(op.what == COPY && op.to < op.from + op.size && op.from < op.to + op.size, INVALID_VALUE);
    if (wait && op.from_host) {
        /* From pageable memory the driver returns once the bytes are staged, maybe not yet there. */
        op.from = (CUdeviceptr)memcpy(malloc(op.size), (void *)op.from, op.size);
        wait = false;
    }
    TRY(enqueue(stream, op));
    if (wait) run(stream->tail);
    return CUDA_SUCCESS;
}

#define COPYING(...) (Operation){.what = COPY, .to = (CUdeviceptr)to, .from = (CUdeviceptr)from, .size = size, __VA_ARGS__}
#define SETTING(bytes) (Operation){.what = SET, .to = to, .size = count * bytes, .value = value, .width = bytes}

EXPORT CUresult cuMemcpyHtoD(CUdeviceptr to, const void *from, size_t size) {
    IN_CONTEXT;
    return submit(COPYING(.from_host = true), NULL, true);
}

EXPORT CUresult cuMemcpyDtoH(void *to, CUdeviceptr from, size_t size) {
    IN_CONTEXT;
    return submit(COPYING(.to_host = true), NULL, true);
}

EXPORT CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void *from, size_t size, CUstream stream) {
    IN_CONTEXT;
    return submit(COPYING(.from_host = true), stream, false);
}

EXPORT CUresult cuMemcpyDtoHAsync(void *to, CUdeviceptr from, size_t size, CUstream stream) {
    IN_CONTEXT;
    return submit(COPYING(.to_host = true), stream, false);
}

EXPORT CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream) {
    IN_CONTEXT;
    return submit(COPYING(), stream, false);
}

EXPORT CUresult cuMemcpyPeerAsync(CUdeviceptr to, CUcontext to_context, CUdeviceptr from, CUcontext from_context,
                                  size_t size, CUstream stream) {
    IN_CONTEXT;
    REQUIRE(device_bytes(to, size) && device_bytes(from, size), INVALID_VALUE);
    REQUIRE(memory_at(to, size, MEMORY)->head.context == (Context *)to_context, INVALID_CONTEXT);
    REQUIRE(memory_at(from, size, MEMORY)->head.context == (Context *)from_context, INVALID_CONTEXT);
    return submit(COPYING(), stream, false);
}

EXPORT CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t count, CUstream stream) {
    IN_CONTEXT;
    return submit(SETTING(1), stream, false);
}

EXPORT CUresult cuMemsetD16Async(CUdeviceptr to, unsigned short value, size_t count, CUstream stream) {
    IN_CONTEXT;
    return submit(SETTING(2), stream, false);
}

EXPORT CUresult cuMemsetD32Async(CUdeviceptr to, unsigned value, size_t count, CUstream stream) {
    IN_CONTEXT;
    return submit(SETTING(4), stream, false);
}
