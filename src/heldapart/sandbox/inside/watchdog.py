"""Limits on a child's whole tree. The kernel's own count one process, and let root off."""

import os
import time

_MOST_FILES = 100_000
_LONGEST_PAUSE = 1  # second
_disk_due = [0.0]
_PAGE = os.sysconf("SC_PAGE_SIZE")


def passed_limit(limits: dict[str, int], scratch: str) -> str | None:
    """Which limit the worker's descendants have passed, if any."""
    tasks = memory = 0
    unnamed: dict[str, int] = {}
    shared: dict[str, int] = {}
    parents = [str(os.getpid())]
    for pid in parents:
        try:
            threads = os.listdir(f"/proc/{pid}/task")
            for thread in threads:
                parents += _read(f"/proc/{pid}/task/{thread}/children").split()
            if pid != parents[0]:
                tasks += len(threads)
                memory += int(_read(f"/proc/{pid}/statm").split()[1]) * _PAGE
                shared |= _shared_memory(pid)
                unnamed |= _unnamed_files(pid)
        except (OSError, IndexError):
            continue  # it has just ended
        if tasks + len(parents) > 2 * limits["processes"] or tasks > limits["processes"]:
            return f"started more than {limits['processes']} processes or threads"
    if max(memory, sum(shared.values())) > limits["memory"]:
        return f"took more than {limits['memory'] >> 20} MB of memory"
    if (start := time.monotonic()) >= _disk_due[0]:
        if _is_full(scratch, limits["disk"] - sum(unnamed.values())):
            return f"wrote more than {limits['disk'] >> 20} MB or {_MOST_FILES:,} files"
        # A copy of a large project takes long to measure, so that is done less often.
        _disk_due[0] = start + min(20 * (time.monotonic() - start), _LONGEST_PAUSE)
    return None


def _is_full(scratch: str, most: int) -> bool:
    folders, files, size = [scratch], 0, 0
    for folder in folders:
        try:
            with os.scandir(folder) as entries:
                for entry in entries:
                    files += 1
                    size += entry.stat(follow_symlinks=False).st_blocks * 512
                    if size > most or files > _MOST_FILES:
                        return True
                    if entry.is_dir(follow_symlinks=False):
                        folders.append(entry.path)
        except (FileNotFoundError, NotADirectoryError):
            continue
        except OSError:
            return True  # a folder that cannot be measured could hold anything
    return most < 0


def _shared_memory(pid: str) -> dict[str, int]:
    """Shared mappings with no file behind them hold memory even when none of it is resident."""
    sizes = {}
    for line in _read(f"/proc/{pid}/maps").splitlines():
        if line.endswith("(deleted)"):
            span, mode, offset, _, inode = line.split()[:5]
            start, end = (int(address, 16) for address in span.split("-"))
            sizes[f"{inode}+{offset}"] = end - start if mode.endswith("s") else 0
    return sizes


def _unnamed_files(pid: str) -> dict[str, int]:
    """Open files that were deleted, and so are not in the scratch folder."""
    files = (os.stat(f"/proc/{pid}/fd/{fd}") for fd in os.listdir(f"/proc/{pid}/fd"))
    return {str(file.st_ino): file.st_blocks * 512 for file in files if not file.st_nlink}


def _read(path: str) -> str:
    with open(path, errors="replace") as file:
        return file.read()
