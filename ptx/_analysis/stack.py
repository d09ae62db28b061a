"""The parts of a function's stack that can be followed as if they were registers.

Without optimization, LLVM keeps each variable in a `.local` array, and loads it for each use:

    mov.b64 %SPL, __local_depot0;  cvta.local.u64 %SP, %SPL;  st.b32 [%SP+8], %r1;

If the array's address is used in no other way, nothing else can reach those bytes.
"""

from __future__ import annotations

from collections import Counter, defaultdict

from .._nodes.base import Statement
from .._nodes.expressions import Integer
from .._nodes.kinds import FunctionDeclarationKind as Kind
from .._nodes.operands import Address, Name
from .._nodes.statements import Instruction
from .._nodes.variables import Variable
from .clues import form_of
from .mentions import names_used_by
from .scopes import Binding, Place

_Bytes = tuple[int, int]  # an offset and a size


def stack_slots(places: list[Place]) -> dict[Statement, Binding]:
    """For each load and store of a stack variable, a made-up register that stands for it."""
    nodes = [place.statement for place in places]
    own = {node for node in nodes if isinstance(node, Variable) and node.vector == 1}
    starts = {Binding(n.name, n): n for n in own if n.kind is Kind.LOCAL and n.count is None}
    if not starts:
        return {}
    understood: Counter[Binding] = Counter()  # each name's uses in a plain copy, load or store
    accesses: defaultdict[Variable, dict[Statement, _Bytes]] = defaultdict(dict)
    for place in places:
        if copy := _copy_of_address(place):
            target, source = copy
            is_register = target.declaration in own and target not in starts
            if source in starts and is_register:
                starts[target] = starts[source]
                understood.update(copy)
        elif (access := _access(place)) and access[0] in starts:
            accesses[starts[access[0]]][place.statement] = access[1]
            understood[access[0]] += 1
    mentions = Counter(p.bind(name) for p in places for name in names_used_by(p.statement))
    escaped = {array for name, array in starts.items() if mentions[name] != understood[name]}
    slots: dict[Statement, Binding] = {}
    for array in accesses.keys() - escaped:
        registers = {part: _register(part) for part in _apart(set(accesses[array].values()))}
        slots.update(
            (n, registers[part]) for n, part in accesses[array].items() if part in registers
        )
    return slots


def _copy_of_address(place: Place) -> tuple[Binding, Binding] | None:
    node = place.statement
    if isinstance(node, Instruction) and not node.guard and len(node.operands) == 2:
        form, (target, source) = form_of(node.mnemonic), node.operands
        is_copy = form.opcode == "mov" or (form.opcode == "cvta" and form.spaces == ("local",))
        if is_copy and isinstance(target, Name) and isinstance(source, Name):
            return place.bind(target.name), place.bind(source.name)
    return None


def _access(place: Place) -> tuple[Binding, _Bytes] | None:
    """The name and the bytes that a load or a store reaches, if the offset is a constant."""
    node = place.statement
    if not (isinstance(node, Instruction) and len(node.operands) == 2):
        return None
    form = form_of(node.mnemonic)
    address = node.operands[form.opcode == "ld"]
    if not (form.opcode in ("ld", "st") and form.size and isinstance(address, Address)):
        return None
    offset = address.offset or Integer(0)
    if form.is_vector or not (isinstance(address.base, Name) and isinstance(offset, Integer)):
        return None
    return place.bind(address.base.name), (offset.value, form.size)


def _apart(parts: set[_Bytes]) -> list[_Bytes]:
    """The parts that overlap no other. The members of a union, for example, do overlap."""
    uses = Counter(at for offset, size in parts for at in range(offset, offset + size))
    return [part for part in parts if all(uses[part[0] + n] == 1 for n in range(part[1]))]


def _register(part: _Bytes) -> Binding:
    return Binding("%slot", Variable(Kind.REG, f".b{8 * part[1]}", "%slot"))
