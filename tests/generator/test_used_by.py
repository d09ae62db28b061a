"""`diff --used-by`: which changes concern some code, and how the code is read."""

import json
import textwrap

import pytest
from cuda_bindgen.commands.changes import changes
from cuda_bindgen.commands.sources import Sources
from cuda_bindgen.commands.used_changes import UsedChanges
from cuda_bindgen.parse import read_api

OLD = """
#define CUDA_VERSION 12090
typedef struct Inner_st { int a; } Inner;
typedef struct Outer_st { Inner *inner; } Outer;
typedef enum Kind_enum { KIND_A, KIND_B } Kind;
#define cuMoved cuMoved_v2
#define cuAliased cuAliased_v2
int cuGone(void); int cuSame(Kind kind); int cuReach(Outer *outer);
int cuMoved(void); int cuAliased(int a);
"""
NEW = (
    OLD.replace("int cuGone(void);", "int cuNew(void);")
    .replace("{ int a; }", "{ int a, b; }")
    .replace("KIND_B", "KIND_B = 5")
    .replace("cuMoved_v2", "cuMoved_v3")
    .replace("(int a)", "(long a)")
)


@pytest.fixture
def run(bindgen, tmp_path, monkeypatch):
    for name, text in {"old": OLD, "new": NEW}.items():
        (tmp_path / name).mkdir()
        (tmp_path / name / "cuda.h").write_text(text)
    monkeypatch.chdir(tmp_path)

    def run(code, *options, path="app", **others):
        for name, text in {"main": code, **others}.items():
            file = tmp_path / "app" / f"{name.replace('.', '/')}.py"
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(text if isinstance(text, bytes) else textwrap.dedent(text).encode())
        return bindgen("diff", "old", "new", "--used-by", path, *options)

    return run


@pytest.fixture
def report(run):
    return lambda code, **others: json.loads(run(code, "--json", **others).out)


def lines_of(report):
    return [
        use["line"] for each in report["changes"] for use in each["uses"] if "main" in use["file"]
    ]


@pytest.mark.parametrize(
    ("use", "expected"),
    [
        ("cuSame(driver.KIND_A)", []),
        ("cuGone()", ["removed cuGone"]),
        ("cuNew()", ["added cuNew"]),
        ("cuMoved()", ["moved cuMoved"]),
        ("cuMoved_v2()", ["removed cuMoved_v2"]),
        ("cuAliased(1)", ["signature cuAliased_v2"]),
        ("cuReach(None)", ["size Inner_st", "fields Inner_st"]),
        ("Outer()", ["size Inner_st", "fields Inner_st"]),
        ("KIND_B", ["value KIND_B"]),
        ("Kind.KIND_B.value", ["value KIND_B"]),
        ("Kind.KIND_A", []),
    ],
)
def test_only_what_concerns_the_code_is_shown(run, use, expected):
    done = run(f"from cuda_ctypes import driver\ndriver.{use}", "--json")
    found = json.loads(done.out)
    assert [f"{each['kind']} {each['name']}" for each in found["changes"]] == expected
    assert done.status == found["breaks"] == (expected not in ([], ["added cuNew"]))
    assert (set(lines_of(found)), found["not_followed"]) == ({2} if expected else set(), [])


def test_the_text_has_file_and_line(run):
    code = "from cuda_ctypes import driver\n\ndriver.cuReach(0)\ngetattr(driver, name)"
    printed = run(code).out
    assert "driver: Inner_st: 4 -> 8\n      app/main.py:3: cuReach\n" in printed
    assert printed.endswith("\nNot followed: 1 place; --verbose lists them\n")
    assert "app/main.py:4: `getattr(driver, name)` looks up" in run(code, "--verbose").out


