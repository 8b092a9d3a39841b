"""Adding commits and a branch to a repository, with no change to its work tree, index or HEAD."""

import os
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from heldapart.core.errors import BadInput
from heldapart.core.git import run_git
from heldapart.core.terminal import clip

FILE, PROGRAM = "100644", "100755"


class Blob(NamedTuple):
    mode: str
    id: str


class Git:
    """Paths are from `folder`, which may lie below the repository's top."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        if not self._succeeds("rev-parse", "--show-toplevel"):
            raise BadInput(
                f"{folder} is not in a git repository that can be read, so it can have no branch.",
                "Run this in your project's clone, or write the files with `apply -o DIR`.",
            )
        self._prefix = self._ask("rev-parse", "--show-prefix")

    def commit_named(self, revision: str) -> str:
        words = ("rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}")
        if not self._succeeds(*words):
            raise BadInput(
                f"The repository at {self.folder} has no commit {revision}.",
                "Commit the files as they were first, or fetch that commit.",
            )
        return self._ask(*words)

    def check_new(self, branch: str) -> None:
        """Raises unless a branch of this name can be made."""
        is_plain = branch not in ("HEAD", "@") and not branch.startswith("-") and "\0" not in branch
        if not (is_plain and self._succeeds("check-ref-format", f"refs/heads/{branch}")):
            raise BadInput(
                f"`{branch}` is not a name that git allows for a branch.",
                "Use letters, digits, `-` and `/`, as in faster-parser.",
            )
        if other := self.in_the_way(branch):
            raise BadInput(
                f"The branch `{other}` exists already, and heldapart changes no branch.",
                "Give another name with --branch.",
            )

    def in_the_way(self, branch: str) -> str | None:
        """A branch of this name, or one that it cannot exist beside: `a` rules out `a/b`."""
        names = self._ask("for-each-ref", "--format=%(refname:strip=2)", "refs/heads").splitlines()
        names.append(
            run_git(self.folder, "branch", "--show-current").stdout.decode(errors="replace").strip()
        )
        clashes = (
            n for n in names if f"{n}/".startswith(f"{branch}/") or branch.startswith(f"{n}/")
        )
        return next(clashes, None)

    def blobs(self, commit: str) -> dict[str, Blob]:
        rows = [
            row.split("\t", 1) for row in self._ask("ls-tree", "-rz", commit).split("\0") if row
        ]
        return {name: Blob(facts.split()[0], facts.split()[2]) for facts, name in rows}

    def content(self, blob: Blob) -> bytes:
        return self._read("cat-file", "blob", blob.id)

    def store(self, data: bytes, path: str | None, write: bool = True) -> str:
        """With a path, as `git add` would store it there: line ends are converted, for one."""
        flags = [f"--path={path}" if path else "--no-filters", *(["-w"] if write else [])]
        return self._ask("hash-object", *flags, "--stdin", stdin=data)

    def commit(self, parent: str, changes: Mapping[str, Blob | None], message: str) -> str:
        """A commit that no branch has yet. None deletes a file."""
        gone = Blob("0", "0" * len(parent))
        rows = (
            f"{' '.join(blob or gone)}\t{self._prefix}{path}\0" for path, blob in changes.items()
        )
        with tempfile.TemporaryDirectory(prefix="heldapart-index-") as folder:
            index = {"GIT_INDEX_FILE": f"{folder}/index"}
            self._ask("read-tree", "--no-sparse-checkout", parent, env=index)
            entries = os.fsencode("".join(rows))
            self._ask("update-index", "-z", "--index-info", stdin=entries, env=index)
            tree = self._ask("write-tree", env=index)
        stored = self._ask("ls-tree", "-rz", "--name-only", "--full-tree", tree).split("\0")
        wanted = {self._prefix + path for path, blob in changes.items() if blob}
        if refused := sorted(wanted.difference(stored)):
            raise BadInput(f"git does not allow the path {refused[0]!a}; no branch was made.")
        text = message.encode(errors="replace")
        return self._ask("commit-tree", "-p", parent, tree, stdin=text, env=self._identity())

    def create(self, branch: str, commit: str) -> None:
        """The empty last word makes git refuse a branch that has appeared meanwhile."""
        words = ("update-ref", "-m", "heldapart", f"refs/heads/{branch}", commit, "")
        self._ask(*words, env=self._identity())

    def _identity(self) -> dict[str, str]:
        """The user's own, if git knows it. A fresh CI machine has none."""
        return {
            f"GIT_{role}_{part}": value
            for role in ("AUTHOR", "COMMITTER")
            if not self._succeeds("var", f"GIT_{role}_IDENT")
            for part, value in (("NAME", "heldapart"), ("EMAIL", "heldapart@localhost"))
        }

    def _succeeds(self, *words: str) -> bool:
        return not run_git(self.folder, *words).returncode

    def _ask(self, *words: str, stdin: bytes = b"", env: Mapping[str, str] = {}) -> str:
        return os.fsdecode(self._read(*words, stdin=stdin, env=env)).removesuffix("\n")

    def _read(self, *words: str, stdin: bytes = b"", env: Mapping[str, str] = {}) -> bytes:
        done = run_git(
            self.folder, *words, stdin=stdin, env=env, settings=["core.splitIndex=false"]
        )
        if done.returncode:
            said = clip(done.stderr.decode(errors="replace"), 400)
            raise BadInput(f"`git {words[0]}` failed in {self.folder}: {said}")
        return done.stdout
