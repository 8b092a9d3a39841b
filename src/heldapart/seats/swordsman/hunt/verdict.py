"""The hunt as a gate's proof: search for a difference, then ask whether every changed line ran."""

import ast
import contextlib
import itertools
import re
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from heldapart.behaviour.reach import Change, Unreached
from heldapart.behaviour.sites import Site
from heldapart.behaviour.variants import Hints
from heldapart.core.cases import Answer, Case
from heldapart.core.errors import CandidateFault
from heldapart.core.steps import step
from heldapart.sandbox.session import module_file, split_target
from heldapart.sandbox.subject import Subject
from heldapart.seats.swordsman.base import Gate
from heldapart.seats.swordsman.build_scripts import build_scripts, ran_in_build
from heldapart.seats.swordsman.hunt import aims, wording
from heldapart.seats.swordsman.hunt.generated import Generated
from heldapart.seats.swordsman.hunt.inputs import Input
from heldapart.seats.swordsman.hunt.pace import Pace
from heldapart.seats.swordsman.hunt.referee import Finding, Referee, Rules
from heldapart.seats.swordsman.hunt.rows import Rows, hinted_parameters
from heldapart.seats.swordsman.hunt.search import Search
from heldapart.seats.swordsman.hunt.version import Version, sites_in
from heldapart.seats.swordsman.metrics import STATIC
from heldapart.seats.swordsman.proof import Draw, Proof

_FRESH, _ROWS = 24, 150  # inputs that a search starts from
_FROM_EXAMPLES = 150  # tries before a bank's rows come in, and make all that follows private
_LONGEST_CALL = 60_000  # characters, in the details
_UNLIMITED = 1 << 30
# A search is saturated after this many tries with no news:
_QUIET, _QUIET_WITH_UNREACHED, _QUIET_WHILE_BLOCKED = 500, 1000, 4000


@dataclass(frozen=True)
class Terms:
    """What the gate's options say about the hunt."""

    target: str
    seconds: float
    describe: Callable[[Case, Answer], str]
    """What the candidate does that is wrong, with no subject."""
    spell: Callable[..., str]
    """A case as a call, in at most so many characters if that is given too."""
    valid: Callable[[Case], bool] | None = None
    varies_rows: bool = False
    build: str | None = None


def hunt(
    gate: Gate, terms: Terms, candidate: Subject, baseline: Subject, draw: Draw
) -> Proof | None:
    """None if no Python changed, but for its comments and layout."""
    before, after = baseline.files, candidate.files
    names = [name for name in sorted({*before, *after}) if before.get(name) != after.get(name)]
    untraced = [name for name in names if not name.endswith(".py")]
    paths = [n for n in names if n not in untraced and not _is_same(before.get(n), after.get(n))]
    if not (paths or untraced):
        return None
    traced = sorted({*paths, *filter(None, [module_file(terms.target, before)])})
    with step("hunting for a counterexample"), contextlib.ExitStack() as stack:
        try:
            old, new = (
                {path: sites_in(side, path) for path in traced if path in side.files}
                for side in (baseline, candidate)
            )
            change = Change(old, new)
            versions = (
                Version(baseline, terms.target, traced, change.marks_before),
                Version(candidate, terms.target, traced, change.marks_after),
            )
            for version, side in zip(versions, (baseline, candidate), strict=True):
                stack.callback(version.close)
                scripts = build_scripts(terms.build, paths)
                version.ran |= ran_in_build(
                    side, terms.build or "", scripts, gate.setup.limits.total
                )
            sites = [site for found in old.values() for site in found]
            return _Hunt(gate, terms, versions, change, draw, sites).proof(untraced)
        except CandidateFault as fault:
            return Proof("unknown", f"its lines could not be traced: {fault.message}")


