"""Each query that changes nothing gives cuda-bindings' answer, raw and checked.

The questions are in queries/table.py. A query that was not compared in full is skipped, with why.
"""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import closing

import pytest

from .queries.comparing import Comparer
from .queries.table import ONLY_FAIL, QUERIES

pytestmark = pytest.mark.gpu


@pytest.fixture(scope="module")
def comparer() -> Iterator[Comparer]:
    pytest.importorskip("cuda.bindings")
    with closing(Comparer(f"{__package__}.queries.scene:Scene", os.environ)) as made:
        yield made


@pytest.mark.parametrize("name", QUERIES)
def test_a_query_gives_the_same_answer(comparer: Comparer, name: str) -> None:
    outcome = comparer.outcome(name)
    if outcome.faults:
        pytest.fail("\n".join([*outcome.faults[:20], f"{len(outcome.faults)} in all"]), False)
    if not outcome.cases:
        pytest.skip("this machine's library or GPU lacks it")
    if not outcome.statuses:
        pytest.skip(f"{name}: raw and checked agree, but this cuda-bindings cannot be asked")
    if 0 not in outcome.statuses and name not in ONLY_FAIL:
        pytest.skip(f"{name}: all three agree, but only on the errors {set(outcome.statuses)}")


@pytest.mark.parametrize("api", ["driver", "runtime"])
def test_most_queries_succeed(comparer: Comparer, api: str) -> None:
    """Or else a missing library, or a scene that is all wrong, would show only as skips."""
    names = [name for name in QUERIES if name.startswith("cuda") == (api == "runtime")]
    succeeded = [name for name in names if 0 in comparer.outcome(name).statuses]
    assert len(succeeded) > 0.6 * len(names), sorted({*names} - {*succeeded})
