"""Compiling so that the code carries its C++ types.

A mangled name spells numbers, pointers and CUDA's own structs. For all else the compiler runs a
second time, with `-G`, and its DWARF is read. That run stops at PTX, so ptxas cannot fail it.
"""

from __future__ import annotations

from .._formats.cxx_types import KernelTypes
from .._formats.dwarf_types import DebugInfo
from .._formats.images import Image, images
from .._formats.names import plain_name
from .._formats.ptx_text import PtxText
from .._formats.signatures import is_spelt_in_full, lasting_name
from .._formats.type_table import STATIC, VARIABLE, to_line, with_lines
from .._support.errors import CompileError
from .logs import first_error_line
from .probes import alignment_probes
from .results import Build

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .nvcc_compilation import NvccCompilation
    from .nvrtc_compilation import NvrtcCompilation

    Compilation = NvrtcCompilation | NvccCompilation

# These libraries' headers define hundreds of constants, which no user sets and so need no types.
_NAMESPACES = ("cuda::", "std::", "cub::", "thrust::", "cooperative_groups::", "nv::", "cute::")
_LIBRARIES = (*_NAMESPACES, "__cccl", "__cudart", "__nv_", "__unnamed", "__const_", "$")
_COMPILERS_OWN = ("_ZZ", "_ZT", "_ZG")  # the statics of functions, vtables, and guards
# Options that the second run leaves out: they would suppress DWARF, or write a file twice.
_WITH_A_VALUE = ("-dopt", "--dopt", "-Ofc", "--Ofast-compile", "-time", "--time")
_LINE_INFO = ("-lineinfo", "--generate-line-info")
_LEFT_OUT = (
    *_WITH_A_VALUE,
    "-gen-opt-lto",
    "--gen-opt-lto",
    "-optix-ir",
    "--optix-ir",
    *_LINE_INFO,
)
_ARCHITECTURE = ("-arch", "--gpu-architecture", "sm_")


def build_with_types(compilation: Compilation, flags: list[str], output: str, named: bool) -> Build:
    """Compile to code that carries its types. The `output` "types" gives those with no code.

    With `named`, the second run is made even if only the parameters' names need it.
    """
    if output == "types":
        return Build(_describe(compilation, flags, None), "", {})
    if output == "ltoir":
        # We can neither list the kernels of LTO IR nor append to it, so the types are compiled in.
        line = _describe(compilation, flags, None)
        variable = f'\n\nstatic __attribute__((used)) __device__ char {VARIABLE}[] = "{line}";\n'
        try:
            return compilation.run(flags, output, variable.encode() if line else b"")
        except CompileError:
            compilation.run(flags, output)  # the user should see the errors without our line
            raise
    build = compilation.run(flags, output)
    image = _image_of(build.code)
    kernels, variables = symbols = _symbols_in(image)
    # There is nothing to learn of a kernel with no parameters, whatever its linkage.
    plain = [symbol for symbol in kernels if not symbol.startswith("_Z")]
    bare = {symbol: KernelTypes(symbol, []) for symbol in _without_parameters(image, plain)}
    lines = [to_line(bare, names=build.names)]
    others = [symbol for symbol in kernels if symbol not in bare]
    if variables or (named and others) or not all(map(is_spelt_in_full, others)):
        lines.append(_describe(compilation, flags, symbols))
    build.code = with_lines(build.code, lines)  # type: ignore[type-var]
    return build


def _image_of(code: str | bytes) -> Image:
    return images(code.encode() if isinstance(code, str) else code)[0]


def _without_parameters(image: Image, kernels: list[str]) -> list[str]:
    if image.kind == "ptx":
        empty = set(PtxText(image.data).kernels_without_parameters())
    else:
        empty = {symbol for symbol, each in image.resources.items() if not each.parameter_sizes}
    return [symbol for symbol in kernels if symbol in empty]


def _symbols_in(image: Image) -> tuple[list[str], list[str]]:
    """The kernels, and the variables that are the user's."""
    kernels, variables = image._kernels_and_variables()
    return kernels, [
        symbol
        for symbol in variables
        if not symbol.startswith(_COMPILERS_OWN) and not plain_name(symbol).startswith(_LIBRARIES)
    ]


def _describe(
    compilation: Compilation, flags: list[str], symbols: tuple[list[str], list[str]] | None
) -> str:
    """The `type_table` line for these kernels and variables, or for all if `symbols` is None."""
    try:
        ptx = _debug_ptx(compilation, flags, symbols[0] if symbols else [])
        info = DebugInfo(ptx.encode())
    except (CompileError, ValueError) as error:
        said = first_error_line(getattr(error, "log", "")) or error
        return to_line(failure=f"with -G, which tells them, this fails: {said}")
    kernels, variables = symbols or _symbols_in(_image_of(ptx))
    key = str if symbols else lasting_name
    described = {key(symbol): types for symbol in kernels if (types := info.kernel(symbol))}
    typed = {
        STATIC * info.is_static(symbol) + key(symbol): kind
        for symbol in variables
        if (kind := info.variable(symbol))
    }
    missing = [symbol for symbol in kernels if key(symbol) not in described]
    failure = f"with -G, which tells them, there is no kernel {missing[0]}" if missing else ""
    return to_line(described, typed, failure=failure)


def _debug_ptx(compilation: Compilation, flags: list[str], kernels: list[str]) -> str:
    options = _debug_options([*flags, *compilation.options])
    if probes := alignment_probes(kernels):
        try:
            return str(compilation.run(options, "ptx", probes, with_options=False).code)
        except CompileError:
            pass  # a probe cannot name some kernel; the types can be read without probes
    return str(compilation.run(options, "ptx", with_options=False).code)


def _debug_options(given: list[str]) -> list[str]:
    """The options for the second run: those given, without any that optimize the DWARF away."""
    options, rest = [], (option.strip() for option in given)
    for option in rest:
        if option in _WITH_A_VALUE:
            next(rest, "")
        elif option in ("-dlto", "--dlink-time-opt"):
            options.append("-rdc=true")
        elif option.startswith(_ARCHITECTURE):
            options.append(option.replace("sm_", "compute_"))
        elif not option.startswith(_LEFT_OUT):
            options.append(option)
    if "-G" in options or "--device-debug" in options:
        return options
    return [*options, "-G", "-U__CUDACC_DEBUG__"]
