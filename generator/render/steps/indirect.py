"""Steps for callbacks, and for values whose type another argument decides."""

from ...model import roles
from ...model.declarations import Primitive, Signature, Type
from ...model.layout import parts
from ...model.shapes import Shape
from ..naming import parameter_name
from ..tables import FORMATS
from ..templating import literal
from .call import Call, Step, Subject


def callback(call: Call, it: Subject, role: roles.Callback) -> Step:
    name, kind, hint = it.name, call.argtype(it.parameter), "_t.AnyCallback"
    if not role.data:
        converted = call.use("to_callback", name, kind, it.label, kept=not role.during_call)
        return Step(name, hint, values=[f"{name} = {converted}"])
    called = call.header.resolve(it.target)
    assert isinstance(called, Signature)
    by_shape = {Shape.CHARS: "read_text", Shape.STRING: "from_text"}
    converters = {
        i: call.kind(each.type) if shape is Shape.ENUM else call.named(by_shape[shape])
        for i, each in enumerate(called.parameters)
        if (shape := call.shape(each.type)) in (*by_shape, Shape.ENUM)
    }
    table = "{" + ", ".join(f"{i}: {convert}" for i, convert in converters.items()) + "}"
    once = str(role.once)
    if role.unless_capturing:
        stream = parameter_name(next(iter(call.parameters)))
        once = f"not {call.use('is_capturing', f'_call_{role.unless_capturing}', stream)}"
    data = parameter_name(role.data)
    registration = call.use("Registration", name, data, kind, table, it.label, once=once)
    return Step(
        f"{name}.function",
        hint,
        last=[f"{name} = {registration}"],
        on_failure=[f"{name}.unregister()"],
        on_success=call.keep(role.owner, name),
    )


def attribute_value(call: Call, it: Subject, role: roles.Attribute) -> Step:
    name, selector, table = it.name, parameter_name(role.selector), call.table(role.types, "type")
    step = Step(f"{name}.memory")
    if role.is_input:
        cell = call.use("cell_holding", name, f"{table}({selector})", it.label)
        step.hint, step.counts = "object", [f"{name} = {cell}"]
        return step
    is_given = role.size and not isinstance(call.plan.roles[role.size], roles.Supplied)
    size = [parameter_name(role.size)] if is_given else []
    step.result = f"{name}.read()"
    if call.shape(call.parameters[role.selector].type) is Shape.POINTER:
        cells = call.use("Cells", f"[{table}(_each) for _each in {selector} or ()]", *size)
        step.sized, step.result_hint = [f"{name} = {cells}"], "list[_t.Any]"
    else:
        step.counts = [f"{name} = {call.use('Cell', f'{table}({selector})', *size)}"]
        step.result_hint = "_t.Any"
    return step


def scalar(call: Call, it: Subject, role: roles.Scalar) -> Step:
    if role.types and call.shape(it.type) is Shape.VOID_POINTER:
        code = f"{call.table(role.types, 'format')}({call.expression(role.selector)})"
    else:
        code = literal(_format_of(call, it.target))
    options = {"on_device": call.expression(role.on_device), "written": role.written}
    made = call.use("Scalar", it.name, code, it.label, **options, kind=call.element_kind(it.type))
    step = Step(f"{it.name}.pointer", "_t.Scalar", sized=[f"{it.name} = {made}"])
    if role.written:
        step.default, step.result, step.result_hint = "None", f"{it.name}.read()", "_t.Any"
    return step


def _format_of(call: Call, type: Type) -> str:
    """The `struct` format of a number, or of a complex one. If empty, the caller gives a buffer."""
    numbers = [part for part in parts(type, call.header) if isinstance(part, Primitive)]
    code = "".join(FORMATS.get(number.name, "?") for number in numbers)
    return code if code in ("ff", "dd") or (len(code) == 1 and code != "?") else ""
