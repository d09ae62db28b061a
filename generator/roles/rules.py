"""The general rules. Where they are not sure they say so, and never guess."""

import re
from dataclasses import dataclass
from fnmatch import fnmatchcase
from itertools import pairwise, takewhile

from ..model import Function, Header, Pointer, Signature, unrevised
from .kinds import (
    Address,
    AsInC,
    Attribute,
    Borrowed,
    Callback,
    Image,
    InArray,
    InOut,
    Memory,
    OutArray,
    Output,
    OutText,
    Reference,
    Released,
    Returns,
    Role,
    RoleTable,
    Supplied,
    Text,
    Value,
)
from .shapes import BY_VALUE, Facts, Shape, facts_of, shape_of

# Words of a function's name that promise results...
_YIELDS = {
    *("Add", "Alloc", "Attach", "Can", "Capability", "Choose", "Clone", "Complete", "Create"),
    *("Current", "Elapsed", "End", "Export", "Find", "From", "Generate", "Get", "Import", "Is"),
    *("Instantiate", "Load", "Malloc", "Occupancy", "Open", "Query", "Register", "Reserve"),
    *("Retain", "Total", "Version"),
}
# ...and those that promise to fill a whole struct in.
_FILLS = {"Get", "Export"}
_NAMED_OUT = re.compile(r"(_out|Out)$|^out([A-Z_]|$)")
_SHORT_TEXT = re.compile(r"name|id$|version|serial", re.IGNORECASE)
_SIZE = re.compile(r"len|length|size")
_SPEAKING_FIELDS = (
    *("count", "size", "data", "selector", "owner", "length", "extent", "extents", "on_device"),
    *("unless_capturing", "not_ready"),
)
_SHAPES: dict[type[Role], set[Shape]] = {
    Value: BY_VALUE,
    Released: {Shape.HANDLE, Shape.POINTER},
    Callback: {Shape.CALLBACK},
    OutText: {Shape.CHARS, Shape.VOID_POINTER},
    **{kind: {Shape.VOID_POINTER} for kind in (Address, Memory, Image)},
    **{kind: {Shape.POINTER} for kind in (Reference, InOut, InArray, OutArray, Borrowed)},
    **{kind: {Shape.POINTER, Shape.VOID_POINTER} for kind in (Output, Attribute)},
}


@dataclass(frozen=True)
class Plan:
    function: Function
    roles: dict[str, Role]
    returns: Returns | None
    portable: bool = True  # or else the function stays raw

    @property
    def doubtful(self) -> list[str]:
        if not self.portable:
            return ["the whole function, which differs between platforms"]
        return [name for name, role in self.roles.items() if isinstance(role, AsInC)]


def matches(name: str, globs: str) -> bool:
    return any(fnmatchcase(name, glob) for glob in globs.split())


def words_in(role: Role) -> set[str]:
    """The parameters and declarations that a role speaks of."""
    spoken = (vars(role).get(key, "") for key in _SPEAKING_FIELDS)
    return set(re.findall(r"\b[A-Za-z_]\w*", " ".join(spoken))) - {"and", "or", "in"}


def plan(function: Function, header: Header, table: RoleTable, names: set[str]) -> Plan:
    """`names` is all that the header declares."""
    facts = [facts_of(each, function, header) for each in function.signature.parameters]
    entries = [entry for globs, entry in table.items() if matches(unrevised(function.name), globs)]
    known = names | {each.name for each in facts}
    roles: dict[str, Role] = {}
    for each in facts:
        listed = (entry[each.name] for entry in entries if each.name in entry)
        for role in listed:
            if each.shape in _SHAPES[type(role)]:
                roles[each.name] = role if words_in(role) <= known else AsInC()
                break
    _place_arrays_and_text(function, facts, roles)
    _place_callbacks(function, header, facts, roles)
    _place_partners(facts, roles)
    _place_the_rest(function, facts, roles)
    returns = next((entry["return"] for entry in entries if "return" in entry), None)
    assert returns is None or isinstance(returns, Returns)
    return Plan(function, {each.name: roles[each.name] for each in facts}, returns)


def _words(function: Function) -> set[str]:
    return set(re.findall(r"[A-Z][a-z]+", function.name))


