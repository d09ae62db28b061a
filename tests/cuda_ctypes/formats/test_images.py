"""`cuda_ctypes.images` on sound files. cuobjdump and ptxas are the judges."""

import os
import re
import subprocess

import pytest

import ptx
from cuda_ctypes import images
from cuda_ctypes._formats import fatbin as fatbins
from cuda_ctypes._formats.ptx_text import PtxText

from ...ptx.inputs import SAMPLES
from ...support import binaries
from ...support.binaries import SYMBOLS, cubin, fatbin, host_file, needs_extra, text
from ...support.building import python

MIXED = "sm_80", "sm_90a", "compute_90a", "sm_100f", "compute_100f", "compute_75"
MODES = {
    "none": (["--compress=false"], None),
    "size": (["--compress-all", "--compress-mode=size"], "zstd"),
    "speed": (["--compress-all", "--compress-mode=speed"], "lz4"),
    "bundled": (["--concat", "--compress-mode=size", "--ident=a.cu"], "zstd"),
    "bundled for speed": (["--concat", "--compress-mode=speed"], "lz4"),
}


def mixed(mode):
    return fatbin(*MIXED, options=tuple(MODES[mode][0]))


def listing(source):
    return [(image.kind, image.arch) for image in images(source)]


@needs_extra
@pytest.mark.parametrize("mode", MODES)
def test_a_fatbin_in_each_mode(mode, tmp_path):
    path = tmp_path / "code.fatbin"
    path.write_bytes(mixed(mode))
    found = images(path)
    binaries.agrees_with_cuobjdump(found, path)
    assert found[-1].compression == MODES[mode][1]
    assert ("cubin", "sm_100f") in listing(path)
    assert [sorted(image.kernels) for image in found] == [SYMBOLS] * len(MIXED)
    assert {image.isa for image in found} == {None, (8, 8)}


@pytest.mark.parametrize("mode", ["size", "speed", "bundled"])
def test_listing_needs_no_extra_and_unpacking_names_it(mode, monkeypatch):
    binaries.without_extra(monkeypatch)
    found = images(mixed(mode))
    assert sorted(listing(mixed(mode))) == sorted(listing(mixed("none")))
    assert any(image.runs_on("sm_86") for image in found)
    with pytest.raises(ImportError, match=r"pip install 'cuda-ctypes\[binaries\]'"):
        _ = found[0].data


def test_only_the_image_that_is_asked_for_is_unpacked(monkeypatch):
    sizes = []
    monkeypatch.setattr(fatbins, "unpack", lambda *call: sizes.append(call[2]) or bytes(call[2]))
    found = images(mixed("size"))
    assert sizes == []
    assert len(found[1].data) == found[1].size
    assert sizes == [found[1].size]
    sizes.clear()
    for image in images(mixed("bundled")):
        _ = image.data
    assert 0 < len(sizes) < len(MIXED)


@pytest.mark.parametrize("options", [["-c"], ["-shared", "-nostdlib"]], ids=" ".join)
def test_an_object_file_and_a_shared_library(options, tmp_path):
    path = tmp_path / "host.o"
    linked = fatbin("sm_80"), fatbin("sm_90a", "compute_75")
    path.write_bytes(host_file(*linked, reserve=[fatbin("compute_80")], options=options))
    found = images(str(path))
    binaries.agrees_with_cuobjdump(found, path)
    places = [(image.fatbin, image.relocatable, image.member) for image in found]
    assert places == [(0, False, None), (1, False, None), (1, False, None), (2, True, None)]


def test_a_static_library(tmp_path):
    members = {
        "a.o": host_file(fatbin("sm_80")),
        "plain.o": host_file(),
        "a_name_that_is_too_long_for_the_header.o": host_file(reserve=[fatbin("compute_80")]),
        "notes.txt": b"odd",
    }
    path = tmp_path / "libcode.a"
    path.write_bytes(binaries.archive(**members))
    found = images(path)
    assert [(image.member, image.fatbin) for image in found] == [("a.o", 0), ([*members][2], 1)]
    assert listing(path) == binaries.listed_by_cuobjdump(path)


@pytest.mark.parametrize(
    ("compiler", "options"),
    [
        ("aarch64-linux-gnu-gcc", ["-c"]),
        ("x86_64-w64-mingw32-gcc", ["-c"]),
        ("x86_64-w64-mingw32-gcc", ["-c", "-Wa,-mbig-obj"]),
        ("x86_64-w64-mingw32-gcc", ["-shared", "-nostdlib", "-Wl,-e,0", "-s"]),
    ],
)
def test_other_platforms(compiler, options):
    built = host_file(
        fatbin("sm_80"), reserve=[fatbin("compute_80")], compiler=compiler, options=options
    )
    for file in (built, binaries.archive(member=built)):
        machine_code, reserve = images(file)
        assert (machine_code.data, machine_code.relocatable) == (cubin("sm_80"), False)
        assert (reserve.kind, reserve.relocatable, sorted(reserve.kernels)) == (
            "ptx",
            True,
            SYMBOLS,
        )


def test_an_object_with_more_sections_than_the_header_can_count():
    sections = "".join(f'.section .text.f{n},"ax"\n' for n in range(66_000))
    code = f'{sections}.section .nv_fatbin,"a"\n.incbin "part"\n'.encode()
    command = [binaries.program("as"), "code", "-o", "out"]
    assert listing(binaries.made(command, code=code, part=fatbin("sm_80"))) == [("cubin", "sm_80")]


