"""Replaying a graph with new values for its inputs.

A replay first checks and packs every value, and only then patches the nodes that it changes. An
array is no part of the graph: each replay uses and orders it anew, as a launch does.
"""

from __future__ import annotations

from functools import partial
from itertools import starmap

from ..._formats.names import unknown_name
from ..._lifetime import calls
from ..._lifetime.constants import LEGACY
from ..._lifetime.resources import Returnable
from ..._lifetime.work import Work
from ..arguments.kinds import is_array, is_complex, plain, wrong_type
from ..arguments.slots import MISTAKES
from ..interop.foreign import take_array
from ..interop.pytorch import uncompiled
from ..memory.buffer import Buffer
from ..memory.host import HostBuffer
from .beside import submit_beside
from .inputs import GraphInput
from .launcher import reworded, take_memory
from .nodes import Node, Taker
from .shortcuts import shortcuts

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from ..._lifetime.queues import Queue
    from ..._lifetime.resources import Resource
    from ..arguments.slots import Slot
    from ..executables import Executable, Recorded
    from .configuration import Configuration
    from .launcher import Launcher

    # For some of the inputs: a value, and its bytes for each of the input's takers.
    Changes = dict["_Input", tuple[Any, list[bytes]]]


class _Input:
    """One input. `form` is from `_form_of`, and `last` the newest accepted value, with its bytes.

    `in_nodes` are the bytes that the graph has. They are None while the nodes are being patched,
    so that the next replay mends what Ctrl-C or the driver has interrupted.
    """

    def __init__(self, stand_for: GraphInput, first: Any, form: str | None) -> None:
        self.public, self.name, self.form = stand_for, stand_for._name, form  # None for a number
        self.takers: list[Taker] = []
        self.nodes: dict[Node, tuple[object, object]] = {}  # each with its `arguments`
        self.last: tuple[Any, list[bytes]] = first, []
        self.in_nodes: list[bytes] | None = None
        self.known_looks: set[object] = set()  # the `_looks` of values that had the right form

    def pack_quickly(self, value: Any, used: list[Resource], owner: Any) -> tuple[list[bytes], Any]:
        """It raises any exception to send the replay the careful way."""
        if _looks(value, self.form) not in self.known_looks:
            raise LookupError
        packed, shortcut = [], shortcuts[type(value)]
        for taker in self.takers:
            converted, owner = shortcut(value, taker.slot, used, owner, False)
            packed.append(taker.pack(converted))
        return packed, owner

    def pack(self, value: Any, work: Work) -> list[bytes]:
        packed, where = [], ""
        try:
            if (form := _form_of(value, work.ledger)) != self.form:
                kind = ValueError if form and self.form else TypeError
                raise kind(f"expected {self.form or 'a number'}, not {form or 'a number'}")
            for taker in self.takers:
                where = f", for {taker.label}"
                converted = taker.slot.accept(value, lambda v, slot: take_memory(v, slot, work))
                packed.append(taker.pack(converted))
        except MISTAKES as error:
            raise reworded(error, f"input {self.name!r}{where}") from None
        if looks := _looks(value, self.form):
            self.known_looks.add(looks)
        return packed


