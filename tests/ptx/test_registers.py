"""What instructions read and write, judged by ptxas."""

import re

import pytest

import ptx
from ptx._analysis.opcodes import BEHAVIOURS

from .dead_code import without_dead_code
from .inputs import HEADER, SAMPLES, in_kernel, sample
from .tools import nvcc, ptxas

TYPES = {"p": ".pred", "b": ".b8", "h": ".b16", "r": ".b32", "l": ".b64", "q": ".b128"}
CARRY = "CC.CF"
AROUND_WGMMA = (
    "wgmma.fence.sync.aligned; {} wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;"
)


def one(text):
    (instruction,) = ptx.parse_statements(text.lstrip("!") + ";")
    return instruction


def named(roles, line):
    return set(re.findall(rf"%[{roles}][a-z]\d", line))


def read_samples():
    _, *parts = re.split(r"\[(sm_\w+)\]", (SAMPLES / "instructions.txt").read_text())
    return {arch: text.strip().splitlines() for arch, text in zip(parts[::2], parts[1::2])}


BY_ARCH = read_samples()
LINES = [line for lines in BY_ARCH.values() for line in lines]


def test_each_sample_reads_and_writes_what_its_names_say():
    for line in LINES:
        node = one(line)
        assert ptx.reads(node) - {CARRY} == named("sx", line), line
        assert ptx.writes(node) - {CARRY} == named("dx", line), line
        assert ptx.has_side_effects(node) == line.startswith("!"), line


def test_there_is_a_sample_of_each_known_opcode():
    heads = {re.sub(r"::\w+|\.cta\b", "", one(line).mnemonic) + "." for line in LINES}
    lacking = {key for key in BEHAVIOURS if not any(head.startswith(key + ".") for head in heads)}
    assert lacking == {"bra", "brx", "call"}  # they need labels and functions, and come next


@pytest.mark.parametrize(
    ("text", "read", "written"),
    [
        ("@!%p bra L", "%p", ""),
        ("brx.idx %r, targets", "%r", ""),
        ("call f", "", ""),
        ("call f, (a, 1)", "a", ""),
        ("@%p call.uni (%r1, %r2), f, (%r3)", "%p %r3", "%r1 %r2"),
        ("call (%r1), %rd, (%r2), prototype", "%rd %r2", "%r1"),
        ("call pointer, targets", "pointer", ""),
        ("@p add.s32 a, b, WARP_SZ", "p b", "a"),
        ("mov.u32 %r, %tid.x", "%tid", "%r"),
        ("mov.f32 v.x, %f", "v %f", "v"),
        ("ld.v2.f32 {v.r, w}, [%rd]", "v %rd", "v w"),
        ("ld.u32 %r1, table[%r2+1]", "table %r2", "%r1"),
        ("st.u32 table[%r2], %r1", "table %r1 %r2", ""),
        ("wgmma.mma_async {d}, {a}, b, p, 1", "d a b p", "d"),
        ("mbarrier.arrive.b64 [%rd], %r", "%rd %r", ""),
        ("add.cc.u32 a, b, c", "b c", f"a {CARRY}"),
        ("madc.hi.cc.u32 a, b, c, 0", f"b c {CARRY}", f"a {CARRY}"),
        ("subc.u32 a, b, c", f"b c {CARRY}", "a"),
        ("@%p future.b32 %r1, [%rd], {%r2}", f"%p %r1 %rd %r2 {CARRY}", "%r1 %rd %r2"),
        ("tcgen05.future %r1, %r2", f"%r1 %r2 {CARRY}", "%r1 %r2"),
    ],
)
def test_reads_and_writes(text, read, written):
    assert (ptx.reads(one(text)), ptx.writes(one(text))) == ({*read.split()}, {*written.split()})


def test_an_unknown_opcode_has_side_effects():
    assert ptx.has_side_effects(one("future %r1"))
    assert ptx.has_side_effects(one("wmma.future %r1"))


def test_names_tell_registers_from_variables():
    module = ptx.parse(
        HEADER
        + """.global .u32 %g;
        .entry k(.param .u64 p) {
            .reg .u32 r<3>; .param .u32 result;
            add.u32 r01, %g, %tid.x; ld.param.u64 r2, [p]; call (result), f, (r2);
        }"""
    )
    names = ptx.Names(module)
    found = [(ptx.reads(n, names), ptx.writes(n, names)) for n in module.kernels["k"].body[2:]]
    assert found == [({"%tid"}, {"r1"}), (set(), {"r2"}), ({"r2"}, set())]


@pytest.mark.parametrize(
    "built",
    [
        ptx.Instruction("st.global.u32", (), [ptx.Address("%rd1", 4), ptx.Register("%tid.x")]),
        ptx.Instruction("tcgen05", ".ld.red", ["{%r1, %r2}", "%r3", "[%r4+4]", 1], "@!%p"),
        ptx.Instruction("ld", (".v2",), [ptx.Vector(["v.x", "w"]), ptx.Address("a", "0x10")]),
        ptx.Instruction("call.uni", (), ["(a)", "f", "(b, c)"]),
    ],
)
def test_text_in_a_built_instruction_counts_as_it_prints(built):
    (parsed,) = ptx.parse_statements(str(built))
    assert (ptx.reads(built), ptx.writes(built)) == (ptx.reads(parsed), ptx.writes(parsed))


