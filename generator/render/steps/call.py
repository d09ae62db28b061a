"""The function that is being written, and what one parameter adds to it."""

from dataclasses import dataclass, field

from ...model import Enum, Header, Named, Parameter, Pointer, Primitive, Type
from ...primitives import PRIMITIVES
from ...roles.rules import Plan
from ...roles.shapes import Shape, shape_of
from ..hints import Hints
from ..spelling import attribute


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


class Call:
    """One function, and how its types are spelt in its checked form."""

    def __init__(self, plan: Plan, name: str, header: Header, hints: Hints) -> None:
        self.plan, self.name, self.header, self.hints = plan, name, header, hints
        self.parameters = {each.name: each for each in plan.function.signature.parameters}
        owners = {getattr(role, "owner", "") for role in plan.roles.values()}
        self.handles_needed_whole = owners - {""}

    def target(self, type: Type) -> Type:
        pointer = self.header.resolve(type)
        assert isinstance(pointer, Pointer)
        return pointer.target

    def shape(self, type: Type) -> Shape:
        return shape_of(type, self.header)

    def argtype(self, parameter: Parameter) -> str:
        index = list(self.parameters).index(parameter.name)
        return f"{attribute('_types', self.plan.function.name)}[{index}]"

    def primitive(self, type: Type) -> Primitive:
        declared = self.header.declaration_of(type)
        resolved = declared.type if isinstance(declared, Enum) else self.header.resolve(type)
        assert isinstance(resolved, Primitive)
        return Primitive("signed char") if resolved.name == "char" else resolved

    def kind(self, type: Type) -> str:
        """The ctypes type or enum of a value."""
        match self.shape(type):
            case Shape.INTEGER | Shape.REAL:
                return PRIMITIVES[self.primitive(type).name].ctype
            case Shape.STRING:
                return "c_char_p"
            case Shape.ENUM | Shape.RECORD | Shape.HANDLE if isinstance(type, Named):
                return attribute("_raw", type.name)
            case Shape.HANDLE:
                return f"{attribute('_raw', self.header.handle_tag(type) or '')}.handle"
        return "c_void_p"

    def class_of(self, name: str) -> str:
        """`type` is the faster, where no parameter hides it."""
        return f"{name}.__class__" if "type" in self.parameters else f"type({name})"

    def passed(self, name: str, type: Type) -> str:
        is_integer = self.shape(type) in (Shape.INTEGER, Shape.ENUM)
        is_wide = is_integer and PRIMITIVES[self.primitive(type).name].size == 8
        return f"wide({name})" if is_wide else name

    def input_hint(self, type: Type) -> str:
        match self.shape(type):
            case Shape.INTEGER | Shape.ENUM:
                return "int"
            case Shape.HANDLE:
                return self.hints.argument(type)
            case Shape.STRING:
                return "_t.String"
            case Shape.VOID_POINTER:
                return "_t.Address"
        return self.hints.read(type)

    def cell(self, type: Type) -> str:
        """An expression for a zeroed array of one, the cheapest thing to point to."""
        is_enum = self.shape(type) is Shape.ENUM
        return f"_one_{self.kind(self.primitive(type) if is_enum else type)}()"

    def converted(self, value: str, type: Type) -> str:
        """`value`, as ctypes read it, as a checked call returns it."""
        match self.shape(type):
            case Shape.ENUM:
                return f"{self.kind(type)}({value})"
            case Shape.STRING:
                return f"from_text({value})"
            case Shape.VOID_POINTER:
                return f"{value} or 0"
        return value


def keep_for(owner: str, name: str) -> list[str]:
    return [f"keep_until_released({owner}, {name})"] if owner else []
