"""Both packages, installed and in each kind of minimal environment."""

import os
import re
import shutil
import subprocess
import sys
import tarfile
import zipapp
import zipfile

import pytest

from tests.support import binaries, nvidia, stand_in
from tests.support.building import ROOT, clean_environment
from tests.support.needs import program

PROGRAM = '''
import pickle
IMPORTS

PTX = """.version 8.0
.target sm_75
.address_size 64
.visible .entry touch(.param .u64 data, .param .f32 value) { ret; }"""
device = cuda_ctypes.Device(0)
data = device.upload(b"1234")
ptx.load(PTX, device=device)["touch"](data, 2.0, grid=1, block=1)
extent = pickle.loads(pickle.dumps(runtime.dim3(1, 2, 3)))
kernel = ptx.summarize(ptx.parse(PTX))["touch"]
version = runtime.cudaRuntimeGetVersion()
print(data.read(), driver.cuDeviceGetCount(), version, extent.z, bool(kernel))
'''
PRINTED = "b'1234' 2 12090 3 True"
TOP_LEVEL = "import cuda_ctypes, ptx\nfrom cuda_ctypes.checked import driver, runtime"


def run(*command, cwd=None, **variables):
    libraries = {
        "CUDA_CTYPES_DRIVER": stand_in.library(),
        "CUDA_CTYPES_RUNTIME": nvidia.libcudart("12.9"),
    }
    environment = clean_environment(PYTHONPATH="", **libraries, **variables)
    done = subprocess.run(command, env=environment, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.strip()


def copy_packages(folder):
    for name in ("cuda_ctypes", "ptx"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))


@pytest.fixture
def application(tmp_path):
    copy_packages(tmp_path / "app")
    (tmp_path / "app" / "__main__.py").write_text(PROGRAM.replace("IMPORTS", TOP_LEVEL))
    return tmp_path / "app"


def test_a_zipapp(application, tmp_path):
    zipapp.create_archive(application, tmp_path / "app.pyz")
    assert run(sys.executable, "-I", "-S", tmp_path / "app.pyz") == PRINTED


def test_vendored_inside_another_package(tmp_path):
    copy_packages(tmp_path / "mine" / "vendor")
    imports = TOP_LEVEL.replace("from ", "from .vendor.").replace(
        "import", "from .vendor import", 1
    )
    (tmp_path / "mine" / "__main__.py").write_text(PROGRAM.replace("IMPORTS", imports))
    assert run(sys.executable, "-S", "-m", "mine", cwd=tmp_path) == PRINTED


def test_vendored_names_show_the_package_that_they_are_in(tmp_path):
    copy_packages(tmp_path / "mine" / "_support")  # a name that our own modules have too
    code = """
import pickle
from mine._support import cuda_ctypes, ptx
for package in (cuda_ctypes, ptx):
    named = [value for name in package.__all__ if callable(value := getattr(package, name))]
    assert pickle.loads(pickle.dumps(named)) == named
    print(*{value.__module__ for value in named})
"""
    printed = run(sys.executable, "-S", "-c", code, cwd=tmp_path)
    assert printed.split() == ["mine._support.cuda_ctypes", "mine._support.ptx"]


def test_a_read_only_disk_with_no_programs(application):
    """File modes mean nothing to root, so Python's audit events stand guard."""
    guard = """
import os, sys
def guard(event, arguments):
    writes = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR | os.O_CREAT)
    starts = event.startswith(("subprocess.", "os.system", "os.exec", "os.posix_spawn", "os.fork"))
    if writes or starts or event in ("os.mkdir", "os.rename"):
        print("forbidden:", event, arguments)
sys.addaudithook(guard)
"""
    main = application / "__main__.py"
    main.write_text(guard + main.read_text() + "os.mkdir(os.devnull) if sys.argv[1:] else None")
    assert run(sys.executable, "-I", "-S", "-B", application, PATH="") == PRINTED
    with pytest.raises(AssertionError, match=r"forbidden: os\.mkdir"):
        run(sys.executable, "-I", "-S", "-B", application, "misbehave", PATH="")


