"""What the machine does to a candidate blocks it. What it does to itself fails it."""

import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

import pytest
from support.harnesses import harness, prove
from support.levels import use_level

from heldapart.core.candidate import Candidate
from heldapart.core.errors import Blocked, UnsoundGate
from heldapart.engine.config.harness import Harness
from heldapart.engine.evaluation.evaluator import Evaluator
from heldapart.kit import Ledger
from heldapart.sandbox.policy import Limits, Policy
from heldapart.sandbox.pool import Sandbox
from heldapart.sandbox.subject import Subject

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="these levels are Linux's")

ON_WITNESSES = """import os, time
def solve(n):
    if n > 999:
        {}
    return sum(map(int, str(n)))
"""
# While a file exists, it names its process for the test to find, and waits.
WAITS = """while os.path.exists({!r}):
            __import__("ctypes").CDLL(None).prctl(15, b"victim"); time.sleep(0.01)"""


def descendants(pid):
    for path in Path(f"/proc/{pid}/task").glob("*/children"):
        try:
            children = path.read_text().split()
        except OSError:
            continue
        for child in map(int, children):
            yield child, pid
            yield from descendants(child)


def when_started(name, action):
    """Calls action(pid, parent) once a process of that name runs below this one."""

    def watch():
        for _ in range(1000):
            for pid, parent in descendants(os.getpid()):
                try:
                    if Path(f"/proc/{pid}/comm").read_text().strip() == name:
                        return action(pid, parent)
                except OSError:
                    continue
            time.sleep(0.01)
        return None

    threading.Thread(target=watch, daemon=True).start()


def attempts_charged(*proofs):
    with Ledger() as ledger:
        events = [event for proved in proofs for event in ledger.events(proved.run)]
    return {(e.data["run"], e.data["number"]) for e in events if e.kind == "attempt"}


@pytest.mark.parametrize(
    ("level", "victim", "number"),
    [
        ("bubblewrap-99", "child", signal.SIGKILL),
        ("bubblewrap-99", "worker", signal.SIGKILL),
        ("landlock-4", "child", signal.SIGTERM),
        ("landlock-99", "worker", signal.SIGKILL),
    ],
)
def test_a_kill_from_outside_blocks_and_keeps_the_seed(
    tmp_path, monkeypatch, level, victim, number
):
    use_level(level, monkeypatch)
    (tmp_path / "flags").mkdir()
    (flag := tmp_path / "flags/wait").touch()
    folder = harness(tmp_path / "h", readable=str(flag.parent))
    source = ON_WITNESSES.format(WAITS.format(str(flag)))
    when_started(
        "victim", lambda pid, parent: os.kill(pid if victim == "child" else parent, number)
    )
    first = prove(folder, source)
    assert (first.verdict, "killed from outside" in first.reason) == ("blocked", True)
    flag.unlink()
    second = prove(folder, source)
    assert second.verdict == "validated"
    assert attempts_charged(first, second) == {(first.run, 1)}


@pytest.mark.parametrize(
    "how",
    [
        "os.kill(os.getpid(), 9)",
        "os.killpg(0, 15)",
        "__import__('signal').raise_signal(9)",
        "os.system(f'kill -9 {os.getpid()}')",
        "os._exit(137)",
        "import resource; resource.setrlimit(0, (0, 0)); sum(range(10**9))",
    ],
)
def test_a_candidate_that_kills_itself_is_a_mirage(tmp_path, how):
    assert prove(harness(tmp_path), ON_WITNESSES.format(how)).verdict == "mirage"


def test_a_shells_report_of_a_kill_is_believed_only_if_it_does_not_recur():
    with Sandbox(Policy.hiding([]), Limits()) as box:
        subject = Subject(Candidate({}), box)
        assert subject.run("exit 137").status == 137
        assert subject.run("sleep 9 & kill -9 $!; wait $!").status == 137
        when_started("sleep", lambda pid, parent: os.kill(pid, signal.SIGKILL))
        with pytest.raises(Blocked, match="killed from outside"):
            subject.run("sleep 1; exit $?")


@pytest.fixture
def small_disk(tmp_path, monkeypatch):
    (disk := tmp_path / "disk").mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=8m", "tmpfs", disk]
    if os.geteuid() or subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("needs the right to mount")
    monkeypatch.setattr(tempfile, "tempdir", str(disk))
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


def test_a_disk_filled_by_others_blocks(tmp_path, small_disk):
    (tmp_path / "flags").mkdir()
    (flag := tmp_path / "flags/wait").touch()
    folder = harness(tmp_path / "h", readable=str(flag.parent))
    writes = "open(os.environ['TMPDIR'] + f'/{n}', 'wb', 0).write(b'x')"
    source = ON_WITNESSES.format(f"{WAITS.format(str(flag))}\n        {writes}")

    def fill(*_):
        subprocess.run(f"cat /dev/zero >{small_disk}/filler", shell=True, capture_output=True)
        flag.unlink()

    when_started("victim", fill)
    first = prove(folder, source)
    assert (first.verdict, "has only 0 MB left" in first.reason) == ("blocked", True)
    (small_disk / "filler").unlink()
    second = prove(folder, source)
    assert second.verdict == "validated"
    assert attempts_charged(first, second) == {(first.run, 1)}


@pytest.mark.parametrize(
    "how",
    [
        "open(os.environ['TMPDIR'] + '/f', 'wb').write(bytes(9 << 20))",
        "global f; f = __import__('tempfile').TemporaryFile(); f.write(bytes(9 << 20))",
        "raise OSError(28, os.strerror(28))",
    ],
)
def test_a_candidate_that_fills_the_disk_itself_is_a_mirage(tmp_path, small_disk, how):
    assert prove(harness(tmp_path / "h"), ON_WITNESSES.format(how)).verdict == "mirage"


SLOW_BUILD = """from heldapart import kit
class Built(kit.Gate):
    def build(self, candidate):
        if fault := candidate.run("sleep 0.3").fault:
            raise kit.CandidateFault(fault)
        return {}
"""


def test_a_custom_build_has_the_total_limit(tmp_path):
    gate = {"class": "gate.py:Built", "call": "solution:solve"}
    folder = harness(tmp_path, {"gate.py": SLOW_BUILD}, gate=gate, limits={"seconds": 0.2})
    with Evaluator(Harness.read(folder)):
        pass
    with pytest.raises(UnsoundGate, match=r"took more than 0\.1 s"):
        Evaluator(Harness.read(folder, {"limits.total": 0.1}))
