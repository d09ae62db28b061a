"""The `cuda-bindgen` command. It imports the generator only after checking its requirements."""

from __future__ import annotations

import argparse
import gc
import importlib.util
import re
import shlex
import sys
import traceback
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from cuda_ctypes import __version__
from cuda_ctypes._cli.output import with_whole_output
from cuda_ctypes._cli.parser import Parser

from .errors import BindgenError

if TYPE_CHECKING:
    from .commands.sources import Sources

_EXTRA = ("pycparser", "jinja2")


def main(arguments: Sequence[str] | None = None) -> int:
    """Returns 1 for a breaking change, wrong bindings or stale output, and 2 for bad input.

    A crash returns 3, because Python's usual 1 would look like a breaking change.
    """
    return with_whole_output(lambda: _run(arguments), failure=2)


def _run(arguments: Sequence[str] | None) -> int:
    parser = _parser()
    options = parser.parse_args(arguments)
    try:
        _require_extra()
        gc.set_threshold(100_000)  # parsing makes many objects, and few cycles to collect
        sys.setrecursionlimit(max(sys.getrecursionlimit(), 5000))  # for C that nests 300 brackets
        return int(options.run(options))
    except BrokenPipeError:
        raise
    except (BindgenError, OSError) as error:
        print(f"cuda-bindgen: {error}", file=sys.stderr)
        return 2
    except Exception:
        traceback.print_exc()
        print("cuda-bindgen: that is a fault of this program, and no verdict", file=sys.stderr)
        return 3


def _require_extra() -> None:
    if sys.version_info < (3, 11):
        raise BindgenError("the generator needs Python 3.11 or later; what it writes runs on 3.9")
    if missing := [name for name in _EXTRA if not importlib.util.find_spec(name)]:
        advice = "install the extra: pip install 'cuda-ctypes[generator]'"
        raise BindgenError(f"{', '.join(missing)} not installed; {advice}")


def _parser() -> argparse.ArgumentParser:
    parser = Parser("cuda-bindgen", description="ctypes bindings from CUDA's headers")
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    generate = commands.add_parser("generate", help="write bindings")
    generate.set_defaults(run=_generate)
    _add_sources(generate)
    generate.add_argument(
        "-o",
        "--output",
        type=Path,
        required=True,
        metavar="OUT",
        help="a folder for a package, or one OUT.py",
    )
    generate.add_argument(
        "--only",
        action="append",
        default=[],
        metavar="GLOB",
        help="only these names and what they need; repeatable",
    )
    generate.add_argument(
        "--exclude",
        action="append",
        default=[],
        metavar="GLOB",
        help="not these names, unless others need them; repeatable",
    )
    generate.add_argument(
        "--checked", action="store_true", help="checked calls in OUT.py (a package has both kinds)"
    )
    generate.add_argument(
        "--library",
        action="append",
        default=[],
        metavar="FILE",
        help="a library of --header; repeat it for each library and platform",
    )
    generate.add_argument(
        "--check", action="store_true", help="write nothing, and exit with 1 if OUT is stale"
    )
    generate.add_argument(
        "-v", "--verbose", action="store_true", help="list all that is left out, or left as in C"
    )

    diff = commands.add_parser("diff", help="compare two releases; exits with 1 on a break")
    diff.set_defaults(run=_diff)
    for name in ("old", "new"):
        diff.add_argument(
            name,
            metavar=name.upper(),
            help="a release such as 12.9, `latest`, or a folder of headers",
        )
    _add_library(diff)
    diff.add_argument(
        "--used-by",
        type=Path,
        action="append",
        default=[],
        metavar="PATH",
        help="only what the Python code in this file or folder uses; repeatable",
    )
    _add_report_options(diff)

    needs = commands.add_parser("needs", help="the oldest driver and libraries that code needs")
    needs.set_defaults(run=_needs)
    needs.add_argument(
        "paths", type=Path, nargs="+", metavar="PATH", help="a Python file, or a folder of them"
    )
    _add_report_options(needs)

    verify = commands.add_parser(
        "verify", help="check bindings against gcc; exits with 1 on a fault"
    )
    verify.set_defaults(run=_verify)
    verify.add_argument("output", type=Path, metavar="OUT", help="what generate wrote")
    _add_sources(verify)
    verify.add_argument(
        "--cc", type=shlex.split, default=["gcc"], metavar="COMMAND", help="the platform's gcc"
    )
    verify.add_argument(
        "--python",
        type=shlex.split,
        default=[sys.executable],
        metavar="COMMAND",
        help="the platform's Python",
    )
    return parser


