"""A node that is built wrongly raises, and one that prints as good PTX is taken."""

from __future__ import annotations

import pickle
import random
import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import pytest

import ptx
from ptx._nodes import checks

from .inputs import SAMPLE_NAMES, damaged, outcome, sample

SCOPE = {
    **vars(ptx),
    **ptx.FunctionDeclarationKind.__members__,
    "Fraction": Fraction,
    "Path": Path,
    "R": ptx.Register("%r"),
    "ONE": ptx.Integer(1),
}

WRONG_VALUES = """
Instruction("add", ("s32",))
Instruction("ld", (".global", "f32"))
Instruction("add", "s32")
Instruction("add", (".s32 ",))
Instruction("add s32")
Instruction("")
Instruction("ret;")
Instruction("mov", (), [R, ""])
Instruction("mov", (), ["a b"])
Instruction("mov", (), ["a; trap"])
Instruction("mov", (), ["a // b"])
Instruction("ld", (), [R, "[a+4"])
Instruction("ret", guard="%p")
Register("%r 1")
Register("%")
Register("%tid", "x")
Symbol("1st")
Symbol("é")
Symbol("a\\n")
Label("L:")
Label("WARP_SZ")
Address(None)
Vector(())
Integer(1, "one")
Integer(None)
Float(1.0, "0f3F80")
Unary("++", R)
Binary("**", ONE, ONE)
Cast("u64", ONE)
Variable(REG, "b32", "a")
Variable(REG, ".b33", "a")
Variable(ENTRY, ".b32", "a")
Variable("reg", ".b32", "a")
Variable(REG, ".b32", "a, b")
Variable(REG, ".b32", "a", vector=3)
Variable(REG, ".b32", "a", count=-1)
Variable(REG, ".b32", "a", (2,), count=2)
Variable(GLOBAL, ".b32", "a", link_directive="visible")
Variable(REG, ".b32", "a", bank=2)
Parameter(SHARED, ".b32", "a")
Function("my kernel")
Function("k", True, return_params=[Parameter(REG, ".b32", "a")])
Directive("maxntid", (1,))
Directive(MAXNTID, ("256",))
Directive(PRAGMA, (1,))
Directive(PRAGMA, ('a"; trap',))
TargetList(PRAGMA, "T", [Symbol("L")])
File(1, 'a".cu')
Loc(1, 2, 3, inlined_at=(1, 2, 3))
Loc(1, 2, 3, Symbol("f"), (1, 2))
Section("debug_info")
Data("b8", (ONE,))
CodeBlock("IR", 1, "no line end")
Target("sm 90")
R.replace(name="")
"""
WRONG_TYPES = """
Instruction(None)
Instruction("add", [R, R])
Instruction("mov", (), R)
Instruction("mov", (), "%r")
Instruction("mov", (), [R, None])
Instruction("mov", (), [R, True])
Instruction("mov", (), [R, [R, R]])
Instruction("mov", (), [R, object()])
Instruction("bra", (), [Label("L")])
Instruction("mov", (), [Variable(REG, ".b32", "a")])
Instruction("ret", (), [Guard(R)])
Instruction("ret", guard=R)
Guard(ONE)
Address(Address(R))
Vector((Vector((R,)),))
Label(None)
Integer(1.5)
Integer(True)
Float("1.5")
Block(["ret;"])
Block([R])
Block([[Label("L")]])
Block([Parameter(PARAM, ".b32", "a")])
Module("text")
Function("k", [Parameter(PARAM, ".b32", "a")])
Function("k", parameters=[Variable(PARAM, ".b32", "a")])
Variable(SHARED, ".b8", "a", 64)
Variable(SHARED, ".b8", "a", qualifiers=[16])
Variable(GLOBAL, ".b8", "a", (2,), initializer=[1, 2])
Directive(PRAGMA, "nounroll")
File(1, Path("a.cu"))
File(1, "a.cu", "1700000000")
Variable(REG, ".b32", "a", vector="4")
Version(8.7, 0)
rewrite(Block([Label("L")]), lambda node: R if node == Label("L") else None)
"""
# Each of these printed the same in the first release.
LOOSE = {
    'Instruction("add.s32", (), (R, "%r2", 1))': "add.s32 %r, %r2, 1;",
    'Instruction("ld", ".global.f32", ["%f", "[%rd1 + 4]"])': "ld.global.f32 %f, [%rd1 + 4];",
    'Instruction("add", ["", ".f32"], iter([R, R, -1.5]), "@!%p")': "@!%p add.f32 %r, %r, -1.5;",
    'Instruction("ret", (), None, "")': "ret;",
    'Instruction("mov", (), [Symbol("_"), Register("%tid.x")])': "mov _, %tid.x;",
    'Guard("%p", 1)': "@!%p",
    'Address("%rd1", -4)': "[%rd1+-4]",
    "Address(Offset(R, ONE))": "[%r+1]",
    'Vector([R, "_"])': "{%r, _}",
    'Integer("0xFF")': "0xFF",
    "Integer(Fraction(4))": "4",
    "Float(1)": "0d3FF0000000000000",
    'Float(None, "0f7F800000")': "0f7F800000",
    'Label(Symbol("L"))': "L:",
    'Variable(".reg", ".b32", "%r<4>")': ".reg .b32 %r<4>;",
    'Variable(SHARED, ".b8", "a[][2]", [3], [".align 4"])': ".shared .align 4 .b8 a[][2][3];",
    'Variable(GLOBAL, ".b8", "a", link_directive=".weak")': ".weak .global .b8 a;",
    'Variable(GLOBAL, ".b8", "a", initializer=0)': ".global .b8 a = 0;",
    'Function("f", parameters=[".param .u32 a"])': ".func f(\n    .param .u32 a\n);",
    'Directive(".future", (1, "a"))': '.future 1, "a"',
    'Data(".b8", b"ab")': ".b8 97, 98",
    'Version("8", "0")': ".version 8.0",
    'Target("sm_90, debug")': ".target sm_90, debug",
}


