"""What `__all__` lists explains itself, and shows the package that users import it from."""

import dataclasses
import inspect
import re
import sys
import typing
from collections import Counter

import pytest

import cuda_ctypes
import ptx
from tests.support.building import python

PACKAGES = (cuda_ctypes, ptx)
PUBLIC = {
    f"{package.__name__}.{name}": value
    for package in PACKAGES
    for name in package.__all__
    if callable(value := getattr(package, name))
}


def members(cls):
    """Its public methods and properties, less those that it has from the standard library."""
    found = {}
    for base in reversed(cls.__mro__):
        if base.__module__.partition(".")[0] in ("cuda_ctypes", "ptx"):
            found.update(vars(base))
    for name, member in found.items():
        is_slot = inspect.ismemberdescriptor(member)
        if hasattr(member, "__get__") and not is_slot and not name.startswith("_"):
            yield name, getattr(member, "__func__", member)


def is_documented(value):
    """By a text of its own: not one that it inherits, or that Python makes up from its fields."""
    text = (value.__doc__ or "").strip()
    made_up = (f"{getattr(value, '__name__', '')}(", "An enumeration.")
    return bool(text) and not text.startswith(made_up)


@pytest.mark.parametrize("name", PUBLIC)
def test_a_public_name_has_docstrings_and_a_public_module(name):
    value, package = PUBLIC[name], name.partition(".")[0]
    parts = {name: value}
    if isinstance(value, type):
        parts.update((f"{name}.{key}", member) for key, member in members(value))
    undocumented = [key for key, part in parts.items() if not is_documented(part)]
    private = [key for key, part in parts.items() if "._" in getattr(part, "__module__", "")]
    assert (undocumented, private, value.__module__) == ([], [], package)


def test_the_docstring_of_a_class_of_ptx_names_each_field_that_it_adds():
    unnamed = [
        f"{name}.{field}"
        for name, value in PUBLIC.items()
        if name.startswith("ptx.") and isinstance(value, type)
        for field in vars(value).get("__annotations__", ())
        if not field.startswith("_") and not re.search(rf"`{field}\b", value.__doc__)
    ]
    assert unnamed == []


def test_a_class_shows_the_package_before_anything_has_asked_for_it_by_name():
    code = """
import ptx
summary = ptx.summarize(ptx.parse(".version 8.0 .target sm_80 .entry k() { ret; }"))["k"]
print(type(summary), type(summary.launch_bounds))
"""
    assert python(code) == "<class 'ptx.KernelSummary'> <class 'ptx.LaunchBounds'>"


def test_the_standard_library_keeps_its_own_names():
    code = """
import enum, ptx
print(*{each.__module__ for each in vars(enum.Enum).values() if type(each) is type(ptx.parse)})
"""
    assert python(code) == "enum"


def test_annotations_and_source_can_still_be_inspected():
    hints = typing.get_type_hints(ptx.KernelSummary)
    assert (hints["launch_bounds"], hints["opcodes"]) == (ptx.LaunchBounds, Counter[str])
    assert [field.name for field in dataclasses.fields(ptx.KernelSummary)] == list(hints)
    assert typing.get_type_hints(ptx.launch_bounds)["return"] is ptx.LaunchBounds
    assert "def parse(" in inspect.getsource(ptx.parse)
    assert "def replace(" in inspect.getsource(ptx.Function.replace)
    assert list(inspect.signature(ptx.Alias).parameters) == ["name", "aliasee"]
    if sys.version_info >= (3, 10):
        assert typing.get_type_hints(ptx.LaunchBounds)["maxnreg"] == int | None
        assert typing.get_type_hints(cuda_ctypes.CudaError)["code"] == int | None
        assert inspect.get_annotations(ptx.Address, eval_str=True)["base"] == ptx.Name | None
