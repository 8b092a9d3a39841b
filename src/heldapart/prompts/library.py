"""The prompt files. A prompt's text never changes: a new wording is a new file, NAME-VERSION.md."""

import functools
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Prompt:
    version: str
    """Such as `mage/1`. Calls are logged with it."""
    text: str


@functools.cache
def prompt(name: str) -> Prompt:
    """The newest version of a prompt."""
    files = Path(__file__).parent.glob(f"{name}-*.md")
    number, file = max((int(file.stem.rpartition("-")[2]), file) for file in files)
    return Prompt(f"{name}/{number}", file.read_text("utf-8").strip())
