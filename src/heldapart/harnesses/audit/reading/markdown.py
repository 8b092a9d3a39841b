"""Markdown's block structure, from the one parser that all the auditors use.

Parsing inline marks takes most of a parser's time, and a suite can be large. So `layout` reads
blocks alone, and `unmarked` is for the few lines that a check has picked out.
"""

import bisect
import re
from dataclasses import dataclass, field
from typing import NamedTuple

from markdown_it import MarkdownIt
from markdown_it.token import Token

DEEPEST = 60
PARSER = MarkdownIt("commonmark", {"maxNesting": DEEPEST, "store_labels": True})
PARSER.enable(["table", "strikethrough"])

# A fence counts even when it is indented or inside a tag, as in MDX.
_BLOCKS = MarkdownIt("commonmark").enable("table")
_BLOCKS.disable(["inline", "text_join", "code", "html_block", "reference", "normalize"])
_LONG_LINE = re.compile(r"(?m)^([^\n#|`~]{100})[^\n|]++$")  # the rest has no bearing on blocks
_PLAIN_RUN = re.compile(r"(\n\n[A-Za-z][^\n|]*+)((?:\n\n[A-Za-z][^\n|]*+)+)(?=\n\n)")
"""One-line paragraphs in a row. The first ends any list, and the others can then be blanked."""


class Fence(NamedTuple):
    lines: range
    language: str
    is_closed: bool


class Heading(NamedTuple):
    line: int
    level: int
    text: str
    """With its marks."""
    trail: tuple[str, ...]
    """The headings that it stands under, outermost first, and then itself."""


@dataclass
class Layout:
    fences: list[Fence] = field(default_factory=list)
    headings: list[Heading] = field(default_factory=list)
    headers: dict[int, int] = field(default_factory=dict)
    """For each line of a table, the line of its header."""

    def heading_over(self, line: int) -> Heading:
        """The last heading at or above a line; an empty one if there is none."""
        index = bisect.bisect_right(self.headings, line, key=lambda heading: heading.line)
        return self.headings[index - 1] if index else Heading(0, 0, "", ())


def layout(text: str) -> Layout:
    found, trail = Layout(), dict[int, str]()
    text = _PLAIN_RUN.sub(lambda run: run[1] + "\n" * run[2].count("\n"), text)
    tokens = _BLOCKS.parse(_LONG_LINE.sub(r"\1", text))
    for n, token in enumerate(tokens):
        lines = range(token.map[0] + 1, token.map[1] + 1) if token.map else range(0)
        if token.type == "fence":
            is_closed = len(token.content.encode().splitlines()) < len(lines) - 1
            found.fences.append(Fence(lines, token.info.strip(), is_closed))
        elif token.type == "heading_open":
            level, title = int(token.tag[1]), tokens[n + 1].content
            trail = {k: v for k, v in trail.items() if k < level} | {level: title}
            found.headings.append(Heading(lines[0], level, title, tuple(trail.values())))
        elif token.type == "table_open":
            found.headers |= dict.fromkeys(lines, lines[0])
    return found


def unmarked(text: str) -> str:
    """Text as a reader sees it: without emphasis, backticks and link addresses."""
    if not re.search(r"[*_`[<&\\~]", text):
        return text.strip()
    return visible(PARSER.parseInline(text[:2000])[0])


def visible(inline: Token) -> str:
    breaks = {"softbreak": "\n", "hardbreak": "\n", "html_inline": ""}
    return "".join(breaks.get(child.type, child.content) for child in inline.children or ()).strip()
