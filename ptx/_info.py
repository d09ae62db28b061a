"""What `cuda-ptx info` reports: as plain data, and that data as a table."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from ._layout import extent
from ._nodes.functions import Function
from ._nodes.module import Module
from ._releases import oldest_cuda
from ._summary import KernelSummary, summarize

Report = dict[str, Any]

_ON_DEVICE = (
    "{registers} registers, {shared_bytes} bytes shared, {local_bytes} local, "
    "{const_bytes} constant, blocks of up to {max_threads_per_block} threads"
)


def module_report(module: Module, filename: str, arch: str | None) -> Report:
    arch = arch or module.target
    release = oldest_cuda(module)
    summaries = summarize(module)
    return {
        "file": filename,
        "version": _dotted(module.version),
        "target": module.target,
        "address_size": module.address_size,
        "oldest_cuda": _dotted(release) if release else None,
        "layout_arch": arch,
        "functions": list(dict.fromkeys(f.name for f in module.functions if not f.entry)),
        "variables": [
            {"name": v.name, "space": v.kind, "type": v.type, "size": v.size}
            for v in module.variables
        ],
        "kernels": [_kernel_report(k, summaries[name], arch) for name, k in module.kernels.items()],
    }


def _kernel_report(kernel: Function, summary: KernelSummary, arch: str) -> Report:
    layout = kernel.parameter_layout(arch)
    return {
        **vars(summary),
        "launch_bounds": summary.launch_bounds._asdict(),
        "opcodes": dict(summary.opcodes.most_common()),
        "parameter_bytes": extent(layout),
        "parameters": [
            {"name": p.name, "type": p.type, "dimensions": p.dimensions, "offset": at, "size": size}
            for p, (at, size) in zip(kernel.parameters, layout)
        ],
    }


def module_table(report: Report) -> str:
    release = report["oldest_cuda"]
    facts = {
        "PTX ISA": report["version"],
        "target": report["target"],
        "address size": report["address_size"] or "not given",
        "driver": f"CUDA {release} or later" if release else "newer than any known here",
        "functions": _listed(report["functions"]),
        "variables": _listed(variable["name"] for variable in report["variables"]),
    }
    if "device" in report:
        facts["device"] = "{ordinal}: {name}, {arch}".format(**report["device"])
    lines = [report["file"], *_aligned(list(facts.items()), "  ")]
    for kernel in report["kernels"]:
        lines += ["", *_kernel_table(kernel)]
    return "\n".join(lines) + "\n"


def _kernel_table(kernel: Report) -> Iterator[str]:
    bounds = [_bound(name, value) for name, value in kernel["launch_bounds"].items() if value]
    dynamic = ", and dynamic" if kernel["uses_dynamic_shared"] else ""
    indirect = ["(through a pointer)"] if kernel["calls_indirectly"] else []
    facts = {
        "launch bounds": _listed(bounds),
        "registers": _counted(kernel["registers"]),
        "shared memory": f"{kernel['shared_bytes']} bytes{dynamic}",
        "local memory": f"{kernel['local_bytes']} bytes",
        "calls": _listed(kernel["calls"] + indirect),
        "variables": _listed(kernel["variables"]),
        "opcodes": _counted(kernel["opcodes"]),
        **({"on the device": _ON_DEVICE.format(**kernel["driver"])} if "driver" in kernel else {}),
        "parameters": f"{kernel['parameter_bytes']} bytes",
    }
    yield f"kernel {kernel['name']}"
    yield from _aligned(list(facts.items()), "  ")
    rows = [
        (p["offset"], p["size"], p["type"] + "".join(f"[{n}]" for n in p["dimensions"]), p["name"])
        for p in kernel["parameters"]
    ]
    if rows:
        yield from _aligned([("offset", "size", "type", "name"), *rows], "    ")


def _aligned(rows: Sequence[Sequence[object]], indent: str) -> Iterator[str]:
    widths = [max(len(str(cell)) for cell in column) for column in zip(*rows)]
    for *cells, last in rows:
        padded = [str(cell).ljust(width) for cell, width in zip(cells, widths)]
        yield indent + "  ".join([*padded, str(last)])


def _bound(name: str, value: object) -> str:
    if isinstance(value, tuple):
        return f"{name} {'x'.join(map(str, value))}"
    return name if value is True else f"{name} {value}"


def _dotted(version: tuple[int, int]) -> str:
    return "{}.{}".format(*version)


def _listed(items: Iterable[str]) -> str:
    return ", ".join(items) or "none"


def _counted(counts: Mapping[str, int]) -> str:
    return _listed(f"{name} {count}" for name, count in counts.items())
