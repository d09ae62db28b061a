import inspect
import struct
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest

import ptx
from cuda_ctypes import CudaError, Kernel, Module
from cuda_ctypes._objects.launch import quick

from .kit import HEADER, SAXPY, WithStream, cpython_only, saxpy

VALUES = 1, 2.0, 0, 0
BUSY = f"""{HEADER}.visible .entry busy(.param .u64 out) .maxntid 128 {{
    .shared .align 4 .b8 tile[4096];
    .reg .b32 %i, %at, %v;
    .reg .b64 %out;
    mov.u32 %i, %tid.x;
    mov.u32 %at, tile;
    mad.lo.u32 %at, %i, 4, %at;
    st.shared.u32 [%at], %i;
    bar.sync 0;
    ld.shared.u32 %v, [tile+4];
    ld.param.u64 %out, [out];
    st.u32 [%out], %v;
    ret;
}}"""


def both_ways(kernel, **options):
    for _ in range(2):
        kernel(*VALUES, **options)
        kernel.configure(**options)(*VALUES)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"grid": 2**31 - 1, "block": 3}, {"grid": [2**31 - 1, 1, 1], "block": [3, 1, 1]}),
        ({"grid": (2,), "block": (3, 4)}, {"grid": [2, 1, 1], "block": [3, 4, 1]}),
        ({"grid": (2, 3, 4), "block": [5, 6, 7]}, {"grid": [2, 3, 4], "block": [5, 6, 7]}),
        ({"shared_bytes": 100_000}, {"shared_bytes": 100_000, "cooperative": 0}),
        ({"cooperative": True}, {"cooperative": 1, "cluster": [0, 0, 0]}),
        ({"cluster": (2, 2)}, {"cooperative": 0, "cluster": [2, 2, 1]}),
        ({"cluster": 2, "cooperative": True}, {"cooperative": 1, "cluster": [2, 1, 1]}),
    ],
)
def test_the_configuration_reaches_the_driver(device, stand_in, options, expected):
    both_ways(saxpy(device), **{"grid": (4, 2), "block": 32, **options})
    assert [{key: each[key] for key in expected} for each in stand_in.launches()] == [expected] * 4


def test_the_stream_reaches_the_driver(device, stand_in):
    kernel, stream = saxpy(device), device.stream()
    for given in (stream, WithStream(stream), stream.handle):
        both_ways(kernel, grid=1, block=1, stream=given)
    assert [each["stream"] for each in stand_in.launches()] == [int(stream.handle)] * 12


def test_the_device_takes_each_kind_of_launch(device):
    kernel, stream = saxpy(device), device.stream()
    most = device.attribute("max_shared_memory_per_block_optin")
    both_ways(kernel, grid=1, block=32, shared_bytes=most, stream=stream)
    assert kernel.attribute("max_dynamic_shared_size_bytes") == most
    grid, block = kernel.best_configuration()
    both_ways(kernel, grid=grid, block=block, cooperative=True, stream=stream)
    if device.attribute("cluster_launch"):
        both_ways(kernel, grid=4, block=32, cluster=2, stream=stream)
        assert kernel.cluster_occupancy(cluster=2, block=32) > 0
    stream.synchronize()


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"grid": 0}, ValueError, "grid must be at least 1"),
        ({"block": (4, 0)}, ValueError, "block must be at least 1"),
        ({"grid": -1}, ValueError, "grid must be at least 1"),
        ({"grid": 2**32 + 1}, OverflowError, "grid"),
        ({"grid": 4.0}, TypeError, "grid must be an integer"),
        ({"block": (4, 2.0)}, TypeError, "block must be an integer"),
        ({"grid": ()}, ValueError, "one to three"),
        ({"grid": (1, 1, 1, 1)}, ValueError, "one to three"),
        ({"block": None}, TypeError, "a launch needs block="),
        ({"shared_bytes": -1}, ValueError, "shared_bytes"),
        ({"shared_bytes": 2**20}, ValueError, "this device has room for"),
        ({"cluster": 3}, ValueError, "not a multiple"),
        ({"stream": 7}, ValueError, "stream must be"),
        ({"stream": 7.0}, TypeError, "stream must be"),
    ],
)
def test_a_wrong_configuration(device, controls, options, error, words):
    kernel, options = saxpy(device), {"grid": 4, "block": 32, **options}
    with pytest.raises(error, match=f"^saxpy: .*{words}"):
        kernel(*VALUES, **options)
    with pytest.raises(error, match=f"^saxpy: .*{words}"):
        kernel.configure(**options)
    assert not controls or "cuLaunchKernelEx" not in controls.calls()


