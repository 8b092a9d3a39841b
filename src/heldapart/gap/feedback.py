"""The one narrow way back from the gate to the Mage and the critic."""

from dataclasses import replace
from typing import NamedTuple

from heldapart.core.brief import Feedback
from heldapart.core.objective import Verdict
from heldapart.core.terminal import clip
from heldapart.gap.acceptance import Evidence

NOT_VALIDATED = "not-validated"


class Disclosed(NamedTuple):
    feedback: Feedback
    counterexample: str | None
    """A witness that becomes an example, as plain JSON."""


def make_feedback(
    on_examples: Feedback,
    evidence: Evidence | None = None,
    passed: bool = False,
    may_quote: bool = False,
) -> Disclosed:
    """All that is learnt of one proposal (rule 3).

    `on_examples` was settled before any witness was drawn. Of the `evidence`, only the bit `passed`
    gets through and, if the witnesses never run out (`may_quote`), one that the candidate failed.
    """
    outcome, detail = str(on_examples.outcome), on_examples.detail[:2000]
    if evidence and not passed:
        outcome = NOT_VALIDATED
        detail = "It passed the examples, and was not confirmed on the held-out witnesses."
    elif evidence and outcome == Verdict.PROVISIONAL:
        outcome, detail = Verdict.VALIDATED.value, ""
    feedback = replace(
        on_examples, idea=clip(on_examples.idea, 300), outcome=outcome, detail=detail
    )
    return Disclosed(feedback, evidence.counterexample if evidence and may_quote else None)
