"""Line information, debug sections and metadata."""

from __future__ import annotations

from .base import Compound, Deferrable, Operand, Statement
from .declaring import NEW_LIST
from .kinds import FunctionDeclarationKind
from .operands import Tagged
from .printing import INDENT, commas, literal, words, write_braced


class File(Statement):
    """A source file that line information refers to: `.file 1 "kernel.cu", timestamp, size`.

    A `Loc` names the file at `path` by its `index`. `timestamp` and `size` may be None.
    """

    kind = FunctionDeclarationKind.FILE
    index: int
    path: str
    timestamp: int | None = None
    size: int | None = None

    def __str__(self) -> str:
        facts = [fact for fact in (self.path, self.timestamp, self.size) if fact is not None]
        return f"{self.kind} {self.index} {commas(map(literal, facts))}"


class Loc(Statement):
    """A place in the source that was compiled: `.loc 1 20 5`.

    Those are `file`, which is a `File`'s index, `source_line` and `source_column`. Inlined code
    also has `function_name`, and `inlined_at` as (file, line, column).
    """

    kind = FunctionDeclarationKind.LOC
    file: int
    source_line: int
    source_column: int
    function_name: Operand | None = None
    inlined_at: tuple[int, int, int] | None = None

    def __str__(self) -> str:
        text = f"{self.kind} {self.file} {self.source_line} {self.source_column}"
        if self.inlined_at is None:
            return text
        return f"{text}, function_name {self.function_name}, inlined_at {words(*self.inlined_at)}"


class IntermediateLoc(Loc):
    """`.loc_intermediate 2 7 1`, a place in an intermediate language."""

    kind = FunctionDeclarationKind.LOC_INTERMEDIATE


class Section(Deferrable):
    """A debug section, `.section .debug_info { ... }`, with labels and `Data` in its `body`.

    `name` has its dot.
    """

    kind = FunctionDeclarationKind.SECTION
    name: str
    body: list[Statement] = NEW_LIST

    def _write(self, lines: list[str], indent: str) -> None:
        lines.append(f"{indent}{self.kind} {self.name}")
        write_braced(self.body, lines, indent)


class Data(Statement):
    """`values` of one `type` in a section: `.b8 1, 17` or `.b32 .debug_loc+4`."""

    type: str
    values: tuple[Operand, ...]

    def __str__(self) -> str:
        return f"{self.type} {commas(self.values)}"


class DwarfData(Data):
    """`@@DWARF .byte 0x01, 0x11`, the form of `Data` in old PTX."""

    kind = FunctionDeclarationKind.DWARF

    def __str__(self) -> str:
        return f"{self.kind} {super().__str__()}"


class DwarfSection(Statement):
    """The start of a debug section in old PTX: `@@DWARF .section .debug_info, "", @progbits`.

    It has a `name` and quoted `flags`, and the `DwarfData` after it fill it.
    """

    kind = FunctionDeclarationKind.DWARF
    name: str
    flags: str = ""

    def __str__(self) -> str:
        return f"{self.kind} .section {self.name}, {literal(self.flags)}, @progbits"


class Container(Compound):
    """`.metadata_section { ... }` or `.nv_intermediate_source_section { ... }`.

    `kind` tells which. The `body` holds such nodes as `Metadata` and `CodeBlock`.
    """

    kind: FunctionDeclarationKind
    body: list[Statement] = NEW_LIST

    def _write(self, lines: list[str], indent: str) -> None:
        lines.append(f"{indent}{self.kind}")
        write_braced(self.body, lines, indent)


class Metadata(Statement):
    """The `index`, `name` and `values` of a metadata entry: `.metadata 0 {"name", .b32 1}`."""

    kind = FunctionDeclarationKind.METADATA
    index: int
    name: str
    values: tuple[Tagged, ...]

    def __str__(self) -> str:
        return f"{self.kind} {self.index} {{{literal(self.name)}, {commas(self.values)}}}"


class CodeBlock(Compound):
    """Embedded `source` in another language: whole lines, each with its line end.

    `ir_name` names the language, and `file` is the index of a `File`.
    """

    kind = FunctionDeclarationKind.CODE_BLOCK
    ir_name: str
    file: int
    source: str

    def _write(self, lines: list[str], indent: str) -> None:
        inner = indent + INDENT
        lines += [
            f"{indent}{self.kind}",
            indent + "{",
            f"{inner}.ir_name: {literal(self.ir_name)}",
            f"{inner}.sourceFileName: {self.file}",
            f"{inner}.source_begin\n{self.source}{inner}.source_end",
            indent + "}",
        ]
