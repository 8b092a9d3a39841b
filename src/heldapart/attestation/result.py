"""A result: the signed record of a validated candidate. The signer and the verifier share it."""

# ruff: noqa: RUF009  (`_at` and `_optional` return fields)

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, NotRequired, TypedDict

from heldapart.attestation.canonical import KAPPA
from heldapart.attestation.records import RESULT, Record
from heldapart.core.errors import NotVerified
from heldapart.core.objective import Metrics, Objective
from heldapart.core.terminal import short

RUN_NAME = re.compile(r"[0-9A-Za-z_-]{1,64}")
MOST_NAMES = 100
"""In any list of texts, such as the warnings."""
_NEVER_SAMPLED = {"bytes", "lines", "words", "nodes"}


class Unstated(NotVerified):
    """A result leaves out a field that the checks need, or gives it the wrong type."""


class CallNames(TypedDict, total=False):
    """A model call that a Mage says it made. The request and the reply are κs."""

    model: str
    prompt: str
    request: str
    reply: str


class RaceResult(TypedDict):
    """One paired test, as a result states it."""

    test: str
    """`objective`, or the name of a constraint."""
    wins: int
    losses: int
    inputs: int
    margin: float
    ratio: float | None
    interval: list[float] | None
    around: NotRequired[str]
    """What the ratio leaves out: `transport` or `start-up`."""
    whole: NotRequired[float]
    """The ratio with that left in."""
    total: NotRequired[float]
    """The ratio of the sums over all pairs, if that is a loss where the median is a gain."""
    start: NotRequired[list[float]]
    """If it is slower to start: its seconds and the incumbent's."""
    packing: NotRequired[bool]
    """Whether packing the answers had to stay in the ratio."""
    workload: NotRequired[int]
    """The length of the recorded workload of which `inputs` calls were replayed."""


def is_kappa(value: Any) -> bool:
    return isinstance(value, str) and KAPPA.fullmatch(value) is not None


def is_metrics(value: Any) -> bool:
    return isinstance(value, dict) and all(type(item) in (int, float) for item in value.values())


def is_share(value: Any) -> bool:
    return type(value) in (int, float) and 0 <= value <= 1


def _is_text(value: Any) -> bool:
    return isinstance(value, str)


def _is_run(value: Any) -> bool:
    return isinstance(value, str) and RUN_NAME.fullmatch(value) is not None


def _is_names(value: Any) -> bool:
    return isinstance(value, list) and len(value) <= MOST_NAMES and all(map(_is_text, value))


def _is_count(value: Any) -> bool:
    return type(value) is int and 0 <= value <= 10**9


def _is_objective(value: Any) -> bool:
    return (
        isinstance(value, dict)
        and list(value) in (["minimize"], ["maximize"])
        and all(_is_names(factors) and len(factors) <= 16 for factors in value.values())
    )


def _is_toolchain(value: Any) -> bool:
    return isinstance(value, list) and all(
        isinstance(tool, dict)
        and tool.keys() >= {"name", "version", "digest"}
        and all(map(_is_text, tool.values()))
        for tool in value
    )


def _at(path: str, fits: Callable[[Any], object] | None = None, *, null: bool = False) -> Any:
    """A field that is always written. With `fits`, a reader refuses a value that fails it."""
    return field(metadata={"path": path.split("."), "fits": fits, "null": null})


def _optional(path: str, fits: Callable[[Any], object] | None = None) -> Any:
    """A field that is left out where it does not apply."""
    return field(default=None, metadata={"path": path.split("."), "fits": fits, "null": True})


