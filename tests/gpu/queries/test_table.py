"""What can be told of the comparison without a GPU."""

from __future__ import annotations

import fnmatch
import importlib
import os
import re
import time
from contextlib import closing
from typing import Any

import pytest

from tests.ptx.tools import ptxas
from tests.support import nvidia
from tests.support.building import ROOT, clean_environment

from .comparing import Comparer
from .scene import PTX
from .table import LEFT_OUT, QUERIES

pytestmark = pytest.mark.usefixtures("no_gpu")

_ASKS = re.compile(
    r"Get|Query|Peek|Is[A-Z]|Can[A-Z]|Occupancy|Enumerate|Find|Choose|Elapsed|TotalMem|Capability"
)


def shipped_functions() -> set[str]:
    names = set()
    for pin in nvidia.SHIPPED:
        for api in ("driver", "runtime"):
            module = importlib.import_module(f"cuda_ctypes.{pin}.checked.{api}")
            names |= set(filter(module._api.is_function, dir(module)))
    return {name if name in QUERIES else re.sub(r"_v\d$", "", name) for name in names}


def test_each_query_is_compared_or_else_left_out_for_a_reason() -> None:
    shipped = shipped_functions()
    queries = set(filter(_ASKS.search, shipped))
    globs = " ".join(LEFT_OUT.values()).split()
    left_out = {name for glob in globs for name in fnmatch.filter(queries, glob)}
    assert queries - left_out - QUERIES.keys() == set()
    assert left_out & QUERIES.keys() == set()
    assert QUERIES.keys() - shipped == set()
    assert [glob for glob in globs if not fnmatch.filter(queries, glob)] == []


def test_the_scenes_ptx_assembles() -> None:
    assert ptxas(PTX, "sm_90").parameter_layout("first") == [(0, 8), (8, 4)]


class _Address(int):
    def __call__(self) -> _Address:
        return self


class NoScene:
    """A driver with no device refuses a call before it looks at a handle."""

    bus_id = b"0000:01:00.0"

    def __getattr__(self, name: str) -> Any:
        return _Address(0)


class FaultyScene(NoScene):
    """A query about a stream hangs, and one about a context crashes."""

    stream = property(lambda self: time.sleep(600))
    context = property(lambda self: os.abort())


def without_a_device(peer: str, runtime: str) -> dict[str, str]:
    """The environment for the real driver, with these releases of cuda-bindings and the runtime."""
    libcuda = nvidia.libcuda("13.2")
    return clean_environment(
        PYTHONPATH=f"{nvidia.wheels(f'cuda-bindings=={peer}.*', 'cuda-pathfinder')}:{ROOT}",
        LD_LIBRARY_PATH=libcuda.parent,
        CUDA_CTYPES_DRIVER=libcuda,
        CUDA_CTYPES_RUNTIME=nvidia.libcudart(runtime),
        CUDA_VISIBLE_DEVICES="",
    )


@pytest.mark.slow
def test_queries_that_hang_or_crash_cost_no_other_its_answer() -> None:
    hanging = ["cuStreamGetFlags"]
    crashing = [f"cuCtxGet{what}" for what in ("Id", "ApiVersion", "Device_v2", "DevResource")]
    environment = without_a_device("13.0", "13.0")
    with closing(Comparer(f"{__name__}:FaultyScene", environment, seconds=5)) as comparer:
        for name in hanging + crashing:
            (fault,) = comparer.outcome(name).faults
            assert ("Timeout" if name in hanging else "Aborted") in fault
        outcome = comparer.outcome("cuDriverGetVersion")
    assert (outcome.faults, set(outcome.statuses)) == ([], {0})


def test_a_scene_that_cannot_be_made_is_tried_once(tmp_path: Any) -> None:
    code = "with open(__file__ + '.runs', 'a') as log: log.write('.')"
    (tmp_path / "broken.py").write_text(code)
    environment = clean_environment(PYTHONPATH=f"{tmp_path}:{ROOT}")
    with closing(Comparer("broken:Absent", environment)) as comparer:
        assert all("no attribute 'Absent'" in comparer.outcome(name).faults[0] for name in QUERIES)
    assert (tmp_path / "broken.py.runs").read_text() == "."


@pytest.mark.slow
@pytest.mark.parametrize(
    ("peer", "runtime"), [("13.0", "13.0"), ("13.5", "13.5"), ("12.9", "12.9")]
)
def test_with_no_device_all_three_take_the_inputs_and_answer_alike(peer: str, runtime: str) -> None:
    with closing(Comparer(f"{__name__}:NoScene", without_a_device(peer, runtime))) as comparer:
        outcomes = {name: comparer.outcome(name) for name in QUERIES}
    assert {name: each.faults[:2] for name, each in outcomes.items() if each.faults} == {}
    assert sum(bool(each.statuses) for each in outcomes.values()) > 0.75 * len(QUERIES)
    assert outcomes["cuGetErrorString"].statuses.count(0) > 200
