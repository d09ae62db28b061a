"""The `generate` command."""

import re
import shlex
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from .apis import APIS, Api
from .errors import BindgenError
from .model import Alias, Header
from .output import write_files
from .reading import Bindings, read_api
from .render.checked import plans
from .render.modules import Job, package, single_file
from .roles.kinds import Attribute
from .roles.rules import Plan, words_in
from .selection import matching, reached
from .sources import Located

# All that a package can hold, so that a run can clear away what an earlier one left.
_PACKAGE_FILES = [
    f"{module}.{ending}"
    for module in (
        "__init__",
        "checked",
        "checked/__init__",
        *(f"{folder}{api.name}" for api in APIS for folder in ("", "checked/")),
    )
    for ending in ("py", "pyi")
]


def apis_to_read(patterns: Sequence[str]) -> list[Api]:
    """Spares a large download where no pattern can match an API's names."""
    starts = [re.split(r"[*?[]", pattern.lstrip("_").lower())[0] for pattern in patterns or ["*"]]
    return [
        api
        for api in APIS
        if any(start.startswith(api.prefix) or api.prefix.startswith(start) for start in starts)
    ]


def generate(located: list[Located], output: Path, only: Sequence[str], checked: bool) -> None:
    all_bindings = [read_api(each.api, each.path, each.folders) for each in located]
    one_file = output.suffix == ".py"
    checked = checked or not one_file
    planned = {bindings.api.name: plans(bindings) for bindings in all_bindings}
    if only or one_file:
        all_bindings = _chosen(all_bindings, only or ["*"], planned if checked else {})
        planned = {
            b.api.name: [p for p in planned[b.api.name] if p.function.name in b.header.declarations]
            for b in all_bindings
        }
    report(all_bindings, [plan for each in planned.values() for plan in each] if checked else [])
    is_other_header = not all_bindings[0].api.wheel
    job = Job(all_bindings, planned, _command(all_bindings[0], only, one_file, checked))
    if one_file:
        write_files(output.parent, {output.name: single_file(job, checked=checked)})
    else:
        old_support = (f"_support/{path.name}" for path in output.glob("_support/*.py*"))
        write_files(output, package(job, flat=is_other_header), [*_PACKAGE_FILES, *old_support])
    count = sum(len(bindings.header.functions()) for bindings in all_bindings)
    print(f"Wrote {output}: {count} functions")


def report(all_bindings: list[Bindings], planned: list[Plan]) -> None:
    """List what is left out. A type or a function that is missing ends the run."""
    headers = [header for bindings in all_bindings for header in bindings.headers]
    omissions = list(dict.fromkeys(each for header in headers for each in header.omissions))
    if fatal := [f"\n  {omission}" for omission in omissions if omission.fatal]:
        raise BindgenError(
            f"ctypes cannot express these (--only can leave them out):{''.join(fatal)}"
        )
    for bindings in all_bindings:
        for omission in bindings.header.omissions:
            print(f"Left out {omission}", file=sys.stderr)
    for plan in (plan for plan in planned if plan.doubtful):
        function = plan.function
        print(
            f"As in C {function.position}: {function.name}: {', '.join(plan.doubtful)}",
            file=sys.stderr,
        )


def _chosen(
    all_bindings: list[Bindings], patterns: Sequence[str], planned: dict[str, list[Plan]]
) -> list[Bindings]:
    chosen = []
    matched = matching(patterns, [bindings.header for bindings in all_bindings])
    for bindings, names in zip(all_bindings, matched, strict=True):
        if names:
            api = bindings.api
            names += [bindings.status, api.name_function, api.text_function]
            functions = {function.name for function in reached(bindings.header, names).functions()}
            for plan in planned.get(api.name, []):
                names += _needed_by(plan) if plan.function.name in functions else []
            names += _aliases_of(bindings.header, functions)
            headers = tuple(reached(header, names) for header in bindings.headers)
            chosen.append(replace(bindings, headers=headers))
    return chosen


def _needed_by(plan: Plan) -> list[str]:
    """What a checked call uses beyond its own signature."""
    roles = plan.roles.values()
    types = [name for role in roles if isinstance(role, Attribute) for name in role.types.values()]
    return [
        *types,
        *(word for role in roles for word in sorted(words_in(role) - plan.roles.keys())),
    ]


def _aliases_of(header: Header, functions: set[str]) -> list[str]:
    aliases = (found for found in header.declarations.values() if isinstance(found, Alias))
    return [alias.name for alias in aliases if alias.target in functions]


def _command(bindings: Bindings, only: Sequence[str], one_file: bool, checked: bool) -> str:
    """Without the user's own paths, so that the output is the same on every machine."""
    api = bindings.api
    words = ["cuda-bindgen", "generate"]
    words += ["--cuda", bindings.release] if bindings.release else ["--include", "DIR"]
    if not api.wheel:
        words += [
            "--header",
            api.header,
            *(word for file in api.files for word in ("--library", file)),
        ]
    words += [word for pattern in only for word in ("--only", pattern)]
    words += ["--checked"] * (one_file and checked) + ["-o", "OUT.py" if one_file else "OUT"]
    # It stands in a comment on line one, where a line break or "coding:" would be more than text.
    return re.sub(
        r"coding(?=[:=])", r"codin\\x67", shlex.join(words).encode("unicode_escape").decode()
    )
