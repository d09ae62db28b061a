"""Modules: code that is loaded on a device."""

from __future__ import annotations

import os
from _collections_abc import Mapping

from .._support.errors import CudaError
from ..cu11.checked import driver
from .allocation import Allocation
from .buffer import Buffer
from .context import context_of
from .dtypes import BYTE
from .images import CUBIN_MAGIC, is_ptx, load, to_image
from .kernel import Kernel
from .names import resolve, unknown_name
from .ownership import Hold, Owned, Resource
from .parameters import Parameter, untyped
from .queues import synchronize

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Collection, Iterator, Sequence
    from typing import Any, TypeVar

    from .cubin import Cubin
    from .device import Device

    _T = TypeVar("_T")

_NOT_FOUND = 500


class _Code(Owned):
    __slots__ = ()

    def finish_work(self) -> None:
        synchronize(self.context)


class _Variable(Allocation):
    """Any kernel of its module may be using it, on any stream."""

    __slots__ = ()

    def finish_work(self) -> None:
        if self.open:
            synchronize(self.context)

    def put_work_before(self, follower: int) -> None:
        self.finish_work()


class Module(Resource):
    """PTX, a cubin or a fatbin, as text, bytes or a Path. `module[name]` is a kernel."""

    def __init__(
        self,
        code: str | bytes | os.PathLike[str],
        device: Device | int | None = None,
        *,
        filename: str = "<module>",
    ) -> None:
        if isinstance(code, os.PathLike):
            filename = os.fspath(code)
            with open(code, "rb") as file:
                code = file.read()
        self._image = to_image(code)
        self._cubin: Cubin | None = None
        if self._image.startswith(CUBIN_MAGIC):
            from .cubin import Cubin

            self._cubin = Cubin(self._image)
        context = context_of(device)
        self._owned = _Code(context, load(self._image, context, filename), driver.cuModuleUnload)
        self._kernels: dict[str, Kernel] = {}
        self._variables: dict[int, Allocation] = {}

    def close(self) -> None:
        """Wait for the device, then unload the code. Its kernels and globals close with it."""
        for variable in list(self._variables.values()):
            variable.close()
        super().close()

    @property
    def handle(self) -> driver.CUmodule:
        self._context()
        handle: driver.CUmodule = self._owned.handle
        return handle

    @property
    def kernels(self) -> Mapping[str, Kernel]:
        """By symbol, or by plain name where that is unique. A fatbin's cannot be listed."""
        return _ByName(self.kernel, self._kernel_names)

    @property
    def globals(self) -> Mapping[str, Buffer]:
        """The `__device__` and `__constant__` variables, by name."""
        return _ByName(self._variable, self._variable_names)

    def __getitem__(self, name: str) -> Kernel:
        kernel = self._kernels.get(name)
        return kernel if kernel and self._owned.open else self.kernel(name)

    def __iter__(self) -> Iterator[str]:
        return iter(self._kernel_names())

    def __contains__(self, name: object) -> bool:
        return name in self.kernels

    def kernel(
        self, name: str, parameters: Sequence[Parameter | str | type] | None = None
    ) -> Kernel:
        """A kernel with these parameter types. Without them, it goes by the parameters' sizes."""
        self._context()
        if parameters is None and name in self._kernels:
            return self._kernels[name]
        symbol, function = self._find("kernel", name, driver.cuModuleGetFunction)
        if parameters is None:
            return self._kernels.setdefault(name, self._new_kernel(symbol, function))
        if isinstance(parameters, str):
            raise TypeError("parameters must be a list of types, not one text")
        typed = [p if isinstance(p, Parameter) else Parameter(p) for p in parameters]
        given, sizes = [p.size for p in typed], self._parameter_sizes(symbol, function)
        if sizes not in (None, given):
            raise ValueError(f"{symbol} has parameters of {sizes} bytes; these types have {given}")
        return Kernel(self._owned, symbol, function, typed)

    def _new_kernel(self, symbol: str, function: driver.CUfunction) -> Kernel:
        sizes = self._parameter_sizes(symbol, function)
        if sizes is None:
            raise TypeError(
                f"a driver before CUDA 12.4 cannot tell the parameters of {symbol}: give their "
                f"types, as in module.kernel({symbol!r}, ['u32', 'f32', 'ptr']), or use ptx.load"
            )
        return Kernel(self._owned, symbol, function, [untyped(size) for size in sizes])

    def _parameter_sizes(self, symbol: str, function: driver.CUfunction) -> list[int] | None:
        if self._cubin and symbol in self._cubin.kernels:
            return self._cubin.kernels[symbol]
        from .inspection import parameter_sizes

        with self._context():
            return parameter_sizes(function)

    def _kernel_names(self) -> Collection[str]:
        return self._cubin.kernels if self._cubin else self._declared(".entry")

    def _variable_names(self) -> Collection[str]:
        return self._cubin.variables if self._cubin else self._declared(".global")

    def _declared(self, kind: str) -> list[str]:
        from .inspection import declared_names

        return declared_names(self._image.decode("ascii"), kind) if is_ptx(self._image) else []

    def _variable(self, name: str) -> Buffer:
        _, (address, size) = self._find("global", name, driver.cuModuleGetGlobal)
        if address not in self._variables:
            hold = Hold(self._owned)
            memory = _Variable(self._owned.context, address, lambda _: hold.close())
            self._variables.setdefault(address, memory)
        return Buffer._over(self._variables[address], address, BYTE, (size,))

    def _find(self, what: str, name: str, ask: Callable[[Any, str], _T]) -> tuple[str, _T]:
        symbols = self._kernel_names() if what == "kernel" else self._variable_names()
        symbol = resolve(what, name, symbols) or name
        try:
            with self._context():
                return symbol, ask(self.handle, symbol)
        except CudaError as error:
            if error.code != _NOT_FOUND:
                raise
        if symbol in symbols:
            raise KeyError(f"the compiler dropped {symbol}, which nothing uses: make it .visible")
        if what == "kernel" and symbol in self._variable_names():
            raise KeyError(f"{name} is a variable, not a kernel: it is in .globals")
        raise KeyError(unknown_name(what, name, symbols))


class _ByName(Mapping[str, "Any"]):
    def __init__(self, find: Callable[[str], Any], names: Callable[[], Collection[str]]) -> None:
        self._find, self._names = find, names

    def __getitem__(self, name: str) -> Any:
        return self._find(name)

    def __contains__(self, name: object) -> bool:
        return isinstance(name, str) and (name in self._names() or super().__contains__(name))

    def __iter__(self) -> Iterator[str]:
        return iter(self._names())

    def __len__(self) -> int:
        return len(self._names())

    def __repr__(self) -> str:
        return f"<by name: {', '.join(self)}>"
