"""What a reviewer is shown. Whatever does not fit is named, to the reviewer and in the record."""

import re
from collections.abc import Collection, Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial

from heldapart.harnesses.audit.board import Board
from heldapart.harnesses.audit.critiques.critique import Critique
from heldapart.harnesses.audit.reading.documents import Document
from heldapart.harnesses.audit.reading.globs import matcher
from heldapart.harnesses.audit.reviewing.prompts import Prompt
from heldapart.harnesses.audit.suite import Suite
from heldapart.kit import BadInput, Section, clip, digest, pack

_PART = 6000  # characters; a long file is packed in parts of about this size
_HEADER = re.compile(r"^=== .* ===$", re.MULTILINE)
_NOTE_TOKENS = 60
_READ_BEFORE = 4  # how much less a part bears on a prompt once another prompt has read it


@dataclass(frozen=True, eq=False)
class Part:
    """Some lines of a document."""

    name: str
    first: int
    lines: Sequence[str]
    total: int

    @property
    def header(self) -> str:
        name, last = " ".join(self.name.splitlines()), self.first + len(self.lines) - 1
        return f"=== {name}, lines {self.first}-{last} of {self.total} ==="

    @cached_property
    def mark(self) -> str:
        """A short digest of its words, the same for a copy and wherever the lines move."""
        return digest(" ".join(" ".join(self.lines).split()).encode())[7:17]

    def text(self, changed: Mapping[tuple[str, int], str] | None = None) -> str:
        numbered = enumerate(self.lines, self.first)
        lines = (f"{n}|{(changed or {}).get((self.name, n), line)}" for n, line in numbered)
        return "\n".join([self.header, *lines])


@dataclass(frozen=True)
class Pack:
    context: str
    parts: list[Part]
    cuts: list[str]
    """How much of each section is left out."""
    missing: list[str]
    """The files that are left out, in whole or in part."""
    note: str

    def text(self, changed: Mapping[tuple[str, int], str] | None = None) -> str:
        documents = "\n".join(part.text(changed) for part in self.parts)
        return "\n\n".join(filter(None, [self.context, f"## Documents\n{documents}", self.note]))


@dataclass(frozen=True)
class Past:
    """What earlier cycles showed to reviewers, by the marks of parts."""

    last_read: Mapping[str, int] = field(default_factory=dict)
    """For each that was read with this prompt, the number of the last review that read it."""
    read: Container[str] = ()
    """Those that were read with any prompt."""
    existed: Collection[str] = ()
    """Those that the suite held at the last review. Any other has changed since."""


def assemble(
    suite: Suite, prompt: Prompt, board: Board, known: Sequence[Critique], past: Past | None = None
) -> Pack:
    manifest = suite.manifest
    targets = [
        f"- {t.id}: {t.role or t.kind}{', not reached' if t.id in suite.unreached else ''}"
        for t in manifest.targets
    ]
    registers = [
        line
        for name, text in suite.registers.files.items()
        for line in f"# {name}\n{text}".split("\n")
    ]
    findings = [f"- {f.check} {f.one_line}" for f in board.causes]
    critiques = [f"- {c.id} ({c.status}): {clip(c.claim, 200)}" for c in known]
    parts = _by_priority(suite, prompt, past or Past())
    if not parts:
        raise BadInput(f"No file of the suite is for {prompt.name}.", "See `review.files`.")
    context = [
        Section(f"The suite: {manifest.suite}", targets, 1, share=0.05),
        Section("Registers", registers, 2, share=0.15),
        Section("Already found by the checks", findings, 3, share=0.07),
        Section("Already filed", critiques, 4, share=0.05),
    ]
    documents = Section("Parts of documents", parts, 5, show=Part.text)
    packed = pack([*context, documents], manifest.review.tokens - _NOTE_TOKENS)
    headers = set(_HEADER.findall(packed.text([documents])))
    kept = [part for part in parts if part.header in headers]
    if not kept:
        raise BadInput("No document fits in the context pack.", "Raise `review.tokens`.")
    shown = {part.name for part in kept}
    missing = dict.fromkeys(part.name for part in parts if part.header not in headers)
    files = [f"{name} (in part)" if name in shown else name for name in missing]
    caution = "\nSomething that you cannot see may still exist: do not report it as missing."
    note = packed.note() and packed.note() + caution
    return Pack(packed.text(context), kept, packed.left_out, files, note)


def wanted(suite: Suite, prompt: Prompt) -> list[Document]:
    is_wanted = matcher(suite.manifest.review.files.get(prompt.name, ()) or prompt.header.files)
    return [d for d in suite.documents if is_wanted(d.path) and d.data.strip()]


def distinct_parts(documents: Iterable[Document]) -> list[Part]:
    """Of the parts that have the same words, only the first."""
    parts: dict[str, Part] = {}
    for document in documents:
        for part in document.once("parts", partial(_parts, document)):
            parts.setdefault(part.mark, part)
    return list(parts.values())


def _by_priority(suite: Suite, prompt: Prompt, past: Past) -> list[Part]:
    """What changed, then what this prompt has not read, then what it read longest ago.

    Among equals: the manifest's order of globs, then how much a file is on the prompt's subject.
    """
    own = suite.manifest.review.files.get(prompt.name, ())
    weights = {target.id: target.canon_weight for target in suite.manifest.targets}
    rank: dict[str, tuple[int, float]] = {}
    for document in (documents := wanted(suite, prompt)):
        glob = next((n for n, one in enumerate(own) if matcher((one,))(document.path)), 0)
        text = document.data.lower()
        hits = sum(text.count(word.lower().encode()) for word in prompt.header.prefer)
        bearing = weights[document.target] * (hits + 1) / (len(text) + _PART)
        rank[f"{document.target}/{document.path}"] = glob, -bearing

    def order(part: Part) -> tuple[bool, int, int, float]:
        (glob, bearing), has_changed = rank[part.name], part.mark not in past.existed
        bearing /= _READ_BEFORE if part.mark in past.read else 1
        return not has_changed, past.last_read.get(part.mark, 0), glob, bearing

    documents.sort(key=lambda document: rank[f"{document.target}/{document.path}"])
    return sorted(distinct_parts(documents), key=order)


def _parts(document: Document) -> list[Part]:
    lines = document.text.removesuffix("\n").split("\n")
    parts, first, size = [], 0, 0
    for n, line in enumerate(lines, 1):
        size += len(line) + 5
        if size >= _PART or n == len(lines):
            parts.append(
                Part(f"{document.target}/{document.path}", first + 1, lines[first:n], len(lines))
            )
            first, size = n, 0
    return parts
