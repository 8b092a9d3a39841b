"""The person's decisions (rule 5). Wherever they are made, the first stands."""

from heldapart.core.brief import Decision, Pending
from heldapart.core.errors import BadInput
from heldapart.core.terminal import progress
from heldapart.engine.state import RunState
from heldapart.ledger.events import Decided, ProposalId, Proposed
from heldapart.ledger.journal import Journal
from heldapart.seats import human


def pending_of(journal: Journal[RunState], id: ProposalId) -> Pending:
    made = journal.state.slots[id].proposed
    assert made and made.candidate
    candidate, parent = map(journal.ledger.get_candidate, (made.candidate, made.parent))
    return Pending(journal.run, str(id), made.finder, made.mage, made.reasoning, candidate, parent)


def record_decision(
    journal: Journal[RunState], id: ProposalId, decision: Decision, via: str
) -> bool:
    """False if it was decided already."""
    with journal.transaction():
        if id not in journal.state.waiting:
            if journal.get(Proposed, id) is None:
                raise BadInput(f"Run {journal.run} has no proposal `{id}`.")
            return False
        kind = "standing" if decision.standing and decision.accept else "single"
        return journal.record(Decided(id, decision.accept, kind, via, decision.reason[:2000]))


def consult(journal: Journal[RunState], id: ProposalId, approve: str | human.Approver) -> bool:
    """Get a proposal decided. False if it has to wait."""

    def is_decided() -> bool:
        journal.refresh()
        return id not in journal.state.waiting

    if id not in journal.state.waiting or is_decided():
        return True
    decision: Decision | None = None
    if journal.state.opened.standing:
        decision, via = Decision(True, standing=True), "flag"
    elif approve == "ask":
        decision, via = human.ask(pending_of(journal, id), is_decided), "terminal"
    elif callable(approve):
        decision, via = human.from_function(approve, pending_of(journal, id)), "function"
    if decision and record_decision(journal, id, decision, via):
        return True
    if approve == "ask" and is_decided() and (first := journal.state.slots[id].decision):
        verb = "accepted" if first.accept else "declined"
        progress(("note", f"Proposal {id} was {verb} elsewhere first, and that stands."))
    return is_decided()
