"""From what a look found to a verdict, and to a claim of no more than was shown. Pure."""

import json
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypedDict

from heldapart.attestation.result import RaceResult
from heldapart.core.objective import Metrics, Objective, Verdict
from heldapart.core.terminal import figure, figures
from heldapart.gap.statistics import (
    ALPHA,
    Standing,
    failure_bound,
    mcnemar,
    standing,
    witnesses_needed,
)

ACCURACY, TIME, CPU, MEMORY = "accuracy", "time", "cpu", "memory"
METERED = (TIME, CPU, MEMORY)
"""The noisy metrics that the sandbox measures. Time and CPU are ratios to the baseline's."""
OBJECTIVE = "objective"
RULES_VERSION = 2
"""Of the checks that a win passes. 2 adds effects, the gate's proof and paired tests of scores."""
Constraints = Mapping[str, Mapping[str, float]]

_IMPLAUSIBLE = 0.01
_STORED_AS = {
    "failure": "broke",
    "metrics": "held",
    "incumbent_metrics": "rival",
    "regressed": "broken",
}


@dataclass(frozen=True)
class Rules:
    objective: Objective
    source: str
    """`generator`, `bank` or `census`."""
    constraints: Constraints = field(default_factory=dict)
    max_failure: float = 0.1
    ceiling: float = 0
    """The failure rate that is tolerated."""
    version: int = RULES_VERSION

    @property
    def wanted(self) -> list[str]:
        """The metrics that a verdict rests on."""
        return list(dict.fromkeys([*self.objective.factors, *self.constraints]))

    @property
    def uses_accuracy(self) -> bool:
        """Whether wrong answers lower a score, instead of failing the candidate."""
        return ACCURACY in self.wanted

    @property
    def sealed(self) -> bool:
        """Whether wins stay provisional until the run's one look at the bank."""
        return self.uses_accuracy and self.source == "bank"


class PairedTest(TypedDict):
    """A sampled metric, batch by batch, against the incumbent's or against its bound."""

    batches: int
    better: int
    worse: int
    p: float


class Argument(NamedTuple):
    """What the gate's own `Proof` came to."""

    status: str
    sentence: str
    details: dict[str, Any]
    private: bool

    @property
    def is_unknown(self) -> bool:
        return self.status == "unknown"

    def names(self, finding: str) -> bool:
        """Whether this id stands in its sentence, or is a value in its details."""
        in_sentence = re.search(rf"(?<!\w){re.escape(finding)}(?!\w)", self.sentence)
        return bool(in_sentence) or json.dumps(finding) in json.dumps(self.details)


@dataclass
class Evidence:
    """What the gate found on one draw. Plain data, so that it can be stored or sent."""

    isolation: str = ""
    drawn: int = 0
    counted: int = 0
    """The witnesses that are evidence: none that a Mage has seen."""
    failures: int = 0
    failure: str | None = None
    """Why the candidate is wrong, when that is settled. It quotes no row of a bank."""
    counterexample: str | None = None
    """A generated witness that it failed, as plain JSON."""
    metrics: Metrics = field(default_factory=dict)
    """The metrics that were measured on the witnesses."""
    incumbent_metrics: Metrics = field(default_factory=dict)
    """The same for the incumbent, on the same witnesses."""
    fixed: int = 0
    """Witnesses that it got right and the incumbent wrong; `regressed` is the other way round."""
    regressed: int = 0
    races: list[RaceResult] = field(default_factory=list)
    paired: dict[str, PairedTest] = field(default_factory=dict)
    """By `objective`, or the name of a constraint."""
    proof: Argument | None = None
    warnings: list[str] = field(default_factory=list)
    is_cut_short: bool = False
    """Whether the witnesses were so slow that the draw ended once the claim had enough."""

    def to_dict(self) -> dict[str, Any]:
        return {_STORED_AS.get(name, name): value for name, value in vars(self).items()}

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> "Evidence":
        names = {key: name for name, key in _STORED_AS.items()}
        evidence = cls(**{names.get(key, key): value for key, value in stored.items()})
        evidence.proof = Argument(*evidence.proof) if evidence.proof else None
        return evidence


@dataclass(frozen=True)
class Outcome:
    verdict: Verdict
    reason: str
    """For a validated candidate, the claim."""
    numbers: dict[str, Any] = field(default_factory=dict)
    cause: str = "evidence"
    """The kind of a refusal, as `Feedback.cause` names it."""


def broken_constraint(constraints: Constraints, metrics: Mapping[str, float]) -> str | None:
    for name, bounds in constraints.items():
        if name in metrics and not (
            bounds.get("min", -math.inf) <= metrics[name] <= bounds.get("max", math.inf)
        ):
            return f"{name} is {figure(metrics[name])}, past its bound ({figures(dict(bounds))})"
    return None


