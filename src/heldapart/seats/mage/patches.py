"""Unified diffs and the `*** Begin Patch` format, as models write them.

A hunk is found by its text. Its counts are ignored, and its line number and heading only choose
between several places that match.
"""

import ast
import contextlib
import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from heldapart.seats.mage.draft import Draft
from heldapart.seats.mage.matching import NotFound, Refused, indent_of, replace_once
from heldapart.seats.mage.placeholders import is_placeholder

_NEAR = 3  # lines by which a stated line number may be off and still choose a match
_FUZZ = 2  # lines of context that may be wrong at each end of a hunk
_NOWHERE = "/dev/null"
_HUNK = re.compile(r"@@+(?: *-(\d{1,9})(?:,\d+)? +\+[\d,]+| *\.\.\.| *-\S+ +\+\S+)? *(?:@@+)?(.*)")
_ACTION = re.compile(r"\*\*\* *(Add File|Update File|Delete File|Move to): *(.+)", re.IGNORECASE)
_GIT = re.compile(r"diff --git (\"?a/.+?|\S+) (\"?b/.+|\S+)")
_HEADER = re.compile(
    r"(new file mode|deleted file mode|old mode|new mode|rename from|rename to|copy from|copy to"
    r"|similarity index|dissimilarity index|index|Index:|Binary files|GIT binary) (.*)"
)


@dataclass
class Hunk:
    lines: list[str] = field(default_factory=list)
    """Each starts with a space, `-` or `+`."""
    line: int | None = None
    """The line number that its header states."""
    headings: list[str] = field(default_factory=list)
    at_end: bool = False
    final_newline: bool | None = None
    """Whether the file ends with a line break afterwards, where the hunk says so."""

    def side(self, sign: str) -> list[str]:
        return [line[1:] for line in self.lines if line[0] in (" ", sign)]


@dataclass
class FilePatch:
    old: str = ""
    new: str = ""
    """Both are empty if the patch does not name its file."""
    mode: int | None = None
    moves: bool = False
    copies: bool = False
    hunks: list[Hunk] = field(default_factory=list)


def starts_patch(lines: Sequence[str], at: int) -> bool:
    line = lines[at]
    is_hunk = re.match(r"@@ -\d", line)
    is_header = _GIT.match(line) or _ACTION.match(line) or _names_files(lines, at)
    return bool(is_hunk or is_header or line.strip() == "*** Begin Patch")


def is_patch_line(line: str) -> bool:
    return line.startswith((" ", "+", "-", "@@", "\\", "diff ", "*** ")) or bool(
        _HEADER.match(line)
    )


def parse(lines: Sequence[str]) -> list[FilePatch]:
    patches, at = [FilePatch()], 0
    if any(line.strip() == "*** Begin Patch" for line in lines):
        marks = [line.strip() for line in lines]
        if "*** End Patch" not in marks:
            raise Refused("The patch has no `*** End Patch` line. Was the reply cut short?")
        end = len(marks) - marks[::-1].index("*** End Patch")
        lines = lines[marks.index("*** Begin Patch") : end]
    while at < len(lines):
        line, patch = lines[at], patches[-1]
        if git := _GIT.match(line):
            patches.append(FilePatch(_path(git[1]), _path(git[2])))
        elif _names_files(lines, at):
            if patch.hunks or not patch.old:
                patches.append(patch := FilePatch())
            patch.old, patch.new, at = _path(line[4:]), _path(lines[at + 1][4:]), at + 1
        elif action := _ACTION.match(line):
            verb, path = action[1].split()[0].lower(), action[2].strip(" `")
            if verb == "move":
                patch.new, patch.moves = path, True
            else:
                old, new = (_NOWHERE if verb == absent else path for absent in ("add", "delete"))
                patches.append(FilePatch(old, new))
        elif not patch.hunks and (header := _HEADER.match(line)):
            _read_header(patch, header[1], header[2].strip())
        elif not line.startswith(("diff -", "Index: ", "====")):
            _read_hunk_line(patch.hunks, line)
        at += 1
    for patch in patches:
        patch.hunks = [h for h in patch.hunks if any(line[0] != " " for line in h.lines)]
    return [patch for patch in patches if patch.old or patch.hunks]


