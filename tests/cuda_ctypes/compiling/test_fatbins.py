"""Fatbins that carry their types: `compile(output="fatbin")` and `cuda-ctypes build`."""

import functools
import os
import pickle
import re
from pathlib import Path

import pytest

from cuda_ctypes import CompileError, Module, compile, images
from cuda_ctypes._cli.main import main
from tests.support import binaries, nvidia, stand_in
from tests.support.building import python

SOURCE = """
typedef float real;
struct Pair { int count; real *data; };
__device__ short table[2][3];
extern "C" __global__ void plain(real a, Pair pair, const double *x) { *pair.data = a * *x; }
template <class T> __global__ void scale(T a, T *x) { *x *= a; }
"""
NAMES = ["scale<real>"]


@pytest.fixture(autouse=True)
def nvfatbin(monkeypatch):
    monkeypatch.setenv("CUDA_CTYPES_NVFATBIN", str(nvidia.library("nvfatbin")))


@functools.cache
def built(*arch, source=SOURCE):
    return compile(source, arch, output="fatbin", names=NAMES * (source is SOURCE))


def contents(fatbin):
    return [f"{image.kind} {image.arch}" for image in images(fatbin)]


@pytest.mark.parametrize(
    ("arch", "expected"),
    [
        (["sm_90", "sm_100", "sm_90"], ["cubin sm_90", "cubin sm_100", "ptx sm_100"]),
        (["sm_90a", "sm_80"], ["cubin sm_80", "cubin sm_90a", "ptx sm_80"]),
        (["compute_75", "sm_90"], ["cubin sm_90", "ptx sm_75"]),
        ("sm_100f", ["cubin sm_100f"]),
    ],
)
def test_machine_code_for_each_and_ptx_for_later_ones(arch, expected):
    assert contents(compile("__device__ int n;", arch, output="fatbin")) == expected


def test_nvidias_tools_take_it(write):
    fatbin = built("sm_80", "sm_90")
    path = write("k.fatbin", fatbin)
    assert binaries.listed_by_cuobjdump(path) == binaries.as_cuobjdump_lists(images(path)) != []
    assert binaries.usage_by_cuobjdump(path).keys() == {"plain", fatbin.names["scale<real>"]}
    assert ".entry plain" in binaries.cuobjdump("-ptx", path)
    command = [binaries.tool("ptxas"), "-arch", "sm_100", "code", "-o", "out"]
    assert b"plain" in binaries.made(command, code=images(fatbin)[-1].data)


@pytest.mark.parametrize("arch", [("sm_80", "sm_90"), ("sm_80",)], ids=["cubin", "PTX"])
def test_launches_are_checked_as_those_of_device_compile(device, stand_in, write, arch):
    floats, doubles = device.zeros(4, "float32"), device.zeros(4, "float64")
    calls = [
        ("plain", 2, (1, floats), doubles),
        ("plain", 2, {"count": 1, "data": None}, None),
        ("scale<real>", 3, floats),
        ("plain", 2, (1, doubles), doubles),
        ("plain", 2, (1.5, floats), doubles),
        ("plain", 2, (1, floats), floats),
        ("scale<real>", 3, doubles),
    ]

    def outcomes(module):
        for name, *arguments in calls:
            try:
                module[name](*arguments, grid=1, block=1)
                yield stand_in.launches()[-1]["arguments"]
            except TypeError as error:
                yield str(error)
        yield module.globals["table"].dtype, module.globals["table"].shape

    found = list(outcomes(Module(write("k.fatbin", built(*arch)), device)))
    assert found == list(outcomes(device.compile(SOURCE, names=NAMES)))
    assert [isinstance(each, str) for each in found[:-1]] == [False] * 3 + [True] * 4
    assert found[-1] == ("int16", (2, 3))


def test_the_types_are_those_of_the_image_that_runs(device):
    source = """
    #if __CUDA_ARCH__ == 900
    extern "C" __global__ void k(float *x) {}
    #else
    extern "C" __global__ void k(int *x) {}
    #endif"""
    kernel = Module(built("sm_80", "sm_90", "sm_100", source=source), device)["k"]
    kernel(device.zeros(1, "float32"), grid=1, block=1)
    with pytest.raises(TypeError, match="int32"):
        kernel(device.zeros(1, "int32"), grid=1, block=1)


def test_loading_needs_no_compiler_and_no_extra(write):
    code = f"""
import cuda_ctypes, pathlib, sys
kernel = cuda_ctypes.Module(pathlib.Path({str(write("k.fatbin", built("sm_90")))!r}))["plain"]
try:
    kernel(2, (1, None), cuda_ctypes.Device(0).zeros(1, "int32"), grid=1, block=1)
except TypeError:
    print([name for name in sys.modules if "_compiling" in name or "nvrtc" in name])
"""
    assert python(code, "-S", CUDA_CTYPES_DRIVER=stand_in.library()) == "[]"


def test_damage_to_the_types_of_any_image_is_a_value_error(device):
    fatbin = built("sm_80", "sm_90")
    lines = list(re.finditer(rb"// cuda-ctypes types .*", fatbin))
    assert len(lines) >= 3
    for at in (at for line in lines for at in range(line.start(), line.end(), 7)):
        with pytest.raises(ValueError, match="damaged"):
            Module(fatbin[:at] + bytes([fatbin[at] ^ 1]) + fatbin[at + 1 :], device)


def test_an_image_lists_its_types():
    for image in images(built("sm_80", "sm_90")):
        types = image.types
        assert [" ".join(each.values()) for each in types["kernels"]["plain"]["parameters"]] == [
            "a float",
            "pair Pair",
            "x double const*",
        ]
        fields = [(each["name"], each["offset"]) for each in types["structs"]["Pair"]["fields"]]
        assert (types["variables"], fields) == (
            {"table": "short[2][3]"},
            [("count", 0), ("data", 8)],
        )
    assert not any(images(binaries.cubin("sm_90"))[0].types.values())


