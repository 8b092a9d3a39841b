"""The folders that a worker is given. Whatever a candidate left in one is treated as hostile."""

import contextlib
import fcntl
import itertools
import os
import tempfile
import time
from collections.abc import Iterable, Mapping
from pathlib import Path

_PREFIX = "heldapart-sandbox-"


class TemporaryFolder:
    """A private folder. If its process is killed, the next one to start removes it."""

    def __init__(self) -> None:
        _sweep()
        self.path = Path(os.path.realpath(tempfile.mkdtemp(prefix=_PREFIX)))
        self._lock: int | None = os.open(self.path, os.O_RDONLY)
        fcntl.flock(self._lock, fcntl.LOCK_EX)

    def close(self) -> None:
        if self._lock is not None:
            wipe(self.path)
            self.path.rmdir()
            os.close(self._lock)
            self._lock = None


def _sweep() -> None:
    for folder in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*"):
        with contextlib.suppress(OSError):
            lock = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
            try:
                status = os.fstat(lock)
                # A young one may not be locked yet.
                if status.st_uid == os.getuid() and status.st_mtime < time.time() - 60:
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    wipe(folder)
                    folder.rmdir()
            finally:
                os.close(lock)


def wipe(folder: Path) -> None:
    """Empty a folder of any depth and any modes, following no link."""
    numbers = itertools.count()
    while entries := list(os.scandir(folder)):
        salt = os.urandom(6).hex()
        for entry in entries:
            if not entry.is_dir(follow_symlinks=False):
                os.unlink(entry)
                continue
            # Lifting each folder's folders to the top keeps every path short.
            os.chmod(entry, 0o700)
            for inner in list(os.scandir(entry)):
                if inner.is_dir(follow_symlinks=False):
                    os.chmod(inner, 0o700)
                    os.rename(inner, folder / f"{salt}{next(numbers)}")
                else:
                    os.unlink(inner)
            os.rmdir(entry)


def room_in(folder: Path) -> tuple[int, int]:
    """The bytes that can still be written on a folder's disk, and the bytes that it holds."""
    disk = os.statvfs(folder)
    is_out_of_files = disk.f_files and not disk.f_favail
    return 0 if is_out_of_files else disk.f_bavail * disk.f_frsize, disk.f_blocks * disk.f_frsize


def size_of(folder: Path) -> int:
    """The bytes that a folder's content takes, with at least a block for each entry."""
    size = 0
    for place, folders, files in os.walk(folder):
        for name in (*folders, *files):
            with contextlib.suppress(OSError):
                size += max(os.lstat(os.path.join(place, name)).st_blocks * 512, 4096)
    return size


def remove(folder: Path, names: Iterable[str]) -> None:
    """Remove files or links from a folder, and the folders that this leaves empty."""
    for name in names:
        (folder / name).unlink()
        for parent in Path(name).parents[:-1]:
            with contextlib.suppress(OSError):
                (folder / parent).rmdir()


def lay_out(folder: Path, files: Mapping[str, bytes], had: Mapping[str, bytes]) -> None:
    """Make a folder that held `had` hold `files`, writing only what differs."""
    remove(folder, had.keys() - files.keys())
    for name, data in files.items():
        if had.get(name) != data:
            path = os.path.join(folder, name)
            if name in had:
                os.unlink(path)  # rewriting in place makes some file systems wait for the disk
            elif "/" in name:
                os.makedirs(os.path.dirname(path), exist_ok=True)
            write_new(path, data)


def write_new(path: str, data: bytes) -> None:
    with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o700), "wb") as file:
        file.write(data)
