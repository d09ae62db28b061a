"""The roles that a parameter can have. A description writes `OutArray` as "out_array".

A `Name` names another parameter. An `Expression` is Python over the parameters, the header's
constants and functions, and the description's tables.
"""

from dataclasses import dataclass
from typing import Literal, NewType

from .declarations import Function

Name = NewType("Name", str)
Expression = NewType("Expression", str)
Table = NewType("Table", str)  # the name of one of the description's tables
NO_NAME, NO_EXPRESSION, NO_TABLE = Name(""), Expression(""), Table("")


@dataclass(frozen=True)
class Role:
    pass


@dataclass(frozen=True)
class Value(Role):
    """A number, an enum, a handle or a struct, by value."""

    default: Expression = NO_EXPRESSION  # a default argument, which only C++ sees
    positive: bool = False
    often_address: bool = False  # a handle that is often 0, None or an int: those get a fast path


@dataclass(frozen=True)
class Device(Role):
    """A device's number."""


@dataclass(frozen=True)
class Fixed(Role):
    """A number that the caller does not give."""

    value: Expression


@dataclass(frozen=True)
class Released(Role):
    """A handle or memory that the call destroys. The arguments that it owned are let go too."""


@dataclass(frozen=True)
class Text(Role):
    wide: bool = False  # whether it is a text of `wchar_t`


@dataclass(frozen=True)
class Address(Role):
    """A pointer that means something only to the library."""


@dataclass(frozen=True)
class DeviceMemory(Role):
    """Device memory, of which the call touches `extent` bytes, or as many `items` of its type."""

    extent: Expression = NO_EXPRESSION
    items: Expression = NO_EXPRESSION
    read_only: bool = False  # the call only reads it, although it is not const
    written: bool = False  # for an address in an integer, which cannot be const
    any_order: bool = False  # it is a matrix, which may be contiguous in Fortran's order too
    owner: Name = NO_NAME  # keeps it alive until released, or until the same call replaces it


@dataclass(frozen=True)
class Memory(Role):
    """Host memory, of which the call touches `extent` bytes, or as many `items` of its type."""

    extent: Expression = NO_EXPRESSION
    items: Expression = NO_EXPRESSION
    on_device: Expression = NO_EXPRESSION  # when it must be device memory instead
    anywhere: Expression = NO_EXPRESSION  # when it may be device memory
    read_only: bool = False  # the call only reads it, although it is not const
    owner: Name = NO_NAME  # the handle that keeps the memory alive until it is released


@dataclass(frozen=True)
class Image(Role):
    """A code image that is passed without its size, so PTX must end in a NUL."""

    owner: Name = NO_NAME


@dataclass(frozen=True)
class Reference(Role):
    """One struct, which the call may change in place."""

    owner: Name = NO_NAME


@dataclass(frozen=True)
class Filled(Role):
    """One struct that the call reads, fills in and returns. None stands for a new one."""


@dataclass(frozen=True)
class Output(Role):
    is_address: bool = False  # for a `void *` that stands for a `void **`
    room: Expression = NO_EXPRESSION  # how many values the library may write; the first is returned
    optional: bool = False  # the caller can pass NULL with the keyword `name=None`
    late: bool = False  # the library may write it after the call has returned
    note: int = 0  # what `note_of(handle)` gives for this handle in a later call's expression


@dataclass(frozen=True)
class Input(Role):
    """One number or handle that C takes by pointer. None is NULL."""


@dataclass(frozen=True)
class InOut(Role):
    """One number that goes in and comes back. None is NULL."""


@dataclass(frozen=True)
class Scalar(Role):
    """One number by pointer, such as BLAS's `alpha`. `types` gives a `void *` its type."""

    on_device: Expression = NO_EXPRESSION
    types: Table = NO_TABLE
    selector: Expression = NO_EXPRESSION  # the key into `types`
    written: bool = False  # the call writes it, and returns it if it is given None


