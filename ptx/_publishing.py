"""Public classes and functions show the package as their module, wherever it is copied to."""

from __future__ import annotations

from types import FunctionType

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TypeVar

    _T = TypeVar("_T")

_PACKAGE = __name__.rpartition(".")[0]


def publish(value: _T) -> _T:
    """Set the `__module__` of a public class or function to the package.

    A class's annotations are then looked up in the package, so they may use only its names. Old
    pickles name the private module, so a class that moves must leave its name there.
    """
    if isinstance(value, (type, FunctionType)):
        value.__module__ = _PACKAGE
    if isinstance(value, type):
        for name, member in vars(value).items():
            # Skip names with "_": there, enums and dataclasses keep standard library functions.
            if isinstance(member, FunctionType) and not name.startswith("_"):
                member.__module__ = _PACKAGE
    return value
