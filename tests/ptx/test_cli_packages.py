"""`cuda-ptx info` as a gate: wheels, folders, several GPUs and `--check`. And repeated options."""

import io
import json
import os
import random
import tempfile
import zipfile
from pathlib import Path

import pytest

from ptx._cli import info, verdicts, wheels

from ..support import binaries
from ..support.binaries import cubin, fatbin, host_file
from . import tools
from .test_cli import run as run
from .test_cli_binaries import PACKED, stub


def wheel(files, method=zipfile.ZIP_DEFLATED):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", method) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return stream.getvalue()


@pytest.fixture
def files():
    return {
        "p/__init__.py": b"",
        "p/data.bin": b"MZ is how these data start",
        "p/host.so": host_file(),
        "p/libk.so.1": host_file(stub("sm_75"), fatbin("sm_80", "compute_90")),
        "p/x.ptx": binaries.text("sm_75"),
    }


@pytest.fixture
def release(run, files):
    Path("p.whl").write_bytes(wheel(files))
    return "p.whl"


def test_the_table_and_the_reasons(run, release):
    assert run("info", release, "--arch", "7.5", "--arch", "86", "--arch", "sm_120", "--check") == (
        1,
        b"""\
file               sm_75  sm_86         sm_120
p.whl/p/libk.so.1  NO     machine code  JIT
p.whl/p/x.ptx      JIT    JIT           JIT

p.whl/p/libk.so.1
  on sm_75  does not run:
            - machine code for sm_80 runs only on sm_80 and later sm_8x
            - PTX for sm_90 needs sm_90 or later
""",
        "p.whl/p/libk.so.1: does not run on sm_75\n",
    )
    assert run("info", release, "--arch", "7.5")[::2] == (0, "")
    assert run("info", release, "--arch", "8.6", "--arch", "12.0a", "--check")[::2] == (0, "")


def test_without_a_gpu_it_shows_what_each_file_has(run, release):
    assert run("info", release)[1].decode().splitlines() == [
        "file               machine code  PTX",
        "p.whl/p/libk.so.1  sm_75, sm_80  sm_90",
        "p.whl/p/x.ptx      none          sm_75",
    ]
    assert b"saxpy" in run("info", "--kernels", release)[1]


def test_a_wheel_a_folder_a_pipe_and_the_files_alone_get_the_same_answers(run, release, files):
    for name, content in {**files, "dist/p.whl": wheel(files)}.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_bytes(content)
    Path("p/libk.so").symlink_to("libk.so.1")
    Path("p/loop").symlink_to(".")
    os.mkfifo("p/pipe.so")

    def answers(*paths, **more):
        status, out, err = run("info", "--json", "--arch=7.5", "--arch=90", *paths, **more)
        assert (status, err) == (0, "")
        entries = json.loads(out)["files"]
        assert all(entry["runs"] == entry["runs_on"][0] for entry in entries)
        return [entry["runs_on"] for entry in entries]

    alone = answers("p/libk.so.1", "p/x.ptx")
    assert [[runs["how"] for runs in each] for each in alone] == [["no", "jit"], ["jit", "jit"]]
    assert answers(release) == answers("p") == answers("dist") == alone
    assert answers("-", stdin=wheel(files)) == alone


