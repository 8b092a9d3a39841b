"""Which executable code a change adds and deletes, and which of that never ran.

Code that only moved, in a file or between files, is neither added nor deleted.
"""

import hashlib
from collections import defaultdict, deque
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping
from dataclasses import dataclass
from difflib import SequenceMatcher

from .sites import Site, sites_of

Sources = Mapping[str, str | bytes | list[Site]]
"""By path, the text of each file, or its sites."""

_SHOWN = 80  # characters of a line
# Ways to find where a statement went, the surest first.
_LIKENESSES: tuple[Callable[[Site], Hashable], ...] = (
    lambda site: (site.scope, site.guards, site.text),
    lambda site: (site.guards, site.text),
    lambda site: (site.scope, site.guards[-1:], site.text),
    lambda site: (site.guards[-1:], site.text),
    lambda site: (site.scope, site.text),
    lambda site: site.text,
)


@dataclass(frozen=True)
class Unreached:
    """A changed or deleted line that never ran. A deleted one has its number in the old file."""

    id: str
    """Follows the code and its conditions, so it stays the same when lines shift."""
    path: str
    line: int
    text: str
    deleted: bool

    def is_accepted(self, ids: Collection[str]) -> bool:
        return self.id in ids or f"{self.path}:{self.line}" in ids

    def __str__(self) -> str:
        return f"{self.path}:{self.line}{' (deleted)' if self.deleted else ''} `{self.text}`"


class Change:
    """Two versions of some Python files, each by path. Raises `SyntaxError` as `ast` does."""

    def __init__(self, before: Sources, after: Sources) -> None:
        old, new = _without_common(_sites(before), _sites(after))
        self.marks_before = frozenset(site.mark for site in old)
        """The marks of all that was deleted or moved."""
        self.marks_after = frozenset(site.mark for site in new)
        """The marks of all that was added or moved."""
        self._moved: list[tuple[Site, Site]] = []
        for likeness in _LIKENESSES:
            old, new = self._match(old, new, likeness)
        self.deleted, self.added = tuple(old), tuple(new)

    def unreached(self, ran_before: Collection[str], ran_after: Collection[str]) -> list[Unreached]:
        """Given the marks that each version's tracer recorded. New lines come first."""
        added = [site for site in self.added if site.required and site.mark not in ran_after]
        rewritten = {(site.path, site.scope) for site in self.deleted if site.required}
        for old, new in self._moved:
            # Code that used to run, and now waits behind another condition, is new there,
            # unless the whole of the old function was kept as a fallback.
            is_fallback = (old.path, old.scope) not in rewritten and {*old.guards} <= {*new.guards}
            is_shut_off = old.mark in ran_before and new.mark not in ran_after
            if new.required and is_shut_off and old.guards != new.guards and not is_fallback:
                added.append(new)
        replaced = {(site.path, site.scope, site.guards) for site in added}
        deleted = [
            site
            for site in self.deleted
            if site.required
            and site.mark not in ran_before
            and (site.path, site.scope, site.guards) not in replaced
        ]
        return [*_lines(added, deleted=False), *_lines(deleted, deleted=True)]

    def _match(
        self, old: list[Site], new: list[Site], likeness: Callable[[Site], Hashable]
    ) -> tuple[list[Site], list[Site]]:
        """Pair the sites that are alike, and return the rest of each side."""
        waiting: dict[Hashable, deque[Site]] = defaultdict(deque)
        for site in old:
            waiting[likeness(site)].append(site)
        unmatched = []
        for site in new:
            if alike := waiting[likeness(site)]:
                self._moved.append((alike.popleft(), site))
            else:
                unmatched.append(site)
        left = {site for sites in waiting.values() for site in sites}
        return [site for site in old if site in left], unmatched


def _sites(sources: Sources) -> dict[tuple[str, str], list[Site]]:
    """By path and scope."""
    found = defaultdict(list)
    for path, source in sorted(sources.items()):
        for site in source if isinstance(source, list) else sites_of(source, path):
            found[path, site.scope].append(site)
    return found


def _without_common(
    before: Mapping[tuple[str, str], list[Site]], after: Mapping[tuple[str, str], list[Site]]
) -> tuple[list[Site], list[Site]]:
    """All but the sites that kept their scope, their conditions and their order."""
    old: list[Site] = []
    new: list[Site] = []
    for scope in {**before, **after}:
        ours, theirs = before.get(scope, []), after.get(scope, [])
        first, second = ([(site.guards, site.text) for site in side] for side in (ours, theirs))
        if first != second:
            for tag, start, end, low, high in SequenceMatcher(None, first, second).get_opcodes():
                if tag != "equal":
                    old += ours[start:end]
                    new += theirs[low:high]
    return old, new


def _lines(sites: Iterable[Site], deleted: bool) -> list[Unreached]:
    """One entry a line, for its first site."""
    lines: dict[tuple[str, int], Unreached] = {}
    for site in sites:
        identity = ascii((site.path, site.scope, site.guards, site.text, deleted))
        name = "line-" + hashlib.sha256(identity.encode()).hexdigest()[:8]
        text = site.text if len(site.text) <= _SHOWN else site.text[: _SHOWN - 1] + "…"
        entry = Unreached(name, site.path, site.line, text, deleted)
        lines.setdefault((site.path, site.line), entry)
    return [lines[place] for place in sorted(lines)]
