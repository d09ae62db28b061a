import ctypes
import json
import shutil
import struct
import zipapp

import pytest

import cuda_ctypes
import ptx

from ..cuda_ctypes.objects.kit import HEADER, SAXPY
from ..support import nvidia
from ..support.stand_in import ROOT

EXAMPLE = ROOT / "examples" / "kernels.ptx"
BROKEN = HEADER + "// one\n.entry k() {\n    .reg .b32 %r;\n    frob.u32 %r, 1;\n    ret;\n}\n"


@pytest.mark.parametrize(
    "load",
    [
        lambda: ptx.load(EXAMPLE.read_text()),
        lambda: ptx.load(EXAMPLE.read_bytes(), device=0),
        lambda: ptx.load(ptx.parse_file(EXAMPLE, lazy=True)),
        lambda: ptx.load(EXAMPLE),
        lambda: ptx.load_file(str(EXAMPLE), device=cuda_ctypes.Device(0)),
    ],
)
def test_each_kind_of_source(device, load):
    loaded = load()
    assert list(loaded.kernels) == [
        "saxpy",
        "layer",
        "_Z5totaliPKiPi",
        "_Z4ramp4RampPd",
        "_Z5countv",
        "_Z7betweenyiPf",
    ]
    assert sorted(loaded.globals) == ["counter", "increment"]
    assert loaded.globals["counter"].read() == struct.pack("i", 100)
    assert [p.type for p in loaded["ramp"].parameters] == ["b8[24]", "u64"]
    assert loaded["saxpy"].declaration == ptx.parse_file(EXAMPLE).kernels["saxpy"]
    assert loaded["saxpy"] is loaded.kernels["saxpy"]


def test_a_later_edit_of_the_tree_changes_nothing(device):
    tree = ptx.parse(SAXPY)
    loaded = ptx.load(tree)
    tree.kernels["saxpy"].parameters.clear()
    assert len(loaded["saxpy"].parameters) == 4


def test_names(device):
    symbols = ["scale", "_Z5scalePf", "_ZN1a4stepEv", "_ZN1b4stepEv", "_Z3addIfEvT_", "reduce_max"]
    kernels = "".join(f".visible .entry {symbol}() {{ ret; }}\n" for symbol in symbols)
    loaded = ptx.load(HEADER + kernels + ".visible .global .u32 _ZN1a5countE;")
    found = [loaded[name].name for name in ("scale", "a::step", "add")]
    assert found == ["scale", "_ZN1a4stepEv", "_Z3addIfEvT_"]
    assert loaded.globals["count"].nbytes == 4
    for name, words in [
        ("step", "2 kernels: _ZN1a4stepEv, _ZN1b4stepEv"),
        ("redcue_max", r"did you mean: reduce_max\W*$"),
        ("Ad", r"did you mean: add \(_Z3addIfEvT_\)"),
        ("xyz", "there are: scale, "),
        ("_ZN1a5countE", "a variable, not a kernel"),
    ]:
        with pytest.raises(KeyError, match=words):
            loaded[name]
    with pytest.raises(KeyError, match="did you mean: a::count"):
        loaded.globals["cuont"]


def test_names_stay_text(device):
    kernel = ptx.load(HEADER + ".entry $k(.param .u32 class, .param .u32 grid) { ret; }")["$k"]
    kernel(1, 2, grid=1, block=1)
    with pytest.raises(TypeError, match=r"\$k, parameter 0 \(u32 class\)"):
        kernel(1.0, 2, grid=1, block=1)


def test_rare_parameters(stand_in):
    head = ".param .texref t, .param .b128 wide, .param .align 64 .b8 map[5000], .param .u8 last"
    kernel = ptx.load(f".version 8.3\n.target sm_90\n.entry k({head}) {{ ret; }}")["k"]
    for _ in range(2):
        kernel(-1, b"m" * 5000, 7, grid=1, block=1)
        assert stand_in.launches()[0]["arguments"] == [b"", b"\xff" * 16, b"m" * 5000, b"\7"]


