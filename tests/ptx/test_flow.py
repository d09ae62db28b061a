"""Basic blocks, judged by ptxas, and their picture, judged by Graphviz."""

import random
import subprocess
from xml.etree import ElementTree

import pytest

import ptx

from ..support import needs
from .inputs import HEADER, in_kernel, sample
from .tools import ptxas


def flow_of(text):
    return ptx.control_flow(ptx.parse(in_kernel(text)).kernels["k"])


def indices(blocks):
    return [block.index for block in blocks]


@pytest.mark.parametrize(
    ("text", "successors", "exits"),
    [
        ("", [[]], [0]),
        ("op; { op; call f; } brkpt; op;", [[]], [0]),
        ("@%p bra A; op; bra.uni B; A: op; B: ret;", [[2, 1], [3], [3], []], [3]),
        ("op; L: op; @!%p bra L;", [[1], [1]], [1]),
        ("@%p bra L; L: ret;", [[1], []], [1]),
        ("@%p ret; @%p exit; trap; op;", [[1], [2], [], []], [0, 1, 2, 3]),
        ("op; A: .loc 1 1 1 B: @%p bra A; bra B;", [[1], [1, 2], [1]], []),
        ("bra E; op; E:", [[2], [2], []], [2]),
        ("T: .branchtargets B, A, B; brx.idx %r, T; A: op; B: ret;", [[2, 1], [2], []], [2]),
        ("T: .branchtargets L<1>; @%p brx.idx %r, T; op; L0:", [[2, 1], [2], []], [2]),
        ("op; { L: @%p bra L; } { L: @%p bra L; } ret;", [[1], [1, 2], [2, 3], []], [3]),
        ("L: op; { bra L; L: op; } bra L;", [[1], [0]], []),
        ("L: op; { { bra L; } L: op; }", [[0], []], [1]),
        ("{ { bra L; } L: op; } L: op;", [[1], [2], []], [2]),
        ("{ { bra L; } op; } L: ret;", [[2], [2], []], [2]),
        ("T: .branchtargets A; { brx.idx %r, T; A: op; } A: ret;", [[2], [2], []], [2]),
    ],
)
def test_edges(text, successors, exits):
    blocks = flow_of(text).blocks
    assert [indices(block.successors) for block in blocks] == successors
    assert indices(block for block in blocks if block.exits) == exits
    for block in blocks:
        assert block.predecessors == [other for other in blocks if block in other.successors]


def test_the_blocks_hold_the_functions_own_statements_in_order():
    kernel = ptx.parse(sample("modern")).kernels["everything"]
    blocks = ptx.control_flow(kernel).blocks
    flat = [n for node in kernel.body for n in getattr(node, "body", [node])]
    assert [id(node) for block in blocks for node in block.statements] == list(map(id, flat))
    assert [block.labels for block in blocks[2:]] == [["$L__case0"], ["$L__case1"], ["$L__done"]]
    assert str(blocks[0].instructions[-1]) == "@!%p1 bra $L__done;"
    assert repr(blocks[2]) == "<BasicBlock 2: 3 statements, to [3]>"


def test_one_node_may_stand_in_several_places():
    wait = ptx.parse_statements("L: @%p bra L;")
    kernel = ptx.Function(
        "k",
        body=[
            ptx.Block(wait),
            ptx.Block(wait),
            ptx.Instruction("bra.uni", (), ["E"]),
            ptx.Label("E"),
        ],
    )
    blocks = ptx.control_flow(kernel).blocks
    assert [indices(block.successors) for block in blocks] == [[0, 1], [1, 2], [3], []]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("bra L; { L: }", "in k, line 6: there is no label L in scope"),
        ("T: .branchtargets L<4000000000>; brx.idx %r, T; L0:", "no label L1 in scope"),
        ("brx.idx %r, L; L:", "L is no .branchtargets list"),
        ("T: .calltargets f; brx.idx %r, T;", "T is no .branchtargets list"),
        ("L: op; L: op;", "the label L comes twice"),
        ("bra;", "names no target"),
    ],
)
def test_a_branch_that_leads_nowhere_is_refused(text, message):
    with pytest.raises(ValueError, match=message):
        flow_of(text)


