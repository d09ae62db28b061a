"""The `generate` command."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ..apis import pinned
from ..errors import BindgenError
from ..model.bindings import Bindings, Located
from ..model.declarations import Alias, Header
from ..model.description import Api
from ..model.roles import Plan
from ..model.selection import matching, reached, with_other_names
from ..parse import read_api
from ..render.modules import Job, package, single_file, single_stub
from ..roles import plans
from .first_line import command_line
from .output import differences, write_files
from .reporting import report, report_kept, report_on_description, report_renamed
from .sources import Sources


def generate(
    sources: Sources,
    output: Path,
    only: Sequence[str],
    exclude: Sequence[str],
    *,
    checked: bool,
    verbose: bool,
    check: bool,
) -> int:
    located = sources.locate(_apis_to_read(only))
    all_bindings = list(map(_read, located))
    one_file = output.suffix == ".py"
    checked = checked or not one_file
    planned = {bindings.api.name: plans(bindings) for bindings in all_bindings}
    report_on_description(all_bindings[0])
    if only or exclude or one_file:
        all_bindings = _chosen(all_bindings, only or ["*"], exclude, planned if checked else {})
        planned = {
            b.api.name: [p for p in planned[b.api.name] if p.function.name in b.header.declarations]
            for b in all_bindings
        }
    report(all_bindings, planned if checked else {}, verbose=verbose)
    is_alone = bool(sources.api or sources.headers)
    command = command_line(located, sources, only, exclude, one_file=one_file, checked=checked)
    job = Job(all_bindings, planned, command)
    if one_file:
        folder, earlier = output.parent, []
        files = {
            output.name: single_file(job, checked=checked),
            f"{output.stem}.pyi": single_stub(job, checked=checked),
        }
    else:
        folder, files, earlier = output, package(job, flat=is_alone), _earlier_files(output)
    if check:
        found = list(differences(folder, files, earlier))
        print(*found, f"{output} is {'stale' if found else 'up to date'}", sep="\n")
        return int(bool(found))
    write_files(folder, files, earlier)
    report_renamed(all_bindings, job.taken)
    count = sum(len(bindings.header.functions()) for bindings in all_bindings)
    print(f"Wrote {output}: {count} functions")
    return 0


def _read(located: Located) -> Bindings:
    """Records only the headers that were found, so that `verify` asks for no others."""
    bindings = read_api(located)
    stand_ins = (*located.stand_ins, *located.last_resorts)
    files = tuple(
        name
        for name, found in zip(located.api.headers.files, located.in_order(), strict=True)
        if isinstance(found, Path) or any((folder / name).is_file() for folder in stand_ins)
    )
    headers = replace(bindings.api.headers, files=files)
    return replace(bindings, api=replace(bindings.api, headers=headers))


def _earlier_files(output: Path) -> list[str]:
    """Every file that a package can hold, so that a run can remove what an earlier one left."""
    modules = ["__init__", "checked", "checked/__init__"]
    modules += [f"{folder}{api.name}" for api in pinned() for folder in ("", "checked/")]
    modules += [f"checked/_{api.name}_rare" for api in pinned()]
    # A package for one library names this stub after that library, which may be any.
    modules += [f"_types/{path.stem}" for path in output.glob("_types/*.pyi")]
    modules += [path.stem for path in output.glob("_*_types.pyi")]  # where 0.3 put it
    support = [f"_support/{path.name}" for path in output.glob("_support/*.py*")]
    return [*(f"{module}.{ending}" for module in modules for ending in ("py", "pyi")), *support]


def _apis_to_read(patterns: Sequence[str]) -> list[Api]:
    """Leaves out each API whose names no pattern can match, which spares its download."""
    starts = [re.split(r"[*?[]", pattern.lstrip("_").lower())[0] for pattern in patterns or ["*"]]
    return [
        api
        for api in pinned()
        for prefix in [api.headers.prefix]
        if any(start.startswith(prefix) or prefix.startswith(start) for start in starts)
    ]


def _chosen(
    all_bindings: list[Bindings],
    only: Sequence[str],
    exclude: Sequence[str],
    planned: dict[str, list[Plan]],
) -> list[Bindings]:
    """Keeps the names that `only` matches and `exclude` does not, and all that those need."""
    chosen = []
    unwanted = [name for names in matching("--exclude", exclude, all_bindings) for name in names]
    for bindings, matched in zip(all_bindings, matching("--only", only, all_bindings), strict=True):
        dropped = with_other_names(bindings.header, unwanted)
        if names := [name for name in matched if name not in dropped]:
            status = bindings.api.status
            names += [bindings.status, status.name_function, status.text_function]
            needs = {plan.function.name: plan.needs for plan in planned.get(bindings.api.name, [])}
            functions: set[str] = set()
            # A checked call may call other functions, as for an array's length, and so may those.
            while new := {f.name for f in reached(bindings.header, names).functions()} - functions:
                functions |= new
                names += [name for function in new for name in needs.get(function, ())]
            names += _aliases_of(bindings.header, functions)
            headers = tuple(reached(header, names) for header in bindings.headers)
            report_kept(headers[0], exclude)
            chosen.append(replace(bindings, headers=headers))
    if not chosen:
        raise BindgenError("--exclude leaves nothing to bind")
    return chosen


def _aliases_of(header: Header, functions: set[str]) -> list[str]:
    aliases = (found for found in header.declarations.values() if isinstance(found, Alias))
    return [alias.name for alias in aliases if alias.target in functions]
