"""`--api`: a user's own description, and ours of the libraries that are not shipped."""

import ctypes
import re
import textwrap
import tomllib
from array import array
from dataclasses import fields

import pytest
from cuda_bindgen.apis import described
from cuda_bindgen.apis.decoding import decode
from cuda_bindgen.headers.locating import locate_described
from cuda_bindgen.model.description import Api, Headers, Library, Status
from cuda_bindgen.model.roles import Returns, Role
from cuda_bindgen.parse import read_api

from cuda_ctypes import driver
from tests.support import nvidia
from tests.support.building import ROOT, import_path, python, shared_library
from tests.support.needs import program

from .recorder import Recorder

HEADER = """
#include <stddef.h>
#define MINE_MAJOR 2
typedef enum { FINE, BUSY, BROKEN } mineStatus;
typedef struct CUstream_st *mineStream;
#ifdef MINE_EXTRA
mineStatus mineSquares(int *squares, size_t count);
#endif
mineStatus mineAnswer(mineStatus status, mineStream stream, mineStream *same);
"""
CODE = """
mineStatus mineSquares(int *to, size_t n) { while (n--) to[n] = n * n; return 0; }
mineStatus mineAnswer(mineStatus s, mineStream in, mineStream *out) { *out = in; return s; }
"""
DESCRIPTION = """
[headers]
files = ["mine.h"]
defines = ["MINE_EXTRA"]
version_macro = "MINE_MAJOR"
version_unit = 1
[library]
files = ["libmine.so.{}"]
[status]
type = "mineStatus"
no_failure = ["BUSY"]
[roles]
mineSquares.squares = { is = "out_array", count = "count" }
mineAnswer.same = "output"
"""


@pytest.fixture
def describe(bindgen, tmp_path):
    def run(description=DESCRIPTION, encoding="utf-8"):
        (tmp_path / "include").mkdir(exist_ok=True)
        (tmp_path / "include" / "mine.h").write_text(HEADER)
        (tmp_path / "mine.toml").write_text(description, encoding=encoding)
        return bindgen("generate", "--api", tmp_path / "mine.toml", "-o", tmp_path / "out")

    return run


@pytest.fixture(autouse=True)
def _toolkit(tmp_path, monkeypatch):
    monkeypatch.setenv("CUDA_HOME", str(tmp_path))


def test_a_users_description(describe, bindgen, tmp_path):
    shared_library(tmp_path / "lib" / "libmine.so.2", HEADER + CODE)
    done = describe(DESCRIPTION.replace("\n", "\r\n"), "utf-8-sig")
    assert (done.status, done.err) == (0, "")
    judge = ["--api", tmp_path / "mine.toml", "--cc", program("gcc")]
    assert bindgen("verify", tmp_path / "out", *judge).status == 0
    mine = import_path(tmp_path / "out", "checked")
    assert mine.mineSquares(4) == [0, 1, 4, 9]
    assert mine.mineAnswer(mine.BUSY, 7) == mine.mineStream(7)
    assert mine.check(mine.BUSY) is None
    with pytest.raises(mine.CudaError, match="mineAnswer failed: BROKEN"):
        mine.mineAnswer(mine.BROKEN, None)


def test_a_generated_package_takes_our_handles_and_the_reverse(describe, tmp_path):
    shared_library(tmp_path / "lib" / "libmine.so.2", HEADER + CODE)
    describe()
    checked = import_path(tmp_path / "out", "checked")
    ours, same = driver.CUstream(2**40), driver.CUstream()
    theirs = checked.mineAnswer(0, ours)
    assert type(theirs) is not driver.CUstream
    assert theirs == ours == driver.CUlaunchConfig(hStream=theirs).hStream
    assert checked._api.value("mineAnswer")(0, ours, ctypes.byref(same)) == 0
    assert same == ours
    assert driver.CUstream.from_param(theirs) is not None
    with pytest.raises(TypeError, match="mineStream"):
        checked.mineAnswer(0, driver.CUevent(1))


@pytest.mark.parametrize("files", ["libmine.so.{}", "libmine.so.2"])
@pytest.mark.parametrize("other", ["libmine.so.3", "libmine-0a1b2c3d.so.3", "libmine.so.20.1"])
def test_another_major_is_never_bound_even_if_it_is_loaded(describe, tmp_path, files, other):
    wrong = shared_library(tmp_path / "other" / other, "int mineSquares() { return 2; }")
    describe(DESCRIPTION.replace("libmine.so.{}", files))
    code = f"""
import ctypes, out.checked
kept = ctypes.CDLL({str(wrong)!r})
try:
    print(out.checked.mineSquares(2))
except out.LibraryNotFoundError as error:
    print(error)
"""
    assert "but these bindings need" in python(code, cwd=tmp_path).splitlines()[0]
    shared_library(tmp_path / "lib" / "libmine.so.2", HEADER + CODE)
    assert python(code, cwd=tmp_path, CUDA_HOME=tmp_path) == "[0, 1]"


