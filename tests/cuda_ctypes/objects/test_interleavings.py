"""One operation is stopped at a line, and another runs there: on a thread, or as a handler would.

The stand-in reports any dead handle or freed memory. The quick run takes a seeded sample of the
lines, and the slow one many more. Where a line runs several times, one of those is chosen.
"""

import contextlib
import random
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from cuda_ctypes._lifetime import collector
from cuda_ctypes._lifetime.interrupts import ReentryError

from ...support.kernels import SPINNING
from .kit import machine_code, sweep
from .operations import CLOSES, NEW, OLD, OPERATIONS, WRITES, Scene, stop_at

LAUNCHES = ["configured launch", "bound launch", "plain launch", "careful launch", "foreign launch"]
POOL_RACE = ("launch on the pool's memory", "close pooled")
RACES = [
    *((write, other) for write in WRITES for other in ("read", "close x", "close stream")),
    *((launch, "close module") for launch in [*LAUNCHES, "attribute"]),
    *(("capture", other) for other in ("plain launch", "queued copy", "synchronize", "offer")),
    *((wait, "close stream") for wait in ("synchronize", "record", "wait")),
    *((wait, "close earlier") for wait in ("read", "offer", "wait")),
    POOL_RACE,
    ("launch on the pool's memory", "close earlier"),
    ("close pooled", "close earlier"),
    ("close pooled", "close pooled"),
    *(("temporary", other) for other in ("temporary", "trim", "close pooled", "capture")),
    ("close pooled", "trim"),
    ("capture", "bound launch"),
    ("bound launch", "bound launch"),
    ("read", "read"),
    ("read", "close x"),
    ("offer", "close x"),
    ("record", "close event"),
    ("replay", "close graph"),
    ("queued copy", "close host"),
    ("foreign launch", "foreign launch"),
    ("close x", "close x"),
    ("close stream", "close stream"),
    ("close graph", "close module"),
]
RACES = list(dict.fromkeys([*RACES, *((second, first) for first, second in RACES)]))


@pytest.fixture(scope="module")
def cubin(tmp_path_factory, tool):
    return machine_code(tool, tmp_path_factory.mktemp("cubin"), SPINNING, "sm_90")


def race(device, controls, cubin, names, point, on_thread):
    """The lines that the first operation runs."""
    scene, succeeded, errors = Scene(device, cubin), [], []

    def attempt(name):
        try:
            OPERATIONS[name](scene)
            succeeded.append(name)
        except ValueError as refusal:
            if "closed" not in str(refusal) and "captur" not in str(refusal):
                errors.append(refusal)
        except ReentryError:  # which only a handler that does more than close may get
            if on_thread or name in CLOSES:
                errors.append(AssertionError(f"{name} was refused"))
        except BaseException as error:
            errors.append(error)

    def second():
        attempt(names[1])
        sweep()  # the collector's turn, at the worst moment
        if names[1] == "close pooled":  # and the device's, which frees it
            controls.finish()

    rival = threading.Thread(target=second, daemon=True)

    def interlude():
        if on_thread:
            rival.start()
            rival.join(0.004)  # it may be waiting for a lock
        else:
            second()

    lines = stop_at(point, interlude, lambda: attempt(names[0]))
    if rival.ident:
        rival.join(20)
    assert not rival.is_alive(), stop_at.place
    if errors:
        raise AssertionError(stop_at.place) from errors[0]
    # Work on a stream that another thread is capturing goes into that graph.
    if not scene.x.closed and "capture" not in names:
        assert scene.x.read() == (NEW if WRITES.keys() & succeeded else OLD), stop_at.place
    scene.close()
    return lines


def run_races(device, stand_in, cubin, names, on_thread, choose):
    lines = race(device, stand_in, cubin, names, None, on_thread)
    visits = list(enumerate(lines))
    random.Random(str(names)).shuffle(visits)
    for point in choose(list({line: point for point, line in visits}.values())):
        race(device, stand_in, cubin, names, point, on_thread)
        stand_in.finish()
        assert stand_in.violations() == [], stop_at.place
        stand_in.reset()


