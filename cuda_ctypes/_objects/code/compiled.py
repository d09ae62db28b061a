"""Modules that `Device.compile` makes, which know their C++."""

from __future__ import annotations

from ..._compiling.request import Request
from ..._compiling.targets import build_for
from ..._lifetime.gpus import ledger_of
from ..._support.errors import CompileError
from ...cu11.checked import driver
from ..attributes import compute_capability, driver_release
from ..base import public
from .module import Module

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence

    from ..._compiling.folders import Cache
    from ..._compiling.request import Source
    from ..hints import AnyDevice

_TEMPLATES = 'A template is compiled only for the instances in names=, as in names=["axpy<float>"]'


@public
class CompiledModule(Module):
    """What `Device.compile` gives. Its launches are checked against the kernels' C++ types.

    `log` is what the compiler said, and `names` has the symbol of each name that was asked for.
    """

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
        compiler: str = "nvrtc",
    ) -> None:
        request = Request(source, options, name, headers, names, compiler)
        major, minor = compute_capability(ledger_of(device).device)
        build = build_for(10 * major + minor, driver_release(), request, cache)
        self.log, self.names, self._types_with_names = build.log, build.names, build.with_names
        self._has_templates = b"template" in request.source
        super().__init__(build.code, device, filename=request.name)
        if not self.kernel_symbols() and not self.global_symbols():
            self.close()
            hint = f". {_TEMPLATES}" * self._has_templates
            raise CompileError(f"{request.name} has no kernel{hint}", build.log)

    def _function(self, name: str) -> tuple[str, driver.CUfunction]:
        try:
            return super()._function(name)
        except KeyError as error:
            if error.args[0].startswith("no kernel") and (self._has_templates or "<" in name):
                raise KeyError(f"{error.args[0]}. {_TEMPLATES}") from None
            raise
