"""The person's decisions. From the terminal, the console or a function, the first one stands."""

from heldapart.core.brief import Decision, Pending
from heldapart.core.errors import BadInput
from heldapart.core.terminal import progress
from heldapart.engine.state import waiting
from heldapart.ledger.journal import Journal
from heldapart.seats import human


def pending_of(journal: Journal, name: str) -> Pending:
    slot = journal.state["slots"][name]
    candidate, parent = (journal.ledger.get_candidate(slot[k]) for k in ("candidate", "parent"))
    return Pending(
        journal.run, name, slot["finder"], slot["mage"], slot["reasoning"], candidate, parent
    )


def record_decision(journal: Journal, name: str, decision: Decision, via: str) -> bool:
    """False if it was decided already."""
    with journal.transaction():
        if name not in waiting(journal.state):
            if journal.find("proposed", name) is None:
                raise BadInput(f"Run {journal.run} has no proposal `{name}`.")
            return False
        kind = "standing" if decision.standing and decision.accept else "single"
        data = {"id": name, "accept": decision.accept, "kind": kind, "via": via}
        return journal.log("decided", data | {"reason": decision.reason[:2000]}, name)


def consult(journal: Journal, name: str, approve: str | human.Approver) -> bool:
    """Get a proposal decided. False if it has to wait."""

    def is_decided() -> bool:
        journal.refresh()
        return name not in waiting(journal.state)

    if name not in waiting(journal.state) or is_decided():
        return True
    decision: Decision | None = None
    if journal.state["standing"]:
        decision, via = Decision(True, standing=True), "flag"
    elif approve == "ask":
        decision, via = human.ask(pending_of(journal, name), is_decided), "terminal"
    elif callable(approve):
        decision, via = human.from_function(approve, pending_of(journal, name)), "function"
    if decision and record_decision(journal, name, decision, via):
        return True
    if approve == "ask" and is_decided():
        first = journal.state["slots"][name]["decision"]
        verb = "accepted" if first["accept"] else "declined"
        progress(("note", f"Proposal {name} was {verb} elsewhere first, and that stands."))
    return is_decided()
