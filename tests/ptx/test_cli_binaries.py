"""`cuda-ptx info` and `extract` on binaries."""

import json
import os
import resource
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

import ptx
from ptx._cli import verdicts

from ..support import binaries
from ..support.binaries import cubin, fatbin, host_file, needs_extra
from ..support.building import clean_environment
from .test_cli import run as run

LIBRARY = "sm_80", "sm_90a", "compute_80"
PACKED = "--compress-all", "--compress-mode=size"


def stub(arch, **options):
    """As nvcc links into each program."""
    return fatbin(arch, body="", **options)


@pytest.fixture
def library(run):
    Path("libk.so").write_bytes(host_file(stub("sm_80"), fatbin(*LIBRARY)))
    return "libk.so"


def verdict(run, content, arch):
    Path("file").write_bytes(content)
    status, out, err = run("info", "--json", "--arch", arch, "file")
    assert (status, err) == (0, "")
    return json.loads(out)["files"][0]["runs"]


def test_the_table(run, library):
    figures = {name: row[0] for name, row in usage("sm_90a").items()}
    assert run("info", "--kernels", "--arch", "sm_90", library) == (
        0,
        f"""\
libk.so
  images        4 in 2 fatbins
  machine code  sm_80, sm_90a
  PTX           sm_80 (ISA 8.8)
  on sm_90      runs as machine code for sm_90a, with a driver for CUDA 13.0 or later
                (an older driver, from CUDA 12.9, has PTX to compile)

machine code for sm_90a (fatbin 1)
  registers  shared      stack  parameter sizes  kernel
  {figures["_Z4tileIfEvPT_c"]:9}  400 (1424)  640    8 1              tile<float>(float*, char)  _Z4tileIfEvPT_c
  {figures["saxpy"]:9}  0           0      4 4 8 8          saxpy
""".encode(),  # noqa: E501
        "",
    )


def usage(arch):
    Path("one.cubin").write_bytes(cubin(arch))
    return binaries.usage_by_cuobjdump("one.cubin")


def test_json_of_machine_code_and_of_ptx(run, library):
    for arch, index, registers in [("sm_86", 1, int(usage("sm_80")["saxpy"][0])), ("120", 3, None)]:
        document = json.loads(run("info", "--json", "--kernels", "--arch", arch, library)[1])
        images = document["files"][0]["images"]
        assert [n for n, image in enumerate(images) if "kernels" in image] == [index]
        tile, saxpy = sorted(images[index]["kernels"], key=lambda kernel: kernel["name"])
        assert (saxpy["registers"], saxpy["maxntid"], saxpy["cxx"]) == (
            registers,
            [256, 1, 1],
            None,
        )
        assert (tile["shared_bytes"], tile["cxx"]) == (400, "tile<float>(float*, char)")
        assert ("use" in tile["parameters"][1]) == (registers is None)  # only PTX can tell
        tile["parameters"][1].pop("use", None)
        assert tile["parameters"][1] == {"offset": 8, "size": 1, "cxx_type": "char"}
    assert (document["format_version"], images[3]["isa"], images[3]["fatbin"]) == (1, "8.8", 1)


@pytest.mark.parametrize(
    ("arch", "how", "words"),
    [
        ("sm_89", "machine code", "runs as machine code for sm_80"),
        ("sm_87", "machine code", "with a driver for CUDA 13.2 or later"),
        ("sm_120", "jit", "runs by JIT, from PTX for sm_80, with a driver for CUDA 12.9 or later"),
        ("sm_75", "no", "- PTX for sm_80 needs sm_80 or later"),
    ],
)
def test_each_answer(run, library, arch, how, words):
    assert verdict(run, Path(library).read_bytes(), arch)["how"] == how
    assert words in run("info", "--arch", arch, library)[1].decode()


def test_each_fatbin_counts_except_one_without_kernels(run):
    both = host_file(stub("sm_75"), fatbin("sm_90a"), fatbin("sm_80", "compute_80"))
    answers = {arch: verdict(run, both, arch) for arch in ("sm_75", "sm_80", "sm_90")}
    assert [answer["how"] for answer in answers.values()] == ["no", "partly", "mixed"]
    reason = "machine code for sm_90a runs only on sm_90"
    assert answers["sm_80"]["missing"] == {"fatbins": 1, "reasons": [reason]}
    assert verdict(run, stub("sm_75"), "sm_75")["how"] == "machine code"
    assert verdict(run, host_file(), "sm_75")["how"] == "no"