# The last line of each is the use.
@pytest.mark.parametrize(
    "code",
    [
        "import cuda_ctypes\ncuda_ctypes.cu12.checked.driver.cuGone()",
        "import cuda_ctypes.cu13.driver\ncuda_ctypes.cu13.driver.cuGone()",
        "import cuda_ctypes.checked.driver as d\nd.cuGone()",
        "from cuda_ctypes import checked as c\nc.driver.cuGone()",
        "from app._vendor.cuda_ctypes import driver\ndriver.cuGone()",
        "from ._vendor import cuda_ctypes as ours\nours.driver.cuGone()",
        "import cuda.bindings.driver as cuda\ncuda.cuGone()",
        "import cuda.bindings\ncuda.bindings.driver.cuGone()",
        "from cuda import cuda\ncuda.cuGone()",
        "from cuda.bindings.driver import cuGone as gone\ngone()",
        "from cuda.bindings.driver import *\ncuGone()",
        "try:\n from cuda import cuda as d\nexcept ImportError:\n d = None\nd.cuGone()",
        "def load():\n from cuda import cuda\n return cuda\nload().cuGone()",
        "ctypes.CDLL('libcuda.so.1').cuGone()",
        "def f(self): self.library.cuGone.restype = int",
        "names = ['cuSame', 'cuGone']",
        "get_address(b'cuGone')",
        "from nowhere import cuGone",
        "from nowhere import cuGone as gone\ngone()",
        "from nowhere import *\ncuGone()",
        "from cuda import cuda\ngetattr(cuda, 'cuGone', None)",
        "import importlib\nimportlib.import_module('cuda.bindings.driver').cuGone()",
        "from cuda import cuda\n(cuda\n .cuGone())",
        "from helpers import d\nd.cuGone()",
        "import helpers\nhelpers.d.cuGone()",
        "from package.inner import *\nd.cuGone()",
    ],
)
def test_a_name_counts_however_it_is_reached(report, code):
    others = {"package.__init__": "", "package.inner": "from .deep import *"}
    others["package.deep"] = "from .inner import *\nfrom helpers import d"
    found = report(code, helpers="from cuda_ctypes import driver as d", **others)
    assert lines_of(found)[-1:] == [code.count("\n") + 1]
    assert found["not_followed"] == []


@pytest.mark.parametrize(
    "code",
    [
        "# driver.cuGone()\n'''driver.cuGone()'''",
        "def f():\n 'cuGone'",
        "print('cuGone failed', f'cuGone{x}', cuGone=1)",
        "driver.available('cuGone'), hasattr(library, 'cuGone')",
        "from cuda_ctypes import runtime\nruntime.cuGone()",
        "from cuda_ctypes.driver import *\ndef cuGone(): pass\ncuGone()",
    ],
)
def test_what_only_looks_like_a_use_is_none(run, code):
    assert run(f"from cuda_ctypes import driver\n{code}").status == 0


@pytest.mark.parametrize(
    ("code", "reason"),
    [
        ("getattr(driver, name)()", "looks up a name that is computed"),
        ("getattr(driver.Kind, 'KIND_' + name)", "looks up a name that is computed"),
        ("getattr(library, 'cuMem' + name)", "looks up a name that is computed"),
        ("getattr(library, f'nvml{name}')", "looks up a name that is computed"),
        ("importlib.import_module(f'cuda_ctypes.{pin}')", "whose name is computed"),
        (
            "from cuda.core import Device, Stream\nimport cuda.core",
            "cuda.core makes calls of its own",
        ),
        ("from cuda_ctypes.nvml import nvmlInit", "nvml is used, and is not among"),
        ("print 'old'", "cannot parse the file"),
    ],
)
def test_what_cannot_be_followed_is_reported(report, code, reason):
    [gap] = report(f"from cuda_ctypes import driver\n{code}", other="")["not_followed"]
    assert (gap["file"], gap["line"]) == ("app/main.py", 2)
    assert reason in gap["reason"]


@pytest.mark.parametrize(
    ("output", "options", "imported"),
    [
        ("app/mine", [], "from mine.checked import driver as d"),
        ("mine", [], "import mine\nd = mine.driver"),
        ("app/mine.py", ["--checked"], "import mine as d"),
        ("mine", ["--api", "driver"], "from mine import checked as d"),
        ("app/mine", ["--api", "driver"], "from . import mine as d"),
    ],
)
def test_generated_bindings_are_followed(bindgen, report, output, options, imported):
    assert bindgen("generate", "--include", "old", *options, "-o", output).status == 0
    found = report(f"{imported}\nd.cuGone()")
    [[use]] = (each["uses"] for each in found["changes"])
    assert (use["file"], found["not_followed"]) == ("app/main.py", [])


