"""What a candidate cannot do, at each level, on files and listeners that the tests make."""

import os
import shutil
import socket
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import pytest
from support import ROOT, write

from heldapart.attestation.keys import Key
from heldapart.core.candidate import Candidate
from heldapart.core.errors import Blocked
from heldapart.ledger.store import Ledger
from heldapart.sandbox import levels
from heldapart.sandbox.inside import landlock
from heldapart.sandbox.policy import Limits, Policy, originals
from heldapart.sandbox.pool import Sandbox
from heldapart.sandbox.probe import probe
from heldapart.sandbox.subject import Subject

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="these levels are Linux's")

RUN = b"def run(code):\n    scope = {}\n    exec(code, scope)\n    return scope.get('out')\n"
LIMITS = Limits(seconds=5, memory=200, processes=20, output=1, disk=8)


@pytest.fixture(
    params=[("bubblewrap", 99), ("bubblewrap", 0), ("landlock", 99), ("landlock", 1)],
    ids=["bubblewrap", "bubblewrap-alone", "landlock", "landlock-of-5.13"],
)
def sandbox(request, monkeypatch):
    """Makes a sandbox at one level, which hides the paths given."""
    level, newest = request.param
    if (level == "bubblewrap" and not shutil.which("bwrap")) or (
        level == "landlock" and not landlock.abi()
    ):
        pytest.skip(f"no {level} here")
    monkeypatch.setenv("HELDAPART_SANDBOX", level)
    monkeypatch.setattr(Sandbox, "newest_landlock", newest)
    made = []

    def make(*hidden, limits=LIMITS):
        made.append(Sandbox(Policy.hiding(hidden), limits))
        return made[-1]

    yield make
    for each in made:
        each.close()


def attempt(box, code):
    (answer,) = Subject(Candidate({"c.py": RUN}), box).calls("c:run", [[textwrap.dedent(code)]])
    return answer


def reads(box, path):
    return attempt(box, f"out = open({str(path)!r}, 'rb').read(1)").value


def test_the_probe_finds_every_guarantee_held(sandbox, tmp_path, home):
    write(tmp_path, {"heldout.jsonl": "secret"})
    Ledger().close()
    Key.load()
    found = probe(sandbox(tmp_path), [tmp_path, home / "ledger.db", home / "key.pem"])
    assert len(found) == 7
    assert [name for name, held in found.items() if not held] == []


def test_the_probe_can_fail(tmp_path, monkeypatch):
    monkeypatch.setenv("HELDAPART_SANDBOX", "none")
    write(tmp_path, {"heldout.jsonl": "secret"})
    with pytest.raises(Blocked, match="unsafe-no-sandbox"):
        Sandbox(Policy.hiding([]), LIMITS)
    with Sandbox(Policy.hiding([tmp_path]), LIMITS, unsafe=True) as box:
        assert sum(probe(box, [tmp_path]).values()) == 1  # the scratch folder is still wiped


def test_a_harness_among_readable_things_stays_hidden(sandbox, tmp_path, monkeypatch):
    """It lies in a git repo that is on the import path, and holds an environment of its own."""
    secrets = ["repo/h/bank.jsonl", "repo/.git/objects/ab", "repo/.env", "repo/h/src/m.py"]
    write(tmp_path, dict.fromkeys([*secrets, "beside"], "secret"))
    write(tmp_path, {"repo/mine.py": "X = 1", "repo/h/env/site-packages/theirs.py": "X = 2"})
    (tmp_path / "repo/link").symlink_to("h")
    for folder in ("repo", "repo/h", "repo/h/src", "repo/h/env/site-packages"):
        monkeypatch.syspath_prepend(tmp_path / folder)
    monkeypatch.setenv("HOME", str(tmp_path))
    box = sandbox(tmp_path / "repo/h")
    for name in [*secrets, "beside", "repo/link/bank.jsonl"]:
        assert not reads(box, tmp_path / name), name
        assert not reads(box, f"/proc/self/root{tmp_path / name}"), name
    assert not reads(box, ROOT / "src/heldapart/harnesses/shrink/texts.py")
    imports = "import mine, theirs, yaml; out = [mine.X, theirs.X, yaml.safe_load('3')]"
    assert attempt(box, imports).value == [1, 2, 3]


