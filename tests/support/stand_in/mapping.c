/* Virtual memory: reserved addresses, physical memory, and one mapping of that at a time. */

#include "stand_in.h"

#define GRANULARITY (2u << 20)

typedef struct {
    Object head;
    size_t size;
    int device;
} Physical;

EXPORT CUresult cuMemGetAllocationGranularity(size_t *granularity, const CUmemAllocationProp *properties,
                                              CUmemAllocationGranularity_flags option) {
    ENTER; (void)option;
    REQUIRE(properties->type == CU_MEM_ALLOCATION_TYPE_PINNED, INVALID_VALUE);
    *granularity = GRANULARITY;
    return CUDA_SUCCESS;
}

EXPORT CUresult cuMemAddressReserve(CUdeviceptr *address, size_t size, size_t alignment, CUdeviceptr wish,
                                    unsigned long long flags) {
    ENTER; (void)wish;
    REQUIRE(size && size % GRANULARITY == 0 && !(alignment & (alignment - 1)) && !flags, INVALID_VALUE);
    *address = reserve_addresses(size, GRANULARITY);
    return CUDA_SUCCESS;
}

EXPORT CUresult cuMemAddressFree(CUdeviceptr address, size_t size) {
    ENTER;
    Memory *memory = memory_at(address, 1);
    REQUIRE(size % GRANULARITY == 0 && !(memory && memory->head.alive), INVALID_VALUE);
    return CUDA_SUCCESS;
}

EXPORT CUresult cuMemCreate(CUmemGenericAllocationHandle *handle, size_t size, const CUmemAllocationProp *properties,
                            unsigned long long flags) {
    ENTER;
    REQUIRE(properties->type == CU_MEM_ALLOCATION_TYPE_PINNED, INVALID_VALUE);
    REQUIRE(properties->location.type == CU_MEM_LOCATION_TYPE_DEVICE, INVALID_VALUE);
    DEVICE(properties->location.id);
    REQUIRE(size && size % GRANULARITY == 0 && !flags, INVALID_VALUE);
    Physical *physical = create(PHYSICAL, sizeof *physical, NULL);
    physical->size = size;
    physical->device = properties->location.id;
    *handle = (uintptr_t)physical;
    return CUDA_SUCCESS;
}

EXPORT CUresult cuMemRelease(CUmemGenericAllocationHandle handle) {
    ENTER;
    FIND(Physical, physical, (void *)handle, PHYSICAL, INVALID_VALUE);
    destroy(physical);
    return CUDA_SUCCESS;
}

EXPORT CUresult cuMemMap(CUdeviceptr address, size_t size, size_t offset, CUmemGenericAllocationHandle handle,
                         unsigned long long flags) {
    IN_CONTEXT;
    FIND(Physical, physical, (void *)handle, PHYSICAL, INVALID_VALUE);
    REQUIRE(address % GRANULARITY == 0 && size == physical->size && !offset && !flags, INVALID_VALUE);
    FORBID(memory_at(address, 1) || physical->device != current()->device, INVALID_VALUE);
    Memory *memory = new_memory_at(MEMORY, size, address);
    memory->source = MAPPED;
    memory->absent = true;
    return CUDA_SUCCESS;
}

EXPORT CUresult cuMemSetAccess(CUdeviceptr address, size_t size, const CUmemAccessDesc *access, size_t count) {
    ENTER;
    REQUIRE(count && access->location.type == CU_MEM_LOCATION_TYPE_DEVICE, INVALID_VALUE);
    for (Memory *memory; size; address += memory->size, size -= memory->size) {
        REQUIRE((memory = memory_at(address, 1)) && memory->source == MAPPED && memory->size <= size, INVALID_VALUE);
        memory->absent = access->flags != CU_MEM_ACCESS_FLAGS_PROT_READWRITE;
    }
    return CUDA_SUCCESS;
}

EXPORT CUresult cuMemUnmap(CUdeviceptr address, size_t size) {
    ENTER;
    for (Memory *memory; size; address += memory->size, size -= memory->size) {
        REQUIRE((memory = memory_at(address, 1)) && memory->source == MAPPED && memory->size <= size, INVALID_VALUE);
        destroy(memory);
    }
    return CUDA_SUCCESS;
}
