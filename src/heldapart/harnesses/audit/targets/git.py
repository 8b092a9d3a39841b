"""Running git so that it asks nothing, runs no hook, and writes only where it is told to."""

import os
import re
import subprocess
from collections.abc import Iterable
from pathlib import Path

from heldapart.harnesses.audit.targets.web import Unreachable
from heldapart.kit import BadInput, clip, run_git

SECONDS = 600
_SETTINGS = (
    "core.autocrlf=false",
    "commit.gpgSign=false",
    "user.name=heldapart audit",
    "user.email=audit@heldapart.invalid",
)


def git(
    folder: Path, *words: str, given: bytes = b"", fine: int = 0, enclosed: bool = False
) -> bytes:
    """Git's output. With `enclosed`, a repository around `folder` is not looked for."""
    env = {"GIT_LFS_SKIP_SMUDGE": "1", "GIT_ALLOW_PROTOCOL": "file:git:http:https:ssh"}
    if enclosed:
        env["GIT_CEILING_DIRECTORIES"] = str(folder.resolve().parent)
    try:
        done = run_git(folder, *words, stdin=given, env=env, settings=_SETTINGS, seconds=SECONDS)
    except BadInput as error:
        raise Unreachable(error.message) from None
    except subprocess.TimeoutExpired:
        raise Unreachable(f"git {words[0]} took more than {SECONDS} s.") from None
    if done.returncode not in (0, fine):
        said = done.stderr.decode(errors="replace")
        first = re.search(r"(?:fatal|error): (.*)", said)
        said = re.sub(r"//[^/@\s]*@", "//", first[1] if first else said)
        raise Unreachable(f"git {words[0]}: {clip(said, 200).rstrip('.')}.")
    return done.stdout


def pull(url: str, ref: str, clone: Path) -> str:
    """Make `clone` a shallow copy of `ref` at `url`. Returns the commit."""
    clone.mkdir(parents=True, exist_ok=True)
    if not (clone / ".git").is_dir():
        git(clone, "init", "--quiet", enclosed=True)
    git(clone, "fetch", "--quiet", "--depth=1", "--", url, ref or "HEAD", enclosed=True)
    git(clone, "checkout", "--quiet", "--force", "--detach", "FETCH_HEAD", enclosed=True)
    git(clone, "clean", "--quiet", "-ffdx", enclosed=True)
    return git(clone, "rev-parse", "HEAD", enclosed=True).decode().strip()


def ignored(root: Path, paths: Iterable[str]) -> set[str]:
    """Those that git is told to ignore, there or not; none where git has no say."""
    given = b"\0".join(map(os.fsencode, paths))
    try:
        names = git(root, "check-ignore", "-z", "--stdin", given=given, fine=1) if given else b""
    except Unreachable:
        return set()
    return set(map(os.fsdecode, names.split(b"\0")))


def listing(root: Path) -> list[str] | None:
    """The files that git tracks or would track under `root`; None where git has no say."""
    if not any((folder / ".git").exists() for folder in (root, *root.resolve().parents)):
        return None
    names = git(root, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
    return sorted({os.fsdecode(name).rstrip("/") for name in names.split(b"\0") if name}) or None
