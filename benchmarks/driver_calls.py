"""What each driver call of a decode step costs the host, without Python's share.

`python benchmarks/driver_calls.py --gpu` measures device 0. Its figures belong in the table of
`launch_driver.c`, which `--timed` measures in the same way.
"""

from __future__ import annotations

import ctypes
import functools
import timeit
from typing import Any

from harness import run_on_a_driver
from loop import PTX

BATCH = 100  # so few that the stream's queue never fills, which would make the host wait


def main(_on_gpu: bool) -> None:
    import cuda_ctypes
    import ptx
    from cuda_ctypes.cu11 import driver as raw
    from cuda_ctypes.cu11.checked import driver

    device, wide, by = cuda_ctypes.Device(0), ctypes.c_void_p, ctypes.byref
    kernel, x, host = ptx.load(PTX, device)["add"], device.alloc(16), device.alloc_host(16)
    library = ctypes.CDLL(cuda_ctypes.library_path("driver"))
    stream, event = driver.cuStreamCreate(1), driver.cuEventCreate(2)
    pool, answer = driver.cuDeviceGetDefaultMemPool(device.handle), ctypes.c_uint64()
    library.cuMemPoolSetAttribute(pool, raw.CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, by(wide(2**30)))
    zero = wide()
    pointers = (wide * 4)(*[ctypes.addressof(zero)] * 4)
    config = raw.CUlaunchConfig(4, 1, 1, 256, 1, 1, 0, stream)
    launch = by(config), kernel.handle, pointers, None

    driver.cuStreamBeginCapture(stream, raw.CU_STREAM_CAPTURE_MODE_RELAXED)
    for _ in range(96):
        library.cuLaunchKernelEx(*launch)
    node = driver.cuStreamGetCaptureInfo_v2(stream).dependencies_out[0]
    graph = driver.cuGraphInstantiateWithFlags(driver.cuStreamEndCapture(stream), 0)
    patch = raw.CUDA_KERNEL_NODE_PARAMS(kernel.handle, 4, 1, 1, 256, 1, 1, 0, pointers)
    blocks = [wide() for _ in range(BATCH)]

    calls: dict[str, list[tuple[Any, ...]]] = {
        "cuCtxGetId": [(None, by(answer))] * BATCH,
        "cuStreamIsCapturing": [(stream, by(answer))] * BATCH,
        "cuThreadExchangeStreamCaptureMode": [(by(ctypes.c_int(2)),)] * BATCH,
        "cuLaunchKernelEx": [launch] * BATCH,
        "cuMemAllocFromPoolAsync": [(by(each), wide(4096), pool, stream) for each in blocks],
        "cuMemFreeAsync": [(each, stream) for each in blocks],
        "cuMemcpyHtoDAsync_v2": [(wide(x.ptr), wide(host.ptr), wide(16), stream)] * BATCH,
        "cuMemcpyDtoHAsync_v2": [(wide(host.ptr), wide(x.ptr), wide(16), stream)] * BATCH,
        "cuEventRecord": [(event, stream)] * BATCH,
        "cuStreamSynchronize": [(stream,)] * BATCH,
        "cuGraphExecKernelNodeSetParams": [(graph, node, by(patch))] * BATCH,
        "cuGraphLaunch": [(graph, stream)] * 2,
    }

    def seconds(function: Any, batch: list[tuple[Any, ...]]) -> float:
        statuses: list[int] = []
        run = functools.partial(statuses.extend, map(function, *zip(*batch)))
        spent = timeit.timeit(run, number=1)
        assert function is nothing or not any(statuses), (function.__name__, statuses)
        driver.cuStreamSynchronize(stream)
        return spent / len(batch)

    nothing = ctypes.CDLL(None).abs  # the same arguments, for a C function that ignores them
    rounds = [
        {
            name: (seconds(library[name], each), seconds(nothing, each))
            for name, each in calls.items()
        }
        for _ in range(50)
    ]
    for name in calls:
        whole, python = map(min, zip(*(each[name] for each in rounds)))
        print(f"{name:36}{(whole - python) * 1e6:7.2f} µs")


if __name__ == "__main__":
    run_on_a_driver(main, __doc__)
