"""A model in the Mage's seat: `anthropic:MODEL`, `openai:MODEL` or `litellm:MODEL`."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

from heldapart.core.brief import Brief, Proposal
from heldapart.core.errors import OverBudget
from heldapart.core.terminal import clip
from heldapart.models.messages import Reply, Request, likely_tokens
from heldapart.prompts import briefing, reading
from heldapart.seats.mage import replies
from heldapart.seats.mage.base import Desk, Mage
from heldapart.seats.mage.draft import Scope
from heldapart.seats.mage.edits import apply_reply

MOST_READS = 3
"""How often a model may ask for files before it has to answer."""
READ_TOKENS = 8000

_UNFINISHED = {
    "truncated": "The reply was cut off before its end, so none of it was applied. "
    "A shorter one, or a larger `max_tokens` on the seat, would fit.",
    "refused": "The model refused to answer.",
    "empty": "The reply was empty.",
}


def call_key(brief: Brief, attempt: int = 1) -> str:
    return f"mage/{brief.round}/{brief.finder.index}/{attempt}"


def with_read(scope: Scope, lines: Mapping[str, Sequence[range]]) -> Scope:
    """The scope once more lines have been shown."""
    excerpts = {path: [*old, *lines.get(path, ())] for path, old in scope.excerpts.items()}
    return dataclasses.replace(scope, excerpts=excerpts)


class ModelMage(Mage):
    blind = True

    def __init__(self, desk: Desk, kind: str) -> None:
        super().__init__(desk)
        self.model = desk.calls.model(f"{kind}:{desk.argument}", desk.settings)

    def forecast(self, brief: Brief) -> dict[str, Any]:
        """One call's tokens and worst-case money. Most proposals take one call."""
        request = briefing.for_seat(brief, self.model.settings).request
        return self.desk.calls.forecast(self.model, request)

    def propose(self, brief: Brief) -> Proposal:
        """Answers its requests for files, and sends a reply that cannot be applied back once."""
        first = briefing.for_seat(brief, self.model.settings)
        request, scope = first.request, Scope.of(brief, first.excerpts)
        reply = self._ask(request, call_key(brief))
        calls, reads, has_retried, reasoning = [reply.call], 0, False, ""
        while True:
            wanted = replies.Reply.parse(reply.text).reads if reply.complete else []
            room = self.model.settings.context_tokens - request.likely_tokens()
            room = min(READ_TOKENS, room - likely_tokens(reply.text) - 100)
            if wanted and reads < MOST_READS and room > 100:
                reads += 1
                text, lines = reading.read(brief, wanted, room)
                more = "or ask for more" if reads < MOST_READS else "as you cannot ask again"
                text += f"\n\nNow give your change, {more}."
                request, scope = (
                    briefing.follow_up(request, reply.text, text),
                    with_read(scope, lines),
                )
                proposal = Proposal(None, error="The budget ran out while it was reading files.")
            else:
                proposal = _proposal(brief, reply, scope)
                if wanted and proposal.error:
                    error = "No more files can be shown. Give your change from what you have seen."
                    proposal = dataclasses.replace(proposal, error=error)
                reasoning = proposal.reasoning or reasoning
                if has_retried or not proposal.error or reply.ending in ("truncated", "refused"):
                    break
                request, has_retried = briefing.again(request, reply.text, proposal.error), True
            try:
                reply = self._ask(request, call_key(brief, len(calls) + 1))
            except OverBudget:
                break  # the calls so far were paid for, so they are recorded
            calls.append(reply.call)
        return dataclasses.replace(proposal, reasoning=reasoning, calls=calls)

    def _ask(self, request: Request, key: str) -> Reply:
        return self.desk.calls.ask(self.model, request, role="mage", key=key)


def _proposal(brief: Brief, reply: Reply, scope: Scope) -> Proposal:
    if reply.complete:
        return apply_reply(brief.parent, reply.text, scope)
    return Proposal(None, clip(reply.text.partition("```")[0], 400), _UNFINISHED[reply.ending])
