"""The `cuda-ptx` command."""

import io
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import ptx
from ptx._cli import main

from ..support.building import python
from . import tools
from .inputs import HEADER, SAMPLES, in_kernel, sample

UNTIDY = (HEADER + '.entry k{ret;}// caf\xe9\n.file 1 "\xe9.cu"').encode("latin-1")
TIDY = (HEADER + '\n.entry k()\n{\n    ret;\n} // caf\xe9\n\n.file 1 "\xe9.cu"\n').encode("latin-1")


@pytest.fixture
def run(capsysbinary, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    Path("untidy.ptx").write_bytes(UNTIDY)
    Path("tidy.ptx").write_bytes(TIDY)
    Path("bad.ptx").write_text(in_kernel("ret ret ret;"))

    def run(*arguments, stdin=""):
        content = stdin.encode() if isinstance(stdin, str) else stdin
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
        status = main([*map(str, arguments)])
        out, err = capsysbinary.readouterr()
        return status, out, err.decode()

    return run


def test_info_table(run):
    text = ".global .u8 g; .entry k(.param .u8 a, .param .f32 b[2]) .maxntid 64 { ld a, [g]; ret; }"
    assert run("info", "-", stdin=HEADER + text) == (
        0,
        b"""\
<stdin>
  PTX ISA       9.0
  target        sm_90a
  address size  64
  driver        CUDA 13.0 or later
  functions     none
  variables     g

kernel k
  launch bounds  maxntid 64x1x1
  registers      none
  shared memory  0 bytes
  local memory   0 bytes
  calls          none
  variables      g
  opcodes        ld 1, ret 1
  parameters     12 bytes
    offset  size  type     used as  name
    0       1     .u8      ?        a
    4       8     .f32[2]  ?        b
""",
        "",
    )


@pytest.mark.parametrize(("options", "offset"), [([], 48), (["--arch", "sm_100"], 64)])
def test_info_json(run, options, offset):
    status, out, _ = run("info", "--json", *options, SAMPLES / "modern.ptx", SAMPLES / "old.ptx")
    document = json.loads(out)
    assert (status, document["format_version"]) == (0, 1)
    modern, old = document["files"]
    assert (modern["oldest_cuda"], old["oldest_cuda"]) == ("13.0", "2.1")
    kernel = modern["kernels"][0]
    assert (kernel["name"], kernel["launch_bounds"]["maxntid"]) == ("everything", [128, 2, 1])
    assert kernel["parameters"][2] == {
        "name": "descriptor", "type": ".b8", "dimensions": [128], "offset": offset, "size": 128,
        "use": {"kind": None, "float_type": None, "may_write": False},
    }  # fmt: skip


CXX = HEADER + (
    ".func _Z6helperv() { ret; }\n"
    ".entry _ZN2ns4axpyIfEEvT_PKS1_(.param .f32 a, .param .u64 x) { call _Z6helperv; ret; }\n"
    ".entry _ZN2ns4axpyIdEEvT_PKS1_(.param .f64 a, .param .u64 x) { ret; }\n"
    ".entry _Z5applyPFviiE4PairIicE(.param .u64 f, .param .b8 pair[8]) { L: bra L; }\n"
    ".entry _Z4liari() { ret; }\n"
)


def test_info_shows_cxx_names_and_types(run):
    kernels = json.loads(run("info", "--json", "-", stdin=CXX)[1])["files"][0]["kernels"]
    assert [(k["cxx"], [p["cxx_type"] for p in k["parameters"]]) for k in kernels[1:]] == [
        ("ns::axpy<double>(double, double const*)", ["double", "double const*"]),
        ("apply(void (*)(int, int), Pair<int, char>)", ["void (*)(int, int)", "Pair<int, char>"]),
        ("liar(int)", []),
    ]
    table = run("info", "-", stdin=CXX)[1].decode()
    assert "  C++            ns::axpy<float>(float, float const*)\n" in table
    assert "    8       8     .u64  float const*  ?        x\n" in table


def test_a_copy_needs_the_other_package_for_the_command_and_not_for_queries(tmp_path):
    shutil.copytree(Path(ptx.__file__).parent, tmp_path / "mine" / "ptx")
    (tmp_path / "k.ptx").write_text(CXX)
    code = """from mine import ptx; module = ptx.parse_file("k.ptx")
print(ptx.oldest_cuda(module), module.kernels["_Z4liari"].parameter_layout("sm_90"))"""
    assert python(code, "-S", cwd=tmp_path, PYTHONPATH="") == "(13, 0) []"
    code = """import runpy, sys; sys.argv[1:] = ["info", "--arch", "sm_90", "k.ptx"]
runpy.run_module("mine.ptx", run_name="__main__")"""
    with pytest.raises(AssertionError, match="cuda-ptx needs the package cuda_ctypes beside ptx"):
        python(code, cwd=tmp_path)
    shutil.copytree(
        Path(ptx.__file__).parents[1] / "cuda_ctypes", tmp_path / "mine" / "cuda_ctypes"
    )
    assert "liar(int)" in (both := python(code, cwd=tmp_path)) and "runs by JIT" in both


@pytest.mark.parametrize(
    ("names", "kept"),
    [
        (["axpy<float>"], ["_Z6helperv", "_ZN2ns4axpyIfEEvT_PKS1_"]),
        (
            ["ns::axpy<double>(double,double const *)", "_Z4liari"],
            ["_ZN2ns4axpyIdEEvT_PKS1_", "_Z4liari"],
        ),
        (["axpy"], ["_Z6helperv", "_ZN2ns4axpyIfEEvT_PKS1_", "_ZN2ns4axpyIdEEvT_PKS1_"]),
    ],
)
def test_extract_prints_kernels_with_what_they_need(run, names, kept):
    status, out, _ = run("extract", "-", *(f"--kernel={name}" for name in names), stdin=CXX)
    assert (status, [function.name for function in ptx.parse(out).functions]) == (0, kept)
    assert tools.ptxas(out, "sm_90a").sections


def test_extract_writes_a_file_or_leaves_it(run):
    assert run("extract", "tidy.ptx", "-o", "new.ptx") == (0, b"", "")
    assert run("extract", "-", "-k", "liar", "-o", "tidy.ptx", stdin=CXX) == (0, b"", "")
    assert run("extract", "bad.ptx", "-o", "new.ptx")[0] == 1
    assert [list(ptx.parse_file(f).kernels) for f in ("new.ptx", "tidy.ptx")] == [
        ["k"],
        ["_Z4liari"],
    ]


@pytest.mark.parametrize(
    ("name", "symbol"), [("apply", "_Z5applyPFviiE4PairIicE"), ("helper", "_Z6helperv")]
)
def test_graph_draws_a_kernel_or_a_function(run, name, symbol):
    function = next(each for each in ptx.parse(CXX).functions if each.name == symbol)
    drawn = ptx.control_flow(function).to_dot().encode()
    assert run("graph", "-", "-k", name, stdin=CXX) == (0, drawn, "")
    assert run("graph", "tidy.ptx")[1].startswith(b"digraph")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["extract"], "choose with --kernel:\n  ns::axpy<float>(float, float const*)  _ZN2ns4"),
        (
            ["extract", "-k", "Lia"],
            "no kernel is called 'Lia'; did you mean:\n  liar(int)  _Z4liari",
        ),
        (["extract", "--kind", "ptx"], "choose among the images of a binary"),
        (["graph", "-k", "axpy"], "'axpy' is the name of several:"),
    ],
)
def test_a_kernel_must_be_chosen(run, arguments, words):
    status, out, err = run(*arguments, "-", stdin=CXX)
    assert (status, out) == (1, b"")
    assert words in err


