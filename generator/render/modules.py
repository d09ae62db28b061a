"""Whole files: a package's modules and stubs, or everything in one."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from ..errors import BindgenError
from ..model import Opaque
from ..output import MARK
from ..reading import Bindings
from ..roles.rules import Plan
from . import support
from .checked import Wrapper, wrappers
from .inlining import inlined
from .raw import OlderSymbols, handle_names, raw_section
from .stubs import Stub, raw_stubs
from .templating import fill

_SUPPORT = "_support"


@dataclass(frozen=True)
class Job:
    all_bindings: list[Bindings]
    plans: Mapping[str, list[Plan]]  # by the API's name
    command: str  # that regenerates the output
    older: OlderSymbols = field(default_factory=dict)

    @property
    def first_line(self) -> str:
        return f"{MARK}. Do not edit; to regenerate, run: {self.command}\n"


def package(job: Job, *, flat: bool = False, own_support: bool = True) -> dict[str, str]:
    """`flat` puts one API's names in the package itself. Support that is not own is a parent's."""
    handles = handle_names(job.all_bindings)
    near = f".{_SUPPORT}" if own_support else f"..{_SUPPORT}"
    errors = support.ERRORS if own_support else []
    files = {}
    homes: dict[str, str] = {}
    for bindings in job.all_bindings:
        name, exported = bindings.api.name, errors if flat else []
        raw, checked = ("__init__", "checked") if flat else (name, f"checked/{name}")
        far, raw_module = (near, ".") if flat else (f".{near}", f"..{name}")
        code = _raw_code([bindings], job, handles, exported)
        files[f"{raw}.py"] = _module(_summary("Raw", [bindings]), code, near, [bindings], exported)
        stubs = raw_stubs(bindings.header, handles, homes)
        files[f"{raw}.pyi"] = fill(
            "raw_stub", api=bindings.api, stubs=stubs, support=near, errors=exported
        )
        functions = wrappers(bindings, job.plans[name], handles)
        code = _checked_code(functions, inherits=True)
        link = f"from {raw_module} import _api, _{name}_statuses"
        files[f"{checked}.py"] = _module(
            _summary("Checked", [bindings]), code, far, [bindings], [], link
        )
        files[f"{checked}.pyi"] = _checked_stub(functions, stubs, far, raw_module, exported)
        tags = (n for n, found in bindings.header.declarations.items() if isinstance(found, Opaque))
        homes = {**dict.fromkeys(tags, name), **homes}
    if not flat:
        names = [bindings.api.name for bindings in job.all_bindings]
        for file, kind, modules, exported in [
            ("", "Raw", [*names, "checked"], errors),
            ("checked/", "Checked", names, []),
        ]:
            summary = _summary(kind, job.all_bindings)
            files[f"{file}__init__.py"] = fill(
                "package", summary=summary, support=near, errors=exported, modules=modules
            )
    if own_support:
        files |= {f"{_SUPPORT}/{name}": text for name, text in support.support_files().items()}
        files["py.typed"] = ""
    return {name: job.first_line + text for name, text in files.items()}


def single_file(job: Job, *, checked: bool) -> str:
    handles = handle_names(job.all_bindings)
    code = _raw_code(job.all_bindings, job, handles, support.ERRORS)
    if checked:
        functions = [
            f
            for each in job.all_bindings
            for f in wrappers(each, job.plans[each.api.name], handles)
        ]
        code += "\n" + _checked_code(functions, inherits=False)
    names = support.global_names(code)
    imports, copied = inlined({*names, *support.ERRORS})
    imports = sorted(
        {*imports, *support.standard_imports(names)}, key=lambda line: (line[0] == "f", line)
    )
    _refuse_clashes(job.all_bindings, names | support.global_names(copied))
    summary = _summary("Checked" if checked else "Raw", job.all_bindings)
    return job.first_line + fill(
        "module", summary=summary, imports=[imports], code=f"{copied}\n\n{code}"
    )


def _summary(kind: str, all_bindings: Sequence[Bindings]) -> str:
    titles = ", ".join(bindings.api.title for bindings in all_bindings)
    release = all_bindings[0].release
    return f"{kind} bindings for {titles}{f' (CUDA {release})' if release else ''}."


def _raw_code(
    all_bindings: Sequence[Bindings], job: Job, handles: Mapping[str, str], errors: list[str]
) -> str:
    # A status does not say which API it came from.
    checks = {
        b.api.name: f"check_{b.api.name}" if len(all_bindings) > 1 else "check"
        for b in all_bindings
    }
    sections = [raw_section(bindings, handles, job.older) for bindings in all_bindings]
    return fill(
        "raw", sections=sections, checks=checks, exports=["available", *checks.values(), *errors]
    )


def _checked_code(functions: list[Wrapper], *, inherits: bool) -> str:
    lines = "\n".join(line for function in functions for line in function.body)
    cells = sorted(set(re.findall(r"\b_one_(c_\w+)\(", lines)))
    return fill("checked", functions=functions, cells=cells, inherits=inherits)


def _checked_stub(
    functions: list[Wrapper],
    stubs: list[Stub],
    support_package: str,
    raw_module: str,
    errors: list[str],
) -> str:
    wrapped = {name for function in functions for name in (function.name, *function.aliases)}
    names = [
        "available",
        "check",
        *errors,
        *(stub.name for stub in stubs if stub.name not in wrapped),
    ]
    return fill(
        "checked_stub",
        functions=functions,
        names=names,
        support=support_package,
        raw_module=raw_module,
    )


def _module(
    summary: str,
    code: str,
    support_package: str,
    all_bindings: Sequence[Bindings],
    errors: list[str],
    link: str = "",
) -> str:
    names = support.global_names(code)
    _refuse_clashes(all_bindings, names)
    own = support.support_imports(names | set(errors), support_package) + [link] * bool(link)
    return fill(
        "module", summary=summary, imports=[support.standard_imports(names), own], code=code
    )


def _refuse_clashes(all_bindings: Sequence[Bindings], used: set[str]) -> None:
    """A header's name lands among the module's globals, where it would replace one of ours."""
    ours = support.provided(used) | {"available", "check"}
    for bindings in all_bindings:
        declared = [*bindings.header.declarations, *bindings.header.enumerators()]
        if clashes := ", ".join(sorted(ours.intersection(declared))):
            header = bindings.api.header
            raise BindgenError(
                f"{header} declares {clashes}, which the bindings need for themselves"
            )
