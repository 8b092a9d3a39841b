"""A Python callable in the Mage's seat."""

from collections.abc import Callable, Mapping

from heldapart.core.brief import Brief, Proposal
from heldapart.core.candidate import Candidate
from heldapart.core.errors import BadInput
from heldapart.seats.mage.base import Desk, Mage
from heldapart.seats.mage.draft import Scope
from heldapart.seats.mage.edits import apply_reply, has_edits

Offer = Proposal | Candidate | Mapping[str, str | bytes | None] | str | None
"""The new text of a one-file artefact, a reply as a model gives it, files by name (None deletes
one), a `Candidate` (which can set modes too), or nothing."""


class FunctionMage(Mage):
    def __init__(self, desk: Desk, function: Callable[[Brief], Offer]) -> None:
        super().__init__(desk)
        self._function = function

    def propose(self, brief: Brief) -> Proposal | None:
        offer, parent = self._function(brief), brief.parent
        if offer is None or isinstance(offer, Proposal):
            return offer
        if isinstance(offer, Candidate):
            return Proposal(offer)
        if isinstance(offer, str):
            if has_edits(offer) or len(parent.files) > 1:
                return apply_reply(parent, offer, Scope.of(brief))
            return Proposal(parent.with_text(offer))
        if not isinstance(offer, Mapping):
            raise BadInput(
                f"The Mage returned a value of type {type(offer).__name__}.",
                "Return text, a dict of files, a Proposal, or None.",
            )
        for name, content in offer.items():
            if isinstance(content, str):
                parent = parent.with_text(content, name)
            elif content is None:
                files = {path: data for path, data in parent.files.items() if path != name}
                parent = Candidate(files, {p: m for p, m in parent.modes.items() if p != name})
            else:
                parent = Candidate({**parent.files, name: content}, parent.modes)
        return Proposal(parent)
