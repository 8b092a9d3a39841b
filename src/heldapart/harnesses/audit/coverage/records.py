"""Records as people write them: table rows, headings or list items that start with an id."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from heldapart.harnesses.audit.meta.markdown import Passage, outline
from heldapart.harnesses.audit.reading.documents import Document
from heldapart.kit import BadInput

_ID = r"(?<![A-Za-z0-9])([A-Za-z]{1,8})[-_]?(\d{1,6})(?![A-Za-z0-9])"
_LEADING = re.compile(
    rf"(?:(?:source |material )?(?:block|unit) +|源块\s*|[\[(（【])?({_ID})", re.I
)
_CITED = re.compile(rf"{_ID}(?: ?(?:[-–~至]|\.\.) ?\1[-_]?(\d{{1,6}})(?!\d))?", re.IGNORECASE)
_FIELD = re.compile(r"([^\W\d][\w -]{0,30}?) ?[:：]\s*(.*)", re.DOTALL)
_COLUMNS = {
    "summary": "summary|gist|description|title|摘要|概要|标题",
    "lines": "lines?|line range|range|行号?",
    "id": "id|(?:source |material )?(?:block|unit)(?: id)?|编号",
    "blocks": r"source blocks?(?: ids?)?|blocks(?: ids?)?|block ids|来源.*|源块.*",
    "text": "(?:source |original |raw )?(?:text|quote|quotation|excerpt|content)|verbatim"
    "|原文|引文|内容",
    "kind": "(?:material |unit |task )?(?:type|kind)|类型",
    "topic": r"(?:primary |secondary |target )?topics?(?: id| docs?)?|routed to|destination"
    "|.{0,2}主题",
    "confidence": "(?:routing )?confidence|置信度",
    "status": "status|readiness|ready|状态|就绪",
    "route": "(?:downstream )?(?:routes?|tasks?)|下游.*|路由|任务",
    "note": "reason|notes?|speaker|原因|备注|发言人",
}


@dataclass
class Record:
    id: str
    path: str
    line: int
    fields: dict[str, str] = field(default_factory=dict)
    body: list[str] = field(default_factory=list)
    """Its text outside any field."""

    @property
    def everything(self) -> str:
        return "\n".join([*self.fields.values(), *self.body])

    def add(self, name: str, value: str) -> None:
        self.fields[name] = "; ".join(filter(None, [self.fields.get(name), value]))


class Ids:
    """The ids of one kind, however a citation spells them: B-7, b007, B005-B009."""

    def __init__(self, records: Iterable[Record]) -> None:
        self._known: dict[tuple[str, int], str] = {}
        for record in records:
            if (key := _key(record.id)) in self._known:
                place = f"{record.path}, line {record.line}"
                raise BadInput(f"{place}: {record.id} is given twice.", "Keep one, or renumber it.")
            self._known[key] = record.id
        self._families = {family for family, _ in self._known}

    def cited(self, text: str) -> list[str]:
        named = (self._known.get(key) for key, _ in self._keys(text))
        return list(dict.fromkeys(filter(None, named)))

    def unknown(self, text: str) -> list[str]:
        return [written for key, written in self._keys(text) if written and key not in self._known]

    def removed(self, text: str) -> str:
        return _CITED.sub(lambda m: " " if _key(m[0]) in self._known else m[0], text)

    def _keys(self, text: str) -> Iterator[tuple[tuple[str, int], str]]:
        for found in _CITED.finditer(text):
            family, first = found[1].upper(), int(found[2])
            if family in self._families:
                last = max(first, int(found[3] or 0))
                between = range(first + 1, min(last, first + len(self._known)))
                yield from (((family, n), found[0]) for n in dict.fromkeys((first, last)))
                yield from (((family, n), "") for n in between)


def column(name: str) -> str:
    """What a column or a field means; empty if it is none of ours."""
    name = re.sub(r"[\s_-]+", " ", name.strip().lower())
    return next((key for key, names in _COLUMNS.items() if re.fullmatch(names, name)), "")


def records(document: Document) -> list[Record]:
    """Under a heading that is an id, all that follows belongs to that record."""
    found: list[Record] = []
    opened: tuple[str, ...] = ()
    listed: Record | None = None
    for passage in outline(document).passages:
        is_inside = bool(opened) and passage.headings[: len(opened)] == opened
        start = None if is_inside and passage.kind != "heading" else _start(passage, document)
        if start:
            found.append(start)
            opened = passage.headings if passage.kind == "heading" else ()
            listed = start if passage.kind in ("item", "paragraph") else None
        elif is_inside or (listed and (passage.quoted or _is_field(passage.text))):
            _take(found[-1], passage)
        else:
            listed = None
    return found


def rows(document: Document) -> list[Record]:
    """Every row of its tables, with or without an id."""
    return [_row("", p, document) for p in outline(document).passages if p.kind == "row"]


def _start(passage: Passage, document: Document) -> Record | None:
    if passage.kind == "row":
        leading = next(filter(None, (_LEADING.match(cell) for _, cell in passage.cells[:2])), None)
        return leading and _row(leading[1], passage, document)
    if passage.kind == "code" or not (leading := _LEADING.match(passage.text)):
        return None
    record = Record(leading[1], document.path, passage.line)
    if rest := passage.text[leading.end() :].lstrip(" \n:：.-–—])）】"):
        if passage.kind == "heading":
            record.add("summary", rest)
        else:
            record.body.append(rest)
    return record


def _row(id: str, passage: Passage, document: Document) -> Record:
    record = Record(id, document.path, passage.line)
    for name, cell in passage.cells:
        record.add(column(name) or "note", cell)
    return record


def _is_field(text: str) -> bool:
    return bool((found := _FIELD.match(text)) and column(found[1]))


def _take(record: Record, passage: Passage) -> None:
    lines = [passage.text] if passage.quoted or passage.kind == "code" else passage.text.split("\n")
    name = ""
    for line in lines:
        if not passage.quoted and (found := _FIELD.match(line)) and column(found[1]):
            record.add(name := column(found[1]), found[2])
        elif name:
            record.fields[name] += f"\n{line}"
        else:
            record.body.append(line)


def _key(id: str) -> tuple[str, int]:
    found = _CITED.match(id)
    return (found[1].upper(), int(found[2])) if found else (id, 0)
