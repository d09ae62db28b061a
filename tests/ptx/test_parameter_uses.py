"""`ptx.parameter_uses`: cases that a simpler analysis gets wrong, and compilers as the judges."""

import functools

import pytest

import ptx
from ptx._analysis import value_graph

from .erasing import Score, by_mangled_name, nvrtc
from .inputs import HEADER, SAMPLES
from .test_corpus import CORPUS, FILES

REGISTERS = ".reg .pred p; .reg .b16 h; .reg .b32 r, s, t; .reg .b64 x, y, z;"
FUNCTIONS = """
.global .b64 g;
.reg .b64 outer;
.extern .func unknown(.param .b64 v);
.func twice(.reg .b32 v) { add.f32 v, v, v; }
.func reader(.param .b64 v) { .reg .b64 x; ld.param.b64 x, [v]; ld.b64 x, [x]; }
.func writer(.reg .b64 v) { st.b32 [v], 1; }
.func (.reg .b64 result) same(.reg .b64 v) { mov.b64 result, v; }
.func again(.reg .b64 v, .reg .b64 w) { st.b32 [v], 1; call again, (w, v); }
"""
STACK = ".local .b8 stack[16]; .reg .b64 SPL, SP; mov.b64 SPL, stack; cvta.local.u64 SP, SPL;"


def uses(parameters, code, header=HEADER):
    """Each is such as "f32", "integer" or "?", with a "!" if the kernel may write through it."""
    module = ptx.parse(f"{header}{FUNCTIONS} .entry k({parameters}) {{ {REGISTERS} {code} }}")
    found = ptx.parameter_uses(module, "k")
    assert all((use.kind == "float") == bool(use.float_type) for use in found)
    return " ".join((u.float_type or u.kind or "?") + "!" * u.may_write for u in found)


NARROW = {
    "": "?",
    "mul.f32 s, r, r;": "f32",
    "setp.gt.f32 p, r, s;": "f32",
    "cvt.rzi.s32.f32 s, r;": "f32",
    "red.add.f32 [g], r;": "f32",
    "st.f32 [g], r;": "f32",
    "mov.b64 x, {r, r}; mul.f32x2 y, x, y;": "f32",
    "call twice, (r);": "f32",
    "add.s32 s, r, 1;": "integer",
    "cvt.rn.f32.s32 s, r;": "integer",
    "shl.b32 s, s, r;": "integer",
    "cvt.u64.u32 x, r; add.s64 y, x, y;": "integer",
    "mad.wide.u32 x, r, 4, g; st.b32 [x], 1;": "integer",
    # Moves and work on bits prove nothing.
    "st.u32 [g], r;": "?",
    "and.b32 s, r, 255; add.s32 s, s, 1;": "?",
    "shr.u32 s, r, 23;": "?",
    "setp.lt.s32 p, r, 0;": "?",
    "sub.s32 s, 0x5f3759df, r;": "?",
    "mov.b32 s, r; st.f32 [g], s;": "?",
    "cvt.rs.f16x2.f32 s, t, t, r;": "?",
    "frob.f32 s, r;": "?",
    # Other floats than one of its size.
    "add.f16x2 s, r, r;": "?",
    "cvt.f32.f16 s, r;": "?",
    "mov.b32 {h, _}, r; add.f16 h, h, h;": "?",
    # Clues that disagree.
    "mul.f32 s, r, r; add.s32 t, r, 1;": "?",
    "ld.param.u32 r, [a]; mul.f32 s, r, r;": "?",
    "ld.param.f32 r, [a]; add.s32 s, r, 1;": "?",
    # A register that holds something else by then.
    "mov.b32 r, %tid.x; add.s32 s, r, 1;": "?",
    "mul.f32 s, r, r; bra L; L: mov.b32 r, 1; bra M; M: add.s32 s, r, 1;": "f32",
    "{ .reg .b32 r; add.s32 s, r, 1; }": "?",
    "{ mul.f32 s, r, r; .reg .b32 r; add.s32 s, r, 1; }": "f32",
    "ret; add.s32 s, r, 1;": "?",
    "frob r; add.s32 s, r, 1;": "?",
    # It is one of several things.
    "L: fma.rn.f32 r, r, s, t; @p bra L; st.b32 [g], r;": "f32",
    "@p ld.b32 r, [g]; @p bra L; mul.f32 s, r, r; L:": "f32",
    "@p mov.b32 r, 5; @!p st.b32 [g], r; @p add.s32 s, r, 1;": "?",
    "selp.b32 r, r, 5, p; @p bra L; add.s32 s, r, 1; ret; L: st.b32 [g], r;": "?",
    "selp.b32 s, r, 5, p; selp.b32 s, s, 6, !p; add.s32 s, s, 1; st.b32 [g], r;": "?",
    "mul.f32 s, r, 8.0; selp.b32 s, s, r, p; add.s32 s, s, 1;": "f32",
    "bra NOWHERE; add.s32 s, r, 1;": "?",
}


