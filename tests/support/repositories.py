"""Small git repositories to vet."""

import contextlib
import subprocess
import textwrap

from support import cli, write

IDENTITY = ("-c", "user.name=test", "-c", "user.email=test@example.invalid")


def git(folder, *words):
    command = ["git", "-C", str(folder), *IDENTITY, "-c", "protocol.file.allow=always", *words]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()


def commit(folder, files):
    """Commit these files; None deletes one. Starts the repository if there is none."""
    write(folder, {name: textwrap.dedent(text) for name, text in files.items() if text is not None})
    for name in (name for name, text in files.items() if text is None):
        (folder / name).unlink()
    if not (folder / ".git").exists():
        git(folder, "init", "-q", "-b", "main")
    git(folder, "add", "-A")
    git(folder, "commit", "-q", "--allow-empty", "-m", "A change")
    return git(folder, "rev-parse", "HEAD")


def vet(folder, *words):
    with contextlib.chdir(folder):
        return cli("vet", *words)


def everything_in(folder):
    """Every file with its content and its time, those of `.git` too."""
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in files}
