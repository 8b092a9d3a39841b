"""A distillation workspace: source map, topic map, units, routing log, topics and notes."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath

from heldapart.harnesses.audit.coverage import invocations
from heldapart.harnesses.audit.coverage.evidence import (
    Block,
    Derived,
    Evidence,
    Handoff,
    Route,
    Unit,
    language_of,
)
from heldapart.harnesses.audit.coverage.plain import cut, text_files
from heldapart.harnesses.audit.coverage.records import Ids, Record, records, rows
from heldapart.harnesses.audit.meta.markdown import (
    fields_of,
    front_matter,
    key_of,
    names_in,
    outline,
    read_document,
)
from heldapart.harnesses.audit.reading.documents import Document
from heldapart.kit import BadInput

SOURCE_MAP, TOPIC_MAP, ROUTING = "00-source-map.md", "01-topic-map.md", "02-material-routing-log.md"
LOW = 0.6

_UNITS = r"(?:\d+-)?material-unit"
_TOPICS = r"(?:\d+-)?(?:topics|topic-docs|topic-documents)/(?!readme\.|index\.)"
_DOWNSTREAM = r"(?:\d+-)?downstream"
_NOTES = r"run-notes|review-notes|gate-?\d"
_KNOWN = rf"^(?:\d\d-|invocations/|{_UNITS}|{_TOPICS}|{_DOWNSTREAM}|{_NOTES})"
_LAYER = re.compile(
    r"source (?:material|layer|text)|original text|verbatim|源材料|原始材料|原文|素材", re.I
)
_LEFT_OUT = re.compile(r"exclu|discard|dropped|omit|out of scope|排除|丢弃|舍弃", re.IGNORECASE)
_SURE = re.compile(r"high|medium|certain|confirmed|高|中", re.IGNORECASE)
_WRITING = re.compile(
    r"writ|essay|article|blog|\bposts?\b|draft|newsletter|写作|文章", re.IGNORECASE
)
_READY = re.compile(r"ready|approved|yes|true|就绪|已就绪|可执行|是", re.IGNORECASE)
_ACCEPTED = re.compile(r"(?:accept(?:ed)?\b|已?接受)[:：]?([^:：]*)", re.IGNORECASE)
_NOT_YET = re.compile(r"\b(?:not|un\w+|pending|awaiting|to be)\b|未|待", re.IGNORECASE)


def read_workspace(root: Path) -> Evidence:
    files = {
        (name := path.relative_to(root).as_posix()): read_document(path, name)
        for path in text_files(root)
        if re.search(_KNOWN, path.relative_to(root).as_posix().lower().replace("_", "-"))
    }

    def matching(pattern: str) -> list[Document]:
        return [d for name, d in files.items() if re.match(pattern, key_of(name).replace("_", "-"))]

    source_map = next(iter(matching(SOURCE_MAP)), Document("", SOURCE_MAP, b""))
    front_matter(source_map)  # raises if it is malformed: it says what is required
    header, notes = fields_of(source_map), matching(_NOTES)
    evidence = Evidence(is_workspace=True, files=list(files))
    _read_blocks(evidence, root, source_map)
    stated = str(header.get("source_primary_language") or "")
    evidence.language = language_of((block.text for block in evidence.blocks), stated)
    evidence.derived = [_topic(document) for document in matching(_TOPICS)]

    block_ids = ids_of(evidence.blocks)
    for record in (record for document in matching(_UNITS) for record in records(document)):
        named = record.fields.get("blocks") or record.everything
        blocks = [*block_ids.cited(named), *block_ids.unknown(named)]
        quote, kind = record.fields.get("text", ""), record.fields.get("kind", "")
        evidence.units.append(Unit(record.id, record.path, record.line, blocks, quote, kind))
    unit_ids = ids_of(evidence.units)
    for record in (record for document in matching(ROUTING) for record in records(document)):
        named = record.fields.get("id") or record.id
        for name in unit_ids.cited(named) or block_ids.cited(named) or [record.id]:
            evidence.routes.append(_route(name, record, evidence.derived))
    if downstream := matching(_DOWNSTREAM):
        evidence.handoffs = [h for d in downstream for h in _handoffs(d, evidence.derived)]

    topic_map = [d for d in matching(TOPIC_MAP) if outline(d).passages]
    needed = {TOPIC_MAP: topic_map, ROUTING: evidence.routes, "topics/": evidence.derived}
    evidence.missing += [name for name, found in needed.items() if not found]
    noted = [line for d in notes for p in outline(d).passages for line in p.text.split("\n")]
    for found in filter(None, map(_ACCEPTED.match, noted)):
        evidence.accepted |= {name.lower() for name in names_in(found[1])}
    evidence.unconfirmed = [f"Gate {n}" for n in (3, 6) if not _is_confirmed(n, noted, topic_map)]
    formal = [*topic_map, *matching(f"{_UNITS}|{_TOPICS}|{_DOWNSTREAM}|{ROUTING}")]
    source = [block.text for block in evidence.blocks]
    evidence.invocations = invocations.from_files(matching("invocations/"), header, formal, source)
    return evidence


def ids_of(things: Sequence[Block | Unit]) -> Ids:
    return Ids(Record(thing.id, thing.path, thing.line) for thing in things)


def _read_blocks(evidence: Evidence, root: Path, source_map: Document) -> None:
    header, lines = fields_of(source_map), []
    if named := header.get("source") or header.get("source_path") or header.get("original"):
        path = root / str(named).replace("\\", "/")
        if path.is_file():
            original = read_document(path, str(named))
            evidence.original, lines = cut([original]), original.text.split("\n")
        else:
            evidence.missing.append(str(named))
    for record in records(source_map):
        text = record.fields.get("text") or "\n".join(record.body)
        span = [int(n) for n in re.findall(r"\d{1,9}", record.fields.get("lines", ""))]
        if span and lines:
            if not 1 <= span[0] <= span[-1] <= len(lines):
                place = f"{source_map.path}, line {record.line}"
                raise BadInput(f"{place}: {named} has no lines {span[0]} to {span[-1]}.")
            part = Document("", "part.md", "\n".join(["", *lines[span[0] - 1 : span[-1]]]).encode())
            text = "\n".join(block.text for block in cut([part])) or part.text
        evidence.blocks.append(Block(record.id, record.path, record.line, text))
    evidence.missing += [] if evidence.blocks else [SOURCE_MAP]


def _topic(document: Document) -> Derived:
    passages, path = outline(document).passages, PurePosixPath(document.path)
    layer = [p for p in passages if p.kind != "heading" and _LAYER.search("\n".join(p.headings))]
    return Derived(path.stem, document.path, passages, layer)


def _topics(text: str, derived: Sequence[Derived]) -> list[str]:
    """Topics by file name, path, leading id or title. An unknown one stays as it was written."""
    known = {}
    for topic in derived:
        title = next((p.text for p in topic.passages if p.kind == "heading"), topic.name)
        for name in (key_of(topic.name).partition("_")[0], title, topic.path, topic.name):
            known[key_of(name).removesuffix(".md")] = topic.name
    names = [text] if key_of(text) in known else names_in(text)
    return [known.get(key_of(n).removesuffix(".md"), n) for n in names if re.search(r"\w", n)]


def _route(name: str, record: Record, derived: Sequence[Derived]) -> Route:
    topic = record.fields.get("topic") or "".join(record.body).lstrip("→> ")
    topics, known = _topics(topic, derived), {one.name for one in derived}
    status = f"{record.fields.get('status', '')} {'' if known & {*topics} else topic}"
    if _LEFT_OUT.search(status):
        return Route(name, record.path, record.line, [], False, record.fields.get("note") or status)
    stated = record.fields.get("confidence", "").strip()
    if number := re.fullmatch(r"(\d*[.,]?\d+) ?%?", stated):
        share = float(number[1].replace(",", "."))
        is_doubtful = (share / 100 if share > 1 or "%" in stated else share) < LOW
    else:
        is_doubtful = bool(stated) and (not _SURE.match(stated) or "low" in stated.lower())
    return Route(name, record.path, record.line, topics, is_doubtful, "")


def _handoffs(document: Document, derived: Sequence[Derived]) -> Iterator[Handoff]:
    """The rows of a routing table, or a task packet's front matter."""
    header = fields_of(document)
    if named := names_in(header.get("topics") or header.get("topic")):
        fields = {"topic": ", ".join(named), "route": str(header.get("route") or document.name)}
        state = str(header.get("status") or header.get("ready") or "")
        found = [Record("", document.path, 1, fields | {"status": state})]
    else:
        found = [row for row in rows(document) if row.fields.keys() & {"topic", "route"}]
    for row in found:
        topic, route, kind = (row.fields.get(key, "") for key in ("topic", "route", "kind"))
        is_writing = all(map(_WRITING.search, names_in(kind or route)))
        is_ready = bool(_READY.match(row.fields.get("status", "")))
        name = f"{topic} → {route or kind}"
        yield Handoff(name, row.path, row.line, _topics(topic, derived), is_writing, is_ready)


def _is_confirmed(gate: int, noted: Sequence[str], topic_map: Sequence[Document]) -> bool:
    stated = [f"gate 3 {fields_of(document).get('status')}" for document in topic_map]
    wanted = re.compile(rf"gate[ -]?{gate}(?!\d).*(?:confirmed|approved|passed|确认|通过)", re.I)
    return any(wanted.search(line) and not _NOT_YET.search(line) for line in (*noted, *stated))
