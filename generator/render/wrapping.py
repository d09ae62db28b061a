"""Breaking the long lines of generated code, at brackets, as a person would."""

import re
from collections.abc import Iterator

WIDTH = 100
_STEP = "    "
_TEXT = r'b?"(?:\\.|[^"\\])*"|b?\'(?:\\.|[^\'\\])*\''
_PIECE = re.compile(rf"{_TEXT}|#.*|[()\[\]{{}},]")


def wrapped(code: str) -> str:
    return "\n".join(line if len(line) <= WIDTH else _wrapped(line) for line in code.split("\n"))


def docstring(text: str) -> list[str]:
    """The lines of a docstring for `text`. The caller indents each by one level."""
    escaped = text.encode("unicode_escape").decode().replace('"', '\\"')
    lines = []
    for paragraph in escaped.split("\\n"):
        first, *rest = _in_pieces(paragraph, WIDTH - 2 * len(_STEP) - 3) or [""]
        lines += [first.rstrip(), *(_STEP + each.rstrip() for each in rest)]
    lines[0] = f'"""{lines[0]}'
    return [*lines, '"""'] if lines[1:] else [f'{lines[0]}"""']


def _in_pieces(text: str, room: int) -> list[str]:
    """Cut after a comma where that will do, and else after a space. Nothing is lost."""
    return re.findall(rf".{{1,{room}}}$|.{{1,{room - 2}}}, |.{{1,{room}}} |.+", text)


def _wrapped(line: str) -> str:
    code = line.lstrip()
    indent = line[: len(line) - len(code)]
    if imported := re.fullmatch(r"(from \S+ import )([^(]*)", code):
        code = f"{imported[1]}({imported[2]})"
    comment = next((piece for piece in _PIECE.finditer(code) if piece[0][0] == "#"), None)
    if comment and comment.start():
        return "\n".join([indent + comment[0], *_broken(indent, code[: comment.start()].rstrip())])
    return line if comment else "\n".join(_broken(indent, code))


def _broken(indent: str, code: str) -> Iterator[str]:
    if len(indent + code) <= WIDTH:
        yield indent + code
        return
    items = _split_at_commas(code)
    if items[1:]:
        yield from _filled(indent, items)
    elif group := _widest_brackets(code):
        start, end = group
        yield from _broken(indent, code[: start + 1])
        yield from _broken(indent + _STEP, code[start + 1 : end])
        yield from _broken(indent, code[end:])
    elif text := re.fullmatch(r'(\w+=)?"((?:\\.|[^"\\])*)"([,)]?)', code):
        keyword = text[1] or ""
        parts = _in_pieces(text[2], WIDTH - len(indent + keyword) - 3)
        lines = [f'{indent}{keyword * (i == 0)}"{part}"' for i, part in enumerate(parts)]
        yield from [*lines[:-1], lines[-1] + text[3]]
    else:
        yield indent + code


def _filled(indent: str, items: list[str]) -> Iterator[str]:
    line = ""
    for item in items:
        if line and len(f"{indent}{line} {item}") > WIDTH:
            yield from _broken(indent, line)
            line = ""
        line = f"{line} {item}".lstrip()
    yield from _broken(indent, line)


def _depths(code: str) -> Iterator[tuple[str, int, int]]:
    """Each bracket and comma, where it stands, and how many brackets are open around it."""
    depth = 0
    for piece in _PIECE.finditer(code):
        mark = piece[0]
        depth = max(depth - (mark in ")]}"), 0)
        yield mark, piece.start(), depth
        depth += mark in "([{"


def _split_at_commas(code: str) -> list[str]:
    """Split a line at its commas. They are all inside brackets, as we write no bare tuple."""
    ends = [at + 1 for mark, at, depth in _depths(code) if mark == "," and not depth]
    pieces = (code[start:end].strip() for start, end in zip([0, *ends], [*ends, None], strict=True))
    return list(filter(None, pieces))


def _widest_brackets(code: str) -> tuple[int, int] | None:
    groups, start = [], None
    for mark, at, depth in _depths(code):
        if mark in "([{" and not depth:
            start = at
        elif mark in ")]}" and not depth and start is not None:
            groups.append((start, at))
    widest = max(groups, key=lambda group: group[1] - group[0], default=None)
    return widest if widest and widest[1] - widest[0] > 1 else None