@pytest.mark.parametrize(
    ("name", "start", "status"),
    [
        ("tool", "#!/usr/bin/env python3\r\n", 1),
        ("tool-1.2", "\ufeff#!/usr/bin/env -S uv run\n", 1),
        ("tool", "import ctypes\n", 1),
        ("tool", "#!/bin/sh\n", 0),
        ("NOTES", "", 0),
    ],
)
def test_a_script_needs_no_extension(run, tmp_path, name, start, status):
    run("")
    (tmp_path / "app" / name).write_bytes(f"{start}library.cuGone()".encode())
    assert run("").status == status


@pytest.mark.parametrize(
    ("code", "breaks"),
    [
        ("CDLL('libcudart.so').cudaMemPrefetchAsync()", {"cudaMemPrefetchAsync"}),
        (
            "runtime.cudaMemPrefetchAsync(), driver.cuCtxCreate()",
            {"cudaMemPrefetchAsync", "cuCtxCreate"},
        ),
        ("driver.cuEventElapsedTime_v2()", {"cuEventElapsedTime"}),
        ("runtime.cudaThreadExit()", {"cudaThreadExit"}),
        ("runtime.cudaPointerGetAttributes(), driver.cuEventElapsedTime()", set()),
        ("CDLL('libcudart.so').cudaPointerGetAttributes()", {"cudaPointerAttributes"}),
        ("runtime.cudaGetDeviceProperties(0)[1].multiProcessorCount", set()),
        ("runtime.cudaGetDeviceProperties(0)[1].clockRate", {"cudaDeviceProp"}),
        ("lib = CDLL('libcuda.so.1'); lib.cuCtxCreate_v2(), lib.cuEventElapsedTime()", set()),
        ("CDLL('libcudart.so').cudaMemAdvise_v2()", {"cudaMemAdvise_v2"}),
    ],
)
def test_what_cuda_13_breaks_depends_on_the_bindings(twelve_to_thirteen, tmp_path, code, breaks):
    imports = "" if "CDLL" in code else "from cuda.bindings import driver, runtime\n"
    (tmp_path / "main.py").write_text(imports + code)
    old, new, found = twelve_to_thirteen
    used = UsedChanges([tmp_path / "main.py"], old, new, found)
    concerning = [change for change, uses in (used.as_used(*each) for each in found) if uses]
    assert concerning
    assert {change.name for change in concerning if change.breaks} == breaks


@pytest.fixture(scope="module")
def twelve_to_thirteen():
    old, new = (
        {each.api.name: read_api(each, quick=True).header for each in Sources(release).locate()}
        for release in ("12.9", "13.5")
    )
    return old, new, [(api, each) for api in old for each in changes(old[api], new[api])]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "latin-1"])
def test_files_are_read_as_python_reads_them_and_never_run(report, tmp_path, encoding):
    code = f"# coding: {encoding.removesuffix('-sig')}\r\nopen('ran', 'w') # é\r\n"
    code += "from cuda import cuda\r\ncuda.cuGone()"
    assert lines_of(report(code.encode(encoding))) == [4]
    assert not (tmp_path / "ran").exists()


def test_only_the_path_is_reported_on_and_no_environment_in_it(run, tmp_path):
    uses = "from cuda import cuda\ncuda.cuGone()"
    assert run("from helpers import cuda", path="app/main.py", helpers=uses).status == 0
    assert run("", helpers="", **{"env.lib.x": uses}).status == 1
    (tmp_path / "app/env/pyvenv.cfg").touch()
    assert run("").status == 0


@pytest.mark.parametrize(
    ("path", "message"),
    [
        ("absent", "no such file"),
        ("old", "no Python code under"),
        ("app", "main.py:1: this Python"),
    ],
)
def test_a_path_without_readable_code_is_bad_input(run, path, message):
    done = run("def (", path=path)
    assert done.status == 2
    assert message in done.err