@pytest.mark.parametrize(
    "untidy",
    [
        lambda text: text,
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: text.replace("one", "caf\xe9 \u2028 \U0001f600").encode() + b"\0",
        lambda text: text.replace("one", "caf\xe9 \x85 \0").encode("latin-1"),
        lambda text: text.replace("// one", '.file 1 "/home/j\xfcrgen/k.cu"') + "// the end",
    ],
)
def test_untidy_text_loads_and_keeps_its_lines(device, controls, untidy):
    assert list(ptx.load(untidy(BROKEN.replace("frob", "mov")))) == ["k"]
    with pytest.raises(cuda_ctypes.CompileError) as failure:
        ptx.load(untidy(BROKEN), filename="broken.ptx")
    assert "frob" in failure.value.log and failure.value.log in str(failure.value)
    assert str(failure.value).endswith("\nbroken.ptx:7: frob.u32 %r, 1;")
    assert failure.value.code == 218
    assert not controls or controls.ptx().isascii()


def test_too_new_says_which_driver_and_the_way_through(python, no_gpu):
    code = f"import ptx; ptx.load({SAXPY.replace('7.8', '8.7')!r})"
    error = python(code=code, release="11.8", status=1)
    assert "ISA 8.7 needs a driver for CUDA 12.8 or later; this one is for CUDA 11.8" in error
    assert 'cuda_ctypes.compile(source, arch=device.arch, output="cubin")' in error


@pytest.mark.slow
def test_the_way_through_works(python, no_gpu):
    code = f"""
        import cuda_ctypes
        device, source = cuda_ctypes.Device(0), open({str(EXAMPLE.with_suffix(".cu"))!r}).read()
        module = cuda_ctypes.Module(cuda_ctypes.compile(source, arch=device.arch, output="cubin"))
        module["saxpy"](1, 2.0, device.alloc(4), 0, grid=1, block=1)
        print(*[each.type for each in module["ramp"].parameters], *sorted(module.globals))
    """
    printed = python(code=code, release="11.8", CUDA_CTYPES_NVRTC=str(nvidia.libnvrtc("13.5")))
    assert printed == "b8[24] b64 counter increment\n"


def test_newer_than_any_known(device):
    with pytest.raises(cuda_ctypes.CompileError, match=r"ISA 19\.9 needs a newer driver; this one"):
        ptx.load(SAXPY.replace("7.8", "19.9"))


def test_for_a_newer_gpu(device, stand_in):
    with pytest.raises(cuda_ctypes.CompileError, match="for sm_100, and device 0 is sm_90"):
        ptx.load(SAXPY.replace("7.8", "8.7").replace("sm_60", "sm_100"))


def test_what_the_parser_cannot_read_loads_as_a_module(device):
    deep = "(" * (ptx.MAX_NESTING + 1) + "7" + ")" * (ptx.MAX_NESTING + 1)
    text = f"{HEADER}.visible .global .u8 seven = {deep};"
    with pytest.raises(ptx.ParseError, match=r":4:\d+: .*cuda_ctypes\.Module"):
        ptx.load(text)
    assert cuda_ctypes.Module(text).globals["seven"].read() == b"\7"
    with pytest.raises(ptx.ParseError, match="use load_file"):
        ptx.load("kernels.ptx")


def test_info_adds_the_drivers_figures(device, python):
    command = "-m", "ptx", "info", "--device", "0", EXAMPLE
    (report,) = json.loads(python(*command, "--json"))["files"]
    assert report["device"] == {"ordinal": 0, "name": device.name, "arch": device.arch}
    registers = ptx.load(EXAMPLE)["saxpy"].registers
    assert report["kernels"][0]["driver"]["registers"] == registers > 0
    assert f"{registers} registers, 0 bytes shared" in python(*command)
    error = python("-m", "ptx", "info", "--device", "99", EXAMPLE, status=1)
    assert error.startswith(f"{EXAMPLE}: there is no device 99")


def test_info_without_a_driver_is_a_message(python):
    command = "-m", "ptx", "info", "--device", "0", EXAMPLE
    error = python(*command, status=1, CUDA_CTYPES_DRIVER="absent.so")
    assert error.startswith(f"{EXAMPLE}: CUDA_CTYPES_DRIVER names absent.so")


def test_both_packages_work_inside_another_in_a_zipapp(python, tmp_path):
    unwanted = shutil.ignore_patterns("__pycache__", "*.pyi", "cu12", "cu13")
    for package in ("ptx", "cuda_ctypes"):
        shutil.copytree(ROOT / package, tmp_path / "app/vendor" / package, ignore=unwanted)
    (tmp_path / "app/vendor/__init__.py").touch()
    (tmp_path / "app/__main__.py").write_text(
        "import sys\n"
        "from vendor import ptx\n"
        f"ptx.parse({SAXPY!r})\n"
        "print(any('cuda_ctypes' in name for name in sys.modules))\n"
        "from vendor import cuda_ctypes\n"
        "x = cuda_ctypes.Device(0).alloc(4)\n"
        f"ptx.load({SAXPY!r})['saxpy'](1, 2.0, x, x, grid=1, block=1)\n"
        "print({'cuda_ctypes', 'ptx'} & set(sys.modules))\n"
    )
    zipapp.create_archive(tmp_path / "app", tmp_path / "app.pyz")
    assert python("-S", tmp_path / "app.pyz", PYTHONPATH="") == "False\nset()\n"


