"""A code block that holds only some of a file's definitions, merged into that file.

Each definition replaces the one of the same name. New imports go with the file's imports, new
helpers go next to the definition that they came with, and everything else in the file stays.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from heldapart.prompts.excerpts import GAP
from heldapart.prompts.outline import PYTHON, inner_functions, outline
from heldapart.prompts.parts import Located, Part, qualified, walk
from heldapart.seats.mage.matching import Choose, Refused, indent_of
from heldapart.seats.mage.placeholders import is_placeholder

_DEFINITIONS = ("function", "class")
_COMMENT = ("#", "//", "/*", "*")


@dataclass(frozen=True, eq=False)
class Source:
    """A file or a code block, with its outline."""

    name: str
    lines: list[str]
    parts: tuple[Part, ...]

    @classmethod
    def read(cls, name: str, text: str) -> "Source | None":
        parts = outline(name, text)
        return None if parts is None else cls(name, text.split("\n"), parts)

    @classmethod
    def read_block(cls, name: str, lines: list[str]) -> "list[Source]":
        """One source, or two where imports and helpers precede an indented method; else none."""
        if whole := cls.read(name, "\n".join(lines)):
            return [whole]
        # Placeholders between definitions need not be valid code.
        lines = [f"{indent_of(s)}# ..." if is_placeholder(s, name) else s for s in lines]
        methods = [at for at, s in enumerate(lines) if re.match(r"\s+(?:@|def |async def )", s)]
        for at in (0, *methods[:8]) if name.endswith(PYTHON) else ():
            halves = [cls.read(name, "\n".join(half)) for half in (lines[:at], lines[at:])]
            if all(halves):
                return [half for half in halves if half and half.parts]
        return []

    def squeezed(self, start: int, end: int) -> str:
        return "".join("".join(self.lines[start:end]).split())

    def signature(self, part: Part) -> str:
        return self.squeezed(part.header, part.body).replace("'", '"')

    def decorators(self, part: Part) -> str:
        return self.squeezed(part.start, part.header)

    def first_comment(self, part: Part) -> int:
        """Where the comments directly above a part begin."""
        at = part.start
        while at and (above := self.lines[at - 1].strip()).startswith(_COMMENT):
            is_label = re.fullmatch(r"\W*(?:[Ii]n |[Ff]ile: )?[\w./-]+\.\w+\W*", above)
            is_directive = above[0] == "#" and not self.name.endswith(PYTHON)
            if is_label or is_directive or above[:2] == "#!" or is_placeholder(above, self.name):
                break
            at -= 1
        return at

    def is_stub(self, part: Part) -> bool:
        """Whether a part is only a placeholder, or a signature above one."""
        if part.kind not in _DEFINITIONS:
            return not part.name and self.squeezed(part.header, part.end).partition("#")[0] == "..."
        body = [s.strip() for s in self.lines[max(part.body, part.docstring.stop) : part.end]]
        body = [line for line in body if line not in ("", "}")]
        if not body:
            return bool(re.search(r":\s*\.\.\.\s*(?:#.*)?$", self.lines[part.header]))
        holes = [line for line in body if is_placeholder(line, self.name)]
        return bool(holes) and all(line in holes or line == "pass" for line in body)

    def moved(self, part: Part, start: int, indent: str) -> list[str]:
        """A part's lines from `start` on, at another indentation."""
        own = indent_of(self.lines[part.header])
        return [
            line if at in part.verbatim or not line.strip() else indent + line.removeprefix(own)
            for at, line in enumerate(self.lines[start : part.end], start)
        ]


Offered = tuple[Source, Part]


def names(parts: Sequence[Part]) -> set[str]:
    """The names that the parts and their members define."""
    return {located[-1].name for located in walk(parts)} - {""}


def replaces_something(file: Source, block: Source) -> bool:
    defined = {p.name for *_, p in walk(file.parts) if p.kind in _DEFINITIONS}
    values = {part.name for part in file.parts if part.kind == "value"}
    only_values = all(part.kind in ("value", "import") for part in block.parts)
    return any(p.name in defined or (only_values and p.name in values) for p in block.parts)


def omitted(old: Sequence[Part], new: Sequence[Part]) -> list[Part]:
    """The named parts of a file or class, and their members, that a new version lacks."""
    given = {part.name: part for part in new}
    lacking = []
    for part in old:
        if part.name and part.name not in given:
            lacking.append(part)
        elif part.kind == "class" and given[part.name].kind == "class":
            lacking += omitted(part.members, given[part.name].members)
    return lacking


def are_unused_helpers(
    lacking: list[Part], file: Source, block: Source, used_elsewhere: Callable[[str], bool]
) -> bool:
    """Whether the omitted parts only served the old code, so that the block can do without."""
    needed = set[str]().union(*(part.words for part in block.parts))
    was_used = {word for part in file.parts for word in part.words - {part.name}}
    return not any(
        part.name in needed
        or part.name.endswith("__")
        or not (part.name in was_used or part.name.startswith("_"))
        or used_elsewhere(part.name)
        for part in lacking
    )


