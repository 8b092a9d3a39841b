"""A text file of a target, and the ways in which checks read one."""

import re
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any, TypeVar

from heldapart.harnesses.audit.findings import MAX_EVIDENCE, Finding, Place
from heldapart.harnesses.audit.reading.markdown import Layout, layout
from heldapart.kit import clip, decode_document

T = TypeVar("T")

_FRONT_MATTER = re.compile(r"---[ \t]*\n(.*?)\n---[ \t]*(?:\n|\Z)", re.DOTALL)
_CODE_SPAN = re.compile(r"``[^\n]{1,300}?``|`[^`\n]{1,300}`")
_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)


class Document:
    """Keeps bytes and decodes on demand: one emoji makes a Python string four times its file."""

    def __init__(self, target: str, path: str, data: bytes) -> None:
        """Raises ValueError if `data` is not text."""
        if data.startswith(b"%PDF-"):  # some are all ASCII, but none holds its words as text
            raise ValueError("a PDF")
        self.target, self.path, self.data = target, path, data
        if (found := decode_document(data)).is_binary:
            raise ValueError("binary")
        self.encoding, text = found.encoding, found.text
        plain = self.encoding == "utf-8" and b"\r" not in data
        self._utf8 = data if plain else text.replace("\r\n", "\n").replace("\r", "\n").encode()
        self._memo: dict[object, Any] = {}

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]

    @property
    def is_markdown(self) -> bool:
        return self.path.lower().endswith((".md", ".markdown", ".mdx"))

    @property
    def text(self) -> str:
        """With `\\n` line ends."""
        return self._utf8.decode()

    @property
    def prose(self) -> str:
        """The text with Markdown's fenced code blanked out. Lines keep their numbers."""
        return self._prose.decode()

    @property
    def front_matter(self) -> str:
        found = _FRONT_MATTER.match(self.text) if self._utf8.startswith(b"---") else None
        return found[1] if found else ""

    @property
    def body(self) -> str:
        """The text with its front matter blanked out."""
        return "\n" * self.body_start + "\n".join(self.text.split("\n")[self.body_start :])

    @cached_property
    def body_start(self) -> int:
        """How many lines the front matter takes."""
        return self.front_matter.count("\n") + 3 if self.front_matter else 0

    @cached_property
    def layout(self) -> Layout:
        return layout(self.body)

    def holds(self, text: str) -> bool:
        """A quick look that spares a search."""
        return text.encode() in self._utf8

    def lines_with(self, pattern: re.Pattern[str], code: bool = False) -> Iterator[tuple[int, str]]:
        """The number and text of each line where `pattern` matches; with `code`, in fences too."""
        text = self.text if code else self.prose
        number, counted, position = 1, 0, 0
        while position <= len(text) and (found := pattern.search(text, position)):
            start = text.rfind("\n", 0, found.start()) + 1
            end = text.find("\n", found.start())
            end = len(text) if end < 0 else end
            number += text.count("\n", counted, start)
            counted, position = start, end + 1
            yield number, text[start:end]

    def once(self, key: object, work: Callable[[], T]) -> T:
        """The result of `work`, shared by the checks that ask under the same key."""
        if key not in self._memo:
            self._memo[key] = work()
        result: T = self._memo[key]
        return result

    def finding(self, line: int, message: str, evidence: str = "", **more: Any) -> Finding:
        return Finding(self.target, self.path, line, message, excerpt(evidence), **more)

    def place(self, line: int, evidence: str = "") -> Place:
        return Place(self.target, self.path, line, excerpt(evidence))

    @cached_property
    def _prose(self) -> bytes:
        if not self.is_markdown or not (self.holds("```") or self.holds("~~~")):
            return self._utf8
        lines = self._utf8.split(b"\n")
        for fence in self.layout.fences:
            lines[fence.lines.start - 1 : fence.lines.stop - 1] = [b""] * len(fence.lines)
        return b"\n".join(lines)


def excerpt(line: str, at: int = 0) -> str:
    """The part of a line around column `at`, word for word, short enough to quote."""
    start = max(0, at - MAX_EVIDENCE // 3) if len(line) > MAX_EVIDENCE else 0
    return line[start : start + MAX_EVIDENCE].strip()


def without_code(line: str) -> str:
    """A line with its `code spans` blanked out. Columns stay where they were."""
    return _CODE_SPAN.sub(lambda span: " " * len(span[0]), line) if "`" in line else line


def uncommented(text: str) -> str:
    """Text without its HTML comments. Lines keep their numbers."""
    return _COMMENT.sub(lambda comment: "\n" * comment[0].count("\n"), text)


def cells(row: str) -> list[str]:
    return [cell.strip() for cell in re.split(r"(?<!\\)\|", row.strip().strip("|"))]


def quoted(text: str, most: int = 60) -> str:
    return f'"{clip(text, most)}"'
