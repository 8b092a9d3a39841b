"""Finding the one place in a file that a quotation means, and replacing it."""

import difflib
import functools
import itertools
import re
from collections.abc import Callable, Iterator, Sequence

from heldapart.core.terminal import clip
from heldapart.prompts.outline import BRACES, PYTHON

Choose = Callable[[Sequence[int]], Sequence[int]]
"""Narrows down the lines at which a quotation matches."""

_MOST_MATCHES = 1000
_HASH_COMMENTS = (*PYTHON, ".pyx", ".pxd", ".sh", ".rb", ".r", ".pl", ".toml", ".yaml", ".yml")
_TOKEN = r"\"(?>(?:\\.|[^\"\\])*)\"|'(?>(?:\\.|[^'\\])*)'|\w+|\S"
_AMBIGUOUS = "its text matches more than one place. Add neighbouring lines to make it unique."


class Refused(Exception):
    """An edit that cannot be applied. The message is written for the model."""


class NotFound(Refused):
    """The quoted text is not in the file."""


def replace_once(
    name: str, text: str, search: list[str], replacement: list[str], choose: Choose = list
) -> str:
    """Try ever looser readings of `search`. The first that matches must match only once.

    The readings ignore, in turn: nothing, trailing spaces, indentation and blank lines, spacing
    between tokens, and comments. Last, `search` may be a part of a line.
    """
    if not any(line.strip() for line in search):
        if text.strip():
            raise Refused("its SEARCH part is empty. Quote the lines next to the place you mean.")
        return "".join(line + "\n" for line in replacement)
    lines = text.split("\n")
    for tidy in (str, str.rstrip):
        starts = list(_starts(list(map(tidy, lines)), list(map(tidy, search))))
        if (at := _only(starts, choose)) is not None:
            return "\n".join([*lines[:at], *replacement, *lines[at + len(search) :]])
    without_comments = functools.partial(_tokens, comment=_comment_syntax(name))
    for reading in (_squeezed, _tokens, without_comments):
        if places := _align(lines, search, reading, choose):
            return "\n".join(_rewritten(lines, search, replacement, places))
    if span := _fragment(text, "\n".join(search)):
        return text[: span[0]] + "\n".join(replacement) + text[span[1] :]
    present = {"", *map(without_comments, lines)}
    absent = next((line for line in search if without_comments(line) not in present), None)
    why = f"there is no line `{clip(absent)}`" if absent else "its lines do not follow each other"
    raise NotFound(f"its old text is not in the file: {why}. Copy the lines as they stand.")


def _squeezed(line: str) -> str:
    return " ".join(line.split())


def _tokens(line: str, comment: str = "") -> str:
    """A line with one space between tokens and no comment. Strings stay as they are."""
    if comment:
        return " ".join(filter(None, re.findall(f"{comment}|({_TOKEN})", line)))
    return " ".join(re.findall(_TOKEN, line))


def _comment_syntax(name: str) -> str:
    if name.endswith(BRACES):
        return r"//.*|/\*.*?(?:\*/|$)"
    if name.endswith(PYTHON):
        return "#.*"
    return r"(?<!\S)#.*" if name.lower().endswith(_HASH_COMMENTS) else ""


def _starts(lines: list[str], wanted: list[str]) -> Iterator[int]:
    # A search in joined text is linear, where comparing windows of lines is not.
    text, part = ("\n".join(["", *some, ""]) for some in (lines, wanted))
    at, line = 0, 0
    for count in itertools.count():
        if (found := text.find(part, at)) < 0:
            return
        if count == _MOST_MATCHES:
            raise Refused(_AMBIGUOUS)
        line += text.count("\n", at, found)
        yield line
        at, line = found + 1, line + 1


def _only(starts: Sequence[int], choose: Choose) -> int | None:
    if len(starts) > 1 and len(starts := choose(starts)) != 1:
        raise Refused(_AMBIGUOUS)
    return starts[0] if starts else None


