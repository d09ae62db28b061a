"""What the public objects share."""

from __future__ import annotations

from .._lifetime.contexts import AFTER_FORK
from .._support.errors import CudaError
from . import PACKAGE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, ClassVar, NoReturn, TypeVar

    from .._lifetime.resources import Resource
    from .hints import Device

    _C = TypeVar("_C", bound="Closable")
    _T = TypeVar("_T", bound="type[Any]")


def public(kind: _T) -> _T:
    """Show a class under the package's name, in reprs, help and pickles."""
    kind.__module__ = PACKAGE
    for member in [getattr(kind, name) for name in dir(kind) if name[0] != "_"]:
        method = getattr(member, "__func__", member)
        if type(method) is type(public):
            method.__module__ = PACKAGE
    return kind


class OnDevice:
    """A public object. `_lifeline`, which no ledger keeps alive, keeps `_resource` open."""

    _resource: Resource
    _lifeline: Any
    _device_type: ClassVar[Callable[[int], Device]]  # set by device.py, which imports all of these

    def _own(self, resource: Resource) -> None:
        self._resource, self._lifeline = resource, resource.lifeline()

    @property
    def device(self) -> Device:
        """The device that it is on."""
        return OnDevice._device_type(self._resource.ledger.ordinal)

    @property
    def closed(self) -> bool:
        """Whether it has been closed, and so can no longer be used."""
        return bool(self._resource.state or self._resource.ledger.lost)

    def _open(self) -> Resource:
        """Its resource. Raises if that is closed. This calls no driver, and holds nothing."""
        resource = self._resource
        if resource.ledger.forked:
            raise CudaError(AFTER_FORK)
        if resource.state or resource.ledger.lost:
            raise resource.closed_error()
        return resource

    def _describe(self, details: str) -> str:
        state = "closed" if self.closed else f"on device {self._resource.ledger.ordinal}"
        return f"<{' '.join(filter(None, [type(self).__name__, details]))}, {state}>"

    def __repr__(self) -> str:
        return self._describe("")

    def __reduce__(self) -> NoReturn:
        raise TypeError(f"a {type(self).__name__} cannot be pickled or copied")


def is_our_argument(kind: type) -> bool:
    """Whether it has `_as_argument`, and is not an object of another copy of this package."""
    is_of_another_copy = hasattr(kind, "_open") and not issubclass(kind, OnDevice)
    return hasattr(kind, "_as_argument") and not is_of_another_copy


class Closable(OnDevice):
    """A public object that can be closed."""

    def close(self) -> None:
        """Wait for the work that uses it, and give it back. A second call does nothing."""
        self._resource.close()

    def _release_due(self, may_stall: bool = False) -> None:
        """Release what can go, such as what this has held, without waiting for the collector."""
        ledger = self._resource.ledger
        if not ledger.forked:
            ledger.releases.release_stalling() if may_stall else ledger.releases.release_due()

    def __enter__(self: _C) -> _C:
        self._open()
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        try:
            self.close()
        except CudaError:
            if failure is None:  # do not hide the block's exception, the likely cause
                raise
