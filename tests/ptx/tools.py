"""NVIDIA's compiler and assembler, as makers and judges of PTX."""

import re
import struct
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

from ..support import needs, nvidia

NEWEST = "13.5"
_NVCC_WHEELS = ("nvidia-cuda-nvcc", "nvidia-nvvm", "nvidia-cuda-crt", "nvidia-cuda-runtime")
_NOBITS = 8


def nvcc(source, *options):
    """The PTX that nvcc writes for a CUDA C file."""
    needs.program("g++")
    toolkit = nvidia.wheels(*(f"{wheel}=={NEWEST}.*" for wheel in _NVCC_WHEELS))
    with tempfile.TemporaryDirectory() as scratch:
        output = Path(scratch, "out.ptx")
        command = [next(toolkit.glob("nvidia/*/bin/nvcc")), "-ptx", *options, source, "-o", output]
        subprocess.run(command, check=True)
        return output.read_text()


class Assembly(NamedTuple):
    log: str
    sections: dict  # empty if ptxas refused the text

    @property
    def syntax_error(self):
        return bool(re.search(r"Parsing error|Missing \.(version|target) directive", self.log))

    @property
    def machine_code(self):
        """Code and initialized data. Debug sections differ with the PTX's line numbers."""
        assert self.sections, self.log
        kept = (".text.", ".nv.constant", ".nv.global", ".nv.shared")
        return {name: data for name, data in self.sections.items() if name.startswith(kept)}

    def parameter_layout(self, kernel):
        records, by_ordinal = self.sections[f".nv.info.{kernel}"], {}
        while records:
            form, attribute, length = struct.unpack_from("<BBH", records)
            if attribute in (0x17, 0x45):
                _, ordinal, offset, word = struct.unpack_from("<IHHI", records, 4)
                by_ordinal[ordinal] = offset, word >> 18 if attribute == 0x17 else word & 0xFFFF
            records = records[4 + (length if form == 4 else 0) :]
        return [by_ordinal[ordinal] for ordinal in sorted(by_ordinal)]


def ptxas(source, arch, *options, release=NEWEST):
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "in.ptx").write_bytes(source.encode() if isinstance(source, str) else source)
        command = [nvidia.ptxas(release), f"-arch={arch}", *options, "in.ptx", "-o", "out.cubin"]
        run = subprocess.run(command, cwd=scratch, capture_output=True, text=True, errors="replace")
        cubin = None if run.returncode else Path(scratch, "out.cubin").read_bytes()
    return Assembly(run.stderr, _elf_sections(cubin) if cubin else {})


def _elf_sections(elf):
    table, entry_size, count, names_index = struct.unpack_from("<Q10xHHH", elf, 0x28)
    headers = [struct.unpack_from("<II16xQQ", elf, table + n * entry_size) for n in range(count)]
    names = elf[headers[names_index][2] :]
    return {
        names[name : names.index(0, name)].decode(): (
            size if kind == _NOBITS else elf[offset : offset + size]
        )
        for name, kind, offset, size in headers
    }
