"""`stream.capture(update=graph)` gives a graph new work."""

import threading

import pytest

from cuda_ctypes.cu11.checked import driver

from . import scene as scenes
from .kit import collect, cpython_only, sweep
from .operations import stop_at
from .scene import second_device, word

scene, spinning = scenes.scene, scenes.spinning


def record(scene, stream, graph, target, value, launches=1):
    """With a temporary, which only the graph keeps."""
    with stream.capture(update=graph) as made:
        temporary = scene.device.alloc(4, stream=stream)
        for _ in range(launches):
            scene.store(temporary, value, stream, after=scenes.SLOW // 10)
        scene.copy(target, temporary, stream, after=0)
    return made


@pytest.mark.parametrize("launches", [1, 2], ids=["updated", "instantiated again"])
def test_earlier_replays_keep_the_old_work_and_later_ones_have_the_new(scene, controls, launches):
    x, y, stream = scene.word(), scene.word(), scene.stream("non-blocking")
    graph = record(scene, stream, None, x, 7)
    graph.launch(stream)
    controls and controls.calls()
    assert record(scene, stream, graph, y, 8, launches) is graph
    assert not controls or controls.calls().count("cuGraphInstantiateWithFlags") == launches - 1
    collect()
    graph.launch(stream)
    assert (x.read(), y.read()) == (word(7), word(8))
    x.fill(0)
    graph.launch()
    assert (x.read(), y.read()) == (word(0), word(8))


def test_the_old_works_memory_goes_back(scene, stand_in):
    x, stream = scene.word(), scene.stream("non-blocking")
    graph = record(scene, stream, None, x, 0)
    for value in range(1, 6):
        record(scene, stream, graph, x, value, 1 + value // 3).launch(stream)
        stream.synchronize()
        assert x.read() == word(value)
    collect()
    scene.device.synchronize()
    assert (stand_in.live()["memory"], stand_in.live()["executable graphs"]) == (2, 1)


@cpython_only
def test_a_loop_that_never_waits_does_not_pile_up_old_work(scene, stand_in):
    stream, graph = scene.stream("non-blocking"), None
    for _ in range(40):
        with stream.capture(update=graph) as graph:
            scene.store(scene.device.alloc(2**26, stream=stream), 1, stream)
        graph.launch(stream)
        assert stand_in.live()["memory"] <= 20


def test_a_failed_recording_leaves_the_graph_as_it_was(scene):
    x, stream = scene.word(), scene.stream("non-blocking")
    graph = record(scene, stream, None, x, 7)
    with pytest.raises(ZeroDivisionError), stream.capture(update=graph):
        scene.store(x, 8, stream)
        raise ZeroDivisionError
    with stream.capture(update=graph), pytest.raises(ValueError, match="being captured"):
        scene.store(x, 9, stream)
        graph.launch(stream)
    graph.launch(stream)
    assert x.read() == word(9)


@pytest.mark.parametrize("launches", [1, 2], ids=["updated", "instantiated again"])
def test_a_raw_replay_keeps_the_old_works_memory(scene, launches):
    x, stream, side = scene.word(), scene.stream("non-blocking"), scene.stream("non-blocking")
    graph = record(scene, stream, None, x, 7)
    scene.call(driver.cuGraphLaunch, graph.handle, side)
    record(scene, stream, graph, scene.word(), 8, launches)
    collect()
    scene.device.trim()
    side.synchronize()
    assert x.read() == word(7)


@pytest.mark.parametrize("inputs", [False, True], ids=["plain", "with inputs"])
@pytest.mark.parametrize("launches", [1, 2], ids=["updated", "instantiated again"])
def test_a_replay_that_meets_an_update_runs_the_old_work_or_the_new(
    scene, stand_in, launches, inputs
):
    x, stream, other = scene.word(), scene.stream("non-blocking"), scene.stream("non-blocking")

    def capture(graph, value, launches):
        with stream.capture(update=graph) as graph:
            temporary = scene.device.alloc(4, stream=stream)
            for _ in range(launches):
                scene.store(temporary, value, stream, after=graph.input("t", 0) if inputs else 0)
            scene.copy(x, temporary, stream, after=0)
        return graph

    def race(point):
        graph = capture(None, 7, 1)
        rival = threading.Thread(target=lambda: (capture(graph, 8, launches), sweep()))

        def interlude():
            rival.start()
            rival.join(0.02)  # it may be waiting for a lock

        lines = stop_at(point, interlude, lambda: graph.launch(other, **given))
        if rival.ident:
            rival.join()
        assert x.read() in (word(7), word(8)), stop_at.place
        x.fill(0)
        graph.close()
        return lines

    given = {"t": 1} if inputs else {}
    for point in range(0, len(race(None)), 1 + 3 * inputs):
        race(point)
    for each in (x, stream, other):  # PyPy's compiled code keeps what the closures refer to
        each.close()


def test_what_cannot_be_updated(scene):
    stream = scene.stream("non-blocking")
    graph = record(scene, stream, None, scene.word(), 7)
    with pytest.raises(TypeError, match="must be a Graph"):
        stream.capture(update=graph.handle)
    with stream.capture() as unfinished, pytest.raises(ValueError, match="not ready"):
        scene.stream("non-blocking").capture(update=unfinished).__enter__()
    with pytest.raises(ValueError, match="graph is on device 0"):
        second_device().stream().capture(update=graph).__enter__()
    graph.close()
    with pytest.raises(ValueError, match="closed"):
        stream.capture(update=graph).__enter__()


def test_graphs_that_are_named_in_each_others_captures_are_released(device, stand_in):
    stream, x = device.stream(), device.alloc(4)
    graphs = []
    for _ in range(2):
        with stream.capture() as graph:
            x.fill(1, stream=stream)
        graphs.append(graph)
    for graph in graphs:
        with stream.capture(update=graph):
            x.fill(2, stream=stream)
            assert all(each.handle for each in graphs)
    for each in (*graphs, x):
        each.close()
    device.synchronize()
    assert not {"executable graphs", "memory"} & stand_in.live().keys()
