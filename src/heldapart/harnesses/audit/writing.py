"""Markdown that the audit writes. Text from documents and models stays text in it."""

import re
from collections.abc import Iterable, Sequence

from heldapart.kit import clip


def house_style(text: str) -> str:
    return re.sub(r" ?— ?", ", ", text)


def inert(text: object, most: int = 300) -> str:
    """One line that cannot open a link, a tag or a table cell."""
    text = "".join(c if c.isprintable() else " " for c in house_style(clip(str(text), most)))
    return re.sub(r"([][\\`*<>|]|(?<!\w)_|_(?!\w))", r"\\\1", text)


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *([inert(cell) for cell in row] for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def paragraphs(*parts: str) -> str:
    return "\n\n".join(filter(None, parts)) + "\n"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
