"""Checked calls: Python callables as C callbacks, and keeping alive what CUDA still uses."""

from __future__ import annotations

import ctypes
import sys

from .conversions import from_text, to_address, wide, wrong_type
from .finalizing import keep_for_good
from .storage import referents_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_registered: dict[int, Registration] = {}
_dispatchers: dict[object, Any] = {}


def _call_guarded(function: Any, arguments: list[Any], kind: Any) -> Any:
    try:
        result = function(*arguments)
        return None if kind._restype_ is None else kind._restype_(result or 0).value
    except BaseException:
        sys.excepthook(*sys.exc_info())
        # Tell C of the failure: 1 means "invalid value" or "cancel". A size gets 0.
        return None if kind._restype_ is None else int(kind._restype_ is not ctypes.c_size_t)


def _is_c_function(function: Any, label: str) -> bool:
    if function is None or isinstance(function, (int, ctypes._CFuncPtr)):  # type: ignore[attr-defined]
        return True
    if not callable(function):
        raise wrong_type(function, "callable", label)
    return False


def to_callback(function: Any, kind: Any, label: str, kept: bool = False) -> Any:
    """A C function for a callback without user data. With `kept`, it is never freed."""
    if not _is_c_function(function, label):
        python = function
        function = kind(lambda *arguments: _call_guarded(python, list(arguments), kind))
    if kept and callable(function):
        keep_for_good(function)
    return function if callable(function) else wide(to_address(function, label))


class Registration:
    """A callable and its data. C gets a dispatcher that is never freed, and this object's id.

    That way C never runs a freed callback, and the data can be any Python object.
    """

    def __init__(
        self,
        function: Any,
        data: Any,
        kind: Any,
        converters: dict[int, Any],
        label: str,
        once: bool,
    ) -> None:
        self._function, self._data, self._converters, self._once = function, data, converters, once
        if _is_c_function(function, label):
            self.function = wide(to_address(function, label))
            self.data = wide(to_address(data, label))
            if callable(function):
                keep_for_good(function)
            return
        if kind not in _dispatchers:
            dispatcher = kind(lambda *arguments: _dispatch(kind, arguments))
            keep_for_good(_dispatchers.setdefault(kind, dispatcher))
        self.function, self.data = _dispatchers[kind], wide(id(self))
        _registered[id(self)] = self

    def unregister(self) -> None:
        _registered.pop(id(self), None)

    def call(self, arguments: tuple[Any, ...], data_index: int) -> Any:
        if self._once:
            self.unregister()
        values = [self._converters.get(i, _unchanged)(value) for i, value in enumerate(arguments)]
        values[data_index] = self._data
        return self._function(*values)


def _unchanged(value: Any) -> Any:
    return value


def _dispatch(kind: Any, arguments: tuple[Any, ...]) -> Any:
    data_index = kind._argtypes_.index(ctypes.c_void_p)
    return _call_guarded(
        lambda: _registered[arguments[data_index]].call(arguments, data_index), [], kind
    )


def read_text(pointer: Any) -> str | None:
    return from_text(ctypes.cast(pointer, ctypes.c_char_p).value)


def is_capturing(ask: Any, stream: Any) -> bool:
    """Whether the stream is being captured. If asking fails, assume that it is."""
    answer = ctypes.c_int()
    return bool(ask(stream, ctypes.byref(answer)) or answer.value)


def keep_callbacks(holder: Any) -> None:
    """CUDA copies a struct's function pointer, and may call it long after the struct is gone."""
    pending = [referents_of(holder)]
    while pending:
        kept = pending.pop()
        if isinstance(kept, (dict, list, tuple)):
            pending += kept.values() if isinstance(kept, dict) else kept
        elif isinstance(kept, memoryview):  # the memory of a copied struct
            pending.append(getattr(kept.obj, "referents", None))
        elif callable(kept) or type(kept).__name__ in ("CThunkObject", "CallbackPtr"):
            keep_for_good(kept)
