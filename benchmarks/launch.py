"""The host's time for a launch with four parameters, beside cuda-bindings and cuda.core.

Run it with a Python that has them: `python benchmarks/launch.py` on a driver that does nothing,
or with `--gpu` on device 0.
"""

from __future__ import annotations

import ctypes
import importlib.util
import os
import subprocess
import sys
from types import SimpleNamespace
from typing import Any

from harness import HERE, from_cold, null_driver, per_call

# The body is empty, so that on a GPU the queue drains faster than Python fills it.
PTX = """
.version 7.8
.target sm_75
.address_size 64
.visible .entry saxpy(.param .u32 n, .param .f32 a, .param .u64 x, .param .u64 y) { ret; }
"""
FIRST_LAUNCH = (
    "import cuda_ctypes, ptx; device = cuda_ctypes.Device(0); x = device.alloc(4096); "
    f"ptx.load({PTX!r}, device=device)['saxpy'](1024, 2.0, x, x, grid=4, block=256)"
)
PEER = "cuda-bindings, values and types"
HAS_CORE = bool(importlib.util.find_spec("cuda.core"))


def ours() -> tuple[dict[str, str], dict[str, Any]]:
    import cuda_ctypes
    import ptx
    from cuda_ctypes.cu11.checked import driver

    device = cuda_ctypes.Device(0)
    kernel = ptx.load(PTX, device=device)["saxpy"]
    names = {"kernel": kernel, "step": kernel.configure(grid=4, block=256)}
    names.update(x=device.alloc(4096), y=device.alloc(4096), stream=device.stream())
    interface = names["x"].__cuda_array_interface__
    names.update(foreign=SimpleNamespace(__cuda_array_interface__=interface))
    with device:
        theirs = cuda_ctypes.Stream.borrow(driver.cuStreamCreate(1))
    names.update(on_theirs=kernel.configure(grid=4, block=256, stream=theirs))
    return {
        "configured": "step(1024, 2.0, x, y)",
        "plain": "kernel(1024, 2.0, x, y, grid=4, block=256)",
        "plain, 2-D, on a stream": "kernel(1024, 2.0, u, v, grid=(2, 2), block=(16, 16), "
        "stream=stream)",
        "configured, on a foreign stream": "on_theirs(1024, 2.0, x, y)",
        "configured, two foreign arrays": "step(1024, 2.0, foreign, foreign)",
    }, {**names, "u": device.alloc(4096), "v": device.alloc(4096)}


def bindings(mine: dict[str, Any]) -> tuple[dict[str, str], dict[str, Any]]:
    from cuda.bindings import driver

    types = (ctypes.c_uint, ctypes.c_float, ctypes.c_void_p, ctypes.c_void_p)
    values = [kind(value) for kind, value in zip(types, (1024, 2.0, mine["x"].ptr, mine["y"].ptr))]
    pointers = (ctypes.c_void_p * 4)(*map(ctypes.addressof, values))
    names = {"launch": driver.cuLaunchKernel, "types": types, "kept": (values, pointers)}
    names.update(f=driver.CUfunction(int(mine["kernel"].handle)), null=driver.CUstream(0))
    names.update(px=mine["x"].ptr, py=mine["y"].ptr, packed=ctypes.addressof(pointers))
    call = "launch(f, 4, 1, 1, 256, 1, 1, 0, null, {}, 0)"
    statements = {
        PEER: call.format("((1024, 2.0, px, py), types)"),
        "cuda-bindings, prepacked": call.format("packed"),
    }
    for statement in statements.values():  # it returns its errors, and a failure would be quick
        (status,) = eval(statement, names)
        assert status == driver.CUresult.CUDA_SUCCESS, status
    return statements, names


def core() -> tuple[dict[str, str], dict[str, Any]]:
    import numpy
    from cuda import core

    device = core.Device(0)
    device.set_current()
    names = {"core_launch": core.launch, "core_stream": device.create_stream()}
    names.update(config=core.LaunchConfig(grid=4, block=256))
    names.update(core_kernel=core.ObjectCode.from_ptx(PTX.encode()).get_kernel("saxpy"))
    names.update(n=numpy.uint32(1024), a=numpy.float32(2))
    return {"cuda.core": "core_launch(core_stream, config, core_kernel, n, a, px, py)"}, names


def launches() -> None:
    statements, names = ours()
    for more_statements, more_names in [bindings(names), *([core()] if HAS_CORE else [])]:
        statements.update(more_statements)
        names.update(more_names)
    times = per_call(statements, names)
    for label, seconds in times.items():
        print(f"{label:34}{seconds * 1e9:7.0f} ns{seconds / times[PEER]:7.2f}", flush=True)


def measure(environment: dict[str, str]) -> None:
    subprocess.run([sys.executable, __file__, "launches"], env=environment, check=True)
    if not HAS_CORE:
        print("cuda.core is not installed, so its launch and its import are left out")
        return
    mine, peer = from_cold({"ours": FIRST_LAUNCH, "peer": "import cuda.core"}, environment).values()
    print(
        f"import, load and launch: {mine * 1e3:.1f} ms, "
        f"{mine / peer:.3f} of `import cuda.core` ({peer * 1e3:.0f} ms)"
    )


if __name__ == "__main__":
    if sys.argv[1:] == ["launches"]:
        launches()
    elif sys.argv[1:] == ["--gpu"]:
        kept = {
            name: text for name, text in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"
        }
        measure({**kept, "PYTHONPATH": str(HERE.parent)})
    elif sys.argv[1:]:
        sys.exit(__doc__)
    else:
        with null_driver(HERE / "launch_driver.c") as driver_that_does_nothing:
            measure(driver_that_does_nothing)
