"""After a kill, Ctrl-C or a full disk at any event, a resume loses and repeats nothing."""

import os
import signal
import subprocess
import sys

import pytest
from support.harnesses import BASELINE, HONEST, MEMORISED, Script, harness
from support.model_server import ModelServer, fenced

import heldapart
from heldapart.ledger.store import Ledger

OFFERS = (BASELINE, MEMORISED, HONEST)
KINDS = ("opened", "round", "call", "proposed", "decided", "attempt", "verdict", "closed")

# One interpreter forks a run for each death, which saves importing the SDK each time.
DIE_AT_EACH = """
import os, signal, sys, heldapart, openai
from heldapart.engine import api as verbs
from heldapart.ledger.store import Ledger

folder, kinds = sys.argv[1], sys.argv[2:]
append = Ledger.append

def die(*_):
    os.kill(os.getpid(), signal.SIGKILL)

def go(kind, committed):
    def dying(self, run, this, data, key=None):
        event = append(self, run, this, data, key)
        return die() if this == kind and event else event

    if not committed:
        Ledger.append = dying
    options = {"approve": lambda pending: True, "watch": lambda e: e.kind == kind and die()}
    if runs := heldapart.status():
        heldapart.resume(runs[0].run, **options)
    else:
        heldapart.run(folder, "openai:m", rounds=3, **options)

for kind in kinds:
    for committed in (False, True):
        if not (pid := os.fork()):
            go(kind, committed)
            os._exit(0)
        print(kind, os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]), flush=True)
"""


def is_whole(done):
    assert (done.status, done.verdicts) == ("done", {"validated": 2, "mirage": 1})
    assert [record["witness"]["attempt"] for record in heldapart.log()] == [3, 1]
    report = heldapart.verify(done.best.kappa)
    return report.ok and report.as_dict()["chain"] == 2


def test_a_kill_before_and_after_each_kind_of_event(tmp_path, monkeypatch):
    replies = [f"```python\n{offer}```" for offer in (BASELINE, *OFFERS)]
    with ModelServer(replies) as server:
        monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/v1")
        monkeypatch.setenv("OPENAI_API_KEY", "test")
        command = [sys.executable, "-c", DIE_AT_EACH, harness(tmp_path), *KINDS]
        deaths = subprocess.run(command, capture_output=True, text=True, check=True)
        assert deaths.stdout.split()[1::2] == [str(-signal.SIGKILL)] * 16, deaths.stderr
        # The one call that was in flight, its answer not yet on disk, is the only one repeated.
        assert len(server.requests) == len(OFFERS) + 1
    (done,) = heldapart.status()
    assert is_whole(done)


@pytest.mark.parametrize("kind", ["round", "proposed", "attempt", "verdict"])
def test_ctrl_c(tmp_path, kind):
    def interrupt(event):
        if event.kind == kind:
            os.kill(os.getpid(), signal.SIGINT)

    mage = Script(*OFFERS)
    with pytest.raises(KeyboardInterrupt):
        heldapart.run(harness(tmp_path), mage, "all", watch=interrupt)
    (parked,) = heldapart.status()
    assert parked.status == "paused"
    assert is_whole(heldapart.resume(parked.run, mage))
    assert [brief.round for brief in mage.briefs] == [1, 2, 3, 4]


@pytest.mark.parametrize("kind", ["round", "attempt", "verdict"])
def test_a_full_disk(tmp_path, monkeypatch, kind):
    """SQLite's own page limit gives the error that a full disk gives."""
    append, opened = Ledger.append, []

    def filling(ledger, run, this, data, key=None):
        if this == kind or opened:
            opened.append(this)
            ledger.sql("PRAGMA max_page_count = 1")
            ledger.put_bytes(os.urandom(1 << 20))
        return append(ledger, run, this, data, key)

    mage = Script(*OFFERS)
    with monkeypatch.context() as patch:
        patch.setattr(Ledger, "append", filling)
        with pytest.raises(heldapart.Blocked, match="disk is full"):
            heldapart.run(harness(tmp_path), mage, "all")
    (stopped,) = heldapart.status()
    assert stopped.status == "interrupted"
    assert is_whole(heldapart.resume(stopped.run, mage))


def test_runs_share_a_new_home_and_one_chain(tmp_path):
    files = {f"c{i}/{j}.py": HONEST + "#" * (20 - j) + str(i) for i in range(3) for j in range(4)}
    folder = harness(tmp_path, files)
    command = [sys.executable, "-m", "heldapart", "run", folder, "--approve", "all", "--mage"]
    runs = [
        subprocess.Popen([*command, f"files:{folder}/c{i}"], stdout=subprocess.DEVNULL)
        for i in range(3)
    ]
    assert [process.wait(120) for process in runs] == [0, 0, 0]
    records = heldapart.log()
    assert sorted(record["witness"]["attempt"] for record in records) == list(range(1, 13))
    assert len({record["identity"]["did"] for record in records}) == 1
    assert heldapart.verify(records[0]["kappa"]).as_dict()["chain"] == 12


def test_what_could_not_be_written_again_is_forced_to_disk(tmp_path, monkeypatch):
    append, synced = Ledger.append, {}

    def note(ledger, run, kind, *rest, **more):
        synced.setdefault(kind, set()).add(ledger.one("PRAGMA synchronous") == 2)  # FULL
        return append(ledger, run, kind, *rest, **more)

    monkeypatch.setattr(Ledger, "append", note)
    with ModelServer([fenced(HONEST)]) as server:
        server.seat(monkeypatch)
        assert heldapart.run(harness(tmp_path), "openai:test", lambda pending: True, 1).best
    assert {kind for kind in KINDS if synced[kind] != {True}} == {"round", "proposed"}
    synced.clear()
    heldapart.run(tmp_path, Script(BASELINE), "all", 1)
    assert synced["proposed"] == {True}  # no stored reply would make it again
