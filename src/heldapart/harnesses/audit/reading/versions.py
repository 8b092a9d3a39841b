"""Versions: in the names of files, inside JSON, and as prose claims them."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from heldapart.harnesses.audit.reading.documents import Document, excerpt

Number = tuple[int, ...]

_IN_NAME = re.compile(
    r"(?:^|[_ .-])(?:[vV](\d{1,6}(?:[._]\d{1,6}){0,3})|(\d{1,3}(?:\.\d{1,6}){2}))(?=$|[_ .-])"
)
_DIGITS = r"\d{1,6}(?:\.\d{1,6}){1,3}"
_FILE = r"(?<![\w./-])([\w.-]{1,80}?)[_-][vV](\d{1,6}(?:[._]\d{1,6}){0,3})[\w-]{0,60}\.json"
_WORD = (
    rf"(?=[vV\d])(?:(?<![\w./])[vV]({_DIGITS}|\d{{1,3}}(?![\w.]\w))(?![\w])"
    rf"|(?:(?<=[Vv]ersion )|(?<=[Vv]ersion: )|(?<=[Vv]ersion:\*\* )|(?<=currently at ))({_DIGITS}))"
)
_WITH_FILES = re.compile(f"{_FILE}|{_WORD}")
_WITHOUT_FILES = re.compile(f"(?!)()()|{_WORD}")  # the same groups, and several times faster
_LOOKS_VERSIONED = re.compile(r"[vV](?:\d|ersion:?\** \d)|currently at \d")
_HEAD_BEFORE = re.compile(
    r"(?:currently(?: at| on|:)?|now at|file content is|head is(?: at)?"
    r"|(?:current|canonical|latest)(?: [\w-]+){0,2}? ?(?:head|version|release|is|:)"
    r"(?: of(?: [\w-]+){1,4}?)?(?: is|:)?(?: [A-Z][\w-]*){0,4}|current|canonical)"
    r"[ :(]*(?:version )?$",
    re.IGNORECASE,
)
_HEAD_AFTER = re.compile(
    r"[ —–(|:,-]*(?:is (?:still |now )?(?:the )?(?:current|canonical|latest)\b"
    r"|(?:the )?current head|(?:current|latest|canonical)(?: version)? *[)|])",
    re.IGNORECASE,
)
_PAST = re.compile(r"\b(?:was|were|formerly|previous(?:ly)?|until|no longer|then)\b", re.IGNORECASE)
_HISTORY = re.compile(r"history|change ?log|release notes|archive|chronicle", re.IGNORECASE)
_DATED = re.compile(r"\d{4}-\d\d-\d\d")
_PLAIN_WORDS = """the this that it its a an is are at of and in on as to for see we our
current currently canonical latest head version release now status note file content json
spec list post pre since from with added"""
_PLAIN = frozenset(_PLAIN_WORDS.split())


def number(text: str) -> Number:
    """(1, 2) for `v1.2`, `1_2` and `1.2-canonical`; () for what is no version."""
    found = re.match(r"\s*[vV]?(\d{1,9}(?:[._]\d{1,9}){0,3})", text)
    return tuple(map(int, re.split(r"[._]", found[1]))) if found else ()


def shown(version: Number) -> str:
    return ".".join(map(str, version))


def padded(version: Number) -> Number:
    return version + (0,) * (4 - len(version))


def covers(stated: Number, actual: Number) -> bool:
    """`1.2` may stand for `1.2.2`, but `1.2.0` may not."""
    return padded(actual)[: len(stated)] == stated


def words_of(text: str) -> tuple[str, ...]:
    return tuple(re.findall(r"[^\W_]+", text.lower()))


@dataclass(frozen=True)
class Artifact:
    name: str
    names: tuple[tuple[str, ...], ...]
    """The phrases that prose may call it by, as words."""
    versions: frozenset[Number]
    current: Number = ()
    home: Document | None = None
    """The file that shows the newest version, when the documents are the only source."""

    @classmethod
    def named(
        cls,
        name: str,
        aliases: Iterable[str],
        versions: Iterable[str],
        current: str,
        home: Document | None = None,
    ) -> "Artifact":
        words = words_of(name)
        parts = [words, words[:-1], words[-1:]] if len(words) > 1 else [words]
        names = [p for p in (*parts, *map(words_of, aliases)) if not _PLAIN.issuperset(p)]
        known = frozenset(filter(None, map(number, versions)))
        return cls(name, tuple(names), known, number(current), home)

    def has(self, version: Number) -> bool:
        return any(covers(version, known) for known in self.versions)

    def has_major(self, version: Number) -> bool:
        return self.has(version[:1])


@dataclass(frozen=True, slots=True)
class Mention:
    version: Number
    written: str
    line: int
    evidence: str
    before: tuple[str, ...]
    """The words of its clause that lead up to it."""
    heading: tuple[str, ...]
    is_head: bool
    """Whether the text calls it the current one."""
    has_subject: bool
    """Whether the clause names something, which may well be no artifact of this suite."""


def in_name(name: str) -> tuple[str, Number] | None:
    """The stem and the version of a name such as `atlas_v3_1_0_patch.json`."""
    found = _IN_NAME.search(name)
    return (name[: found.start()], number(found[1] or found[2])) if found else None


def inside(document: Document) -> tuple[int, str] | None:
    """The line and value of a JSON file's top-level `version`. Raises ValueError if not JSON."""

    def parse() -> tuple[int, str] | None:
        text = document.text
        try:
            data = json.loads(text, parse_float=str, parse_int=str)
        except RecursionError:
            raise ValueError("it is nested too deeply") from None
        if not isinstance(data, dict) or not isinstance(data.get("version"), str):
            return None
        depth, line = 0, 1
        for token in re.finditer(r'("(?>(?:[^"\\]++|\\.)*)")(\s*:)?|[][{}]', text):
            depth += (token[0] in "[{") - (token[0] in "]}")
            if depth == 1 and token[2] and token[1] == '"version"':
                line = text.count("\n", 0, token.start()) + 1
                break
        return line, data["version"]

    return document.once("version", parse)


