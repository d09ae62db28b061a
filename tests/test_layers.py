"""Imports run one way, those inside functions and those for annotations included."""

import ast
import graphlib
import importlib.util
import re

import pytest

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
# The public classes name each other by nature: a Device makes Buffers, and a Buffer has a `device`.
PUBLIC_VOCABULARY = [ROOT / "cuda_ctypes" / "_objects" / "hints.pyi"]


def module_name(path):
    return ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")


def is_generated(path):
    with path.open(encoding="utf-8") as file:
        return "Generated" in file.readline()


def written_in(folder):
    """A stub counts too, or it could hide a circle of annotations."""
    paths = [*folder.rglob("*.py"), *folder.rglob("*.pyi")]
    return [path for path in paths if not is_generated(path) and path not in PUBLIC_VOCABULARY]


def imports_of(path):
    package = ".".join(path.parent.relative_to(ROOT).parts)
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        # One dot more leads to the other package, where both are copied into a user's own.
        elif isinstance(node, ast.ImportFrom) and node.level <= package.count(".") + 1:
            base = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            # A package sets its version before it imports anything that asks for it.
            for alias in (each for each in node.names if each.name != "__version__"):
                inner = ROOT / base.replace(".", "/") / alias.name
                is_module = inner.is_dir() or any(inner.parent.glob(f"{alias.name}.py*"))
                yield f"{base}.{alias.name}" if is_module else base


def imports_in(paths):
    imports = {}
    for path in paths:
        imports.setdefault(module_name(path), set()).update(imports_of(path))
    return imports


def circle_in(imports):
    """Some modules that import each other in a ring, or None."""
    try:
        graphlib.TopologicalSorter(imports).prepare()
    except graphlib.CycleError as error:
        return error.args[1]
    return None


IMPORTS = imports_in(SOURCES)


def test_no_layer_imports_a_higher_one():
    def level(module):
        return LAYERS.index(module.split(".")[1])

    ours = [(a, b) for a, each in IMPORTS.items() for b in each if b.startswith("cuda_ctypes.")]
    assert ours and [(a, b) for a, b in ours if level(b) > level(a)] == []


@pytest.mark.parametrize("package", ["cuda_ctypes", "generator", "ptx"])
def test_no_modules_import_each_other_in_a_circle(package):
    assert circle_in(imports_in(written_in(ROOT / package))) is None


def test_a_circle_inside_a_folder_is_found(tmp_path, monkeypatch):
    monkeypatch.setitem(globals(), "ROOT", tmp_path)
    (tmp_path / "p" / "inner").mkdir(parents=True)
    files = {
        "a.py": "from . import b",
        "b.py": "def late():\n    import p.inner",
        "inner/__init__.py": "from p.c import name",
        "c.py": "if TYPE_CHECKING:\n    from .hints import name",
        "hints.pyi": "from .a import name as name",
    }
    for name, text in files.items():
        (tmp_path / "p" / name).write_text(text)
    circle = circle_in(imports_in(written_in(tmp_path)))
    assert set(circle) == {"p.a", "p.b", "p.inner", "p.c", "p.hints"}


def test_ptx_uses_only_public_names():
    """The exception is the command, for the plumbing that all commands share."""
    sources = {path.relative_to(ROOT).as_posix(): path for path in (ROOT / "ptx").rglob("*.py")}
    companion = sources.pop("ptx/_cli/companion.py").read_text()
    assert set(re.findall(r"cuda_ctypes\.(\S+) import", companion)) == {
        "_cli.output",
        "_support.files",
        "_cli.parser",
    }
    text = "".join(path.read_text() for path in sources.values())
    assert set(re.findall(r"\bcuda_ctypes\.(\w+)", text)) <= set(dir(cuda_ctypes))
    assert set(re.findall(r"\bimage\.(_\w+)", text)) == {"_kernels_and_variables"}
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
