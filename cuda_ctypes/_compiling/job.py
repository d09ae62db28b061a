"""One request for one compiler and one architecture: from the cache if it can be."""

from __future__ import annotations

import os
from binascii import crc32

from .. import __version__
from .._support import debugging
from .._support.errors import CompileError
from .cache import Entry
from .compilers import Nvrtc
from .folders import home_of
from .installations import header_folders
from .stamps import are_current
from .system_headers import FIRST, LAST

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .describing import Compilation
    from .folders import Cache
    from .nvcc import Nvcc
    from .request import Request
    from .results import Build

    Compiler = Nvrtc | Nvcc

# Parts of options that make the compiler or its tools use files that the cache cannot track.
_UNFOLLOWED = (
    "pch",
    "time",
    "file",
    "optf",
    "controls",
    "no-cache",
    "bundled",
    "-Xc",
    "-Xn",
    "keep",
)
# Options that never stop caching, even if their name or value has one of those words.
_HARMLESS = (
    "-D",
    "-U",
    "-I",
    "--define-macro",
    "--undefine-macro",
    "--include-path",
    "-include",
    "--pre-include",
    "--dlink-time-opt",
)


class Job:
    """One compilation, whose code carries its C++ types. `named` adds parameters' names.

    Modules that only a cache miss needs are imported late: that takes several times a hit's time.
    """

    def __init__(
        self,
        compiler: Compiler,
        request: Request,
        flags: list[str],
        output: str,
        cache: Cache,
        named: bool = False,
    ) -> None:
        self._compiler, self._given, self._request = compiler, request, request
        self._flags, self._output, self._named = flags, output, named
        self._cache, self._home = cache, home_of(cache)
        if debugging.DEBUG:
            from .kept_sources import with_line_information

            self._request = with_line_information(request, self._home or home_of(True))
        texts = [request.source, *request.headers.values()]
        may_include = request.pre_includes or any(
            mark in text for text in texts for mark in (b"#", b"%:", b"??=")
        )
        self._installed = (
            header_folders(compiler) if may_include and isinstance(compiler, Nvrtc) else []
        )
        self._entry = Entry.at(self._home, self._key()) if cache and _is_followed(request) else None

    def _key(self) -> object:
        request = self._request
        has_full_paths = request.has_line_information or request.compiler == "nvcc"
        return (
            (__version__, crc32(ascii((FIRST, LAST)).encode())),
            self._compiler.identity(),
            (self._flags, self._output, self._named, self._installed, request.is_file),
            (request.source, request.name, request.options, request.headers, request.names),
            os.getcwd() if has_full_paths else "",
        )

    def cached(self) -> Build | None:
        if build := self._entry.read() if self._entry else None:
            build.with_names = self._types_with_names
        return build

    def _types_with_names(self) -> str:
        job = Job(self._compiler, self._given, self._flags, "types", self._cache)
        return str((job.cached() or job.run()).code)

    def run(self) -> Build:
        """Compile, and keep the result if the files that it depends on are all known."""
        if isinstance(self._compiler, Nvrtc):
            return self._run_nvrtc(self._compiler)
        from .nvcc_compilation import nvcc_compilation

        with nvcc_compilation(self._compiler, self._request) as compilation:
            return self._run(compilation)

    def _run_nvrtc(self, nvrtc: Nvrtc, may_mend: bool = True) -> Build:
        """Compile. After each failure, add what nvcc would have supplied, and try again."""
        from .nvrtc_compilation import NvrtcCompilation
        from .supplements import supplemented

        request, installed = self._request, self._installed
        while True:
            compilation = NvrtcCompilation(nvrtc, request, installed, self._home)
            try:
                return self._run(compilation)
            except CompileError as error:
                if more := supplemented(request, error.log, installed, compilation.includes()):
                    request, installed = more, installed or header_folders(nvrtc)
                elif may_mend and compilation.mend_headers():
                    return self._run_nvrtc(nvrtc, may_mend=False)
                else:
                    compilation.explain(error)
                    raise

    def _run(self, compilation: Compilation) -> Build:
        if not self._entry:
            return self._compile(compilation)
        with compilation.watching() as includes:
            build = self._compile(compilation)
        # A header that changed while the compiler ran may have been read in either state.
        if includes.is_complete and are_current(includes.stamps, includes.digests):
            self._entry.write(build, includes.stamps, includes.digests)
        return build

    def _compile(self, compilation: Compilation) -> Build:
        from .describing import build_with_types

        build = build_with_types(compilation, self._flags, self._output, self._named)
        build.with_names = self._types_with_names
        return build


def _is_followed(request: Request) -> bool:
    stripped = [option.strip() for option in request.options]
    others = [each for each in stripped if each.startswith("-") and not each.startswith(_HARMLESS)]
    return not any(word in option for option in others for word in _UNFOLLOWED)
