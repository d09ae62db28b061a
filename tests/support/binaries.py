"""Binaries that NVIDIA's and GNU's tools make, and what cuobjdump says of them."""

import functools
import importlib.util
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from . import nvidia
from .needs import program

NEWEST = "13.5"
_UNPACKERS = ["lz4", *["zstandard"] * (sys.version_info < (3, 14))]
needs_extra = pytest.mark.skipif(
    not all(map(importlib.util.find_spec, _UNPACKERS)), reason="needs the extra [binaries]"
)

KERNELS = """
.visible .global .u32 counter = 7;
.visible .entry saxpy(.param .u32 n, .param .f32 a, .param .u64 x, .param .u64 y) .maxntid 256
{ ret; }
.visible .entry _Z4tileIfEvPT_c(.param .u64 out, .param .u8 at) .reqntid 32, 2
{
    .shared .align 4 .b8 tile[400];
    .local .align 4 .b8 spill[640];
    .reg .b64 %p, %q; .reg .b32 %r;
    ld.param.u64 %p, [out];
    ld.volatile.shared.u32 %r, [tile+4];
    cvt.u64.u32 %q, %r;
    mov.u64 %p, spill;
    add.u64 %q, %q, %p;
    st.local.u32 [%q], %r;
    ld.local.u32 %r, [spill+8];
    st.global.u32 [counter], %r;
    ret;
}
"""
SYMBOLS = ["_Z4tileIfEvPT_c", "saxpy"]


def without_extra(monkeypatch):
    for name in ("lz4", "zstandard", "compression"):
        monkeypatch.setitem(sys.modules, name, None)


def text(arch, body=KERNELS, isa="8.8"):
    return f".version {isa}\n.target {arch}\n.address_size 64\n{body}".encode()


def tool(name, release=NEWEST):
    if name == "cuobjdump":
        return next(
            nvidia.wheels(f"nvidia-cuda-cuobjdump=={NEWEST}.*").glob("nvidia/*/bin/cuobjdump")
        )
    if release.startswith("13"):
        return nvidia.ptxas(release).with_name(name)
    return next(nvidia.component("nvcc", release).glob(f"nvidia/*/bin/{name}"))


def made(command, **inputs):
    """The file `out` that a command writes, in a folder with these files."""
    with tempfile.TemporaryDirectory() as scratch:
        for name, content in inputs.items():
            Path(scratch, name).write_bytes(content)
        subprocess.run(command, cwd=scratch, check=True)
        return Path(scratch, "out").read_bytes()


@functools.cache
def cubin(arch, body=KERNELS, *options, release=NEWEST):
    source = text(arch, body, "7.8" if int(arch[3:].rstrip("af")) < 90 else "8.8")
    return made([tool("ptxas", release), "-arch", arch, *options, "code", "-o", "out"], code=source)


@functools.cache
def fatbin(*contents, options=("--compress=false",), body=KERNELS):
    """`contents` are such as "sm_80" for a cubin and "compute_80" for PTX."""
    inputs, command = {}, [tool("fatbinary"), "--create=out", *options]
    for each in contents:
        kind, number = each.split("_")
        inputs[each] = cubin(each, body) if kind == "sm" else text(f"sm_{number}", body)
        command.append(f"--image3=kind={'elf' if kind == 'sm' else 'ptx'},sm={number},file={each}")
    return made(command, **inputs)


def host_file(*fatbins, reserve=(), compiler="gcc", options=("-c",)):
    """An object file or a library with fatbins in the sections in which nvcc puts them."""
    inputs, lines = {}, []
    for section, contents in [(".nv_fatbin", fatbins), ("__nv_relfatbin", reserve)]:
        for content in contents:
            name = f"part{len(inputs)}"
            inputs[name] = content
            flags = "dr" if "mingw" in compiler else "a"
            lines += [f'.section {section},"{flags}"', ".balign 8", f'.incbin "{name}"']
    lines += ['.section .note.GNU-stack,"",%progbits'] * ("mingw" not in compiler)
    assembly = "\n".join([*lines, ""]).encode()
    command = [program(compiler), *options, "-xassembler", "code", "-o", "out.bin"]
    return made(["sh", "-c", '"$@" && mv out.bin out', "-", *command], code=assembly, **inputs)


def archive(**members):
    return made([program("ar"), "rc", "out", *members], **members)


def cuobjdump(*arguments, cwd=None):
    command = [tool("cuobjdump"), *map(str, arguments)]
    return subprocess.run(command, cwd=cwd, capture_output=True, text=True).stdout


def listed_by_cuobjdump(path):
    """The kind and the architecture of each cubin and PTX, then of each LTO IR."""
    listed = re.findall(
        r"\.(sm_\w+)\.(cubin|ptx)$", cuobjdump("-all", "-lelf", "-lptx", path), re.M
    )
    lto_ir = re.findall(r"Fatbin nvvm code:\n=+\narch = (\w+)", cuobjdump("-all", path))
    return [(kind, arch) for arch, kind in listed] + [("ltoir", arch) for arch in lto_ir]


def as_cuobjdump_lists(images):
    """Its list leaves the `f` out of a cubin's name."""
    ordered = sorted(images, key=lambda image: image.kind == "ltoir")
    return [(i.kind, i.arch.rstrip("f") if i.kind == "cubin" else i.arch) for i in ordered]


def extracted_by_cuobjdump(path):
    """The bytes of each cubin, then of each PTX."""
    with tempfile.TemporaryDirectory() as scratch:
        said = "".join(cuobjdump("-all", x, "all", path, cwd=scratch) for x in ("-xelf", "-xptx"))
        return [Path(scratch, name).read_bytes() for name in re.findall(r"\d: (\S+)", said)]


def usage_by_cuobjdump(path):
    """Registers, stack and shared memory of each function of a cubin."""
    pattern = r"Function (\S+):\s+REG:(\d+) STACK:(\w+) SHARED:(\d+)"
    return {
        name: tuple(figures)
        for name, *figures in re.findall(pattern, cuobjdump("-res-usage", path))
    }


def agrees_with_cuobjdump(images, path):
    """Asserts the list, the bytes and the figures."""
    assert as_cuobjdump_lists(images) == listed_by_cuobjdump(path) != []
    cubins, texts = ([i for i in images if i.kind == kind] for kind in ("cubin", "ptx"))
    assert [image.data for image in cubins + texts] == extracted_by_cuobjdump(path)
    for image in cubins:
        same_figures(image)


def same_figures(image):
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "one.cubin").write_bytes(image.data)
        theirs = usage_by_cuobjdump(Path(scratch, "one.cubin"))
    for name, ours in image.resources.items():
        stack = "UNKNOWN" if ours.stack_bytes is None else str(ours.stack_bytes)
        shared = ours.shared_bytes + ours.reserved_shared_bytes
        assert (str(ours.registers), stack, str(shared)) == theirs[name]
