"""Whether some files mend a critique. Pure: the gate and `verify` both ask here."""

import functools
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import TypeVar

from heldapart.harnesses.audit.board import Board, run_board
from heldapart.harnesses.audit.checks.catalogue import Checks
from heldapart.harnesses.audit.critiques.critique import Critique
from heldapart.harnesses.audit.critiques.evidence import located, squeezed
from heldapart.harnesses.audit.critiques.remedies import may_rename, named_files, successor
from heldapart.harnesses.audit.critiques.triage import concerning
from heldapart.harnesses.audit.findings import Finding, NotChecked, Place, where
from heldapart.harnesses.audit.patching.preservation import Faulty, damage, words
from heldapart.harnesses.audit.reading.documents import Document
from heldapart.harnesses.audit.registers import REGISTRY
from heldapart.harnesses.audit.suite import Suite

Files = Mapping[str, bytes]
"""By TARGET/PATH. A file that does not exist is empty."""
Placed = TypeVar("Placed", Finding, NotChecked)

MENDED = "the critique is mended"
PRESERVED = "the text around it is kept"

_UNCHANGED = "the passages that it quotes are unchanged"
_PARAGRAPH_END = re.compile(r"\n\s*\n")
_SENTENCE_END = re.compile(r"\n\s*\n|(?<=[.!?。])\s|\n(?=[ \t>]*[-*+|#\"])")
_PAUSES = re.compile(r"[\s,;:—*_`]")


