"""One run of nvJitLink."""

from __future__ import annotations

import os
import re

from .._formats import elf, fatbin, lto_ir
from .._formats.cubin import Cubin
from .._formats.cxx_types import CxxType, was_edited
from .._formats.images import images
from .._formats.ptx_text import PtxText
from .._formats.regions import Region
from .._formats.signatures import demangle, read_signature
from .._formats.type_table import TypeTable, to_line, with_lines
from .._support.errors import CompileError, CudaError
from ..checked import nvjitlink
from . import definitions, device_runtime
from .logs import first_errors
from .results import CompiledBytes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

_KINDS = {
    lto_ir.MAGIC: "LTOIR",
    b"BC\xc0\xde": "LTOIR",  # LLVM's bitcode, bare and wrapped
    b"\xde\xc0\x17\x0b": "LTOIR",
    fatbin.MAGIC: "FATBIN",
    b"!<ar": "LIBRARY",
    elf.MAGIC: "OBJECT",
}
_PARAMETER_TYPE = re.compile(r"\.param\b[^,]*?\.([bsuf]\d+)\b")
_UNKNOWN = CxxType("opaque", "unknown", 0)
_IN_CUDA_12 = {  # the architectures of nvJitLink 12, by the minor that added them
    0: "50 52 53 60 61 62 70 72 75 80 86 87 89 90 90a",
    8: "100 100a 101 101a 120 120a",
    9: "100f 101f 103 103a 103f 120f 121 121a 121f",
}


class _Input:
    def __init__(self, code: object, index: int) -> None:
        self.name, self.names = f"input {index}", getattr(code, "names", {})
        if isinstance(code, os.PathLike):
            self.name = os.fspath(code)
            with open(code, "rb") as file:
                code = file.read()
        if not isinstance(code, (str, bytes, bytearray, memoryview)):
            kind = type(code).__name__
            raise TypeError(f"{self.name} must be PTX, a cubin, LTO IR or a Path, not {kind}")
        self.data = code.encode() if isinstance(code, str) else bytes(code)
        self.defined: set[str] = set()
        self.kind = _KINDS.get(self.data[:4], "PTX")
        if elf.is_cubin(image := Region(self.data, self.name)):
            Cubin(image)  # nvJitLink would read past the end of one that is cut short
            self.kind, self.defined = "CUBIN", definitions.of_cubin(image)
        elif self.kind == "PTX":
            if b".version" not in self.data:
                raise ValueError(
                    f"{self.name} is no PTX, cubin, LTO IR or fatbin. To link a file, pass a "
                    "pathlib.Path; compile CUDA C++ with cuda_ctypes.compile first"
                )
            text = self.data.removeprefix(b"\xef\xbb\xbf").rstrip(b"\0")
            self.data = text.decode("latin-1").encode("ascii", "replace") + b"\n\0"
            self._ptx = PtxText(self.data)
            self.defined = self._ptx.visible_definitions()

    def type_lines(self, arch: str) -> list[str]:
        """The lines of types that the linker would drop. Those of LTO IR survive it."""
        if self.kind in ("PTX", "CUBIN"):
            table = TypeTable(self.data)
            return table.lines + ([_edits(table, self._ptx)] if self.kind == "PTX" else [])
        found = images(self.data) if self.kind == "FATBIN" else []
        plain = [each for each in found if not each.compression and each.kind != "ltoir"]
        return [line for each in plain if each.runs_on(arch) for line in TypeTable(each.data).lines]


