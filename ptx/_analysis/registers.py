"""The registers that an instruction reads and writes."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence

from .._nodes.base import Operand
from .._nodes.kinds import FunctionDeclarationKind as Kind
from .._nodes.operands import Address, ArrayElement, CallList, CompositeAddress, Name, Vector
from .._nodes.statements import Instruction
from .._nodes.variables import Declaration
from .._parser.module import parse_statements
from .mentions import names_in, opcode_of
from .names import Names
from .opcodes import UP_TO_ADDRESS, Behaviour, behaviour_of
from .scopes import usual_spelling

CARRY = "CC.CF"  # the ISA's name for the carry flag, which no register can have
_ELEMENT = re.compile(r".*\.[xyzwrgba]+")
IN_BRACKETS = (Address, ArrayElement, CompositeAddress)


def reads(instruction: Instruction, names: Names | None = None) -> frozenset[str]:
    """The names of the registers that the instruction may read, its guard's included.

    A register need not start with `%`, so a variable's name counts too, unless `names` is given to
    tell them apart. The carry flag is "CC.CF". An unknown opcode reads all that it names.
    """
    behaviour = _behaviour(instruction)
    results, sources = _results_and_sources(instruction, behaviour)
    found = set(names_in([instruction.guard, *sources, *_partly_kept(results)]))
    if behaviour is None or behaviour.accumulates:
        found.update(names_in(results))
    if behaviour is None or behaviour.reads_carry:
        found.add(CARRY)
    return _registers(found, instruction, names)


def writes(instruction: Instruction, names: Names | None = None) -> frozenset[str]:
    """The names of the registers that the instruction may write. Under a guard it may not.

    Names are as in `reads`. An unknown opcode writes all that its operands name.
    """
    behaviour = _behaviour(instruction)
    found = set(names_in(_results_and_sources(instruction, behaviour)[0]))
    if behaviour and behaviour.writes_carry:
        found.add(CARRY)
    return _registers(found, instruction, names)


def has_side_effects(instruction: Instruction) -> bool:
    """Whether the instruction must stay even if nothing reads the registers that it writes.

    That holds for stores, branches, calls, atomics, barriers, volatile and ordered loads, what
    threads do together, and an unknown opcode.
    """
    behaviour = _behaviour(instruction)
    return behaviour is None or behaviour.has_side_effects


def results_and_sources(instruction: Instruction) -> tuple[Sequence[Operand], Sequence[Operand]]:
    """The written and the read operands, less a jump's target. An unknown opcode writes all."""
    return _results_and_sources(instruction, _behaviour(instruction))


def callee_name(call: Instruction) -> str:
    """The function that is called, or the register that points to it."""
    return next(names_in(o for o in _operand_nodes(call) if not isinstance(o, CallList)), "")


def _behaviour(instruction: Instruction) -> Behaviour | None:
    if not isinstance(instruction, Instruction):
        raise TypeError(f"expected an Instruction, not {type(instruction).__name__}")
    return behaviour_of(instruction.mnemonic)


def _results_and_sources(
    instruction: Instruction, behaviour: Behaviour | None
) -> tuple[Sequence[Operand], Sequence[Operand]]:
    operands = _operand_nodes(instruction)
    if behaviour is None:
        return operands, ()
    opcode = opcode_of(instruction)
    if opcode in ("bra", "brx"):
        return (), operands[:-1]
    if opcode == "call":
        count = int(bool(operands) and isinstance(operands[0], CallList))
        rest = operands[count:]
        is_indirect = len(rest) > 1 and not isinstance(rest[-1], CallList)  # it ends with a label
        return operands[:count], rest[:-1] if is_indirect else rest[1:]
    count = behaviour.results
    if count == UP_TO_ADDRESS:
        count = next((n for n, node in enumerate(operands) if isinstance(node, IN_BRACKETS)), 1)
    return operands[:count], operands[count:]


def _operand_nodes(instruction: Instruction) -> Sequence[Operand]:
    """An instruction that was built by hand may have its operands as text."""
    if all(isinstance(operand, Operand) for operand in instruction.operands):
        return instruction.operands
    (parsed,) = parse_statements(str(instruction))
    assert isinstance(parsed, Instruction)
    return parsed.operands


def _partly_kept(results: Iterable[Operand]) -> Iterator[Operand]:
    """Writing `v.x` keeps the rest of `v`, so the old value still matters."""
    for result in results:
        if isinstance(result, Vector):
            yield from _partly_kept(result.elements)
        elif isinstance(result, (Name, str)) and _ELEMENT.fullmatch(str(result)):
            yield result


def _registers(found: set[str], instruction: Instruction, names: Names | None) -> frozenset[str]:
    if names is None:
        return frozenset(found)
    registers = []
    for name in found:
        node = names.resolve(name, instruction)
        if node is None or (isinstance(node, Declaration) and node.kind == Kind.REG):
            registers.append(usual_spelling(name, node))
    return frozenset(registers)
