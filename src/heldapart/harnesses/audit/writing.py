"""Markdown that the audit writes. Text from documents and models stays text in it."""

import re
from collections.abc import Iterable, Sequence

from heldapart import kit


def house_style(text: str) -> str:
    return re.sub(r" ?— ?", ", ", text)


def inert(text: object, most: int = 300) -> str:
    """`kit.markdown_text`, cut short, in the house style and with no invisible characters."""
    line = house_style(kit.clip(str(text), most))
    return kit.markdown_text("".join(c if c.isprintable() else " " for c in line))


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    return kit.markdown_table(header, ([inert(cell) for cell in row] for row in rows))


def paragraphs(*parts: str) -> str:
    return "\n\n".join(filter(None, parts)) + "\n"
