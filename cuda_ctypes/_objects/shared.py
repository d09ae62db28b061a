"""What the handles for other processes have in common."""

from __future__ import annotations

import os

from .._lifetime.gpus import device_count, gpu_of, ledger_of
from .attributes import uuid_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, TypeVar

    from .._lifetime.ledger import Ledger
    from .base import OnDevice
    from .hints import AnyDevice

    _S = TypeVar("_S", bound="Shared")

_FORMAT_VERSION = 1
_THIS_PROCESS = os.urandom(16)  # two containers may use the same process id


class Shared:
    """A handle for another process. In the process that made it, it keeps the original open."""

    _facts: dict[str, Any]
    _lifeline: object = None

    def __init__(self) -> None:
        raise TypeError(f"a {type(self).__name__} is made by `share()`")

    @classmethod
    def _of(cls: type[_S], original: OnDevice, facts: dict[str, Any]) -> _S:
        shared, uuid = cls.__new__(cls), uuid_of(original._open().ledger.device)
        origin = {"format_version": _FORMAT_VERSION, "process": _THIS_PROCESS, "device": uuid}
        shared._facts, shared._lifeline = {**origin, **facts}, original._lifeline
        return shared

    def __getstate__(self) -> dict[str, Any]:
        return self._facts

    def __setstate__(self, facts: dict[str, Any]) -> None:
        if facts["format_version"] != _FORMAT_VERSION:
            raise ValueError(f"this {type(self).__name__} is from a later version of cuda-ctypes")
        self._facts = facts

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of the GPU {self._facts['device']}>"

    def _ledger_for(self, device: AnyDevice) -> Ledger:
        ordinals, uuid = range(device_count()), self._facts["device"]
        if self._facts["process"] == _THIS_PROCESS:
            raise ValueError("only another process can open this: here, use the original")
        if device is None:  # each process may number the devices in its own way
            device = next((n for n in ordinals if uuid_of(gpu_of(n).handle) == uuid), None)
            if device is None:
                raise ValueError(f"this process does not see the GPU {uuid}")
        return ledger_of(device)
