"""Both ways: where each block went, and where each derived sentence came from."""

import itertools
import re
from dataclasses import dataclass, field

from heldapart.harnesses.audit.coverage.evidence import (
    Block,
    Derived,
    Evidence,
    Located,
    Spot,
    Unit,
)
from heldapart.harnesses.audit.coverage.matching import (
    Haystack,
    Near,
    Neighbours,
    clauses,
    content,
    denials,
    figures,
    sentences,
    tokens,
)
from heldapart.harnesses.audit.coverage.turns import labelled, statements, turns, unstamped
from heldapart.harnesses.audit.coverage.workspace import ids_of
from heldapart.harnesses.audit.findings import Finding
from heldapart.harnesses.audit.meta.markdown import Passage

SUPPORTED = 0.5
"""The share of a sentence's words that one block must have to be its source."""
RESTATED = 0.6
"""The likeness from which a changed figure or denial is a changed statement."""
RELATED = 0.3

_LEAST_CLAIM, _LEAST_QUOTE, _MOST_HOLDERS = 3, 3, 20
_ALERT = re.compile(r"\[![A-Za-z]+\]")
_ATTRIBUTION = re.compile(r"\n(?:—|--)[^\n]{1,80}\Z")
_QUOTATION = re.compile(
    r'"([^"]{1,2000})"|“([^“”]{1,2000})”|「([^「」]{1,2000})」|«([^«»]{1,2000})»'
)
_ELLIPSIS = re.compile(r"\[?(?:\.\.\.|…+)\]?")
_DISPOSAL = re.compile(
    r"\b(?:source|original|transcript)s?\b[^.\n]{0,30}\b(?:(?:can|may) (?:now |safely )*be "
    r"(?:safely )?(?:deleted|discarded|removed|disposed)|is (?:now )?(?:disposable|superseded))"
    r"|safe to (?:delete|discard) the (?:source|original)"
    r"|(?:源|原文|原始)[^。\n不]{0,10}可以?(?:安全)?(?:删除|丢弃)",
    re.IGNORECASE,
)


@dataclass
class Placed:
    """A row of the coverage matrix."""

    block: Block
    kept_in: set[str] = field(default_factory=set)
    """The documents that hold some of its own words."""
    echoed_in: set[str] = field(default_factory=set)
    """Those that cite it or restate it."""
    lost: list[str] = field(default_factory=list)
    is_altered: bool = False
    status: str = ""