class Merge:
    """`prose` and `choose` tell apart definitions that have the same name.

    A function keeps its decorators if the reply neither gives nor discusses any. Unless the aim
    is to shrink the file, it also keeps a docstring that the reply drops or cuts short.
    """

    def __init__(self, file: Source, prose: str, choose: Choose, shrinks: bool) -> None:
        self._shrinks = shrinks
        self._file, self._prose, self._choose = file, prose, choose
        self._python = file.name.endswith(PYTHON)
        self._replaced: dict[int, tuple[int, list[str]]] = {}
        self._inserted: dict[int, list[str]] = defaultdict(list)
        self._imports: list[str] = []
        self._used: set[str] = set()

    def text(self, blocks: Sequence[Source]) -> str:
        self._used = {word for b in blocks for p in b.parts for word in p.words - {p.name}}
        self._merge([(block, part) for block in blocks for part in block.parts], ())
        self._insert_imports()
        lines, result, at = self._file.lines, [], 0
        while at <= len(lines):
            result += self._inserted.get(at, [])
            at, new = self._replaced.get(at, (at + 1, lines[at : at + 1]))
            result += new
        return "\n".join(result)

    def _merge(self, offered: list[Offered], inside: Located) -> None:
        """Merge statements into the file, or into the class that `inside` ends with."""
        placed: list[tuple[Offered, Located | None]] = []
        for block, part in offered:
            target = self._target(block, part, inside)
            is_filler = part.kind == "docstring" or block.squeezed(part.start, part.end) == "pass"
            is_filler |= not inside and self._is_demonstration(block, part, target)
            if part.kind == "import" and not inside:
                self._add_import(block, part)
            elif not (is_filler or (block.is_stub(part) and (target or not part.name))):
                placed.append(((block, part), target))
        latest = {part.name: part for (_, part), target in placed if not target}
        for index, ((block, part), target) in enumerate(placed):
            if target:
                self._replace(block, part, target)
            elif not part.name or latest[part.name] is part or part.start < part.header:
                after = next((found for _, found in placed[index:] if found), None)
                before = next((found for _, found in reversed(placed[:index]) if found), None)
                self._insert(block, part, inside, before, after)

    def _is_demonstration(self, block: Source, part: Part, target: Located | None) -> bool:
        """Models like to add a few lines that try the new function out."""
        text = block.squeezed(part.start, part.end)
        if part.kind != "other" or not text.startswith(("print(", "assert", "if__name__")):
            return False
        if not target:
            return True
        called = target[-1].words & names(self._file.parts)
        return bool(called) and called.isdisjoint(part.words) and "__main__" not in self._prose

    def _target(self, block: Source, part: Part, inside: Located) -> Located | None:
        file = self._file
        everything = list(walk(inside[-1].members if inside else file.parts, inside))
        if not part.name:
            line = block.signature(part)
            siblings = (f for f in everything if len(f) == len(inside) + 1 and not f[-1].name)
            return next((f for f in siblings if file.signature(f[-1]) == line), None)
        found = [located for located in everything if located[-1].name == part.name]
        direct = [f for f in found if not any(outer.name for outer in f[len(inside) : -1])]
        if inside or (part.kind != "function" and not _is_member(block, part)):
            found = direct
        elif _is_member(block, part):
            found = [f for f in found if f not in direct] or found
        elif self._python:
            found = direct or [f for f in found if not f[-1].takes_self]
        is_spare = part.kind == "function" and not inside and part.name not in self._used
        if is_spare and self._python and not found:  # so it is no new helper
            found = self._inner(part.name)
        decorators = block.decorators(part)
        tests: list[Callable[[Located], object]] = [
            lambda f: "overload" not in file.decorators(f[-1]),
            lambda f: file.decorators(f[-1]) == decorators,
            lambda f: len(f) > 1 and re.search(rf"\b{re.escape(qualified(f))}\b", self._prose),
            lambda f: file.signature(f[-1]) == block.signature(part),
            lambda f: len(f) > 1 and f[-2].name and re.search(rf"\b{f[-2].name}\b", self._prose),
            lambda f: f[-1].body in self._choose([f[-1].body]),
        ]
        for test in tests[1:] if "overload" in decorators else tests:
            found = [located for located in found if test(located)] or found
        if len(found) > 1:
            places = ", ".join(f"{qualified(f)} (line {f[-1].header + 1})" for f in found[:6])
            raise Refused(
                f"{file.name} defines `{part.name}` more than once: {places}. Put it inside "
                "the `class` or function that it belongs to, or send a SEARCH/REPLACE block."
            )
        is_new_accessor = bool(found) and re.search(r"\.(?:setter|deleter)", decorators)
        if is_new_accessor and file.decorators(found[0][-1]) != decorators:
            return None
        return found[0] if found else None

    def _inner(self, name: str) -> list[Located]:
        file = self._file
        functions = (located for located in walk(file.parts) if located[-1].kind == "function")
        return [
            (*located, inner)
            for located in functions
            for inner in inner_functions(located[-1], file.lines)
            if inner.name == name
        ]

    def _replace(self, block: Source, part: Part, target: Located) -> None:
        file, old = self._file, target[-1]
        indent = indent_of(file.lines[old.header])
        comment = block.first_comment(part)
        start = file.first_comment(old) if comment < part.start else old.start
        start = start or old.start  # comments at the very top are the file's, such as a licence
        new = block.moved(part, comment, indent)
        if part.kind == old.kind == "function" and self._keeps_docstring(block, part, old):
            given = part.docstring or range(part.body, part.body)
            depth = indent_of(next(s for s in new[part.body - comment :] if s.strip()))
            if depth == indent_of(file.lines[old.docstring.start]):
                kept = [file.lines[at] for at in old.docstring]
                new[given.start - comment : given.stop - comment] = kept
        decorators = file.lines[old.start : old.header]
        discussed = any(word in self._prose for word in re.findall(r"@[\w.]+", "".join(decorators)))
        if part.start == part.header and part.kind == old.kind and not discussed:
            new[part.start - comment : part.start - comment] = decorators
        if old.kind == part.kind == "class" and old.members and part.members:
            bare = re.fullmatch(r"class\w+:", block.squeezed(part.start, part.body))
            if not bare:
                self._replaced[start] = (old.body, new[: len(new) - (part.end - part.body)])
            self._merge([(block, member) for member in part.members], target)
        else:
            self._replaced[start] = (old.end, new)

    def _keeps_docstring(self, block: Source, part: Part, old: Part) -> bool:
        if not old.docstring or part.body >= part.end:
            return False
        given = block.squeezed(part.docstring.start, part.docstring.stop).rstrip("\"'")
        was = self._file.squeezed(old.docstring.start, old.docstring.stop)
        return GAP in given or (not self._shrinks and was.startswith(given))

    def _insert(
        self,
        block: Source,
        part: Part,
        inside: Located,
        before: Located | None,
        after: Located | None,
    ) -> None:
        """Put a new part above the replaced part that follows it, else below the one before."""
        file = self._file
        if inside:
            depth = len(inside)
        else:
            depth = len(after or before or ()) - 1 if _is_member(block, part) else 0
        if depth <= 0 and part.takes_self:
            raise Refused(f"Put the new method `{part.name}` under the line of its `class`.")
        siblings = inside[-1].members if inside else file.parts
        if neighbour := after or before:
            anchor, above = neighbour[max(depth, 0)], after is not None
        elif inside and part.kind == "value":
            anchor = next((p for p in siblings if p.kind in _DEFINITIONS), siblings[-1])
            above = anchor.kind in _DEFINITIONS
        else:
            anchor = siblings[-1]
            above = not inside and anchor.kind == "other"  # such as the script's last line
        indent = indent_of(file.lines[anchor.header])
        new = block.moved(part, block.first_comment(part), indent)
        gap = ["", ""] if self._python and not indent else [""]
        if above:
            self._inserted[file.first_comment(anchor) or anchor.start] += [*new, *gap]
        else:
            self._inserted[anchor.end] += [*gap, *new]

    def _add_import(self, block: Source, part: Part) -> None:
        file, lines = self._file, block.moved(part, part.start, "")
        present = [p for p in file.parts if p.kind == "import"]
        if block.squeezed(part.start, part.end) in {file.squeezed(p.start, p.end) for p in present}:
            return
        if self._python and part.imports[0].name:
            known = {item for p in present for item in p.imports}
            new = [item for item in part.imports if item not in known]
            listed = [i.name if i.name == i.alias else f"{i.name} as {i.alias}" for i in new]
            if len(new) < len(part.imports):
                lines = [f"from {new[0].module} import {', '.join(listed)}"] if new else []
        if lines and lines[0].startswith("from __future__"):
            first = next(p for p in file.parts if p.kind != "docstring")
            self._inserted[first.start][:0] = lines
        elif "\n".join(lines) not in self._imports:
            self._imports += ["\n".join(lines)] if lines else []

    def _insert_imports(self) -> None:
        if not self._imports:
            return
        parts = self._file.parts
        first = next((p for p in parts if p.kind in _DEFINITIONS), parts[-1])
        above = [p for p in parts if p.kind == "import" and p.start < first.start]
        if above:
            self._inserted[above[-1].end][:0] = self._imports
        elif parts[0].kind == "docstring":
            self._inserted[parts[0].end][:0] = ["", *self._imports]
        else:
            at = self._file.first_comment(parts[0]) or parts[0].start
            self._inserted[at][:0] = [*self._imports, *(["", ""] if self._python else [""])]


def _is_member(block: Source, part: Part) -> bool:
    """Whether a block's top-level statement is written as a member of some class."""
    return part.takes_self or bool(indent_of(block.lines[part.header]))
