"""`run --dry-run`: what a run could call and cost, with nothing called and nothing written."""

from collections.abc import Mapping
from typing import Any, TypedDict

from heldapart.engine.api import first_calls
from heldapart.engine.config.load import HarnessSpec, find_harness
from heldapart.engine.context import Context, Options, entry_of
from heldapart.engine.search.finders import MageSpec
from heldapart.gap.sources import Bank
from heldapart.ledger.store import Ledger
from heldapart.sandbox.python import PythonSpec


class Forecast(TypedDict):
    rounds: int
    finders: int
    roles: list[dict[str, Any]]
    """What each seat and solver says of one call, with its `role` and its number of `calls`."""
    calls: int
    tokens: float | None
    money: float | None
    notes: list[str]
    diagnosis: str | None
    profile: dict[str, Any] | None
    """Like `diagnosis`, the gate's, of the baseline."""


def forecast(
    spec: HarnessSpec,
    mage: MageSpec | None = None,
    rounds: int | None = None,
    budget: Mapping[str, float] | None = None,
    settings: Mapping[str, Any] | None = None,
    unsafe: bool = False,
    python: PythonSpec | None = None,
) -> Forecast:
    """The most that a run could call and cost."""
    options = Options(mage, "pause", rounds, budget, settings, unsafe=unsafe)
    with (
        find_harness(spec, settings, python) as (harness, _),
        Ledger(create=False) as ledger,
        Context(ledger, harness, options) as context,
    ):
        evaluator, config = context.evaluator, harness.config
        rounds = config.stop.rounds if rounds is None else rounds
        # The gate is not tested here, since a solver would have to be paid for that.
        start = entry_of("baseline", evaluator.baseline)
        roles: list[dict[str, Any]] = [
            each | {"role": "mage", "calls": rounds} for each in first_calls(context, start)
        ]
        diagnosis = context.diagnose(start.candidate, context.seats[0].finder)
        notes = (
            ["A reply that cannot be applied costs one more call, and later briefs are longer."]
            if roles
            else []
        )
        solver = evaluator.gate.capabilities.forecast
        if solver and evaluator.examples and (call := solver(evaluator.examples)):
            source, proposals = evaluator.source, rounds * len(context.seats)
            draw = (
                min(evaluator.draw, source.sealed) if isinstance(source, Bank) else evaluator.draw
            )
            looks = 1 if evaluator.rules.sealed else proposals
            calls = len(evaluator.examples) * (proposals + 1) + 2 * draw * looks
            roles.append(call | {"role": "solver", "calls": calls})
        if config.critic:
            notes.append("The critic adds up to one short call a round.")
        if caps := context.run.calls.budget.model_dump(exclude_none=True):
            notes.append(
                f"The budget stops it at {', '.join(f'{k} {v:g}' for k, v in caps.items())}."
            )

    def total(key: str) -> float | None:
        known = all(role[key] is not None for role in roles)
        return sum(role[key] * role["calls"] for role in roles) if known else None

    return {
        "rounds": rounds,
        "finders": len(context.seats),
        "roles": roles,
        "calls": sum(role["calls"] for role in roles),
        "tokens": total("tokens"),
        "money": total("money"),
        "notes": notes,
        "diagnosis": diagnosis.text if diagnosis else None,
        "profile": diagnosis.profile.as_dict() if diagnosis and diagnosis.profile else None,
    }
