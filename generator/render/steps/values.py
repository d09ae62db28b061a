"""Steps for one number, handle or struct, in or out."""

from ...layout import parts
from ...model import Pointer, Type
from ...primitives import PRIMITIVES
from ...roles.shapes import Shape
from ..templating import literal
from .call import Call, Step


def value(call: Call, name: str, type: Type, label: str) -> Step:
    kind, shape = call.kind(type), call.shape(type)
    if shape in (Shape.REAL, Shape.RECORD):
        convert = "to_real" if shape is Shape.REAL else "to_record"
        lines = [f"{name} = {convert}({name}, {kind}, {label})"]
    elif shape is Shape.HANDLE and name in call.handles_needed_whole:
        lines = [f"{name} = to_handle({name}, {kind}, {label})"]
    elif shape is Shape.HANDLE:
        lines = _handle(call, name, call.header.handle_tag(type) or "", label)
    else:
        primitive = call.primitive(type)
        own = PRIMITIVES[primitive.name]
        # What fits on every platform passes at once.
        bits = {"bool": 1, "long": 31, "unsigned long": 32}.get(primitive.name)
        bits = bits or own.size * 8 - (own.signed or (shape is Shape.ENUM))
        is_enum = shape is Shape.ENUM and own.size == 4
        checked = (
            f"to_enum({name}, {label})" if is_enum else f"to_integer({name}, {own.ctype}, {label})"
        )
        lines = [
            f"if not isinstance({name}, int) or {name} >> {bits}:",
            f"    {name} = {checked}",
        ]
    return Step(call.passed(name, type), call.input_hint(type), values=lines)


def _handle(call: Call, name: str, tag: str, label: str) -> list[str]:
    kind = call.class_of(name)
    converted = f"to_handle({name}, _find_handle({literal(tag)}), {label})"
    # Only streams often come as 0, None or an address. Every line costs time at import.
    if "stream" in tag.lower():
        converted = f"wide({name}) if {kind} is int and not {name} >> 64 else {converted}"
        converted = f"None if {name} is ZERO or {name} is None else {converted}"
    return [f"if {kind} is not _handle_{tag}:", f"    {name} = {converted}"]


def released(call: Call, name: str, type: Type, label: str) -> Step:
    by_pointer = call.shape(type) is Shape.POINTER
    handle = call.target(type) if by_pointer else type
    lines = [f"{name} = to_handle({name}, {call.kind(handle)}, {label})"]
    # The library may set what it is pointed to to NULL.
    argument = f"byref({call.kind(handle)}({name}.value))" if by_pointer else name
    return Step(argument, call.input_hint(handle), values=lines, on_success=[f"release({name})"])


def reference(call: Call, name: str, type: Type, label: str) -> Step:
    record = call.target(type)
    lines = [f"keep_callbacks({name})"] * _holds_callbacks(call, record)
    lines.append(f"{name} = to_reference({name}, {call.kind(record)}, {label})")
    return Step(name, f"{call.hints.read(record)} | None", values=lines)


def _holds_callbacks(call: Call, type: Type) -> bool:
    held = (part for part in parts(type, call.header) if isinstance(part, Pointer))
    return any(call.shape(part) is Shape.CALLBACK for part in held)


def output(call: Call, name: str, type: Type) -> Step:
    if call.shape(type) in (Shape.HANDLE, Shape.RECORD):
        lines, hint = [f"{name} = {call.kind(type)}()"], call.hints.value(type)
        return Step(f"byref({name})", sized=lines, result=name, result_hint=hint)
    if call.shape(type) is Shape.POINTER and call.shape(call.target(type)) is Shape.RECORD:
        # A struct of the library's own, which it knows by its address.
        record = call.target(type)
        result = f"{call.kind(record)}.from_address({name}[0]) if {name}[0] else None"
        hint = f"{call.hints.value(record)} | None"
    elif call.kind(type) == "c_void_p":
        result, hint = f"{name}[0] or 0", "int"
    else:
        result, hint = call.converted(f"{name}[0]", type), call.hints.value(type)
    return Step(name, sized=[f"{name} = {call.cell(type)}"], result=result, result_hint=hint)


def in_out(call: Call, name: str, type: Type, label: str) -> Step:
    lines = [f"{name} = None if {name} is None else to_array([{name}], {call.kind(type)}, {label})"]
    result = f"{name} and {call.converted(f'{name}[0]', type)}"
    hint, result_hint = f"{call.input_hint(type)} | None", f"{call.hints.value(type)} | None"
    return Step(name, hint, values=lines, result=result, result_hint=result_hint)