def test_dump_is_strict_json(run):
    status, out, _ = run("dump", "-", stdin=in_kernel("mov.f32 %f1, 0f7FC00000;"))
    (dumped,) = json.loads(out, parse_constant=pytest.fail)["files"]
    assert (status, dumped["file"]) == (0, "<stdin>")
    assert dumped["tree"]["body"][3]["body"] == [
        {
            "node": "Instruction",
            "line": 6,
            "column": 1,
            "kind": None,
            "opcode": "mov",
            "modifiers": [".f32"],
            "operands": [
                {"node": "Register", "name": "%f1", "selector": None},
                {"node": "Float", "value": None, "spelling": "0f7FC00000"},
            ],
            "guard": None,
        }
    ]


def test_dump_and_to_json_agree(run):
    (dumped,) = json.loads(run("dump", SAMPLES / "modern.ptx")[1])["files"]
    document = json.loads(ptx.to_json(ptx.parse(sample("modern"))))
    assert document == {"format_version": 1, "tree": dumped["tree"]}


def test_check_is_silent_on_good_files(run):
    assert run("check", "tidy.ptx", "untidy.ptx") == (0, b"", "")


@pytest.mark.parametrize("command", ["check", "info", "dump", "fmt"])
def test_each_bad_file_is_reported_and_the_others_are_handled(run, command):
    bad = ["absent.ptx", "tidy.ptx/inside" if command == "info" else "."]  # info takes a folder
    status, out, err = run(command, "bad.ptx", *bad, "tidy.ptx")
    assert (status, out) == (1, run(command, "tidy.ptx")[1])
    assert err.startswith("bad.ptx:6:9: expected")
    assert [line.split(":")[0] for line in err.splitlines()[3:]] == bad


