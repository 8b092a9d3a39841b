"""Reading a folder. Whatever is in it becomes a document, or is named with a reason."""

import os
import stat
from collections.abc import Callable, Iterator
from pathlib import Path

from heldapart.harnesses.audit.findings import NotChecked
from heldapart.harnesses.audit.reading.documents import Document
from heldapart.harnesses.audit.targets.git import listing
from heldapart.kit import MB

MAX_FILE = 16 * MB
_NEVER = {".git", ".hg", ".svn"}
_INSTALLED = {"node_modules", ".venv", "__pycache__"}


def read_tree(
    target: str, root: Path, excluded: Callable[[str], bool]
) -> Iterator[Document | NotChecked]:
    if not root.is_dir():
        yield _read(target, root.resolve(), root.name)
        return
    waiting = [("", name) for name in reversed(listing(root) or sorted(os.listdir(root)))]
    while waiting:
        parent, name = waiting.pop()
        path = root / (inside := f"{parent}{name}")
        shown = os.fsencode(inside).decode(errors="backslashreplace")
        if name in _NEVER or excluded(shown) or not os.path.lexists(path):
            continue
        if path.is_symlink() or not path.is_dir():
            yield _read(target, path, shown)
        elif excluded(f"{shown}/"):
            continue
        elif name in _INSTALLED:
            yield NotChecked(target, shown, "A folder of installed or built files.")
        else:
            try:
                names = (path / ".git").exists() and listing(path)
                waiting += [(f"{inside}/", n) for n in reversed(names or sorted(os.listdir(path)))]
            except OSError as error:
                yield NotChecked(target, shown, f"The folder cannot be read: {error.strerror}.")


def document(target: str, path: str, data: bytes) -> Document | NotChecked:
    try:
        return Document(target, path, data)
    except ValueError:
        return NotChecked(target, path, "A binary file.")


def _read(target: str, path: Path, shown: str) -> Document | NotChecked:
    try:
        about = path.lstat()
        if stat.S_ISLNK(about.st_mode):
            return NotChecked(target, shown, "A symbolic link; links are not followed.")
        if not stat.S_ISREG(about.st_mode):
            return NotChecked(target, shown, "Not a regular file.")
        if about.st_size > MAX_FILE:
            return NotChecked(target, shown, f"Larger than the limit of {MAX_FILE // MB} MB.")
        return document(target, shown, path.read_bytes())
    except OSError as error:
        return NotChecked(target, shown, f"The file cannot be read: {error.strerror}.")
