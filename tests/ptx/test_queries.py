"""Layouts, launch bounds, memory, calls and releases."""

import random
import re

import pytest

import ptx

from .inputs import HEADER, sample
from .tools import ptxas


def kernel_taking(parameters):
    return f".version 9.0\n.target sm_75\n.address_size 64\n.entry k({parameters}) {{ ret; }}"


def summary_of(text):
    return ptx.summarize(ptx.parse(HEADER + text))["k"]


@pytest.mark.parametrize(
    ("parameter", "arch", "placed"),
    [
        (".param .f64 b", "sm_80", (8, 8)),
        (".param .align 2 .u64 b", "compute_80", (8, 8)),
        (".param .align 16 .align 8 .b8 b[3]", 80, (16, 3)),
        (".param .u32 .ptr .global .align 16 b", "sm_80", (4, 4)),
        (".param .texref b", "sm_80", (4, 0)),
        (".param .align 64 .b8 b[128]", "sm_61", (64, 128)),
        (".param .align 64 .b8 b[128]", "sm_80", (32, 128)),
        (".param .align 64 .b8 b[5000]", "sm_80", (64, 5000)),
        (".param .align 64 .b8 b[128]", "sm_90a", (48, 128)),
        (".param .align 256 .b8 b[128]", "sm_120f", (256, 128)),
    ],
)
def test_parameter_layout(parameter, arch, placed):
    kernel = ptx.parse(kernel_taking(f".param .u8 a, {parameter}")).kernels["k"]
    assert kernel.parameter_layout(arch) == [(0, 1), placed]


def test_parameter_layout_needs_a_kernel_and_an_architecture():
    function, kernel = ptx.parse(HEADER + ".func f; .entry k;").functions
    with pytest.raises(ValueError, match="only a kernel"):
        function.parameter_layout("sm_90")
    with pytest.raises(ValueError, match="'hopper' is not an architecture"):
        kernel.parameter_layout("hopper")


@pytest.mark.slow
@pytest.mark.parametrize("arch", ["sm_75", "sm_89", "sm_90", "sm_100", "sm_121"])
def test_random_parameters_lie_where_ptxas_puts_them(arch):
    rng = random.Random(arch)

    def parameter(n):
        if rng.random() < 0.5:
            return f".param {rng.choice(['.u8', '.s16', '.f32', '.b64', '.b128'])} p{n}"
        length = rng.choice([1, 3, 24, 128, 2100])
        return f".param .align {2 ** rng.randrange(10)} .b8 p{n}[{length}]"

    for _ in range(30):
        text = kernel_taking(", ".join(map(parameter, range(rng.randrange(1, 9)))))
        ours = ptx.parse(text).kernels["k"].parameter_layout(arch)
        assert ours == ptxas(text, arch).parameter_layout("k"), text


@pytest.mark.slow
def test_static_shared_memory_is_what_ptxas_reports():
    rng = random.Random(1)

    def shared(prefix, linkages=("",)):
        declarations = uses = ""
        for n in range(rng.randrange(3)):
            shape = f".align {2 ** rng.randrange(6)} .b8 {prefix}{n}[{rng.randrange(1, 50)}]"
            declarations += f"{rng.choice(linkages)} .shared {shape};\n"
            uses += rng.choice(["", *[f"st.volatile.shared.u8 [{prefix}{n}], 1;\n"] * 3])
        return declarations, uses

    for _ in range(80):
        outer, uses = shared("m", ("", ".visible"))
        dynamic = rng.choice(["", "", ".extern .shared .align 32 .b8 dynamic[];"])
        linkage, call = rng.choices(["", ".visible"], k=2), rng.choice(["", "call f;"])
        text = f"{outer}{dynamic} {linkage[0]} .func f() {{ {''.join(shared('a'))} ret; }}"
        text += f"{linkage[1]} .entry k() {{ {''.join(shared('b'))} {uses} {call} ret; }}"
        assembly = ptxas(HEADER + text, "sm_90a", "-v")
        assert assembly.sections, assembly.log
        reported = re.search(r"(\d+) bytes smem", assembly.log)
        assert summary_of(text).shared_bytes == (int(reported[1]) if reported else 0), text


