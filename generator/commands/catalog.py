"""What a generated raw module declares. It may be a user's file, so it is read and not imported."""

import ast
import functools
from dataclasses import dataclass, field
from pathlib import Path

from ..errors import BindgenError


@dataclass
class Catalog:
    """One library's part of a module."""

    api: str
    title: str
    release: str  # of the headers
    versions_of: str  # "CUDA", or the library itself
    major: str  # the only major that the bindings load, or empty if they load any
    headers: list[str] | None = None  # None in bindings from before 0.3, which did not list them
    names: set[str] = field(default_factory=set)
    aliases: dict[str, str] = field(default_factory=dict)
    functions: dict[str, str] = field(default_factory=dict)  # each with the release that added it

    def follow(self, name: str) -> str:
        while name in self.aliases:
            name = self.aliases[name]
        return name

    def is_function(self, name: str) -> bool:
        return self.follow(name) in self.functions


def catalogs(path: Path) -> list[Catalog]:
    """Empty for a generated file that declares nothing, as a checked module does."""
    status = path.stat()
    return _read(path, status.st_mtime_ns, status.st_size)


@functools.cache
def _read(path: Path, *stamp: int) -> list[Catalog]:
    found: list[Catalog] = []
    try:
        for statement in ast.parse(path.read_bytes()).body:
            match getattr(statement, "value", None):
                case ast.Call(ast.Attribute(ast.Name("_api"), "link"), [ast.Call() as library]):
                    found.append(_of_library(library))
                case ast.Call(ast.Attribute(ast.Name("_api"), kind)) as call if kind != "elsewhere":
                    _declare(found[-1], kind, call)
                case ast.List() as files if isinstance(statement, ast.Assign) and found:
                    if ast.unparse(statement.targets[0]).endswith("_headers"):
                        found[-1].headers = ast.literal_eval(files)
    except (SyntaxError, ValueError, LookupError, TypeError) as error:
        raise BindgenError(f"{path} is damaged, so generate it again: {error}") from None
    return found


def _keywords(call: ast.Call, *names: str) -> list[str]:
    given = {each.arg: each.value for each in call.keywords}
    return [ast.literal_eval(given[name]) if name in given else "" for name in names]


def _of_library(call: ast.Call) -> Catalog:
    names = ("variable", "release", "versions_of", "majors", "major")
    variable, release, versions_of, majors, major = _keywords(call, *names)
    api, title = variable.removeprefix("CUDA_CTYPES_").lower(), ast.literal_eval(call.args[0])
    only_major = majors[0] if len(majors) == 1 else major  # 0.1.0 wrote `major`
    return Catalog(api, title, release, versions_of or "CUDA", str(only_major))


def _declare(catalog: Catalog, kind: str, call: ast.Call) -> None:
    name = ast.literal_eval(call.args[0])
    catalog.names.add(name)
    if kind == "alias":
        catalog.aliases[name] = ast.literal_eval(call.args[1])
    elif kind == "function":
        [catalog.functions[name]] = _keywords(call, "since")
    elif kind == "enum":
        catalog.names.update(ast.literal_eval(call.args[2]))