def _edits(table: TypeTable, ptx: PtxText) -> str:
    """A line of types that cancels those which edited PTX contradicts. A cubin hides such edits."""
    kernels, variables = {}, {}
    for symbol, head in ptx.kernel_heads().items():
        if not (types := table.kernel(symbol) or read_signature(symbol)):
            continue
        for field, declared in zip(types.parameters, _PARAMETER_TYPE.findall(head)):
            if was_edited(field.type, declared):
                field.type = CxxType("unknown", declared, int(declared[1:]) // 8)
                kernels[symbol] = types
    for symbol, (declared, _) in ptx.declared_types.items():
        if (kind := table.variable(symbol)) and was_edited(kind, declared):
            variables[symbol] = _UNKNOWN
    return to_line(kernels, variables)


def link(codes: Sequence[object], number: str, options: list[str]) -> CompiledBytes:
    inputs = [_Input(code, index) for index, code in enumerate(codes)]
    _refuse_second_definitions(inputs)
    _refuse_unknown_architecture(number)
    try:
        return _link(inputs, number, options)
    except CompileError as error:
        if not device_runtime.is_wanted_by(error.log):
            raise
        library = device_runtime.find(nvjitlink.nvJitLinkVersion(), error.log)
    return _link([*inputs, _Input(library, len(inputs))], number, options)


def _link(inputs: list[_Input], number: str, options: list[str]) -> CompiledBytes:
    lines = [line for each in inputs for line in each.type_lines(f"sm_{number}")]
    lto = ["-lto"] * (any(each.kind == "LTOIR" for each in inputs) and "-lto" not in options)
    flags = [f"-arch=sm_{number}", *lto, *options]
    try:
        handle = nvjitlink.nvJitLinkCreate(flags)
    except CudaError as failure:
        if failure.code is None:  # no library
            raise
        raise _refusal(failure, f"nvJitLink does not take {' '.join(flags)}") from None
    try:
        for each in inputs:
            kind = getattr(nvjitlink, f"NVJITLINK_INPUT_{each.kind}")
            nvjitlink.nvJitLinkAddData(handle, kind, each.data, len(each.data), each.name)
        nvjitlink.nvJitLinkComplete(handle)
        names = {name: symbol for each in inputs for name, symbol in each.names.items()}
        lines.append(to_line(names=names))
        code = with_lines(nvjitlink.nvJitLinkGetLinkedCubin(handle), lines)
        cubin = CompiledBytes(with_lines(code, [_untyped_globals(code, inputs)]))
        cubin.log, cubin.names = _log(handle), names
        return cubin
    except CudaError as failure:
        raise _refusal(failure, _log(handle)) from None
    finally:
        nvjitlink.nvJitLinkDestroy(handle)


def _untyped_globals(cubin: bytes, inputs: list[_Input]) -> str:
    """A line of types that stops an untyped global from taking the type of a `static` namesake."""
    whole = TypeTable(cubin)
    typed = [(each, symbol) for each in inputs for symbol in each.defined if whole.variable(symbol)]
    tables = {each: TypeTable(each.data) for each in dict(typed)}
    return to_line(variables={s: _UNKNOWN for each, s in typed if not tables[each].variable(s)})


def _refuse_second_definitions(inputs: list[_Input]) -> None:
    first: dict[str, _Input] = {}
    lines = [
        f"Multiple definition of '{demangle(symbol)}' in {each.name}, "
        f"first defined in {first[symbol].name}"
        for each in inputs
        for symbol in sorted(each.defined)
        if first.setdefault(symbol, each) is not each
    ]
    if log := "\n".join(lines):
        raise CompileError(f"the code does not link:\n{first_errors(log)}", log)


def _refuse_unknown_architecture(number: str) -> None:
    """nvJitLink 12 may crash on an architecture that it does not know. Later ones report it."""
    major, minor = nvjitlink.nvJitLinkVersion()
    known = " ".join(numbers for since, numbers in _IN_CUDA_12.items() if since <= minor).split()
    if major == 12 and number not in known:
        log = f"nvJitLink {major}.{minor} does not know sm_{number}"
        raise CompileError(f"the code does not link:\n{log}", log)


def _log(handle: nvjitlink.nvJitLinkHandle) -> str:
    logs = nvjitlink.nvJitLinkGetErrorLog(handle), nvjitlink.nvJitLinkGetInfoLog(handle)
    return "\n".join(filter(None, logs)).strip()


def _refusal(failure: CudaError, log: str) -> CompileError:
    lines = [f"the code does not link ({failure.name}):", first_errors(log)]
    if undefined := re.search(
        r"(?:Undefined reference to|Unresolved extern function) '(\w+)'", log
    ):
        lines += [f'No input defines {demangle(undefined[1])}. PTX and cubins need "-rdc=true".']
    elif "bad input" in log:
        lines += ["It is damaged, for another architecture, or from a newer CUDA than nvJitLink."]
    error = CompileError("\n".join(lines), log)
    error.code, error.name, error.function = failure.code, failure.name, failure.function
    return error
