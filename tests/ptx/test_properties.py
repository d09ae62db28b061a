"""Seeded properties: round trips, damaged text, and the fast paths against the plain grammar."""

import random

import pytest

import ptx
from ptx._parser import initializers, lexer

from .inputs import SAMPLE_NAMES, damaged, outcome, sample
from .random_trees import RandomTree
from .tools import ptxas


def without_groups(tree):
    """The printer adds the parentheses that a built expression needs, and the parser keeps them."""
    return ptx.rewrite(tree, lambda node: node.inner if isinstance(node, ptx.Group) else None)


@pytest.mark.parametrize("seed", range(10))
def test_tree_to_text_to_tree(seed):
    maker = RandomTree(seed)
    for _ in range(40):
        module = maker.module()
        text = str(module)
        parsed = ptx.parse(text)
        assert without_groups(parsed) == module, text
        assert str(parsed) == text


@pytest.mark.parametrize("seed", range(10))
def test_damaged_text_raises_only_parse_error_and_no_fast_path_changes_the_answer(
    seed, monkeypatch
):
    rng = random.Random(seed)
    texts = [damaged(sample(name), rng) for name in SAMPLE_NAMES for _ in range(15)]
    texts += [damaged(str(RandomTree(rng.random()).module()), rng) for _ in range(45)]
    fast = [outcome(text) for text in texts]
    assert 0 < sum(tree is None for tree, _ in fast) < len(texts)
    for text, (tree, places) in zip(texts, fast):
        lazy_tree, lazy_places = outcome(text, lazy=True)
        assert lazy_tree == tree, text
        assert tree is None or lazy_places == places, text
    monkeypatch.setattr(lexer.Lexer, "take_run", lambda *_: None)
    monkeypatch.setattr(initializers, "_take_numbers", lambda *_: None)
    for text, expected in zip(texts, fast):
        assert outcome(text) == expected, text


def test_random_bytes_raise_only_parse_error():
    rng = random.Random(0)
    for _ in range(200):
        data = bytearray(sample("old").encode())
        at = rng.randrange(len(data))
        data[at:] = b" ?" + rng.randbytes(rng.randrange(40)) + b"\n\n?"
        with pytest.raises(ptx.ParseError):
            ptx.parse(data)


@pytest.mark.slow
@pytest.mark.parametrize("name", SAMPLE_NAMES)
def test_ptxas_agrees_about_damaged_text(name):
    rng = random.Random(name)
    arch, *options = ["sm_75"] if name == "old" else ["sm_90a", "-c"]
    verdicts = set()
    for _ in range(300):
        text = damaged(sample(name), rng)
        assembly = ptxas(text, arch, *options)
        tree, _ = outcome(text)
        if assembly.syntax_error:
            assert tree is None, text
            verdicts.add("refused")
        elif assembly.sections:
            assert tree is not None, text
            assert ptxas(str(tree), arch, *options).machine_code == assembly.machine_code, text
            verdicts.add("assembled")
    assert verdicts == {"refused", "assembled"}
