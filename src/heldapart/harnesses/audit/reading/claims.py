"""Where a document says what a claim id means (a definition), and where it only cites one."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from heldapart.harnesses.audit.manifest import Claims
from heldapart.harnesses.audit.reading import phrases
from heldapart.harnesses.audit.reading.documents import Document, cells, excerpt
from heldapart.harnesses.audit.reading.ids import (
    RANGE,
    Numbered,
    band,
    id_pattern,
    numbered,
    spelled,
)
from heldapart.harnesses.audit.reading.likeness import wording
from heldapart.harnesses.audit.reading.markdown import unmarked

_WINDOW = 1200
_SIGNPOST = 600
"""The most characters in a page that only says where its text has gone."""


@dataclass(frozen=True, slots=True)
class Definition:
    id: str
    title: str
    detail: str
    """What follows the title and spells it out."""
    document: Document
    line: int
    evidence: str
    confidence: str = ""
    file: Numbered | None = None
    """Set if the whole file defines it, by its name."""

    @property
    def claim(self) -> str:
        """The title, with the detail if the title is only a name."""
        if not self.detail or len(self.title.split()) > 2:
            return self.title
        return self.detail if self.detail.startswith(self.title) else f"{self.title}: {self.detail}"


@dataclass
class Reading:
    definitions: list[Definition] = field(default_factory=list)
    citations: dict[str, tuple[int, str]] = field(default_factory=dict)
    """For each id, the number and text of the first line that names it."""
    in_ranges: set[str] = field(default_factory=set)
    """The ids that it cites as part of a range."""
    bands: list[Definition] = field(default_factory=list)
    """Titles that it gives to a whole range. The id of each is written as `C18-C37`."""


def read_claims(document: Document, claims: Claims, namespace: str = "") -> Reading:
    return document.once((claims, namespace), lambda: _Reader(document, claims, namespace).read())


class _Reader:
    def __init__(self, document: Document, claims: Claims, namespace: str) -> None:
        self.document, self.claims, self.namespace = document, claims, namespace
        self.id = id_pattern(claims.pattern)
        self.noun = re.compile(rf"\b{re.escape(claims.noun)}s?\b:?\s*", re.IGNORECASE)
        self.reading = Reading()
        self.lines: list[str] = []
        self.not_ours: set[str] = set()
        """Ids that number the steps of a plan here, or that link to another site."""

    def read(self) -> Reading:
        if phrases.TEMPLATE.search(self.document.name):
            return self.reading
        if self.document.is_markdown:
            self._file()
        hits = list(self.document.lines_with(self.id))
        if not hits:
            return self.reading
        self.lines = self.document.prose.split("\n")
        if not self.document.is_markdown:
            self._data(hits)
            return self.reading
        for number, line in hits:
            for phrase in self.claims.ignore:
                line = line.replace(phrase, " " * len(phrase))
            for name, title, detail in self._bindings(number, line[:_WINDOW]):
                if self._is_task(name, title, line):
                    self.not_ours.add(self._full(name))
                elif not phrases.ABOUT_NUMBERING.search(line):
                    self._define(name, title, detail, number, line)
            self._band(number, line[:_WINDOW])
            self._cite(number, line)
        for name in self.not_ours - {definition.id for definition in self.reading.definitions}:
            self.reading.citations.pop(name, None)
        return self.reading

    def _file(self) -> None:
        """The title is the first heading, unless that is one that every such file has."""
        document = self.document
        line, _, heading, _ = next(iter(document.layout.headings), (1, 0, "", ()))
        file = numbered(f"{document.target}/{document.path}", heading, self.claims.pattern)
        if not file:
            return
        title, slug = phrases.NUMBER.sub("", unmarked(heading)), re.sub(r"[-_]+", " ", file.slug)
        if slug and not wording(slug).words & wording(title).words:
            title = slug
        folder = file.series.rpartition("/")[0].replace("_", "-")
        is_formal = bool(phrases.RECORD_FORM.search(document.text))
        is_named_so = phrases.RECORD_NAME.match(document.path.rpartition("/")[2])
        is_record = phrases.RECORDS_FOLDER.search(folder) or (
            (is_formal or is_named_so) and not phrases.WORK_FOLDER.search(folder)
        )
        is_signpost = len(document.text) < _SIGNPOST and phrases.MOVED.search(document.text)
        # With no slug it has no subject of its own, and so clashes with nothing.
        own = file.slug if is_record and not is_signpost else ""
        file = file._replace(slug=own, is_formal=is_formal)
        evidence = excerpt(self.document.text.split("\n")[line - 1])
        self.reading.definitions.append(
            Definition(
                self._full(file.id), title[:300], "", self.document, line, evidence, "", file
            )
        )

    def _band(self, number: int, line: str) -> None:
        """A row, heading or item that starts with a range, and then says what the range holds."""
        if not self.id.match(line.lstrip("|#>*-+` ")):
            return
        first, *others = [unmarked(cell) for cell in cells(line.lstrip("#>-+ ").removeprefix("* "))]
        start = self.id.match(first)
        if not start or not (ids := self._range(first, start)):
            return
        rest = re.sub(r"^\S*\d", "", RANGE.sub("", first[start.end() :], 1), count=1)
        if others and not rest.strip():
            column = self._claim_column(number)
            title = others[column - 1] if 0 < column <= len(others) else ""
        else:
            title = self._after_id(rest, loose=True) or ""
        if re.search(r"[^\W\d]", self.id.sub("", title)):
            name = f"{ids[0]}-{ids[-1]}"
            self.reading.bands.append(
                Definition(name, title.strip()[:300], "", self.document, number, excerpt(line))
            )

    def _range(self, line: str, start: re.Match[str]) -> list[str]:
        """The ids of a range that starts with this one, such as `C18-C37` or `C18-37`."""
        if not (joint := RANGE.match(line, start.end())):
            return []
        end = self.id.match(line, joint.end())
        if not end and joint[0] in "-–":
            end = phrases.BARE_END.match(line, joint.end())
        return [*map(self._full, band(spelled(start[0]), spelled(end[0])))] if end else []

    def _bindings(self, number: int, line: str) -> Iterator[tuple[str, str, str]]:
        """The id, title and detail of what a line seems to define."""
        if line.lstrip().startswith("|"):
            yield from self._row(number, line)
        elif (heading := self.document.layout.heading_over(number)).line == number:
            yield from self._heading(number, unmarked(heading.text))
        else:
            rest = line[phrases.BULLET.match(line).end() :]  # type: ignore[union-attr]
            pieces = re.split(rf"\s·\s(?=\**(?:{self.claims.pattern}))", rest)
            for piece in filter(None, pieces):
                is_listed = len(pieces) > 1 or (rest != line and phrases.PERCENT.search(piece))
                yield from self._item(piece, bool(is_listed))

    def _row(self, number: int, line: str) -> Iterator[tuple[str, str, str]]:
        row = [unmarked(cell) for cell in cells(line)]
        column = self._claim_column(number)
        if found := self.id.match(row[0]):
            rest = row[0][found.end() :]
            if not rest.strip() and 0 < column < len(row):
                yield found[0], row[column], ""
            elif (title := self._after_id(rest, loose=True)) is not None:
                yield found[0], title, ""

    def _claim_column(self, number: int) -> int:
        """By the table's header; 0 if the table is about claims but does not state them."""
        top = self.document.layout.headers.get(number)
        header = cells(self.lines[top - 1]) if top else []
        named = (n for n, cell in enumerate(header) if n and phrases.CLAIM_COLUMN.search(cell))
        is_aspect = len(header) > 1 and phrases.ASPECT.match(unmarked(header[1]))
        return next(named, 0 if is_aspect else 1)

    def _heading(self, number: int, text: str) -> Iterator[tuple[str, str, str]]:
        found = list(self.id.finditer(text))
        if len(found) != 1:
            return
        before, after = text[: found[0].start()], text[found[0].end() :]
        below = next((line for line in self.lines[number : number + 4] if line.strip()), "")
        below = "" if re.match(r"\s*[#|]", below) else unmarked(below[:_WINDOW]).lstrip("> ")
        below = "" if phrases.ASPECT.match(below.partition(":")[0]) else below
        if before.endswith("(") and re.match(r"[),]", after):
            title: str | None = self.noun.sub("", before[:-1]).lstrip("0123456789. ")
        elif not re.search(r"[^\W\d]", self.noun.sub("", before)):
            title = self._after_id(after, loose=True) if after.strip(" :") else ""
        else:
            return
        if title is not None:
            yield (found[0][0], title, below) if title.strip() else (found[0][0], below, "")

    def _item(self, piece: str, is_listed: bool) -> Iterator[tuple[str, str, str]]:
        if not (self.id.match(piece.lstrip("*_`[ ")) or self.noun.search(piece)):
            return
        text = unmarked(piece)
        for found in self.id.finditer(text):
            before, after = text[: found.start()], text[found.end() :]
            is_named = any(m.end() == len(before) for m in self.noun.finditer(before))
            if before and not (is_named and re.match(r"\s*(?:[:—–]|states|says)", after)):
                continue
            bold = re.match(r"\*\*(.+?)\*\*(.*)", piece)
            label = unmarked(bold[1])[found.end() :] if bold else ""
            if bold and len(self.noun.sub("", label).strip(" :.—–-")) > 1 and "(" not in label[:2]:
                title, detail = self._after_id(label, loose=True), unmarked(bold[2])
                if detail.endswith("?") and not phrases.SEPARATOR.match(label):
                    return  # "**C8 Calibration:** How do we measure it?" asks about the claim
            else:
                title, detail = self._after_id(after, loose=is_listed or bool(bold)), ""
            if title is not None:
                yield found[0], title, detail
            return

    def _after_id(self, rest: str, loose: bool) -> str | None:
        """The claim after an id. If `loose`, a capital letter will do for a separator."""
        if (joined := RANGE.match(rest)) and re.match(r"\d|[A-Z-]+\d", rest[joined.end() :]):
            return None
        if (noun := self.noun.match(rest.lstrip())) and noun[0].rstrip().endswith(":"):
            return rest.lstrip()[noun.end() :]
        if mark := phrases.SEPARATOR.match(rest) or re.match(
            r" (?:states|says)(?: that|:)? ", rest
        ):
            return rest[mark.end() :]
        is_title = loose and re.match(r" +[^\Wa-z]", rest) and not phrases.OTHER_THING.match(rest)
        return (
            rest if is_title and not phrases.ASPECT.match(rest.strip().partition(":")[0]) else None
        )

    def _is_task(self, name: str, title: str, line: str) -> bool:
        """An id of one letter may as well number a step of a plan."""
        if not re.fullmatch(r"[A-Z]\d+", name) or self.noun.search(line):
            return False
        is_outline = self.document.once(("outline", name[0]), lambda: self._has_outline(name[0]))
        return bool(phrases.TASK.match(title.strip()) or (is_outline and "|" not in line))

    def _has_outline(self, letter: str) -> bool:
        opening = rf"[#*\s-]*[#*]\s*(?:{letter}0|{chr(ord(letter) - 1)}1)\b"
        return any(
            re.match(opening, line[:40]) for line in self.lines if line[:1] in ("#", "*", "-")
        )

    def _data(self, hits: list[tuple[int, str]]) -> None:
        """JSON and TypeScript: an id as a key with a name below it, or at the start of a label."""
        text = r"""(?:"((?:[^"\\\n]|\\.){1,400})"|'([^'\n]{1,400})')"""
        name_key = re.compile(rf"""\b(?:name|title|claim|statement)["']?\s*:\s*{text}""")
        label = re.compile(r"""\b(?:label|title|name)["']?\s*:\s*["'`]$""")
        id_key = re.compile(r"""\bid["']?\s*:\s*["']$""")
        for number, line in hits:
            for found in self.id.finditer(line):
                before = line[max(0, found.start() - 20) : found.start()]
                after = line[found.end() : found.end() + _WINDOW]
                title = None
                if label.search(before):
                    title = self._after_id(re.split(r"""["`]|',""", after)[0], loose=False)
                elif re.match(r"""["']?\s*:\s*\{""", after) or id_key.search(before):
                    block = " ".join(
                        [after, *(t[:_WINDOW] for t in self.lines[number : number + 6])]
                    )
                    named = name_key.search(block.partition("}")[0])
                    title = named and (named[1] or named[2])
                if title:
                    self._define(found[0], title, "", number, excerpt(line, found.start()))

    def _define(self, name: str, title: str, detail: str, number: int, line: str) -> None:
        title = phrases.ASIDE.sub("", title).strip(" :.·—–-")
        if not re.search(r"[^\W\d]", self.id.sub("", title)) or phrases.VERDICT.match(title):
            return
        if not detail and (parts := re.fullmatch(r"(.{8,}?)(?:[.:]| [—–]) (.+)", title)):
            title, detail = parts.groups()
        name, evidence = self._full(name), excerpt(line)
        confidence = stated[0] if (stated := phrases.PERCENT.search(line[:_WINDOW])) else ""
        self.reading.definitions.append(
            Definition(name, title[:300], detail[:400], self.document, number, evidence, confidence)
        )
        self.reading.citations.setdefault(name, (number, evidence))

    def _cite(self, number: int, line: str) -> None:
        for found in self.id.finditer(line):
            before = line[max(0, found.start() - 45) : found.start()]
            if phrases.OTHER_THING.match(line, found.end()) or phrases.NOT_A_CITATION.search(
                before
            ):
                continue
            if phrases.LINKS_AWAY.match(line, found.end()):
                self.not_ours.add(self._full(found[0]))
            if phrases.INSIDE_A_NAME.search(before):
                continue
            names = self._range(line, found)
            self.reading.in_ranges.update(names)
            for name in names or [self._full(found[0])]:
                if name not in self.reading.citations:
                    self.reading.citations[name] = (number, excerpt(line, found.start()))

    def _full(self, name: str) -> str:
        name = spelled(name)
        is_bare = self.namespace and not name.startswith(f"{self.namespace}-")
        return f"{self.namespace}-{name}" if is_bare else name
