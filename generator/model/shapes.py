"""The kinds of type that roles tell apart."""

from enum import Enum, auto

from . import declarations as model
from .primitives import PRIMITIVES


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
POINTERS = {Shape.VOID_POINTER, Shape.STRING, Shape.CHARS, Shape.POINTER}


def target_of(type: model.Type, header: model.Header) -> model.Type:
    """What a pointer points to, or `void` if the type is not a pointer."""
    resolved = header.resolve(type)
    return resolved.target if isinstance(resolved, model.Pointer) else model.VOID
