"""A kernel's parameters as `inspect.signature` gives them."""

from __future__ import annotations

import inspect
import keyword
from collections.abc import Callable, Sequence


def python_signature(
    names: Sequence[str], types: Sequence[str], configure: Callable[..., object]
) -> inspect.Signature:
    """The arguments are positional, and the options are those of `configure`.

    A name that Python cannot have, or that is taken, is changed as little as possible.
    """
    options = list(inspect.signature(configure).parameters.values())
    taken, arguments = {each.name for each in options}, []
    for n, (name, kind) in enumerate(zip(names, types)):
        name = name if name.isidentifier() else f"arg{n}"
        while name in taken or keyword.iskeyword(name):
            name += "_"
        taken.add(name)
        arguments.append(
            inspect.Parameter(name, inspect.Parameter.POSITIONAL_ONLY, annotation=kind)
        )
    return inspect.Signature([*arguments, *options], return_annotation=None)
