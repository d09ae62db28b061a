"""What a kernel does with each of its parameters."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from .._errors import ParseError
from .._nodes.functions import Function
from .._nodes.module import Module
from .._nodes.statements import Instruction
from .._nodes.variables import Parameter
from .._publishing import publish
from . import clues
from .extraction import no_such_kernel
from .flow import ControlFlow
from .mentions import opcode_of
from .registers import callee_name
from .scopes import module_scope, places_in
from .tracing import Evidence, Tracer, is_scalar

_FLOATS = {"f16": 2, "bf16": 2, "f32": 4, "f64": 8}
_NOT_FOR_FLOATS = frozenset(
    {clues.INTEGER, clues.ARITHMETIC, clues.ADDRESS, clues.ANY_ADDRESS, clues.LOADED_AS_INTEGER}
)
_NO_EVIDENCE = Evidence(frozenset(), frozenset({clues.WRITTEN}))


@publish
class ParameterUse(NamedTuple):
    """What the instructions prove about the parameter called `name`.

    `kind` is "float", "integer", "pointer", or None where they do not prove one. For a float,
    `float_type` is "f16", "bf16", "f32" or "f64". `may_write` is false only if the kernel surely
    writes to no address that it computes from this parameter.
    """

    name: str
    kind: str | None
    may_write: bool
    float_type: str | None = None


def parameter_uses(module: Module, kernel: str) -> list[ParameterUse]:
    """How the kernel of this name uses each of its parameters, in the functions that it calls too.

    On a lazy module, this reads only the bodies that it needs. An unknown name is a KeyError.
    """
    if not isinstance(module, Module):
        raise TypeError(f"expected a Module, as ptx.parse gives, not {type(module).__name__}")
    if not isinstance(kernel, str):
        raise TypeError(f"a kernel is chosen by its name, not by a {type(kernel).__name__}")
    function = module.kernels.get(kernel)
    if function is None:
        raise KeyError(no_such_kernel(kernel, module))
    return ParameterAnalysis(module).uses(function)


class ParameterAnalysis:
    """Analyses several kernels of one module, and traces each function only once."""

    def __init__(self, module: Module) -> None:
        self._scope = module_scope(module)
        # Old PTX has no `.address_size`. Taking 4 lets a parameter of 4 or 8 bytes be a pointer.
        self._pointer_size = 8 if module.address_size == 64 else 4
        self._evidence: dict[Function, list[Evidence] | None] = {}

    def uses(self, kernel: Function) -> list[ParameterUse]:
        self._trace_with_callees(kernel)
        found = self._evidence[kernel] or [_NO_EVIDENCE] * len(kernel.parameters)
        return [self._verdict(*pair) for pair in zip(kernel.parameters, found)]

    def _trace_with_callees(self, kernel: Function) -> None:
        """Callees come first. A recursive call finds no evidence yet, and so counts as unknown."""
        entered: set[Function] = set()
        pending = [(kernel, False)]
        while pending:
            function, has_callees_done = pending.pop()
            if has_callees_done:
                self._evidence[function] = self._trace(function)
            elif function not in entered and function not in self._evidence:
                entered.add(function)
                pending += [(function, True), *((each, False) for each in self._callees(function))]

    def _callees(self, function: Function) -> Iterator[Function]:
        for place in places_in(function, self._scope) if function.parameters else ():
            if isinstance(place.statement, Instruction) and opcode_of(place.statement) == "call":
                callee = place.find(callee_name(place.statement))
                if isinstance(callee, Function) and not callee.is_prototype:
                    yield callee

    def _trace(self, function: Function) -> list[Evidence] | None:
        if not function.parameters:
            return []
        try:
            flow = ControlFlow(function)
        except ParseError:
            raise
        except ValueError:  # a branch leads nowhere, which is for ptxas to report
            return None
        return Tracer(function, self._scope, self._pointer_size, self._evidence.get).evidence(flow)

    def _verdict(self, parameter: Parameter, evidence: Evidence) -> ParameterUse:
        if clues.PIECE_OF_ADDRESS in evidence.possible:
            return ParameterUse(parameter.name, None, clues.WRITTEN in evidence.possible)
        is_wide = not 0 < (parameter.size or 0) < self._pointer_size
        if is_scalar(parameter):
            if float_type := _float_type(parameter, evidence):
                return ParameterUse(parameter.name, "float", False, float_type)
            kind = _integer_or_pointer(parameter, evidence, is_wide)
        else:
            kind = None
        may_write = is_wide and kind != "integer" and clues.WRITTEN in evidence.possible
        return ParameterUse(parameter.name, kind, may_write)


def _is_proved(clue: str, evidence: Evidence) -> bool:
    """Whether a clue is certain, or is possible and every use of the parameter gives a clue.

    The second case is for `x = flag ? a : *p`, where no use of `x` is certainly a use of `a`.
    """
    return clue in (evidence.certain if clues.BITS in evidence.possible else evidence.possible)


def _floats_among(evidence: Evidence) -> set[str]:
    types = (clue.removeprefix(clues.MOVED_AS) for clue in evidence.possible)
    return set(filter(clues.is_float, types))


def _float_type(parameter: Parameter, evidence: Evidence) -> str | None:
    """The parameter's floating-point type, if every clue and its declaration agree on one."""
    types = _floats_among(evidence)
    is_declared_otherwise = clues.is_integer(parameter.type[1:]) or parameter.pointee
    if len(types) != 1 or evidence.possible & _NOT_FOR_FLOATS or is_declared_otherwise:
        return None
    (type,) = types
    # An integer's bits are often stored among floats, as in the fourth part of a float4.
    is_moved = clues.MOVED_AS + type in evidence.certain and clues.RECAST not in evidence.possible
    is_proved = _is_proved(type, evidence) or is_moved
    return type if is_proved and _FLOATS.get(type) == parameter.size else None


def _integer_or_pointer(parameter: Parameter, evidence: Evidence, is_wide: bool) -> str | None:
    if _floats_among(evidence) or clues.is_float(parameter.type[1:]):
        return None
    if is_wide and clues.ADDRESS in evidence.certain:
        return "pointer"
    if parameter.pointee or (is_wide and clues.ADDRESS in evidence.possible):
        return None
    proofs = {clues.INTEGER} if is_wide else {clues.INTEGER, clues.ARITHMETIC}
    return "integer" if any(_is_proved(clue, evidence) for clue in proofs) else None
