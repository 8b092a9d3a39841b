"""The scratch copy of the project that an agent edits, and what it changed there."""

import base64
import contextlib
import os
import stat
import subprocess
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from heldapart.core.brief import Brief
from heldapart.core.candidate import Candidate
from heldapart.core.files import MB, is_inside
from heldapart.models.access import Redactor
from heldapart.sandbox.folders import lay_out
from heldapart.seats.mage.draft import EXECUTABLE, PLAIN
from heldapart.seats.mage.matching import Refused

MAX_GROWTH = 16 * MB
MAX_NEW_FILES = 1000
_MOST_STAGED = 32 * MB
_TOOL_FOLDERS = ("__pycache__", "node_modules", "build", "target")
_TOOL_SUFFIXES = (".pyc", ".o", ".so", ".orig", ".rej", ".bak", "~", ".prof", ".egg-info")


@dataclass
class Changes:
    """True if there are any. They are stored with the call, so that a resume need not repeat it."""

    files: dict[str, bytes] = field(default_factory=dict)
    deleted: list[str] = field(default_factory=list)
    modes: dict[str, int] = field(default_factory=dict)
    error: str = ""
    """Why the agent's work cannot be a proposal."""

    def __bool__(self) -> bool:
        return bool(self.files or self.deleted or self.modes)

    def applied_to(self, parent: Candidate) -> Candidate:
        files, modes = {**parent.files, **self.files}, {**parent.modes, **self.modes}
        for name in self.deleted:
            files.pop(name, None)
            modes.pop(name, None)
        return Candidate(files, modes)

    def to_dict(self) -> dict[str, Any]:
        files = {name: base64.b64encode(data).decode() for name, data in self.files.items()}
        return {"files": files, "deleted": self.deleted, "modes": self.modes, "error": self.error}

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> "Changes":
        files = {name: base64.b64decode(data) for name, data in stored["files"].items()}
        return cls(files, stored.get("deleted", []), stored.get("modes", {}), stored["error"])


class ScratchCopy:
    def __init__(self, folder: Path, brief: Brief) -> None:
        self._folder, self._brief = folder, brief
        self._files = {**brief.context, **brief.parent.files}
        self._modes = {
            name: brief.parent.modes.get(name)
            or (EXECUTABLE if data.startswith((b"#!", b"\x7fELF")) else PLAIN)
            for name, data in brief.parent.files.items()
        }
        folder.mkdir()
        lay_out(folder, self._files, {})
        for name, mode in self._modes.items():
            (folder / name).chmod(mode)
        self._make_repository()

    def _make_repository(self) -> None:
        """Some agents refuse to work outside a git repository, and all of them like `git diff`."""
        env = {"PATH": os.environ.get("PATH", os.defpath), "GIT_CONFIG_NOSYSTEM": "1"}
        steps = [["init", "--quiet", "--template="]]
        if sum(map(len, self._files.values())) < _MOST_STAGED:
            steps.append(["add", "--all"])
        for words in steps:
            with contextlib.suppress(OSError):  # git need not be installed
                subprocess.run(["git", *words], cwd=self._folder, env=env, capture_output=True)

    def changes(self) -> Changes:
        try:
            return self._collect()
        except Refused as reason:
            return Changes(error=str(reason))

    def _collect(self) -> Changes:
        changes, room, redactor = Changes(), MAX_GROWTH, Redactor()
        artefact = self._brief.parent.files
        for name in [*self._files, *self._new_paths()]:
            path, old = self._folder / name, self._files.get(name)
            try:
                status = path.lstat()
                if (
                    not stat.S_ISREG(status.st_mode)
                    or path.resolve() != path
                    or status.st_nlink > 1
                ):
                    raise Refused(f"The command made {name} a link or a special file.")
                if (room := room - status.st_size + len(old or b"")) < 0:
                    raise Refused(f"The command grew the files by more than {MAX_GROWTH // MB} MB.")
                new = path.read_bytes()
            except (FileNotFoundError, NotADirectoryError):
                if name not in artefact or not self._brief.may_change(name):
                    raise Refused(f"The command removed {name}, which has to stay.") from None
                changes.deleted.append(name)
                continue
            except (OSError, RuntimeError):
                raise Refused(f"The command made {name} unreadable.") from None
            mode = EXECUTABLE if status.st_mode & 0o100 else PLAIN
            if name not in self._brief.context and mode != self._modes.get(name, PLAIN):
                changes.modes[name] = mode
            if new == old:
                continue
            if name in self._brief.context:
                raise Refused(f"The command changed {name}, which is not part of the artefact.")
            if redactor.keys_in(new) - redactor.keys_in(old or b""):
                raise Refused(f"The command wrote a key from the environment into {name}.")
            changes.files[name] = new
        return changes

    def _new_paths(self) -> list[str]:
        """The new files that belong to the artefact. Notes, caches and build output do not."""
        new = [
            name
            for name in self._walk()
            if name not in self._files and is_inside(name) and self._brief.may_change(name)
        ]
        if len(new) > MAX_NEW_FILES:
            raise Refused(f"The command added more than {MAX_NEW_FILES:,} files.")
        return sorted(new)

    def _walk(self) -> Iterator[str]:
        own = {part for name in self._brief.parent.files for part in name.split("/")[:-1]}
        for folder, folders, names in os.walk(self._folder):
            folders[:] = [
                name
                for name in folders
                if name in own
                or not (
                    _is_by_product(name)
                    or name in _TOOL_FOLDERS
                    or os.path.exists(os.path.join(folder, name, "pyvenv.cfg"))
                )
            ]
            place = Path(folder).relative_to(self._folder)
            yield from ((place / name).as_posix() for name in names if not _is_by_product(name))


def _is_by_product(name: str) -> bool:
    return name.startswith(".") or name.endswith(_TOOL_SUFFIXES)