@pytest.mark.parametrize("code", NARROW)
def test_a_parameter_of_32_bits(code):
    assert uses(".param .b32 a", f"ld.param.b32 r, [a]; {code}") == NARROW[code]


WIDE = {
    "ld.b32 r, [x]; st.b32 [y+4], r;": "pointer pointer!",
    "mul.f64 x, x, x; st.b64 [y], x;": "f64 pointer!",
    "mad.lo.s64 x, y, 4, x; atom.add.u32 r, [x], 1;": "pointer! integer",
    "L: ld.b32 r, [x]; add.s64 x, x, 4; setp.lt.u64 p, x, y; @p bra L;": "pointer ?",
    "cvt.u64.u32 z, %tid.x; setp.lt.u64 p, z, y;": "? integer",
    "add.s64 z, x, y; st.b32 [z], 1;": "?! ?!",
    "cvta.to.global.u64 x, x; add.s64 z, x, y; ld.global.b32 r, [z];": "pointer ?",
    "add.s64 z, x, g; ld.b32 r, [z];": "? ?",
    "sub.s64 z, x, y; ld.b32 r, [z];": "? ?",
    "ld.shared.b32 r, [x]; txq.width.b32 r, [y];": "? ?",
    "ld.b64 z, [x]; add.s64 z, z, y; st.b32 [z], 1;": "pointer ?!",
    "selp.b64 z, x, y, p; st.b32 [z], 1;": "?! ?!",
    "ld.b32 r, [x]; mov.b64 x, y; bra L; L: st.b32 [x], r;": "pointer pointer!",
    "@p bra L; mov.b64 z, x; L: st.b32 [z], 1; mov.b64 z, y; @p bra L;": "?! ?!",
    "cp.async.ca.shared.global [r], [x], 16; cp.async.bulk.global.shared::cta [y], [r], 16;": (
        "pointer pointer!"
    ),
    "prefetch.global.L2 [x]; sust.b.1d.b32.trap [y, {r}], {r};": "pointer ?!",
    "cp.async.bulk.prefetch.L2.global [x], 16; wmma.store.d.f32 [y], {r};": "pointer pointer!",
    # An address that is taken apart and put together again.
    "div.u64 z, x, 24; mul.lo.u64 z, z, 24; st.b32 [z], 1;": "?! ?",
    "mov.b64 {r, s}, x; mov.b64 z, {r, s}; st.b32 [z], 1;": "?! ?",
    "mul.lo.u64 z, x, y; st.b32 [z], 1;": "?! ?!",
    ".reg .v2 .b64 v; mov.b64 v.x, x; mov.b64 v.y, 0; mov.b64 z, v.x; st.b32 [z], 1;": "?! ?",
    # It goes where the analysis cannot follow.
    "st.b64 [g], x; atom.exch.b64 z, [g], y;": "?! ?!",
    "mov.b64 outer, x; frob y;": "?! ?!",
    "mov.b64 z, a; ld.param.b64 z, [z]; st.b32 [z], 1;": "?! ?",
    ".param .b64 v; st.param.b64 [v], x; call unknown, (v);": "?! ?",
    "T: .callprototype _ (.reg .b64 _); call z, (y), T;": "? ?!",
    # Calls that it can follow.
    ".param .b64 v; st.param.b64 [v], x; call reader, (v); call writer, (y);": "pointer pointer!",
    "call (z), same, (x); st.b32 [z], 1;": "?! ?",
    "call again, (x, y);": "pointer! ?!",
    "bra NOWHERE;": "?! ?!",
}


@pytest.mark.parametrize("code", WIDE)
def test_two_parameters_of_64_bits(code):
    loads = "ld.param.b64 x, [a]; ld.param.b64 y, [b];"
    assert uses(".param .b64 a, .param .b64 b", f"{loads} {code}") == WIDE[code]


ON_THE_STACK = {
    "": "f32 pointer",
    "st.b32 [SP+4], 1; ld.local.b16 h, [SPL+4];": "f32 pointer",
    "st.local.b32 [stack], 1; st.b64 [SP+8], 0;": "? ?",
    "st.b16 [SP+2], 1;": "? pointer",
    "ld.b32 s, [SP+12];": "f32 ?!",
    "@p bra L; ld.b64 z, [SP+8]; st.b32 [z], 1; L:": "f32 pointer!",
    # Other code may reach the stack.
    "add.u64 z, SP, 8; st.b64 [z], 0;": "? ?!",
    "mov.b64 z, SP; call writer, (z);": "? ?!",
    "mov.b64 outer, SP;": "? ?!",
    "st.b64 [g], SP;": "? ?!",
    "@p mov.b64 SP, g;": "? ?!",
    ".local .b8 other[16]; mov.b64 SP, other;": "? ?!",
    "st.v2.b32 [SP], {s, t};": "? ?!",
    "atom.exch.b64 z, [SP+8], 0;": "? ?!",
    "ld.b32 s, [SP+2*4];": "? ?!",
}


