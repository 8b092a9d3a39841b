"""Text that stays text in Markdown, also on a forge that acts on mentions, issues and links."""

import re
from collections.abc import Iterable, Sequence

from heldapart.core.terminal import clean

# An underscore inside a word is no markup, so names and paths can be copied from the source.
_MARKUP = re.compile(r"[\\`*\[\]<>|~&#$!]|(?<![^\W_])_|_(?![^\W_])|^[-+=]")
_NUMBERED = re.compile(r"^(\d+)([.)])(?= |$)")
_ACTIVE = re.compile(r"@|#|:(?=//)|\bwww(?=\.)|\bGH-", re.IGNORECASE)
_NO_WIDTH = "&#8203;"


def markdown_text(text: str) -> str:
    """On one line."""
    marked = _MARKUP.sub(r"\\\g<0>", re.sub(r"\s+", " ", clean(text)))
    return _ACTIVE.sub(rf"\g<0>{_NO_WIDTH}", _NUMBERED.sub(r"\1\\\2", marked))


def markdown_code(text: str) -> str:
    text = " ".join(clean(str(text)).split())
    ticks = _ticks(text, 1)
    return f"{ticks} {text} {ticks}" if "`" in text else f"`{text or ' '}`"


def markdown_block(text: str, language: str) -> str:
    return f"{_ticks(text, 3)}{language}\n{text}\n{_ticks(text, 3)}"


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Its cells are Markdown already."""
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])


def _ticks(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])
