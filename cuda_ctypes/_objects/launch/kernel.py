"""Kernels."""

from __future__ import annotations

import ctypes

from ..._formats.names import plain_name
from ..._lifetime import constants
from ...cu11.checked import driver
from ..attributes import attribute_number
from ..base import OnDevice, public
from ..sizes import product, to_size
from .configuration import to_dimensions
from .launcher import Launcher

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import TypeVar

    from ..._lifetime.resources import Resource
    from ..hints import AnyStream, Dimensions, Module
    from ..parameters import Parameter

    _T = TypeVar("_T")


@public
class Kernel(OnDevice):
    """A kernel of a Module, which it keeps loaded.

    `kernel(*arguments, grid, block, shared_bytes=0, stream=None, cluster=None, cooperative=False)`
    checks the arguments and queues a launch.

    `module[name]` gives one. `Kernel(module, symbol, parameters)` is for `Module.make_kernel`, and
    takes the parameters on trust.
    """

    if TYPE_CHECKING:

        def __call__(
            self,
            *arguments: object,
            grid: Dimensions,
            block: Dimensions,
            shared_bytes: int = 0,
            stream: AnyStream = None,
            cluster: Dimensions | None = None,
            cooperative: bool = False,
        ) -> None: ...

    else:
        # As a slot, each kernel has a `__call__` of its own, and no method stands in between.
        __slots__ = ("__call__",)

    def __init__(self, module: Module, symbol: str, parameters: Sequence[Parameter]) -> None:
        self._code, self._owner, self._name = module._code, module._owner, symbol
        self._resource = self._code
        plain = plain_name(symbol)
        label = symbol if plain == symbol else f"{plain} [{symbol}]"
        function = module._function(symbol)[1]
        self._launcher = Launcher(label, function, self._code, self._owner, parameters)
        self.__call__ = self._launcher.plain()  # type: ignore[method-assign]

    def configure(
        self,
        *,
        grid: Dimensions,
        block: Dimensions,
        shared_bytes: int = 0,
        stream: AnyStream = None,
        cluster: Dimensions | None = None,
        cooperative: bool = False,
    ) -> Callable[..., None]:
        """A function that takes only the kernel's arguments: the quickest way to launch."""
        rare = {"cluster": cluster, "cooperative": cooperative}
        configuration = self._launcher.configure(grid, block, shared_bytes, rare)
        return self._launcher.configured(configuration, stream)

    def __repr__(self) -> str:
        return self._describe(f"{self._name}({', '.join(map(str, self.parameters))})")

    def _open(self) -> Resource:
        self._launcher.require_open()
        return self._resource

    def _call(self, function: Callable[..., _T], *arguments: object) -> _T:
        return self._open().call(function, *arguments)

    @property
    def name(self) -> str:
        """Its symbol, mangled if it is C++."""
        return self._name

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        """One for each argument that a launch takes."""
        return self._launcher.parameters

    @property
    def handle(self) -> driver.CUfunction:
        """The CUfunction."""
        self._open()
        self._code.expose()
        return self._launcher.function

    @property
    def registers(self) -> int:
        """How many registers each thread uses."""
        return self.attribute(constants.CU_FUNC_ATTRIBUTE_NUM_REGS)

    @property
    def shared_bytes(self) -> int:
        """Static shared memory, for each block."""
        return self.attribute(constants.CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)

    @property
    def local_bytes(self) -> int:
        """Local memory, for each thread."""
        return self.attribute(constants.CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES)

    @property
    def const_bytes(self) -> int:
        """The constant memory that it needs."""
        return self.attribute(constants.CU_FUNC_ATTRIBUTE_CONST_SIZE_BYTES)

    @property
    def max_threads_per_block(self) -> int:
        """The size of the largest block that it can be launched with."""
        return self.attribute(constants.CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)

    def attribute(self, attribute: int | str) -> int:
        """A CUfunction_attribute, or its name, such as "binary_version"."""
        return self._call(driver.cuFuncGetAttribute, _number(attribute), self._launcher.function)

    def set_attribute(self, attribute: int | str, value: int) -> None:
        """Set one of the attributes that can be set, by number or by name."""
        self._call(driver.cuFuncSetAttribute, self._launcher.function, _number(attribute), value)
        self._launcher.shared_limit = 0  # it may be this that changed

    def occupancy(self, block: Dimensions, shared_bytes: int = 0) -> int:
        """How many such blocks one multiprocessor can run at a time."""
        asked = product(to_dimensions(block, "block")), self._allowed(shared_bytes)
        ask = driver.cuOccupancyMaxActiveBlocksPerMultiprocessor
        return self._call(ask, self._launcher.function, *asked)

    def best_configuration(self, shared_bytes: int = 0) -> tuple[int, int]:
        """The (grid, block) of the highest occupancy: the smallest grid that fills the device."""
        ask, function = driver.cuOccupancyMaxPotentialBlockSize, self._launcher.function
        grid, block = self._call(ask, function, None, self._allowed(shared_bytes), 0)
        return grid, block

    def cluster_occupancy(
        self, cluster: Dimensions, block: Dimensions, shared_bytes: int = 0
    ) -> int:
        """How many such clusters the device can run at a time."""
        shape = to_dimensions(cluster, "cluster")
        asked = self._launcher.configure(shape, block, shared_bytes, {"cluster": shape})
        ask = driver.cuOccupancyMaxActiveClusters
        return self._call(ask, self._launcher.function, asked.to_struct(0))

    def _allowed(self, shared_bytes: int) -> int:
        nbytes = to_size(shared_bytes, "shared_bytes", ctypes.c_int)
        self._launcher.allow_shared(nbytes)
        return nbytes


def _number(attribute: int | str) -> int:
    return attribute_number(attribute, "CUfunction_attribute", "CU_FUNC_ATTRIBUTE_")
