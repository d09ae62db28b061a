"""`insert`, `replace` and `remove`; statements as keys; `source_locations`."""

import copy
import pickle
import random

import pytest

import ptx
from ptx import SourceLocation

from .inputs import HEADER, in_kernel, statements


def kernel_of(text):
    return ptx.parse(in_kernel(text)).kernels["k"]


def instructions(tree):
    return [node for node in ptx.walk(tree) if isinstance(node, ptx.Instruction)]


def test_a_statement_is_found_by_identity_among_equal_ones_and_in_nested_blocks():
    kernel = kernel_of("ret; ret; { ret; { ret; } } ret;")
    body, (_, second, third, fourth, fifth) = kernel.body, instructions(kernel)
    ptx.insert(kernel, "a;", before=second)
    ptx.insert(kernel, ptx.Instruction("b"), after=fourth)
    ptx.replace(kernel, third, iter(statements("c; d;")))
    ptx.remove(kernel, fifth)
    assert body is kernel.body
    assert body == statements("ret; a; ret; { c; d; { ret; b; } }")


def test_new_statements_can_be_found_in_their_turn():
    kernel = kernel_of("ret;")
    block, last = ptx.insert(kernel, "{ a; } b;", before=kernel.body[0])
    ptx.insert(kernel, "c;", after=block.body[0])
    ptx.insert(kernel, "d;", before=last)
    assert kernel.body == statements("{ a; c; } d; b; ret;")


def test_a_statement_that_is_put_in_twice_is_copied():
    kernel, new = kernel_of("a; b;"), statements("{ x; }")
    placed = [ptx.insert(kernel, new * 2, before=node) for node in list(kernel.body)]
    assert placed[0][0] is new[0]
    assert len(set(instructions(kernel))) == 6
    ptx.remove(kernel, placed[1][0].body[0])
    assert kernel.body == statements("{ x; } { x; } a; { } { x; } b;")


def test_what_is_replaced_may_stay_and_what_is_removed_may_come_back():
    kernel = kernel_of("a; b;")
    a, b = kernel.body
    (wrapped,) = ptx.replace(kernel, a, ptx.Block([a]))
    ptx.remove(kernel, b)
    ptx.insert(kernel, b, before=a)
    assert kernel.body == statements("{ b; a; }")
    assert wrapped.body[0] is b and wrapped.body[1] is a


def test_a_module_takes_statements_at_its_top_and_in_its_functions():
    module = ptx.parse(in_kernel("ret;"), lazy=True)
    kernel = module.kernels["k"]
    ptx.insert(module, ".global .u32 g;", before=kernel)
    ptx.insert(kernel, "a;", before=kernel.body[0])
    ptx.insert(module, "b;", before=kernel.body[1])
    assert module == ptx.parse(f"{HEADER}.global .u32 g; .visible .entry k() {{ a; b; ret; }}")


@pytest.mark.parametrize("seed", range(10))
def test_edits_through_a_module_and_its_functions_put_no_statement_in_twice(seed):
    rng = random.Random(seed)
    module = ptx.parse(HEADER + ".func f() { a; { b; } } .entry k() { c; }")
    ptx.insert(module, ".global .u32 g;", before=module.functions[0])
    pool = [*statements("x; y; { z; }"), *instructions(module)]
    for _ in range(60):
        function = rng.choice(module.functions)
        tree, anchor = rng.choice([module, function]), rng.choice(instructions(function))
        if rng.randrange(3):
            pool += ptx.insert(tree, rng.choice(pool[:12]), after=anchor)
        else:
            ptx.replace(tree, anchor, rng.choice(pool[:12]))
        assert len(set(instructions(module))) == len(instructions(module))


def test_a_statement_that_was_appended_to_the_list_is_copied_too():
    kernel, (new,) = kernel_of("a;"), statements("x;")
    ptx.insert(kernel, "b;", after=kernel.body[0])
    kernel.body.append(new)
    assert ptx.insert(kernel, new, after=kernel.body[0])[0] is not new


def test_an_edited_function_goes_into_a_module_as_it_is():
    module, (function,) = ptx.parse(in_kernel("ret;")), ptx.parse_statements(".func f() { a; }")
    ptx.insert(function, "b;", after=function.body[0])
    assert ptx.insert(module, function, before=module.functions[0])[0] is function


