"""A function's basic blocks, and the edges between them."""

from __future__ import annotations

from collections.abc import Iterable

from .._nodes.base import Statement
from .._nodes.functions import Function
from .._nodes.statements import Block, Instruction, Label, TargetList
from .._publishing import publish
from .graphviz import Edge, digraph
from .mentions import names_in, opcode_of
from .scopes import Place, listed_names, names_labels, places_in

_BRANCHES = frozenset({"bra", "brx"})
_ENDINGS = frozenset({"exit", "ret", "trap"})


@publish
class BasicBlock:
    """Statements that run from the first to the last, with no branch into or out of the middle.

    `statements` are the function's own nodes, labels and declarations included, without the
    braces of nested blocks. `successors` are the targets of its branch, then the block that it
    falls into. `predecessors` are in source order. Neither holds a block twice. `exits` tells
    whether the function can end here, and `index` is its place in `ControlFlow.blocks`.
    """

    __slots__ = ("exits", "index", "predecessors", "statements", "successors")

    def __init__(self, index: int) -> None:
        self.index = index
        self.statements: list[Statement] = []
        self.successors: list[BasicBlock] = []
        self.predecessors: list[BasicBlock] = []
        self.exits = False

    @property
    def instructions(self) -> list[Instruction]:
        """The instructions among its statements. Only the last can be a branch."""
        return [node for node in self.statements if isinstance(node, Instruction)]

    @property
    def labels(self) -> list[str]:
        """The names of the labels at its start."""
        return [node.name for node in self.statements if isinstance(node, Label)]

    def __repr__(self) -> str:
        successors = [block.index for block in self.successors]
        return f"<BasicBlock {self.index}: {len(self.statements)} statements, to {successors}>"


@publish
class ControlFlow:
    """The `blocks` of a `function` in source order, unreachable ones too. It starts in the first.

    It shows the function as it was when `control_flow` was called.
    """

    def __init__(self, function: Function) -> None:
        if not isinstance(function, Function):
            found = type(function).__name__
            raise TypeError(f"expected a Function, such as module.kernels[name], not {found}")
        if function.is_prototype:
            raise ValueError(f"{function.name} is a prototype, and has no body")
        builder = _Builder(function)
        self.function = function
        self.blocks = builder.blocks
        self._edges = builder.edges

    def to_dot(self) -> str:
        """The graph as text for Graphviz: a box of labels and instructions for each block."""
        boxes = [
            [f"{name}:" for name in block.labels] + [f"  {node}" for node in block.instructions]
            for block in self.blocks
        ]
        return digraph(self.function.name, boxes, self._edges)

    def __repr__(self) -> str:
        return f"<ControlFlow of {self.function.name}: {len(self.blocks)} blocks>"


def control_flow(function: Function) -> ControlFlow:
    """The function's basic blocks and their edges. A branch that leads nowhere is a ValueError."""
    return ControlFlow(function)


def postorder(starts: Iterable[BasicBlock]) -> list[BasicBlock]:
    """The blocks reachable from `starts`, each after its successors, except around a loop."""
    order: list[BasicBlock] = []
    seen: set[BasicBlock] = set()
    pending = [(block, False) for block in starts][::-1]
    while pending:
        block, has_successors_done = pending.pop()
        if has_successors_done:
            order.append(block)
        elif block not in seen:
            seen.add(block)
            pending += [(block, True), *((each, False) for each in block.successors)]
    return order


class _Builder:
    def __init__(self, function: Function) -> None:
        self._function = function
        self._block_of_label: dict[int, BasicBlock] = {}
        self._tables: dict[int, Place] = {}
        self._table_targets: dict[int, list[BasicBlock]] = {}
        self.blocks = [BasicBlock(0)]
        self.edges: list[Edge] = []
        jumps = self._split(places_in(function))
        for block in self.blocks:
            self._link(block, jumps.get(block))

    def _split(self, places: Iterable[Place]) -> dict[BasicBlock, Place]:
        """Fill the blocks. Return the jump that ends each block, where one does."""
        jumps: dict[BasicBlock, Place] = {}
        block, has_code = self.blocks[0], False
        for place in places:
            node = place.statement
            if isinstance(node, Block):
                continue
            if block in jumps or (has_code and isinstance(node, Label)):
                block, has_code = BasicBlock(len(self.blocks)), False
                self.blocks.append(block)
            block.statements.append(node)
            if isinstance(node, Instruction):
                has_code = True
                if (opcode := opcode_of(node)) in _BRANCHES or opcode in _ENDINGS:
                    jumps[block] = place
            elif isinstance(node, Label):
                if place.find_label(node.name)[0] != place.position:
                    raise self._error(node, f"the label {node.name} comes twice in one block")
                self._block_of_label[place.position] = block
            elif isinstance(node, TargetList):
                self._tables[id(node)] = place
        return jumps

    def _link(self, block: BasicBlock, jump: Place | None) -> None:
        captions: dict[BasicBlock, str] = {}
        falls_through = True
        if jump:
            node = jump.statement
            assert isinstance(node, Instruction)
            falls_through = bool(node.guard)
            if opcode_of(node) in _BRANCHES:
                captions = dict.fromkeys(self._targets(node, jump), str(node.guard or ""))
            else:
                block.exits = True
        if falls_through and block is self.blocks[-1]:
            block.exits = True
        elif falls_through:
            captions[self.blocks[block.index + 1]] = ""
        for successor, caption in captions.items():
            block.successors.append(successor)
            successor.predecessors.append(block)
            self.edges.append(Edge(block.index, successor.index, caption))

    def _targets(self, branch: Instruction, place: Place) -> list[BasicBlock]:
        name = next(names_in(branch.operands[-1:]), None)
        if name is None:
            raise self._error(branch, f"'{branch}' names no target")
        if names_labels(branch):
            return [self._labelled(name, place)]
        table = place.find(name)
        if not (isinstance(table, TargetList) and names_labels(table)):
            raise self._error(branch, f"{name} is no .branchtargets list in scope")
        if id(table) not in self._table_targets:
            listed_at = self._tables[id(table)]  # labels are looked up in the scope of the list
            targets = (self._labelled(label, listed_at) for label in listed_names(table))
            self._table_targets[id(table)] = list(dict.fromkeys(targets))
        return self._table_targets[id(table)]

    def _labelled(self, name: str, place: Place) -> BasicBlock:
        position, label = place.find_label(name)
        if label is None:
            raise self._error(place.statement, f"there is no label {name} in scope")
        return self._block_of_label[position]

    def _error(self, node: Statement, message: str) -> ValueError:
        line = f", line {node.line}" if node.line else ""
        return ValueError(f"in {self._function.name}{line}: {message}")
