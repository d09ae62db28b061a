"""Steps for callbacks, and for values whose type another argument decides."""

from ...model import Enum, Parameter, Signature
from ...primitives import PRIMITIVES
from ...roles import kinds
from ...roles.rules import matches
from ...roles.shapes import Shape
from ..hints import python_name
from .call import Call, Step, keep_for


def callback(call: Call, parameter: Parameter, label: str, role: kinds.Callback) -> Step:
    name, kind = python_name(parameter.name), call.argtype(parameter)
    hint = "_t.AnyCallback"
    if not role.data:
        return Step(name, hint, values=[f"{name} = to_callback({name}, {kind}, {label})"])
    called = call.header.resolve(call.target(parameter.type))
    assert isinstance(called, Signature)
    by_shape = {Shape.CHARS: "read_text", Shape.STRING: "from_text"}
    converters = {
        i: call.kind(each.type) if shape is Shape.ENUM else by_shape[shape]
        for i, each in enumerate(called.parameters)
        if (shape := call.shape(each.type)) in (*by_shape, Shape.ENUM)
    }
    table = "{" + ", ".join(f"{i}: {convert}" for i, convert in converters.items()) + "}"
    stream = next(iter(call.parameters))
    once = (
        f"not is_capturing(_call_{role.unless_capturing}, {stream})"
        if role.unless_capturing
        else role.once
    )
    return Step(
        f"{name}.function",
        hint,
        last=[f"{name} = Registration({name}, {role.data}, {kind}, {table}, {label}, once={once})"],
        on_failure=[f"{name}.release()"],
        on_success=keep_for(role.owner, name),
    )


def attribute_value(call: Call, name: str, label: str, role: kinds.Attribute) -> Step:
    selector = call.parameters[role.selector].type
    several = call.shape(selector) is Shape.POINTER
    enum = call.header.declaration_of(call.target(selector) if several else selector)
    assert isinstance(enum, Enum)
    chosen = {
        value: kind
        for member, value in enum.members
        for globs, type_name in role.types.items()
        if matches(member, globs) and (kind := _kind_named(call, type_name))
    }
    table = "{" + ", ".join(f"{value}: {kind}" for value, kind in chosen.items()) + "}"
    default = _kind_named(call, role.default)
    key = "_each" if several else role.selector
    kind = f"{table}.get({key}, {default})" if chosen else default
    step = Step(f"{name}.memory")
    if role.is_input:
        step.hint, step.counts = "object", [f"{name} = Cell.holding({name}, {kind}, {label})"]
        return step
    given = role.size and not isinstance(call.plan.roles[role.size], kinds.Supplied)
    size = f", {role.size}" if given else ""
    made = (
        f"Cells([{kind} for _each in {role.selector} or ()]{size})"
        if several
        else f"Cell({kind}{size})"
    )
    step.result, step.result_hint = f"{name}.read()", "list[_t.Any]" if several else "_t.Any"
    (step.sized if several else step.counts).append(f"{name} = {made}")
    return step


def _kind_named(call: Call, name: str) -> str:
    if name in PRIMITIVES:
        return PRIMITIVES[name].ctype
    if name in call.header.declarations:
        return f"_raw.{name}"
    return name if name in ("str", "list") else ""
