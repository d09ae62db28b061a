"""What an instruction's opcode and types show of the values that it is given.

Compilers move floats with integer types, and pick them apart with bitwise operations. So neither
shows that a value is an integer. Arithmetic does show its operands' type.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from .._nodes.base import Operand
from .._nodes.expressions import Integer
from .opcodes import behaviour_of

# A clue is a str. For floating-point arithmetic it is the type, such as "f32". The others are:
INTEGER = "integer"  # arithmetic that makes no sense for an address
ARITHMETIC = "arithmetic"  # arithmetic that suits both integers and addresses
ADDRESS = "address"  # used as a global or generic address
ANY_ADDRESS = "any address"  # used as an address in another state space
BITS = "bits"  # any use that gives no other clue
WRITTEN = "written"  # memory is written there, or the value goes where we cannot follow it
PIECE_OF_ADDRESS = "piece of an address"  # an address is computed from it, and from no pointer
LOADED_AS_INTEGER = "loaded as an integer"
RECAST = "recast"  # moved as bits, which is how a compiler changes a value's type
MOVED_AS = "moved as "  # a prefix: "moved as f32" is a load, store or move with that type

_TYPE = re.compile(r"([bsuf]|bf|tf)(\d+)(?:x(\d))?|u?e\dm\d(?:x\d)?")
_SPACES = frozenset({"const", "global", "local", "param", "shared"})
_COMPARING = frozenset({"set", "setp"})
_SIGN_TESTS = {0: ("lt", "ge"), -1: ("gt", "le")}
_FLOAT_ARITHMETIC = frozenset(
    "abs add copysign cos div ex2 fma lg2 mad max min mul neg rcp rsqrt set setp sin sqrt sub "  # noqa: SIM905
    "tanh testp".split()
)
_INTEGER_ARITHMETIC = frozenset(
    "abs add addc div mad mad24 madc max min mul mul24 neg rem sad set setp sub subc".split()  # noqa: SIM905
)
_READING_MEMORY = re.compile(
    r"(ld|ldu|ldmatrix|prefetchu?|tex|tld4|txq|suld|suq|applypriority|createpolicy|fence"
    r"|wmma\.load|multimem\.ld_reduce|cp\.async\.bulk\.prefetch)\b"
)
_TAKING_POINTERS = frozenset(
    {"atom", "cp", "ld", "ldu", "multimem", "prefetch", "red", "st", "wmma"}
)


class Form(NamedTuple):
    """A mnemonic, taken apart. `type` is the last of its `types`, and `size` is that type's."""

    opcode: str
    words: frozenset[str]
    types: tuple[str, ...]
    type: str
    size: int
    spaces: tuple[str, ...]
    is_known: bool
    is_vector: bool
    only_reads: bool


@lru_cache(maxsize=4096)
def form_of(mnemonic: str) -> Form:
    opcode, *words = [word.partition("::")[0] for word in mnemonic.split(".")]
    types = tuple(word for word in words if _TYPE.fullmatch(word))
    last = types[-1] if types else ""
    return Form(
        opcode=opcode,
        words=frozenset(words),
        types=types,
        type=last,
        size=size_of(last),
        spaces=tuple(word for word in words if word in _SPACES),
        is_known=behaviour_of(mnemonic) is not None,
        is_vector=not {"v2", "v4", "v8"}.isdisjoint(words),
        only_reads=bool(_READING_MEMORY.match(mnemonic)),
    )


def size_of(type: str) -> int:
    """A type's size in bytes. Floats of 8 bits or fewer count as 4, their largest packed group."""
    match = _TYPE.fullmatch(type)
    if not match:
        return 0
    return int(match[2]) * int(match[3] or 1) // 8 if match[2] else 4


def is_float(clue: str) -> bool:
    return bool(_TYPE.fullmatch(clue)) and not is_integer(clue) and not re.match(r"b\d", clue)


def is_integer(type: str) -> bool:
    return type[:1] in ("s", "u") and type[1:].isdigit()


def gives_float(form: Form) -> bool:
    is_arithmetic = form.opcode == "cvt" or form.opcode in _FLOAT_ARITHMETIC - _COMPARING
    return is_arithmetic and bool(form.types) and is_float(form.types[0])


