"""All that a module says about a kernel, the functions it calls included."""

from __future__ import annotations

from collections import Counter
from collections.abc import Container, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import get_type_hints

from ._analysis.mentions import names_in
from ._analysis.references import References, functions_in, references
from ._analysis.scopes import module_scope
from ._layout import extent, place
from ._nodes.base import Statement
from ._nodes.functions import Function
from ._nodes.kinds import FunctionDeclarationKind as Kind
from ._nodes.module import Module
from ._nodes.variables import Variable
from ._publishing import publish
from ._queries import LaunchBounds, declared_registers, launch_bounds, opcode_counts

_DYNAMIC_SHARED_ALIGNMENT = 16


@dataclass(frozen=True)
class KernelSummary:
    """What a module's text says of one kernel, before ptxas has compiled it.

    `name`, `signature`, `launch_bounds`, `registers` (by type) and `opcodes` are the kernel's own.
    The other fields also cover every function that it may reach. `calls` lists them, nearest first.

    `calls_indirectly` tells whether a call goes through a pointer. `variables` names the module's
    variables that this code uses. `shared_bytes` is static shared memory with its padding, and
    `uses_dynamic_shared` tells whether there is an `.extern .shared` array of no size.
    `local_bytes` is declared `.local` memory, without spills.
    """

    name: str
    signature: str
    launch_bounds: LaunchBounds
    registers: dict[str, int]
    opcodes: Counter[str]
    shared_bytes: int
    uses_dynamic_shared: bool
    local_bytes: int
    calls: list[str]
    calls_indirectly: bool
    variables: list[str]


# Resolve the annotations now: after `publish`, they would be read in `ptx`, which has no Counter.
KernelSummary.__annotations__ = get_type_hints(KernelSummary)
publish(KernelSummary)


def summarize(module: Module) -> Mapping[str, KernelSummary]:
    """A summary of each kernel by name. A look-up reads only the bodies that it needs."""
    return _Summaries(module)


class _Summaries(Mapping[str, KernelSummary]):
    def __init__(self, module: Module) -> None:
        self._kernels = module.kernels
        self._scope = module_scope(module)
        variables = module.variables
        self._rank = {id(node): rank for rank, node in enumerate([*variables, *module.functions])}
        self._dynamic_alignment = max(
            (max(v.alignment, _DYNAMIC_SHARED_ALIGNMENT) for v in variables if _is_dynamic(v)),
            default=1,
        )
        self._references: dict[str, References] = {}
        self._pointed_to: dict[int, list[Variable]] = {}
        self._tables: dict[int, list[Function]] = {}

    def __iter__(self) -> Iterator[str]:
        return iter(self._kernels)

    def __contains__(self, name: object) -> bool:
        return name in self._kernels

    def __len__(self) -> int:
        return len(self._kernels)

    def __getitem__(self, name: str) -> KernelSummary:
        kernel = self._kernels[name]
        reached = self._reached_from(kernel)
        used = self._used_variables(reached.values())
        outer = sorted((v for v in used.values() if id(v) in self._rank), key=self._rank_of)
        frames = [outer, *(found.declared for found in reached.values())]
        shared = _bytes_in(Kind.SHARED, self._in_ptxas_order(outer, reached.values(), used))
        return KernelSummary(
            name=name,
            signature=kernel.signature,
            launch_bounds=launch_bounds(kernel),
            registers=declared_registers(kernel),
            opcodes=opcode_counts(kernel),
            shared_bytes=shared + -shared % self._dynamic_alignment,
            uses_dynamic_shared=any(map(_is_dynamic, outer)),
            local_bytes=sum(_bytes_in(Kind.LOCAL, frame) for frame in frames),
            calls=list(reached)[1:],
            calls_indirectly=any(found.calls_indirectly for found in reached.values()),
            variables=[variable.name for variable in outer],
        )

    def _rank_of(self, node: Variable | Function) -> int:
        return self._rank.get(id(node), 0)

    def _in_ptxas_order(
        self, outer: list[Variable], reached: Iterable[References], used: Container[int]
    ) -> list[Variable]:
        """Variables as ptxas lays them out: first those with linkage, and last the unused ones."""
        owned: list[tuple[Variable | Function, Variable]] = [(node, node) for node in outer]
        owned += [(found.function, node) for found in reached for node in found.declared]
        in_use = [(owner, variable) for owner, variable in owned if id(variable) in used]
        in_use.sort(key=lambda pair: (not pair[0].link_directive, self._rank_of(pair[0])))
        unused = [variable for _, variable in owned if id(variable) not in used]
        return [variable for _, variable in in_use] + unused

    def _reached_from(self, kernel: Function) -> dict[str, References]:
        """The kernel, then each function that it can come to call, nearest first."""
        reached: dict[str, References] = {}
        pending = [kernel]
        seen: set[int] = set()
        for function in pending:
            if function.name not in reached:
                if function.name not in self._references:
                    self._references[function.name] = references(function, self._scope)
                reached[function.name] = self._references[function.name]
                for key, callee in reached[function.name].callees.items():
                    if key not in seen:
                        seen.add(key)
                        pending += self._functions_behind(callee)
        return reached

    def _functions_behind(self, callee: Statement) -> list[Function]:
        if isinstance(callee, Function):
            return [callee]
        if id(callee) not in self._tables:
            listed = {function.name: function for function in functions_in(callee, self._scope)}
            self._tables[id(callee)] = list(listed.values())
        return self._tables[id(callee)]

    def _used_variables(self, reached: Iterable[References]) -> dict[int, Variable]:
        """The variables that instructions name, and those that their initializers name in turn."""
        used: dict[int, Variable] = {}
        pending = [variable for found in reached for variable in found.variables.values()]
        for variable in pending:
            if id(variable) not in used:
                used[id(variable)] = variable
                pending += self._variables_in_initializer(variable)
        return used

    def _variables_in_initializer(self, variable: Variable) -> list[Variable]:
        if id(variable) not in self._pointed_to:
            named = map(self._scope.find, dict.fromkeys(names_in([variable.initializer])))
            self._pointed_to[id(variable)] = [node for node in named if isinstance(node, Variable)]
        return self._pointed_to[id(variable)]


def _is_dynamic(variable: Variable) -> bool:
    return (
        variable.kind is Kind.SHARED and variable.link_directive == ".extern" and not variable.size
    )


def _bytes_in(space: Kind, variables: Iterable[Variable]) -> int:
    items = []
    for variable in variables:
        if variable.kind is space and (size := variable.size):
            items.append((size * variable.copies, variable.alignment))
    return extent(place(items))
