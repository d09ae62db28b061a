"""What parses and what does not, and that ptxas draws the same line."""

import pytest

import ptx

from .inputs import HEADER, in_kernel
from .tools import ptxas

GOOD_STATEMENTS = r"""
mov.u32 a, 017 + 0b101U + 0XFFU;
mov.f32 a, 1. + .5e-3 + 09.5;
mov.f32 a, -(0f3F800000);
mov.u32 a, --1 ? 2 ? 3 : 4 : (.s64)(.u64)WARP_SZ;
mov.u32 a, b+1<<2;
mov .u32%r1,%tid .x;
mov.u32 a, {%tid.x, 1+2, 0f3F800000, _};
mov.u32 a|_, 1;
mov.u32 _, 1;
ld.const[2].u32 a, [b];
tcgen05.ld.sync.aligned.32x32b.x1.b32 {a}, [b];
spcompress.b8.b2.sp::2:4.x1 {a}, {b}, {c, d}, e;
fence.proxy.alias;
ld.weak.u32 a, b[1].unified;
@ ! p ret;
@p \ ret;
add: add.u32 add, add, call;
call: call call;
{ %L: }
call (), f, ();
call (a, b), f, ((1+2)*3, -1.0, _), table;
p: q: .callprototype _;
p: .callprototype ()_ (.param .align 4 .b8 _[4], .reg .u32 x) .noreturn .abi_preserve 2;
.reg .u32;
.reg.v2.u32 a$b, %1, c < 0x3 >;
.attribute(.managed) .global .u32 x[WARP_SZ];
.weak .func q(); .alias q, f;
.target sm_90a
.pragma "a", "b";
.loc 1 0x2 3U ret;
.loc 1 2 3 , function_name .debug_str+4 , inlined_at 1 2 3
/* a /* b */ ret;
"""
BAD_STATEMENTS = r"""
mov.u32 a, 09;
mov.u32 a, 1u;
mov.u32 a, 1ULL;
mov.f32 a, 1.0f;
mov.f32 a, 0f3F80;
mov.f32 a, -0f3F800000;
mov.f32 a, 0f3F800000+1.0;
mov.u32 a, 7%4;
mov.u32 a, 'a';
mov.u32 a, (b);
mov.u32 a, b-1;
mov.u32 a, b+c;
mov.u32 a, ~b;
mov.u32 a, !b.x;
mov.u32 a, %tid.x+1;
mov.u32 a, b.rn;
mov.u32 a, _;
mov.u32 a, {};
mov.u32 a, {{b}};
mov.u32 a, {-b};
mov.u32 a, {b,};
mov.u32 a, [];
mov.u32 a, [b-4];
mov.u32 a, [4+b];
mov.u32 a, [b+4, {c}];
mov.u32 a, [b, {c}, d];
mov.u32 a, b[1][2];
mov.u32 a, b|c;
mov.u32 _|_, 1;
mov.u32 a, generic(b);
mov.u32 a, function_name;
mov.u32 a b;
mov.u32 a,;
mov.u32 a, 1
ld.shared :: cta.u32 a, [b];
ld.a::b:c:d a;
ret .reg .u32 a;
ret;;
@!!p ret;
@p { ret; }
WARP_SZ: ret;
call;
call a, f, b;
call f, (a+1);
call f, ({a});
.callprototype _;
p: .callprototype f ();
p: .calltargets;
.reg a;
.reg .b33 a;
.reg .v3 .u32 a;
.reg .u32 .v2 a;
.reg .u32 a<3>[2];
.reg .u32 a<3> = 1;
.local .u32 a[2*2];
.local .u32 a[2][];
.extern .shared .u32 a[];
.func f() { ret; }
.file 1 "a"
.maxnreg 32
.pragma "a"
.loc 1 2
.loc 1 2 3;
.loc 1 2 3, inlined_at 1 2 3
.unheard_of;
"""
GOOD_TOP_LEVEL = r"""
.visible .align 4 .global .align 8 .u32 a[][2] = {{}, {1}}, b<4>;
.extern .const[2] .b32 a[];
.func f
.extern .func f() .func () g() { ret; }
.func f(.align 4 .param .b8 a[]) .abi_preserve_control 2 .abi_preserve 2 { ret; }
.entry %k(.param .u32 .align 8 a, .param .u64 .ptr.texref b, .param .surfref _);
.file 1 "dir\"
.section .debug_loc { }
.section .text { .byte 1, -2 .4byte a .quad .debug_loc }
#line 5 "a.ptx"
.global .u32 a; # 5 "a.ptx" 2
"""
BAD_TOP_LEVEL = r"""
;
ret;
L:
.loc 1 2 3
.extern .visible .global .u32 a;
.global .u32 .align 4 a;
.global .align 2+2 .u32 a;
.global .attribute(.unified) .u32 a;
.global .u32 a[2] = {1, 2,};
.global .b8 a[] = "hi";
.global .u64 a = b-4;
.global .u64 a = generic(b+4);
.global .u8 a = -1(b);
.global .texref a = {width = {1}};
.common .func f() { ret; }
.func f(.param .u32 a,) { ret; }
.func f(.param .u32) { ret; }
.func f(.param .u32 a[2][2]) { ret; }
.func f() .maxnreg 32 { ret; }
.func f() .abi_preserve 2 .noreturn { trap; }
.entry k()
.entry k() { ret; };
.entry (.param .u32 a) k() { ret; }
.entry k() .noreturn { ret; }
.entry k() .maxntid 1, 2, 3, 4 { ret; }
.entry k() .maxntid 2;
.entry k(.param .u64 .ptr .align 8 .global a) { ret; }
.file 1 "a" 1 2
.section info { }
.section .debug_info { .b8 1+2 }
.section .debug_info { .b64 a, b }
.section .debug_info { .b8 1; }
.metadata_section { .metadata 0 { "a" } }
@@DWARF .byte -1
.global .u32 a; .address_size 64
#define N 4
"""


