"""Deferred bodies, and what importing the package costs."""

import subprocess
import sys
from pathlib import Path

import pytest

import ptx

from .inputs import HEADER, SAMPLE_NAMES, in_kernel, outcome, sample

NVCC_KERNEL = "\t// .globl\t{0}\n.visible .entry {0}(\n\t.param .u64 {0}_0\n)\n{{\n{1}\n}}\n"


@pytest.mark.parametrize("name", SAMPLE_NAMES)
def test_a_lazy_parse_comes_to_the_same_tree(name):
    assert outcome(sample(name), lazy=True) == outcome(sample(name))


@pytest.mark.parametrize(
    "body",
    [
        "// }",
        "/* } */",
        "/* { */",
        '.pragma "}";',
        '.pragma "//"; {\n}',
        '// "\n{ }',
        "mov a, 4/2;",
    ],
)
def test_braces_in_comments_and_strings_do_not_end_a_body(body):
    text = HEADER + NVCC_KERNEL.format("a", body) + NVCC_KERNEL.format("b", body * 1500)
    assert list(ptx.parse(text, lazy=True).kernels) == ["a", "b"]
    assert outcome(text, lazy=True) == outcome(text)


def test_an_error_in_a_body_is_raised_each_time_that_body_is_used():
    text = HEADER + NVCC_KERNEL.format("good", "ret;") + NVCC_KERNEL.format("bad", "ret?")
    good, bad = ptx.parse(text, lazy=True, filename="two.ptx").kernels.values()
    assert (bad.parameter_layout("sm_90"), bad.is_prototype) == ([(0, 8)], False)
    assert good.body == [ptx.Instruction("ret")]
    assert good.body is good.body
    for _ in range(2):
        with pytest.raises(ptx.ParseError, match=r"two\.ptx:16:4"):
            ptx.opcode_counts(bad)


def test_a_body_that_never_closes_is_an_error_at_once():
    with pytest.raises(ptx.ParseError, match="end of the text"):
        ptx.parse(in_kernel("{ ret;"), lazy=True)


def test_reading_signatures_imports_nothing_heavy():
    program = (
        "import sys; before = set(sys.modules); import ptx;"
        f"ptx.parse({in_kernel('ret;')!r}, lazy=True).kernels['k'].parameter_layout(90);"
        "print(*set(sys.modules) - before)"
    )
    root = Path(ptx.__file__).parents[1]
    command = [sys.executable, "-S", "-c", program]
    loaded = set(subprocess.check_output(command, cwd=root, text=True).split())
    assert "ptx._parser.module" in loaded
    heavy = {"cuda_ctypes", "dataclasses", "typing", "pathlib", "json", "ptx._parser.body"}
    assert not loaded & heavy
