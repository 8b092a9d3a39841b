"""A finder that needs no model: it climbs on the shown pages, one factor at a time."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from heldapart import kit

from .catalogue import AGREEMENTS, REGISTRY, SPELLS, TRACKERS, listed
from .terms import Terms


class Move(NamedTuple):
    verb: str
    what: str
    instead: str = ""
    """The spell that makes room."""

    def __str__(self) -> str:
        return f"{self.verb} {self.what}" + (f" for {self.instead}" if self.instead else "")

    @property
    def is_free(self) -> bool:
        """Whether it costs no friction on any page, seen or not."""
        if self.verb == "cast":
            return not (self.instead or SPELLS[self.what].costs or SPELLS[self.what].breaks)
        return self.verb == "offer" or self.what in TRACKERS

    def made(self, terms: Terms) -> Terms:
        if self.verb == "offer":
            return terms.changed(agreement=self.what)
        if self.verb == "block":
            return terms.changed(block=tuple(sorted({*terms.block, self.what})))
        kept = (name for name in terms.spells if name != self.instead)
        return terms.changed(spells=(*kept, self.what))


class TermsSearch(kit.Mage):
    """Proposes the steps that help its factor, free ones first. Refused ones return singly."""

    blind = True
    explores = False

    def __init__(self, desk: kit.Desk) -> None:
        super().__init__(desk)
        self._proposed: dict[str | None, list[Move]] = {}
        self._doubted: dict[str, set[Move]] = defaultdict(set)
        self._dead: set[Move] = set()

    def propose(self, brief: kit.Brief) -> kit.Proposal | None:
        doubted, told = self._doubted[brief.finder.name], (*brief.killed, *brief.history)
        for feedback in told:
            if feedback.outcome in ("not-validated", "declined"):
                steps = self._proposed.get(feedback.candidate, [])
                (self._dead if len(steps) == 1 else doubted).update(steps)
        start = Terms.parse(brief.parent.text())
        moves = [move for move in _moves(brief, start) if move not in self._dead]
        plans = []
        for kind in ([m for m in moves if m.is_free], [m for m in moves if not m.is_free]):
            plans += [[m for m in kind if m not in doubted], *([m] for m in kind if m in doubted)]
        for plan in plans:
            terms, steps, name = self._climb(brief, start, plan)
            if steps and name not in {feedback.candidate for feedback in told}:
                self._proposed[name] = steps
                reasoning = f"On the shown pages it helps to {', '.join(map(str, steps))}."
                return kit.Proposal(brief.parent.with_text(terms.as_text()), reasoning)
        return None

    def _climb(
        self, brief: kit.Brief, terms: Terms, moves: Sequence[Move]
    ) -> tuple[Terms, list[Move], str | None]:
        """The terms after each move that raised the factor and the product, and their κ."""
        metrics, steps, name, factor = brief.metrics, [], None, brief.finder.factor
        for move in moves:
            trying = move.made(terms)
            tried = self.desk.trial(brief.parent.with_text(trying.as_text()))
            if (
                tried.outcome != "failed"
                and brief.objective.improves(tried.metrics, metrics)
                and (not factor or tried.metrics[factor] > metrics[factor])
            ):
                terms, metrics, name = trying, tried.metrics, tried.candidate
                steps.append(move)
        return terms, steps, name


def _moves(brief: kit.Brief, terms: Terms) -> Iterator[Move]:
    weights = REGISTRY.weights.get(brief.finder.factor or "")
    hosts = {host: kind for case in brief.examples for host, kind in case.input["hosts"].items()}
    # A tracker is blocked by its whole domain, which holds on pages that use another subdomain.
    blocks = {
        listed(host, TRACKERS) or host: None
        for host, kind in sorted(hosts.items())
        if (weights is None or kind in weights) and not listed(host, terms.block)
    }
    yield from (Move("offer", agreement) for agreement in AGREEMENTS)
    yield from (Move("block", host) for host in blocks)
    for instead in ("", *terms.spells):
        yield from (Move("cast", name, instead) for name in SPELLS if name not in terms.spells)
