"""What `cuda-ptx info` reports of a binary: as plain data, and that data as a table."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Iterator

from .._parser.module import parse
from . import cxx
from .faults import fault_of_image
from .inputs import Input, Inputs
from .output import printable
from .tables import aligned, dotted, in_order, listed
from .types_report import types_report, types_tables
from .verdicts import Gpus, verdict_rows

TYPE_CHECKING = False
if TYPE_CHECKING:
    from cuda_ctypes import Image

    from .tables import Report

_KINDS = {
    "cubin": "machine code",
    "ptx": "PTX",
    "ltoir": "LTO IR",
    "tileir": "Tile IR",
    "other": "other images",
}
_FIELDS = ("kind", "arch", "size", "compression", "fatbin", "relocatable", "member")


def binary_report(
    inputs: Inputs, file: Input, images: list[Image], gpus: Gpus, options: Namespace
) -> Report:
    entries = [
        {**{field: getattr(image, field) for field in _FIELDS}, "isa": dotted(image.isa)}
        for image in images
    ]
    report: Report = {"file": file.name, "images": entries}
    if gpus.device:
        report["device"] = gpus.device
    if gpus.archs:
        # Reading the code of a large library takes long, so only `--check` does it.
        is_read = options.check or (bool(images) and not file.is_binary())
        shown = gpus.judge(images, report, fault_of_image if is_read else lambda _: None)
    else:  # skip PTX that has a cubin beside it, which tells more and is quicker to read
        compiled = {image.fatbin for image in images if image.kind == "cubin"}
        wanted = (i for i in images if i.kind == "cubin" or (i.isa and i.fatbin not in compiled))
        shown = {image: image.arch for image in wanted}
    # Without `--kernels`, read the C++ types only of what `cuda-ctypes build` writes: a bare
    # fatbin that is not compressed. A library's images would take too long.
    is_bare = bool(images) and file.is_only_gpu_code()
    for image, entry in zip(images, entries):
        if options.kernels and image in shown:
            for found in inputs.attempt(file, _kernels, image, file.name, shown[image]):
                entry["kernels"] = found
        if "kernels" in entry or (is_bare and not image.compression):
            entry.update(*inputs.attempt(file, types_report, image))
    return report


def _kernels(image: Image, filename: str, arch: str) -> list[Report]:
    if image.kind == "ptx":
        return list(_ptx_kernels(image, filename, arch))
    kernels = []
    for name, resources in image.resources.items():
        figures = dict(vars(resources))
        layout = list(zip(figures.pop("parameter_offsets"), figures.pop("parameter_sizes")))
        kernels.append(_kernel(name, layout, figures))
    return kernels


def _ptx_kernels(image: Image, filename: str, arch: str) -> Iterator[Report]:
    from .._analysis.parameters import ParameterAnalysis
    from .._summary import summarize
    from .ptx_report import use_report

    module = parse(image.data, lazy=True, filename=f"{filename} (PTX for {image.arch})")
    kernels, analysis = module.kernels, ParameterAnalysis(module)
    for name, summary in summarize(module).items():
        bounds = summary.launch_bounds
        figures = {
            "registers": None,  # the driver's compiler decides these
            "shared_bytes": summary.shared_bytes,
            "reserved_shared_bytes": None,
            "stack_bytes": None,
            "reqntid": bounds.reqntid,
            "maxntid": bounds.maxntid,
        }
        report = _kernel(name, kernels[name].parameter_layout(arch), figures)
        for parameter, use in zip(report["parameters"], analysis.uses(kernels[name])):
            parameter["use"] = use_report(use)
        yield report


def _kernel(name: str, layout: list[tuple[int, int]], figures: Report) -> Report:
    signature = cxx.signature(name)
    parameters = [
        {"offset": offset, "size": size} | ({"cxx_type": cxx_type} if cxx_type else {})
        for (offset, size), cxx_type in zip(layout, cxx.parameter_types(signature, len(layout)))
    ]
    return {"name": name, "cxx": signature, **figures, "parameters": parameters}


def binary_table(report: Report) -> str:
    images = report["images"]
    facts = [("images", _counted(images))]
    for kind, title in _KINDS.items():
        chosen = [image for image in images if image["kind"] == kind]
        if chosen or (images and kind in ("cubin", "ptx")):
            isas = sorted({image["isa"] for image in chosen if image["isa"]})
            archs = listed(in_order(image["arch"] for image in chosen))
            facts.append((title, f"{archs} (ISA {listed(isas)})" if isas else archs))
    if "device" in report:
        facts.append(("device", "{ordinal}: {name}, {arch}".format(**report["device"])))
    facts += [row for runs in report.get("runs_on", ()) for row in verdict_rows(runs)]
    lines = [printable(report["file"]), *aligned(facts, "  ")]
    for image in images:
        if image.get("kernels"):
            lines += ["", *_kernel_table(image)]
    return "\n".join([*lines, *types_tables(images)]) + "\n"


def _counted(images: list[Report]) -> str:
    if not images:
        return "none: it has no GPU code where nvcc puts it"
    fatbins = len({image["fatbin"] for image in images})
    relocatable = sum(image["relocatable"] for image in images)
    text = f"{len(images)} in {fatbins} fatbins" if fatbins > 1 else str(len(images))
    return f"{text}, {relocatable} relocatable" if relocatable else text


def _kernel_table(image: Report) -> Iterator[str]:
    place = [f"fatbin {image['fatbin']}", image["member"], "relocatable" * image["relocatable"]]
    yield f"{_KINDS[image['kind']]} for {image['arch']} ({', '.join(filter(None, place))})"
    rows = [("registers", "shared", "stack", "parameter sizes", "kernel")]
    for kernel in image["kernels"]:
        shared, reserved = kernel["shared_bytes"], kernel["reserved_shared_bytes"]
        row = (
            _figure(kernel["registers"]),
            f"{shared} ({shared + reserved})" if reserved else str(shared),
            _figure(kernel["stack_bytes"]),
            _sizes([parameter["size"] for parameter in kernel["parameters"]]),
            "  ".join(filter(None, [kernel["cxx"], kernel["name"]])),
        )
        rows.append(row)
    yield from aligned(rows, "  ")


def _figure(number: int | None) -> str:
    return "?" if number is None else str(number)


def _sizes(sizes: list[int]) -> str:
    return " ".join(map(str, sizes)) or "none"