@pytest.mark.parametrize("on_thread", [True, False], ids=["thread", "handler"])
@pytest.mark.parametrize("names", RACES, ids=" / ".join)
def test_at_some_lines(device, stand_in, cubin, names, on_thread):
    def sample(points):
        return points if names == POOL_RACE and not on_thread else points[:6]

    run_races(device, stand_in, cubin, names, on_thread, sample)


@pytest.mark.slow
@pytest.mark.parametrize("on_thread", [True, False], ids=["thread", "handler"])
@pytest.mark.parametrize("names", RACES, ids=" / ".join)
def test_at_many_lines(device, stand_in, cubin, names, on_thread):
    # What a thread can do at a line, a handler mostly can too, and that needs no waiting.
    run_races(device, stand_in, cubin, names, on_thread, lambda all: all[:: 3 if on_thread else 1])


def test_a_handler_may_finish_the_work_that_a_read_is_finishing(device, stand_in, cubin):
    names = "read", "read"
    lines = race(device, stand_in, cubin, names, None, on_thread=False)
    for point in (n for n, line in enumerate(lines) if "/timelines.py" in line):
        race(device, stand_in, cubin, names, point, on_thread=False)


def test_new_memory_does_not_destroy_the_event_that_a_read_is_waiting_for(device, stand_in):
    stream, x, is_over = device.stream(non_blocking=True), device.alloc(4), []
    x.fill(NEW, stream=stream)

    def pass_the_marker_and_allocate(frame, event, _):
        if frame.f_code.co_name == "_reach" and not is_over:
            is_over.append(x.read())
            device.alloc(4, stream=stream).close()
            device.trim()

    with collector.sweeping:
        sys.settrace(pass_the_marker_and_allocate)
        try:
            assert [x.read()] == [NEW] == is_over
        finally:
            sys.settrace(None)


def test_a_dropped_stream_keeps_the_event_that_a_read_is_waiting_for(device, stand_in):
    """At each line of the stream's release, one read takes its marker and another passes it."""

    def once(point):
        stream, x = device.stream(non_blocking=True), device.alloc(4)
        x.fill(NEW, stream=stream)
        queue, has_marker, may_go_on = stream._queue, threading.Event(), threading.Event()

        def pause(frame, event, _):
            if frame.f_code.co_name == "_reach":
                has_marker.set()
                may_go_on.wait(20)

        def read_slowly():
            sys.settrace(pause)
            return x.read()

        def two_reads():
            if not queue.lock._is_owned():
                reads.append(pool.submit(read_slowly))
                reads[0].add_done_callback(lambda _: has_marker.set())
                has_marker.wait(20)
                reads.append(pool.submit(x.read))
                reads[1].result()

        with collector.sweeping, ThreadPoolExecutor(2) as pool:
            reads = []
            queue.mark_closed()
            lines = stop_at(point, two_reads, queue.release)
            may_go_on.set()
            assert [read.result() for read in reads] == [NEW] * len(reads), stop_at.place
        assert x.read() == NEW and stand_in.violations() == [], stop_at.place
        return lines

    for point in range(len(once(None))):
        once(point)


def test_a_handler_is_refused_the_stream_that_it_interrupts_and_may_close(device, stand_in, cubin):
    scene, refused = Scene(device, cubin), []

    def handler():
        if scene.stream._queue.lock._is_owned() and not refused:
            for use in (scene.go, scene.stream.synchronize, scene.x.read):
                with pytest.raises(RuntimeError, match="interrupted") as caught:
                    use()
                refused.append(caught)
            for thing in (scene.graph, scene.stream):
                thing.close()

    scene.go()
    for point in range(30):
        if not refused:
            with contextlib.suppress(ValueError):  # that the stream is closed
                stop_at(point, handler, scene.go)
    assert len(refused) == 3 and scene.stream.closed and scene.x.read() == NEW
    refused.clear()
    scene.close()
