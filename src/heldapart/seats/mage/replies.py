"""The parts of a model's reply: prose, SEARCH/REPLACE blocks, patches, code blocks, commands."""

import re
from dataclasses import dataclass, field

from heldapart.models.messages import split_reasoning
from heldapart.seats.mage.patches import is_patch_line, starts_patch

_SEARCH = re.compile(r"\s*<{4,} ?SEARCH\b[>:]?(.*)", re.IGNORECASE)
_REPLACE = re.compile(r"\s*>{4,} ?REPLACE\b", re.IGNORECASE)
_FENCE = re.compile(r"([ \t]*+)(`{3,}+|~{3,}+)([^`]*)")
_COMMAND = re.compile(r"[\s*`-]*+(READ|DELETE|RENAME|CHMOD|REWRITE)[:*`]* +(\S.{0,1000})")
_ARGUMENTS = {
    "READ": re.compile(r"([^\s:]+)(?: *:+ *([\w.-]+))?"),
    "DELETE": re.compile(r"(\S+)"),
    "REWRITE": re.compile(r"(\S+)"),
    "RENAME": re.compile(r"(\S+) +(?:(?:->|→|=>|to|TO) +)?(\S+)"),
    "CHMOD": re.compile(r"(0?[0-7]{3}|[+-]x) +(\S+)"),
}
_DIFFS = ("diff", "patch", "udiff")


@dataclass(eq=False)
class Block:
    label: str
    """The line of prose before the block, which may name a file."""
    info: str
    """What follows the fence or the SEARCH marker: a language, a file name or both."""
    lines: list[str]
    start: int
    end: int
    closed: bool


@dataclass(frozen=True)
class Command:
    """A line such as `DELETE old.py`."""

    verb: str
    arguments: tuple[str, ...]

    @classmethod
    def parse(cls, line: str) -> "Command | None":
        if not (found := _COMMAND.fullmatch(line)):
            return None
        arguments = _ARGUMENTS[found[1]].fullmatch(found[2].replace("`", "").strip(" *:"))
        return cls(found[1], arguments.groups("")) if arguments else None


@dataclass
class Reply:
    lines: list[str]
    thinking: str = ""
    edits: list[Block] = field(default_factory=list)
    patches: list[Block] = field(default_factory=list)
    fences: list[Block] = field(default_factory=list)
    commands: list[Command] = field(default_factory=list)

    @classmethod
    def parse(cls, text: str, nested: bool = False) -> "Reply":
        """`nested` says that a fenced file may well hold fences of its own."""
        thinking, text = split_reasoning(text.replace("\r\n", "\n"))
        reply = cls(text.split("\n"), thinking)
        reply._scan(nested)
        return reply

    @property
    def changes_files(self) -> bool:
        commands = any(command.verb != "READ" for command in self.commands)
        return bool(self.edits or self.patches or self.fences or commands)

    @property
    def reads(self) -> list[tuple[str, str]]:
        """What it asks to see, unless it already gives a change."""
        if self.edits or self.patches:
            return []
        return [(c.arguments[0], c.arguments[1]) for c in self.commands if c.verb == "READ"]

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
                end = self._fence_end(at, fence, nested)
                if end < len(lines) and _SEARCH.fullmatch(lines[end]):
                    wrapped, start, info, at = True, at, fence[3].strip(), at + 1
                    continue
                body = [inner.removeprefix(fence[1]) for inner in lines[at + 1 : end]]
                closed = end < len(lines)
                self._add_fenced(Block(label, fence[3].strip(), body, at, end + closed, closed))
                label, at = "", end + 1
            elif starts_patch(lines, at):
                end = self._patch_end(at)
                self.patches.append(Block(label, "", lines[at:end], at, end, True))
                label, at = "", end
            else:
                if command := Command.parse(line):
                    self.commands.append(command)
                    line = command.arguments[0] if command.verb == "REWRITE" else ""
                label, at = line.strip() or label, at + 1

    def _add_fenced(self, block: Block) -> None:
        commands = [Command.parse(line) for line in block.lines if line.strip()]
        if commands and all(commands):
            self.commands += filter(None, commands)
        elif _is_patch(block.info, block.lines[:3]):
            self.patches.append(block)
        else:
            self.fences.append(block)

    def _patch_end(self, start: int) -> int:
        """The end of a patch that stands in no fence."""
        lines = self.lines
        if lines[start].strip() == "*** Begin Patch":
            ends = (
                at + 1 for at in range(start, len(lines)) if lines[at].strip() == "*** End Patch"
            )
            return next(ends, len(lines))
        end = start + 1
        for at in range(end, len(lines)):
            is_bullet = not lines[at - 1] and re.match(r"- [A-Z*`]|---$", lines[at])
            if lines[at] and (is_bullet or not is_patch_line(lines[at])):
                break
            end = at + 1 if lines[at] else end
        return end

    def _fence_end(self, opened: int, opening: re.Match[str], nested: bool) -> int:
        """The line that closes a fence, or that shows it to wrap SEARCH/REPLACE blocks."""
        indent, mark, language = opening[1], opening[2], opening[3].strip().lower()
        is_patch = _is_patch(language, self.lines[opened + 1 : opened + 4])
        nested = (nested or language in ("markdown", "md")) and not is_patch
        deepest = len(indent) + (0 if is_patch else 3)
        depth, quotes = 0, 0
        for at in range(opened + 1, len(self.lines)):
            line = self.lines[at]
            if _SEARCH.fullmatch(line):
                return at
            quotes += line.count('"""') if language.startswith("py") else 0
            fence = _FENCE.fullmatch(line)
            if not fence or not fence[2].startswith(mark) or len(fence[1].expandtabs()) > deepest:
                continue
            if depth:
                depth -= not fence[3].strip()
            elif fence[3].strip() or ((nested or quotes % 2) and self._opens(at)):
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
                return not fence[3].strip() and (self._is_led_in(at) or not self._is_led_in(end))
        return False

    def _is_led_in(self, at: int) -> bool:
        """Whether the words before a fence end with a colon."""
        before = self.lines[at - 1].strip() or self.lines[max(at - 2, 0)]
        return before.rstrip("* ").endswith(":")


def _is_marker(line: str) -> bool:
    return bool(_REPLACE.match(line) or _SEARCH.fullmatch(line))


def _is_patch(info: str, first_lines: list[str]) -> bool:
    if re.split(r"[ :]", info.lower())[0] in _DIFFS:
        return True
    lines = [line for line in first_lines if line.strip() and "apply_patch" not in line]
    return bool(lines) and starts_patch(lines, 0)