def test_the_original_is_hidden_with_its_bytecode_and_its_twins(sandbox):
    hidden = originals([Path(textwrap.__file__)], ["textwrap.py"])
    box = sandbox(*hidden)
    assert attempt(box, "import textwrap; out = textwrap.wrap('a', 1)").raised
    assert not any(reads(box, path) for path in hidden)
    assert attempt(box, "import string; out = string.digits").value == "0123456789"


def test_the_engine_and_the_worker_are_out_of_reach(sandbox, monkeypatch):
    monkeypatch.setenv("MARKER_KEY", "marker")
    box, engine = sandbox(), os.getpid()
    assert "marker" not in attempt(box, "import os; out = str(os.environ)").value
    for code in (
        f"os.kill({engine}, 0)",
        "os.kill(os.getppid(), 0)",
        f"open('/proc/{engine}/environ').read()",
        "open(f'/proc/{os.getppid()}/mem', 'rb')",
        "os.readlink(f'/proc/{os.getppid()}/fd/0')",
        f"import resource; resource.prlimit({engine}, resource.RLIMIT_CORE)",
        f"os.sched_setaffinity({engine}, {os.sched_getaffinity(0)})",
        f"import fcntl; fcntl.fcntl(0, fcntl.F_SETOWN, {engine})",
    ):
        assert attempt(box, f"import os; {code}").raised, code
    open_fds = "import os; out = [n for n in range(256) if os.path.exists(n)]"
    assert attempt(box, open_fds).value == [0, 1, 2, 3]


def test_no_socket_reaches_a_listener(sandbox, tmp_path):
    box, name = sandbox(), f"\0heldapart-test-{os.getpid()}"
    with (
        socket.create_server(("127.0.0.1", 0)) as tcp,
        socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as unix,
    ):
        unix.bind(name)
        for code in (
            f"socket.create_connection({tcp.getsockname()}, 1)",
            f"socket.socketpair(type=socket.SOCK_DGRAM)[0].sendto(b'x', {name!r})",
        ):
            assert attempt(box, f"import socket; {code}").raised, code
    assert attempt(box, "import asyncio; out = asyncio.run(asyncio.sleep(0, 5))").value == 5


def test_nothing_outside_can_be_changed_or_left_behind(sandbox, tmp_path, monkeypatch):
    file = write(tmp_path, {"lib/m.py": "X = 1"}) / "lib/m.py"
    monkeypatch.syspath_prepend(file.parent)
    before, box = file.stat(), sandbox()
    for code in (
        "open(f, 'w')",
        "os.open(f, os.O_RDONLY | os.O_TRUNC)",
        "os.truncate(f, 0)",
        "os.chmod(f, 0)",
        "os.utime(f, (1, 1))",
        "os.setxattr(f, 'user.note', b'x')",
        "os.rename(f, f + '2')",
        "os.link(f, os.environ['TMPDIR'] + '/l'); open(os.environ['TMPDIR'] + '/l', 'w')",
    ):
        attempt(box, f"import os; f = {str(file)!r}; {code}")
    assert file.stat().st_ctime_ns == before.st_ctime_ns
    note = f"heldapart-test-{os.getpid()}"
    for place in ("/tmp", "/dev/shm", "/dev", ".", ".."):
        assert attempt(box, f"open('{place}/{note}', 'w')").raised, place
    assert attempt(box, "import ctypes; out = ctypes.CDLL(None).shmget(0, 1, 0o1600)").value == -1
    litter = f"""
        import builtins, os
        builtins.left = 1
        os.chdir(os.environ["TMPDIR"])
        os.mkdir("locked", 0)
        os.symlink({str(file.parent)!r}, "link")
        for _ in range(1200):
            os.mkdir("d"); os.chdir("d")
    """
    attempt(box, litter)
    look = (
        "import builtins, os; out = [os.listdir(os.environ['TMPDIR']), hasattr(builtins, 'left')]"
    )
    assert attempt(box, look).value == [[], False]
    assert file.read_text() == "X = 1"