def _names_files(lines: Sequence[str], at: int) -> bool:
    return lines[at].startswith("--- ") and at + 1 < len(lines) and lines[at + 1].startswith("+++ ")


def _path(said: str) -> str:
    path = re.sub(r"\t.*| +\d{4}-\d\d-\d\d .*| +\(\w+\)$", "", said).strip()
    if path.startswith('"'):  # git quotes unusual names, with their bytes in octal
        with contextlib.suppress(SyntaxError, ValueError):
            path = ast.literal_eval(f"b{path}").decode()
    return path


def _read_header(patch: FilePatch, key: str, value: str) -> None:
    if key in ("Binary files", "GIT binary"):
        raise Refused("A binary patch cannot be applied.")
    if key in ("new file mode", "new mode") and value not in ("100644", "100755"):
        raise Refused(f"The patch gives {patch.new} the mode {value}. Only plain files are taken.")
    if key == "new mode" or (key == "new file mode" and value == "100755"):
        patch.mode = int(value, 8)
    if key == "new file mode":
        patch.old = _NOWHERE
    elif key == "deleted file mode":
        patch.new = _NOWHERE
    patch.moves |= key == "rename to"
    patch.copies |= key == "copy to"


def _read_hunk_line(hunks: list[Hunk], line: str) -> None:
    if header := _HUNK.fullmatch(line):
        if not hunks or hunks[-1].lines:
            hunks.append(Hunk())
        hunks[-1].line = int(header[1]) if header[1] else None
        hunks[-1].headings += filter(None, [header[2].strip()])
    elif line.startswith("*** "):
        if hunks and line.strip() == "*** End of File":
            hunks[-1].at_end = True
    elif line.startswith("\\ "):
        if hunks and hunks[-1].lines:
            hunks[-1].at_end, hunks[-1].final_newline = True, hunks[-1].lines[-1][0] == "-"
    elif hunks or line.strip():
        if not hunks:
            hunks.append(Hunk())
        # Models drop the space before a line of context, above all before an empty one.
        hunks[-1].lines.append(line if line.startswith((" ", "+", "-")) else f" {line}")


def apply(draft: Draft, patch: FilePatch) -> None:
    """Apply a patch that names its file."""
    old, new = _without_prefixes(draft, patch)
    if new == _NOWHERE:
        draft.delete(draft.resolve(old))
        return
    if old == _NOWHERE:
        name = draft.resolve(new, new=True)
        draft.write(name, "")
    elif patch.moves or patch.copies:
        source, name = draft.resolve(old), draft.resolve(new, new=True)
        if patch.copies:
            draft.write(name, draft.text(source))
        elif source != name:
            draft.rename(source, name)
    else:  # `diff -u a.py a_new.py` and `diff -u a.py.orig a.py` both mean a.py
        name = draft.resolve(old if old in draft.files and new not in draft.files else new)
    if patch.hunks:
        draft.write(name, patched(draft, name, patch.hunks))
    if patch.mode is not None:
        draft.set_mode(name, patch.mode)


def _without_prefixes(draft: Draft, patch: FilePatch) -> tuple[str, str]:
    paths = [path for path in (patch.old, patch.new) if path != _NOWHERE]
    if any(map(draft.exists, paths)) or not all(path.startswith(("a/", "b/")) for path in paths):
        return patch.old, patch.new
    return re.sub(r"^[ab]/", "", patch.old), re.sub(r"^[ab]/", "", patch.new)


def patched(draft: Draft, name: str, hunks: list[Hunk]) -> str:
    """The text of a file after these hunks."""
    text = draft.text(name)
    length, reached = text.count("\n"), 0
    for number, hunk in enumerate(hunks, 1):
        try:
            for piece in _pieces(hunk, name, text):
                before, shift = text, text.count("\n") - length
                text = _applied(draft, name, text, piece, shift, reached)
                pairs = zip(before.split("\n"), text.split("\n"), strict=False)
                reached = next((at for at, (old, new) in enumerate(pairs) if old != new), reached)
        except Refused as reason:
            raise type(reason)(f"Hunk {number} of {name} cannot be applied: {reason}") from None
        if hunk.final_newline is not None:
            text = text.removesuffix("\n") + ("\n" if hunk.final_newline else "")
    return text


