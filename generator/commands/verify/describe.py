"""Prints, as JSON, what ctypes makes of generated bindings: `python describe.py OUT MODULE...`.

It runs on the Python that is being checked, so it needs nothing but the standard library of 3.9.
"""

from __future__ import annotations

import ast
import ctypes
import enum
import importlib
import importlib.util
import json
import sys
from pathlib import Path
from typing import Any

Description = dict[str, Any]


def load(path: Path, submodule: str) -> Any:
    """Imports by path, as part of the package that it lies in, if any."""
    inside = [submodule] if (path / f"{submodule}.py").is_file() else []
    while (path.parent / "_support").is_dir() and not _stands_alone(path):
        inside.insert(0, path.stem)
        path = path.parent
    if "bindings" not in sys.modules:
        file = path / "__init__.py" if path.is_dir() else path
        spec: Any = importlib.util.spec_from_file_location("bindings", file)
        sys.modules["bindings"] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules["bindings"])
    return importlib.import_module(".".join(["bindings", *inside]))


def _stands_alone(path: Path) -> bool:
    if path.is_dir():
        return (path / "_support").is_dir()
    statements = ast.parse(path.read_bytes()).body
    return not any(isinstance(each, ast.ImportFrom) and each.level for each in statements)


class Describer:
    """Records and signatures are described once each, and referred to by name."""

    def __init__(self) -> None:
        self.records: dict[str, Description] = {}
        self.signatures: dict[str, Description] = {}

    def declared(self, api: Any, name: str) -> Description:
        built = api.build(name)
        if not hasattr(built, "compute"):
            return self.value(api.value(name))
        type = self.type(_plain(built.kind))
        if hasattr(built, "symbol"):
            return {"is": "variable", "symbol": built.symbol, "const": built.const, "type": type}
        value = built.compute()
        leaves = dict(_leaves(value.__class__, ctypes.addressof(value), built.values, ""))
        return {"is": "compound", "type": type, "leaves": leaves}

    def value(self, value: Any) -> Description:
        if isinstance(value, type) and issubclass(value, enum.Enum):
            return {"is": "type", "type": self.type(vars(value)["ctype"]), "members": {}}
        if value is None or isinstance(value, type):
            return {"is": "type", "type": self.type(value)}
        if hasattr(value, "argtypes"):
            signature = self.signature(value.restype, value.argtypes)
            return {"is": "function", "symbol": value.__name__, "type": signature}
        if isinstance(value, bytes):
            return {"is": "string", "value": list(value)}
        return {"is": "number", "value": value if isinstance(value, float) else int(value)}

    def signature(self, result: Any, parameters: Any) -> Description:
        described = [self.type(each) for each in parameters]
        return {"kind": "function", "result": self.type(result), "parameters": described}

    def type(self, kind: Any) -> Description:
        if kind is None:
            return {"kind": "void"}
        if hasattr(kind, "_tag_"):
            return {"kind": "pointer", "target": {"kind": "opaque", "tag": kind._tag_}}
        if not hasattr(kind, "from_param"):
            return {"kind": "opaque", "tag": kind.__name__}
        if hasattr(kind, "_argtypes_"):
            if (key := str(id(kind))) not in self.signatures:
                self.signatures[key] = {}  # stops recursion through a struct with this callback
                self.signatures[key] = self.signature(kind._restype_, kind._argtypes_)
            return {"kind": "pointer", "target": {"kind": "function", "signature": key}}
        if hasattr(kind, "_fields_"):
            return {"kind": "record", "name": self.record(kind)}
        if hasattr(kind, "_length_"):
            return {"kind": "array", "length": kind._length_, "element": self.type(kind._type_)}
        if kind in (ctypes.c_void_p, ctypes.c_char_p) or not isinstance(kind._type_, str):
            target = {ctypes.c_void_p: None, ctypes.c_char_p: ctypes.c_char}.get(kind, kind._type_)
            return {"kind": "pointer", "target": self.type(target)}
        family = {"c": "char", "?": "bool", "f": "float", "d": "float"}.get(kind._type_)
        sign = "signed" if kind._type_.islower() else "unsigned"
        return {"kind": family or sign, "size": ctypes.sizeof(kind)}

    def record(self, kind: Any) -> str:
        name = str(kind.__name__)
        if name not in self.records:
            record = self.records[name] = {
                "size": ctypes.sizeof(kind),
                "align": max(ctypes.alignment(kind), kind._align_),
                "is_union": issubclass(kind, ctypes.Union),
            }
            record["fields"] = dict(self.fields(kind, kind))
        return name

    def fields(self, outer: Any, kind: Any) -> Any:
        for name, (declared, *width) in kind._members_.items():
            own = _plain(declared)
            if name in kind._anonymous_:
                yield from self.fields(outer, own)
            elif width:
                probe = outer()
                ctypes.memset(ctypes.addressof(probe), 0, ctypes.sizeof(probe))
                setattr(probe, name, -1)
                bits = int.from_bytes(bytes(probe), "little")
                first, count = (bits & -bits).bit_length() - 1, bin(bits).count("1")
                yield name, {"bits": [first, count], "type": self.type(own)}
            else:
                yield name, {"offset": getattr(outer, name).offset, "type": self.type(own)}


