"""The pass in examples/count_blocks.py. A GPU checks its counts, and ptxas its output."""

import inspect
import runpy

import pytest

import ptx

from ..ptx.inputs import in_kernel, sample
from ..ptx.test_corpus import CORPUS, FILES
from ..ptx.tools import ptxas
from ..support.stand_in import ROOT

EXAMPLE = ROOT / "examples" / "count_blocks.py"
count_blocks = runpy.run_path(str(EXAMPLE))["count_blocks"]


def assert_each_block_starts_with_its_own_count(module, counters):
    functions = [function for function in module.functions if not function.is_prototype]
    blocks = [block for function in functions for block in ptx.control_flow(function).blocks]
    found = [
        [(n, str(node.operands[0])) for n, node in enumerate(code) if counters in str(node)]
        for code in filter(None, (block.instructions for block in blocks))
    ]
    assert found == [[(0, f"[{counters}+{8 * n}]")] for n in range(len(found))]


@pytest.mark.gpu
@pytest.mark.runs_kernels
def test_the_example_gives_the_right_result(python):
    assert " 1000 times" in python(EXAMPLE, PYTHONOPTIMIZE="")


def test_the_example_makes_only_valid_calls(python, no_gpu):
    """The stand-in compiles with ptxas but runs no kernel, so -O leaves out the checks."""
    assert python("-O", EXAMPLE).count(" times from line ") == 3


def test_the_manual_shows_this_very_pass():
    assert inspect.getsource(count_blocks) in (ROOT / "docs" / "ptx-passes.md").read_text()


@pytest.mark.parametrize(
    "text",
    [sample("loads"), in_kernel(".reg .pred p; @p bra A; ret; A: { B: @p bra B; } ret; END:")],
    ids=["loads", "equal instructions"],
)
def test_each_block_is_counted_and_ptxas_accepts_it(no_gpu, text):
    module = ptx.parse(text)
    counters, firsts = count_blocks(module)
    assert len(firsts) >= 4
    assert_each_block_starts_with_its_own_count(module, counters)
    assert ptxas(str(module), "sm_90a").machine_code


@pytest.mark.slow
@pytest.mark.parametrize("entry", FILES)
def test_ptxas_accepts_what_it_makes_of_the_corpus(no_gpu, entry):
    module = ptx.parse_file(CORPUS / entry["file"])
    assert_each_block_starts_with_its_own_count(module, count_blocks(module)[0])
    text = str(module).encode("utf-8", "surrogateescape")
    options = ["-O0", *["-c"] * entry["relocatable"]]  # optimizing would only take longer
    assembled = ptxas(text, entry["arch"], *options, release="13.0")
    assert assembled.sections, assembled.log
