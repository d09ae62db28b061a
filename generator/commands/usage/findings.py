"""What reading a program finds, as plain data."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, field

from .providers import Provider


@dataclass(frozen=True, order=True)
class Place:
    file: str
    line: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


@dataclass(frozen=True)
class Use:
    """A name of some bindings, as the code spells it."""

    provider: Provider
    name: str
    place: Place
    is_import: bool = False
    is_optional: bool = False  # the code goes on without it where a library lacks it


@dataclass(frozen=True, order=True)
class Gap:
    """Somewhere that the code may use more than can be seen."""

    place: Place
    reason: str


@dataclass
class Usage:
    uses: list[Use] = field(default_factory=list)
    gaps: list[Gap] = field(default_factory=list)
    # The names of `cuda_ctypes` itself, such as `Device`.
    objects: dict[str, list[Place]] = field(default_factory=dict)
    # Where the code names the struct fields that the caller asked about.
    fields: dict[str, list[Place]] = field(default_factory=dict)


def gaps_as_json(gaps: Iterable[Gap]) -> list[dict[str, object]]:
    return [{**asdict(gap.place), "reason": gap.reason} for gap in sorted(set(gaps))]


def gaps_as_text(gaps: Iterable[Gap], *, verbose: bool) -> list[str]:
    lines = [f"  {gap.place}: {gap.reason}" for gap in sorted(set(gaps))]
    if not lines:
        return []
    if verbose:
        return ["", "Not followed, so check these yourself", *lines]
    return ["", f"Not followed: {len(lines)} place{'s' * (len(lines) > 1)}; --verbose lists them"]