class Inputs(Returnable):
    """The named inputs of one capture, which keeps them until it is released."""

    def __init__(self, graph: Executable, capture: int) -> None:
        self._graph, self.capture = graph, capture
        self._by_name: dict[str, _Input] = {}

    def names(self) -> list[str]:
        return list(self._by_name)

    def declare(self, name: str, first: Any) -> GraphInput:
        if not isinstance(name, str):
            raise TypeError(f"an input's name is a str, not {type(name).__name__}")
        if name == "stream":
            raise ValueError("an input cannot be named 'stream', as Graph.launch has that option")
        if known := self._by_name.get(name):
            earlier = known.last[0]
            if earlier is first or (not known.form and repr(earlier) == repr(first)):
                return known.public
            raise ValueError(f"the graph already has an input {name!r}, with another first value")
        try:
            form = _form_of(first, self._graph.ledger)
        except MISTAKES as error:
            raise reworded(error, f"input {name!r}") from None
        made = self._by_name[name] = _Input(GraphInput(name, first, self), first, form)
        return made.public

    def add_node(
        self,
        launcher: Launcher,
        configuration: Configuration,
        values: Sequence[object],
        converted: Sequence[object],
        queue: Queue,
    ) -> None:
        """The queue has just captured a launch that takes inputs, and its lock is held."""

        def taker_of(given: GraphInput, slot: Slot, label: str) -> Taker:
            takers = self._by_name[given._name].takers
            if not (alike := [each for each in takers if each.slot.key == slot.key]):
                takers += (alike := [Taker(slot, label)])
            return alike[0]

        node = Node(launcher, configuration, converted, queue)
        for given in node.connect(values, self._graph, taker_of):
            self._by_name[given._name].nodes[node] = node.arguments

    def end_recording(self) -> None:
        for each in self._by_name.values():
            if each.public._while_recording:
                each.in_nodes = [bytes(taker.places[0]) for taker in each.takers]
                each.last = each.last[0], each.in_nodes
                each.public._while_recording = None

    def hand_back(self) -> None:
        self._by_name = {}

    def expose(self) -> None:
        """Expose the last arrays: with the graph's handle, a program can replay it unseen."""
        for each in self._by_name.values():
            if isinstance(array := each.last[0], (Buffer, HostBuffer)):
                array._resource.expose()

    def replay(self, recorded: Recorded, queue: Queue | None, given: dict[str, Any]) -> None:
        graph, changes = self._graph, {}
        if recorded.is_plain and queue and queue.number != LEGACY:
            used: list[Resource] = [graph]
            owner = None
            try:
                for each, value in self._values(given):
                    packed, owner = each.pack_quickly(value, used, owner)
                    changes[each] = value, packed
            except Exception:
                pass
            else:
                arguments = recorded, queue.argument, self._patch, changes
                if owner is None:
                    if queue.submit(used, graph.launch, arguments, False):
                        return
                elif submit_beside(
                    owner, queue, False, used, graph.launch, arguments, None, [*changes.values()]
                ):
                    return
        uncompiled(self._replay_with_care, recorded, queue, given)

    def _replay_with_care(
        self, recorded: Recorded, queue: Queue | None, given: dict[str, Any]
    ) -> None:
        def declare(work: Work) -> tuple[object, Changes]:
            values = self._values(given)
            return self._patch, {each: (value, each.pack(value, work)) for each, value in values}

        self._graph.replay_with_care(recorded, queue, declare)

    def _values(self, given: dict[str, Any]) -> list[tuple[_Input, Any]]:
        """The inputs given, and the arrays left out, which may have moved or closed since."""
        if unknown := given.keys() - self._by_name.keys():
            raise TypeError(unknown_name("input of the graph", min(unknown), self._by_name))
        return [
            (each, given[name] if name in given else each.last[0])
            for name, each in self._by_name.items()
            if name in given or each.form
        ]

    def _patch(self, changes: Changes) -> None:
        """The graph's lock is held."""
        stale, nodes = [], {}
        for each in self._by_name.values():
            if (packed := changes.get(each, each.last)[1]) != each.in_nodes:
                each.in_nodes = None
                for taker, contents in zip(each.takers, packed):
                    for place in taker.places:
                        place[:] = contents
                stale.append((each, packed))
                nodes.update(each.nodes)
        patch_node = partial(calls.cuGraphExecKernelNodeSetParams, self._graph.argument)
        for failure in filter(None, starmap(patch_node, nodes.values())):
            calls.check(failure, "cuGraphExecKernelNodeSetParams")
        for each, packed in stale:
            each.in_nodes = packed
        for each in changes:  # the caller drops the old values, since that may run any `__del__`
            each.last, changes[each] = changes[each], each.last
        if self._graph.exposure:
            self.expose()


def _form_of(value: Any, ledger: Any) -> str | None:
    """An array's element type and shape, in words. None for a number."""
    if isinstance(value, HostBuffer):
        return f"an array of uint8[{value.nbytes}]"
    if isinstance(value, Buffer):
        return f"an array of {value.dtype}{list(value.shape)}"
    if not is_array(value):
        if not (isinstance(plain(value), (int, float)) or is_complex(value)):
            raise wrong_type(value, "a number or a device array", True)
        return None
    found = []
    Work(ledger).perform(lambda work: found.append(take_array(value, work)))
    return f"an array of {found[0].dtype.name}{list(found[0].shape)}"


def _looks(value: Any, form: str | None) -> object:
    """A cheap key that decides `_form_of(value)`. None for an array that has no `dtype`."""
    if not form:
        return type(value)
    dtype = getattr(value, "dtype", None)
    return None if dtype is None else (type(value), dtype, tuple(value.shape))
