"""The `cuda-ctypes` command."""

from __future__ import annotations

import argparse
import json
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from .. import __version__
from .._support.errors import CompileError, CudaError
from .output import with_whole_output
from .parser import Parser
from .vendor import PARTS, vendor


def main(arguments: Sequence[str] | None = None) -> int:
    """Exits with 1 where a command fails or output is lost, and with 2 for wrong usage."""
    return with_whole_output(lambda: _run(arguments))


def _run(arguments: Sequence[str] | None) -> int:
    options = _parser().parse_args(arguments)
    try:
        text, status = options.run(options)
    except (CudaError, ValueError, OSError) as error:
        has_file = isinstance(error, OSError) and error.filename
        message = f"{error.filename}: {error.strerror}" if has_file else error  # type: ignore[union-attr]
        print(f"cuda-ctypes: {message}", file=sys.stderr)
        return 1
    print(text)
    return int(status)


def _parser() -> argparse.ArgumentParser:
    parser = Parser("cuda-ctypes", description="CUDA for Python with only ctypes")
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND", dest="command")

    def command(
        name: str, run: Callable[[argparse.Namespace], tuple[str, int]], summary: str
    ) -> Callable[..., object]:
        added = commands.add_parser(name, help=summary, description=summary)
        added.set_defaults(run=run)
        return added.add_argument

    add = command("info", _info, "show the CUDA libraries and devices of this machine")
    add("--json", action="store_true", help="print JSON")

    add = command("selftest", _selftest, "check that each GPU works; exits with 1 if not")
    add("--json", action="store_true", help="print JSON")

    add = command("build", _build, "compile CUDA C++ to a fatbin that carries its types")
    add("file", type=Path, metavar="FILE.cu")
    add("-o", "--output", type=Path, required=True, metavar="FILE", help="the fatbin to write")
    add("--arch", action="append", required=True, help="such as sm_90; give one for each GPU")
    for flags, prefix, metavar, text in [
        (["-I"], "-I", "FOLDER", "look for headers here"),
        (["-D"], "-D", "NAME[=VALUE]", "define a macro"),
        (["--option"], "", "OPTION", "pass one to the compiler, as in --option=--use_fast_math"),
    ]:
        add(
            *flags, dest="options", action="append", type=prefix.__add__, metavar=metavar, help=text
        )
    add("--name", action="append", help="instantiate a template, such as 'axpy<float>'")
    add("--compiler", choices=["nvrtc", "nvcc"], help="without it: NVRTC, and nvcc if that cannot")
    add("--verbose", action="store_true", help="show all of the compiler's errors")

    add = command("vendor", _vendor, "write a small copy of the package, to ship with a program")
    add("-o", "--output", type=Path, required=True, metavar="FOLDER", help="where it goes")
    text = f"add a part that the objects do not need: {', '.join(PARTS)}"
    add("--with", dest="parts", action="append", choices=PARTS, metavar="PART", help=text)
    return parser


def _info(options: argparse.Namespace) -> tuple[str, int]:
    from .info import as_text, report

    found = report()
    return json.dumps(found, indent=2) if options.json else as_text(found), 0


def _selftest(options: argparse.Namespace) -> tuple[str, int]:
    from .selftest import as_text, report

    found = report()
    return json.dumps(found, indent=2) if options.json else as_text(found), int(not found["passed"])


def _build(options: argparse.Namespace) -> tuple[str, int]:
    from .build import build, failure_text

    lists = options.arch, options.options or [], options.name or []
    try:
        return build(options.file, options.output, *lists, options.compiler), 0
    except CompileError as error:
        raise CompileError(failure_text(error, options.verbose)) from None


def _vendor(options: argparse.Namespace) -> tuple[str, int]:
    return vendor(options.output, options.parts or []), 0
