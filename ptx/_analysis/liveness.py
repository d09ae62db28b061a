"""The registers whose values may still be read, at each point of a function."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Set

from .._nodes.base import Statement
from .._nodes.functions import Function
from .._nodes.kinds import FunctionDeclarationKind as Kind
from .._nodes.statements import Instruction
from .._nodes.variables import Declaration
from .._publishing import publish
from .flow import BasicBlock, ControlFlow, postorder
from .mentions import opcode_of
from .registers import CARRY, reads, writes
from .scopes import Binding, Place, places_in
from .shared_sets import SharedSets


@publish
class Liveness:
    """The live registers of a function, as it was when `liveness` was called.

    A register is live where some path reads it before it is written again. `flow` is the function's
    `ControlFlow`. The answers are read-only sets of names.

    Where a nested block declares a name again, an instruction's answer is about the register that
    the name means there. A basic block's answer is about any register of that name.
    """

    def __init__(self, function: Function) -> None:
        self.flow = ControlFlow(function)
        self._registers = _Registers(function)
        self._sets = self._registers.sets
        self._around: dict[Statement, tuple[int, int]] = {}  # live sets before and after each
        self._at_start = dict.fromkeys(self.flow.blocks, 0)
        # Successors come first, so that code without loops is visited once. What a loop then adds
        # is followed depth first, so that it reaches all of the loop in one go.
        order = postorder(self.flow.blocks)
        for block in order:
            self._update(block)
        pending = [before for block in order for before in block.predecessors]
        while pending:
            if self._update(block := pending.pop()):
                pending += block.predecessors

    def live_in(self, at: BasicBlock | Statement) -> Set[str]:
        """The registers that are live just before a block, an instruction or a label."""
        return self._live(at, 0)

    def live_out(self, at: BasicBlock | Statement) -> Set[str]:
        """The registers that are live just after it, on any of the ways that lead on."""
        return self._live(at, -1)

    def _live(self, at: BasicBlock | Statement, end: int) -> Set[str]:
        place = self._registers.places.get(at) if isinstance(at, Statement) else None
        if isinstance(at, BasicBlock):  # go by its statements: it may be from another ControlFlow
            if not at.statements:
                return _Live(self._registers, self._registers.at_exit)
            at = at.statements[end]
        if not isinstance(at, Statement):
            raise TypeError(f"expected a BasicBlock or a Statement, not {type(at).__name__}")
        if at not in self._around:
            raise ValueError(
                f"this {type(at).__name__} was in no basic block of {self.flow.function.name} when "
                "liveness was called; it may be newer, or a copy such as rewrite makes"
            )
        return _Live(self._registers, self._around[at][end], place)

    def _update(self, block: BasicBlock) -> bool:
        """Work out the block's live sets again. Return whether the one at its start has grown."""
        live = self._registers.at_exit if block.exits else 0
        for successor in block.successors:
            live = self._sets.union(live, self._at_start[successor])
        if block.statements and self._around.get(block.statements[-1], (0, -1))[1] == live:
            return False
        for node in reversed(block.statements):
            after, live = live, self._registers.live_before(node, live)
            self._around[node] = live, after
        known, self._at_start[block] = self._at_start[block], live
        return live != known

    def __repr__(self) -> str:
        return f"<Liveness of {self.flow.function.name}>"


def liveness(function: Function) -> Liveness:
    """The registers that are live at each block and each instruction of the function."""
    return Liveness(function)


class _Registers:
    """A function's registers by number, and what each instruction does to them.

    Nested blocks may repeat a name. Registers of one name have numbers in a row, `spans[name]`.
    """

    def __init__(self, function: Function) -> None:
        places = [
            place for place in places_in(function) if isinstance(place.statement, Instruction)
        ]
        accesses = {place.statement: _accesses(place) for place in places}
        if len(accesses) < len(places):
            raise ValueError(f"one Instruction object stands in several places in {function.name}")
        self.places = {place.statement: place for place in places}
        results = [Binding(p.name, p) for p in function.return_params if p.kind is Kind.REG]
        found = {each: None for pair in accesses.values() for side in pair for each in side}
        # A name that is written but not declared here is a module's register, which old PTX allows.
        # Other undeclared names are special registers or the module's variables.
        outer = {each for _, written in accesses.values() for each in written}
        outer = {each for each in outer if not each.declaration and each.name != CARRY}
        kept = [each for each in found if each.declaration or each.name == CARRY or each in outer]
        ordered = sorted(dict.fromkeys([*kept, *results]), key=lambda each: each.name)
        self.numbers = numbers = {each: number for number, each in enumerate(ordered)}

        self.names = [each.name for each in ordered]
        self.spans: dict[str, tuple[int, int]] = {}
        for number, name in enumerate(self.names):
            self.spans[name] = self.spans.get(name, (number,))[0], number + 1
        self.sets = SharedSets(len(ordered))
        self._of_module = self._with(0, [numbers[each] for each in outer], True)
        self.at_exit = self._with(self._of_module, [numbers[each] for each in results], True)
        self._accesses = {
            node: [[numbers[each] for each in side if each in numbers] for side in pair]
            for node, pair in accesses.items()
        }

    def live_before(self, node: Statement, live: int) -> int:
        if not isinstance(node, Instruction):
            return live
        read, written = self._accesses[node]
        if not node.guard:
            live = self._with(live, written, False)
        if self._of_module and opcode_of(node) == "call":
            live = self.sets.union(live, self._of_module)
        return self._with(live, read, True)

    def _with(self, live: int, numbers: Iterable[int], is_live: bool) -> int:
        for number in numbers:
            live = self.sets.changed(live, number, is_live)
        return live


def _accesses(place: Place) -> tuple[list[Binding], list[Binding]]:
    """The registers that the instruction reads, and those that it writes."""

    def registers(names: Iterable[str]) -> list[Binding]:
        return [each for each in map(place.bind, names) if _may_be_register(each.declaration)]

    assert isinstance(place.statement, Instruction)
    return registers(reads(place.statement)), registers(writes(place.statement))


def _may_be_register(node: Statement | None) -> bool:
    return node is None or (isinstance(node, Declaration) and node.kind is Kind.REG)


class _Live(Set[str]):
    def __init__(self, registers: _Registers, members: int, place: Place | None = None) -> None:
        self._registers, self._members, self._place = registers, members, place

    def __contains__(self, name: object) -> bool:
        if not (isinstance(name, str) and name in self._registers.spans):
            return False
        span = self._registers.spans[name]
        if self._place and (meant := self._place.bind(name)).declaration:
            number = self._registers.numbers.get(meant)
            span = (0, 0) if number is None else (number, number + 1)
        return next(self._numbers(*span), None) is not None

    def __iter__(self) -> Iterator[str]:
        names = self._registers.names
        found = {names[number]: None for number in self._numbers(0, len(names))}
        return filter(self.__contains__, found) if self._place else iter(found)

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __bool__(self) -> bool:
        return bool(self._members) and any(self)

    def __repr__(self) -> str:
        return f"{{{', '.join(map(repr, self))}}}" if self else "set()"

    def _numbers(self, start: int, stop: int) -> Iterator[int]:
        return self._registers.sets.between(self._members, start, stop)

    @classmethod
    def _from_iterable(cls, names: Iterable[str]) -> frozenset[str]:  # type: ignore[override]
        """What `&`, `|` and `-` give."""
        return frozenset(names)
