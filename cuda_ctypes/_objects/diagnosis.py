"""Why the driver refuses a launch, which its status does not say."""

from __future__ import annotations

import ctypes

from .._support.errors import CudaError
from ..cu11.checked import driver
from .device import Device
from .sizes import product

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    from .context import Context

_INVALID_VALUE, _OUT_OF_RESOURCES, _COOPERATIVE_TOO_LARGE, _INVALID_CLUSTER = 1, 701, 720, 912


def require_shared_memory(function: driver.CUfunction, context: Context, nbytes: int) -> None:
    static = driver.cuFuncGetAttribute(driver.CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, function)
    most = driver.cuDeviceGetAttribute(
        driver.CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, context.device
    )
    if nbytes > most - static:
        raise ValueError(f"shared_bytes is {nbytes}; this device has room for {most - static}")


def explain_launch(status: int, function: driver.CUfunction, context: Context, config: Any) -> str:
    if status not in (_INVALID_VALUE, _OUT_OF_RESOURCES, _COOPERATIVE_TOO_LARGE, _INVALID_CLUSTER):
        return ""
    asked = driver.CUlaunchConfig.from_address(ctypes.cast(config, ctypes.c_void_p).value or 0)
    grid = asked.gridDimX, asked.gridDimY, asked.gridDimZ
    block = asked.blockDimX, asked.blockDimY, asked.blockDimZ
    facts = [f"The grid is {grid} and the block {block}"]
    try:
        with Device(context.ordinal) as device:
            facts += _limits_passed(device, function, grid, block)
            if status == _COOPERATIVE_TOO_LARGE:
                each = driver.cuOccupancyMaxActiveBlocksPerMultiprocessor(
                    function, product(block), asked.sharedMemBytes
                )
                most = each * device.attribute("multiprocessor_count")
                facts.append(f"a cooperative launch of this kernel has at most {most} blocks")
    except CudaError:
        pass  # the launch's own error is the one to report
    return f". {'; '.join(facts)}."


def _limits_passed(
    device: Device, function: driver.CUfunction, grid: tuple[int, ...], block: tuple[int, ...]
) -> Iterator[str]:
    most = driver.cuFuncGetAttribute(driver.CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, function)
    if product(block) > most:
        yield f"a block of this kernel has at most {most} threads"
    for what, shape in (("grid", grid), ("block", block)):
        for axis, length in zip("xyz", shape):
            if length > (most := device.attribute(f"max_{what}_dim_{axis}")):
                yield f"a {what}'s {axis} is at most {most}"