ONLY_THESE_EXTENSIONS = """
import sys
from importlib.machinery import ExtensionFileLoader
def create_module(loader, spec, create=ExtensionFileLoader.create_module):
    if spec.name not in sys.argv[1:]:
        raise ImportError(f"{spec.name} is not in this Python")
    return create(loader, spec)
ExtensionFileLoader.create_module = create_module
"""
LAUNCH = """
import cuda_ctypes
device = cuda_ctypes.Device(0)
x = device.array([[1, 2], [3, 4]], "float32")
module = cuda_ctypes.Module(open("k.fatbin", "rb").read())
module.kernel("saxpy", ["s32", "f32", "ptr", "ptr"])(4, 2.0, x, x, grid=1, block=1)
x.tolist()
"""
# What a row of the manual's table is tried with, by the words that the row starts with.
FEATURES = {
    "The raw and checked": "from cuda_ctypes.checked import driver; driver.cuInit(0)",
    "`Device`": LAUNCH,
    "`compile`": "import cuda_ctypes as c; c.Device(0).compile('__global__ void k(int) {}')['k']",
    "`images`": "import cuda_ctypes; cuda_ctypes.images('k.fatbin')[0].kernels",
    "Parsing": "import ptx; str(ptx.parse_file('k.ptx'))",
    "Queries": "import ptx; m = ptx.parse_file('k.ptx'); ptx.summarize(m)['saxpy']; "
    "ptx.to_json(m); ptx.parameter_uses(m, 'saxpy'); ptx.liveness(m.functions[0]); ptx.insert",
    "`ptx.load`": "import ptx; ptx.load_file('k.ptx')['saxpy'](4, 2.0, 0, 0, grid=1, block=1)",
    "A compressed zipapp": "sys.path.insert(0, 'app.pyz'); import zipped",
}


