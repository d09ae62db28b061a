"""A module's kernels or variables as a mapping."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class ByName(Mapping[str, "Any"]):
    """`unlisted` says why the names cannot be listed, if they cannot."""

    def __init__(
        self, find: Callable[[str], Any], names: Callable[[], Collection[str]], unlisted: str | None
    ) -> None:
        self._find, self._names, self._unlisted = find, names, unlisted

    def __getitem__(self, name: str) -> Any:
        return self._find(name)

    def __contains__(self, name: object) -> bool:
        return isinstance(name, str) and (name in self._names() or super().__contains__(name))

    def __iter__(self) -> Iterator[str]:
        return iter(self._listed())

    def __len__(self) -> int:
        return len(self._listed())

    def __repr__(self) -> str:
        return f"<by name: {self._unlisted or ', '.join(self)}>"

    def _listed(self) -> Collection[str]:
        if self._unlisted:  # an empty list would be a wrong answer
            raise ModuleNotFoundError(f"no names can be listed: {self._unlisted}")
        return self._names()
