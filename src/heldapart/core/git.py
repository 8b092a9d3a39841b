"""Running the user's git."""

import os
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

from heldapart.core.errors import BadInput

_QUIET = (f"core.hooksPath={os.devnull}", "core.fsmonitor=false")
# A hook that calls heldapart would hand down its own repository through these.
_OF_A_HOOK = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX")
_PLAIN = {"LC_ALL": "C", "GIT_OPTIONAL_LOCKS": "0", "GIT_TERMINAL_PROMPT": "0"}


def run_git(
    folder: Path,
    *words: str,
    stdin: bytes = b"",
    env: Mapping[str, str] = {},
    settings: Sequence[str] = (),
    seconds: float | None = None,
) -> subprocess.CompletedProcess[bytes]:
    """It speaks English, asks nothing and runs no hook. Each of `settings` is a `key=value`."""
    usual = {name: value for name, value in os.environ.items() if name not in _OF_A_HOOK}
    flags = [word for setting in (*_QUIET, *settings) for word in ("-c", setting)]
    command, env = ["git", "-C", str(folder), *flags, *words], {**usual, **_PLAIN, **env}
    try:
        return subprocess.run(command, input=stdin, capture_output=True, env=env, timeout=seconds)
    except FileNotFoundError:
        raise BadInput("git is not installed.", "Install it and try again.") from None