def accept(evidence: Evidence, rules: Rules, level: float, new: Metrics, old: Metrics) -> Outcome:
    """The verdict on a candidate whose examples gave `new`, against an incumbent with `old`.

    Rule 10: it claims no more than was shown. A win needs every test to pass,
    so each may use the whole level.
    """
    proof = evidence.proof
    if evidence.failure:
        if proof and proof.status == "failed":
            return Outcome(Verdict.FAILED, evidence.failure, cause="failed")
        return Outcome(Verdict.MIRAGE, evidence.failure, cause="wrong")
    if proof and proof.is_unknown:
        cause = "unreached" if proof.details.get("unreached") else "unchecked"
        return Outcome(Verdict.UNPROVEN, proof.sentence, cause=cause)
    tests = [
        _score(evidence, rules, level, new, old)
        if rules.uses_accuracy
        else _exact(evidence, rules, level)
    ]
    if evidence.metrics and not rules.uses_accuracy:
        tests.append(_held(evidence, rules, new, old))
    tests += [_paired(name, test, level) for name, test in evidence.paired.items()]
    if proof:  # with no cases at all, the proof is the whole claim
        tests = [
            *(tests if evidence.drawn else tests[1:]),
            Outcome(Verdict.VALIDATED, proof.sentence),
        ]
    tests += [_race(race, rules, level) for race in evidence.races]
    for verdict in (Verdict.MIRAGE, Verdict.FAILED, Verdict.NO_GAIN, Verdict.UNPROVEN):
        for test in tests:
            if test.verdict == verdict:
                return test
    numbers = {key: value for test in tests for key, value in test.numbers.items()}
    claim = " ".join(test.reason for test in tests if test.reason)
    if rules.source != "census" or evidence.races:
        numbers |= {"level": level, "alpha": ALPHA}
        claim += (
            f" This holds with {1 - ALPHA:.0%} confidence over all attempts, not just this one."
        )
    numbers |= {"races": evidence.races or None, "paired": evidence.paired or None}
    return Outcome(Verdict.VALIDATED, claim, numbers)


def _exact(evidence: Evidence, rules: Rules, level: float) -> Outcome:
    n, failures = evidence.counted, evidence.failures
    if rules.source == "census":
        if not evidence.drawn:
            return Outcome(Verdict.VALIDATED, "Checked whole by the gate; no sampling is involved.")
        right = f"{evidence.drawn - failures:,} of" if failures else "all"
        claim = f"Right on {right} {evidence.drawn:,} cases, checked whole; no more is claimed."
        return Outcome(Verdict.VALIDATED, claim, {"failures": failures})
    bound, most = failure_bound(failures, n, level), rules.ceiling or rules.max_failure
    seen = f"{failures:,} failures" if failures else "No failure"
    if bound > most:
        if level <= 0:
            return _spent()
        return Outcome(
            Verdict.UNPROVEN,
            f"{seen} in {n:,} witnesses only bounds the failure rate below {rounded_up(bound)}; "
            f"{rounded_up(most)} would take {witnesses_needed(most, level):,} witnesses "
            "with none failing",
        )
    like = "like the bank's" if rules.source == "bank" else "from this generator"
    few = " (they are slow, so no more were drawn; `gap.draw` asks for more)"
    return Outcome(
        Verdict.VALIDATED,
        f"{seen} in {n:,} held-out witnesses{few if evidence.is_cut_short else ''}: "
        f"it fails on fewer than {rounded_up(bound)} of inputs {like}.",
        {"failures": failures, "counted": n, "bound": bound},
    )


def _held(evidence: Evidence, rules: Rules, new: Metrics, old: Metrics) -> Outcome:
    """Metrics that the gate measured again on the witnesses have to show the gain too."""
    after, before = new | evidence.metrics, old | evidence.incumbent_metrics
    raced = {race["test"] for race in evidence.races}
    unraced = {name: value for name, value in evidence.metrics.items() if name not in raced}
    if problem := broken_constraint(rules.constraints, unraced):
        return Outcome(Verdict.MIRAGE, f"on the witnesses, {problem}")
    compared = ", ".join(
        f"{name} {figure(after[name])}"
        + (f" against {figure(before[name])}" if name in rules.objective.factors else "")
        for name in dict.fromkeys([*rules.objective.factors, *evidence.metrics])
        if name in after
    )
    if OBJECTIVE not in raced and not rules.objective.improves(after, before):
        return Outcome(Verdict.MIRAGE, f"better on the examples, not on the witnesses: {compared}")
    return Outcome(Verdict.VALIDATED, "" if evidence.races else f"On them it measured {compared}.")


