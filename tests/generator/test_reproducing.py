"""Making a generated file again, `generate --check`, and which headers `verify` judges by."""

import shlex
import shutil
import zipfile
from pathlib import Path

import pytest

from tests.support.needs import program

STORED = Path(__file__).parent / "stored"
DRIVER = (STORED / "include/cuda.h").read_text()
NVRTC = (
    "typedef enum { NVRTC_SUCCESS } nvrtcResult; nvrtcResult nvrtcVersion(int *major, int *minor);"
)


@pytest.fixture
def publish(tmp_path, monkeypatch):
    """Adds a wheel of one header to the only folder in which pip looks."""
    index = tmp_path / "index"
    index.mkdir()
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(index))
    monkeypatch.setenv("CUDA_BINDGEN_CACHE", str(tmp_path / "cache"))

    def add(project, version, header, text):
        name = f"nvidia_cuda_{project}-{version}"
        with zipfile.ZipFile(index / f"{name}-py3-none-any.whl", "w") as wheel:
            patch = f"\n#define {project.upper()}_PATCH {version.rpartition('.')[2]}\n"
            wheel.writestr(f"nvidia/x/include/{header}", text + patch)
            metadata = f"Metadata-Version: 2.1\nName: nvidia_cuda_{project}\nVersion: {version}\n"
            wheel.writestr(f"{name}.dist-info/METADATA", metadata)
            wheel.writestr(f"{name}.dist-info/WHEEL", "Wheel-Version: 1.0\n")

    add("runtime", "12.3.5", "cuda.h", DRIVER)
    add("nvrtc", "12.3.7", "nvrtc.h", NVRTC)
    add("profiler_api", "12.3.5", "cudaProfiler.h", "CUresult cuProfilerStart(void);")
    return add


def command_of(file, **paths):
    words = shlex.split(file.read_text().partition("\n")[0].partition(" run: ")[2])
    return [paths.get(word.removesuffix(".py"), word) for word in words[1:]]


@pytest.mark.slow
def test_the_first_line_makes_the_file_again_after_new_patches(bindgen, publish, tmp_path):
    first, again = tmp_path / "first.py", tmp_path / "again.py"
    assert bindgen("generate", "--cuda", "12.3", "-o", first).status == 0
    assert " --cuda 12.3.5 --wheel nvidia-cuda-nvrtc==12.3.7 -o " in first.read_text()
    publish("runtime", "12.3.9", "cuda.h", DRIVER)
    publish("nvrtc", "12.3.11", "nvrtc.h", NVRTC)
    shutil.rmtree(tmp_path / "cache")
    assert bindgen(*command_of(first, OUT=again)).status == 0
    assert again.read_bytes() == first.read_bytes()
    for source in ([], ["--cuda", "12.3"]):
        done = bindgen("verify", first, *source, "--cc", program("gcc"))
        assert done.status == 0, done.out + done.err
    # An exact version in the cache does not pass for the newest.
    assert bindgen("generate", "--cuda", "12.3", "-o", again, "--check").status == 1
    assert bindgen("generate", "--cuda", "12.3", "-o", again).status == 0
    assert '"RUNTIME_PATCH", 9' in again.read_text()
    shutil.rmtree(tmp_path / "index")
    assert bindgen("generate", "--cuda", "12.3", "-o", again, "--check").status == 0


@pytest.mark.slow
def test_latest_asks_each_time_and_is_recorded_exactly(bindgen, publish, tmp_path):
    for version in ("12.3.5", "12.3.10"):
        publish("runtime", version, "cuda.h", DRIVER)
        assert bindgen("generate", "--cuda", "latest", "-o", tmp_path / "out.py").status == 0
        assert command_of(tmp_path / "out.py")[:3] == ["generate", "--cuda", version]
    assert "RUNTIME_PATCH: 5 -> 10" in bindgen("diff", "12.3.5", "latest").out


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--cuda", "12.3.6"], "no nvidia-cuda-runtime wheel for CUDA 12.3.6; pip sees 12.3.5"),
        (["--cuda", "12.3.5.1"], "not a CUDA release"),
        (["--cuda", "12.3", "--wheel", "nvrtc"], "is not PROJECT==X.Y.Z"),
        (["--include", STORED / "include", "--wheel", "a==1.2.3"], "--wheel a: "),
    ],
)
def test_a_version_that_cannot_be_had_is_named(bindgen, publish, tmp_path, options, message):
    done = bindgen("generate", *options, "-o", tmp_path / "out")
    assert (done.status, message in done.err) == (2, True), done.err


