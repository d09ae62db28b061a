"""Macros that the host's C library defines, and that NVRTC's versions of its headers lack.

`#ifdef` would take such a macro to be absent, without a warning. So a source whose conditions name
one is compiled twice more, with and without the macro, and is refused if the results differ.
"""

from __future__ import annotations

import re
from collections.abc import Iterable

from .host_macro_names import BY_HEADER, GROUPS

_OF_EVERY_HEADER = """__GLIBC__ __GLIBC_MINOR__ __GLIBC_PREREQ __GNU_LIBRARY__ __STDC_IEC_559__
    __STDC_ISO_10646__"""
_CONDITION = re.compile(rb"(?m)^[ \t]*#[ \t]*(?:el)?if(?:\\\r?\n|.)*")


def names_in_conditions(texts: Iterable[bytes]) -> set[str]:
    lines = b" ".join(line for text in texts for line in _CONDITION.findall(text))
    return set(re.findall(r"\w+", lines.decode("latin-1")))


def lacking(header: str, names: Iterable[str]) -> list[str]:
    """Those of the names that the real header defines. `<cerrno>` counts as `<errno.h>`."""
    in_c = header if "." in header else f"{header[1:]}.h"
    lists = [GROUPS[index] for index in BY_HEADER.get(in_c, ())]
    macros = set(" ".join([_OF_EVERY_HEADER, *lists]).split())
    families = tuple(each[:-1] for each in macros if each.endswith("*"))
    return sorted(name for name in names if name in macros or name.startswith(families))


def with_unknown_values(names: Iterable[str]) -> bytes:
    """Definitions that `#ifdef` finds, and that are an error wherever their value counts."""
    return "".join(
        f"#ifndef {name}\n#define {name} (1 / 0 + value_of_{name})\n#endif\n" for name in names
    ).encode()
