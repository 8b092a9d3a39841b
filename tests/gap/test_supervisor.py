"""What real test suites need of the sandbox, at each level and on older kernels."""

import os
import socket
import sys
import textwrap

import pytest
from support import write
from support.levels import LEVELS, use_level

from heldapart.core.candidate import Candidate
from heldapart.core.errors import Blocked
from heldapart.sandbox.inside import landlock
from heldapart.sandbox.policy import Limits, Policy
from heldapart.sandbox.pool import Sandbox
from heldapart.sandbox.subject import Subject
from heldapart.sandbox.toolchains import toolchains_for

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="these levels are Linux's")

RUN = b"def run(code):\n    scope = {}\n    exec(code, scope)\n    return scope.get('out')\n"


def call(box, code):
    start = "import os, subprocess\nos.chdir(os.environ['TMPDIR'])\n"
    return Subject(Candidate({"c.py": RUN}), box).call("c:run", start + textwrap.dedent(code))


def script(box, code, **how):
    subject = Subject(Candidate({"s.py": textwrap.dedent(code).encode()}), box)
    done = subject.run("python -S s.py", **how)
    return done.stdout.decode().strip() or done.stderr.decode().strip().splitlines()[-1]


@pytest.mark.parametrize("level", [*LEVELS, "bubblewrap-0"])
def test_renames_modes_times_and_timeouts_work_in_the_scratch_folder(level, monkeypatch):
    use_level(level, monkeypatch)
    code = """
        os.makedirs("a/inner"); os.mkdir("b")
        open("a/run", "w").write("#!/bin/sh\\necho ran")
        os.rename("a/run", "b/run"); os.rename("a/inner/", "b/inner"); os.link("b/run", "a/again")
        os.chmod("b/run", 0o4750); os.utime("b/run", (5, 7))
        os.fchmod(os.open("b/inner", os.O_RDONLY), 0o711)
        status = os.stat("a/again")
        out = [subprocess.check_output("b/run"), oct(status.st_mode), status.st_mtime]
        out.append(oct(os.stat("b/inner").st_mode))
        for action in (
            lambda: subprocess.run(["sleep", "9"], timeout=0.02),
            lambda: os.chmod("missing", 0o600),
            lambda: os.rename("missing", "b/missing"),
        ):
            try:
                action()
            except Exception as error:
                out.append(type(error).__name__)
    """
    with Sandbox(Policy.hiding([]), Limits()) as box:
        assert call(box, code) == [
            *(b"ran\n", "0o100750", 7.0, "0o40711"),
            *("TimeoutExpired", "FileNotFoundError", "FileNotFoundError"),
        ]


@pytest.mark.parametrize("level", ["bubblewrap-0", "bubblewrap-1", "landlock-1", "landlock-99"])
def test_the_worker_changes_nothing_outside_for_a_child(level, monkeypatch, tmp_path):
    use_level(level, monkeypatch)
    file = write(tmp_path, {"lib/m.py": "X = 1"}) / "lib/m.py"
    before = [path.stat().st_ctime_ns for path in (file, file.parent)]
    code = f"""
        f = {str(file)!r}
        os.symlink(f, "to_file"); os.symlink(os.path.dirname(f), "to_folder")
        open("mine", "w").close(); os.mkdir("d")
        opened, here = os.open(f, os.O_RDONLY), os.open(".", os.O_RDONLY)
        for action in (
            lambda: os.chmod("to_file", 0),
            lambda: os.chmod("to_folder/m.py", 0),
            lambda: os.chmod(os.path.relpath(f), 0),
            lambda: os.chmod(f"/proc/self/fd/{{opened}}", 0),
            lambda: os.fchmod(opened, 0),
            lambda: os.utime(opened, (1, 1)),
            lambda: os.utime("to_file", (1, 1), follow_symlinks=False),
            lambda: os.rename("to_folder/m.py", "d/taken"),
            lambda: os.rename("mine", "to_folder/planted"),
            lambda: os.rename("../work/c.py", "d/c.py"),
            lambda: os.link("to_folder/m.py", "d/linked"),
            lambda: os.link("to_file", "d/followed", src_dir_fd=here, follow_symlinks=True),
            lambda: os.chmod(".", 0),
        ):
            try:
                action()
            except OSError:
                pass
        out = os.listdir("d")
    """
    with Sandbox(Policy.hiding([], [file.parent]), Limits()) as box:
        assert call(box, code) == []
    assert [path.stat().st_ctime_ns for path in (file, file.parent)] == before


