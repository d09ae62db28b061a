"""A graph's named input, as it is passed to launches during the capture."""

from __future__ import annotations

from ..base import public

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn

_OPERATORS = "add sub mul truediv floordiv mod divmod pow lshift rshift and or xor matmul"
_OTHER_USES = "bool eq ne lt le gt ge neg pos abs invert round array reduce_ex"


class _NoSuchMember(TypeError, AttributeError):
    """A TypeError as for any misuse of an input, and the AttributeError that `hasattr` expects."""


@public
class GraphInput:
    """Made by `Graph.input`. It stands for a value that each replay can change.

    It can be a kernel's argument, a struct's field, a length of the grid, or `shared_bytes`.
    Any other use raises TypeError, since the graph would record the first value for good.
    """

    __slots__ = ("_name", "_while_recording")
    __hash__ = object.__hash__

    def __init__(self, name: str, first: object, recorder: object) -> None:
        self._name = name
        self._while_recording: tuple[Any, Any] | None = first, recorder

    def __repr__(self) -> str:
        return f"<the graph's input {self._name!r}>"

    def __getattr__(self, name: str) -> NoReturn:
        raise _NoSuchMember(self._misuse())

    def _misuse(self) -> str:
        return (
            f"the graph's input {self._name!r} has no value of its own. It can only be a kernel's "
            "argument, a struct's field, a length of the grid or shared_bytes, in its own capture"
        )

    def _refuse(self, *_: object, **__: object) -> NoReturn:
        raise TypeError(self._misuse())

    def _first(self) -> Any:
        return (self._while_recording or self._refuse())[0]

    def _recorder(self) -> Any:
        """The `Inputs` of its capture."""
        return (self._while_recording or self._refuse())[1]


for _use in [*_OTHER_USES.split(), *(side + op for op in _OPERATORS.split() for side in ("", "r"))]:
    setattr(GraphInput, f"__{_use}__", GraphInput._refuse)
