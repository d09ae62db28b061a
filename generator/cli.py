"""The `cuda-bindgen` command. It loads the generator only once it knows that it can."""

from __future__ import annotations

import argparse
import gc
import importlib.util
import shlex
import sys
from collections.abc import Sequence
from pathlib import Path

from cuda_ctypes import __version__
from cuda_ctypes._output import with_whole_output

from .errors import BindgenError

_EXTRA = ("pycparser", "pcpp", "jinja2")


def main(arguments: Sequence[str] | None = None) -> int:
    """Exits with 1 where `diff` finds a break or `verify` a fault, and with 2 on bad input."""
    return with_whole_output(lambda: _run(arguments), failure=2)


def _run(arguments: Sequence[str] | None) -> int:
    parser = _parser()
    options = parser.parse_args(arguments)
    try:
        _require_extra()
        gc.set_threshold(100_000)  # parsing makes many objects, and few cycles to collect
        return int(options.run(options))
    except BrokenPipeError:
        raise
    except (BindgenError, OSError) as error:
        print(f"cuda-bindgen: {error}", file=sys.stderr)
        return 2


def _require_extra() -> None:
    if sys.version_info < (3, 11):
        raise BindgenError("the generator needs Python 3.11 or later; what it writes runs on 3.9")
    if missing := [name for name in _EXTRA if not importlib.util.find_spec(name)]:
        advice = "install the extra: pip install 'cuda-ctypes[generator]'"
        raise BindgenError(f"{', '.join(missing)} not installed; {advice}")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "cuda-bindgen", description="ctypes bindings from CUDA's headers"
    )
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
        "--checked", action="store_true", help="checked calls in OUT.py (a package has both kinds)"
    )
    generate.add_argument(
        "--library",
        action="append",
        default=[],
        metavar="FILE",
        help="the library of --header; repeat it for each platform",
    )

    diff = commands.add_parser("diff", help="compare two releases; exits with 1 on a break")
    diff.set_defaults(run=_diff)
    for name in ("old", "new"):
        diff.add_argument(
            name, metavar=name.upper(), help="a release such as 12.9, or a folder of headers"
        )
    diff.add_argument("--header", help="compare this header in place of CUDA's own")
    diff.add_argument("--json", action="store_true", help="print JSON")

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


def _add_sources(command: argparse.ArgumentParser) -> None:
    command.add_argument("--cuda", metavar="X.Y", help="download this release's headers")
    command.add_argument(
        "--include",
        type=Path,
        action="append",
        default=[],
        metavar="DIR",
        help="a folder of headers, or a toolkit's root; repeatable",
    )
    command.add_argument("--header", help="another header of the CUDA family, such as nvml.h")


def _require_source(options: argparse.Namespace) -> None:
    if not (options.cuda or options.include or options.header):
        raise BindgenError("say where the headers are: --cuda X.Y or --include DIR")


def _generate(options: argparse.Namespace) -> int:
    from .generate import apis_to_read, generate
    from .sources import locate

    _require_source(options)
    if options.cuda and options.include and not options.header:
        raise BindgenError("--cuda and --include go together only with --header")
    if bool(options.header) != bool(options.library):
        raise BindgenError("--header and --library go together")
    apis = apis_to_read(options.only)
    located = locate(options.cuda, options.include, options.header, options.library, apis)
    generate(located, options.output, options.only, options.checked)
    return 0


def _diff(options: argparse.Namespace) -> int:
    from .diff import diff

    return diff(options.old, options.new, options.header, as_json=options.json)


def _verify(options: argparse.Namespace) -> int:
    from .verify import verify

    _require_source(options)
    return verify(
        options.output, options.cuda, options.include, options.header, options.cc, options.python
    )
