"""The rules of a chain of results. No I/O: records come through a function.

1. Every record that `prior` or `trace.beats` names has that κ and a sound signature.
2. Results link only to results, and a result and the one before it have the same harness.
3. A result is better, by its objective, than the figures that it was measured `against`.
4. Those are the figures of the result that it `beats`, which has the same harness, baseline and
   objective. Metrics that were measured on the witnesses are taken anew for both, and may differ.

A κ covers `prior`, so a chain cannot loop: a record that tried would break rule 1.
"""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from heldapart.attestation.canonical import KAPPA
from heldapart.attestation.records import RESULT, Record, check_record
from heldapart.core.errors import BadInput, NotVerified
from heldapart.core.objective import Metrics, Objective
from heldapart.core.terminal import figure, figures, short

MOST_RECORDS = 100_000
RUN_NAME = re.compile(r"[0-9A-Za-z_-]{1,64}")

_NEVER_HELD = {"bytes", "lines", "words", "nodes"}
_TIME = "time"
_TEXTS = (
    *("name", "created", "trace.mage.seat", "trace.approval.kind"),
    *("witness.claim", "witness.isolation", "witness.proposer"),
)


class BrokenChain(NotVerified):
    """A link leads to a record that is not sound, or not of this chain."""


class NoImprovement(NotVerified):
    """A result is not better than what it says it beats."""


class Unstated(NotVerified):
    """A result leaves out a field that the checks need, or gives it the wrong type."""


@dataclass(frozen=True, slots=True)
class Claim:
    """The part of a result that can be checked, with its types made sure of."""

    kappa: str
    signer: str
    harness: str
    baseline: str
    candidate: str
    product: str | None
    objective: Objective
    metrics: Metrics
    against: Metrics
    beats: str | None
    run: str
    seed: str
    attempt: int
    drawn: int
    drawn_in: str
    """The run whose secret gave the seed. A candidate seen before keeps its first attempt."""
    commitment: str
    source: str
    shown: str | None
    held: tuple[str, ...]
    raced: bool
    level: float | None
    counted: int | None
    failures: int | None
    bound: float | None

    @classmethod
    def of(cls, record: Record) -> "Claim":
        def take(path: str, fits: Callable[[Any], object], optional: bool = False) -> Any:
            value: Any = record
            try:
                for key in path.split("."):
                    value = value[key]
            except (KeyError, TypeError):
                value = None
            if not (optional if value is None else fits(value)):
                raise Unstated(f"Result {short(record['kappa'])} states no usable `{path}`.")
            return value

        for path in _TEXTS:  # no check rests on these, but whatever shows a result does
            take(path, _is_text)
        objective = Objective.of(take("trace.objective", _is_objective))

        def is_measured(value: Any) -> bool:
            return is_metrics(value) and value.keys() >= set(objective.factors)

        return cls(
            record["kappa"],
            record["identity"]["did"],
            take("trace.harness", is_kappa),
            take("trace.baseline", is_kappa),
            take("trace.candidate", is_kappa),
            take("trace.product", is_kappa, optional=True),
            objective,
            take("trace.metrics", is_measured),
            take("trace.against", is_measured),
            take("trace.beats", is_kappa, optional=True),
            take("trace.run", _is_run),
            take("witness.seed", _is_text),
            take("witness.attempt", _is_count),
            take("witness.drawn", _is_count),
            take("witness.run", _is_run),
            take("witness.commitment", is_kappa),
            take("witness.source", _is_text),
            take("witness.shown", is_kappa, optional=True),
            tuple(name for name in take("witness.held", _is_names) if name not in _NEVER_HELD),
            bool(record["witness"].get("races")),
            take("witness.level", is_share, optional=True),
            take("witness.counted", _is_count, optional=True),
            take("witness.failures", _is_count, optional=True),
            take("witness.bound", is_share, optional=True),
        )


@dataclass
class Chain:
    signers: dict[str, str] = field(default_factory=dict)
    """Of every record, by κ: first along `prior`, then on the branches that `beats` leads to."""
    claims: dict[str, Claim] = field(default_factory=dict)
    length: int = 0
    """The records along `prior`, the head included."""
    gaps: list[str] = field(default_factory=list)
    """The records that are named and not at hand."""
    unstated: list[str] = field(default_factory=list)
    """Why some results have no claim."""


