"""DLPack's structs and capsules, in both directions."""

from __future__ import annotations

import ctypes
import math
import sys
from ctypes import c_char_p, c_int, c_int32, c_int64, c_uint8, c_uint16, c_uint64, c_void_p

from ..._lifetime.loans import Loan, marking_callback
from ..._lifetime.resources import Returnable
from ..sizes import c_strides

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any

    from ..._lifetime.ledger import Ledger
    from ..._lifetime.resources import Resource
    from ..dtypes import DType

HOST, CUDA, MANAGED = 1, 2, 13
NO_SYNCHRONIZATION = -1
READ_ONLY, IS_COPIED = 1, 2
_VERSION = (1, 0)
_ALIGNMENT = 256  # of a tensor's data, as the protocol asks


class Tensor(ctypes.Structure):
    _fields_ = (
        ("data", c_void_p),
        ("device_type", c_int32),
        ("device_id", c_int32),
        ("ndim", c_int32),
        ("code", c_uint8),
        ("bits", c_uint8),
        ("lanes", c_uint16),
        ("shape", ctypes.POINTER(c_int64)),
        ("strides", ctypes.POINTER(c_int64)),
        ("byte_offset", c_uint64),
    )


class _Unversioned(ctypes.Structure):
    _fields_ = (("tensor", Tensor), ("manager", c_void_p), ("deleter", c_void_p))
    name, used_name = b"dltensor", b"used_dltensor"
    flags = 0


class _Versioned(ctypes.Structure):
    _fields_ = (
        ("major", ctypes.c_uint32),
        ("minor", ctypes.c_uint32),
        ("manager", c_void_p),
        ("deleter", c_void_p),
        ("flags", c_uint64),
        ("tensor", Tensor),
    )
    name, used_name = b"dltensor_versioned", b"used_dltensor_versioned"


SUPPORTED = sys.implementation.name == "cpython"


def require_cpython() -> None:
    if not SUPPORTED:
        raise BufferError(
            "DLPack needs CPython: on PyPy, ctypes cannot make or open a capsule. "
            "Use __cuda_array_interface__."
        )


def _python_function(name: str, *types: Any) -> Any:
    """A private binding of Python's C API: types set on `ctypes.pythonapi.name` are global."""
    return ctypes.PYFUNCTYPE(*types)((name, ctypes.pythonapi))


if SUPPORTED:
    _object = ctypes.py_object
    _new_capsule = _python_function("PyCapsule_New", _object, c_void_p, c_char_p, c_void_p)
    _has_name = _python_function("PyCapsule_IsValid", c_int, _object, c_char_p)
    _pointer_in = _python_function("PyCapsule_GetPointer", c_void_p, _object, c_char_p)
    _rename = _python_function("PyCapsule_SetName", c_int, _object, c_char_p)
    _Deleter = ctypes.PYFUNCTYPE(None, c_void_p)


class Import(Returnable):
    """A producer's tensor, which is ours until it is handed back. Users never see this object."""

    def __init__(self, array: Any, stream: int) -> None:
        self._undeleted: list[Any] = []
        try:
            capsule = array.__dlpack__(stream=stream, max_version=_VERSION)
        except TypeError:  # a producer from before DLPack 1.0
            capsule = array.__dlpack__(stream=stream)
        kinds: list[Any] = [_Versioned, _Unversioned]
        kind = next((kind for kind in kinds if _has_name(capsule, kind.name)), None)
        if kind is None:
            raise TypeError(f"__dlpack__ gave {capsule!r}, which is no unused DLPack capsule")
        managed = kind.from_address(_pointer_in(capsule, kind.name))
        _rename(capsule, kind.used_name)
        self._undeleted.append(managed)
        if kind is _Versioned and (major := managed.major) != _VERSION[0]:
            self.hand_back()
            raise BufferError(f"the array is of DLPack {major}; only {_VERSION[0]} is known")
        self.tensor: Tensor = managed.tensor
        self.read_only = bool(managed.flags & READ_ONLY)

    def hand_back(self) -> None:
        if self._undeleted and (managed := self._undeleted.pop()).deleter:
            _Deleter(managed.deleter)(ctypes.addressof(managed))

    def __del__(self, exiting: Callable[[], bool] = sys.is_finalizing) -> None:
        if not exiting():
            self.hand_back()


class _Export(Loan):
    """Our tensor, in C's memory, since a consumer may still use it after Python has exited."""

    __slots__ = ("_capsule_name", "_unshared", "capsule")

    def offer(
        self,
        address: int,
        device: tuple[int, int],
        dtype: DType,
        shape: Sequence[int],
        versioned: bool,
        flags: int,
    ) -> object:
        kind: Any = _Versioned if versioned else _Unversioned
        lengths = self.handle + ctypes.sizeof(kind)
        (c_int64 * (2 * len(shape))).from_address(lengths)[:] = [*shape, *c_strides(shape, 1)]
        managed = kind.from_address(self.handle)
        managed.deleter = marking_callback()
        managed.tensor = Tensor(
            address or None,
            *device,
            *(len(shape), dtype.dlpack_code, 8 * dtype.size, 1),
            ctypes.cast(lengths, ctypes.POINTER(c_int64)),
            ctypes.cast(lengths + 8 * len(shape), ctypes.POINTER(c_int64)),
        )
        if versioned:
            managed.major, managed.minor = _VERSION
            managed.flags = flags
        capsule = self.capsule = _new_capsule(self.handle, kind.name, None)
        self._capsule_name, self._unshared = kind.name, object()
        self.lend()
        return capsule

    def is_returned(self) -> bool:
        if super().is_returned():
            return True
        # A capsule that nobody else refers to, and that no consumer has renamed, was dropped.
        shared = sys.getrefcount(self.capsule) > sys.getrefcount(self._unshared)
        return not shared and bool(_has_name(self.capsule, self._capsule_name))


def export(
    memory: Resource, address: int, dtype: DType, shape: Sequence[int], versioned: bool, flags: int
) -> object:
    """A capsule whose loan holds `memory`. The caller must hold `memory` during this call."""
    if flags & READ_ONLY and not versioned:
        raise BufferError("a read-only Buffer needs DLPack 1.0: pass max_version")
    loan = _Export(memory.ledger, _size_of_head(shape))
    capsule = loan.offer(address, (CUDA, memory.ledger.ordinal), dtype, shape, versioned, flags)
    loan.hold(memory)
    return capsule


def export_copy(
    ledger: Ledger, dtype: DType, shape: Sequence[int], versioned: bool, fill: Callable[..., None]
) -> object:
    """A capsule with host memory of its own, which `fill` writes."""
    head, nbytes = _size_of_head(shape), dtype.size * math.prod(shape)
    ledger.releases.tidy()  # a loop of such copies must not wait for the collector to free them
    loan = _Export(ledger, head + _ALIGNMENT + nbytes)
    address = loan.handle + head + -(loan.handle + head) % _ALIGNMENT
    capsule = loan.offer(address, (HOST, 0), dtype, shape, versioned, IS_COPIED)
    fill((ctypes.c_char * nbytes).from_address(address))
    return capsule


def _size_of_head(shape: Sequence[int]) -> int:
    """The struct, the lengths and the strides."""
    return ctypes.sizeof(_Versioned) + 16 * len(shape)
