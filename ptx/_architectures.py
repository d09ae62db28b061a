# Generated from cuda_ctypes/_formats/architectures.py by scripts/regenerate.
"""NVIDIA's names for architectures, and which code runs on which GPU and from which driver."""

from __future__ import annotations

# For each major version of PTX, the CUDA release that brought each of its minor versions.
_RELEASES = {
    1: [(1, 0), (1, 1), (2, 0), (2, 1), (2, 2), (2, 3)],
    2: [(3, 0), (3, 1), (3, 2), (4, 0)],
    3: [(4, 1), (5, 0), (5, 5)],
    4: [(6, 0), (6, 5), (7, 0), (7, 5)],
    5: [(8, 0), (9, 0)],
    6: [(9, 0), (9, 1), (9, 2), (10, 0), (10, 1), (10, 2)],
    7: [(11, minor) for minor in range(9)],
    8: [(12, minor) for minor in range(10) if minor != 6],
}


def release_of_isa(major: int, minor: int) -> tuple[int, int] | None:
    """The oldest CUDA release that has this PTX version or a later one. None from PTX 10.0 on."""
    if major >= 9:
        return (13, minor) if major == 9 else None
    releases = _RELEASES.get(major, [])
    return releases[minor] if minor < len(releases) else release_of_isa(major + 1, 0)


def split(arch: str) -> tuple[int, str]:
    """The number and the suffix of an architecture: (90, "a") for "sm_90a" or "compute_90a"."""
    if not isinstance(arch, str):
        raise TypeError(f"an architecture is a str such as 'sm_90', not {type(arch).__name__}")
    name = arch.removeprefix("sm_" if arch.startswith("sm_") else "compute_")
    digits = name[:-1] if name.endswith(("a", "f")) else name
    if not (digits.isascii() and digits.isdigit() and 2 <= len(digits) <= 4):
        raise ValueError(f"{arch!r} is not an architecture; write it like 'sm_90'")
    return int(digits), name[len(digits) :]
