"""The objects inside programs that change how Python runs: greenlets, interpreters, profilers."""

import gc
import sys
import time

import pytest

from . import scene as scenes
from .kit import cpython_only
from .scene import word

scene, spinning = scenes.scene, scenes.spinning
WORK = """
import os, time, cuda_ctypes
from tests.support.stand_in import StandIn
controls, device = StandIn(os.environ["CUDA_CTYPES_DRIVER"]), cuda_ctypes.Device(0)
assert device.array([7], "int8", stream=device.stream()).tolist() == [7]
device.alloc(4)
"""
GOES_BACK = """
for _ in range(1000):
    time.sleep(0.01 * ("memory" in controls.live()))
print("memory" in controls.live())
"""
PATCHES = {
    "gevent": "from gevent import monkey; monkey.patch_all()\n",
    "eventlet": "import eventlet; eventlet.monkey_patch()\n",
}


@pytest.mark.slow
@cpython_only
@pytest.mark.parametrize("is_late", [False, True])
@pytest.mark.parametrize("library", PATCHES)
def test_after_patching_for_greenlets(python, no_gpu, library, is_late):
    pytest.importorskip(library)
    early = "import cuda_ctypes; cuda_ctypes.Device(0).alloc(4)\n" * is_late
    code = f"import signal; signal.alarm(60)\n{early}{PATCHES[library]}{WORK}{GOES_BACK}"
    assert python("-Wignore", code=code) == "False\n"


@cpython_only
def test_in_a_sub_interpreter(python, no_gpu):
    if sys.version_info >= (3, 13):
        start = "import _interpreters as all; one = all.create('legacy')"
    else:
        isolated = "isolated=False" * (sys.version_info >= (3, 12))
        start = f"import _xxsubinterpreters as all; one = all.create({isolated})"
    last = "device.trim(); print('memory' in controls.live(), flush=True)"
    code = f"{start}\nfor each in {[WORK, last]!r}: assert not all.run_string(one, each)\n"
    assert python(code=code + "all.destroy(one)") == "False\n"


@cpython_only
def test_beside_a_heap_profiler_nothing_sleeps(scene, monkeypatch):
    x, stream = scene.word(), scene.stream("non-blocking")
    for _ in range(3):
        scene.store(x, 1, stream)
    everything = gc.get_objects()
    monkeypatch.setattr(time, "sleep", None)
    with stream.capture() as graph:
        scene.store(x, 7, stream)
    graph.launch(stream)
    monkeypatch.undo()
    everything.clear()
    assert x.read() == word(7)
