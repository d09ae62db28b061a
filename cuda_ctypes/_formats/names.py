"""Finding a kernel or a variable by the name that a person knows it by."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection, Mapping

_MOST_LISTED, _LONGEST_SHOWN = 8, 200
_UNNAMED_SCOPES = ("_GLOBAL__N", "_INTERNAL_")
_BETWEEN_WORDS = str.maketrans(dict.fromkeys(":<>(),*&[]", " "))


def plain_name(symbol: str) -> str:
    """`ns::saxpy` for `_ZN2ns5saxpyEifPfS0_`. A name that is not mangled stays as it is."""
    if not symbol.startswith("_Z"):
        return symbol
    nested = symbol.startswith("_ZN")
    rest = symbol[3 if nested else 2 :]
    parts: list[str] = []
    while nested or not parts:
        rest = rest.removeprefix("L")  # marks a `static`
        after = rest.lstrip("0123456789")
        if after == rest:
            break
        length = int(rest[: len(rest) - len(after)][:9])
        parts.append(after[:length])
        rest = after[length:]
    return "::".join(part for part in parts if not part.startswith(_UNNAMED_SCOPES)) or symbol


class NameIndex:
    """Finds the symbols of many kernels or variables by name, without reading them all each time.

    `expressions` maps each expression in `compile(names=...)` to its symbol. An expression may use
    typedefs and constants, which no symbol spells.
    """

    def __init__(self, what: str, symbols: Collection[str], expressions: Mapping[str, str]) -> None:
        self._what, self.symbols = what, symbols
        self._expressions = {_squeezed(each): symbol for each, symbol in expressions.items()}
        self._by_word: dict[str, list[str]] | None = None

    def symbol_of(self, name: str) -> str:
        """The symbol that `name` stands for, or else `name` itself."""
        if not isinstance(name, str):
            raise TypeError(f"the name of a {self._what} must be a str, not {type(name).__name__}")
        name = self._expressions.get(_squeezed(name), name)
        if name in self.symbols:
            return name
        if self._by_word is None:
            by_word: dict[str, list[str]] = {}
            for symbol in self.symbols:
                by_word.setdefault(plain_name(symbol).rpartition("::")[2], []).append(symbol)
            self._by_word = by_word
        words = dict.fromkeys(name.translate(_BETWEEN_WORDS).split())
        near = [symbol for word in words for symbol in self._by_word.get(word, ())]
        return resolve(self._what, name, near) or name


def _squeezed(expression: str) -> str:
    return "".join(expression.split()).removeprefix("&")


def resolve(what: str, name: str, symbols: Collection[str]) -> str | None:
    """The one symbol that `name` stands for.

    `name` may leave out C++'s scopes, and the template arguments and parameters, as in `axpy`,
    `blas::axpy<float>` and `axpy<float>(int, float *)`.
    """
    if name in symbols:
        return name
    if "<" in name or "(" in name:
        matches = _by_types(name, symbols)
    else:
        matches = _closest(name, {symbol: [plain_name(symbol)] for symbol in symbols}, "::")
    if len(matches) > 1:
        listed = _listed(matches, matches)
        raise KeyError(f"{name!r} is the name of {len(matches)} {what}s: {listed}")
    return matches[0] if matches else None


def _closest(name: str, spellings: dict[str, list[str]], colons: str) -> list[str]:
    """The symbols that are spelt `name`, or else those that end with `name` after a `::`."""
    whole = [symbol for symbol, each in spellings.items() if name in each]
    tail = colons + name
    return whole or [s for s, each in spellings.items() if any(e.endswith(tail) for e in each)]


def _by_types(name: str, symbols: Collection[str]) -> list[str]:
    # This file imports inside functions: the modules are slow to load, and most look-ups need none.
    from .cxx_spellings import comparable
    from .signatures import demangle, read_signature

    spellings = {}
    for symbol in symbols:
        # Reading every name of a large library would take long.
        if symbol.startswith("_Z") and plain_name(symbol).rpartition("::")[2] in name:
            signature, whole = read_signature(symbol), demangle(symbol)
            texts = [whole, signature.name, str(signature)] if signature else [whole]
            spellings[symbol] = list(map(comparable, texts))
    # `int64_t` is `long long` on Windows, and to CUDA's own headers.
    first, second = (comparable(name, wide) for wide in ("long", "long long"))
    return _closest(first, spellings, ":: ") or _closest(second, spellings, ":: ")


def _listed(symbols: list[str], labels: list[str]) -> str:
    from .signatures import read_signature

    shown = labels[:_MOST_LISTED]
    shown += [f"and {len(labels) - len(shown)} more"] if len(labels) > len(shown) else []
    typed = map(str, filter(None, map(read_signature, symbols[:_MOST_LISTED])))
    clipped = [each[:_LONGEST_SHOWN] + "..." * (len(each) > _LONGEST_SHOWN) for each in typed]
    return ", ".join(shown) + (f". In C++: {'; '.join(clipped)}" if clipped else "")


def unknown_name(what: str, name: str, symbols: Collection[str]) -> str:
    from difflib import get_close_matches

    plain = {symbol: plain_name(symbol) for symbol in symbols}
    spellings = {s: {s.lower(), p.lower(), p.lower().split("::")[-1]} for s, p in plain.items()}
    sought = name.lower().partition("<")[0].partition("(")[0].strip()
    close = get_close_matches(sought, set().union(*spellings.values()), _MOST_LISTED)
    near = [symbol for each in close for symbol in plain if each in spellings[symbol]]
    near += [symbol for symbol in plain if sought in symbol.lower()]
    chosen = list(dict.fromkeys(near or plain))
    listed = _listed(chosen, [s if plain[s] == s else f"{plain[s]} ({s})" for s in chosen])
    hint = f"; {'did you mean' if near else 'there are'}: {listed}" if listed else ""
    return f"no {what} is called {name!r}{hint}"
