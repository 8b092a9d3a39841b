"""`new --record`: the calls that a command makes to a function, as cases."""

import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

from heldapart.authoring.new.files import write_files
from heldapart.authoring.new.target import Target
from heldapart.behaviour.shipping import behaviour_files
from heldapart.core import plain
from heldapart.core.cases import Case
from heldapart.core.errors import BadInput
from heldapart.engine.config.mentions import closure
from heldapart.gap.sources import identify
from heldapart.sandbox.folders import TemporaryFolder
from heldapart.sandbox.policy import is_installed

_MAX_DISTINCT = 100_000
_MAX_IN_ORDER = 20_000
_MAX_WORKLOAD_BYTES = 1 << 26
_A_TEST = re.compile(r"(?:tests?|test_.*|.*_tests?|conftest)\.py")


@dataclass(frozen=True)
class Recording:
    cases: list[Case]
    """Distinct ones."""
    calls: list[Case]
    """The first ones in the order in which they were made, repeats included."""
    notes: list[str]
    scripts: list[Path]
    """The tests and scripts that made the calls, and so may spell them out."""


def record_calls(target: Target, command: str) -> Recording:
    """The command is the user's own, so it runs as it would in their shell, outside the sandbox."""
    folder = TemporaryFolder()
    try:
        status = _run(target, command, folder.path)
        cases, calls, skipped, callers = _read(folder.path)
    finally:
        folder.close()
    ended = f"exited with status {status}" if status else "ended"
    why = "; ".join(sorted(skipped)[:3])
    if not cases and skipped:
        raise BadInput(
            f"No call to {target.name}() could be recorded, for they held {why}.",
            "Write a function that takes plain data and calls this one, and name it in --from.",
        )
    if not cases:
        raise BadInput(
            f"`{command}` {ended} without a call to {target.name}().",
            f"It has to import {target.module} (not run it as a script), and keep PYTHONPATH.",
        )
    notes = []
    if status:
        notes.append(f"The command {ended}; the calls that it had made are kept.")
    if skipped:
        notes.append(f"Some calls were left out, for they held {why}.")
    own = (p for p in callers - _imported_with(target) if p.suffix == ".py" and p.is_file())
    scripts = [path for path in own if not is_installed(path, target.python)]
    return Recording(cases, calls, notes, sorted(scripts))


def _imported_with(target: Target) -> set[Path]:
    """What a candidate needs cannot be hidden, though it was run as a script."""
    files, root = [target.file], target.file.parent
    while (root / "__init__.py").exists() and root != root.parent:
        files, root = [*files, root / "__init__.py"], root.parent
    return closure(files, root)


def _run(target: Target, command: str, folder: Path) -> int:
    recorder = Path(__file__).with_name("recorder.py").read_text("utf-8")
    arguments = (str(target.file), target.module, target.name, str(folder))
    (folder / "sitecustomize.py").write_text(f"{recorder}\ninstall{arguments!a}\n", "utf-8")
    (folder / "_heldapart_plain.py").write_bytes(Path(plain.__file__).read_bytes())
    write_files(folder, behaviour_files())
    path = os.pathsep.join(filter(None, [str(folder), os.environ.get("PYTHONPATH")]))
    programs = map(str, target.python.on_path(folder / "bin"))
    env = {"PYTHONPATH": path, "PATH": os.pathsep.join([*programs, *os.get_exec_path()])}
    # Standard output is kept for heldapart's own answer.
    return subprocess.call(command, shell=True, env=os.environ | env, stdout=2)


def _read(folder: Path) -> tuple[list[Case], list[Case], set[str], set[Path]]:
    cases: dict[int, Case] = {}
    calls: list[Case] = []
    skipped, callers, room = set(), set(), _MAX_WORKLOAD_BYTES
    for path in sorted(folder.glob("*.calls"), key=lambda path: int(path.stem)):
        numbered: list[tuple[Case | None, int]] = []
        with path.open("rb") as file:
            for line in file:
                if not line.endswith(b"\n") or len(cases) >= _MAX_DISTINCT:
                    break
                if "caller" in (row := plain.loads(line)):
                    caller = Path(row["caller"])
                    if row["is_main"] or _A_TEST.fullmatch(caller.name):
                        callers.add(caller)
                    continue
                if "skipped" in row:
                    skipped.add(row["skipped"])
                    numbered.append((None, 0))
                elif "input" in row:
                    numbered.append((first := Case.of(row), len(line)))
                    cases[identify(first)[0]] = first
                case, size = numbered[min(row.get("again", len(numbered)), len(numbered) - 1)]
                if case and len(calls) < _MAX_IN_ORDER and (room := room - size) > 0:
                    calls.append(case)
    return list(cases.values()), calls, skipped, callers
