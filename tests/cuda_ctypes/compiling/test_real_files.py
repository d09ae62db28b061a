"""Files that were written for nvcc: they compile, or the error is short and says what to do."""

import os
import re
import shutil
import subprocess

import pytest

from cuda_ctypes import CompileError, compile, images
from cuda_ctypes._compiling import host_macros, supplements
from cuda_ctypes._compiling.system_headers import FIRST
from tests.support import nvidia
from tests.support.needs import program

from .conftest import wheels_of
from .test_link import package_with_linker

KERNEL = "\n__global__ void k(float *x) { *x = 1; }\n"


def refusal(source, *arguments, **rest):
    with pytest.raises(CompileError) as raised:
        compile(source, *arguments, **rest)
    return raised.value


def test_headers_of_the_host_that_are_not_used(release):
    names = "algorithm vector sys/time.h unistd.h cublas_v2.h cublasLt.h nvtx3/nvToolsExt.h"
    text = compile("".join(f"#include <{name}>\n" for name in names.split()) + KERNEL)
    assert ("_Z1kPf" in text, text.log) == (True, "")


@pytest.mark.parametrize(
    "name",
    ["nvtx3/nvToolsExt.h", "nvtx3/nvToolsExtCuda.h", "cuda_profiler_api.h", "cuda_gl_interop.h"],
)
def test_the_same_where_they_are_installed_and_do_not_compile(install, tmp_path, name):
    for project in ("cuda-nvrtc", "cuda-runtime", "cuda-crt", "cuda-profiler-api", "nvtx"):
        root = nvidia.wheels(f"nvidia-{project}==13.5.*") / "nvidia/cu13"
        shutil.copytree(root, tmp_path, copy_function=os.symlink, dirs_exist_ok=True)
    install(tmp_path)
    assert (tmp_path / "include" / name).is_file()
    assert "_Z1kPf" in compile(f"#include <{name}>\n{KERNEL}")


def test_an_error_in_the_users_header_is_shown_whatever_its_name(write):
    write("cufft_helpers.h", "#define FAST 1\nnonsense;")
    message = str(refusal(f'#include "cufft_helpers.h"\n{KERNEL}', options=["-I."]))
    assert "cufft_helpers.h(2): error" in message


def test_code_that_nvrtc_takes_gets_nothing_more(runs):
    source = """
    #if __has_include(<type_traits>)
    #error there is none
    #endif
    typedef unsigned long uint64_t;
    __global__ void k(int uint, float INFINITY) {}"""
    compile(source)
    assert not any(supplements.PRELUDE in " ".join(options) for options in runs)


def test_a_name_is_supplied_alone(release):
    source = """
    typedef unsigned long uint64_t;
    #define M_PI 3
    static_assert(sizeof(uint) == 4 && uint(-1) > 0 && sizeof(ushort) == 2 && sizeof(ulong) == 8);
    static_assert(sizeof(u_int8_t) == 1 && ssize_t(-1) < 0 && ULONG_MAX == ulong(-1) && M_PI == 3);
    __device__ float lowest = -INFINITY;"""
    text = compile(source)
    assert ("0fFF800000" in text, text.log) == (True, "")


def test_every_macro_and_type_is_supplied():
    for header, pattern in supplements._MACROS.items():
        names = re.findall(r"#define (\w+)", FIRST[header])
        assert names and [name for name in names if not re.fullmatch(pattern, name)] == []
    for name in ("SIZE_MAX", "LONG_MIN", "HUGE_VAL", "DBL_MIN"):
        compile(f"__device__ double x = {name};", options=["-w"])
    uses = "".join(f"sizeof({name}) + " for name in supplements._TYPES)
    compile(f"__device__ int x = {uses} INT64_C(1);\n#include <stdint.h>")


@pytest.mark.parametrize("include", ["", "#include <inttypes.h>", "#include <cinttypes>"])
def test_formats(include):
    source = '\n#define F "<%" PRIu64 " %" PRIx32 ">"\n__global__ void k() { printf(F, 1ull, 2); }'
    assert ", ".join(map(str, b"<%llu %x>")) in compile(include + source)


