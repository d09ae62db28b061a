"""The `cuda-ptx` command. Each subcommand's code is imported only when it runs."""

from __future__ import annotations

import argparse
import re
from collections.abc import Sequence

from .. import __version__
from .._architectures import split
from . import text
from .companion import Parser, with_whole_output
from .inputs import STANDARD_INPUT, Inputs

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_PTX = "PTX, or - for standard input"
_ANY = "PTX, a cubin, a fatbin, an object file, a library or an executable; - for standard input"
_ANY_PACKAGE = f"a wheel, a folder, {_ANY}"
_NAME = "its symbol, or its name in C++"


def main(argv: Sequence[str] | None = None) -> int:
    """Return 0 if all went well, 1 if a file was bad or failed a check, 2 for wrong usage."""
    return with_whole_output(lambda: _run(argv))


def _run(argv: Sequence[str] | None) -> int:
    parser = _argument_parser()
    options = parser.parse_args(argv)
    inputs = Inputs(options.files)
    if options.command == "info":
        from .info import info as run

        if options.check and not options.arch and options.device is None:
            parser.error("--check needs the GPUs to check for: give --arch or --device")
    elif options.command == "extract":
        from .extract import extract as run
    elif options.command == "graph":
        from .graph import graph as run
    else:
        if options.command == "fmt" and options.write and STANDARD_INPUT in options.files:
            parser.error("--write cannot rewrite standard input")
        run = getattr(text, options.command)
    run(inputs, options)
    return int(inputs.failures > 0)


def _argument_parser() -> argparse.ArgumentParser:
    description = "Inspect, check, format and cut up PTX, and look inside CUDA's binaries."
    parser = Parser(prog="cuda-ptx", description=description)
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(name: str, summary: str, files: str, many: bool = True) -> argparse.ArgumentParser:
        sub = commands.add_parser(name, help=summary, description=summary)
        sub.add_argument("files", nargs="+" if many else 1, metavar="FILE", help=files)
        sub.set_defaults(command=name)
        return sub

    def repeatable(sub: argparse.ArgumentParser, *flags: str, help: str, **more: Any) -> None:
        sub.add_argument(*flags, action="append", default=[], help=f"{help}; repeatable", **more)

    info = command("info", "describe each file's code, and tell where it runs", _ANY_PACKAGE)
    info.add_argument("--json", action="store_true", help="print JSON, not a table")
    info.add_argument("--kernels", action="store_true", help="list a binary's kernels too")
    repeatable(
        info, "--arch", type=_arch, help="tell whether it runs on this GPU: sm_86, 86 or 8.6"
    )
    info.add_argument(
        "--device", type=int, metavar="N", help="the same for this GPU, on which PTX is also loaded"
    )
    info.add_argument("--check", action="store_true", help="exit with 1 if something does not run")
    command("check", "report syntax errors; silent if there are none", _PTX)
    fmt = command("fmt", "print PTX tidily, with its comments", _PTX)
    mode = fmt.add_mutually_exclusive_group()
    mode.add_argument("--check", action="store_true", help="only name the files that would change")
    mode.add_argument("-w", "--write", action="store_true", help="rewrite the files in place")
    command("dump", "print the tree as JSON", _PTX)

    extract = command("extract", "print a kernel's PTX, or write a binary's images", _ANY, False)
    repeatable(extract, "-k", "--kernel", metavar="NAME", help=_NAME)
    extract.add_argument(
        "-o", "--output", metavar="PATH", help="a file for PTX; a folder for images (default: .)"
    )
    repeatable(extract, "--arch", type=_arch, help="only the images that were compiled for this")
    repeatable(extract, "--kind", choices=["ptx", "cubin", "ltoir"], help="only such images")
    extract.add_argument("--force", action="store_true", help="replace images that are there")

    graph = command("graph", "print a kernel's control flow for Graphviz", _PTX, False)
    graph.add_argument("-k", "--kernel", metavar="NAME", help=f"a kernel or a function: {_NAME}")
    return parser


def _arch(text: str) -> str:
    if capability := re.fullmatch(r"([0-9]{1,3})\.([0-9][af]?)", text):
        return f"sm_{capability[1]}{capability[2]}"
    try:
        split(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(f"{error}, 90 or 9.0, and repeat it for several") from None
    return text
