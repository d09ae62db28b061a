"""Reading what a compiler or a linker said, and the little that has to be read of a source."""

from __future__ import annotations

import re

MISSING_HEADER = re.compile(r'(?:cannot|could not) open source file "([^"]+)"')
IN_THRUST_OR_CUB = re.compile(r"\b(thrust|cub)[/\\][\w/\\.]+\(\d+\): (?:catastrophic )?error")
HOST_DECLARATION = "Consider using -default-device"

WHERE_THE_LOG_IS = "the whole log is in the error's .log"
MOST_ERRORS = 5
_MOST_LINES, _LONGEST_LINE = 12, 500  # of one error
_UNDEFINED = re.compile(
    r'identifier "(\w+)" is undefined|global scope has no "(\w+)"|error: (\w+) is not a template'
)
_NOT_IN_STD = re.compile(r'namespace "std" has no member (?:class )?"(\w+)"')
_IS_ERROR = re.compile(r"(?i)\b(?:error|fatal)\b[^:]{0,12}:")
_ERROR_IN_FILE = re.compile(r"(?m)^(\S.*?)\(\d+\): (?:catastrophic )?error.*")
_NOT_CODE = re.compile(rb'//[^\n]*|/\*.*?(?:\*/|\Z)|"(?:\\.|[^"\\\n])*"', re.DOTALL)


def undeclared(log: str) -> tuple[list[str], list[str]]:
    """The plain names that the compiler did not know, and those after `std::`."""
    return ["".join(each) for each in _UNDEFINED.findall(log)], _NOT_IN_STD.findall(log)


def broken_files(log: str) -> list[str]:
    """The files with an error that -default-device would not mend."""
    errors = [found for found in _ERROR_IN_FILE.finditer(log) if HOST_DECLARATION not in found[0]]
    return list(dict.fromkeys(found[1] for found in errors))


def has_host_launches(source: bytes) -> bool:
    """Whether the source has a `main` or a `<<<`, though a kernel may use `<<<` too."""
    return bool(re.search(rb"<<<|\b(?:int|void)\s+main\s*\(", _NOT_CODE.sub(b" ", source)))


def first_error_line(log: str) -> str:
    return next(filter(_IS_ERROR.search, log.splitlines()), "")


def first_errors(log: str, most: int = MOST_ERRORS) -> str:
    """A short log whole, and of a long one the first errors, without the warnings."""
    # What belongs to a message, such as the line of source, is indented.
    messages = re.split(r"\n+(?=\S)", log)
    errors = [each for each in messages if _IS_ERROR.search(each.partition("\n")[0])] or messages
    if len(errors) <= most and len(log) <= most * _LONGEST_LINE:
        return log
    lines = [
        line[:_LONGEST_LINE] + "..." * (len(line) > _LONGEST_LINE)
        for error in errors[:most]
        for line in error.split("\n")[:_MOST_LINES]
    ]
    rest = f"{len(errors) - most} more, and " if len(errors) > most else ""
    return "\n".join([*lines, f"({rest}{WHERE_THE_LOG_IS})"])
