"""A mangled C++ name as a tree. Device code uses the Itanium ABI's names on every platform.

A node is an identifier, or a tuple of a tag and its parts. A substitution is the very node that
it repeats, so the tree is no larger than the name. A template's parameter stays a number: what
it stands for depends on where it is used, and a substitution may carry it to another place.
"""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    Node = Any

LONGEST = 2**15
DEEPEST = 100


def _table(text: str) -> dict[str, str]:
    return dict(entry.strip().split(" ", 1) for entry in text.split(";"))


_BUILTINS = _table("""v void; b bool; c char; a signed char; h unsigned char; s short;
    t unsigned short; i int; j unsigned int; l long; m unsigned long; x long long;
    y unsigned long long; n __int128; o unsigned __int128; f float; d double; e long double;
    g __float128; w wchar_t; z ...; Dh half; Di char32_t; Ds char16_t; Du char8_t; Da auto;
    Dc decltype(auto); Dn decltype(nullptr)""")
_PREFIX = _table("""ps +; ng -; ad &; de *; co ~; nt !; pp ++; mm --; sz sizeof; az alignof;
    dl delete; da delete[]""")
_INFIX = _table("""pl +; mi -; ml *; dv /; rm %; an &; or |; eo ^; aS =; pL +=; mI -=; mL *=;
    dV /=; rM %=; aN &=; oR |=; eO ^=; ls <<; rs >>; lS <<=; rS >>=; eq ==; ne !=; lt <; gt >;
    le <=; ge >=; ss <=>; aa &&; oo ||; cm ,; pm ->*; ds .*; pt ->; dt .; ix []""")
_OPERATORS = {**_PREFIX, **_INFIX, "cl": "()", "nw": "new", "na": "new[]"}
_CASTS = _table("sc static_cast; dc dynamic_cast; cc const_cast; rc reinterpret_cast")
_SIGILS = {"P": "*", "R": "&", "O": "&&"}
_TRAITS = "char, std::char_traits<char>"
_STANDARD = {
    "a": ("allocator", ""),
    "b": ("basic_string", ""),
    "s": ("basic_string", f"{_TRAITS}, std::allocator<char>"),
    "i": ("basic_istream", _TRAITS),
    "o": ("basic_ostream", _TRAITS),
    "d": ("basic_iostream", _TRAITS),
}
_DIGITS = "0123456789"
_BASE_36 = _DIGITS + "ABCDEFGHIJKLMNOPQRSTUVWXYZ"


class UnreadableError(Exception):
    """The name is damaged, past a limit, or of a kind that no kernel has."""


def parse(symbol: str) -> Node:
    if not symbol.startswith("_Z") or len(symbol) > LONGEST:
        raise UnreadableError
    try:
        return _Parser(symbol, scopes_end=True).whole()
    except UnreadableError:
        if "sr" not in symbol:
            raise
    # Compilers mangle `A::b` in an expression ("sr") in two ways, so try the other one.
    return _Parser(symbol, scopes_end=False).whole()


def tag_of(node: Node) -> str:
    return "identifier" if isinstance(node, str) else str(node[0])


def last_part(name: Node) -> Node:
    """A name without the scopes before it."""
    while tag_of(name) in ("nested", "local"):
        name = name[2]
    return name


