"""Infers roles from names, in a library whose description says `conventions = true`.

No prototype proves any of this, so it never applies to a header without a description. Where the
names leave a doubt, a parameter gets no role.
"""

import re
from dataclasses import dataclass
from itertools import pairwise, takewhile

from ..model.declarations import Function, Header, Parameter, Pointer, Record, Signature
from ..model.expressions import spoken_of
from ..model.roles import (
    Callback,
    Expression,
    InArray,
    Name,
    Output,
    OutText,
    Reference,
    Role,
    Text,
)
from ..model.shapes import BY_VALUE, Shape, shape_of, target_of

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
_COUNT = re.compile(
    r"^p?(?:[nN]um|nb|n[A-Z]|max[A-Z]\w*s$)|(?:[cC]ount|Rank|[eE]ntries)$"
    r"|^(?:n|len|length|capacity)$"
)
_PLURAL = re.compile(r"(?:s|Array|List|[aA]rr|[bB]uf|[bB]uffer)(?:_out|Out)?$")
_SINGULAR = re.compile(
    r"(?:ss|status|flags|bytes|params|attributes|properties|requirements|props|seconds|bias"
    r"|InElements|^ms)(?:_out|Out)?$",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class _Facts:
    """What one parameter's name and type suggest."""

    name: Name
    shape: Shape
    target: Shape  # of what a POINTER points to
    const: bool
    is_count: bool
    is_plural: bool
    has_version: bool  # its struct starts with a field that the caller must fill in


def _facts_of(parameter: Parameter, function: Function, header: Header) -> _Facts:
    name, shape = parameter.name, shape_of(parameter.type, header)
    resolved, pointee = header.resolve(parameter.type), target_of(parameter.type, header)
    target = shape_of(pointee, header) if shape is Shape.POINTER else Shape.OTHER
    is_count = Shape.INTEGER in (shape, target) and bool(_COUNT.search(name))
    # A CUDA array (`CUarray`) or its descriptor is one object, though its name sounds like a list.
    about_an_array = "array" in getattr(pointee, "name", "").lower()
    sounds_plural = bool(_PLURAL.search(name)) and not _SINGULAR.search(name) and not is_count
    record = header.declaration_of(pointee)
    first = record.fields[0].name if isinstance(record, Record) and record.fields else ""
    return _Facts(
        Name(name),
        shape,
        target,
        const=isinstance(resolved, Pointer) and resolved.const,
        is_count=is_count,
        is_plural=(sounds_plural or name in function.said_arrays)
        and not (about_an_array and not name.endswith("s")),
        has_version=bool(re.fullmatch(r"version|(struct_?)?size", first, re.IGNORECASE)),
    )


def _all_facts(function: Function, header: Header) -> list[_Facts]:
    return [_facts_of(each, function, header) for each in function.signature.parameters]


def _words(function: Function) -> set[str]:
    return set(re.findall(r"[A-Z][a-z]+", function.name))


def place_pairs(function: Function, header: Header, roles: dict[str, Role]) -> None:
    facts = _all_facts(function, header)
    _place_arrays_and_text(function, facts, roles)
    _place_callbacks(function, header, facts, roles)


def _place_arrays_and_text(function: Function, facts: list[_Facts], roles: dict[str, Role]) -> None:
    """Const pointers next to a count are arrays, and `char *name, int len` is a short text."""

    def is_const_pointer(each: _Facts) -> bool:
        return each.shape is Shape.POINTER and each.const and each.name not in roles

    counted = {vars(role).get("count") for role in roles.values()}
    for index, each in enumerate(facts):
        before = facts[index - 1] if index else each
        if each.shape is not Shape.INTEGER or each.name in roles or each.name in counted:
            continue
        if before.shape is Shape.CHARS and _SIZE.fullmatch(each.name):
            if "Get" in _words(function) and _SHORT_TEXT.search(before.name):
                roles.setdefault(before.name, OutText(Expression("1024"), each.name))
        elif each.is_count:
            run = list(takewhile(is_const_pointer, reversed(facts[:index])))
            run = run or list(takewhile(is_const_pointer, facts[index + 1 :]))
            if any(member.is_plural for member in run):
                roles.update({member.name: InArray(each.name) for member in run})


def _place_callbacks(
    function: Function, header: Header, facts: list[_Facts], roles: dict[str, Role]
) -> None:
    """A callback that takes one `void *` gets the `void *` that follows it."""
    for parameter, each, following in zip(
        function.signature.parameters, facts, facts[1:], strict=False
    ):
        called = header.resolve(target_of(parameter.type, header))
        if isinstance(called, Signature) and following.shape is Shape.VOID_POINTER:
            shapes = [shape_of(taken.type, header) for taken in called.parameters]
            if shapes.count(Shape.VOID_POINTER) == 1 and "data" in following.name.lower():
                roles.setdefault(each.name, Callback(following.name))


def place_singles(function: Function, header: Header, roles: dict[str, Role]) -> None:
    facts = _all_facts(function, header)
    explained = {word for role in roles.values() for word in spoken_of(role)}
    open_facts = [each for each in facts if each.name not in roles]
    pointers = [each for each in open_facts if each.shape not in BY_VALUE | {Shape.STRING}]
    writable = [each for each in pointers if not each.const]
    # A count that no role explains may be the length of any of the pointers.
    counts = [each for each in open_facts if each.is_count and each.name not in explained]
    counts_pointers = any(each.shape is Shape.INTEGER or len(writable) > 1 for each in counts)
    sized = _with_sizes(facts)
    singles = {
        each.name: _single(each, _words(function), alone=len(writable) == 1)
        for each in pointers
        if each.shape is Shape.POINTER
        and not (each.is_plural or counts_pointers or each.name in sized)
    }
    # If any pointer is left without a role, an `int *` may be its size, and so also an input.
    any_doubt = not all(singles.get(each.name) for each in pointers)
    for each in open_facts:
        role = singles.get(each.name)
        is_doubtful = each.name in function.said_in_out or (
            any_doubt and each.target is Shape.INTEGER
        )
        if each.shape is Shape.STRING and each.name not in sized:
            roles[each.name] = Text()
        elif role and not (isinstance(role, Output) and is_doubtful):
            roles[each.name] = role


def _with_sizes(facts: list[_Facts]) -> set[str]:
    """The parameters next to their size, as in `f(T *items, size_t bufferSize)`: maybe arrays."""
    return {
        each.name
        for pair in pairwise(facts)
        for each, number in (pair, pair[::-1])
        if Shape.INTEGER in (number.shape, number.target)
        and re.fullmatch(rf"(buf|buffer|array|{each.name})_?(size|len|length)", number.name, re.I)
    }


def _single(pointer: _Facts, words: set[str], *, alone: bool) -> Role | None:
    """The role of a pointer to one value. `alone` says that the call has one writable pointer."""
    named_out = bool(_NAMED_OUT.search(pointer.name))
    if pointer.target is Shape.RECORD:
        if pointer.const or ("Set" in words and not named_out):
            return Reference()
        fills = named_out or (alone and words & _FILLS)
        return Output() if fills and not pointer.has_version else None
    yields = named_out or (words & _YIELDS and "Set" not in words)
    return Output() if yields and not pointer.const and pointer.target is not Shape.OTHER else None
