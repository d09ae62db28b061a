"""Public PTX and corner cases from ../shared, which is no part of the repository."""

import json
from pathlib import Path

import pytest

import ptx

from .inputs import outcome
from .tools import ptxas

SHARED = Path(__file__).resolve().parents[3] / "shared"
CORPUS = SHARED / "ptx-corpus"


def records(path, key):
    if not path.exists():
        return [pytest.param(None, marks=pytest.mark.skip(reason=f"{path.name} is absent"))]
    rows = map(json.loads, path.read_text(encoding="utf-8").splitlines())
    return [pytest.param(row, id=row[key]) for row in rows]


FILES = records(CORPUS / "manifest.jsonl", "file")
CORNERS = records(SHARED / "ptx-corners.jsonl", "case")


@pytest.mark.parametrize("corner", CORNERS)
def test_corner(corner):
    tree, _ = outcome(corner["latin1"].encode("latin-1"))
    assert corner["expect"] in ("either", "reject" if tree is None else "accept")
    assert tree is None or ptx.parse(str(tree)) == tree


@pytest.mark.slow
@pytest.mark.parametrize("entry", FILES)
def test_file_parses_prints_stably_and_has_its_layouts(entry):
    source = (CORPUS / entry["file"]).read_bytes()
    module = ptx.parse(source)
    assert ptx.parse(source, lazy=True) == module
    printed, formatted = str(module), ptx.format_source(source)
    assert ptx.parse(printed) == module == ptx.parse(formatted)
    assert (str(ptx.parse(printed)), ptx.format_source(formatted)) == (printed, formatted)
    layouts = {
        name: [list(place) for place in kernel.parameter_layout(entry["arch"])]
        for name, kernel in module.kernels.items()
    }
    assert layouts == (entry["layout"] or {})
    assert [summary.name for summary in ptx.summarize(module).values()] == list(layouts)


@pytest.mark.slow
@pytest.mark.parametrize("entry", FILES)
def test_printed_file_assembles_to_the_same_machine_code(entry):
    source = (CORPUS / entry["file"]).read_bytes()
    options = ["-c"] if entry["relocatable"] else []
    original, printed = (
        ptxas(text, entry["arch"], *options, release="13.0").machine_code
        for text in (source, str(ptx.parse(source)))
    )
    assert printed == original
