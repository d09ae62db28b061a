"""TMA loads one tile of a matrix into shared memory. It needs sm_90."""

import cuda_ctypes

SOURCE = r"""
struct alignas(64) TensorMap { char opaque[128]; };  // CUtensorMap, without cuda.h

extern "C" __global__ void tile(const __grid_constant__ TensorMap map, int x, int y, float *out) {
    __shared__ alignas(128) float box[2 * 4];
    __shared__ alignas(8) unsigned long long barrier;
    unsigned to = __cvta_generic_to_shared(box), done = __cvta_generic_to_shared(&barrier);
    asm volatile("mbarrier.init.shared.b64 [%0], 1; fence.proxy.async;" ::"r"(done) : "memory");
    asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], 32;" ::"r"(done) : "memory");
    asm volatile("cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes"
                 " [%0], [%1, {%2, %3}], [%4];" ::"r"(to), "l"(&map), "r"(x), "r"(y), "r"(done)
                 : "memory");
    asm volatile("{ .reg .pred p; AGAIN: mbarrier.try_wait.parity.shared.b64 p, [%0], 0;"
                 " @!p bra AGAIN; }" ::"r"(done) : "memory");
    for (int i = 0; i < 8; i++) out[i] = box[i];
}
"""

device = cuda_ctypes.Device(0)
matrix = device.array([[10 * y + x for x in range(8)] for y in range(3)], "float32")
tiles, out = matrix.tensor_map(box=(2, 4)), device.empty((2, 4), "float32")

device.compile(SOURCE)["tile"](tiles, 4, 2, out, grid=1, block=1)

print(out.tolist())
assert out.tolist() == [[24, 25, 26, 27], [0, 0, 0, 0]]  # the second row is past the edge
