"""Where the value in each register may have come from: a graph from definitions to their uses.

Each write of a register makes a `Value`, so a register that is used again for something else
carries nothing over. Three bit masks are then solved for. Parameter `n` has the bit
`FIRST_PARAMETER << n`, and the bits below those have meanings of their own. The masks are:

- `copies`: what the value may be an unchanged copy of.
- `bases`: what it may be, give or take an offset. That is how an address is traced to a pointer.
- `origins`: all that it may have been computed from.

A mask lists every possibility. So one with a single bit is a certainty.
"""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Sequence
from enum import Enum, auto

from .flow import BasicBlock
from .scopes import Binding

OTHER = 1  # in `copies` and `bases`: anything at all
NUMBER = 2  # in `bases`: what is no address, such as a product or a thread's index
FLOAT_RESULT = 4  # in `copies`: the result of floating-point arithmetic
FIRST_PARAMETER = 8
PARAMETERS = -FIRST_PARAMETER

# Following registers from block to block could take time quadratic in the code's size. After this
# many steps for each value, a register is taken to hold anything that is ever written to it.
_STEPS_FOR_EACH_VALUE = 16
_MOST_MOVES_AFTER_PACKING = 4


class Operation(Enum):
    GIVEN = auto()  # a parameter or a constant, whose masks are set from outside
    COPY = auto()  # one of the inputs, as `mov` and `selp` give
    ARRIVAL = auto()  # one of the inputs, depending on the previous block: SSA's phi
    SUM = auto()
    DIFFERENCE = auto()
    PRODUCT = auto()
    FLOAT = auto()
    PACK = auto()  # the inputs side by side, which may be the halves of an address
    MIXTURE = auto()  # anything else that is computed from the inputs


class Value:
    """The result of one write. `size` is the bytes that are kept, and `block` is where it is."""

    __slots__ = ("bases", "block", "chosen", "copies", "inputs", "operation", "origins", "size")

    def __init__(
        self, operation: Operation, inputs: list[Value], size: int, block: BasicBlock | None
    ) -> None:
        self.operation, self.inputs, self.size, self.block = operation, inputs, size, block
        self.copies = self.bases = self.origins = 0
        self.chosen = 0  # the parameters that a `selp` or a join picks among: see `_chosen`


def given(copies: int, bases: int, origins: int = 0) -> Value:
    value = Value(Operation.GIVEN, [], 0, None)
    value.copies, value.bases, value.origins = copies, bases, origins
    return value


def sole_parameter(mask: int) -> int:
    """The mask if it is one parameter and nothing else, or else 0."""
    return mask & PARAMETERS if mask & mask - 1 == 0 else 0


def packed_parts(value: Value) -> list[Value]:
    """What `mov %rd, {%r1, %r2}` has put into the value, if that came shortly before."""
    for _ in range(_MOST_MOVES_AFTER_PACKING):
        if value.operation in (Operation.COPY, Operation.ARRIVAL) and len(value.inputs) == 1:
            (value,) = value.inputs
    return value.inputs if value.operation is Operation.PACK else []


