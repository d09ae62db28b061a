"""What a parameter's type and name give away."""

import re
from dataclasses import dataclass
from enum import Enum, auto

from .. import model
from ..primitives import PRIMITIVES


class Shape(Enum):
    INTEGER = auto()
    REAL = auto()
    ENUM = auto()
    HANDLE = auto()
    RECORD = auto()
    VOID_POINTER = auto()
    STRING = auto()  # const char *
    CHARS = auto()  # char *
    CALLBACK = auto()
    POINTER = auto()  # to anything else
    OTHER = auto()


def shape_of(type: model.Type, header: model.Header) -> Shape:
    resolved, declared = header.resolve(type), header.declaration_of(type)
    if header.handle_tag(type):
        return Shape.HANDLE
    if isinstance(resolved, model.Pointer):
        target = header.resolve(resolved.target)
        if target == model.CHAR:
            return Shape.STRING if resolved.const else Shape.CHARS
        if isinstance(target, model.Signature):
            return Shape.CALLBACK
        return Shape.VOID_POINTER if target == model.VOID else Shape.POINTER
    if isinstance(resolved, model.Primitive) and resolved != model.VOID:
        return Shape.REAL if PRIMITIVES[resolved.name].is_float else Shape.INTEGER
    if isinstance(declared, model.Enum | model.Record):
        return Shape.ENUM if isinstance(declared, model.Enum) else Shape.RECORD
    return Shape.OTHER


BY_VALUE = {Shape.INTEGER, Shape.REAL, Shape.ENUM, Shape.HANDLE, Shape.RECORD}
_COUNT = re.compile(
    r"^p?(?:[nN]um|nb|n[A-Z]|max[A-Z]\w*s$)|(?:[cC]ount|Rank|[eE]ntries)$|^(?:n|len|length|capacity)$"
)
_PLURAL = re.compile(r"(?:s|Array|List|[aA]rr|[bB]uf|[bB]uffer)(?:_out|Out)?$")
_SINGULAR = re.compile(
    r"(?:ss|status|flags|bytes|params|attributes|properties|requirements|props|seconds|bias"
    r"|InElements|^ms)(?:_out|Out)?$",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Facts:
    """One parameter."""

    name: str
    shape: Shape
    target: Shape  # of what a POINTER points to
    const: bool
    is_count: bool
    is_plural: bool
    has_version: bool  # its struct starts with a field that the caller must fill in


def facts_of(parameter: model.Parameter, function: model.Function, header: model.Header) -> Facts:
    name, shape = parameter.name, shape_of(parameter.type, header)
    resolved = header.resolve(parameter.type)
    pointee = resolved.target if isinstance(resolved, model.Pointer) else model.VOID
    target = shape_of(pointee, header) if shape is Shape.POINTER else Shape.OTHER
    is_count = Shape.INTEGER in (shape, target) and bool(_COUNT.search(name))
    # A CUDA array is one thing, and so is its descriptor.
    about_an_array = "array" in getattr(pointee, "name", "").lower()
    sounds_plural = bool(_PLURAL.search(name)) and not _SINGULAR.search(name) and not is_count
    record = header.declaration_of(pointee)
    first = record.fields[0].name if isinstance(record, model.Record) and record.fields else ""
    return Facts(
        name,
        shape,
        target,
        const=isinstance(resolved, model.Pointer) and resolved.const,
        is_count=is_count,
        is_plural=(sounds_plural or name in function.said_arrays)
        and not (about_an_array and not name.endswith("s")),
        has_version=bool(re.fullmatch(r"version|(struct_?)?size", first, re.IGNORECASE)),
    )
