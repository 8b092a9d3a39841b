"""A candidate in the making: the parent, with the changes that a reply has made so far."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from heldapart.core.brief import Brief
from heldapart.core.candidate import Candidate
from heldapart.core.files import is_inside
from heldapart.core.terminal import clip
from heldapart.seats.mage.matching import Refused
from heldapart.seats.mage.placeholders import new_placeholder

EXECUTABLE, PLAIN = 0o755, 0o644


@dataclass(frozen=True)
class Scope:
    """What a reply may touch, and what its author was shown."""

    may_change: Callable[[str], bool] = lambda path: False
    """Whether the engine takes a path that the parent does not have."""
    context: Mapping[str, bytes] = field(default_factory=dict)
    excerpts: Mapping[str, Sequence[range]] = field(default_factory=dict)
    """The lines that were shown, for each file that was not shown whole."""
    shrinks: bool = False
    """Whether the objective is a size, so that leaving code out may be the point."""

    @classmethod
    def of(cls, brief: Brief, excerpts: Mapping[str, Sequence[range]] | None = None) -> "Scope":
        return cls(brief.may_change, brief.context, excerpts or {}, brief.objective.is_size)


class Draft:
    def __init__(self, parent: Candidate, scope: Scope) -> None:
        self.parent, self.scope = parent, scope
        self.files, self.modes = dict(parent.files), dict(parent.modes)
        self.edited: set[str] = set()
        """The files whose text the reply has set."""
        self._texts: dict[str, str] = {}
        self._renamed: dict[str, str] = {}

    def exists(self, name: str) -> bool:
        return name in self.files or name in self.scope.context

    def text(self, name: str) -> str:
        """Empty for a file that does not exist yet."""
        return self._texts[name] if name in self._texts else self._saved(name).text()

    def write(self, name: str, text: str) -> None:
        self.files.setdefault(name, b"")
        self._texts[name] = text
        self.edited.add(name)

    def delete(self, name: str) -> None:
        self._require(name, "deleted")
        for table in (self.files, self.modes, self._texts):
            table.pop(name, None)

    def rename(self, old: str, new: str) -> None:
        self._require(old, "renamed")
        if self.exists(new):
            raise Refused(f"{old} cannot be renamed to {new}, which exists.")
        self.files[new], self._renamed[old] = self.files.pop(old), new
        if old in self.modes:
            self.modes[new] = self.modes.pop(old)
        if old in self._texts:
            self._texts[new] = self._texts.pop(old)

    def set_mode(self, name: str, mode: int) -> None:
        self._require(name, "given a mode")
        self.modes[name] = EXECUTABLE if mode & 0o100 else PLAIN

    def resolve(self, said: str, *, new: bool = False) -> str:
        """The path that a reply means. With `new`, it is not short for a path that exists."""
        path = said.replace("\\", "/").removeprefix("./")
        path = path if path in self.files else self._renamed.get(path, path)
        if path in self.files:
            return path
        if path in self.scope.context:
            raise Refused(f"{path} may be read, not changed. Only these may: {self.listed()}.")
        if is_inside(path):
            bare = re.sub(r"^[ab]/", "", path)
            longer = [name for name in self.files if name.endswith(f"/{path}") or name == bare]
            if len(longer) == 1 and not new:
                return longer[0]
            if self.scope.may_change(path):
                return path
        raise Refused(
            f"{clip(said)} is not a file of the artefact, and may not be added to it. "
            f"Only these may change: {self.listed()}."
        )

    def listed(self) -> str:
        return clip(", ".join(self.parent.files), 600)

    def shown(self, name: str, lines: Sequence[int]) -> Sequence[int]:
        """Of several matching lines, those that the reply's author saw."""
        if (excerpts := self.scope.excerpts.get(name)) is None:
            return lines
        # Earlier edits have moved the lines, so matches are paired with the original's in order.
        now, before = self.text(name).split("\n"), self._saved(name).text().split("\n")
        first = now[lines[0]].strip()
        current, original = (
            [at for at, line in enumerate(some) if line.strip() == first] for some in (now, before)
        )
        if len(current) != len(original):
            return lines
        pairs = zip(current, original, strict=True)
        seen = {at for at, was in pairs if any(was in excerpt for excerpt in excerpts)}
        return [at for at in lines if at in seen]

    def candidate(self) -> Candidate:
        for name, text in self._texts.items():
            saved = self._saved(name)
            if line := new_placeholder(name, saved.text(), text):
                raise Refused(
                    f"The change to {name} leaves part of the text out (`{clip(line, 60)}`). "
                    "Write that part in full, or use SEARCH/REPLACE blocks around it."
                )
            self.files[name] = saved.with_text(text).files[name]
        return Candidate(self.files, self.modes)

    def _saved(self, name: str) -> Candidate:
        return Candidate({name: self.files.get(name, b"")})

    def _require(self, name: str, action: str) -> None:
        if name not in self.files:
            raise Refused(f"{clip(name)} cannot be {action}: the artefact has no such file.")
