"""Patches as git makes and applies them, always in a scratch folder."""

import os
import re
import shlex
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from heldapart.harnesses.audit.folder import Folder
from heldapart.harnesses.audit.manifest import Target
from heldapart.harnesses.audit.suite import Suite
from heldapart.harnesses.audit.targets.git import git
from heldapart.harnesses.audit.targets.sync import locate
from heldapart.harnesses.audit.targets.web import Unreachable
from heldapart.kit import BadInput, is_inside

_PLAIN_DIFF = shlex.split(
    "diff --no-color --no-ext-diff --no-textconv --binary -U3 --src-prefix=a/ --dst-prefix=b/"
)


def patch_folder(folder: Folder, critique: str) -> Path:
    """Holds TARGET.patch for each target that a critique's patch touches."""
    return folder.path / "plans" / "patches" / critique


def make(before: Mapping[str, bytes], after: Mapping[str, bytes]) -> dict[str, bytes]:
    """For each target, a patch that `git apply` takes at its root."""
    changed = [
        name for name in {**before, **after} if after.get(name, b"") != before.get(name, b"")
    ]
    patches = {}
    for target in dict.fromkeys(name.partition("/")[0] for name in changed):
        paths = [n.partition("/")[2] for n in changed if n.startswith(f"{target}/")]
        with _scratch({path: before.get(f"{target}/{path}", b"") for path in paths}) as root:
            git(root, "add", "--force", "--all", enclosed=True)
            _lay_out(root, {path: after.get(f"{target}/{path}", b"") for path in paths})
            git(root, "add", "--force", "--intent-to-add", "--ignore-removal", ".", enclosed=True)
            patches[target] = git(root, *_PLAIN_DIFF, enclosed=True)
    return patches


def applied(suite: Suite, target: str, patch: bytes) -> dict[str, bytes]:
    """The files that a patch touches, as they would be. A deleted one is empty."""
    try:
        with _scratch({}) as root:
            paths = {
                os.fsdecode(row.split(b"\t", 2)[-1])
                for direction in ((), ("--reverse",))  # a renamed file has two names
                for row in git(root, "apply", "--numstat", "-z", *direction, given=patch).split(
                    b"\0"
                )
                if row
            }
            if odd := [path for path in paths if not _is_plain(path)]:
                raise BadInput(f"it names a file outside the target: {odd[0]}")
            documents = {path: suite.by_name.get(f"{target}/{path}") for path in paths}
            _lay_out(root, {path: d.data for path, d in documents.items() if d})
            git(root, "apply", "--whitespace=nowarn", given=patch, enclosed=True)
            return {f"{target}/{path}": _content(root / path) for path in sorted(paths)}
    except Unreachable as error:
        raise BadInput(error.message.rstrip(".")) from None


def from_branch(folder: Folder, target: Target, critique: str) -> bytes:
    """What a person's own branch for a critique changes, in a local repository."""
    root = target.local(folder.path)
    if not root or not (root / ".git").exists():
        return b""
    names = git(root, "for-each-ref", "--format=%(refname)", f"refs/heads/audit/*/{critique}*")
    if not names:
        return b""
    span = f"HEAD...{os.fsdecode(names.split()[-1])}"
    return git(root, *_PLAIN_DIFF, span, "--")


def commit(folder: Folder, target: Target, branch: str, patch: bytes, message: str) -> Path | None:
    """Put the patch on a branch of a scratch clone. None if the target is no git repository."""
    source = locate(folder, target)
    if not (source / ".git").exists():
        return None
    clone = folder.claim_workspace() / ".branches" / target.id
    is_new = not (clone / ".git").is_dir()
    clone.mkdir(parents=True, exist_ok=True)
    try:
        for words in (
            ("init", "--quiet"),
            ("fetch", "--quiet", "--update-shallow", "--", str(source.resolve()), "HEAD"),
            ("checkout", "--quiet", "--force", "--detach", "FETCH_HEAD"),
        ):
            git(clone, *words, enclosed=True)
        git(clone, "apply", "--index", "--whitespace=nowarn", given=patch, enclosed=True)
        git(clone, "commit", "--quiet", "--file=-", given=message.encode(), enclosed=True)
        git(clone, "branch", "--force", branch, enclosed=True)
    except Unreachable:
        if is_new:
            shutil.rmtree(clone)
        raise
    return clone


@contextmanager
def _scratch(files: Mapping[str, bytes]) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as name:
        git(root := Path(name), "init", "--quiet", "--template=", enclosed=True)
        _lay_out(root, files)
        yield root


def _lay_out(root: Path, files: Mapping[str, bytes]) -> None:
    for path, data in files.items():
        if data:
            (root / path).parent.mkdir(parents=True, exist_ok=True)
            (root / path).write_bytes(data)
        else:
            (root / path).unlink(missing_ok=True)


def _is_plain(path: str) -> bool:
    return is_inside(path) and not re.search(r"(?i)(?:^|/)\.git(?:/|$)", path)


def _content(path: Path) -> bytes:
    if path.is_symlink():
        raise BadInput(f"it makes {path.name} a link")
    return path.read_bytes() if path.is_file() else b""
