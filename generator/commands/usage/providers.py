"""The modules through which Python code reaches a library: ours, NVIDIA's, and ctypes itself."""

import functools
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import cuda_ctypes

from ...apis import PINS, all_described
from ...model.description import Api
from ..catalog import catalogs

_SHIPPED = Path(cuda_ctypes.__file__).parent
# cuda-bindings had these in the package `cuda` until 13.0.
_OLD_PEER_NAMES = {"cuda": "driver", "cudart": "runtime", "nvrtc": "nvrtc"}
_VECTOR_TYPE = re.compile(r"u?(char|short|int|long|longlong|float|double|dim)[1-4]")


@dataclass(frozen=True)
class Provider:
    """A module of bindings. `files` are the raw modules that it may be, oldest first."""

    apis: tuple[str, ...]
    files: tuple[Path, ...]
    # "ctypes" is a CDLL, and also stands for any bindings that we do not know.
    kind: Literal["ours", "objects", "cuda-bindings", "pynvml", "ctypes"] = "ours"
    is_checked: bool = False
    respells: bool = False  # it has `device_get_name` for nvmlDeviceGetName

    @property
    def calls_symbols(self) -> bool:
        """Whether it spells the library's symbols itself, and is not made from the headers."""
        return self.kind in ("pynvml", "ctypes")

    def c_name(self, name: str, known: Collection[str]) -> str | None:
        """Which of the header's names the code means."""
        if not self.respells:
            return next((each for each in (name, name.removesuffix("_")) if each in known), None)
        plain = {_plain(each): each for each in known}
        guesses = (_plain(start + name + end) for start in ("", *self.apis) for end in ("", "t"))
        return next((plain[guess] for guess in guesses if guess in plain), None)

    def may_be_cudas(self, name: str) -> bool:
        """Whether the name looks like CUDA's, and not like a helper or an enumerator's `value`."""
        if self.calls_symbols:
            return False
        if self.respells:
            return "_" in name.strip("_") and name.islower()
        return name[:2].lower() in {api[:2] for api in ("cuda", *self.apis)}


# The package `cuda_ctypes` itself, with `Device`, `compile` and `link`.
OBJECTS = Provider((), (), "objects")


class Origins:
    """Where a name may come from, if no import says so."""

    def __init__(
        self, imported: set[Provider], more: Mapping[str, Collection[str]], loads_a_library: bool
    ) -> None:
        """`imported` are the bindings of the whole program, and `more` has names for any API."""
        self._loads_a_library = loads_a_library
        shipped = {api.name: _shipped_files(api) for api in all_described() if api.shipped}
        self._imported = {each: _names_of(each, more) for each in imported if not each.respells}
        direct = (Provider((api,), shipped.get(api, ()), "ctypes") for api in {*shipped, *more})
        self._direct = {each: _names_of(each, more) for each in direct}
        self.names = set[str]().union(*self._imported.values(), *self._direct.values())

    def of(self, name: str, nearby: set[Provider]) -> set[Provider]:
        """The file's bindings that have the name, or else the program's.

        A CDLL counts too if no bindings have the name, or if the program loads any library itself.
        In the second case the CDLL replaces cuda-bindings that only another file imports: more
        changes break a CDLL, so it is the safer guess.
        """
        if name not in self.names:
            return set()
        found = {each for each, names in self._imported.items() if name in names}
        direct = {each for each, names in self._direct.items() if name in names}
        if not self._loads_a_library:
            return found & nearby or found or direct
        return direct | (found & nearby or {each for each in found if each.kind != "cuda-bindings"})


def _names_of(provider: Provider, more: Mapping[str, Collection[str]]) -> set[str]:
    """A provider's names, less vector types such as `int4`, which other libraries use too."""
    names = {name for file in provider.files for each in catalogs(file) for name in each.names}
    names.update(*(more.get(api, ()) for api in provider.apis))
    return {name for name in names if not _VECTOR_TYPE.fullmatch(name)}


def _plain(name: str) -> str:
    return name.replace("_", "").lower()


@functools.cache
def installed_providers() -> dict[str, Provider]:
    """The names that `cuda_ctypes`, cuda-bindings and pynvml provide, by module."""
    found = {"cuda_ctypes": OBJECTS}
    for api in (api for api in all_described() if api.shipped):
        files = _shipped_files(api)
        # The unpinned driver is always the newest pin. The others follow what is installed.
        packages = {"cuda_ctypes": files if api.changes_with_major else files[-1:]}
        if api.shipped == "pinned":
            packages |= {f"cuda_ctypes.{file.parent.name}": (file,) for file in files}
        for package, own in packages.items():
            found[f"{package}.{api.name}"] = Provider((api.name,), own)
            found[f"{package}.checked.{api.name}"] = Provider((api.name,), own, is_checked=True)
        respells = api.shipped != "pinned"
        found[f"cuda.bindings.{api.name}"] = Provider(
            (api.name,), files, "cuda-bindings", respells=respells
        )
    older = {f"cuda.{old}": found[f"cuda.bindings.{new}"] for old, new in _OLD_PEER_NAMES.items()}
    return found | older | {"pynvml": replace(found["cuda_ctypes.nvml"], kind="pynvml")}


def _shipped_files(api: Api) -> tuple[Path, ...]:
    folders = PINS if api.shipped == "pinned" else [""]
    return tuple(_SHIPPED / folder / f"{api.name}.py" for folder in folders)


def generated_provider(file: Path) -> Provider:
    """The provider for a generated file. It has no `apis` if the file only groups modules."""
    raw = file
    if file.parent.name == "checked" and file.name != "__init__.py":
        raw = file.parent.with_name(file.name)
    elif file.name == "checked.py":
        raw = file.with_name("__init__.py")
    raw = file if catalogs(file) or not raw.is_file() else raw
    apis = tuple(catalog.api for catalog in catalogs(raw))
    return Provider(apis, (raw,), is_checked=raw != file)