@pytest.mark.parametrize("seed", range(20))
def test_random_edits_agree_with_a_plain_search_also_between_edits_of_the_lists(seed):
    rng, kernel = random.Random(seed), kernel_of("ret; { ret; ret; { ret; } } ret;")

    def bodies():
        return [node.body for node in ptx.walk(kernel) if hasattr(node, "body")]

    for _ in range(120):
        body = rng.choice([each for each in bodies() if each])
        index = rng.choice([0, len(body) - 1, len(body) // 2, rng.randrange(len(body))])
        new = statements(rng.choice(["ret;", "ret; ret;", "{ ret; }"]))
        old, expected, action = body[index], list(body), rng.randrange(8)
        if action == 0:
            body[index : index + rng.randrange(2)] = new
        elif action == 1:
            rng.shuffle(body)
        elif action == 2:
            ptx.replace(kernel, old, new)
            expected[index : index + 1] = new
        else:
            ptx.insert(kernel, new, **{["before", "after"][action % 2]: old})
            expected[index + action % 2 : index + action % 2] = new
        assert action < 2 or list(map(id, body)) == list(map(id, expected))


def test_what_is_not_in_the_tree_is_refused_and_nothing_changes():
    kernel = kernel_of("{ a; } b; ret;")
    block, gone, last = kernel.body
    ptx.remove(kernel, gone)
    del kernel.body[0]
    for stranger in (copy.copy(last), gone, block.body[0]):
        with pytest.raises(ValueError, match=r"' is not in k\. A statement is found by identity"):
            ptx.insert(kernel, "x;", before=stranger)
    for call, words in [
        (lambda: ptx.insert(kernel, "x;"), "exactly one"),
        (lambda: ptx.insert(kernel, "x;", before=last, after=last), "exactly one"),
        (lambda: ptx.insert(kernel.body, "x;", before=last), "Function or a Module, not list"),
        (lambda: ptx.insert(kernel, [ptx.Label("L"), 1], before=last), "expected a Statement"),
        (lambda: ptx.remove(kernel, ptx.control_flow(kernel).blocks[0]), r"block.instructions\[0"),
    ]:
        with pytest.raises(TypeError, match=words):
            call()
    with pytest.raises(ptx.ParseError):
        ptx.replace(kernel, last, "x; y y y")
    assert kernel.body == statements("ret;")


def test_one_object_in_two_places_is_refused_until_it_is_in_one():
    kernel = ptx.Function("k", body=statements("ret;") * 2)
    with pytest.raises(ValueError, match="several places"):
        ptx.remove(kernel, kernel.body[1])
    kernel.body.pop()
    ptx.remove(kernel, kernel.body[0])
    assert kernel.body == []


def test_a_copy_of_an_edited_function_is_on_its_own():
    kernel = kernel_of("a;")
    ptx.insert(kernel, "b;", after=kernel.body[0])
    for twin in (copy.deepcopy(kernel), pickle.loads(pickle.dumps(kernel))):
        ptx.remove(twin, twin.body[0])
        assert (twin.body, kernel.body) == (statements("b;"), statements("a; b;"))


def test_as_a_key_a_statement_stands_for_itself_also_after_a_change():
    first, second = statements("ret; ret;")
    counts = {first: 1, second: 2}
    first.opcode = "exit"
    assert (counts[first], counts[second], copy.copy(second) in counts) == (1, 2, False)


def test_source_locations():
    module = ptx.parse(f"""{HEADER}
        .entry k() {{
            a;
            .loc 1 10 3
            b;
            {{ .loc 2 20 5, function_name f, inlined_at 1 10 3
               .loc 2 30 7, function_name g, inlined_at 2 20 5
               c; }}
            .loc_intermediate 1 99 9
            d;
            .loc 1 0 0
            e;
            .loc 7 4 1
            f;
        }}
        .func other() {{ g; }}
        .file 1 "k.cu"
        .file 2 "inner.h"
    """)
    call = SourceLocation("k.cu", 10, 3)
    inlined = SourceLocation("inner.h", 30, 7, SourceLocation("inner.h", 20, 5, call))
    found = {node.opcode: place for node, place in ptx.source_locations(module).items()}
    assert found == {"b": call, "c": inlined, "d": inlined, "f": SourceLocation(None, 4, 1)}
    assert str(inlined) == "inner.h:30"
