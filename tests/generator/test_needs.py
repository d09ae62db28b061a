"""`needs`: the oldest driver and libraries for some code."""

import ctypes
import json
import subprocess
import sys

import pytest
from cuda_bindgen.apis import NEWEST, all_described
from cuda_bindgen.commands.catalog import catalogs
from cuda_bindgen.commands.dating import ADDED, as_numbers, date_of

from tests.support import nvidia
from tests.support.building import ROOT
from tests.support.needs import program


@pytest.fixture
def needs(bindgen, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(code, *options):
        (tmp_path / "main.py").write_text(code)
        done = bindgen("needs", "main.py", *options)
        assert done.status == 0, done.err
        return json.loads(done.out) if options else done.out

    return run


@pytest.mark.parametrize(
    ("module", "names", "expected"),
    [
        ("cuda_ctypes.driver", "cuInit cuMemAlloc", {"driver": "3.2 cuMemAlloc"}),
        ("cuda_ctypes.driver", "cuInit cuFuncGetParamInfo", {"driver": "12.4 cuFuncGetParamInfo"}),
        ("cuda_ctypes.checked.driver", "cuCtxCreate", {"driver": "12.5 cuCtxCreate"}),
        ("cuda_ctypes.cu12.driver", "cuCtxCreate", {"driver": "3.2 cuCtxCreate"}),
        ("cuda_ctypes.driver", "cuGreenCtxGetId", {"driver": "13.0 cuGreenCtxGetId"}),
        ("cuda.bindings.driver", "cuEventElapsedTime", {"driver": "2.0 cuEventElapsedTime"}),
        ("cuda_ctypes.cu13.nvrtc", "nvrtcGetPTX", {"nvrtc": "13.0 nvrtcGetPTX"}),
        ("cuda_ctypes.nvrtc", "nvrtcGetPTX nvrtcGetLTOIR", {"nvrtc": "12.0 nvrtcGetLTOIR"}),
        (
            "cuda.cudart",
            "cudaMalloc cudaFuncGetName",
            dict.fromkeys(["driver", "runtime"], "12.3 cudaFuncGetName"),
        ),
        ("cuda_ctypes.nvml", "nvmlDeviceGetUUID", {"nvml": "11.7? nvmlDeviceGetUUID"}),
        ("cuda.bindings.nvjitlink", "add_data", {"nvjitlink": "12.3 add_data"}),
        ("cuda_ctypes.nccl", "ncclAllReduce", {"nccl": "2.32? ncclAllReduce"}),
        (
            "pynvml",
            "nvmlInit nvmlDeviceGetTemperatureV",
            {"nvml": "12.8 nvmlDeviceGetTemperatureV"},
        ),
        ("theirs.cuda", "cuCtxCreate_v2 cuGreenCtxGetId", {"driver": "13.0 cuGreenCtxGetId"}),
        ("theirs.cuda", "cuInit cuCtxCreate", {"driver": "3.2 cuCtxCreate"}),
        ("torch", "uint4 cudaDeviceProp CU_LAUNCH_ATTRIBUTE_PRIORITY", {}),
        ("cuda_ctypes", "Device", {"driver": "11.8 Device"}),
        ("cuda_ctypes", "Device(0).compile", {"driver": "11.8 Device", "nvrtc": "11.7? compile"}),
    ],
)
def test_the_newest_call_decides(needs, module, names, expected):
    calls = "".join(f"m.{name}()\n" for name in names.split())
    report = needs(f"import {module} as m\n{calls}", "--json")
    found = {
        each["name"]: " ".join(
            [each["version"] + "?" * each["or_older"], *(r["name"] for r in each["decided_by"])]
        )
        for each in report["libraries"]
    }
    assert (found, report["not_followed"], report["format_version"]) == (expected, [], 1)


def test_the_text_names_the_calls_and_their_places(needs):
    printed = needs("from cuda_ctypes.cu13 import driver\ndriver.cuInit(0)\ndriver.cuCtxCreate()")
    assert (
        printed
        == "the CUDA driver: 12.5 or later\n  cuCtxCreate (calls cuCtxCreate_v4): main.py:3\n"
    )
    assert "No call" in needs("import os")


@pytest.mark.parametrize(
    ("code", "is_optional"),
    [
        ("if d.available('NEW'): d.NEW()", True),
        ("x = d.NEW() if y and d.available('NEW') else 0", True),
        ("d.available('NEW') and d.NEW()", True),
        ("def f():\n if not d.available('NEW'): return\n d.NEW()", True),
        ("try: d.NEW()\nexcept (OSError, c.FunctionNotAvailableError): pass", True),
        ("from cuda_ctypes.driver import NEW\nif d.available('NEW'): NEW()", True),
        ("if d.available('cuInit'): d.NEW()", False),
        ("if y or d.available('NEW'): d.NEW()", False),
        ("if d.available('NEW'): pass\nelse: d.NEW()", False),
        ("if not d.available('NEW'): raise SystemExit\nd.NEW()", False),
        ("if d.available('NEW'): d.NEW()\nd.NEW()", False),
        ("if hasattr(d, 'NEW'): d.NEW()", False),
        ("if d.available('NEW'): d.NEW()\nelse: sys.exit(1)", False),
        ("def f():\n if not d.available('NEW'): exit(1); return\n d.NEW()", False),
        ("try: d.NEW()\nexcept AttributeError: pass", False),
        *(
            (f"def die(): sys.exit()\ntry: d.NEW()\nexcept FunctionNotAvailableError: {end}", False)
            for end in ("raise", "sys.exit(1)", "os._exit(1)", "parser.error('old')", "die()")
        ),
    ],
)
def test_a_call_that_the_code_can_do_without_does_not_decide(needs, code, is_optional):
    code = f"from cuda_ctypes import driver as d\nd.cuInit(0)\n{code}"
    [driver] = needs(code.replace("NEW", "cuFuncGetName"), "--json")["libraries"]
    assert (driver["version"], len(driver["optional"])) == (
        ("2.0", 1) if is_optional else ("12.3", 0)
    )


@pytest.mark.parametrize(
    ("code", "is_optional"),
    [
        ("lib.NEW()", False),
        ("getattr(lib, 'NEW')()", False),
        ("try: lib['NEW']\nexcept AttributeError: quit()", False),
        ("try: lib['NEW']\nexcept AttributeError: pass", True),
        ("if hasattr(lib, 'NEW'): lib.NEW()", True),
        ("call = getattr(lib, 'NEW', None)", True),
    ],
)
def test_a_cdll_lacks_the_attribute_of_a_missing_function(needs, code, is_optional):
    code = f"lib = CDLL('libcuda.so.1')\nlib.cuInit(0)\n{code}"
    [driver] = needs(code.replace("NEW", "cuFuncGetName"), "--json")["libraries"]
    assert driver["version"] == ("2.0" if is_optional else "12.3")


@pytest.mark.parametrize(("pin", "version"), [("cu12", "3.2"), ("cu13", "12.5")])
def test_the_pin_may_be_imported_in_another_file(bindgen, tmp_path, pin, version):
    (tmp_path / "compat.py").write_text(f"import cuda_ctypes\nd = cuda_ctypes.{pin}.driver")
    (tmp_path / "main.py").write_text("from compat import d\nd.cuCtxCreate()")
    assert bindgen("needs", tmp_path).out.startswith(f"the CUDA driver: {version} or later")


@pytest.mark.parametrize("pins", ["_pins.py", "_pins/__init__.py"])
def test_a_renamed_copy_of_ours_gives_the_pin_and_is_not_read(bindgen, tmp_path, pins):
    copy = tmp_path / "vendor/gpu"
    for name in ("cu11/__init__.py", pins):
        (copy / name).parent.mkdir(parents=True, exist_ok=True)
        (copy / name).write_bytes((ROOT / "cuda_ctypes/cu11/__init__.py").read_bytes())
    (copy / "__init__.py").write_text("driver.cuGreenCtxGetId()")
    (tmp_path / "main.py").write_text("from vendor.gpu.cu13 import driver\ndriver.cuCtxCreate()")
    assert bindgen("needs", tmp_path).out.startswith("the CUDA driver: 12.5 or later")


def test_a_copy_of_pynvml_is_not_the_program(bindgen, tmp_path):
    text = "\ndef _nvmlGetFunctionPointer(name): ...\nNAMES = ['nvmlDeviceGetTemperatureV']"
    (tmp_path / "pynvml.py").write_text(text)
    (tmp_path / "main.py").write_text("from pynvml import *\nnvmlInit()")
    assert bindgen("needs", tmp_path).out.startswith("NVML: 11.7 or later")


def test_progress_is_shown_only_on_a_terminal(bindgen, tmp_path, monkeypatch):
    (tmp_path / "main.py").touch()
    assert bindgen("needs", tmp_path).err == ""
    monkeypatch.setattr(type(sys.stderr), "isatty", lambda _: True)
    assert "1 of 1 files" in bindgen("needs", tmp_path).err


def test_majors_constants_and_doubts(needs):
    code = """from cuda_ctypes import runtime as r
r.cudaFuncGetName(), r.cudaErrorInvalidValue, r.cudaDevAttrGpuPciDeviceId
r.cudaSetDoubleForHost()
r.cudaMisspelt()"""
    report = needs(code, "--json")
    runtime = report["libraries"][1]
    assert (runtime["version"], runtime["majors"]) == ("12.3", [12])
    assert [each["name"] for each in runtime["newer_constants"]] == ["cudaDevAttrGpuPciDeviceId"]
    assert [gap["reason"] for gap in report["not_followed"]] == [
        "cudaMisspelt is not in the bindings"
    ]
    both = "import cuda_ctypes.runtime as r\nr.cudaFuncGetName(), r.cudaBindTexture()"
    assert "no one major has all" in needs(both)


def test_generated_bindings_tell_their_own_symbols(needs, bindgen, tmp_path):
    (tmp_path / "cuda.h").write_text(
        "#define CUDA_VERSION 14020\n#define cuCtxCreate cuCtxCreate_v9\nint cuCtxCreate(void);"
    )
    assert bindgen("generate", "--include", tmp_path, "-o", "mine.py").status == 0
    assert "14.2 or later (an older one may do)" in needs("import mine\nmine.cuCtxCreate()")


def test_the_history_reaches_the_newest_pin_of_every_library():
    dated = [api.name for api in all_described() if api.shipped and not api.headers.wheel_version]
    assert {name: [*ADDED[name]][-1] for name in ADDED} == dict.fromkeys(dated, NEWEST)


def dated_up_to(module, release):
    [catalog] = catalogs(ROOT / "cuda_ctypes" / module)
    dates = {name: as_numbers(date_of(name, catalog).version) for name in catalog.functions}
    return {name for name in dates if dates[name] <= as_numbers(release)}, set(dates)


@pytest.mark.slow
@pytest.mark.parametrize("release", ["12.9", "13.2"])
def test_a_real_driver_has_all_that_is_dated_to_it(release):
    library = ctypes.CDLL(str(nvidia.libcuda(release)))
    lacking = {n for n in dated_up_to("cu13/driver.py", release)[0] if not hasattr(library, n)}
    assert lacking == {"cuEventCreateFromEGLSync"}  # which these x86-64 drivers do not export


@pytest.mark.parametrize(
    "release",
    ["12.9", *(pytest.param(r, marks=pytest.mark.slow) for r in ("12.0", "12.3", "12.6"))],
)
def test_a_real_runtime_has_just_what_is_dated_to_it(release):
    command = [program("nm"), "-D", "--defined-only", nvidia.libcudart(release)]
    listing = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    exports = {line.split()[-1].partition("@")[0] for line in listing.splitlines()}
    old_enough, everything = dated_up_to("cu12/runtime.py", release)
    assert old_enough == everything & exports
