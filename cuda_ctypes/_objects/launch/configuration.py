"""How a kernel is launched: its grid, block, shared memory, stream and attributes."""

from __future__ import annotations

import ctypes

from ..._lifetime import constants
from ...cu11 import driver as raw
from ..sizes import to_size

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# The fields of CUlaunchConfig that a quick launch fills in, in the order that it passes them.
_PACKED = [f"{what}Dim{axis}" for what in ("grid", "block") for axis in "XYZ"]
_PACKED += ["sharedMemBytes", "hStream"]


def config_layout() -> str:
    """CUlaunchConfig for `struct`, with zeros in the other fields."""
    layout, end = "", 0
    for name in _PACKED:
        field = getattr(raw.CUlaunchConfig, name)
        layout += f"{field.offset - end}x{'Q' if field.size == 8 else 'I'}"
        end = field.offset + field.size
    return f"{layout}{ctypes.sizeof(raw.CUlaunchConfig) - end}x"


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
        grid: Any,
        block: Any,
        shared_bytes: Any,
        cluster: Any = None,
        cooperative: bool = False,
    ) -> None:
        self.grid, self.block = to_dimensions(grid, "grid"), to_dimensions(block, "block")
        self.shared_bytes = to_size(shared_bytes, "shared_bytes", ctypes.c_int)
        self.cluster = None if cluster is None else to_dimensions(cluster, "cluster")
        self.cooperative = bool(cooperative)
        if self.cluster and any(n % each for n, each in zip(self.grid, self.cluster)):
            raise ValueError(f"the grid {self.grid} is not a multiple of cluster {self.cluster}")

    def to_struct(self, stream: int) -> raw.CUlaunchConfig:
        config = raw.CUlaunchConfig(*self.grid, *self.block, self.shared_bytes, stream)
        if count := self.cooperative + bool(self.cluster):
            attributes: Any = (raw.CUlaunchAttribute * count)()
            if self.cooperative:
                attributes[0].id = constants.CU_LAUNCH_ATTRIBUTE_COOPERATIVE
                attributes[0].value.cooperative = 1
            if self.cluster:
                attributes[-1].id = constants.CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION
                shape = attributes[-1].value.clusterDim
                shape.x, shape.y, shape.z = self.cluster
            config.attrs, config.numAttrs = attributes, count
        return config
