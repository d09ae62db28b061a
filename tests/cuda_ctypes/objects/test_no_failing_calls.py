"""compute-sanitizer reports each driver call that fails, so an ordinary program makes none."""

import re
import shutil

import pytest

from cuda_ctypes import Device, OutOfMemoryError

from ...support.stand_in import NEWEST, OLDEST, ROOT
from . import scene as scenes
from .kit import WithInterface, collect, on_new_thread
from .scene import Scene, controls_here, word
from .test_contexts import use_everything

apart = scenes.apart


def ordinary_program(ordinal):
    device = Device(ordinal)
    with Scene(device) as scene:
        use_everything(scene)
        x, stream = scene.word(7), device.stream()
        for size in (4, 4, 2**21):
            device.zeros(size, "uint8", stream=stream).close()
        stream.synchronize()
        with stream.capture():
            device.array([1], stream=stream)
            assert x.ptr and on_new_thread(x.read) == word(7)
        with stream.capture() as graph:
            scene.copy(copied := device.alloc(4, stream=stream), graph.input("x", x), stream)
        for source in (scene.word(8), scene.word(9)):
            on_new_thread(lambda source=source: graph.launch(stream, x=source))
        assert copied.read() == word(9)
        for _ in range(2):  # the second takes the quick way
            scene.store(WithInterface(x, stream=1), 1, stream)
        on_new_thread(lambda: scene.store(x, 1, stream))
        on_new_thread(stream.synchronize)
        with device:
            scene.store(x, 1, stream)
        scene.store(x, 1, stream)
    collect()
    device.synchronize()
    device.trim()


def run_everywhere():
    for ordinal in (1, 0, 1):
        ordinary_program(ordinal)
        on_new_thread(lambda ordinal=ordinal: ordinary_program(ordinal))
    print(controls_here().failures())


@pytest.mark.parametrize("release", [NEWEST, OLDEST])
@pytest.mark.parametrize("has_pools", [True, False])
def test_on_any_device_and_thread(apart, no_gpu, monkeypatch, release, has_pools):
    if not has_pools:
        monkeypatch.setenv("STAND_IN_HAS_NO_POOLS", "1")
    assert apart(run_everywhere, release=release) == "[]\n"


def test_the_readmes_first_example(python, no_gpu):
    example = re.search(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.S)[1]
    report = f"from {scenes.__name__} import controls_here; print(controls_here().failures())"
    # Its kernel does not run on the stand-in, so -O leaves out its check of the result.
    assert python("-O", code=example + report).endswith("[]\n")


def test_the_stand_in_counts_a_call_that_fails(device, stand_in):
    with pytest.raises(OutOfMemoryError):
        device.alloc(2**50)
    assert stand_in.failures() == ["cuMemAlloc_v2: 2"]


@pytest.mark.parametrize("is_invalid", [True, False], ids=["error 1", "error 907"])
def test_an_event_of_a_capture_that_has_ended_is_refused(device, stand_in, monkeypatch, is_invalid):
    if is_invalid:
        monkeypatch.setenv("STAND_IN_ENDED_CAPTURE_IS_INVALID", "1")
    stream = device.stream()
    with stream.capture():
        event = stream.record()
    with pytest.raises(ValueError, match="capture that has ended"):
        device.stream().wait(event)


def test_a_buffer_of_another_copy_of_the_package_is_like_any_array(python, no_gpu, tmp_path):
    shutil.copytree(ROOT / "cuda_ctypes", tmp_path / "vendored" / "cuda_ctypes")
    code = """
        import cuda_ctypes as installed
        from vendored import cuda_ctypes as vendored
        from tests.support.kernels import SPINNING

        device = installed.Device(0)
        store = vendored.Module(SPINNING)["spin_then_store"]
        stream, options = device.stream(non_blocking=True), {"grid": 1, "block": 1}
        x, value = device.zeros(1, "uint32", stream=stream), __import__("ctypes").c_uint32
        store(x, value(1), 0, **options)
        print(x.tolist())
        store.configure(**options, stream=stream)(x, value(2), 0)
        print(x.tolist())
        store.bind(x, value(3), 0, **options)()
        (y := vendored.Device(0).zeros(1, "uint32")).copy_from(x)
        print(y.tolist())
    """
    assert python(code=code, cwd=tmp_path).split() == ["[1]", "[2]", "[3]"]
