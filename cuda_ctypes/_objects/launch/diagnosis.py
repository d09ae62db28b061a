"""What the driver's status does not say: why it refuses a launch, and which kernel has crashed."""

from __future__ import annotations

import ctypes
from math import prod

from ..._lifetime import constants
from ..._lifetime.ordering import capture_of, order
from ..._support.errors import CudaError
from ..._support.status import STICKY
from ...cu11.checked import driver
from ..attributes import device_attribute

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    from ..._lifetime.queues import Queue
    from ..._lifetime.resources import Resource

_TOO_LARGE = constants.CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE
_ABOUT_SIZES = (
    constants.CUDA_ERROR_INVALID_VALUE,
    constants.CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES,
    constants.CUDA_ERROR_INVALID_CLUSTER_SIZE,
    _TOO_LARGE,
)


def is_sticky(error: CudaError) -> bool:
    return STICKY in str(error)


def wait_unless_captured(queue: Queue) -> None:
    if not queue.while_open(capture_of, queue):
        queue.while_open(order, queue, None)


def wait_and_blame(queue: Queue, culprit: str) -> None:
    """Wait, and name `culprit` in a sticky error. All earlier work had finished before it."""
    try:
        wait_unless_captured(queue)
    except CudaError as error:
        if is_sticky(error):
            error.args = (
                f"{culprit} failed on the device: {error.name} ({int(error.code or 0)}). "
                "The context is lost, so restart the process. compute-sanitizer shows the line",
            )
        raise


def require_shared_memory(function: driver.CUfunction, device: int, nbytes: int) -> None:
    static = driver.cuFuncGetAttribute(constants.CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, function)
    most = device_attribute(device, "MAX_SHARED_MEMORY_PER_BLOCK_OPTIN")
    if nbytes > most - static:
        raise ValueError(f"shared_bytes is {nbytes}; this device has room for {most - static}")


def explain_launch(status: int, function: driver.CUfunction, module: Resource, config: Any) -> str:
    if status not in _ABOUT_SIZES:
        return ""
    asked = driver.CUlaunchConfig.from_address(ctypes.cast(config, ctypes.c_void_p).value or 0)
    grid = asked.gridDimX, asked.gridDimY, asked.gridDimZ
    block = asked.blockDimX, asked.blockDimY, asked.blockDimZ
    facts = [f"The grid is {grid} and the block {block}"]

    def look() -> None:
        facts.extend(_limits_passed(module.ledger.device, function, grid, block))
        if status == _TOO_LARGE:
            each = driver.cuOccupancyMaxActiveBlocksPerMultiprocessor(
                function, prod(block), asked.sharedMemBytes
            )
            most = each * device_attribute(module.ledger.device, "MULTIPROCESSOR_COUNT")
            facts.append(f"a cooperative launch of this kernel has at most {most} blocks")

    try:  # noqa: SIM105 (importing contextlib would add 3 ms to each start)
        module.call(look)
    except (CudaError, ValueError):  # the launch's own error is the one to report
        pass
    return f". {'; '.join(facts)}."


def _limits_passed(
    device: int, function: driver.CUfunction, grid: tuple[int, ...], block: tuple[int, ...]
) -> Iterator[str]:
    most = driver.cuFuncGetAttribute(constants.CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, function)
    if prod(block) > most:
        yield f"a block of this kernel has at most {most} threads"
    for what, shape in (("grid", grid), ("block", block)):
        for axis, length in zip("xyz", shape):
            if length > (most := device_attribute(device, f"max_{what}_dim_{axis}".upper())):
                yield f"a {what}'s {axis} is at most {most}"
