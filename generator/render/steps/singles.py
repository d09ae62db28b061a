"""Steps for one number, handle or struct, in or out."""

from ...model import roles
from ...model.declarations import Pointer, Type
from ...model.layout import layout, parts
from ...model.primitives import PRIMITIVES
from ...model.shapes import Shape
from ..templating import literal
from .call import Call, Step, Subject


def unless_it_fits(name: str, bits: int, converted: str) -> list[str]:
    return [f"if not isinstance({name}, int) or {name} >> {bits}:", f"    {name} = {converted}"]


def value(call: Call, it: Subject, role: roles.Value) -> Step:
    shape = call.shape(it.type)
    if shape in (Shape.REAL, Shape.RECORD):
        convert = "to_real" if shape is Shape.REAL else "to_record"
        lines = [f"{it.name} = {call.use(convert, it.name, call.kind(it.type), it.label)}"]
        lines += call.counts_checked(it.name, it.type)
    elif shape is Shape.HANDLE and it.parameter.name in call.owners:
        lines = [f"{it.name} = {call.use('to_handle', it.name, call.kind(it.type), it.label)}"]
    elif shape is Shape.HANDLE:
        lines = _handle(call, it, role)
    else:
        lines = _integer(call, it)
        lines += [call.use("require_positive", it.name, it.label)] if role.positive else []
    step = Step(call.passed(it.name, it.type), call.input_hint(it.type), values=lines)
    step.default = str(call.header.number(role.default)) if role.default else ""
    return step


def _integer(call: Call, it: Subject) -> list[str]:
    primitive, is_enum = call.primitive(it.type), call.shape(it.type) is Shape.ENUM
    own = PRIMITIVES[primitive.name]
    # An int that fits the type on every platform skips the conversion.
    bits = {"bool": 1, "long": 31, "unsigned long": 32}.get(primitive.name)
    bits = bits or own.size * 8 - (own.signed or is_enum)
    if is_enum and own.size == 4:
        return unless_it_fits(it.name, bits, call.use("to_enum", it.name, it.label))
    converted = call.use("to_integer", it.name, call.named(own.ctype), it.label)
    return unless_it_fits(it.name, bits, converted)


def _handle(call: Call, it: Subject, role: roles.Value) -> list[str]:
    name, kind, tag = it.name, call.class_of(it.name), call.header.handle_tag(it.type) or ""
    call.needs.tags.add(tag)
    lines = [f"{name} = {call.use('to_handle', name, f'_find_handle({literal(tag)})', it.label)}"]
    if role.often_address:
        lines = [
            f"if {name} is {call.named('ZERO')} or {name} is None:",
            f"    {name} = None",
            f"elif {kind} is int and not {name} >> 64:",
            f"    {name} = {call.use('wide', name)}",
            "else:",
            f"    {lines[0]}",
        ]
    return [f"if {kind} is not _handle_{tag}:", *(f"    {line}" for line in lines)]


def device(call: Call, it: Subject, role: roles.Device) -> Step:
    lines = unless_it_fits(it.name, 31, call.use("to_device", it.name, it.label))
    return Step(call.passed(it.name, it.type), "_t.Device", values=lines)


def fixed(call: Call, it: Subject, role: roles.Fixed) -> Step:
    return Step(call.passed(call.expression(role.value), it.type))


def text(call: Call, it: Subject, role: roles.Text) -> Step:
    lines = [
        f"{it.name} = {call.use('to_wide_text' if role.wide else 'to_text', it.name, it.label)}"
    ]
    return Step(it.name, "str | None" if role.wide else "_t.String", values=lines)


def as_in_c(call: Call, it: Subject, role: roles.AsInC) -> Step:
    converted = call.use("as_in_c", it.name, call.argtype(it.parameter), it.label)
    return Step(it.name, call.hints.argument(it.type), values=[f"{it.name} = {converted}"])


