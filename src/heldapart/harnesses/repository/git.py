"""Reading a git repository. Nothing here writes to it, not even to its index."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from heldapart import kit

MOST_BYTES = 256 * kit.MB
_LINK, _SUBMODULE = "120000", "160000"
_LARGE_FILE = b"version https://git-lfs.github.com/spec/"
_USUAL_BRANCHES = ("origin/HEAD", "main", "master", "origin/main", "origin/master", "trunk")
_DEEPEN = (
    "Run `git remote set-branches origin '*'` and `git fetch --unshallow`; in GitHub Actions, "
    "give checkout `fetch-depth: 0`."
)


@dataclass(frozen=True)
class Range:
    """The two versions to compare."""

    base: str
    head: str | None
    """None for the work tree."""


class Repository:
    def __init__(self, folder: Path) -> None:
        self.top = folder
        done = kit.run_git(self.top, "rev-parse", "--show-toplevel")
        if done.returncode:
            said = done.stderr.decode(errors="replace")
            if "not a git repository" not in said:
                raise kit.BadInput(f"git cannot read {folder}: {kit.clip(said, 400)}")
            raise kit.BadInput(
                f"{folder} is not in a git repository.",
                "Run this in your project's clone, or start one with `git init` and commit.",
            )
        self.top = Path(os.fsdecode(done.stdout.rstrip(b"\n")))

    def commit(self, revision: str) -> str:
        """The full name of a commit."""
        if found := self._find(revision):
            return found
        if not self._find("HEAD"):
            raise kit.BadInput("The repository has no commit.", "Commit the code as it is first.")
        if self._is_shallow():
            raise kit.BadInput(f"`{revision}` is not in this shallow clone.", _DEEPEN)
        remote = f"origin/{revision}"
        raise kit.BadInput(
            f"`{revision}` is no revision of this repository.",
            f"Did you mean {remote}?"
            if self._find(remote)
            else "`git branch --all` and `git log --oneline` list them.",
        )

    def range(self, text: str | None, is_dirty: bool) -> Range:
        """What `BASE`, `BASE..HEAD`, `BASE...HEAD` or nothing means."""
        if not text:
            return Range(self.commit("HEAD") if is_dirty else self._fork_point(), None)
        base, dots, head = text.partition("...") if "..." in text else text.partition("..")
        first = self.commit(base or "HEAD")
        if not dots:
            return Range(first, None)
        last = self.commit(head or "HEAD")
        return Range(self._merge_base(first, last, base) if dots == "..." else first, last)

    def files(self, commit: str) -> dict[str, bytes]:
        """A commit's files, with those of its submodules. A link becomes a copy of its target."""
        return _without_links(*self._stored(commit))

    def work_tree(self, new: Iterable[str]) -> dict[str, bytes]:
        """The tracked files as they are on disk, and the untracked ones in `new`."""
        files, links = self._stored(self.commit("HEAD"))
        for name in (*self.modified(), *new):
            path = self.top / name
            files.pop(name, None)
            links.pop(name, None)
            if path.is_symlink():
                links[name] = os.readlink(path)
            elif path.is_file():
                files[name] = kit.read_bytes(path, MOST_BYTES)
            elif (path / ".git").exists():
                files = {n: data for n, data in files.items() if not n.startswith(f"{name}/")}
                files |= {f"{name}/{n}": d for n, d in Repository(path).work_tree(()).items()}
        return _without_links(files, links)

    def modified(self) -> list[str]:
        """The tracked files that differ from HEAD's, staged or not."""
        rows = self._names("status", "--porcelain", "-z", "--no-renames", "--untracked-files=no")
        return [row[3:] for row in rows]

    def tracked(self, prefix: str) -> list[str]:
        return [name for name in self._names("ls-files", "-z") if name.startswith(prefix)]

    def untracked(self, prefix: str) -> list[str]:
        names = self._names("ls-files", "-z", "--others", "--exclude-standard")
        return [name for name in names if name.startswith(prefix)]

    def ignored(self, folders: Sequence[str]) -> list[str]:
        if not folders:
            return []
        flags = ("-z", "--others", "--ignored", "--exclude-standard")
        return self._names("--literal-pathspecs", "ls-files", *flags, "--", *folders)

    def _stored(self, commit: str) -> tuple[dict[str, bytes], dict[str, str]]:
        rows = [row.split("\t", 1) for row in self._names("ls-tree", "-rlz", "--full-tree", commit)]
        entries = [(name, *facts.split()) for facts, name in rows]
        blobs = [entry for entry in entries if entry[1] != _SUBMODULE]
        if sum(int(size) for *_, size in blobs if size.isdigit()) > MOST_BYTES:
            raise kit.BadInput(
                f"Commit {commit[:10]} is past the limit of {MOST_BYTES // kit.MB} MB of files."
            )
        request = "".join(f"{entry[3]}\n" for entry in blobs).encode()
        stream, position = self._read("cat-file", "--batch", stdin=request), 0
        files: dict[str, bytes] = {}
        links: dict[str, str] = {}
        for name, mode, *_ in blobs:
            start = stream.index(b"\n", position) + 1
            if not (size := stream[position:start].split()[-1]).isdigit():
                raise kit.BadInput(
                    f"This clone lacks {name} of commit {commit[:10]}.",
                    "Run `git fetch --refetch`.",
                )
            data, position = stream[start : start + int(size)], start + int(size) + 1
            if mode == _LINK:
                links[name] = os.fsdecode(data)
            else:
                files[name] = self._large_file(name, data) if data.startswith(_LARGE_FILE) else data
        for name, mode, _, inner, _ in entries:
            if mode == _SUBMODULE and (self.top / name / ".git").exists():
                files |= {f"{name}/{n}": data for n, data in self._submodule(name, inner).items()}
        return files, links

    def _submodule(self, name: str, commit: str) -> dict[str, bytes]:
        inner = Repository(self.top / name)
        if not inner._find(commit):
            raise kit.BadInput(
                f"The submodule {name} lacks commit {commit[:10]}.", f"Run `git -C {name} fetch`."
            )
        return inner.files(commit)

    def _large_file(self, name: str, pointer: bytes) -> bytes:
        """What a Git LFS pointer stands for, if the work tree has that very content."""
        path = self.top / name
        if path.is_file() and path.stat().st_size <= MOST_BYTES:
            data = path.read_bytes()
            if kit.digest(data).encode() in pointer:
                return data
        return pointer

    def _fork_point(self) -> str:
        for branch in _USUAL_BRANCHES:
            if found := self._find(branch):
                return self._merge_base(found, self.commit("HEAD"), branch)
        raise kit.BadInput(
            "There is no default branch to compare with.",
            _DEEPEN if self._is_shallow() else "Name the base, as in `heldapart vet HEAD~1`.",
        )

    def _merge_base(self, one: str, other: str, name: str) -> str:
        if found := kit.run_git(self.top, "merge-base", one, other).stdout.decode().strip():
            return found
        if self._is_shallow():
            raise kit.BadInput(f"This shallow clone lacks the merge base with {name}.", _DEEPEN)
        raise kit.BadInput(f"{name} shares no commit with this branch.", "Write BASE..HEAD.")

    def _find(self, revision: str) -> str:
        words = ("rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}")
        done = kit.run_git(self.top, *words)
        return "" if done.returncode else done.stdout.decode().strip()

    def _is_shallow(self) -> bool:
        return self._read("rev-parse", "--is-shallow-repository").strip() == b"true"

    def _names(self, *words: str) -> list[str]:
        return [os.fsdecode(name) for name in self._read(*words).split(b"\0") if name]

    def _read(self, *words: str, stdin: bytes = b"") -> bytes:
        done = kit.run_git(self.top, *words, stdin=stdin)
        if done.returncode:
            said = kit.clip(done.stderr.decode(errors="replace"), 400)
            raise kit.BadInput(f"git cannot read {self.top}: {said}")
        return done.stdout


def _without_links(files: dict[str, bytes], links: dict[str, str]) -> dict[str, bytes]:
    """A link that leaves the repository, or leads to a folder around itself, is left out."""
    for _ in range(3):  # links to links
        for name, text in links.items():
            target = os.path.normpath(os.path.join(os.path.dirname(name), text))
            if target in files:
                files[name] = files[target]
            elif not name.startswith(f"{target}/"):
                inner = [path for path in files if path.startswith(f"{target}/")]
                files |= {name + path[len(target) :]: files[path] for path in inner}
    return files
