"""The careful way to launch: it takes every kind of argument, and says what is wrong with one."""

from __future__ import annotations

import _thread
import ctypes

from ..._lifetime import calls, constants
from ..._lifetime.contexts import AFTER_FORK
from ..._lifetime.work import Work
from ..._support.conversions import wide
from ..._support.debugging import DEBUG
from ..._support.errors import CudaError
from ...cu11.checked import driver
from ..arguments.kinds import is_array
from ..arguments.slots import MISTAKES, UnknownKindError
from ..base import is_our_argument
from ..interop.streams import queue_for
from .configuration import OPTIONS, Configuration
from .diagnosis import (
    explain_launch,
    is_sticky,
    require_shared_memory,
    wait_and_blame,
    wait_unless_captured,
)
from .inputs import GraphInput
from .packing import packing_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any

    from ..._lifetime.queues import Queue
    from ..._lifetime.resources import Lifeline, Resource
    from ..._lifetime.work import Call
    from ..arguments.slots import Slot
    from .configuration import Bounds

_MOST_OPTIONS = 64
_raising_limit = _thread.RLock()


class Launcher:
    """Launches one kernel the careful way. It does not refer to its Kernel, to avoid a cycle.

    A kind of argument joins in by a method `_as_argument(parameter, work)`. That tells `work`
    what the kernel will use, and returns the number, the bytes or the Address that stand for it.

    `find_names` gives the parameters' names where the slots lack them. It may have to compile, so
    it is called only to word a mistake.
    """

    def __init__(
        self,
        name: str,
        function: driver.CUfunction,
        module: Resource,
        lifeline: Lifeline | None,
        slots: Sequence[Slot],
        bounds: Bounds,
        find_names: Callable[[], list[str]] | None = None,
    ) -> None:
        self.name, self.function, self.module = name, function, module
        self._lifeline, self._find_names = lifeline, find_names
        self.slots, self.bounds = [slot for slot in slots if slot.parameter.size], bounds
        self.positions = [n for n, slot in enumerate(slots) if slot.parameter.size]  # in the PTX
        self._names = [slot.parameter.name for slot in self.slots]
        self.shared_limit = 0  # dynamic shared memory that is known to be allowed
        self.known_options: dict[str, Configuration] = {}  # `rare` options once checked, by repr
        self.packing = packing_of(slots)
        self.call, self.pointer = calls.cuLaunchKernelEx, wide(int(function))

    def configure(
        self, grid: Any, block: Any, shared_bytes: Any, rare: dict[str, Any]
    ) -> Configuration:
        self.require_open()
        try:
            if unknown := sorted(rare.keys() - set(OPTIONS)):
                raise TypeError(
                    f"a launch has no option {unknown[0]!r}; it has {', '.join(OPTIONS)}, "
                    "and takes the kernel's arguments by position"
                )
            configuration = Configuration(grid, block, shared_bytes, **rare)
            self.bounds.check(configuration.block)
            self.allow_shared(configuration.shared_bytes)
        except MISTAKES as error:
            raise self._mistake(error) from None
        return configuration

    def queue_for(self, stream: Any) -> Queue | None:
        try:
            return queue_for(stream, self.module.ledger)
        except MISTAKES as error:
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
        configuration = self.configure(grid, block, shared_bytes, rare)
        if rare and _is_literal(rare):
            if len(self.known_options) >= _MOST_OPTIONS:
                self.known_options.clear()
            self.known_options[repr(rare)] = configuration
        self.run(values, configuration, self.queue_for(stream))

    def allow_shared(self, nbytes: int) -> None:
        """A kernel has to ask for more than 48 KB of shared memory."""
        if nbytes > self.shared_limit:
            self.module.call(self.raise_shared_limit, nbytes)

    def raise_shared_limit(self, nbytes: int) -> None:
        attribute = constants.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES
        with _raising_limit:
            limit = driver.cuFuncGetAttribute(attribute, self.function)
            if nbytes > limit:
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
        return reworded(error, self.name + where)

    def run(
        self, values: Sequence[object], configuration: Configuration, queue: Queue | None
    ) -> None:
        configs: list[object] = []

        def plan(work: Work) -> Call:
            taken: list[object] = [*configuration.inputs.values()]
            converted = self.convert_all(values, configuration, work, taken)
            inputs = [each for each in taken if type(each) is GraphInput]
            if DEBUG:  # so that the fault of earlier work is not taken for this kernel's
                wait_unless_captured(work.queue)

            def launch(queue: Queue) -> None:
                for each in inputs:
                    if each._recorder().capture != queue.capture:
                        each._refuse()
                configs.append(config := ctypes.byref(configuration.to_struct(queue.handle)))
                scratch = self.packing.packed(converted)
                calls.check(self.call(config, self.pointer, scratch[2], None), self.call.__name__)
                self.packing.spare.append(scratch)
                if configuration.named:
                    configuration.named.note_launch(work)
                if inputs:
                    inputs[0]._recorder().add_node(self, configuration, values, converted, queue)

            return launch

        try:
            (work := Work(self.module.ledger, queue)).perform(plan)
        except CudaError as error:
            if configs:
                self.explain(error, configs[0])
            raise
        if DEBUG and not work.capture:
            wait_and_blame(work.queue, self.name)

    def retry(self, queue: Queue, used: Sequence[Resource], arguments: Sequence[object]) -> bool:
        """Submit a refused quick launch again, if it had the wrong context or thread's queue."""
        ledger = queue.ledger
        if ledger.forked or not ledger.is_alive():
            return False
        if queue.number == constants.PER_THREAD:
            queue = queue.here()
        elif ledger.is_current():
            return False
        return ledger.run(queue.submit, used, self.call, arguments)

    def convert_all(
        self,
        values: Sequence[object],
        configuration: Configuration,
        work: Work,
        taken: list[object],
    ) -> list[object]:
        """What to pack. It tells `work` all that the launch uses.

        It adds to `taken` each array, input and object of ours, also those inside structs.
        """
        if len(values) != len(self.slots):
            raise self._wrong_count(len(values))
        work.use(self.module)
        if configuration.named:
            configuration.named.declare(work)

        def take(value: Any, slot: Slot) -> object:
            if (result := take_memory(value, slot, work, configuration.strided)) is not value:
                taken.append(value)
            return result

        converted = []
        for n, (value, slot) in enumerate(zip(values, self.slots)):
            try:
                converted.append(slot.accept(value, take))
            except UnknownKindError as error:
                advice = error.for_launch(self.slots, values)
                raise self._mistake(advice, f", {self._label(n)}") from None
            except MISTAKES as error:
                raise self._mistake(error, f", {self._label(n)}") from None
        return converted

    def _wrong_count(self, given: int) -> TypeError:
        wanted = len(self.slots)
        listed = ", ".join(self._declarations())
        message = f"{self.name}({listed}) takes {wanted} argument{'s' * (wanted != 1)}, not {given}"
        if given < wanted:
            message += f": the first one missing is {self._label(given)}"
        return TypeError(message)

    def describe(self, n: int) -> str:
        """A parameter as it is known now, with no search for its name."""
        return (
            f"{self.name}, parameter {n} ({self.slots[n].type_name} {self._names[n]}".rstrip() + ")"
        )

    def _label(self, n: int) -> str:
        return f"parameter {n} ({self._declarations()[n]})"

    def _declarations(self) -> list[str]:
        find, self._find_names = self._find_names, None
        if find and len(names := find()) == len(self.slots):
            self._names = names
        return [f"{slot.type_name} {name}".rstrip() for slot, name in zip(self.slots, self._names)]

    def explain(self, error: CudaError, config: object) -> None:
        """Add the kernel's name to the driver's refusal of a launch, and the likely reason."""
        if error.function == self.call.__name__ and not is_sticky(error):
            why = explain_launch(error.code or 0, self.function, self.module, config)
            error.args = (f"{self.name}: {error}{why}",)


def take_memory(value: Any, slot: Slot, work: Work, strided: bool = False) -> object:
    """Tell `work` of the memory that `value` stands for, and give what `slot` converts for it."""
    if type(value) is GraphInput:
        # Each replay uses the input's array of the moment, so the graph must not keep the first.
        first: list[object] = []
        Work(work.ledger).perform(
            lambda apart: first.append(take_memory(value._first(), slot, apart))
        )
        return first[0]
    if is_our_argument(type(value)):
        return value._as_argument(slot.parameter, work)
    if slot.parameter._takes_memory and is_array(value):
        from ..interop.foreign import take_array  # with DLPack it takes 2 ms to import

        return take_array(value, work, strided=strided).as_address()
    return value


def reworded(mistake: Exception, subject: str) -> Exception:
    return next(kind for kind in MISTAKES if isinstance(mistake, kind))(f"{subject}: {mistake}")


def _is_literal(value: object) -> bool:
    """Whether its repr says all that there is to it."""
    if type(value) is dict:
        return all(map(_is_literal, [*value, *value.values()]))
    if type(value) is tuple or type(value) is list:
        return all(map(_is_literal, value))
    return value is None or type(value) in (bool, int, float, str)
