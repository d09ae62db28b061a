"""A header's top-level declarations and macros."""

from typing import Any

from pycparser import c_ast

from ..errors import Inexpressible
from ..model.declarations import (
    Alias,
    Function,
    Header,
    Named,
    Omission,
    Platform,
    Pointer,
    Signature,
    Typedef,
)
from ..model.layout import layout
from ..model.primitives import PRIMITIVES
from .constants import MacroReader, constant
from .dialect import SHIELD, declarations_only, with_names_shielded, with_unknown_types
from .extensions import standard_c
from .preprocess import STAND_IN_PREFIX, Source
from .syntax import declarator_attributes, parse_unit, position, prototype
from .types import TAGGED, TypeReader, specifier


def parse_header(source: Source, platform: Platform) -> Header:
    tokens = with_names_shielded(declarations_only(source.tokens))
    text = standard_c(with_unknown_types(tokens, source.has_system_headers))
    unit = parse_unit(text, next(iter(source.texts)), SHIELD)
    header = Header(platform)
    reader = TypeReader(header, unit)
    for node in unit.ext:
        if isinstance(node, c_ast.FuncDef):
            with reader.declaring(node.decl.name, position(node.decl), fatal=False):
                _inline_function(node, reader)
        elif isinstance(node, c_ast.Typedef):
            with reader.declaring(node.name, position(node)):
                _typedef(node, reader)
        elif isinstance(node, c_ast.Decl):
            exported = "static" not in node.storage and node.init is None
            with reader.declaring(node.name or "", position(node), fatal=exported):
                _declaration(node, reader)
    MacroReader(source, reader).read_all()
    return header


def _typedef(node: Any, reader: TypeReader) -> None:
    if node.name in PRIMITIVES and node.coord.file.startswith(STAND_IN_PREFIX):
        return
    direct = isinstance(specifier(node), TAGGED)
    type = reader.read(node, node.name if direct else f"_{node.name}_target")
    attributes = declarator_attributes(node)
    if "aligned" in dict(attributes) and (
        reader.alignment(attributes) != layout(type, reader.header).align
    ):
        raise Inexpressible("ctypes cannot give a typedef an alignment of its own")
    if reader.is_const(node.type):
        reader.const_typedefs.add(node.name)
    if type != Named(node.name):
        deprecated = "deprecated" in dict(attributes)
        reader.declare(Typedef(node.name, type, position=position(node), deprecated=deprecated))


def _declaration(node: Any, reader: TypeReader) -> None:
    type = reader.read(node)
    signature = reader.header.resolve(type)
    if not node.name:
        return
    if isinstance(signature, Signature):
        if "static" not in node.storage:
            attributes = dict(declarator_attributes(node))
            symbol = attributes.get("symbol", "").replace(" ", "").strip("()")
            function = Function(
                node.name,
                signature,
                prototype(node),
                symbol,
                position=position(node),
                deprecated="deprecated" in attributes,
            )
            reader.declare(function)
    elif node.init is not None and reader.is_const(node.type):
        value = reader.constants.convert(reader.constants.evaluate(node.init).number, type)
        reader.constants.known[node.name] = value
        reader.declare(constant(node.name, value, position(node), reader.header))
    else:
        reader.header.omissions.append(Omission(node.name, position(node), "it is a variable"))


def _inline_function(node: Any, reader: TypeReader) -> None:
    """One that only passes its arguments on is another name for what it calls."""
    match node.body.block_items:
        case [c_ast.Return(expr=c_ast.FuncCall() as call) | (c_ast.FuncCall() as call)]:
            own = reader.read(node.decl)
            callee = reader.header.follow(getattr(call.name, "name", ""))
            passed = [
                getattr(each, "name", None) for each in (call.args.exprs if call.args else [])
            ]
            if (
                isinstance(callee, Function)
                and isinstance(own, Signature)
                and passed == [parameter.name for parameter in own.parameters]
                and _shape(own, reader.header) == _shape(callee.signature, reader.header)
            ):
                reader.declare(Alias(node.decl.name, callee.name, position=position(node.decl)))
                return
    raise Inexpressible("it is an inline function, which no library exports")


def _shape(signature: Signature, header: Header) -> list[object]:
    """The types of a call, as far as passing them goes: one pointer is as good as another."""
    types = [signature.result, *(parameter.type for parameter in signature.parameters)]
    return ["*" if isinstance(each, Pointer) else each for each in map(header.resolve, types)]
