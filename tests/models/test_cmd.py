"""An agent in the Mage's seat, under each level of its sandbox."""

import fcntl
import os
import re
import subprocess
import sys
import threading
import time
from dataclasses import replace

import pytest
from support import write
from support.model_server import KEY

from heldapart.core.candidate import Candidate
from heldapart.core.errors import BadInput, Blocked, OverBudget
from heldapart.sandbox.agent import AgentSandbox
from heldapart.sandbox.folders import TemporaryFolder
from heldapart.seats.mage.cmd import CmdMage

EDIT = "echo 'solve = lambda n: 2 * n' > solution.py"


@pytest.fixture(params=["bubblewrap", "landlock"])
def level(request, monkeypatch):
    monkeypatch.setenv("HELDAPART_SANDBOX", request.param)
    try:
        AgentSandbox([])
    except Blocked as error:
        if re.search("Import|ModuleNotFound|Name|Attribute|Type", error.message):
            raise  # our own fault, not the machine's
        pytest.skip(error.message)


def test_its_edits_are_the_proposal_and_it_runs_once(level, desk, brief, ledger):
    command = f'cmp - "$HELDAPART_BRIEF" && grep smaller "$HELDAPART_BRIEF"; {EDIT}'
    command += "; date +%N >junk; cat junk"
    proposal = CmdMage(desk(command)).propose(brief)
    assert proposal.candidate.files == {"solution.py": b"solve = lambda n: 2 * n\n"}
    assert proposal.reasoning.startswith(brief.goal)
    assert proposal.calls[0]["model"] == "cmd:cmp"
    assert CmdMage(desk(command)).propose(brief) == proposal
    assert [event.kind for event in ledger.events("run")] == ["call"]


def test_it_cannot_read_what_is_hidden(level, desk, brief, tmp_path, home, monkeypatch, stack):
    secret = ("bank.jsonl", "make.py", "__pycache__/make.pyc", ".git/objects/bank")
    write(tmp_path, {**dict.fromkeys(secret, "top-secret"), "notes.txt": "in-the-open"})
    (tmp_path / "link").symlink_to("bank.jsonl")
    write(home, {"key.pem": "top-secret"})
    candidate = TemporaryFolder()
    stack.callback(candidate.close)
    write(candidate.path, {"witness": "top-secret"})
    monkeypatch.setenv("HELDAPART_KEY", "top-secret")
    bank = stack.enter_context(open(tmp_path / "bank.jsonl"))  # noqa: SIM115
    engine = stack.enter_context(subprocess.Popen(["sleep", "60"], stdin=bank, cwd=tmp_path))
    stack.callback(engine.kill)
    paths = [tmp_path / name for name in (*secret, "link", "notes.txt")]
    paths += [home / "key.pem", candidate.path / "witness", "/proc/$PPID/environ"]
    paths += [f"/proc/{engine.pid}/{part}" for part in ("environ", "fd/0", "cwd/bank.jsonl")]
    paths += [f"/proc/{engine.pid}/root{tmp_path}/bank.jsonl"]
    command = f"cat {' '.join(map(str, paths))} | grep -aoE 'top-secret|in-the-open'"
    command += "; env | grep -o top-secret; true"
    hidden = (tmp_path / "bank.jsonl", tmp_path / "make.py")
    mage = CmdMage(desk(command, hidden=hidden))
    assert mage.blind
    assert mage.propose(brief).reasoning == "in-the-open"

    monkeypatch.setenv("HELDAPART_SANDBOX", "none")
    with pytest.raises(Blocked, match="--unsafe-no-sandbox"):
        CmdMage(desk(command, hidden=hidden))
    unsafe = CmdMage(desk(command, hidden=hidden, unsafe_no_sandbox=True))
    assert not unsafe.blind
    assert unsafe.propose(replace(brief, round=2)).reasoning.count("top-secret") >= 7


def test_it_keeps_its_login_and_the_network(level, desk, brief, tmp_path, serve, monkeypatch):
    server = serve("from the model")
    script = f"""#!{sys.executable} -IS
import http.client, os, pathlib
home = pathlib.Path.home()
link = http.client.HTTPConnection("127.0.0.1", {server.server_port})
login = {{"x-api-key": (home / ".helper/token").read_text()}}
link.request("POST", "/v1/chat/completions", '{{"model": "m"}}', login)
print(link.getresponse().status, os.environ["OPENAI_API_KEY"])
for name in ".helper/token", "state/log", "project/solution.py", ".profile":
    try:
        (home / name).write_text("new")
    except OSError:
        pass
"""
    names = (".helper/token", "state/log", "project/solution.py", ".profile")
    write(tmp_path, {**dict.fromkeys(names, "old"), "project/helper": script})
    (tmp_path / "project/helper").chmod(0o755)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path / "project")
    proposal = CmdMage(desk("./helper", settings={"writable": ["~/state"]})).propose(brief)
    assert (proposal.reasoning, server.requests[0].key) == ("200 [key]", "old")
    assert [(tmp_path / name).read_text() for name in names] == ["new", "new", "old", "old"]
    monkeypatch.chdir("/")  # resumed from elsewhere
    assert CmdMage(desk("./helper")).propose(replace(brief, round=2)).reasoning == "200 [key]"


