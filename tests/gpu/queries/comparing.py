"""Compares the three answers to each query, in a process of its own: any of them may crash."""

from __future__ import annotations

import faulthandler
import importlib
import itertools
import json
import subprocess
import sys
import tempfile
import time
import traceback
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from cuda_ctypes import CudaError
from tests.support.building import ROOT

from .answers import differences, shaped_like
from .callers import Answer, ask_checked, ask_peer, ask_raw
from .table import NEED_THE_SAME_RUNTIME, QUERIES

_PINS = ("cu11", "cu12", "cu13")
_NOT_SUPPORTED = 801
_TRIES = 3  # free memory changes by itself, and a first call may load something
_LONGEST_QUERY = 20  # seconds
_MOST_LOST = 200  # seconds, on all the queries that hang or crash


@dataclass
class Outcome:
    faults: list[str] = field(default_factory=list)
    statuses: list[int] = field(default_factory=list)  # of the cases that cuda-bindings was asked
    cases: int = 0  # none where this machine's library lacks the function, or the GPU the feature


class Comparer:
    """Asks a child process about one query at a time, so that a hang costs only that query.

    `scene` is "module:Class". After a crash or a hang, the next query gets a new process.
    """

    def __init__(
        self, scene: str, environment: Mapping[str, str], seconds: float = _LONGEST_QUERY
    ) -> None:
        self._command = [sys.executable, "-m", __name__, scene, str(seconds)]
        self._environment = environment
        self._child: Any = None
        self._outcomes: dict[str, Outcome] = {}
        self._seconds_lost = 0.0
        self._given_up = ""  # why no more processes are started

    def outcome(self, name: str) -> Outcome:
        if name not in self._outcomes:
            self._outcomes[name] = self._ask(name)
        return self._outcomes[name]

    def close(self) -> None:
        if self._child:
            with self._child, self._errors:
                self._child.kill()
        self._child = None

    def _ask(self, name: str) -> Outcome:
        began = time.monotonic()
        if not (self._child or self._given_up):
            self._start()
        if self._given_up:
            return Outcome([self._given_up])
        print(name, file=self._child.stdin, flush=True)
        if answer := self._next_answer():
            return Outcome(**json.loads(answer))
        self._seconds_lost += time.monotonic() - began
        if self._seconds_lost > _MOST_LOST:
            self._given_up = "too many queries hung or crashed before it"
        return Outcome([self._ending()])

    def _start(self) -> None:
        self._errors = tempfile.TemporaryFile("w+", errors="replace")  # noqa: SIM115 (see `close`)
        self._child = subprocess.Popen(
            self._command,
            env=self._environment,
            cwd=ROOT,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._errors,
            errors="replace",
        )
        if not self._next_answer():
            self._given_up = f"the scene could not be made: {self._ending()}"

    def _next_answer(self) -> str:
        """Empty if the process has ended. Other lines are what a library has printed."""
        return next((line[2:] for line in self._child.stdout if line.startswith("@ ")), "")

    def _ending(self) -> str:
        status = self._child.wait()
        self._errors.seek(0)
        errors = self._errors.read()[-3000:]
        self.close()
        return f"the process ended with {status}:\n{errors}"


def compare(name: str, scene: Any) -> Outcome:
    """In every pin that this machine's library serves, and under each `_v2` of the name."""
    api = "runtime" if name.startswith("cuda") else "driver"
    peer = importlib.import_module(f"cuda.bindings.{api}")
    outcome = Outcome()
    for pin in _PINS if api == "driver" else [_runtime_pin()]:
        raw = importlib.import_module(f"cuda_ctypes.{pin}.{api}")
        checked = importlib.import_module(f"cuda_ctypes.{pin}.checked.{api}")
        judge = None if name in NEED_THE_SAME_RUNTIME and not _same_runtime(checked, peer) else peer
        for spelling in _spellings(name, raw, checked):
            for inputs in _cases(name, scene, checked):
                for _ in range(_TRIES):
                    status, faults = _compare_case(raw, checked, judge, name, spelling, inputs)
                    if not faults:
                        break
                outcome.cases += 1
                outcome.statuses += [] if status is None else [status]
                outcome.faults += [f"{pin} {spelling}{inputs!r:.200}: {each}" for each in faults]
            scene.settle()
    return outcome


def _runtime_pin() -> str:
    return importlib.import_module("cuda_ctypes.runtime").__name__.split(".")[1]


def _same_runtime(checked: Any, peer: Any) -> bool:
    return bool(checked.cudaRuntimeGetVersion() == peer.cudaRuntimeGetVersion()[1])


def _spellings(name: str, raw: Any, checked: Any) -> list[str]:
    revised = [f"{name}_v{n}" for n in (2, 3) if f"{name}_v{n}" not in QUERIES]
    by_function: dict[object, str] = {}
    for spelling in filter(raw.available, [name, *revised]):
        by_function.setdefault(getattr(checked, spelling), spelling)
    return list(by_function.values())


def _cases(name: str, scene: Any, checked: Any) -> Iterator[tuple[Any, ...]]:
    try:
        inputs = QUERIES[name](scene, checked)
    except CudaError as error:
        if error.code != _NOT_SUPPORTED:
            raise
        return
    yield from itertools.product(*[each if isinstance(each, list) else [each] for each in inputs])


def _compare_case(
    raw: Any, checked: Any, peer: Any, query: str, name: str, inputs: Sequence[Any]
) -> tuple[int | None, list[str]]:
    """The status that cuda-bindings gave, if it could be asked, and what differs."""
    ours = {
        "raw": ask_raw(raw, checked, name, inputs),
        "checked": ask_checked(checked, name, inputs),
    }
    theirs = ask_peer(peer, raw, query, name, inputs) if peer else None
    faults = [*_differences(ours["checked"], ours["raw"], "checked, against raw:")]
    for layer, answer in ours.items() if theirs else ():
        # A later revision of a function adds outputs at the end, and either side may have it.
        outputs = [*map(shaped_like, answer.outputs, theirs.outputs)]
        shared = Answer(answer.status, answer.outputs[: len(outputs)])
        if theirs.outputs and not outputs and not answer.status:
            faults.append(f"{layer} has no output")
        label = f"{layer}, against cuda-bindings:"
        faults += _differences(shared, Answer(theirs.status, outputs), label)
    return theirs.status if theirs else None, faults


def _differences(ours: Answer, theirs: Answer, label: str) -> Iterator[str]:
    if ours.status != theirs.status:
        return differences(ours.status, theirs.status, f"{label} status")
    return differences(ours.outputs, theirs.outputs, f"{label} output")


def _main(scene_class: str, seconds: str) -> None:
    faulthandler.enable()
    faulthandler.dump_traceback_later(_LONGEST_QUERY, exit=True)
    module, _, name = scene_class.partition(":")
    scene = getattr(importlib.import_module(module), name)()
    faulthandler.cancel_dump_traceback_later()
    print("@ ready", flush=True)
    for name in map(str.strip, sys.stdin):
        faulthandler.dump_traceback_later(float(seconds), exit=True)
        try:
            outcome = compare(name, scene)
        except Exception:
            outcome = Outcome([traceback.format_exc()])
            scene.settle()
        faulthandler.cancel_dump_traceback_later()
        print("@", json.dumps(asdict(outcome)), flush=True)


if __name__ == "__main__":
    _main(*sys.argv[1:])
