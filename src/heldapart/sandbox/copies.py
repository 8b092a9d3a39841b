"""Writable copies of a project, made from the files that earlier runs left untouched.

Writing and deleting a large project's files for each run takes longer than most runs. Moving them
does not. Only a file whose content and metadata are as they were written is used again, and
folders never are, so nothing passes from one run to the next.
"""

import itertools
import os
import stat
import threading
from collections.abc import Mapping
from pathlib import Path

from heldapart.core.errors import CandidateFault
from heldapart.sandbox.folders import write_new

_COPIES_KEPT = 4


class SpareFiles:
    """Files by their content, in a folder that no child can see."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._numbers = folder, itertools.count()
        self._paths: dict[bytes, list[str]] = {}
        self._count = self._most = 0
        self._lock = threading.Lock()
        folder.mkdir()

    def take(self, data: bytes) -> str | None:
        with self._lock:
            if not (paths := self._paths.get(data)):
                return None
            if len(paths) == 1:
                del self._paths[data]
            self._count -= 1
            return paths.pop()

    def keep(self, files: Mapping[str, bytes]) -> None:
        """Move in the files at these paths, and drop the longest unused if there are too many."""
        with self._lock:
            for path, data in files.items():
                os.rename(path, spare := f"{self._folder}/{next(self._numbers)}")
                self._paths[data] = [*self._paths.pop(data, ()), spare]
                self._count += 1
            self._most = max(self._most, _COPIES_KEPT * len(files))
            while self._count > self._most:
                for spare in self._paths.pop(next(iter(self._paths))):
                    os.unlink(spare)
                    self._count -= 1


class WorkCopy:
    """A new folder that holds `files`, for one run."""

    def __init__(self, folder: Path, files: Mapping[str, bytes], spares: SpareFiles) -> None:
        self._folder, self._files, self._spares = folder, files, spares
        self._stamps: dict[str, tuple[int, ...]] = {}
        for inner in sorted({"", *map(os.path.dirname, files)}):
            os.makedirs(os.path.join(folder, inner), exist_ok=True)
        for name, data in files.items():
            path = f"{folder}/{name}"
            if spare := spares.take(data):
                os.rename(spare, path)
                os.utime(path)
            else:
                write_new(path, data)
            self._stamps[name] = _stamp(os.lstat(path))

    def collect(self, most: int) -> dict[str, bytes]:
        """The regular files that the run made or changed. Call it once all its processes ended."""
        made: dict[str, bytes] = {}
        untouched: dict[str, bytes] = {}
        folders = [] if self._folder.is_symlink() else [""]
        try:
            for place in folders:
                for entry in list(os.scandir(f"{self._folder}/{place}")):
                    name, status = place + entry.name, entry.stat(follow_symlinks=False)
                    had = self._files.get(name)
                    if stat.S_ISDIR(status.st_mode):
                        folders.append(f"{name}/")
                    elif not stat.S_ISREG(status.st_mode) or (had is None and _is_cache(name)):
                        continue
                    elif (most := most - status.st_size + len(had or b"")) < 0:
                        raise CandidateFault("wrote more than its limit of disk")
                    elif (data := Path(entry).read_bytes()) != had:
                        name.encode()
                        made |= {} if _is_cache(name) else {name: data}
                    elif _stamp(status) == self._stamps[name]:
                        untouched[entry.path] = had
            self._spares.keep(untouched)
        except (OSError, UnicodeEncodeError):
            raise CandidateFault("left files that cannot be read") from None
        return made


def _stamp(status: os.stat_result) -> tuple[int, ...]:
    """No process can set the change time, and every change of metadata moves it."""
    return status.st_ino, status.st_ctime_ns, status.st_mode, status.st_nlink


def _is_cache(name: str) -> bool:
    return "/__pycache__/" in f"/{name}"
