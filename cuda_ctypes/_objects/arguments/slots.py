"""A slot: how one parameter of a kernel, or one field of a struct, takes its values."""

from __future__ import annotations

import ctypes

from ..dtypes import DTYPES
from ..parameters import Address, Untyped
from . import kinds
from .kinds import FLOAT_CODES, INTEGER_CODES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Sequence
    from typing import Any

    from ..parameters import Parameter

    # `take(value, slot)` tells the launch that it uses a Buffer, an array, a Texture or a
    # TensorMap, and gives the Address, the number or the bytes that stand for that object. Any
    # other value comes back as it is.
    Take = Callable[[Any, "Slot"], Any]

MISTAKES = (TypeError, OverflowError, ValueError, BufferError)


class Slot:
    """`convert(value)` checks a value, and gives what the module `struct` packs under `code`.

    Kernels whose slots have equal `key`s share one quick launch, so a key must hold all that
    decides which values are taken.

    The other members are for the quick launch. `test` is a Python expression that is false where
    `struct` can check and pack the value `{v}` as it is. A slot that `takes_memory` takes, with no
    further check, an array that has none of the `forbidden` traits and is aligned to `alignment`.
    A struct may have `parts`, whose converted values `join` packs.
    """

    code: str
    test = "True"
    takes_memory = False
    forbidden, alignment = 0, 1
    parts: Sequence[Slot] = ()
    join: Callable[..., bytes] | None = None

    def __init__(self, parameter: Parameter, type_name: str, key: object) -> None:
        self.parameter, self.type_name, self.key = parameter, type_name, key
        self.tensor_dtypes: set[object] = set()  # PyTorch's element types that have passed here

    def convert(self, value: Any) -> Any:
        raise NotImplementedError

    def accept(self, value: Any, take: Take) -> Any:
        """As `convert`, for a value that may be device memory or hold some."""
        return self.convert(take(value, self))

    def fields_given(self, value: Any) -> Iterator[tuple[int, Any, Slot, Any]]:
        """The offset, the bits, the slot and the value of each field that a tuple or a dict gives.

        Any other value stands for the whole.
        """
        yield 0, None, self, value


class UnknownKindError(TypeError):
    """A Python number was given for a parameter that may be an integer or a float."""

    def __init__(self, number: float, symbol: str) -> None:
        self._symbol = symbol
        self._reason = (
            f"the code does not say whether this is an integer or a float, so the bits of {number} "
            "would be a guess. Pass a scalar of NumPy or ctypes, or give the kernel's types"
        )
        super().__init__(f"{self._reason} with module.kernel({symbol!r}, types)")

    def for_launch(self, slots: Sequence[Slot], values: Sequence[object]) -> TypeError:
        """The same error, with the list of types that a launch's values suggest."""
        types = [_suggested_type(slot, value) for slot, value in zip(slots, values)]
        call = f"module.kernel({self._symbol!r}, {types})"
        return TypeError(f"{self._reason}. If its source has the types of these values: {call}")


def _suggested_type(slot: Slot, value: object) -> str:
    size, number = slot.parameter.size, kinds.plain(value)
    if isinstance(slot, PtxSlot) and slot.is_untyped:
        if isinstance(number, int):
            return "b128" if size == 16 else f"s{8 * size}"
        if isinstance(number, float) and size in FLOAT_CODES:
            return f"f{8 * size}"
        if size == 8 and (value is None or kinds.is_array(value)):
            return "ptr"
    return slot.parameter.type


class PtxSlot(Slot):
    """For a parameter of the kernel `symbol` of which only its PTX type or its size is known.

    With `is_inferred`, the code declares plain bits, and the type comes from how it uses them.
    """

    def __init__(self, parameter: Parameter, symbol: str = "", is_inferred: bool = False) -> None:
        super().__init__(parameter, parameter.type, (type(parameter), parameter.type, is_inferred))
        self.takes_memory, self._symbol = parameter._takes_memory, symbol
        self._size = size = parameter.size
        # Libraries that lack the 16-bit floats keep their bits in integers.
        self._may_get_bits = is_inferred or size == 2
        is_wide_unknown = size == 16 and isinstance(parameter, Untyped)
        self.is_untyped = is_wide_unknown or parameter.type in ("b8", "b16", "b32", "b64")
        self._convert: Callable[[Any], Any]
        if is_wide_unknown or parameter.type == "b128":
            self.code, self._convert = "16s", self._to_wide
        elif "[" in parameter.type:
            self.code, self._convert = f"{size}s", self._to_bytes
        elif parameter.type == "bf16":
            self.code, self._convert = "2s", self._to_bfloat16
        elif parameter.type[0] == "f":
            self.code, self._convert = FLOAT_CODES[size], self._to_float
            self.test = "type({v}) is not float"
        elif self.is_untyped:
            self.code, self._convert = INTEGER_CODES[size], self._to_bits
            self.test = "type({v}) is not int or {v}"
        else:
            self.code, self._convert = INTEGER_CODES[size], self._to_integer
            self.test = "type({v}) is not int or {v} < 0"

    def convert(self, value: Any) -> Any:
        if self.is_untyped and not _has_a_type(value):
            # Zero has the same bits in every type, which the float -0.0 has not.
            number = kinds.plain(value)
            if isinstance(number, (int, float)):
                if number or repr(number) == "-0.0":
                    raise UnknownKindError(number, self._symbol)
                value = 0
        return 0 if value is None and self.takes_memory else self._convert(value)

    def _to_bytes(self, value: Any) -> bytes:
        return kinds.to_bytes(value, self._size)

    def _to_float(self, value: Any) -> float:
        if self._may_get_bits and _has_a_type(value) and isinstance(kinds.plain(value), int):
            size = value.itemsize if kinds.is_numpy_scalar(value) else ctypes.sizeof(value)
            if size == self._size:
                raise kinds.may_mean_bits(value)
        return kinds.to_float(value, 8 if self.parameter.type == "bf16" else self._size)

    def _to_bfloat16(self, value: Any) -> bytes:
        return DTYPES["bfloat16"].pack(self._to_float(value))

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
        """The parameter has no type, so the value's own type says what its bits are."""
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


def _has_a_type(value: object) -> bool:
    """Whether it is a scalar of NumPy or ctypes, whose type its user has chosen."""
    return isinstance(value, ctypes._SimpleCData) or kinds.is_numpy_scalar(value)
