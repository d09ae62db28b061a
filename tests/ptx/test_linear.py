"""The analyses are linear. This counts calls, which do not depend on the machine's load."""

import sys

import pytest

import ptx

from .growing import CASES, chain_of_calls, extract, graph, loops_with_one_label


def calls_made(work, text):
    module, count = ptx.parse(text), 0

    def tally(*_):
        nonlocal count
        count += 1

    sys.setprofile(tally)
    try:
        work(module)
    finally:
        sys.setprofile(None)
    return count


@pytest.mark.parametrize(("work", "make"), CASES)
def test_ten_times_the_input_takes_ten_times_the_calls(work, make):
    work(ptx.parse(make(1)))  # imports
    assert 5 < calls_made(work, make(200)) / calls_made(work, make(20)) < 11


def test_a_long_chain_needs_no_deep_stack():
    assert len(extract(ptx.parse(chain_of_calls(1500))).functions) == 1502
    assert "b1500 -> b1501" in graph(ptx.parse(loops_with_one_label(1500)))
