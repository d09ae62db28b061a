"""Types as one line of ASCII, which travels inside the code and so survives a file or a link.

    // cuda-ctypes types 1 t|float32|float|4|4||;k|f|f|a|0; 5f3a09c1 end of cuda-ctypes types

The line is a comment after PTX, follows the last byte of a cubin, where the driver does not look,
and is a device variable in LTO IR. Code may hold several. After the version come rows that end
with `;`, and the CRC-32 of version and rows. A row's cells are parted by `|`, and have `%XX` for
a byte that would be in the way. A type is referred to by the number of its row, an earlier one.

| Row | Cells |
| `t` | a `CxxType`: kind, name, size, alignment, target, `c` for const; for each field its name, |
|     | type, offset, first bit and width |
| `k` | a kernel: symbol and name; for each parameter its name and type |
| `g` | a global: symbol and type. `static ` stands before a symbol that other files cannot see |
| `n` | an expression of `names=`, and its symbol |
| `x` | why the compiler could not tell the types |

Users keep such files, so version 1 must stay readable. Loading checks the CRCs, and a row is
parsed only when it is asked for.
"""

from __future__ import annotations

from binascii import crc32

from .cxx_types import (
    INTEGERS,
    KINDS,
    NUMBERS,
    POINTER_SIZE,
    CxxType,
    Field,
    KernelTypes,
    structure_of,
)
from .regions import to_name

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping
    from typing import TypeVar

    _T = TypeVar("_T")
    _Code = TypeVar("_Code", str, bytes)

VERSION = 1
VARIABLE = "__cuda_ctypes_types"  # holds the line in LTO IR; the linker adds to its name
STATIC = "static "
_START, _END = b"// cuda-ctypes types ", b" end of cuda-ctypes types"
_PLAIN = frozenset(range(0x20, 0x7F)) - set(b'|;%"\\?/')  # safe in a C++ string literal too
_MOST_LEVELS = 100


class TypeTable:
    """The types that code carries. `names` has the symbols of expressions such as "axpy<real>".

    `failure` says why types are missing, if they are. Damage is a ValueError.
    """

    def __init__(self, code: bytes = b"") -> None:
        self.lines: list[str] = []
        self.names: dict[str, str] = {}
        self.failure = ""
        self._places: dict[str, dict[str, list[tuple[_Rows, int]]]] = {"k": {}, "g": {}}
        start = code.find(_START)
        while start >= 0:
            end = code.find(_END, start)
            if end < 0:
                raise _damaged("they have no end")
            self._add(code[start + len(_START) : end])
            start = code.find(_START, end)
        if code.count(_END) != len(self.lines):
            raise _damaged("they have no start")

    def _add(self, inside: bytes) -> None:
        summed, _, checksum = inside.rpartition(b" ")
        if checksum != b"%08x" % crc32(summed) or not summed.isascii():
            raise _damaged("their checksum is wrong")
        version, _, body = summed.decode().partition(" ")
        if version != str(VERSION):
            raise ValueError(
                f"the code's types are in format {to_name(version[:20].encode())}, and this "
                f"cuda-ctypes reads format {VERSION}: install a newer one"
            )
        self.lines.append((_START + inside + _END).decode())
        rows = _Rows(body.split(";")[:-1])
        for index, row in enumerate(rows.texts):
            if row[:2] in ("k|", "g|"):
                symbol = _text(row.split("|", 2)[1])
                self._places[row[0]].setdefault(symbol, []).append((rows, index))
            elif row[:2] == "n|" and row.count("|") == 2:
                _, expression, symbol = map(_text, row.split("|"))
                self.names[expression] = symbol
            elif row[:2] == "x|":
                self.failure = _text(row[2:])
            elif row[:2] != "t|":
                raise _damaged(f"row {index} is of no known kind")

    def kernel(self, symbol: str) -> KernelTypes | None:
        """A kernel's types. If linked files disagree: types with an "unknown" in them, or None."""
        found = self._find("k", symbol, _Rows.kernel)
        shapes = (tuple(structure_of(p.type) for p in each.parameters) for each in found)
        if len(found) == 1 or len(set(shapes)) == 1:
            return found[-1]
        unsure = (each for each in found if any(p.type.kind == "unknown" for p in each.parameters))
        return next(unsure, None)

    def variable(self, symbol: str) -> CxxType | None:
        """A variable's type. If linked files have a global and a `static`, the global wins."""
        find, parse = self._find, _Rows.variable
        found = find("g", symbol, parse) or find("g", symbol, parse, STATIC)
        return found[0] if len(set(map(structure_of, found))) == 1 else None

    def _find(
        self, letter: str, symbol: str, parse: Callable[[_Rows, int], _T], prefix: str = ""
    ) -> list[_T]:
        places = self._places[letter]
        if places and prefix + symbol not in places and symbol.startswith("_Z"):
            from .signatures import lasting_name  # the C++ parser is slow to import

            symbol = lasting_name(symbol)  # LTO IR's types are written before its symbols are known
        try:
            return [parse(rows, index) for rows, index in places.get(prefix + symbol, ())]
        except ValueError as error:
            raise _damaged(f"{error}, for {symbol}") from None


