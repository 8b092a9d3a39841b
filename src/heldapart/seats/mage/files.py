"""The `files` seat: each file or folder in a folder is a candidate, one a round, in name order."""

import os
from collections.abc import Mapping
from pathlib import Path

from heldapart.core.brief import Brief, Proposal
from heldapart.core.candidate import Candidate
from heldapart.core.errors import BadInput
from heldapart.core.files import MB, read_bytes
from heldapart.seats.mage.base import Desk, Mage

MOST_BYTES = 64 * MB


class FilesMage(Mage):
    explores = False

    def __init__(self, desk: Desk) -> None:
        super().__init__(desk)
        folder = Path(desk.argument)
        if not desk.argument or not folder.is_dir():
            raise BadInput(
                f"files:{desk.argument}: no such folder.",
                "Name a folder of candidates; for a single file, use `heldapart prove`.",
            )
        self._paths = sorted(path for path in folder.iterdir() if _counts(path.name))
        if not self._paths:
            raise BadInput(f"{folder} is empty.", "Put a candidate file or folder in it.")

    def propose(self, brief: Brief) -> Proposal | None:
        if brief.finder.index or brief.round > len(self._paths):
            return None
        path = self._paths[brief.round - 1]
        if path.is_symlink():
            return Proposal(None, path.name, f"{path.name} is a symbolic link")
        return read_proposal(path, self.desk.baseline, brief.context)

    def left_after(self, round: int) -> int:
        return max(len(self._paths) - round, 0)


def read_proposal(path: Path, baseline: Candidate, context: Mapping[str, bytes]) -> Proposal:
    """A file or a folder as a candidate. Artefact files that it lacks stay as in the baseline."""
    reasoning = f"From {path.name}."
    if not path.is_dir():
        data = read_bytes(path, MOST_BYTES)
        names = [n for n in baseline.files if len(baseline.files) == 1 or Path(n).name == path.name]
        if len(names) != 1:
            problem = f"{path.name} does not say which of the artefact's files it is; give a folder"
            return Proposal(None, reasoning, problem)
        return Proposal(Candidate({**baseline.files, names[0]: data}), reasoning)
    files = dict(baseline.files)
    own = {part for name in files for part in name.split("/")}  # hidden ones too
    for folder, folders, names in os.walk(path):
        folders[:], names = ([n for n in ns if _counts(n) or n in own] for ns in (folders, names))
        for entry in (Path(folder, name) for name in [*folders, *names]):
            name = entry.relative_to(path).as_posix()
            if entry.is_symlink() or not (entry.is_dir() or entry.is_file()):
                return Proposal(None, reasoning, f"{name} is a symbolic link or a special file")
            if entry.is_file() and (data := read_bytes(entry, MOST_BYTES)) != context.get(name):
                if name not in files:
                    problem = f"{name} is outside the artefact; give only the artefact's files"
                    return Proposal(None, reasoning, problem)
                files[name] = data
    return Proposal(Candidate(files), reasoning)


def _counts(name: str) -> bool:
    return not name.startswith(".") and name != "__pycache__"
