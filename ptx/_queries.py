"""Simple facts about one function, or about a module's header."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ._architectures import release_of_isa
from ._nodes.base import Statement
from ._nodes.functions import Function
from ._nodes.kinds import FunctionDeclarationKind as Kind
from ._nodes.module import Module
from ._nodes.statements import Block, Instruction
from ._nodes.variables import Variable
from ._publishing import publish


@publish
class LaunchBounds(NamedTuple):
    """A kernel's performance directives, by their names.

    `maxntid`, `reqntid` and `reqnctapercluster` are always (x, y, z). `minnctapersm`,
    `maxnctapersm`, `maxnreg` and `maxclusterrank` are numbers. Each is None where it is absent.
    `explicitcluster` and `blocksareclusters` are flags.
    """

    maxntid: tuple[int, int, int] | None = None
    reqntid: tuple[int, int, int] | None = None
    minnctapersm: int | None = None
    maxnctapersm: int | None = None
    maxnreg: int | None = None
    reqnctapercluster: tuple[int, int, int] | None = None
    maxclusterrank: int | None = None
    explicitcluster: bool = False
    blocksareclusters: bool = False


def launch_bounds(kernel: Function) -> LaunchBounds:
    """What the kernel's head says about how it may be launched. Reads no body."""
    given = {
        node.kind: [n for n in node.values if isinstance(n, int)] for node in kernel.directives
    }

    def shape(kind: Kind) -> tuple[int, int, int] | None:
        if kind not in given:
            return None
        x, y, z = [*given[kind], 1, 1][:3]
        return x, y, z

    def number(kind: Kind) -> int | None:
        return given[kind][0] if kind in given else None

    return LaunchBounds(
        maxntid=shape(Kind.MAXNTID),
        reqntid=shape(Kind.REQNTID),
        minnctapersm=number(Kind.MINNCTAPERSM),
        maxnctapersm=number(Kind.MAXNCTAPERSM),
        maxnreg=number(Kind.MAXNREG),
        reqnctapercluster=shape(Kind.REQNCTAPERCLUSTER),
        maxclusterrank=number(Kind.MAXCLUSTERRANK),
        explicitcluster=Kind.EXPLICITCLUSTER in given,
        blocksareclusters=Kind.BLOCKSARECLUSTERS in given,
    )


def declared_registers(function: Function) -> dict[str, int]:
    """How many virtual registers of each type the body declares. A `.v4` counts as four."""
    counts: Counter[str] = Counter()
    for node in _flattened(function.body or ()):
        if isinstance(node, Variable) and node.kind is Kind.REG:
            counts[node.type] += node.copies * node.vector
    return dict(counts)


def opcode_counts(function: Function) -> Counter[str]:
    """How often each opcode is written in the body."""
    statements = _flattened(function.body or ())
    return Counter(node.opcode for node in statements if isinstance(node, Instruction))


def _flattened(body: Iterable[Statement]) -> Iterator[Statement]:
    for node in body:
        if isinstance(node, Block):
            yield from _flattened(node.body)
        else:
            yield node


def oldest_cuda(module: Module) -> tuple[int, int] | None:
    """The oldest CUDA release whose driver can load the module. None from ISA 10.0 on."""
    return release_of_isa(*module.version)
