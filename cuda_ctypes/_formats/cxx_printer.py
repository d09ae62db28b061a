"""The tree of a mangled name as text, spelt as binutils' c++filt spells it."""

from __future__ import annotations

from .cxx_parser import DEEPEST, UnreadableError, last_part, tag_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence

    from .cxx_parser import Node

# Substitutions can double the text with every few letters of a name, so a printer gives up after
# a budget of characters. Each step counts as some characters too.
_BUDGET, _STEP = 2_000_000, 50
_LITERAL_SUFFIXES = {
    "int": "",
    "unsigned int": "u",
    "long": "l",
    "unsigned long": "ul",
    "long long": "ll",
    "unsigned long long": "ull",
}
_DECLARATORS = ("pointer", "qualified", "array", "signature", "member")


class Scope:
    """What template parameters stand for. `element` picks from a pack that is being expanded."""

    def __init__(
        self, arguments: Sequence[Node] = (), outer: Scope | None = None, element: int | None = None
    ) -> None:
        self.arguments, self.outer, self.element = arguments, outer, element

    def inside(self, name: Node) -> Scope:
        """The scope for the parameters of the function that has this name."""
        last = last_part(name)
        return Scope(last[2], self) if tag_of(last) == "template" else self

    def argument(self, index: int) -> Node:
        if index >= len(self.arguments):
            raise UnreadableError
        return self.arguments[index]


_IN_LAMBDA = Scope()


