"""Whether code goes on without a function where the library lacks it."""

import ast
from collections.abc import Iterable, Iterator, Mapping
from itertools import takewhile
from typing import TypeVar

_Node = TypeVar("_Node", bound=ast.AST)
# What a missing function raises in our bindings, in pynvml and in cuda-bindings.
_NOT_FOUND = {"FunctionNotAvailableError", "NVMLError_FunctionNotFound", "FunctionNotFoundError"}
_EXITS = {"exit", "_exit", "quit", "abort"}


class Guards:
    """The checks in one file."""

    def __init__(self, parents: Mapping[ast.AST, ast.AST]) -> None:
        self._parents, self._exits = parents, set(_EXITS)
        functions = [node for node in parents if isinstance(node, ast.FunctionDef)]
        # A helper such as `die(message)` ends the program as `sys.exit` does.
        self._exits |= {each.name for each in functions if self._is_exit(each.body[-1])}

    def is_optional(self, use: ast.AST, name: str, *, is_cdll: bool) -> bool:
        """A CDLL has an attribute only if the library has the symbol. Bindings always have it."""
        questions = {"available", "hasattr", "getattr"} if is_cdll else {"available"}
        errors = _NOT_FOUND | {"AttributeError"} if is_cdll else _NOT_FOUND

        def proves(test: ast.expr, outcome: bool) -> bool:
            """Whether the function is there if the test has this outcome."""
            match test:
                case ast.Call(callee, arguments) if last_name(callee) in questions:
                    return outcome and name in map(text_of, arguments)
                case ast.UnaryOp(ast.Not(), inner):
                    return proves(inner, not outcome)
                case ast.BoolOp(operator, parts) if isinstance(operator, ast.And) == outcome:
                    return any(proves(part, outcome) for part in parts)
            return False

        for node, parent in self._ancestry(use):
            match parent:
                case ast.Call(ast.Name("getattr"), [_, asked, _]) if is_cdll and asked is use:
                    return True
                case ast.If(test, first, second) if node is not test:
                    other = second if node in first else first
                    if proves(test, node in first) and not self._stops(other):
                        return True
                case ast.IfExp(test, chosen) if node is not test and proves(test, node is chosen):
                    return True
                case ast.BoolOp(operator, parts):
                    is_and = isinstance(operator, ast.And)
                    if any(proves(each, is_and) for each in _before(node, parts)):
                        return True
                case ast.Try(body, handlers) if node in body:
                    # Python runs the first handler that matches, and no outer one sees the error.
                    if handler := next((h for h in handlers if _caught_by(h) & errors), None):
                        return not self._stops(handler.body)
            for each in _statements_before(node, parent):
                if isinstance(each, ast.If) and proves(each.test, False) and self._skips(each.body):
                    return True
        return False

    def _ancestry(self, node: ast.AST) -> Iterator[tuple[ast.AST, ast.AST]]:
        while parent := self._parents.get(node):
            yield node, parent
            node = parent

    def _skips(self, block: list[ast.stmt]) -> bool:
        """Whether the block leaves out the code after it, and the program goes on."""
        leaves = isinstance(block[-1], ast.Return | ast.Continue | ast.Break)
        return leaves and not self._stops(block)

    def _stops(self, block: Iterable[ast.stmt]) -> bool:
        """Whether the block may raise or end the program."""
        return any(self._is_exit(node) for statement in block for node in ast.walk(statement))

    def _is_exit(self, node: ast.AST) -> bool:
        match node:
            case ast.Expr(ast.Call(callee)) | ast.Call(callee):
                is_argparse = ast.unparse(callee).lower().endswith("parser.error")
                return is_argparse or last_name(callee) in self._exits
            case ast.Assert(ast.Constant(value)):
                return not value
        return isinstance(node, ast.Raise)


def last_name(node: ast.AST) -> str:
    """`b` for `b` and for `a.b`, and empty for anything else."""
    return getattr(node, "id", None) or getattr(node, "attr", "")


def text_of(node: ast.AST) -> str:
    """What a literal `str` or `bytes` says, and empty for anything else."""
    value = node.value if isinstance(node, ast.Constant) else None
    if isinstance(value, bytes):
        return value.decode("latin-1")
    return value if isinstance(value, str) else ""


def _caught_by(handler: ast.ExceptHandler) -> set[str]:
    return set(map(last_name, ast.walk(handler.type))) if handler.type else set()


def _before(node: ast.AST, siblings: list[_Node]) -> list[_Node]:
    return list(takewhile(lambda each: each is not node, siblings))


def _statements_before(node: ast.AST, parent: ast.AST) -> list[ast.stmt]:
    blocks = (getattr(parent, name, None) for name in ("body", "orelse", "finalbody"))
    return _before(node, next((b for b in blocks if isinstance(b, list) and node in b), []))
