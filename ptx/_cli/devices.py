"""What `cuda-ptx info --device` adds: the GPU, and the driver's figures for each kernel of PTX."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from .companion import cuda_ctypes

TYPE_CHECKING = False
if TYPE_CHECKING or __name__ == "ptx._cli.devices":
    from cuda_ctypes.cu11.checked import driver
else:  # both packages were copied into a user's own package
    from ...cuda_ctypes.cu11.checked import driver

if TYPE_CHECKING:
    from .tables import Report

_FIGURES = ("registers", "shared_bytes", "local_bytes", "const_bytes", "max_threads_per_block")


def describe_device(ordinal: int) -> tuple[Report, tuple[int, int]]:
    """The facts of a GPU for the report, and the CUDA release of its driver."""
    with _as_bad_input():
        device = cuda_ctypes.Device(ordinal)
        version = driver.cuDriverGetVersion()
        facts = {"ordinal": ordinal, "name": device.name, "arch": device.arch}
    return facts, (version // 1000, version % 1000 // 10)


def add_drivers_figures(report: Report, source: bytes, ordinal: int) -> None:
    from .._loading import load

    with _as_bad_input(), load(source, ordinal, filename=report["file"]) as loaded:
        for kernel in report["kernels"]:
            kernel["driver"] = {key: getattr(loaded[kernel["name"]], key) for key in _FIGURES}


@contextmanager
def _as_bad_input() -> Iterator[None]:
    try:
        yield
    except cuda_ctypes.CudaError as error:
        raise ValueError(str(error)) from error  # the command reports it, and goes on