@dataclass(frozen=True, slots=True, kw_only=True)
class Result:
    """Each field with its place in the JSON. docs/formats.md says what they mean."""

    kappa: str = _optional("kappa")
    signer: str = _optional("identity.did")
    """It and `kappa` are there once it is signed."""
    name: str = _at("name", _is_text)
    created: str = _at("created", _is_text)
    prior: str | None = _at("prior")
    harness: str = _at("trace.harness", is_kappa)
    baseline: str = _at("trace.baseline", is_kappa)
    candidate: str = _at("trace.candidate", is_kappa)
    product: str | None = _at("trace.product", is_kappa, null=True)
    goal: dict[str, list[str]] = _at("trace.objective", _is_objective)
    metrics: Metrics = _at("trace.metrics", is_metrics)
    against: Metrics = _at("trace.against", is_metrics)
    beats: str | None = _at("trace.beats", is_kappa, null=True)
    run: str = _at("trace.run", _is_run)
    proposal: str | None = _at("trace.proposal")
    seat: str = _at("trace.mage.seat", _is_text)
    finder: str = _at("trace.mage.finder")
    blind: bool = _at("trace.mage.blind")
    calls: list[CallNames] = _at("trace.mage.calls")
    personas: dict[str, str] = _at("trace.mage.personas")
    approval: str = _at("trace.approval.kind", _is_text)
    approved_via: str | None = _optional("trace.approval.via")
    seed: str = _at("witness.seed", _is_text)
    attempt: int = _at("witness.attempt", _is_count)
    drawn: int = _at("witness.drawn", _is_count)
    drawn_in: str = _at("witness.run", _is_run)
    """The run whose secret gave the seed. A candidate seen before keeps its first attempt."""
    commitment: str = _at("witness.commitment", is_kappa)
    source: str = _at("witness.source", _is_text)
    shown: str | None = _at("witness.shown", is_kappa, null=True)
    held: list[str] = _at("witness.held", _is_names)
    isolation: str = _at("witness.isolation", _is_text)
    proposer: str = _at("witness.proposer", _is_text)
    claim: str = _at("witness.claim", _is_text)
    python: str | None = _optional("witness.python", _is_text)
    toolchain: Sequence[Mapping[str, str]] | None = _optional("witness.toolchain", _is_toolchain)
    rules: int | None = _optional("witness.rules", _is_count)
    """The version of the checks that it passed. A result without one passed version 1."""
    proof: dict[str, Any] | None = _optional("witness.proof", lambda v: isinstance(v, dict))
    warnings: list[str] | None = _optional("witness.warnings", _is_names)
    paired: Mapping[str, Any] | None = _optional("witness.paired")
    alpha: float | None = _optional("witness.alpha")
    level: float | None = _optional("witness.level", is_share)
    counted: int | None = _optional("witness.counted", _is_count)
    failures: int | None = _optional("witness.failures", _is_count)
    bound: float | None = _optional("witness.bound", is_share)
    fixed: int | None = _optional("witness.fixed")
    broken: int | None = _optional("witness.broken")
    p: float | None = _optional("witness.p")
    races: Sequence[Any] | None = _optional("witness.races")

    @property
    def objective(self) -> Objective:
        return Objective.of(self.goal)

    @property
    def sampled(self) -> set[str]:
        """The metrics that were measured on the witnesses, so that another draw may change them."""
        return set(self.held) - _NEVER_SAMPLED

    def to_dict(self) -> Record:
        record: Record = {"type": RESULT}
        for each in fields(self):
            if (value := getattr(self, each.name)) is not None or each.default is not None:
                *blocks, key = each.metadata["path"]
                block = record
                for name in blocks:
                    block = block.setdefault(name, {})
                block[key] = value
        return record

    @classmethod
    def from_dict(cls, record: Mapping[str, Any]) -> "Result":
        """Raises `Unstated` unless every field that a check or a report uses has its type."""

        def unstated(path: str) -> Unstated:
            return Unstated(f"Result {short(record['kappa'])} states no usable `{path}`.")

        values = {}
        for each in fields(cls):
            value: Any = record
            for key in each.metadata["path"]:
                value = value.get(key) if isinstance(value, dict) else None
            fits = each.metadata["fits"]
            if fits and not (each.metadata["null"] if value is None else fits(value)):
                raise unstated(".".join(each.metadata["path"]))
            values[each.name] = value
        result = cls(**values)
        for side in ("metrics", "against"):
            if not values[side].keys() >= set(result.objective.factors):
                raise unstated(f"trace.{side}")
        return result
