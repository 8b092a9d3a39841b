"""Whether some files mend a critique. Pure: the gate and `verify` both ask here."""

import functools
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace

from heldapart.harnesses.audit.board import Board, run_board
from heldapart.harnesses.audit.checks.catalogue import Checks
from heldapart.harnesses.audit.critiques.critique import Critique
from heldapart.harnesses.audit.critiques.evidence import located, squeezed
from heldapart.harnesses.audit.critiques.triage import concerning
from heldapart.harnesses.audit.findings import Finding, Place, where
from heldapart.harnesses.audit.patching.preservation import Faulty, damage, words
from heldapart.harnesses.audit.reading.documents import Document
from heldapart.harnesses.audit.reading.versions import in_name
from heldapart.harnesses.audit.registers import REGISTRY
from heldapart.harnesses.audit.suite import Suite

Files = Mapping[str, bytes]
"""By TARGET/PATH. A file that does not exist is empty."""

MENDED = "the critique is mended"
PRESERVED = "the text around it is kept"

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
        self._suite, self.in_place = suite, in_place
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
        """What its checks still find; if none sees it, 1 while its passages are unchanged."""
        suite, board = self._state(tuple(sorted(files.items())))
        if self.by_checks:
            return sum(finding.count for finding in concerning(self.critique, board))
        standing = [
            text in (self._gist(now) for _, now in self._pieces(suite, name))
            for name, text in self._passages()
        ]
        return int(bool(standing) and all(standing))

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
            return f"{name} got worse: {_said(new[0])}"
        seen = {(gap.check, gap.target, gap.path) for gap in self.board.not_checked}
        gaps = [
            g for g in board.not_checked if g.check == name and (name, g.target, g.path) not in seen
        ]
        if not gaps:
            return ""
        return f"{name} can no longer check {where(gaps[0].target, gaps[0].path)}: {gaps[0].reason}"

    def _unmended(self, files: Files, board: Board) -> str:
        if left := concerning(self.critique, board):
            return f"{left[0].check} still fails: {_said(left[0])}"
        for gap in board.not_checked:
            is_its_own = (
                f"{gap.target}/{gap.path}" in self.baseline
                or gap.target == REGISTRY
                or not gap.path
            )
            if gap.check in self.critique.resolves_with and is_its_own:
                return f"{gap.check} could not check it: {gap.reason}"
        return "the passages that it quotes are unchanged" if self.faults(files) else ""

    def _look(self, files: tuple[tuple[str, bytes], ...]) -> tuple[Suite, Board]:
        suite = self._scratch(dict(files))
        board = run_board(suite, self.checks)
        # Adding a waiver mends nothing.
        added = [f for f, _ in board.waived if f.fingerprint not in self._excused]
        return suite, replace(board, findings=[*board.findings, *added])

    def _scratch(self, files: Files) -> Suite:
        return self._suite.with_files({name: data or None for name, data in files.items()})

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
        if before and not after and self._is_renamed(suite, before):
            return ""
        if not before or not after:
            return f"{name} was deleted, emptied or made unreadable" if before else ""
        if after.data == before.data or self._is_synced(suite, name):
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

    def _is_renamed(self, suite: Suite, old: Document) -> bool:
        """A file whose name gives the wrong version may take the right name, unchanged."""
        was, folder = in_name(old.name), old.path.removesuffix(old.name)
        return any(f.check == "AP-VER-001" for f in self.findings) and any(
            (new.data, new.path) == (old.data, folder + new.name)
            and new.name.lower().endswith(".json")
            and was
            and (now := in_name(new.name))
            and now[0] == was[0]
            for new in suite.of(old.target)
        )

    def _is_synced(self, suite: Suite, name: str) -> bool:
        """A mirror may lose any amount of text by becoming what its original was."""
        return any(
            words(self.before.by_name[f"{p.target}/{p.path}"].text)
            == words(suite.by_name[name].text)
            for f in self.findings
            if f.check == "AP-MIR-001" and f"{f.target}/{f.path}" == name
            for p in f.related
        )


def _said(finding: Finding) -> str:
    return f"{where(finding.target, finding.path, finding.line)}: {finding.message}"