def _align(
    lines: list[str], search: list[str], reading: Callable[[str], str], choose: Choose
) -> dict[int, int]:
    """The line of the file for each line of `search` that is not empty under `reading`."""
    have, want = (
        {at: read for at, line in enumerate(some) if (read := reading(line))}
        for some in (lines, search)
    )
    numbers = list(have)
    found = _starts(list(have.values()), list(want.values())) if want else ()
    starts = {numbers[index]: index for index in found}
    if (at := _only(list(starts), choose)) is None:
        return {}
    places = dict(zip(want, numbers[starts[at] :], strict=False))
    # Comments that the quotation starts or ends with belong to it, where the file has them too.
    for step, edge in ((-1, min(places)), (1, max(places))):
        while 0 <= edge + step < len(search) and 0 <= (line := places[edge] + step) < len(lines):
            edge += step
            if not (search[edge].strip() and lines[line].strip()) or line in have:
                break
            places[edge] = line
    return dict(sorted(places.items()))


def _rewritten(
    lines: list[str], search: list[str], replacement: list[str], places: dict[int, int]
) -> list[str]:
    """The file after a loose match. Lines that the edit leaves alone stay as the file has them."""
    real = [lines[at] for at in places.values()]
    new = _reindented(replacement, [search[at] for at in places], real)
    first, last = min(places.values()), max(places.values())
    result, done = lines[:first], first
    matcher = difflib.SequenceMatcher(None, search, replacement)
    for change, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        matched = [places[at] for at in range(old_start, old_end) if at in places]
        if change == "equal":
            # Up to the next quoted line, so that blank lines and comments before it stay too.
            following = next((places[at] for at in places if at >= old_end), last + 1)
            ends_with_gap = old_end - 1 not in places
            end = following if ends_with_gap or not matched else matched[-1] + 1
            result, done = result + lines[done:end], max(done, end)
            continue
        if matched:
            if old_start in places:
                result += lines[done : matched[0]]
            done = matched[-1] + 1
        result += new[new_start:new_end]
    return result + lines[done:]


def _fragment(text: str, fragment: str) -> tuple[int, int] | None:
    """Where a part of a line stands, as it is or with other spacing."""
    tokens = map(re.escape, re.findall(_TOKEN, fragment))
    spaced = r"[ \t]*".join(rf"\b{token}\b" if token.isalnum() else token for token in tokens)
    for pattern in (re.escape(fragment), *([] if "\n" in fragment else [spaced])):
        spans = (found.span() for found in re.finditer(pattern, text))
        whole = list(itertools.islice((span for span in spans if _on_word_edges(text, span)), 2))
        if len(whole) > 1:
            raise Refused(_AMBIGUOUS)
        if whole:
            start, end = whole[0]
            if pattern == spaced and fragment[0].isspace():
                start = len(text[:start].rstrip(" \t"))
            return start, end
    return None


def _on_word_edges(text: str, span: tuple[int, int]) -> bool:
    """`x = 1` is not to be found in `max = 10`."""
    pairs = (text[edge - 1 : edge + 1] for edge in span if 0 < edge < len(text))
    return not any(pair.replace("_", "a").isalnum() for pair in pairs)


def indent_of(line: str) -> str:
    return line[: len(line) - len(line.lstrip())]


def _reindented(new: list[str], quoted: list[str], real: list[str]) -> list[str]:
    """Indent the replacement as the file is indented, in the way that the quotation was off."""
    levels: dict[str, str] = {}
    for said, found in zip(map(indent_of, quoted), map(indent_of, real), strict=True):
        if levels.setdefault(said, found) != found:
            raise Refused("its old lines are not indented as the file's. Copy them exactly.")
    first = next((indent_of(line) for line in new if line.strip()), "")
    if first == indent_of(real[0]) != indent_of(quoted[0]):
        return new  # only the quotation was off
    (low, real_low), (high, real_high) = (pick(levels.items(), key=_depth) for pick in (min, max))
    tabs = "\t" in real_high
    if len(high) > len(low) and len(real_high) > len(real_low):
        scale = (len(real_high) - len(real_low)) / (len(high) - len(low))
    else:
        scale = 1 if tabs == ("\t" in high) else 0.25 if tabs else 4 if "\t" in high else 1

    def moved(indent: str) -> str:
        if indent in levels:
            return levels[indent]
        return ("\t" if tabs else " ") * round(len(real_low) + (len(indent) - len(low)) * scale)

    return [moved(indent_of(line)) + line.lstrip() if line.strip() else "" for line in new]


def _depth(level: tuple[str, str]) -> int:
    return len(level[0])
