"""One description for each library. The stages read these, and know no library by name."""

import functools
import os
import re
import tomllib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path, PurePath

from ..errors import BindgenError
from ..model.description import Api, Headers, Library
from .decoding import decode

# The pins: the shipped package for each CUDA major, and the release that it is generated from.
PINS = {"cu11": "11.8", "cu12": "12.9", "cu13": "13.5"}
NEWEST = [*PINS.values()][-1]
_FILES = {path.stem: path for path in sorted(Path(__file__).parent.glob("*.toml"))}


@functools.cache
def described(name: str) -> Api:
    if name not in _FILES:
        raise BindgenError(f"{name} has no description. Give a .toml file, or {', '.join(_FILES)}")
    return _load(_FILES[name], name)


def all_described() -> list[Api]:
    return list(map(described, _FILES))


def pinned() -> list[Api]:
    """The libraries in each pin, each after those whose names it may share."""
    apis = [api for api in all_described() if api.shipped == "pinned"]
    return sorted(apis, key=lambda api: not api.headers.version_macro)


def named(argument: str) -> Api:
    """What `--api` names: one of ours, or a user's file."""
    path = Path(argument)
    return _load(path, path.name) if path.suffix == ".toml" else described(argument)


def of_headers(headers: Sequence[str], libraries: Sequence[str]) -> Api:
    """A bare description for headers that have none. The first names the bindings."""
    first = PurePath(headers[0])
    title = f"the library of {first.name}"
    return Api(_module_name(first), title, Headers(_portable(headers)), _library_of(libraries))


def _portable(headers: Sequence[str]) -> tuple[str, ...]:
    """The headers' names without the folders of one machine, as `--include` finds them."""
    outside = [name for name in headers if os.path.isabs(name) or ".." in PurePath(name).parts]
    folders = [os.path.dirname(os.path.abspath(name)) for name in outside]
    return tuple(
        PurePath(
            os.path.relpath(name, os.path.commonpath(folders)) if name in outside else name
        ).as_posix()
        for name in headers
    )


def _library_of(files: Sequence[str]) -> Library:
    """The main library is each platform's first file, with any other versions of that file."""
    main_stems: dict[bool, str] = {}
    main, others = [], []
    for file in files:
        stem = re.split(r"\.(?:so|dll|dylib|\d)", PurePath(file).name)[0]
        is_main = main_stems.setdefault(file.endswith(".dll"), stem) == stem
        main += [file] if is_main else []
        others += [] if is_main else [file]
    return Library(tuple(main), tuple(others))


def _module_name(path: PurePath) -> str:
    return re.sub(r"\W", "_", path.stem.lower(), flags=re.ASCII)


def _load(path: Path, source: str) -> Api:
    try:
        data = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        data = {"title": f"the library of {path.name}", **data}
        api = decode(Api, data, name=_module_name(path), source=source, opened=())
    except UnicodeDecodeError:
        raise BindgenError(f"{path} is not UTF-8: save it as that") from None
    except ValueError as error:
        raise BindgenError(f"{path}: {error}") from None
    if not api.headers.files or not api.library.files:
        raise BindgenError(f"{path}: headers.files and library.files must each name a file")
    if api.library.others and api.library.with_driver:
        raise BindgenError(f"{path}: library.others does not go with library.with_driver")
    return replace(api, opened=tuple(map(described, api.library.opens)))
