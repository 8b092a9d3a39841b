"""Differences between two sequences, in time that grows in proportion to their length.

RapidFuzz finds a longest common subsequence. That is quadratic, though quick, so long sequences are
given to it a piece at a time, cut at items that occur once in each, as in patience diff.
"""

import bisect
import difflib
import itertools
import math
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence

_SHORT = 200  # items that difflib matches in less time than RapidFuzz takes to load
_PIECE = 8192  # the most items of either sequence in one piece


class Matcher(difflib.SequenceMatcher[Hashable]):
    """A `SequenceMatcher` for sequences of any length."""

    def __init__(self, old: Sequence[Hashable], new: Sequence[Hashable]) -> None:
        super().__init__(None, old, new, autojunk=False)
        self._old, self._new = old, new

    def get_matching_blocks(self) -> list[difflib.Match]:
        if max(len(self._old), len(self._new)) <= _SHORT:
            return super().get_matching_blocks()
        from rapidfuzz.distance import Indel

        numbers: dict[Hashable, int] = {}
        old = [numbers.setdefault(item, len(numbers)) for item in self._old]
        new = [numbers.setdefault(item, len(numbers)) for item in self._new]
        blocks: list[difflib.Match] = []
        for (i, j), (old_end, new_end) in itertools.pairwise(_cuts(old, new)):
            for found in Indel.editops(old[i:old_end], new[j:new_end]).as_matching_blocks()[:-1]:
                a, b, size = i + found.a, j + found.b, found.size
                if blocks and a - blocks[-1].a == b - blocks[-1].b == blocks[-1].size:
                    a, b, earlier = blocks.pop()
                    size += earlier
                blocks.append(difflib.Match(a, b, size))
        return [*blocks, difflib.Match(len(old), len(new), 0)]


def _cuts(old: list[int], new: list[int]) -> Iterator[tuple[int, int]]:
    """Positions in both sequences, in order, at most a piece apart."""
    yield (i := 0), (j := 0)
    for a, b in [*_anchors(old, new), (len(old), len(new))]:
        if max(a - i, b - j) >= _PIECE // 2 or a == len(old):
            parts = math.ceil(max(a - i, b - j) / _PIECE)
            for part in range(1, parts + 1):
                yield i + (a - i) * part // parts, j + (b - j) * part // parts
            i, j = a, b


def _anchors(old: list[int], new: list[int]) -> list[tuple[int, int]]:
    """The most items that occur once in each sequence and keep their order, as positions."""
    in_old, in_new = Counter(old), Counter(new)
    places = {item: j for j, item in enumerate(new) if in_old[item] == in_new[item] == 1}
    ends: list[int] = []
    ranked = []
    for i, item in enumerate(old):
        if (j := places.get(item)) is not None:
            rank = bisect.bisect(ends, j)
            ends[rank : rank + 1] = [j]
            ranked.append((rank, i, j))
    chain: list[tuple[int, int]] = []
    for rank, i, j in reversed(ranked):
        if rank == len(ends) - 1 - len(chain):
            chain.append((i, j))
    return chain[::-1]


def unified(old: Sequence[str], new: Sequence[str], old_name: str, new_name: str) -> Iterator[str]:
    """The lines of a unified diff, without line ends. There are none if nothing differs."""
    for number, hunk in enumerate(Matcher(old, new).get_grouped_opcodes()):
        if not number:
            yield f"--- {old_name}"
            yield f"+++ {new_name}"
        yield f"@@ -{_span(hunk[0][1], hunk[-1][2])} +{_span(hunk[0][3], hunk[-1][4])} @@"
        for tag, old_start, old_end, new_start, new_end in hunk:
            if tag == "equal":
                yield from (f" {line}" for line in old[old_start:old_end])
            else:
                yield from (f"-{line}" for line in old[old_start:old_end])
                yield from (f"+{line}" for line in new[new_start:new_end])


def _span(start: int, end: int) -> str:
    if end - start == 1:
        return str(end)
    return f"{start + 1 if end > start else start},{end - start}"
