"""Kernels by their names in C++."""

from __future__ import annotations

from collections.abc import Collection, Iterable

from .companion import cuda_ctypes

_MOST_LISTED = 8


def signature(symbol: str) -> str | None:
    """A C++ signature such as `axpy<float>(int, float*)`, or None if it is not mangled."""
    if not symbol.startswith("_Z"):
        return None
    text = cuda_ctypes.demangle(symbol)
    return text.removeprefix("void ") if text != symbol else None


def parameter_types(text: str | None, count: int) -> list[str | None]:
    """A signature's parameter types. All None if not `count` many: a name in PTX may mislead."""
    types = _split(text)[1] if text else []
    return list(types) if len(types) == count else [None] * count


def _split(text: str) -> tuple[str, list[str]]:
    """A signature's name, and the parameter types in its last pair of parentheses."""
    depth, end, types = 0, len(text) - 1, []
    for index in reversed(range(len(text) if text.endswith(")") else 0)):
        depth += (text[index] in ")>]}") - (text[index] in "(<[{")
        if depth == 0 or (depth == 1 and text[index] == ","):
            types.append(text[index + 1 : end].strip())
            end = index
        if depth == 0:
            return text[:index], [each for each in reversed(types) if each]
    return text, []


def matching(name: str, symbols: Collection[str]) -> list[str]:
    """The symbols for `name`, which may leave out C++'s scopes, arguments and parameters."""
    if name in symbols:
        return [name]
    wanted = name.replace(" ", "")
    word = wanted.partition("<")[0].partition("(")[0].rpartition("::")[2]
    whole, inner = [], []
    for symbol in symbols:
        if word in symbol and (text := signature(symbol)):
            head = _split(text)[0]
            forms = [form.replace(" ", "") for form in (text, head, head.partition("<")[0])]
            whole += [symbol] * (wanted in forms)
            inner += [symbol] * any(form.endswith(f"::{wanted}") for form in forms)
    return whole or inner


def listed(symbols: Iterable[str]) -> str:
    """The first few symbols, one a line, for a message that offers a choice."""
    symbols = list(symbols)
    shown = [f"{text}  {s}" if (text := signature(s)) else s for s in symbols[:_MOST_LISTED]]
    shown += [f"and {len(symbols) - len(shown)} more"] if len(symbols) > len(shown) else []
    return "".join(f"\n  {each}" for each in shown)


def choose(names: list[str], kernels: Collection[str], others: Collection[str] = ()) -> list[str]:
    """The symbols that the names stand for. With no name, that of the only kernel."""
    if not names:
        candidates = kernels or others
        if len(candidates) != 1:
            advice = f"choose with --kernel:{listed(candidates)}"
            raise ValueError(advice if candidates else "there is no kernel")
        return list(candidates)
    chosen = []
    for name in names:
        found = matching(name, kernels) or matching(name, others)
        if not found:
            near = [symbol for symbol in kernels if name.lower() in symbol.lower()]
            hint = f"; {'did you mean' if near else 'there are'}:{listed(near or kernels)}"
            raise ValueError(f"no kernel is called {name!r}{hint if kernels else ''}")
        chosen += found
    return chosen
