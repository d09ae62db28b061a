"""`#pragma pack`, as gcc obeys it."""

import re
from contextlib import suppress

from ..errors import Inexpressible
from .expressions import integer_literal
from .tokens import is_identifier


class Packing:
    """The packing in force. A malformed pragma is ignored, as gcc ignores it after a warning."""

    def __init__(self) -> None:
        self.limit = 0  # the most to which a field is aligned, or 0 for no limit
        self._saved: list[tuple[str, int]] = []  # each `push`: its name, and the limit before it

    def obey(self, pragma: str) -> None:
        match = re.match(r"\s*pack\s*\((.*?)\)", pragma)
        if not match:
            return
        action, *arguments = [word.strip() for word in match[1].split(",")]
        names = [word for word in arguments if is_identifier(word)]
        limits = [_limit(word) for word in arguments if word not in names]
        if action == "push" and len(names) <= 1 and len(limits) <= 1 and None not in limits:
            self._saved.append(("".join(names), self.limit))
            self.limit = (limits[0] or 0) if limits else self.limit
        elif action == "pop" and len(names) <= 1 and not limits and self._saved:
            named = [i for i, (name, _) in enumerate(self._saved) if name in names]
            index = named[-1] if named else len(self._saved) - 1
            self.limit, self._saved = self._saved[index][1], self._saved[:index]
        elif not arguments and (limit := _limit(action or "0")) is not None:
            self.limit = limit


def _limit(text: str) -> int | None:
    with suppress(Inexpressible):
        if (number := integer_literal(text)[0]) in (0, 1, 2, 4, 8, 16):
            return number
    return None
