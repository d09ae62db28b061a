"""Whole files: a package's modules and stubs, or everything in one."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from ..errors import BindgenError
from ..output import MARK
from ..reading import Bindings
from ..roles.rules import Plan
from . import support
from .checked import Wrapper, wrappers
from .inlining import inlined
from .raw import OlderSymbols, handle_names, raw_section
from .stubs import handle_homes, raw_stubs
from .templating import fill


@dataclass(frozen=True)
class Job:
    all_bindings: list[Bindings]
    plans: Mapping[str, list[Plan]]  # by the API's name
    command: str  # that regenerates the output
    older: OlderSymbols = field(default_factory=dict)
    # Handle classes, by name, that another package's stubs have already, with their modules.
    handle_homes: Mapping[str, str] = field(default_factory=dict)

    @property
    def first_line(self) -> str:
        return f"{MARK}. Do not edit; to regenerate, run: {self.command}\n"

    @cached_property
    def handles(self) -> dict[str, str]:
        return handle_names(bindings.header for bindings in self.all_bindings)

    def wrappers(self, bindings: Bindings) -> list[Wrapper]:
        return wrappers(bindings, self.plans[bindings.api.name], self.handles)


@dataclass(frozen=True)
class _Code:
    text: str
    needs: set[str]  # the global names that it reads


@dataclass(frozen=True)
class _Places:
    """Where one API's two modules lie in a package, and how they import what they need."""

    raw: str
    checked: str
    support_from_raw: str
    support_from_checked: str
    raw_from_checked: str
    errors: Sequence[str] = ()  # those that the modules export


def package(job: Job, *, flat: bool = False, own_support: bool = True) -> dict[str, str]:
    """`flat` puts one API's names in the package itself. Support that is not own is a parent's."""
    near = "._support" if own_support else ".._support"
    errors = support.ERRORS if own_support else []
    names = [bindings.api.name for bindings in job.all_bindings]
    if flat:
        files = _api_files(job, 0, _Places("__init__", "checked", near, near, ".", errors))
    else:
        files = {
            "__init__.py": _package_file(job, "Raw", [*names, "checked"], near, errors),
            "checked/__init__.py": _package_file(job, "Checked", names, near, []),
        }
        for index, name in enumerate(names):
            places = _Places(name, f"checked/{name}", near, f".{near}", f"..{name}")
            files |= _api_files(job, index, places)
    if own_support:
        files |= {f"_support/{name}": text for name, text in support.support_files().items()}
        files["py.typed"] = ""
    return {name: job.first_line + text for name, text in files.items()}


def beside_support(job: Job) -> dict[str, str]:
    """One API's modules, for the package that has the support code."""
    name = job.all_bindings[0].api.name
    places = _Places(name, f"checked/{name}", "._support", ".._support", f"..{name}")
    return {file: job.first_line + text for file, text in _api_files(job, 0, places).items()}


def single_file(job: Job, *, checked: bool) -> str:
    parts = [_raw_code(job, job.all_bindings, support.ERRORS)]
    if checked:
        functions = [each for bindings in job.all_bindings for each in job.wrappers(bindings)]
        parts.append(_checked_code(functions, inherits=False))
    needs = {name for part in parts for name in part.needs}
    imports, copied = inlined(needs)
    _refuse_clashes(job.all_bindings, needs | support.global_names(copied))
    imports = list(dict.fromkeys([*imports, *support.standard_imports(needs)]))
    code = "\n\n".join([copied, *(part.text for part in parts)])
    summary = _summary("Checked" if checked else "Raw", job.all_bindings)
    return job.first_line + fill("module", summary=summary, imports=[imports], code=code)


def _importing_for_itself(function: Wrapper, places: _Places) -> Wrapper:
    """The few functions that need these support modules spare all others the wait for them."""
    words = set(re.findall(r"\w+", "\n".join(function.body)))
    names = {name for name in words if support.module_of(name) in ("attributes", "callbacks")}
    imports = support.support_imports(names, places.support_from_checked)
    return replace(function, body=[*imports, *function.body])


