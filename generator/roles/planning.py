"""Gives each parameter its role: the description's, or else one that cannot be wrong."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from ..model import roles as kinds
from ..model.bindings import Bindings
from ..model.declarations import Function, Header, Named, Parameter, unrevised
from ..model.description import Api, matches
from ..model.expressions import BUILT_IN, names_in_expression, partners, spoken_of
from ..model.layout import layout
from ..model.roles import AsInC, Plan, Role
from ..model.selection import all_names
from ..model.shapes import BY_VALUE, POINTERS, Shape, shape_of, target_of
from . import conventions

_NUMBERS = {Shape.INTEGER, Shape.REAL, Shape.ENUM}
_WRITTEN = (kinds.Output, kinds.OutArray, kinds.OutText, kinds.Filled, kinds.InOut, kinds.Borrowed)
_SHAPES: dict[type[Role], set[Shape]] = {
    kinds.Value: BY_VALUE,
    kinds.Released: {Shape.HANDLE, Shape.POINTER, Shape.VOID_POINTER, Shape.INTEGER},
    kinds.Address: {Shape.VOID_POINTER, Shape.CALLBACK},
    kinds.DeviceMemory: {*POINTERS, Shape.INTEGER},  # an integer only under a typedef's name
    kinds.Callback: {Shape.CALLBACK},
    kinds.Text: {Shape.STRING},
    kinds.AsInC: set(Shape),
    kinds.Device: {Shape.INTEGER},
    kinds.Fixed: {Shape.INTEGER},
    kinds.Memory: POINTERS,
    kinds.Image: POINTERS,
    kinds.OutText: POINTERS,
    kinds.Output: {Shape.POINTER, Shape.VOID_POINTER},
    kinds.Attribute: {Shape.POINTER, Shape.VOID_POINTER},
    kinds.Scalar: {Shape.POINTER, Shape.VOID_POINTER},
}
# What a pointer must point to. Roles that are not in _SHAPES are all for such pointers.
_TARGETS: dict[type[Role], set[Shape]] = {
    kinds.InOut: _NUMBERS,
    kinds.Input: {*_NUMBERS, Shape.HANDLE},
    kinds.Released: {Shape.HANDLE, Shape.RECORD},
    kinds.Borrowed: {Shape.POINTER},
    kinds.Reference: {Shape.RECORD},
    kinds.Filled: {Shape.RECORD},
    kinds.Options: {Shape.VOID_POINTER},
    kinds.KernelParameters: {Shape.VOID_POINTER},
    kinds.Packed: {Shape.VOID_POINTER},
}


def plans(bindings: Bindings) -> list[Plan]:
    known = {*all_names(bindings.header), *bindings.tables, *BUILT_IN}
    known -= {omission.name for omission in bindings.header.omissions}
    planned = (_plan(each, bindings, known) for each in bindings.header.functions())
    return [replace(plan, portable=_is_portable(plan, bindings)) for plan in planned]


def unused_entries(bindings: Bindings) -> Iterator[str]:
    """The roles of a description that fit no parameter, perhaps because a name is misspelt."""
    header = bindings.header
    for functions, entry in bindings.api.roles.items():
        named = [each for each in header.functions() if _is_named(each, functions)]
        parameters = [each for function in named for each in function.signature.parameters]
        for globs, role in entry.items():
            if not any(matches(p.name, globs) and _fits(role, p, header) for p in parameters):
                yield f"{functions}: {globs}"


def _is_portable(plan: Plan, bindings: Bindings) -> bool:
    """A checked call is written once, so its types must be the same on every platform.

    `wchar_t` may differ, since ctypes knows each platform's.
    """
    name, forms = plan.function.name, set()
    for header in bindings.headers:
        if isinstance(found := header.declarations.get(name), Function):
            taken = found.signature.parameters
            kept = tuple(p for p in taken if plan.roles.get(p.name) != kinds.Text(wide=True))
            forms.add(header.spelt_out(replace(found.signature, parameters=kept)))
    return len(forms) == 1 and name.isidentifier()


def _fallback(function: Function, api: Api, header: Header) -> str:
    """The older symbol that stands in for a function. It must take the same parameters."""
    endings = (end for globs, end in api.fallbacks.items() if matches(function.name, globs))
    older = header.declarations.get(unrevised(function.name) + next(endings, "?"))
    if not isinstance(older, Function) or older is function:
        return ""
    is_alike = header.spelt_out(older.signature) == header.spelt_out(function.signature)
    return older.name if is_alike else ""


def _is_named(function: Function, globs: str) -> bool:
    return matches(function.name, globs) or matches(unrevised(function.name), globs)


def _plan(function: Function, bindings: Bindings, known: set[str]) -> Plan:
    api, header = bindings.api, bindings.header
    parameters = {each.name: each for each in function.signature.parameters}
    entries = [entry for globs, entry in api.roles.items() if _is_named(function, globs)]
    roles: dict[str, Role] = {}
    for name, parameter in parameters.items():
        fitting = (
            r for r in _listed(parameter, entries, api, header) if _fits(r, parameter, header)
        )
        if role := next(fitting, None):
            roles[name] = role if _is_sound(role, parameters, known, header) else AsInC()
    if api.conventions:
        conventions.place_pairs(function, header, roles)
    _place_partners(parameters, header, roles)
    if api.conventions:
        conventions.place_singles(function, header, roles)
    # In a call with an integer, a `const char *` may be binary data of that length, not text.
    has_number = any(shape_of(each.type, header) is Shape.INTEGER for each in parameters.values())
    for name, parameter in parameters.items():
        shape = shape_of(parameter.type, header)
        is_text = shape is Shape.STRING and not has_number
        plain = kinds.Value() if shape in BY_VALUE else kinds.Text() if is_text else AsInC()
        roles.setdefault(name, plain)
    returns = next((r for globs, r in api.returns.items() if _is_named(function, globs)), None)
    needs = {word for role in roles.values() for word in spoken_of(role) - {*parameters}}
    for table in [bindings.tables[name] for name in needs & bindings.tables.keys()]:
        needs |= {str(table.default), *(str(row.value) for row in table.rows)}
    fallback = _fallback(function, api, header)
    needs.update([fallback] if fallback else [])
    in_order = {name: roles[name] for name in parameters}
    return Plan(function, in_order, returns, frozenset(needs), fallback=fallback)


def _listed(
    parameter: Parameter, entries: list[Mapping[str, Role]], api: Api, header: Header
) -> Iterator[Role]:
    for entry in entries:
        yield from (role for globs, role in entry.items() if matches(parameter.name, globs))
    for typedef in header.typedefs_of(parameter.type):
        yield from (role for globs, role in api.types.items() if matches(typedef, globs))


def _fits(role: Role, parameter: Parameter, header: Header) -> bool:
    shape, kind = shape_of(parameter.type, header), type(role)
    target = shape_of(target_of(parameter.type, header), header)
    if role == kinds.Text(wide=True):
        return "wchar_t" in header.typedefs_of(target_of(parameter.type, header))
    if shape not in _SHAPES.get(kind, {Shape.POINTER}):
        return False
    if isinstance(role, _WRITTEN) and getattr(header.resolve(parameter.type), "const", False):
        return False
    match role:
        case kinds.Output(note=note) if note:
            return target is Shape.HANDLE and not role.room and not role.optional
        case kinds.Output(is_address=False) if shape is not Shape.POINTER:
            return False  # how much is written is not in its type
        case kinds.Memory(items=items) | kinds.DeviceMemory(items=items) if items:
            return shape is Shape.POINTER
        case kinds.Released() if shape is Shape.INTEGER:
            return isinstance(parameter.type, Named)
        case kinds.DeviceMemory() if shape is Shape.INTEGER:
            return isinstance(parameter.type, Named) and layout(parameter.type, header).size == 8
        case kinds.Scalar(types="") if shape is not Shape.POINTER:
            return False
        case kinds.OutArray(longer_rows=size) if size:
            return target is Shape.RECORD
        case kinds.Output() | kinds.OutArray() | kinds.InArray() if shape is Shape.POINTER:
            return target is not Shape.OTHER
    return shape is not Shape.POINTER or target in _TARGETS.get(kind, set(Shape))


def _is_sound(
    role: Role, parameters: Mapping[str, Parameter], known: set[str], header: Header
) -> bool:
    """Whether all that the role names exists, and it leaves no size unknown."""
    if not spoken_of(role) - {*parameters} <= known or partners(role) - {*parameters}:
        return False
    if partners(role) & {*names_in_expression(vars(role).get("length", ""))}:
        return False  # the count is computed from the length, which thus cannot use it
    match role:
        case kinds.OutText(length="", size=name) | kinds.Borrowed(length="", count=name):
            return bool(name) and shape_of(parameters[name].type, header) is Shape.POINTER
        case kinds.OutArray(length="", count=""):
            return False
        case kinds.OutArray(longer_rows=size, count=name) if size:
            is_told = bool(name) and shape_of(parameters[name].type, header) is Shape.POINTER
            return is_told and not role.optional
        case kinds.Value(default=default) if default:
            return header.number(default) is not None
        case kinds.Callback(unless_capturing=asked) if asked and not _is_function(asked, header):
            return False
        case kinds.Callback(data=""):
            return not role.once
    return True


def _is_function(name: str, header: Header) -> bool:
    return isinstance(header.follow(name), Function)


def _place_partners(
    parameters: Mapping[str, Parameter], header: Header, roles: dict[str, Role]
) -> None:
    def by_pointer(name: str) -> bool:
        return bool(name) and shape_of(parameters[name].type, header) is Shape.POINTER

    for role in list(roles.values()):
        match role:
            case (
                kinds.InArray(count=name)
                | kinds.Options(count=name)
                | kinds.Borrowed(count=name)
                | kinds.OutText(size=name)
                | kinds.Callback(data=name)
            ):
                pass
            case kinds.OutArray(count=name, length=length) if length or by_pointer(name):
                pass
            case kinds.Attribute(size=name) if by_pointer(name) and name not in roles:
                pass
            case _:
                continue
        if name:
            roles[name] = kinds.Supplied()