def test_summary():
    summaries = ptx.summarize(ptx.parse(sample("modern")))
    assert list(summaries) == ["everything", "clustered", "plain"]
    summary = summaries["everything"]
    assert summary.launch_bounds == ptx.LaunchBounds((128, 2, 1), minnctapersm=2, maxnreg=64)
    assert summary.registers == {".pred": 4, ".b16": 3, ".b32": 9, ".b64": 5, ".f32": 11}
    assert (summary.shared_bytes, summary.uses_dynamic_shared, summary.local_bytes) == (
        64,
        True,
        24,
    )
    assert (summary.calls, summary.calls_indirectly) == (["twice", "stop"], True)
    assert summary.variables == ["table", "weights", "image", "sampler", "dynamic", "staged"]
    assert (summary.opcodes["call"], summary.opcodes["ld"], summary.opcodes["add"]) == (4, 6, 0)
    assert summaries["plain"].signature == (
        ".visible .entry plain(.param .u64 plain_param_0, .param .f32 plain_param_1)"
    )


def test_cluster_bounds():
    assert ptx.launch_bounds(ptx.parse(sample("modern")).kernels["clustered"]) == ptx.LaunchBounds(
        reqntid=(32, 1, 1),
        reqnctapercluster=(2, 1, 1),
        explicitcluster=True,
        blocksareclusters=True,
    )


def test_calls_are_followed_through_recursion_and_tables():
    summary = summary_of(
        """
        .extern .func outside; .func a; .func listed {} .func unused {}
        .global .u64 table[] = {listed};
        .func b { .local .u32 x[2]; call a; call outside; }
        .func a { call b; call %rd1, table; }
        .entry k { .local .u8 y; call a; }
        """
    )
    assert summary.calls == ["a", "b", "listed", "outside"]
    assert (summary.variables, summary.local_bytes) == (["table"], 9)


def test_a_name_that_is_hidden_is_no_use_of_the_modules_variable():
    summary = summary_of(
        """
        .global .u32 parameter, label, r1, r2, inner, seen, part<2>;
        .global .u64 pointer = generic(seen);
        .entry k(.param .u32 parameter) {
            .reg .u32 r<2>;
            bra label;
            { .reg .u32 inner, pointer; op inner, pointer; }
            label: op [parameter], r1, r2, [pointer], part1;
        }
        """
    )
    assert summary.variables == ["r2", "seen", "part", "pointer"]


def test_a_summary_reads_only_the_bodies_that_it_needs():
    module = ptx.parse(HEADER + ".entry broken { ? } .entry k { ret; }", lazy=True)
    summaries = ptx.summarize(module)
    assert "broken" in summaries
    assert summaries["k"].opcodes == {"ret": 1}


@pytest.mark.parametrize(
    ("version", "release"),
    [
        ("1.4", (2, 2)),
        ("6.5", (10, 2)),
        ("7.8", (11, 8)),
        ("8.5", (12, 5)),
        ("8.6", (12, 7)),
        ("8.8", (12, 9)),
        ("9.2", (13, 2)),
        ("9.6", (13, 6)),
        ("12.0", None),
    ],
)
def test_oldest_cuda(version, release):
    assert ptx.oldest_cuda(ptx.parse(f".version {version} .target sm_50")) == release


@pytest.mark.slow
@pytest.mark.parametrize("release", [(13, 0), (13, 5)])
def test_ptxas_takes_just_the_versions_that_its_release_is_said_to(release):
    for version in ("8.8", "9.0", "9.1", "9.5", "9.6"):
        text = f".version {version} .target sm_90 .address_size 64"
        needed = ptx.oldest_cuda(ptx.parse(text))
        assembled = ptxas(text, "sm_90", release="{}.{}".format(*release)).sections
        assert bool(assembled) == (needed is not None and needed <= release), version
