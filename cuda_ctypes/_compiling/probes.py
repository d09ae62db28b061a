"""Lines to put after a source, which make DWARF tell the alignment of what kernels point to.

DWARF leaves out `alignas`. So for each `T *` among a kernel's parameters we make the compiler
describe a struct that has an array of `alignof(T)` bytes. A name that is overloaded, or that is not
found because an `extern "C"` kernel lies in a namespace, is passed over without an error.
"""

from __future__ import annotations

from .._formats.dwarf_types import ALIGNMENT_PROBE, PARAMETERS_PROBE
from .._formats.signatures import is_spelt_in_full, read_signature
from .results import MARK

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

# `@` is replaced with MARK, so that no identifier can clash with a user's macro.
_PREAMBLE = """

#line 1 "@probes"
#if __cplusplus >= 201103L
template <class @T, int @N> struct ALIGNMENT { @T *@pointer; char @bytes[@N]; };
template <class @T> __device__ ALIGNMENT<@T, alignof(@T)> @align(@T *const *, int);
__device__ char @align(const void *, long);
template <class... @P> struct @Each {};
template <class @H, class... @P> struct @Each<@H, @P...> {
    decltype(@align((@H *)0, 0)) @head;
    @Each<@P...> @tail;
};
template <class @T, class... @P> __device__ @Each<@P...> @each(@T *, void (*)(@P...));
""".replace("ALIGNMENT", ALIGNMENT_PROBE)
# The second overload takes over where the name is not that of one function.
_ASK = """
template <class @T> __device__ auto @ask{0}(int) -> decltype(@each((@T *)0, ::{1}));
template <class @T> __device__ char @ask{0}(...);
__device__ decltype(@ask{0}<char>(0)) {2};
"""
# Fallbacks, so that `::name` compiles for a kernel in a namespace. A real global name hides them.
_DECOYS = "namespace @decoys {{ enum {{ {0} }}; }} using namespace @decoys;\n"


def alignment_probes(kernels: Iterable[str]) -> bytes:
    plain, mangled = [], []
    for symbol in kernels:
        if not (signature := read_signature(symbol)):
            plain += [] if symbol.startswith("_Z") else [symbol]
        elif any(p.type.target for p in signature.parameters) and not is_spelt_in_full(symbol):
            mangled.append(signature.name.replace("(anonymous namespace)::", ""))
    asks = [
        _ASK.format(n, name, PARAMETERS_PROBE + (name if name in plain else str(n)))
        for n, name in enumerate(dict.fromkeys(plain + mangled))
    ]
    parts = [_PREAMBLE, _DECOYS.format(", ".join(plain)), *asks, "#endif\n"]
    return "".join(parts).replace("@", MARK).encode() if asks else b""
