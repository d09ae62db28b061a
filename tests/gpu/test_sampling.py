"""Kernels that read textures and TMA tiles, against NumPy's idea of what they should get."""

import itertools

import pytest

from cuda_ctypes import nvrtc

from ..support import nvidia

numpy = pytest.importorskip("numpy")

SOURCE = r"""
template <class T, int axes> __global__ void sample(cudaTextureObject_t t, float3 at, T *out) {
    *out = axes == 1 ? tex1D<T>(t, at.x)
         : axes == 2 ? tex2D<T>(t, at.x, at.y) : tex3D<T>(t, at.x, at.y, at.z);
}

struct alignas(64) Map { char opaque[128]; };

template <int axes>
__global__ void tile(const __grid_constant__ Map map, int3 at, int n, char *out) {
#if __CUDA_ARCH__ >= 900
    __shared__ alignas(1024) char box[1024];
    __shared__ alignas(8) unsigned long long barrier;
    unsigned to = __cvta_generic_to_shared(box), done = __cvta_generic_to_shared(&barrier);
    asm volatile("mbarrier.init.shared.b64 [%0], 1; fence.proxy.async;" ::"r"(done) : "memory");
    asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;"
                 ::"r"(done), "r"(n) : "memory");
#define LOAD(rank, place) asm volatile("cp.async.bulk.tensor." rank ".shared::cluster.global" \
    ".mbarrier::complete_tx::bytes [%0], [%1, {" place "}], [%2];" \
    ::"r"(to), "l"(&map), "r"(done), "r"(at.x), "r"(at.y), "r"(at.z) : "memory")
    if constexpr (axes == 1) LOAD("1d", "%3");
    if constexpr (axes == 2) LOAD("2d", "%3, %4");
    if constexpr (axes == 3) LOAD("3d", "%3, %4, %5");
    for (int tries = 0, ready = 0; !ready && tries < 1000; tries++)  // a wrong size must not hang
        asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%1], 0, 1000000;"
                     " selp.b32 %0, 1, 0, p; }" : "=r"(ready) : "r"(done) : "memory");
    for (int i = 0; i < n; i++) out[i] = box[i];
#endif
}
"""
NAMES = [f"sample<float, {n}>" for n in (1, 2, 3)] + ["sample<float4, 1>", "sample<int, 1>"]
NAMES += [f"tile<{n}>" for n in (1, 2, 3)]


def test_the_kernels_compile(no_gpu, python):
    code = f"""
        from cuda_ctypes import Device
        from {__name__} import NAMES, SOURCE
        print(len(Device(0).compile(SOURCE, names=NAMES).kernels))
    """
    assert python(code=code, CUDA_CTYPES_NVRTC=str(nvidia.libnvrtc("13.5"))) == "8\n"


@pytest.fixture
def module(device):
    if not nvrtc.available("nvrtcVersion"):
        pytest.skip("NVRTC is not installed")
    with device.compile(SOURCE, names=NAMES) as compiled:
        yield compiled


def sample(module, texture, *at, kind="float"):
    out = texture.device.empty(
        4 if kind == "float4" else (), "int32" if kind == "int" else "float32"
    )
    module[f"sample<{kind}, {len(at)}>"](texture, (*at, 0, 0)[:3], out, grid=1, block=1)
    return out.tolist()


@pytest.mark.gpu
@pytest.mark.parametrize("shape", [(5,), (3, 5), (2, 3, 5)])
@pytest.mark.parametrize("dtype", ["float32", "float16"])
@pytest.mark.runs_kernels
def test_each_texel_is_where_the_array_has_it(device, module, shape, dtype):
    host = numpy.arange(numpy.prod(shape), dtype=dtype).reshape(shape)
    texture = device.texture(host)
    for index in itertools.product(*map(range, shape)):
        assert sample(module, texture, *(n + 0.5 for n in index[::-1])) == host[index]


@pytest.mark.gpu
@pytest.mark.runs_kernels
def test_address_modes_filters_and_channels(device, module):
    row = numpy.array([1, 2, 3, 4], "float32")
    for mode, expected in {"clamp": 4, "wrap": 2, "mirror": 3, "border": 9}.items():
        texture = device.texture(row, address_mode=mode, normalized=True, border_color=(9,) * 4)
        assert sample(module, texture, 1.375) == expected
    assert sample(module, device.texture(row, address_mode="border"), 6.5) == 0
    mixed = device.texture([row, row + 4], address_mode=("clamp", "wrap"), normalized=True)
    assert sample(module, mixed, 1.375, 1.25) == 6
    assert sample(module, device.texture(row, filter="linear"), 1.25) == 1.75
    assert sample(module, device.texture([row], channels=4), 0.5, kind="float4") == row.tolist()
    assert sample(module, device.texture([-5], dtype="int16"), 0.5, kind="int") == -5
    assert sample(module, device.texture([255], dtype="uint8", as_float=True), 0.5) == 1


@pytest.mark.gpu
@pytest.mark.parametrize("dtype", ["uint8", "int16", "float32", "float64"])
@pytest.mark.parametrize("shape", [(48,), (3, 48), (3, 4, 48)])
@pytest.mark.runs_kernels
def test_a_tile_is_the_arrays_slice(device, module, shape, dtype):
    if device.compute_capability < (9, 0):
        pytest.skip("needs sm_90")
    host = numpy.arange(numpy.prod(shape)).astype(dtype).reshape(shape)
    box, start = (2, 2, 16)[-len(shape) :], (1, 1, 16)[-len(shape) :]
    tiles, out = device.array(host).tensor_map(box), device.empty(box, dtype)
    module[f"tile<{len(shape)}>"](tiles, (*start[::-1], 0, 0)[:3], out.nbytes, out, grid=1, block=1)
    assert out.tolist() == host[tuple(slice(a, a + n) for a, n in zip(start, box))].tolist()
