"""The floating-point types that `struct` does not know."""

from __future__ import annotations

import math


class Minifloat:
    """A sign, an exponent and a fraction. Without infinities, only the highest code is a NaN."""

    def __init__(self, exponent_bits: int, fraction_bits: int, has_infinity: bool = True) -> None:
        self._fraction_bits, self._sign = fraction_bits, 1 << exponent_bits + fraction_bits
        self._least_exponent = 2 - (1 << exponent_bits - 1)
        self._has_infinity = has_infinity
        self._overflow = self._sign - (1 << fraction_bits if has_infinity else 1)
        self._nan = self._overflow | 1 << fraction_bits - 1

    def encode(self, number: float) -> int:
        """The bits of `number`, rounded to the nearest, with ties to even."""
        sign = self._sign if math.copysign(1, number) < 0 else 0
        if math.isnan(number):
            return sign | self._nan
        if math.isinf(number) and self._has_infinity:
            return sign | self._overflow
        steps = max(math.frexp(number)[1] - 1 - self._least_exponent, 0) if number else 0
        unit = self._least_exponent + steps - self._fraction_bits
        code = (steps << self._fraction_bits) + round(math.ldexp(abs(number), -unit))
        if code >= self._overflow:
            raise OverflowError
        return sign | code

    def decode(self, code: int) -> float:
        sign, code = -1.0 if code & self._sign else 1.0, code & self._sign - 1
        if code >= self._overflow:
            is_infinite = self._has_infinity and code == self._overflow
            return math.copysign(math.inf if is_infinite else math.nan, sign)
        steps = max((code >> self._fraction_bits) - 1, 0)
        unit = self._least_exponent + steps - self._fraction_bits
        return sign * math.ldexp(code - (steps << self._fraction_bits), unit)


MINIFLOATS = {
    "bfloat16": Minifloat(8, 7),
    "float8_e4m3fn": Minifloat(4, 3, has_infinity=False),
    "float8_e5m2": Minifloat(5, 2),
}
