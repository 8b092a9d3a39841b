"""Markdown that the audit writes. Text from documents and models stays text in it."""

import re
from collections.abc import Iterable, Sequence

from heldapart import kit


def house_style(text: str) -> str:
    return re.sub(r" ?— ?", ", ", text)


def inert(text: object, most: int = 300) -> str:
    """One line that cannot open a link, a tag or a table cell."""
    text = "".join(c if c.isprintable() else " " for c in house_style(kit.clip(str(text), most)))
    return re.sub(r"([][\\`*<>|]|(?<!\w)_|_(?!\w))", r"\\\1", text)


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    return kit.markdown_table(header, ([inert(cell) for cell in row] for row in rows))


def paragraphs(*parts: str) -> str:
    return "\n\n".join(filter(None, parts)) + "\n"
