"""What a coverage audit is given, from whatever layout, and the words of its findings."""

import functools
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

from heldapart.harnesses.audit.findings import Finding, Severity
from heldapart.harnesses.audit.meta.markdown import Passage
from heldapart.kit import YamlFile, clip

_QUOTED = 110
_SEVERITIES: dict[str, Severity] = {"condition": "minor", "conditional-fail": "major"}


class Located(Protocol):
    @property
    def path(self) -> str: ...
    @property
    def line(self) -> int: ...


@dataclass(frozen=True)
class Spot:
    path: str
    line: int = 1


@dataclass(frozen=True)
class Block:
    id: str
    path: str
    line: int
    text: str
    headings: tuple[str, ...] = ()
    """Those that it stands under in the source, outermost first."""
    cells: tuple[tuple[str, str], ...] = ()
    """Of a table's row: each column's name and its text."""


@dataclass(frozen=True)
class Unit:
    id: str
    path: str
    line: int
    blocks: Sequence[str]
    quote: str = ""
    kind: str = ""


@dataclass(frozen=True)
class Route:
    id: str
    """A unit or a block."""
    path: str
    line: int
    topics: Sequence[str]
    is_doubtful: bool
    exclusion: str
    """The log's words, if it is left out on purpose."""


@dataclass(frozen=True)
class Handoff:
    """A downstream task."""

    id: str
    path: str
    line: int
    topics: Sequence[str]
    is_writing: bool
    is_ready: bool


@dataclass(frozen=True)
class Derived:
    name: str
    path: str
    passages: Sequence[Passage]
    layer: Sequence[Passage]
    """Those that may hold the source's own words."""


@dataclass(frozen=True)
class Invocation:
    id: str
    path: str
    state: str
    """executed, not-executed, missing, unproven, simulated or excluded."""
    carrier: str = ""
    lacks: str = ""
    line: int = 1


@dataclass
class Evidence:
    is_workspace: bool = False
    language: str = "en"
    blocks: list[Block] = field(default_factory=list)
    original: list[Block] = field(default_factory=list)
    """The source as it is, where the blocks are someone's map of it."""
    derived: list[Derived] = field(default_factory=list)
    units: list[Unit] = field(default_factory=list)
    routes: list[Route] = field(default_factory=list)
    handoffs: list[Handoff] | None = None
    invocations: list[Invocation] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)
    unconfirmed: list[str] = field(default_factory=list)
    accepted: set[str] = field(default_factory=set)
    """What the person has accepted, in lower case: ids and fingerprints."""
    files: list[str] = field(default_factory=list)

    def finding(self, rule: str, at: Located, **values: str) -> Finding:
        message, repair = rules()[rule][self.language]
        shown = {name: clip(value, _QUOTED) for name, value in values.items()}
        quote = " ".join(values.get("quote", "").split())
        subject = quote if rule == "quote-altered" else values.get("id") or values.get("name")
        severity = _SEVERITIES.get(effect_of(rule), "blocker")
        key, message = subject or quote, message.format(**shown)
        return Finding("", at.path, at.line, message, quote, rule, severity, key, advice=repair)

    def say(self, key: str) -> str:
        """A heading in another language keeps its English name beside it."""
        words = _wording()["words"]
        if key in words["en"]:
            return str(words[self.language][key])
        return f"{words[self.language][key]} ({key})" if self.language != "en" else key


def rules() -> dict[str, Any]:
    return dict(_wording()["rules"])


def effect_of(rule: str) -> str:
    return str(_wording()["rules"][rule]["effect"])


def language_of(texts: Iterable[str], stated: str = "") -> str:
    """The language of the auditor's own words. Quotations are never translated."""
    if stated:
        return "zh" if re.match(r"zh|chinese|中文|汉语|简体|繁體", stated.strip().lower()) else "en"
    text = " ".join(texts)
    han, kana, words = (len(re.findall(p, text)) for p in ("[一-鿿]", "[ぁ-ヿ]", "[A-Za-z]+"))
    return "zh" if han > max(words, 10 * kana) else "en"


@functools.cache
def _wording() -> Any:
    return YamlFile.read(Path(__file__).with_name("rules.yaml")).data
