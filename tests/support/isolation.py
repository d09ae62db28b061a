"""A pytest plugin that runs the tests in a worker process, and goes on in a new one if need be.

On a GPU one test can spoil all that follow: a sticky error lasts as long as the process, and a
deadlock or a crash ends the run. So this process runs no test. It shows the worker's reports, and
starts another worker after a test that took too long, crashed, or left the device unusable.

The tests of one file that have the same `own_worker` mark get a worker to themselves, with the
mark's environment variables.
"""

import collections
import contextlib
import faulthandler
import json
import os
import pickle
import signal
import subprocess
import sys
import tempfile
import threading
import time
import warnings
from pathlib import Path

import pytest

_PLAN = "CUDA_CTYPES_TEST_PLAN"  # names the file that lists a worker's tests
_MARK = "\0message "  # starts the lines of a worker's output that are for the controller
_LAST_LINES = 80
_START_SECONDS = 60  # the least time that a worker gets to collect its tests
# Runs a command beside a watcher, which kills their process group when its input closes. So
# nothing is left running even if the controller is killed.
_TIED = 'exec 3<&0 </dev/null; (read line <&3; kill -s KILL 0) & exec "$@" 3<&-'


def plugin(config, seconds):
    """Each test, with its fixtures, has that many seconds."""
    plan = os.environ.pop(_PLAN, None)
    if plan:
        return Worker(config, json.loads(Path(plan).read_text()))
    if config.getoption("numprocesses", None):
        raise pytest.UsageError("--gpu runs one test at a time: leave out -n")
    return Controller(config, seconds)


def variables_of(item):
    """The environment variables that a test's `own_worker` marks ask for."""
    marks = item.iter_markers("own_worker")
    return {name: value for mark in marks for name, value in mark.kwargs.items()}


class WorkerProcess:
    """A worker as the controller sees it. It is killed, with its children, at `deadline`."""

    def __init__(self, config, items, plan, seconds):
        files = sorted({str(item.path) for item in items})
        plan.write_text(json.dumps({"files": files, "tests": [item.nodeid for item in items]}))
        given = config.invocation_params
        self._process = subprocess.Popen(
            ["sh", "-c", _TIED, "sh", sys.executable, "-m", "pytest", *map(str, given.args)],
            cwd=given.dir,
            env={**os.environ, **variables_of(items[0]), _PLAN: str(plan)},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            errors="replace",
            start_new_session=True,
        )
        self._output, self._is_late = collections.deque(maxlen=_LAST_LINES), False
        self.allow(seconds)
        self._watcher = threading.Thread(target=self._watch)
        self._watcher.start()

    def allow(self, seconds):
        self._seconds, self.deadline = seconds, time.monotonic() + seconds

    def _watch(self):
        # The worker cannot keep this time itself: pytest cancels faulthandler's timer at a failure.
        while self._process.poll() is None and time.monotonic() < self.deadline:
            time.sleep(0.05)
        self._is_late = self._process.poll() is None
        self._process.send_signal(signal.SIGUSR2)  # the worker prints its stacks, and ends
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(2)
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self._process.pid, signal.SIGKILL)

    def messages(self):
        for line in self._process.stdout:
            if line.startswith(_MARK) and line.endswith("\n"):
                self._output.clear()
                yield pickle.loads(bytes.fromhex(line[len(_MARK) :]))
            elif line.strip():
                self._output.append(line)

    def close(self):
        self._process.stdin.close()
        self._watcher.join()
        self._process.wait()
        self._process.stdout.close()

    def ending(self):
        """Why it ended early, with its last output."""
        crashed = f"crashed with status {self._process.returncode}"
        reason = f"took over {self._seconds:g} s" if self._is_late else crashed
        return f"{reason}:\n{''.join(self._output)}"


