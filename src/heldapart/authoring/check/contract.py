"""What the harness says: who holds which files, and whether its seats can be filled."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from heldapart.authoring.check.findings import Checked
from heldapart.core.brief import Feedback
from heldapart.core.errors import BadInput, HeldapartError
from heldapart.core.objective import Verdict
from heldapart.core.terminal import clip, plural
from heldapart.engine.config.harness import Harness
from heldapart.engine.evaluation.evaluator import Evaluator
from heldapart.engine.search.finders import seat_finders
from heldapart.gap.seeds import stream
from heldapart.gap.sources import Bank
from heldapart.models.calls import Calls
from heldapart.models.messages import Reply, Request
from heldapart.models.model import KINDS, Model
from heldapart.models.settings import SeatSettings
from heldapart.sandbox.folders import TemporaryFolder


class WouldPay(HeldapartError):
    """Going on would take a call to a model."""


class NotReady(WouldPay):
    """A model is named rightly, and this shell lacks its key or its SDK."""


class NoCalls(Calls):
    """Models can be named, and none is called."""

    def model(self, spec: str, settings: Mapping[str, Any] | SeatSettings | None = None) -> Model:
        try:
            return super().model(spec, settings)
        except BadInput as error:
            kind, _, name = (self.seats.get(spec, {}).get("mage") or spec).partition(":")
            if kind in KINDS and name:
                raise NotReady(error.message, error.advice) from None
            raise

    def ask(self, model: Model, request: Request, **_: Any) -> Reply:
        raise WouldPay(f"That would call {model.spec}.")


def name_left_out(harness: Harness, checked: Checked) -> None:
    names: dict[str, list[str]] = {}
    for name, why in harness.left_out.items():
        names.setdefault(why, []).append(name)
    for why, some in names.items():
        checked.add(
            "contract", "note", f"No candidate or model gets {clip(', '.join(some), 200)}: {why}."
        )


def describe(evaluator: Evaluator, checked: Checked) -> None:
    harness, source = evaluator.harness, evaluator.source
    beside = f", and candidates can read {len(harness.context):,} more" if harness.context else ""
    if isinstance(source, Bank):
        held = source.sealed if source.is_split else source.size
        repeats = source.rows - source.size
        witnesses = f"{held:,} witnesses are in {source.name}"
        if repeats:
            witnesses += f" ({repeats:,} repeated rows count once)"
    elif source:
        witnesses = f"each draw is {evaluator.draw:,} new witnesses from {source.name}"
    else:
        witnesses = "the gate checks the whole problem"
    count = len(evaluator.examples)
    checked.add(
        "contract",
        "ok",
        f"The Mage may change {clip(', '.join(harness.baseline.files), 200)}{beside}.",
        f"It sees {plural(count, 'example')}; {witnesses}.",
    )
    if isinstance(source, Bank) and _states_no_answer(evaluator, source):
        checked.add(
            "contract",
            "note",
            f"{source.name} states no answers, so the baseline's are the right ones. If it has "
            "them under another name, give that as `gap.columns.expected`.",
        )
    for reading in evaluator.parts.readings:
        checked.add("contract", "note", *reading.notes)
        checked.add("contract", "warning", *reading.warnings)
    if evaluator.examples:
        checked.add("contract", "ok", *evaluator.gate.preview(evaluator.examples[0]))
    if evaluator.gate.caveat:
        checked.add("contract", "note", evaluator.gate.caveat)


def _states_no_answer(evaluator: Evaluator, bank: Bank) -> bool:
    some = bank.draw(stream("", "answers"), 100)
    return evaluator.gate.uses_baseline and not any(case.is_answered for case in some)


def try_seats(evaluator: Evaluator, calls: Calls, unsafe: bool, checked: Checked) -> None:
    """A seat that is wrong in the config raises; one that only lacks its key is a warning."""
    harness, config = evaluator.harness, evaluator.harness.config
    if not harness.trusted:
        return
    folder = TemporaryFolder()
    try:
        names = _seated(evaluator, calls, folder.path, unsafe)
        if config.critic:
            calls.model(config.critic)
    except NotReady as error:
        checked.add("contract", "warning", str(error))
    except BadInput:
        if config.mage or any(finder.mage for finder in config.finders):
            raise
        checked.add(
            "contract",
            "note",
            "It names no Mage, so `run` needs --mage; `heldapart list` has the seats.",
        )
    else:
        checked.add("contract", "ok", f"The Mage is {', '.join(names)}.")
    finally:
        folder.close()


def _seated(evaluator: Evaluator, calls: Calls, folder: Path, unsafe: bool) -> list[str]:
    untried = Feedback("", Verdict.FAILED, "check tries no candidate of a Mage")
    seats = seat_finders(evaluator, None, calls, folder, lambda candidate: untried, unsafe)
    return list(dict.fromkeys(seat.name for seat in seats))
