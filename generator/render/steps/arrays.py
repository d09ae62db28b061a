"""Steps for arrays and texts, and for their counts."""

from ...model import roles
from ...model.shapes import Shape
from ..naming import parameter_name
from .call import Call, Step, Subject


def in_array(call: Call, it: Subject, role: roles.InArray) -> Step:
    name = it.name
    step = Step(f"{name} or None", f"_t.Many[{call.input_hint(it.target)}] | None")
    if role.extents:
        extents = parameter_name(role.extents)
        converted = call.use("to_pointers", name, it.label, extents, written=role.written)
        step.hint, step.arrays = "_t.Many[_t.Memory] | None", [f"{name} = {converted}"]
        return step
    kind = call.kind(it.target)
    step.values = [f"{name} = {call.use('to_array', name, kind, it.label)}"]
    step.values += call.counts_checked(name, it.target)
    if role.written:
        step.on_success = [call.use("write_back", name)]
    if role.length:
        step.sized = [call.use("require_length", name, call.expression(role.length), it.label)]
    if role.never_null:  # if items are needed, None stays NULL for the library to refuse
        step.argument = name
        needs_none = f" and {call.expression(role.length)} <= 0" * bool(role.length)
        step.sized += [
            f"if not {name}{needs_none}:",
            f"    {name} = {call.use('new_array', kind, 1)}",
        ]
    return step


def _count(call: Call, count: str) -> tuple[str, bool]:
    """An expression that reads the count, and whether the library writes that count."""
    by_pointer = bool(count) and call.shape(call.parameters[count].type) is Shape.POINTER
    return parameter_name(count) + "[0]" * by_pointer, by_pointer


def out_array(call: Call, it: Subject, role: roles.OutArray) -> Step:
    name, kind, length = it.name, call.kind(it.target), call.expression(role.length)
    count, by_pointer = _count(call, role.count)
    step = Step(f"{name} or None", result_hint=f"list[{call.hints.value(it.target)}]")
    step.result = call.use("to_list", name, kind, *[count] * by_pointer)
    made = call.use("new_array", kind, length or count)
    if role.longer_rows:
        made = call.use("Rows", kind, length or count, role.longer_rows)
        step.argument, step.result = f"{name}.memory or None", f"{name}.read({count})"
    if role.optional:
        step.switch, made = True, f"{made} if {name} else None"
        step.result = f"None if {name} is None else {step.result}"
        step.result_hint += " | None"
    if by_pointer and not length and not role.must_limit:
        step.first_call, step.count, step.filling = "None", count, [f"{name} = {made}"]
    else:
        step.sized = [f"{name} = {made}"]
    return step


def out_text(call: Call, it: Subject, role: roles.OutText) -> Step:
    name, (size, _) = it.name, _count(call, role.size)
    made = [f"{name} = {call.use('create_string_buffer', call.expression(role.length) or size)}"]
    step = Step(name, sized=made, result_hint="bytes" if role.binary else "str")
    step.result = f"{name}.raw" if role.binary else call.use("from_text", f"{name}.value")
    if not role.length:
        step.first_call, step.count, step.sized, step.filling = "None", size, [], made
    return step


def borrowed(call: Call, it: Subject, role: roles.Borrowed) -> Step:
    element = call.target(it.target)
    length = call.expression(role.length) or _count(call, role.count)[0]
    return Step(
        it.name,
        sized=[f"{it.name} = {call.cell(it.target)}"],
        result=call.use("copy_to_list", f"{it.name}[0]", call.kind(element), length),
        result_hint=f"list[{call.hints.value(element)}]",
    )


def supplied(call: Call, it: Subject, _: roles.Supplied) -> Step:
    name = it.name
    partners = {
        parameter_name(other): role
        for other, role in call.plan.roles.items()
        if it.parameter.name in (vars(role).get(key) for key in ("count", "size", "data"))
    }
    other, role = next(iter(partners.items()))
    if isinstance(role, roles.Callback):
        return Step(f"{other}.data", "object", default="None")
    if isinstance(role, roles.InArray | roles.Options):
        arrays = {each: each for each in partners}
        counted = call.use("count_of", call.kind(it.type), it.label, **arrays)
        return Step(call.passed(name, it.type), counts=[f"{name} = {counted}"])
    known = f"{other}.size" if isinstance(role, roles.Attribute) else ""
    known = known or call.expression(vars(role).get("length", ""))
    if call.shape(it.type) is not Shape.POINTER:
        return Step(call.passed(known, it.type))
    if not (isinstance(role, roles.OutArray) and role.caller_may_limit):
        return Step(name, sized=[f"{name} = {call.cell(it.target, known)}"])
    limit = call.use("to_integer", name, call.kind(it.target), it.label)
    if role.must_limit:
        return Step(name, "int", values=[f"{name} = {call.cell(it.target, limit)}"])
    return Step(
        name,
        "int | None",
        values=[f"_limit = None if {name} is None else {limit}"],
        counts=[f"{name} = {call.cell(it.target, '_limit or 0')}"],
    )
