"""How a kernel is launched: its grid, block, shared memory, stream and attributes."""

from __future__ import annotations

import ctypes
from math import prod

from ..._lifetime import constants
from ...cu11 import driver as raw
from ..sizes import to_dimensions, to_size
from .inputs import GraphInput

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

OPTIONS = (
    "grid",
    "block",
    "shared_bytes",
    "stream",
    "cluster",
    "cooperative",
    "attributes",
    "strided",
)

# The fields of CUlaunchConfig that a quick launch fills in, in the order that it passes them.
_PACKED = [f"{what}Dim{axis}" for what in ("grid", "block") for axis in "XYZ"]
_PACKED += ["sharedMemBytes", "hStream"]


def _config_layout() -> str:
    """CUlaunchConfig for `struct`, with zeros in the other fields."""
    layout, end = "", 0
    for name in _PACKED:
        field = getattr(raw.CUlaunchConfig, name)
        layout += f"{field.offset - end}x{'Q' if field.size == 8 else 'I'}"
        end = field.offset + field.size
    return f"{layout}{ctypes.sizeof(raw.CUlaunchConfig) - end}x"


CONFIG_LAYOUT = _config_layout()
# Where these fields are, counted in 64-bit words.
STREAM_WORD, ATTRIBUTES_WORD, COUNT_WORD = (
    getattr(raw.CUlaunchConfig, name).offset // 8 for name in ("hStream", "attrs", "numAttrs")
)


class Bounds:
    """What a kernel's `.reqntid` and `.maxntid` say. The second limits only the product."""

    def __init__(self, required: Any, largest: Any) -> None:
        self.required = None if required is None else to_dimensions(required, "required_block")
        self._largest = None if largest is None else to_dimensions(largest, "max_block")
        self.most = prod(self._largest) if self._largest else 0

    def check(self, block: tuple[int, int, int]) -> None:
        if self.required and block != self.required:
            raise ValueError(f"its .reqntid requires the block {self.required}, not {block}")
        if self.most and prod(block) > self.most:
            raise ValueError(
                f"its .maxntid {self._largest} allows {self.most} threads in a block, "
                f"and {block} has {prod(block)}"
            )


class Configuration:
    """Checked once and then never changed, so threads can share it.

    `inputs` has a graph's inputs by their CUlaunchConfig field. Here each has its first value.
    """

    def __init__(
        self,
        grid: Any,
        block: Any,
        shared_bytes: Any,
        cluster: Any = None,
        cooperative: bool = False,
        attributes: Any = None,
        strided: bool = False,
    ) -> None:
        self.inputs: dict[str, GraphInput] = {}
        lengths = grid if isinstance(grid, (tuple, list)) else [grid]
        if GraphInput in map(type, [*lengths, shared_bytes]):
            grid = [*map(self._first_value, _PACKED[:3], lengths), *lengths[3:]]
            shared_bytes = self._first_value("sharedMemBytes", shared_bytes)
        self.grid, self.block = to_dimensions(grid, "grid"), to_dimensions(block, "block")
        self.shared_bytes = to_size(shared_bytes, "shared_bytes", ctypes.c_int)
        self.strided = bool(strided)
        self.named: Any = None  # the Attributes, if any were given by name
        cluster = None if cluster is None else to_dimensions(cluster, "cluster")
        if attributes is None:
            self._array = _usual_attributes(cluster, bool(cooperative))
        else:
            from .attributes import Attributes

            usual = {"cluster_dimension": cluster, "cooperative": bool(cooperative)}
            self.named = Attributes(attributes, {k: v for k, v in usual.items() if v})
            self._array, cluster = self.named.array, self.named.cluster
        if cluster and (0 in cluster or any(n % each for n, each in zip(self.grid, cluster))):
            raise ValueError(f"the grid {self.grid} is not a multiple of cluster {cluster}")
        self.cluster, self.count = cluster, len(self._array)
        self.address = ctypes.addressof(self._array) if self.count else 0

    def _first_value(self, field: str, given: Any) -> Any:
        if type(given) is not GraphInput:
            return given
        self.inputs[field] = given
        return given._first()

    def to_struct(self, stream: int) -> raw.CUlaunchConfig:
        """A CUlaunchConfig. It points to this object's attributes, so keep this object alive."""
        config = raw.CUlaunchConfig(*self.grid, *self.block, self.shared_bytes, stream)
        if self.count:
            entries = (raw.CUlaunchAttribute * self.count).from_address(self.address)
            config.attrs, config.numAttrs = entries, self.count
        return config


def _usual_attributes(cluster: tuple[int, int, int] | None, cooperative: bool) -> Any:
    if not (count := cooperative + bool(cluster)):
        return ()
    attributes: Any = (raw.CUlaunchAttribute * count)()
    if cooperative:
        attributes[0].id = constants.CU_LAUNCH_ATTRIBUTE_COOPERATIVE
        attributes[0].value.cooperative = 1
    if cluster:
        attributes[-1].id = constants.CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION
        shape = attributes[-1].value.clusterDim
        shape.x, shape.y, shape.z = cluster
    return attributes
