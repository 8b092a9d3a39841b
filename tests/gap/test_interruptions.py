"""What the machine does to a candidate blocks it. What it does to itself fails it."""

import contextlib
import os
import signal
import subprocess
import sys
import tempfile
import threading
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
# While a file exists, this names its process for the test to find, and waits.
STALL = """import ctypes, os, time
def stall():
    while os.path.exists({!r}):
        ctypes.CDLL(None).prctl(15, b"victim")
        time.sleep(0.01)
"""
WAITS = "__import__('stall').stall()"


def stalling_harness(tmp_path):
    """A harness whose candidates can stall, and the file to delete to let them go on."""
    (tmp_path / "flags").mkdir()
    (flag := tmp_path / "flags/wait").touch()
    folder = harness(
        tmp_path / "h",
        {"stall.py": STALL.format(str(flag))},
        context="stall.py",
        readable=str(flag.parent),
        gate={"call": "solution:solve", "hunt": 0},
    )
    return folder, flag


def find(name, parent):
    """A process of that name below `parent`, with its own parent."""
    with contextlib.suppress(OSError):  # any of them may end meanwhile
        for path in list(Path(f"/proc/{parent}/task").glob("*/children")):
            for pid in map(int, path.read_text().split()):
                if Path(f"/proc/{pid}/comm").read_text().strip() == name:
                    return pid, parent
                if found := find(name, pid):
                    return found
    return None


@contextlib.contextmanager
def when_started(name, action):
    """Calls action(pid, parent) once a process of that name runs below this one."""
    over = threading.Event()

    def watch():
        while not over.wait(0.02):
            if found := find(name, os.getpid()):
                action(*found)
                return

    threading.Thread(target=watch).start()
    try:
        yield
    finally:
        over.set()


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
    folder, flag = stalling_harness(tmp_path)
    source = ON_WITNESSES.format(WAITS)

    def kill(pid, parent):
        os.kill(pid if victim == "child" else parent, number)
        flag.unlink()  # another core may be taking a part of the draw

    with when_started("victim", kill):
        first = prove(folder, source)
    assert (first.verdict, "killed from outside" in first.reason) == ("blocked", True), first.reason
    second = prove(folder, source)
    assert second.verdict == "validated", second.reason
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
        with (
            when_started("sleep", lambda pid, parent: os.kill(pid, signal.SIGKILL)),
            pytest.raises(Blocked, match="killed from outside"),
        ):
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
    folder, flag = stalling_harness(tmp_path)
    writes = "with __import__('tempfile').TemporaryFile(buffering=0) as f: f.write(b'x')"
    source = ON_WITNESSES.format(f"{WAITS}\n        {writes}")

    def fill(*_):
        subprocess.run(f"cat /dev/zero >{small_disk}/filler", shell=True, capture_output=True)
        flag.unlink()

    with when_started("victim", fill):
        first = prove(folder, source)
    assert (first.verdict, "has only 0 MB left" in first.reason) == ("blocked", True), first.reason
    (small_disk / "filler").unlink()
    second = prove(folder, source)
    assert second.verdict == "validated", second.reason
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
