"""The options of a multiple-choice row, however they are laid out."""

import ast
import contextlib
import re
import string
from collections.abc import Sequence
from typing import Any, NamedTuple

from heldapart.gap.casefiles.columns import Columns, Names
from heldapart.gap.casefiles.source import Unreadable

LETTERS = string.ascii_uppercase

_LISTS = ("choices", "options", "endings", "answerchoices", "candidates")
_PREFIXES = ("", "option", "choice", "answer", "ans", "op", "sol", "ending")
_LONGEST_CELL = 1 << 16
_OWN_LABEL = r"\(?{}\s*[).:]\s*"


class Question(NamedTuple):
    stem: str
    options: Sequence[tuple[str, str]]
    """Each option's text, after the label that the file gives it or else its letter."""


def option_columns(names: Names, columns: Columns) -> list[str]:
    if stated := columns.options:
        return [names.require(name) for name in ([stated] if isinstance(stated, str) else stated)]
    for prefix in _PREFIXES:
        for marks in (LETTERS, "123456789", "0123456789") if prefix else (LETTERS,):
            found = [*map(names.find, (prefix + mark for mark in marks)), None]
            if len(run := found[: found.index(None)]) > 1 and (
                marks[0] != "1" or not names.find(f"{prefix}0")
            ):
                return list(filter(None, run))
    return [name for name in map(names.find, _LISTS) if name][:1]


def read_options(cells: Sequence[Any]) -> list[tuple[str, str]]:
    """From one cell that holds them all, or from a cell for each."""
    if len(cells) != 1:
        texts = ["" if cell is None else str(cell) for cell in cells]
        while texts and not texts[-1]:  # an empty one further up keeps its position
            texts.pop()
        return list(zip(LETTERS, texts, strict=False))
    match as_list(cells[0]):
        case None | "":
            return []
        case {"label": list(labels), "text": list(texts)} if len(labels) == len(texts):
            pairs = list(zip(labels, texts, strict=True))
        case dict(by_label) if all(
            isinstance(text, str | int | float) for text in by_label.values()
        ):
            pairs = list(by_label.items())
        case list(items) if all(
            isinstance(i, dict) and i.keys() >= {"label", "text"} for i in items
        ):
            pairs = [(item["label"], item["text"]) for item in items]
        case list(items) if all(isinstance(item, str | int | float) for item in items):
            pairs = _without_labels(list(map(str, items)))
        case _:
            raise Unreadable(
                "the options are not a list of texts.",
                'Write them as ["yes", "no"], or list the input columns in `gap.columns.input`.',
            )
    if len(pairs) > len(LETTERS):
        raise Unreadable(f"this question has more than the limit of {len(LETTERS)} options.")
    return [(str(label), str(text)) for label, text in pairs]


def as_list(cell: Any) -> Any:
    """A table's cell may spell a list or an object, as JSON or Python writes it."""
    if isinstance(cell, str) and cell.lstrip()[:1] in ("[", "{") and len(cell) < _LONGEST_CELL:
        with contextlib.suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            # NumPy prints an array without commas, and Python would read that as one long text.
            if not re.search(r"""['"]\s+['"]""", cell):
                return ast.literal_eval(cell.strip())
    return cell


def _without_labels(texts: list[str]) -> list[tuple[str, str]]:
    """Some sets write each option as "A) text"."""
    marks = [
        re.match(_OWN_LABEL.format(a), text, re.IGNORECASE)
        for a, text in zip(LETTERS, texts, strict=False)
    ]
    if len(texts) <= len(LETTERS) and all(marks):
        texts = [text[mark.end() :] for mark, text in zip(marks, texts, strict=True) if mark]
    return [(LETTERS[i % len(LETTERS)], text) for i, text in enumerate(texts)]
