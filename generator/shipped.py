"""Regenerates the bindings in `cuda_ctypes`. Run `python -m cuda_bindgen.shipped` in a checkout."""

import re
import sys
from pathlib import Path

from .apis import NVJITLINK
from .errors import BindgenError
from .generate import report
from .model import unrevised
from .output import write_files
from .reading import Bindings, read_api
from .render.checked import plans
from .render.modules import Job, beside_support, package
from .render.stubs import handle_homes
from .sources import locate

SHIPPED = {"cu11": "11.8", "cu12": "12.9", "cu13": "13.5"}


def shipped_files() -> dict[str, str]:
    files: dict[str, str] = {}
    earlier: dict[str, list[Bindings]] = {}
    homes: dict[str, str] = {}
    for pin, release in SHIPPED.items():
        all_bindings = [read_api(each.api, each.path, each.folders) for each in locate(release, [])]
        planned = {bindings.api.name: plans(bindings) for bindings in all_bindings}
        report(all_bindings, [plan for each in planned.values() for plan in each])
        older = _older_symbols(all_bindings, earlier)
        job = Job(all_bindings, planned, "python -m cuda_bindgen.shipped", older, homes)
        files |= {f"{pin}/{name}": text for name, text in package(job, own_support=False).items()}
        homes = {**handle_homes(all_bindings, job.handles, f"..{pin}"), **homes}
        earlier = {pin: all_bindings, **earlier}
    [linker] = locate("13.5", [], apis=[NVJITLINK])
    bindings = read_api(linker.api, linker.path, linker.folders)
    job = Job([bindings], {NVJITLINK.name: plans(bindings)}, "python -m cuda_bindgen.shipped")
    return files | beside_support(job)


def _older_symbols(
    all_bindings: list[Bindings], earlier: dict[str, list[Bindings]]
) -> dict[str, dict[str, str]]:
    """For each symbol, the older pins that make the same call with another one."""
    older: dict[str, dict[str, str]] = {}
    for pin, theirs in earlier.items():
        for ours, old in zip(all_bindings, theirs, strict=True):
            # An older pin of a library that changes with the major is no use with this one.
            for function in [] if ours.api.changes_with_major else ours.header.functions():
                then = old.header.follow(unrevised(function.name))
                if then and then.name != function.name:
                    older.setdefault(function.name, {})[f"cuda_ctypes.{pin}"] = then.name
    return older


def refuse_dropped_names(folder: Path, files: dict[str, str]) -> None:
    """A program written against a release keeps working, whatever NVIDIA drops from a minor."""
    declared = re.compile(r'^(?:_api\.\w+\(|    \(?)"([A-Za-z]\w*)"[,:]', re.MULTILINE)
    for name, text in files.items():
        before = (folder / name).read_text() if (folder / name).exists() else ""
        dropped = set(declared.findall(before)) - set(declared.findall(text))
        if needed := sorted(each for each in dropped if "reserved" not in each.lower()):
            raise BindgenError(f"{name} would lose {', '.join(needed)}: see docs/upgrading.md")


if __name__ == "__main__":
    try:
        if not Path("cuda_ctypes/_support").is_dir():
            raise BindgenError("run this at the top of a checkout")
        fresh = shipped_files()
        refuse_dropped_names(Path("cuda_ctypes"), fresh)
        write_files(Path("cuda_ctypes"), fresh)
    except BindgenError as error:
        sys.exit(str(error))