def _pieces(hunk: Hunk, name: str, text: str) -> list[Hunk]:
    """A hunk, split where its context skips lines with `...`, and less trailing blank context."""
    pieces = [Hunk([], hunk.line, hunk.headings, hunk.at_end)]
    present = {line.strip() for line in text.split("\n")}
    for line in hunk.lines:
        if line[0] == " " and line.strip() not in present and is_placeholder(line, name):
            pieces.append(Hunk(headings=[*hunk.headings, *pieces[-1].side("-")[:1]]))
        else:
            pieces[-1].lines.append(line)
    for piece in pieces:
        while piece.lines and not piece.lines[-1].strip():
            piece.lines.pop()
    return [piece for piece in pieces if any(line[0] != " " for line in piece.lines)]


def _applied(draft: Draft, name: str, text: str, hunk: Hunk, shift: int, reached: int) -> str:
    """Earlier hunks have added `shift` lines, and the last of them changed line `reached`."""
    lines = text.split("\n")
    heading = _heading_line(lines, hunk.headings)
    old = hunk.side("-")
    if text.strip() and not any(line.strip() for line in old):
        at = len(lines) - (not lines[-1])
        if hunk.line is not None:
            at = min(max(hunk.line + shift - bool(old), 0), at)
        elif heading is not None:
            at = heading + 1
        if any(line.strip() for line in lines[at : at + len(old)]):
            raise Refused("it has no lines of context. Quote the lines next to the change.")
        return "\n".join([*lines[:at], *hunk.side("+"), *lines[at + len(old) :]])

    def choose(starts: Sequence[int]) -> Sequence[int]:
        if hunk.line is not None:
            for slack in (0, _NEAR):
                near = [at for at in starts if abs(at + 1 - hunk.line - shift) <= slack]
                if len(near) == 1 and (heading is None or heading <= near[0] + len(old)):
                    return near
        if hunk.at_end:
            return starts[-1:]
        starts = [at for at in starts if at + len(old) > reached] or starts
        if heading is not None:
            end = _block_end(lines, heading)
            later = [at for at in starts if at >= heading]
            starts = [at for at in later if at <= end] or later[:1]
            if hunk.line is None or len(starts) < 2:
                return starts[:1]  # "Begin Patch" means the first match after its heading
        return draft.shown(name, starts) if text == draft.text(name) else starts

    try:
        return replace_once(name, text, old, hunk.side("+"), choose)
    except NotFound:
        changed = [at for at, line in enumerate(hunk.lines) if line[0] != " "]
        for fuzz in range(1, _FUZZ + 1):
            start, end = min(fuzz, changed[0]), max(len(hunk.lines) - fuzz, changed[-1] + 1)
            inner = Hunk(hunk.lines[start:end])
            if any(line[0] == "-" and line[1:].strip() for line in inner.lines):
                with contextlib.suppress(Refused):
                    return replace_once(name, text, inner.side("-"), inner.side("+"))
        raise


def _block_end(lines: list[str], start: int) -> int:
    """The next line that is indented no deeper than `start`, and closes no bracket of it."""
    sibling = re.compile(rf"\s{{0,{len(indent_of(lines[start]))}}}[^\s)\]{{]")
    return next((at for at in range(start + 1, len(lines)) if sibling.match(lines[at])), len(lines))


def _heading_line(lines: list[str], headings: list[str]) -> int | None:
    """The line of the last heading, such as `def f():`, each sought after the one before."""
    found = None
    for heading in filter(None, map(str.strip, headings)):
        pattern = re.compile(rf"\s*{re.escape(heading.rstrip(':'))}(?!\w)")
        later = range(0 if found is None else found + 1, len(lines))
        matches = [at for at in later if pattern.match(lines[at])]
        if len(matches) == 1 or (matches and found is not None):
            found = matches[0]
    return found
