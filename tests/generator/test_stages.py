"""The generator's imports run one way."""

import ast

from tests.support.building import ROOT

SHARED = {"errors", "model"}
MAY_IMPORT = {
    "model": {"errors"},
    "apis": SHARED,
    **{stage: {*SHARED, "apis"} for stage in ("headers", "parse", "roles", "render")},
}


def test_a_stage_imports_no_other_stage_and_no_command():
    wrong = []
    for folder, allowed in MAY_IMPORT.items():
        for path in (ROOT / "generator" / folder).rglob("*.py"):
            depth = len(path.relative_to(ROOT / "generator").parts)
            imports = (n for n in ast.walk(ast.parse(path.read_text())) if hasattr(n, "level"))
            outside = {node.module.split(".")[0] for node in imports if node.level == depth}
            wrong += [(path.name, name) for name in outside - allowed]
    assert wrong == []