def _plain(declared: Any) -> Any:
    """An enum's integer type, and any other as it is."""
    return declared if declared is None or isinstance(declared, type) else declared.ctype


def _leaves(kind: Any, address: int, given: Any, path: str) -> Any:
    """Each number and text in a constant's memory, with its C path, such as `.a[0]`."""
    if isinstance(given, bytes):
        yield path, list(ctypes.string_at(ctypes.c_void_p.from_address(address).value or 0))
    elif issubclass(kind, ctypes.Array):
        element: Any = kind._type_
        for i in range(kind._length_):
            start = address + i * ctypes.sizeof(element)
            yield from _leaves(element, start, (given or {}).get(i), f"{path}[{i}]")
    elif hasattr(kind, "_members_"):
        for name in _fields_with_values(kind, given or {}):
            own, *width = kind._settable_[name]
            if width:
                yield f"{path}.{name}", int(getattr(type(kind).from_address(kind, address), name))
            else:
                start = address + getattr(kind, name).offset
                yield from _leaves(own, start, (given or {}).get(name), f"{path}.{name}")
    else:
        is_number = isinstance(getattr(kind, "_type_", None), str) and kind._type_ not in "zP"
        value = (kind if is_number else ctypes.c_uint64).from_address(address).value
        yield path, value.decode("latin-1") if isinstance(value, bytes) else value


def _fields_with_values(kind: Any, given: Any) -> list[str]:
    """The fields that C gives a value. In a union that is the one given, or else the first."""
    groups = [
        _fields_with_values(declared, given) if name in kind._anonymous_ else [name]
        for name, (declared, *_) in kind._members_.items()
    ]
    if issubclass(kind, ctypes.Union):
        groups = [group for group in groups if given.keys() & group] or groups[:1]
    return [name for group in groups for name in group]


def describe(module: Any) -> Description:
    describer, api = Describer(), module._api
    declared = sorted({*api.declared}.union(*api._enums().values()))
    names = {name: describer.declared(api, name) for name in declared}
    for name in (name for name in declared if "members" in names[name]):
        names[name]["members"] = api.build(name).members  # also those that an Enum cannot have
    return {
        "names": names,
        "records": describer.records,
        "signatures": describer.signatures,
        "reasons": getattr(api, "reasons", {}),  # the bindings of 0.2.0 and before have none
    }


if __name__ == "__main__":
    sys.dont_write_bytecode = True
    output, *modules = sys.argv[1:]
    json.dump({name: describe(load(Path(output).absolute(), name)) for name in modules}, sys.stdout)
