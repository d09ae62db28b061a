"""Kernels."""

from __future__ import annotations

import ctypes
import math

from ..._lifetime import constants
from ...cu11.checked import driver
from ..arguments.parameter_list import ParameterList
from ..attributes import attribute_number
from ..base import OnDevice, public
from ..interop.pytorch import hidden_from_compiler, uncompiled
from ..sizes import to_dimensions, to_size
from . import quick
from .configuration import Bounds, Configuration
from .launcher import Launcher

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping, Sequence
    from typing import Any, TypeVar

    from ..._lifetime.resources import Resource
    from ..hints import AnyStream, Dimensions, Module
    from ..parameters import Parameter
    from .prepared import Prepared

    _T = TypeVar("_T")


class _Parts:
    """What a kernel needs for a launch, made at first use: most kernels of a library never run.

    It does not refer to the Module, which refers to its kernels: with that cycle, a dropped module
    would stay loaded until Python's garbage collector runs.
    """

    def __init__(
        self,
        module: Module,
        symbol: str,
        parameters: Sequence[Parameter],
        inferred: Sequence[int],
        bounds: Bounds,
    ) -> None:
        self._sources = symbol, parameters, inferred, module._types, module._types_with_names
        self._target = module._function(symbol)[1], module._code, module._lifeline
        self._bounds = bounds
        self._made: dict[str, Any] = {}

    def _once(self, name: str, make: Callable[[], _T]) -> _T:
        """Two threads may both make a part, and then both get the first."""
        made: _T = self._made.get(name) or self._made.setdefault(name, make())
        return made

    def listed(self) -> ParameterList:
        return self._once("listed", lambda: ParameterList(*self._sources))

    def launcher(self) -> Launcher:
        def make() -> Launcher:
            listed = self.listed()
            return Launcher(listed.label, *self._target, listed.slots, self._bounds, listed.names)

        return self._once("launcher", make)

    def launch(self) -> Callable[..., None]:
        required, most = self._bounds.required, self._bounds.most
        return self._once("launch", lambda: quick.plain(self.launcher(), required, most))


class _SignatureOfInstance:
    """Unlike a property, it leaves `inspect.signature(Kernel)` to describe the constructor."""

    def __get__(self, kernel: Kernel | None, _: object = None) -> Any:
        if kernel is None:
            return None
        from .signature import python_signature  # `inspect` is slow to import

        listed = kernel._parts.listed()
        types = [slot.type_name for slot in listed.slots if slot.parameter.size]
        return python_signature(listed.names(), types, kernel.configure)


@public
class Kernel(OnDevice):
    """A kernel of a Module, which it keeps loaded.

    `kernel(*arguments, grid, block, ...)` checks the arguments and queues a launch. It has the
    options of `configure`.

    `module[name]` gives one. `Kernel(module, symbol, parameters)` is for `Module.make_kernel`, and
    takes the parameters on trust, as it does the blocks of `.reqntid` and `.maxntid`.
    `inferred` has the indices of the parameters whose types come from their use in the code.
    """

    __signature__ = _SignatureOfInstance()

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
            attributes: Mapping[Any, object] | None = None,
            strided: bool = False,
        ) -> None: ...

    else:

        @hidden_from_compiler
        def __call__(
            self, /, *arguments, grid=None, block=None, shared_bytes=0, stream=None, **rare
        ):
            """Check the arguments and queue a launch. The options are those of `configure`."""
            self._launch(arguments, grid, block, shared_bytes, stream, rare)

    def __init__(
        self,
        module: Module,
        symbol: str,
        parameters: Sequence[Parameter],
        *,
        required_block: Dimensions | None = None,
        max_block: Dimensions | None = None,
        inferred: Sequence[int] = (),
    ) -> None:
        self._code, self._lifeline, self._name = module._code, module._lifeline, symbol
        self._resource = self._code
        if required_block is None and max_block is None:
            required_block, max_block = module._launch_bounds(symbol)
        bounds = Bounds(required_block, max_block)
        self._parts = _Parts(module, symbol, tuple(parameters), tuple(inferred), bounds)

    @hidden_from_compiler
    def _launch(self, *arguments: object) -> None:
        """The first launch writes the quick one, which then hides this method."""
        launch = self._launch = uncompiled(self._parts.launch)  # type: ignore[method-assign]
        launch(*arguments)

    @property
    def _launcher(self) -> Launcher:
        return self._parts.launcher()

    def configure(
        self,
        *,
        grid: Dimensions,
        block: Dimensions,
        shared_bytes: int = 0,
        stream: AnyStream = None,
        cluster: Dimensions | None = None,
        cooperative: bool = False,
        attributes: Mapping[Any, object] | None = None,
        strided: bool = False,
    ) -> Callable[..., None]:
        """A function that takes only the kernel's arguments. The options are checked once.

        `attributes` has launch attributes by name or number. `strided` lets other libraries'
        arrays through that are not contiguous, as the addresses of their first elements.
        """
        rare: dict[str, Any] = {"cluster": cluster, "cooperative": cooperative}
        rare.update(attributes=attributes, strided=strided)
        return self._prepared(grid, block, shared_bytes, stream, rare).configured()

    def bind(
        self,
        *arguments: object,
        grid: Dimensions,
        block: Dimensions,
        shared_bytes: int = 0,
        stream: AnyStream = None,
        **options: object,
    ) -> Callable[[], None]:
        """A function that repeats one launch, which is checked and packed once: the quickest way.

        It has the options of `configure`. It keeps the arguments alive, and raises ValueError if
        one has been closed.
        """
        return self._prepared(grid, block, shared_bytes, stream, options).bound(arguments)

    def _prepared(
        self, grid: object, block: object, shared_bytes: int, stream: object, rare: dict[str, Any]
    ) -> Prepared:
        from .prepared import Prepared  # it imports `collections`, which is slow

        configuration = self._launcher.configure(grid, block, shared_bytes, rare)
        return Prepared(self._launcher, configuration, stream)

    def __repr__(self) -> str:
        listed = "" if self.signature else ", ".join(map(str, self.parameters))
        return self._describe(self.signature or f"{self._name}({listed})")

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
        """One for each argument that a launch takes, with the source's name if that is known."""
        return self._parts.listed().parameters()

    @property
    def signature(self) -> str | None:
        """Its C++ name and parameter types, if they are known."""
        return self._parts.listed().signature

    @property
    def handle(self) -> driver.CUfunction:
        """The CUfunction."""
        self._open()
        self._code.expose_handle()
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
        self._launcher.shared_limit = 0  # the limit of shared memory may be what changed

    def occupancy(self, block: Dimensions, shared_bytes: int = 0) -> int:
        """How many such blocks one multiprocessor can run at a time."""
        asked = math.prod(to_dimensions(block, "block")), self._allowed(shared_bytes)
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
        asked = Configuration(shape, block, self._allowed(shared_bytes), cluster=shape)
        ask = driver.cuOccupancyMaxActiveClusters
        return self._call(ask, self._launcher.function, asked.to_struct(0))

    def _allowed(self, shared_bytes: int) -> int:
        nbytes = to_size(shared_bytes, "shared_bytes", ctypes.c_int)
        self._launcher.allow_shared(nbytes)
        return nbytes


def _number(attribute: int | str) -> int:
    return attribute_number(attribute, "CUfunction_attribute", "CU_FUNC_ATTRIBUTE_")
