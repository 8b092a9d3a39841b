"""A run may crash at any event and be resumed, any number of times, and nothing is lost."""

import json
import os
import tempfile
import threading
from collections import Counter
from pathlib import Path
from unittest import mock

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule
from support.harnesses import BASELINE, HONEST, MEMORISED, harness

import heldapart
from heldapart.engine.state import RunState
from heldapart.ledger.journal import Journal
from heldapart.ledger.store import Ledger

ROUNDS = 3
# Answers come from the gate itself, so that a trial costs no sandbox.
GATE = """
from heldapart.kit import Answer, Gate

class Reads(Gate):
    uses_baseline = False

    def ask(self, candidate, inputs):
        is_caught = candidate.held and ".get" in candidate.text()
        return [Answer("def solve" in candidate.text() and not is_caught)] * len(inputs)

    def judge(self, case, answer):
        return answer.value
"""
OFFERS = st.sampled_from([BASELINE, HONEST, MEMORISED, HONEST + "#" * 9, "broken", None])


class Crash(BaseException):
    """Like a kill, it is caught by nothing that would log a stop."""


class CrashAndResume(RuleBasedStateMachine):
    @initialize(offers=st.lists(st.tuples(*[OFFERS] * ROUNDS), min_size=1, max_size=3))
    def start(self, offers):
        self.temporary, self.offers, self.briefs = tempfile.TemporaryDirectory(), offers, {}
        os.environ["HELDAPART_HOME"] = f"{self.temporary.name}/home"
        gate, folder = {"class": "gate.py:Reads"}, Path(self.temporary.name, "digits")
        harness(folder, {"gate.py": GATE}, gate=gate, finders=len(offers), gap={"draw": 100})
        self.run = heldapart.run(folder, self.mage, "pause", rounds=ROUNDS).run

    def mage(self, brief):
        seen = brief.parent, brief.history, brief.counterexamples
        assert self.briefs.setdefault((brief.round, brief.finder.index), seen) == seen
        return self.offers[brief.finder.index][brief.round - 1]

    @rule(events=st.integers(0, 12), saves=st.booleans())
    def crash_after(self, events, saves):
        left, append = [events], Ledger.append

        def dying(ledger, *arguments):
            if left[0] <= 0:
                raise Crash
            left[0] -= 1
            return append(ledger, *arguments)

        every = mock.patch("heldapart.ledger.journal._SNAPSHOT_EVERY", 1 if saves else 200)
        with every, mock.patch.object(Ledger, "append", dying):
            try:
                heldapart.resume(self.run, self.mage, lambda pending: True)
            except Crash:
                wait_for_other_threads()

    @rule(accept=st.booleans())
    def decide_elsewhere(self, accept):
        for pending in heldapart.pending(self.run)[:1]:
            assert heldapart.decide(self.run, pending.id, heldapart.Decision(accept))

    @invariant()
    def the_saved_state_goes_on_as_the_events_do(self):
        with Ledger() as ledger:
            folded, loaded = RunState(), Journal(ledger, self.run, RunState).state
            for event in ledger.events(self.run):
                folded.apply(event)
        assert loaded == folded
        assert loaded.fruitless == folded.fruitless
        assert RunState.from_dict(json.loads(json.dumps(folded.to_dict()))) == folded

    def teardown(self):
        if not hasattr(self, "run"):
            return
        with self.temporary:
            done = heldapart.resume(self.run, self.mage, "all")
            with Ledger() as ledger:
                events = list(ledger.events(self.run))
            ids = {k: [e.key for e in events if e.kind == k] for k in ("proposed", "verdict")}
            assert done.status == "done"
            assert sorted(ids["proposed"]) == sorted(ids["verdict"])
            turns = Counter(e.key[-1] for e in events if e.kind in ("proposed", "idle"))
            assert set(turns.values()) == {done.rounds}
            # A candidate is paid for once, however often it is proposed or interrupted.
            charges = {
                (e.data["candidate"], e.data["number"]) for e in events if e.kind == "attempt"
            }
            assert sorted(number for _, number in charges) == list(range(1, len(dict(charges)) + 1))
            assert len(heldapart.log()) == done.verdicts.get("validated", 0)
            assert heldapart.fsck().problems == []


def wait_for_other_threads():
    """A kill would have ended them."""
    for thread in threading.enumerate():
        if "_work" in thread.name or "ThreadPoolExecutor" in thread.name:
            thread.join(10)


TestCrashAndResume = CrashAndResume.TestCase
TestCrashAndResume.settings = settings(
    max_examples=20,
    stateful_step_count=8,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
