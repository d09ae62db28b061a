"""What a mangled name tells: its declaration as text, and a kernel's parameter types."""

from __future__ import annotations

import sys

from .cuda_types import cuda_type
from .cxx_parser import UnreadableError, parse, tag_of
from .cxx_printer import Printer, Scope
from .cxx_types import NUMBERS, CxxType, Field, KernelTypes, number, pointer

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from .cxx_parser import Node

# Windows compiles a `long` of 4 bytes, and also loads code that Linux compiled with one of 8.
_IS_LONG_KNOWN = sys.platform != "win32"
_WIDTHS = {"short": 16, "int": 32, "long long": 64, "__int128": 128}
_NUMBERS = {name: f"int{bits}" for name, bits in _WIDTHS.items()}
_NUMBERS |= {f"unsigned {name}": f"uint{bits}" for name, bits in _WIDTHS.items()}
_NUMBERS |= {"signed char": "int8", "unsigned char": "uint8", "bool": "bool"}
_NUMBERS |= {"char8_t": "uint8", "char16_t": "uint16", "char32_t": "uint32"}
_NUMBERS |= {"half": "float16", "_Float16": "float16", "float": "float32", "double": "float64"}
_NAMES = ("identifier", "nested", "template", "local", "tagged")
_NUMBAS_STAR = "_2a"  # Numba mangles `float32*` as the name `float32_2a`
# A caller whose stack is nearly full gets a RecursionError from an ordinary name.
_FAILURES = (UnreadableError, RecursionError)


def read_signature(symbol: str, sizes: Sequence[int] | None = None) -> KernelTypes | None:
    """A kernel's types, which lack the names of parameters and the fields of structs.

    `sizes` are the parameters' sizes in the code, used where a type's name does not tell its size.
    The result is None if the symbol is no mangled function, or `sizes` has the wrong length.
    """
    try:
        node, printer = parse(symbol), Printer()
        if tag_of(node) != "function":
            return None
        spelt = list(printer.expand(node[2][2], Scope().inside(node[1])))
        if any(tag_of(printer.resolve(*each)[0]) in ("pack", "expansion") for each in spelt):
            return None  # one entry stands for an unknown number of parameters
        if sizes is not None and len(sizes) != len(spelt):
            return None
        pairs = zip(spelt, sizes or [0] * len(spelt))
        parameters = [Field("", _type(printer, *each, size)) for each, size in pairs]
        return KernelTypes(printer.text(node[1], Scope()), parameters)
    except _FAILURES:
        return None


def is_spelt_in_full(symbol: str, typedefs: bool = True) -> bool:
    """Whether the symbol tells all about the parameters' types, so that DWARF adds only names.

    Only a typedef tells a texture from a surface, as both are `unsigned long long`. So a
    parameter of that type makes the answer False, unless `typedefs` is false.
    """

    def is_known(each: CxxType) -> bool:
        if each.target:
            return is_known(each.target)
        return each.kind not in ("opaque", "unknown") or each.name == "void"

    if not (kernel := read_signature(symbol)):
        return False
    types = [each.type for each in kernel.parameters]
    may_be_surface = any(each.name == "unsigned long long" for each in types)
    return all(map(is_known, types)) and not (typedefs and may_be_surface)


def demangle(symbol: str) -> str:
    """The C++ declaration that a symbol stands for, as c++filt spells it.

    A symbol that is not mangled, or that cannot be read, comes back as it is.
    """
    if not isinstance(symbol, str):
        raise TypeError(f"symbol must be a str, not {type(symbol).__name__}")
    try:
        return Printer().text(parse(symbol), Scope())
    except _FAILURES:
        return symbol


demangle.__module__ = __name__.removesuffix("._formats.signatures")


def lasting_name(symbol: str) -> str:
    """A name for the symbol that stays the same from one compilation to the next.

    The symbol of something in an unnamed namespace has a random number in it.
    """
    if "_GLOBAL__N" not in symbol and "_INTERNAL_" not in symbol:
        return symbol
    scopes = demangle(symbol).split("::")
    return "::".join(scope.partition("_INTERNAL_")[0] for scope in scopes)


def _type(printer: Printer, node: Node, scope: Scope, size: int = 0) -> CxxType:
    node, scope, _ = printer.unqualified(node, scope)
    name, tag = printer.text(node, scope), tag_of(node)
    if tag == "builtin":
        return _builtin(name, size)
    if tag == "pointer" and node[2] == "*":
        return pointer(name, _type(printer, node[1], scope), _is_const(printer, node[1], scope))
    if tag not in _NAMES or _may_be_alias(printer, node):
        return CxxType("unknown", name, size)
    if name.endswith(_NUMBAS_STAR):
        element = name.removesuffix(_NUMBAS_STAR)
        target = number(element, element) if element in NUMBERS else CxxType("opaque", element, 0)
        return pointer(f"{element}*", target, True)  # Numba cannot say which ones are only read
    known = (
        cuda_type(name) if _IS_LONG_KNOWN or "long" not in name.replace("longlong", "") else None
    )
    return known if known and size in (0, known.size) else CxxType("opaque", name, size)


def _builtin(name: str, size: int) -> CxxType:
    if name == "void":
        return CxxType("opaque", name, 0)
    if name == "char":
        return CxxType("integer", name, 1)
    kind = _NUMBERS.get(name, "")
    if name in ("long", "unsigned long"):
        kind = f"{'int' if name == 'long' else 'uint'}{64 if _IS_LONG_KNOWN else 8 * size}"
    return number(kind, name) if kind in NUMBERS else CxxType("unknown", name, size)


def _is_const(printer: Printer, node: Node, scope: Scope) -> bool:
    """An array is const if its elements are."""
    node, scope, qualifiers = printer.unqualified(node, scope)
    return "const" in qualifiers or (tag_of(node) == "array" and _is_const(printer, node[1], scope))


def _may_be_alias(printer: Printer, name: Node) -> bool:
    """`typename T::type` is mangled as it was written, and so may be any type at all."""
    template = name[1] if tag_of(name) == "template" else name
    if tag_of(template) == "nested":
        return next(printer.parameters_in(template[1]), None) is not None
    return tag_of(template) == "parameter"
