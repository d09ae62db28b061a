"""A slot: how one parameter of a kernel, or one field of a struct, takes its values."""

from __future__ import annotations

from ..dtypes import DTYPES
from ..parameters import Address, Untyped
from . import kinds
from .kinds import FLOAT_CODES, INTEGER_CODES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Sequence
    from typing import Any

    from ..parameters import Parameter

    # It tells the launch that a Buffer, an array, a Texture or a TensorMap is used, and gives the
    # Address, the number or the bytes that stand for it. Any other value comes back as it is.
    Take = Callable[[Any, "Slot"], Any]

MISTAKES = (TypeError, OverflowError, ValueError, BufferError)


class Slot:
    """`convert(value)` gives what `struct` packs under `code`. Slots of one `key` are alike.

    The rest is for the quick launch. `test` is Python that is false where `struct` can check and
    pack the value `{v}` as it is. A slot that `takes_memory` takes the arrays that have none of
    the `forbidden` traits and are aligned to `alignment`. A struct may have `parts`, whose
    converted values `join` packs.
    """

    code: str
    test = "True"
    takes_memory = False
    forbidden, alignment = 0, 1
    parts: Sequence[Slot] = ()
    join: Callable[..., bytes] | None = None

    def __init__(self, parameter: Parameter, type_name: str, key: object) -> None:
        self.parameter, self.type_name, self.key = parameter, type_name, key
        self.tensor_dtypes: set[object] = set()  # PyTorch's, that are known to need no more care

    def convert(self, value: Any) -> Any:
        raise NotImplementedError

    def accept(self, value: Any, take: Take) -> Any:
        """As `convert`, for a value that may be memory or hold some."""
        return self.convert(take(value, self))

    def fields_given(self, value: Any) -> Iterator[tuple[int, Any, Slot, Any]]:
        """The offset, the bits, the slot and the value of each field that a tuple or a dict gives.

        Any other value stands for the whole.
        """
        yield 0, None, self, value


class PtxSlot(Slot):
    """For a parameter of which only its type in PTX is known, or only its size."""

    def __init__(self, parameter: Parameter) -> None:
        super().__init__(parameter, parameter.type, (type(parameter), parameter.type))
        self.takes_memory = parameter._takes_memory
        self._size, kind = parameter.size, parameter.type[0]
        self._convert: Callable[[Any], Any]
        if self._size == 16 and (isinstance(parameter, Untyped) or "[" not in parameter.type):
            self.code, self._convert = "16s", self._to_wide
        elif "[" in parameter.type:
            self.code, self._convert = f"{self._size}s", self._to_bytes
        elif parameter.type == "bf16":
            self.code, self._convert = "2s", self._to_bfloat16
        elif kind == "f":
            self.code, self._convert = FLOAT_CODES[self._size], self._to_float
            self.test = "type({v}) is not float"
        else:
            self.code = INTEGER_CODES[self._size]
            self._convert = self._to_bits if kind == "b" else self._to_integer
            self.test = "type({v}) is not int or {v} < 0"

    def convert(self, value: Any) -> Any:
        return 0 if value is None and self.takes_memory else self._convert(value)

    def _to_bytes(self, value: Any) -> bytes:
        return kinds.to_bytes(value, self._size)

    def _to_float(self, value: Any) -> float:
        return kinds.to_float(value, self._size)

    def _to_bfloat16(self, value: Any) -> bytes:
        return DTYPES["bfloat16"].pack(kinds.to_float(value, 8))

    def _to_wide(self, value: Any) -> bytes:
        if isinstance(value, int):
            return self._to_integer(value).to_bytes(16, "little")
        return self._to_bytes(value)

    def _to_integer(self, value: Any) -> int:
        if isinstance(value, Address):
            return value.address
        number, bits = value if type(value) is int else kinds.plain(value), 8 * self._size
        if not isinstance(number, int):
            wanted = "an integer or device memory" if bits == 64 else "an integer"
            raise kinds.wrong_type(value, wanted, bits == 64)
        # PTX does not keep C's signedness, so both ranges fit.
        kinds.require_range(number, -(1 << bits - 1), (1 << bits) - 1, f"{bits} bits")
        return number & (1 << bits) - 1

    def _to_bits(self, value: Any) -> int:
        """For an untyped parameter the value's type decides."""
        number, size = kinds.plain(value), self._size
        if isinstance(number, (int, Address)):
            return self._to_integer(number)
        is_scalar = kinds.is_numpy_scalar(value)
        # Fewer than 32 bits may be any of several floats, so the value has to say which.
        is_small_float = size < 4 and is_scalar and value.itemsize == size
        is_bytes = isinstance(self.parameter, Untyped) and isinstance(value, kinds.MEMORY)
        is_numpy = kinds.is_numpy_record(value) or (is_scalar and number is value)
        is_struct = isinstance(value, kinds.RECORDS) or (is_numpy and not isinstance(value, float))
        if is_struct or is_small_float or (is_bytes and len(bytes(value)) == size):
            return int.from_bytes(self._to_bytes(value), "little")
        if not isinstance(number, float):
            wanted = "a number or device memory" if size == 8 else "a number"
            raise kinds.wrong_type(value, wanted, size == 8)
        if size < 4:
            small = "a float16 or a bfloat16" if size == 2 else "a float8"
            raise kinds.wrong_type(value, f"an integer, or {small} of NumPy or ml_dtypes")
        return int.from_bytes(kinds.float_bytes(number, size), "little")
