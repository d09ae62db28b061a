"""What the driver can tell of an address that a user vouches for."""

from __future__ import annotations

from ..._lifetime import constants
from ..._lifetime.gpus import ledger_of
from ...cu11.checked import driver

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..._lifetime.ledger import Ledger

_QUESTIONS = ["IS_LEGACY_CUDA_IPC_CAPABLE", "RANGE_START_ADDR", "RANGE_SIZE", "DEVICE_ORDINAL"]


def plain_allocation(ledger: Ledger, address: int) -> tuple[int, int, int] | None:
    """The start, size and device of the allocation of `cuMemAlloc` that holds `address`."""
    asked = [getattr(constants, f"CU_POINTER_ATTRIBUTE_{name}") for name in _QUESTIONS]
    is_plain, start, size, ordinal = ledger.run(driver.cuPointerGetAttributes, asked, address)
    return (start, size, ordinal) if is_plain else None


def require_range(ledger: Ledger, address: int, nbytes: int) -> None:
    """Check a range in `cuMemAlloc`'s memory. Mapped memory may span allocations, so is trusted."""
    if not nbytes:
        return
    if not address or address + nbytes > 2**64:
        raise ValueError(f"there are no {nbytes} bytes at the address {address:#x}")
    if found := plain_allocation(ledger, address):
        start, size, ordinal = found
        if (room := start + size - address) < nbytes:
            raise ValueError(f"the allocation ends {room} bytes after {address:#x}, not {nbytes}")
        ledger.require_reachable(ledger_of(ordinal))