def cases(statements, top_level):
    lines = [(line, in_kernel(line)) for line in statements.strip().splitlines()]
    lines += [(line, f"{HEADER}{line}\n") for line in top_level.strip().splitlines()]
    return [pytest.param(text, id=line) for line, text in lines]


GOOD = cases(GOOD_STATEMENTS, GOOD_TOP_LEVEL)
BAD = cases(BAD_STATEMENTS, BAD_TOP_LEVEL)


@pytest.mark.parametrize("text", GOOD)
def test_good_text_parses_and_prints_as_the_same_tree(text):
    module = ptx.parse(text)
    assert ptx.parse(str(module)) == module
    assert ptx.parse(ptx.format_source(text)) == module


@pytest.mark.parametrize("text", BAD)
def test_bad_text_is_refused(text):
    with pytest.raises(ptx.ParseError):
        ptx.parse(text)


@pytest.mark.slow
def test_ptxas_finds_a_syntax_error_in_just_the_bad_texts():
    refused = [case for case in GOOD + BAD if ptxas(*case.values, "sm_90a").syntax_error]
    assert [case.id for case in refused] == [case.id for case in BAD]


def test_an_opcode_and_modifiers_from_the_future_parse():
    text = "quantum.entangle::far.64x3q.e9m9x7 {%q1, %q2}, [%rd1, %r1, {%r2}], 3;"
    (instruction,) = ptx.parse(in_kernel(text)).kernels["k"].body
    assert instruction.opcode == "quantum"
    assert instruction.modifiers == (".entangle::far", ".64x3q", ".e9m9x7")
    assert str(instruction) == text


@pytest.mark.parametrize(
    "text",
    [
        ".entry k() .maxsmem 32 { ret; }",
        ".func k() .maxsmem 32 { ret; }",
        ".entry k() { .maxsmem 32; ret; }",
        ".entry k() { .maxsmem 32 ret; }",
    ],
)
def test_maxsmem_is_accepted_although_ptxas_refuses_it(text):
    module = ptx.parse(HEADER + text)
    assert ptx.Directive(ptx.FunctionDeclarationKind.MAXSMEM, (32,)) in ptx.walk(module)
    assert ptx.parse(str(module)) == module
