"""What the stand-in assumes about the order of work, tried on either driver."""

import ctypes
import threading
import time

import pytest

from ...support.kernels import PERSISTENT
from . import laboratory
from .laboratory import (
    LEGACY,
    LONG,
    PER_THREAD,
    SLOW,
    alone,
    assumed,
    cu,
    documented,
    on_thread,
    reported,
    soon,
    status,
)

lab = laboratory.lab


@pytest.fixture(params=["created", "per thread"])
def blocking(request, lab):
    return lab.stream(blocking=True) if request.param == "created" else PER_THREAD


@documented
def test_a_stream_runs_its_work_later_and_in_order(lab):
    stream = lab.stream()
    copy = lab.copy(stream, lab.store(stream, after=LONG))
    event = lab.record(stream)
    assert (copy.value, cu.cuStreamQuery(stream), cu.cuEventQuery(event)) == (0, False, False)
    cu.cuStreamSynchronize(stream)
    assert (copy.value, cu.cuStreamQuery(stream), cu.cuEventQuery(event)) == (7, True, True)


@documented
def test_an_event_with_no_work_before_it_gets_done_unaided(lab):
    stream, other = lab.stream(), lab.stream()
    assert cu.cuEventQuery(lab.event())
    cu.cuStreamWaitEvent(other, lab.record(stream), 0)
    event = lab.record(other)
    assert soon(lambda: cu.cuEventQuery(event)) and soon(lambda: cu.cuStreamQuery(other))


@documented
def test_a_blocking_stream_and_the_legacy_one_wait_for_each_other(lab, blocking):
    first = lab.store(blocking, after=SLOW)
    last = lab.copy(blocking, lab.copy(LEGACY, first, after=SLOW / 2))
    cu.cuStreamSynchronize(blocking)
    assert last.value == 7


@documented
def test_an_event_on_a_blocking_stream_comes_after_earlier_legacy_work(lab, blocking):
    word = lab.store(LEGACY, after=SLOW)
    cu.cuEventSynchronize(lab.record(blocking))
    assert word.value == 7


@documented
def test_an_event_on_the_legacy_stream_comes_after_earlier_blocking_work(lab, blocking):
    word = lab.store(blocking, after=SLOW)
    cu.cuEventSynchronize(lab.record(LEGACY))
    assert word.value == 7


@documented
def test_a_query_and_a_wait_of_the_legacy_stream_cover_blocking_streams(lab):
    word = lab.store(lab.stream(blocking=True), after=LONG)
    assert not cu.cuStreamQuery(LEGACY)
    cu.cuStreamSynchronize(LEGACY)
    assert word.value == 7


@documented
def test_a_synchronous_download_comes_after_blocking_work(lab, blocking):
    address, seen = lab.memory(), ctypes.c_uint32()
    lab.store(blocking, 1234, after=SLOW, at=address)
    cu.cuMemcpyDtoH(seen, address, 4)
    assert seen.value == 1234


@documented
def test_the_legacy_stream_does_not_wait_for_a_non_blocking_one(lab):
    word = lab.store(lab.stream(), after=LONG)
    cu.cuStreamSynchronize(LEGACY)
    assert word.value == 0
    cu.cuCtxSynchronize()
    assert word.value == 7


@documented
def test_each_thread_has_a_stream_of_its_own(lab):
    lab.store(PER_THREAD, after=LONG)
    assert on_thread(lambda: cu.cuStreamQuery(PER_THREAD), lab.context)
    assert not cu.cuStreamQuery(PER_THREAD)


@assumed
@alone
def test_work_on_a_threads_stream_outlives_the_thread(lab):
    word, event = on_thread(
        lambda: (lab.store(PER_THREAD, after=SLOW), lab.record(PER_THREAD)), lab.context
    )
    cu.cuEventSynchronize(event)
    assert word.value == 7


@documented
def test_a_wait_is_for_what_the_event_held_at_that_time(lab):
    first, second, idle, event = lab.stream(), lab.stream(), lab.stream(), lab.event()
    word = lab.store(first, after=SLOW)
    cu.cuEventRecord(event, first)
    cu.cuStreamWaitEvent(second, event, 0)
    cu.cuEventRecord(event, idle)
    copy = lab.copy(second, word)
    cu.cuStreamSynchronize(second)
    assert copy.value == 7


@documented
def test_a_wait_outlives_its_destroyed_event(lab):
    first, second, event = lab.stream(), lab.stream(), cu.cuEventCreate(0)
    word = lab.store(first, after=LONG)
    cu.cuEventRecord(event, first)
    cu.cuStreamWaitEvent(second, event, 0)
    cu.cuEventDestroy(event)
    assert word.value == 0
    copy = lab.copy(second, word)
    cu.cuStreamSynchronize(second)
    assert copy.value == 7