@pytest.mark.parametrize("how", ["finishes", "times out", "is interrupted"])
def test_its_whole_tree_ends_with_it(how, level, desk, brief, tmp_path):
    lock = tmp_path / "state" / "lock"
    write(tmp_path, {"state/lock": ""})
    command = f"true; exec 9>>{lock}; flock 9; setsid sleep 600 & {EDIT}; echo held >&9"
    command += "" if how == "finishes" else "; sleep 600"
    timeout = 1.5 if how == "times out" else 60
    mage = CmdMage(desk(command, settings={"timeout": timeout, "writable": [str(lock.parent)]}))

    def interrupt():
        while not lock.read_text():
            time.sleep(0.01)
        mage.desk.calls.close()

    if how == "is interrupted":
        threading.Thread(target=interrupt, daemon=True).start()
        with pytest.raises(Blocked, match="interrupted"):
            mage.propose(brief)
    else:
        proposal = mage.propose(brief)
        assert ("took more than 1.5 s" in proposal.error) == (how == "times out")
        assert (proposal.candidate is None) == (how == "times out")
    assert lock.read_text() == "held\n"
    assert is_freed(lock)


def test_it_ends_when_heldapart_is_killed(level, tmp_path):
    lock = write(tmp_path, {"lock": ""}) / "lock"
    code = (
        "import sys, pathlib; from heldapart.sandbox.agent import AgentSandbox\n"
        "here = pathlib.Path.cwd(); AgentSandbox([]).run(sys.argv[1], here, here, b'', 600)"
    )
    command = "exec 9>>lock; flock 9; setsid sleep 600 & echo held >&9; sleep 600"
    with subprocess.Popen([sys.executable, "-c", code, command], cwd=tmp_path) as engine:
        while not lock.read_text() and engine.poll() is None:
            time.sleep(0.01)
        engine.kill()
    assert lock.read_text() == "held\n"
    assert is_freed(lock)


def is_freed(lock):
    """Whether every process that held the lock has gone."""
    with open(lock) as file:
        for _ in range(1000):
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                return True
            except BlockingIOError:
                time.sleep(0.01)
    return False


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("true", "changed no artefact file"),
        (f"{EDIT}; echo 2 > lib/data.txt", "lib/data.txt, which is not part of the artefact"),
        ("rm solution.py", "removed solution.py"),
        ("ln -sf /etc/passwd solution.py", "a link"),
        ("mv lib moved; ln -s moved lib", "a link"),
        ("rm solution.py; mkfifo solution.py", "special file"),
        ("truncate -s 1G solution.py", "more than 16 MB"),
        ("echo $MY_TOKEN >> solution.py", "wrote a key"),
        (f"{EDIT}; echo oops >&2; exit 3", "exit status 3: oops"),
    ],
)
def test_work_that_cannot_be_a_proposal(command, words, desk, brief, monkeypatch):
    monkeypatch.setenv("MY_TOKEN", KEY)
    proposal = CmdMage(desk(command)).propose(replace(brief, context={"lib/data.txt": b"1"}))
    assert proposal.candidate is None
    assert words in proposal.error


def test_it_may_add_delete_and_rename_where_the_artefact_allows(desk, brief):
    parent = Candidate({"pkg/a.py": b"a", "pkg/b.py": b"b", "pkg/c.sh": b"c"})
    brief = replace(brief, parent=parent, may_change=lambda path: path.startswith("pkg/"))
    command = "cd pkg; mv a.py z.py; rm b.py; chmod +x c.sh; mkdir __pycache__; git diff --stat"
    command += "; touch __pycache__/z.pyc z.py.orig .history ../notes.md"
    for _ in range(2):  # the second time from the ledger
        proposal = CmdMage(desk(command)).propose(brief)
        files = {"pkg/z.py": b"a", "pkg/c.sh": b"c"}
        assert proposal.candidate == Candidate(files, {"pkg/c.sh": 0o755})
        assert "3 files changed" in proposal.reasoning


def test_a_printed_answer_is_applied_however_much_comes_before_it(desk, brief):
    command = r"yes | head -c 3000000; printf '\n```python\nsolve = (2).__mul__\n```\n'"
    assert CmdMage(desk(command)).propose(brief).candidate.text() == "solve = (2).__mul__\n"


def test_an_agent_that_cannot_work_blocks(desk, brief):
    with pytest.raises(Blocked, match="exit status 1: Please log in"):
        CmdMage(desk("echo Please log in >&2; false")).propose(brief)


def test_it_is_budgeted(desk, brief, open_calls):
    with pytest.raises(BadInput, match=r"price: \{call"):
        CmdMage(desk(EDIT, open_calls(money=1)))
    with pytest.raises(BadInput, match="cannot be counted"):
        CmdMage(desk(EDIT, open_calls(tokens=10**6)))
    mage = CmdMage(desk(EDIT, open_calls(money=1), settings={"price": {"call": 0.6}}))
    assert mage.forecast(brief)["money"] == 0.6
    assert mage.propose(brief).candidate
    with pytest.raises(OverBudget):
        mage.propose(replace(brief, round=2))


@pytest.mark.parametrize(
    ("command", "settings", "words"),
    [
        ("", {}, "needs a command"),
        ("no-such-agent --go", {}, "`no-such-agent` was not found"),
        ("./notes.txt", {}, "not executable"),
        ("echo 'open", {}, "no closing quotation"),
        (f"true --key {KEY}", {}, "holds a key"),
        ("true", {"writable": [os.sep]}, "witnesses or the ledger"),
    ],
)
def test_a_wrong_command_is_refused_at_once(command, settings, words, desk, tmp_path, monkeypatch):
    monkeypatch.chdir(write(tmp_path, {"notes.txt": ""}))
    monkeypatch.setenv("MY_TOKEN", KEY)
    with pytest.raises(BadInput, match=words):
        CmdMage(desk(command, settings=settings))
