"""Using another library's array: after its owner's earlier work, and before its later work."""

from __future__ import annotations

from ..._lifetime import constants
from ..._lifetime.constants import LEGACY, PER_THREAD
from ..._lifetime.gpus import ledger_of
from ..._lifetime.interrupts import ensure
from ..._lifetime.ordering import order
from ..sizes import require_contiguous
from . import pytorch
from .arrays import dlpack_ordinal, in_pinned_memory, through_dlpack, through_interface

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, TypeVar

    from ..._lifetime.ledger import Ledger
    from ..._lifetime.queues import Queue
    from ..._lifetime.work import Work
    from .arrays import ForeignArray

    _T = TypeVar("_T")


def take_array(
    array: Any, work: Work, anywhere: bool = False, strided: bool = False
) -> ForeignArray:
    """Describe an array and order `work` with its owner. `anywhere` allows any device."""
    return pytorch.uncompiled(_take_array, array, work, anywhere, strided)


def _take_array(array: Any, work: Work, anywhere: bool, strided: bool) -> ForeignArray:
    if not anywhere and (found := in_pinned_memory(array)):
        described, pinned = found
        work.use_memory(pinned)
    else:
        described = _take(array, work, anywhere)
    if not strided:
        require_contiguous(*described.layout, "" if anywhere else ", or launch with strided=True")
    return described


def _take(array: Any, work: Work, anywhere: bool) -> ForeignArray:
    ledger = work.ledger
    is_tensor = pytorch.is_tensor(array)
    described = None if is_tensor else _ask_owner(ledger, through_interface, array)
    ordinal = described.ordinal if described else dlpack_ordinal(array)
    if ordinal is not None and ordinal != ledger.ordinal:
        ledger = ledger_of(ordinal)
        if not anywhere:
            work.ledger.require_reachable(ledger)
        # Ask again with the array's device current: an owner names that device's current stream.
        described = described and _ask_owner(ledger, through_interface, array)
    if described:
        return _take_described(described, work, ledger)
    return (_take_tensor if is_tensor else _take_from_unknown_stream)(array, work, ledger)


def _ask_owner(ledger: Ledger, question: Callable[..., _T], *arguments: object) -> _T:
    """Call the owner's code with the array's device current. A green context stays current."""
    if ledger.is_current() or ledger.sibling():
        return question(*arguments)
    return ledger.run(question, *arguments)


def _owners_queue(ledger: Ledger, stream: int | None) -> Queue | None:
    if stream is None:
        return None
    queue: Queue = ledger.queues.at(stream, ledger.sibling() if stream <= PER_THREAD else 0)
    return queue


def _take_described(described: ForeignArray, work: Work, ledger: Ledger) -> ForeignArray:
    array = described.keeper

    def find_again() -> Queue | None:
        now = _ask_owner(ledger, through_interface, array)
        return _owners_queue(ledger, now.stream if now else None)

    key = ledger, described.stream
    owner = work.order_with(key, lambda: _owners_queue(ledger, described.stream), find_again)
    work.keep(array, unless_on=owner)
    return described


def _take_tensor(tensor: Any, work: Work, ledger: Ledger) -> ForeignArray:
    """Neither of PyTorch's protocols names its stream, so it is asked for the current one."""

    def find() -> Queue | None:
        return _owners_queue(ledger, pytorch.current_stream(ledger.ordinal))

    owner = work.order_with((ledger, "torch"), find)
    assert owner is not None
    work.follow(owner)
    described = _ask_owner(ledger, pytorch.describe, tensor, ledger.ordinal)
    # Keep the tensor alive on a side stream, as it may be from the default stream's pool. Not so
    # in a capture: PyTorch's graphs have pools of their own, which reuse memory within the graph.
    pooled_here = owner.number == LEGACY or owner.run(owner.capture_id)
    for each in (tensor, described.keeper):
        work.keep(each, unless_on=owner if pooled_here else None)
    return described


def _take_from_unknown_stream(array: Any, work: Work, ledger: Ledger) -> ForeignArray:
    """DLPack puts our work after the producer's, but not the reverse, so the host waits for it."""
    work.waits = work.in_default_order = True
    queue = work.queue
    # Some producers refuse the per-thread stream, and some take "no stream" for a handle.
    told = queue if queue.ledger is ledger and queue.number != PER_THREAD else ledger.queues.legacy
    if told.run(told.capture_id):
        spare = ledger.queues.new(constants.CU_STREAM_NON_BLOCKING)
        return ensure(lambda: _take_for(array, work, spare), spare.close)
    return _take_for(array, work, told)


def _take_for(array: Any, work: Work, told: Queue) -> ForeignArray:
    described = told.run(through_dlpack, array, told.number)
    work.keep(described.keeper)
    order(told, None)  # the work may yet follow another owner, or join its capture
    return described
