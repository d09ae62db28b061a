"""C++ names: c++filt judges the text, and the compiler what we say of each type."""

import random
import re
import subprocess
from pathlib import Path

import pytest

from cuda_ctypes._formats import cxx_parser, signatures
from cuda_ctypes._formats.names import resolve, unknown_name
from cuda_ctypes._formats.signatures import demangle, read_signature
from tests.support import nvidia
from tests.support.building import fresh, python
from tests.support.needs import program

SOURCE = Path(__file__).with_name("signatures.cu").read_text()


def cxxfilt(symbols, *options):
    command = [program("c++filt"), "--no-recurse-limit", *options]
    return subprocess.check_output(command, input="\n".join(symbols), text=True).splitlines()


def assert_read_as_cxxfilt_does(symbols):
    wanted = cxxfilt(symbols)
    assert not set(wanted) & set(symbols)
    assert list(map(demangle, symbols)) == wanted
    for symbol, whole, name in zip(symbols, wanted, cxxfilt(symbols, "--no-params")):
        signature = read_signature(symbol)
        assert signature.name == name
        # A parameter's own `const`, which a template argument can bring, is left out.
        assert whole.replace(" const", "").endswith(str(signature).replace(" const", ""))


@pytest.fixture(scope="module")
def compile():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CUDA_CTYPES_NVRTC", str(nvidia.libnvrtc("13.5")))
        yield fresh().compile


@pytest.fixture(scope="module")
def kernels(compile):
    return sorted(set(re.findall(r"\.entry (\w+)\(", compile(SOURCE))))


def signature_of(name, kernels):
    return read_signature(resolve("kernel", name, kernels))


def types_in(signature):
    return [each.type for each in signature.parameters]


def test_our_kernels(kernels):
    assert len(kernels) == 30
    assert_read_as_cxxfilt_does(kernels)


@pytest.mark.slow
def test_the_kernels_of_libcurand():
    [library] = nvidia.wheels("nvidia-curand==10.4.*").glob("nvidia/*/lib/libcurand.so.*")
    found = re.findall(rb"\0(_Z\w{12,})(?=\0)", library.read_bytes())
    symbols = sorted({symbol.decode() for symbol in found if not symbol.startswith(b"_ZT")})
    symbols = [each for each, text in zip(symbols, cxxfilt(symbols)) if text.endswith(")")]
    assert len(symbols) > 200
    assert_read_as_cxxfilt_does(symbols)


def test_the_functions_of_the_cxx_library():
    library = subprocess.check_output([program("g++"), "-print-file-name=libstdc++.so"], text=True)
    table = subprocess.check_output([program("nm"), "-D", library.strip()], text=True)
    symbols = random.Random(1).sample(sorted(set(re.findall(r" (_Z[NS]\w+)", table))), 1000)
    assert list(map(demangle, symbols)) == cxxfilt(symbols)


def test_lambdas_and_local_types(tmp_path):
    """An inner function's `T` is reused by substitution, and then means the kernel's own."""
    source = """
    template <class F, class G> void kernel(F, G *, int) {}
    template <class T> void host(T, T *) {
        struct Local {} local;
        enum { unnamed } value;
        kernel([](int, float *) {}, &local, 0);
        kernel([](auto) {}, &value, 0);
    }
    int main() { host(1.0f, (float *)0); }"""
    command = [program("g++"), "-xc++", "-S", "-o-", "-"]
    assembly = subprocess.check_output(command, input=source, text=True)
    symbols = sorted(set(re.findall(r"\b_Z6kernel\w+", assembly)))
    assert len(symbols) == 2
    assert_read_as_cxxfilt_does(symbols)
    for symbol in symbols:
        assert [each.kind for each in types_in(read_signature(symbol))][1:] == ["pointer", "int32"]


