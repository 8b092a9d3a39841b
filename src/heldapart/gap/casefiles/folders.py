"""Cases as judges of programming contests keep them: NAME.in beside NAME.out or NAME.ans."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from heldapart.core.cases import Case
from heldapart.core.errors import BadInput
from heldapart.core.files import read_text
from heldapart.core.terminal import clip, plural
from heldapart.gap.casefiles.reading import Reading
from heldapart.gap.casefiles.source import MAX_CASE

_ANSWERS = ("out", "ans")


def folder_cases(files: Mapping[str, Path], reading: Reading) -> Iterator[Case]:
    """`files` are by their path in the folder."""
    if not reading.text:
        raise BadInput(
            f"{reading.name} is a folder, whose files would be text for standard input.",
            "That suits the `command` gate; for this gate, name a JSON Lines or CSV file.",
        )
    parts: dict[str, dict[str, Path]] = {}
    for name, path in files.items():
        stem, _, ending = name.rpartition(".")
        if ending.lower() in ("in", *_ANSWERS):
            parts.setdefault(stem, {})[ending.lower()] = path
    if not parts:
        raise BadInput(f"{reading.name} holds no .in file.", "Name each case NAME.in and NAME.out.")
    if others := len(files) - sum(map(len, parts.values())):
        reading.note(f"has {plural(others, 'other file')}, which no case uses.")
    if unanswered := sum(len(found) == 1 for found in parts.values()):
        reading.note(f"has {plural(unanswered, 'input')} with no .out or .ans file.")
    for stem in sorted(parts, key=lambda stem: re.sub(r"\d+", lambda n: n[0].zfill(20), stem)):
        texts = {ending: read_text(path, MAX_CASE) for ending, path in parts[stem].items()}
        answers, place = {texts[e] for e in _ANSWERS if e in texts}, f"{reading.name}/{clip(stem)}"
        if "in" not in texts:
            raise BadInput(f"{place}.in is missing, and its answer is there.", "Add or remove one.")
        if len(answers) > 1:
            raise BadInput(f"{place}.out and {clip(stem)}.ans differ.", "Keep the right one.")
        yield Case(texts["in"], *answers)
