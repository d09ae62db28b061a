"""A slot: how one parameter of a kernel takes its arguments."""

from __future__ import annotations

from . import arguments

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..parameters import Parameter
    from .arguments import Converter

MISTAKES = (TypeError, OverflowError, ValueError, BufferError)


class Doubt(Exception):
    """An argument that earns only a warning. `args` are the reason, and what to pack."""


class Slot:
    """`convert(value)` gives what `struct` packs under `code`. Slots of one `key` are alike.

    `test` is Python that is false where `struct` can check and pack the value `{v}` as it is.
    A slot that `takes_memory` takes the arrays that have none of the `forbidden` traits.
    """

    forbidden = 0
    convert: Converter

    def __init__(self, parameter: Parameter) -> None:
        self.parameter, self.label = parameter, str(parameter)
        self.key: object = type(parameter), parameter.type
        self.code, self.convert = arguments.conversion(parameter)
        self.tensor_dtypes: set[object] = set()  # PyTorch's, that are known to need no more care
        self.takes_memory = parameter._takes_memory
        if self.code in "efd":
            self.test = "type({v}) is not float"
        elif self.code in "BHIQ":
            self.test = "type({v}) is not int or {v} < 0"
        else:
            self.test = "True"
