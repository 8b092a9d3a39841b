"""A live run holds a lock, which the kernel drops however the process ends."""

import contextlib
import fcntl
import time
from collections.abc import Iterator
from pathlib import Path

from heldapart.core import steps
from heldapart.core.errors import BadInput


def run_folder(home: Path, run: str) -> Path:
    return home / "runs" / run


@contextlib.contextmanager
def holding(home: Path, run: str) -> Iterator[None]:
    folder = run_folder(home, run)
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    with (folder / "lock").open("w") as file:
        for _ in range(20):  # `is_live` holds it for an instant
            with contextlib.suppress(BlockingIOError):
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            time.sleep(0.01)
        else:
            raise BadInput(f"Run {run} is running already, in another process.", "Wait for it.")
        with steps.publishing(folder / "steps.json"):
            yield


def is_live(home: Path, run: str) -> bool:
    try:
        with (run_folder(home, run) / "lock").open() as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except OSError:
        pass
    return False


def doing(home: Path, run: str) -> list[str]:
    """The long steps that a live run is in."""
    return steps.published(run_folder(home, run) / "steps.json") if is_live(home, run) else []