def test_the_search_for_stubs_unpacks_only_so_much(run, monkeypatch):
    monkeypatch.setattr(verdicts, "_MOST_TO_UNPACK", len(cubin("sm_75", "")) * 2 + 16)
    answer = verdict(run, host_file(*[stub("sm_75")] * 5, fatbin("sm_80")), "sm_80")
    assert answer["missing"]["fatbins"] == 3


def test_the_driver_links_relocatable_ptx_anew(run):
    reserve = [fatbin("sm_80", "compute_80")]
    program = host_file(fatbin("sm_80"), reserve=reserve)
    assert [verdict(run, program, a)["how"] for a in ("80", "120")] == ["machine code", "jit"]
    assert (
        verdict(run, host_file(fatbin("sm_80"), reserve=[*reserve, fatbin("sm_80")]), "120")["how"]
        == "no"
    )
    beside = host_file(fatbin("sm_80", "sm_90a"), fatbin("sm_90a"), reserve=reserve)
    assert verdict(run, beside, "120")["how"] == "partly"


def test_ptx_text_gets_an_answer_too(run):
    assert verdict(run, binaries.text("sm_90a"), "sm_100")["missing"]["reasons"] == [
        "PTX for sm_90a runs only on sm_90"
    ]
    future = verdict(run, binaries.text("sm_80", isa="19.0"), "sm_100")["jit"]
    assert (future["isa"], future["oldest_cuda"]) == ("19.0", None)


def test_without_the_extra_it_lists_and_says_once_what_is_missing(run, monkeypatch):
    Path("lib.o").write_bytes(
        host_file(stub("sm_80", options=PACKED), fatbin(*LIBRARY, options=PACKED))
    )
    binaries.without_extra(monkeypatch)
    answer = verdict(run, Path("lib.o").read_bytes(), "sm_120")
    assert (answer["how"], "[binaries]" in answer["notes"][0]) == ("jit", True)
    for command in (["info", "--kernels"], ["extract"]):
        status, _, err = run(*command, "lib.o")
        assert (status, err.count("pip install 'cuda-ctypes[binaries]'")) == (1, 1)


def test_a_damaged_image_is_reported_and_the_others_are_handled(run):
    Path("a.fatbin").write_bytes(fatbin("sm_80", "sm_90a").replace(b"\x7fELF", b"\0ELF", 1))
    Path("short.so").write_bytes(host_file(fatbin("sm_80"))[:-100])
    status, out, err = run("info", "--kernels", "short.so", "a.fatbin")
    assert (status, out.count(b"saxpy")) == (1, 1)
    assert [line.split(" is cut short")[0] for line in err.splitlines()] == [
        "short.so: the file",
        "a.fatbin: the cubin for sm_80",
    ]


def test_no_name_reaches_the_terminal_or_chooses_a_path(run):
    code = fatbin("sm_80").replace(b"saxpy", b"\x1b[2J\n")
    content = binaries.archive(NAME_OF_MEMBER=host_file(code))
    Path("\x1b[1m.a").write_bytes(
        content.replace(b"NAME_OF_MEMBER", b"../../\x1b]0;up\a"[:14].ljust(14))
    )
    for command in (["info", "--kernels"], ["extract", "-o", "deep/er"], ["check"]):
        _, out, err = run(*command, "\x1b[1m.a")
        assert (out.decode() + err).replace("\n", "").isprintable() and (out or err)
    assert [path.name for path in Path("deep").rglob("*.*")] == ["\x1b[1m.1.sm_80.cubin"]


@needs_extra
def test_extract_writes_what_cuobjdump_writes(run):
    Path("libk.so.1").write_bytes(host_file(stub("sm_80"), fatbin(*LIBRARY, options=PACKED)))
    os.mkdir("theirs")
    for option in ("-xelf", "-xptx"):
        binaries.cuobjdump(option, "all", "../libk.so.1", cwd="theirs")
    status, out, _ = run("extract", "libk.so.1", "-o", "ours")
    ours, theirs = ({p.name: p.read_bytes() for p in Path(f).iterdir()} for f in ("ours", "theirs"))
    assert (status, len(ours), ours) == (0, 4, theirs)
    assert sorted(out.decode().split()) == [f"ours/{name}" for name in sorted(ours)]


