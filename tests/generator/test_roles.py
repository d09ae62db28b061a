"""The rules on functions that no table knows, and a second opinion on those that we ship."""

import ctypes
import importlib
import inspect
import json
from pathlib import Path

import pytest
from cuda_bindgen.model import roles as kinds

from tests.support import nvidia
from tests.support.building import import_path, python

from .shipped_plans import APIS, PINS, shipped_plans

TYPES = """
#include <stddef.h>
typedef enum { X_SUCCESS, X_FAILURE } xResult;
typedef struct xThing_st *xThing;
typedef struct { int a; } xInfo;
typedef struct { unsigned version; } xVersioned;
"""


@pytest.fixture
def by_conventions(bindgen, tmp_path):
    """As `generate`, for a library whose description vouches for its names."""

    def run(text, *options):
        (tmp_path / "sample.h").write_text(text)
        description = 'conventions = true\nheaders.files = ["sample.h"]\nlibrary.files = ["x.so"]'
        (tmp_path / "x.toml").write_text(description)
        source = ["--api", tmp_path / "x.toml", "--include", tmp_path]
        return bindgen("generate", *source, "-o", tmp_path / "out.py", *options)

    return run


@pytest.mark.parametrize(
    ("prototype", "parameters", "pointers"),
    [
        ("xThingCreate(xThing *thing, unsigned flags)", "flags", "thing"),
        ("xThingGetInfo(xThing thing, xInfo *info)", "thing", "info"),
        ("xThingGetName(xThing thing, char *name, int length)", "thing", "name"),
        ("xThingSetInfo(xThing thing, xInfo *info)", "thing info", "info"),
        (
            "xJoin(const xThing *things, int numThings, const char *from)",
            "things from_",
            "things, from",
        ),
        ("xThingPoke(xThing thing, int *value_out)", "thing", "value_out"),
        ("xGetColor(float *color)", "", "color"),
    ],
)
def test_names_give_roles_only_where_a_description_vouches_for_them(
    generate, by_conventions, tmp_path, prototype, parameters, pointers
):
    header, name = f"{TYPES} xResult {prototype};", prototype.partition("(")[0]
    assert generate(header, "--checked", "-v").err.endswith(f"{name}: {pointers}\n")
    assert "As in C" not in by_conventions(header, "--checked").err
    function = getattr(import_path(tmp_path / "out.py"), name)
    assert list(inspect.signature(function).parameters) == parameters.split()


def test_without_a_description_only_a_text_with_no_number_beside_it_is_sure(generate):
    header = "int xOpen(const char *path); int xWrite(const char *data, int n);"
    assert generate(header, "--checked", "-v").err.endswith("sample.h:1: xWrite: data\n")
    assert "xOpen" not in generate(header, "--checked").err


@pytest.mark.parametrize(
    ("declaration", "doubtful"),
    [
        ("xResult xGetThings(xThing *things)", "things"),
        ("xResult xGetAll(xThing *thing, unsigned count)", "thing"),
        ("xResult xGetAll(unsigned *count, xInfo *info)", "count, info"),
        ("xResult xGetData(int *data, size_t dataSize)", "data"),
        ("/** \\param place - Array to fill */\nxResult xGetPlace(xInfo *place)", "place"),
        ("xResult xSetColor(float *color)", "color"),
        ("xResult xExchange(int *mode)", "mode"),
        ("xResult xGetState(xVersioned *state)", "state"),
        ("xResult xCreate(const xInfo *info, unsigned numLayers)", "info"),
        ("xResult xGetLog(char *log, size_t size)", "log"),
        ("xResult xGetLog(void *log, size_t *size)", "log, size"),
        ("/** @param[in,out] cursor */\nxResult xGetNext(int *cursor)", "cursor"),
        ("xResult xRead(void *buffer, size_t size)", "buffer"),
        ("xResult xGetAffinity(unsigned cpuSetSize, unsigned long *cpuSet)", "cpuSet"),
        ("xResult xAdd(const char *code, size_t codeSize)", "code"),
    ],
)
def test_a_doubtful_parameter_is_listed_and_never_guessed(by_conventions, declaration, doubtful):
    done = by_conventions(f"{TYPES}\n{declaration};", "--checked")
    assert done.status == 0
    [line] = [line for line in done.err.splitlines() if line.startswith("As in C sample.h:")]
    assert line.endswith(f": {doubtful}")