@pytest.mark.parametrize("code", ON_THE_STACK)
def test_parameters_that_are_kept_on_the_stack(code):
    stores = "ld.param.b32 r, [a]; ld.param.b64 x, [b]; st.b32 [SP], r; st.b64 [SP+8], x;"
    loads = "ld.b32 s, [SP]; mul.f32 s, s, s; ld.b64 y, [SP+8]; ld.b32 s, [y];"
    found = uses(".param .b32 a, .param .b64 b", f"{STACK} {stores} {code} {loads}")
    assert found == ON_THE_STACK[code]


@pytest.mark.parametrize(
    ("parameters", "code", "expected"),
    [
        (".param .b16 a", "ld.param.b16 h, [a]; cvt.f32.bf16 r, h;", "bf16"),
        (".param .b16 a", "ld.param.b16 h, [a]; add.f16 h, h, h;", "f16"),
        (".param .b16 a", "ld.param.b16 h, [a]; cvt.u32.u16 r, h; mul.f32 r, r, r;", "?"),
        (".param .b64 a", "ld.param.b32 r, [a]; mul.f32 r, r, r;", "?"),
        (".param .b64 a", "ld.param.b32 r, [a+4]; add.s32 r, r, 1;", "?"),
        (".param .u32 a", "ld.param.b32 r, [a]; mul.f32 r, r, r;", "?"),
        (".param .f32 a", "ld.param.b32 r, [a]; add.s32 r, r, 1;", "?"),
        (".param .b8 a[4]", "ld.param.f32 r, [a]; mul.f32 r, r, r;", "?"),
        (".param .b8 a[16]", "ld.param.b64 x, [a+8]; st.b32 [x], 1;", "?!"),
        (".param .b8 a[16]", "ld.param.b64 x, [a+8]; ld.b32 r, [x];", "?"),
        (".param .surfref a", "sust.b.1d.b32.trap [a, {r}], {r};", "?!"),
        (".param .b32 a", "ld.param.b32 r, [a]; mad.wide.u32 x, r, 16, 0; st.b32 [x], 1;", "?!"),
    ],
)
def test_other_parameters(parameters, code, expected):
    assert uses(parameters, code) == expected


def test_old_ptx_with_short_addresses_and_parameters_in_the_body():
    code = ".param .b32 a; .reg .b32 r; ld.param.b32 r, [a]; add.u32 r, r, 4; st.global.b32 [r], 1;"
    module = ptx.parse(f".version 1.3 .target sm_10 .entry k {{ {code} }}")
    assert ptx.parameter_uses(module, "k") == [ptx.ParameterUse("a", "pointer", True)]


@pytest.mark.parametrize(("cases", "size"), [(NARROW, 32), (WIDE, 64)], ids=["32", "64"])
def test_when_its_steps_run_out_it_only_knows_less(monkeypatch, cases, size):
    monkeypatch.setattr(value_graph, "_STEPS_FOR_EACH_VALUE", 0)
    head = ".param .b32 a" if size == 32 else ".param .b64 a, .param .b64 b"
    loads = "ld.param.b32 r, [a];" if size == 32 else "ld.param.b64 x, [a]; ld.param.b64 y, [b];"
    for code, expected in cases.items():
        found = uses(head, f"{loads} bra START; START: {code}")
        for weaker, exact in zip(found.split(), expected.split()):
            assert weaker.rstrip("!") in ("?", exact.rstrip("!")), code
            assert weaker.endswith("!") or not exact.endswith("!"), code


def test_it_reads_only_the_bodies_that_it_needs_and_names_a_mistake():
    module = ptx.parse(HEADER + ".entry bad(.param .b32 a) { ? } .entry k() { ret; }", lazy=True)
    assert ptx.parameter_uses(module, "k") == []
    with pytest.raises(ptx.ParseError):
        ptx.parameter_uses(module, "bad")
    with pytest.raises(KeyError, match="bad"):
        ptx.parameter_uses(module, "bda")


@pytest.mark.slow
@pytest.mark.parametrize("options", [["sm_80"], ["sm_80", "-G"], ["sm_120"]], ids=" ".join)
@pytest.mark.parametrize("loads", [False, True])
def test_it_finds_the_types_that_were_erased_from_nvrtcs_output(options, loads):
    score = Score().add(nvrtc(*options), functools.partial(by_mangled_name, writes_all=True), loads)
    assert score.wrong == []
    assert min(map(score.share, ["float", "pointer"])) >= 0.8 and score.share("integer") >= 0.7
    assert score.unwritten >= 15


@pytest.mark.slow
@pytest.mark.parametrize("entry", FILES)
def test_it_makes_no_wrong_claim_on_the_corpus(entry):
    text = (CORPUS / entry["file"]).read_text(encoding="latin-1")
    assert Score().add(text).add(text, loads=True).wrong == []


def test_it_finds_the_types_of_the_examples_kernels():
    score = Score().add((SAMPLES.parents[2] / "examples" / "kernels.ptx").read_text(), loads=True)
    assert (score.wrong, score.share("float"), score.share("pointer")) == ([], 1, 1)
