"""The driver's attributes, by number, by enum member or by name."""

from __future__ import annotations

from .._formats.names import unknown_name
from .._lifetime import constants
from ..cu11.checked import driver

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any, TypeVar

    _T = TypeVar("_T")

_numbers: dict[str, dict[str, int]] = {}  # for each enum, its members by their short names


def attribute_number(attribute: int | str, enum: str, prefix: str) -> int:
    """The number of a member of `enum`. Its name may be in lower case and lack the `prefix`."""
    if not isinstance(attribute, str):
        return attribute
    if (known := _numbers.get(enum)) is None:
        from ..cu13 import driver as newest  # slow to import, and only names need it

        members = getattr(newest, enum).__members__.items()
        known = _numbers[enum] = {k.removeprefix(prefix).lower(): int(v) for k, v in members}
    name = attribute if attribute in known else attribute.upper().removeprefix(prefix).lower()
    if name not in known:
        raise ValueError(unknown_name("attribute", name, known))
    return known[name]


def choose(label: str, given: object, choices: Mapping[Any, _T]) -> _T:
    for choice, meaning in choices.items():
        if choice == given:
            return meaning
    raise ValueError(f"{label} must be one of {', '.join(map(repr, choices))}; not {given!r}")


def driver_release() -> tuple[int, int]:
    version = driver.cuDriverGetVersion()
    return version // 1000, version % 1000 // 10


def uuid_of(device: int) -> str:
    digits = bytes(driver.cuDeviceGetUuid_v2(device)).hex()
    return "-".join([digits[:8], digits[8:12], digits[12:16], digits[16:20], digits[20:]])


def device_attribute(device: int, name: str) -> int:
    """The value of an attribute that CUDA 11 knows, by its name in capitals."""
    return driver.cuDeviceGetAttribute(getattr(constants, f"CU_DEVICE_ATTRIBUTE_{name}"), device)


def compute_capability(device: int) -> tuple[int, int]:
    major = device_attribute(device, "COMPUTE_CAPABILITY_MAJOR")
    return major, device_attribute(device, "COMPUTE_CAPABILITY_MINOR")


def architecture(device: int) -> str:
    return "sm_{}{}".format(*compute_capability(device))
