"""A decode step beside cuda.core's: launched directly, and replayed with new values.

Run it with a Python that has cuda.core and NumPy. `python benchmarks/decode.py` runs on a driver
that does nothing, with `--timed` on one that spends a real driver's time, and with `--gpu` on
device 0. A step is a small copy in, 48 layers of two launches and a temporary, a small copy out
and a wait.
"""

from __future__ import annotations

import ctypes
import itertools
from typing import Any

from harness import per_call, run_on_a_driver
from loop import OPTIONS, our_names, their_names

LAYERS, UNIT = 48, "cuda.core, launched directly"
# Both sides have made their launch's configuration beforehand.
OUR_STEP = f"""
small.write(pinned, stream=stream)
for _ in range({LAYERS}):
    temporary = device.empty(1024, "float32", stream=stream)
    configured(x, y, temporary, 1024)
    configured(temporary, y, x, 1024)
    temporary.close()
small.read_into(pinned, stream=stream)
stream.synchronize()
"""
THEIR_STEP = f"""
their_small.copy_from(their_pinned, stream=theirs)
for _ in range({LAYERS}):
    temporary = allocate(4096, stream=theirs)
    launch(theirs, config, kernel, a, b, temporary, n)
    launch(theirs, config, kernel, temporary, b, a, n)
    temporary.close(theirs)
their_small.copy_to(their_pinned, stream=theirs)
theirs.sync()
"""
OUR_REPLAY = "graph_{0}.launch(stream, position=next(positions)); stream.synchronize()"
# Its views of the nodes are made beforehand, and its graph has no copies, which flatters it.
THEIR_REPLAY = """
arguments = a, b, c, uint32(next(positions))
for node in nodes_{0}:
    node.update(config=config, kernel=kernel, args=arguments)
their_graph.launch(theirs)
theirs.sync()
"""
CHANGED = 12, 96


def record_ours(names: dict[str, Any], changed: int) -> Any:
    stream, configured, x, y = (names[each] for each in ("stream", "configured", "x", "y"))
    with stream.capture() as graph:
        position = graph.input("position", 0)
        lasts = itertools.cycle([position] + [1024] * (2 * LAYERS // changed - 1))
        names["small"].write(names["pinned"], stream=stream)
        for _ in range(LAYERS):
            with names["device"].empty(1024, "float32", stream=stream) as temporary:
                configured(x, y, temporary, next(lasts))
                configured(temporary, y, x, next(lasts))
        names["small"].read_into(names["pinned"], stream=stream)
    return graph


def record_theirs(names: dict[str, Any]) -> None:
    from cuda.core.graph import GraphDefinition

    launch = [names[each] for each in ("config", "kernel", "a", "b", "c", "n")]
    names["definition"] = definition = GraphDefinition()
    nodes = [definition.launch(*launch)]
    while len(nodes) < 2 * LAYERS:
        nodes.append(nodes[-1].launch(*launch))
    names["their_graph"] = graph = definition.instantiate()
    for changed in CHANGED:
        names[f"nodes_{changed}"] = [graph[node] for node in nodes[:: 2 * LAYERS // changed]]


def driver_calls(statement: str, names: dict[str, Any]) -> int:
    counter = ctypes.c_long.in_dll(ctypes.CDLL("libcuda.so.1"), "calls")
    exec(statement, names)
    before = counter.value
    exec(statement, names)
    return counter.value - before


def main(on_gpu: bool) -> None:
    import numpy

    names = {**our_names(), **their_names(), "positions": itertools.count(), "uint32": numpy.uint32}
    record_theirs(names)
    plain = OUR_STEP.replace("configured", "add").replace(", 1024)", f", 1024, {OPTIONS})")
    steps = {
        UNIT: THEIR_STEP,
        "ours, configured launches": OUR_STEP,
        "the same, dropping the temporaries": OUR_STEP.replace(".close()", " = None"),
        "ours, plain launches": plain,
    }
    for changed in CHANGED:
        names[f"graph_{changed}"] = record_ours(names, changed)
        steps[f"cuda.core, {changed} nodes patched"] = THEIR_REPLAY.format(changed)
        steps[f"ours, {changed} nodes patched"] = OUR_REPLAY.format(changed)
    times = per_call(steps, names, number=5)
    print(f"{'':38}{'time':>11}{'to direct':>11}{'to patched':>12}{'driver calls':>14}")
    for label, seconds in times.items():
        peer = times.get(label.replace("ours", "cuda.core")) if "patched" in label else None
        cells = [f"{seconds * 1e6:8.1f} µs", f"{seconds / times[UNIT]:11.2f}"]
        cells += [f"{seconds / peer:12.2f}" if peer else " " * 12]
        cells += [] if on_gpu else [f"{driver_calls(steps[label], names):14}"]
        print(f"{label:38}{''.join(cells)}")


if __name__ == "__main__":
    run_on_a_driver(main, __doc__)
