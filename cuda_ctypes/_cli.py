"""The `cuda-ctypes` command."""

from __future__ import annotations

import argparse
import json
from collections.abc import Sequence

from . import __version__
from ._output import with_whole_output


def main(arguments: Sequence[str] | None = None) -> int:
    """Exits with 1 where `selftest` fails or output is lost, and with 2 for wrong usage."""
    return with_whole_output(lambda: _run(arguments))


def _run(arguments: Sequence[str] | None) -> int:
    parser = argparse.ArgumentParser("cuda-ctypes", description="CUDA for Python with only ctypes")
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND", dest="command")
    for name, run, summary in [
        ("info", _info, "show the CUDA libraries and devices of this machine"),
        ("selftest", _selftest, "check that each GPU works; exits with 1 if not"),
    ]:
        command = commands.add_parser(name, help=summary, description=summary)
        command.add_argument("--json", action="store_true", help="print JSON")
        command.set_defaults(run=run)
    options = parser.parse_args(arguments)
    return int(options.run(options.json))


def _info(as_json: bool) -> int:
    from ._info import as_text, report  # it needs cu13, which a copy of the package may lack

    found = report()
    print(json.dumps(found, indent=2) if as_json else as_text(found))
    return 0


def _selftest(as_json: bool) -> int:
    from ._selftest import as_text, report

    found = report()
    print(json.dumps(found, indent=2) if as_json else as_text(found))
    return 0 if found["passed"] else 1
