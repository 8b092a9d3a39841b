"""Personas and skills: SKILL.md files whose text goes into a seat's prompt."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from heldapart.core.errors import BadInput
from heldapart.core.files import MB, read_text
from heldapart.core.yamlfile import YamlFile

MAX_SKILLS = 500
MAX_FOLDERS = 10_000
_FRONT_MATTER = re.compile(
    r"\A(\s*)---[ \t]*(\n.*?)^(?:---|\.\.\.)[ \t]*$", re.DOTALL | re.MULTILINE
)


def find(entries: Sequence[str], folder: Path) -> dict[str, Path]:
    """Each skill's file, by its name.

    An entry is a SKILL.md file, its folder, or a folder of many, relative to `folder`.
    """
    found: dict[str, Path] = {}
    for entry in entries:
        for path in _files(entry, folder):
            name = _name(path)
            # Checkouts hold stray copies of a skill; only two different texts are a conflict.
            if read_text(found.setdefault(name, path)) != read_text(path):
                raise BadInput(
                    f"Two different personas are named `{name}`: {found[name]} and {path}.",
                    "List only one of them in `personas`, or change one's `name`.",
                )
            if len(found) > MAX_SKILLS:
                raise BadInput(f"personas: more than {MAX_SKILLS} skills.", "List those you need.")
    return found


def _files(entry: str, folder: Path) -> list[Path]:
    path = folder / os.path.expanduser(entry)
    if not entry.strip() or not os.path.exists(path):
        raise BadInput(
            f"personas: `{entry}` does not exist in {folder}.",
            "Give the path of a SKILL.md file, of its folder, or of a folder of such folders.",
        )
    if path.is_file():
        return [path]
    files, seen = [], set()
    for here, folders, names in os.walk(path, followlinks=True):
        skill = [Path(here, name) for name in sorted(names) if name.lower() == "skill.md"][:1]
        if (real := os.path.realpath(here)) in seen:
            folders.clear()
            continue
        seen.add(real)
        files += skill
        # The sub-folders of a skill hold its own files, not more skills.
        folders[:] = [] if skill else sorted(set(folders) - {".git", ".venv", "node_modules"})
        if len(seen) > MAX_FOLDERS:
            raise BadInput(f"personas: {path} holds over {MAX_FOLDERS:,} folders.", "Name one.")
    if not files:
        raise BadInput(
            f"personas: there is no SKILL.md in {path} or below it.",
            "Name a folder that holds one, or a Markdown file itself.",
        )
    return files


def _name(path: Path) -> str:
    """The `name` in its front matter, else that of its folder."""
    text = read_text(path, MB)
    if not text.strip():
        raise BadInput(f"{path} is empty.", "Write the persona in it, or leave it out.")
    front = _FRONT_MATTER.match(text)
    data = YamlFile.parse(front[1] + front[2], str(path)).data if front else None
    if isinstance(data, dict) and (name := " ".join(str(data.get("name") or "").split())):
        return name
    return Path(os.path.abspath(path)).parent.name if path.stem.lower() == "skill" else path.stem