def released(call: Call, it: Subject, role: roles.Released) -> Step:
    name, shape = it.name, call.shape(it.type)
    owned, forgetting = call.use("to_owned", name, it.label), [call.use("release", name)]
    if shape is Shape.INTEGER and layout(it.type, call.header).size < 8:
        lines = [f"{name} = {call.use('to_integer', name, call.kind(it.type), it.label)}"]
        return Step(name, "int", values=lines, on_success=forgetting)
    if shape in (Shape.INTEGER, Shape.VOID_POINTER):
        lines = [f"{name} = {call.use('to_address', owned, it.label)}"]
        return Step(call.use("wide", name), "_t.Address", values=lines, on_success=forgetting)
    if call.shape(it.target) is Shape.RECORD:
        lines = [f"{name} = {call.use('to_record', name, call.kind(it.target), it.label)}"]
        return Step(call.use("byref", name), call.hints.read(it.target), values=lines)
    handle = it.target if shape is Shape.POINTER else it.type
    lines = [f"{name} = {call.use('to_handle', owned, call.kind(handle), it.label)}"]
    step = Step(name, call.hints.argument(handle), values=lines, on_success=forgetting)
    if shape is Shape.POINTER:  # C sets the handle to NULL, so pass a copy: `release` needs it
        step.argument = call.use("byref", f"{call.kind(handle)}({name}.value)")
        step.on_success.append(f"{name}.value = None")
    return step


def reference(call: Call, it: Subject, role: roles.Reference) -> Step:
    lines = [call.use("keep_callbacks", it.name)] if _holds_callbacks(call, it.target) else []
    lines += call.counts_checked(it.name, it.target)
    lines.append(f"{it.name} = {call.use('to_reference', it.name, call.kind(it.target), it.label)}")
    hint = f"{call.hints.read(it.target)} | None"
    return Step(it.name, hint, values=lines, on_success=call.keep(role.owner, it.name))


def _holds_callbacks(call: Call, type: Type) -> bool:
    held = (part for part in parts(type, call.header) if isinstance(part, Pointer))
    return any(call.shape(part) is Shape.CALLBACK for part in held)


def filled(call: Call, it: Subject, role: roles.Filled) -> Step:
    lines = [f"{it.name} = {call.use('to_filled', it.name, call.kind(it.target), it.label)}"]
    lines += call.counts_checked(it.name, it.target)
    hint = call.hints.value(it.target)
    step = Step(call.use("byref", it.name), f"{hint} | None", "None", values=lines)
    step.result, step.result_hint = it.name, hint
    return step


def output(call: Call, it: Subject, role: roles.Output) -> Step:
    name, type = it.name, it.type if role.is_address else it.target
    if call.shape(type) in (Shape.HANDLE, Shape.RECORD) and not role.room:
        made, result, hint = f"{call.kind(type)}()", name, call.hints.value(type)
        step = Step(call.use("byref", name))
    else:
        result, hint = _read_from_cell(call, f"{name}[0]", type)
        room = call.expression(role.room)
        made = call.use("new_array", call.kind(type), room) if room else call.cell(type)
        step = Step(name)
    if role.optional:
        step.switch, made, hint = True, f"{made} if {name} else None", f"{hint} | None"
        step.argument = f"None if {name} is None else {step.argument}"
        result = name if result == name else f"{name} and {result}"
    step.sized, step.result, step.result_hint = [f"{name} = {made}"], result, hint
    step.last = [call.use("keep_until_released", "None", name)] if role.late else []
    if call.header.handle_tag(type) in call.destroyed and not role.optional and not role.room:
        step.on_success = [f"{name}._alive_ = True"]
    step.on_success += [f"{name}._note_ = {role.note}"] if role.note else []
    return step


def _read_from_cell(call: Call, item: str, type: Type) -> tuple[str, str]:
    if (
        call.shape(type) is Shape.POINTER
        and call.shape(record := call.target(type)) is Shape.RECORD
    ):
        # The library owns this struct and knows it by its address, so it must not be copied.
        result = f"{call.kind(record)}.from_address({item}) if {item} else None"
        return result, f"{call.hints.value(record)} | None"
    if call.kind(type) == "c_void_p":
        return f"{item} or 0", "int"
    return call.converted(item, type), call.hints.value(type)


def by_pointer(call: Call, it: Subject, role: roles.Input | roles.InOut) -> Step:
    name, hint = it.name, call.input_hint(it.target)
    cell = call.use("to_array", f"[{name}]", call.kind(it.target), it.label)
    step = Step(name, f"{hint} | None", values=[f"if {name} is not None:", f"    {name} = {cell}"])
    if isinstance(role, roles.InOut):
        step.result = f"{name} and {call.converted(f'{name}[0]', it.target)}"
        step.result_hint = f"{call.hints.value(it.target)} | None"
    return step
