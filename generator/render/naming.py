"""Renames C names that clash with Python's keywords or with the generated code's own names."""

import builtins
import functools
import keyword
import re

from . import support

_OURS = re.compile(
    r"c_[a-z0-9_]+|byref|create_string_buffer|_(api|link|raw|types|find_handle|rare_calls|library\w*)"
    r"|_(status|result|limit|room|each)|_(call|one|handle|asked|import)_.*"
)
EXPORTS = ("available", "check", "errors")  # what every module has besides the header's names
_IN_CALLS = {"isinstance", "max", "abs", "int", "more", "str", "list"}


def python_name(name: str) -> str:
    return f"{name}_" if keyword.iskeyword(name) else name.replace("$", "_")


def parameter_name(name: str) -> str:
    """A parameter gets an underscore if it would hide a helper that the call's body uses."""
    is_taken = name in _IN_CALLS or name in support.helpers_of_calls() or _OURS.fullmatch(name)
    return f"{name}_" if is_taken else python_name(name)


@functools.cache
def _may_be_ours(name: str) -> bool:
    taken = {*EXPORTS, *support.definitions(), *support.imported_modules()}
    return name in taken or bool(_OURS.fullmatch(name))


def function_name(name: str) -> str:
    """A function gets an underscore if it would hide a global. `module.name` still finds it."""
    return f"{name}_" if _may_be_ours(name) or hasattr(builtins, name) else python_name(name)
