"""Sets of small numbers that share their equal parts.

Liveness has a set for each instruction, and neighbours differ little. Plain sets would take memory
quadratic in a function's size. Here a set is a binary tree over bit masks, and equal subtrees are
stored once. So a change costs the tree's height, and equal sets are the same number.
"""

from __future__ import annotations

from collections.abc import Iterator

_LEAF_BITS = 8  # a leaf is a mask of 2**8 members


class SharedSets:
    """Sets of the numbers below `size`. A set is an int, and the empty one is 0.

    At height 0 that int is the mask. Above, it is the index of a pair of halves.
    """

    def __init__(self, size: int) -> None:
        self._height = (size >> _LEAF_BITS).bit_length()
        self._halves = [(0, 0)]
        self._indices = {(0, 0): 0}
        self._unions: dict[tuple[int, int, int], int] = {}

    def changed(self, members: int, number: int, is_member: bool) -> int:
        """The set with this number, or without it."""
        return self._changed(members, number, is_member, self._height)

    def union(self, first: int, second: int) -> int:
        return self._union(first, second, self._height)

    def between(self, members: int, start: int, stop: int) -> Iterator[int]:
        """The members from `start` and below `stop`, in order."""
        pending = [(members, 0, self._height)]
        while pending:
            members, lowest, height = pending.pop()
            span = 1 << _LEAF_BITS + height
            if not members or lowest >= stop or lowest + span <= start:
                continue
            if height:
                low, high = self._halves[members]
                pending += [(high, lowest + span // 2, height - 1), (low, lowest, height - 1)]
                continue
            members &= (1 << min(stop - lowest, span)) - (1 << max(start - lowest, 0))
            while members:
                yield lowest + (members & -members).bit_length() - 1
                members &= members - 1

    def _changed(self, members: int, number: int, is_member: bool, height: int) -> int:
        if not height:
            bit = 1 << number % (1 << _LEAF_BITS)
            return members | bit if is_member else members & ~bit
        low, high = self._halves[members]
        if number >> _LEAF_BITS + height - 1 & 1:
            return self._joined(low, self._changed(high, number, is_member, height - 1))
        return self._joined(self._changed(low, number, is_member, height - 1), high)

    def _union(self, first: int, second: int, height: int) -> int:
        if not (height and first and second) or first == second:
            return first | second
        key = first, second, height
        if key not in self._unions:
            (low, high), (other_low, other_high) = self._halves[first], self._halves[second]
            self._unions[key] = self._joined(
                self._union(low, other_low, height - 1), self._union(high, other_high, height - 1)
            )
        return self._unions[key]

    def _joined(self, low: int, high: int) -> int:
        halves = low, high
        index = self._indices.setdefault(halves, len(self._halves))
        if index == len(self._halves):
            self._halves.append(halves)
        return index