def claims(each, cxx):
    """What we say of a type, as C++ conditions."""
    if each.size:
        yield f"sizeof({cxx}) == {each.size}"
    tests = {"int": "T(-1) < 0 && !T(.5)", "uint": "T(-1) > 1", "bool": "T(2) == 1"}
    tests["float"] = "T(.5) == .5"
    if each.kind == "pointer":
        yield f"Const<Target<{cxx}>::type>::is == {str(each.to_const).lower()}"
        yield from claims(each.target, f"Target<{cxx}>::type")
    elif each.name.startswith("__half") or (each.kind == "opaque" and each.name != "void"):
        yield f"__is_class({cxx}) || __is_enum({cxx})"
    elif test := tests.get(each.kind.rstrip("0123456789")):
        yield test.replace("T(", f"(({cxx})")


def test_the_compiler_agrees_with_each_kind_size_and_const(compile, kernels):
    lines = [
        "template <class T> struct Const { static const bool is = false; };",
        "template <class T> struct Const<const T> { static const bool is = true; };",
        "template <class T> struct Target;",
        "template <class T> struct Target<T *> { using type = T; };",
        "template <class T> struct Target<T *const> { using type = T; };",
        "template <int N, class F> struct Nth;",
        "template <class A, class... T> struct Nth<0, void(A, T...)> { using type = A; };",
        "template <int N, class A, class... T> struct Nth<N, void(A, T...)>",
        "    : Nth<N - 1, void(T...)> {};",
    ]
    kinds = set()
    for signature in map(read_signature, kernels):
        if signature.name.startswith(("overloaded", "axpy<short const>")):
            continue  # no one type; and a parameter's own `const` is no part of a function's
        name = signature.name.replace("(anonymous namespace)::", "")
        for index, each in enumerate(types_in(signature)):
            kinds.add(each.kind.rstrip("0123456789"))
            cxx = f"Nth<{index}, decltype({name})>::type"
            lines += [f'static_assert({claim}, "");' for claim in claims(each, cxx)]
    assert kinds >= {"int", "uint", "bool", "float", "opaque", "pointer", "unknown"}
    compile(SOURCE + "\n".join(lines))


def test_what_a_name_does_not_tell(kernels):
    alias, pointer, computed, record = types_in(signature_of("dependent", kernels))
    assert (alias.name, alias.kind, alias.size) == ("Traits<float>::sum", "unknown", 0)
    assert (pointer.kind, pointer.target.kind, computed.kind) == ("pointer", "unknown", "unknown")
    assert (record.kind, record.size) == ("opaque", 0)
    char = types_in(signature_of("numbers", kernels))[1]
    assert (char.name, char.kind, char.size) == ("char", "integer", 1)


def test_long_has_the_size_that_the_code_gives_it_on_windows(monkeypatch):
    assert types_in(read_signature("_Z1kPm"))[0].target.kind == "uint64"
    monkeypatch.setattr("sys.platform", "win32")
    on_windows = fresh("_formats.signatures").read_signature
    assert [each.size for each in types_in(on_windows("_Z1klmx"))] == [0, 0, 8]
    assert [each.kind for each in types_in(on_windows("_Z1klm", [4, 8]))] == ["int32", "uint64"]


def test_a_pointee_is_known_without_its_qualifiers():
    [pointer] = types_in(read_signature("_Z1kPVK6__half"))
    assert (pointer.name, pointer.to_const, pointer.size) == ("__half const volatile*", True, 8)
    assert (pointer.target.name, pointer.target.kind) == ("__half", "float16")


