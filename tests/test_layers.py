"""Imports run one way, those inside functions and those for annotations included."""

import ast
import graphlib
import importlib.util
import re

import cuda_ctypes
from cuda_ctypes._lifetime import constants
from cuda_ctypes.cu11 import driver

from .support.stand_in import ROOT

# Each may import only those before it.
LAYERS = ["_support", "_formats", "cu11", "cu12", "cu13", "_compiling", "_lifetime", "_objects"]
SOURCES = [
    path
    for folder in ("_support", "_formats", "_lifetime", "_objects")
    for path in (ROOT / "cuda_ctypes" / folder).rglob("*.py")
]


def module_name(path):
    return ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")


def imports_of(path):
    package = ".".join(path.parent.relative_to(ROOT).parts)
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom) and node.level:
            base = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            for alias in node.names:
                is_module = (ROOT / base.replace(".", "/") / f"{alias.name}.py").exists()
                yield f"{base}.{alias.name}" if is_module else base


IMPORTS = {module_name(path): set(imports_of(path)) for path in SOURCES}


def test_no_layer_imports_a_higher_one():
    def level(module):
        return LAYERS.index(module.split(".")[1])

    assert [(a, b) for a, each in IMPORTS.items() for b in each if level(b) > level(a)] == []


def test_the_objects_and_their_lifetimes_have_no_circle_of_imports():
    ours = {name: each for name, each in IMPORTS.items() if "._support" not in name}
    order = list(graphlib.TopologicalSorter(ours).static_order())
    assert order.index("cuda_ctypes._lifetime.ledger") < order.index("cuda_ctypes._objects.device")


def test_ptx_uses_only_public_names():
    text = "".join(path.read_text() for path in (ROOT / "ptx").rglob("*.py"))
    assert set(re.findall(r"\bcuda_ctypes\.(\w+)", text)) <= set(dir(cuda_ctypes))
    objects = "".join(path.read_text() for path in SOURCES if "_objects" in path.parts)
    private = set(re.findall(r"(?:self\.|def )(_[a-z]\w*)", objects))
    loading = (ROOT / "ptx" / "_loading.py").read_text()
    assert private & set(re.findall(r"(?:\w\.|def )(_[a-z]\w*)", loading)) == set()


def test_each_constant_and_call_that_is_looked_up_by_name_is_in_the_oldest_header():
    text = "".join(path.read_text() for path in SOURCES)
    for name in set(re.findall(r"\bconstants\.(CU\w+)", text)):
        assert getattr(constants, name) == int(getattr(driver, name))
    used = set(re.findall(r"\bcalls\.(cu\w+)", text))
    assert used and used <= set(dir(driver))
