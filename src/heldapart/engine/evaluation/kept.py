"""The work on a harness's baseline, kept from one run to the next under the harness's κ.

It is a cache: a file that is missing, old or unreadable only means that the work is done again.
`check` and `verify` never use it.
"""

import contextlib
import hashlib
import os
import pickle
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from heldapart.core.files import home, write_atomic
from heldapart.engine.config.harness import Harness
from heldapart.engine.evaluation.pacing import Pace
from heldapart.sandbox.memo import Memo
from heldapart.sandbox.policy import PACKAGE
from heldapart.sandbox.pool import Sandbox

_FOLDER = "cache/baselines-1"
_LIFE = 24 * 3600  # seconds, after which a change of tools that left no trace is noticed anyway
_WORTH_KEEPING = 0.5  # seconds
_MOST_FILES = 20
_MOST_BYTES = 256 << 20
_MOST_ENTRIES = 20_000  # looked at in the folders that a harness makes readable


@dataclass
class Kept:
    """What a run found out before its first proposal."""

    made: float = field(default_factory=time.time)
    outcomes: dict[Any, Any] = field(default_factory=dict)
    """Of the baseline's slow commands and calls: its build, its tests, its answers."""
    refused: dict[str, str] | None = None
    """Why each known-bad candidate failed. None until the gate has passed its own test."""
    pace: Pace = field(default_factory=Pace)
    fingerprint: str | None = None


class Keeper:
    """Until `close`, its `memo` answers for the baseline from what was kept."""

    def __init__(self, harness: Harness, sandbox: Sandbox, tools: Sequence[Path]) -> None:
        self._began = time.monotonic()
        terms = [harness.kappa, harness.config.model_dump_json(), harness.rules_version]
        terms += [harness.baseline.kappa, harness.record["context"]]
        terms += [sandbox.isolation, harness.found_tools, *_stamps(harness, tools)]
        self._path = home() / _FOLDER / hashlib.sha256(ascii(terms).encode()).hexdigest()
        self.kept = Kept()
        with contextlib.suppress(Exception):  # unpickling a damaged file may raise anything
            found = Kept(**pickle.loads(self._path.read_bytes()))
            if 0 <= time.time() - found.made < _LIFE:
                self.kept = found
        self.is_new = self.kept.refused is None
        self.memo = Memo(self.kept.outcomes)

    def close(self) -> None:
        """Nothing is kept unless the gate has passed its own test, and that took a while."""
        self.memo.is_open = False
        is_slow = self.is_new and time.monotonic() - self._began >= _WORTH_KEEPING
        if self.kept.refused is None or not (is_slow or self.memo.is_changed):
            return
        with contextlib.suppress(OSError, pickle.PicklingError):
            if len(data := pickle.dumps(vars(self.kept))) <= _MOST_BYTES:
                self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                write_atomic(self._path, data)
                for old in sorted(self._path.parent.iterdir(), key=os.path.getmtime)[:-_MOST_FILES]:
                    old.unlink()


def _stamps(harness: Harness, tools: Sequence[Path]) -> Iterator[object]:
    """When heldapart, programs and packages last changed. Installing one changes its folder."""
    python = harness.python
    places = [*map(Path, os.get_exec_path()), python.executable, *python.import_path]
    places += [PACKAGE, *PACKAGE.glob("[a-z]*/"), *PACKAGE.glob("seats/swordsman/*.py")]
    root = harness.root or harness.folder
    for place in places:
        with contextlib.suppress(OSError):
            if place not in (root, harness.folder):
                yield str(place), place.stat().st_mtime_ns
    places = list(tools)
    for place in places:
        with contextlib.suppress(OSError):
            yield str(place), place.stat().st_mtime_ns
            if len(places) < _MOST_ENTRIES:
                places += sorted(place.iterdir())
