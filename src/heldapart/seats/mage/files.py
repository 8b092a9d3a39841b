"""The `files` seat: each file or folder in a folder is a candidate, one a round, in name order."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

from heldapart.core.brief import Brief, Proposal
from heldapart.core.candidate import Candidate
from heldapart.core.errors import BadInput
from heldapart.core.files import MB, is_inside, read_bytes, read_text
from heldapart.seats.mage import patches
from heldapart.seats.mage.base import Desk, Mage
from heldapart.seats.mage.draft import EXECUTABLE, Draft, Scope
from heldapart.seats.mage.edits import PATCH_SUFFIXES
from heldapart.seats.mage.matching import Refused

MOST_BYTES = 64 * MB
DELETED = ".deleted"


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
    """A file, a patch or a folder as a candidate. The engine checks the paths that it adds."""
    reasoning = f"From {path.name}."
    try:
        if path.is_dir():
            return Proposal(_from_folder(path, baseline, context), reasoning)
        if path.suffix in PATCH_SUFFIXES and not any(
            name.endswith(PATCH_SUFFIXES) for name in baseline.files
        ):
            candidate, preface = _from_patch(path, baseline, context)
            return Proposal(candidate, f"{reasoning} {preface}".strip())
        return Proposal(_from_file(path, baseline), reasoning)
    except Refused as reason:
        return Proposal(None, reasoning, str(reason))


def _from_file(path: Path, baseline: Candidate) -> Candidate:
    data = read_bytes(path, MOST_BYTES)
    names = [n for n in baseline.files if len(baseline.files) == 1 or Path(n).name == path.name]
    is_binary = b"\0" in data[:64] and path.suffix not in {Path(n).suffix for n in baseline.files}
    if is_binary and not any(b"\0" in each for each in baseline.files.values()):
        names = [path.name]  # no version of a source file; the gate may take it beside them
    if len(names) != 1:
        raise Refused(
            f"{path.name} does not say which of the artefact's files it is; give a folder"
        )
    return Candidate({**baseline.files, names[0]: data}, baseline.modes)


def _from_patch(
    path: Path, baseline: Candidate, context: Mapping[str, bytes]
) -> tuple[Candidate, str]:
    """With the text that stands above the diff, less a mail's header."""
    lines = read_text(path, MOST_BYTES).split("\n")
    start = next((at for at in range(len(lines)) if patches.starts_patch(lines, at)), len(lines))
    text = re.sub(r"\n-- \n\d[^\n]*\s*\Z", "", "\n".join(lines[start:]))  # a mail's signature
    found = [patch for patch in patches.parse(text.split("\n")) if patch.old]
    if not found:
        raise Refused(f"{path.name} is not a unified diff that names its files")
    draft = Draft(baseline, Scope(lambda name: True, context))
    for patch in found:
        patches.apply(draft, patch)
    preface = "\n".join(lines[:start]).partition("\n---\n")[0]
    return draft.candidate(), preface.partition("\nSubject: ")[2] or preface


def _from_folder(path: Path, baseline: Candidate, context: Mapping[str, bytes]) -> Candidate:
    """Artefact files that the folder lacks stay as they are, unless its `.deleted` lists them."""
    draft = Draft(baseline, Scope())
    if (path / DELETED).is_file():
        for line in map(str.strip, read_text(path / DELETED).split("\n")):
            if line and not line.startswith("#"):
                draft.delete(line.replace("\\", "/").removeprefix("./"))
    own = {part for name in baseline.files for part in name.split("/")}  # hidden ones too
    for folder, folders, names in os.walk(path):
        folders[:], names = ([n for n in ns if _counts(n) or n in own] for ns in (folders, names))
        for entry in (Path(folder, name) for name in [*folders, *names]):
            name = entry.relative_to(path).as_posix()
            if entry.is_symlink() or not (entry.is_dir() or entry.is_file()):
                raise Refused(f"{name} is a symbolic link or a special file")
            if entry.is_file() and (data := read_bytes(entry, MOST_BYTES)) != context.get(name):
                if name in context or not is_inside(name):
                    raise Refused(f"{name} is outside the artefact; give only the artefact's files")
                draft.files[name] = data
                if _is_executable(entry):
                    draft.set_mode(name, EXECUTABLE)
    return draft.candidate()


def _is_executable(path: Path) -> bool:
    """File systems without modes, such as a Windows drive under WSL, show every file as 777."""
    mode = path.stat().st_mode & 0o777
    return bool(mode & 0o100) and mode != 0o777


def _counts(name: str) -> bool:
    return not name.startswith(".") and name != "__pycache__"
