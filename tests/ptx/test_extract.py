"""Cutting a module down to some kernels, judged by ptxas."""

import random

import pytest

import ptx

from .inputs import HEADER, SAMPLES, sample
from .tools import nvcc, ptxas

LINKED = (
    HEADER
    + """
.extern .func (.param .b32 status) vprintf(.param .b64 format, .param .b64 arguments);
.func odd(); .func other_name();
.func even() { call odd; }
.func odd() { call even; }
.func taken() { ret; }
.func in_table() { ret; }
.func listed() { ret; }
.func named() { ret; }
.alias other_name, named;
.global .u32 first, second, third, part<2>, hidden;
.global .u64 table[] = {in_table}, tables[] = {generic(table)+8};
.global .u8 bytes[] = {0xFF(generic(first)), 0xFF00(third)};
.extern .shared .b8 dynamic[];

.entry recursive() { call even; }
.entry pointer() { .reg .u64 a; mov.u64 a, taken; shape: .callprototype _ (); call a, shape; }
.entry nested_tables() { .reg .u64 a; ld.u64 a, [tables]; }
.entry targets() { .reg .u64 a; list: .calltargets listed; call a, list; }
.entry aliased() { call other_name; }
.entry masks() { .reg .u64 a; mov.u64 a, bytes; st.u64 [dynamic], a; }
.entry own_table() { .global .u64 own[] = {taken, generic(second)}; st.u32 [part1], 1; }
.entry parent() { .reg .u64 a; mov.u64 a, recursive; }
.entry hiding(.param .u32 first) {
    .reg .u32 second; ld.param.u32 second, [first];
    { st.u32 [hidden], 1; .reg .u32 hidden; }
    st.u32 [third], 1; bra done; third: done: ret;
}
.entry declares() { .func later(); .func synonym(); .alias synonym, named; }
.entry relies() { call later; call synonym; }
.func later() { ret; }
"""
)
NEEDS = {
    "recursive": "odd even",
    "pointer": "taken",
    "nested_tables": "in_table table tables",
    "targets": "listed",
    "aliased": "other_name named",
    "masks": "first third bytes dynamic",
    "own_table": "taken second part",
    "parent": "recursive odd even",
    "hiding": "hidden third",
    "relies": "later synonym named",
}


def symbols(module):
    return {node.name for node in [*module.functions, *module.variables]}


@pytest.mark.parametrize("kernel", NEEDS)
def test_a_kernel_comes_with_what_it_needs_and_no_more(kernel):
    module = ptx.extract(ptx.parse(LINKED), [kernel])
    assert symbols(module) == {kernel, *NEEDS[kernel].split()}
    assert ptxas(str(module), "sm_90a", "-c").machine_code


def test_ptxas_accepts_the_whole():
    assert ptxas(LINKED, "sm_90a", "-c").machine_code


def test_several_kernels_and_other_names_keep_the_order_of_the_source():
    module = ptx.extract(ptx.parse(LINKED), iter(["targets", "table", "pointer", "targets"]))
    order = ["taken", "in_table", "listed", "table", "pointer", "targets"]
    assert [node.name for node in module.body[3:]] == order
    assert list(ptx.extract(module, "pointer").kernels) == ["pointer"]
    assert ptx.extract(module, []) == ptx.parse(HEADER)


def test_the_result_is_a_copy_with_the_same_positions():
    original = ptx.parse(sample("modern"))
    module = ptx.extract(original, ["everything"])
    ours, theirs = (
        {id(node) for node in ptx.walk(tree) if isinstance(node, ptx.Statement)}
        for tree in (module, original)
    )
    assert not ours & theirs
    assert module.kernels["everything"].line == original.kernels["everything"].line
    module.kernels["everything"].body[-1].operands.append(ptx.Integer(1))
    assert original == ptx.parse(sample("modern"))


def test_only_the_bodies_that_are_kept_are_read():
    text = sample("modern") + ".entry broken() { ? }"
    assert "twice" in symbols(ptx.extract(ptx.parse(text, lazy=True), ["everything"]))


