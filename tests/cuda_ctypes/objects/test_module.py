import ctypes
import struct
import subprocess

import pytest

import ptx
from cuda_ctypes import CompileError, Module, Parameter
from cuda_ctypes._formats.names import plain_name
from cuda_ctypes._formats.ptx_text import PtxText
from cuda_ctypes._objects.code import module as modules
from cuda_ctypes._objects.code.declarations import declared_parameters
from cuda_ctypes._objects.code.inspection import checked_images, contents_on

from ...support import binaries
from ...support.needs import program
from .kit import HEADER, SAXPY, machine_code

CODE = SAXPY + (
    ".visible .const .u16 table[2] = {1, 2};\n"
    ".visible .entry _Z4rampv(.param .align 8 .b8 shape[24]) { ret; }\n"
)


@pytest.fixture(params=["ptx", "cubin", "fatbin"])
def image(request, device, tool, tmp_path):
    if request.param == "ptx":
        return CODE
    return machine_code(tool, tmp_path, CODE, device.arch, request.param)


def test_each_kind_of_code_loads_and_checks_sizes(device, image):
    module = Module(image, device)
    assert module.globals["table"].read() == b"\1\0\2\0"
    assert "saxpy" in module and "missing" not in module
    typed = module.kernel("saxpy", [ctypes.c_int, ".f32", "ptr", Parameter("u64", "y")])
    assert list(map(str, typed.parameters)) == ["s32", "f32", "ptr", "u64 y"]
    typed(1, 2, 0, 0, grid=1, block=1)
    with pytest.raises(KeyError, match="no kernel is called 'sapxy'"):
        module["sapxy"]


@pytest.mark.parametrize("archs", [["ptx"], ["compute_80"], ["sm_90", "compute_90"]])
def test_ptx_gives_its_declared_types_alone_or_in_a_fatbin(device, stand_in, archs):
    body = ".entry k(.param .f32 a, .param .u32 n, .param .b32 bits) { ret; }"
    inputs, command = {}, [binaries.tool("fatbinary"), "--create=out", "--compress=false"]
    for arch in archs if archs != ["ptx"] else []:
        kind, make = ("elf", binaries.cubin) if "sm" in arch else ("ptx", binaries.text)
        inputs[arch] = make(f"sm_{arch[-2:]}", body)
        command.append(f"--image3=kind={kind},sm={arch[-2:]},file={arch}")
    module = Module(binaries.made(command, **inputs) if inputs else HEADER + body, device)
    assert list(map(str, module["k"].parameters)) == ["f32 a", "u32 n", "b32 bits"]
    module["k"](2, 3, 0, grid=1, block=1)
    assert b"".join(stand_in.launches()[0]["arguments"]) == struct.pack("fii", 2, 3, 0)
    with pytest.raises(TypeError, match=r"module\.kernel\('k', \['f32', 'u32', 's32'\]\)"):
        module["k"](2, 3, 4, grid=1, block=1)
    loaded = inputs[archs[0]] if inputs else HEADER + body
    if isinstance(loaded, bytes) and "sm" in archs[0]:
        assert module.code == loaded
    else:
        assert "(.param .f32 a," in module.code and (inputs or module.code == loaded)


@pytest.mark.parametrize(
    "head",
    [
        "",
        "()",
        "(.param.u8 a,/* .param .u64 no, */.param .align 0x10 .b8 $b[ 32 ])",
        "(\n.param .u64 .ptr .global .align 16 x, // .f32\n.param .u16 y[3]) .maxntid 32, 1, 1",
        "(.param .f64 a, .param .texref t, .param .b32 b[0x2])",
        "(.param .f16 a, .param .texref t, .param .b64 .ptr.const b)",
    ],
)
def test_declarations_are_read_as_the_parser_reads_them_or_left_to_the_driver(device, head):
    text = f"{HEADER}.visible .entry k{head} {{ ret; }}"
    read = declared_parameters(PtxText(text.encode()).kernel_heads()["k"])
    if "0x2" in head:
        assert read is None
    else:
        assert tuple(each for each in read if each.size) == ptx.load(text)["k"].parameters


@pytest.mark.parametrize("kind", ["cubin", "fatbin"])
def test_machine_code_takes_no_bare_number(device, stand_in, tool, tmp_path, kind):
    module, x = Module(machine_code(tool, tmp_path, CODE, device.arch, kind)), device.alloc(4)
    for _ in range(2):
        with pytest.raises(TypeError, match=r"parameter 0 .* guess") as refusal:
            module["saxpy"](1, 2.0, x, None, grid=1, block=1)
    assert str(refusal.value).endswith("module.kernel('saxpy', ['s32', 'f32', 'ptr', 'ptr'])")
    module.kernel("saxpy", ["s32", "f32", "ptr", "ptr"])(1, 2, x, None, grid=1, block=1)
    module["saxpy"](ctypes.c_int(1), ctypes.c_float(2), x, 0, grid=1, block=1)
    packed = [b"".join(each["arguments"]) for each in stand_in.launches()]
    assert packed == [struct.pack("<IfQQ", 1, 2, x.ptr, 0)] * 2


