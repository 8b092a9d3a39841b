"""The lines of a project that a brief shows: ranked definitions, cut to a budget."""

from collections.abc import Iterable, Mapping, Sequence

from heldapart.core.credentials import holds_credentials
from heldapart.core.markdown import markdown_block
from heldapart.models.messages import most_tokens
from heldapart.prompts.graph import Node, Project
from heldapart.prompts.parts import Part

GAP = "⋮"
_IN_FULL = 0.25  # the score from which a definition is shown with its body
_SHORT = 8  # lines; a shorter definition or docstring is never cut
_MOST_MEMBERS = 25
_GAP_BYTES, _FILE_BYTES = 24, 90
_LANGUAGES = {"py": "python", "c": "c", "js": "javascript", "go": "go", "rs": "rust"}


class Excerpts:
    """Lines by file, in the order in which the files were first chosen."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._lines: dict[str, list[str]] = {}
        self.chosen: dict[str, set[int]] = {}

    def lines(self, path: str) -> list[str]:
        if path not in self._lines:
            self._lines[path] = self._project.text(path).removesuffix("\n").split("\n")
        return self._lines[path]

    def add(self, path: str, numbers: Iterable[int]) -> None:
        self.chosen.setdefault(path, set()).update(numbers)

    def fill(self, scores: Mapping[Node, float], size: int) -> None:
        """Add the best definitions, in full or by their signatures, within `size` bytes."""
        room = size
        for node, score in scores.items():
            path = node.path
            if not is_showable(path, self._project.files[path]):
                continue
            # One long helper must not crowd out the rest.
            most = room if score >= 0.8 else min(room, size // 4)
            for numbers in self._versions(node, score, most):
                new = numbers - self.chosen.get(path, set())
                cost = sum(most_tokens(self.lines(path)[at]) + 1 for at in new)
                cost += _GAP_BYTES * len(_ranges(new))
                cost += 0 if path in self.chosen else _FILE_BYTES + len(path)
                if cost <= most and numbers:
                    self.add(path, new)
                    room -= cost
                    break

    def ranges(self, path: str) -> list[range]:
        """With the gaps closed that are no longer than the mark for them."""
        lines, numbers = self.lines(path), self.chosen.get(path, set())
        gaps = _ranges(set(range(len(lines))) - numbers)
        tiny = (gap for gap in gaps if sum(len(lines[at]) + 1 for at in gap) < _GAP_BYTES)
        return _ranges(numbers.union(*tiny))

    def is_whole(self, path: str) -> bool:
        return path in self.chosen and self.ranges(path) == [range(len(self.lines(path)))]

    def show(self, path: str) -> str:
        """The file's name, then its chosen lines in a fenced block."""
        if "\0" in self._project.text(path):
            return f"{path} ({len(self._project.files[path]):,} bytes, not text)"
        lines, shown, at = self.lines(path), [], 0
        for kept in [*self.ranges(path), range(len(lines), len(lines))]:
            if kept.start > at:
                span = f"lines {at + 1}-{kept.start}" if kept.start > at + 1 else f"line {at + 1}"
                shown.append(f"{GAP} {span}")
            shown += lines[kept.start : kept.stop]
            at = kept.stop
        language = _LANGUAGES.get(path.rpartition(".")[2], "")
        return f"{path}\n" + markdown_block("\n".join(shown), language)

    def _versions(self, node: Node, score: float, most: int) -> list[set[int]]:
        """Ways to show a node, fullest first."""
        path, located = node
        count = len(self.lines(path))
        if not located:
            return [set(range(count)), self.head(path, range(count), min(most // 2, 1500))]
        part = located[-1]
        frame = {at for outer in located[:-1] for at in range(outer.header, outer.body)}
        signature = frame | set(range(part.start, part.body))
        if part.kind == "class":
            fields = [m for m in part.members if m.kind == "value" and m.end - m.start <= _SHORT]
            methods = [m for m in part.members if m.kind == "function"]
            brief = signature | _docstring(part, _SHORT)
            brief |= {at for field in fields[:_SHORT] for at in range(field.start, field.end)}
            listed = {at for method in methods for at in range(method.start, method.body)}
            is_listed = len(methods) <= _MOST_MEMBERS
            if part.end - part.start > 3 * _SHORT and score < 0.8:
                if score < _IN_FULL:
                    return [signature]
                return [brief | listed, brief] if is_listed else [brief, signature]
        if part.kind == "docstring" and part.end - part.start > _SHORT:
            return []
        body = set(range(part.start, part.end))
        for inner in (part, *part.members):
            body -= set(inner.docstring) - _docstring(inner, 40 if score >= 0.9 else _SHORT)
        full = frame | body | self._imports(path, part)
        if score >= 0.8:
            return [full, frame | self.head(path, sorted(body), most // 2)]
        return [full, signature] if score >= _IN_FULL or len(body) <= _SHORT else [signature]

    def head(self, path: str, numbers: Iterable[int], size: int) -> set[int]:
        """The first of these lines that fit `size` bytes."""
        kept = set()
        for at in numbers:
            if (size := size - most_tokens(self.lines(path)[at]) - 1) < 0:
                break
            kept.add(at)
        return kept

    def _imports(self, path: str, part: Part) -> set[int]:
        imports = (p for p in self._project.parts(path) if p.imports and not p.name)
        needed = (p for p in imports if any(i.alias in {*part.words, "*"} for i in p.imports))
        return {at for p in needed if p.end - p.start <= 30 for at in range(p.start, p.end)}


def is_showable(path: str, data: bytes) -> bool:
    return not holds_credentials(path, data) and (b"\0" not in data or data[:1] in b"\xff\xfe")


def _docstring(part: Part, longest: int) -> set[int]:
    """A long one is cut to its first lines and its closing quotes."""
    lines = part.docstring
    return set(lines) if len(lines) <= longest else {*lines[:2], lines[-1]}


def _ranges(numbers: set[int]) -> list[range]:
    starts = sorted(at for at in numbers if at - 1 not in numbers)
    ends = sorted(at + 1 for at in numbers if at + 1 not in numbers)
    return [range(start, end) for start, end in zip(starts, ends, strict=True)]


def listing(paths: Sequence[str], size: int) -> str:
    """Paths by folder, within `size` characters. Folders that come first are listed first."""
    folders: dict[str, list[str]] = {}
    for path in paths:
        folder, slash, name = path.rpartition("/")
        folders.setdefault(folder + slash, []).append(name)
    lines, left = [], len(paths)
    for folder, names in folders.items():
        line = f"- {folder}: {', '.join(names)}" if folder else f"- {', '.join(names)}"
        if len(names) == 1:
            line = f"- {folder}{names[0]}"
        elif len(line) > size // 2:
            line = f"- {folder or './'} ({len(names):,} files)"
        if len(line) > size:
            break
        lines.append(line)
        size, left = size - len(line) - 1, left - len(names)
    return "\n".join([*lines, f"- and {left:,} more"] if left else lines)