def _score(evidence: Evidence, rules: Rules, level: float, new: Metrics, old: Metrics) -> Outcome:
    if (held := _held(evidence, rules, new, old)).verdict != Verdict.VALIDATED:
        return held
    n = evidence.counted
    claim = f"Right on {n - evidence.failures:,} of {n:,} held-out cases"
    numbers: dict[str, Any] = {"failures": evidence.failures, "counted": n}
    if rules.source == "census":
        return Outcome(Verdict.VALIDATED, f"{claim}, checked whole.", numbers)
    if level <= 0:
        return _spent()
    if ACCURACY in rules.objective.factors:
        p = mcnemar(evidence.fixed, evidence.regressed)
        change = (
            f"fixed {evidence.fixed:,} and broke {evidence.regressed:,} (exact McNemar p = {p:.2g})"
        )
        if p > level:
            reason = f"{change} of {n:,} held-out cases, where p ≤ {level:.2g} is needed"
            return Outcome(Verdict.UNPROVEN, reason)
        claim += f"; it {change}, so it is more accurate than the version that it beats"
        numbers |= {"fixed": evidence.fixed, "broken": evidence.regressed, "p": p}
    if (floor := rules.constraints.get(ACCURACY, {}).get("min")) is not None:
        bound = failure_bound(evidence.failures, n, level)
        least = f"an accuracy of at least {math.floor((1 - bound) * 1000) / 10:g}%"
        if 1 - bound < floor:
            return Outcome(Verdict.UNPROVEN, f"{claim} only shows {least}, not {floor:.1%}")
        claim += f", which shows {least}"
        numbers["bound"] = bound
    return Outcome(Verdict.VALIDATED, claim + ".", numbers)


def _paired(name: str, test: PairedTest, level: float) -> Outcome:
    what = "better than the incumbent" if name == OBJECTIVE else f"within its bound on {name}"
    found = f"{what} in {test['better']} of {test['batches']} batches of witnesses"
    if test["p"] <= level:
        return Outcome(Verdict.VALIDATED, f"It was {found} (paired p = {test['p']:.2g}).")
    needed = f"paired p = {test['p']:.2g}, where {level:.2g} is needed"
    advice = "a larger `gap.draw` can show a smaller gain"
    return Outcome(Verdict.UNPROVEN, f"{found}, which may be luck ({needed}); {advice}")


def _race(race: RaceResult, rules: Rules, level: float) -> Outcome:
    wins, losses, ratio = race["wins"], race["losses"], race["ratio"]
    where = standing(wins, losses, level)
    pairs = f"{wins} of {wins + losses} paired measurements on fresh draws"
    if calls := race.get("workload"):
        part = "" if race["inputs"] >= calls else f"{race['inputs']:,} of "
        pairs = f"{wins} of {wins + losses} paired replays of {part}{calls:,} recorded calls"
    if race["test"] != OBJECTIVE:
        kept = f"{race['test']} kept to its bound in {pairs}"
        if where is Standing.WON:
            return Outcome(Verdict.VALIDATED, f"{kept}.")
        verdict = Verdict.FAILED if where is Standing.LOST else Verdict.UNPROVEN
        return Outcome(verdict, kept, cause="bound")
    by = f" by over {race['margin'] * 100:g}%" if race["margin"] else ""
    found = f"better{by} in {pairs}"
    if ratio is not None:
        found += f"; median {' × '.join(rules.objective.factors)} {ratio:.3g} times the incumbent's"
    if race["interval"]:
        found += " (95% interval {:.3g} to {:.3g})".format(*race["interval"])
    found += _left_out(race)
    if where is Standing.LOST:
        return Outcome(Verdict.NO_GAIN, found, cause="no-gain")
    if where is not Standing.WON:
        return Outcome(Verdict.UNPROVEN, found, cause="timing")
    if {TIME, CPU} & set(rules.objective.factors) and ratio is not None and ratio < _IMPLAUSIBLE:
        found += ". A gain this large is unusual: check that the inputs make it do the real work"
    return Outcome(Verdict.VALIDATED, f"It was {found}.")


def _left_out(race: RaceResult) -> str:
    """What a user of the candidate pays besides the work that the ratio is of."""
    said, is_command = "", race.get("around") == "start-up"
    if "whole" in race and race["ratio"] and abs(math.log(race["whole"] / race["ratio"])) > 0.1:
        what = "start-up" if is_command else "the passing of inputs and answers"
        said += f", or {race['whole']:.3g} times with {what}"
    if total := race.get("total"):
        said += (
            f". But summed over all pairs it took {total:.3g} times the incumbent's, so it may be "
            "much slower on some inputs"
        )
    if race.get("packing"):
        said += (
            ". That includes packing its answers, which are lazy or held in another form than the "
            "baseline's, so the calls alone may gain more"
        )
    if start := race.get("start"):
        new, old = (f"{s:.1f} s" if s >= 1 else f"{s * 1000:.0f} ms" for s in start)
        what = "start" if is_command else "import and warm up"
        said += f". It is slower to {what}: {new} against {old}"
    return said


def _spent() -> Outcome:
    return Outcome(
        Verdict.UNPROVEN, "the declared looks at these witnesses are used up; new ones are needed"
    )


def rounded_up(rate: float) -> str:
    """A percentage to two digits, rounded up so that it stays a bound."""
    step = 10 ** (math.floor(math.log10(rate * 100)) - 1)
    return f"{math.ceil(rate * 100 / step - 1e-9) * step:.10g}%"
