"""The one place that sets Jinja up."""

import functools
import json
from pathlib import Path

import jinja2


def literal(value: object) -> str:
    """Python source for a value. Strings are escaped, so a header's text cannot become code."""
    if isinstance(value, str) and value.isascii():
        return json.dumps(value)
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(literal, value))}]"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{literal(k)}: {literal(v)}" for k, v in value.items()) + "}"
    if isinstance(value, float) and ascii(value).lstrip("-").isalpha():
        return f'float("{value}")'
    return ascii(value)


@functools.cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["literal"] = literal
    return environment


def fill(template: str, **values: object) -> str:
    return _environment().get_template(f"{template}.jinja").render(values)