def test_each_format_suits_its_type():
    """gcc judges, with our types in place of its own."""
    text = FIRST["cuda_ctypes/formats.h"].replace("#pragma once", "")
    formats = re.findall(r"#define (PRI(\w)(LEAST|FAST|)(\w+))", text)
    assert len(formats) == 6 * 13
    lines = [
        f"typedef {base} {name};" for name, base in supplements._TYPES.items() if "int" in name
    ]
    lines += [text, "void f() {"]
    for macro, letter, kind, width in formats:
        name = f"{'u' * (letter not in 'di')}int{f'_{kind}' * bool(kind)}{width}_t".lower()
        lines.append(f'__builtin_printf("%" {macro}, ({name})0);')
    command = [program("g++"), "-fsyntax-only", "-Werror=format", "-xc++", "-"]
    subprocess.run(command, input="\n".join([*lines, "}"]), text=True, check=True)


@pytest.mark.slow
@pytest.mark.parametrize("prefix", ["std::", ""])
def test_the_parts_of_std_that_kernels_use(release, prefix):
    source = """
    #include <limits>
    #include <type_traits>
    using namespace std;
    static_assert(@is_same_v<@conditional_t<true, std::uint8_t, int>, unsigned char>);
    static_assert(@numeric_limits<short>::max() == 32767 && !@is_integral<float>::value);
    static_assert(std::max(2, 3) == 3 && std::min(2, 3) == 2 && @clamp(9, 1, 4) == 4);
    __global__ void k(float *x) { @swap(x[0], x[1]); x[2] = std::exp(x[3]); }"""
    assert "_Z1kPf" in compile(source.replace("@", prefix))


def test_what_the_header_of_a_library_would_have_included():
    assert "6__half" in compile("#include <cublas_v2.h>\n__global__ void k(half *x) {}")


def test_host_declarations_beside_the_kernels(release):
    source = """
    extern "C" void launch(float *x);
    constexpr int twice(int n) { return 2 * n; }
    static_assert(twice(2) == 4);"""
    assert images(compile(source + KERNEL).encode())[0].kernels == ["_Z1kPf"]


def test_a_supplemented_build_is_cached_until_the_real_header_appears(write, tmp_path, runs):
    def build():
        return compile("#include <cufft.h>\n__device__ uint n;", options=["-I."], cache=tmp_path)

    first, count = build(), len(runs)
    assert (build(), len(runs)) == (first, count)
    write("cufft.h", KERNEL)
    assert "_Z1kPf" in build()


@pytest.mark.parametrize(
    ("source", "advice"),
    [
        ("#include <vector>\n__device__ std::vector<int> v;", "took <vector> to be empty"),
        ("#include <tuple>\n__device__ std::tuple<int> t;", "include <cuda/std/tuple>"),
        ("#include <cufft.h>\n__device__ cufftComplex c;", "pip install nvidia-cufft"),
        pytest.param("#include <thrust/host_vector.h>", '"nvcc"', marks=pytest.mark.slow),
        ("__device__ void *s = cudaStreamTailLaunch;", "<cuda_device_runtime_api.h>.*\n.*-rdc"),
        ("texture<float, 2> image;", "cudaTextureObject_t"),
        ("my kernels/a.cu", r"pathlib\.Path\('my kernels/a\.cu'\)"),
        ("__device__ int64_t n; __device__ long *p = &n;", 'long long.*compiler="nvcc"'),
        ("__global__ void a() {}\n__global__ void b() { a<<<1, 1>>>(); }", "-rdc=true.*link"),
        ('#include <stdio.h>\nvoid save() { fopen("x", "w"); }', 'compiler="nvcc"'),
        ('#include "absent.h"\nint main() {}', '-I<folder>(?s:.*)compiler="nvcc"'),
    ],
)
def test_what_cannot_compile_says_what_to_do(release, source, advice):
    assert re.search(advice, str(refusal(source)))


def test_a_mistake_is_not_blamed_on_host_code():
    error = refusal("void launch();  // k<<<1, 1>>>\n__global__ void k(uint n) { oops; }")
    assert ("oops" in str(error), "nvcc" in str(error), 'uint" is' in str(error)) == (1, 0, 0)


