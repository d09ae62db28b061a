"""Steps for addresses, for host and device memory, and for arrays of pointers to it."""

from ...model import roles
from ...model.declarations import Pointer
from ..naming import parameter_name
from ..templating import literal
from .call import Call, Step, Subject
from .singles import unless_it_fits

_POINTERS_HINT = "_t.Many[_t.Memory] | None"


def address(call: Call, it: Subject, role: roles.Address) -> Step:
    lines = unless_it_fits(it.name, 64, call.use("to_address", it.name, it.label))
    return Step(call.use("wide", it.name), "_t.Address", values=lines)


def _extent(call: Call, it: Subject, role: roles.Memory | roles.DeviceMemory) -> str:
    """An expression for the bytes that the call touches."""
    if not role.items:
        return call.expression(role.extent) or "0"
    size, items = call.use("size_of", call.kind(it.target)), call.expression(role.items)
    factor = items if items.isidentifier() or items.isdigit() else f"({items})"
    return size if items == "1" else f"{factor} * {size}"


def _is_written(call: Call, it: Subject, role: roles.Memory | roles.DeviceMemory) -> bool:
    pointer = call.header.resolve(it.type)
    return isinstance(pointer, Pointer) and not pointer.const and not role.read_only


def device_memory(call: Call, it: Subject, role: roles.DeviceMemory) -> Step:
    options = {
        "kind": call.element_kind(it.type),
        "written": role.written or _is_written(call, it, role),
        "any_order": role.any_order,
    }
    converted = call.use("to_device_pointer", it.name, _extent(call, it, role), it.label, **options)
    lines = unless_it_fits(it.name, 64, converted)
    kept = call.keep(role.owner, it.name, literal(it.name))
    return Step(call.use("wide", it.name), "_t.DevicePointer", sized=lines, on_success=kept)


def host_memory(call: Call, it: Subject, role: roles.Memory) -> Step:
    name, extent = it.name, _extent(call, it, role)
    options = {
        "written": _is_written(call, it, role),
        "on_device": call.expression(role.on_device),
        "anywhere": call.expression(role.anywhere),
        "kind": call.element_kind(it.type),
    }
    lines = [f"{name} = {call.use('to_memory', name, extent, it.label, **options)}"]
    takes_bytes = not any(options.values()) and role.extent in call.parameters
    if takes_bytes and not {"len", "bytes"} & set(call.parameters):
        lines = [
            f"if {call.class_of(name)} is not bytes or {extent} > len({name}):",
            f"    {lines[0]}",
        ]
    kept = call.keep(role.owner, name, call.use("address_of", name)) if role.owner else []
    return Step(name, "_t.Memory", sized=lines, on_success=kept)


def image(call: Call, it: Subject, role: roles.Image) -> Step:
    lines = [f"{it.name} = {call.use('to_image', it.name, it.label)}"]
    return Step(it.name, "_t.Memory | str", values=lines, on_success=call.keep(role.owner, it.name))


def options(call: Call, it: Subject, role: roles.Options) -> Step:
    tables = {
        key: call.table(table, "number")
        for key, table in (("sizes", role.sizes), ("lengths", role.lengths))
        if table
    }
    converted = call.use("to_options", it.name, parameter_name(role.keys), it.label, **tables)
    step = Step(f"{it.name} or None", _POINTERS_HINT, arrays=[f"{it.name} = {converted}"])
    step.on_success = call.keep(role.owner, it.name)
    return step


def kernel_parameters(call: Call, it: Subject, role: roles.KernelParameters) -> Step:
    functions = [literal(name) for name in (role.ask, role.peek, role.clear) if name]
    asked = [parameter_name(role.kernel), it.label]
    library = call.bindings.api.identifier
    return Step(
        f"{it.name} or None",
        _POINTERS_HINT,
        arrays=[f"{it.name} = {call.use('to_parameters', it.name, it.label)}"],
        sized=[call.use("require_parameters", it.name, *asked, library, *functions)],
    )


def packed(call: Call, it: Subject, role: roles.Packed) -> Step:
    keys = map(call.expression, (role.buffer, role.size))
    converted = call.use("to_packed", it.name, *keys, it.label)
    lines = [f"if {it.name} is not None:", f"    {it.name} = {converted}"]
    return Step(f"{it.name} or None", _POINTERS_HINT, arrays=lines)
