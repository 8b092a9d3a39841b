"""Versions: in the names of files, inside JSON, and as prose claims them."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass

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
_VERSION = re.compile(r"(?<![^\W_])[vV]?\d[\d._]*")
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
_MODIFIED = re.compile(r" (?!(?:is|has|adds|of|in|and|release|version|spec\w*)\b)[a-z]")
"""In "the current v1 shell", the version is that of what follows."""
_PAST = re.compile(r"\b(?:was|were|formerly|previous(?:ly)?|until|no longer|then)\b", re.IGNORECASE)
HISTORY = re.compile(r"history|change ?log|release notes|archive|chronicle", re.IGNORECASE)
_DATED = re.compile(r"\d{4}-\d\d-\d\d")
_PLAIN_WORDS = """the this that it its a an is are at of and in on as to for see we our
current currently canonical latest head version release now status note file content json
spec list post pre since from with added still stands has been updated bumped specification"""
PLAIN = frozenset(_PLAIN_WORDS.split())
"""Words that name nothing, and so may stand between a name and its version."""
_OWN_VERSION = re.compile(
    r"""(?im)^[\s>*_|#-]{0,8}(?:document )?version[*_]*\s*[:|]?[*_\s"']*(v?\d+(?:\.\d+)+)"""
)
_TOP = 20  # lines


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

    @property
    def has_subject(self) -> bool:
        """Whether the clause names something, which may well be no artifact of this suite."""
        return not PLAIN.issuperset(self.before)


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


def stated(document: Document) -> Number:
    """The version that a JSON file, or the top of a page, gives to itself."""
    if document.is_markdown:
        found = _OWN_VERSION.search("\n".join(document.prose[:4000].split("\n")[:_TOP]))
        return number(found[1]) if found else ()
    try:
        held = inside(document) if document.name.lower().endswith(".json") else None
    except ValueError:
        return ()
    return number(held[1]) if held else ()


def is_dated(document: Document) -> bool:
    return bool(HISTORY.search(document.path) or _DATED.search(document.path))


def mentions(document: Document) -> list[Mention]:
    return document.once("mentions", lambda: list(_mentions(document)))


def _mentions(document: Document) -> Iterator[Mention]:
    is_past = is_dated(document)
    for at, line in document.lines_with(_LOOKS_VERSIONED):
        above = " ".join(document.layout.heading_over(at).trail)
        is_history = is_past or bool(HISTORY.search(above))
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
            is_head &= not (_MODIFIED.match(tail) and lead.lower().endswith("the current "))
            version = number(match[2] or match[3] or match[4])
            yield Mention(
                version,
                match[0] if match[3] else shown(version),
                at,
                excerpt(line, match.start()),
                words_of(f"{_VERSION.sub('', lead)} {match[1] or ''}"),
                words_of(above),
                is_head,
            )