def test_a_function_that_differs_between_platforms_stays_raw(generate, tmp_path):
    native = "#ifdef _WIN32\ntypedef void *xFile;\n#else\ntypedef int xFile;\n#endif"
    done = generate(f"{TYPES}\n{native}\nxResult xGetFile(xFile *file);", "--checked", "-v")
    assert "xGetFile: the whole function, which differs between platforms" in done.err
    assert import_path(tmp_path / "out.py").xGetFile.argtypes == (ctypes.POINTER(ctypes.c_int),)


def test_a_doubtful_parameter_takes_what_the_raw_function_takes(bind):
    code = (
        "xResult xGetAll(int *values, unsigned count) { values[count - 1] = 7; return count > 2; }"
    )
    module = bind(f"{TYPES} xResult xGetAll(int *values, unsigned count);", code, "--checked")
    values = (ctypes.c_int * 3)()
    assert module.xGetAll(values, 2) is None
    assert values[:] == [0, 7, 0]
    with pytest.raises(module.CudaError, match="X_FAILURE"):
        module.xGetAll(values, 3)
    with pytest.raises(TypeError, match=r"xGetAll\(values\) is as in C"):
        module.xGetAll([0, 0], 2)


# Where cuda-bindings differs, with what NVIDIA's documentation of the function settles.
_CALLER_ALLOCATES = "an output, for which cuda-bindings has the caller bring the memory"
_UNDOCUMENTED = "an output; cuda-bindings returns it too, but its docstring leaves it out"
SETTLED = {
    **dict.fromkeys(
        ["MemGetLocationInfo", "LogsDumpToMemory", "GraphInstantiate"], _CALLER_ALLOCATES
    ),
    **dict.fromkeys(
        ["GetPTX", "GetCUBIN", "GetLTOIR", "GetOptiXIR", "GetTileIR"], _CALLER_ALLOCATES
    ),
    **dict.fromkeys(["GetNVVM", "GetProgramLog"], _CALLER_ALLOCATES),
    **dict.fromkeys(["MemPoolGetAccess", "GetExportTable"], _UNDOCUMENTED),
    "GraphicsResourceGetMappedPointer": _UNDOCUMENTED,
    "GraphicsResourceGetMappedEglFrame": "an output, after a gap in CUDA 11's docstring",
    "EGLStreamConsumerAcquireFrame": _CALLER_ALLOCATES,
}
_OUTPUTS = (kinds.Output, kinds.OutArray, kinds.OutText, kinds.Borrowed, kinds.InOut)
_RENAMED = {"typename": "type", "numbytes": "bytes", "pformat": "format", "length": "len"}


@pytest.mark.slow
@pytest.mark.parametrize("api", APIS)
@pytest.mark.parametrize("pin", PINS)
def test_cuda_bindings_has_the_same_inputs_and_outputs(pin, api):
    peer = nvidia.wheels(f"cuda-bindings=={PINS[pin]}.*", "cuda-pathfinder")
    script = (Path(__file__).parent / "peer_signatures.py").read_text()
    theirs = json.loads(python(script, "-S", PYTHONPATH=peer, API=api))
    bindings, plans = shipped_plans(pin, api)
    header, module = bindings.header, importlib.import_module(f"cuda_ctypes.{pin}.checked.{api}")
    assert [name for name in theirs if not hasattr(module, name)] == []
    shared = {name: plans[header.follow(name).name].roles for name in theirs if header.follow(name)}
    assert len(shared) > 0.85 * len(plans)
    differing = []
    for name, roles in shared.items():
        counts = {key for key, role in roles.items() if isinstance(role, kinds.Supplied)}
        inputs, outputs = (
            {key if key in roles else _RENAMED.get(key, key.rstrip("_")) for key in keys} - counts
            for keys in theirs[name]
        )
        parameters = inspect.signature(getattr(module, name)).parameters.values()
        our_inputs = {p.name.rstrip("_") for p in parameters if p.kind != p.KEYWORD_ONLY}
        our_outputs = [
            role
            for role in roles.values()
            if isinstance(role, _OUTPUTS)
            or (isinstance(role, kinds.Attribute) and not role.is_input)
        ]
        # Their docstrings name some outputs differently, but with equal inputs a count will do.
        if (our_inputs - counts, len(our_outputs)) != (inputs, len(outputs)):
            differing.append(name)
    assert [name for name in differing if not name.endswith(tuple(SETTLED))] == []
