"""A header's top-level declarations and macros."""

from dataclasses import replace
from typing import Any

from pycparser import c_ast

from ..errors import BindgenError, Inexpressible
from ..model.declarations import (
    VOID,
    Alias,
    Function,
    Header,
    Named,
    Omission,
    Opaque,
    Platform,
    Pointer,
    Primitive,
    Signature,
    Typedef,
    Variable,
)
from ..model.layout import layout
from ..model.primitives import PRIMITIVES, traits
from .constants import MacroReader, constant
from .dialect import SHIELD, as_opaque, declarations_only, unknown_types, with_names_shielded
from .extensions import standard_c
from .initializers import initial_value
from .preprocess import STAND_IN_PREFIX, Source
from .syntax import SyntaxProblem, declarator_attributes, parse_unit, position, prototype
from .types import TAGGED, TypeReader, specifier


def parse_header(source: Source, platform: Platform) -> Header:
    unit, header = _parse(source, platform), Header(platform)
    reader = TypeReader(header, unit, source.macros_with_values())
    unexported = _unexported(unit)
    for node in unit.ext:
        if isinstance(node, c_ast.FuncDef):
            with reader.declaring(node.decl.name, position(node.decl), fatal=False):
                _definition(node, reader)
        elif isinstance(node, c_ast.Typedef):
            with reader.declaring(node.name, position(node)):
                _typedef(node, reader)
        elif isinstance(node, c_ast.Decl):
            exported = node.name not in unexported
            with reader.declaring(
                node.name or "", position(node), fatal=exported and not node.init
            ):
                _declaration(node, reader, exported)
    _drop_variables_without_layout(reader)
    MacroReader(source, reader).read_all()
    # A name can occur twice, as a prototype and a body. If either was bound, it is not left out.
    bound = {*header.declarations, *header.enumerators()} - reader.hidden
    header.omissions = [each for each in header.omissions if each.fatal or each.name not in bound]
    advice = "it was taken as absent. If your system has it, supply it with -D or --include"
    header.omissions += [
        Omission(f"the branch for {name}", where, advice, valueless=True)
        for name, where in source.guessed.items()
    ]
    header.may_differ_on_arm |= source.has_wide_characters()
    return header


def _parse(source: Source, platform: Platform) -> Any:
    tokens = with_names_shielded(declarations_only(source.tokens))
    unknown = unknown_types(tokens)
    foreign = [t.text for t in unknown if source.has_system_headers or t.text.startswith("_")]
    try:
        text = standard_c([*as_opaque(foreign), *tokens], platform)
        return parse_unit(text, next(iter(source.texts)), SHIELD)
    except SyntaxProblem as problem:
        where = problem.where
        for token in (each for each in unknown if each.text not in foreign):
            if token.position.file == where.file and 0 <= where.line - token.position.line <= 1:
                advice = "Name the header that declares it first, or define it with -D"
                message = f"{token.position}: {token.text} is not a declared type. {advice}"
                raise BindgenError(message) from None
        raise


def _unexported(unit: Any) -> set[str]:
    """The names that are `static` anywhere, or `inline` and not `extern` wherever they stand."""
    defined = {node.decl.name for node in unit.ext if isinstance(node, c_ast.FuncDef)}
    nodes = [getattr(node, "decl", node) for node in unit.ext]
    declared = [node for node in nodes if isinstance(node, c_ast.Decl)]
    plain = {n.name for n in declared if "inline" not in n.funcspec or "extern" in n.storage}
    return {node.name for node in declared if "static" in node.storage} | (defined - plain)


def _typedef(node: Any, reader: TypeReader) -> None:
    if node.name in PRIMITIVES and node.coord.file.startswith(STAND_IN_PREFIX):
        return
    direct = isinstance(specifier(node), TAGGED)
    reader.typedef_name = node.name
    type = reader.read(node, node.name if direct else f"_{node.name}_target")
    attributes = declarator_attributes(node)
    asked = {reader.alignment([each]) for each in attributes if each[0] == "aligned"}
    if asked and asked != {layout(type, reader.header).align}:
        raise Inexpressible("ctypes cannot give a typedef an alignment of its own")
    if reader.is_const(node.type):
        reader.const_typedefs.add(node.name)
    # `bool` is exempt: `with_names_shielded` already keeps a header's own apart from `_Bool`.
    if node.name in PRIMITIVES.keys() - {"bool"} and not _is_as_usual(
        node.name, type, reader.header
    ):
        reader.redefined.add(node.name)
    if type != Named(node.name):
        deprecated = "deprecated" in dict(attributes)
        reader.declare(Typedef(node.name, type, position=position(node), deprecated=deprecated))


