"""The stub of one-file bindings. It can import nothing of ours, so it has a copy of the hints."""

import ast
import re
from collections.abc import Mapping, Sequence

from ..model.bindings import Bindings
from .checked import Wrapper
from .stubs import Stub, error_names, raw_stubs
from .support import ERRORS, support_files
from .templating import fill
from .wrapping import wrapped

_PREFIX = "_t_"  # a package's stubs write `_t.Memory`, and this one `_t_Memory`


def lone_stub(
    all_bindings: Sequence[Bindings],
    handles: Mapping[str, str],
    functions: Sequence[Wrapper],
    checks: Sequence[str],
) -> str:
    """`functions` are the checked calls, which take the place of the raw ones."""
    covered = {name for function in functions for name in (function.name, *function.aliases)}
    stubs: dict[str, Stub] = {}
    for bindings in all_bindings:
        for stub in raw_stubs(bindings, handles, {}):
            if stub.name not in covered:
                stubs.setdefault(stub.name, stub)
    text = fill(
        "lone_stub",
        hints=_copy_of_hints(),
        errors=ERRORS,
        checks=checks,
        failures=error_names(all_bindings),
        stubs=sorted(stubs.values(), key=lambda stub: stub.kind == "alias"),
        functions=functions,
    )
    return wrapped(re.sub(r"\b_t\.", _PREFIX, text))


def _copy_of_hints() -> str:
    """The text of hints.pyi. Its names get a prefix, so that none clashes with a header's."""
    tree = ast.parse(support_files()["hints.pyi"])
    tree.body = [each for each in tree.body[1:] if not getattr(each, "level", 0)]
    own: set[str] = set()
    for statement in tree.body:
        match statement:
            case ast.Import(names) | ast.ImportFrom(names=names):
                for each in names:
                    own.add(each.name)
                    each.asname = _PREFIX + each.name
            case ast.ClassDef(name) | ast.FunctionDef(name):
                own.add(name)
                statement.name = _PREFIX + name
            case ast.AnnAssign(ast.Name(name)):
                own.add(name)
            case ast.Assign([ast.Name(name)], ast.Call(args=[ast.Constant() as label, *_])):
                own.add(name)
                label.value = _PREFIX + name  # a TypeVar repeats its name
    for node in ast.walk(tree):
        if isinstance(node, ast.Name) and node.id in own:
            node.id = _PREFIX + node.id
    return ast.unparse(tree)