def _add_report_options(command: argparse.ArgumentParser) -> None:
    command.add_argument("--json", action="store_true", help="print JSON")
    command.add_argument(
        "-v", "--verbose", action="store_true", help="list the places that are not followed"
    )


def _add_sources(command: argparse.ArgumentParser) -> None:
    command.add_argument(
        "--cuda",
        metavar="X.Y[.Z]",
        help="download the headers of this release, exact version or `latest`",
    )
    command.add_argument(
        "--wheel",
        action="append",
        default=[],
        metavar="PROJECT==X.Y.Z",
        help="the exact version of another wheel that --cuda downloads; repeatable",
    )
    command.add_argument(
        "--include",
        type=Path,
        action="append",
        default=[],
        metavar="DIR",
        help="a folder of headers, or a toolkit's root; repeatable",
    )
    _add_library(command)


def _add_library(command: argparse.ArgumentParser) -> None:
    either = command.add_mutually_exclusive_group()
    either.add_argument(
        "--api", metavar="NAME", help="a described library, such as cublas, or your own NAME.toml"
    )
    either.add_argument(
        "--header",
        action="append",
        default=[],
        help="a header that has no description; repeatable",
    )
    command.add_argument(
        "-D",
        dest="defines",
        action="append",
        default=[],
        metavar="NAME[=VALUE]",
        help="define a macro, as for gcc; repeatable",
    )


def _sources(options: argparse.Namespace) -> Sources:
    from .commands.sources import Sources
    from .headers.locating import resolve_latest

    return Sources(
        release=resolve_latest(getattr(options, "cuda", None)),
        includes=getattr(options, "include", []),
        headers=list(dict.fromkeys(options.header)),
        libraries=list(dict.fromkeys(getattr(options, "library", []))),
        api=options.api,
        defines=_defines(options.defines),
        wheels=_wheels(getattr(options, "wheel", [])),
    )


def _wheels(given: Sequence[str]) -> dict[str, str]:
    versions: dict[str, str] = {}
    for each in given:
        match = re.fullmatch(r"(\w[\w-]*)==([\d.]+)", each, re.ASCII)
        if not match:
            raise BindgenError(f"--wheel {each!r} is not PROJECT==X.Y.Z")
        if versions.setdefault(match[1], match[2]) != match[2]:
            raise BindgenError(f"--wheel names two versions of {match[1]}")
    return versions


def _defines(given: Sequence[str]) -> list[str]:
    by_name: dict[str, str] = {}
    for each in given:
        match = re.fullmatch(r"([A-Za-z_]\w*)(\([\w ,.]*\))?(=[^\r\n]*)?", each, re.ASCII)
        if not match:
            raise BindgenError(f"-D {each!r} is not NAME or NAME=VALUE on one line")
        if by_name.setdefault(match[1], each) != each:
            raise BindgenError(f"-D defines {match[1]} twice: {by_name[match[1]]} and {each}")
    return list(by_name.values())


def _generate(options: argparse.Namespace) -> int:
    from .commands.generate import generate

    is_alone = options.header or options.api
    if not (options.cuda or options.include or is_alone):
        raise BindgenError("say where the headers are: --cuda X.Y or --include DIR")
    if options.cuda and options.include and not is_alone:
        raise BindgenError("--cuda and --include go together only with --header or --api")
    if bool(options.header) != bool(options.library):
        raise BindgenError("--header and --library go together")
    flags = {"checked": options.checked, "verbose": options.verbose, "check": options.check}
    return generate(_sources(options), options.output, options.only, options.exclude, **flags)


def _diff(options: argparse.Namespace) -> int:
    from .commands.diff import diff

    flags = {"as_json": options.json, "verbose": options.verbose}
    return diff(options.old, options.new, _sources(options), options.used_by, **flags)


def _needs(options: argparse.Namespace) -> int:
    from .commands.needs import needs

    return needs(options.paths, as_json=options.json, verbose=options.verbose)


def _verify(options: argparse.Namespace) -> int:
    from .commands.verify import verify

    return verify(options.output, _sources(options), options.cc, options.python)
