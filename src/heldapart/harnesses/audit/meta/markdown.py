"""A Markdown document's structure: front matter, passages, links and anchors."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal
from urllib.parse import unquote

from markdown_it.token import Token

from heldapart.harnesses.audit.reading.documents import Document, uncommented
from heldapart.harnesses.audit.reading.markdown import DEEPEST, PARSER, visible
from heldapart.kit import MB, BadInput, YamlFile, read_bytes

MAX_DOCUMENT = 2 * MB
WORD_START = r"(?<![^\W\u3040-\u9fff])"
"""Chinese and Japanese put no space before a word or a path."""
WIDE_MARKS = "，。；：！？、（）「」“”"

Kind = Literal["heading", "paragraph", "item", "row", "code"]

_HIDDEN = re.compile(r"<!--.*?(?:-->|\Z)|<[^<>]*>", re.DOTALL)
_NAMED = re.compile(r"""\b(?:id|name)=["']([^"'<>]{1,200})["']""")
_SOURCE = re.compile(r"""<(?:a|img)\s[^<>]{0,500}?\b(?:href|src)=["']([^"'<>]{1,500})["']""")
_SCHEME = re.compile(r"[A-Za-z][A-Za-z0-9+.-]+:|//")
_MOST_UNCLOSED = 5000  # the parser looks ahead from each open bracket


@dataclass(frozen=True, slots=True)
class Passage:
    """A run of text as a reader sees it, without its marks."""

    kind: Kind
    line: int
    last: int
    text: str
    headings: tuple[str, ...]
    """Those that it stands under, outermost first. A heading stands under itself."""
    quoted: bool = False
    cells: tuple[tuple[str, str], ...] = ()
    """Of a table's row: each column's name, in lower case, and its text."""


@dataclass
class Outline:
    passages: list[Passage] = field(default_factory=list)
    links: list[tuple[int, str]] = field(default_factory=list)
    spans: list[tuple[int, str]] = field(default_factory=list)
    """Code spans."""
    labels: list[tuple[int, str]] = field(default_factory=list)
    """Link definitions that nothing uses."""
    anchors: set[str] = field(default_factory=set)


def read_document(path: Path, name: str) -> Document:
    document = as_document(name, read_bytes(path, MAX_DOCUMENT))
    if not document.encoding.startswith("utf-"):
        raise BadInput(f"{path} is not UTF-8, so its words could be misread.", "Save it as UTF-8.")
    return document


def as_document(name: str, data: bytes) -> Document:
    if len(data) > MAX_DOCUMENT:
        raise BadInput(f"{name} is larger than the limit of {MAX_DOCUMENT // MB} MB.")
    try:
        return Document("", name, data)
    except ValueError:
        raise BadInput(f"{name} is not a text file.", "Save it as Markdown, in UTF-8.") from None


def front_matter(document: Document) -> YamlFile:
    """With the document's own line numbers. Raises BadInput if it is not YAML."""
    return document.once(
        "front matter", lambda: YamlFile.parse(f"\n{document.front_matter}", document.path)
    )


def fields_of(document: Document) -> dict[str, Any]:
    """The front matter under keys such as `allowed_tools`; empty if it cannot be read."""
    try:
        data = front_matter(document).data
    except BadInput:
        return {}
    return {key_of(k): v for k, v in data.items()} if isinstance(data, dict) else {}


def key_of(name: object) -> str:
    return re.sub(r"[\s_-]+", "_", str(name).strip().lower())


def names_in(value: Any) -> list[str]:
    """A list of names, or one line of them with commas between."""
    if isinstance(value, str):
        value = re.split(r"[,;，、]", value)
    items = value if isinstance(value, list) else []
    return [item.strip() for item in items if isinstance(item, str) and item.strip()]


def is_web(address: str) -> bool:
    return bool(_SCHEME.match(address))


def outline(document: Document) -> Outline:
    return document.once("outline", lambda: _outline(document))


def _outline(document: Document) -> Outline:
    text = document.body
    if "[" * DEEPEST in text or text.count("[") - text.count("]") > _MOST_UNCLOSED:
        raise BadInput(f"{document.path}: brackets are nested past the limit of {DEEPEST} levels.")
    state: dict[str, Any] = {}
    tokens = PARSER.parse(text, state)
    if deep := next((token for token in tokens if token.level >= DEEPEST - 1), None):
        line = (deep.map or [0])[0] + 1
        raise BadInput(f"{document.path}, line {line}: nested past the limit of {DEEPEST} levels.")
    found, used = Outline(list(_passages(tokens))), set()
    line = 1
    for token in tokens:
        line = token.map[0] + 1 if token.map else line
        at = line
        found.links += _html_links(token, line)
        for child in token.children or ():
            at += child.type in ("softbreak", "hardbreak")
            found.links += _html_links(child, at)
            if child.type in ("link_open", "image"):
                found.links.append(
                    (at, unquote(str(child.attrGet("href") or child.attrGet("src"))))
                )
                used.add(child.meta.get("label"))
            elif child.type == "code_inline":
                found.spans.append((at, child.content))
    definitions = state.get("references", {}).items()
    found.labels = [(d["map"][0] + 1, name.lower()) for name, d in definitions if name not in used]
    found.anchors = {*_anchors(found.passages), *(name.lower() for name in _NAMED.findall(text))}
    return found


def _html_links(token: Token, line: int) -> list[tuple[int, str]]:
    html = uncommented(token.content) if token.type.startswith("html_") else ""
    return [(line + html.count("\n", 0, m.start()), unquote(m[1])) for m in _SOURCE.finditer(html)]


def _passages(tokens: Sequence[Token]) -> Iterator[Passage]:
    headings: dict[int, str] = {}
    opened: Counter[str] = Counter()
    columns: list[str] = []
    row: list[str] = []
    span = [0, 1]
    for n, token in enumerate(tokens):
        opened[token.tag] += token.nesting
        span = token.map or span
        kind: Kind = "item" if opened["li"] else "paragraph"
        text, cells = "", ()  # type: tuple[str, tuple[tuple[str, str], ...]]
        if token.type == "inline" and opened["tr"]:
            row.append(visible(token))
        elif token.type == "tr_close":
            if opened["thead"]:
                columns = [cell.lower() for cell in row]
            else:
                kind, text = "row", " | ".join(filter(None, row))
                cells = tuple(zip(columns, row, strict=False))
            row = []
        elif token.type == "inline":
            text = visible(token)
            if tokens[n - 1].type == "heading_open":
                kind, level = "heading", int(tokens[n - 1].tag[1])
                headings = {**{k: v for k, v in headings.items() if k < level}, level: text}
        elif token.type in ("fence", "code_block"):
            kind, text = "code", token.content
        elif token.type == "html_block":
            text = _HIDDEN.sub(" ", token.content)
        if text.strip():
            under, quoted = tuple(headings.values()), bool(opened["blockquote"])
            yield Passage(kind, span[0] + 1, span[1], text.strip(), under, quoted, cells)


def _anchors(passages: Sequence[Passage]) -> Iterator[str]:
    """As GitHub makes them, and those given as `{#name}`."""
    seen: Counter[str] = Counter()
    for heading in (passage.text.lower() for passage in passages if passage.kind == "heading"):
        name = re.sub(r"[^\w\- ]", "", heading).replace(" ", "-")
        yield f"{name}-{seen[name]}" if seen[name] else name
        yield from re.findall(r"\{#([\w-]+)\}", heading)
        seen[name] += 1
