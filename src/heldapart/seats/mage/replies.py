"""The parts of a model's reply: its prose, its SEARCH/REPLACE blocks and its fenced blocks."""

import re
from dataclasses import dataclass, field

_SEARCH = re.compile(r"\s*<{4,} ?SEARCH\b[>:]?(.*)", re.IGNORECASE)
_REPLACE = re.compile(r"\s*>{4,} ?REPLACE\b", re.IGNORECASE)
_FENCE = re.compile(r"([ \t]*+)(`{3,}+|~{3,}+)([^`]*)")


@dataclass
class Block:
    label: str
    """The line of prose before the block, which may name a file."""
    info: str
    """What follows the fence or the SEARCH marker: a language, a file name or both."""
    lines: list[str]
    start: int
    end: int
    closed: bool


@dataclass
class Reply:
    lines: list[str]
    thinking: str = ""
    edits: list[Block] = field(default_factory=list)
    fences: list[Block] = field(default_factory=list)

    @classmethod
    def parse(cls, text: str, nested: bool = False) -> "Reply":
        """`nested` says that a fenced file may well hold fences of its own."""
        text, thinking = text.replace("\r\n", "\n"), ""
        if text.lstrip().startswith("<think>"):
            thinking, _, text = text.lstrip().removeprefix("<think>").partition("</think>")
        reply = cls(text.split("\n"), thinking)
        reply._scan(nested)
        return reply

    def prose(self, without: list[Block]) -> str:
        """The reply less the blocks that were applied."""
        gone = {at for block in without for at in range(block.start, block.end)}
        kept = "\n".join(line for at, line in enumerate(self.lines) if at not in gone)
        return kept.strip() or self.thinking.strip()

    def _scan(self, nested: bool) -> None:
        lines, at, label, info = self.lines, 0, "", ""
        start: int | None = None  # of the fence that wraps the next SEARCH/REPLACE block
        wrapped = False
        while at < len(lines):
            line = lines[at]
            if search := _SEARCH.fullmatch(line):
                end = next((i for i in range(at + 1, len(lines)) if _is_marker(lines[i])), None)
                closed = end is not None and bool(_REPLACE.match(lines[end]))
                body = lines[at + 1 : end]
                first, at = at if start is None else start, at + 1 + len(body) + closed
                self.edits.append(Block(label, search[1].strip() or info, body, first, at, closed))
                label, start = "", None
            elif (fence := _FENCE.fullmatch(line)) and wrapped:
                self.edits[-1].end = at + 1
                wrapped, info, at = False, "", at + 1
            elif fence:
                end = self._fence_end(at, fence[2], nested or _is_markdown(fence[3]))
                if end < len(lines) and _SEARCH.fullmatch(lines[end]):
                    wrapped, start, info, at = True, at, fence[3].strip(), at + 1
                    continue
                body = [inner.removeprefix(fence[1]) for inner in lines[at + 1 : end]]
                closed = end < len(lines)
                self.fences.append(Block(label, fence[3].strip(), body, at, end + closed, closed))
                label, at = "", end + 1
            else:
                label, at = line.strip() or label, at + 1

    def _fence_end(self, opened: int, mark: str, nested: bool) -> int:
        """The line that closes a fence, or that shows it to wrap SEARCH/REPLACE blocks."""
        depth = 0
        for at in range(opened + 1, len(self.lines)):
            line = self.lines[at]
            if _SEARCH.fullmatch(line):
                return at
            fence = _FENCE.fullmatch(line)
            if not fence or not fence[2].startswith(mark):
                continue
            if depth:
                depth -= not fence[3].strip()
            elif fence[3].strip() or (nested and self._opens(at)):
                depth = 1
            else:
                return at
        return len(self.lines)

    def _opens(self, at: int) -> bool:
        """Whether a bare fence inside a fenced document starts a code block of that document.

        Code follows an opening fence at once and ends at another bare fence, where a closing
        fence is followed by nothing, a blank line, or words that lead to the next block.
        """
        following = self.lines[at + 1].strip() if at + 1 < len(self.lines) else ""
        if not following or _FENCE.fullmatch(following):
            return False
        for end in range(at + 2, len(self.lines)):
            if fence := _FENCE.fullmatch(self.lines[end]):
                leads_in = self.lines[end - 1].rstrip("* ").endswith(":")
                return not fence[3].strip() and not leads_in
        return False


def _is_marker(line: str) -> bool:
    return bool(_REPLACE.match(line) or _SEARCH.fullmatch(line))


def _is_markdown(info: str) -> bool:
    return info.strip().lower() in ("markdown", "md")
