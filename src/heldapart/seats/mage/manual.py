"""A person carries the brief to any chat window and pastes the reply back: `manual`."""

import dataclasses

from heldapart.attestation.canonical import digest
from heldapart.core.brief import Brief, Proposal
from heldapart.core.errors import BadInput, Paused
from heldapart.core.files import read_text, write_atomic
from heldapart.models.errand import errand
from heldapart.models.messages import Completion
from heldapart.models.model import seat_settings
from heldapart.prompts import briefing
from heldapart.seats.mage.base import Desk, Mage
from heldapart.seats.mage.draft import Scope
from heldapart.seats.mage.edits import apply_reply
from heldapart.seats.mage.model import call_key


class ManualMage(Mage):
    def __init__(self, desk: Desk) -> None:
        super().__init__(desk)
        if desk.argument:
            raise BadInput("`manual` takes nothing after it.", "Write --mage manual.")
        self._settings = seat_settings(desk.settings, "manual")
        desk.calls.admit(errand("manual", self._settings), "{call: …}")

    def propose(self, brief: Brief) -> Proposal:
        stem = f"round-{brief.round}-finder-{brief.finder.index + 1}"
        asked, answer = (self.desk.folder / f"{stem}.{part}.md" for part in ("brief", "reply"))
        request = briefing.request(brief, self._settings.context_tokens)
        text = read_text(answer).strip() if answer.exists() else ""

        def collect(seconds: float) -> Completion:
            if text:
                return Completion(text)
            write_atomic(asked, briefing.as_text(request).encode(errors="replace"))
            if not answer.exists():
                write_atomic(answer, b"")
            raise Paused(f"The brief is in {asked}\nPaste the model's reply into {answer}")

        # A reply that the person has mended is a new call.
        key = f"{call_key(brief)}/{digest(text.encode())}"
        model = errand("manual", self._settings, collect)
        reply = self.desk.calls.ask(model, request, role="mage", key=key)
        proposal = apply_reply(brief.parent, reply.text, Scope.of(brief))
        if proposal.error:
            raise Paused(
                f"The reply in {answer} cannot be applied. {proposal.error}\n"
                f"Mend it, or paste another answer to {asked}",
            )
        return dataclasses.replace(proposal, calls=[reply.call])
