"""The lines of a checked call, parameter by parameter.

The code calls a ctypes function that has no argtypes, because converting in line is faster than
ctypes' own conversion. That function is `_call_SYMBOL`, and a handle's class is `_handle_TAG`:
globals, which Python finds fastest. `_raw` has the raw declarations, and `_types` their argtypes.
"""

import re
from dataclasses import dataclass, field

from ..layout import parts
from ..model import Enum, Header, Named, Parameter, Pointer, Primitive, Signature, Type
from ..primitives import PRIMITIVES
from ..roles import kinds
from ..roles.rules import Plan, matches
from ..roles.shapes import Shape, shape_of
from .hints import Hints, python_name
from .spelling import attribute
from .templating import literal


@dataclass
class Step:
    """What one parameter adds to a function. The lines run in the order of these fields."""

    argument: str
    hint: str = ""  # empty if the caller does not give it
    asking: list[str] = field(default_factory=list)  # calls of other checked functions
    values: list[str] = field(default_factory=list)
    arrays: list[str] = field(default_factory=list)
    counts: list[str] = field(default_factory=list)
    sized: list[str] = field(default_factory=list)  # what needs the values and counts
    last: list[str] = field(default_factory=list)  # nothing that may fail comes after these
    on_failure: list[str] = field(default_factory=list)
    on_success: list[str] = field(default_factory=list)
    result: str = ""
    result_hint: str = ""
    first_call: str = ""  # its argument in a first call that asks for a count
    filling: list[str] = field(default_factory=list)  # between that call and the real one