def _package_file(job: Job, kind: str, modules: list[str], near: str, errors: list[str]) -> str:
    summary = _summary(kind, job.all_bindings)
    return fill("package", summary=summary, support=near, errors=errors, modules=modules)


def _api_files(job: Job, index: int, places: _Places) -> dict[str, str]:
    bindings = job.all_bindings[index]
    # The first module with a handle has its class in the stubs, and the others import that.
    homes = {**handle_homes(job.all_bindings[:index], job.handles, ""), **job.handle_homes}
    stubs, functions = raw_stubs(bindings.header, job.handles, homes), job.wrappers(bindings)
    wrapped = {name for function in functions for name in (function.name, *function.aliases)}
    inherited = ["available", "check", *places.errors]
    inherited += [stub.name for stub in stubs if stub.name not in wrapped and stub.kind != "import"]
    raw, checked = (
        _raw_code(job, [bindings], places.errors),
        _checked_code([_importing_for_itself(each, places) for each in functions], inherits=True),
    )
    link = f"from {places.raw_from_checked} import _api, {bindings.api.identifier}_statuses"
    return {
        f"{places.raw}.py": _module("Raw", bindings, raw, places.support_from_raw),
        f"{places.raw}.pyi": fill("raw_stub", api=bindings.api, stubs=stubs, places=places),
        f"{places.checked}.py": _module(
            "Checked", bindings, checked, places.support_from_checked, link
        ),
        f"{places.checked}.pyi": fill(
            "checked_stub", functions=functions, names=inherited, places=places
        ),
    }


def _summary(kind: str, all_bindings: Sequence[Bindings]) -> str:
    titles = ", ".join(bindings.api.title for bindings in all_bindings)
    release = all_bindings[0].release
    return f"{kind} bindings for {titles}{f' (CUDA {release})' if release else ''}."


def _raw_code(job: Job, all_bindings: Sequence[Bindings], errors: Sequence[str]) -> _Code:
    sections = [raw_section(bindings, job.handles, job.older) for bindings in all_bindings]
    # A status does not say which API it came from.
    checks = {b.api.name: f"check_{b.api.name}" if sections[1:] else "check" for b in all_bindings}
    exports = ["available", *checks.values(), *errors]
    text = fill("raw", sections=sections, checks=checks, exports=exports)
    signatures = [signature for section in sections for signature in section.signatures()]
    return _Code(text, support.global_names("\n".join([text, *signatures, *errors])))


def _checked_code(functions: list[Wrapper], *, inherits: bool) -> _Code:
    lines = "\n".join(line for function in functions for line in function.body)
    cells = sorted(set(re.findall(r"\b_one_(c_\w+)\(", lines)))
    tags = sorted(set(re.findall(r"\b_handle_(\w+)", lines)))
    text = fill("checked", functions=functions, cells=cells, tags=tags, inherits=inherits)
    return _Code(text, support.global_names(text))


def _module(kind: str, bindings: Bindings, code: _Code, support_package: str, *more: str) -> str:
    _refuse_clashes([bindings], code.needs)
    own = [*support.support_imports(code.needs, support_package), *more]
    imports = [support.standard_imports(code.needs), own]
    return fill("module", summary=_summary(kind, [bindings]), imports=imports, code=code.text)


def _refuse_clashes(all_bindings: Sequence[Bindings], used: set[str]) -> None:
    """A header's name lands among the module's globals, where it would replace one of ours."""
    ours = support.provided(used) | {"available", "check", "_api", "_link", "_raw", "_types"}
    for bindings in all_bindings:
        declared = [*bindings.header.declarations, *bindings.header.enumerators()]
        if clashes := ", ".join(sorted(ours.intersection(declared))):
            header = bindings.api.header
            raise BindgenError(
                f"{header} declares {clashes}, which the bindings need for themselves"
            )