@pytest.mark.parametrize("options", [[], ["-w"]])
@pytest.mark.parametrize(
    ("header", "condition"),
    [
        ("unistd.h", "#if _POSIX_VERSION > 0"),
        ("cerrno", "#if EINVAL == 22"),
        ("cublas_v2.h", "#ifdef CUBLAS_VERSION\n#if CUBLAS_VERSION >= 11000\n#endif"),
    ],
)
def test_a_condition_that_may_need_an_emptied_header_is_refused(header, condition, options):
    message = str(refusal(f"#include <{header}>\n{condition}\n#endif{KERNEL}", None, options))
    assert re.search(f'(?s)error.*took <{header}> to be empty.*compiler="nvcc"', message)


@pytest.mark.parametrize(
    "start",
    [
        "#include <vector>\n#include <cublas_v2.h>\n#if MY_FLAG",
        "#include <unistd.h>\n#if _WIN32 || (defined(MINE) && MINE)",
        pytest.param(
            "#include <unistd.h>\n#include <cuda/std/array>\n#if 0", marks=pytest.mark.slow
        ),
        "#include <stdint.h>\n#if __WORDSIZE != 64",
        *(
            f"#include <{name}>\n#if BYTE_ORDER == BIG_ENDIAN || !defined(__BYTE_ORDER)"
            for name in ("sys/types.h", "endian.h", "cstdlib")
        ),
    ],
)
def test_other_conditions_are_right(start):
    assert compile(f"{start}\n#error wrong\n#endif{KERNEL}").log == ""


@pytest.mark.parametrize("include", ['"time.h"', '"cublas_utils.h"', "<cublas_utils.h>"])
def test_a_header_that_may_be_the_users_is_not_emptied(include):
    assert "-I<folder>" in str(refusal(f"#include {include}{KERNEL}"))


@pytest.mark.parametrize("name", ["time.h", "nccl.h"])
def test_an_emptied_header_does_not_hide_the_users(write, name):
    write(f"lib/{name}", "#define MINE")
    write("lib/all.h", f'#include "{name}"')
    error = refusal(f'#include <{name}>\n#include "lib/all.h"{KERNEL}')
    assert f'cannot open source file "{name}"' in error.log


@pytest.mark.parametrize("header", ["assert.h", "cassert"])
def test_each_inclusion_of_assert_h_looks_at_ndebug(release, header):
    source = """
    #define NDEBUG
    #include <@>
    __global__ void off(int n) { assert(n); }
    #undef NDEBUG
    #include <@>
    __global__ void on(int n) { assert(n); }"""
    for options in ([], ["-DNDEBUG="]):
        _, off, on = compile(source.replace("@", header), options=options).split(".entry")
        assert ("__assertfail" in off, "__assertfail" in on) == (False, True)


@pytest.mark.slow
def test_thrusts_complex_numbers():
    source = "__global__ void k(thrust::complex<float> *z) { *z = thrust::exp(*z); }"
    assert ".entry" in compile(f"#include <thrust/complex.h>\n{source}")


def test_of_many_errors_the_message_has_the_first():
    warnings = "".join(f"__device__ void w{n}() {{ int unused; }}\n" for n in range(20))
    error = refusal(warnings + "".join(f"__device__ int v{n} = no{n};\n" for n in range(300)))
    assert re.findall(r'"no(\d+)"', str(error)) == list("01234")
    assert ".log" in str(error) and "unused" not in str(error) and '"no90"' in error.log


def test_of_many_errors_of_the_linker_too():
    calls = "".join(f"__device__ void f{n}(); f{n}();" for n in range(200))
    part = compile(f"__global__ void k() {{ {calls} }}", "sm_90", ["-rdc=true"])
    package = package_with_linker("13.5")
    with pytest.raises(package.CompileError) as raised:
        package.link([part], "sm_90")
    assert len(str(raised.value).splitlines()) < 10 and raised.value.log.count("Undefined") == 200


