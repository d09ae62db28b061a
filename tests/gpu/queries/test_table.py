"""What can be told of the comparison without a GPU."""

from __future__ import annotations

import fnmatch
import importlib
import re
from typing import Any

import pytest

from tests.ptx.tools import ptxas
from tests.support import nvidia
from tests.support.building import ROOT, clean_environment

from .comparing import compare_all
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


@pytest.mark.slow
@pytest.mark.parametrize(
    ("peer", "runtime"), [("13.0", "13.0"), ("13.5", "13.5"), ("12.9", "12.9")]
)
def test_with_no_device_all_three_take_the_inputs_and_answer_alike(peer: str, runtime: str) -> None:
    libcuda = nvidia.libcuda("13.2")
    environment = clean_environment(
        PYTHONPATH=f"{nvidia.wheels(f'cuda-bindings=={peer}.*', 'cuda-pathfinder')}:{ROOT}",
        LD_LIBRARY_PATH=libcuda.parent,
        CUDA_CTYPES_DRIVER=libcuda,
        CUDA_CTYPES_RUNTIME=nvidia.libcudart(runtime),
        CUDA_VISIBLE_DEVICES="",
    )
    outcomes = compare_all(f"{__name__}:NoScene", environment)
    assert {name: each.faults[:2] for name, each in outcomes.items() if each.faults} == {}
    assert sum(bool(each.statuses) for each in outcomes.values()) > 0.75 * len(QUERIES)
    assert outcomes["cuGetErrorString"].statuses.count(0) > 200
