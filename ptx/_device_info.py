"""What `cuda-ptx info --device` adds: the driver's figures for each kernel."""

from __future__ import annotations

from ._info import Report, module_report
from ._loading import cuda_ctypes, load
from ._nodes.module import Module

_FIGURES = ("registers", "shared_bytes", "local_bytes", "const_bytes", "max_threads_per_block")


def report_on_device(
    source: bytes, module: Module, filename: str, arch: str | None, ordinal: int
) -> Report:
    try:
        device = cuda_ctypes.Device(ordinal)
        report = module_report(module, filename, arch or device.arch)
        report["device"] = {"ordinal": ordinal, "name": device.name, "arch": device.arch}
        with load(source, device, filename=filename) as loaded:
            for kernel in report["kernels"]:
                kernel["driver"] = {key: getattr(loaded[kernel["name"]], key) for key in _FIGURES}
    except cuda_ctypes.CudaError as error:
        raise ValueError(str(error)) from error  # the command reports it, and goes on
    return report