def test_an_unknown_option_and_a_closed_stream(device):
    kernel = saxpy(device)
    with pytest.raises(TypeError, match="no option 'shared_mem'; it has grid, block, shared_bytes"):
        kernel(*VALUES, grid=1, block=1, shared_mem=4)
    with device.stream() as stream:
        step = kernel.configure(grid=1, block=1, stream=stream)
        step(*VALUES)
    for launch in (step, lambda *values: kernel(*values, grid=1, block=1, stream=stream)):
        with pytest.raises(ValueError, match="saxpy: the Stream is closed"):
            launch(*VALUES)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"block": 2048}, "at most 1024 threads"),
        ({"grid": (1, 70_000)}, "a grid's y is at most 65535"),
        ({"grid": 10**6, "cooperative": True}, r"has at most \d+ blocks"),
    ],
)
def test_the_drivers_refusal_is_explained(device, options, words):
    kernel = saxpy(device)
    for _ in range(2):
        with pytest.raises(CudaError, match=f"^saxpy: .*{words}"):
            kernel(*VALUES, **{"grid": 1, "block": 1, **options})
        kernel(*VALUES, grid=1, block=1)


@pytest.mark.parametrize("status", [400, 700])
def test_a_quick_launch_raises_the_drivers_error(device, stand_in, status):
    step = saxpy(device).configure(grid=1, block=1)
    step(*VALUES)
    stand_in.calls()
    step(*VALUES)
    assert stand_in.calls() == ["cuCtxGetId", "cuLaunchKernelEx"]
    stand_in.fail("cuLaunchKernelEx", status)
    with pytest.raises(CudaError) as failure:
        step(*VALUES)
    assert (failure.value.code, "saxpy" in str(failure.value)) == (status, status != 700)


def test_attributes_and_occupancy(device):
    kernel = ptx.load(BUSY, device=device)["busy"]
    assert (kernel.shared_bytes, kernel.local_bytes, kernel.max_threads_per_block) == (4096, 0, 128)
    assert 0 < kernel.registers == kernel.attribute("num_regs") < 32
    assert kernel.launch_bounds.maxntid == (128, 1, 1)
    assert kernel.occupancy(128) > kernel.occupancy((8, 16), shared_bytes=40_000) > 0
    assert kernel.best_configuration()[1] <= 128
    kernel.set_attribute("preferred_shared_memory_carveout", 50)
    assert kernel.attribute("preferred_shared_memory_carveout") == 50


def test_threads_do_not_mix_their_arguments(device, stand_in):
    kernel = saxpy(device)
    step = kernel.configure(grid=1, block=1)

    def launch(thread):
        for n in range(thread * 200, thread * 200 + 200):
            step(n, float(n), n, n)
            kernel(n, float(n), n, n, grid=n + 1, block=1)

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(launch, range(4)))
    finally:
        sys.setswitchinterval(interval)
    seen = [
        (*struct.unpack("<IfQQ", b"".join(each["arguments"])), each["grid"][0])
        for each in stand_in.launches()
    ]
    assert sorted(seen) == [(n, n, n, n, grid) for n in range(800) for grid in (1, n + 1)]


def test_a_subclass_can_call_the_launch_that_it_overrides(device, stand_in):
    class Doubling(Kernel):
        def __call__(self, n, *rest, **options):
            super().__call__(2 * n, *rest, **options)

    module = Module(SAXPY, device)
    kernel = Doubling(module, "saxpy", saxpy(device).parameters)
    kernel(3, 2.0, 0, 0, grid=1, block=1)
    assert stand_in.launches()[-1]["arguments"][0] == (6).to_bytes(4, "little")


def test_inspect_sees_the_parameters_and_the_options(device):
    head = ".param .f32 a, .param .texref t, .param .u32 in, .param .u32 grid, .param .u64 $x"
    signature = inspect.signature(Module(f"{HEADER}.entry k({head}) {{ ret; }}", device)["k"])
    assert str(signature).startswith("(a: 'f32', in_: 'u32', grid_: 'u32', arg3: 'u64', /, *, grid")
    assert signature.bind(1, 2, 3, 4, grid=1, block=2, stream=None).arguments["grid"] == 1
    assert "symbol" in inspect.signature(Kernel).parameters


def test_the_quick_launch_is_written_at_the_first_launch_and_only_then(device, monkeypatch):
    written, plain = [], quick.plain
    monkeypatch.setattr(quick, "plain", lambda *all: written.append(plain(*all)) or written[-1])
    kernel = saxpy(device)
    kept = kernel.__call__
    assert not written
    for launch in (kernel, kernel, kept):
        launch(*VALUES, grid=1, block=1)
    assert written == [kernel._launch]


@cpython_only
def test_a_kernel_that_was_never_launched_is_in_no_cycle(device):
    module = Module(SAXPY, device)
    alive = weakref.ref(module["saxpy"])
    del module
    assert alive() is None
