"""The table of files by architectures, and the reasons for each "no" in it."""

from __future__ import annotations

from collections.abc import Iterator

from .output import printable
from .tables import aligned, in_order, listed
from .verdicts import RUNNING, verdict_rows

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .tables import Report

_WORDS = {"jit": "JIT", "partly": "PARTLY", "no": "NO"}


def overview(reports: list[Report]) -> str:
    """The table as text. If no GPU was named, it shows what each file was compiled for."""
    archs = [runs["arch"] for report in reports for runs in report.get("runs_on", ())]
    archs = list(dict.fromkeys(archs))
    rows = [["file", *(archs or ["machine code", "PTX"])]]
    for report in reports:
        answers = {runs["arch"]: runs["how"] for runs in report.get("runs_on", ())}
        cells = [_WORDS.get(how, how) for how in (answers.get(arch, "?") for arch in archs)]
        rows.append([report["file"], *(cells or _compiled_for(report))])
    # A name may be long, and `aligned` pads only short cells.
    width = max(len(printable(row[0])) for row in rows)
    rest = aligned([row[1:] for row in rows], "  ")
    lines = [printable(row[0]).ljust(min(width, 200)) + cells for row, cells in zip(rows, rest)]
    return "\n".join([*lines, *(line for report in reports for line in _reasons(report))]) + "\n"


def _compiled_for(report: Report) -> Iterator[str]:
    images = report["images"] if "images" in report else [{"kind": "ptx", "arch": report["target"]}]
    for kind in ("cubin", "ptx"):
        yield listed(in_order(image["arch"] for image in images if image["kind"] == kind))


def _reasons(report: Report) -> list[str]:
    failures = [runs for runs in report.get("runs_on", ()) if runs["how"] not in RUNNING]
    rows = [row for runs in failures for row in verdict_rows(runs)]
    return ["", printable(report["file"]), *aligned(rows, "  ")] if rows else []
