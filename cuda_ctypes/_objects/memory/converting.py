"""Converting NumPy's data with NumPy itself, which is far faster than going value by value."""

from __future__ import annotations

import sys

from ..dtypes import DTYPES, find_dtype

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from ..dtypes import DType

_MOST_LISTS = 32  # as many axes as every NumPy has
_PIECE = 2**15  # elements, so that each step finds the last one's result in the processor's cache
# For each float, the lowest bit pattern, without the sign, that is an infinity or a NaN.
_NOT_FINITE = {"float16": 0x7C00, "bfloat16": 0x7F80, "float8_e4m3fn": 0x7F, "float8_e5m2": 0x7C}
_NOT_FINITE |= {"float32": 0xFF << 23, "float64": 0x7FF << 52}


def stacked_by_numpy(data: Any, wanted: DType | None, wait: Callable[[Any], None]) -> Any:
    """Nested lists of NumPy's arrays or scalars as one array. None for any other data.

    `wait` is called for each array that may lie in a HostBuffer.
    """
    if not (numpy := sys.modules.get("numpy")):
        return None
    first, depth = data, 0
    while type(first) in (list, tuple) and first and depth < _MOST_LISTS:
        first, depth = first[0], depth + 1
    if not depth or not isinstance(first, (numpy.ndarray, numpy.generic)):
        return None
    items = data
    for _ in range(depth - 1):
        if not {list, tuple}.issuperset(map(type, items)):
            return None
        items = [item for row in items for item in row]
    types = set(map(type, items))
    if types == {numpy.ndarray}:
        own_memory = None  # the last base that proved to be NumPy's own allocation
        for each in items:
            if (base := each.base) is not None and base is not own_memory:
                if type(base) is numpy.ndarray and base.base is None and base.flags.owndata:
                    own_memory = base
                else:
                    wait(each)
    elif not all(issubclass(each, numpy.generic) for each in types):
        return None
    try:
        whole = numpy.array(data)
    except (TypeError, ValueError):  # the slow way words the error, or finds a common type
        return None
    own = find_dtype(whole.dtype.name)
    # NumPy makes floats of int64 and uint64 together, which may lose what `wanted` would hold.
    return whole if own and not (wanted and wanted.kind in "iu" and own.kind not in "biu") else None


def converted_by_numpy(array: Any, own: DType, wanted: DType) -> Any:
    """The array as `wanted`. None if NumPy cannot do it, or a value would be lost."""
    numpy = sys.modules.get("numpy")
    if not (numpy and isinstance(array, numpy.ndarray) and find_dtype(array.dtype.name) is own):
        return None
    with numpy.errstate(all="ignore"):
        if own.kind in "biu" and wanted.kind in "iu":
            converted = array.astype(wanted.name, order="C")
            is_whole = (converted.astype(own.name) == array) & ((converted < 0) == (array < 0))
            return converted if is_whole.all() else None
        if wanted.kind == "c":
            return _to_complex(numpy, array, own, wanted)
        if own.kind != "c" and wanted.kind == "b":
            return array.astype(bool, order="C")
        if own.kind == "c" or wanted.kind not in "fV":
            return None
        return _to_floats(numpy, array.reshape(-1), wanted)


def _to_complex(numpy: Any, array: Any, own: DType, wanted: DType) -> Any:
    part = DTYPES[f"float{4 * wanted.size}"]
    if own.kind == "c":
        parts = numpy.ascontiguousarray(array, own.name).reshape(-1).view(f"f{own.size // 2}")
        return _to_floats(numpy, parts, part)
    bits = _to_floats(numpy, array.reshape(-1), part)
    return None if bits is None else bits.view(part.name).astype(wanted.name)


def _to_floats(numpy: Any, source: Any, wanted: DType) -> Any:
    """The bits of the floats, as unsigned integers. None if a finite value would overflow."""
    is_known = wanted.kind == "f" or "ml_dtypes" in sys.modules
    if not is_known and wanted.name != "bfloat16":
        return None
    result = numpy.empty(source.size, f"u{wanted.size}")
    magnitude, least = (1 << 8 * wanted.size - 1) - 1, _NOT_FINITE[wanted.name]
    for start in range(0, source.size, _PIECE):
        piece, bits = source[start : start + _PIECE], result[start : start + _PIECE]
        if is_known:
            numpy.copyto(bits.view(wanted.name), piece, casting="unsafe")
        else:
            _round_to_bfloat16(numpy, piece, bits)
        if (sizes := bits & magnitude).max() >= least:
            was = piece[sizes >= least]
            # Of these types only float8_e4m3fn has no infinity.
            is_kept = numpy.isnan(was) | (numpy.isinf(was) & (wanted.name != "float8_e4m3fn"))
            if not is_kept.all():
                return None
    return result


def _round_to_bfloat16(numpy: Any, source: Any, result: Any) -> None:
    """A bfloat16 is the upper half of a float32, rounded to the nearest, with ties to even."""
    floats = numpy.ascontiguousarray(source, "float32")
    bits = floats.view("u4")
    rounded = bits >> 16
    rounded &= 1
    rounded += 0x7FFF
    rounded += bits
    numpy.right_shift(rounded, 16, out=result, casting="unsafe")
    if numpy.isnan(floats.max()):  # rounding could turn a NaN into an infinity, or into 0
        is_nan = numpy.isnan(floats)
        result[is_nan] = bits[is_nan] >> 16 | 0x40