@pytest.mark.parametrize(
    ("name", "whole"),
    [
        ("axpy<float>", "axpy<float>"),
        (" axpy < const int * > ", "axpy<int const*>"),
        ("axpy<uint8_t>", "axpy<unsigned char>"),
        ("axpy<long int>", "axpy<long>"),
        ("axpy<std::int64_t>", "axpy<long>"),
        ("axpy<uint64_t>", "axpy<unsigned long long>"),
        ("::axpy<geo::Array<Point,2>>", "axpy<geo::Array<Point, 2> >"),
        ("any_value<5>", "any_value<5ul>"),
        ("pack<>", "pack<>"),
        ("overloaded(const int *, unsigned)", "overloaded(int const*, unsigned int)"),
        ("void axpy<float>(int, float, float const*, float*)", "axpy<float>"),
        ("unnamed(Point)", "(anonymous namespace)::unnamed"),
        ("nothing(void)", "nothing()"),
        ("values<Tuple<>, -3, true, 7, 1099511627776, 97, 1>", "values<"),
    ],
)
def test_a_kernel_is_found_as_people_write_it(kernels, name, whole):
    assert str(signature_of(name, kernels)).startswith(whole)


@pytest.mark.parametrize("name", ["axpy<double>", "axpy<int *>", "axpy<char>", "xpy<float>", "<"])
def test_another_instance_is_not_taken_for_it(kernels, name):
    assert resolve("kernel", name, kernels) is None


def test_errors_show_names_and_types(kernels):
    assert "axpy<float>(int, float, float const*, float*)" in unknown_name(
        "kernel", "axpy<double>", kernels
    )
    with pytest.raises(KeyError, match=r"2 kernels: .*overloaded\(float\*\)"):
        resolve("kernel", "overloaded", kernels)


@pytest.mark.parametrize(
    "symbol", ["", "saxpy", "_Z", "_Z9short", "_Z1kT_", "_Z1kS_", "_Z1ké", "_Z²k"]
)
def test_what_cannot_be_read_stays_as_it_is(symbol):
    assert (demangle(symbol), read_signature(symbol)) == (symbol, None)


def test_a_variable_has_a_name_and_no_signature():
    assert (demangle("_ZN3geo5scaleIfEE"), read_signature("_ZN3geo5scaleIfEE")) == (
        "geo::scale<float>",
        None,
    )


def base36(number):
    return (base36(number // 36) if number >= 36 else "") + cxx_parser._BASE_36[number % 36]


HOSTILE = {
    "doubling": "_Z1k1AIiiE" + "".join(f"S_IS{base36(n)}_S{base36(n)}_E" for n in range(60)),
    "deep": "_Z1k" + "P" * 20_000 + "i",
    "deep by substitution": "_Z1kPiPS_" + "".join(f"PS{base36(n)}_" for n in range(5000)),
    "scopes": "_ZN" + "1a" * 15_000 + "Ev",
    "packs": "_Z1kI" + "J" * 20_000,
    "its own argument": "_Z1kIT_EvT_",
    "packs of packs": "_Z1kIJ" + "i" * 9000 + "EEv" + "DpT_" * 5000,
    "a length": "_Z" + "9" * 9000 + "k",
    "long": "_Z1k" + "i" * 10**6,
}


@pytest.mark.parametrize("symbol", HOSTILE.values(), ids=HOSTILE)
def test_a_hostile_name_is_given_up(symbol):
    assert (demangle(symbol), read_signature(symbol)) == (symbol, None)
    assert resolve("kernel", "k<int>", [symbol]) is None


def test_a_damaged_name_raises_nothing(kernels):
    chance, read = random.Random(2), 0
    for _ in range(1000):
        symbol, other = chance.sample(kernels, 2)
        cut, start = chance.randrange(2, len(symbol)), chance.randrange(len(other))
        patch = other[start : start + chance.randrange(4)]
        damaged = symbol[:cut] + patch + symbol[cut + chance.randrange(3) :]
        read += bool(signatures.read_signature(damaged))
        assert demangle(damaged)
    assert 30 < read < 970


def test_reading_imports_nothing_slow():
    code = """
import sys
from cuda_ctypes._formats.signatures import read_signature
print(read_signature("_Z1kPf"), {"re", "typing", "enum", "dataclasses"} & set(sys.modules))"""
    assert python(code, "-S") == "k(float*) set()"
