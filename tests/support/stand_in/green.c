/* Green contexts: streams and events of their own, with the primary context's memory and kernels. */

#include "stand_in.h"

#if CUDA_VERSION >= 12040
#define SMALLEST_GROUP 2

typedef struct {
    Object head;
    Context *context;
} Green;

static CUdevResource multiprocessors(unsigned count) {
    return (CUdevResource){.type = count ? CU_DEV_RESOURCE_TYPE_SM : CU_DEV_RESOURCE_TYPE_INVALID, .sm.smCount = count};
}

EXPORT CUresult cuDeviceGetDevResource(CUdevice device, CUdevResource *resource, CUdevResourceType type) {
    ENTER; DEVICE(device);
    REQUIRE(type == CU_DEV_RESOURCE_TYPE_SM, INVALID_RESOURCE_TYPE);
    *resource = multiprocessors(MULTIPROCESSORS);
    return CUDA_SUCCESS;
}

EXPORT CUresult cuDevSmResourceSplitByCount(CUdevResource *groups, unsigned *count, const CUdevResource *input,
                                            CUdevResource *rest, unsigned flags, unsigned least) {
    ENTER;
    REQUIRE(input->type == CU_DEV_RESOURCE_TYPE_SM, INVALID_RESOURCE_TYPE);
    unsigned total = input->sm.smCount;
    REQUIRE(flags < 4 && least <= total, INVALID_VALUE);
    unsigned size = ((least ?: 1) + SMALLEST_GROUP - 1) / SMALLEST_GROUP * SMALLEST_GROUP;
    if (!groups || *count > total / size) *count = total / size;
    for (unsigned n = 0; groups && n < *count; n++) groups[n] = multiprocessors(size);
    if (rest) *rest = multiprocessors(total - *count * size);
    return CUDA_SUCCESS;
}

EXPORT CUresult cuDevResourceGenerateDesc(CUdevResourceDesc *handle, CUdevResource *resources, unsigned count) {
    ENTER;
    REQUIRE(resources && count, INVALID_VALUE);
    for (unsigned n = 0; n < count; n++) REQUIRE(resources[n].type == CU_DEV_RESOURCE_TYPE_SM, INVALID_RESOURCE_TYPE);
    *handle = create(DESCRIPTOR, sizeof(Object), NULL);
    return CUDA_SUCCESS;
}

EXPORT CUresult cuGreenCtxCreate(CUgreenCtx *handle, CUdevResourceDesc descriptor, CUdevice device, unsigned flags) {
    ENTER; DEVICE(device);
    FORBID(!find(descriptor, DESCRIPTOR), INVALID_VALUE);
    REQUIRE(flags == CU_GREEN_CTX_DEFAULT_STREAM, INVALID_VALUE);
    Green *green = create(GREEN_CONTEXT, sizeof *green, NULL);
    green->context = new_context(device);
    green->context->home = retain_primary(device);
    append(&green->context->home->greens, green->context);
    *handle = (CUgreenCtx)green;
    return CUDA_SUCCESS;
}

EXPORT CUresult cuCtxFromGreenCtx(CUcontext *context, CUgreenCtx handle) {
    ENTER;
    FIND(Green, green, handle, GREEN_CONTEXT, INVALID_CONTEXT);
    *context = (CUcontext)green->context;
    return CUDA_SUCCESS;
}

EXPORT CUresult cuGreenCtxDestroy(CUgreenCtx handle) {
    ENTER;
    FIND(Green, green, handle, GREEN_CONTEXT, INVALID_CONTEXT);
    Context *primary = green->context->home;
    destroy(green);
    discard(&primary->greens, green->context);
    deactivate(green->context, false);
    if (primary->retained) release_primary(primary);
    return CUDA_SUCCESS;
}
#endif
