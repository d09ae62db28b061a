"""The driver under the objects' tests: the strict stand-in, or with `--gpu` the real one."""

import gc
import os
import signal
import subprocess
import sys
import textwrap
import time

import pytest

from .support import isolation, nvidia
from .support import stand_in as stand_ins
from .support.needs import program

GPU_TESTS = ("tests/cuda_ctypes/objects/*", "tests/ptx/test_load*.py", "tests/gpu/*")
MARKS = (
    "runs_kernels(run=True): needs a kernel to really run, so scripts/rehearse ignores its result",
    "own_worker(**variables): with --gpu, runs in a worker process with that environment",
)


def pytest_addoption(parser):
    text = "run the objects' tests and the examples on device 0; downloads nothing"
    parser.addoption("--gpu", action="store_true", help=text)
    text = "with --gpu, the seconds that one test may take (default: %(default)s)"
    parser.addoption("--time-limit", type=float, default=90, help=text)
    text = (
        "with --gpu, the driver runs no kernel, so tests marked runs_kernels may get wrong results"
    )
    parser.addoption("--rehearsal", action="store_true", help=text)


def pytest_configure(config):
    for mark in MARKS:
        config.addinivalue_line("markers", mark)
    # A shell's background job ignores Ctrl-C, and some tests send it.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    if config.getoption("gpu"):
        plugin = isolation.plugin(config, config.getoption("time_limit"))
        config.pluginmanager.register(plugin, "isolation")  # `-p no:isolation` turns it off


def pytest_ignore_collect(collection_path, config):
    if config.getoption("gpu"):
        wanted = [path for pattern in GPU_TESTS for path in stand_ins.ROOT.glob(pattern)]
        return not any(collection_path in (path, *path.parents) for path in wanted) or None
    return None


def pytest_collection_modifyitems(config, items):
    def fits(item):
        if config.getoption("gpu"):
            return not {"stand_in", "no_gpu"} & set(item.fixturenames)
        return not item.get_closest_marker("gpu")

    config.hook.pytest_deselected(items=[item for item in items if not fits(item)])
    items[:] = filter(fits, items)
    if config.getoption("gpu"):  # the experiments first, as all else rests on them
        items.sort(key=lambda item: not item.get_closest_marker("fact"))
    for item in items if config.getoption("rehearsal") else []:
        if mark := item.get_closest_marker("runs_kernels"):
            # It still compiles, loads and launches. Only a failed check of its result is forgiven.
            reason = "needs a kernel to really run"
            item.add_marker(pytest.mark.xfail(raises=AssertionError, reason=reason, **mark.kwargs))


def pytest_runtest_setup(item):
    for name, value in isolation.variables_of(item).items():
        if os.environ.get(name) != value:  # only under `-p no:isolation`
            pytest.skip(f"needs {name}={value}")


@pytest.fixture(scope="session", autouse=True)
def cache_of_its_own(tmp_path_factory):
    """No test, and no process that one starts, compiles into the user's cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("CUDA_CTYPES_CACHE", raising=False)
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture
def no_gpu():
    """Keeps a test out of `--gpu`: it downloads, or starts a stand-in of its own."""


@pytest.fixture(scope="session")
def controls(pytestconfig):
    """Makes the stand-in this process's driver, and gives its controls. None on a GPU."""
    if pytestconfig.getoption("gpu"):
        return None
    from cuda_ctypes.cu11 import driver as oldest
    from cuda_ctypes.cu12 import driver as newer

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CUDA_CTYPES_DRIVER", str(stand_ins.library()))
        assert oldest.available("cuInit") and newer.available("cuInit")
    return stand_ins.StandIn(stand_ins.library())


@pytest.fixture
def device(controls, request):
    """Device 0. On the stand-in, a test that leaks or does something undefined fails."""
    from cuda_ctypes import Device

    device = Device(0)
    if controls is None:
        yield device
        device.synchronize()
        return
    if hasattr(gc, "freeze"):  # a collection then looks only at what the test has made
        gc.freeze()
        request.addfinalizer(gc.unfreeze)
    before = controls.live()
    controls.reset()
    yield device

    def leaks():
        return {kind: n for kind, n in controls.live().items() if n > before.get(kind, 0)}

    controls.reset()
    for attempt in range(8):  # PyPy frees one link of a chain in each collection
        if leaks():
            gc.collect()
            for each in Device.all():
                each.synchronize()
                each.trim()
            time.sleep(0.02 * attempt)  # the collector may be half way through a release
    controls.finish()
    assert controls.violations() == []
    assert leaks() == {}
    assert controls.context_depth() <= 1


@pytest.fixture
def stand_in(device, controls):
    """For a test that looks inside the driver, and so does not run on a GPU."""
    return controls


@pytest.fixture(scope="session")
def tool(pytestconfig):
    """Finds ptxas or fatbinary: in the machine's toolkit on a GPU, or else in NVIDIA's wheel."""
    if pytestconfig.getoption("gpu"):
        toolkit = os.path.join(os.environ.get("CUDA_HOME", "/usr/local/cuda"), "bin")
        return lambda name: program(f"{toolkit}/{name}" if os.path.isdir(toolkit) else name)
    return nvidia.ptxas(stand_ins.NEWEST).with_name


@pytest.fixture
def python(pytestconfig):
    """Runs a new interpreter on the same driver, and gives its output. Its stderr must be empty."""

    def run(*arguments, code=None, release=stand_ins.NEWEST, status=0, cwd=None, **variables):
        if pytestconfig.getoption("gpu"):
            environment = {**os.environ, "PYTHONPATH": str(stand_ins.ROOT)}
        else:
            environment = stand_ins.environment(release)
        command = [sys.executable, *arguments, *(["-c", textwrap.dedent(code)] if code else [])]
        done = subprocess.run(
            command, env={**environment, **variables}, cwd=cwd, capture_output=True, text=True
        )
        if done.returncode != status or (done.stderr and not status):
            text = f"status {done.returncode}:\n{done.stdout}{done.stderr}"
            # The rehearsal forgives an AssertionError, so only the program's own may become one.
            assert "\nAssertionError" not in done.stderr, text
            pytest.fail(text)
        return done.stderr if status else done.stdout

    return run
