"""DLPack's structs and capsules, in both directions."""

from __future__ import annotations

import ctypes
import sys
from ctypes import c_char_p, c_int, c_int32, c_int64, c_uint8, c_uint16, c_uint64, c_void_p

from .exports import watch
from .ownership import Finalized, Hold
from .sizes import c_strides

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .buffer import Buffer

NO_SYNCHRONIZATION = -1
_READ_ONLY, _IS_COPIED = 1, 2
_VERSION = (1, 0)
_deleters: list[Any] = []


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
    """A copy of our own, since the types set on `ctypes.pythonapi.name` are everyone's."""
    return ctypes.PYFUNCTYPE(*types)((name, ctypes.pythonapi))


if SUPPORTED:
    _object = ctypes.py_object
    _new_capsule = _python_function("PyCapsule_New", _object, c_void_p, c_char_p, c_void_p)
    _has_name = _python_function("PyCapsule_IsValid", c_int, _object, c_char_p)
    _pointer_in = _python_function("PyCapsule_GetPointer", c_void_p, _object, c_char_p)
    _rename = _python_function("PyCapsule_SetName", c_int, _object, c_char_p)
    _calloc = _python_function("PyMem_RawCalloc", c_void_p, ctypes.c_size_t, ctypes.c_size_t)
    _free = _python_function("PyMem_RawFree", None, c_void_p)
    _Deleter = ctypes.PYFUNCTYPE(None, c_void_p)


def _marking_deleter() -> int | None:
    """C's `time`, which overwrites the first word of the dead struct for `in_use` to see later.

    A consumer calls the deleter from any thread, at exit, or while an exception is on its way
    up, which a ctypes callback would destroy.
    """
    if not _deleters:
        windows = sys.platform == "win32"
        _deleters.append(ctypes.CDLL("ucrtbase")._time64 if windows else ctypes.CDLL(None).time)
    return ctypes.cast(_deleters[0], c_void_p).value


class Import(Finalized):
    """A producer's tensor, which is ours until this closes."""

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
            self.close()
            raise BufferError(f"the array is of DLPack {major}; only {_VERSION[0]} is known")
        self.tensor: Tensor = managed.tensor
        self.read_only = bool(managed.flags & _READ_ONLY)

    def close(self) -> None:
        if self._undeleted and (managed := self._undeleted.pop()).deleter:
            _Deleter(managed.deleter)(ctypes.addressof(managed))


class Export:
    """Our tensor, in memory that outlives the interpreter, as a consumer's last use may."""

    def __init__(self, buffer: Buffer, kind: Any, flags: int) -> None:
        shape, dtype = buffer.shape, buffer._dtype
        self._name, self._hold = kind.name, Hold(buffer._owned)
        self._address = _calloc(1, ctypes.sizeof(kind) + 16 * len(shape))
        if not self._address:
            raise MemoryError
        lengths = self._address + ctypes.sizeof(kind)
        (c_int64 * (2 * len(shape))).from_address(lengths)[:] = [*shape, *c_strides(shape, 1)]
        managed = kind.from_address(self._address)
        managed.deleter = _marking_deleter()
        managed.tensor = Tensor(
            buffer.ptr if buffer.nbytes else None,
            *buffer.__dlpack_device__(),
            *(len(shape), dtype.dlpack_code, 8 * dtype.size, 1),
            ctypes.cast(lengths, ctypes.POINTER(c_int64)),
            ctypes.cast(lengths + 8 * len(shape), ctypes.POINTER(c_int64)),
        )
        if kind is _Versioned:
            managed.major, managed.minor = _VERSION
            managed.flags = flags
        self._first_word = c_uint64.from_address(self._address)
        self._unmarked = self._first_word.value
        self.capsule, self._unshared = _new_capsule(self._address, kind.name, None), object()

    def in_use(self) -> bool:
        if self._first_word.value != self._unmarked:
            return False
        # A capsule that nobody else refers to, and that no consumer has renamed, was dropped.
        shared = sys.getrefcount(self.capsule) > sys.getrefcount(self._unshared)
        return shared or not _has_name(self.capsule, self._name)

    def release(self) -> None:
        _free(self._address)
        self._hold.close_quietly()


def export(buffer: Buffer, versioned: bool, copied: bool) -> object:
    read_only = buffer._owned.read_only
    if read_only and not versioned:
        raise BufferError("a read-only Buffer needs DLPack 1.0: pass max_version")
    flags = _READ_ONLY * read_only | _IS_COPIED * copied
    exported = Export(buffer, _Versioned if versioned else _Unversioned, flags)
    capsule = exported.capsule
    watch(exported)
    return capsule
