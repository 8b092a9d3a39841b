"""The levels of the sandbox, also as they would be on older kernels."""

import shutil

import pytest

from heldapart.sandbox.inside import landlock
from heldapart.sandbox.pool import Sandbox

# Ubuntu 22.04's kernel has Landlock 1, and 24.04's has 4.
LEVELS = [f"{level}-{abi}" for level in ("bubblewrap", "landlock") for abi in (99, 4, 1)]


def use_level(name, monkeypatch):
    """`name` is a level and the newest version of Landlock to use, as in `landlock-4`."""
    level, _, newest = name.partition("-")
    if not (shutil.which("bwrap") if level == "bubblewrap" else landlock.abi()):
        pytest.skip(f"no {level} here")
    monkeypatch.setenv("HELDAPART_SANDBOX", level)
    monkeypatch.setattr(Sandbox, "newest_landlock", int(newest))
