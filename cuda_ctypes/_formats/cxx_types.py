"""The C++ types of kernels' parameters and of globals, as plain data.

They come from the compiler's DWARF (`dwarf_types`) or from a mangled name (`signatures`), and
travel with the code as text (`type_table`). Typedefs are resolved, and no type contains itself.
"""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

# The kinds of number, by the names that a Buffer's elements have, and their sizes.
NUMBERS = {f"{sign}int{8 * size}": size for sign in ("", "u") for size in (1, 2, 4, 8, 16)}
NUMBERS.update(bool=1, float16=2, bfloat16=2, float32=4, float64=8, complex64=8, complex128=16)
NUMBERS.update(float8_e4m3fn=1, float8_e5m2=1)
INTEGERS = (*(kind for kind in NUMBERS if "int" in kind), "bool", "integer", "enum")
KINDS = (*NUMBERS, "integer", "enum", "pointer", "array", "struct", "union", "opaque", "unknown")
POINTER_SIZE = 8


class CxxType:
    """`name` is spelt as c++filt would, without the type's own `const`. Sizes are in bytes.

    | `kind`            | Meaning |
    | one of `NUMBERS`  | also CUDA's structs that are one number, such as `__half` |
    | "integer"         | `char`, whose sign is the host's, or an enum that has negative members |
    | "enum"            | an enum that has no negative members |
    | "pointer"         | to `target`, which is const if `to_const` |
    | "array"           | of `size // target.size` times `target` |
    | "struct", "union" | of `fields`, with those of its bases first |
    | "opaque"          | `void`, a function, or a struct or an enum whose insides are not known |
    | "unknown"         | any type at all, such as `typename T::type` in a mangled name |

    `alignment` is what is known to be needed: DWARF does not record an `alignas`.
    """

    __slots__ = ("alignment", "fields", "kind", "name", "size", "target", "to_const")

    def __init__(
        self,
        kind: str,
        name: str,
        size: int,
        alignment: int = 1,
        target: CxxType | None = None,
        to_const: bool = False,
        fields: Sequence[Field] = (),
    ) -> None:
        self.kind, self.name, self.size, self.alignment = kind, name, size, alignment
        self.target, self.to_const, self.fields = target, to_const, tuple(fields)

    @property
    def length(self) -> int:
        """How many elements an array has."""
        return self.size // self.target.size if self.target and self.target.size else 0

    def __repr__(self) -> str:
        return f"<CxxType {self.name}: {self.kind} of {self.size} bytes>"


class Field:
    """A member of a struct, or a parameter. Its `name` is empty if the source gives none.

    A bit-field has `bits`: its first bit, counted from the lowest at `offset`, and its width.
    """

    __slots__ = ("bits", "name", "offset", "type")

    def __init__(
        self, name: str, type: CxxType, offset: int = 0, bits: tuple[int, int] | None = None
    ) -> None:
        self.name, self.type, self.offset, self.bits = name, type, offset, bits

    def __str__(self) -> str:
        return f"{self.type.name} {self.name}".rstrip()


class KernelTypes:
    """`name` has its scopes and template arguments. `str()` adds the parameters' types."""

    __slots__ = ("name", "parameters")

    def __init__(self, name: str, parameters: Sequence[Field]) -> None:
        self.name, self.parameters = name, tuple(parameters)

    def __str__(self) -> str:
        return f"{self.name}({', '.join(each.type.name for each in self.parameters)})"


def number(kind: str, name: str) -> CxxType:
    return CxxType(kind, name, NUMBERS[kind], NUMBERS[kind])


def pointer(name: str, target: CxxType, to_const: bool) -> CxxType:
    return CxxType("pointer", name, POINTER_SIZE, POINTER_SIZE, target, to_const)


def was_edited(kind: CxxType, declared: str) -> bool:
    """Whether the PTX type `declared`, such as "s32", contradicts the recorded C++ type."""
    while kind.kind == "array" and kind.target:
        kind = kind.target
    if kind.kind in ("float32", "float64"):
        return declared[0] in "su" or (declared[0] == "f" and declared[1:] != kind.kind[-2:])
    return kind.kind in (*INTEGERS, "pointer") and declared[0] == "f"


def structure_of(kind: CxxType) -> object:
    """A value that can be hashed, and is equal for types that are laid out and named alike."""
    fields = tuple((f.name, f.offset, f.bits, structure_of(f.type)) for f in kind.fields)
    return kind.kind, kind.size, kind.to_const, kind.target and structure_of(kind.target), fields


def uniform_elements(whole: CxxType) -> tuple[CxxType, tuple[int, ...]] | None:
    """The element and the shape of a type that is one kind of scalar throughout, with no gap.

    `float4[3]` is `float` in the shape (3, 4).
    """
    if whole.kind == "array" and whole.target:
        parts, count = [whole.target], whole.length
    elif whole.kind == "struct":
        parts, count = [each.type for each in whole.fields], len(whole.fields)
        if any(each.bits for each in whole.fields) or sum(p.size for p in parts) != whole.size:
            return None
    else:
        return None if whole.kind in ("union", "opaque", "unknown") else (whole, ())
    found = [uniform_elements(part) for part in dict.fromkeys(parts)]
    if not found or not (first := found[0]):
        return None
    if any(
        not each or (each[0].kind, each[0].size) != (first[0].kind, first[0].size) for each in found
    ):
        return None
    if len({each[1] for each in found if each}) > 1:
        return first[0], (whole.size // first[0].size,)
    is_wrapper = whole.kind == "struct" and count == 1
    return first if is_wrapper else (first[0], (count, *first[1]))
