"""The one narrow way back from the gate to the Mage and the critic."""

from dataclasses import replace
from typing import NamedTuple

from heldapart.core.brief import Diagnosis, Feedback
from heldapart.core.objective import Verdict
from heldapart.core.terminal import clip
from heldapart.gap.acceptance import Evidence

NOT_VALIDATED = "not-validated"

_MOST_DIAGNOSIS = 40_000
_WHY = {
    "": "It passed the examples, and was not confirmed on the held-out witnesses.",
    "wrong": "It passed the examples, and behaved differently on held-out inputs.",
    "failed": "It failed a check of the gate.",
    "unreached": "No wrong answer was found, but no check ran a part of the change.",
    "unchecked": "No wrong answer was found, but the gate could not check the change.",
    "no-gain": "The paired measurements showed that it is no better.",
    "bound": "The paired measurements did not show that it keeps to the constraints.",
    "timing": "The paired measurements showed no clear gain.",
    "evidence": "The held-out witnesses did not confirm a gain.",
}


class Disclosed(NamedTuple):
    feedback: Feedback
    counterexample: str | None
    """A witness that becomes an example, as plain JSON."""


def make_feedback(
    on_examples: Feedback,
    evidence: Evidence | None = None,
    passed: bool = False,
    cause: str = "",
    source: str = "bank",
    may_retire: bool = False,
) -> Disclosed:
    """All that is learnt of one proposal (rule 3).

    `on_examples` was settled before any witness was drawn. From a bank, only the bit `passed` gets
    through. Other sources do not wear out, so the `cause` of a refusal does too, and with
    `may_retire` a generated witness that it failed, or a finding that is not private.
    """
    feedback = replace(
        on_examples,
        idea=clip(on_examples.idea, 300),
        outcome=str(on_examples.outcome),
        detail=on_examples.detail[:2000],
    )
    if not evidence:
        return Disclosed(feedback, None)
    if passed:
        if feedback.outcome == Verdict.PROVISIONAL:
            feedback = replace(feedback, outcome=Verdict.VALIDATED.value, detail="")
        return Disclosed(feedback, None)
    proof = evidence.proof
    is_told = may_retire and proof is not None and proof.status != "proved" and not proof.private
    if not is_told and (source == "bank" or not may_retire):
        cause = ""
    detail = _WHY[cause] + (f" The gate says: {proof.sentence[:2000]}" if proof and is_told else "")
    if cause in ("no-gain", "bound", "timing", "evidence") and not evidence.failures:
        detail = f"Every answer was right. {detail}"
    feedback = replace(feedback, outcome=NOT_VALIDATED, detail=detail, cause=cause)
    is_quotable = is_told or (may_retire and source == "generator")
    return Disclosed(feedback, evidence.counterexample if is_quotable else None)


def disclose(diagnosis: Diagnosis | None) -> Diagnosis | None:
    """A gate makes a diagnosis from the examples alone; here it is held to a size."""
    return diagnosis and replace(diagnosis, text=diagnosis.text[:_MOST_DIAGNOSIS])