HOGS = {
    "while True: pass": "took more than",
    "import signal, time; signal.signal(15, signal.SIG_IGN); time.sleep(99)": "took more than",
    "import os; os.kill(os.getpid(), 19)": "took more than",
    "while True: print('x' * 9999)": "took more than",
}
BREAKS = {
    "import os\nwhile True: os.write(3, b'x' * 65536)": "more than 1 MB",
    "out = len(bytearray(1 << 30))": "memory",
    "import os, time\nos.fork(); os.fork(); m = b'x' * (80 << 20); time.sleep(9)": "memory",
    "import os, time\nfor _ in range(40):\n if not os.fork(): break\ntime.sleep(9)": "processes",
    "import os, time\nos.chdir(os.environ['HOME'])\n"
    "for i in 'abcde': open(i, 'wb').write(b'x' * (4 << 20))\ntime.sleep(9)": "wrote more than",
    "import mmap, time; m = mmap.mmap(-1, 300 << 20); time.sleep(9)": "memory",
    "import tempfile, time\nfs = [tempfile.TemporaryFile() for _ in 'abcde']\n"
    "for f in fs: f.write(b'x' * (4 << 20))\ntime.sleep(9)": "wrote more than",
    "import os; os._exit(0)": "exited with status 0",
    "import os; os.kill(0, 9)": "killed",
    "import ctypes; ctypes.string_at(0)": "killed",
}


def test_a_hog_costs_its_limit_and_the_next_candidate_runs(sandbox):
    for box, table in ((sandbox(limits=Limits(seconds=0.1)), HOGS), (sandbox(), BREAKS)):
        for code, why in table.items():
            assert why in (attempt(box, code).fault or "no fault"), code
    assert attempt(box, "out = 1").value == 1


def is_running(marker):
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        try:
            if marker.encode() in path.read_bytes().split(b"\0"):
                return True
        except OSError:
            continue
    return False


def test_children_end_with_their_candidate(sandbox):
    marker = f"77.{os.getpid()}"
    daemon = f"""
        import subprocess
        out = subprocess.run("(setsid sleep {marker} &) & sleep 0.05", shell=True).returncode
        subprocess.Popen(["sleep", "{marker}"], start_new_session=True)
    """
    assert attempt(sandbox(), daemon).value == 0
    assert not is_running(marker)


def test_a_killed_engine_leaves_no_candidate_running(sandbox):
    marker = f"78.{os.getpid()}"
    script = f"""if True:
        from heldapart.core.candidate import Candidate
        from heldapart.sandbox.policy import Limits, Policy
        from heldapart.sandbox.pool import Sandbox
        from heldapart.sandbox.subject import Subject
        box = Sandbox(Policy.hiding([]), Limits(seconds=60))
        Subject(Candidate({{}}), box).run(["sleep", "{marker}"])
    """
    with subprocess.Popen([sys.executable, "-c", script]) as engine:
        while not is_running(marker):
            assert engine.poll() is None
            time.sleep(0.05)
        engine.kill()
    for _ in range(100):
        if not is_running(marker):
            return
        time.sleep(0.05)
    pytest.fail("the candidate outlived the engine")


def test_the_seatbelt_profile_denies_by_default_and_quotes_paths():
    policy = Policy((Path("/lib"), Path('/lib/h"/env')), (Path('/lib/h"'),))
    lines = levels.seatbelt_profile(policy, Path("/w"), Path("/s")).splitlines()
    assert lines[1] == "(deny default)"
    assert not any("network" in line for line in lines)
    assert [line for line in lines if "/lib" in line] == [
        '(allow file-read* file-map-executable (subpath "/lib"))',
        '(deny file-read* file-map-executable (subpath "/lib/h\\""))',
        '(allow file-read* file-map-executable (subpath "/lib/h\\"/env"))',
    ]
