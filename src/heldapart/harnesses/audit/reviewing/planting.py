"""Held-out witnesses for a reviewer: defects planted at random in what it is shown.

Each is one sentence added to the end of a line of prose, so the lines keep their numbers. It is
made from the suite's own words and is wrong in a way that the pack alone proves.
"""

import random
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

from heldapart.harnesses.audit.critiques.critique import Evidence
from heldapart.harnesses.audit.critiques.evidence import located, squeezed
from heldapart.harnesses.audit.reviewing.packs import Part
from heldapart.harnesses.audit.suite import Suite

_SENTENCE = re.compile(r"(?:^|(?<=[.!?] ))[A-Z][^.!?|`<>\[\]*]{25,200}\.(?= |$)")
_FIGURE = re.compile(r"(?<= )[1-9]\d{0,2}(?= [a-z]|%)")
_VERB = re.compile(r"(?<= )(?:is|are|must|will|should)(?= (?!not|no|never|also|only)[a-z])")
_SUMS = (
    "The {a} earlier {things} and the {b} later ones make {total} in all.",
    "Of these {total} {things}, {a} are settled and the other {b} are still open.",
    "That brings the count of {things} from {a} to {total}, a rise of {b}.",
)

Line = tuple[str, int]


@dataclass(frozen=True)
class Defect:
    kind: str
    name: str
    line: int
    sentence: str

    def __str__(self) -> str:
        return f"{self.kind} at {self.name}:{self.line}"


@dataclass(frozen=True)
class Planting:
    defects: list[Defect]
    lines: dict[Line, str]
    """The lines that differ from the real ones."""
    suite: Suite
    """A scratch copy that holds them."""

    def found_by(self, critique: dict[str, Any]) -> set[Defect]:
        """The defects that a critique quotes. One that quotes several sees none in particular."""
        found = set()
        for evidence in (Evidence(**one) for one in critique["evidence"]):
            span, quote = located(self.suite, evidence), squeezed(evidence.quote)
            if not span:
                return set()
            found |= {
                defect
                for defect in self.defects
                if defect.name == evidence.name
                and defect.line in span
                and (quote in (own := squeezed(defect.sentence)) or own.rstrip(".") in quote)
            }
        return found if len(found) == 1 else set()


def plant(suite: Suite, parts: Sequence[Part], count: int, rng: random.Random) -> Planting:
    """Up to `count` defects, of each kind in turn; fewer if there is too little prose."""
    prose = _prose_lines(suite, parts)
    hosts = [place for place, text in prose.items() if text.rstrip().endswith(".")]
    sources = [(place, found) for place, text in prose.items() for found in _SENTENCE.findall(text)]
    rng.shuffle(hosts)
    rng.shuffle(sources)
    counted = Counter(re.findall(r" \d+ ([a-z]{3,}s)\b", "\n".join(prose.values())))
    things = [word for word, times in counted.most_common(8) if times > 1]
    half = len(sources) // 2  # no sentence is contradicted twice
    kinds = [
        _figures(sources[:half], rng),
        _denials(sources[half:]),
        _sums(things or ["items", "cases", "entries"], count, rng),
    ]
    defects: list[Defect] = []
    said = {sentence for _, sentence in sources}
    for kind, origin, sentence in filter(None, (d for turn in zip_longest(*kinds) for d in turn)):
        if sentence in said:  # the suite says so itself, and a quotation could be of either
            continue
        said.add(sentence)
        # A statement and its denial clash only where they are about the same thing.
        fitting = (h for h in hosts if not origin or (h[0] == origin[0] and h != origin))
        if len(defects) < count and (host := next(fitting, None)):
            hosts.remove(host)
            defects.append(Defect(kind, *host, sentence))
    lines = {(d.name, d.line): f"{prose[d.name, d.line].rstrip()} {d.sentence}" for d in defects}
    files = {
        name: "\n".join(
            lines.get((name, n), text)
            for n, text in enumerate(suite.by_name[name].text.split("\n"), 1)
        ).encode()
        for name in {defect.name for defect in defects}
    }
    return Planting(defects, lines, suite.with_files(files))


def _prose_lines(suite: Suite, parts: Sequence[Part]) -> dict[Line, str]:
    names = {part.name for part in parts if suite.by_name[part.name].is_markdown}
    prose = {name: suite.by_name[name].prose.split("\n") for name in names}
    return {
        (part.name, n): text
        for part in parts
        if part.name in names
        for n, text in enumerate(part.lines, part.first)
        if text[:1].isalpha() and len(text) > 30 and prose[part.name][n - 1]
    }


Draft = tuple[str, Line | None, str]


def _figures(sources: list[tuple[Line, str]], rng: random.Random) -> Iterator[Draft]:
    for place, sentence in sources:
        if found := _FIGURE.search(sentence):
            other = int(found[0]) + rng.randint(1, max(3, int(found[0]) // 2))
            yield "figure", place, f"{sentence[: found.start()]}{other}{sentence[found.end() :]}"


def _denials(sources: list[tuple[Line, str]]) -> Iterator[Draft]:
    for place, sentence in sources:
        if found := _VERB.search(sentence):
            yield "denial", place, f"{sentence[: found.end()]} not{sentence[found.end() :]}"


def _sums(things: list[str], count: int, rng: random.Random) -> Iterator[Draft]:
    for _ in range(count):
        a, b = rng.randint(11, 89), rng.randint(11, 89)
        total = a + b + rng.choice((-10, -9, -3, -2, 2, 3, 9, 10))
        yield (
            "sum",
            None,
            rng.choice(_SUMS).format(a=a, b=b, total=total, things=rng.choice(things)),
        )