class _Hunt:
    def __init__(
        self,
        gate: Gate,
        terms: Terms,
        versions: tuple[Version, Version],
        change: Change,
        draw: Draw,
        sites: Sequence[Site],
    ) -> None:
        """`sites` are all of the baseline's in the traced files."""
        self._terms, self._change, self._draw = terms, change, draw
        self._versions = versions
        files = versions[0].subject.files
        self._source = files.get(module_file(terms.target, files) or "", b"")
        self._pace = Pace(terms.seconds, draw.signed.get("search") or {})
        self._is_private = False
        errors = {"ValueError", *(case.raises or "" for case in (*draw.examples, *draw.witnesses))}
        rules = Rules(
            terms.valid or (lambda case: True),
            any(map(_calls_itself, sites)),
            None if draw.generate else errors,
        )
        changed = [*change.added, *change.deleted]
        constants = aims.constants(site.text for site in changed)
        scopes = {terms.target.rpartition(":")[2], *(site.scope for site in changed)}
        near = aims.constants(site.text for site in sites if site.scope in scopes)
        texts = [c.decode("latin-1") if type(c) is bytes else c for c in (*constants, *near)]
        self._hints = Hints.of((), texts)
        referee = Referee(gate, versions, rules, self._pace)
        self._search = Search(versions, referee, self._pace, constants, draw.rng)
        objective = draw.objective
        self._is_size = objective.direction == "minimize" and {*objective.factors} <= {*STATIC}

    def proof(self, untraced: Sequence[str]) -> Proof:
        """`untraced` names the changed files that are not Python."""
        draw = self._draw
        for version in self._versions:
            version.warm_up(
                [*draw.witnesses[:5], *draw.examples[:4]], max(1, self._terms.seconds / 3)
            )
        self._pace.restart()
        finding = self._find()
        if not finding:
            self._cover([*draw.edges, *draw.examples, *draw.witnesses])
        if not finding and self._pace.is_replay and self._blocking():
            self._pace.go_on()  # under another Python, say, the same seed took another course
            finding = self._find()
        if finding:
            return self._refuted(finding)
        unreached, blocking = self._unreached(), self._blocking()
        accepted = [line for line in unreached if line.is_accepted(draw.accepted)]
        dropped = [line for line in unreached if line not in blocking and line not in accepted]
        lists = {"unreached": blocking, "accepted": accepted, "dropped": dropped}
        found: dict[str, Any] = {name: [*map(asdict, lines)] for name, lines in lists.items()}
        found |= {"inputs": self._search.compared, "search": self._pace.as_json()}
        if blocking:
            return Proof("unknown", wording.unreached(blocking), None, found, not draw.generate)
        claim = wording.claim(self._search.compared, accepted, dropped, untraced)
        return Proof("proved", claim, None, found)

    def _refuted(self, finding: Finding) -> Proof:
        spell, case = self._terms.spell, finding.case
        what = finding.answer.fault or self._terms.describe(case, finding.answer)
        sentence = wording.difference(spell, case, finding.earlier, what)
        details: dict[str, Any] = {"search": self._pace.as_json()}
        if not self._is_private:
            details["call"] = spell(case, _LONGEST_CALL)
        is_an_example = not (finding.earlier or finding.answer.fault)
        return Proof(
            "refuted", sentence, case if is_an_example else None, details, self._is_private
        )

    def _find(self) -> Finding | None:
        draw, terms, search = self._draw, self._terms, self._search
        if not terms.seconds or draw.source == "census":
            return None
        if draw.generate:
            generated = Generated(draw.generate, self._hints)
            fresh = (generated.fresh(draw.rng) for _ in range(_FRESH))
            return search.run(generated, fresh, self._enough, _UNLIMITED)
        hinted = hinted_parameters(self._source, split_target(terms.target)[1])
        cases = [*draw.examples, *draw.witnesses]
        rows = Rows(cases, hinted, terms.valid is not None, terms.varies_rows, self._hints)
        if not rows.may_vary:
            return None
        if finding := search.run(rows, _inputs(draw.examples), self._enough, _FROM_EXAMPLES):
            return finding
        self._is_private = True
        seeds = itertools.chain(_inputs(draw.edges), _inputs(draw.witnesses))
        return search.run(rows, seeds, self._enough, _UNLIMITED)

    def _cover(self, cases: Sequence[Case]) -> None:
        """The draw has judged these, so a line that they reach has been checked."""
        sides = (self._change.deleted, self._change.added)
        for version, sites in zip(self._versions, sides, strict=True):
            if self._unreached():
                moved = () if version is self._versions[0] else self._change.marks_after
                lines = {(line.path, str(line.line)) for line in self._unreached()}
                marks = {site.mark for site in sites if site.required}
                marks |= {mark for mark in moved if tuple(mark.split(":")[:2]) in lines}
                version.cover(cases, marks)

    def _unreached(self) -> list[Unreached]:
        return self._change.unreached(*(version.ran for version in self._versions))

    def _blocking(self) -> list[Unreached]:
        return [
            line
            for line in self._unreached()
            if not line.is_accepted(self._draw.accepted) and not (line.deleted and self._is_size)
        ]

    def _enough(self) -> int:
        if self._blocking():
            return _QUIET_WHILE_BLOCKED
        return _QUIET_WITH_UNREACHED if self._unreached() else _QUIET


def _inputs(cases: Sequence[Case]) -> Iterator[Input | None]:
    return (Input.of(Case(case.input)) for case in cases[:_ROWS])


def _is_same(before: bytes | None, after: bytes | None) -> bool:
    """Whether two sources differ only in comments and layout."""
    with contextlib.suppress(SyntaxError), warnings.catch_warnings(action="ignore"):
        return ast.dump(ast.parse(before or b"")) == ast.dump(ast.parse(after or b""))
    return False


def _calls_itself(site: Site) -> bool:
    name = site.scope.rpartition(".")[2]
    return bool(name and re.search(rf"(?<!def )(?<!class )\b{name}\(", site.text))