@dataclass(frozen=True)
class InArray(Role):
    count: Name = NO_NAME  # the parameter that gets the length
    length: Expression = NO_EXPRESSION  # or else: how long it must be
    extents: Name = NO_NAME  # for an array of pointers, the array with each one's size
    written: bool = False
    never_null: bool = False


@dataclass(frozen=True)
class Options(Role):
    """A `void **` of numbers and buffers, one for each of `keys`.

    `sizes` maps the key of a buffer to the key of its size, and `lengths` that of an array of
    pointers to the key of its length.
    """

    keys: Name
    count: Name
    sizes: Table = NO_TABLE
    lengths: Table = NO_TABLE
    owner: Name = NO_NAME


@dataclass(frozen=True)
class KernelParameters(Role):
    """A `void **` with a pointer to the value of each parameter of `kernel`.

    `ask` is the function that tells a parameter's size. If the library records its failures,
    `peek` is the function that shows the last failure, and `clear` the one that forgets it.
    """

    kernel: Name
    ask: str
    peek: str = ""
    clear: str = ""


@dataclass(frozen=True)
class Packed(Role):
    """A `void **` of keys and values in turn, with a buffer and a pointer to its size."""

    buffer: Expression
    size: Expression


@dataclass(frozen=True)
class OutArray(Role):
    """A list that is returned. Without `length`, the caller or a first call gives `count`."""

    count: Name = NO_NAME
    length: Expression = NO_EXPRESSION
    caller_may_limit: bool = False  # the caller may give `count` in place of None
    must_limit: bool = False  # the library cannot be asked for the count
    optional: bool = False
    longer_rows: int = 0  # the bytes that some versions of the library write for each struct


@dataclass(frozen=True)
class OutText(Role):
    """A text that is returned. Without `length`, a first call writes the length to `size`."""

    length: Expression = NO_EXPRESSION
    size: Name = NO_NAME
    binary: bool = False


@dataclass(frozen=True)
class Borrowed(Role):
    """An array that the library owns. The caller gets a copy, as a list."""

    count: Name = NO_NAME
    length: Expression = NO_EXPRESSION


@dataclass(frozen=True)
class Callback(Role):
    """A function pointer. With neither `once` nor `owner`, it is kept until the process ends."""

    data: Name = NO_NAME  # the `void *` that the library hands back to the callback
    during_call: bool = False  # the callback is not called after the call has returned
    once: bool = False
    unless_capturing: Expression = NO_EXPRESSION  # detects capture, as a graph repeats the callback
    owner: Name = NO_NAME


@dataclass(frozen=True)
class Attribute(Role):
    """A `void *` to a value whose type `types` gives for `selector`."""

    selector: Name
    types: Table
    size: Name = NO_NAME
    is_input: bool = False


@dataclass(frozen=True)
class Supplied(Role):
    """A parameter that another one's role handles: a count, a size, a callback's data."""


@dataclass(frozen=True)
class AsInC(Role):
    """Nothing says what it is for, so the caller passes what the raw function takes."""


@dataclass(frozen=True)
class Returns:
    """What a function's own result means, where it is no plain status.

    "ready" is True, or False for one of `answers`. "status" is returned: any, or only success and
    `answers`. "count" is a number, or below zero a status with its sign flipped.
    """

    form: Literal["ready", "status", "count"]
    answers: tuple[str, ...] = ()


@dataclass(frozen=True)
class Plan:
    """One function's checked form."""

    function: Function
    roles: dict[str, Role]
    returns: Returns | None
    needs: frozenset[str] = frozenset()  # the declarations that its roles speak of
    portable: bool = True  # False if platforms differ, and then the function stays raw
    fallback: str = ""  # the function to call where the library lacks this one

    @property
    def doubtful(self) -> list[str]:
        if not self.portable:
            return ["the whole function, which differs between platforms"]
        return [name for name, role in self.roles.items() if isinstance(role, AsInC)]