class Judge:
    def __init__(
        self,
        suite: Suite,
        checks: Checks,
        critique: Critique,
        baseline: Files,
        *,
        was_found: bool = False,
        in_place: bool = False,
    ) -> None:
        """`was_found`: its checks found it when it was accepted.

        `in_place`: other work may have changed the files since, so only the text near the finding
        is compared.
        """
        self.checks, self.critique, self.baseline = checks, critique, baseline
        self.in_place = in_place
        # A rejection covers a place by its words, which a patch for something else may touch.
        self._suite = replace(suite, dismissed={})
        self._state = functools.lru_cache(maxsize=4)(self._look)
        self.before = self._scratch(baseline)
        board = run_board(self.before, checks)
        self._excused = {finding.fingerprint for finding, _ in board.waived}
        self.board, self.findings = board, concerning(critique, board)
        self.by_checks = bool(self.findings) or was_found

    @property
    def rules(self) -> list[str]:
        return [PRESERVED, *(f"{name} is no worse" for name in self.checks)]

    def faults(self, files: Files) -> int:
        """What its checks still find; if none sees it, 1 until a passage changes or a file that
        it asks for is there.
        """
        suite, board = self._state(tuple(sorted(files.items())))
        if self.by_checks:
            return sum(finding.count for finding in concerning(self.critique, board))
        wanted = [name for name in named_files(self.critique) if self.baseline.get(name) == b""]
        if any(files.get(name, b"").strip() for name in wanted):
            return 0
        standing = [
            text in (self._gist(now) for _, now in self._pieces(suite, name))
            for name, text in self._passages()
        ]
        return int(bool(standing or wanted) and all(standing))

    def broken(self, files: Files, rule: str) -> str:
        """How the files break a rule; empty if they keep it."""
        suite, board = self._state(tuple(sorted(files.items())))
        if rule == PRESERVED:
            return next(filter(None, (self._damage(suite, name) for name in self.baseline)), "")
        if rule == MENDED:
            return self._unmended(files, board)
        name = rule.removesuffix(" is no worse")
        known = Counter({f.fingerprint: f.count for f in self.board.findings})
        new = [f for f in board.findings if f.check == name and f.count > known[f.fingerprint]]
        # When one side of a clash gives way, its finding moves. That adds none.
        moved = {(f.check, f.key) for f in self.board.findings if f.related}
        is_more = board.faults[name] > self.board.faults[name]
        if new := [f for f in new if is_more or (f.check, f.key) not in moved]:
            return f"{name} got worse: {new[0].one_line}"
        seen = {(gap.check, gap.target, gap.path) for gap in self.board.not_checked}
        gaps = [
            gap
            for gap in board.not_checked
            if gap.check == name and not gap.idle and (name, gap.target, gap.path) not in seen
        ]
        if not gaps:
            return ""
        return f"{name} can no longer check {where(gaps[0].target, gaps[0].path)}: {gaps[0].reason}"

    def _unmended(self, files: Files, board: Board) -> str:
        if left := concerning(self.critique, board):
            return f"{left[0].check} still fails: {left[0].one_line}"
        for gap in board.not_checked:
            is_its_own = (
                f"{gap.target}/{gap.path}" in self.baseline
                or gap.target == REGISTRY
                or not gap.path
            )
            if gap.check in self.critique.resolves_with and is_its_own and not gap.idle:
                return f"{gap.check} could not check it: {gap.reason}"
        return _UNCHANGED if self.faults(files) else ""

    def _look(self, files: tuple[tuple[str, bytes], ...]) -> tuple[Suite, Board]:
        suite = self._scratch(dict(files))
        board = run_board(suite, self.checks)
        # Adding a waiver mends nothing.
        added = [f for f, _ in board.waived if f.fingerprint not in self._excused]
        # A fault in a renamed file is the same fault, not a new one and not a mended one.
        renamed = {
            (new.target, new.path): old.path
            for old in filter(None, map(self.before.by_name.get, self.baseline))
            if (new := self._renamed(suite, old))
        }

        def as_before(one: Placed) -> Placed:
            return replace(one, path=renamed.get((one.target, one.path), one.path))

        found, gaps = map(as_before, (*board.findings, *added)), map(as_before, board.not_checked)
        return suite, replace(board, findings=list(found), not_checked=list(gaps))

    def _scratch(self, files: Files) -> Suite:
        names = {*self.baseline, *files}
        return self._suite.with_files({name: files.get(name) or None for name in sorted(names)})

    def _passages(self) -> Iterator[tuple[str, str]]:
        """The gist of the text at each quotation."""
        for evidence in self.critique.evidence:
            span = located(self.before, evidence, anywhere=True)
            if span or not evidence.quote:
                lines = set(span or [evidence.line])
                pieces = self._pieces(self.before, evidence.name)
                there = [text for held, text in pieces if not lines.isdisjoint(held)]
                quoting = [text for text in there if squeezed(evidence.quote) in squeezed(text)]
                yield from ((evidence.name, self._gist(text)) for text in quoting or there)

    def _pieces(self, suite: Suite, name: str) -> Iterator[tuple[range, str]]:
        """Paragraphs, with their lines. In place, sentences: an edit nearby may be other work."""
        text = suite.by_name[name].text + "\n\n" if name in suite.by_name else ""
        start, line = 0, 1
        for end in (_SENTENCE_END if self.in_place else _PARAGRAPH_END).finditer(text):
            piece = text[start : end.start()]
            if piece.strip():
                yield range(line, line + piece.count("\n") + 1), piece
            start, line = end.end(), line + piece.count("\n") + end[0].count("\n")

    def _gist(self, text: str) -> str:
        """Punctuation and emphasis mend nothing but a matter of style."""
        is_style = self.critique.severity == "style"
        return " ".join(text.split()) if is_style else _PAUSES.sub("", text)

    def _damage(self, suite: Suite, name: str) -> str:
        before, after = self.before.by_name.get(name), suite.by_name.get(name)
        after = after or (before and self._renamed(suite, before))
        if not before or not after:
            return f"{name} was deleted, emptied or made unreadable" if before else ""
        if after.data == before.data or self._is_synced(after, name):
            return ""
        faulty = Faulty()
        for finding in self.findings:
            for place in (Place(finding.target, finding.path, finding.line), *finding.related):
                if f"{place.target}/{place.path}" == name:
                    faulty.marked |= set(finding.lines)
                    faulty.pointed |= set() if finding.lines else {place.line}
        for evidence in self.critique.evidence:
            if evidence.name == name and not self.critique.check:
                span = located(self.before, evidence, anywhere=True) or ()
                faulty.quoted |= {n: f"{faulty.quoted.get(n, '')} {evidence.quote}" for n in span}
                faulty.pointed |= set() if evidence.quote else {evidence.line}
        faulty.pointed -= set(faulty.quoted)
        lost = damage(before, after, faulty, whole=not self.in_place)
        return lost and f"{name}: {lost}"

    def _renamed(self, suite: Suite, old: Document) -> Document | None:
        if f"{old.target}/{old.path}" in suite.by_name or not may_rename(self.critique):
            return None
        # In place, the suite as it was before is known only in the critique's own files.
        known = (
            {n for n, data in self.baseline.items() if data}
            if self.in_place
            else self.before.by_name
        )
        return successor(old, (new for name, new in suite.by_name.items() if name not in known))

    def _is_synced(self, after: Document, name: str) -> bool:
        """A mirror may lose any amount of text by becoming what its original was."""
        return any(
            words(self.before.by_name[f"{p.target}/{p.path}"].text) == words(after.text)
            for f in self.findings
            if f.check == "AP-MIR-001" and f"{f.target}/{f.path}" == name
            for p in f.related
        )
