"""Resolving names, making fresh ones, and parsing fragments."""

import pytest

import ptx

from .inputs import HEADER, SAMPLE_NAMES, in_kernel, sample, statements
from .tools import ptxas

SCOPES = (
    HEADER
    + """
.extern .global .u32 x;
.visible .global .u32 x, L;
.func f(); .func g();
.func f() { ret; }
.alias g, f;
.entry k(.param .u32 p) {
    .reg .u32 %r<9>;
    ld.u32 %r1, [L];
    L: {
        ld.u32 %r1, [x];
        .reg .u32 x, %r<2>;
        mov.u32 x, %r5;
        bra L;
        L: ret;
    }
}"""
)


def test_a_name_resolves_to_the_declaration_in_scope():
    module = ptx.parse(SCOPES)
    assert ptxas(SCOPES, "sm_90a", "-c").machine_code
    names, kernel = ptx.Names(module), module.kernels["k"]
    outer_r, load, outer_l, block = kernel.body
    early, inner_x, inner_r, move, branch, inner_l, _ = block.body
    _, global_x, global_l = module.variables
    expected = [
        ("x", None, global_x),
        ("x", early, global_x),
        ("x", move, inner_x),
        ("%r1", early, outer_r),
        ("%r1", move, inner_r),
        (ptx.Register("%r5", ".b0"), move, outer_r),
        ("%r9", move, None),
        ("%r", move, None),
        ("%tid.x", move, None),
        ("p", move, kernel.parameters[0]),
        ("p", None, None),
        ("L", load, global_l),
        ("L", branch, inner_l),
        ("L", kernel, outer_l),
        ("g", load, module.functions[2]),
    ]
    assert [(n, at) for n, at, node in expected if names.resolve(n, at) is not node] == []


def test_a_function_alone_has_its_own_names():
    kernel = ptx.parse(SCOPES).kernels["k"]
    names = ptx.Names(kernel)
    assert (names.resolve("%r3"), names.resolve("p")) == (kernel.body[0], kernel.parameters[0])
    assert names.resolve("x") is None


def test_a_statement_from_elsewhere_is_refused():
    module = ptx.parse(SCOPES)
    with pytest.raises(ValueError, match="'ret;' is not in the tree"):
        ptx.Names(module).resolve("x", ptx.Instruction("ret"))
    with pytest.raises(TypeError, match="not list"):
        ptx.Names(module.body)


def test_a_label_is_no_use_of_a_variable_and_hides_none_before_it():
    assert ptx.summarize(ptx.parse(SCOPES))["k"].variables == ["x", "L"]


def test_a_fresh_name_is_none_that_the_tree_has():
    module = ptx.parse(
        HEADER
        + """.global .u32 t_0; .func t_1(.param .u32 t_2);
        .entry k() { t_3: { .reg .u32 t_4, u_<70>; op t_5; } }
        .section .debug_str { t_6: .b8 0 }"""
    )
    names = ptx.Names(module)
    assert [names.fresh("t"), names.fresh_label("t").name, names.fresh("u")] == [
        "t_7",
        "t_8",
        "u_70",
    ]
    with pytest.raises(ValueError, match="cannot start with '9'"):
        names.fresh("9")
    with pytest.raises(ValueError, match="a type with its dot"):
        names.fresh_register("b32")


def test_ptxas_accepts_fresh_names_pass_after_pass():
    module = ptx.parse(sample("modern"))
    for _ in range(3):
        names = ptx.Names(module)
        for kernel in [*module.kernels.values()] * 2:
            register, label = names.fresh_register(".u32"), names.fresh_label()
            code = f"mov.u32 {register.name}, 1; bra {label.name};"
            kernel.body[:0] = [register, *ptx.parse_statements(code), label]
    assert ptxas(str(module), "sm_90a", "-c").machine_code


@pytest.mark.parametrize(
    "text",
    [
        "",
        "// nothing",
        "add.s32 %r1, %r1, 1;",
        "L:",
        ".reg .b32 a, b; @!%p bra L; { .loc 1 2 3\n call (a), f, (b); }\r\nL: .loc 1 1 1",
        '.pragma "nounroll"; T: .branchtargets A; .extern .func f(); .alias g, f;',
    ],
)
def test_a_fragment_gives_the_statements_that_a_body_would(text):
    assert ptx.parse_statements(text) == ptx.parse_statements(text.encode()) == statements(text)


@pytest.mark.parametrize("name", SAMPLE_NAMES)
def test_a_fragment_may_be_for_a_module(name):
    body = [n for n in ptx.parse(sample(name)).body if n.kind not in (".version", ".address_size")]
    assert list(map(str, ptx.parse_statements(str(ptx.Module(body))))) == [
        str(node).replace(".entry fill", ".entry fill()") for node in body
    ]


def test_positions_count_from_the_start_of_the_fragment():
    nodes = ptx.parse_statements("ret;\n  L: .visible .global .u32 a; exit;")
    assert [(node.line, node.column) for node in nodes] == [(1, 1), (2, 3), (2, 6), (2, 31)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("add.s32 a, b, 1", "part:1:16: expected ',' or ';', found the end of the text"),
        ("ret; } .entry j() {", "part:1:6: expected a statement, found '}'"),
        ("{ ret;", "expected a statement or '}', found the end"),
        (in_kernel(""), "part:1:1: .version is for the head of a module"),
    ],
)
def test_a_bad_fragment_is_a_parse_error(text, message):
    with pytest.raises(ptx.ParseError, match=message):
        ptx.parse_statements(text, filename="part")
