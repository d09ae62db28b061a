"""`pytest --gpu` itself, with the stand-in in the place of the machine's driver."""

import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from .cuda_ctypes.objects.kit import eventually
from .support import stand_in

PREAMBLE = """
import os, subprocess, sys, time, warnings, pytest

def note(name, process=None):
    with open("ran", "a") as log:
        print(name, process or os.getpid(), file=log)

def hang_with_a_child():
    note("child", subprocess.Popen(["sleep", "600"]).pid)
    note("hangs")
    time.sleep(600)
"""
CONFTEST = """
from tests.conftest import controls, device, pytest_addoption, pytest_configure
from tests.conftest import pytest_collection_modifyitems, pytest_runtest_setup
"""


class Run:
    """Of one file of sample tests, which note their names and processes as they go."""

    def __init__(self, folder, samples, *options):
        (folder / "conftest.py").write_text(CONFTEST)
        (folder / "test_samples.py").write_text(PREAMBLE + samples)
        self._log = folder / "ran"
        self._log.touch()
        self.process = subprocess.Popen(
            [sys.executable, "-m", "pytest", "--gpu", "-q", "-ra", *options],
            cwd=folder,
            env={**stand_in.environment(), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    def finish(self):
        try:
            self.output = self.process.communicate(timeout=120)[0]
        finally:
            self.process.kill()
        self.totals = self.output.strip().rpartition("\n")[2].partition(" in ")[0]
        assert eventually(lambda: not any(map(is_running, self.processes)))
        return self

    @property
    def names(self):
        return self._log.read_text().split()[::2]

    @property
    def processes(self):
        return self._log.read_text().split()[1::2]

    @property
    def workers(self):
        """For each note, the index of the first note from the same process."""
        return [self.processes.index(each) for each in self.processes]


def is_running(process):
    try:
        return Path(f"/proc/{process}/stat").read_text().split()[2] != "Z"
    except OSError:
        return False


def test_each_kind_of_result_reaches_the_totals(tmp_path):
    samples = """
def test_skips(): pytest.skip("one reason")

@pytest.mark.skipif(True, reason="another reason")
def test_is_marked(): pass

@pytest.mark.xfail(reason="a known fault")
def test_is_known_to_fail(): assert False

def test_warns(): warnings.warn("a release failed")

@pytest.mark.parametrize("name", set("abcdefgh"))  # in another order in each process
def test_passes(name): note(name)
"""
    run = Run(tmp_path, samples, "--junitxml=report.xml").finish()
    assert (run.process.returncode, run.totals) == (0, "9 passed, 2 skipped, 1 xfailed, 1 warning")
    for reason in ("one reason", "another reason", "a known fault", "a release failed"):
        assert reason in run.output
    assert sorted(run.names) == list("abcdefgh")


@pytest.mark.slow
def test_a_hang_a_crash_or_a_spoilt_device_costs_only_its_own_test(tmp_path):
    samples = """
def test_fails(device):
    note("fails")
    assert 1 + 1 == 3

def test_leaves_a_capture_open(device):
    note("spoils")
    global recording
    (recording := device.stream().capture()).__enter__()
    assert False

def test_hangs(device):
    hang_with_a_child()

def test_crashes_and_leaves_a_fork(device):
    note("crashes")
    if not os.fork():
        time.sleep(600)
    os.abort()

def test_fails_and_then_hangs(request):
    note("both")
    request.addfinalizer(lambda: time.sleep(600))
    assert False

def test_passes(device):
    note("passes")
    assert device.array([1], "int8").tolist() == [1]

@pytest.mark.fact("assumed")
def test_experiment():
    note("experiment")
"""
    run = Run(tmp_path, samples, "--time-limit=4", "-Wignore").finish()
    assert " ".join(run.names) == "experiment fails spoils child hangs crashes both passes"
    assert run.workers == [0, 0, 0, 3, 4, 5, 6, 7]
    assert (run.process.returncode, run.totals) == (1, "5 failed, 2 passed, 2 errors")
    during_the_run = run.output.split("= ERRORS =")[0]
    assert "assert (1 + 1) == 3" in during_the_run
    assert re.search(r"It took over 4 s:.*line \d+ in test_hangs", during_the_run, re.DOTALL)


@pytest.mark.slow
def test_a_hang_in_a_worker_of_its_own_loses_no_other_result(tmp_path):
    samples = """
@pytest.mark.parametrize(
    "mode", [pytest.param(m, marks=pytest.mark.own_worker(MODE=m)) for m in "ab"]
)
@pytest.mark.parametrize("scenario", ["first", "second", "third"])
def test_scenario(scenario, mode):
    if (scenario, mode) == ("second", "a"):
        hang_with_a_child()
    note(scenario + os.environ["MODE"])

def test_plain():
    note(os.environ.get("MODE", "plain"))
"""
    run = Run(tmp_path, samples, "--time-limit=3").finish()
    assert " ".join(run.names) == "firsta child hangs thirda firstb secondb thirdb plain"
    assert run.workers == [0, 1, 0, 3, 4, 4, 4, 7]
    assert run.totals == "1 failed, 6 passed"
    assert "FAILED test_samples.py::test_scenario[second-a]" in run.output
    assert Run(tmp_path, samples, "-pno:isolation").finish().totals == "1 passed, 6 skipped"


@pytest.mark.slow
@pytest.mark.parametrize("scope, fault", [("module", "time.sleep(600)"), ("session", "os.abort()")])
def test_a_shared_fixture_that_hangs_or_crashes_runs_once(tmp_path, scope, fault):
    samples = f"""
@pytest.fixture(scope={scope!r})
def shared():
    note("fixture")
    {fault}

@pytest.mark.parametrize("n", range(20))
def test_needs_it(shared, n): pass

def test_does_not(): note("other")
"""
    run = Run(tmp_path, samples, "--time-limit=3").finish()
    assert (run.names, run.totals) == (["fixture", "other"], "1 passed, 20 errors")
    assert "The fixture shared " in run.output


@pytest.mark.slow
def test_a_worker_that_cannot_start_is_tried_once(tmp_path):
    samples = """
if "CRASH" in os.environ:
    note("import")
    os.abort()

@pytest.mark.own_worker(CRASH="1")
@pytest.mark.parametrize("n", range(5))
def test_never_runs(n): pass
"""
    run = Run(tmp_path, samples).finish()
    assert (run.names, run.totals) == (["import"], "5 errors")


@pytest.mark.slow
@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_run_that_is_cut_short_leaves_no_process(tmp_path, ending):
    run = Run(tmp_path, "def test_passes(): pass\ndef test_hangs(): hang_with_a_child()")
    assert eventually(lambda: "hangs" in run.names, 60)
    run.process.send_signal(ending)
    assert run.finish().totals == "1 passed" or ending == signal.SIGKILL
