"""The `verify` command."""

import json
import re
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ..apis import APIS, PER_THREAD_MACRO
from ..errors import BindgenError
from ..sources import Located, locate
from .compiler import Compiler, run
from .inventory import Inventory, take_inventory
from .probes import check_constants, check_symbols, check_types
from .types import Description


def verify(
    output: Path,
    release: str | None,
    includes: Sequence[Path],
    header: str | None,
    cc: Sequence[str],
    python: Sequence[str],
) -> int:
    main_file = output / "__init__.py" if output.is_dir() else output
    if not main_file.is_file():
        raise BindgenError(f"there are no bindings at {output}")
    text = main_file.read_text(encoding="utf-8", errors="replace")
    command = text.partition("\n")[0]
    header = header or next(iter(re.findall(r" --header (\S+)", command)), None)
    apis = [
        api for api in APIS if (output / f"{api.name}.py").is_file() or f"\n_{api.name} = " in text
    ]
    if not apis and not header:
        raise BindgenError(f"{output} is not what cuda-bindgen writes")
    located = locate(release, includes, header, apis=apis)
    names = [each.api.name for each in located]
    ordinary, per_thread = (_describe(python, output, names, mode) for mode in "01")
    faults = []
    accounted_for: set[str] = set()
    with tempfile.TemporaryDirectory() as scratch:
        for each in located:
            compiler = Compiler(cc, each.path, each.folders, Path(scratch))
            inventory = take_inventory(compiler)
            ours = ordinary[each.api.name]
            found = _faults(each, compiler, inventory, ours, per_thread[each.api.name])
            if " --only " not in command:
                found += [
                    f"{name}: missing" for name in sorted(inventory.required - ours["names"].keys())
                ]
            faults += [f"{each.api.name}: {fault}" for fault in dict.fromkeys(found)]
            accounted_for |= {*inventory.functions, *inventory.types, *inventory.constants}
    # Untagged structs have names of our own, which start with an underscore.
    strays = {name for ours in ordinary.values() for name in ours["names"] if name[0] != "_"}
    faults += [f"{name}: not in the header" for name in sorted(strays - accounted_for)]
    print(
        *faults,
        f"{len(faults)} faults" if faults else "The compiler agrees with the bindings.",
        sep="\n",
    )
    return int(bool(faults))


def _describe(
    python: Sequence[str], output: Path, names: list[str], per_thread: str
) -> Description:
    script = str(Path(__file__).with_name("describe.py"))
    environment = {"CUDA_CTYPES_PER_THREAD_DEFAULT_STREAM": per_thread}
    described: Description = json.loads(
        run([*python, "-I", script, str(output), *names], environment=environment).stdout
    )
    return described


def _faults(
    located: Located,
    compiler: Compiler,
    inventory: Inventory,
    ours: Description,
    per_thread: Description,
) -> list[str]:
    groups = {
        "function": inventory.functions,
        "type": inventory.types,
        "number": inventory.constants,
        "string": inventory.constants,
    }
    functions, types, numbers, strings = (
        [name for name, own in ours["names"].items() if own["is"] == kind and name in declared]
        for kind, declared in groups.items()
    )
    checked = {*functions, *types, *numbers, *strings}
    faults = [
        f"{name}: is a {own['is']}, but not to the compiler"
        for name, own in ours["names"].items()
        if name not in checked and any(name in declared for declared in groups.values())
    ]
    faults += check_types(compiler, inventory, ours, types + functions)
    faults += check_constants(compiler, inventory, ours, numbers + strings)
    faults += check_symbols(compiler, inventory, ours, functions, "symbol")
    other_mode = replace(compiler, defines=[PER_THREAD_MACRO])
    there = take_inventory(other_mode, functions_only=True)
    in_both = [name for name in functions if name in there.functions]
    faults += check_symbols(other_mode, there, per_thread, in_both, "per-thread symbol")
    counts = f"{len(functions)} functions, {len(types)} types, {len(numbers + strings)} constants"
    print(f"{located.api.name}: checked {counts}")
    return faults