class _Parser:
    def __init__(self, symbol: str, scopes_end: bool) -> None:
        self._symbol, self._at, self._depth = symbol, 2, 0
        self._scopes_end = scopes_end
        self._seen: list[Node] = []
        self._member_qualifiers = ""

    def whole(self) -> Node:
        node = self._encoding()
        if self._peek():
            raise UnreadableError
        return node

    def _peek(self, count: int = 1) -> str:
        return self._symbol[self._at : self._at + count]

    def _accept(self, text: str) -> bool:
        found = self._symbol.startswith(text, self._at)
        self._at += len(text) * found
        return found

    def _expect(self, text: str) -> None:
        if not self._accept(text):
            raise UnreadableError

    def _run_of(self, alphabet: str) -> str:
        start = self._at
        while (letter := self._peek()) and letter in alphabet:
            self._at += 1
        return self._symbol[start : self._at]

    def _index(self, base: int = 10) -> int:
        """Read a numbering in which `_` is 0, `0_` is 1, and so on."""
        digits = self._run_of(_BASE_36[:base])
        if len(digits) > 9 or not self._accept("_"):
            raise UnreadableError
        return int(digits, base) + 1 if digits else 0

    def _until_end(self, read: Callable[[], Node]) -> tuple[Node, ...]:
        nodes = []
        while not self._accept("E"):
            nodes.append(read())
        return tuple(nodes)

    def _deeper(self, read: Callable[[], Node]) -> Node:
        self._depth += 1
        if self._depth > DEEPEST:
            raise UnreadableError
        node = read()
        self._depth -= 1
        return node

    def _remember(self, node: Node) -> Node:
        self._seen.append(node)
        return node

    # Names

    def _encoding(self) -> Node:
        self._member_qualifiers = ""
        name = self._deeper(self._name)
        qualifiers = self._member_qualifiers
        if self._peek() in ("", "E"):
            return name
        last = last_part(name)
        has_result = tag_of(last) == "template" and tag_of(last_part(last[1])) not in (
            "structor",
            "conversion",
        )
        result = self._type() if has_result else None
        return "function", name, ("signature", result, self._parameters(), qualifiers)

    def _parameters(self) -> tuple[Node, ...]:
        types = [self._type()]
        while self._peek() not in ("", "E") and self._peek(2) not in ("RE", "OE"):
            types.append(self._type())
        return () if types == [("builtin", "void")] else tuple(types)

    def _name(self) -> Node:
        if self._accept("N"):
            qualifiers = self._qualifiers() + self._reference_qualifier()
            name = self._scopes(remember=True)
            self._member_qualifiers = qualifiers
            return name
        if self._accept("Z"):
            return self._local()
        if self._peek() == "S" and self._peek(2) != "St":
            name = self._instance(self._substitution())
        else:
            in_std = self._accept("St")
            name = ("nested", "std", self._unqualified()) if in_std else self._unqualified()
            name = self._instance(self._remember(name)) if self._peek() == "I" else name
        self._member_qualifiers = ""
        return name

    def _scopes(self, remember: bool) -> Node:
        name: Node = None
        while True:
            first, is_new = self._peek(), True
            if name is None and first == "S":
                name, is_new = "std" if self._accept("St") else self._substitution(), False
            elif name is None and first == "T":
                name = self._template_parameter()
            elif name is None and self._peek(2) in ("Dt", "DT"):
                name, is_new = self._type(), False
            elif name is None:
                name = self._unqualified()
            elif first == "I":
                name = self._instance(name)
            elif self._accept("M"):  # a lambda in the initializer of this member
                continue
            else:
                name = "nested", name, self._unqualified(name)
            if self._accept("E"):
                return name
            if is_new and remember:
                self._remember(name)

    def _local(self) -> Node:
        function = self._encoding()
        self._expect("E")
        name = "string literal" if self._accept("s") else self._deeper(self._name)
        if self._accept("__"):  # a number that tells apart locals of one name; it is not printed
            self._index()
        elif self._accept("_"):
            self._at += 1
        return "local", function, name

    def _unqualified(self, scope: Node = None) -> Node:
        self._accept("L")  # marks a `static`
        code = self._peek(2)
        name: Node
        if code[:1].isdigit():
            name = self._identifier()
        elif self._accept("Ut"):
            name = f"{{unnamed type#{self._index() + 1}}}"
        elif self._accept("Ul"):
            parameters = self._parameters()
            self._expect("E")
            name = "lambda", parameters, self._index() + 1
        elif scope and code[:1] in ("C", "D") and code[1:].isdigit():
            self._at += 2
            name = "structor", "~" * (code[0] == "D") + _class_name(scope)
        elif self._accept("cv"):
            name = "conversion", self._type()
        elif code in _OPERATORS:
            self._at += 2
            name = "operator", _OPERATORS[code]
        else:
            raise UnreadableError
        while self._accept("B"):
            name = "tagged", name, self._identifier()
        return name

    def _identifier(self) -> str:
        digits = self._run_of(_DIGITS)
        length = int(digits) if 0 < len(digits) < 6 else 0
        text = self._peek(length)
        if not length or len(text) < length:
            raise UnreadableError
        self._at += length
        return "(anonymous namespace)" if text.startswith("_GLOBAL__N") else text

    def _substitution(self) -> Node:
        self._expect("S")
        if standard := _STANDARD.get(self._peek()):
            self._at += 1
            name = "nested", "std", standard[0]
            return ("template", name, (standard[1],)) if standard[1] else name
        index = self._index(36)
        if index >= len(self._seen):
            raise UnreadableError
        return self._seen[index]

    # Templates

    def _template_parameter(self) -> Node:
        self._expect("T")
        return "parameter", self._index()

    def _instance(self, name: Node) -> Node:
        self._expect("I")
        return "template", name, self._until_end(self._argument)

    def _argument(self) -> Node:
        if self._accept("X"):
            expression = self._expression()
            self._expect("E")
            return expression
        if self._accept("J") or self._accept("I"):
            return "pack", self._deeper(lambda: self._until_end(self._argument))
        return self._expression() if self._peek() == "L" else self._type()

    # Types

    def _qualifiers(self) -> str:
        restrict, volatile, const = map(self._accept, "rVK")
        return " const" * const + " volatile" * volatile + " restrict" * restrict

    def _reference_qualifier(self) -> str:
        return " &" if self._accept("R") else " &&" if self._accept("O") else ""

    def _type(self) -> Node:
        for code in (self._peek(), self._peek(2)):
            if code in _BUILTINS:
                self._at += len(code)
                return "builtin", _BUILTINS[code]
        if self._accept("DF"):
            bits = self._run_of(_DIGITS)
            if bits == "16" and self._accept("b"):
                return "builtin", "std::bfloat16_t"
            self._expect("_")
            return "builtin", f"_Float{bits}"
        if code[:1] == "S" and code != "St":
            known = self._substitution()
            if self._peek() != "I":
                return known
            return self._remember(self._deeper(lambda: self._instance(known)))
        return self._remember(self._deeper(self._compound_type))

    def _compound_type(self) -> Node:
        qualifiers = self._qualifiers()
        if self._peek() == "F" or self._peek(2) == "Do":
            return self._function_type(qualifiers)
        if qualifiers:
            return "qualified", self._type(), qualifiers
        first = self._peek()
        if first in _SIGILS:
            self._at += 1
            return "pointer", self._type(), _SIGILS[first]
        if first == "T":
            parameter = self._template_parameter()
            return self._instance(self._remember(parameter)) if self._peek() == "I" else parameter
        if self._accept("A"):
            length = self._run_of(_DIGITS) or ("" if self._peek() == "_" else self._expression())
            self._expect("_")
            return "array", self._type(), length
        if self._accept("M"):
            return "member", self._type(), self._type()
        if self._accept("C"):
            return "suffixed", self._type(), " _Complex"
        if self._accept("Dv"):
            lanes = self._index() - 1
            return "suffixed", self._type(), f" __vector({lanes})"
        if self._accept("Dp"):
            return "expansion", self._type()
        if self._accept("Dt") or self._accept("DT"):
            expression = self._expression()
            self._expect("E")
            return "decltype", expression
        if self._accept("u"):
            return "builtin", self._identifier()
        if first.isdigit() or first in ("N", "Z", "S"):
            return self._name()
        raise UnreadableError

    def _function_type(self, qualifiers: str) -> Node:
        noexcept = " noexcept" * self._accept("Do")
        self._expect("F")
        self._accept("Y")  # extern "C"
        result, parameters = self._type(), self._parameters()
        qualifiers = noexcept + qualifiers + self._reference_qualifier()
        self._expect("E")
        return "signature", result, parameters, qualifiers

    # Expressions, as in `enable_if<(N > 4)>`

    def _expression(self) -> Node:
        return self._deeper(self._operation)

    def _operation(self) -> Node:
        code = self._peek(2)
        if self._accept("L"):
            return self._literal()
        if code[:1] == "T":
            return self._template_parameter()
        if code[:1].isdigit() or self._accept("on"):
            return self._maybe_instance(self._unqualified())
        self._at += 2
        if code == "sr":
            is_scopes = self._scopes_end and self._peek().isdigit()
            scope = self._scopes(remember=False) if is_scopes else self._type()
            self._accept("on")
            return self._maybe_instance(("nested", scope, self._unqualified()))
        if code == "fp":
            return "this" if self._accept("T") else f"{{parm#{self._index() + 1}}}"
        if code in ("sp", "sZ"):
            return "expansion" if code == "sp" else "count", self._expression()
        if code in ("st", "at"):
            return "measure", "sizeof" if code == "st" else "alignof", self._type()
        if code in ("tl", "il"):
            return "braces", self._type() if code == "tl" else "", self._until_end(self._expression)
        if code == "cl":
            return "call", self._expression(), self._until_end(self._expression)
        if code == "cv":
            target, is_list = self._type(), self._accept("_")
            operand = ("pack", self._until_end(self._expression)) if is_list else self._expression()
            return "cast", target, operand
        if code in _CASTS:
            return "named_cast", _CASTS[code], self._type(), self._expression()
        if code == "qu":
            return "choice", self._expression(), self._expression(), self._expression()
        if code in _INFIX:
            return "infix", _INFIX[code], self._expression(), self._expression()
        if code in ("pp", "mm") and not self._accept("_"):
            return "postfix", _PREFIX[code], self._expression()
        if code in _PREFIX:
            return "prefix", _PREFIX[code], self._expression()
        raise UnreadableError

    def _maybe_instance(self, name: Node) -> Node:
        return self._instance(name) if self._peek() == "I" else name

    def _literal(self) -> Node:
        if self._accept("_Z") or self._accept("Z"):
            node = self._encoding()
        else:
            kind, sign = self._type(), "-" * self._accept("n")
            node = "literal", kind, sign + self._run_of(_DIGITS + "abcdef")
        self._expect("E")
        return node


def _class_name(scope: Node) -> str:
    """What the constructor of the class `scope` is called."""
    for wrapper in ("template", "tagged"):
        scope = last_part(scope)
        scope = scope[1] if tag_of(scope) == wrapper else scope
    scope = last_part(scope)
    if not isinstance(scope, str):
        raise UnreadableError
    return scope
