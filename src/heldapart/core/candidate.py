"""A version of the artefact."""

import functools
import hashlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from heldapart.core.diff import Matcher, unified
from heldapart.core.errors import BadInput
from heldapart.core.text import decode_source, encode_like

TREE, TREE_WITH_MODES = "heldapart.tree/1", "heldapart.tree/2"
MODES = (0o644, 0o755)


@dataclass(frozen=True)
class Candidate:
    """The artefact's files, by their path inside the project."""

    files: Mapping[str, bytes]
    modes: Mapping[str, int] = field(default_factory=dict)
    """0o755 or 0o644, for the files whose mode it sets. Any other keeps the mode that it has."""

    @classmethod
    def of_tree(cls, tree: Mapping[str, Any], read: Callable[[str], bytes]) -> "Candidate":
        """The one that a `tree` stands for. `read` gives the bytes that have a hash."""
        return cls(
            {name: read(blob) for name, blob in tree["files"].items()}, tree.get("modes", {})
        )

    @functools.cached_property
    def tree(self) -> dict[str, Any]:
        """The JSON object that stands for it: each file's hash, and any modes."""
        hashes = {n: f"sha256:{hashlib.sha256(d).hexdigest()}" for n, d in self.files.items()}
        if not self.modes:
            return {"type": TREE, "files": hashes}
        return {"type": TREE_WITH_MODES, "files": hashes, "modes": dict(self.modes)}

    @functools.cached_property
    def kappa(self) -> str:
        """The κ of its tree, which names it."""
        import rfc8785

        try:
            return f"sha256:{hashlib.sha256(rfc8785.dumps(self.tree)).hexdigest()}"
        except ValueError as error:
            raise BadInput(f"A file's name cannot be stored: {error}.") from None

    def text(self, name: str | None = None) -> str:
        """A file as text with `\\n` line ends. A one-file artefact needs no name."""
        name = self._name(name)
        return decode_source(self.files[name], name).text.replace("\r\n", "\n")

    def with_text(self, text: str, name: str | None = None) -> "Candidate":
        """A copy with one file rewritten, in the encoding and the line ends that it had."""
        name = self._name(name)
        old = self.files.get(name, b"")
        text = _with_line_ends_of(decode_source(old, name).text, text.removeprefix("\ufeff"))
        data = encode_like(text, old, name)
        return Candidate({**self.files, name: data}, self.modes)

    def diff(self, before: "Candidate", *, like_git: bool = False) -> str:
        """A unified diff from `before` to this version.

        With `like_git`, added and deleted files have git's headers, unlike files that are empty.
        """
        lines: list[str] = []
        for name in sorted({*before.files, *self.files}):
            header, mode = f"diff --git a/{name} b/{name}", self.modes.get(name)
            old_name, new_name = f"a/{name}", f"b/{name}"
            if like_git and name not in before.files:
                lines += [header, f"new file mode 100{mode or MODES[0]:o}"]
                old_name = "/dev/null"
            elif like_git and name not in self.files:
                lines += [header, f"deleted file mode 100{before.modes.get(name, MODES[0]):o}"]
                new_name = "/dev/null"
            elif mode and mode != before.modes.get(name):
                lines += [header, f"new mode 100{mode:o}"]
            if before.files.get(name) == self.files.get(name):
                continue
            old, new = (c.text(name).split("\n") if name in c.files else [] for c in (before, self))
            if old[-1:] in ([], [""]) and new[-1:] in ([], [""]):
                old, new = old[:-1], new[:-1]
            hunks = list(unified(old, new, old_name, new_name))
            lines += hunks or [f"--- {old_name}", f"+++ {new_name}", "(no line of text differs)"]
        return "".join(line + "\n" for line in lines)

    def _name(self, name: str | None) -> str:
        if name is not None:
            return name
        if len(self.files) != 1:
            raise BadInput(f"The artefact has {len(self.files)} files.", "Name the one you mean.")
        return next(iter(self.files))


def _with_line_ends_of(old: str, new: str) -> str:
    """A line that was there keeps its end; a new one gets the commoner kind."""
    new = new.replace("\r\n", "\n")
    windows, every = old.count("\r\n"), old.count("\n")
    if windows in (0, every):
        return new.replace("\n", "\r\n") if windows else new
    had = old.split("\n")[:-1]
    *lines, rest = new.split("\n")
    ended = [line + ("\r" if 2 * windows > every else "") for line in lines]
    bare = [line.removesuffix("\r") for line in had]
    for i, j, size in Matcher(bare, lines).get_matching_blocks():
        ended[j : j + size] = had[i : i + size]
    return "\n".join([*ended, rest])
