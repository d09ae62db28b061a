"""`cuda-ctypes vendor`: a small copy that works, and that harms no other file."""

import compileall
import functools
import shutil

import pytest

from cuda_ctypes._cli import vendor as _vendor
from cuda_ctypes._cli.main import main
from tests.support import nvidia, stand_in
from tests.support.building import python


def vendor(folder, *parts):
    return main(["vendor", "-o", str(folder), *(f"--with={part}" for part in parts)])


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def in_copy(folder, code, **variables):
    variables = {"CUDA_CTYPES_DRIVER": stand_in.library(), "PYTHONPATH": "", **variables}
    return python(code, "-S", "-B", cwd=folder, **variables)


@pytest.fixture(scope="module", autouse=True)
def each_file_is_parsed_once():
    with pytest.MonkeyPatch.context() as patch:
        parse = _vendor._imported_by
        patch.setattr(_vendor, "_imported_by", functools.cache(lambda path: list(parse(path))))
        yield


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plain")
    assert vendor(folder) == 0
    return folder


@pytest.fixture
def copy(plain, tmp_path):
    return shutil.copytree(plain, tmp_path / "app")


def test_it_is_small(plain):
    assert [path.name for path in plain.iterdir()] == ["cuda_ctypes"]
    assert sum(map(len, snapshot(plain).values())) <= 2_000_000


@pytest.mark.slow
def test_all_that_the_objects_import_is_there(plain):
    code = """
import cuda_ctypes, importlib, pathlib
for path in pathlib.Path().glob("cuda_ctypes/_*/**/*.py"):
    importlib.import_module(".".join(path.with_suffix("").parts).removesuffix(".__init__"))
from cuda_ctypes import *
device = Device(0)
x = device.array([1, 2], "float32")
device.compile("#include <stdint.h>\\n__global__ void k(float *) {}")["k"](x, grid=1, block=1)
print(x.tolist(), pathlib.Path(cuda_ctypes.__file__).parents[1], library_path("driver"))
"""
    printed = in_copy(plain, code, CUDA_CTYPES_NVRTC=nvidia.libnvrtc("12.9"))
    assert printed == f"[1.0, 2.0] {plain} {stand_in.library()}"


def test_a_part_that_was_left_out_says_how_to_add_it(copy):
    uses = {
        "nvml": ["cuda_ctypes.nvml", "from cuda_ctypes import nvml", "library_path('nvml')"],
        "runtime": ["import cuda_ctypes.cu12.runtime", "from cuda_ctypes.checked import runtime"],
        "driver": [
            "from cuda_ctypes.checked.driver import cuCtxAttach",
            "cuda_ctypes.driver.cuInit",
        ],
    }
    code = f"""
import cuda_ctypes
from cuda_ctypes import library_path
for part, statements in {uses}.items():
    for statement in statements:
        try:
            exec(statement)
            print("works")
        except cuda_ctypes.LibraryNotFoundError:
            print("works")
        except ModuleNotFoundError as error:
            print(f"cuda-ctypes vendor -o FOLDER --with {{part}}" in str(error))
"""
    assert in_copy(copy, code).split() == ["True"] * 7
    assert vendor(copy, *uses) == 0
    assert in_copy(copy, code).split() == ["works"] * 7


def test_with_ptx_and_the_command_inside_another_package(tmp_path):
    assert vendor(tmp_path / "mine", "ptx", "command", "stubs") == 0
    code = """
from mine import ptx
from mine.cuda_ctypes._cli.main import main
ptx.load(".version 8.0 .target sm_80 .address_size 64 .entry k() { ret; }")["k"](grid=1, block=1)
main(["info"]), main(["selftest"])
"""
    printed = in_copy(tmp_path, code)
    assert "--with command --with ptx --with stubs --with nvml" in printed and "load  " in printed
    stubs = {path.name for path in (tmp_path / "mine").rglob("*.pyi")}
    assert {"driver.pyi", "hints.pyi"} <= stubs
    assert (tmp_path / "mine/cuda_ctypes/cu11/_types/driver.pyi").is_file()
    assert "nvml.pyi" not in stubs


def test_a_second_run_replaces_its_own_files_and_keeps_the_users(copy):
    for name in ("main.py", "cuda_ctypes/notes.txt"):
        (copy / name).write_text("mine")
    before = snapshot(copy)
    assert vendor(copy, "nvml", "ptx") == 0
    checked_out = copy / "cuda_ctypes/__init__.py"
    for path in (checked_out, copy / "cuda_ctypes/vendored.txt"):
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert (vendor(copy), snapshot(copy), (copy / "ptx").exists()) == (0, before, False)


@pytest.mark.parametrize("legacy", [False, True], ids=["__pycache__", "compileall -b"])
def test_a_part_that_is_dropped_leaves_no_bytecode(copy, legacy):
    assert vendor(copy, "ptx") == 0
    assert compileall.compile_dir(copy / "ptx", quiet=1, legacy=legacy)
    assert vendor(copy) == 0
    assert in_copy(copy, "import importlib.util as u; print(u.find_spec('ptx'))") == "None"


def test_it_upgrades_a_copy_of_release_0_3_0(plain, tmp_path):
    """That release had other files. In this record of it, each holds the word "old"."""
    names = ["__init__.py", "_compile.py", "cu11/_driver_types.pyi", "_compiling/cache.py"]
    lines = ["# The files that `cuda-ctypes vendor` wrote, and may replace."]
    for name in ["ptx/_releases.py", "ptx/py.typed", *(f"cuda_ctypes/{each}" for each in names)]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("old")
        lines.append(f"cba06b5736faf67e {name}")
    (tmp_path / "cuda_ctypes/vendored.txt").write_text("\n".join(lines) + "\n")
    assert vendor(tmp_path) == 0
    new, fresh = ({p.relative_to(f): d for p, d in snapshot(f).items()} for f in (tmp_path, plain))
    assert new == fresh


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("cuda_ctypes/nvml.py", "has been changed"),
        ("cuda_ctypes/vendored.txt", "did not write it"),
        ("ptx/__init__.py", "did not write it"),
        ("ptx", "not a folder"),
    ],
)
def test_a_file_of_the_users_stops_it(copy, capsys, name, words):
    (copy / name).parent.mkdir(exist_ok=True)
    (copy / name).write_text("mine")
    before = snapshot(copy)
    assert (vendor(copy, "nvml", "ptx"), snapshot(copy)) == (1, before)
    assert words in capsys.readouterr().err


def test_the_record_cannot_name_a_file_elsewhere(copy):
    (copy / "main.py").write_text("mine")
    with open(copy / "cuda_ctypes/vendored.txt", "a") as record:
        for name in ("main.py", "cuda_ctypes/../main.py"):
            print(_vendor._digest(b"mine"), name, file=record)
    assert (vendor(copy), (copy / "main.py").read_text()) == (0, "mine")


def test_a_run_that_was_interrupted_can_be_repeated(copy, monkeypatch):
    before, write = snapshot(copy), _vendor._write

    def until_ptx(path, data):
        if path.parent.name == "_parser":
            raise KeyboardInterrupt
        write(path, data)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(_vendor, "_write", until_ptx)
        vendor(copy, "nvml", "ptx")
    assert (vendor(copy), snapshot(copy)) == (0, before)
