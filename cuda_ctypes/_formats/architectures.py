"""NVIDIA's rules on which code runs on which GPU, and from which driver.

They are those of ptxas and nvlink, which the tests ask.
"""

from __future__ import annotations

_RENAMED = {101: 110}  # by CUDA 13
_ALWAYS_APART = (53, 62, 72)  # Tegra's GPUs share machine code with no other
_APART_AT_FIRST, _JOINED_IN = (87, 88), (13, 2)


def split(arch: str) -> tuple[int, str]:
    """(90, "a") for "sm_90a"."""
    if not isinstance(arch, str):
        raise TypeError(f"an architecture is a str such as 'sm_90', not {type(arch).__name__}")
    name = arch.removeprefix("sm_").removeprefix("compute_")
    digits = name[:-1] if name.endswith(("a", "f")) else name
    if not (digits.isascii() and digits.isdigit() and len(digits) <= 10):
        raise ValueError(f"{arch!r} is not an architecture; write it like 'sm_90'")
    return int(digits), name[len(digits) :]


def obstacle(kind: str, arch: str, gpu: str) -> str | None:
    """Why code of this kind for `arch` does not run on `gpu`. None if it does."""
    (number, suffix), target = split(arch), split(gpu)[0]
    if kind == "ltoir":
        return f"LTO IR for {arch} runs only after a linker has compiled it"
    if kind not in ("ptx", "cubin"):
        return f"an image of the kind {kind!r}, for {arch}, cannot be judged"
    made_for, runs_on = _RENAMED.get(number, number), _RENAMED.get(target, target)
    if made_for == runs_on:
        return None
    code = f"{'PTX' if kind == 'ptx' else 'machine code'} for {arch}"
    if suffix == "a" or (kind == "cubin" and number in _ALWAYS_APART):
        return f"{code} runs only on sm_{number}"
    if kind == "ptx" and not suffix:
        return None if target > number else f"{code} needs sm_{number} or later"
    if made_for // 10 != runs_on // 10 or runs_on < made_for:
        return f"{code} runs only on sm_{number} and later sm_{made_for // 10}x"
    if kind == "cubin" and target in _ALWAYS_APART:
        return f"{code} does not run on Tegra's sm_{target}"
    return None


def release_of_isa(major: int, minor: int) -> tuple[int, int] | None:
    """The CUDA release that brought a version of PTX, from 5.0 to 9.x."""
    if major == 5:
        return 8, 0
    if major == 6:
        return 9 + minor // 3, minor % 3
    if 7 <= major <= 9:
        return major + 4, minor + (major == 8 and minor >= 6)  # CUDA 12.6 brought no new ISA
    return None


def release_of_cubin(arch: str, abi: int, gpu: str) -> tuple[int, int] | None:
    """The oldest driver that runs a cubin on `gpu`, where that can be told from its header."""
    number, target = split(arch)[0], split(gpu)[0]
    if number != target and (number in _APART_AT_FIRST or target in _APART_AT_FIRST):
        return _JOINED_IN
    # CUDA 12 writes this ABI only from sm_100 on.
    return (13, 0) if abi >= 8 and number < 100 else None