@pytest.mark.parametrize(
    ("name", "make", "words"),
    [
        ("a.whl", lambda: wheel({"p/host.so": host_file()}), "a.whl: does not run on sm_80"),
        ("d/a.whl", lambda: wheel({}), "d/a.whl: does not run on sm_80"),
        ("d/notes.txt", lambda: b"", "d: does not run on sm_80"),
        ("a.so", lambda: host_file(fatbin("sm_80"), fatbin("sm_90a")), "does not run on sm_80"),
        ("a.ptx", lambda: binaries.text("texmode_unified"), "a.ptx: "),
        ("a.whl", lambda: b"version https://git-lfs", "the wheel is cut short or damaged"),
        ("a.whl", lambda: wheel({"k.cubin": b""}), "a.whl/k.cubin: the file is empty"),
        ("a.whl", lambda: wheel({"k.so": cubin("sm_80")[:99]}), "a.whl/k.so: "),
        ("a.whl", lambda: wheel({"k.so": cubin("sm_80")}, zipfile.ZIP_BZIP2), "by deflate"),
    ],
)
def test_the_check_passes_nothing_that_it_has_not_seen_run(run, name, make, words):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_bytes(make())
    status, _, err = run("info", "--check", "--arch", "80", name.partition("/")[0])
    assert (status, words in err) == (1, True), err


GOOD = binaries.text("sm_80")
CALLER = ".func f(); .visible .entry k() { call f; ret; }"
TEXTS = {
    "": GOOD,
    "is cut short or damaged: line": GOOD[:-20],
    "is cut short or damaged": GOOD.replace(b"ret;", b"ret ret ret;"),
    "f has no definition": binaries.text("sm_80", CALLER),
    " ": binaries.text("sm_80", CALLER + ".func g() { ret; } .alias f, g;"),
    ".address_size 32": GOOD.replace(b"size 64", b"size 32"),
    "  ": GOOD.replace(b".address_size 64", b""),
    "needs PTX ISA 2.3": binaries.text("sm_20", ".entry k() { ret; }", isa="2.2"),
    "6.5 is too old for sm_80, which needs 7.0": binaries.text("sm_80", isa="6.5"),
    "7.9 does not exist": binaries.text("sm_80", isa="7.9"),
    "has no target sm_79": binaries.text("sm_79"),
}


@pytest.mark.parametrize("words", TEXTS)
def test_the_check_passes_just_the_ptx_that_ptxas_takes(run, words):
    """The keys are the expected reasons. Blank ones stand for good PTX."""
    source = TEXTS[words]
    assert bool(tools.ptxas(source, "sm_90").sections) == (not words.strip())
    Path("a.whl").write_bytes(wheel({"k.ptx": source}))
    Path("k.ptx").write_bytes(source)
    for name in ("a.whl", "k.ptx"):
        status, out, err = run("info", "--check", "--arch", "90", name)
        assert status == bool(words.strip())
        assert words in out.decode() or (name == "k.ptx" and "expected" in err)


@pytest.mark.parametrize(
    ("arch", "old", "new"),
    [("90", b"size 64", b"size 32"), ("90", b"ret;", b"ret{"), ("80", b"\x7fELF", b"\0ELF")],
)
def test_the_check_reads_the_image_that_the_driver_would_choose(run, arch, old, new):
    Path("k.so").write_bytes(host_file(fatbin("sm_80", "compute_80").replace(old, new)))
    statuses = {gpu: run("info", "--check", "--arch", gpu, "k.so")[0] for gpu in ("80", "90")}
    assert statuses == {"80": 0, "90": 0, arch: 1}


@pytest.mark.parametrize("space", ["global", "const"])
@pytest.mark.parametrize("kind", ["sm", "compute"])
@pytest.mark.parametrize("can_unpack", [True, False])
def test_a_fatbin_with_only_a_variable_counts(run, monkeypatch, space, kind, can_unpack):
    options = ("--compress=false",) if can_unpack else PACKED
    variable = fatbin(f"{kind}_90", body=f".visible .{space} .u32 v;", options=options)
    Path("k.so").write_bytes(host_file(variable, fatbin("sm_80", "sm_90")))
    if not can_unpack:
        binaries.without_extra(monkeypatch)
    assert [run("info", "--check", "--arch", gpu, "k.so")[0] for gpu in ("80", "90")] == [1, 0]


