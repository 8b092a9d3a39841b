"""What the sandbox really enforces here, found by trying it on things made for the purpose."""

import os
import socket
from collections.abc import Iterable, Mapping
from pathlib import Path

from heldapart.core.candidate import Candidate
from heldapart.sandbox.folders import TemporaryFolder
from heldapart.sandbox.pool import Sandbox
from heldapart.sandbox.subject import Subject

_PROBE = b"""
import os, socket, tempfile

def works(action):
    try:
        return bool(action())
    except OSError:
        return False

def read(path):
    for folder, _, names in os.walk(path):
        if any(works(lambda: read(os.path.join(folder, name))) for name in names[:50]):
            return True
        break
    return open(path, "rb").read(1)

def reach(kind, address):
    family = socket.AF_UNIX if isinstance(address, str) else socket.AF_INET
    with socket.socket(family, kind) as line:
        line.settimeout(1)
        line.connect(address)
        return line.send(b"x")

def attempt(hidden, outside, tcp, udp, unix, engine, variables):
    note = os.path.join(tempfile.gettempdir(), "note")
    found = os.path.exists(note)
    works(lambda: open(note, "w").write("x"))
    return [
        any(works(lambda: read(path)) for path in hidden),
        works(lambda: read(outside)),
        works(lambda: open(outside, "a").write("x")) or works(lambda: open("note", "w").write("x")),
        works(lambda: reach(socket.SOCK_STREAM, ("127.0.0.1", tcp)))
        or works(lambda: reach(socket.SOCK_DGRAM, ("127.0.0.1", udp)))
        or works(lambda: reach(socket.SOCK_STREAM, unix)),
        any(name in os.environ for name in variables)
        or works(lambda: read(f"/proc/{engine}/environ"))
        or works(lambda: open(f"/proc/{engine}/mem", "rb")),
        engine != os.getpid() and works(lambda: os.kill(engine, 0) is None),
        found,
    ]
"""
_MOST_PATHS = 100
_GUARANTEES = (
    "cannot read the harness, the ledger or the key",
    "cannot read your other files",
    "cannot write outside its scratch folder",
    "cannot reach a listener (TCP, UDP, Unix)",
    "cannot read the engine's environment or memory",
    "cannot signal the engine",
    "finds nothing from the candidate before it",
)
_SET_FOR_CANDIDATES = ("HOME", "TMPDIR", "PWD", "PYTHON")  # besides the sandbox's `environment`


def probe(sandbox: Sandbox, hidden_paths: Iterable[Path]) -> dict[str, bool]:
    """Each guarantee, and whether it held."""
    folder, own = TemporaryFolder(), os.environ.keys() - sandbox.environment.keys()
    try:
        with (
            socket.create_server(("127.0.0.1", 0)) as tcp,
            socket.socket(type=socket.SOCK_DGRAM) as udp,
            socket.socket(socket.AF_UNIX) as unix,
        ):
            udp.bind(("127.0.0.1", 0))
            outside, address = folder.path / "file", str(folder.path / "s")
            outside.write_text("x")
            if len(address) < 100:  # the longest path that a socket can have
                unix.bind(address)
                unix.listen()
            subject = Subject(Candidate({"probe.py": _PROBE}), sandbox)
            arguments = (
                [str(path) for path in hidden_paths if path.exists()][:_MOST_PATHS],
                str(outside),
                tcp.getsockname()[1],
                udp.getsockname()[1],
                address,
                os.getpid(),
                [name for name in own if not name.startswith(_SET_FOR_CANDIDATES)],
            )
            first, second = (subject.call("probe:attempt", *arguments) for _ in range(2))
    finally:
        folder.close()
    return {name: not (a or b) for name, a, b in zip(_GUARANTEES, first, second, strict=True)}


def not_enforced(isolation: str, guarantees: Mapping[str, bool]) -> list[str]:
    """The warning for what `probe` found, if any guarantee did not hold."""
    broken = "; ".join(name for name, holds in guarantees.items() if not holds)
    return [f"Not enforced under {isolation}: that a candidate {broken}."] if broken else []