def test_it_takes_a_function_with_a_body():
    module = ptx.parse(HEADER + ".func f();")
    with pytest.raises(ValueError, match="f is a prototype"):
        ptx.control_flow(module.functions[0])
    with pytest.raises(TypeError, match="not Module"):
        ptx.control_flow(module)


def random_body(rng, visible, depth):
    own = rng.sample("ABC", rng.randint(1, 3))
    visible = sorted({*visible, *own})
    parts = [f"{label}: st.volatile.u32 [%a], {rng.getrandbits(16)};" for label in own]
    for _ in range(2):
        guard = f"ld.volatile.u32 %r, [%a]; setp.eq.u32 %p, %r, 0; {rng.choice(['@%p', '@!%p'])}"
        table = f"{{ T: .branchtargets {', '.join(rng.choices(visible, k=2))}; brx.idx %r, T; }}"
        parts.append(rng.choice([f"{guard} bra {rng.choice(visible)};", f"{guard} ret;", table]))
    parts += [f"{{ {random_body(rng, visible, depth - 1)} }}" for _ in range(2 * bool(depth))]
    return "\n".join(rng.sample(parts, len(parts)))


def flattened(flow):
    """The code with no nesting, and a label of its own for each block."""
    text = ""
    for block in flow.blocks:
        text += f"B{block.index}:\n" * bool(block.labels)
        for node in block.instructions:
            if node.opcode == "bra":
                node = node.replace(operands=[ptx.Symbol(f"B{block.successors[0].index}")])
            elif node.opcode == "brx":
                targets = ", ".join(f"B{other.index}" for other in (block.successors * 2)[:2])
                node = f"T{block.index}: .branchtargets {targets}; brx.idx %r, T{block.index};"
            text += f"{node}\n"
    return text


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(25))
def test_ptxas_makes_the_same_code_from_the_graph(seed):
    start = ".reg .u64 %a; .reg .u32 %r; .reg .pred %p;\n"
    body = "mov.u64 %a, 64; ld.volatile.u32 %r, [%a];" + random_body(random.Random(seed), [], 2)
    original, rebuilt = (
        ptxas(in_kernel(start + text), "sm_90a").machine_code
        for text in (body, flattened(flow_of(body)))
    )
    assert rebuilt == original


def drawn(flow):
    """The lines of text that Graphviz draws for the title and in each box, and its arrows."""
    command = [needs.program("dot"), "-Tsvg"]
    run = subprocess.run(command, input=flow.to_dot().encode(), capture_output=True)
    assert run.returncode == 0, run.stderr
    graph = ElementTree.fromstring(run.stdout).find("{*}g")

    def lines(part):
        return [text.text.replace("\xa0", " ") for text in part.findall("{*}text")]

    def parts(kind):
        found = graph.findall(f"{{*}}g[@class='{kind}']")
        return sorted((part.findtext("{*}title"), lines(part)) for part in found)

    return lines(graph), [text for _, text in parts("node")], dict(parts("edge"))


def test_graphviz_draws_the_blocks_and_edges():
    flow = flow_of(".reg .b32 a; node: mov {a, b}, 1 << 2 & 3; @!%p bra node; ret; .loc 1 1 1")
    assert drawn(flow) == (
        ["k"],
        [["node:", "  mov {a, b}, 1 << 2 & 3;", "  @!%p bra node;"], ["  ret;"], []],
        {"b0->b0": ["@!%p"], "b0->b1": []},
    )


@pytest.mark.parametrize(
    "name", ['a"]; b9 [label="', "\\N\\G\\", "&amp;<b>é", "x" * 20_000], ids=len
)
def test_a_name_stays_text(name):
    kernel = ptx.parse(in_kernel("L: ret;")).kernels["k"]
    kernel.name = kernel.body[0].name = name
    title, (box,), edges = drawn(ptx.control_flow(kernel))
    assert ("".join(title), "".join(box), edges) == (name, f"{name}:  ret;", {})


def test_no_control_character_reaches_the_output():
    kernel = ptx.Function("k", body=[])
    kernel.name = "a\x1b\n\udcff"
    assert drawn(ptx.control_flow(kernel))[0] == ["a???"]