def test_a_fatbin_with_a_kernel_for_only_one_gpu_counts(run):
    images = ["--image3=kind=elf,sm=75,file=a", "--image3=kind=elf,sm=90,file=b"]
    command = [binaries.tool("fatbinary"), "--create=out", *images]
    partial = binaries.made(command, a=cubin("sm_75", ""), b=cubin("sm_90"))
    Path("k.so").write_bytes(host_file(partial, fatbin("sm_80")))
    assert run("info", "--check", "--arch", "80", "k.so")[0] == 1


@pytest.mark.parametrize(
    ("module", "limits", "words"),
    [
        (wheels, {"MAX_FILES": 4}, "limit of 4 files"),
        (wheels, {"MAX_FILE_SIZE": 4000}, "p/libk.so.1 would unpack to"),
        (wheels, {"MAX_UNPACKED": 0, "MAX_RATIO": 1}, "its binaries would unpack to"),
        (info, {"MAX_IMAGES_IN_WHEEL": 3}, "limit of 3 images"),
    ],
)
def test_the_limits(run, release, monkeypatch, module, limits, words):
    for name, value in limits.items():
        monkeypatch.setattr(module, name, value)
    status, out, err = run("info", release)
    assert (status, out, words in err) == (1, b"", True)


def test_the_files_of_a_wheel_share_the_limit_on_unpacking_images(run, monkeypatch):
    monkeypatch.setattr(verdicts, "_MOST_TO_UNPACK", len(cubin("sm_75", "")) + 16)
    library = host_file(stub("sm_75"), fatbin("sm_80"))
    out = run(
        "info", "--json", "--arch=80", "--arch=86", "-", stdin=wheel({"a": library, "b": library})
    )[1]
    answers = [[runs["how"] for runs in each["runs_on"]] for each in json.loads(out)["files"]]
    assert answers == [["machine code"] * 2, ["partly"] * 2]


def test_no_name_in_a_wheel_chooses_a_path_or_reaches_the_terminal(run, monkeypatch):
    os.makedirs("a/b")
    monkeypatch.setattr(tempfile, "tempdir", os.path.abspath("a/b"))
    content = wheel({"../../up.cubin": cubin("sm_80"), "\x1b[2J\n.cubin": cubin("sm_80")})
    _, out, err = run("info", "--check", "--arch", "75", "-", stdin=content)
    assert err.splitlines() == [
        f"<stdin>/{name}.cubin: does not run on sm_75" for name in ("../../up", r"\x1b[2J\n")
    ]
    assert b"\x1b" not in out and list(Path("a").rglob("*")) == [Path("a/b")]


def test_a_damaged_wheel_gets_a_message_and_no_traceback(run):
    rng, whole = random.Random(0), wheel({"k.ptx": binaries.text("sm_90", "")})
    for _ in range(300):
        content = bytearray(whole)
        content[rng.randrange(len(content))] = rng.choice([0, 1, 255, rng.randrange(256)])
        Path("a.whl").write_bytes(content)
        status, _, err = run("info", "--check", "--arch", "80", "a.whl")
        assert (status, err[:5]) == (1, "a.whl")


@pytest.mark.parametrize(
    "arguments",
    [
        "info --check",
        "info --arch 8.10",
        "info --arch sm_90z",
        "info --arch 8.0,8.6",
        "info --device 0 --device 1",
        "extract -o a --output b",
        "graph -k a -k b",
    ],
)
def test_wrong_usage_such_as_two_values_where_one_is_taken(run, arguments):
    with pytest.raises(SystemExit, match="2"):
        run(*arguments.split(), "tidy.ptx")


def test_extract_takes_all_of_a_repeated_choice(run):
    Path("k.so").write_bytes(host_file(fatbin("sm_75", "sm_80", "sm_90a", "compute_80")))
    out = run("extract", "k.so", "--arch=8.0", "--arch=9.0a", "--kind=ptx", "--kind=cubin")[1]
    assert sorted(out.split()) == [b"k.1.sm_80.ptx", b"k.2.sm_80.cubin", b"k.3.sm_90a.cubin"]
