"""The `cuda-ptx` command."""

from __future__ import annotations

import argparse
import errno
import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from . import __version__
from ._errors import ParseError
from ._formatting import format_source
from ._info import Report, module_report, module_table
from ._json import document
from ._layout import sm_number
from ._nodes.module import Module
from ._parser.module import parse
from ._source import encode, read_file, read_stream

_T = TypeVar("_T")
_STANDARD_INPUT = "-"


def main(argv: Sequence[str] | None = None) -> int:
    """0 if all went well, 1 if a file was bad or failed a check, 2 for wrong usage."""
    parser = _argument_parser()
    options = parser.parse_args(argv)
    if options.run is _fmt and options.write and _STANDARD_INPUT in options.files:
        parser.error("--write cannot rewrite standard input")
    inputs = _Inputs(options.files)
    try:
        options.run(inputs, options)
    except OSError as error:
        if not isinstance(error, BrokenPipeError):  # which `cuda-ptx dump big.ptx | head` causes
            print(f"cannot write the output: {error.strerror}", file=sys.stderr)
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or exit would try again
        return 1
    return int(inputs.failed)


def _argument_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="cuda-ptx", description="Inspect, check and format PTX.")
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(name: str, run: object, summary: str) -> argparse.ArgumentParser:
        sub = commands.add_parser(name, help=summary, description=summary)
        sub.add_argument("files", nargs="+", metavar="FILE", help="PTX, or - for standard input")
        sub.set_defaults(run=run)
        return sub

    info = command("info", _info, "describe each module and its kernels")
    info.add_argument("--json", action="store_true", help="print JSON, not a table")
    info.add_argument(
        "--arch", type=_arch, help="lay parameters out for this (default: the module's .target)"
    )
    info.add_argument(
        "--device", type=int, metavar="N", help="load the module on this GPU, and add its figures"
    )
    command("check", _check, "report syntax errors; silent if there are none")
    mode = command(
        "fmt", _fmt, "print PTX tidily, with its comments"
    ).add_mutually_exclusive_group()
    mode.add_argument("--check", action="store_true", help="only name the files that would change")
    mode.add_argument("-w", "--write", action="store_true", help="rewrite the files in place")
    command("dump", _dump, "print the tree as JSON")
    return parser


def _arch(text: str) -> str:
    try:
        sm_number(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None
    return text


class _Inputs:
    """The files of one run. A bad one is reported, and the others are still handled."""

    def __init__(self, paths: list[str]) -> None:
        self._paths = paths
        self.failed = False

    def fail(self, message: object) -> None:
        self.failed = True
        print(message, file=sys.stderr)

    def map(self, handle: Callable[[bytes, str], _T]) -> Iterator[_T]:
        for path in self._paths:
            piped = path == _STANDARD_INPUT
            name = "<stdin>" if piped else path
            try:
                yield handle(
                    read_stream(sys.stdin.buffer, name) if piped else read_file(path), name
                )
            except ParseError as error:
                self.fail(error)
            except OSError as error:
                self.fail(f"{name}: {error.strerror}")
            except ValueError as error:  # such as a .target that is no architecture
                self.fail(f"{name}: {error}")


def _emit(text: str) -> None:
    sys.stdout.buffer.write(encode(text))
    sys.stdout.buffer.flush()


def _parse(source: bytes, name: str) -> Module:
    return parse(source, filename=name)


def _check(inputs: _Inputs, _options: argparse.Namespace) -> None:
    for _ in inputs.map(_parse):
        pass


def _info(inputs: _Inputs, options: argparse.Namespace) -> None:
    def report(source: bytes, name: str) -> Report:
        module = _parse(source, name)
        if options.device is None:
            return module_report(module, name, options.arch)
        from ._device_info import report_on_device

        return report_on_device(source, module, name, options.arch, options.device)

    reports = list(inputs.map(report))
    if options.json:
        _emit(document({"files": reports}, indent=2) + "\n")
    else:
        _emit("\n".join(map(module_table, reports)))


def _dump(inputs: _Inputs, _options: argparse.Namespace) -> None:
    trees = inputs.map(lambda source, name: {"file": name, "tree": _parse(source, name)})
    _emit(document({"files": list(trees)}) + "\n")


def _fmt(inputs: _Inputs, options: argparse.Namespace) -> None:
    def tidy(source: bytes, name: str) -> str:
        formatted = format_source(source, filename=name)
        if options.check and encode(formatted) != source:
            inputs.fail(f"{name}: not formatted")
        if options.write and encode(formatted) != source:
            _replace_file(name, encode(formatted))
        return formatted

    for formatted in inputs.map(tidy):
        if not (options.check or options.write):
            _emit(formatted)


def _replace_file(path: str, content: bytes) -> None:
    """All or nothing, so that a full disk or an interrupt leaves the old file whole."""
    path = os.path.realpath(path)
    if not os.access(path, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
    with tempfile.TemporaryDirectory(dir=os.path.dirname(path)) as scratch:
        new = os.path.join(scratch, "formatted")
        with open(new, "wb") as stream:
            stream.write(content)
        shutil.copymode(path, new)
        os.replace(new, path)
