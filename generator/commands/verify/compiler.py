"""Running gcc on a header, and reading its debug information."""

import os
import re
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ...errors import BindgenError
from ...headers.locating import STAND_INS


def run(
    command: Sequence[str], *, check: bool = True, environment: Mapping[str, str] = {}
) -> subprocess.CompletedProcess[str]:
    try:
        done = subprocess.run(
            command,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            stdin=subprocess.DEVNULL,
            env={**os.environ, **environment},
        )
    except FileNotFoundError:
        raise BindgenError(f"verify needs {command[0]}, which is not installed") from None
    if check and done.returncode:
        lines = done.stderr.strip().splitlines()
        said = "\n".join([line for line in lines if " error: " in line][:12] or lines[-12:])
        raise BindgenError(f"{command[0]} failed:\n{said}")
    return done


@dataclass(eq=False)
class Entry:
    """One entry of DWARF, less its `DW_TAG_` and `DW_AT_` prefixes."""

    tag: str
    attributes: dict[str, str] = field(default_factory=dict)
    children: list["Entry"] = field(default_factory=list)
    type: "Entry | None" = None
    definition_of: "Entry | None" = None  # a variable that was declared before it was defined

    @property
    def name(self) -> str:
        return self.attributes.get("name", "").rpartition("): ")[2]

    def number(self, attribute: str, default: int = 0) -> int:
        text = self.attributes.get(attribute)
        return int(text.split()[0], 0) if text else default


@dataclass(frozen=True)
class Compiler:
    command: Sequence[str]
    headers: Sequence[str]  # the first is a path
    folders: Sequence[Path]
    scratch: Path
    defines: Sequence[str] = ()
    own_graphics: bool = False  # use our graphics stand-ins: Windows' real ones include windows.h

    def run(self, code: str, *flags: str, check: bool = True) -> subprocess.CompletedProcess[str]:
        """Compile `code`, as probe.c, after the header."""
        source = self.scratch / "probe.c"
        source.write_text(code + "\n", encoding="utf-8", errors="replace")
        folders = (Path(self.headers[0]).parent, *self.folders)
        options = ["-std=gnu11", "-ftrack-macro-expansion=0", "-Wno-deprecated-declarations"]
        options += [f"-I{folder.absolute()}" for folder in folders]
        # Only for what neither the machine nor a wheel has: crt/, and the graphics headers.
        options += [f"-idirafter{STAND_INS / name}" for name in ("cuda", "graphics")]
        options += [f"-isystem{STAND_INS / 'graphics'}"] if self.own_graphics else []
        options += [f"-D{name}" for name in self.defines]
        options += [word for header in self.headers for word in ("-include", header)]
        return run(
            [*self.command, *options, *flags, str(source)],
            check=check,
            environment={"LC_ALL": "C"},
        )

    def lines_that_compile(self, lines: Sequence[str]) -> list[bool]:
        flags = ("-fsyntax-only", "-Werror=implicit-int", "-fno-diagnostics-show-caret")
        said = self.run("\n".join(lines), *flags, check=False).stderr
        failed = {int(line) for line in re.findall(r"probe\.c:(\d+):\d+: error", said)}
        return [number not in failed for number in range(1, len(lines) + 1)]

    def debug_entries(self, code: str) -> list[Entry]:
        """The top-level entries for `code` and for every type in the header."""
        target = str(self.scratch / "probe.o")
        debug = (
            "-gdwarf-5",
            "-fno-eliminate-unused-debug-types",
            "-fno-eliminate-unused-debug-symbols",
        )
        # Without something to describe, gcc writes no debug information at all.
        self.run(f"{code}\nint __probe;", "-c", "-w", *debug, "-o", target)
        objdump = run([*self.command, "-print-prog-name=objdump"]).stdout.strip()
        return _read_dwarf(
            run([objdump, "--dwarf=info", target], environment={"LC_ALL": "C"}).stdout
        )


def _read_dwarf(dump: str) -> list[Entry]:
    by_offset: dict[int, Entry] = {}
    open_entries: list[Entry] = []
    for line in dump.splitlines():
        if match := re.match(r" <(\d+)><(\w+)>: Abbrev Number: \d+ \(DW_TAG_(\w+)\)", line):
            entry = by_offset[int(match[2], 16)] = Entry(match[3])
            del open_entries[int(match[1]) :]
            if open_entries:
                open_entries[-1].children.append(entry)
            open_entries.append(entry)
        elif match := re.match(r"\s+<\w+>\s+DW_AT_(\w+)\s*: (.*)", line):
            open_entries[-1].attributes[match[1]] = match[2].strip()
    for entry in by_offset.values():
        if reference := re.search(r"<(0x\w+)>", entry.attributes.get("type", "")):
            entry.type = by_offset[int(reference[1], 16)]
        if reference := re.search(r"<(0x\w+)>", entry.attributes.get("specification", "")):
            entry.definition_of = by_offset[int(reference[1], 16)]
    if not open_entries:
        raise BindgenError("objdump shows no debug information: verify needs gcc and binutils")
    return open_entries[0].children
