"""The arguments that a checked call passes for C's `...`, as the C library prints them."""

import ctypes

import pytest

HEADER = "int print(char *out, const char *format, ...);"
CODE = """
#include <stdarg.h>
#include <stdio.h>
int print(char *out, const char *format, ...) {
    va_list more;
    va_start(more, format);
    return vsprintf(out, format, more);
}
"""


def test_numbers_arrive_whole_and_texts_as_bytes(bind):
    library, out = bind(HEADER, CODE, "--checked"), ctypes.create_string_buffer(200)
    more = 2**40 + 1, -1, -1, 2**64 - 1, 0.5, ctypes.c_float(2), "text", ctypes.c_short(7), None
    library.print(out, b"%lld %lld %d %llu %g %g %s %hd %p", *more)
    assert out.value.decode() == f"{2**40 + 1} -1 -1 {2**64 - 1} 0.5 2 text 7 (nil)"
    for number in (2**64, -(2**63) - 1):
        with pytest.raises(OverflowError, match=r"print\(more\)\[0\]"):
            library.print(out, b"%lld", number)
    with pytest.raises(RuntimeError):
        library.check(1)
