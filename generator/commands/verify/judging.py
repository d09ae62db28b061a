"""All that the compiler finds wrong with some bindings."""

import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ...model.bindings import Located
from ...model.description import matches
from ...model.primitives import PER_THREAD_MACRO
from .compiler import Compiler
from .inventory import Inventory, take_inventory
from .probes import check_constants, check_symbols, check_types
from .types import Description


def judge(
    located: Sequence[Located],
    cc: Sequence[str],
    ordinary: Description,
    per_thread: Description,
    *,
    is_whole: bool,
    with_values: bool = True,
) -> list[str]:
    """Returns the faults. `ordinary` and `per_thread` describe the APIs in each stream mode.

    With `is_whole`, the bindings must have every name except those they report as left out.
    Without `with_values`, they may also lack variables, and constants other than enumerators.
    """
    faults = []
    accounted_for: set[str] = set()
    with tempfile.TemporaryDirectory() as scratch:
        for each in located:
            defines = each.api.headers.defines
            compiler = Compiler(cc, headers_to_include(each), each.folders, Path(scratch), defines)
            compiler = replace(compiler, own_graphics=each.api.is_ours)
            inventory = take_inventory(compiler, each.foreign)
            ours = _without_unchecked(ordinary[each.api.name])
            found = _faults(each, compiler, inventory, ours, per_thread[each.api.name])
            if is_whole:
                found += _missing(each, inventory, ours, with_values)
            faults += [f"{each.api.name}: {fault}" for fault in dict.fromkeys(found)]
            accounted_for |= {*inventory.functions, *inventory.types, *inventory.constants}
            accounted_for |= {*inventory.variables, *ours["reasons"]}
            if unknown := sorted((inventory.macros & ours["names"].keys()) - accounted_for):
                # Such as one that says `offsetof`, where the header does not include stddef.h.
                print(f"{each.api.name}: not checked, as C cannot use them: {', '.join(unknown)}")
                accounted_for.update(unknown)
            # The compiler may know nothing more of an opaque struct.
            accounted_for |= {
                n for n in inventory.mentioned if ours["names"].get(n, {}).get("is") == "type"
            }
    # Untagged structs have names of our own, which start with an underscore.
    strays = {name for ours in ordinary.values() for name in ours["names"] if name[0] != "_"}
    faults += [f"{name}: not in the header" for name in sorted(strays - accounted_for)]
    return faults


def _without_unchecked(ours: Description) -> Description:
    """Drops the names that cannot be checked: a macro hides them, or this platform lacks them."""
    names = {name: own for name, own in ours["names"].items() if name not in ours["reasons"]}
    return {**ours, "names": names}


def _missing(
    located: Located, inventory: Inventory, ours: Description, with_values: bool
) -> list[str]:
    absent = inventory.required - ours["names"].keys()
    if not with_values:
        absent -= {*inventory.constants, *inventory.variables} - inventory.enumerators
    absent = {name for name in absent if not matches(name, located.api.headers.leave_out)}
    if reported := sorted(absent & ours["reasons"].keys()):
        print(f"{located.api.name}: not checked, as generate reported: {', '.join(reported)}")
    return [f"{name}: missing" for name in sorted(absent - ours["reasons"].keys())]


def headers_to_include(located: Located) -> list[str]:
    """The headers in the description's order. A missing one is named if it has a stand-in."""
    folders = (*located.stand_ins, *located.last_resorts)
    return [
        str(each.absolute()) if isinstance(each, Path) else each
        for each in located.in_order()
        if isinstance(each, Path) or any((folder / each).is_file() for folder in folders)
    ]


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
        "compound": inventory.constants,
        "variable": inventory.variables,
    }
    functions, types, numbers, strings, compounds, variables = (
        [name for name, own in ours["names"].items() if own["is"] == kind and name in declared]
        for kind, declared in groups.items()
    )
    constants = numbers + strings + compounds
    checked = {*functions, *types, *constants, *variables}
    faults = [
        f"{name}: is a {own['is']}, but not to the compiler"
        for name, own in ours["names"].items()
        if name not in checked and any(name in declared for declared in groups.values())
    ]
    faults += check_types(compiler, inventory, ours, types + functions + compounds + variables)
    faults += check_constants(compiler, inventory, ours, constants)
    faults += check_symbols(compiler, inventory, ours, functions + variables, "symbol")
    other_mode = replace(compiler, defines=[*compiler.defines, PER_THREAD_MACRO])
    there = take_inventory(other_mode, located.foreign, functions_only=True)
    in_both = [name for name in functions if name in there.functions]
    faults += check_symbols(other_mode, there, per_thread, in_both, "per-thread symbol")
    counts = f"{len(functions)} functions, {len(types)} types, {len(constants)} constants"
    counts += f", {len(variables)} variables" * bool(variables)
    print(f"{located.api.name}: checked {counts}")
    return faults