class Trace:
    def __init__(self, evidence: Evidence) -> None:
        self.evidence = evidence
        self.placed = {block.id: Placed(block) for block in evidence.blocks}
        self.findings: list[Finding] = []
        self.units: list[Unit] = list(evidence.units)
        """In plain documents, each passage is a unit."""
        self.block_ids = ids_of(evidence.blocks if evidence.is_workspace else [])
        self.unit_ids = ids_of(evidence.units)
        self._blocks_of = {unit.id: unit.blocks for unit in evidence.units}
        texts = [(block.id, self._bare(block.text)) for block in evidence.blocks]
        self.source, self._neighbours = Haystack(texts, joined=True), Neighbours(texts)
        self._figures = {figure for _, text in texts for figure in figures(text)}
        said = [labelled(turn) for _, text in texts for turn in turns(text)]
        self._speakers, self._said = {label for label, _ in said if label}, Haystack(said)

        for unit in evidence.units:
            for sentence in sentences(self._bare(unit.quote)):
                self._sentence(sentence, unit, [*unit.blocks], is_quotation=True)
        for document in evidence.derived:
            for passage in document.passages:
                self._passage(document, passage)
        layers = {d.path: [self._bare(p.text) for p in d.layer] for d in evidence.derived}
        self._layers = Haystack((path, " ".join(parts)) for path, parts in layers.items())
        self._clauses = {
            path: {c for part in parts for s in statements(part) for c in clauses(s)}
            for path, parts in layers.items()
        }
        for name, text in texts:
            self._place(self.placed[name], text)

    def is_in_source(self, text: str) -> bool:
        return all(
            self.source.holds(labelled(s)[1])
            for s in statements(self._bare(text))
            if not self.source.holds(s)
        )

    def _bare(self, text: str) -> str:
        return self.unit_ids.removed(self.block_ids.removed(unstamped(text)))

    def _place(self, placed: Placed, text: str) -> None:
        for sentence in statements(text):
            if found := self._keepers(sentence):
                placed.kept_in |= found
            else:
                placed.lost.append(sentence)

    def _keepers(self, sentence: str) -> set[str]:
        """A short answer such as "No." turns up anywhere by chance, so it must stand alone."""
        label, rest = labelled(sentence)
        is_short = len(tokens(rest)) < _LEAST_QUOTE and (label or rest.endswith((*".!?。！？",)))
        found: set[str] = set()
        for way in {sentence, rest}:
            holders = self._layers.holders(way)
            if is_short and way == rest:
                holders = (
                    path for path, own in self._clauses.items() if own >= clauses(rest) > set()
                )
            found.update(itertools.islice(holders, _MOST_HOLDERS))
        return found

    def _passage(self, document: Derived, passage: Passage) -> None:
        at, text = Spot(document.path, passage.line), self._bare(passage.text)
        about = "\n".join([*passage.headings, passage.text])
        units = self.unit_ids.cited(about)
        cited = [*self.block_ids.cited(about), *(b for u in units for b in self._blocks_of[u])]
        cited = [name for name in dict.fromkeys(cited) if name in self.placed]
        for name in (*self.block_ids.unknown(passage.text), *self.unit_ids.unknown(passage.text)):
            if not self.source.holds(name):
                self._found("citation-dangling", at, id=name)
                text = text.replace(name, " ")
        if passage.kind == "heading":
            return
        if (claim := _DISPOSAL.search(text)) and not self.source.holds(claim[0]):
            self._found("disposal-claimed", at, id="source-disposal", quote=claim[0])
        traced: list[str] = []
        is_quoted = passage.quoted and not _ALERT.match(text)
        if is_quoted:
            text = _ATTRIBUTION.sub("", text)
        if not is_quoted and passage.kind != "code" and not self.source.holds(text):
            for quotation in _QUOTATION.finditer(text):
                if len(tokens(quotation[0])) >= _LEAST_QUOTE:
                    for sentence in sentences(quotation[0][1:-1]):
                        traced += self._sentence(sentence, at, cited, is_quotation=True)
                    text = text.replace(quotation[0], " ")
        for sentence in statements(text):
            traced += self._sentence(sentence, at, cited, is_quoted)
        for name in (*cited, *traced):
            self.placed[name].echoed_in.add(document.path)
        if not self.evidence.is_workspace:
            name = f"U{len(self.units) + 1:03}"
            self.units.append(Unit(name, at.path, at.line, [*dict.fromkeys(traced)], passage.text))

    def _sentence(self, text: str, at: Located, cited: list[str], is_quotation: bool) -> list[str]:
        """The blocks that it comes from."""
        label, rest = labelled(text)
        if label and not self.source.holds(text):
            said_by = set(self._said.holders(rest)) if label in self._speakers else {""}
            if said_by & {label, ""}:
                text = rest
            elif said_by:  # the words are there, under another label
                block = self.placed[next(self.source.holders(rest))].block
                self.placed[block.id].is_altered = True
                self._found("quote-altered", at, id=block.id, quote=text, source=block.text)
                return [block.id]
        pieces = [piece for piece in _ELLIPSIS.split(text) if tokens(piece)]
        holders = [next(self.source.holders(piece), None) for piece in pieces]
        if None not in holders:
            return [name for name in holders if name]
        near = self._neighbours.of(text)
        if original := self._misquoted(text, near, cited, is_quotation):
            self.placed[original.block].is_altered = True
            self._found(
                "quote-altered", at, id=original.block, quote=text, source=original.sentence
            )
            return [original.block]
        if self.evidence.is_workspace:
            has_source = bool(cited)
        else:
            has_source = any(one.support >= SUPPORTED for one in near)
        is_claim = len(content(text)) >= _LEAST_CLAIM
        if is_claim and (not has_source or figures(text) - self._figures):
            self._found("claim-unsourced", at, quote=text)
        related = [one.block for one in near if one.likeness >= RELATED or one.support >= SUPPORTED]
        return related if is_claim else []

    def _misquoted(
        self, text: str, near: list[Near], cited: list[str], is_quotation: bool
    ) -> Near | None:
        best = near[0] if near else None
        if best and is_quotation and best.support >= SUPPORTED:
            return best
        if best and best.likeness >= RESTATED:
            whole = self.placed[best.block].block.text
            if figures(text) - figures(whole) or bool(denials(text)) != bool(
                denials(best.sentence)
            ):
                return best
        known = [name for name in cited if name in self.placed]
        if is_quotation and known:
            return Near(known[0], self.placed[known[0]].block.text, 0, 0)
        return None

    def _found(self, rule: str, at: Located, **values: str) -> None:
        self.findings.append(self.evidence.finding(rule, at, **values))