def is_zero_extension(form: Form) -> bool:
    """Whether it is a `cvt` that adds zero bits. Compilers widen a float's bits in this way too."""
    is_unsigned = len(form.types) == 2 and all(each[0] == "u" for each in form.types)
    is_plain = form.opcode == "cvt" and is_unsigned and all(map(is_integer, form.types))
    return is_plain and size_of(form.types[0]) >= form.size


def is_pointer(form: Form, number: int) -> bool:
    """Whether the instruction's n-th address operand is in global or generic memory."""
    spaces = form.spaces[number : number + 1] if form.opcode == "cp" else form.spaces
    is_generic = not spaces and form.opcode != "cp"
    return form.opcode in _TAKING_POINTERS and (is_generic or spaces == ("global",))


def is_unsigned_order(form: Form) -> bool:
    """Whether it is an unsigned `<` or the like, which may compare integers or addresses."""
    is_order = form.opcode in _COMPARING and form.words.isdisjoint({"eq", "ne"})
    return is_order and form.type.startswith("u")


def stored_clue(form: Form) -> str:
    """The clue about the data of a store or an atomic.

    An atomic `min` or `max` gives none, since those are also used on the bits of floats.
    """
    if form.opcode == "st":
        return MOVED_AS + form.type if is_float(form.type) else BITS
    if form.opcode not in ("atom", "red"):
        return BITS
    if is_float(form.type):
        return form.type
    return BITS if form.words.isdisjoint({"add", "inc", "dec"}) else ARITHMETIC


def operand_clues(form: Form, sources: Sequence[Operand]) -> Sequence[str]:
    """The clues about the first sources of an instruction that does not touch memory.

    The clue about each further source is BITS.
    """
    clues = _clues_by_form(form)
    is_arithmetic = INTEGER in clues or ARITHMETIC in clues
    if is_arithmetic and _may_work_on_a_floats_bits(form, sources):
        return ()
    return clues


@lru_cache(maxsize=4096)
def _clues_by_form(form: Form) -> Sequence[str]:
    opcode, type = form.opcode, form.type
    if opcode == "cvt":
        return _conversion_clues(form) if len(form.types) == 2 else ()
    if opcode == "cvta":
        return [ADDRESS if form.spaces == ("global",) else ANY_ADDRESS]
    if opcode in ("shl", "shr"):
        return [BITS, INTEGER]
    if opcode in ("mov", "selp") and is_float(type):
        return [MOVED_AS + type] * 2
    if opcode in ("mov", "selp"):
        return [RECAST] * 2
    if len(form.types) != 1 + (opcode == "set"):  # in mixed precision, the operands differ
        return ()
    if is_float(type):
        return [type] * 3 if opcode in _FLOAT_ARITHMETIC else ()
    if not (is_integer(type) and opcode in _INTEGER_ARITHMETIC):
        return ()
    # Compilers round an address with a division or `mul.hi`, so those do not prove an integer.
    if opcode in ("mul", "mad") and "hi" not in form.words:
        return [INTEGER, INTEGER, ARITHMETIC]
    if opcode in ("div", "rem"):
        return [ARITHMETIC, INTEGER]
    is_order = opcode in ("min", "max", *_COMPARING) and form.words.isdisjoint({"eq", "ne"})
    return [INTEGER if is_order and type.startswith("s") else ARITHMETIC] * 3


def _conversion_clues(form: Form) -> Sequence[str]:
    target, source = form.types
    if is_float(source):  # an x2 result packs two floats; an operand after those is no float
        return [source] * (2 if source == "f32" and target.endswith("x2") else 1)
    if not is_integer(source):
        return ()
    if is_float(target):
        return [INTEGER]
    return [ARITHMETIC] if source.startswith("s") and size_of(target) > form.size else ()


def _may_work_on_a_floats_bits(form: Form, sources: Sequence[Operand]) -> bool:
    """Whether integer arithmetic tests a sign, or changes a float's exponent as `logf` does."""
    lowest_exponent = 2**7 if form.size < 4 else 2**23
    for operand in sources:
        if isinstance(operand, Integer) and isinstance(operand.value, int):
            if abs(operand.value) >= lowest_exponent:
                return True
            if not form.words.isdisjoint(_SIGN_TESTS.get(operand.value, ())):
                return True
    return False
