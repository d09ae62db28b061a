"""Finding a kernel or a variable by the name that a person knows it by."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection

_MOST_LISTED = 8
_UNNAMED_SCOPES = ("_GLOBAL__N", "_INTERNAL_")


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
        length = int(rest[: len(rest) - len(after)])
        parts.append(after[:length])
        rest = after[length:]
    return "::".join(part for part in parts if not part.startswith(_UNNAMED_SCOPES)) or symbol


def resolve(what: str, name: str, symbols: Collection[str]) -> str | None:
    """The one symbol that `name` stands for; it may leave out C++'s scopes and parameters."""
    if not isinstance(name, str):
        raise TypeError(f"the name of a {what} must be a str, not {type(name).__name__}")
    if name in symbols:
        return name
    plain = {symbol: plain_name(symbol) for symbol in symbols}
    matches = [symbol for symbol in plain if plain[symbol] == name]
    matches = matches or [symbol for symbol in plain if plain[symbol].endswith(f"::{name}")]
    if len(matches) > 1:
        raise KeyError(f"{name!r} is the name of {len(matches)} {what}s: {', '.join(matches)}")
    return matches[0] if matches else None


def unknown_name(what: str, name: str, symbols: Collection[str]) -> str:
    from difflib import get_close_matches

    plain = {symbol: plain_name(symbol) for symbol in symbols}
    spellings = {s: {s.lower(), p.lower(), p.lower().split("::")[-1]} for s, p in plain.items()}
    close = get_close_matches(name.lower(), set().union(*spellings.values()), _MOST_LISTED)
    near = [symbol for each in close for symbol in plain if each in spellings[symbol]]
    near += [symbol for symbol in plain if name.lower() in symbol.lower()]
    listed = list(dict.fromkeys(near or plain))
    shown = [s if plain[s] == s else f"{plain[s]} ({s})" for s in listed[:_MOST_LISTED]]
    shown += [f"and {len(listed) - len(shown)} more"] if len(listed) > len(shown) else []
    hint = f"; {'did you mean' if near else 'there are'}: {', '.join(shown)}" if shown else ""
    return f"no {what} is called {name!r}{hint}"
