"""What the benchmarks of the bindings share: a driver that does nothing, and fair timing."""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
import timeit
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

HERE = Path(__file__).parent
# It also imports ml_dtypes where that is installed, which is slow and would flatter us.
IMPORT_CORE = "import sys; sys.modules['ml_dtypes'] = None; import cuda.core"


@contextmanager
def null_driver(source: Path = HERE / "null_driver.c", *options: str) -> Iterator[dict[str, str]]:
    """An environment in which `libcuda.so.1` does nothing, for us and for NVIDIA's packages."""
    with tempfile.TemporaryDirectory() as folder:
        library = f"{folder}/libcuda.so.1"
        command = ["gcc", "-O2", "-shared", "-fPIC", "-Wl,-soname,libcuda.so.1", "-o", library]
        subprocess.run([*command, *options, source], check=True)
        # An installed package has its bytecode; a checkout gets it in the first round.
        unwanted = ("CUDA_CTYPES_", "PYTHONDONTWRITEBYTECODE")
        kept = {name: value for name, value in os.environ.items() if not name.startswith(unwanted)}
        yield {**kept, "LD_LIBRARY_PATH": folder, "PYTHONPATH": str(HERE.parent)}


def run_on_a_driver(measure: Callable[[bool], object], usage: str) -> None:
    """A script's command line. It calls `measure(on_gpu)` in a child process.

    The driver does nothing, or with `--timed` only takes its time. `--gpu` uses the machine's.
    """

    def start(environment: dict[str, str], where: str) -> None:
        subprocess.run([sys.executable, sys.argv[0], where], env=environment, check=True)

    if sys.argv[1:] in (["on-nothing"], ["on-gpu"]):
        measure(sys.argv[1] == "on-gpu")
    elif sys.argv[1:] == ["--gpu"]:
        kept = {
            name: text for name, text in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"
        }
        start({**kept, "PYTHONPATH": str(HERE.parent)}, "on-gpu")
    elif sys.argv[1:] not in ([], ["--timed"]):
        sys.exit(usage)
    else:
        with null_driver(HERE / "launch_driver.c", *["-DTIMED"] * len(sys.argv[1:])) as environment:
            start(environment, "on-nothing")


def per_call(
    statements: dict[str, str],
    names: dict[str, object],
    setups: dict[str, str] | None = None,
    number: int = 5000,
) -> dict[str, float]:
    """Seconds for each statement: the best of many short rounds, taken in turns."""
    timers = {
        label: timeit.Timer(text, (setups or {}).get(label, "pass"), globals=names)
        for label, text in statements.items()
    }
    rounds = [{label: timer.timeit(number) for label, timer in timers.items()} for _ in range(100)]
    return {label: min(times[label] for times in rounds) / number for label in timers}


def from_cold(programs: dict[str, str], environment: dict[str, str]) -> dict[str, float]:
    """Seconds for each program, timed inside a new interpreter: the best of 25, taken in turns."""

    def once(program: str) -> float:
        timed = f"import time; t = time.perf_counter(); {program}; print(time.perf_counter() - t)"
        return float(subprocess.check_output([sys.executable, "-c", timed], env=environment))

    rounds = [{label: once(program) for label, program in programs.items()} for _ in range(25)]
    return {label: min(times[label] for times in rounds) for label in programs}
