"""What `cuda-ptx info` reports of PTX: as plain data, and that data as a table."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from .._analysis.parameters import ParameterAnalysis, ParameterUse
from .._layout import extent
from .._nodes.functions import Function
from .._nodes.module import Module
from .._queries import oldest_cuda
from .._summary import KernelSummary, summarize
from . import cxx
from .output import printable
from .tables import aligned, dotted, listed
from .types_report import types_tables
from .verdicts import verdict_rows

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .tables import Report

_ON_DEVICE = (
    "{registers} registers, {shared_bytes} bytes shared, {local_bytes} local, "
    "{const_bytes} constant, blocks of up to {max_threads_per_block} threads"
)


def module_report(module: Module, filename: str, arch: str | None) -> Report:
    arch = arch or module.target
    release = oldest_cuda(module)
    summaries, analysis = summarize(module), ParameterAnalysis(module)
    return {
        "file": filename,
        "version": dotted(module.version),
        "target": module.target,
        "address_size": module.address_size,
        "oldest_cuda": dotted(release),
        "layout_arch": arch,
        "functions": list(dict.fromkeys(f.name for f in module.functions if not f.entry)),
        "variables": [
            {"name": v.name, "space": v.kind, "type": v.type, "size": v.size}
            for v in module.variables
        ],
        "kernels": [
            _kernel_report(kernel, summaries[name], analysis.uses(kernel), arch)
            for name, kernel in module.kernels.items()
        ],
    }


def use_report(use: ParameterUse) -> Report:
    return {"kind": use.kind, "float_type": use.float_type, "may_write": use.may_write}


def _kernel_report(
    kernel: Function, summary: KernelSummary, uses: list[ParameterUse], arch: str
) -> Report:
    layout = kernel.parameter_layout(arch)
    signature = cxx.signature(kernel.name)
    types = cxx.parameter_types(signature, len(layout))
    parameters = [
        {"name": p.name, "type": p.type, "dimensions": p.dimensions, "offset": at, "size": size}
        | ({"cxx_type": cxx_type} if cxx_type else {})
        | {"use": use_report(use)}
        for p, (at, size), cxx_type, use in zip(kernel.parameters, layout, types, uses)
    ]
    return {
        **vars(summary),
        "cxx": signature,
        "launch_bounds": summary.launch_bounds._asdict(),
        "opcodes": dict(summary.opcodes.most_common()),
        "parameter_bytes": extent(layout),
        "parameters": parameters,
    }


def module_table(report: Report) -> str:
    release = report["oldest_cuda"]
    facts = {
        "PTX ISA": report["version"],
        "target": report["target"],
        "address size": report["address_size"] or "not given",
        "driver": f"CUDA {release} or later" if release else "newer than any known here",
        "functions": listed(report["functions"]),
        "variables": listed(variable["name"] for variable in report["variables"]),
    }
    if "device" in report:
        facts["device"] = "{ordinal}: {name}, {arch}".format(**report["device"])
    verdict = [row for runs in report.get("runs_on", ()) for row in verdict_rows(runs)]
    lines = [printable(report["file"]), *aligned([*facts.items(), *verdict], "  ")]
    for kernel in report["kernels"]:
        lines += ["", *_kernel_table(kernel)]
    lines += types_tables([{**report, "arch": report["target"]}])
    return "\n".join(lines) + "\n"


def _kernel_table(kernel: Report) -> Iterator[str]:
    bounds = [_bound(name, value) for name, value in kernel["launch_bounds"].items() if value]
    dynamic = ", and dynamic" if kernel["uses_dynamic_shared"] else ""
    indirect = ["(through a pointer)"] if kernel["calls_indirectly"] else []
    facts = {
        **({"C++": kernel["cxx"]} if kernel["cxx"] else {}),
        "launch bounds": listed(bounds),
        "registers": _counted(kernel["registers"]),
        "shared memory": f"{kernel['shared_bytes']} bytes{dynamic}",
        "local memory": f"{kernel['local_bytes']} bytes",
        "calls": listed(kernel["calls"] + indirect),
        "variables": listed(kernel["variables"]),
        "opcodes": _counted(kernel["opcodes"]),
        **({"on the device": _ON_DEVICE.format(**kernel["driver"])} if "driver" in kernel else {}),
        "parameters": f"{kernel['parameter_bytes']} bytes",
    }
    yield f"kernel {kernel['name']}"
    yield from aligned(list(facts.items()), "  ")
    parameters = kernel["parameters"]
    if parameters:
        has_types = "cxx_type" in parameters[0]
        rows = [["offset", "size", "type", *["C++ type"] * has_types, "used as", "name"]]
        for p in parameters:
            declared = p["type"] + "".join(f"[{n}]" for n in p["dimensions"])
            types = [declared, *[p.get("cxx_type")] * has_types]
            rows.append([p["offset"], p["size"], *types, _used_as(p["use"]), p["name"]])
        yield from aligned(rows, "    ")


def _used_as(use: Report) -> str:
    if use["may_write"]:
        return f"{use['kind'] or '?'}, may write"
    if use["kind"] == "pointer":
        return "pointer, read only"
    return f"float ({use['float_type']})" if use["float_type"] else use["kind"] or "?"


def _bound(name: str, value: object) -> str:
    if isinstance(value, tuple):
        return f"{name} {'x'.join(map(str, value))}"
    return name if value is True else f"{name} {value}"


def _counted(counts: Mapping[str, int]) -> str:
    return listed(f"{name} {count}" for name, count in counts.items())
