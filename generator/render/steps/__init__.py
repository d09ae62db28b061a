"""The lines of a checked call, parameter by parameter.

The code calls a ctypes function that has no argtypes, because converting in line is faster than
ctypes' own conversion. That function is `_call_SYMBOL`, and a handle's class is `_handle_TAG`:
globals, which Python finds fastest. `_raw` has the raw declarations, and `_types` their argtypes.
"""

from collections.abc import Callable
from typing import Any

from ...model import roles
from ...model.declarations import Parameter, Record
from ..naming import parameter_name
from ..templating import literal
from . import arrays, indirect, memory, singles
from .call import Call, Needs, Step, Subject

__all__ = ["Call", "Needs", "Step", "step_for"]

_STEPS: dict[type[roles.Role], Callable[[Call, Subject, Any], Step]] = {
    roles.Value: singles.value,
    roles.Device: singles.device,
    roles.Fixed: singles.fixed,
    roles.Released: singles.released,
    roles.Text: singles.text,
    roles.Reference: singles.reference,
    roles.Filled: singles.filled,
    roles.Output: singles.output,
    roles.Input: singles.by_pointer,
    roles.InOut: singles.by_pointer,
    roles.AsInC: singles.as_in_c,
    roles.Address: memory.address,
    roles.DeviceMemory: memory.device_memory,
    roles.Memory: memory.host_memory,
    roles.Image: memory.image,
    roles.Options: memory.options,
    roles.KernelParameters: memory.kernel_parameters,
    roles.Packed: memory.packed,
    roles.InArray: arrays.in_array,
    roles.OutArray: arrays.out_array,
    roles.OutText: arrays.out_text,
    roles.Borrowed: arrays.borrowed,
    roles.Supplied: arrays.supplied,
    roles.Callback: indirect.callback,
    roles.Attribute: indirect.attribute_value,
    roles.Scalar: indirect.scalar,
}


def step_for(call: Call, parameter: Parameter) -> Step:
    name, role = parameter_name(parameter.name), call.plan.roles[parameter.name]
    label = literal(f"{call.name}({name})")
    subject = Subject(parameter, name, parameter.type, call.target(parameter.type), label)
    step = _STEPS[type(role)](call, subject, role)
    record = call.header.declaration_of(subject.target)
    if step.result and isinstance(record, Record) and record.unknown and not record.is_union:
        step.result = call.use("mark_checked", step.result)
    return step
