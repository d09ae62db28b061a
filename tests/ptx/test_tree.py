"""The nodes that each construct becomes."""

import math

import pytest

import ptx
from ptx import FunctionDeclarationKind as Kind
from ptx import Integer, Register, Symbol

from .inputs import HEADER, SAMPLE_NAMES, sample, statements, top_level

R1, R2 = Register("%r1"), Register("%r2")
ONE, TWO, THREE = Integer(1), Integer(2), Integer(3)


def operand(text):
    return statements(f"op {text};")[0].operands[0]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("%tid.x", Register("%tid", ".x")),
        ("$L__BB0_1", Symbol("$L__BB0_1")),
        ("_|%r1", ptx.Pair(ptx.Sink(), R1)),
        ("!%r1", ptx.Unary("!", R1)),
        ("{%r1, 2}", ptx.Vector((R1, TWO))),
        ("[%r1]", ptx.Address(R1)),
        ("[%r1+-4]", ptx.Address(R1, Integer(-4))),
        ("[3].unified", ptx.Address(None, THREE, unified=True)),
        ("[t, {%r1, %r2}]", ptx.CompositeAddress((Symbol("t"), ptx.Vector((R1, R2))))),
        ("t[%r1+1]", ptx.ArrayElement(Symbol("t"), ptx.Offset(R1, ONE))),
        ("t+1<<2", ptx.Offset(Symbol("t"), ptx.Binary("<<", ONE, TWO))),
        ("1+2*3", ptx.Binary("+", ONE, ptx.Binary("*", TWO, THREE))),
        ("1-2-3", ptx.Binary("-", ptx.Binary("-", ONE, TWO), THREE)),
        ("1&2==3", ptx.Binary("&", ONE, ptx.Binary("==", TWO, THREE))),
        ("(1|2)^3", ptx.Binary("^", ptx.Group(ptx.Binary("|", ONE, TWO)), THREE)),
        ("1?2:3?1:2", ptx.Conditional(ONE, TWO, ptx.Conditional(THREE, ONE, TWO))),
        ("(.u64)~1", ptx.Cast(".u64", ptx.Unary("~", ONE))),
    ],
)
def test_operands(text, expected):
    assert operand(text) == expected


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("0", 0),
        ("017", 15),
        ("0b101U", 5),
        ("-0XfF", -255),
        ("18446744073709551615", 2**64 - 1),
        ("WARP_SZ", 32),
        ("-1.5e1", -15.0),
        ("0f3F800000", 1.0),
        ("0fFF800000", -math.inf),
        ("-0d3FE0000000000000", -0.5),
    ],
)
def test_a_number_has_its_value_and_keeps_its_spelling(text, value):
    number = operand(text)
    assert (number.value, type(number.value), str(number)) == (value, type(value), text)


def test_instruction():
    (instruction,) = statements("@!%p ld.shared::cta.u32 %r1, [%r2];")
    guard = ptx.Guard(Register("%p"), negated=True)
    assert instruction == ptx.Instruction(
        "ld", (".shared::cta", ".u32"), [R1, ptx.Address(R2)], guard
    )
    assert instruction.mnemonic == "ld.shared::cta.u32"


def test_call():
    (call,) = statements("call (%r1), f, (%r2, 1), shape;")
    results, arguments = ptx.CallList((R1,)), ptx.CallList((R2, ONE))
    assert call.operands == [results, Symbol("f"), arguments, Symbol("shape")]


def test_blocks_nest():
    ret = ptx.Instruction("ret")
    assert statements("{ L: { ret; } }") == [ptx.Block([ptx.Label("L"), ptx.Block([ret])])]


def test_header():
    module = ptx.parse(".version 7.10 .target sm_80, debug")
    assert (module.version, module.target, module.address_size) == ((7, 10), "sm_80", None)
    assert module.body == [ptx.Version(7, 10), ptx.Target("sm_80", ("debug",))]


