/* Devices and their attributes. */

#include "stand_in.h"

EXPORT CUresult cuDeviceGetCount(int *count) {
    ENTER;
    *count = DEVICES;
    return CUDA_SUCCESS;
}

EXPORT CUresult cuDeviceGet(CUdevice *device, int ordinal) {
    ENTER; DEVICE(ordinal);
    *device = ordinal;
    return CUDA_SUCCESS;
}

EXPORT CUresult cuDeviceGetName(char *name, int length, CUdevice device) {
    ENTER; DEVICE(device);
    snprintf(name, length, "Stand-in GPU %d", device);
    return CUDA_SUCCESS;
}

EXPORT CUresult cuDeviceGetUuid_v2(CUuuid *uuid, CUdevice device) {
    ENTER; DEVICE(device);
    for (int n = 0; n < 16; n++) uuid->bytes[n] = 17 * n;
    uuid->bytes[15] = getenv("STAND_IN_SWAPS_DEVICES") ? !device : device;
    return CUDA_SUCCESS;
}

EXPORT CUresult cuDeviceGetPCIBusId(char *address, int length, CUdevice device) {
    ENTER; DEVICE(device);
    snprintf(address, length, "0000:3%c:00.0", 'A' + device);
    return CUDA_SUCCESS;
}

EXPORT CUresult cuDeviceTotalMem(size_t *bytes, CUdevice device) {
    ENTER; DEVICE(device);
    *bytes = DEVICE_MEMORY;
    return CUDA_SUCCESS;
}

EXPORT CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device) {
    ENTER; DEVICE(device);
    REQUIRE(attribute > 0 && attribute < CU_DEVICE_ATTRIBUTE_MAX, INVALID_VALUE);
    switch (attribute) {
#define IS(name, number) case CU_DEVICE_ATTRIBUTE_##name: *value = number; break;
        IS(COMPUTE_CAPABILITY_MAJOR, 9) IS(MULTIPROCESSOR_COUNT, MULTIPROCESSORS) IS(WARP_SIZE, 32)
        IS(MAX_THREADS_PER_BLOCK, 1024) IS(MAX_THREADS_PER_MULTIPROCESSOR, 2048)
        IS(MAX_BLOCK_DIM_X, 1024) IS(MAX_BLOCK_DIM_Y, 1024) IS(MAX_BLOCK_DIM_Z, 64)
        IS(MAX_GRID_DIM_X, INT32_MAX) IS(MAX_GRID_DIM_Y, 65535) IS(MAX_GRID_DIM_Z, 65535)
        IS(MAX_SHARED_MEMORY_PER_BLOCK, SHARED_DEFAULT) IS(MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, SHARED_MOST)
        IS(COOPERATIVE_LAUNCH, 1) IS(CLUSTER_LAUNCH, 1) IS(UNIFIED_ADDRESSING, 1)
        IS(MEMORY_POOLS_SUPPORTED, !getenv("STAND_IN_HAS_NO_POOLS"))
        IS(PCI_BUS_ID, 0x3A + device) IS(MAXIMUM_TEXTURE1D_WIDTH, LONGEST_ROW)
        IS(MAXIMUM_TEXTURE2D_WIDTH, LONGEST_ROW) IS(MAXIMUM_TEXTURE2D_HEIGHT, LONGEST_ROW / 2)
        IS(MAXIMUM_TEXTURE3D_WIDTH, LONGEST_3D) IS(MAXIMUM_TEXTURE3D_HEIGHT, LONGEST_3D)
        IS(MAXIMUM_TEXTURE3D_DEPTH, LONGEST_3D)
    default: *value = 0;
    }
    return CUDA_SUCCESS;
}

EXPORT CUresult cuDeviceCanAccessPeer(int *can, CUdevice device, CUdevice peer) {
    ENTER; DEVICE(device); DEVICE(peer);
    *can = device != peer;
    return CUDA_SUCCESS;
}
