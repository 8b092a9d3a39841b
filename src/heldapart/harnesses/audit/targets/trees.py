"""Reading a folder. Whatever is in it becomes a document, or is named with a reason."""

import os
import stat
from collections.abc import Generator, Iterator
from pathlib import Path

from heldapart.harnesses.audit.findings import NotChecked
from heldapart.harnesses.audit.reading.documents import Document
from heldapart.harnesses.audit.reading.globs import matcher
from heldapart.harnesses.audit.targets.git import listing
from heldapart.harnesses.audit.targets.web import Unreachable
from heldapart.kit import MB

MAX_FILE = 16 * MB
_NEVER = {".git", ".hg", ".svn"}
_INSTALLED = {"node_modules", ".venv", "__pycache__"}


def read_tree(target: str, root: Path, exclude: tuple[str, ...]) -> Iterator[Document | NotChecked]:
    excluded = matcher(exclude)
    # A `!` pattern may bring back a file from any folder, so then every folder is entered.
    is_skipped = matcher(() if any(pattern[0] == "!" for pattern in exclude) else exclude)
    if not root.is_dir():
        yield from _read(target, root.resolve(), root.name)
        return
    waiting = [("", name) for name in reversed((yield from _names(target, root, "")))]
    while waiting:
        parent, name = waiting.pop()
        path = root / (inside := f"{parent}{name}")
        shown = os.fsencode(inside).decode(errors="backslashreplace")
        is_folder = os.path.isdir(path) and not os.path.islink(path)
        if name in _NEVER or (is_skipped(f"{shown}/") if is_folder else excluded(shown)):
            continue
        if not is_folder:
            yield from _read(target, path, shown)
        elif name in _INSTALLED:
            yield NotChecked(target, shown, "A folder of installed or built files.")
        else:
            try:
                if (path / ".git").exists():
                    names = yield from _names(target, path, f"{shown}/")
                else:
                    names = sorted(os.listdir(path))
                waiting += [(f"{inside}/", name) for name in reversed(names)]
            except OSError as error:
                yield NotChecked(target, shown, f"The folder cannot be read: {error.strerror}.")


def document(target: str, path: str, data: bytes) -> Document | NotChecked:
    try:
        return Document(target, path, data)
    except ValueError:
        return NotChecked(
            target, path, "A PDF is not text." if data[:5] == b"%PDF-" else "A binary file."
        )


def _names(target: str, folder: Path, shown: str) -> Generator[NotChecked, None, list[str]]:
    try:
        return listing(folder) or sorted(os.listdir(folder))
    except Unreachable as error:
        reason = f"{error.message} So files that git ignores were read too."
        yield NotChecked(target, f"{shown}.git", reason)
        return sorted(os.listdir(folder))


def _read(target: str, path: Path, shown: str) -> Iterator[Document | NotChecked]:
    try:
        about = path.lstat()
        if stat.S_ISLNK(about.st_mode):
            yield NotChecked(target, shown, "A symbolic link; links are not followed.")
        elif not stat.S_ISREG(about.st_mode):
            yield NotChecked(target, shown, "Not a regular file.")
        elif about.st_size > MAX_FILE:
            yield NotChecked(target, shown, f"Larger than the limit of {MAX_FILE // MB} MB.")
        else:
            yield document(target, shown, path.read_bytes())
    except FileNotFoundError:
        return  # git still lists a file whose deletion is not committed
    except OSError as error:
        yield NotChecked(target, shown, f"The file cannot be read: {error.strerror}.")
