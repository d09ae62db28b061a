"""Steps for host memory, arrays and text, and for their counts."""

import re

from ...model import Parameter, Pointer, Type
from ...roles import kinds
from ...roles.shapes import Shape
from ..hints import python_name
from .call import Call, Step, keep_for


def _expression(call: Call, text: str) -> str:
    """One of the table's, whose enumerators the module may not have looked up yet."""
    enumerators = call.header.enumerators() if "(" in text else {}
    return re.sub(
        r"\w+", lambda word: f"_raw.{word[0]}" if word[0] in enumerators else word[0], text
    )


def host_memory(call: Call, name: str, type: Type, label: str, role: kinds.Memory) -> Step:
    pointer = call.header.resolve(type)
    written = isinstance(pointer, Pointer) and not pointer.const and not role.read_only
    options = ", written=True" * written
    options += f", on_device={_expression(call, role.on_device)}" if role.on_device else ""
    lines = [f"{name} = to_memory({name}, {role.extent}, {label}{options})"]
    if (
        not options
        and role.extent in call.parameters
        and not {"len", "bytes"} & set(call.parameters)
    ):
        lines = [
            f"if {call.class_of(name)} is not bytes or {role.extent} > len({name}):",
            f"    {lines[0]}",
        ]
    return Step(name, "_t.Memory", sized=lines)


def in_array(call: Call, name: str, element: Type, label: str, role: kinds.InArray) -> Step:
    step = Step(f"{name} or None", on_success=keep_for(role.owner, name))
    if role.items:
        options = {
            "storage": role.items == "storage",
            "extents": role.extents,
            "written": role.written,
        }
        keywords = "".join(f", {key}={value}" for key, value in options.items() if value)
        step.hint = "_t.Many[_t.Memory] | None"
        step.arrays = [f"{name} = to_pointers({name}, {label}{keywords})"]
        return step
    step.hint = f"_t.Many[{call.input_hint(element)}] | None"
    converting = f"{name} = to_array({name}, {call.kind(element)}, {label})"
    step.values = [f"_{name}_given = {name}"] * role.written + [converting]
    step.on_success += [f"write_back({name}, _{name}_given)"] * role.written
    step.sized = [f"require_length({name}, {role.length}, {label})"] * bool(role.length)
    return step


def _length(call: Call, name: str, length: str) -> tuple[list[str], str]:
    """A length that takes a call is asked for once, with the arguments as they came."""
    if re.match(r"\w+\(", length):
        return [f"_{name}_length = {length}"], f"_{name}_length"
    return [], length


def out_array(call: Call, name: str, element: Type, role: kinds.OutArray) -> Step:
    kind = call.kind(element)
    asking, length = _length(call, name, role.length)
    by_pointer = bool(role.count) and call.shape(call.parameters[role.count].type) is Shape.POINTER
    count = f"{role.count}[0]" if by_pointer else role.count
    step = Step(f"{name} or None", asking=asking, result_hint=f"list[{call.hints.value(element)}]")
    step.result = f"to_list({name}, {kind}{f', {count}' * by_pointer})"
    if by_pointer and not length:
        step.first_call, step.filling = "None", [f"{name} = new_array({kind}, {count})"]
    else:
        step.sized = [f"{name} = new_array({kind}, {length or count})"]
    return step


def out_text(call: Call, name: str, role: kinds.OutText) -> Step:
    asking, length = _length(call, name, role.length)
    lines = [f"{name} = create_string_buffer({length})"]
    result, hint = (f"{name}.raw", "bytes") if role.binary else (f"from_text({name}.value)", "str")
    return Step(name, asking=asking, sized=lines, result=result, result_hint=hint)


def supplied(call: Call, parameter: Parameter, label: str) -> Step:
    name, type = python_name(parameter.name), parameter.type
    partners = {
        python_name(other): role
        for other, role in call.plan.roles.items()
        if parameter.name in (vars(role).get(key) for key in ("count", "size", "data"))
    }
    other, role = next(iter(partners.items()))
    if isinstance(role, kinds.Callback):
        return Step(f"{other}.data", "object")
    if isinstance(role, kinds.InArray):
        arrays = ", ".join(f"{each}={each}" for each in partners)
        lines = [f"{name} = count_of({call.kind(type)}, {label}, {arrays})"]
        return Step(call.passed(name, type), counts=lines)
    known = f"{other}.size" if isinstance(role, kinds.Attribute) else ""
    known = known or _length(call, other, vars(role).get("length", ""))[1]
    if call.shape(type) is not Shape.POINTER:
        return Step(call.passed(known, type))
    cell = call.cell(call.target(type))
    if isinstance(role, kinds.OutArray) and role.caller_may_limit:
        limit = f"to_integer({name}, {call.kind(call.target(type))}, {label})"
        return Step(
            name,
            "int | None",
            values=[f"_limit = None if {name} is None else {limit}"],
            counts=[f"{name} = {cell[:-1]}_limit or 0)"],
        )
    return Step(name, sized=[f"{name} = {cell[:-1]}{known})"])