def _is_as_usual(name: str, type: Any, header: Header) -> bool:
    """Whether a header's own typedef of a name such as `uint32_t` is what the name promises."""
    resolved = header.resolve(type)
    if not isinstance(resolved, Primitive) or resolved.name in ("void", "char", "bool"):
        return False
    return replace(traits(resolved, header.platform), ctype="") == replace(
        PRIMITIVES[name], ctype=""
    )


def _declaration(node: Any, reader: TypeReader, exported: bool) -> None:
    header = reader.header
    if not node.name:
        reader.read(node)
    elif _declares_function(node, reader):
        signature = header.resolve(reader.read(node))
        if exported and isinstance(signature, Signature):
            _function(node, signature, reader)
    else:
        # The program may well do without a variable, so one that cannot be bound ends no run.
        with reader.declaring(node.name, position(node), fatal=False):
            _variable(node, reader, exported)


def _declares_function(node: Any, reader: TypeReader) -> bool:
    inner = specifier(node)
    if isinstance(inner, c_ast.IdentifierType | c_ast.TypeOf):
        try:
            return isinstance(reader.header.resolve(reader.read(node)), Signature)
        except Inexpressible:
            return False
    return isinstance(inner, c_ast.FuncDecl)


def _symbol(node: Any, reader: TypeReader) -> str:
    """The symbol in the `asm` label of this declaration, or of an earlier one of the name."""
    label = dict(declarator_attributes(node)).get("symbol", "").replace(" ", "").strip("()")
    return label or str(getattr(reader.header.declarations.get(node.name), "symbol", ""))


def _function(node: Any, signature: Signature, reader: TypeReader) -> None:
    function = Function(
        node.name,
        signature,
        prototype(node),
        _symbol(node, reader),
        position=position(node),
        deprecated="deprecated" in dict(declarator_attributes(node)),
    )
    earlier = reader.header.declarations.get(node.name)
    if isinstance(earlier, Function) and not signature.parameters:  # `int f();` tells nothing new
        function = replace(function, signature=earlier.signature, prototype=earlier.prototype)
    reader.declare(function)


def _variable(node: Any, reader: TypeReader, exported: bool) -> None:
    header, where = reader.header, position(node)
    type, const = reader.read(node, f"_{node.name}_type"), reader.is_const(node.type)
    if const and node.init is not None:
        value = initial_value(type, node.init, reader.constants, header)
        reader.constants.known[node.name] = value
        reader.declare(constant(node.name, value, where, header))
    elif not exported:
        raise Inexpressible("it is a static variable, which no library exports")
    elif {"_Thread_local", "thread_local"} & {*node.storage}:
        raise Inexpressible("it is a variable of which each thread has its own")
    elif node.name not in reader.constants.known:
        earlier = header.declarations.get(node.name)
        if isinstance(earlier, Variable) and getattr(header.resolve(type), "length", 1) == 0:
            type = earlier.type  # `extern int a[];` tells nothing new
        reader.declare(Variable(node.name, type, const, _symbol(node, reader), position=where))


def _drop_variables_without_layout(reader: TypeReader) -> None:
    """Runs last, because a variable's struct may be defined after the variable."""
    header = reader.header
    for found in [each for each in header.declarations.values() if isinstance(each, Variable)]:
        is_opaque = isinstance(header.declaration_of(found.type), Opaque)
        try:
            if header.resolve(found.type) != VOID and not is_opaque:
                layout(found.type, header)
        except Inexpressible as reason:
            del header.declarations[found.name]
            header.omissions.append(Omission(found.name, found.position, str(reason)))


def _definition(node: Any, reader: TypeReader) -> None:
    """Reads a function with a body. One that only forwards its arguments becomes an alias."""
    if isinstance(reader.header.declarations.get(node.decl.name), Function):
        return  # it was declared as one that the library exports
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
                and call.name.name not in passed
                and passed == [parameter.name for parameter in own.parameters]
                and _shape(own, reader.header) == _shape(callee.signature, reader.header)
            ):
                reader.declare(Alias(node.decl.name, callee.name, position=position(node.decl)))
                return
    kind = "an inline function" if node.decl.funcspec else "a function of the header's own"
    raise Inexpressible(f"it is {kind}, which no library exports")


def _shape(signature: Signature, header: Header) -> list[object]:
    """The types of a call, as far as passing them goes: one pointer is as good as another."""
    types = [signature.result, *(parameter.type for parameter in signature.parameters)]
    return ["*" if isinstance(each, Pointer) else each for each in map(header.resolve, types)]