@pytest.mark.parametrize(
    "options",
    [
        [],
        ["--only", "cuMem*", "--checked", "-D", "A=it's"],
        ["--exclude", "cuMem*", "--exclude", "cuProfiler*"],
        ["--header", "cuda.h", "--library", "x"],
    ],
)
def test_the_first_line_of_a_folders_bindings_names_no_download(bindgen, tmp_path, options):
    first, again = tmp_path / "first.py", tmp_path / "again.py"
    assert bindgen("generate", "--include", STORED / "include", *options, "-o", first).status == 0
    command = command_of(first, OUT=again, DIR=STORED / "include")
    assert "--cuda" not in command
    assert bindgen(*command).status == 0
    assert again.read_bytes() == first.read_bytes()


def test_check_sees_each_kind_of_staleness_and_writes_nothing(bindgen, tmp_path):
    out = tmp_path / "out"
    command = ["generate", "--include", STORED / "include", "-o", out]
    assert (bindgen(*command, "--check").status, out.exists()) == (1, False)
    bindgen(*command)
    driver = (out / "driver.py").read_bytes()
    (out / "driver.py").write_bytes(driver.replace(b"\n", b"\r\n"))
    (out / "notes.py").write_text("mine")
    assert bindgen(*command, "--check").status == 0
    (out / "driver.py").write_bytes(driver + b"#")
    (out / "runtime.py").write_bytes(driver)
    (out / "checked/driver.pyi").unlink()
    before = {path: path.stat().st_mtime_ns for path in (out, *out.rglob("*"))}
    done = bindgen(*command, "--check")
    assert done.status == 1
    assert done.out.replace(f"{out}", "").splitlines() == [
        *("/driver.py: differs", "/checked/driver.pyi: missing"),
        *("/runtime.py: is no longer generated", " is stale"),
    ]
    assert {path: path.stat().st_mtime_ns for path in (out, *out.rglob("*"))} == before


@pytest.fixture
def verify(bindgen, tmp_path):
    def run(text):
        (tmp_path / "out.py").write_text(text)
        source = ["--include", STORED / "include", "--cc", program("gcc")]
        return bindgen("verify", tmp_path / "out.py", *source)

    return run


@pytest.mark.parametrize("release", ["0.1.0", "0.2.0", "0.3.0"])
def test_bindings_of_an_earlier_release_are_judged_by_what_it_read(verify, release):
    text = (STORED / f"{release}.py.txt").read_text()
    assert ("cuProfilerStart" in text) == (release != "0.1.0")
    done = verify(text)
    assert done.status == 0, done.out + done.err
    assert "cuInit: missing" in verify(text.replace('"cuInit"', '"_cuInit"')).out
    assert "CUpoint.x: type is" in verify(text.replace('"x", c_int', '"x", c_uint')).out


def test_a_header_counts_only_if_it_was_there(bindgen, verify, tmp_path):
    shutil.copy(STORED / "include/cuda.h", tmp_path)
    bindgen("generate", "--include", tmp_path, "-o", tmp_path / "few.py")
    bindgen("generate", "--include", STORED / "include", "-o", tmp_path / "all.py")
    assert verify((tmp_path / "few.py").read_text()).status == 0
    lost = (tmp_path / "all.py").read_text().replace('"cuProfilerStart"', '"_lost"')
    assert "cuProfilerStart: missing" in verify(lost).out
