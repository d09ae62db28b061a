"""One operation is stopped at a line, and another runs there: on a thread, or as a handler would.

The thread may itself stop half way, until the first operation is over.
The stand-in reports any dead handle or freed memory. The quick run takes a seeded sample of the
lines, and the slow one many more. Where a line runs several times, one of those is chosen.
"""

import contextlib
import itertools
import random
import sys
import threading
from concurrent import futures
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from cuda_ctypes._lifetime import collector
from cuda_ctypes._lifetime.interrupts import ReentryError

from ...support.kernels import SPINNING
from .kit import machine_code, sweep
from .operations import CLOSES, NEW, OLD, OPERATIONS, WRITES, Scene, stop_at

PATIENCE = 0.004  # in seconds, for another thread, which may be waiting for a lock
LAUNCHES = ["configured launch", "bound launch", "plain launch", "careful launch", "foreign launch"]
POOL_RACE = ("launch on the pool's memory", "close pooled")
RACES = [
    *((write, other) for write in WRITES for other in ("read", "close x", "close stream")),
    *((launch, "close module") for launch in [*LAUNCHES, "attribute"]),
    *(("capture", other) for other in ("plain launch", "queued copy", "synchronize", "offer")),
    ("capture two streams", "synchronize earlier"),
    ("capture blocking", "synchronize default"),
    ("capture an update", "replay"),
    ("capture", "synchronize device"),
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


def race(device, controls, cubin, names, point, on_thread, rival_point=None):
    """The lines that each operation runs. The second waits at `rival_point` for the first."""
    scene, succeeded, errors, rival_lines = Scene(device, cubin), [], [], []
    has_stopped, may_go_on = threading.Event(), threading.Event()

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

    def stop_half_way():
        has_stopped.set()
        may_go_on.wait(PATIENCE)

    def second_on_a_thread():
        rival_lines.extend(stop_at(rival_point, stop_half_way, second))
        has_stopped.set()

    rival = threading.Thread(target=second_on_a_thread, daemon=True)

    def interlude():
        if on_thread:
            rival.start()
            has_stopped.wait(PATIENCE)
        else:
            second()

    lines = stop_at(point, interlude, lambda: attempt(names[0]))
    may_go_on.set()
    if rival.ident:
        rival.join(20)
    places = lines[point:][:1], rival_lines[rival_point:][:1]
    assert not rival.is_alive(), places
    try:
        if errors:
            raise AssertionError(places) from errors[0]
        # Work on a stream that another thread is capturing goes into that graph.
        if not scene.x.closed and "capture" not in str(names):
            assert scene.x.read() == (NEW if WRITES.keys() & succeeded else OLD), places
    finally:
        scene.close()
    controls.finish()
    assert controls.violations() == [], places
    controls.reset()
    return lines, rival_lines


def one_visit_of_each(lines, seed):
    visits = list(enumerate(lines))
    random.Random(seed).shuffle(visits)
    return list({line: point for point, line in visits}.values())


def run_races(device, stand_in, cubin, names, how, choose):
    run = partial(race, device, stand_in, cubin, names, on_thread=how != "handler")
    points = choose(one_visit_of_each(run(None)[0], str(names)))
    rival_points = one_visit_of_each(run(0)[1], str(names)) if how == "half way" else [None]
    for point, rival_point in zip(points, itertools.cycle(rival_points)):
        run(point, rival_point=rival_point)


@pytest.mark.parametrize("how", ["thread", "handler"])
@pytest.mark.parametrize("names", RACES, ids=" / ".join)
def test_at_some_lines(device, stand_in, cubin, names, how):
    def sample(points):
        return points if names == POOL_RACE and how == "handler" else points[:6]

    run_races(device, stand_in, cubin, names, how, sample)


@pytest.mark.slow
@pytest.mark.parametrize("how", ["thread", "half way", "handler"])
@pytest.mark.parametrize("names", RACES, ids=" / ".join)
def test_at_many_lines(device, stand_in, cubin, names, how):
    # What a thread can do at a line, a handler mostly can too, and that needs no waiting.
    run_races(device, stand_in, cubin, names, how, lambda all: all[:: 1 if how == "handler" else 4])


@pytest.mark.parametrize(
    ("waited", "captured"),
    [("stream", "stream"), ("earlier", "stream"), ("default", "blocking"), ("device", "stream")],
)
@pytest.mark.parametrize("shared", [False, True], ids=["private", "shared"])
def test_a_wait_spoils_no_capture_that_starts_meanwhile(
    device, stand_in, cubin, waited, captured, shared
):
    """At each line of the wait, another thread starts a capture, which `earlier` joins."""

    def once(point):
        scene, is_inside, may_end = Scene(device, cubin), threading.Event(), threading.Event()
        origin, captures = getattr(scene, captured), []
        assert not shared or (scene.stream.handle and scene.earlier.handle)

        def capture():
            with origin.capture() as graph:
                scene.earlier.wait(origin)
                is_inside.set()
                may_end.wait(20)
                origin.wait(scene.earlier)
            graph.close()

        def start():
            captures.append(pool.submit(capture))
            is_inside.wait(PATIENCE)

        def wait():
            try:
                getattr(scene, waited).synchronize()
            except ValueError as refusal:
                assert "captured" in str(refusal)

        with ThreadPoolExecutor(1) as pool:
            try:
                lines = stop_at(point, start, wait)
            finally:
                may_end.set()
        assert [each.exception() for each in captures] == [None] * len(captures), stop_at.place
        scene.close()
        return lines

    for point in one_visit_of_each(once(None), waited)[:60]:
        once(point)


@pytest.mark.parametrize("waited", ["blocking", "default", "device"])
def test_threads_that_wait_in_a_loop_do_not_hold_up_a_capture(device, stand_in, cubin, waited):
    scene, is_over = Scene(device, cubin), threading.Event()

    def keep_waiting():
        while not is_over.is_set():
            with contextlib.suppress(ValueError):  # that a stream is being captured
                getattr(scene, waited).synchronize()

    with ThreadPoolExecutor(4) as pool:
        loops = [pool.submit(keep_waiting) for _ in range(3)]
        try:
            for _ in range(5):
                pool.submit(OPERATIONS["capture blocking"], scene).result(60)
        finally:
            is_over.set()
    assert [loop.exception() for loop in loops] == [None] * 3
    scene.close()


def test_a_handler_may_finish_the_work_that_a_read_is_finishing(device, stand_in, cubin):
    names = "read", "read"
    lines, _ = race(device, stand_in, cubin, names, None, on_thread=False)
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


def test_a_capture_may_end_while_another_thread_closes_its_stream(device, stand_in):
    def once(point):
        stream = device.stream(non_blocking=True)
        (recording := stream.capture()).__enter__()
        with ThreadPoolExecutor(1) as pool:
            ends = []

            def end():
                ends.append(pool.submit(recording.__exit__, None))
                futures.wait(ends, PATIENCE)

            lines = stop_at(point, end, stream.close)
        assert [each.exception() for each in ends] == [None] * len(ends), stop_at.place
        if not ends:
            recording.__exit__(None)
        return lines

    for point in range(len(once(None)))[:40]:
        once(point)
