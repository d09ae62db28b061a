/* TMA descriptors. The stand-in's is its arguments, with the address first. */

#include "stand_in.h"

#if CUDA_VERSION >= 12000
typedef struct {
    uint64_t address, lengths[5], strides[4];
    uint16_t box[5];
    uint8_t steps[5], rank, type, swizzle, promotion, fill;
} Descriptor;

EXPORT CUresult cuTensorMapEncodeTiled(CUtensorMap *map, CUtensorMapDataType type, cuuint32_t rank, void *address,
                                       const cuuint64_t *lengths, const cuuint64_t *strides, const cuuint32_t *box,
                                       const cuuint32_t *steps, CUtensorMapInterleave interleave, CUtensorMapSwizzle swizzle,
                                       CUtensorMapL2promotion promotion, CUtensorMapFloatOOBfill fill) {
    IN_CONTEXT;
    static const unsigned sizes[] = {1, 2, 4, 4, 8, 8, 2, 4, 8, 2, 4, 4, 4};
    FORBID(interleave || type >= sizeof sizes / sizeof *sizes || swizzle > CU_TENSOR_MAP_SWIZZLE_128B, INVALID_VALUE);
    REQUIRE((uintptr_t)map % 64 == 0 && (uintptr_t)address % 16 == 0 && rank - 1 < 5 && strides, INVALID_VALUE);
    unsigned row = box[0] * sizes[type];
    REQUIRE(row % 16 == 0 && (!swizzle || row <= 16u << swizzle), INVALID_VALUE);
    REQUIRE(promotion <= CU_TENSOR_MAP_L2_PROMOTION_L2_256B, INVALID_VALUE);
    REQUIRE(!fill || type >= CU_TENSOR_MAP_DATA_TYPE_FLOAT16, INVALID_VALUE);
    Descriptor *d = memset(map, 0, sizeof *map);
    for (unsigned n = 0; n < rank; n++) {
        REQUIRE(lengths[n] - 1 < 1ull << 31 && box[n] - 1 < 256 && steps[n] - 1 < 8, INVALID_VALUE);
        if (n) REQUIRE((d->strides[n - 1] = strides[n - 1]) % 16 == 0 && strides[n - 1] < 1ull << 40, INVALID_VALUE);
        d->lengths[n] = lengths[n], d->box[n] = box[n], d->steps[n] = steps[n];
    }
    d->address = (uintptr_t)address;
    d->rank = rank, d->type = type, d->swizzle = swizzle, d->promotion = promotion, d->fill = fill;
    return CUDA_SUCCESS;
}
#endif
