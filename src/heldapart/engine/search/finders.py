"""Giving each finder its Mage."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from heldapart.core.brief import Brief, Feedback, Finder
from heldapart.core.candidate import Candidate
from heldapart.core.cases import Case
from heldapart.core.errors import BadInput
from heldapart.core.files import home
from heldapart.core.objective import Verdict
from heldapart.engine.config.schema import FinderConfig
from heldapart.engine.evaluation.evaluator import Evaluator
from heldapart.gap.feedback import make_feedback
from heldapart.models.calls import Calls
from heldapart.registry import mages
from heldapart.seats.mage.base import Desk, Mage
from heldapart.seats.mage.function import FunctionMage, Offer
from heldapart.seats.swordsman.metrics import STATIC

MageSpec = str | Callable[[Brief], Offer]
FUNCTION = "python"


@dataclass(frozen=True)
class Seat:
    finder: Finder
    mage: Mage
    name: str
    """What sits here, as results name it."""


def seat_finders(
    evaluator: Evaluator,
    chosen: MageSpec | None,
    calls: Calls,
    folder: Path,
    trial: Callable[[Candidate], Feedback],
    unsafe: bool,
) -> list[Seat]:
    """`chosen`, from `--mage`, takes every finder's seat. A product gets a finder a factor."""
    harness, config = evaluator.harness, evaluator.harness.config
    factors = config.objective.factors
    hidden = tuple(p for p in (*harness.withheld, home()) if p.exists())
    made: dict[Any, tuple[Mage, str]] = {}

    def seat(spec: MageSpec, from_config: bool) -> tuple[Mage, str]:
        settings: Mapping[str, Any] = {}
        if isinstance(spec, str) and spec in config.seats:
            settings = config.seats[spec].model_dump(exclude_unset=True, exclude={"mage"})
            if not (named := config.seats[spec].mage):
                raise harness.source.error(("seats", spec), f"the seat `{spec}` names no `mage`.")
            spec, from_config = named, True
        text = mages.anchored(spec, harness.folder) if isinstance(spec, str) else FUNCTION
        kind, _, argument = text.partition(":")
        desk = Desk(
            argument,
            calls,
            trial,
            folder,
            hidden,
            settings,
            config.gate,
            unsafe,
            harness.baseline,
            harness.folder,
        )
        if not isinstance(spec, str):
            return FunctionMage(desk, spec), FUNCTION
        if not harness.trusted and (kind == mages.CUSTOM or (from_config and kind != "reduce")):
            raise BadInput(
                f"This harness is someone else's, so its seat `{kind}` is not started for it.",
                "Choose one yourself with --mage.",
            )
        if kind != mages.CUSTOM:
            return mages.mage_maker(kind, config.seats)(desk), mages.public_name(text)
        maker = evaluator.parts.code.load(argument)
        if not (isinstance(maker, type) and issubclass(maker, Mage)):
            raise BadInput(f"`{argument}` is not a Mage.", "Subclass heldapart.kit.Mage.")
        return maker(desk), mages.public_name(text)

    seats = []
    for i, entry in enumerate(config.finders or [FinderConfig()] * max(1, len(factors))):
        if entry.factor and entry.factor not in factors:
            raise harness.source.error(("finders", i), f"`{entry.factor}` is not in the objective.")
        factor = entry.factor or (factors[i % len(factors)] if len(factors) > 1 else None)
        name = entry.name or (factor if factor and i < len(factors) else f"finder-{i + 1}")
        spec = chosen or entry.mage or config.mage or _default(evaluator)
        if spec not in made:
            made[spec] = seat(spec, chosen is None)
        seats.append(Seat(Finder(name, i, entry.lens, factor), *made[spec]))
    return seats


class ExampleTrials:
    """Tries a search's edits on the examples. Many never terminate, so the time limit is short."""

    def __init__(self, evaluator: Evaluator, retired: Callable[[], Sequence[Case]]) -> None:
        self._evaluator, self._retired = evaluator, retired
        self._seconds: float | None = None

    def __call__(self, candidate: Candidate) -> Feedback:
        start = time.monotonic()
        screened = self._evaluator.screen(candidate, self._retired(), seconds=self._seconds)
        if not screened.fault:
            self._seconds = max(0.1, 8 * (time.monotonic() - start))
        outcome = Verdict.FAILED if screened.fault else Verdict.PROVISIONAL
        detail = screened.fault or screened.misses
        return make_feedback(Feedback("", outcome, detail, screened.metrics)).feedback


def _default(evaluator: Evaluator) -> str:
    config = evaluator.harness.config
    if config.minimize and set(config.minimize) <= set(STATIC) and "call" in config.gate:
        return "reduce"
    raise BadInput(
        f"{evaluator.harness.source.name} names no `mage`.",
        "Pass one, such as --mage anthropic:MODEL or --mage files:DIR; `heldapart list` has all.",
    )
