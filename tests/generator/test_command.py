"""`cuda-bindgen generate`: its input, good and bad, and its care for the output folder."""

import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from cuda_bindgen.commands.output import MARK, write_files

from tests.support import nvidia
from tests.support.building import ROOT, clean_environment, import_path, python

HEADER = """/* Grüße */
#define CUDA_VERSION 12030
typedef enum { CUDA_SUCCESS = 0 } CUresult; // a comment
#define LONG_LINE \\
    7
CUresult cuInit(unsigned int Flags);
"""


def files_of(folder):
    paths = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder): path.read_bytes() for path in paths}


@pytest.fixture
def include(tmp_path):
    folder = tmp_path / "toolkit" / "include"
    folder.mkdir(parents=True)
    (folder / "cuda.h").write_text(HEADER, encoding="utf-8")
    return folder


@pytest.fixture
def out(bindgen, include, tmp_path):
    assert bindgen("generate", "--include", include, "-o", tmp_path / "out").status == 0
    return tmp_path / "out"


def test_the_main_job_calls_nvidias_library(bindgen, tmp_path):
    done = bindgen("generate", "--cuda", "13.5", "-o", tmp_path / "mine")
    assert done.status == 0
    assert "Left out" not in done.err
    program = """
import mine
from mine.checked import runtime
print(runtime.cudaRuntimeGetVersion(), issubclass(mine.OutOfMemoryError, mine.CudaError))
"""
    library = nvidia.libcudart("13.5")
    printed = python(program, "-S", cwd=tmp_path, PYTHONPATH=tmp_path, CUDA_CTYPES_RUNTIME=library)
    assert printed == "13050 True"


def test_an_api_without_its_header_is_reported_and_skipped(bindgen, include, tmp_path):
    done = bindgen("generate", "--include", include, "-o", tmp_path / "out")
    assert "Skipped runtime: cuda_runtime_api.h is not in" in done.err
    assert import_path(tmp_path / "out", "driver").LONG_LINE == 7


@pytest.mark.parametrize(
    "data",
    [
        HEADER.replace("\n", "\r\n").encode(),
        HEADER.encode("utf-8-sig"),
        HEADER.encode("latin-1"),
        HEADER.rstrip().encode(),
    ],
    ids=["crlf", "byte-order mark", "latin-1", "no last newline"],
)
def test_an_untidy_header_gives_the_same_output(bindgen, out, tmp_path, data):
    root = tmp_path / "my töölkit [1]"
    (root / "include").mkdir(parents=True)
    (root / "include" / "cuda.h").write_bytes(data)
    assert bindgen("generate", "--include", root, "-o", tmp_path / "a ü").status == 0
    assert files_of(tmp_path / "a ü") == files_of(out)


def test_output_does_not_depend_on_hashing(tmp_path):
    for seed in "12":
        command = [sys.executable, "-m", "cuda_bindgen", "generate", "--checked", "--include"]
        command += [nvidia.include("13.5", "nvrtc"), "-o", tmp_path / f"{seed}.py"]
        subprocess.run(command, env=clean_environment(PYTHONHASHSEED=seed), check=True)
    assert (tmp_path / "1.py").read_bytes() == (tmp_path / "2.py").read_bytes()


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b'\n#include "absent.h"\n', "cuda.h:2: cannot find absent.h"),
        (b"\n\nint broken(;\n", "cuda.h:3: syntax error"),
        (b"#error too old\n", "cuda.h:1: #error too old"),
        (b"#if 1\nint f(void);\n", "cuda.h:1: Unterminated #if"),
        (b"struct cut { int a;", "syntax error"),
        (b"#define\n", "cuda.h:1: empty #define"),
        (b'#include "cuda.h"\n', "nested"),
        (b"int f(void); /* never closed", "syntax error"),
        (b"", "declares nothing"),
        (HEADER.encode("utf-16"), "UTF-16"),
    ],
)
def test_a_bad_header_is_named_and_the_output_stays(bindgen, include, out, data, message):
    before = files_of(out)
    (include / "cuda.h").write_bytes(data)
    done = bindgen("generate", "--include", include, "-o", out)
    assert done.status == 2
    assert message in done.err
    assert files_of(out) == before


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (["--include", "no/such/folder"], "no such folder"),
        (["--include", ROOT / "docs"], "no cuda.h or cuda_runtime_api.h or nvrtc.h in"),
        (["--include", ROOT / "README.md"], "is not a folder"),
        (["--cuda", "twelve"], "not a CUDA release"),
        (["--cuda", "12.7"], "no nvidia-cuda-runtime wheel for CUDA 12.7; pip sees"),
        (["--header", "x.h"], "--header and --library go together"),
        ([], "--cuda X.Y or --include DIR"),
    ],
)
def test_a_bad_source_is_named(bindgen, tmp_path, source, message):
    done = bindgen("generate", *source, "-o", tmp_path / "out")
    assert done.status == 2
    assert message in done.err
    assert not (tmp_path / "out").exists()


