"""The roles that a parameter can have.

`count`, `size`, `data`, `selector` and `owner` name another parameter. `length`, `extent` and
`on_device` are Python expressions over the parameters.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal


@dataclass(frozen=True)
class Role:
    pass


@dataclass(frozen=True)
class Value(Role):
    """A number, an enum, a handle or a struct, by value."""


@dataclass(frozen=True)
class Released(Role):
    """A handle that the call destroys, and with it all that was kept alive for its sake."""


@dataclass(frozen=True)
class Text(Role):
    pass


@dataclass(frozen=True)
class Address(Role):
    """A `void *` that is not host memory."""


@dataclass(frozen=True)
class Memory(Role):
    """Host memory, of which the call touches `extent` bytes."""

    extent: str = "0"
    on_device: str = ""
    read_only: bool = False  # although it is not const


@dataclass(frozen=True)
class Image(Role):
    """Code without a size. PTX ends at a NUL."""

    owner: str = ""


@dataclass(frozen=True)
class Reference(Role):
    """One struct, which the call may change in place."""


@dataclass(frozen=True)
class Output(Role):
    is_address: bool = False  # for a `void *` that stands for a `void **`


@dataclass(frozen=True)
class InOut(Role):
    """One number that goes in and comes back. None is NULL."""


@dataclass(frozen=True)
class InArray(Role):
    count: str = ""  # gets the length
    length: str = ""  # or else: how long it must be
    # Of a `void **`: values or buffers, what each kernel parameter is stored in, or host memory.
    items: Literal["", "options", "storage", "memory"] = ""
    extents: str = ""  # the array that has each memory's size
    written: bool = False
    owner: str = ""


@dataclass(frozen=True)
class OutArray(Role):
    """With no `length`, `count` tells it: as an argument, or through a first call."""

    count: str = ""
    length: str = ""
    caller_may_limit: bool = False


@dataclass(frozen=True)
class OutText(Role):
    length: str
    size: str = ""
    binary: bool = False


@dataclass(frozen=True)
class Borrowed(Role):
    """An array of the library's own, which is copied."""

    count: str


@dataclass(frozen=True)
class Callback(Role):
    """With neither `once` nor `owner`, it is kept for as long as the process lives."""

    data: str = ""  # without it, the callback is needed only during the call
    once: bool = False
    unless_capturing: str = ""  # the function that tells: a graph may call it many times
    owner: str = ""


@dataclass(frozen=True)
class Attribute(Role):
    """A `void *` to a value whose type `selector` decides."""

    selector: str
    types: Mapping[str, str] = field(default_factory=dict)  # enumerators' glob -> type
    default: str = "uint64_t"
    size: str = ""
    is_input: bool = False


@dataclass(frozen=True)
class Supplied(Role):
    """Filled in for another parameter's sake: a count, a size, a callback's data."""


@dataclass(frozen=True)
class AsInC(Role):
    """The rules are not sure, so the caller passes what the raw function takes."""


@dataclass(frozen=True)
class Returns(Role):
    """For the key "return": the status is an answer, not a failure."""

    not_ready: str = ""  # the enumerator that means False. Without it the status is returned


# Globs of function names without `_v2`, separated by spaces -> parameter -> role. The first
# entry that fits a parameter wins.
RoleTable = Mapping[str, Mapping[str, Role]]