def test_debug_data_gives_the_address_0_to_what_is_gone():
    module = ptx.parse(
        HEADER
        + """.global .u32 unused; .entry k() { start: ret; end: } .entry j() { gone: ret; }
        .section .debug_info {
            here: .b64 start .b32 end-start .b32 here .b32 .debug_abbrev
            .b64 j .b64 unused+4 .b32 gone-start
        }"""
    )
    rows = ptx.extract(module, ["k"]).body[-1].body[1:]
    values = ["start", "end - start", "here", ".debug_abbrev", "0", "0", "0"]
    assert [str(row.values[0]) for row in rows] == values


def test_a_wrong_name_is_answered_with_the_kernels():
    module = ptx.parse(HEADER + "".join(f".entry _Z4axpy{n}() {{}}" for n in range(20)))
    with pytest.raises(KeyError, match=r"no kernel 'saxpy'; it has _Z4axpy0, .* and 12 more"):
        ptx.extract(module, ["saxpy"])
    with pytest.raises(KeyError, match="it has _Z4axpy19 and 19 more"):
        ptx.extract(module, ["axpy19"])
    with pytest.raises(TypeError, match="by its name, not by a Function"):
        ptx.extract(module, module.functions)
    with pytest.raises(TypeError, match=r"as ptx\.parse gives, not str"):
        ptx.extract(HEADER, ["k"])


@pytest.mark.slow
@pytest.mark.parametrize("flag", ["-O3", "-G", "-lineinfo", "-rdc=true"])
def test_ptxas_accepts_each_kernel_of_nvccs_output(flag):
    text = nvcc(SAMPLES / "kernels.cu", "-arch=sm_90", flag)
    command = ["sm_90", *["-c"] * ("rdc" in flag)]
    whole = ptxas(text, *command).machine_code
    for name in ("reduce", "report", "sample"):
        part = str(ptx.extract(ptx.parse(text, lazy=True), [name]))
        code = ptxas(part, *command).machine_code
        assert [key[6:] for key in code if key[6:] in ("reduce", "report", "sample")] == [name]
        # ptxas orders the many loads of `report` by what else is in the module.
        assert name == "report" or code[f".text.{name}"] == whole[f".text.{name}"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "command"),
    [("modern", ["sm_90a", "-c"]), ("old", ["sm_75"]), ("newest", ["sm_90"])],
)
def test_ptxas_accepts_each_kernel_of_the_samples(name, command):
    module = ptx.parse(sample(name))
    for kernel in module.kernels:
        assert f".text.{kernel}" in ptxas(str(ptx.extract(module, kernel)), *command).machine_code


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(8))
def test_ptxas_needs_all_that_is_kept_of_a_random_module(seed):
    """Locals take the names of the module's variables, before and after their uses."""
    rng = random.Random(seed)
    text, names, variables = HEADER, [], []  # ptxas crashes on a register that hides a function

    def block(depth):
        parts = [f"mov.u64 %a, {name};" for name in rng.sample(names, min(2, len(names)))]
        parts += [f".reg .u64 {name};" for name in rng.sample(variables, len(variables) // 2)]
        parts += [block(depth - 1)] if depth else []
        return "{" + " ".join(rng.sample(parts, len(parts))) + "}"

    for name in (f"s{n}" for n in range(10)):
        if rng.random() < 0.5:
            text += f".global .u64 {name} = {rng.choice([*names, 0])};\n"
            variables.append(name)
        else:
            text += f".func {name}() {{ .reg .u64 %a; {block(0)} }}\n"
        names.append(name)
    module = ptx.extract(ptx.parse(text + f".entry k() {{ .reg .u64 %a; {block(1)} }}"), ["k"])
    assert ptxas(str(module), "sm_90a", "-c").machine_code
    for node in module.body[3:-1]:
        lacking = ptx.Module([other for other in module.body if other is not node])
        assert not ptxas(str(lacking), "sm_90a", "-c").sections, node.name