@pytest.mark.parametrize(
    ("options", "names"),
    [
        (["--arch", "sm_90"], "3.sm_90a.cubin"),
        (["--arch", "80", "--kind", "cubin"], "1.sm_80.cubin 2.sm_80.cubin"),
        (["--arch", "sm_80", "-k", "tile"], "2.sm_80.cubin 1.sm_80.ptx"),
    ],
)
def test_extract_chooses(run, library, options, names):
    status, out, _ = run("extract", library, *options)
    assert (status, out.decode().split()) == (0, [f"libk.{name}" for name in names.split()])
    if "-k" in options:
        assert list(ptx.parse_file("libk.1.sm_80.ptx").kernels) == ["_Z4tileIfEvPT_c"]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--arch", "sm_80a"], "it has cubin for sm_80, sm_90a; ptx for sm_80"),
        (["-k", "absent"], "no kernel is called 'absent'"),
        (["-o", "-"], "into a folder"),
        (["-o", "tidy.ptx"], "tidy.ptx: File exists"),
    ],
)
def test_extract_says_why_it_wrote_nothing(run, library, options, words):
    status, out, err = run("extract", library, *options)
    assert (status, out) == (1, b"")
    assert words in err


def test_extract_replaces_only_on_request_and_follows_no_link(run, library):
    before = Path("tidy.ptx").read_bytes()
    Path("libk.1.sm_80.ptx").symlink_to("tidy.ptx")
    status, out, err = run("extract", library)
    assert (status, len(out.split()), err) == (
        1,
        3,
        "libk.1.sm_80.ptx: it is there; --force replaces it\n",
    )
    assert run("extract", "--force", library)[0] == run("extract", library)[0] == 0
    assert (Path("tidy.ptx").read_bytes(), Path("libk.1.sm_80.ptx").is_symlink()) == (before, False)


def test_extract_leaves_no_half_of_an_image(library):
    done = subprocess.run(
        [sys.executable, "-B", "-m", "ptx", "extract", library],
        env=clean_environment(),
        capture_output=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (3000, 3000)),
    )
    assert (done.returncode, done.stderr.splitlines()[0]) == (
        1,
        b"libk.2.sm_80.cubin: File too large",
    )
    assert sorted(map(str, Path().glob("libk.*.*"))) == sorted(done.stdout.decode().split()) != []


def test_extract_does_not_fill_the_disk(run, library, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=1000))
    assert "more than the disk has free" in run("extract", library)[2]
    assert not list(Path().glob("*.cubin"))


@pytest.mark.parametrize("command", ["check", "fmt", "dump", "graph"])
def test_the_commands_for_text_point_to_extract(run, library, command):
    status, _, err = run(command, library)
    assert (status, "`cuda-ptx extract` writes out" in err) == (1, True)


@pytest.mark.parametrize("options", [["-ptx"], ["-res-usage"], []], ids=str)
def test_text_that_cuobjdump_printed_is_named(run, library, options):
    Path("libk.a").write_bytes(binaries.archive(**{"k.o": Path(library).read_bytes()}))
    for binary in (library, "libk.a"):
        printed = binaries.cuobjdump(*options, binary)
        for text in (printed, printed.replace("\n", "\r\n")):
            assert "this is text that cuobjdump printed" in run("info", "-", stdin=text)[2]


def test_so_is_such_text_without_its_first_banner(run):
    Path("two").write_bytes(fatbin("compute_80", "compute_90a"))
    printed = binaries.cuobjdump("-ptx", "two")
    assert "cuobjdump printed" in run("check", "-", stdin=printed[printed.index(".version") :])[2]


def test_a_binary_on_standard_input(run):
    status, out, _ = run("extract", "-", stdin=cubin("sm_80"))
    assert (status, Path(out.decode().strip()).read_bytes()) == (0, cubin("sm_80"))


def test_a_driver_before_12_4_cannot_unpack_zstandard(python, run, no_gpu):
    command = [
        binaries.tool("fatbinary"),
        "--create=out",
        *PACKED,
        "--image3=kind=elf,sm=90,file=a",
    ]
    Path("k.fatbin").write_bytes(binaries.made(command, a=cubin("sm_90", release="12.9")))
    printed = python("-m", "ptx", "info", "--device", "0", "k.fatbin", release="11.8")
    assert "compressed machine code for sm_90 needs a driver for CUDA 12.4 or later" in printed


def test_a_device_brings_its_driver(python, library, no_gpu):
    Path("jit.fatbin").write_bytes(fatbin("compute_80"))
    command = "-m", "ptx", "info", "--device", "0"
    assert "on sm_90      runs as machine code for sm_90a" in python(*command, library)
    (report,) = json.loads(python(*command, "--json", "jit.fatbin", release="11.8"))["files"]
    assert (report["device"]["arch"], report["runs"]["how"]) == ("sm_90", "no")
    assert report["runs"]["missing"]["reasons"] == [
        "PTX ISA 8.8 for sm_80 needs a driver for CUDA 12.9 or later; this one is for CUDA 11.8"
    ]