def test_the_result_has_names_and_each_warning_once():
    fatbin = compile("__global__ void k() { int unused; }", ["sm_80", "sm_90"], output="fatbin")
    assert fatbin.log.count('"unused"') == 1
    assert pickle.loads(pickle.dumps(built("sm_90"))).names == {"scale<real>": "_Z5scaleIfEvT_PS0_"}


@pytest.mark.parametrize(
    ("arch", "options", "error", "words"),
    [
        (None, [], ValueError, "needs architectures"),
        (["90"], [], ValueError, "like 'sm_90'"),
        (["sm_90z"], [], ValueError, "like 'sm_90'"),
        ([90], [], TypeError, "list of texts"),
        (["sm_90", "sm_999"], [], CompileError, "does not know sm_999"),
        (["sm_90"], ["-arch=sm_80"], ValueError, "take -arch out"),
        (["sm_90"], ["-rdc=true"], ValueError, "has to be linked"),
    ],
)
def test_what_cannot_work_is_refused_before_compiling(runs, arch, options, error, words):
    with pytest.raises(error, match=words):
        compile(SOURCE, arch, options, output="fatbin")
    assert runs == []


def test_only_a_fatbin_takes_a_list():
    with pytest.raises(ValueError, match='output="fatbin"'):
        compile(SOURCE, ["sm_80", "sm_90"], output="cubin")


@pytest.mark.slow
def test_cuda_12_builds_one_too(write):
    [library] = nvidia.wheels("nvidia-nvfatbin-cu12==12.9.*").glob("nvidia/*/lib/libnvfatbin.so.*")
    arguments = ["build", str(write("k.cu", SOURCE)), "--arch=sm_70", "--arch=sm_90", "-ok.fatbin"]
    said = python(
        f"from cuda_ctypes._cli.main import main; main({arguments})",
        CUDA_CTYPES_NVFATBIN=library,
        CUDA_CTYPES_NVRTC=nvidia.libnvrtc("12.9"),
    )
    assert re.search(r"sm_70, sm_75, sm_90: runs machine code, .* CUDA 12\.0 or", said)
    assert ["plain" in image.types["kernels"] for image in images("k.fatbin")] == [True] * 3


def test_the_command_shows_progress_and_where_the_result_runs(write, capsys):
    write("a/one.h", "#define ONE 1")
    write("b/two.h", "#define TWO 2")
    checks = "#include <one.h>\n#include <two.h>\nstatic_assert(ONE + TWO == X + Y + Z);"
    write("k.cu", "\ufeff" + (checks + SOURCE).replace("\n", "\r\n"))
    arguments = (
        "build k.cu --arch sm_90 --arch sm_86 -Ia -I b -DX -D Y=3 --option=-DZ=-1 -o k.fatbin"
    )
    assert main([*arguments.split(), "--name=scale<real>", "--name=scale<int>"]) == 0
    said, progress = capsys.readouterr()
    assert re.findall(r"\[(\d)/3\] compiling k.cu for (\w+)", progress) == [
        ("1", "sm_86"),
        ("2", "sm_90"),
        ("3", "compute_90"),
    ]
    assert f"3 kernels, {os.path.getsize('k.fatbin'):,} bytes" in said
    assert "  sm_75, sm_80: does not run\n" in said
    assert (
        "  sm_86, sm_89, sm_90: runs machine code, with a driver for CUDA 13.0 or later\n" in said
    )
    assert "later GPUs: runs PTX, with a driver for CUDA 13.5 or later\n" in said
    assert contents(Path("k.fatbin")) == ["cubin sm_86", "cubin sm_90", "ptx sm_90"]


@pytest.mark.parametrize(
    ("source", "output", "words"),
    [
        ("late.cu", "old.fatbin", "For sm_90, late.cu does not compile"),
        ("template.cu", "old.fatbin", "has no kernel. A template"),
        ("absent.cu", "old.fatbin", "absent.cu: No such file"),
        ("late.cu", "template.cu", "named like a source"),
        ("late.cu", "absent/k.fatbin", "a folder that exists"),
    ],
)
def test_a_failed_command_says_why_and_loses_nothing(write, capsys, source, output, words):
    write("late.cu", "static_assert(__CUDA_ARCH__ < 900);")
    write("template.cu", "template <class T> __global__ void k() {}")
    folder = write("old.fatbin", "old").parent
    before = {path: path.read_bytes() for path in folder.iterdir()}
    assert main(["build", source, "--arch=sm_80", "--arch=sm_90", "-o", output]) == 1
    assert words in capsys.readouterr().err
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_the_command_shows_every_error_on_request(write, capsys):
    write("k.cu", "".join(f"__device__ int v{n} = no{n};\n" for n in range(40)))
    arguments = ["build", "k.cu", "--arch=sm_90", "-ok.fatbin"]
    assert main(arguments) == 1
    short = capsys.readouterr().err
    assert short.count("is undefined") == 5 and "--verbose" in short and ".log" not in short
    assert main([*arguments, "--verbose"]) == 1
    whole = capsys.readouterr().err
    assert '"no39"' in whole and "--verbose" not in whole and ".log" not in whole


@pytest.mark.parametrize("command", ["build k.cu --arch sm_90", "vendor"])
def test_an_option_that_takes_one_value_cannot_be_repeated(write, capsys, command):
    with pytest.raises(SystemExit, match="2"):
        main([*command.split(), "-o", "a", "--output", "b"])
    assert "given twice" in capsys.readouterr().err