class Printer:
    """Spells one name. A method `_TAG` spells the nodes of that tag, given their parts."""

    def __init__(self) -> None:
        self._budget, self._depth = _BUDGET, 0

    def _pay(self, characters: int = 0) -> None:
        self._budget -= _STEP + characters
        if self._budget < 0 or self._depth > DEEPEST:
            raise UnreadableError

    def text(self, node: Node, scope: Scope) -> str:
        return "".join(self._halves(node, scope))

    def _halves(self, node: Node, scope: Scope) -> tuple[str, str]:
        """What stands before and after the place of a name, as in `int (*` and `) [4]`."""
        node, scope = self.resolve(node, scope)
        self._depth += 1
        if isinstance(node, str):
            before, after = node, ""
        elif node[0] in _DECLARATORS:
            before, after = getattr(self, f"_{node[0]}")(scope, *node[1:])
        else:
            before, after = getattr(self, f"_{node[0]}")(scope, *node[1:]), ""
        self._depth -= 1
        self._pay(len(before) + len(after))
        return before, after

    def resolve(self, node: Node, scope: Scope) -> tuple[Node, Scope]:
        """The argument that a template's parameter stands for. Any other node stays as it is."""
        self._pay()
        while node[:1] == ("parameter",):
            if scope is _IN_LAMBDA:
                return f"auto:{node[1] + 1}", scope
            node = scope.argument(node[1])
            if tag_of(node) == "pack" and scope.element is not None:
                node = Scope(node[1]).argument(scope.element)
            scope = scope.outer or Scope()
        return node, scope

    def unqualified(self, node: Node, scope: Scope) -> tuple[Node, Scope, list[str]]:
        """A type without its `const` and the like, and those words."""
        words: list[str] = []
        node, scope = self.resolve(node, scope)
        while tag_of(node) == "qualified":
            words = [word for word in node[2].split() if word not in words] + words
            node, scope = self.resolve(node[1], scope)
        return node, scope, words

    def expand(self, nodes: Sequence[Node], scope: Scope) -> Iterator[tuple[Node, Scope]]:
        """The items of a list, with one for each element of a pack."""
        for node in nodes:
            length = self._pack_length(node[1], scope) if tag_of(node) == "expansion" else None
            if length is None:
                yield node, scope
            for element in range(length or 0):
                yield node[1], Scope(scope.arguments, scope.outer, element)

    def parameters_in(self, node: Node) -> Iterator[int]:
        """The template parameters on which a node depends."""
        waiting = [node]
        while waiting:
            self._pay()
            node = waiting.pop()
            if not isinstance(node, tuple) or not node:
                continue
            if len(node) == 2 and node[0] == "parameter" and isinstance(node[1], int):
                yield node[1]
            elif len(node) == 3 and node[0] == "function" and isinstance(node[2], tuple):
                waiting.append(node[1])  # its signature refers to its own template arguments
            else:
                self._pay(len(node))
                waiting += reversed(node)

    def _pack_length(self, pattern: Node, scope: Scope) -> int | None:
        for index in () if scope is _IN_LAMBDA else self.parameters_in(pattern):
            if tag_of(argument := scope.argument(index)) == "pack":
                return len(argument[1])
        return None

    def _list(self, nodes: Sequence[Node], scope: Scope) -> str:
        return _joined([self.text(node, scope) for node in nodes])

    # Names

    def _function(self, scope: Scope, name: Node, signature: Node) -> str:
        before, after = self._halves(signature, scope.inside(name))
        return before + self.text(name, scope) + after

    def _local(self, scope: Scope, function: Node, name: Node) -> str:
        if tag_of(function) == "function":  # shown without its result
            function = "function", function[1], ("signature", None, *function[2][2:])
        return self._nested(scope, function, name)

    def _nested(self, scope: Scope, outer: Node, name: Node) -> str:
        return f"{self.text(outer, scope)}::{self.text(name, scope)}"

    def _template(self, scope: Scope, name: Node, arguments: Sequence[Node]) -> str:
        start, texts = self.text(name, scope), [self.text(each, scope) for each in arguments]
        # c++filt leaves no space between two brackets where an empty pack stands between them.
        end = " >" if texts and texts[-1].endswith(">") else ">"
        return f"{start}{' ' * start.endswith('<')}<{_joined(texts)}{end}"

    def _tagged(self, scope: Scope, name: Node, tag: str) -> str:
        return f"{self.text(name, scope)}[abi:{tag}]"

    def _lambda(self, _: Scope, parameters: Sequence[Node], number: int) -> str:
        return f"{{lambda({self._list(parameters, _IN_LAMBDA)})#{number}}}"

    def _operator(self, _: Scope, symbol: str) -> str:
        return f"operator{' ' * symbol[0].isalpha()}{symbol}"

    def _conversion(self, scope: Scope, target: Node) -> str:
        return f"operator {self.text(target, scope)}"

    def _builtin(self, _: Scope, text: str) -> str:
        return text

    _structor = _builtin

    def _pack(self, scope: Scope, elements: Sequence[Node]) -> str:
        return self._list(elements, scope)

    def _expansion(self, scope: Scope, pattern: Node) -> str:
        if self._pack_length(pattern, scope) is None:
            return f"{self._operand(pattern, scope)}..."
        return ", ".join(self.text(*each) for each in self.expand([("expansion", pattern)], scope))

    # Types

    def _pointer(self, scope: Scope, target: Node, sigil: str) -> tuple[str, str]:
        target, scope = self.resolve(target, scope)
        if sigil != "*" and tag_of(target) == "pointer" and target[2] != "*":
            return self._halves(("pointer", target[1], min(sigil, target[2])), scope)
        before, after = self._halves(target, scope)
        kind = tag_of(self.unqualified(target, scope)[0])
        if kind in ("array", "signature"):
            return f"{before}{' ' * (kind == 'array')}({sigil}", f"){after}"
        return before + sigil, after

    def _member(self, scope: Scope, owner: Node, target: Node) -> tuple[str, str]:
        before, after = self._pointer(scope, target, "*")
        space = "" if before.endswith("(*") else " "
        return f"{before[:-1]}{space}{self.text(owner, scope)}::*", after

    def _qualified(self, scope: Scope, *parts: Node) -> tuple[str, str]:
        target, scope, words = self.unqualified(("qualified", *parts), scope)
        before, after = self._halves(target, scope)
        return " ".join([before, *words]), after

    def _array(self, scope: Scope, element: Node, length: Node) -> tuple[str, str]:
        before, after = self._halves(element, scope)
        return before, f" [{self.text(length, scope)}]{after.removeprefix(' ')}"

    def _signature(
        self, scope: Scope, result: Node, parameters: Sequence[Node], qualifiers: str
    ) -> tuple[str, str]:
        before, after = self._halves(result, scope) if result else ("", "")
        space = " " if before and not after else ""
        return before + space, f"({self._list(parameters, scope)}){qualifiers}{after}"

    def _suffixed(self, scope: Scope, element: Node, suffix: str) -> str:
        return self.text(element, scope) + suffix

    def _decltype(self, scope: Scope, expression: Node) -> str:
        return f"decltype ({self.text(expression, scope)})"

    # Expressions

    def _operand(self, node: Node, scope: Scope) -> str:
        text = self.text(node, scope)
        return text if tag_of(node) in ("identifier", "nested", "braces") else f"({text})"

    def _literal(self, scope: Scope, kind: Node, value: str) -> str:
        name = self.text(kind, scope)
        builtin = name if tag_of(kind) == "builtin" else ""
        if builtin in _LITERAL_SUFFIXES:
            return value + _LITERAL_SUFFIXES[builtin]
        if builtin == "bool" and value in ("0", "1"):
            return "true" if value == "1" else "false"
        if builtin in ("float", "double", "long double"):
            return f"({name})[{value}]"
        return f"({name}){value}" if value else name

    def _prefix(self, scope: Scope, symbol: str, operand: Node) -> str:
        if symbol == "&" and tag_of(operand) == "function":
            is_plain_member = tag_of(operand[1]) == "nested" and not operand[2][3]
            operand = operand[1] if is_plain_member else operand
        return symbol + " " * symbol[0].isalpha() + self._operand(operand, scope)

    def _postfix(self, scope: Scope, symbol: str, operand: Node) -> str:
        return self._operand(operand, scope) + symbol

    def _infix(self, scope: Scope, symbol: str, left: Node, right: Node) -> str:
        if symbol == "[]":
            return f"{self._operand(left, scope)}[{self.text(right, scope)}]"
        text = self._operand(left, scope) + symbol + self._operand(right, scope)
        return f"({text})" if symbol == ">" else text

    def _choice(self, scope: Scope, *operands: Node) -> str:
        return "{}?{} : {}".format(*(self._operand(each, scope) for each in operands))

    def _call(self, scope: Scope, callee: Node, arguments: Sequence[Node]) -> str:
        callee = callee[1] if tag_of(callee) == "function" else callee
        return f"{self._operand(callee, scope)}({self._list(arguments, scope)})"

    def _cast(self, scope: Scope, target: Node, operand: Node) -> str:
        return f"({self.text(target, scope)}){self._operand(operand, scope)}"

    def _named_cast(self, scope: Scope, word: str, target: Node, operand: Node) -> str:
        return f"{word}<{self.text(target, scope)}>({self.text(operand, scope)})"

    def _measure(self, scope: Scope, word: str, measured: Node) -> str:
        return f"{word} ({self.text(measured, scope)})"

    def _count(self, scope: Scope, pack: Node) -> str:
        return str(self._pack_length(pack, scope) or 0)

    def _braces(self, scope: Scope, kind: Node, elements: Sequence[Node]) -> str:
        return f"{self.text(kind, scope)}{{{self._list(elements, scope)}}}"


def _joined(texts: list[str]) -> str:
    """Join with commas. As in c++filt, an empty pack keeps its comma except at the list's end."""
    return ", ".join(texts).rstrip(", ")