@pytest.mark.slow
@pytest.mark.parametrize("output", ["ptx", "ltoir"])
def test_a_kernel_that_launches_a_kernel_gets_the_device_runtime(release, monkeypatch, output):
    source = "__global__ void child() {}\n__global__ void parent() { child<<<1, 1>>>(); }"
    part = compile(source, "sm_90", ["-rdc=true"], output=output)
    package = package_with_linker(release)
    finder = __import__(f"{package.__name__}._compiling.device_runtime", fromlist="find")
    folders = {each: str(nvidia.libcudart(each).parent) for each in ("12.9", "13.5")}
    monkeypatch.setattr(finder, "toolkit_folders", lambda more: folders.values())
    assert "_Z6parentv" in images(package.link([part], "sm_90"))[0].kernels
    del folders[release]
    with pytest.raises(
        package.CompileError, match=rf"pip install .nvidia-cuda-runtime.*=={release}"
    ):
        package.link([part], "sm_90")


@pytest.mark.parametrize(
    "options", [["--no-source-include"], ["-no-source-include"], ["-I-"], ["-I", "-"]], ids=" ".join
)
def test_an_edit_is_seen_where_an_option_changes_the_search(install, write, tmp_path, options):
    install(*wheels_of("12.9"))
    write("v.h", "#define VALUE 9")
    for value in (1, 2):
        write("inc/v.h", f"#define VALUE {value}")
        source = '#include "v.h"\n__device__ int value = VALUE;'
        assert f"value = {value}" in compile(source, None, [*options, "-Iinc"], cache=tmp_path)


@pytest.mark.parametrize(
    ("header", "macro"),
    [
        ("limits.h", "PATH_MAX"),
        ("cstdint", "WCHAR_MAX"),
        ("cerrno", "EINVAL"),
        ("unistd.h", "_POSIX_VERSION"),
        ("stdio.h", "__GLIBC__"),
        ("csignal", "SIGWINCH"),
        ("sys/socket.h", "AF_INET6"),
        ("pthread.h", "PTHREAD_STACK_MIN"),
        ("stdlib.h", "WNOHANG"),
    ],
)
def test_code_that_depends_on_a_macro_of_the_real_header_is_refused(write, header, macro):
    start = f"#include <{header}>\n"
    choice = f"#ifdef {macro}\n#define N 1\n#else\n#define N 2\n#endif\n"
    write("choice.h", choice)
    fallback = f"#ifndef {macro}\n#define {macro} 7\n#endif\n#define N {macro}\n"
    for lines in (choice, '#include "choice.h"\n', fallback):
        error = refusal(f"{start}{lines}__device__ int n = N;")
        assert re.search(f'{macro}, which <{header}> defines.*compiler="nvcc"', str(error))
    assert "n = 1" in compile(f"{start}{choice}__device__ int n = N;", options=[f"-D{macro}=3"])
    assert ".entry" in compile(f"{start}{choice}namespace {{ __global__ void k() {{}} }}")
    unused = f"#ifndef __CUDACC_RTC__\n{start}#endif\n"
    assert "n = 2" in compile(f"{unused}{choice}__device__ int n = N;")


@pytest.mark.parametrize("header", ["limits.h", "math.h", "signal.h", "unistd.h", "sys/socket.h"])
def test_the_lacking_macros_are_gccs_and_none_of_ours(header):
    def public_macros(*options):
        command = [program("g++"), "-dM", "-E", "-xc++", *options, os.devnull]
        text = subprocess.check_output(command, text=True)
        return set(re.findall(r"#define ([A-Z]\w+)", text))

    ours = set(re.findall(r"#define (\w+)", "".join(FIRST.values())))
    real = public_macros("-include", header) - public_macros() - ours
    real -= public_macros("-include", "stdlib.h") if header == "math.h" else set()  # C++ adds it
    # A newer C library has a few more.
    assert len(host_macros.lacking(header, real)) > 0.9 * len(real)
    assert host_macros.lacking(header, {*ours, "isnan", "DEBUG", "_GNU_SOURCE"}) == []


def test_a_rare_header_of_the_system_is_not_taken_to_be_empty():
    assert 'compiler="nvcc"' in str(refusal(f"#include <sys/auxv.h>\n{KERNEL}"))