def test_the_count_and_the_sizes_are_checked(device, image):
    module = Module(image, device)
    assert [each.type for each in module["_Z4rampv"].parameters] == ["b8[24]"]
    with pytest.raises(TypeError, match="takes 4 arguments, not 3"):
        module["saxpy"](1, 2.0, 3, grid=1, block=1)
    with pytest.raises(ValueError, match=r"\[4, 4, 8, 8\] bytes; these types have \[4, 8, 8, 8\]"):
        module.kernel("saxpy", ["u32", ctypes.c_double, "ptr", "ptr"])


def test_each_kind_of_code_lists_its_names(device, tool, tmp_path):
    machine_code(tool, tmp_path, CODE, device.arch, "fatbin")
    for module in (Module(tmp_path / name) for name in ("cubin", "fatbin", "code.ptx")):
        assert sorted(module) == sorted(module.kernels) == ["_Z4rampv", "saxpy"]
        assert list(module.globals) == ["table"]
        assert module["ramp"].name == "_Z4rampv"


def test_the_oldest_driver_needs_types_only_for_ptx_that_we_cannot_read(
    python, no_gpu, tool, tmp_path
):
    machine_code(tool, tmp_path, CODE, "sm_90", "fatbin")
    code = """
        from pathlib import Path
        from cuda_ctypes import Module
        for name in ("cubin", "fatbin"):
            print(*Module(Path(name))["saxpy"].parameters)
        print(*[each.type for each in Module(Path("code.ptx"))["saxpy"].parameters])
        module = Module(Path("code.ptx").read_text().replace(".u64 y", ".b32 y[0x2]"))
        module.kernel("saxpy", ["u32", "f32", "ptr", "b8[8]"])(1, 2, 3, bytes(8), grid=1, block=1)
        try:
            module["saxpy"]
        except TypeError as error:
            print(error)
    """
    *sizes, error = python(code=code, release="11.8", cwd=tmp_path).splitlines()
    assert sizes == ["b32 b32 b64 b64"] * 2 + ["u32 f32 u64 u64"]
    assert "give their types" in error