def _place_arrays_and_text(function: Function, facts: list[Facts], roles: dict[str, Role]) -> None:
    """Const pointers next to a count are arrays, and `char *name, int len` is a short text."""

    def is_const_pointer(each: Facts) -> bool:
        return each.shape is Shape.POINTER and each.const and each.name not in roles

    counted = {vars(role).get("count") for role in roles.values()}
    for index, each in enumerate(facts):
        before = facts[index - 1] if index else each
        if each.shape is not Shape.INTEGER or each.name in roles or each.name in counted:
            continue
        if before.shape is Shape.CHARS and _SIZE.fullmatch(each.name):
            if "Get" in _words(function) and _SHORT_TEXT.search(before.name):
                roles.setdefault(before.name, OutText("1024", each.name))
        elif each.is_count:
            run = list(takewhile(is_const_pointer, reversed(facts[:index])))
            run = run or list(takewhile(is_const_pointer, facts[index + 1 :]))
            if any(member.is_plural for member in run):
                roles.update({member.name: InArray(each.name) for member in run})


def _place_callbacks(
    function: Function, header: Header, facts: list[Facts], roles: dict[str, Role]
) -> None:
    """A callback that takes one `void *` gets the `void *` that follows it."""
    for parameter, each, following in zip(
        function.signature.parameters, facts, facts[1:], strict=False
    ):
        type = header.resolve(parameter.type)
        called = header.resolve(type.target) if isinstance(type, Pointer) else None
        if isinstance(called, Signature) and following.shape is Shape.VOID_POINTER:
            shapes = [shape_of(taken.type, header) for taken in called.parameters]
            if shapes.count(Shape.VOID_POINTER) == 1 and "data" in following.name.lower():
                roles.setdefault(each.name, Callback(following.name))


def _place_partners(facts: list[Facts], roles: dict[str, Role]) -> None:
    shapes = {each.name: each.shape for each in facts}
    for role in list(roles.values()):
        match role:
            case (
                InArray(count=name)
                | Borrowed(count=name)
                | OutText(size=name)
                | Callback(data=name)
            ):
                pass
            case OutArray(count=name, length=length) if length or shapes.get(name) is Shape.POINTER:
                pass
            case Attribute(size=name) if shapes.get(name) is Shape.POINTER and name not in roles:
                pass
            case _:
                continue
        if name:
            roles[name] = Supplied()


def _place_the_rest(function: Function, facts: list[Facts], roles: dict[str, Role]) -> None:
    spoken_of = {word for role in roles.values() for word in words_in(role)}
    open_facts = [each for each in facts if each.name not in roles]
    pointers = [each for each in open_facts if each.shape not in BY_VALUE | {Shape.STRING}]
    # A count that counts nothing known may count any pointer.
    counts = [each for each in open_facts if each.is_count and each.name not in spoken_of]
    writable = [each for each in pointers if not each.const]
    counts_pointers = any(each.shape is Shape.INTEGER or len(writable) > 1 for each in counts)
    # `f(T *items, size_t size)` is an array as likely as not.
    sized = {
        each.name
        for each, following in pairwise(facts)
        if Shape.INTEGER in (following.shape, following.target)
        and re.fullmatch(
            rf"(buf|buffer|array|{each.name})_?(size|len|length)", following.name, re.I
        )
    }
    for each in open_facts:
        if each.shape in BY_VALUE:
            roles[each.name] = Value()
        elif each.shape is Shape.STRING:
            roles[each.name] = Text()
        elif (
            each.shape is not Shape.POINTER
            or each.is_plural
            or counts_pointers
            or each.name in sized
        ):
            roles[each.name] = AsInC()
        else:
            roles[each.name] = _single(each, _words(function), alone=len(writable) == 1)
    # Beside a doubtful buffer, a number may well be its size, going in and coming out.
    any_doubt = AsInC() in roles.values()
    for each in (each for each in open_facts if isinstance(roles[each.name], Output)):
        if each.name in function.said_in_out or (any_doubt and each.target is Shape.INTEGER):
            roles[each.name] = AsInC()


def _single(pointer: Facts, words: set[str], *, alone: bool) -> Role:
    """A pointer to one value."""
    named_out = bool(_NAMED_OUT.search(pointer.name))
    if pointer.target is Shape.RECORD:
        if pointer.const or ("Set" in words and not named_out):
            return Reference()
        fills = named_out or (alone and words & _FILLS)
        return Output() if fills and not pointer.has_version else AsInC()
    yields = named_out or (words & _YIELDS and "Set" not in words)
    return (
        Output() if yields and not pointer.const and pointer.target is not Shape.OTHER else AsInC()
    )