def test_no_package_index_is_named(bindgen, tmp_path, monkeypatch):
    monkeypatch.setenv("CUDA_BINDGEN_CACHE", str(tmp_path))
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    done = bindgen("generate", "--cuda", "13.5", "-o", tmp_path / "out")
    assert done.status == 2
    assert "check the network" in done.err
    assert list(tmp_path.iterdir()) == []


def test_the_missing_extra_is_named():
    command = [sys.executable, "-S", "-m", "generator", "generate", "--cuda", "13.5", "-o", "out"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 2
    assert "cuda-ctypes[generator]" in done.stderr


def test_several_releases_in_one_folder_are_refused(bindgen, include, tmp_path):
    shutil.copytree(include, tmp_path / "other" / "include")
    (include / "cuda.h").write_text(HEADER.replace("12030", "13000"), encoding="utf-8")
    done = bindgen("generate", "--include", tmp_path, "-o", tmp_path / "out")
    assert "several CUDA releases" in done.err


def test_a_file_of_the_users_is_never_overwritten(bindgen, include, out):
    (out / "checked" / "driver.py").write_text("mine")
    before = files_of(out)
    done = bindgen("generate", "--include", include, "-o", out)
    assert done.status == 2
    assert "did not write it" in done.err
    assert files_of(out) == before


def test_only_our_own_outdated_files_are_cleared(bindgen, include, out):
    shutil.copy(out / "driver.py", out / "runtime.py")
    (out / "nvrtc.py").write_text("mine")
    assert bindgen("generate", "--include", include, "-o", out).status == 0
    assert not (out / "runtime.py").exists()
    assert (out / "nvrtc.py").read_text() == "mine"


def test_a_failure_while_writing_leaves_the_earlier_output(bindgen, include, out, monkeypatch):
    before, replace = files_of(out), Path.replace
    failures = [OSError("no space left")]

    def failing(source, target):
        if target == out / "checked" / "driver.py" and failures:
            raise failures.pop()
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", failing)
    (include / "cuda.h").write_text(HEADER.replace("7", "8"), encoding="utf-8")
    assert "no space left" in bindgen("generate", "--include", include, "-o", out).err
    assert files_of(out) == before


@pytest.mark.parametrize("interrupt", ["exception", "signal"])
def test_an_interrupt_at_any_step_leaves_one_whole_output(tmp_path, monkeypatch, interrupt):
    def version(number, *names):
        return dict.fromkeys(("a.py", "inner/b.py", *names), f"{MARK} {number}")

    old, new = version(1, "stale.py"), version(2, "added.py")
    write_files(tmp_path, old)
    steps_left, found = [], []

    def interrupted(original):
        def step(*arguments, **options):
            result = original(*arguments, **options)
            assert (tmp_path / "a.py").exists()
            if steps_left and steps_left.pop():
                if interrupt == "exception":
                    raise KeyboardInterrupt
                signal.raise_signal(signal.SIGINT)
            return result

        return step

    for name in ("replace", "unlink", "write_text"):
        monkeypatch.setattr(Path, name, interrupted(getattr(Path, name)))
    for steps in range(7):
        write_files(tmp_path, old, new)
        steps_left[:] = [True, *[False] * steps]
        with pytest.raises(KeyboardInterrupt):
            write_files(tmp_path, new, old)
        found.append({path.as_posix(): data.decode() for path, data in files_of(tmp_path).items()})
    assert found == [old if interrupt == "exception" else new] * 7


def test_a_header_may_have_any_name(bindgen, tmp_path):
    (tmp_path / "api.h").write_text("#define ONE 1")
    source = ["--header", tmp_path / "api.h", "--library", "libapi.so"]
    assert bindgen("generate", *source, "-o", tmp_path / "out").status == 0
    assert import_path(tmp_path / "out", "checked").ONE == 1


def test_users_text_stays_text(generate, tmp_path):
    library = 'lib"""\nraise SystemExit # coding: utf-16 \\'
    assert generate("int f(void);", library=library).status == 0
    module = import_path(tmp_path / "out.py")
    with pytest.raises(module.LibraryNotFoundError, match="raise SystemExit"):
        module.f()


@pytest.mark.parametrize("flat", [False, True])
def test_errors_show_the_users_package(bindgen, include, tmp_path, flat):
    header = ["--header", "cuda.h", "--library", "libcuda.so.1"] if flat else []
    output = tmp_path / "app" / "mine"
    assert bindgen("generate", "--include", include, *header, "-o", output).status == 0
    program = """
import pickle
from app import mine
print(type(pickle.loads(pickle.dumps(mine.CudaError()))), mine.CompileError)
"""
    printed = python(program, "-S", cwd=tmp_path, PYTHONPATH=tmp_path)
    assert printed == "<class 'app.mine.CudaError'> <class 'app.mine.CompileError'>"