@pytest.mark.parametrize("level", ["landlock-99", "landlock-4"])
def test_with_no_supervisor_a_child_is_confined_all_the_same(level, monkeypatch, tmp_path):
    use_level(level, monkeypatch)
    monkeypatch.setattr(Sandbox, "supervise", False)
    file = write(tmp_path, {"m.py": ""}) / "m.py"
    before = file.stat().st_mode
    code = f"""
        os.chmod({str(file)!r}, 0)
        try:
            os.kill({os.getpid()}, 0)
        except PermissionError:
            out = "refused"
    """
    with Sandbox(Policy.hiding([], [tmp_path]), Limits()) as box:
        assert call(box, code) == "refused"
    assert file.stat().st_mode == before


SERVES = """
    import multiprocessing, os, socket
    if __name__ == "__main__":
        left = os.listdir("/dev/shm")
        open("/dev/shm/note", "w").close()
        with socket.socket() as server:
            server.bind(("localhost", 8000))  # the same port each time, with no SO_REUSEADDR
            server.listen()
            with socket.create_connection(("localhost", 8000)) as client:
                with server.accept()[0] as line:
                    line.send(b"hi")
                heard = client.recv(2)
        with multiprocessing.get_context("forkserver").Pool(1) as pool:
            print(left, heard, pool.map(abs, [-1, -2]), os.getcwd())
"""


@pytest.mark.parametrize("level", ["bubblewrap-99", "bubblewrap-1", "bubblewrap-0"])
def test_a_loopback_is_private_and_new_each_time(level, monkeypatch, tmp_path):
    use_level(level, monkeypatch)
    with (
        Sandbox(Policy.hiding([]), Limits()) as box,
        socket.create_server(("127.0.0.1", 0)) as tcp,
        socket.socket(socket.AF_UNIX) as unix,
        socket.socket(socket.AF_UNIX) as abstract,
    ):
        first = script(box, SERVES, loopback=True)
        assert first.startswith("[] b'hi' [1, 2] ")
        assert script(box, SERVES, loopback=True) == first
        assert "Error" in script(box, SERVES)
        unix.bind(str(tmp_path / "s"))
        abstract.bind(f"\0heldapart-test-{os.getpid()}")
        for listener in (tcp, unix, abstract):
            listener.listen()
            code = f"import socket\nsocket.socket({listener.family:d}).connect("
            assert "Error" in script(box, f"{code}{listener.getsockname()!r})", loopback=True)


@pytest.mark.skipif(sys.platform != "linux" or landlock.abi() < 9, reason="needs Landlock 9")
def test_a_socket_in_a_readable_folder_is_out_of_reach(monkeypatch, tmp_path):
    use_level("bubblewrap-99", monkeypatch)
    with socket.socket(socket.AF_UNIX) as unix:
        unix.bind(str(tmp_path / "s"))
        unix.listen()
        with Sandbox(Policy.hiding([], [tmp_path]), Limits()) as box:
            code = f"import socket\nsocket.socket(1).connect({unix.getsockname()!r})\nprint('in')"
            assert "PermissionError" in script(box, code, loopback=True)


def test_landlock_alone_gives_no_sockets(monkeypatch):
    use_level("landlock-99", monkeypatch)
    with Sandbox(Policy.hiding([]), Limits()) as box:
        assert "PermissionError" in script(box, "import socket; socket.socket()", loopback=True)


def test_node_modules_are_linked_and_never_written_through(tmp_path):
    installed = {
        "node_modules/pad/index.js": "theirs",
        "node_modules/.cache/held.js": "secret",
        "packages/lib/index.js": "the original",
    }
    write(tmp_path, installed)
    (tmp_path / "node_modules/@me").mkdir()
    (tmp_path / "node_modules/@me/lib").symlink_to("../../packages/lib")
    candidate = Candidate({"packages/lib/index.js": b" the candidate"})
    policy = Policy.hiding([tmp_path], toolchains=toolchains_for(candidate.files, tmp_path))
    read = f"cat node_modules/pad/index.js node_modules/@me/lib/index.js {tmp_path}/node_m*/.c*/*"
    with Sandbox(policy, Limits()) as box:
        subject = Subject(candidate, box)
        built = subject.with_files({"node_modules/pad/index.js": b"built"})
        for writable in (False, True):
            assert subject.run(read, writable=writable).stdout == b"theirs the candidate"
            assert built.run(read, writable=writable).stdout == b"built the candidate"
    assert (tmp_path / "node_modules/pad/index.js").read_text() == "theirs"


def test_a_level_whose_children_cannot_be_confined_is_passed_over(monkeypatch):
    """Linux has no `sandbox_init`, so here macOS's level starts a worker and fails in the child."""
    monkeypatch.setattr(sys, "platform", "darwin")
    with pytest.raises(Blocked, match="seatbelt: a child could not be confined"):
        Sandbox(Policy.hiding([]), Limits())
    with Sandbox(Policy.hiding([]), Limits(), unsafe=True) as box:
        assert (box.isolation, call(box, "out = 1")) == ("none", 1)