@pytest.mark.parametrize("release", ["12.9", "13.5"])
@pytest.mark.parametrize("arch", ["sm_80", "sm_90a", "sm_100", "sm_120a"])
def test_a_cubin_agrees_with_ptxas(arch, release, tmp_path):
    (image,) = images(cubin(arch, release=release))
    assert (image.kind, image.arch, image.data) == ("cubin", arch, cubin(arch, release=release))
    binaries.same_figures(image)
    (tmp_path / "code.ptx").write_bytes(text(arch))
    command = [binaries.tool("ptxas", release), "-v", "-arch", arch, "-e", SYMBOLS[0], "code.ptx"]
    log = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stderr
    tile, saxpy = (image.resources[name] for name in SYMBOLS)
    said = [re.search(rf"(\d+) {w}", log)[1] for w in ("registers", "bytes smem", "bytes stack")]
    assert [tile.registers, tile.shared_bytes, tile.stack_bytes] == list(map(int, said))
    assert (tile.shared_bytes, tile.reqntid, tile.maxntid) == (400, (32, 2, 1), None)
    assert (saxpy.shared_bytes, saxpy.reqntid, saxpy.maxntid) == (0, None, (256, 1, 1))
    assert (saxpy.parameter_offsets, saxpy.parameter_sizes) == ((0, 4, 8, 16), (4, 4, 8, 8))


def test_a_relocatable_cubin_and_a_large_parameter():
    body = (
        ".visible .global .u8 g[90000]; .entry k(.param .u8 a, .param .align 8 .b8 b[20000]){ret;}"
    )
    (image,) = images(cubin("sm_90", body, "-c"))
    assert (image.relocatable, image.resources["k"].parameter_sizes) == (True, (1, 20000))


@pytest.mark.parametrize(
    "untidy",
    [
        lambda code: code,
        lambda code: b"\xef\xbb\xbf// .entry no() {\n/* caf\xe9 .version 1.0 */" + code,
        lambda code: code.replace(b"\n", b"\r\n"),
        lambda code: b"// a comment\r" + code.replace(b"\n", b"\r"),
        lambda code: code + b'.extern .entry elsewhere(.param .u8 a);\n.file 1 ".entry x(){"\0',
        lambda code: code.replace(b".maxntid 256", b'.pragma "nounroll";'),
    ],
)
def test_bare_ptx(untidy):
    (image,) = images(bytearray(untidy(text("sm_90a, debug"))))
    assert (image.kind, image.arch, image.isa) == ("ptx", "sm_90a", (8, 8))
    assert image.kernels == ["saxpy", "_Z4tileIfEvPT_c"]


@pytest.mark.parametrize("path", sorted(SAMPLES.glob("*.ptx")), ids=lambda path: path.name)
def test_the_names_in_ptx_are_those_that_the_parser_finds(path):
    module, read = ptx.parse_file(path), PtxText(path.read_bytes())
    assert (read.version, read.arch) == (module.version, module.target)
    assert read.kernels() == list(module.kernels)


def test_a_pipe():
    reading, writing = os.pipe()
    os.write(writing, cubin("sm_80"))
    os.close(writing)
    assert listing(f"/dev/fd/{reading}") == [("cubin", "sm_80")]
    os.close(reading)


@pytest.mark.parametrize(
    ("source", "error", "words"),
    [
        (b"", ValueError, "empty"),
        (b"hello", ValueError, "no PTX, cubin, fatbin"),
        (b"PK\3\4....", ValueError, "such as a wheel"),
        (b"!<thin>\n", ValueError, "thin archive"),
        (b"\x7fELF\1\1" + bytes(12) + b"\3" + bytes(60), ValueError, "not a 64-bit"),
        (b"\nFatbin ptx code:\n=====\n.version 8.0", ValueError, "cuobjdump printed"),
        (text("sm_80").decode(), ValueError, "a str is a path"),
        ("absent.so", FileNotFoundError, "absent.so"),
        (3, TypeError, "not int"),
    ],
    ids=lambda value: "",
)
def test_what_is_no_binary(source, error, words):
    with pytest.raises(error, match=words):
        images(source)


def test_listing_loads_no_driver_and_no_other_package(tmp_path):
    (tmp_path / "lib.o").write_bytes(host_file(mixed("size")))
    code = """
import sys, cuda_ctypes
print(len(cuda_ctypes.images("lib.o")), {"ctypes", "ptx", "re", "zstandard"} & set(sys.modules))
"""
    assert python(code, "-S", cwd=tmp_path) == "6 set()"


@pytest.mark.slow
def test_a_cubin_with_more_sections_than_the_header_can_count():
    body = "".join(f".visible .entry k{n}(.param .u16 a) {{ ret; }}\n" for n in range(22_000))
    (image,) = images(cubin("sm_80", body + ".visible .global .u32 last;", "-O0"))
    assert image.data[0x3C:0x3E] == b"\0\0"
    assert (len(image.kernels), image._kernels_and_variables()[1]) == (22_000, ["last"])
    assert {each.parameter_sizes for each in image.resources.values()} == {(2,)}
