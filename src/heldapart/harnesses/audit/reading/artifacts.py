"""The things that have versions: which ones the documents show, and which one a mention is of."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

from heldapart.harnesses.audit.reading.documents import Document
from heldapart.harnesses.audit.reading.markdown import unmarked
from heldapart.harnesses.audit.reading.versions import (
    HISTORY,
    PLAIN,
    Mention,
    Number,
    covers,
    in_name,
    is_dated,
    number,
    shown,
    stated,
    words_of,
)

_RECORD = re.compile(r"(?:[A-Za-z]+[-_])?\d{3,4}[-_]")
"""`adr-063-zod-v4.md` is about another's version."""
_PUBLISHED = (".md", ".markdown", ".mdx", ".json", ".yaml", ".yml", ".txt", ".html", ".tex")
_ENTRY = re.compile(r"[\s|#*_`\[>+-]*(?:[Vv]ersion )?([vV]?\d+(?:\.\d+)+)")
_LONGEST_TITLE = 6  # words


@dataclass(frozen=True)
class Artifact:
    name: str
    names: tuple[tuple[str, ...], ...]
    """The phrases that prose may call it by, as words."""
    versions: frozenset[Number]
    current: Number = ()
    home: Document | None = None
    """The file that shows the newest version, when the documents are the only source."""
    aliases: tuple[tuple[str, ...], ...] = ()

    @classmethod
    def named(
        cls,
        name: str,
        aliases: Iterable[str],
        versions: Iterable[str],
        current: str,
        home: Document | None = None,
    ) -> "Artifact":
        words = words_of(name)
        parts = [words, words[:-1], words[-1:]] if len(words) > 1 else [words]
        others = tuple(map(words_of, aliases))
        names = [p for p in (*parts, *others) if not PLAIN.issuperset(p)]
        known = frozenset(filter(None, map(number, versions)))
        return cls(name, tuple(names), known, number(current), home, others)

    def has(self, version: Number) -> bool:
        return any(covers(version, known) for known in self.versions)

    def has_major(self, version: Number) -> bool:
        return self.has(version[:1])


def artifacts_in(documents: Iterable[Document]) -> list[Artifact]:
    """From the names of files and folders, and from pages that give their own history."""
    found: dict[str, dict[Number, Document]] = {}
    for document in documents:
        # A chronicle is named after the version that it tells of, and code after an interface's.
        if is_dated(document) or not document.name.lower().endswith(_PUBLISHED):
            continue
        if _RECORD.match(document.name):
            continue
        named = [
            (name[0] or parent, name[1])
            for parent, part in pairwise([document.target, *document.path.split("/")])
            if (name := in_name(part))
        ]
        if in_name(document.name):
            named += [
                (named[-1][0], version) for version in (stated(document), *_history(document))
            ]
        elif document.is_markdown and stated(document) and (history := _history(document)):
            title = unmarked(document.layout.headings[0].text)
            if len(words_of(title)) <= _LONGEST_TITLE:
                named += [(title, version) for version in (stated(document), *history)]
        for title, version in named:
            if any(version) and not PLAIN.issuperset(words_of(title)):
                found.setdefault("_".join(words_of(title)), {}).setdefault(version, document)
    return [
        Artifact.named(name, (), map(shown, versions), shown(newest), versions[newest])
        for name, versions in sorted(found.items())
        for newest in [max(versions)]
        if len(versions) > 1 or len(newest) > 1  # a lone `v5` says nothing of 5.1 or 5.2
    ]


def _history(page: Document) -> list[Number]:
    """The versions, up to its own, that start the entries under a heading such as History."""
    if not page.is_markdown or not any(HISTORY.search(h.text) for h in page.layout.headings):
        return []
    entries = (
        number(found[1])
        for n, line in enumerate(page.prose.split("\n"), 1)
        if (found := _ENTRY.match(line))
        and HISTORY.search(" ".join(page.layout.heading_over(n).trail))
    )
    own = stated(page)
    return [version for version in entries if not own or version <= own]


class Index:
    """Finds the artifacts that the text ties a version to."""

    def __init__(self, artifacts: Sequence[Artifact]) -> None:
        self._named: dict[tuple[str, ...], list[Artifact]] = {}
        for artifact in artifacts:
            for name in dict.fromkeys(artifact.names):
                self._named.setdefault(name, []).append(artifact)
        self._sizes = sorted({len(name) for name in self._named}, reverse=True)

    def tied_to(self, mention: Mention) -> list[Artifact]:
        """By the name before it, with only words such as "is now at" in between."""
        words = mention.before
        for end in range(len(words), 0, -1):
            if found := self._ending(words[:end], mention.version):
                return found
            if words[end - 1] not in PLAIN:
                break
        return []

    def under_heading(self, mention: Mention) -> list[Artifact]:
        """By the last name in the headings above it."""
        ends = range(len(mention.heading), 0, -1)
        return next(
            filter(None, (self._ending(mention.heading[:n], mention.version) for n in ends)), []
        )

    def _ending(self, words: tuple[str, ...], version: Number) -> list[Artifact]:
        for size in self._sizes:
            name, lead = words[-size:], words[-size - 1 : -size]
            found = self._named.get(name, [])
            if whole := [a for a in found if name in (words_of(a.name), *a.aliases)]:
                return whole
            # Part of a name will do, unless it ends another thing's: "Privacy Architecture".
            if found and PLAIN.issuperset(lead):
                return [a for a in found if a.has_major(version)] or (
                    found if len(name) > 1 else []
                )
        return []
