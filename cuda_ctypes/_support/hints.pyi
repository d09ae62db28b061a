"""The vocabulary of generated type stubs. It does not exist at run time."""

import ctypes
import os
from _ctypes import CFuncPtr, _CArgObject
from collections.abc import Callable, Sequence
from typing import Any as Any
from typing import Generic, Protocol, TypeVar

from typing_extensions import Buffer, Never, ParamSpec, Self, TypeAlias

from .declarations import Declarations as Declarations
from .enums import OpenEnum as OpenEnum
from .errors import CudaError as CudaError
from .library import DriverLibrary as DriverLibrary
from .pointers import Opaque as Opaque
from .split import SplitLibrary as SplitLibrary
from .status import Statuses as Statuses
from .toolkit import ToolkitLibrary as ToolkitLibrary

_Parameters = ParamSpec("_Parameters")
_Result_co = TypeVar("_Result_co", covariant=True)
_Read = TypeVar("_Read")
_Written = TypeVar("_Written")
_Target = TypeVar("_Target", bound=ctypes._CData)

Text: TypeAlias = bytes  # a field called `bytes` would hide the built-in name
Binary: TypeAlias = ctypes.Array[ctypes.c_ubyte]
Items: TypeAlias = Sequence[Any]
Callback: TypeAlias = CFuncPtr
PointerTo: TypeAlias = (
    ctypes._Pointer[_Target] | ctypes.Array[_Target] | _Target | _CArgObject | None
)
AnyPointer: TypeAlias = ctypes._CData | _CArgObject | int | bytes | None

class Owner(Protocol[_Result_co]):
    """One of the objects, such as a Stream."""

    @property
    def handle(self) -> _Result_co: ...

class OnDevice(Protocol):
    """A Buffer, or as host memory a HostBuffer."""

    @property
    def ptr(self) -> int: ...
    @property
    def nbytes(self) -> int: ...

class CudaArray(Protocol):
    @property
    def __cuda_array_interface__(self) -> Any: ...

class CudaStream(Protocol):
    def __cuda_stream__(self) -> Any: ...

# What checked calls take.
Address: TypeAlias = int | ctypes.c_void_p | ctypes._Pointer[Any] | None
HandleOf: TypeAlias = _Read | Owner[_Read] | int | None
DevicePointer: TypeAlias = Address | OnDevice | CudaArray
Device: TypeAlias = int | Owner[int]
Memory: TypeAlias = Buffer | _CArgObject | DevicePointer
Scalar: TypeAlias = complex | Memory
String: TypeAlias = str | bytes | os.PathLike[str] | None
AnyCallback: TypeAlias = Callable[..., object] | int | None
Many: TypeAlias = Sequence[_Read] | ctypes.Array[Any]

class Handle(ctypes.c_void_p):
    def __init__(self, init_value: int | ctypes.c_void_p | None = None) -> None: ...
    def __int__(self) -> int: ...

class _Record:
    def __setattr__(self, no_such_field: str, value: Never) -> None: ...
    def __lt__(self, other: Self) -> bool: ...
    def __le__(self, other: Self) -> bool: ...
    def __gt__(self, other: Self) -> bool: ...
    def __ge__(self, other: Self) -> bool: ...

class Struct(_Record, ctypes.Structure): ...
class Union(_Record, ctypes.Union): ...

class Field(Generic[_Read, _Written]):
    def __get__(self, instance: object, owner: type | None = None) -> _Read: ...
    def __set__(self, instance: object, value: _Written) -> None: ...

class RawFunction(Protocol[_Parameters, _Result_co]):
    __name__: str
    argtypes: Sequence[Any]
    restype: Any
    def __call__(self, *args: _Parameters.args, **kwargs: _Parameters.kwargs) -> _Result_co: ...

def raw_function(
    function: Callable[_Parameters, _Result_co],
) -> RawFunction[_Parameters, _Result_co]: ...