def walk(head: Record, fetch: Callable[[str], Record | None]) -> Chain:
    """Rules 1 and 2, from a head whose own κ and signature have been checked."""
    chain = Chain()
    beaten: list[str] = []

    def sound(name: str) -> Record | None:
        if name in chain.signers:
            return None
        if len(chain.signers) >= MOST_RECORDS:
            raise BadInput(f"The chain is longer than the limit of {MOST_RECORDS:,} records.")
        if (record := fetch(name)) is None:
            chain.gaps.append(name)
            return None
        try:
            check_record(record)
        except NotVerified as error:
            raise BrokenChain(f"Record {short(name)}: {error.message}") from None
        return record

    def follow(record: Record | None) -> None:
        later = None
        while record:
            refuse_newer(record.get("type"), RESULT, f"Record {short(record['kappa'])}")
            if (record.get("type") == RESULT) != (head.get("type") == RESULT):
                raise BrokenChain(
                    f"Of {short(head['kappa'])} and {short(record['kappa'])}, which comes before "
                    "it, only one is a result."
                )
            chain.signers[record["kappa"]] = record["identity"]["did"]
            claim = _claim(record, chain)
            if claim and later and claim.harness != later.harness:
                raise BrokenChain(f"The prior of {short(later.kappa)} is of another harness.")
            if claim and claim.beats:
                beaten.append(claim.beats)
            later, prior = claim, record.get("prior")
            if prior is not None and not is_kappa(prior):
                raise BrokenChain(f"The `prior` of {short(record['kappa'])} is not a κ.")
            record = sound(prior) if prior else None

    follow(head)
    chain.length = len(chain.signers)
    for name in beaten:
        if name not in chain.gaps[-1:]:
            follow(sound(name))
    chain.gaps = list(dict.fromkeys(chain.gaps))
    return chain


def check_improvement(claim: Claim) -> None:
    """Rule 3. A paired race is won by its pairs, whatever the two medians are."""
    objective = claim.objective
    by_pairs = claim.raced and set(claim.held) & set(objective.factors) - {_TIME}
    if not (by_pairs or objective.improves(claim.metrics, claim.against)):
        new, old = (_figure(objective.value(side)) for side in (claim.metrics, claim.against))
        raise NoImprovement(
            f"Result {short(claim.kappa)} is no improvement: {new} against {old}, to {objective}."
        )


def check_beaten(claim: Claim, beaten: Claim) -> None:
    """Rule 4."""
    ours, theirs = ((c.harness, c.baseline, c.objective) for c in (claim, beaten))
    if ours != theirs:
        raise NoImprovement(
            f"Result {short(claim.kappa)} says that it beats {short(beaten.kappa)}, "
            "which has another harness, baseline or objective."
        )
    check_against(claim, beaten.metrics, short(beaten.kappa))


def check_against(claim: Claim, actual: Metrics, whose: str) -> None:
    """Time is a ratio to the baseline's, so it carries over though it is measured anew."""
    for name in claim.objective.factors:
        if (name == _TIME or name not in claim.held) and claim.against[name] != actual.get(name):
            raise NoImprovement(
                f"Result {short(claim.kappa)} gives {name} {figure(claim.against[name])} for "
                f"{whose}, which has {figures(actual)}."
            )


def refuse_newer(found: object, known: str, what: object) -> None:
    """Refuse a later version of the format `known`."""
    family, _, version = known.partition("/")
    if isinstance(found, str) and (match := re.fullmatch(rf"{family}/(\d{{1,9}})", found)):  # noqa: SIM102
        if int(match[1]) > int(version):
            raise BadInput(
                f"{what} is in the format {found}, a newer version than {known}.",
                "Upgrade heldapart.",
            )


def is_kappa(value: Any) -> bool:
    return isinstance(value, str) and KAPPA.fullmatch(value) is not None


def is_metrics(value: Any) -> bool:
    return isinstance(value, dict) and all(type(item) in (int, float) for item in value.values())


def is_share(value: Any) -> bool:
    return type(value) in (int, float) and 0 <= value <= 1


def _claim(record: Record, chain: Chain) -> Claim | None:
    if record.get("type") == RESULT:
        try:
            return chain.claims.setdefault(record["kappa"], Claim.of(record))
        except Unstated as error:
            chain.unstated.append(error.message)
    return None


def _figure(value: float) -> str:
    return figure(value) if abs(value) < math.inf else str(value)


def _is_text(value: Any) -> bool:
    return isinstance(value, str)


def _is_run(value: Any) -> bool:
    return isinstance(value, str) and RUN_NAME.fullmatch(value) is not None


def _is_names(value: Any) -> bool:
    return isinstance(value, list) and len(value) <= 100 and all(map(_is_text, value))


def _is_count(value: Any) -> bool:
    return type(value) is int and 0 <= value <= 10**9


def _is_objective(value: Any) -> bool:
    return (
        isinstance(value, dict)
        and list(value) in (["minimize"], ["maximize"])
        and all(_is_names(factors) and 0 < len(factors) <= 16 for factors in value.values())
    )