@pytest.mark.parametrize(
    ("right", "wrong", "status", "message"),
    [
        ("[roles]", "[roles", 2, "mine.toml: Expected ']'"),
        ("defines", "define", 2, "headers.define is unknown; there are files, "),
        ('["libmine.so.{}"]', '"libmine.so"', 2, "library.files must be a list"),
        ('files = ["mine.h"]', "", 2, "headers.files is missing"),
        ('"output"', '"out"', 2, "roles.mineAnswer.same must be one of the roles value, "),
        ('count = "count"', "length = \"open('x').read()\"", 2, "may hold only names"),
        ('count = "count"', 'length = "count\\nimport os"', 2, "is not an expression"),
        ('count = "count"', 'length = "exit(1)"', 0, "mineSquares: squares"),
        ('count = "count"', 'count = "number"', 0, "mineSquares: squares"),
        (', count = "count"', "", 0, "mineSquares: squares"),
        ("mineAnswer.same", "mineAnswer.sane", 0, "Unused mine.toml: mineAnswer: sane"),
        ('"mineStatus"', '"mineState"', 2, "does not declare the status type mineState"),
        ('"mine.h"', '"absent.h"', 2, "absent.h is not beside an installed library"),
    ],
)
def test_a_mistake_in_a_description_is_named(describe, right, wrong, status, message):
    done = describe(DESCRIPTION.replace(right, wrong))
    assert done.status == status
    assert message in done.err


def test_an_unknown_name_gets_the_known_ones(bindgen, tmp_path):
    assert "cublas, cublaslt, " in bindgen("generate", "--api", "blas", "-o", tmp_path / "x").err


@pytest.fixture
def installed(bindgen, tmp_path, monkeypatch):
    """Generates a library's package from the header beside it, as a user with its wheel would."""

    def run(name):
        for needed in (*described(name).headers.needs, name):
            monkeypatch.syspath_prepend(nvidia.library_wheel(needed))
        done = bindgen("generate", "--api", name, "-o", tmp_path / name)
        assert done.status == 0, done.err
        assert [
            line for line in done.err.splitlines() if "As in C" in line and "Xt" not in line
        ] == []
        return import_path(tmp_path / name, "checked")

    return run


@pytest.mark.slow
@pytest.mark.parametrize("name", ["cublas", "cublaslt", "cufft", "curand", "cusparse", "cusolver"])
def test_gcc_agrees_with_a_described_library_and_a_failure_raises(
    installed, bindgen, tmp_path, name
):
    installed(name)
    judge = ["--include", nvidia.crt_include(), "--cc", program("gcc")]
    done = bindgen("verify", tmp_path / name, *judge)
    assert done.status == 0, done.out + done.err
    library = described(name).library
    needed = ["nvjitlink", "cublaslt", "cublas", "cusparse"] if name.startswith("cus") else []
    code = f"""
import ctypes
kept = [ctypes.CDLL(path) for path in {[str(nvidia.library(each)) for each in needed]}]
from {name} import CudaError, checked
print(checked.{library.version_function}(0))
try:
    checked.{library.version_function}(99)
except CudaError as error:
    print(error.name)
"""
    major, status = python(code, cwd=tmp_path, PYTHONPATH=nvidia.library_wheel(name)).split()
    assert nvidia.library(name).name.endswith(f".so.{major}")
    assert status.startswith(name.upper().removesuffix("LT"))


@pytest.mark.slow
def test_curands_host_generator_draws_numbers(installed):
    curand, drawn = installed("curand"), []
    for _ in range(2):
        generator = curand.curandCreateGeneratorHost(curand.CURAND_RNG_PSEUDO_XORWOW)
        curand.curandSetPseudoRandomGeneratorSeed(generator, 7)
        drawn.append(array("f", bytes(4004)))
        curand.curandGenerateUniform(generator, drawn[-1], 1000)
        with pytest.raises(ValueError, match="has 4004 bytes, and the call needs 8000"):
            curand.curandGenerateUniformDouble(generator, bytearray(4004), 1000)
        curand.curandDestroyGenerator(generator)
    assert drawn[0] == drawn[1]
    assert (round(sum(drawn[0]) / 1000, 1), drawn[0][-1]) == (0.5, 0)
    with pytest.raises(ValueError, match="destroyed already"):
        curand.curandDestroyGenerator(generator)


class Buffer:
    """What the checked calls see of one."""

    ptr, nbytes = 2**40, 64