UNTYPED = f"""{HEADER}
.entry k(.param .b32 a, .param .b32 n, .param .b64 x, .param .b64 d, .param .b16 h, .param .b32 u)
{{
    .reg .b16 %h; .reg .b32 %a, %n, %v; .reg .b64 %x, %d;
    ld.param.b32 %a, [a]; ld.param.b32 %n, [n]; ld.param.b64 %x, [x];
    ld.param.b64 %d, [d]; ld.param.b16 %h, [h];
    mad.wide.s32 %x, %n, 8, %x;
    cvt.f32.f16 %v, %h;
    mul.f32 %v, %v, %a;
    add.f64 %d, %d, %d;
    st.b32 [%x], %v;
    st.b64 [%x+8], %d;
}}
.entry typed(.param .u32 n) {{ ret; }}
"""


def test_an_untyped_parameter_is_launched_as_the_kernel_uses_it(device, stand_in):
    kernel, x = ptx.load(UNTYPED)["k"], device.alloc(16)
    assert [p.type for p in kernel.parameters] == ["f32", "u32", "ptr", "f64", "f16", "b32"]
    for unused in [ctypes.c_int(7), ctypes.c_float(7)] * 2:
        kernel(2, -1, x, 3, 4, unused, grid=1, block=1)
        expected = map(struct.pack, "fiQde", [2, -1, x.ptr, 3, 4])
        assert stand_in.launches()[-1]["arguments"] == [*expected, bytes(unused)]
    with pytest.raises(TypeError, match=r"parameter 5 .*'f64', 'f16', 'f32'\]\)"):
        kernel(2, -1, x, 3, 4, 7.0, grid=1, block=1)
    with pytest.raises(TypeError, match=r"parameter 1 \(u32 n\): expected an integer, not float"):
        kernel(2, 1.0, x, 3, 4, 0, grid=1, block=1)
    with pytest.raises(TypeError, match="parameter 2"):
        kernel(2, 1, 1.0, 3, 4, 0, grid=1, block=1)


def test_an_integer_of_a_floats_size_is_not_converted_where_it_may_be_bits(device, stand_in):
    numpy = pytest.importorskip("numpy")
    kernel, good = ptx.load(UNTYPED)["k"], [2, 0, 0, 3, 4, 0]
    for n, bits in [(0, numpy.uint32(0x3F800000)), (0, ctypes.c_int(1)), (3, numpy.int64(1))]:
        with pytest.raises(TypeError, match=f"parameter {n} .*may mean bits"):
            kernel(*good[:n], bits, *good[n + 1 :], grid=1, block=1)
    kernel(numpy.int64(2), *good[1:], grid=1, block=1)
    declared = ptx.load(UNTYPED.replace(".b32 a", ".f32 a"))["k"]
    declared(numpy.uint32(2), *good[1:], grid=1, block=1)
    assert [each["arguments"][0] for each in stand_in.launches()] == [struct.pack("f", 2)] * 2


def test_only_a_kernel_with_untyped_parameters_is_analysed_and_only_once(device, monkeypatch):
    from ptx._analysis.tracing import Tracer

    traced, evidence = [], Tracer.evidence
    monkeypatch.setattr(Tracer, "evidence", lambda *both: traced.append(1) or evidence(*both))
    loaded = ptx.load(UNTYPED + ".entry _Z3cxxf(.param .b32 a) { ret; }")
    loaded["typed"](1, grid=1, block=1)
    loaded["cxx"](1, grid=1, block=1)
    assert traced == []
    assert loaded["k"].parameters == loaded.make_kernel("k").parameters
    assert traced == [1]


def test_a_body_that_only_the_driver_can_read_is_launched_as_it_is_declared(device):
    deep = "(" * (ptx.MAX_NESTING + 1) + "7" + ")" * (ptx.MAX_NESTING + 1)
    loaded = ptx.load(UNTYPED.replace("%n, 8,", f"%n, {deep},"))
    assert loaded["k"].parameters[0].type == "b32"