class Steps:
    def __init__(self, plan: Plan, name: str, header: Header, hints: Hints) -> None:
        self._plan, self._name, self._header, self._hints = plan, name, header, hints
        self._parameters = {each.name: each for each in plan.function.signature.parameters}
        owners = {getattr(role, "owner", "") for role in plan.roles.values()}
        self._handles_needed_whole = owners - {""}

    def step(self, parameter: Parameter) -> Step:
        name, type = python_name(parameter.name), parameter.type
        label = literal(f"{self._name}({name})")
        match role := self._plan.roles[parameter.name]:
            case kinds.Value():
                return self._value(name, type, label)
            case kinds.Released():
                return self._released(name, type, label)
            case kinds.Text():
                return Step(name, "_t.String", values=[f"{name} = to_text({name}, {label})"])
            case kinds.Address():
                lines = [
                    f"if not isinstance({name}, int) or {name} >> 64:",
                    f"    {name} = to_address({name}, {label})",
                ]
                return Step(f"wide({name})", "_t.Address", values=lines)
            case kinds.Memory():
                return self._memory(name, type, label, role)
            case kinds.Image(owner):
                lines = [f"{name} = to_image({name}, {label})"]
                return Step(name, "_t.Memory | str", values=lines, on_success=_keep(owner, name))
            case kinds.Reference():
                return self._reference(name, type, label)
            case kinds.Output(is_address):
                return self._output(name, type if is_address else self._target(type))
            case kinds.InOut():
                return self._in_out(name, self._target(type), label)
            case kinds.InArray():
                return self._in_array(name, self._target(type), label, role)
            case kinds.OutArray():
                return self._out_array(name, self._target(type), role)
            case kinds.OutText():
                return self._out_text(name, role)
            case kinds.Borrowed(count):
                element = self._target(self._target(type))
                result = f"copy_to_list({name}[0], {self._kind(element)}, {count}[0])"
                hint = f"list[{self._hints.value(element)}]"
                return Step(
                    name, sized=[f"{name} = _one_c_void_p()"], result=result, result_hint=hint
                )
            case kinds.Callback():
                return self._callback(parameter, label, role)
            case kinds.Attribute():
                return self._attribute(name, label, role)
            case kinds.Supplied():
                return self._supplied(parameter, label)
        lines = [f"{name} = as_in_c({name}, {self._argtype(parameter)}, {label})"]
        return Step(name, self._hints.argument(type), values=lines)

    def _target(self, type: Type) -> Type:
        pointer = self._header.resolve(type)
        assert isinstance(pointer, Pointer)
        return pointer.target

    def _shape(self, type: Type) -> Shape:
        return shape_of(type, self._header)

    def _argtype(self, parameter: Parameter) -> str:
        index = list(self._parameters).index(parameter.name)
        return f"{attribute('_types', self._plan.function.name)}[{index}]"

    def _primitive(self, type: Type) -> Primitive:
        declared = self._header.declaration_of(type)
        resolved = declared.type if isinstance(declared, Enum) else self._header.resolve(type)
        assert isinstance(resolved, Primitive)
        return Primitive("signed char") if resolved.name == "char" else resolved

    def _kind(self, type: Type) -> str:
        """The ctypes type or enum of a value."""
        match self._shape(type):
            case Shape.INTEGER | Shape.REAL:
                return PRIMITIVES[self._primitive(type).name].ctype
            case Shape.STRING:
                return "c_char_p"
            case Shape.ENUM | Shape.RECORD | Shape.HANDLE if isinstance(type, Named):
                return attribute("_raw", type.name)
            case Shape.HANDLE:
                return f"{attribute('_raw', self._header.handle_tag(type) or '')}.handle"
        return "c_void_p"

    def _class_of(self, name: str) -> str:
        """`type` is the faster, where no parameter hides it."""
        return f"{name}.__class__" if "type" in self._parameters else f"type({name})"

    def _passed(self, name: str, type: Type) -> str:
        is_integer = self._shape(type) in (Shape.INTEGER, Shape.ENUM)
        is_wide = is_integer and PRIMITIVES[self._primitive(type).name].size == 8
        return f"wide({name})" if is_wide else name

    def _input_hint(self, type: Type) -> str:
        match self._shape(type):
            case Shape.INTEGER | Shape.ENUM:
                return "int"
            case Shape.HANDLE:
                return self._hints.argument(type)
            case Shape.STRING:
                return "_t.String"
            case Shape.VOID_POINTER:
                return "_t.Address"
        return self._hints.read(type)

    def _value(self, name: str, type: Type, label: str) -> Step:
        kind, shape = self._kind(type), self._shape(type)
        if shape in (Shape.REAL, Shape.RECORD):
            convert = "to_real" if shape is Shape.REAL else "to_record"
            lines = [f"{name} = {convert}({name}, {kind}, {label})"]
        elif shape is Shape.HANDLE and name in self._handles_needed_whole:
            lines = [f"{name} = to_handle({name}, {kind}, {label})"]
        elif shape is Shape.HANDLE:
            tag = self._header.handle_tag(type)
            is_address = f"{self._class_of(name)} is int and not {name} >> 64"
            checked = f"to_handle({name}, _find_handle({literal(tag)}), {label})"
            lines = [
                f"if {self._class_of(name)} is not _handle_{tag} and {name} is not None:",
                f"    {name} = (wide({name}) if {name} else None) if {is_address} else {checked}",
            ]
        else:
            primitive = self._primitive(type)
            own = PRIMITIVES[primitive.name]
            # What fits on every platform passes at once.
            bits = {"bool": 1, "long": 31, "unsigned long": 32}.get(primitive.name)
            bits = bits or own.size * 8 - (own.signed or (shape is Shape.ENUM))
            is_enum = shape is Shape.ENUM and own.size == 4
            checked = (
                f"to_enum({name}, {label})"
                if is_enum
                else f"to_integer({name}, {own.ctype}, {label})"
            )
            lines = [
                f"if not isinstance({name}, int) or {name} >> {bits}:",
                f"    {name} = {checked}",
            ]
        return Step(self._passed(name, type), self._input_hint(type), values=lines)

    def _released(self, name: str, type: Type, label: str) -> Step:
        by_pointer = self._shape(type) is Shape.POINTER
        handle = self._target(type) if by_pointer else type
        lines = [f"{name} = to_handle({name}, {self._kind(handle)}, {label})"]
        # The library may set what it is pointed to to NULL.
        argument = f"byref({self._kind(handle)}({name}.value))" if by_pointer else name
        return Step(
            argument, self._input_hint(handle), values=lines, on_success=[f"release({name})"]
        )

    def _expression(self, text: str) -> str:
        """One of the table's, whose enumerators the module may not have looked up yet."""
        enumerators = self._header.enumerators() if "(" in text else {}
        return re.sub(
            r"\w+", lambda word: f"_raw.{word[0]}" if word[0] in enumerators else word[0], text
        )

    def _memory(self, name: str, type: Type, label: str, role: kinds.Memory) -> Step:
        pointer = self._header.resolve(type)
        written = isinstance(pointer, Pointer) and not pointer.const and not role.read_only
        options = ", written=True" * written
        options += f", on_device={self._expression(role.on_device)}" if role.on_device else ""
        lines = [f"{name} = to_memory({name}, {role.extent}, {label}{options})"]
        if (
            not options
            and role.extent in self._parameters
            and not {"len", "bytes"} & set(self._parameters)
        ):
            lines = [
                f"if {self._class_of(name)} is not bytes or {role.extent} > len({name}):",
                f"    {lines[0]}",
            ]
        return Step(name, "_t.Memory", sized=lines)

    def _holds_callbacks(self, type: Type) -> bool:
        held = (part for part in parts(type, self._header) if isinstance(part, Pointer))
        return any(self._shape(part) is Shape.CALLBACK for part in held)

    def _reference(self, name: str, type: Type, label: str) -> Step:
        record = self._target(type)
        lines = [f"keep_callbacks({name})"] * self._holds_callbacks(record)
        lines.append(f"{name} = to_reference({name}, {self._kind(record)}, {label})")
        return Step(name, f"{self._hints.read(record)} | None", values=lines)

    def _cell(self, type: Type) -> str:
        """An expression for a zeroed array of one, the cheapest thing to point to."""
        is_enum = self._shape(type) is Shape.ENUM
        return f"_one_{self._kind(self._primitive(type) if is_enum else type)}()"

    def converted(self, value: str, type: Type) -> str:
        """`value`, as ctypes read it, as a checked call returns it."""
        match self._shape(type):
            case Shape.ENUM:
                return f"{self._kind(type)}({value})"
            case Shape.STRING:
                return f"from_text({value})"
            case Shape.VOID_POINTER:
                return f"{value} or 0"
        return value

    def _output(self, name: str, type: Type) -> Step:
        if self._shape(type) in (Shape.HANDLE, Shape.RECORD):
            lines, hint = [f"{name} = {self._kind(type)}()"], self._hints.value(type)
            return Step(f"byref({name})", sized=lines, result=name, result_hint=hint)
        if self._shape(type) is Shape.POINTER and self._shape(self._target(type)) is Shape.RECORD:
            # A struct of the library's own, which it knows by its address.
            record = self._target(type)
            result = f"{self._kind(record)}.from_address({name}[0]) if {name}[0] else None"
            hint = f"{self._hints.value(record)} | None"
        elif self._kind(type) == "c_void_p":
            result, hint = f"{name}[0] or 0", "int"
        else:
            result, hint = self.converted(f"{name}[0]", type), self._hints.value(type)
        return Step(name, sized=[f"{name} = {self._cell(type)}"], result=result, result_hint=hint)

    def _in_out(self, name: str, type: Type, label: str) -> Step:
        lines = [
            f"{name} = None if {name} is None else to_array([{name}], {self._kind(type)}, {label})"
        ]
        result = f"{name} and {self.converted(f'{name}[0]', type)}"
        hint, result_hint = f"{self._input_hint(type)} | None", f"{self._hints.value(type)} | None"
        return Step(name, hint, values=lines, result=result, result_hint=result_hint)

    def _in_array(self, name: str, element: Type, label: str, role: kinds.InArray) -> Step:
        step = Step(f"{name} or None", on_success=_keep(role.owner, name))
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
        step.hint = f"_t.Many[{self._input_hint(element)}] | None"
        converting = f"{name} = to_array({name}, {self._kind(element)}, {label})"
        step.values = [f"_{name}_given = {name}"] * role.written + [converting]
        step.on_success += [f"write_back({name}, _{name}_given)"] * role.written
        step.sized = [f"require_length({name}, {role.length}, {label})"] * bool(role.length)
        return step

    def _length(self, name: str, length: str) -> tuple[list[str], str]:
        """A length that takes a call is asked for once, with the arguments as they came."""
        if re.match(r"\w+\(", length):
            return [f"_{name}_length = {length}"], f"_{name}_length"
        return [], length

    def _out_array(self, name: str, element: Type, role: kinds.OutArray) -> Step:
        kind = self._kind(element)
        asking, length = self._length(name, role.length)
        by_pointer = (
            bool(role.count) and self._shape(self._parameters[role.count].type) is Shape.POINTER
        )
        count = f"{role.count}[0]" if by_pointer else role.count
        step = Step(
            f"{name} or None", asking=asking, result_hint=f"list[{self._hints.value(element)}]"
        )
        step.result = f"to_list({name}, {kind}{f', {count}' * by_pointer})"
        if by_pointer and not length:
            step.first_call, step.filling = "None", [f"{name} = new_array({kind}, {count})"]
        else:
            step.sized = [f"{name} = new_array({kind}, {length or count})"]
        return step

    def _out_text(self, name: str, role: kinds.OutText) -> Step:
        asking, length = self._length(name, role.length)
        lines = [f"{name} = create_string_buffer({length})"]
        result, hint = (
            (f"{name}.raw", "bytes") if role.binary else (f"from_text({name}.value)", "str")
        )
        return Step(name, asking=asking, sized=lines, result=result, result_hint=hint)

    def _callback(self, parameter: Parameter, label: str, role: kinds.Callback) -> Step:
        name, kind = python_name(parameter.name), self._argtype(parameter)
        hint = "_t.AnyCallback"
        if not role.data:
            return Step(name, hint, values=[f"{name} = to_callback({name}, {kind}, {label})"])
        called = self._header.resolve(self._target(parameter.type))
        assert isinstance(called, Signature)
        by_shape = {Shape.CHARS: "read_text", Shape.STRING: "from_text"}
        converters = {
            i: self._kind(each.type) if shape is Shape.ENUM else by_shape[shape]
            for i, each in enumerate(called.parameters)
            if (shape := self._shape(each.type)) in (*by_shape, Shape.ENUM)
        }
        table = "{" + ", ".join(f"{i}: {convert}" for i, convert in converters.items()) + "}"
        stream = next(iter(self._parameters))
        once = (
            f"not is_capturing(_call_{role.unless_capturing}, {stream})"
            if role.unless_capturing
            else role.once
        )
        return Step(
            f"{name}.function",
            hint,
            last=[
                f"{name} = Registration({name}, {role.data}, {kind}, {table}, {label}, once={once})"
            ],
            on_failure=[f"{name}.release()"],
            on_success=_keep(role.owner, name),
        )

    def _attribute(self, name: str, label: str, role: kinds.Attribute) -> Step:
        selector = self._parameters[role.selector].type
        several = self._shape(selector) is Shape.POINTER
        enum = self._header.declaration_of(self._target(selector) if several else selector)
        assert isinstance(enum, Enum)
        chosen = {
            value: kind
            for member, value in enum.members
            for globs, type_name in role.types.items()
            if matches(member, globs) and (kind := self._kind_named(type_name))
        }
        table = "{" + ", ".join(f"{value}: {kind}" for value, kind in chosen.items()) + "}"
        default = self._kind_named(role.default)
        key = "_each" if several else role.selector
        kind = f"{table}.get({key}, {default})" if chosen else default
        step = Step(f"{name}.memory")
        if role.is_input:
            step.hint, step.counts = "object", [f"{name} = Cell.holding({name}, {kind}, {label})"]
            return step
        given = role.size and not isinstance(self._plan.roles[role.size], kinds.Supplied)
        size = f", {role.size}" if given else ""
        made = (
            f"Cells([{kind} for _each in {role.selector} or ()]{size})"
            if several
            else f"Cell({kind}{size})"
        )
        step.result, step.result_hint = f"{name}.read()", "list[_t.Any]" if several else "_t.Any"
        (step.sized if several else step.counts).append(f"{name} = {made}")
        return step

    def _kind_named(self, name: str) -> str:
        if name in PRIMITIVES:
            return PRIMITIVES[name].ctype
        if name in self._header.declarations:
            return f"_raw.{name}"
        return name if name in ("str", "list") else ""

    def _supplied(self, parameter: Parameter, label: str) -> Step:
        name, type = python_name(parameter.name), parameter.type
        partners = {
            python_name(other): role
            for other, role in self._plan.roles.items()
            if parameter.name in (vars(role).get(key) for key in ("count", "size", "data"))
        }
        other, role = next(iter(partners.items()))
        if isinstance(role, kinds.Callback):
            return Step(f"{other}.data", "object")
        if isinstance(role, kinds.InArray):
            arrays = ", ".join(f"{each}={each}" for each in partners)
            lines = [f"{name} = count_of({self._kind(type)}, {label}, {arrays})"]
            return Step(self._passed(name, type), counts=lines)
        known = f"{other}.size" if isinstance(role, kinds.Attribute) else ""
        known = known or self._length(other, vars(role).get("length", ""))[1]
        if self._shape(type) is not Shape.POINTER:
            return Step(self._passed(known, type))
        cell = self._cell(self._target(type))
        if isinstance(role, kinds.OutArray) and role.caller_may_limit:
            limit = f"to_integer({name}, {self._kind(self._target(type))}, {label})"
            return Step(
                name,
                "int | None",
                values=[f"_limit = None if {name} is None else {limit}"],
                counts=[f"{name} = {cell[:-1]}_limit or 0)"],
            )
        return Step(name, sized=[f"{name} = {cell[:-1]}{known})"])


def _keep(owner: str, name: str) -> list[str]:
    return [f"keep_until_released({owner}, {name})"] if owner else []
