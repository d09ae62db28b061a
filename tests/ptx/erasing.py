"""Judges `parameter_uses` by what a compiler knew: it erases the types, and asks for them back."""

import re
import tempfile
from collections import Counter
from typing import NamedTuple

import ptx
from cuda_ctypes._formats.cxx_types import INTEGERS
from cuda_ctypes._formats.signatures import read_signature

from ..support import nvidia
from ..support.building import python
from .inputs import SAMPLES

SOURCE = SAMPLES / "arguments.cu"
_KINDS = {"float32": "float", "float64": "float", "pointer": "pointer"}
_KINDS |= {kind: "integer" for kind in INTEGERS if kind not in ("integer", "enum")}


class Truth(NamedTuple):
    kind: str  # None where it is not known
    is_written: bool = False  # known to be


def nvrtc(arch, *options, source=SOURCE):
    code = f"""
import cuda_ctypes, pathlib
print(cuda_ctypes.compile(pathlib.Path({str(source)!r}).read_text(), {arch!r}, options={options!r}))
"""
    with tempfile.TemporaryDirectory() as cache:
        return python(code, CUDA_CTYPES_NVRTC=nvidia.libnvrtc("13.5"), CUDA_CTYPES_CACHE=cache)


def erased(text, loads=False):
    """With `loads`, the types of `ld.param` and of the registers go too, as in LLVM's own PTX."""
    text = re.sub(r"(\.param\s+)\.[suf](8|16|32|64)\b", r"\1.b\2", text)
    text = re.sub(r"\.ptr(\s*\.(global|const|shared|local))?(\s*\.align\s+\d+)?", "", text)
    if loads:
        text = re.sub(r"\b(ld\.param\.)[uf](8|16|32|64)\b", r"\1b\2", text)
        text = re.sub(r"(\.reg\s+)\.[suf](16|32|64)\b", r"\1.b\2", text)
    return text


def by_mangled_name(kernel, writes_all=False):
    """`writes_all` says that the kernel writes through each pointer that is not to const."""
    signature = read_signature(kernel.name)
    if not signature or len(signature.parameters) != len(kernel.parameters):
        return by_declaration(kernel)
    return [
        Truth(_KINDS.get(each.kind), writes_all and each.target and not each.to_const)
        for each in (parameter.type for parameter in signature.parameters)
    ]


def by_declaration(kernel):
    def kind(parameter):
        if parameter.dimensions or parameter.type[1] not in "suf":
            return None
        if parameter.pointee or parameter.type[1] == "f":
            return "pointer" if parameter.pointee else "float"
        return "integer or pointer"

    return [Truth(kind(parameter)) for parameter in kernel.parameters]


class Score:
    def __init__(self):
        self.total, self.found, self.wrong, self.missed = Counter(), Counter(), [], []
        self.unwritten = 0

    def add(self, text, truth=by_mangled_name, loads=False):
        module = ptx.parse(erased(text, loads), lazy=True)
        for name, kernel in ptx.parse(text, lazy=True).kernels.items():
            for use, true in zip(ptx.parameter_uses(module, name), truth(kernel)):
                self.total[true.kind] += 1
                is_right = use.kind and true.kind and use.kind in true.kind
                self.found[true.kind] += bool(is_right)
                self.unwritten += true.kind == "pointer" and not use.may_write
                if (use.kind and true.kind and not is_right) or (
                    true.is_written and not use.may_write
                ):
                    self.wrong.append(use)
                elif true.kind and not use.kind:
                    self.missed.append((true.kind, use.name))
        return self

    def share(self, kind):
        return self.found[kind] / self.total[kind]

    def __str__(self):
        found = [f"{kind} {self.found[kind]} of {n}" for kind, n in self.total.items() if kind]
        return f"{len(self.wrong)} wrong; {', '.join(sorted(found))}; {self.unwritten} only read"
