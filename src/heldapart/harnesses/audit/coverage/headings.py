"""Whether a block that kept its words also kept the headings and column names that explain them.

"Use the north pier" means one thing under "Open" and another under "Unsafe". A derived document
may add headings of its own, so only the source's are followed.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import islice

from heldapart.harnesses.audit.coverage.evidence import Block, Evidence, Spot
from heldapart.harnesses.audit.coverage.matching import Haystack, sentences, tokens
from heldapart.harnesses.audit.findings import Finding
from heldapart.harnesses.audit.meta.markdown import Passage

_MOST_COPIES = 50


def heading_findings(evidence: Evidence) -> Iterator[Finding]:
    blocks = evidence.original or evidence.blocks
    passages = [(d.path, p) for d in evidence.derived for p in d.layer if p.kind != "heading"]
    holding = Haystack((str(n), passage.text) for n, (_, passage) in enumerate(passages))
    said = Haystack((d.path, _all_words(p)) for d in evidence.derived for p in d.passages)
    sections = _sections(blocks)
    names = {_key(heading) for headings in sections.values() for heading in headings}
    reported: set[tuple[str, str]] = set()
    for block in blocks:
        longest = max(sentences(block.text), key=len, default="")
        copies = [passages[int(n)] for n in islice(holding.holders(longest), _MOST_COPIES)]
        moves = [_moved(block, sections[block], names, passage) for _, passage in copies]
        if copies and (move := moves[0]) and all(moves):
            (path, passage), (was, now) = copies[0], move
            at = Spot(path, passage.line)
            yield evidence.finding("heading-changed", at, quote=block.text, source=was, name=now)
        elif copies and not evidence.is_workspace:  # a workspace files blocks under new topics
            for label in [*sections[block], *(column for column, cell in block.cells if cell)]:
                if (
                    tokens(label)
                    and not said.holds(_key(label))
                    and (block.path, label) not in reported
                ):
                    reported.add((block.path, label))
                    yield evidence.finding("heading-lost", block, name=label, quote=block.text)


def _sections(blocks: Sequence[Block]) -> dict[Block, tuple[str, ...]]:
    """Each block's headings, less a title that stands over its whole file."""
    tops: dict[str, set[tuple[str, ...]]] = {}
    for block in blocks:
        tops.setdefault(block.path, set()).add(block.headings[:1])
    return {b: b.headings[1:] if len(tops[b.path]) == 1 else b.headings for b in blocks}


def _moved(
    block: Block, own: Sequence[str], names: set[str], copy: Passage
) -> tuple[str, str] | None:
    """The heading or column that it had, and the source's other one that it has now."""
    columns = {_key(column) for column, _ in block.cells}
    for (was, cell), (now, copied) in zip(block.cells, copy.cells, strict=False):
        is_swapped = _key(was) != _key(now) and _key(now) in columns and cell == copied
        if is_swapped and (was, cell) not in copy.cells:  # equal cells may change places
            return was, now
    has, had = {_key(h) for h in copy.headings}, {_key(h) for h in block.headings}
    lost = [heading for heading in own if _key(heading) not in has]
    gained = [
        heading for heading in copy.headings if (key := _key(heading)) in names and key not in had
    ]
    return (lost[-1], gained[-1]) if lost and gained else None


def _all_words(passage: Passage) -> str:
    return " ".join([passage.text, *(column for column, _ in passage.cells)])


def _key(label: str) -> str:
    """Sections may be numbered anew."""
    words = tokens(label)
    return " ".join(words[1:] if re.match(r"\d+[.)]\S* +\S", label) else words)
