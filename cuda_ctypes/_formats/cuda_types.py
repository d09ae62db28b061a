"""CUDA's own structs, known by name: `float4`, `__half`, `complex<float>` and their kin."""

from __future__ import annotations

from .cxx_types import NUMBERS, CxxType, Field, number

_SMALL_FLOATS = {
    "__half": "float16",
    "__nv_bfloat16": "bfloat16",
    "__nv_fp8_e4m3": "float8_e4m3fn",
    "__nv_fp8_e5m2": "float8_e5m2",
}
_COMPLEX = {"complex<float>": "complex64", "complex<double>": "complex128"}
_INTEGERS = {"char": 8, "short": 16, "int": 32, "long": 64, "longlong": 64}
_STEMS = {f"{u}{stem}": f"{u}int{bits}" for stem, bits in _INTEGERS.items() for u in ("", "u")}
_STEMS.update(float="float32", double="float64")
_ELEMENT_NAMES = {"char": "signed char", "longlong": "long long", "ulonglong": "unsigned long long"}
_ELEMENT_NAMES.update({f"u{stem}": f"unsigned {stem}" for stem in ("char", "short", "int", "long")})
_PACKED = {"__half2": ("__half", 2), "__nv_bfloat162": ("__nv_bfloat16", 2)}
_PACKED.update(
    {f"__nv_fp8x{n}_{form}": (f"__nv_fp8_{form}", n) for n in (2, 4) for form in ("e4m3", "e5m2")}
)
_WIDEST_LOAD = 16
SURFACES = ("cudaSurfaceObject_t", "CUsurfObject")  # typedefs of `unsigned long long`
BYTE = CxxType("enum", "std::byte", 1)


def is_byte(name: str) -> bool:
    """Whether a type's name is that of `std::byte`, with any scopes and `const`."""
    return name.replace("const", "").strip().rpartition("::")[2] == "byte"


def cuda_type(name: str, long_size: int = 8) -> CxxType | None:
    """CUDA's type with this qualified name, if any. `long_size` is 4 in code from Windows."""
    scope, _, last = name.rpartition("::")
    if last in _COMPLEX and scope.startswith(("cuda::std", "thrust")):
        return number(_COMPLEX[last], name)
    if last == "byte" and scope.startswith(("std", "cuda::std")):
        return CxxType("enum", name, 1)
    if name in _SMALL_FLOATS:
        return number(_SMALL_FLOATS[name], name)
    if name in _PACKED:
        element, count = _PACKED[name]
        return _vector(name, number(_SMALL_FLOATS[element], element), count)
    if name == "dim3":
        return _vector(name, number("uint32", "unsigned int"), 3)
    head, _, suffix = name.partition("_")  # CUDA 13 has `double4_16a` and `double4_32a`
    stem, digit = head[:-1], head[-1:]
    if stem not in _STEMS or digit not in ("1", "2", "3", "4") or suffix not in ("", "16a", "32a"):
        return None
    kind = _STEMS[stem]
    if stem in ("long", "ulong"):
        kind = kind.replace("64", str(8 * long_size))
    vector = _vector(name, number(kind, _ELEMENT_NAMES.get(stem, stem)), int(digit))
    vector.alignment = int(suffix[:-1]) if suffix else vector.alignment
    return vector


def as_cuda_type(record: CxxType) -> CxxType | None:
    """The CUDA type that matches a struct from DWARF, if any. An incomplete struct has size 0.

    NVRTC 13 leaves a name's scopes out, so only its fields tell a user's `my::float2` from CUDA's.
    """
    name, fields = record.name, _names_and_kinds(record)
    if kind := _COMPLEX.get(name.rpartition("::")[2]):
        is_librarys = all(field.startswith("__") or field == "data" for field, _ in fields)
        return number(kind, name) if is_librarys and record.size in (0, NUMBERS[kind]) else None
    for long_size in (8, 4):
        if (known := cuda_type(name, long_size)) and record.size in (0, known.size):
            is_reserved = name.startswith("__")
            if is_reserved or not record.size or fields == _names_and_kinds(known):
                return known
    return None


def _names_and_kinds(record: CxxType) -> list[tuple[str, str]]:
    return [(each.name, each.type.kind) for each in record.fields]


def _vector(name: str, element: CxxType, count: int) -> CxxType:
    fields = [Field("xyzw"[n], element, n * element.size) for n in range(count)]
    size = count * element.size
    alignment = element.size if count == 3 else min(size, _WIDEST_LOAD)
    return CxxType("struct", name, size, alignment, fields=fields)
