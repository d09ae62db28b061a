"""`cuda-ptx info`."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Iterable
from contextlib import suppress

from .._architectures import split
from .._source import TYPES_MARK
from .binary_report import binary_report, binary_table
from .companion import cuda_ctypes
from .faults import fault_of_module
from .inputs import Input, Inputs
from .output import emit
from .overview import overview
from .packages import files_in_folder, is_folder, is_wheel
from .types_report import types_report
from .verdicts import RUNNING, Gpus

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .tables import Report

MAX_IMAGES_IN_WHEEL = 2**18  # as many as one binary may have


def info(inputs: Inputs, options: Namespace) -> None:
    reporter = _Reporter(inputs, options)
    reports = [report for found in inputs.map(reporter.reports_on) for report in found]
    if options.json:
        from .._json import document

        emit(document({"files": reports}, indent=2) + "\n")
    elif reports and (reporter.has_met_package or options.check or len(options.arch) > 1):
        emit("\n".join([*map(_table, reports if options.kernels else ()), overview(reports)]))
    else:
        emit("\n".join(map(_table, reports)))
    for report in reports if options.check else ():
        if "runs_on" not in report:
            inputs.fail(f"{report['file']}: cannot tell where PTX for {report['target']} runs")
        elif failed := [runs["arch"] for runs in report["runs_on"] if runs["how"] not in RUNNING]:
            inputs.fail(f"{report['file']}: does not run on {', '.join(failed)}")


class _Reporter:
    def __init__(self, inputs: Inputs, options: Namespace) -> None:
        self._inputs, self._options = inputs, options
        self.has_met_package = False

    def reports_on(self, file: Input) -> list[Report]:
        if is_folder(file):
            return self._package(file, self._in_folder(file))
        if is_wheel(file):
            return self._package(file, self._in_wheel(file))
        if file.is_binary():
            return [self._binary(file, self._gpus())]
        return [self._ptx(file)]

    def _package(self, package: Input, reports: Iterable[Report]) -> list[Report]:
        """The reports of the files with GPU code. If none has any, one report for the package."""
        self.has_met_package = True
        failures = self._inputs.failures
        found = [each for each in reports if each["images"] or each["file"].endswith(".whl")]
        if found or self._inputs.failures > failures:
            return found
        return [binary_report(self._inputs, package, [], self._gpus(), self._options)]

    def _in_folder(self, folder: Input) -> Iterable[Report]:
        for file in files_in_folder(self._inputs, folder):
            if file.name.endswith(".whl"):
                for reports in self._inputs.attempt(file, self.reports_on, file):
                    yield from reports
            else:
                yield from self._inputs.attempt(file, self._binary, file, self._gpus())

    def _in_wheel(self, wheel: Input) -> Iterable[Report]:
        """A wheel's files share the limits of one binary, so that many files cannot evade them."""
        from .wheels import files_in_wheel

        gpus, images = self._gpus(), 0
        for file in files_in_wheel(self._inputs, wheel):
            for report in self._inputs.attempt(file, self._binary, file, gpus):
                images += len(report["images"])
                if images > MAX_IMAGES_IN_WHEEL:
                    raise ValueError(f"it has more than the limit of {MAX_IMAGES_IN_WHEEL} images")
                yield report

    def _gpus(self) -> Gpus:
        archs, device, driver = self._options.arch, None, None
        if self._options.device is not None:
            from .devices import describe_device

            device, release = describe_device(self._options.device)
            if not archs:
                archs, driver = [device["arch"]], release
        names = dict.fromkeys(f"sm_{split(arch)[0]}" for arch in archs)
        return Gpus(list(names), device, driver, self._options.check)

    def _binary(self, file: Input, gpus: Gpus) -> Report:
        return binary_report(self._inputs, file, file.images(), gpus, self._options)

    def _ptx(self, file: Input) -> Report:
        from .ptx_report import module_report

        module, gpus = file.parse(), self._gpus()
        report = module_report(module, file.name, next(iter(self._options.arch + gpus.archs), None))
        if TYPES_MARK.encode() in file.read():
            report.update(*self._inputs.attempt(file, types_report, *file.images()))
        if gpus.device:
            from .devices import add_drivers_figures

            report["device"] = gpus.device
            add_drivers_figures(report, file.read(), self._options.device)
        if gpus.archs:
            with suppress(ValueError):  # the `.target` may name no GPU
                header = f".version {report['version']} .target {module.target}"
                found = cuda_ctypes.images(header.encode())
                gpus.judge(found, report, lambda _: fault_of_module(module))
        return report


def _table(report: Report) -> str:
    if "images" in report:
        return binary_table(report)
    from .ptx_report import module_table

    return module_table(report)
