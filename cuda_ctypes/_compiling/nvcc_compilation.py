"""Compiling one request with nvcc, which reads and writes files in a temporary folder."""

from __future__ import annotations

import os
import re
import shlex
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .._support.errors import CompileError
from .._support.search import WINDOWS
from .advice import explain_for_nvcc
from .includes import Includes
from .nvcc import Nvcc, run
from .request import Request, line_directive, take_values
from .results import MARK, Build

# nvcc has no nvrtcGetLoweredName. So we point a variable at each name, and read its symbol in PTX.
_POINTER = (
    "static __attribute__((used)) __device__ const void *" + MARK + "name{} = (void *)({});\n"
)
_POINTER_IN_PTX = re.compile(
    rf"(?m)^\.global .*{MARK}name(\d+) = (?:generic\()?([\w$]+)\)?;$".encode()
)
_POINTER_IN_DWARF = re.compile(rf"\.b64 \w*{MARK}name\d+".encode())
# nvcc splits a path at commas, and puts it into a shell command with too little quoting.
_UNSAFE_IN_PATH = re.compile(r'[,"\n]' if WINDOWS else r'[,"\n`\\]')


@contextmanager
def nvcc_compilation(nvcc: Nvcc, request: Request) -> Iterator[NvccCompilation]:
    """A compilation whose files last as long as the block, and whose errors get advice."""
    with tempfile.TemporaryDirectory(prefix="cuda-ctypes-") as scratch:
        try:
            yield NvccCompilation(nvcc, request, Path(scratch))
        except CompileError as error:
            explain_for_nvcc(error, request)
            raise


class NvccCompilation:
    """The runs of nvcc for one request. `scratch` is an empty folder for their files."""

    def __init__(self, nvcc: Nvcc, request: Request, scratch: Path) -> None:
        self._nvcc, self._request, self.options = nvcc, request, request.options
        self._scratch = scratch
        self._listed: list[str] | None = []
        # The folder lies so deep that an `#include "../x.h"` cannot find a stranger's file in /tmp.
        real = Path(request.name).absolute()
        self._folder = scratch.joinpath(*"_" * max(len(real.parts), 8))
        self._folder.mkdir(parents=True)
        self._search = [f"-I{self._folder}"] * bool(request.headers)
        for name, text in request.headers.items():
            path = Path(os.path.normpath(self._folder / name))
            if scratch not in path.parents:
                raise ValueError(f"with nvcc, a name in headers must be relative, not {name!r}")
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(line_directive(name) + text)
        # Include a source file where it lies, not a copy, so that its includes are found as usual.
        can_include = request.is_file and not re.search(r'^/dev/|^/proc/|["\n]', str(real))
        self._file = real if can_include and real.is_file() and not request.headers else None
        if self._file:
            self._text = os.fsencode(f'#include "{real}"')
        else:
            self._text = line_directive(request.name) + request.source
            beside = _safe_path(os.path.dirname(request.name) or os.curdir)
            self._search.append(
                f"-I{beside}" if WINDOWS else f"-Xcompiler=-iquote,{shlex.quote(beside)}"
            )

    @contextmanager
    def watching(self) -> Iterator[Includes]:
        """Yield an `Includes` that, after the block, has the files that its runs depended on."""
        began, includes = time.time_ns(), Includes(self._request, [], [])
        yield includes
        was_edited = self._file and not self._file.read_bytes().endswith(self._request.source)
        includes.add_listed(None if was_edited else self._listed, began)

    def run(
        self, flags: list[str], output: str, appendix: bytes = b"", with_options: bool = True
    ) -> Build:
        """Compile the source and then `appendix`. The user's options count if `with_options`."""
        names = self._request.names
        options = [*self._search, *_as_literal([*flags, *(self.options if with_options else [])])]
        pointers = "".join(_POINTER.format(*each) for each in enumerate(names)).encode()
        source = self._folder / f"{MARK}source.cu"
        source.write_bytes(self._text + b"\n\n" + line_directive(MARK) + pointers + appendix)
        if not names:
            code, log = self._run(options, source, output)
            return Build(_as_result(code, output), log, {})
        # With -dlto nvcc would write LTO IR, which does not show the symbols.
        for_ptx = [
            "-rdc=true" if each in ("-dlto", "--dlink-time-opt") else each for each in options
        ]
        ptx, log = self._run(for_ptx, source, "ptx")
        symbols = {names[int(n)]: symbol.decode() for n, symbol in _POINTER_IN_PTX.findall(ptx)}
        if missing := [name for name in names if name not in symbols]:
            raise CompileError(f"{missing[0]} is neither a kernel nor a variable's address", log)
        code = _POINTER_IN_DWARF.sub(b".b64 0", _POINTER_IN_PTX.sub(b"", ptx))
        if output == "ltoir":
            code, log = self._run(options, source, output)
        elif output == "cubin":
            (assembly := source.with_suffix(".ptx")).write_bytes(code)
            code, later_log = self._run(options, assembly, output)
            log = f"{log}\n{later_log}".strip()
        return Build(_as_result(code, output), log, symbols)

    def _run(self, options: list[str], source: Path, output: str) -> tuple[bytes, str]:
        """One run of nvcc: its code and its log."""
        result, rule = self._scratch / "result", self._scratch / "rule"
        if output == "ltoir":  # for a virtual architecture nvcc would write PTX
            options = [re.sub(r"(?<=architecture=)compute_", "sm_", each) for each in options]
        listing = ["-MD", "-MF", str(rule), "-MT", "code"] * (source.suffix == ".cu")
        result.unlink(missing_ok=True)
        done = run(
            [self._nvcc.path, f"-{output}", *options, *listing, str(source), "-o", str(result)]
        )
        log = done.stdout.replace(str(source), self._request.name).strip()
        code = result.read_bytes() if result.is_file() and not done.returncode else b""
        if not code:
            message = f"{self._request.name} does not compile with {self._nvcc}:\n{log}"
            raise CompileError(message, log)
        if listing and self._listed is not None:
            self._listed = [*self._listed, *self._files_in(rule)] if rule.is_file() else None
        return code, log

    def _files_in(self, rule: Path) -> list[str]:
        """The headers in nvcc's make rule, less our own files and the names in our `#line`s."""
        lines = os.fsdecode(rule.read_bytes()).partition(" : ")[2].splitlines()
        files = [line.removesuffix("\\").strip().replace("\\ ", " ") for line in lines]
        request = self._request
        ours = {"", str(self._file), request.name, *request.headers}
        scratch = self._scratch.name
        return [
            file for file in files if file not in ours and MARK not in file and scratch not in file
        ]


def _as_result(code: bytes, output: str) -> str | bytes:
    return code.decode(errors="replace") if output == "ptx" else code


def _as_literal(options: list[str]) -> list[str]:
    """The options, written so that nvcc takes macros and paths as they are, as NVRTC does."""
    literal = []
    for short, long in [("-I", "--include-path"), ("-include", "--pre-include")]:
        paths, options = take_values(options, short, long)
        literal += [word for path in paths for word in (short, _safe_path(path))]
    macros, options = take_values(options, "-D", "--define-macro")
    for macro in macros:
        # nvcc takes off one level of backslashes, and its shell another.
        for_shell = macro if WINDOWS else re.sub(r"[\\$`]", r"\\\g<0>", macro)
        literal += ["-D", re.sub(r'[\\,"]', r"\\\g<0>", for_shell)]
    return literal + options


def _safe_path(path: str) -> str:
    if found := _UNSAFE_IN_PATH.search(path):
        raise ValueError(f"nvcc cannot take a path with {found[0]!r} in it: {path}")
    return path
