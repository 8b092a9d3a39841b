"""The one narrow way back from the gate to the Mage and the critic."""

from heldapart.core.brief import Feedback
from heldapart.core.objective import Metrics, Verdict
from heldapart.core.terminal import clip

NOT_VALIDATED = "not-validated"


def make_feedback(
    *,
    idea: str,
    finder: str,
    candidate: str | None,
    on_examples: Verdict,
    detail: str,
    metrics: Metrics,
    passed_witnesses: bool | None = None,
) -> Feedback:
    """All that is learnt of one proposal.

    `on_examples`, `detail` and `metrics` are settled before any witness is drawn. The look
    itself enters as one bit, or as None if there was none.
    """
    outcome = str(on_examples)
    if passed_witnesses is False:
        outcome = NOT_VALIDATED
        detail = "It passed the examples, and was not confirmed on the held-out witnesses."
    elif passed_witnesses and on_examples == Verdict.PROVISIONAL:
        outcome, detail = Verdict.VALIDATED.value, ""
    return Feedback(clip(idea, 300), outcome, detail[:2000], metrics, finder, candidate)
