"""A C library, built from the real header, that shows a test what arrived in each call."""

import ctypes
from dataclasses import dataclass

from cuda_bindgen.commands.verify.judging import headers_to_include
from cuda_bindgen.headers.locating import STAND_INS
from cuda_bindgen.model.declarations import VOID
from cuda_bindgen.model.shapes import Shape, shape_of

from tests.support import nvidia
from tests.support.building import shared_library

_PRELUDE = """
#include <stddef.h>
struct argument { const void *at; size_t size, target_size; };
void (*arrived)(const char *function, int count, struct argument *arguments, void *result);
"""


class _Argument(ctypes.Structure):
    _fields_ = (
        ("at", ctypes.c_void_p),
        ("size", ctypes.c_size_t),
        ("target_size", ctypes.c_size_t),
    )


_Hook = ctypes.CFUNCTYPE(
    None, ctypes.c_char_p, ctypes.c_int, ctypes.POINTER(_Argument), ctypes.c_void_p
)


@dataclass
class Arrived:
    """One argument. The sizes are the C compiler's."""

    data: bytes
    target_size: int

    @property
    def number(self):
        return int.from_bytes(self.data, "little")

    def read(self, count=1):
        return ctypes.string_at(self.number, count * self.target_size)

    def write(self, data):
        ctypes.memmove(self.number, data, len(data))


class Recorder:
    """`respond(symbol, arguments, result_address)` runs during each call."""

    def __init__(self, path, header, found):
        code = "".join(f'#include "{name}"\n' for name in headers_to_include(found)) + _PRELUDE
        code += "".join(_definition(function, header) for function in header.functions())
        flags = [f"-I{folder}" for folder in (*found.folders, nvidia.crt_include())]
        flags += [f"-idirafter{STAND_INS / name}" for name in ("cuda", "graphics")]
        flags += [f"-D{name}" for name in found.api.headers.defines]
        shared_library(
            path, code, "-Werror", "-fgnu89-inline", "-Wno-sizeof-array-argument", *flags
        )
        self.respond = None
        self.failures = []
        self._hook = _Hook(self._arrived)
        hook = ctypes.c_void_p.in_dll(ctypes.CDLL(str(path)), "arrived")
        hook.value = ctypes.cast(self._hook, ctypes.c_void_p).value

    def _arrived(self, symbol, count, arguments, result):
        copies = [Arrived(ctypes.string_at(a.at, a.size), a.target_size) for a in arguments[:count]]
        try:
            self.respond(symbol.decode(), copies, result)
        except Exception as failure:
            self.failures.append(failure)


def _definition(function, header):
    names = [parameter.name for parameter in function.signature.parameters]
    arguments = "".join(
        f"{{&{name}, sizeof {name}, {f'sizeof *{name}' if shape is Shape.POINTER else 1}}},"
        for name, each in zip(names, function.signature.parameters, strict=True)
        for shape in [shape_of(each.type, header)]
    )
    is_void = header.resolve(function.signature.result) == VOID
    result = "int" if is_void else f"__typeof__({function.name}({', '.join(names)}))"
    return f"""
    #pragma GCC diagnostic ignored "-Wdeprecated-declarations"
    #undef {function.name}
    {function.prototype} {{
        {result} _result = {{0}};
        struct argument _arguments[] = {{{arguments} {{0}}}};
        arrived("{function.name}", {len(names)}, _arguments, &_result);
        return {"" if is_void else "_result"};
    }}"""
