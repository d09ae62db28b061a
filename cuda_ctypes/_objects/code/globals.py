"""A module's variable as a Buffer: its element type, its shape and its fields."""

from __future__ import annotations

import math

from ..._formats.cxx_types import uniform_elements, was_edited
from ..arguments.records import RecordCheck
from ..dtypes import BYTE, DTYPES, bytes_of
from ..memory.buffer import Buffer

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..._formats.cxx_types import CxxType
    from ..dtypes import DType
    from ..hints import AnyStream, HostMemory

    Declared = tuple[str, tuple[int, ...]]  # a type and a shape in PTX
    Layout = tuple[DType, tuple[int, ...]]

_PREFIXES = {"pointer": "uint", "enum": "uint", "integer": "int"}
_PTX_PREFIXES = {"u": "uint", "s": "int", "f": "float", "bf": "bfloat"}


class StructVariable(Buffer):
    """A variable that is a struct, or an array of them. Copies check records against its fields."""

    _fields: RecordCheck

    def write(self, data: HostMemory, *, stream: AnyStream = None) -> None:
        """Copy host memory to its start: plain bytes, its own element type, or records."""
        self._end_for(bytes_of(data, 0).records).write(data, stream=stream)

    def read_into(self, target: HostMemory, *, stream: AnyStream = None) -> None:
        """Copy its bytes to the start of `target`."""
        self._end_for(bytes_of(target, 0).records).read_into(target, stream=stream)

    def copy_from(self, source: object, *, stream: AnyStream = None) -> None:
        """Copy a Buffer or another library's device array, on any device, to its start."""
        dtype = source._dtype if isinstance(source, Buffer) else bytes_of(source, 0)
        self._end_for(dtype.records).copy_from(source, stream=stream)

    def _end_for(self, records: object) -> Buffer:
        """The Buffer to copy with. Records that have been checked here are copied as bytes."""
        if not records:
            return self._part(0, self._dtype, self._shape)
        self._fields.require_elements(records)
        return self._part(0, BYTE, [self._nbytes])


StructVariable.__name__ = Buffer.__name__  # reprs and errors should call it a Buffer


def with_fields(buffer: Buffer, kind: CxxType | None) -> Buffer:
    """Make the Buffer of a variable a StructVariable, if its C++ type has structs."""
    while kind and kind.kind == "array":
        kind = kind.target
    if kind and kind.kind == "struct":
        buffer.__class__ = StructVariable
        buffer._fields = RecordCheck(kind)  # type: ignore[attr-defined]
    return buffer


def layout_of(kind: CxxType | None, declared: Declared | None, nbytes: int) -> Layout:
    """A global's layout, by its C++ type unless the PTX was edited to declare another."""
    if kind and not (declared and was_edited(kind, declared[0])):
        return _layout_from_cxx(kind, nbytes)
    return _layout_from_ptx(*(declared or ("b8", ())), nbytes)


def _layout_from_cxx(kind: CxxType, nbytes: int) -> Layout:
    """`float4 x[3]` is float32 in the shape (3, 4). A struct of several types is plain bytes."""
    if not (uniform := uniform_elements(kind)):
        return BYTE, (nbytes,)
    element, shape = uniform
    prefix = _PREFIXES.get(element.kind)
    return _checked(f"{prefix}{8 * element.size}" if prefix else element.kind, shape, nbytes)


def _layout_from_ptx(kind: str, shape: tuple[int, ...], nbytes: int) -> Layout:
    """Compilers declare every array and struct as `.b8`, which stays plain bytes."""
    letters = kind.rstrip("0123456789")
    prefix = "uint" if letters == "b" and kind != "b8" else _PTX_PREFIXES.get(letters)
    return _checked(f"{prefix}{kind[len(letters) :]}", shape, nbytes)


def _checked(name: str, shape: tuple[int, ...], nbytes: int) -> Layout:
    if (dtype := DTYPES.get(name)) is None or nbytes % dtype.size:
        return BYTE, (nbytes,)
    return dtype, shape if dtype.size * math.prod(shape) == nbytes else (nbytes // dtype.size,)
