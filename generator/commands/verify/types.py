"""Compares the compiler's types with those that ctypes has built."""

from collections.abc import Container, Iterator
from typing import Any

from .compiler import Entry

Description = dict[str, Any]  # from describe.py
_TRANSPARENT = ("typedef", "const_type", "volatile_type", "restrict_type", "atomic_type")
_ENCODINGS = {2: "bool", 4: "float", 5: "signed", 6: "signed", 7: "unsigned", 8: "unsigned"}


def bare(entry: Entry | None) -> Entry | None:
    while entry and entry.tag in _TRANSPARENT:
        entry = entry.type
    return entry


def _names(entry: Entry | None) -> Iterator[str]:
    """A type's typedef names, outermost first, and then its tag."""
    while entry:
        yield from [entry.name] * bool(entry.name)
        entry = entry.type if entry.tag in (*_TRANSPARENT, "array_type") else None


def is_const(entry: Entry | None) -> bool:
    while entry and entry.tag != "const_type" and entry.tag in (*_TRANSPARENT, "array_type"):
        entry = entry.type
    return bool(entry and entry.tag == "const_type")


def is_complete(entry: Entry | None) -> bool:
    entry = bare(entry)
    return bool(entry and entry.tag != "subroutine_type" and "declaration" not in entry.attributes)


def _lengths(array: Entry) -> list[int]:
    return [each.number("count", each.number("upper_bound", -1) + 1) for each in array.children]


def _kind(entry: Entry | None) -> str:
    if entry is None:
        return "void"
    if entry.tag in ("base_type", "enumeration_type") and is_complete(entry):
        family = "char" if entry.name == "char" else _ENCODINGS.get(entry.number("encoding"), "?")
        return f"{family} of {entry.number('byte_size')} bytes"
    if entry.tag in ("structure_type", "union_type", "enumeration_type"):
        return "record" if is_complete(entry) else f"opaque {entry.name}"
    return {"subroutine_type": "function"}.get(entry.tag, entry.tag.removesuffix("_type"))


def _our_kind(ours: Description) -> str:
    if "size" in ours:
        return f"{ours['kind']} of {ours['size']} bytes"
    return f"opaque {ours['tag'].removeprefix('struct_')}" if "tag" in ours else str(ours["kind"])


def _fields(record: Entry, start: int = 0) -> Iterator[tuple[str, Description, Entry | None]]:
    for member in (each for each in record.children if each.tag == "member"):
        offset = start + member.number("data_member_location")
        if "bit_size" in member.attributes:
            bits = [start * 8 + member.number("data_bit_offset"), member.number("bit_size")]
            yield member.name, {"bits": bits}, member.type
        elif member.name:
            yield member.name, {"offset": offset}, member.type
        elif inner := bare(member.type):
            yield from _fields(inner, offset)


class TypeComparison:
    def __init__(self, described: Description, system_types: Container[str] = ()) -> None:
        self._records, self._signatures = described["records"], described["signatures"]
        self._system_types = system_types
        self._compared: set[tuple[Entry, str]] = set()
        self.faults: list[str] = []

    def expect(self, where: str, what: str, theirs: object, ours: object) -> bool:
        if theirs != ours:
            self.faults.append(f"{where}: {what} is {ours}, but the compiler says {theirs}")
        return theirs == ours

    def compare(self, where: str, entry: Entry | None, ours: Description) -> None:
        names = list(_names(entry))
        is_the_systems = any(name in self._system_types for name in names[-2:])
        if "__builtin_va_list" in names or ("tag" in ours and self._is_system_tag(ours, names)):
            return  # only pointers to it are passed
        entry = bare(entry)
        if entry and entry.tag == "subroutine_type" and ours["kind"] == "pointer":
            ours = ours["target"]  # ctypes has function pointers only
        if ", parameter" in where and _kind(entry) == f"opaque {ours.get('name')}":
            return  # a tag that is first named in a prototype is another type than the later one
        if not self.expect(where, "type", _kind(entry), _our_kind(ours)) or entry is None:
            return
        if ours["kind"] == "pointer":
            self.compare(f"{where}, target", entry.type, ours["target"])
        elif ours["kind"] == "array":
            self._array(where, entry, ours)
        elif ours["kind"] == "function" and "signature" not in ours:
            self._signature(where, entry, ours)
        elif ours["kind"] == "function" and (entry, ours["signature"]) not in self._compared:
            self._compared.add((entry, ours["signature"]))
            self._signature(where, entry, self._signatures[ours["signature"]])
        elif ours["kind"] == "record" and is_the_systems:
            self._system_record(where, entry, self._records[ours["name"]])
        elif ours["kind"] == "record" and (entry, ours["name"]) not in self._compared:
            self._compared.add((entry, ours["name"]))
            same_name = not entry.name or ours["name"].endswith(entry.name)
            if same_name or self.expect(where, "type", entry.name, ours["name"]):
                self._record(ours["name"], entry, self._records[ours["name"]])

    def _is_system_tag(self, ours: Description, names: list[str]) -> bool:
        tag = ours["tag"].removeprefix("struct_")
        return (tag in names or "FILE" in names) and any(n in self._system_types for n in names)

    def _system_record(self, where: str, entry: Entry, ours: Description) -> None:
        """Compare a struct of the C library, whose private fields have no fixed names."""
        self.expect(where, "size", entry.number("byte_size"), ours["size"])
        for member, place, _ in _fields(entry):
            if "offset" in ours["fields"].get(member, ()):
                offset = ours["fields"][member]["offset"]
                self.expect(f"{where}.{member}", "offset", place.get("offset"), offset)

    def _array(self, where: str, entry: Entry, ours: Description) -> None:
        for length in _lengths(entry):
            if not self.expect(where, "length", length, ours.get("length")):
                return
            ours = ours["element"]
        if (_kind(bare(entry.type)), _our_kind(ours)) != ("char of 1 bytes", "unsigned of 1 bytes"):
            self.compare(f"{where}, element", entry.type, ours)

    def _signature(self, where: str, entry: Entry, ours: Description) -> None:
        theirs = [each.type for each in entry.children if each.tag == "formal_parameter"]
        self.compare(f"{where}, result", entry.type, ours["result"])
        if self.expect(where, "number of parameters", len(theirs), len(ours["parameters"])):
            for number, pair in enumerate(zip(theirs, ours["parameters"], strict=True), 1):
                self.compare(f"{where}, parameter {number}", *pair)

    def _record(self, name: str, entry: Entry, ours: Description) -> None:
        self.expect(name, "size", entry.number("byte_size"), ours["size"])
        self.expect(name, "being a union", entry.tag == "union_type", ours["is_union"])
        theirs = list(_fields(entry))
        self.expect(
            name, "the set of fields", sorted(each[0] for each in theirs), sorted(ours["fields"])
        )
        for member, place, type in theirs:
            if field := ours["fields"].get(member):
                for what, value in place.items():
                    self.expect(f"{name}.{member}", what, value, field.get(what))
                if "bits" in place and (plain := bare(type)) and plain.name == "char":
                    sign = _ENCODINGS[plain.number("encoding")]  # `char` bit-fields are numbers
                    self.expect(f"{name}.{member}", "type", sign, field["type"]["kind"])
                else:
                    self.compare(f"{name}.{member}", type, field["type"])
