"""The project of `optimize --example`, with three prepared proposals in place of a model."""

import os
import shutil
import subprocess
from pathlib import Path
from typing import Any

from heldapart import kit

_SHIPPED = Path(__file__).with_name("example-project")
_WHO = ("-c", "user.name=heldapart", "-c", "user.email=heldapart@localhost")
_PLAIN = ("-c", "commit.gpgSign=false", "-c", "core.hooksPath=/dev/null")


def write_example(name: str) -> dict[str, Any]:
    """A new repository of one commit. Returns the arguments with which to optimize it."""
    folder = Path(name).expanduser().absolute()
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise kit.BadInput(f"{folder} exists already.", "Name a new or empty folder.")
    if not shutil.which("git"):
        raise kit.BadInput("git is not installed.", "Install it and try again.")
    for file in _SHIPPED.rglob("*"):
        if file.is_file() and "__pycache__" not in file.parts:
            kit.write_atomic(folder / file.relative_to(_SHIPPED), file.read_bytes())
    usual = {key: value for key, value in os.environ.items() if not key.startswith("GIT_")}
    for words in (["init", "-b", "main"], ["add", "-f", "."], ["commit", "-m", "Count words"]):
        done = subprocess.run(
            ["git", "-C", str(folder), *_WHO, *_PLAIN, *words], capture_output=True, env=usual
        )
        if done.returncode:
            said = kit.clip(done.stderr.decode(errors="replace"), 300)
            raise kit.BadInput(f"`git {words[0]}` failed in {folder}: {said}")
    return {"folder": folder, "approve": "all"}
