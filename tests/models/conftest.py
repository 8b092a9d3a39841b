import contextlib

import pytest
from support.model_server import ModelServer

from heldapart.core.brief import Brief
from heldapart.core.candidate import Candidate
from heldapart.core.cases import Case
from heldapart.core.objective import Objective
from heldapart.ledger.journal import Journal, Tally
from heldapart.ledger.store import Ledger
from heldapart.models import retry as trouble
from heldapart.models.budget import Budget
from heldapart.models.calls import Calls
from heldapart.seats.mage.base import Desk


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    monkeypatch.setattr(trouble, "FIRST_PAUSE", 0.001)


@pytest.fixture
def stack():
    with contextlib.ExitStack() as stack:
        yield stack


@pytest.fixture
def serve(stack, monkeypatch):
    """Starts a server and points both SDKs at it."""
    return lambda answers: stack.enter_context(ModelServer(answers)).seat(monkeypatch)


@pytest.fixture
def ledger(stack):
    return stack.enter_context(Ledger())


@pytest.fixture
def open_calls(stack, ledger):
    """Opens the run's calls, as a start or a resume does."""

    def opened(seats=None, elapsed=None, **budget):
        calls = Calls(Journal(ledger, "run", Tally), Budget(**budget), seats, elapsed)
        stack.callback(calls.close)
        return calls

    return opened


@pytest.fixture
def desk(open_calls, home):
    def made(argument, calls=None, **rest):
        return Desk(argument, calls or open_calls(), None, home / "runs" / "run", **rest)

    return made


@pytest.fixture
def brief():
    return Brief(
        name="double",
        goal="Make solve() smaller.",
        objective=Objective("minimize", ("bytes",)),
        parent=Candidate(
            {"solution.py": b"def solve(n):\n    result = n + n\n    return result\n"}
        ),
        metrics={"bytes": 51},
        examples=[Case([n], 2 * n) for n in (3, 41)],
    )
