"""The project of `optimize --example`, with three prepared proposals in place of a model."""

from pathlib import Path
from typing import Any

from heldapart import kit

_SHIPPED = Path(__file__).with_name("example-project")
_SETTINGS = ("user.name=heldapart", "user.email=heldapart@localhost", "commit.gpgSign=false")


def write_example(name: str) -> dict[str, Any]:
    """A new repository of one commit. Returns the arguments with which to optimize it."""
    folder = Path(name).expanduser().absolute()
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise kit.BadInput(f"{folder} exists already.", "Name a new or empty folder.")
    kit.run_git(Path.cwd(), "version")  # if it is missing, say so before anything is written
    for file in _SHIPPED.rglob("*"):
        if file.is_file() and "__pycache__" not in file.parts:
            kit.write_atomic(folder / file.relative_to(_SHIPPED), file.read_bytes())
    for words in (["init", "-b", "main"], ["add", "-f", "."], ["commit", "-m", "Count words"]):
        done = kit.run_git(folder, *words, settings=_SETTINGS)
        if done.returncode:
            said = kit.clip(done.stderr.decode(errors="replace"), 300)
            raise kit.BadInput(f"`git {words[0]}` failed in {folder}: {said}")
    return {"folder": folder, "approve": "all"}