class Controller:
    """The plugin in the process that the user started."""

    def __init__(self, config, seconds):
        self.config, self.seconds = config, seconds

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session):
        options = self.config.option
        if options.collectonly or (
            session.testsfailed and not options.continue_on_collection_errors
        ):
            return None  # pytest's own loop deals with both, and runs nothing
        # A run that `timeout` ends still prints its totals, as after Ctrl-C.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        groups = collections.defaultdict(list)
        for item in session.items:
            file = item.path if item.get_closest_marker("own_worker") else None
            groups[file, frozenset(variables_of(item).items())].append(item)
        with tempfile.TemporaryDirectory() as scratch:
            for pending in groups.values():
                while pending and not session.shouldfail:
                    self._run_a_worker(session, pending, Path(scratch, "plan"))
        return True

    def _run_a_worker(self, session, pending, plan):
        """Follows one worker to its end, and takes the tests that have a result from `pending`."""
        worker = WorkerProcess(self.config, pending, plan, max(self.seconds, _START_SECONDS))
        phase = fixture = None
        with contextlib.closing(worker):
            for kind, data in worker.messages():
                if kind == "start":
                    worker.allow(self.seconds)
                    phase = "setup"
                elif kind == "fixture":
                    fixture = data
                elif kind == "warning":
                    self._warn(*data)
                elif kind == "report":
                    hook = self.config.hook.pytest_report_from_serializable
                    self._show(report := hook(config=self.config, data=data))
                    phase = "call" if report.when == "setup" and report.passed else "teardown"
                    if report.when == "teardown":
                        del pending[0]
                if kind == "stop" or session.shouldfail:
                    return
        if not pending:
            return
        # What would end the next worker in the same way is not tried again for each test.
        if phase is None:
            culprit, lost = "Collecting the tests", pending[:]
        elif fixture:
            name, scope = fixture
            culprit = f"The fixture {name}"
            lost = [item for item in pending if _uses(item, name, scope)] or pending[:1]
        else:
            culprit, lost = "It", pending[:1]
        self._fail(lost[0], phase or "setup", f"{culprit} {worker.ending()}")
        for item in lost[1:]:
            self._fail(item, "setup", f"Not run: see {lost[0].nodeid}", is_news=False)
        pending[:] = [item for item in pending if item not in lost]

    def _fail(self, item, phase, text, is_news=True):
        report = pytest.TestReport(item.nodeid, item.location, {}, "failed", text, phase)
        self._show(report, is_news)

    def _show(self, report, is_news=True):
        hook = self.config.hook
        if report.when == "setup":
            hook.pytest_runtest_logstart(nodeid=report.nodeid, location=report.location)
        hook.pytest_runtest_logreport(report=report)
        if report.failed and is_news:  # at once, since the run may be cut short
            terminal = self.config.pluginmanager.get_plugin("terminalreporter")
            terminal.write_sep("!", report.nodeid)
            terminal.write_line(report.longreprtext)
            terminal.flush()

    def _warn(self, nodeid, text, file, line):
        message = warnings.WarningMessage(text, Warning, file, line)
        facts = {"warning_message": message, "when": "runtest", "nodeid": nodeid, "location": None}
        self.config.hook.pytest_warning_recorded.call_historic(kwargs=facts)


def _uses(item, fixture, scope):
    """`scope` is the id of the class, module or session whose tests share the fixture's value."""
    return fixture in item.fixturenames and any(node.nodeid == scope for node in item.listchain())


class Worker:
    """The plugin in a process with the same arguments, which runs the tests of its plan."""

    def __init__(self, config, plan):
        self.config, self.tests, self.files = config, plan["tests"], plan["files"]
        self.channel = open(os.dup(1), "w")  # noqa: SIM115 (it is open until the process ends)
        faulthandler.register(signal.SIGUSR2, self.channel, chain=True)

    @pytest.hookimpl(tryfirst=True)
    def pytest_ignore_collect(self, collection_path):
        return (collection_path.is_file() and str(collection_path) not in self.files) or None

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session):
        items = {item.nodeid: item for item in session.items}
        for test, following in zip(self.tests, [*self.tests[1:], None]):
            self.has_failed = self.is_spoilt = False
            self._send("start")
            self.config.hook.pytest_runtest_protocol(
                item=items[test], nextitem=items.get(following)
            )
            if self.is_spoilt:
                break
        self._send("stop")
        os._exit(0)  # an unusable device could hang the way out

    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef, request):
        is_shared = fixturedef.scope != "function"
        if is_shared:
            self._send("fixture", (fixturedef.argname, request.node.nodeid))
        yield
        if is_shared:
            self._send("fixture", None)

    def pytest_runtest_logreport(self, report):
        self.has_failed |= report.failed
        if report.when == "teardown":  # before its last report, so that a hang is this test's
            self.is_spoilt = self.has_failed and not _is_usable()
        hook = self.config.hook.pytest_report_to_serializable
        self._send("report", hook(config=self.config, report=report))

    def pytest_warning_recorded(self, warning_message, when, nodeid):
        if when == "runtest":
            text = f"{warning_message.category.__name__}: {warning_message.message}"
            self._send("warning", (nodeid, text, warning_message.filename, warning_message.lineno))

    def _send(self, kind, data=None):
        # Not JSON, which would turn the tuple of a skip's reason into a list.
        print(f"\n{_MARK}{pickle.dumps((kind, data)).hex()}", file=self.channel, flush=True)


def _is_usable():
    """Not after a sticky error, nor with a capture left open."""
    from cuda_ctypes import Device

    try:
        Device(0).synchronize()
    except Exception:
        return False
    return True
