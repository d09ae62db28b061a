"""The command on the first line of a generated file, which makes that file again."""

import re
import shlex
from collections.abc import Iterable, Sequence
from itertools import pairwise
from pathlib import Path

from ..errors import BindgenError
from ..headers.locating import main_wheel
from ..model.bindings import Located
from .sources import Sources


def command_line(
    located: Sequence[Located],
    sources: Sources,
    only: Sequence[str],
    exclude: Sequence[str],
    *,
    one_file: bool,
    checked: bool,
) -> str:
    """DIR and OUT stand for the user's paths, so that the output is the same on every machine."""
    api = located[0].api
    words = ["cuda-bindgen", "generate", *_downloads(located, sources)]
    words += ["--include", "DIR"] * max(len(sources.includes), not api.source)
    if not api.source:
        words += _each("--header", api.headers.files)
        words += _each("--library", [*api.library.files, *api.library.others])
    words += ["--api", api.source] if sources.api else []
    words += [*_each("-D", sources.defines), *_each("--only", only), *_each("--exclude", exclude)]
    words += ["--checked"] * (one_file and checked) + ["-o", "OUT.py" if one_file else "OUT"]
    # The command stands in a comment on line one. A line break would end that comment, and
    # "coding:" would set the file's encoding, so both are escaped.
    return re.sub(
        r"coding(?=[:=])", r"codin\\x67", shlex.join(words).encode("unicode_escape").decode()
    )


def _downloads(located: Sequence[Located], sources: Sources) -> list[str]:
    """The options that name each wheel's exact version, since the newest patch changes."""
    versions = sources.downloaded(located)
    cuda = versions.pop(main_wheel(), None)
    if unused := sorted(sources.wheels.keys() - versions.keys()):
        others = f"only {', '.join(versions)}" if versions else "no other wheel"
        raise BindgenError(f"--wheel {unused[0]}: besides the wheel of --cuda, this reads {others}")
    wheels = [f"{project}=={version}" for project, version in versions.items() if version != cuda]
    return [*_each("--cuda", filter(None, [cuda])), *_each("--wheel", wheels)]


def _each(option: str, values: Iterable[str]) -> list[str]:
    return [word for value in values for word in (option, value)]


def options_of(file: Path) -> dict[str, list[str]]:
    """The values of each option in a generated file's command."""
    with file.open("rb") as lines:
        command = lines.readline().partition(b" run: ")[2]
    options: dict[str, list[str]] = {}
    try:
        for option, value in pairwise(shlex.split(command.decode("unicode_escape"))):
            options.setdefault(option, []).append(value)
    except ValueError as error:
        raise BindgenError(f"{file}:1: that is no command: {error}") from None
    return options