class _Rows:
    def __init__(self, texts: list[str]) -> None:
        self.texts = texts
        self._types: dict[int, tuple[CxxType, int]] = {}  # with how deep each is nested

    def kernel(self, index: int) -> KernelTypes:
        _, _, name, *cells = self.texts[index].split("|")
        pairs = _groups(cells, 2)
        return KernelTypes(_text(name), [Field(_text(n), self._type(t, index)) for n, t in pairs])

    def variable(self, index: int) -> CxxType:
        _, _, reference = self.texts[index].split("|")
        return self._type(reference, index)

    def _type(self, reference: str, user: int, level: int = 0) -> CxxType:
        index = _number(reference)
        if index >= user or not self.texts[index].startswith("t|"):
            raise ValueError(f"row {index} is no earlier type")
        if index not in self._types and level < _MOST_LEVELS:
            self._types[index] = self._parse_type(index, level + 1)
        if index not in self._types or level + self._types[index][1] > _MOST_LEVELS:
            raise ValueError(f"a type is nested more than {_MOST_LEVELS} deep")
        return self._types[index][0]

    def _parse_type(self, index: int, level: int) -> tuple[CxxType, int]:
        _, kind, name, size, alignment, target, const, *cells = self.texts[index].split("|")
        groups, fields = _groups(cells, 5), []
        for label, reference, offset, first, width in groups:
            bits = (_number(first), _number(width)) if width else None
            member = self._type(reference, index, level)
            fields.append(Field(_text(label), member, _number(offset), bits))
        pointee = self._type(target, index, level) if target else None
        sizes = _number(size), _number(alignment)
        parsed = CxxType(kind, _text(name), *sizes, pointee, const == "c", fields)
        if not _is_sound(parsed):
            raise ValueError(f"the type in row {index} contradicts itself")
        parts = filter(None, [target, *(group[1] for group in groups)])
        return parsed, 1 + max((self._types[int(part)][1] for part in parts), default=0)


def _is_sound(each: CxxType) -> bool:
    kind, size, target = each.kind, each.size, each.target
    if kind not in KINDS or each.alignment not in [1 << n for n in range(32)]:
        return False
    if (target is not None) != (kind in ("pointer", "array")):
        return False
    if kind in ("struct", "union"):
        return all(_lies_within(field, size) for field in each.fields)
    if kind == "array" and target:
        return not each.fields and each.length * target.size == size
    sizes = {"pointer": [POINTER_SIZE], "integer": [1, 2, 4, 8, 16], "enum": [1, 2, 4, 8, 16]}
    return not each.fields and size in sizes.get(kind, [NUMBERS.get(kind, size)])


def _lies_within(field: Field, size: int) -> bool:
    if not field.bits:
        return field.offset + field.type.size <= size
    is_integer = field.type.kind in INTEGERS
    return is_integer and field.bits[1] > 0 and 8 * field.offset + sum(field.bits) <= 8 * size


def _groups(cells: list[str], size: int) -> list[list[str]]:
    return [cells[at : at + size] for at in range(0, len(cells), size)]


def _number(cell: str) -> int:
    if not cell.isdecimal() or len(cell) > 18:
        raise ValueError("a number is missing")
    return int(cell)


def _text(cell: str) -> str:
    if "%" not in cell and cell.isprintable():
        return cell
    first, *rest = cell.split("%")
    return to_name(first.encode() + b"".join(bytes.fromhex(p[:2]) + p[2:].encode() for p in rest))


def _damaged(fault: str) -> ValueError:
    return ValueError(f"the types that the code carries are cut short or damaged: {fault}")


def to_line(
    kernels: Mapping[str, KernelTypes] | None = None,
    variables: Mapping[str, CxxType] | None = None,
    names: Mapping[str, str] | None = None,
    failure: str = "",
) -> str:
    """The line that `TypeTable` reads. It is empty if there is nothing to say."""
    rows: dict[str, int] = {}
    written: dict[CxxType, int] = {}

    def add(*cells: object) -> int:
        return rows.setdefault("|".join(_escaped(str(cell)) for cell in cells), len(rows))

    def add_type(each: CxxType) -> int:
        if each not in written:
            head = each.kind, each.name, each.size, each.alignment
            cells: list[object] = [
                add_type(each.target) if each.target else "",
                "c" * each.to_const,
            ]
            for field in each.fields:
                cells += [field.name, add_type(field.type), field.offset, *(field.bits or ("", ""))]
            written[each] = add("t", *head, *cells)
        return written[each]

    for symbol, kernel in (kernels or {}).items():
        pairs = [(each.name, add_type(each.type)) for each in kernel.parameters]
        add("k", symbol, kernel.name, *(cell for pair in pairs for cell in pair))
    for symbol, variable in (variables or {}).items():
        add("g", symbol, add_type(variable))
    for expression, symbol in (names or {}).items():
        add("n", expression, symbol)
    if failure:
        add("x", failure)
    summed = f"{VERSION} {''.join(f'{row};' for row in rows)}".encode()
    return (b"%s%s %08x%s" % (_START, summed, crc32(summed), _END)).decode() if rows else ""


def _escaped(text: str) -> str:
    text = text.replace("cuda-ctypes", "cuda\0ctypes")  # so that no name can end the line
    data = text.encode(errors="replace")
    if _PLAIN.issuperset(data):
        return text
    return "".join(chr(byte) if byte in _PLAIN else f"%{byte or 0x2D:02x}" for byte in data)


def with_lines(code: _Code, lines: list[str]) -> _Code:
    """PTX or a cubin that carries these lines too."""
    tail = "".join(f"\n{line}\n" for line in dict.fromkeys(lines) if line)
    return code + tail if isinstance(code, str) else code + tail.encode()
