"""What weakens a draw as evidence. `check` warns of each, and a result repeats it."""

import time
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import PurePath

from heldapart.core.cases import Case
from heldapart.engine.evaluation.grading import Grader
from heldapart.gap.seeds import stream
from heldapart.gap.sources import Bank, Generator, quick_id
from heldapart.registry.gates import CUSTOM

_ENOUGH_TO_VARY = 10
_MOSTLY = 0.9
_ALIKE, _REPEATS = "The answers hardly vary", "The generator repeats itself"
ANSWERED = 200
"""How many witnesses' answers are compared."""
LINES_UNCHECKED = (
    "The gate did not check that the changed lines ran. `heldapart check` lists the lines that no "
    "witness reaches."
)
_SECONDS = 0.2  # for telling large inputs apart


def weaknesses(grader: Grader, witnesses: Sequence[Case], seed: str) -> list[str]:
    """`witnesses` are the start of the draw that `seed` gave; the first have their answers."""
    source, sample = grader.source, witnesses[:ANSWERED]
    if grader.rules.source == "census" or not sample:
        return []
    found = [alike_answers(grader, sample)]
    if isinstance(source, Bank):
        found.append(seen_rows(source))
    elif source:
        found += [_repeats(grader, witnesses), _ignores_seed(source, sample, seed)]
    return [warning for warning in found if warning]


def distinct_warnings(warnings: Iterable[str | None]) -> list[str]:
    """Two samples can give the same warning, with other figures after its colon."""

    def kind(warning: str) -> str:
        return next((start for start in (_ALIKE, _REPEATS) if warning.startswith(start)), warning)

    return [*{kind(warning): warning for warning in warnings if warning}.values()]


def seen_rows(bank: Bank) -> str | None:
    if not bank.shown or bank.is_split:
        return None
    return (
        f"{len(bank.shown):,} of the {bank.size:,} rows of {PurePath(bank.name).name} are "
        "examples, or were in an earlier run, so they are no evidence. Replace them with new rows."
    )


def alike_answers(grader: Grader, cases: Sequence[Case]) -> str | None:
    """It gives the share and not the answer, which is a witness's."""
    if grader.harness.gate_kind == CUSTOM and not grader.gate.capabilities.target:
        return None  # such a gate's answer may be a verdict, the same on every case
    answers = Counter(_answer(case) for case in cases if case.is_answered)
    if (total := answers.total()) < _ENOUGH_TO_VARY or total < len(cases):
        return None
    (((raised, _), most),) = answers.most_common(1)
    if most < _MOSTLY * total:
        return None
    return (
        f"{_ALIKE}: {most:,} of {total:,} witnesses have the same "
        f"{'exception' if raised else 'one'}, so the rest of the behaviour is barely tested. "
        "Add cases with other answers."
    )


def _answer(case: Case) -> tuple[str | None, str]:
    effects = case.effects
    if isinstance(effects, dict):  # only some calls are repeated, and no message is compared
        effects = {
            name: part
            for name, part in effects.items()
            if name not in ("repeats", "raised", "stated")
        }
    return case.raises, repr([case.expected, effects or None])


def _repeats(grader: Grader, drawn: Sequence[Case]) -> str | None:
    due = time.monotonic() + _SECONDS
    inputs = [quick_id(case) for case in drawn if time.monotonic() < due]
    shown = {quick_id(case) for case in grader.examples if time.monotonic() < due + _SECONDS}
    distinct, seen = len(set(inputs)), sum(each in shown for each in inputs)
    if distinct >= len(inputs) / 4 and seen <= len(inputs) / 4:
        return None
    return (
        f"{_REPEATS}: {len(inputs):,} witnesses hold {distinct:,} distinct "
        f"inputs, and {seen:,} are among the examples. A table of answers could pass. Widen it."
    )


def _ignores_seed(source: Generator, drawn: Sequence[Case], seed: str) -> str | None:
    rng, due = stream(seed, "draw"), time.monotonic() + _SECONDS / 4
    again = ((case, *source.draw(rng, 1)) for case in drawn[:20] if time.monotonic() < due)
    if all(quick_id(first) == quick_id(second) for first, second in again):
        return None
    return (
        "The generator gives other witnesses for the same seed, so no draw can be replayed. "
        "Take all its randomness from `rng`, and keep nothing between calls."
    )
