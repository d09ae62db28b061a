"""Modules that `Device.compile` makes, which know their C++."""

from __future__ import annotations

from ..._compiling.request import Request
from ..._compiling.results import MARK
from ..._compiling.targets import build_for
from ..._formats.signatures import read_probe, read_signature
from ..._lifetime.gpus import ledger_of
from ..._support.errors import CompileError
from ...cu11.checked import driver
from ..attributes import compute_capability, driver_release
from ..base import public
from .module import Module

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection, Mapping, Sequence

    from ..._compiling.folders import Cache
    from ..._compiling.request import Source
    from ..._formats.signatures import Signature
    from ..hints import AnyDevice
    from ..memory.buffer import Buffer

_TEMPLATES = 'A template is compiled only for the instances in names=, as in names=["axpy<float>"]'


@public
class CompiledModule(Module):
    """What `Device.compile` gives. Its launches are checked against the kernels' C++ types.

    `log` is what the compiler said, and `names` has the symbol of each name that was asked for.
    """

    _strict = True

    def __init__(
        self,
        source: Source,
        device: AnyDevice = None,
        *,
        names: Sequence[str] = (),
        options: Sequence[str] = (),
        headers: Mapping[str, str] | None = None,
        name: str | None = None,
        cache: Cache = True,
    ) -> None:
        request = Request(source, options, name, headers, names)
        major, minor = compute_capability(ledger_of(device).device)
        build = build_for(10 * major + minor, driver_release(), request, cache)
        self.log, self.names, self._probes = build.log, build.names, build.probes
        self._has_templates = b"template" in request.source
        super().__init__(build.code, device, filename=request.name)
        if not self.kernel_symbols() and not self.global_symbols():
            self.close()
            hint = f". {_TEMPLATES}" * self._has_templates
            raise CompileError(f"{request.name} has no kernel{hint}", build.log)

    def kernel_symbols(self) -> Collection[str]:
        """The symbols of its kernels."""
        return [symbol for symbol in super().kernel_symbols() if MARK not in symbol]

    def global_symbols(self) -> Collection[str]:
        """The symbols of its variables."""
        return [symbol for symbol in super().global_symbols() if MARK not in symbol]

    def _cxx_signature(self, symbol: str) -> Signature | None:
        """A probe knows more than a mangled name: it has resolved each `typename T::type`."""
        mangled, probe = read_signature(symbol), self._probes.get(symbol)
        return (probe and read_probe(probe, mangled.name if mangled else symbol)) or mangled

    def _function(self, name: str) -> tuple[str, driver.CUfunction]:
        try:
            return super()._function(self._symbol(name))
        except KeyError as error:
            if error.args[0].startswith("no kernel") and (self._has_templates or "<" in name):
                raise KeyError(f"{error.args[0]}. {_TEMPLATES}") from None
            raise

    def _variable(self, name: str) -> Buffer:
        return super()._variable(self._symbol(name))

    def _symbol(self, name: str) -> str:
        """An expression in `names` may use typedefs and constants, which no symbol spells."""
        if not isinstance(name, str):
            return name
        wanted = "".join(name.split()).removeprefix("&")
        spellings = {"".join(each.split()).removeprefix("&"): each for each in self.names}
        return self.names[spellings[wanted]] if wanted in spellings else name
