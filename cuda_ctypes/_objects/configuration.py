"""How a kernel is launched: its grid, block, shared memory, stream and attributes."""

from __future__ import annotations

import ctypes

from ..cu11 import driver as raw
from .sizes import to_size

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .queues import Queue

_COOPERATIVE, _CLUSTER_DIMENSION = 2, 4
# CUlaunchConfig for `struct`: grid, block and shared bytes, the stream, and no attributes.
CONFIG_LAYOUT = "7I4xQ16x"


def to_dimensions(value: Any, label: str) -> tuple[int, int, int]:
    if value is None:
        raise TypeError(f"a launch needs {label}=, as an integer or a tuple of up to three")
    given = value if isinstance(value, (tuple, list)) else [value]
    if not 1 <= len(given) <= 3:
        raise ValueError(f"{label} must have one to three dimensions, not {len(given)}")
    x, y, z = [*(to_size(n, label, ctypes.c_uint, least=1) for n in given), 1, 1][:3]
    return x, y, z


class Configuration:
    """Checked once and then never changed, so threads can share it."""

    def __init__(
        self,
        queue: Queue,
        grid: Any,
        block: Any,
        shared_bytes: Any,
        cluster: Any = None,
        cooperative: bool = False,
    ) -> None:
        self.queue = queue
        self.grid, self.block = to_dimensions(grid, "grid"), to_dimensions(block, "block")
        self.shared_bytes = to_size(shared_bytes, "shared_bytes", ctypes.c_int)
        self.cluster = None if cluster is None else to_dimensions(cluster, "cluster")
        self.cooperative = bool(cooperative)
        if self.cluster and any(n % each for n, each in zip(self.grid, self.cluster)):
            raise ValueError(f"the grid {self.grid} is not a multiple of cluster {self.cluster}")

    def to_struct(self) -> raw.CUlaunchConfig:
        config = raw.CUlaunchConfig(*self.grid, *self.block, self.shared_bytes, self.queue.handle)
        if count := self.cooperative + bool(self.cluster):
            attributes: Any = (raw.CUlaunchAttribute * count)()
            if self.cooperative:
                attributes[0].id, attributes[0].value.cooperative = _COOPERATIVE, 1
            if self.cluster:
                attributes[-1].id, shape = _CLUSTER_DIMENSION, attributes[-1].value.clusterDim
                shape.x, shape.y, shape.z = self.cluster
            config.attrs, config.numAttrs = attributes, count
        return config