@pytest.mark.slow
def test_blas_takes_buffers_and_numbers(installed, tmp_path, monkeypatch):
    cublas = installed("cublas")
    found = locate_described(described("cublas"), None, [])
    recorder = Recorder(tmp_path / "libcublas.so.13", read_api(found, quick=True).header, found)
    monkeypatch.setenv("CUDA_CTYPES_CUBLAS", str(tmp_path / "libcublas.so.13"))
    seen, mode = [], bytearray(4)

    def respond(symbol, arguments, _):
        if symbol == "cublasGetPointerMode_v2":
            arguments[1].write(bytes(mode))
        elif symbol == "cublasSdot_v2":
            arguments[-1].write(array("f", [1.5]).tobytes())
        elif symbol != "cublasGetProperty":
            alpha, x = arguments[6:8] if symbol == "cublasGemmEx" else arguments[2:4]
            seen[:] = alpha.number if mode[0] else ctypes.string_at(alpha.number, 16), x.number

    def alpha_arrives(code, *numbers):
        return seen[0].startswith(array(code, numbers).tobytes()) and not recorder.failures

    recorder.respond = respond
    cublas.cublasSscal(1, 4, 2, Buffer(), 1)
    assert alpha_arrives("f", 2) and seen[1] == Buffer.ptr
    cublas.cublasZscal(1, 4, 1 + 2j, ctypes.c_void_p(8), 1)
    assert alpha_arrives("d", 1, 2) and seen[1] == 8
    for compute, code in (("32F", "f"), ("64F", "d"), ("32I", "i")):
        kind = getattr(cublas, f"CUBLAS_COMPUTE_{compute}")
        cublas.cublasGemmEx(1, 0, 0, 1, 1, 1, 3, 8, 0, 1, 8, 0, 1, 0, 8, 0, 1, kind, -1)
        assert alpha_arrives(code, 3)
    assert cublas.cublasSdot(1, 4, 8, 1, 8, 1) == 1.5
    for alpha, x, error in [
        (Buffer(), 8, TypeError),
        (1j, 8, TypeError),
        (1e39, 8, OverflowError),
        (ctypes.c_short(), 8, TypeError),
        (bytearray(2), 8, ValueError),
        (1, bytearray(16), TypeError),
    ]:
        with pytest.raises(error, match="cublasSscal"):
            cublas.cublasSscal(1, 4, alpha, x, 1)
    mode[0] = cublas.CUBLAS_POINTER_MODE_DEVICE
    cublas.cublasSscal(1, 4, Buffer(), 8, 1)
    assert seen[0] == Buffer.ptr
    with pytest.raises(TypeError, match="pointer mode is the device's"):
        cublas.cublasSscal(1, 4, 2.0, 8, 1)


@pytest.mark.slow
def test_a_descriptor_of_cublaslt_knows_the_type_of_alpha(installed, tmp_path):
    installed("cublaslt")
    code = """
        from cublaslt import checked as lt
        seen = []
        lt._call_cublasLtMatmul = lambda handle, operation, alpha, *_: seen.append(bytes(alpha))
        operation = lt.cublasLtMatmulDescCreate(lt.CUBLAS_COMPUTE_64F, lt.CUDA_R_64F)
        lt.cublasLtMatmul(0, operation, 2.5, 0, None, 0, None, 0, 0, None, 0, None, None, 0, 0, 0)
        lt.cublasLtMatmulDescDestroy(operation)
        print(memoryview(seen[0]).cast("d")[0])
    """
    wheel = nvidia.library_wheel("cublaslt")
    assert python(textwrap.dedent(code), cwd=tmp_path, PYTHONPATH=wheel) == "2.5"


@pytest.mark.slow
def test_without_a_description_the_status_is_that_of_the_headers_own_functions(bindgen, tmp_path):
    folders = [*map(nvidia.library_wheel, ["cusolver", "cublas"]), nvidia.include("13.5")]
    source = [
        *(word for each in folders for word in ("--include", each)),
        "--header",
        "cusolverDn.h",
    ]
    done = bindgen("generate", *source, "--library", "x.so", "-o", tmp_path / "out.py")
    assert "--api cusolver" in done.err
    module = import_path(tmp_path / "out.py")
    assert "cublasSgemm" not in dir(module)
    with pytest.raises(module.CudaError, match="CUSOLVER_STATUS_NOT_INITIALIZED"):
        module.check(1)


def test_the_manual_names_every_key_role_and_option():
    manual = (ROOT / "docs/descriptions.md").read_text()
    kinds = [Api, Headers, Library, Status, Returns, *Role.__subclasses__()]
    keys = {each.name for kind in kinds for each in fields(kind)} - {"name", "source", "opened"}
    assert {key for key in keys if not re.search(rf"`\[?{key}\b", manual)} == set()


def test_the_manual_explains_each_option_of_each_role_with_an_example():
    text = (ROOT / "docs/descriptions.md").read_text().partition("\n## Roles\n")[2]
    blocks = [tomllib.loads(each) for each in re.findall(r"```toml\n(.*?)```", text, re.DOTALL)]
    shown, explained, role = set(), set(), ""
    for block in blocks:
        roles = {name: entry for name, entry in block.items() if name != "tables"}
        least = {"title": "", "headers": {"files": []}, "library": {"files": []}}
        api = decode(Api, {**least, "roles": roles, "tables": block.get("tables", {})}, name="")
        for each in (each for entry in api.roles.values() for each in entry.values()):
            shown |= {(type(each), key) for key, value in vars(each).items() if value}
    for first, option in re.findall(r"^\| (?:`(\w+)` )?\| (?:`(\w+)` )?\| \w", text, re.MULTILINE):
        role = first.replace("_", "") or role
        explained.add((role, option))
    options = {(kind, each.name) for kind in Role.__subclasses__() for each in fields(kind)}
    assert options - shown == set()
    assert {(kind.__name__.lower(), name) for kind, name in options} - explained == set()
