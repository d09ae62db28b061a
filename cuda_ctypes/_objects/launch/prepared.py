"""Launches that are prepared once: configured ones, and bound ones."""

from __future__ import annotations

import ctypes
from collections.abc import Mapping

from ..._lifetime.work import Work
from ..._support.debugging import DEBUG
from ..._support.errors import CudaError
from ..base import is_our_argument
from ..interop.pytorch import hidden_from_compiler, uncompiled
from ..interop.streams import OnQueue
from . import quick
from .packing import CONFIG_SIZE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any

    from .configuration import Configuration
    from .launcher import Launcher


class Prepared:
    """It keeps its stream alive. `_guard` tells if that is closed: a borrowed queue stays open."""

    def __init__(self, launcher: Launcher, configuration: Configuration, stream: Any) -> None:
        self._launcher, self._configuration, self._stream = launcher, configuration, stream
        self._given = launcher.queue_for(stream)
        self._queue = self._given or launcher.module.ledger.queues.default()
        self._guard = stream._resource if isinstance(stream, OnQueue) else self._queue
        self._config = bytes(configuration.to_struct(self._queue.handle))
        self._needs_care = bool(
            DEBUG or configuration.inputs or (configuration.named and configuration.named.need_care)
        )

    def _carefully(self, values: Sequence[object]) -> None:
        launcher = self._launcher
        launcher.require_open()
        if isinstance(self._stream, OnQueue):
            queue = launcher.queue_for(self._stream)
        else:
            queue = self._given and self._given.here()
        uncompiled(launcher.run, values, self._configuration, queue)

    def configured(self) -> Callable[..., None]:
        if self._needs_care:
            return hidden_from_compiler(lambda *values: self._carefully(values))
        packing = self._launcher.packing
        spare = [packing.new_scratch(self._config)]

        def carefully(values: Sequence[object]) -> None:
            if not spare:
                spare.append(packing.new_scratch(self._config))
            self._carefully(values)

        return quick.configured(
            self._launcher,
            queue=self._queue,
            guard=self._guard,
            may_follow=self._given is None,
            strided=self._configuration.strided,
            spare=spare,
            carefully=carefully,
        )

    def bound(self, given: Sequence[object]) -> Callable[[], None]:
        launcher, queue = self._launcher, self._queue
        converted: list[object] = []
        taken: list[Any] = []

        def plan(work: Work) -> None:
            converted.extend(launcher.convert_all(given, self._configuration, work, taken))

        (work := Work(queue.ledger, self._given)).perform(plan)
        values = _frozen(given, set(map(id, taken)))
        ours = [each for each in taken if is_our_argument(type(each))]
        # Another library may move its array, or change its stream.
        if self._needs_care or len(ours) < len(taken):
            launch = self.configured()
            return hidden_from_compiler(lambda: launch(*values))
        scratch = launcher.packing.new_scratch(self._config)
        launcher.packing.pack(scratch[0], CONFIG_SIZE, *converted)
        ledger, used, call, submit = queue.ledger, tuple(work.used), launcher.call, queue.submit
        arguments = scratch[1], launcher.pointer, scratch[2], None
        # A slice and a borrowed stream can be closed while their resources stay open.
        parts = [each for each in ours if getattr(each, "_is_part", False)]
        parts += [self._stream] if self._guard is not queue else []
        is_implicit = self._given is None

        def launch_bound() -> None:
            for part in parts:
                if part._resource.state:
                    return self._carefully(values)
            try:
                if not (is_implicit and ledger.captures) and (
                    submit(used, call, arguments) or launcher.retry(queue, used, arguments)
                ):
                    return None
            except CudaError as error:
                launcher.explain(error, arguments[0])
                raise
            return self._carefully(values)

        return hidden_from_compiler(launch_bound)


def _frozen(value: Any, shared: set[int]) -> Any:
    """A copy that later changes do not reach. `shared` has the ids of what is not copied."""
    if id(value) in shared:
        return value
    if isinstance(value, (ctypes._SimpleCData, ctypes.Structure, ctypes.Union, ctypes.Array)):
        return type(value).from_buffer_copy(value)
    if isinstance(value, (bytearray, memoryview)):
        return bytes(value)
    if isinstance(value, Mapping):
        return {name: _frozen(each, shared) for name, each in value.items()}
    if isinstance(value, (list, tuple)):
        make = getattr(value, "_make", tuple)  # a named tuple keeps its names
        return make(_frozen(each, shared) for each in value)
    return value.copy() if hasattr(value, "__array_interface__") else value