@pytest.mark.parametrize(
    ("error", "calls"),
    [(ValueError, WRONG_VALUES), (TypeError, WRONG_TYPES)],
    ids=["value", "type"],
)
def test_a_node_that_would_print_wrongly_is_refused(error, calls):
    for call in calls.strip().splitlines():
        with pytest.raises(error, match=r"^[A-Z]\w+(\.\w+: expected| \w+ )"):
            pytest.fail(f"{call} gives {eval(call, SCOPE)!r}")


def test_the_message_names_the_field_and_the_value():
    with pytest.raises(ValueError) as raised:
        ptx.Instruction("add", ("s32",))
    assert str(raised.value) == (
        "Instruction.modifiers: expected a modifier with its dot, such as '.s32', not 's32'"
    )


@pytest.mark.parametrize("call", LOOSE)
def test_what_prints_as_good_ptx_is_taken(call):
    node = eval(call, SCOPE)
    assert str(node) == str(pickle.loads(pickle.dumps(node))) == LOOSE[call]


def test_a_declaration_given_as_text_is_one_that_queries_understand():
    kernel = ptx.Function("k", body=[ptx.Variable(".reg", ".b32", "%r<4>")])
    assert ptx.declared_registers(kernel) == {".b32": 4}


def test_a_list_can_be_filled_after_the_node_is_built():
    targets, body = [], []
    block = ptx.Block(body)
    body.append(ptx.TargetList(".branchtargets", "T", targets))
    targets.append(ptx.Symbol("L"))
    assert str(block) == "{\n    T: .branchtargets L;\n}"


def test_a_programs_own_nodes_print_in_their_own_way():
    class Comment(ptx.Label):
        def __str__(self):
            return f"// {self.name}"

    class Tagged(ptx.Instruction):
        check: object = None

    assert "// two words" in str(ptx.Block([Comment("two words"), Tagged("ret", check=1)]))


def test_each_field_of_each_node_has_a_rule():
    classes = [getattr(ptx, name) for name in ptx.__all__]
    classes = [cls for cls in classes if isinstance(cls, type) and issubclass(cls, ptx.Node)]
    lacking = [cls for cls in classes if set(cls._fields) != set(checks._RULES.get(cls, ()))]
    assert lacking == [ptx.Declaration]  # it is only a base, and cannot print


def test_all_that_the_parser_makes_passes_the_checks():
    rng = random.Random(0)
    texts = [damaged(sample(name), rng) for name in SAMPLE_NAMES for _ in range(100)]
    texts.append(".version 8.0 .target sm_80 .entry k { .reg .b32 ; .const[2] .b8 c; }")
    trees = [tree for tree, _ in map(outcome, texts) if tree]
    assert len(trees) > 10
    for tree in trees:
        assert ptx.rewrite(tree, lambda _: None) == tree


def test_parsing_runs_no_check():
    code = "import ptx, sys; [ptx.parse_file(path) for path in sys.argv[1:]]; print(*sys.modules)"
    paths = sorted(Path(__file__).with_name("samples").glob("*.ptx"))
    root = Path(ptx.__file__).parents[1]
    loaded = subprocess.check_output([sys.executable, "-c", code, *paths], cwd=root, text=True)
    assert "ptx._parser.body" in loaded.split()
    assert checks.__name__ not in loaded.split()
