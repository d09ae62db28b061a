"""The careful way to launch: it takes every kind of argument, and says what is wrong with one."""

from __future__ import annotations

import _thread
import ctypes

from ..._lifetime import constants
from ..._lifetime.contexts import AFTER_FORK
from ..._lifetime.work import Work
from ..._support.errors import CudaError
from ..._support.values import wide
from ...cu11.checked import driver
from ...cu11.driver import _driver_statuses
from ..interop.streams import OnQueue, queue_for
from .arguments import is_array
from .configuration import Configuration
from .signature import signature_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any

    from ..._lifetime.queues import Queue
    from ..._lifetime.resources import Owner, Resource
    from ..._lifetime.work import Call
    from ..parameters import Parameter

_MISTAKES = (TypeError, OverflowError, ValueError, BufferError)
_raising_limit = _thread.RLock()


class Launcher:
    """It does not refer to its Kernel, which is thus collected without a cycle.

    A kind of argument joins in by a method `_as_argument(parameter, work)`. That tells `work`
    what the kernel will use, and returns the number or the bytes that stand for it.
    """

    def __init__(
        self,
        name: str,
        function: driver.CUfunction,
        module: Resource,
        owner: Owner | None,
        parameters: Sequence[Parameter],
    ) -> None:
        self.name, self.function, self.module, self._owner = name, function, module, owner
        self.parameters = tuple(parameter for parameter in parameters if parameter.size)
        self.shared_limit = 0  # dynamic shared memory that is known to be allowed
        self._signature = signature_of(parameters)
        self._pointer = wide(int(function))

    def _bound(self) -> tuple[object, ...]:
        ledger = self.module.ledger
        context = ledger, ledger.captures, ledger.identify, ledger.identity
        return self, self._pointer, self.module, *context

    def plain(self) -> Callable[..., None]:
        default = self.module.ledger.default_queue()
        return self._named(self._signature.plain(*self._bound(), default))

    def configured(self, configuration: Configuration, stream: Any) -> Callable[..., None]:
        given = self._queue_for(stream)
        queue = given or self.module.ledger.default_queue()
        config = ctypes.byref(configuration.to_struct(queue.handle))
        is_ours = isinstance(stream, OnQueue)

        def carefully(values: Sequence[object]) -> None:  # it also keeps the stream alive
            self.require_open()
            chosen = self._queue_for(stream) if is_ours else given and given.here()
            self._run(values, configuration, chosen)

        guard = stream._resource if is_ours else queue
        launch = self._signature.configured(*self._bound(), queue, guard, config, carefully)
        return self._named(launch)

    def _named(self, launch: Callable[..., None]) -> Callable[..., None]:
        launch.__name__ = launch.__qualname__ = self.name
        return launch

    def configure(
        self, grid: Any, block: Any, shared_bytes: Any, rare: dict[str, Any]
    ) -> Configuration:
        self.require_open()
        try:
            if unknown := sorted(rare.keys() - {"cluster", "cooperative"}):
                raise TypeError(
                    f"a launch has no option {unknown[0]!r}; it has grid, block, shared_bytes, "
                    "stream, cluster and cooperative, and takes the kernel's arguments by position"
                )
            configuration = Configuration(grid, block, shared_bytes, **rare)
            self.allow_shared(configuration.shared_bytes)
        except _MISTAKES as error:
            raise self._mistake(error) from None
        return configuration

    def _queue_for(self, stream: Any) -> Queue | None:
        try:
            return queue_for(stream, self.module.ledger)
        except _MISTAKES as error:
            raise self._mistake(error) from None

    def launch(
        self,
        values: Sequence[object],
        grid: Any,
        block: Any,
        shared_bytes: Any,
        stream: Any,
        rare: dict[str, Any],
    ) -> None:
        self._run(values, self.configure(grid, block, shared_bytes, rare), self._queue_for(stream))

    def allow_shared(self, nbytes: int) -> None:
        """A kernel has to ask for more than 48 KB of shared memory."""
        if nbytes > self.shared_limit:
            self.module.call(self._raise_limit, nbytes)

    def _raise_limit(self, nbytes: int) -> None:
        attribute = constants.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES
        with _raising_limit:
            limit = driver.cuFuncGetAttribute(attribute, self.function)
            if nbytes > limit:
                from .diagnosis import require_shared_memory

                require_shared_memory(self.function, self.module.ledger.device, nbytes)
                driver.cuFuncSetAttribute(self.function, attribute, nbytes)
            self.shared_limit = max(limit, nbytes)

    def require_open(self) -> None:
        if self.module.ledger.forked:
            raise CudaError(AFTER_FORK)
        if self.module.ledger.lost:
            raise self._mistake(self.module.closed_error())
        if self.module.state:
            raise ValueError(f"{self.name}: its Module is closed")

    def _mistake(self, error: Exception, where: str = "") -> Exception:
        kind = next(kind for kind in _MISTAKES if isinstance(error, kind))
        return kind(f"{self.name}{where}: {error}")

    def _run(
        self, values: Sequence[object], configuration: Configuration, queue: Queue | None
    ) -> None:
        if len(values) != len(self.parameters):
            raise self._wrong_count(len(values))

        def plan(work: Work) -> Call:
            work.use(self.module)
            converted = [self._convert(n, value, work) for n, value in enumerate(values)]

            def launch(stream: int) -> None:
                config = ctypes.byref(configuration.to_struct(stream))
                scratch = self._signature.pack(converted)
                if status := self._signature.call(config, self._pointer, scratch[2], None):
                    self.fail(status, config)
                self._signature.spare.append(scratch)

            return launch

        Work(self.module.ledger, queue).perform(plan)

    def _wrong_count(self, given: int) -> TypeError:
        wanted = len(self.parameters)
        listed = ", ".join(map(str, self.parameters))
        message = f"{self.name}({listed}) takes {wanted} argument{'s' * (wanted != 1)}, not {given}"
        if given < wanted:
            message += f": the first one missing is {self._label(given)}"
        return TypeError(message)

    def _label(self, n: int) -> str:
        return f"parameter {n} ({self.parameters[n]})"

    def _convert(self, n: int, value: Any, work: Work) -> object:
        parameter = self.parameters[n]
        try:
            if hasattr(type(value), "_as_argument"):
                value = value._as_argument(parameter, work)
            elif (
                parameter._takes_memory and not isinstance(value, (int, float)) and is_array(value)
            ):
                from ..interop.foreign import take_array

                value = take_array(value, work).address
            return self._signature.converters[n](value)
        except _MISTAKES as error:
            raise self._mistake(error, f", {self._label(n)}") from None

    def fail(self, status: int, config: object) -> None:
        """The launch still holds the module, or the lock of a queue that has noted it."""
        from .diagnosis import explain_launch

        error = _driver_statuses.error(status, "cuLaunchKernelEx")
        why = explain_launch(status, self.function, self.module.ledger, config)
        error.args = (f"{self.name}: {error}{why}",)
        raise error