def feature_files(folder):
    (folder / "k.fatbin").write_bytes(binaries.fatbin("sm_90a"))
    (folder / "k.ptx").write_bytes(binaries.text("sm_80"))
    with zipfile.ZipFile(folder / "app.pyz", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("zipped.py", "pass")


@pytest.mark.parametrize("feature", FEATURES)
def test_each_feature_works_with_only_the_extension_modules_that_the_manual_lists(
    feature, tmp_path
):
    feature_files(tmp_path)
    page = (ROOT / "docs/embedding.md").read_text().partition("### Extension modules")[2]
    (row,) = re.findall(rf"(?m)^\| {re.escape(feature)}.*\|(.*)\|$", page)
    code = f"{ONLY_THESE_EXTENSIONS}sys.path.append({str(ROOT)!r})\n{FEATURES[feature]}"
    # This Python is known to have every optional extension module as a file of its own.
    command = [nvidia.conda_file("oldest", "bin/python"), "-S", "-c", code]
    variables = {"CUDA_CTYPES_NVRTC": nvidia.libnvrtc("12.9"), "CUDA_CTYPES_CACHE": tmp_path / "c"}
    run(*command, *re.findall(r"`(\w+)`", row), cwd=tmp_path, **variables)
    with pytest.raises(AssertionError, match=r"is not in this Python|zlib not available"):
        run(*command, cwd=tmp_path, **variables)


def test_a_fatbin_in_a_wheel_as_the_manual_shows_it(tmp_path):
    page = (ROOT / "docs/embedding.md").read_text().partition("## A fatbin in a wheel")[2]
    settings, source = re.findall(r"(?s)```(?:toml|py)\n(.*?)```", page)
    (tmp_path / "mykernels").mkdir()
    (tmp_path / "pyproject.toml").write_text(settings)
    (tmp_path / "mykernels/__init__.py").write_text(source)
    (tmp_path / "mykernels/kernels.fatbin").write_bytes(binaries.fatbin("sm_80", "sm_90a"))
    code = "import sys; sys.path.insert(0, sys.argv[1]); from setuptools import build_meta"
    code += "; build_meta.build_wheel('dist')"
    run(sys.executable, "-S", "-c", code, nvidia.wheels("setuptools==80.*"), cwd=tmp_path)
    (wheel,) = tmp_path.glob("dist/*-py3-none-any.whl")
    run(sys.executable, "-m", "ptx", "info", wheel.parent, "--arch=9.0", "--check", cwd=ROOT)
    code = "import sys; sys.path += sys.argv[1:]; import mykernels; mykernels.load()['saxpy']"
    run(sys.executable, "-S", "-c", code, wheel, ROOT, cwd=wheel.parent)


def programs_with(folder, *requirements):
    """A bundler needs a Python with headers and a shared library, as this one is sure to have."""
    run(nvidia.conda_file("oldest", "bin/python"), "-m", "venv", folder / "venv")
    run(folder / "venv/bin/pip", "install", "--quiet", *requirements)
    return folder / "venv/bin"


@pytest.mark.slow
def test_a_pyinstaller_build(application, tmp_path):
    programs = programs_with(tmp_path, "pyinstaller")
    main = (application / "__main__.py").rename(application / "main.py")
    run(programs / "pyinstaller", "--log-level=ERROR", main, cwd=tmp_path)
    shutil.rmtree(application)
    assert run(tmp_path / "dist" / "main" / "main", PATH="") == PRINTED


@pytest.mark.slow
def test_a_nuitka_build(application, tmp_path):
    """Nuitka has to find every module. Compiling them all to C would take many minutes."""
    programs = programs_with(tmp_path, "nuitka==4.4.*", "patchelf")
    main = (application / "__main__.py").rename(application / "main.py")
    options = ["--standalone", "--static-libpython=no", "--lto=no"]
    options += [f"--noinclude-custom-mode={name}:bytecode" for name in ("cuda_ctypes", "ptx")]
    path = f"{programs}:{os.path.dirname(program('gcc'))}:{os.defpath}"
    variables = {"PATH": path, "CFLAGS": "-O0", "NUITKA_CACHE_DIR": nvidia.CACHE / "nuitka"}
    run(programs / "python", "-m", "nuitka", *options, main, cwd=tmp_path, **variables)
    shutil.rmtree(application)
    assert run(tmp_path / "main.dist" / "main.bin", PATH="") == PRINTED


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The checkout as it stands, committed or not, without what git ignores."""
    folder, git = tmp_path_factory.mktemp("repository"), program("git")
    # An unpacked sdist is no repository, so the new one lists the files.
    run(git, "init", "--quiet", cwd=folder)
    listing = [f"--git-dir={folder}/.git", "ls-files", "--others", "--exclude-standard"]
    for name in run(git, *listing, cwd=ROOT).splitlines():
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    run(git, "add", ".", cwd=folder)
    run(
        git,
        "-c",
        "user.name=test",
        "-c",
        "user.email=test@example.com",
        "commit",
        "-qm",
        "All",
        cwd=folder,
    )
    return folder


@pytest.fixture(scope="module")
def sdist(repository, tmp_path_factory):
    folder, tools = tmp_path_factory.mktemp("sdist"), nvidia.wheels("setuptools==80.*")
    code = "import sys; sys.path.insert(0, sys.argv[1]); from setuptools import build_meta"
    code += "; build_meta.build_sdist(sys.argv[2])"
    run(sys.executable, "-S", "-c", code, tools, folder, cwd=repository)
    return next(folder.glob("*.tar.gz"))


@pytest.mark.slow
def test_the_sdist_holds_the_whole_checkout(repository, sdist):
    with tarfile.open(sdist) as archive:
        modes = {each.name.partition("/")[2]: each.mode for each in archive}
    tracked = run("git", "ls-files", cwd=repository).splitlines()
    assert [name for name in tracked if name not in modes] == []
    assert modes["scripts/test"] & 0o100


@pytest.mark.slow
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_installed_it_does_the_main_job(repository, sdist, tmp_path, source):
    requirement = f"cuda-ctypes[generator] @ git+file://localhost{repository}"
    if source == "wheel":
        run(sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", sdist, cwd=tmp_path)
        [wheel] = tmp_path.glob("*-py3-none-any.whl")
        assert wheel.stat().st_size < 1_700_000
        with zipfile.ZipFile(wheel) as archive:
            packed = set(archive.namelist())
            metadata = archive.read(
                next(name for name in packed if name.endswith("METADATA"))
            ).decode()
        assert all(
            "extra ==" in line for line in metadata.splitlines() if line.startswith("Requires-Dist")
        )
        # The wheel has the headers for NVRTC only as scripts/pack-headers has packed them.
        folders = "generator", "cuda_ctypes", "ptx", ":!cuda_ctypes/_compiling/headers"
        tracked = run("git", "ls-files", *folders, cwd=repository)
        assert set(tracked.replace("generator/", "cuda_bindgen/").splitlines()) <= packed
        requirement = f"{wheel}[generator]"
    run(sys.executable, "-m", "venv", tmp_path / "venv")
    programs = tmp_path / "venv" / "bin"
    run(programs / "pip", "install", "--quiet", requirement)
    run(programs / "cuda-bindgen", "generate", "--cuda", "12.9", "-o", "mine", cwd=tmp_path)
    code = "from mine.checked import runtime; print(runtime.cudaRuntimeGetVersion())"
    assert run(programs / "python", "-S", "-c", code, cwd=tmp_path) == "12090"
    assert "12.9" in run(programs / "cuda-ctypes", "info", cwd=tmp_path)
    assert (
        run(programs / "python", "-c", PROGRAM.replace("IMPORTS", TOP_LEVEL), cwd=tmp_path)
        == PRINTED
    )
    assert "fmt" in run(programs / "cuda-ptx", "--help")
    code = "from importlib.metadata import version; print(version('cuda-ctypes'))"
    installed = run(programs / "python", "-c", code, cwd=tmp_path)
    for command in ("cuda-ctypes", "cuda-ptx", "cuda-bindgen"):
        assert run(programs / command, "--version", cwd=tmp_path) == f"{command} {installed}"
