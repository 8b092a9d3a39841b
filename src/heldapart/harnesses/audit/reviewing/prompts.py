"""The review prompts: five that ship, and any in the audit folder's own prompts/."""

import re
from dataclasses import dataclass
from pathlib import Path

from heldapart.harnesses.audit.folder import Folder, read_with_front_matter
from heldapart.harnesses.audit.manifest import Block, Filled, Globs, Words
from heldapart.harnesses.audit.reading.globs import PROSE
from heldapart.kit import read_text, unknown

SHIPPED = Path(__file__).with_name("prompt_files")


class Header(Block):
    version: Filled
    """the prompt's version, such as "1.0". Change it whenever the wording changes."""
    derived_from: Words = ()
    expects: Words = ()
    files: Globs = PROSE
    prefer: Words = ()
    """Files that are dense in these words are packed first."""


@dataclass(frozen=True)
class Prompt:
    name: str
    header: Header
    text: str

    @property
    def id(self) -> str:
        return f"{self.name}@{self.header.version}"


def prompts(folder: Folder, names: list[str] | None = None) -> list[Prompt]:
    """The named prompts; with no names, the whole set."""
    paths = {path.stem: path for path in sorted(SHIPPED.glob("*.md"))}
    for path in sorted((folder.path / "prompts").glob("*.md")):
        # prompts/ may also be the project's own folder, with prompts for something else.
        if path.stem in (*paths, *(names or ())) or re.search(r"(?m)^expects:", read_text(path)):
            paths[path.stem] = path
    for name in names or ():
        if name not in paths:
            raise unknown("prompt", name, paths)
    return [
        Prompt(name, *read_with_front_matter(paths[name], Header, "It needs a `version`."))
        for name in dict.fromkeys(names or paths)
    ]
