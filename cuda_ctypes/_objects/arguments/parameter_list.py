"""All that is known of a kernel's parameters, brought together from its several sources."""

from __future__ import annotations

from ..._formats.names import plain_name
from ..._formats.type_table import TypeTable
from ..._support.errors import CompileError
from ..parameters import Parameter
from .slots import PtxSlot, Slot

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence


class ParameterList:
    """The `slots` of a kernel, its `label` for messages, and its C++ `signature` if it has one.

    `given` are the types that the code declares or the user gives, and `inferred` has the indices
    of those that were found from their use. C++ types that agree with them say more: those in the
    code's `table`, or else those that the symbol spells. For code that was compiled in this
    process, `with_names` compiles it again for a table that has every parameter's name.
    """

    def __init__(
        self,
        symbol: str,
        given: Sequence[Parameter],
        inferred: Sequence[int],
        table: TypeTable,
        with_names: Callable[[], str] | None,
    ) -> None:
        self._symbol, self._given, self._with_names = symbol, given, with_names
        types = carried = table.kernel(symbol)
        if not carried and symbol.startswith("_Z"):
            from ..._formats.signatures import read_signature  # the C++ parser is slow to import

            types = read_signature(symbol, [each.size for each in given])
        slots: list[Slot] | None = None
        if types:
            from .cxx import slots_of  # plain PTX starts sooner without it

            slots = slots_of(symbol, types, given)
        self.signature = str(types) if slots is not None else None
        if types and slots is not None:
            self.label, self.slots = types.name, slots
        else:
            plain = plain_name(symbol)
            self.label = plain if plain == symbol else f"{plain} [{symbol}]"
            self.slots = [PtxSlot(each, symbol, n in inferred) for n, each in enumerate(given)]
        self._names = [slot.parameter.name for slot in self.slots]
        self._lacks_names = bool(self.signature and not carried)

    def names(self) -> list[str]:
        """The name of each parameter that takes a value. The first call may have to compile."""
        if self._lacks_names and self._with_names:
            try:
                kernel = TypeTable(self._with_names().encode()).kernel(self._symbol)
            except (CompileError, OSError):  # names are not worth failing for
                kernel = None
            if kernel and len(kernel.parameters) == len(self._names):
                self._names = [each.name for each in kernel.parameters]
            self._lacks_names = False
        return [name for name, each in zip(self._names, self._given) if each.size]

    def parameters(self) -> tuple[Parameter, ...]:
        """Code that was compiled here has no declaration but its C++, which gives the types."""
        typed = [slot.parameter for slot in self.slots] if self._with_names else self._given
        return tuple(map(Parameter, [each.type for each in typed if each.size], self.names()))
