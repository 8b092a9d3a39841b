"""A model in the Mage's seat: `anthropic:MODEL`, `openai:MODEL` or `litellm:MODEL`."""

import dataclasses
from typing import Any

from heldapart.core.brief import Brief, Proposal
from heldapart.core.errors import OverBudget
from heldapart.core.terminal import clip
from heldapart.models.messages import Reply, Request
from heldapart.prompts import briefing
from heldapart.seats.mage.base import Desk, Mage
from heldapart.seats.mage.draft import Scope
from heldapart.seats.mage.edits import apply_reply


def call_key(brief: Brief, attempt: int = 1) -> str:
    return f"mage/{brief.round}/{brief.finder.index}/{attempt}"


class ModelMage(Mage):
    blind = True

    def __init__(self, desk: Desk, kind: str) -> None:
        super().__init__(desk)
        self.model = desk.calls.model(f"{kind}:{desk.argument}", desk.settings)

    def forecast(self, brief: Brief) -> dict[str, Any]:
        """One call's tokens and worst-case money. A proposal takes one call, at most two."""
        return self.desk.calls.forecast(self.model, self._request(brief))

    def propose(self, brief: Brief) -> Proposal:
        request = self._request(brief)
        reply = self._ask(request, call_key(brief))
        first = _proposal(brief, reply)
        if not first.error or reply.ending in ("truncated", "refused"):
            return first
        try:
            reply = self._ask(briefing.again(request, reply.text, first.error), call_key(brief, 2))
        except OverBudget:
            return first  # it was paid for, so it is recorded; the next call stops the run
        second = _proposal(brief, reply)
        return dataclasses.replace(
            second,
            reasoning=second.reasoning or first.reasoning,
            calls=[*first.calls, *second.calls],
        )

    def _request(self, brief: Brief) -> Request:
        return briefing.request(brief, self.model.settings.context_tokens)

    def _ask(self, request: Request, key: str) -> Reply:
        return self.desk.calls.ask(self.model, request, role="mage", key=key)


def _proposal(brief: Brief, reply: Reply) -> Proposal:
    if reply.complete:
        return dataclasses.replace(
            apply_reply(brief.parent, reply.text, Scope.of(brief)), calls=[reply.call]
        )
    error = {
        "truncated": "The reply was cut off before its end, so none of it was applied. "
        "A shorter one, or a larger `max_tokens` on the seat, would fit.",
        "refused": "The model refused to answer.",
        "empty": "The reply was empty.",
    }[reply.ending]
    return Proposal(None, clip(reply.text.partition("```")[0], 400), error, [reply.call])