def test_a_variables_kind_is_its_state_space_even_after_align():
    (variable,) = top_level(".weak .align 8 .global .v2 .u16 a[][3] = {{1}, {2}};")
    assert (variable.kind, variable.link_directive) == (Kind.GLOBAL, ptx.LinkingDirective.WEAK)
    assert [qualifier.kind for qualifier in variable.qualifiers] == [Kind.ALIGN]
    assert (variable.align, variable.dimensions, variable.size) == (8, (None, 3), 24)


def test_each_name_of_a_declaration_is_a_variable():
    first, second = statements(".reg .b32 a, %r<4>;")
    assert (first.name, first.count, second.name, second.count) == ("a", None, "%r", 4)
    assert str(second) == ".reg .b32 %r<4>;"


def test_initializers():
    (variable,) = top_level(".global .u8 a[] = {1, generic(g)+2, 0xFF(g), width = 3};")
    assert variable.initializer.elements == (
        ONE,
        ptx.Offset(ptx.Generic(Symbol("g")), TWO),
        ptx.Mask(Integer(255, "0xFF"), Symbol("g")),
        ptx.Field("width", THREE),
    )


def test_a_long_table_has_every_entry():
    values = [(-1) ** n * n for n in range(10_000)]
    (variable,) = top_level(f".global .s32 a[] = {{{', '.join(map(str, values))}}};")
    assert [number.value for number in variable.initializer.elements] == values


def test_function():
    (function,) = top_level(".extern .func (.reg .u32 r) f(.param .align 4 .b8 a[12]) .noreturn;")
    assert (function.name, function.entry) == ("f", False)
    assert function.link_directive is ptx.LinkingDirective.EXTERN
    assert function.return_params == [ptx.Parameter(Kind.REG, ".u32", "r")]
    assert [(p.name, p.align, p.size) for p in function.parameters] == [("a", 4, 12)]
    assert function.directives == [ptx.Directive(Kind.NORETURN)]


def test_a_prototype_is_not_an_empty_body():
    module = ptx.parse(HEADER + ".entry k(); .entry k() {} .entry elsewhere();")
    assert [(f.body, f.is_prototype) for f in module.functions[:2]] == [(None, True), ([], False)]
    assert module.kernels == {"k": module.functions[1]}


def test_the_parameters_of_an_old_kernel_are_found_in_its_body():
    kernel = ptx.parse(sample("old"), lazy=True).kernels["fill"]
    assert [parameter.name for parameter in kernel.parameters] == ["count", "output"]
    assert kernel.parameter_layout("sm_75") == [(0, 4), (8, 8)]


def test_debug_information():
    (loc,) = statements(".loc 1 2 3, function_name $L__s+1, inlined_at 4 5 6")
    assert loc == ptx.Loc(1, 2, 3, ptx.Offset(Symbol("$L__s"), ONE), (4, 5, 6))
    file, section = top_level('.file 1 "a.cu", 2, 3 .section .debug_info { A: .b8 1,2 .b32 B-A }')
    assert file == ptx.File(1, "a.cu", timestamp=2, size=3)
    assert section.body == [
        ptx.Label("A"),
        ptx.Data(".b8", (ONE, TWO)),
        ptx.Data(".b32", (ptx.Binary("-", Symbol("B"), Symbol("A")),)),
    ]


def test_positions_count_from_one():
    body = statements("ret; ret;\n\n\t// a comment\n  L: .reg .b32 a,\n b;\n/* \n */ exit;")
    assert [(node.line, node.column) for node in body] == [
        (6, 1), (6, 6), (9, 3), (9, 6), (10, 2), (12, 5)
    ]  # fmt: skip


def test_every_kind_prints_as_its_directive_and_has_a_node():
    rare = ".entry k() .maxsmem 1 .maxnctapersm 1 {} .metadata_section { .metadata_domain 1 }"
    texts = [*map(sample, SAMPLE_NAMES), HEADER + rare]
    nodes = [node for text in texts for node in ptx.walk(ptx.parse(text))]
    directives = [node for node in nodes if getattr(node, "kind", None)]
    assert {node.kind for node in directives} == set(Kind)
    assert all(f"{node.kind}" == str(node.kind) in str(node) for node in directives)
    assert (str(Kind.ABI_PRESERVE), str(Kind.CALL_TARGETS)) == (".abi_preserve", ".calltargets")
