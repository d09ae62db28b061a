"""Which arrays the calls of generated bindings take, and for how long they keep them."""

import ctypes
import gc
import weakref
from array import array

import pytest
from cuda_bindgen.cli import main

from tests.cuda_ctypes.test_arrays_in_calls import ADDRESS, Array, Tensor
from tests.support import nvidia
from tests.support.building import import_path, shared_library

HEADER = """
typedef enum { ONE } Kind;
typedef struct __attribute__((aligned(8))) { float x, y; } Complex;
typedef struct { int a; char b; } Mixed;
void floats(float *x); void ints(const int *x); void pixels(unsigned char *x); void chars(char *x);
void anything(void *x); void complexes(Complex *x); void mixed(Mixed *x); void kinds(Kind *x);
void pointers(float **x);
"""
TYPESTRS = ["|b1", "|i1", "|u1", "<i4", "<u4", "<u8", "<f2", "<f4", ">f4", "<f8", "<c8"]
TAKEN = {
    "floats": ["<f4"],
    "ints": ["<i4"],
    "pixels": ["|b1", "|u1"],
    "complexes": ["<f4", "<c8"],
    "kinds": ["<i4", "<u4"],
    "pointers": ["<u8"],
    **dict.fromkeys(["chars", "anything", "mixed"], TYPESTRS),
}


def generated(folder, *options):
    assert main(["generate", *map(str, options), "-o", str(folder / "out")]) == 0
    return import_path(folder / "out", "checked")


@pytest.fixture(scope="module")
def typed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("typed")
    (folder / "typed.h").write_text(HEADER)
    library = shared_library(folder / "typed.so", HEADER.replace("x);", "x) {}"))
    (folder / "typed.toml").write_text(f"""
        headers.files = ["typed.h"]
        library.files = ["{library}"]
        roles."*".x = {{ is = "memory", anywhere = true }}
    """)
    return generated(folder, "--api", folder / "typed.toml", "--include", folder)


def takes(function, value):
    try:
        function(value)
    except TypeError as error:
        assert "or plain bytes, not of" in str(error)
        return False
    return True


@pytest.mark.parametrize("name", TAKEN)
def test_a_pointer_takes_its_element_type_on_either_side(typed, name):
    numpy, function = pytest.importorskip("numpy"), getattr(typed, name)
    for make in (lambda each: Array(typestr=each), lambda each: numpy.zeros(4, each)):
        assert [each for each in TYPESTRS if takes(function, make(each))] == TAKEN[name]
    for plain in (bytearray(16), ctypes.create_string_buffer(16), ctypes.c_void_p(8), 8, None):
        function(plain)


def test_ctypes_objects_and_tensors_have_element_types_too(typed):
    for form in (lambda each: each, ctypes.byref, ctypes.pointer):
        kinds = (ctypes.c_float, ctypes.c_double, typed.Mixed)
        assert [takes(typed.floats, form(kind())) for kind in kinds] == [True, False, False]
    assert takes(typed.complexes, (typed.Complex * 2)())
    assert (takes(typed.floats, Tensor()), takes(typed.ints, Tensor())) == (True, False)
    with pytest.raises(ValueError, match="aligned to 8"):
        typed.complexes(Array(address=ADDRESS + 4))


def on_a_fake(folder, name, functions, monkeypatch):
    """The bindings of NVIDIA's header, on a library that has these bodies and no others."""
    include = next(nvidia.library_wheel(name).glob("nvidia/*/include"))
    names = [each.partition("(")[0] for each in functions]
    only = [word for each in names for word in ("--only", each)]
    module = generated(folder, "--api", name, "--include", include, *only)
    version = getattr(module, f"_{name}").major
    code = "".join(f"int {each}\n" for each in functions)
    path = shared_library(folder / f"lib{name}.so.{version}", code)
    monkeypatch.setenv(f"CUDA_CTYPES_{name.upper()}", str(path))
    return module


