"""`cuda-ptx info`."""

from __future__ import annotations

from argparse import Namespace
from contextlib import suppress

from .._layout import sm_number
from .binary_report import binary_report, binary_table
from .inputs import Input, Inputs
from .output import emit
from .verdicts import Verdict

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .tables import Report


def info(inputs: Inputs, options: Namespace) -> None:
    reports = list(inputs.map(lambda file: _report(inputs, file, options)))
    if options.json:
        from .._json import document

        emit(document({"files": reports}, indent=2) + "\n")
    else:
        emit("\n".join(map(_table, reports)))


def _report(inputs: Inputs, file: Input, options: Namespace) -> Report:
    module = None if file.is_binary() else file.parse()
    arch, driver, device = options.arch, None, {}
    if options.device is not None:
        from .devices import describe_device

        device["device"], release = describe_device(options.device)
        if not arch:
            arch, driver = device["device"]["arch"], release
    gpu = f"sm_{sm_number(arch)}" if arch else None
    if module is None:
        return {**binary_report(inputs, file, gpu, driver, options.kernels), **device}

    from .ptx_report import module_report

    report = {**module_report(module, file.name, arch), **device}
    if device:
        from .devices import add_drivers_figures

        add_drivers_figures(report, file.read(), options.device)
    if gpu:
        # This package may have been copied alone, and a target may be no GPU's.
        with suppress(ImportError, ValueError):
            from .companion import cuda_ctypes

            header = f".version {report['version']} .target {module.target}"
            report["runs"] = Verdict(cuda_ctypes.images(header.encode()), gpu, driver).report()
    return report


def _table(report: Report) -> str:
    if "images" in report:
        return binary_table(report)
    from .ptx_report import module_table

    return module_table(report)
