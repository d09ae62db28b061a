"""Modules: code that is loaded on a device."""

from __future__ import annotations

import os

from ..._formats.names import NameIndex, unknown_name
from ..._formats.type_table import VARIABLE, TypeTable
from ..._lifetime import constants
from ..._lifetime.gpus import ledger_of
from ..._support.errors import CudaError
from ...cu11.checked import driver
from ..base import Closable, public
from ..launch.kernel import Kernel
from ..memory.buffer import Buffer
from ..parameters import Parameter, untyped
from .images import is_ptx, load, to_image
from .loaded import Code

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
    from typing import Any, TypeVar

    from ..hints import AnyDevice
    from .inspection import Contents

    _T = TypeVar("_T")
    _Block = tuple[int, int, int]


@public
class Module(Closable):
    """PTX, a cubin or a fatbin, as text, bytes or a Path. `module[name]` is a kernel.

    A subclass that knows more of the code overrides `kernel_symbols`, `global_symbols` and
    `make_kernel`.
    """

    # Where the source is at hand, this compiles it again for the names of all parameters.
    _types_with_names: Callable[[], str] | None = None

    def __init__(
        self,
        code: str | bytes | os.PathLike[str],
        device: AnyDevice = None,
        *,
        filename: str = "<module>",
    ) -> None:
        if isinstance(code, os.PathLike):
            filename = os.fspath(code)
            with open(code, "rb") as file:
                code = file.read()
        self._image = to_image(code)
        self._contents: Contents | None = None
        if is_ptx(self._image):
            parts, ledger = [], ledger_of(device)
        else:
            from .inspection import checked_images, contents_on  # slow to import

            parts, ledger = checked_images(self._image, filename), ledger_of(device)
            self._contents = contents_on(ledger.device, parts)
        # A fatbin has types for each of its images, since they can differ with the architecture.
        chosen = self._contents and self._contents.image
        self._typed_code = chosen.data if chosen else b"" if parts else self._image
        self._types = TypeTable(self._typed_code)
        handle = load(self._image, parts, ledger, filename)
        self._code = Code(ledger, "the Module", handle, driver.cuModuleUnload)
        self._own(self._code)
        self._kernels: dict[str, Kernel] = {}
        self._functions: dict[str, driver.CUfunction] = {}
        self._indexes: dict[str, NameIndex] = {}

    def close(self) -> None:
        """Wait for its launches, then unload the code. Its kernels and globals close with it."""
        super().close()

    @property
    def handle(self) -> driver.CUmodule:
        """The CUmodule."""
        handle: driver.CUmodule = self._open().handle
        self._code.expose_handle()
        return handle

    @property
    def code(self) -> str | bytes:
        """The PTX as text, or the cubin, that was loaded. Of a fatbin, the one for this device."""
        if why := self._why_unlisted():
            raise ModuleNotFoundError(f"the code cannot be read: {why}")
        code = self._typed_code or self._image
        if not is_ptx(code):
            return code
        text = code.decode("latin-1")
        return text.removesuffix("\n") if code is self._image else text  # `to_image` adds a line

    @property
    def kernels(self) -> Mapping[str, Kernel]:
        """Its kernels by symbol, or by plain name where that is unique."""
        from .by_name import ByName  # `collections` is slow to import

        return ByName(self.kernel, self.kernel_symbols, self._why_unlisted())

    @property
    def globals(self) -> Mapping[str, Buffer]:
        """The `__device__` and `__constant__` variables by name, each with its type and shape."""
        from .by_name import ByName  # `collections` is slow to import

        return ByName(self._variable, self.global_symbols, self._why_unlisted())

    def __getitem__(self, name: str) -> Kernel:
        kernel = self._kernels.get(name)
        return kernel if kernel and not self._resource.state else self.kernel(name)

    def __iter__(self) -> Iterator[str]:
        return iter(self.kernels)

    def __contains__(self, name: object) -> bool:
        return name in self.kernels

    def kernel(
        self, name: str, parameters: Sequence[Parameter | str | type] | None = None
    ) -> Kernel:
        """A kernel with these parameter types. Without them, it goes by what the code tells."""
        self._open()
        if parameters is None and name in self._kernels:
            return self._kernels[name]
        symbol = self._function(name)[0]
        if parameters is None:
            self._require_types(symbol)
            return self._kernels.setdefault(name, self.make_kernel(symbol))
        if isinstance(parameters, str):
            raise TypeError("parameters must be a list of types, not one text")
        typed = [p if isinstance(p, Parameter) else Parameter(p) for p in parameters]
        if (declared := self._declared(symbol)) is not None:
            given, sizes = [p.size for p in typed], [p.size for p in declared]
            if sizes != given:
                raise ValueError(
                    f"{symbol} has parameters of {sizes} bytes; these types have {given}"
                )
        return Kernel(self, symbol, typed)

    def make_kernel(self, symbol: str) -> Kernel:
        """A new Kernel with the types that the code declares. `module[name]` caches the result."""
        if (declared := self._declared(symbol)) is None:
            raise TypeError(
                f"a driver before CUDA 12.4 cannot tell the parameters of {symbol}: give their "
                f"types, as in module.kernel({symbol!r}, ['u32', 'f32', 'ptr']), or use ptx.load"
            )
        return Kernel(self, symbol, declared)

    def _require_types(self, symbol: str) -> None:
        """Raise if the code was compiled to carry a kernel's C++ types, and they are not usable."""
        why, carried = self._types.failure, self._types.kernel(symbol)
        if carried and self._contents and symbol in self._contents.resources:
            # NVRTC 12.9 can pad a parameter beyond its type, where a base class is over-aligned.
            said = [each.type.size for each in carried.parameters]
            real = list(self._contents.resources[symbol].parameter_sizes)
            why = "" if said == real else f"the compiler says {said} bytes, and the code has {real}"
        elif carried or (why and self._has_cxx_types(symbol)):
            return
        if why:
            raise TypeError(
                f"the C++ types of {symbol} are not known: {why}. Give them, as in "
                f"module.kernel({symbol!r}, ['s32', 'f32', 'ptr'])"
            )

    def _declared(self, symbol: str) -> list[Parameter] | None:
        """A kernel's parameters with their types in PTX, or else with their sizes alone."""
        contents = self._names()
        if symbol in contents.resources:
            sizes = list(contents.resources[symbol].parameter_sizes)
            # A fatbin may have the kernel's PTX too, which is worth unpacking if it tells more.
            if contents.ptx and not self._has_cxx_types(symbol):
                in_ptx = contents.declared(symbol)
                if in_ptx and [each.size for each in in_ptx] == sizes:
                    return in_ptx
            return list(map(untyped, sizes))
        if (in_ptx := contents.declared(symbol)) is not None:
            return in_ptx
        from .inspection import parameter_sizes

        told = self._open().call(parameter_sizes, self._function(symbol)[1])
        if told is None and (types := self._types.kernel(symbol)):  # a driver before CUDA 12.4
            told = [each.type.size for each in types.parameters]
        return None if told is None else list(map(untyped, told))

    def _has_cxx_types(self, symbol: str) -> bool:
        """Whether the code carries them, or the symbol spells them in full."""
        if self._types.kernel(symbol):
            return True
        from ..._formats.signatures import is_spelt_in_full  # the C++ parser is slow to import

        return is_spelt_in_full(symbol, typedefs=False)

    def _launch_bounds(self, symbol: str) -> tuple[_Block | None, _Block | None]:
        """The `.reqntid` and `.maxntid` in the machine code that runs. None where not known."""
        found = self._contents.resources.get(symbol) if self._contents else None
        return (found.reqntid, found.maxntid) if found else (None, None)

    def kernel_symbols(self) -> Collection[str]:
        """The symbols of its kernels, as far as the code lists them."""
        return self._names().kernels.keys()

    def global_symbols(self) -> Collection[str]:
        """The symbols of its variables, as far as the code lists them."""
        return [name for name in self._names().variables if VARIABLE not in name]

    def _names(self) -> Contents:
        if self._contents is None:
            from .inspection import contents_of_ptx

            self._contents = contents_of_ptx(self._image)
        return self._contents

    def _why_unlisted(self) -> str | None:
        return self._contents.unlisted if self._contents else None

    def _function(self, name: str) -> tuple[str, driver.CUfunction]:
        """A kernel's symbol and its handle, which the driver is asked for once."""
        self._open()
        if not (isinstance(name, str) and name in self._functions):
            symbol, function = self._find("kernel", name, driver.cuModuleGetFunction)
            self._functions[symbol] = function
            return symbol, function
        return name, self._functions[name]

    def _variable(self, name: str) -> Buffer:
        from .globals import layout_of, with_fields  # takes a millisecond to import

        symbol, (address, size) = self._find("global", name, driver.cuModuleGetGlobal)
        read = self._names().ptx if is_ptx(self._typed_code) else None
        declared, kind = (
            read().declared_types.get(symbol) if read else None,
            self._types.variable(symbol),
        )
        if self._types.failure and not kind:
            raise TypeError(
                f"the C++ type of {symbol} is not known: {self._types.failure}. For its plain "
                "bytes, give device.borrow the address and the size from cuModuleGetGlobal"
            )
        layout = layout_of(kind, declared, size)
        return with_fields(Buffer._over(self._code, self._lifeline, address, *layout), kind)

    def _find(self, what: str, name: str, ask: Callable[[Any, str], _T]) -> tuple[str, _T]:
        if what not in self._indexes:
            listed = self.kernel_symbols() if what == "kernel" else self.global_symbols()
            self._indexes[what] = NameIndex(what, listed, self._types.names)
        symbol, symbols = self._indexes[what].symbol_of(name), self._indexes[what].symbols
        try:
            return symbol, self._open().call(ask, self._code.handle, symbol)
        except CudaError as error:
            if error.code != constants.CUDA_ERROR_NOT_FOUND:
                raise
        if symbol in symbols:
            raise KeyError(f"the compiler dropped {symbol}, which nothing uses: make it .visible")
        if what == "kernel" and symbol in self.global_symbols():
            raise KeyError(f"{name} is a variable, not a kernel: it is in .globals")
        if why := self._why_unlisted():
            raise KeyError(f"no {what} is called {name!r}, and only exact symbols are found: {why}")
        raise KeyError(unknown_name(what, name, symbols))
