"""What nvcc gives a file and NVRTC does not: the host's headers, and the names in them.

Each is added only after NVRTC has failed for the lack of it, and a type comes without its header.
So code that NVRTC accepts is compiled unchanged, and a source's own `typedef` never clashes.
"""

from __future__ import annotations

import copy
import re

from .host_headers import can_stand_in, names_of_installed
from .logs import (
    HOST_DECLARATION,
    IN_THRUST_OR_CUB,
    MISSING_HEADER,
    broken_files,
    has_host_launches,
    undeclared,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .includes import Includes
    from .request import Request

PRELUDE = "cuda-ctypes-system-names.h"
ALL_ON_DEVICE = "--device-as-default-execution-space"

# Our headers that hold only macros, each with a pattern of their names.
_MACROS = {
    "limits.h": r"CHAR_BIT|(?:[SU]?CHAR|U?SHRT|U?INT|U?L?LONG)_M(?:IN|AX)",
    "float.h": r"(?:FLT|DBL)_[A-Z_10]+",
    "math.h": r"M_(?:E|LOG\d+E|LN\d+|\w*PI(?:_\d)?|SQRT\w+)|INFINITY|NAN|HUGE_VALF?",
    "stddef.h": "offsetof",
    "cuda_ctypes/stdint_macros.h": r"(?:U?INT(?:\d+|_LEAST\d+|PTR|MAX)|PTRDIFF|SIZE)_(?:MIN|MAX|C)",
}
_WIDTHS = {8: "char", 16: "short", 32: "int", 64: "long long"}
_INTEGERS = {
    **{f"int{kind}{bits}_t": _WIDTHS[bits] for kind in ("", "_least") for bits in _WIDTHS},
    **{f"int_fast{bits}_t": _WIDTHS[bits] for bits in (8, 32, 64)},
    **dict.fromkeys(["intptr_t", "intmax_t"], "long long"),
}
# These types must match those in our <stdint.h>, as a source may include that later.
_TYPES_IN_STD = {
    **{name: f"signed {base}" for name, base in _INTEGERS.items()},
    **{f"u{name}": f"unsigned {base}" for name, base in _INTEGERS.items()},
    "float_t": "float",
    "double_t": "double",
}
_TYPES = {
    **_TYPES_IN_STD,
    **{f"u{base}": f"unsigned {base}" for base in ("short", "int", "long")},
    **{f"u_{base}": f"unsigned {base}" for base in ("char", "short", "int", "long")},
    **{f"u_int{bits}_t": f"unsigned {base}" for bits, base in _WIDTHS.items()},
    "ssize_t": "ptrdiff_t",
}
# nvcc includes these in every file. Ours put the functions that NVRTC has built in into `std`.
_C_LIBRARY = "".join(
    f"#include <c{name}>\n" for name in ("math", "stddef", "stdio", "stdlib", "string")
)
_ALGORITHMS = {
    "min": "constexpr const T &min(const T &a, const T &b) { return b < a ? b : a; }",
    "max": "constexpr const T &max(const T &a, const T &b) { return a < b ? b : a; }",
    "clamp": "constexpr const T &clamp(const T &x, const T &low, const T &high) "
    "{ return x < low ? low : high < x ? high : x; }",
    "swap": "void swap(T &a, T &b) { T c((T &&)a); a = (T &&)b; b = (T &&)c; }",
}
_FROM_LIBCUDACXX = {
    "limits": "numeric_limits",
    "array": "array",
    "cstddef": "byte|nullptr_t|max_align_t",
    "utility": r"pair|make_pair|declval|(?:make_)?(?:index|integer)_sequence(?:_for)?",
    "type_traits": r"(?:is|add|remove|aligned|make_(?:un)?signed|enable_if|conditional|decay|extent"
    r"|rank|common_type|underlying_type|invoke_result|alignment_of|conjunction|disjunction|negation"
    r"|void_t|true_type|false_type|(?:bool|integral)_constant)(?:_\w+)?",
}
# What the headers of cuBLAS and its kin would have included.
_FROM_CUDA = {
    "cuda_fp16.h": r"half2?|__half2?",
    "cuda_bf16.h": r"(?:__)?nv_bfloat162?",
    "cuComplex.h": r"(?:make_)?cu(?:Float|Double)?Complex",
}


def supplemented(
    request: Request, log: str, folders: list[str], includes: Includes
) -> Request | None:
    """The request with something more, if the log shows that this may make it compile.

    `folders` have CUDA's installed headers, and `includes` knows the user's.
    """
    more = copy.copy(request)
    more.headers, more.options = dict(request.headers), list(request.options)
    of_host = [name for path in broken_files(log) for name in names_of_installed(path, folders)]
    missing = None if IN_THRUST_OR_CUB.search(log) else MISSING_HEADER.search(log)
    if missing and can_stand_in(missing[1], missing[1] in includes.quoted_names):
        of_host.append(missing[1])
    # A stand-in would also hide a file of the user's that has the same name.
    of_host = [name for name in of_host if name not in includes.users_names]
    more.stand_ins = list(dict.fromkeys([*request.stand_ins, *of_host]))
    # Host code that launches nothing, such as a prototype, is harmless compiled as device code.
    if HOST_DECLARATION in log and not has_host_launches(request.source):
        more.options += [ALL_ON_DEVICE] * (ALL_ON_DEVICE not in more.options)
    if prelude := _prelude(request, log):
        more.headers[PRELUDE] = prelude.encode()
        if PRELUDE not in request.headers:
            more.options.insert(0, f"--pre-include={PRELUDE}")
    return None if vars(more) == vars(request) else more


def _prelude(request: Request, log: str) -> str:
    """The header that precedes the source: its text so far, plus what the log shows is missing."""
    plain, in_std = undeclared(log)
    pieces = [piece for name in in_std for piece in _name_in_std(name) or [_C_LIBRARY]]
    pieces += [_typedef(name) for name in plain if name in _TYPES]
    if re.search(rb"using\s+namespace\s+std\b", request.source):
        pieces += [piece for name in plain if name not in _TYPES for piece in _name_in_std(name)]
    has_library = any(name.startswith("cu") for name in request.stand_ins)
    headers = {**_MACROS, **_FROM_CUDA} if has_library else _MACROS
    pieces += [f"#include <{home}>\n" for name in plain for home in _homes(name, headers)]
    # An undefined PRId64 gives a syntax error that does not name it, so search the source too.
    if re.search(r"\bPRI[diouxX]\w+", log + request.source.decode("latin-1")):
        pieces.append("#include <cuda_ctypes/formats.h>\n")
    before = request.headers.get(PRELUDE, b"").decode()
    return before + "".join(piece for piece in dict.fromkeys(pieces) if piece not in before)


def _typedef(name: str) -> str:
    return f"typedef {_TYPES[name]} {name};\n"


def _name_in_std(name: str) -> list[str]:
    if name in _TYPES_IN_STD:
        return [_typedef(name), f"namespace std {{ using ::{name}; }}\n"]
    if name in _ALGORITHMS:
        return [f"namespace std {{ template <class T> __device__ {_ALGORITHMS[name]} }}\n"]
    return [
        f"#include <cuda/std/{home}>\nnamespace std {{ using ::cuda::std::{name}; }}\n"
        for home in _homes(name, _FROM_LIBCUDACXX)
    ]


def _homes(name: str, headers: dict[str, str]) -> list[str]:
    return [header for header, names in headers.items() if re.fullmatch(names, name)]
