"""The calls that answer with JSON give the members that their types name, and no others."""

import typing

from support.harnesses import EVERY_LINE, HONEST, NO_HUNT, harness, prove

import heldapart
from heldapart.ledger.events import typed
from heldapart.ledger.store import Ledger


def test_each_answer_has_the_members_of_its_type(tmp_path):
    proved = prove(harness(tmp_path, gate=NO_HUNT, gap={"accept": EVERY_LINE}), HONEST)
    for function, *arguments in [
        (heldapart.attempts, proved.run),
        (heldapart.proposals, proved.run),
        (heldapart.proposal, proved.run, "1.1"),
        (heldapart.profiles, proved.run),
        (heldapart.log,),
        (heldapart.show, proved.kappa),
        (heldapart.read, proved.kappa),
    ]:
        kind, answer = typing.get_type_hints(function)["return"], function(*arguments)
        if typing.get_origin(kind) is list:
            (kind,), (answer,) = typing.get_args(kind), answer
        assert answer.keys() == typing.get_type_hints(kind).keys(), function.__name__

    with Ledger() as ledger:
        events = list(ledger.events(proved.run))
    assert events
    for event in events:
        assert typed(event).to_dict() == event.data
