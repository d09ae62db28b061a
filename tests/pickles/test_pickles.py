"""Pickles that a release made load whole, and new ones name only public modules."""

import ctypes
import pickle
import pickletools
from pathlib import Path

import pytest

import ptx

from . import make

VALUES = make.values()
BY_RELEASE = {
    release: pickle.loads(Path(__file__).with_name(f"{release}.pickle").read_bytes())
    for release in ("0.1.0", "0.2.0", "0.3.0")
}
RELEASED = BY_RELEASE["0.1.0"]


def content(value):
    """All that can be seen of a value. `==` leaves out positions, an error's fields and types."""
    if isinstance(value, ptx.Node):
        place = (value.line, value.column) if isinstance(value, ptx.Statement) else None
        seen = place, str(value), content(value.fields())
    elif isinstance(value, BaseException):
        seen = str(value), value.args, content(vars(value))
    elif isinstance(value, ptx.KernelSummary):
        seen = content(vars(value))
    elif isinstance(value, dict):
        seen = {key: content(item) for key, item in value.items()}
    elif isinstance(value, (list, tuple)):
        seen = [content(item) for item in value]
    elif isinstance(value, (ctypes.Structure, ctypes.Union)):
        seen = bytes(value)
    else:
        seen = value, getattr(value, "size", None)
    return type(value), seen


@pytest.mark.parametrize("release", BY_RELEASE)
@pytest.mark.parametrize(("name", "protocol"), RELEASED)
def test_a_pickle_of_a_release_loads_whole(release, name, protocol):
    assert content(pickle.loads(BY_RELEASE[release][name, protocol])) == content(VALUES[name])


def test_those_of_the_first_release_hold_every_class_of_node_that_it_had():
    held = [*map(type, ptx.walk(pickle.loads(RELEASED["tree", 5])))]
    held += pickle.loads(RELEASED["classes", 5])
    assert len(set(held)) == 57
    assert b"ptx._nodes.functions\nFunction" in RELEASED["tree", 2]


@pytest.mark.parametrize("name", VALUES)
def test_a_new_pickle_loads_whole(name):
    assert content(pickle.loads(pickle.dumps(VALUES[name]))) == content(VALUES[name])


def test_new_pickles_name_no_private_module_but_for_two_helpers():
    operations = pickletools.genops(pickle.dumps(VALUES, 2))
    named = {argument for operation, argument, _ in operations if operation.name == "GLOBAL"}
    assert {name for name in named if "._" in name} == {
        "cuda_ctypes._support.arrays _restore_outputs",
        "cuda_ctypes._support.pointers _restore_handle",
    }
