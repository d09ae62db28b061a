"""Regenerates the bindings in `cuda_ctypes`. `scripts/regenerate` runs it."""

import ast
import functools
import sys
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..apis import NEWEST, PINS, all_described, pinned
from ..errors import BindgenError
from ..headers.locating import locate_described, locate_release
from ..model.bindings import Bindings
from ..model.declarations import unrevised
from ..model.description import Api
from ..parse import read_api
from ..render.fronts import fronts
from ..render.modules import Job, beside_support, package
from ..render.raw import Older, handle_names
from ..render.stubs import handle_homes
from ..roles import plans
from .output import write_files
from .reporting import report

COMMAND = "scripts/regenerate"


def shipped_once() -> list[Api]:
    return [api for api in all_described() if api.shipped == "once"]


def pinned_files() -> dict[str, str]:
    """The package of each major, and the modules such as `cuda_ctypes.driver` that pick one."""
    files: dict[str, str] = {}
    earlier: dict[str, list[Bindings]] = {}
    homes: dict[str, str] = {}
    for pin, release in PINS.items():
        all_bindings = list(map(read_api, locate_release(release, [], pinned())))
        older = {
            ours.api.name: _older(ours, {name: each[i] for name, each in earlier.items()})
            for i, ours in enumerate(all_bindings)
        }
        job = replace(_job(all_bindings), older=older, handle_homes=homes)
        files |= {f"{pin}/{name}": text for name, text in package(job, own_support=False).items()}
        homes = {**handle_homes(all_bindings, job.handles, f"..{pin}"), **homes}
        earlier = {pin: all_bindings, **earlier}
    in_front = fronts([*pinned(), *shipped_once()], PINS)
    return files | {name: job.finished(text) for name, text in in_front.items()}


def files_of(api: Api) -> dict[str, str]:
    """The files of a library that is shipped once."""
    job = _job([read_api(locate_described(api, NEWEST, []))])
    return beside_support(
        replace(job, handle_homes=_handles_of_cuda() if api.stands_on_cuda else {})
    )


@functools.cache
def _handles_of_cuda() -> dict[str, str]:
    """The stub module of each handle class: the oldest pin's, so that all pins share it."""
    pin, release = next(iter(PINS.items()))
    oldest = [read_api(each, quick=True) for each in locate_release(release, [], pinned()[:2])]
    return {
        name: f".{pin}.{bindings.api.name}"
        for bindings in oldest
        for name in handle_names([bindings.header]).values()
    }


def _with_debug_switch(bindings: Bindings) -> Bindings:
    """Make sticky errors name the debug switch, which only cuda_ctypes itself has."""
    if not bindings.api.status.sticky:
        return bindings
    status = replace(bindings.api.status, debug_variable="CUDA_CTYPES_DEBUG")
    return replace(bindings, api=replace(bindings.api, status=status))


def _job(all_bindings: list[Bindings]) -> Job:
    all_bindings = list(map(_with_debug_switch, all_bindings))
    planned = {bindings.api.name: plans(bindings) for bindings in all_bindings}
    report(all_bindings, planned)
    return Job(all_bindings, planned, COMMAND)


def _older(ours: Bindings, earlier: Mapping[str, Bindings]) -> Older:
    """The names that only older pins have, and their symbols for calls that this pin revises."""
    symbols: dict[str, dict[str, str]] = {}
    names = {}
    own = {*ours.header.declarations, *ours.header.enumerators()}
    for pin, old in earlier.items():
        gone = {*old.header.declarations, *old.header.enumerators()} - own
        if public := sorted(name for name in gone if not name.startswith("_")):
            names[f"cuda_ctypes.{pin}"] = public
        # If each major has its own library file, an older pin's symbols are of no use here.
        for function in [] if ours.api.changes_with_major else ours.header.functions():
            then = old.header.follow(unrevised(function.name))
            if then and then.name != function.name:
                symbols.setdefault(function.name, {})[f"cuda_ctypes.{pin}"] = then.name
    return Older(symbols, names)


def _declared_names(code: str) -> set[str]:
    """What a raw module's calls on `_api` declare, with the members of enums and of structs."""
    names: set[str] = set()
    for node in ast.walk(ast.parse(code)):
        match node:
            case ast.Call(ast.Attribute(ast.Name("_api"), kind), [ast.Constant(str(name)), *rest]):
                names |= {name} if kind not in ("elsewhere", "left_out") else set()
                if kind == "enum":
                    names |= {*ast.literal_eval(rest[1])}
                elif kind in ("struct", "union"):
                    fields: Any = ast.parse(ast.literal_eval(rest[0]), mode="eval").body
                    names |= {field.elts[0].value for field in fields.elts}
    return {name for name in names if name and not name.startswith("_")}


def refuse_dropped_names(folder: Path, files: dict[str, str]) -> None:
    """Refuses to lose a shipped name: programs may use it, even if NVIDIA's new minor lacks it."""
    for name, text in files.items():
        before = (folder / name).read_text() if (folder / name).exists() else text
        if before == text or not name.endswith(".py"):
            continue
        was, now = _declared_names(before), _declared_names(text)
        if needed := sorted(each for each in was - now if "reserved" not in each.lower()):
            raise BindgenError(f"{name} would lose {', '.join(needed)}: see docs/generator.md")


if __name__ == "__main__":
    try:
        if not Path("cuda_ctypes/_support").is_dir():
            raise BindgenError("run this at the top of a checkout")
        fresh = pinned_files()
        for each_api in shipped_once():
            fresh |= files_of(each_api)
        refuse_dropped_names(Path("cuda_ctypes"), fresh)
        write_files(Path("cuda_ctypes"), fresh)
    except BindgenError as error:
        sys.exit(str(error))
