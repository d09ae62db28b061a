"""Whether the objects get slower with what is alive: each operation at one load, and at ten times.

Run it from a checkout, with the test extra: `python benchmarks/scaling.py`. It uses the tests'
stand-in driver, which runs no work until something waits for it, or with `--gpu` device 0.
"""

from __future__ import annotations

import gc
import os
import subprocess
import sys
import tempfile
import timeit
from collections.abc import Callable
from pathlib import Path
from typing import Any

from harness import HERE

sys.path.insert(0, str(HERE.parent))

import cuda_ctypes

LOAD = 200
PTX = ".version 7.8\n.target sm_75\n.address_size 64\n.visible .entry touch(.param .u64 x) { ret; }"
OPERATIONS = {
    "alloc": "device.alloc(4).close()",
    "temporary": "device.alloc(4, stream=stream).close()",
    "write shared": "shared.write(b'1234')",
    "launch": "kernel(x, grid=1, block=1, stream=stream)",
    "launch, read": "kernel(x, grid=1, block=1, stream=stream); x.read()",
    "stream": "device.stream(non_blocking=True).close()",
    "export": "x.__dlpack__(stream=-1)",
    "free_memory": "device.free_memory",
}


class Scene:
    """Each public method makes one object of a kind, and returns what keeps it alive."""

    def __init__(self, cubin: bytes) -> None:
        self._device, self._cubin = cuda_ctypes.Device(0), cubin
        self._kernel = cuda_ctypes.Module(cubin)["touch"]
        self._side, self._shared = self._device.stream(non_blocking=True), self._device.alloc(4)

    def buffers(self) -> object:
        return self._device.alloc(4)

    def host_buffers(self) -> object:
        return self._device.alloc_host(4).memory

    def streams(self) -> object:
        return self._device.stream(non_blocking=True)

    def events(self) -> object:
        return self._side.record()

    def modules(self) -> object:
        return cuda_ctypes.Module(self._cubin)

    def graphs(self) -> object:
        with self._side.capture() as graph:
            self._kernel(self._device.alloc(4), grid=1, block=1, stream=self._side)
        return graph

    def exports(self) -> object:
        return self._device.alloc(4).__dlpack__(stream=-1)

    def shared_exports(self) -> object:
        return self._shared.__dlpack__(stream=-1)

    def shared_graphs(self) -> object:
        with self._side.capture() as graph:
            self._kernel(self._shared, grid=1, block=1, stream=self._side)
        graph.launch(self._side)
        return graph

    def pending_copies(self) -> object:
        return self._device.upload(bytearray(4), stream=self._side)

    def dropped_in_use(self) -> None:
        self._kernel(self._device.alloc(4), grid=1, block=1, stream=self._side)

    def busy_streams(self) -> object:
        stream = self._device.stream(non_blocking=True)
        return stream, self._device.upload(bytearray(4), stream=stream)

    def _times(self, make: Callable[[], object], load: int) -> dict[str, float]:
        self._shared = self._device.alloc(4)
        alive = [make() for _ in range(load)]
        names: dict[str, Any] = {"device": self._device, "kernel": self._kernel}
        names["shared"] = self._shared
        names.update(x=self._device.alloc(4), stream=self._device.stream(non_blocking=True))
        times = {
            label: min(timeit.repeat(statement, globals=names, number=200, repeat=5)) / 200
            for label, statement in OPERATIONS.items()
        }
        del alive, names
        gc.collect()
        self._device.synchronize()
        self._device.trim()
        return times


def measure(cubin: bytes) -> None:
    scene = Scene(cubin)
    print(f"Time with {10 * LOAD:,} alive, over the time with {LOAD}")
    print(" " * 16 + "".join(f"{label:>14}" for label in OPERATIONS))
    for kind in (name for name in vars(Scene) if not name.startswith("_")):
        rounds = [[scene._times(getattr(scene, kind), n) for n in (LOAD, 10 * LOAD)] for _ in "123"]
        few, many = ({k: min(r[n][k] for r in rounds) for k in OPERATIONS} for n in (0, 1))
        ratios = "".join(f"{many[label] / few[label]:14.2f}" for label in OPERATIONS)
        print(f"{kind.replace('_', ' '):16}{ratios}", flush=True)


def assemble(ptxas: str, arch: str) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "touch.ptx").write_text(PTX)
        subprocess.run([ptxas, "-arch", arch, "touch.ptx", "-o", "cubin"], cwd=folder, check=True)
        return Path(folder, "cubin").read_bytes()


if __name__ == "__main__":
    if sys.argv[1:] == ["--gpu"]:
        measure(assemble("ptxas", cuda_ctypes.Device(0).arch))
    elif sys.argv[1:]:
        sys.exit(__doc__)
    else:
        from tests.support import nvidia, stand_in

        os.environ["CUDA_CTYPES_DRIVER"] = str(stand_in.library())
        measure(assemble(str(nvidia.ptxas(stand_in.NEWEST)), "sm_90"))
