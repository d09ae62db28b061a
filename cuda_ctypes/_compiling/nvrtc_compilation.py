"""Compiling one request with NVRTC: the headers that it gets, its runs and its errors."""

from __future__ import annotations

import os
import re
from contextlib import contextmanager

from .._support.errors import CompileError
from . import host_macros, unpacking
from .advice import USE_NVCC, Advisor
from .directives import references_in
from .host_headers import CHECK_CONDITIONS, doubtful_conditions, may_define_macros, stand_in
from .includes import Includes
from .program import Program
from .system_headers import FIRST, LAST

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from .compilers import Nvrtc
    from .request import Request
    from .results import Build
    from .stamps import Stamp

_REFUSED_CUDA_H = re.compile(r"(?m)^(.*\bcuda\.h)\(\d+\): error.* without execution space")
_ALL_ON_DEVICE = ("-default-device", "--device-as-default-execution-space")
# Symbols with internal linkage have a part that differs in each compilation.
_UNIQUE_PART = re.compile(rb"(?:_GLOBAL__N_|_INTERNAL_)\w+")
_ON_WARNINGS = ("-w", "--disable-warnings", "-Werror", "--warning-as-error", "all-warnings")


class NvrtcCompilation:
    """NVRTC's runs for one request. `installed` are CUDA's header folders, `home` the cache's."""

    def __init__(
        self, nvrtc: Nvrtc, request: Request, installed: list[str], home: str | None
    ) -> None:
        self._nvrtc, self._request, self.options = nvrtc, request, request.options
        self._headers = {**{name: stand_in(name) for name in request.stand_ins}, **request.headers}
        self._folders: list[str] = []
        self._unpacked: dict[str, Stamp] = {}
        names = _files_named_by(request)
        self._has_unchecked_conditions = bool(names)
        if names:
            self._lay_out_headers(installed, home)
        if "cuda.h" in names and not request.has(*_ALL_ON_DEVICE):
            folders = [os.path.dirname(request.name), *request.include_folders, *self._folders]
            paths = (os.path.join(folder, "cuda.h") for folder in folders)
            self._cut_cuda_h(next(filter(os.path.isfile, paths), ""))

    def _lay_out_headers(self, installed: list[str], home: str | None) -> None:
        own, bundle = unpacking.own_headers(home), unpacking.bundled_headers(home, self._nvrtc)
        self._unpacked = {each: unpacking.edition(each) for each in (own, bundle) if each}
        self._folders = [bundle, os.path.join(bundle, "cccl"), *installed] if bundle else installed
        if own:
            self._folders = [os.path.join(own, "first"), *self._folders, os.path.join(own, "last")]
            return
        # With no writable disk, pass our headers as text. Text wins over any file of the same
        # name, so leave out each header for which a file has to win.
        users = [os.path.dirname(self._request.name), *self._request.include_folders]
        for headers, rivals in ((FIRST, users), (LAST, users + self._folders)):
            texts = {
                name: text.encode()
                for name, text in headers.items()
                if not any(os.path.exists(os.path.join(folder, name)) for folder in rivals)
            }
            self._headers = {**texts, **self._headers}

    def includes(self) -> Includes:
        return Includes(self._request, self._folders, list(self._unpacked))

    @contextmanager
    def watching(self) -> Iterator[Includes]:
        """Yield an `Includes` that, after the block, has the files that its runs depended on."""
        includes = self.includes()
        with includes.finishing():
            yield includes

    def mend_headers(self) -> bool:
        """Discard unpacked headers that are damaged, and tell whether any were. This is slow."""
        for folder in self._unpacked:
            unpacking.discard_if_damaged(folder)
        # Compare stamps, since another process may have replaced a damaged folder already.
        return any(unpacking.edition(each) != stamp for each, stamp in self._unpacked.items())

    def run(
        self, flags: list[str], output: str, appendix: bytes = b"", with_options: bool = True
    ) -> Build:
        """Compile the source and then `appendix`. The user's options count if `with_options`."""
        # The user's options come after ours, and the user's folders before ours: so both win.
        options = [*flags, *(self.options if with_options else [])]
        options += [f"--include-path={each}" for each in self._folders]
        build = self._run(options, output, appendix)
        if self._has_unchecked_conditions:
            if any(map(may_define_macros, self._request.stand_ins)):
                self._refuse_doubtful_conditions(options)
            self._refuse_lacking_macros(options, output)
            self._has_unchecked_conditions = False
        return build

    def _run(
        self,
        options: list[str],
        output: str,
        appendix: bytes = b"",
        replaced: dict[str, bytes] | None = None,
    ) -> Build:
        """`replaced` has texts that take the place of some headers in this run."""
        request, source = self._request, self._request.source + appendix
        while True:
            headers = {**self._headers, **(replaced or {})}
            try:
                with Program(self._nvrtc, source, request.name, headers) as program:
                    return program.compile(options, request.names, output)
            except CompileError as error:
                refused = _REFUSED_CUDA_H.search(error.log)  # included by another header
                if not refused or not self._cut_cuda_h(refused[1]):
                    raise

    def _refuse_doubtful_conditions(self, options: list[str]) -> None:
        """Raise if an `#if` took a name to be 0 that a header of the host's might have defined."""
        options = [each for each in options if not each.strip().startswith(_ON_WARNINGS)]
        log = self._run([*options, f"-D{CHECK_CONDITIONS}"], "log").log
        if log := "\n".join(doubtful_conditions(log, self._request.stand_ins, self._folders)):
            raise CompileError(f"{self._request.name} does not compile:\n{log}", log)

    def _refuse_lacking_macros(self, options: list[str], output: str) -> None:
        """Raise if the code depends on a macro that the real header has, and ours lacks."""
        request, includes = self._request, self.includes()
        asked = host_macros.names_in_conditions(includes.users_texts)
        ours = (includes.names & {*FIRST, *request.stand_ins}) - includes.users_names
        lacking = {
            name: found for name in sorted(ours) if (found := host_macros.lacking(name, asked))
        }
        if not lacking:
            return

        def code(with_macros: bool) -> object:
            texts = {
                name: (FIRST[name].encode() if name in FIRST else stand_in(name))
                + host_macros.with_unknown_values(macros * with_macros)
                for name, macros in lacking.items()
            }
            try:
                made = self._run(options, output, replaced=texts).code
            except CompileError:
                return None
            return _UNIQUE_PART.sub(b"", made.encode() if isinstance(made, str) else made)

        if code(with_macros=True) != code(with_macros=False):
            lines = [
                f"{request.name}: error: the code depends on {' or '.join(macros)}, which "
                f"<{name}> defines for nvcc and not for NVRTC. Define it with -D, or {USE_NVCC}."
                for name, macros in lacking.items()
            ]
            raise CompileError(log := "\n".join(lines), log)

    def _cut_cuda_h(self, path: str) -> bool:
        """Give NVRTC the real cuda.h up to its host functions, which follow all of its types.

        The result tells whether this call made that change.
        """
        if "cuda.h" in self._headers or not os.path.isfile(path):
            return False
        with open(path, "rb") as file:
            types, functions, _ = file.read().partition(b"#define CUDAAPI")
        if functions:  # the cut leaves open a condition, an `extern "C"` and the header's guard
            self._headers = {**self._headers, "cuda.h": types + b"#endif\n}\n#endif\n"}
        return bool(functions)

    def explain(self, error: CompileError) -> None:
        """Shorten the error's message, and add what to do."""
        advisor = Advisor(self._nvrtc, self._request, self._folders, bool(self._unpacked))
        advisor.explain(error)


def _files_named_by(request: Request) -> set[str]:
    """The included files that are not given as text. An empty name is one that cannot be told."""
    names = set(request.pre_includes)
    for text in [request.source, *request.headers.values()]:
        references = references_in(text)
        names.update([""] if references is None else [name for name, _, _ in references])
    return names - set(request.headers)