@pytest.mark.parametrize("kind", ["cubin", "fatbin"])
def test_machine_code_that_is_cut_short_never_reaches_the_driver(device, tool, tmp_path, kind):
    image = machine_code(tool, tmp_path, CODE, device.arch, kind)
    for length in (4, 20, len(image) // 2, len(image) - 1):
        with pytest.raises(ValueError, match=f"the {kind} is cut short"):
            Module(image[:length])


def test_code_that_the_driver_refuses(device, tool, tmp_path):
    other = "sm_75" if device.compute_capability[0] != 7 else "sm_80"
    with pytest.raises(CompileError, match=f"for another GPU, and device 0 is {device.arch}"):
        Module(machine_code(tool, tmp_path, CODE, other))
    with pytest.raises(CompileError, match=r"pass a pathlib\.Path"):
        Module("kernels.cubin")
    with pytest.raises(TypeError, match="not int"):
        Module(7)


@pytest.mark.parametrize("kind", ["cubin", "fatbin"])
def test_launch_bounds_come_from_the_machine_code(device, tool, tmp_path, kind):
    bounds = ".visible .entry fixed() .reqntid 32, 4, 2 { ret; } .entry most() .maxntid 96 { ret; }"
    module = Module(machine_code(tool, tmp_path, CODE + bounds, device.arch, kind))
    assert module._launch_bounds("fixed") == ((32, 4, 2), None)
    assert module._launch_bounds("most") == (None, (96, 1, 1))
    assert module._launch_bounds("saxpy") == module._launch_bounds("absent") == (None, None)
    assert Module(CODE + bounds)._launch_bounds("fixed") == (None, None)


def test_a_fatbins_facts_are_those_of_the_code_that_runs(device, stand_in, monkeypatch):
    def bounds(*archs):
        inputs, command = {}, [binaries.tool("fatbinary"), "--create=out", "--compress=false"]
        for threads, arch in enumerate(archs, 1):
            body = f".visible .entry k() .maxntid {threads} {{ ret; }}"
            kind, number = arch.split("_")
            made = (
                binaries.cubin(f"sm_{number}", body)
                if kind == "elf"
                else binaries.text(f"sm_{number}", body)
            )
            inputs[arch] = made
            command.append(f"--image3=kind={kind},sm={number},file={arch}")
        contents = contents_on(device.handle, checked_images(binaries.made(command, **inputs), "k"))
        assert list(contents.kernels) == ["k"]
        return contents.resources["k"].maxntid[0] if contents.resources else None

    assert bounds("elf_80", "elf_90", "ptx_90", "elf_100") == 2
    assert bounds("elf_90", "elf_90a") == 2
    assert bounds("elf_80", "ptx_80") is None
    monkeypatch.setenv("CUDA_FORCE_PTX_JIT", "1")
    assert bounds("elf_90", "ptx_90") is None


def test_a_fatbin_for_other_gpus_is_explained(stand_in):
    with pytest.raises(CompileError) as refusal:
        Module(binaries.fatbin("sm_80", "sm_100f", "compute_100f"))
    assert str(refusal.value).splitlines()[1:] == [
        "The code is for another GPU, and device 0 is sm_90. "
        "It has machine code for sm_80, sm_100f; PTX for sm_100f:",
        "  machine code for sm_80 runs only on sm_80 and later sm_8x",
        "  machine code for sm_100f runs only on sm_100 and later sm_10x",
        "  PTX for sm_100f runs only on sm_100 and later sm_10x",
    ]


def test_a_fatbin_whose_ptx_is_too_new_is_explained(python, no_gpu, tmp_path):
    (tmp_path / "k").write_bytes(binaries.fatbin("compute_80"))
    code = "import cuda_ctypes, pathlib; cuda_ctypes.Module(pathlib.Path('k'))"
    error = python(code=code, release="11.8", status=1, cwd=tmp_path)
    assert "PTX ISA 8.8 needs a driver for CUDA 12.9 or later; this one is for CUDA 11.8" in error


def test_a_host_binary_is_called_one(stand_in):
    code = binaries.host_file(binaries.fatbin("sm_80", "compute_80"))
    for file in (code, binaries.archive(member=code)):
        with pytest.raises(ValueError, match=r"host library.*for sm_80; PTX for sm_80.*images\("):
            Module(file)
    assert "cuModuleLoadDataEx" not in stand_in.calls()


@binaries.needs_extra
def test_a_damaged_image_in_a_fatbin_never_reaches_the_driver(stand_in):
    plain = bytearray(binaries.fatbin("sm_90", "sm_80"))
    plain[plain.rindex(b"\x7fELF") + 0x2A] = 0xFF
    packed = bytearray(binaries.fatbin("sm_90", options=("--compress-all",)))
    packed[80:84] = bytes(4)
    for code, arch in [(plain, "sm_80"), (packed, "sm_90")]:
        with pytest.raises(ValueError, match=f"the cubin for {arch} is cut short or damaged"):
            Module(code)
    assert "cuModuleLoadDataEx" not in stand_in.calls()


def test_without_the_extra_a_compressed_fatbin_still_loads(stand_in, monkeypatch):
    binaries.without_extra(monkeypatch)
    # The stand-in cannot unpack, so it is given the same code uncompressed.
    load = modules.load
    monkeypatch.setattr(modules, "load", lambda _, *rest: load(binaries.cubin("sm_90"), *rest))
    module = Module(binaries.fatbin("sm_90", options=("--compress-all",)))
    assert len(module["saxpy"].parameters) == 4
    with pytest.raises(ModuleNotFoundError, match="code cannot be read"):
        _ = module.code
    for listing in (list, len):
        with pytest.raises(ModuleNotFoundError, match=r"cuda-ctypes\[binaries\]"):
            listing(module.kernels)
    assert "saxpy" in module and "[binaries]" in repr(module.globals)
    with pytest.raises(KeyError, match=r"only exact symbols.*\[binaries\]"):
        module["tile"]


def test_a_refusal_quotes_no_control_character(device):
    with pytest.raises(CompileError, match=r"frob; // \\x1b\[2J"):
        Module(CODE + ".entry k() { frob; // \x1b[2J\n}")


@pytest.mark.parametrize(
    ("given", "error"), [("float", ValueError), ("b8[", ValueError), (int, TypeError)]
)
def test_a_wrong_parameter_type(given, error):
    with pytest.raises(error, match="parameter type"):
        Parameter(given)


@pytest.mark.parametrize(
    "symbol",
    [
        "_Z5saxpyifPKfPf",
        "_ZL6hiddenv",
        "_ZN3geo4flat4areaEPf",
        "_ZN3geoL4areaEv",
        "_Z6reduceIfLi256EEvPT_",
        "_ZN3geo5scaleIdEEvT_",
        "_ZN12_GLOBAL__N_14stepEv",
        "_ZN3geo7counterE",
        "_Z2k13Foo",
        "plain",
    ],
)
def test_plain_names_agree_with_cxxfilt(symbol):
    full = subprocess.check_output([program("c++filt"), "-p", symbol], text=True).strip()
    assert plain_name(symbol) == full.replace("(anonymous namespace)::", "").partition("<")[0]
