"""When the driver gets a resource back: once, after its last user, and never during a capture."""

from __future__ import annotations

import sys

from .._support.errors import CudaError
from ..cu11.checked import driver
from .context import refuse_after_fork, restrictions

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, NoReturn, TypeVar

    from .context import Context
    from .device import Device

    _R = TypeVar("_R", bound="Resource")

_postponed: list[Owned] = []


class Finalized:
    """Closes when collected. At exit it leaves the driver alone, which may be gone by then."""

    __slots__ = ()

    def close(self) -> None:
        raise NotImplementedError

    def close_quietly(self) -> None:
        """There is nobody to raise to. An error that matters is sticky, and comes again."""
        try:  # noqa: SIM105 (contextlib is slow to import)
            self.close()
        except CudaError:
            pass

    def __del__(self, exiting: Callable[[], bool] = sys.is_finalizing) -> None:
        if not exiting():
            self.close_quietly()


class Owned(Finalized):
    """A driver handle. Dependents refer to this, not to the public object, so no cycle forms."""

    __slots__ = ("_holders", "_unreleased", "context", "handle", "open")

    def __init__(
        self, context: Context, handle: Any, release: Callable[[Any], object] | None
    ) -> None:
        self.context, self.handle, self.open = context, handle, True
        self._holders: set[int] = set()
        self._unreleased = [release] if release else []

    def close(self) -> None:
        self.open = False
        if self._holders or not self._unreleased:
            return
        if restrictions:
            _postponed.append(self)
            return
        try:
            release = self._unreleased.pop()  # atomic, so only one thread gets it
        except IndexError:
            return
        # Not `with context`: a collection must not leave device 0 current on a bystander's thread.
        driver.cuCtxPushCurrent(self.context.handle)
        try:
            try:
                self.finish_work()
            finally:
                release(self.handle)
        finally:
            driver.cuCtxPopCurrent()

    def finish_work(self) -> None:
        """Wait for whatever on the device may still use the handle."""


class Hold(Finalized):
    """Puts off the release of a resource, even past its `close`."""

    __slots__ = ("owned",)

    def __init__(self, owned: Owned) -> None:
        self.owned = owned
        owned._holders.add(id(self))

    def close(self) -> None:
        self.owned._holders.discard(id(self))
        if not self.owned.open:
            self.owned.close()


def let_go(kept: list[Any]) -> None:
    """Close what can be closed now, as PyPy would not until its next collection."""
    while kept:
        if isinstance(item := kept.pop(), Finalized):
            item.close_quietly()


def release_postponed() -> None:
    for _ in range(len(_postponed)):
        let_go([_postponed.pop()] if _postponed else [])


class OnDevice:
    """What the public objects share."""

    _owned: Owned

    @property
    def device(self) -> Device:
        from .device import Device

        return Device(self._owned.context.ordinal)

    @property
    def closed(self) -> bool:
        return not self._owned.open

    def _context(self) -> Context:
        """The context to work in; raises if this object cannot be used any more."""
        refuse_after_fork()
        if not self._owned.open:
            raise ValueError(self._why_closed())
        return self._owned.context

    def _why_closed(self) -> str:
        return f"the {type(self).__name__} is closed"

    def _describe(self, details: str) -> str:
        state = "closed" if self.closed else f"on device {self._owned.context.ordinal}"
        return f"<{' '.join(filter(None, [type(self).__name__, details]))}, {state}>"

    def __repr__(self) -> str:
        return self._describe("")

    def __reduce__(self) -> NoReturn:
        raise TypeError(f"a {type(self).__name__} cannot be pickled or copied")


class Resource(OnDevice):
    """A public object that can be closed."""

    def close(self) -> None:
        """Give the resource back. A second call does nothing."""
        self._owned.close()

    def __enter__(self: _R) -> _R:
        self._context()
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        try:
            self.close()
        except CudaError:
            if failure is None:  # or else it would hide its own cause
                raise
