"""The lines of a checked call, parameter by parameter.

The code calls a ctypes function that has no argtypes, because converting in line is faster than
ctypes' own conversion. That function is `_call_SYMBOL`, and a handle's class is `_handle_TAG`:
globals, which Python finds fastest. `_raw` has the raw declarations, and `_types` their argtypes.
"""

from ...model import Parameter
from ...roles import kinds
from ..hints import python_name
from ..templating import literal
from .call import Call, Step, keep_for
from .indirect import attribute_value, callback
from .memory import host_memory, in_array, out_array, out_text, supplied
from .values import in_out, output, reference, released, value

__all__ = ["Call", "Step", "step_for"]


def step_for(call: Call, parameter: Parameter) -> Step:
    name, type = python_name(parameter.name), parameter.type
    label = literal(f"{call.name}({name})")
    match role := call.plan.roles[parameter.name]:
        case kinds.Value():
            return value(call, name, type, label)
        case kinds.Released():
            return released(call, name, type, label)
        case kinds.Text():
            return Step(name, "_t.String", values=[f"{name} = to_text({name}, {label})"])
        case kinds.Address():
            lines = [
                f"if not isinstance({name}, int) or {name} >> 64:",
                f"    {name} = to_address({name}, {label})",
            ]
            return Step(f"wide({name})", "_t.Address", values=lines)
        case kinds.Memory():
            return host_memory(call, name, type, label, role)
        case kinds.Image(owner):
            lines = [f"{name} = to_image({name}, {label})"]
            return Step(name, "_t.Memory | str", values=lines, on_success=keep_for(owner, name))
        case kinds.Reference():
            return reference(call, name, type, label)
        case kinds.Output(is_address):
            return output(call, name, type if is_address else call.target(type))
        case kinds.InOut():
            return in_out(call, name, call.target(type), label)
        case kinds.InArray():
            return in_array(call, name, call.target(type), label, role)
        case kinds.OutArray():
            return out_array(call, name, call.target(type), role)
        case kinds.OutText():
            return out_text(call, name, role)
        case kinds.Borrowed(count):
            element = call.target(call.target(type))
            result = f"copy_to_list({name}[0], {call.kind(element)}, {count}[0])"
            hint = f"list[{call.hints.value(element)}]"
            return Step(name, sized=[f"{name} = _one_c_void_p()"], result=result, result_hint=hint)
        case kinds.Callback():
            return callback(call, parameter, label, role)
        case kinds.Attribute():
            return attribute_value(call, name, label, role)
        case kinds.Supplied():
            return supplied(call, parameter, label)
    lines = [f"{name} = as_in_c({name}, {call.argtype(parameter)}, {label})"]
    return Step(name, call.hints.argument(type), values=lines)