def test_only_an_instruction_is_taken():
    with pytest.raises(TypeError, match="an Instruction, not Label"):
        ptx.reads(ptx.Label("L"))


def harness(lines, arch, believe=None):
    """A kernel for each line, which loads its registers, runs it, and stores them.

    With `believe`, a register that is said to be only written is not loaded, and one that is said
    not to be written is stored from a copy made before. Neither may change the machine code.
    """
    text = f".version 9.5\n.target {arch}\n.address_size 64\n"
    for number, line in enumerate(lines):
        before, after = "", ""
        for slot, name in enumerate(sorted(named("dsx", line))):
            kind, place = TYPES[name[2]], f"[%base+{16 * slot}]"
            load, store = f"ld.global{kind} {name}, {place};", f"st.global{kind} {place}, {{}};"
            if kind == ".pred":
                load = f"ld.global.b32 %t, {place}; setp.ne.b32 {name}, %t, 0;"
                store = f"selp.b32 %t, 5, 7, {{}}; st.global.b32 {place}, %t;"
            is_read, is_written = believe(one(line), name) if believe else (True, True)
            before += f".reg {kind} {name}, {name}_copy; {load * (is_read or not is_written)}\n"
            before += f"mov{kind} {name}_copy, {name};\n" * (kind != ".b8" and not is_written)
            after += store.replace("%base", "%out").format(name if is_written else f"{name}_copy")
        code = AROUND_WGMMA.format(one(line)) if "wgmma.mma" in line else one(line)
        text += f""".entry k{number}(.param .u64 in, .param .u64 out) {{
            .reg .b64 %base, %out; .reg .b32 %t;
            ld.param.u64 %base, [in]; ld.param.u64 %out, [out];
            {before} {code} {after}
        }}\n"""
    sections = ptxas(text, arch).machine_code
    return {line: sections[f".text.k{number}"] for number, line in enumerate(lines)}


@pytest.mark.slow
@pytest.mark.parametrize("arch", BY_ARCH)
def test_ptxas_agrees_about_each_sample(arch):
    def believe(node, name):
        return name in ptx.reads(node), name in ptx.writes(node)

    plain, believing = harness(BY_ARCH[arch], arch), harness(BY_ARCH[arch], arch, believe)
    assert [line for line in plain if plain[line] != believing[line]] == []


@pytest.mark.slow
@pytest.mark.parametrize("wrong", [(False, True), (True, False)], ids=["not read", "not written"])
def test_that_judge_sees_a_wrong_answer(wrong):
    lines = ["add.s32 %xr0, %xr0, 1", next(line for line in LINES if "wgmma.mma" in line)]

    def believe(node, name):
        return wrong if name == "%xr0" else (True, True)

    plain, believing = harness(lines, "sm_90a"), harness(lines, "sm_90a", believe)
    assert [line for line in lines if plain[line] == believing[line]] == []


PARTLY_DEAD = """
.reg .b32 a, b, low; .reg .b64 out; .reg .pred p; .reg .v2 .b32 v;
mov.u64 out, %globaltimer;
mov.u32 a, 1;
mov.u32 a, %tid.x;
mov.u32 b, %tid.y;
setp.eq.u32 p, a, 3;
@p mov.u32 b, 2;
mov.u32 v.x, a;
mov.u32 v.y, b;
L: { .reg .b32 a; mov.u32 a, 4; bra L; mov.u32 b, 5; mov.u32 a, b; L: }
add.cc.u32 low, a, b;
addc.u32 b, b, 0;
st.volatile.v2.u32 [out], v;
add.u32 a, a, b;
setp.lt.u32 p, a, 99;
@p bra L;
ld.global.u32 a, [out];
"""


def test_the_analyses_together_find_dead_code():
    removed = without_dead_code(ptx.parse(in_kernel(PARTLY_DEAD)))
    assert sorted(map(str, removed)) == [
        "ld.global.u32 a, [out];", "mov.u32 a, 1;", "mov.u32 a, 4;", "mov.u32 a, b;"
    ]  # fmt: skip


@pytest.mark.slow
@pytest.mark.parametrize("source", ["written", "sample", "nvcc"])
def test_removing_dead_code_leaves_the_machine_code(source):
    text = in_kernel(PARTLY_DEAD) if source == "written" else sample("modern")
    if source == "nvcc":  # what it writes for a debugger is not optimized
        text = nvcc(SAMPLES / "kernels.cu", "-arch=sm_90", "-G").replace(", debug", "", 1)
    module = ptx.parse(text)
    assert without_dead_code(module)
    before, after = (ptxas(each, "sm_90a", "-c").machine_code for each in (text, str(module)))
    assert after == before
