"""The careful way to launch: it takes every kind of argument, and says what is wrong with one."""

from __future__ import annotations

import _thread
import ctypes

from .._support.values import wide
from ..cu11.checked import driver
from ..cu11.driver import _driver_statuses
from .arguments import is_array, takes_memory
from .buffer import Buffer
from .configuration import Configuration
from .context import refuse_after_fork
from .queues import DEFAULT, queue_at, queue_for
from .signature import signature_of
from .work import Work

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any

    from .ownership import Owned
    from .parameters import Parameter

MAX_DYNAMIC_SHARED = 8
_INVALID_CONTEXT, _INVALID_HANDLE, _CONTEXT_IS_DESTROYED = 201, 400, 709
_MISTAKES = (TypeError, OverflowError, ValueError, BufferError)
_raising_limit = _thread.RLock()


class Launcher:
    """It does not refer to its Kernel, which is thus collected without a cycle."""

    def __init__(
        self, name: str, function: driver.CUfunction, module: Owned, parameters: Sequence[Parameter]
    ) -> None:
        self.name, self.function, self.module = name, function, module
        self.parameters = tuple(parameter for parameter in parameters if parameter.size)
        self.shared_limit = 0  # dynamic shared memory that is known to be allowed
        self._signature = signature_of(parameters)
        self._pointer = wide(int(function))

    def plain(self) -> Callable[..., None]:
        default = queue_at(DEFAULT, self.module.context)
        return self._named(self._signature.plain(self, self._pointer, self.module, default))

    def configured(self, configuration: Configuration, stream: Any) -> Callable[..., None]:
        config, queue = ctypes.byref(configuration.to_struct()), configuration.queue

        def carefully(values: Sequence[object]) -> None:  # it also keeps the stream alive
            self._require_open()
            try:
                queue_for(stream, queue.context)
            except ValueError as error:
                raise self._mistake(error) from None
            self._run(values, configuration, config)

        bound = self, self._pointer, self.module, queue, config, carefully
        return self._named(self._signature.configured(*bound))

    def _named(self, launch: Callable[..., None]) -> Callable[..., None]:
        launch.__name__ = launch.__qualname__ = self.name
        return launch

    def configure(
        self, grid: Any, block: Any, shared_bytes: Any, stream: Any, rare: dict[str, Any]
    ) -> Configuration:
        self._require_open()
        try:
            if unknown := sorted(rare.keys() - {"cluster", "cooperative"}):
                raise TypeError(
                    f"a launch has no option {unknown[0]!r}; it has grid, block, shared_bytes, "
                    "stream, cluster and cooperative, and takes the kernel's arguments by position"
                )
            queue = queue_for(stream, self.module.context)
            configuration = Configuration(queue, grid, block, shared_bytes, **rare)
            self.allow_shared(configuration.shared_bytes)
        except _MISTAKES as error:
            raise self._mistake(error) from None
        return configuration

    def launch(self, values: Sequence[object], *options: Any) -> None:
        configuration = self.configure(*options)
        self._run(values, configuration, ctypes.byref(configuration.to_struct()))

    def allow_shared(self, nbytes: int) -> None:
        """A kernel has to ask for more than 48 KB of shared memory."""
        if nbytes <= self.shared_limit:
            return
        with _raising_limit, self.module.context:
            limit = driver.cuFuncGetAttribute(MAX_DYNAMIC_SHARED, self.function)
            if nbytes > limit:
                from .diagnosis import require_shared_memory

                require_shared_memory(self.function, self.module.context, nbytes)
                driver.cuFuncSetAttribute(self.function, MAX_DYNAMIC_SHARED, nbytes)
            self.shared_limit = max(limit, nbytes)

    def _require_open(self) -> None:
        refuse_after_fork()
        if not self.module.open:
            raise ValueError(f"{self.name}: its Module is closed")

    def _mistake(self, error: Exception, where: str = "") -> Exception:
        kind = next(kind for kind in _MISTAKES if isinstance(error, kind))
        return kind(f"{self.name}{where}: {error}")

    def _run(self, values: Sequence[object], configuration: Configuration, config: object) -> None:
        if len(values) != len(self.parameters):
            raise self._wrong_count(len(values))
        with Work(configuration.queue) as work:
            converted = [self._convert(n, value, work) for n, value in enumerate(values)]
            work.depend_on(self.module)
            scratch = self._signature.pack(converted)
            work.start()
            if status := self._signature.call(config, self._pointer, scratch[2], None):
                self._fail(status, config)
            self._signature.spare.append(scratch)

    def _wrong_count(self, given: int) -> TypeError:
        wanted = len(self.parameters)
        listed = ", ".join(map(str, self.parameters))
        message = f"{self.name}({listed}) takes {wanted} argument{'s' * (wanted != 1)}, not {given}"
        if given < wanted:
            message += f": the first one missing is {self._label(given)}"
        return TypeError(message)

    def _label(self, n: int) -> str:
        return f"parameter {n} ({self.parameters[n]})"

    def _convert(self, n: int, value: object, work: Work) -> object:
        try:
            if takes_memory(self.parameters[n]):
                if isinstance(value, Buffer):
                    work.queue.context.require_reachable(value._context().ordinal)
                    work.use(value._owned)
                    return value._address
                if not isinstance(value, (int, float)) and is_array(value):
                    return work.borrow(value).address
            return self._signature.converters[n](value)
        except _MISTAKES as error:
            raise self._mistake(error, f", {self._label(n)}") from None

    def recover(self, status: int, config: object, pointers: object) -> None:
        """A quick launch does not ask which context is current: the driver refuses a wrong one."""
        context = self.module.context
        refused = status in (_INVALID_CONTEXT, _INVALID_HANDLE, _CONTEXT_IS_DESTROYED)
        if refused and driver.cuCtxGetCurrent() != context.handle:
            with context:
                status = self._signature.call(config, self._pointer, pointers, None)
        if status:
            self._fail(status, config)

    def _fail(self, status: int, config: object) -> None:
        from .diagnosis import explain_launch

        error = _driver_statuses.error(status, "cuLaunchKernelEx")
        why = explain_launch(status, self.function, self.module.context, config)
        error.args = (f"{self.name}: {error}{why}",)
        raise error
