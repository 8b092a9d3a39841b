"""A person carries the brief to any chat window and pastes the reply back: `manual`."""

import dataclasses
from pathlib import Path

from heldapart.attestation.canonical import digest
from heldapart.core.brief import Brief, Proposal
from heldapart.core.errors import BadInput, Paused
from heldapart.core.files import read_text, write_atomic
from heldapart.models.errand import errand
from heldapart.models.messages import Completion
from heldapart.models.model import seat_settings
from heldapart.prompts import briefing, reading
from heldapart.seats.mage.base import Desk, Mage
from heldapart.seats.mage.draft import Scope
from heldapart.seats.mage.edits import apply_reply
from heldapart.seats.mage.model import READ_TOKENS, call_key, with_read
from heldapart.seats.mage.replies import Reply


class ManualMage(Mage):
    def __init__(self, desk: Desk) -> None:
        super().__init__(desk)
        if desk.argument:
            raise BadInput("`manual` takes nothing after it.", "Write --mage manual.")
        self._settings = seat_settings(desk.settings, "manual")
        desk.calls.admit(errand("manual", self._settings), "{call: …}")

    def propose(self, brief: Brief) -> Proposal:
        stem = f"round-{brief.round}-finder-{brief.finder.index + 1}"
        asked, answer, reads = (
            self.desk.folder / f"{stem}.{part}" for part in ("brief.md", "reply.md", "reads.txt")
        )
        text = _text_of(answer)
        news = f"The brief is in {asked}"
        if wanted := Reply.parse(text).reads:
            lines = "\n".join(f"READ {path}:{what}".rstrip(":") for path, what in wanted)
            write_atomic(reads, f"{_text_of(reads)}\n\n{lines}".encode())
            write_atomic(answer, b"")
            text, news = "", f"What the reply asked for is now at the end of {asked}"
        first = briefing.for_seat(brief, self._settings)
        request, scope = first.request, Scope.of(brief, first.excerpts)
        for turn in _text_of(reads).split("\n\n"):
            if wanted := Reply.parse(turn).reads:
                shown, ranges = reading.read(brief, wanted, READ_TOKENS)
                user = f"{request.user}\n\n## What you asked to read\n{shown}"
                request, scope = dataclasses.replace(request, user=user), with_read(scope, ranges)

        def collect(seconds: float) -> Completion:
            if text:
                return Completion(text)
            write_atomic(asked, briefing.as_text(request).encode(errors="replace"))
            if not answer.exists():
                write_atomic(answer, b"")
            raise Paused(f"{news}\nPaste the model's reply into {answer}")

        # A reply that the person has corrected is a new call.
        key = f"{call_key(brief)}/{digest(text.encode())}"
        model = errand("manual", self._settings, collect)
        reply = self.desk.calls.ask(model, request, role="mage", key=key)
        proposal = apply_reply(brief.parent, reply.text, scope)
        if proposal.error:
            raise Paused(
                f"The reply in {answer} cannot be applied. {proposal.error}\n"
                f"Correct it, or paste another answer to {asked}",
            )
        return dataclasses.replace(proposal, calls=[reply.call])


def _text_of(path: Path) -> str:
    return read_text(path).strip() if path.exists() else ""