@documented
def test_destroying_a_stream_neither_waits_for_its_work_nor_cancels_it(lab):
    stream = cu.cuStreamCreate(cu.CU_STREAM_NON_BLOCKING)
    word = lab.store(stream, after=LONG)
    cu.cuStreamDestroy(stream)
    assert word.value == 0
    cu.cuCtxSynchronize()
    assert word.value == 7


@reported
def test_an_event_outlives_its_destroyed_stream(lab):
    stream = cu.cuStreamCreate(cu.CU_STREAM_NON_BLOCKING)
    word, event = lab.store(stream, after=LONG), lab.record(stream)
    cu.cuStreamDestroy(stream)
    successor = lab.stream()  # which may get the same handle
    cu.cuStreamSynchronize(successor)
    assert not cu.cuEventQuery(event)
    cu.cuStreamWaitEvent(successor, event, 0)
    copy = lab.copy(successor, word)
    cu.cuEventSynchronize(event)
    assert word.value == 7
    cu.cuStreamSynchronize(successor)
    assert copy.value == 7


@assumed
def test_the_legacy_stream_waits_for_a_destroyed_blocking_one(lab):
    stream = cu.cuStreamCreate(cu.CU_STREAM_DEFAULT)
    word = lab.store(stream, after=SLOW)
    cu.cuStreamDestroy(stream)
    copy = lab.copy(LEGACY, word)
    cu.cuStreamSynchronize(LEGACY)
    assert copy.value == 7


@assumed
@pytest.mark.parametrize("count", [1, 200])  # a driver may make streams in batches
@alone
def test_making_streams_does_not_wait_for_a_kernel_that_spins(lab, controls, count):
    """One report says that it may. The kernel gives up after 3 s, so that is no deadlock here."""
    lab.storing = cu.cuModuleGetFunction(lab.module(PERSISTENT), "spin_until_told")
    stream, signal, answer = lab.stream(), lab.word(), lab.word()
    lab.store(stream, at=signal.address)  # a first launch may load it, and wait for the device
    cu.cuStreamSynchronize(stream)
    if controls:
        controls.stall(True)
    lab.store(stream, at=signal.address, after=3)
    cu.cuStreamQuery(stream)  # on Windows, this sends the launch to the device
    time.sleep(SLOW)
    for n in range(count):
        lab.stream(blocking=n % 2)
    signal.value = 1
    cu.cuStreamSynchronize(stream)
    assert answer.value == 1


@documented
def test_a_stream_tells_its_flags(lab):
    assert cu.cuStreamGetFlags(lab.stream(blocking=True)) == cu.CU_STREAM_DEFAULT
    assert cu.cuStreamGetFlags(lab.stream()) == cu.CU_STREAM_NON_BLOCKING


@assumed
def test_the_default_streams_have_the_default_flags(lab):
    assert [cu.cuStreamGetFlags(stream) for stream in (None, LEGACY, PER_THREAD)] == [0, 0, 0]


@documented
def test_a_time_needs_two_timing_events_that_are_done(lab):
    stream, start, end = lab.stream(), lab.event(flags=0), lab.event(flags=0)
    cu.cuEventRecord(start, stream)
    assert status(cu.cuEventElapsedTime, start, end) == 400
    untimed = lab.record(stream)
    lab.store(stream, after=LONG)
    cu.cuEventRecord(end, stream)
    assert status(cu.cuEventElapsedTime, start, end) == 600
    cu.cuEventSynchronize(end)
    assert cu.cuEventElapsedTime(start, end) > 1
    assert status(cu.cuEventElapsedTime, start, untimed) == 400


@documented
def test_a_host_function_runs_between_earlier_and_later_work(lab):
    stream, seen = lab.stream(), []
    earlier, later = lab.store(stream, after=SLOW), lab.word()
    cu.cuLaunchHostFunc(stream, lambda _: seen.extend([earlier.value, later.value]), None)
    lab.store(stream, at=later.address)
    cu.cuStreamSynchronize(stream)
    assert (seen, later.value) == ([7, 0], 7)


@assumed
@alone
def test_other_threads_can_call_the_driver_while_a_host_function_runs(lab):
    stream, other = lab.stream(), lab.stream()
    started, finished, in_time = threading.Event(), threading.Event(), []

    def hold(_):
        started.set()
        in_time.append(finished.wait(10))

    cu.cuLaunchHostFunc(stream, hold, None)
    waiting = (lambda: cu.cuStreamSynchronize(stream), lab.context)
    waiter = threading.Thread(target=on_thread, args=waiting)
    waiter.start()
    assert started.wait(10)
    word = lab.store(other)
    cu.cuEventSynchronize(lab.record(other))
    assert (word.value, cu.cuStreamQuery(stream)) == (7, False)
    finished.set()
    waiter.join()
    assert in_time == [True]
