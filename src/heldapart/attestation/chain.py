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

from heldapart.attestation.records import RESULT, Record, check_record
from heldapart.attestation.result import Result, Unstated, is_kappa
from heldapart.core.errors import BadInput, NotVerified
from heldapart.core.objective import Metrics
from heldapart.core.terminal import figure, figures, short

MOST_RECORDS = 100_000
_TIME = "time"


class BrokenChain(NotVerified):
    """A link leads to a record that is not sound, or not of this chain."""


class NoImprovement(NotVerified):
    """A result is not better than what it says it beats."""


@dataclass
class Chain:
    signers: dict[str, str] = field(default_factory=dict)
    """Of every record, by κ: first along `prior`, then on the branches that `beats` leads to."""
    claims: dict[str, Result] = field(default_factory=dict)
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


def check_improvement(claim: Result) -> None:
    """Rule 3. A paired race is won by its pairs, whatever the two medians are."""
    objective = claim.objective
    by_pairs = claim.races and set(claim.sampled) & set(objective.factors) - {_TIME}
    if not (by_pairs or objective.improves(claim.metrics, claim.against)):
        new, old = (_figure(objective.value(side)) for side in (claim.metrics, claim.against))
        raise NoImprovement(
            f"Result {short(claim.kappa)} is no improvement: {new} against {old}, to {objective}."
        )


def check_beaten(claim: Result, beaten: Result) -> None:
    """Rule 4."""
    ours, theirs = ((c.harness, c.baseline, c.objective) for c in (claim, beaten))
    if ours != theirs:
        raise NoImprovement(
            f"Result {short(claim.kappa)} says that it beats {short(beaten.kappa)}, "
            "which has another harness, baseline or objective."
        )
    check_against(claim, beaten.metrics, short(beaten.kappa))


def check_against(claim: Result, actual: Metrics, whose: str) -> None:
    """Time is a ratio to the baseline's, so it carries over though it is measured anew."""
    for name in claim.objective.factors:
        if (name == _TIME or name not in claim.sampled) and claim.against[name] != actual.get(name):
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


def _claim(record: Record, chain: Chain) -> Result | None:
    if record.get("type") == RESULT:
        try:
            return chain.claims.setdefault(record["kappa"], Result.from_dict(record))
        except Unstated as error:
            chain.unstated.append(error.message)
    return None


def _figure(value: float) -> str:
    return figure(value) if abs(value) < math.inf else str(value)
