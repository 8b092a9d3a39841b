"""The answer to a model's `READ` lines. It holds only files that the brief could have shown."""

import difflib
import re
from collections.abc import Sequence

from heldapart.core.brief import Brief
from heldapart.core.terminal import clip
from heldapart.models.access import Redactor
from heldapart.prompts.excerpts import Excerpts, is_showable, listing
from heldapart.prompts.graph import Project
from heldapart.prompts.parts import qualified, walk

MOST_AT_ONCE = 8
Wanted = tuple[str, str]
"""A path, and perhaps a definition's name or a range of lines such as `10-80`."""


def read(brief: Brief, wanted: Sequence[Wanted], tokens: int) -> tuple[str, dict[str, list[range]]]:
    """The text to send, within about `tokens`, and the lines of each file that it shows."""
    project = Project({**brief.context, **brief.parent.files})
    excerpts, notes = Excerpts(project), []
    wanted = list(dict.fromkeys(wanted))
    if len(wanted) > MOST_AT_ONCE:
        notes.append(f"Only the first {MOST_AT_ONCE} requests are answered.")
    size = 3 * tokens // min(len(wanted), MOST_AT_ONCE) * 3 // 4
    for said, what in wanted[:MOST_AT_ONCE]:
        path = said.removeprefix("./")
        longer = [name for name in project.files if name.endswith(f"/{path}")]
        path = longer[0] if path not in project.files and len(longer) == 1 else path
        folder = "" if path in ("", ".") else path.rstrip("/") + "/"
        if path in project.files and is_showable(path, project.files[path]):
            notes.append(_choose(excerpts, project, path, what, size))
        elif inside := [name for name in project.files if name.startswith(folder)]:
            notes.append(f"{folder or 'The project'} holds:\n{listing(inside, size)}")
        else:
            near = [
                n for n in longer or difflib.get_close_matches(path, project.files) if n != path
            ]
            hint = f" Did you mean {' or '.join(near[:3])}?" if near else ""
            notes.append(f"{clip(said)} is not a file that you may read.{hint}")
    redactor = Redactor()
    shown = [
        excerpts.show(path) if path in brief.parent.files else redactor.reply(excerpts.show(path))
        for path in excerpts.chosen
    ]
    ranges = {path: excerpts.ranges(path) for path in excerpts.chosen}
    return "\n\n".join([*shown, *filter(None, notes)]), ranges


def _choose(excerpts: Excerpts, project: Project, path: str, what: str, size: int) -> str:
    """Add the wanted lines of a file. Returns a note if they are not all there."""
    every = range(len(excerpts.lines(path)))
    parts = [found for found in walk(project.parts(path)) if found[-1].name]
    if span := re.fullmatch(r"(\d{1,9})(?:-(\d{1,9}))?", what):
        first = int(span[1])
        numbers = list(every[max(first - 1, 0) : int(span[2] or first + 60)])
    elif what:
        parts = [f for f in parts if f".{qualified(f)}.".count(f".{what}.")]
        lines = {at for f in parts for at in range(f[-1].start, f[-1].end)}
        numbers = sorted(lines.union(*(range(p.header, p.body) for f in parts for p in f)))
    else:
        numbers = list(every)
    if not numbers:
        return f"{path} has no `{clip(what)}`."
    kept = excerpts.head(path, numbers, size)
    if len(kept) == len(numbers):
        excerpts.add(path, kept)
        return ""
    if len(parts) > 1 and not span:
        signatures = sorted({at for *_, p in parts for at in range(p.header, p.body)})
        kept = excerpts.head(path, signatures, size // 2)
    excerpts.add(path, kept)
    return f"That is too much of {path} to show. Ask for `{path}:NAME` or `{path}:FIRST-LAST`."
