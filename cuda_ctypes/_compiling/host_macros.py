"""Macros that the host's C library defines, and that NVRTC's versions of its headers lack.

`#ifdef` would take such a macro to be absent, and nothing tells of that. So a source whose
conditions name one is compiled twice more, with and without it. It is refused if that matters.
"""

from __future__ import annotations

import re
from collections.abc import Iterable

_ERRORS = (
    "2BIG|ACCES|AGAIN|BADF|BUSY|CANCELED|DOM|EXIST|FAULT|ILSEQ|INTR|INVAL|IO|NODEV|NOENT|NOMEM"
    "|NOSPC|NOSYS|NOTSUP|OPNOTSUPP|OVERFLOW|PERM|PIPE|RANGE|TIMEDOUT|WOULDBLOCK"
)
_SIGNALS = "ABRT|ALRM|BUS|CHLD|FPE|HUP|ILL|INT|KILL|PIPE|QUIT|SEGV|TERM|TRAP|USR[12]"
_WIDE = "W(?:CHAR|INT)_M(?:IN|AX)"
_POSIX = r"_POSIX2?_(?!C_SOURCE|SOURCE)\w+"
_OF_EVERY_HEADER = r"__GLIBC(?:_MINOR|_PREREQ)?_*|__GNU_LIBRARY__|__STDC_(?:IEC_559|ISO_10646)__"
_BY_HEADER = {
    "errno.h": f"E(?:{_ERRORS})|errno",
    "fcntl.h": r"O_(?:RD|WR|CREAT|TRUNC|APPEND|EXCL|CLOEXEC|DIRECT|NONBLOCK|SYNC)\w*|F_[GS]ET\w+",
    "fenv.h": r"FE_(?:TO\w+|UPWARD|DOWNWARD|\w+FLOW|INEXACT|INVALID|DIVBYZERO|ALL_EXCEPT)",
    "float.h": r"LDBL_\w+|DECIMAL_DIG|FLT_ROUNDS|(?:FLT|DBL)_HAS_SUBNORM",
    "inttypes.h": r"SCN[diouxX]\w+|PRI[diouxX]FAST16",
    "limits.h": rf"(?:PATH|NAME|SSIZE|MB_LEN|IOV|U?LONG_LONG)_MAX|PIPE_BUF"
    f"|(?:LONG|WORD)_BIT|{_POSIX}",
    "locale.h": "LC_(?:ALL|COLLATE|CTYPE|MESSAGES|MONETARY|NUMERIC|TIME)",
    "math.h": r"FP_(?:NAN|INFINITE|ZERO|(?:SUB)?NORMAL|ILOGB\w+)|MATH_ERR\w+|math_errhandling"
    r"|HUGE_VALL|MAXFLOAT|M_(?:E|LOG\d+E|LN\d+|(?:\d_)?PI(?:_\d)?|2_SQRTPI|SQRT(?:1_)?2)[fl]",
    "signal.h": f"SIG(?:{_SIGNALS}|_DFL|_IGN|_ERR)|NSIG",
    "stdint.h": rf"U?INT_FAST\d+_M(?:IN|AX)|SIG_ATOMIC_M(?:IN|AX)|U?INT\w*_WIDTH|{_WIDE}",
    "stdio.h": "BUFSIZ|(?:FILENAME|FOPEN|TMP)_MAX|SEEK_(?:SET|CUR|END)|std(?:in|out|err)",
    "stdlib.h": "MB_CUR_MAX",
    "sys/mman.h": r"MAP_(?:ANON\w*|PRIVATE|SHARED|FIXED|FAILED|HUGETLB)|PROT_\w+|MADV_\w+",
    "sys/param.h": "MAXPATHLEN|MIN|MAX|NBBY",
    "sys/stat.h": r"S_I(?:F|S|[RWX]+[UGO])\w*",
    "time.h": r"CLOCKS_PER_SEC|CLOCK_(?:MONOTONIC|REALTIME|\w+_CPUTIME_ID)\w*|TIME_UTC",
    "unistd.h": rf"{_POSIX}|_SC_\w+|_XOPEN_VERSION|STD(?:IN|OUT|ERR)_FILENO|[FRWX]_OK",
    "wchar.h": f"WEOF|{_WIDE}",
}
_CONDITION = re.compile(rb"(?m)^[ \t]*#[ \t]*(?:el)?if(?:\\\r?\n|.)*")


def names_in_conditions(texts: Iterable[bytes]) -> set[str]:
    lines = b" ".join(line for text in texts for line in _CONDITION.findall(text))
    return set(re.findall(r"\w+", lines.decode("latin-1")))


def lacking(header: str, names: Iterable[str]) -> list[str]:
    """Those of the names that the real header defines. `<cerrno>` counts as `<errno.h>`."""
    in_c = header if "." in header else f"{header[1:]}.h"
    pattern = "|".join(filter(None, [_OF_EVERY_HEADER, _BY_HEADER.get(in_c)]))
    return sorted(name for name in names if re.fullmatch(pattern, name))


def with_unknown_values(names: Iterable[str]) -> bytes:
    """Definitions that `#ifdef` finds, and that are an error wherever their value counts."""
    return "".join(
        f"#ifndef {name}\n#define {name} (1 / 0 + value_of_{name})\n#endif\n" for name in names
    ).encode()
