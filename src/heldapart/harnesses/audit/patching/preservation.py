"""Whether a patch kept the text around a finding. Deleting or hiding the text is no fix.

Only words count, so punctuation, letter case and line breaks are free.
1. Words that a critique quotes may go. A line that a check points at may be rewritten, not dropped.
2. A line that only holds a banned mark keeps four words in five.
3. Of all other words, a handful may go. A word moved into code or a comment is gone.
"""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from heldapart.harnesses.audit.reading.documents import Document, uncommented, without_code
from heldapart.kit import Matcher

HANDFUL = 5
NEARBY = 5
"""Lines, when only the surroundings of the finding are compared."""

_WORD = re.compile(r"[\u3040-\u9fff]|[^\W_]+(?:[.,]\d+)*")
_WORDLESS_CODE = re.compile(r"`[^\w`]{1,8}`")


@dataclass
class Faulty:
    """What is at fault in one document, by line."""

    quoted: dict[int, str] = field(default_factory=dict)
    pointed: set[int] = field(default_factory=set)
    marked: set[int] = field(default_factory=set)


def words(text: str) -> list[str]:
    return _WORD.findall(text.lower().replace("&mdash;", " ").replace("&#8212;", " "))


def damage(before: Document, after: Document, faulty: Faulty, whole: bool = True) -> str:
    """What was lost, in words; empty if nothing that matters was."""
    old, new = _lines(before), _lines(after)
    if any(old) and not any(new):
        return "its text was deleted"
    if faulty.marked and len(_WORDLESS_CODE.findall(after.text)) > len(
        _WORDLESS_CODE.findall(before.text)
    ):
        return "a mark was hidden in backticks"
    at_fault = {*faulty.quoted, *faulty.pointed, *faulty.marked}
    nearby = {n + step for n in at_fault for step in range(-NEARBY, NEARBY + 1)}
    others: list[tuple[int, str]] = []
    for lost, added in _changes(old, new):
        if sum(len(gone) for n, gone in lost.items() if n in faulty.pointed) > 2 * added + 1 or any(
            n in faulty.pointed and len(gone) == len(old[n - 1]) and not added
            for n, gone in lost.items()
        ):
            return f"line {min(faulty.pointed & set(lost))} was dropped, not mended"
        for n, gone in lost.items():
            if n in faulty.marked and len(gone) > max(1, len(old[n - 1]) // 5):
                return f"line {n} lost {len(gone)} of its {len(old[n - 1])} words"
            if n not in faulty.pointed | faulty.marked and (whole or n in nearby):
                spare = Counter(word.lstrip("`") for word in gone) - Counter(
                    words(faulty.quoted.get(n, ""))
                )
                others += [(n, word) for word in spare.elements()]
    # Renumbering changes one id in many places, so a word with a digit counts once.
    figures = {word for _, word in others if re.search(r"\d", word)}
    count = len(figures) + sum(word not in figures for _, word in others)
    if count > min(HANDFUL, 1 + sum(map(len, old)) // 20):
        return f"{count} words outside the finding were lost, from line {others[0][0]} on"
    return ""


def _lines(document: Document) -> list[tuple[str, ...]]:
    """Each line's words, with a backtick before those that a reader of the prose does not see."""
    prose = uncommented(document.prose)
    lines = []
    for text, seen in zip(document.text.split("\n"), prose.split("\n"), strict=True):
        shown = words(without_code(seen))
        hidden = Counter(words(text)) - Counter(shown)
        lines.append((*shown, *(f"`{word}" for word in hidden.elements())))
    return lines


def _changes(
    old: list[tuple[str, ...]], new: list[tuple[str, ...]]
) -> Iterator[tuple[Mapping[int, list[str]], int]]:
    """For each changed stretch: the words lost from each line, and how many were added."""
    numbers = [n for n, line in enumerate(old, 1) if line]
    before, after = [old[n - 1] for n in numbers], [line for line in new if line]
    for tag, a, b, c, d in Matcher(before, after).get_opcodes():
        if tag in ("replace", "delete"):
            was = [(n, word) for n in numbers[a:b] for word in old[n - 1]]
            now = [word for line in after[c:d] for word in line]
            blocks = Matcher([word for _, word in was], now).get_matching_blocks()
            kept = {i for start, _, size in blocks for i in range(start, start + size)}
            lost: dict[int, list[str]] = {}
            for i, (n, word) in enumerate(was):
                if i not in kept:
                    lost.setdefault(n, []).append(word)
            yield lost, sum(word[0] != "`" for word in now) - sum(was[i][1][0] != "`" for i in kept)