def test_fmt_prints_and_leaves_the_file(run):
    assert run("fmt", "untidy.ptx") == (0, TIDY, "")
    assert Path("untidy.ptx").read_bytes() == UNTIDY


def test_fmt_check_names_the_files_that_would_change(run):
    assert run("fmt", "--check", "tidy.ptx") == (0, b"", "")
    assert run("fmt", "--check", "tidy.ptx", "untidy.ptx") == (
        1,
        b"",
        "untidy.ptx: not formatted\n",
    )


def test_fmt_write_keeps_links_modes_and_bad_files(run):
    Path("link.ptx").symlink_to("untidy.ptx")
    Path("untidy.ptx").chmod(0o640)
    bad = Path("bad.ptx").read_bytes()
    assert run("fmt", "--write", "bad.ptx", "link.ptx")[:2] == (1, b"")
    assert (Path("untidy.ptx").read_bytes(), Path("bad.ptx").read_bytes()) == (TIDY, bad)
    assert Path("link.ptx").is_symlink()
    assert Path("untidy.ptx").stat().st_mode & 0o777 == 0o640


def test_a_failed_write_leaves_the_file_whole(run, monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "replace", full)
    assert run("fmt", "-w", "untidy.ptx") == (1, b"", "untidy.ptx: No space left on device\n")
    assert Path("untidy.ptx").read_bytes() == UNTIDY
    assert sorted(os.listdir()) == ["bad.ptx", "tidy.ptx", "untidy.ptx"]


@pytest.mark.parametrize("arguments", [[], ["fmt", "-w", "-"], ["info", "--arch", "x", "tidy.ptx"]])
def test_wrong_usage(run, arguments):
    with pytest.raises(SystemExit, match="2"):
        run(*arguments)


def test_the_package_runs_as_a_module_and_a_closed_pipe_is_quiet():
    command = [sys.executable, "-m", "ptx", "dump", "-"]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(command, cwd=Path(ptx.__file__).parents[1], **pipes) as process:
        process.stdout.close()
        process.stdin.write(HEADER.encode())
        process.stdin.close()
        assert (process.stderr.read(), process.wait()) == (b"", 1)


def test_info_shows_how_each_parameter_is_used(run):
    from .test_load import UNTYPED

    rows = run("info", "-", stdin=UNTYPED)[1].decode().splitlines()
    assert "    0       4     .b32  float (f32)         a" in rows
    assert "    8       8     .b64  pointer, may write  x" in rows
    (kernel, _) = json.loads(run("info", "--json", "-", stdin=UNTYPED)[1])["files"][0]["kernels"]
    assert kernel["parameters"][1]["use"] == {
        "kind": "integer",
        "float_type": None,
        "may_write": False,
    }
