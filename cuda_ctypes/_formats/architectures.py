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


# scripts/regenerate copies the code above into `ptx`, whose queries must not import cuda_ctypes.
# The rules below are those of ptxas and nvlink, against which they are tested.

_RENAMED = {101: 110}  # CUDA 13 renamed sm_101 to sm_110
_ALWAYS_APART = (53, 62, 72)  # these Tegra GPUs share machine code with no other
_APART_AT_FIRST, _JOINED_IN = (87, 88), (13, 2)  # these share it with sm_8x only from CUDA 13.2
# The targets that each version of PTX added. The last key is the newest version that we know.
_NEW_TARGETS = {
    (1, 0): "10 11", (1, 2): "12 13", (2, 0): "20 21", (3, 0): "30", (3, 1): "35", (4, 0): "32 50",
    (4, 1): "37 52", (4, 2): "53", (5, 0): "60 61 62", (5, 1): "70", (6, 1): "72", (6, 2): "82",
    (6, 3): "75", (7, 0): "80", (7, 1): "86", (7, 4): "87", (7, 8): "89 90", (8, 0): "90a",
    (8, 6): "100 100a 101 101a", (8, 7): "120 120a",
    (8, 8): "100f 101f 103 103a 103f 120f 121 121a 121f", (9, 0): "88 110 110a 110f",
    (9, 4): "107 107a 107f", (9, 5): "",
}  # fmt: skip


def header_fault(isa: tuple[int, int], arch: str) -> str | None:
    """Why no driver takes PTX with this `.version` and `.target`. None if one may."""
    code = "PTX ISA {}.{}".format(*isa)
    if isa > max(_NEW_TARGETS):
        return None
    if isa[0] < 9 and isa[1] >= len(_RELEASES.get(isa[0], [])):
        return f"{code} does not exist"
    for first, targets in _NEW_TARGETS.items():
        if arch.removeprefix("sm_") in targets.split():
            needed = "{}.{}".format(*first)
            return f"{code} is too old for {arch}, which needs {needed}" if isa < first else None
    return f"{code} has no target {arch}"


def obstacle(kind: str, arch: str, gpu: str) -> str | None:
    """Why code of this kind for `arch` does not run on `gpu`. None if it does."""
    target = split(gpu)[0]
    if kind == "ltoir":
        return f"LTO IR for {arch} runs only after a linker has compiled it"
    if kind not in ("ptx", "cubin"):
        return f"an image of the kind {kind!r}, for {arch}, cannot be judged"
    number, suffix = split(arch)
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


def release_of_cubin(arch: str, abi: int, gpu: str) -> tuple[int, int] | None:
    """The oldest driver that runs a cubin on `gpu`, where that can be told from its header."""
    number, target = split(arch)[0], split(gpu)[0]
    if number != target and (number in _APART_AT_FIRST or target in _APART_AT_FIRST):
        return _JOINED_IN
    # CUDA 13 writes ELF ABI 8 for every GPU, and CUDA 12 only from sm_100 on.
    return (13, 0) if abi >= 8 and number < 100 else None