def artifacts_in(documents: Iterable[Document]) -> list[Artifact]:
    """The lineages that the names of files and folders show."""
    found: dict[str, dict[Number, Document]] = {}
    for document in documents:
        if _is_dated(document):  # a chronicle is named after the version that it tells of
            continue
        parts = [document.target, *document.path.split("/")]
        for parent, part in pairwise(parts):
            if named := in_name(part):
                versions = found.setdefault("_".join(words_of(named[0] or parent)), {})
                versions.setdefault(named[1], document)
                if part == document.name and (stated := _stated(document)):
                    versions.setdefault(stated, document)
    return [
        Artifact.named(name, (), map(shown, versions), shown(newest), versions[newest])
        for name, versions in sorted(found.items())
        for newest in [max(versions)]
    ]


def mentions(document: Document) -> list[Mention]:
    return document.once("mentions", lambda: list(_mentions(document)))


class Index:
    """Finds the artifacts that a mention may be about."""

    def __init__(self, artifacts: Sequence[Artifact]) -> None:
        self._named: dict[tuple[str, ...], list[Artifact]] = {}
        for artifact in artifacts:
            for name in dict.fromkeys(artifact.names):
                self._named.setdefault(name, []).append(artifact)
        self._sizes = sorted({len(name) for name in self._named}, reverse=True)

    def named(self, words: tuple[str, ...], version: Number, reach: int) -> list[Artifact]:
        """By the longest name that ends within the last `reach` words; then by major version."""
        for size in self._sizes:
            for end in range(len(words), max(len(words) - reach, size - 1), -1):
                if found := self._named.get(words[end - size : end]):
                    akin = [artifact for artifact in found if artifact.has_major(version)]
                    is_whole = words_of(found[0].name) == words[end - size : end]
                    if akin or is_whole or size > 1:
                        return akin or found
        return []


def _is_a_name(word: str) -> bool:
    """A proper noun, or a file such as `atlas_v3_1`."""
    return (word[0].isupper() and word.lower() not in _PLAIN) or bool(_IN_NAME.search(word, 1))


def _is_dated(document: Document) -> bool:
    return bool(_HISTORY.search(document.path) or _DATED.search(document.path))


def _stated(document: Document) -> Number:
    try:
        stated = inside(document) if document.name.lower().endswith(".json") else None
    except ValueError:
        return ()
    return number(stated[1]) if stated else ()


def _mentions(document: Document) -> Iterator[Mention]:
    is_past = _is_dated(document)
    for at, line in document.lines_with(_LOOKS_VERSIONED):
        above = " ".join(document.layout.heading_over(at).trail)
        is_history = is_past or bool(_HISTORY.search(above))
        listed = line.startswith("|") and bool(re.search(r"(?i)current versions?\W*$", above))
        found = list((_WITH_FILES if ".json" in line else _WITHOUT_FILES).finditer(line))
        for n, match in enumerate(found):
            lead = re.sub(r"[*`]", "", line[max(0, match.start() - 160) : match.start()])
            lead = re.split(r"[.;!?] | · ", lead)[-1]
            tail = re.sub(r"[*`]", "", line[match.end() : match.end() + 60])
            is_head = bool(
                _HEAD_AFTER.match(tail)
                or _HEAD_BEFORE.search(lead[-90:])
                or (listed and n == 0)
                or (tail.startswith("-canonical") and len(found) == 1 and line[0] not in "|-")
            )
            is_head &= not (is_history or _PAST.search(lead[-40:]) or "file content is" in tail)
            version = number(match[2] or match[3] or match[4])
            subject = re.findall(r"[^\W\d_][\w-]*", lead)[-6:]
            yield Mention(
                version,
                match[0] if match[3] else shown(version),
                at,
                excerpt(line, match.start()),
                words_of(f"{lead} {match[1] or ''}"),
                words_of(above),
                is_head,
                bool(match[1]) or any(map(_is_a_name, subject)),
            )