class ValueGraph:
    """The values of one function. `sizes` are those of its parameters."""

    WHOLE = 2**16  # as a size: more than any register or list of parameters has

    def __init__(self, sizes: Sequence[int], pointer_size: int) -> None:
        self._pointer_size = pointer_size
        self._by_size: defaultdict[int, int] = defaultdict(int)
        for number, size in enumerate(sizes):
            self._by_size[size] |= FIRST_PARAMETER << number
        self._fitting: dict[int, int] = {}
        self._values: list[Value] = []
        self._held: dict[tuple[BasicBlock | None, Binding], Value] = {}
        self._written: defaultdict[Binding, list[Value]] = defaultdict(list)
        self._arrivals: list[tuple[Binding, Value]] = []

    def fitting(self, size: int) -> int:
        """The parameters that fit into this many bytes."""
        if size not in self._fitting:
            self._fitting[size] = sum(mask for each, mask in self._by_size.items() if each <= size)
        return self._fitting[size]

    def add(
        self,
        operation: Operation,
        inputs: list[Value],
        size: int = WHOLE,
        block: BasicBlock | None = None,
    ) -> Value:
        self._values.append(value := Value(operation, inputs, size, block))
        return value

    def write(self, block: BasicBlock | None, register: Binding, value: Value) -> None:
        """Note what the register now holds. A `block` of None stands for the function's entry."""
        self._held[block, register] = value
        self._written[register].append(value)

    def read(self, block: BasicBlock, register: Binding) -> Value:
        """What the register holds after the writes that the block has had so far."""
        value = self._held.get((block, register))
        if value is None:
            value = self._held[block, register] = self.add(Operation.ARRIVAL, [], block=block)
            self._arrivals.append((register, value))
        return value

    def solve(self, reachable: set[BasicBlock]) -> None:
        """Fills in the masks, once every instruction has made its reads and writes."""
        self._link_arrivals(reachable)
        users: defaultdict[Value, list[Value]] = defaultdict(list)
        for value in self._values:
            for each in value.inputs:
                users[each].append(value)
        pending, waiting = deque(self._values), set(self._values)
        while pending:
            waiting.remove(value := pending.popleft())
            if self._update(value):
                for user in users.get(value, ()):
                    if user not in waiting:
                        waiting.add(user)
                        pending.append(user)
        for value in self._values:
            value.chosen = _chosen(value) & value.copies

    def _link_arrivals(self, reachable: set[BasicBlock]) -> None:
        steps = _STEPS_FOR_EACH_VALUE * len(self._values)
        anything: dict[Binding, Value] = {}
        for register, value in self._arrivals:  # `read` adds to the list meanwhile
            written, block = self._written[register], value.block
            if len(written) > 1 and block and steps > 0:
                steps -= len(block.predecessors)
                ways = [each for each in block.predecessors if each in reachable]
                value.inputs = [self.read(each, register) for each in ways]
                if block.index == 0 and (None, register) in self._held:
                    value.inputs.append(self._held[None, register])
            else:
                if register not in anything:
                    anything[register] = self.add(Operation.ARRIVAL, written)
                value.inputs = written if len(written) == 1 else [anything[register]]

    def _update(self, value: Value) -> bool:
        """Work out the value's masks from its inputs. Return whether they have grown."""
        copies = bases = origins = 0
        for each in value.inputs:
            copies |= each.copies
            bases |= each.bases
            origins |= each.origins
        operation = value.operation
        if operation is not Operation.COPY and operation is not Operation.ARRIVAL:
            copies = FLOAT_RESULT if operation is Operation.FLOAT else OTHER
            bases = _bases_of_result(value, bases)
        elif cut_off := copies & PARAMETERS & ~self.fitting(value.size):
            copies = copies & ~cut_off | OTHER
        if value.size < self._pointer_size:
            bases = NUMBER
        known = value.copies, value.bases, value.origins
        value.copies, value.bases, value.origins = copies, bases, origins
        return known != (copies, bases, origins)


def _bases_of_result(value: Value, of_inputs: int) -> int:
    if value.operation is Operation.PRODUCT:
        return NUMBER
    if value.operation is Operation.PACK:
        return OTHER
    if value.operation is Operation.SUM:
        left, right = (each.bases for each in value.inputs)
        bases = (left if right & NUMBER else 0) | (right if left & NUMBER else 0)
        # Of two things that could each be an address, nothing tells which is the offset.
        return bases | OTHER if left & ~NUMBER and right & ~NUMBER else bases
    if value.operation is Operation.DIFFERENCE:
        left, right = (each.bases for each in value.inputs)
        return (left if right & NUMBER else 0) | (OTHER if right & ~NUMBER else 0)
    return of_inputs & NUMBER | (OTHER if of_inputs & ~NUMBER else 0)


def _chosen(value: Value) -> int:
    """The parameters among which the value is chosen, as by `selp` or where branches join.

    Only one choice is followed, since the conditions of two may rule each other out.
    """
    if value.operation is Operation.COPY and len(value.inputs) == 1:
        (source,) = value.inputs
        return source.chosen if source.block is value.block else 0
    chosen = 0
    for each in value.inputs:
        chosen |= sole_parameter(each.copies)
    return chosen
