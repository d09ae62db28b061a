"""`cuda-ctypes selftest`: tests each GPU through the public objects."""

from __future__ import annotations

from array import array
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import Any

from .. import Buffer, CudaError, Device, Module

FORMAT_VERSION = 1

# The ISA and the target are older than any driver or GPU that the objects work with.
PTX = """\
.version 6.0
.target sm_30
.address_size 64

.visible .entry selftest_add(.param .u64 data, .param .u32 count, .param .u32 addend)
{
    .reg .pred %outside;
    .reg .b32 %block, %width, %index, %count, %addend, %number;
    .reg .b64 %at;

    mov.u32 %block, %ctaid.x;
    mov.u32 %width, %ntid.x;
    mov.u32 %index, %tid.x;
    mad.lo.u32 %index, %block, %width, %index;
    ld.param.u32 %count, [count];
    setp.ge.u32 %outside, %index, %count;
    @%outside ret;

    ld.param.u64 %at, [data];
    cvta.to.global.u64 %at, %at;
    mad.wide.u32 %at, %index, 4, %at;
    ld.param.u32 %addend, [addend];
    ld.global.u32 %number, [%at];
    add.u32 %number, %number, %addend;
    st.global.u32 [%at], %number;
    ret;
}
"""
_GRID, _BLOCK = 4, 256
_COUNT = 1000  # fewer than the threads, so that the last numbers must stay as they are
_ADDEND = 0x9ABCDEF1
_REPLAYS = 2


class _Failure(Exception):
    """A wrong result, in a step where no call raised."""


class _Trial:
    """The steps on one device. Each goes on from where the one before it ended."""

    def __init__(self, device: Device) -> None:
        self._device = device
        self._resources = ExitStack()
        self._expected = array("I", [n * 0x01020305 % 2**32 for n in range(_GRID * _BLOCK)])
        self._identity: dict[str, object] = {"ordinal": device.ordinal, "name": None, "arch": None}

    def report(self) -> dict[str, Any]:
        steps = _run(self.context, self.copy, self.load, self.launch, self.graph, self.release)
        with suppress(CudaError):  # clean up after a failed step, whose error is already noted
            self.release()
        return {**self._identity, "passed": _all_passed(steps), "steps": steps}

    def context(self) -> None:
        self._identity.update(name=self._device.name, arch=self._device.arch)
        with self._device:
            self._device.synchronize()

    def copy(self) -> None:
        self._data = self._resources.enter_context(self._device.upload(self._expected))
        _compare(self._data, self._expected, "a copy to the device and back")

    def load(self) -> None:
        module = self._resources.enter_context(Module(PTX, self._device, filename="selftest.ptx"))
        # Give the types, since a driver before CUDA 12.4 cannot report a kernel's parameters.
        self._kernel = module.kernel("selftest_add", ["u64", "u32", "u32"])

    def launch(self) -> None:
        self._kernel(self._data, _COUNT, _ADDEND, grid=_GRID, block=_BLOCK)
        self._expect_a_run("the launch")

    def graph(self) -> None:
        stream = self._resources.enter_context(self._device.stream())
        with stream.capture() as graph:
            self._kernel(self._data, _COUNT, _ADDEND, grid=_GRID, block=_BLOCK, stream=stream)
        self._resources.enter_context(graph)
        _compare(self._data, self._expected, "the capture, which must run nothing")
        for replay in range(1, _REPLAYS + 1):
            graph.launch(stream)
            self._expect_a_run(f"replay {replay}")

    def release(self) -> None:
        self._resources.close()

    def _expect_a_run(self, what: str) -> None:
        for index in range(_COUNT):
            self._expected[index] = (self._expected[index] + _ADDEND) % 2**32
        _compare(self._data, self._expected, what)


def _compare(data: Buffer, expected: array[int], after: str) -> None:
    found = array("I", data.read())
    if wrong := [index for index, number in enumerate(expected) if found[index] != number]:
        first = wrong[0]
        raise _Failure(
            f"after {after}, {len(wrong)} of {len(expected)} numbers are wrong: "
            f"number {first} is {found[first]:#x}, not {expected[first]:#x}"
        )


def _run(*steps: Callable[[], None]) -> list[dict[str, Any]]:
    """Run the steps in order, and return their outcomes. Those after a failure are skipped."""
    outcomes: list[dict[str, Any]] = []
    for step in steps:
        result, error = "skipped", None
        if _all_passed(outcomes):
            error = _failure_of(step)
            result = "passed" if error is None else "failed"
        outcomes.append({"name": step.__name__, "result": result, "error": error})
    return outcomes


def _failure_of(step: Callable[[], None]) -> str | None:
    try:
        step()
    except (CudaError, _Failure) as error:
        return str(error)
    except Exception as error:  # a driver that answers nonsense can cause any exception
        return f"{type(error).__name__}: {error}"
    return None


def _all_passed(steps: list[dict[str, Any]]) -> bool:
    return all(step["result"] == "passed" for step in steps)


def report() -> dict[str, Any]:
    """Runs every step on every device."""
    seen: list[Device] = []

    def driver() -> None:
        seen.extend(Device.all())

    def devices() -> None:
        if not seen:
            raise _Failure("the driver sees no device: check nvidia-smi and CUDA_VISIBLE_DEVICES")

    steps = _run(driver, devices)
    trials = [_Trial(device).report() for device in seen]
    passed = _all_passed(steps) and all(trial["passed"] for trial in trials)
    return {"format_version": FORMAT_VERSION, "passed": passed, "steps": steps, "devices": trials}


def as_text(report: dict[str, Any]) -> str:
    lines = [_step_as_text(step, "") for step in report["steps"]]
    for device in report["devices"]:
        identity = f"{device['name']}, {device['arch']}" if device["name"] else "unknown"
        lines.append(f"device {device['ordinal']:<2} {identity}")
        lines += [_step_as_text(step, "  ") for step in device["steps"]]
    return "\n".join([*lines, f"The self-test {'passed' if report['passed'] else 'failed'}."])


def _step_as_text(step: dict[str, Any], indent: str) -> str:
    head = f"{indent}{step['name']:10}"
    outcome: str = f"FAILED: {step['error']}" if step["result"] == "failed" else step["result"]
    return head + outcome.replace("\n", "\n" + " " * len(head))
