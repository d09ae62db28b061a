"""Kernels."""

from __future__ import annotations

import ctypes

from ..cu11.checked import driver
from .attributes import attribute_number
from .configuration import to_dimensions
from .launcher import Launcher
from .names import plain_name
from .ownership import OnDevice
from .sizes import product, to_size

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from .hints import AnyStream, Dimensions
    from .ownership import Owned
    from .parameters import Parameter

_MAX_THREADS, _SHARED_BYTES, _CONST_BYTES, _LOCAL_BYTES, _REGISTERS = range(5)


class Kernel(OnDevice):
    """A kernel of a Module, which it keeps loaded.

    `kernel(*arguments, grid, block, shared_bytes=0, stream=None, cluster=None, cooperative=False)`
    checks the arguments and queues a launch.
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

    def __init__(
        self, module: Owned, name: str, function: driver.CUfunction, parameters: Sequence[Parameter]
    ) -> None:
        self._owned, self._name = module, name
        plain = plain_name(name)
        label = name if plain == name else f"{plain} [{name}]"
        self._launcher = Launcher(label, function, module, parameters)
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
        configuration = self._launcher.configure(grid, block, shared_bytes, stream, rare)
        return self._launcher.configured(configuration, stream)

    def __repr__(self) -> str:
        return self._describe(f"{self._name}({', '.join(map(str, self.parameters))})")

    def _why_closed(self) -> str:
        return f"{self._name}: its Module is closed"

    @property
    def name(self) -> str:
        """Its symbol, mangled if it is C++."""
        return self._name

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        return self._launcher.parameters

    @property
    def handle(self) -> driver.CUfunction:
        self._context()
        return self._launcher.function

    @property
    def registers(self) -> int:
        """For each thread."""
        return self.attribute(_REGISTERS)

    @property
    def shared_bytes(self) -> int:
        """Static shared memory, for each block."""
        return self.attribute(_SHARED_BYTES)

    @property
    def local_bytes(self) -> int:
        """For each thread."""
        return self.attribute(_LOCAL_BYTES)

    @property
    def const_bytes(self) -> int:
        return self.attribute(_CONST_BYTES)

    @property
    def max_threads_per_block(self) -> int:
        return self.attribute(_MAX_THREADS)

    def attribute(self, attribute: int | str) -> int:
        """A CUfunction_attribute, or its name, such as "binary_version"."""
        with self._context():
            return driver.cuFuncGetAttribute(_number(attribute), self.handle)

    def set_attribute(self, attribute: int | str, value: int) -> None:
        with self._context():
            driver.cuFuncSetAttribute(self.handle, _number(attribute), value)
        self._launcher.shared_limit = 0  # it may be this that changed

    def occupancy(self, block: Dimensions, shared_bytes: int = 0) -> int:
        """How many such blocks one multiprocessor can run at a time."""
        threads = product(to_dimensions(block, "block"))
        with self._context():
            return driver.cuOccupancyMaxActiveBlocksPerMultiprocessor(
                self.handle, threads, self._allowed(shared_bytes)
            )

    def best_configuration(self, shared_bytes: int = 0) -> tuple[int, int]:
        """The (grid, block) of the highest occupancy: the smallest grid that fills the device."""
        with self._context():
            grid, block = driver.cuOccupancyMaxPotentialBlockSize(
                self.handle, None, self._allowed(shared_bytes), 0
            )
        return grid, block

    def cluster_occupancy(
        self, cluster: Dimensions, block: Dimensions, shared_bytes: int = 0
    ) -> int:
        """How many such clusters the device can run at a time."""
        shape = to_dimensions(cluster, "cluster")
        asked = self._launcher.configure(shape, block, shared_bytes, None, {"cluster": shape})
        with self._context():
            return driver.cuOccupancyMaxActiveClusters(self.handle, asked.to_struct())

    def _allowed(self, shared_bytes: int) -> int:
        nbytes = to_size(shared_bytes, "shared_bytes", ctypes.c_int)
        self._launcher.allow_shared(nbytes)
        return nbytes


def _number(attribute: int | str) -> int:
    return attribute_number(attribute, "CUfunction_attribute", "CU_FUNC_ATTRIBUTE_")