@pytest.mark.slow
def test_blas_needs_exactly_the_items_that_its_loops_reach(tmp_path, monkeypatch):
    names = ["Saxpy_v2", "Dnrm2_v2_64", "Sgemv_v2", "Sgemm_v2", "GemmEx", "SgemmStridedBatched"]
    bodies = [f"cublas{name}() {{ return 0; }}" for name in (*names, "GetPointerMode_v2")]
    blas = on_a_fake(tmp_path, "cublas", bodies, monkeypatch)

    def reach(rows, columns, ld, transposed=False):
        rows, columns = (columns, rows) if transposed else (rows, columns)
        return 1 + max(i + j * ld for i in range(rows) for j in range(columns))

    def require_exactly(call, *lengths, typestr="<f4"):
        call(*(Array((n,), typestr) for n in lengths))
        for short in range(len(lengths)):
            with pytest.raises(ValueError, match="the call needs"):
                call(*(Array((n - (i == short),), typestr) for i, n in enumerate(lengths)))

    require_exactly(lambda x, y: blas.cublasSaxpy(1, 5, 2.0, x, 3, y, -2), 13, 9)
    require_exactly(lambda x: blas.cublasDnrm2_v2_64(1, 5, x, 2), 9, typestr="<f8")
    blas.cublasSaxpy(1, 0, 2.0, Array((0,)), 3, Array((0,)), 1)
    m, n, k, f32, compute = 2, 3, 5, blas.CUDA_R_32F, blas.CUBLAS_COMPUTE_32F
    for ta, tb in [(0, 0), (0, 1), (1, 0), (2, 2)]:
        sizes = reach(m, k, 7, ta), reach(k, n, 8, tb), reach(m, n, 9)
        start = 1, ta, tb, m, n, k, 1.0
        require_exactly(
            lambda a, b, c, s=start: blas.cublasSgemm(*s, a, 7, b, 8, 0.0, c, 9), *sizes
        )
        require_exactly(
            lambda a, b, c, s=start: blas.cublasGemmEx(
                *s, a, f32, 7, b, f32, 8, 0.0, c, f32, 9, compute, 0
            ),
            *sizes,
        )
        require_exactly(
            lambda a, b, c, s=start: blas.cublasSgemmStridedBatched(
                *s, a, 7, 100, b, 8, 0, 0.0, c, 9, 50, 3
            ),
            *(size + more for size, more in zip(sizes, (200, 0, 100), strict=True)),
        )
        require_exactly(
            lambda a, x, y, t=ta: blas.cublasSgemv(1, t, m, n, 1.0, a, 7, x, 1, 0.0, y, 1),
            reach(m, n, 7),
            *((m, n) if ta else (n, m)),
        )
    blas.cublasSgemm(1, 0, 0, 2, 2, 2, 1.0, Tensor((1, 2)), 2, Tensor(), 2, 0.0, Array(), 2)
    for alpha, a in [(1.0, Array((64,), "|i1")), (ctypes.c_double(1), Array())]:
        with pytest.raises(TypeError, match="array of float32"):
            blas.cublasSgemm(1, 0, 0, 2, 2, 2, alpha, a, 2, Array(), 2, 0.0, Array(), 2)


@pytest.mark.slow
def test_a_descriptor_of_cusparse_keeps_its_arrays(tmp_path, monkeypatch):
    making = "(long *made) { static long count; *made = 8 * ++count; return 0; }"
    bodies = [f"cusparseCreate{name}{making}" for name in ("DnVec", "Csr")]
    others = ("DnVecSetValues", "DestroyDnVec", "DestroySpMat")
    bodies += [f"cusparse{name}() {{ return 0; }}" for name in others]
    sparse, alive = on_a_fake(tmp_path, "cusparse", bodies, monkeypatch), weakref.WeakSet()

    def new():
        alive.add(made := Array())
        return made

    def count():
        gc.collect()
        return len(alive)

    vector = sparse.cusparseCreateDnVec(4, new(), sparse.CUDA_R_32F)
    matrix = sparse.cusparseCreateCsr(1, 1, 1, new(), new(), new(), 2, 2, 0, sparse.CUDA_R_32F)
    sparse.cusparseDnVecSetValues(vector, new())
    assert count() == 4
    sparse.cusparseDestroySpMat(matrix)
    assert count() == 1
    sparse.cusparseDestroyDnVec(vector)
    assert count() == 0


@pytest.mark.slow
def test_the_real_curand_fills_only_what_suits_its_generator(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(nvidia.library_wheel("curand"))
    rand = generated(tmp_path, "--api", "curand")
    on_host = rand.curandCreateGeneratorHost(rand.CURAND_RNG_PSEUDO_DEFAULT)
    rand.curandGenerateUniform(on_host, numbers := array("f", [0] * 4), 4)
    assert all(0 < each <= 1 for each in numbers)
    for wrong in (array("d", [0] * 4), Array()):
        with pytest.raises(TypeError, match="outputPtr"):
            rand.curandGenerateUniform(on_host, wrong, 4)
