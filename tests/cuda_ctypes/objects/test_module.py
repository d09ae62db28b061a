import ctypes
import struct
import subprocess

import pytest

import ptx
from cuda_ctypes import CompileError, Module, Parameter
from cuda_ctypes._formats.names import plain_name
from cuda_ctypes._objects.code.load_errors import release_of_isa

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


def test_without_types_a_kernel_goes_by_sizes(device, stand_in, image):
    module = Module(image, device)
    module["saxpy"](1, 2.0, 3, 4, grid=1, block=1)
    assert b"".join(stand_in.launches()[0]["arguments"]) == struct.pack("<IfQQ", 1, 2, 3, 4)
    assert module["_Z4rampv"].parameters == (Parameter("b8[24]"),)
    with pytest.raises(TypeError, match="takes 4 arguments, not 3"):
        module["saxpy"](1, 2.0, 3, grid=1, block=1)
    with pytest.raises(ValueError, match=r"\[4, 4, 8, 8\] bytes; these types have \[4, 8, 8, 8\]"):
        module.kernel("saxpy", ["u32", ctypes.c_double, "ptr", "ptr"])


def test_a_cubin_and_ptx_list_their_names(device, tool, tmp_path):
    machine_code(tool, tmp_path, CODE, device.arch)
    for module in (Module(tmp_path / "cubin"), Module(tmp_path / "code.ptx")):
        assert sorted(module) == sorted(module.kernels) == ["_Z4rampv", "saxpy"]
        assert list(module.globals) == ["table"]
        assert module["ramp"].name == "_Z4rampv"


def test_the_oldest_driver_needs_types_except_for_a_cubin(python, no_gpu, tool, tmp_path):
    machine_code(tool, tmp_path, CODE, "sm_90")
    code = """
        from pathlib import Path
        from cuda_ctypes import Module
        print(*Module(Path("cubin"))["saxpy"].parameters)
        module = Module(Path("code.ptx"))
        module.kernel("saxpy", ["u32", "f32", "ptr", "ptr"])(1, 2, 3, 4, grid=1, block=1)
        try:
            module["saxpy"]
        except TypeError as error:
            print(error)
    """
    sizes, error = python(code=code, release="11.8", cwd=tmp_path).splitlines()
    assert sizes == "b32 b32 b64 b64"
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


@pytest.mark.parametrize(
    ("given", "error"), [("float", ValueError), ("b8[", ValueError), (int, TypeError)]
)
def test_a_wrong_parameter_type(given, error):
    with pytest.raises(error, match="parameter type"):
        Parameter(given)


def test_both_packages_agree_on_the_release_of_each_isa():
    module = ptx.parse(HEADER)
    for major, minors in [(7, 9), (8, 9), (9, 6)]:
        for minor in range(minors):
            module.version = major, minor
            assert release_of_isa(major, minor) == "{}.{}".format(*ptx.oldest_cuda(module))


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
