"""What a reviewer is shown. Whatever does not fit is named, to the reviewer and in the record."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from heldapart.harnesses.audit.board import Board
from heldapart.harnesses.audit.critiques.critique import Critique
from heldapart.harnesses.audit.findings import where
from heldapart.harnesses.audit.reading.documents import Document
from heldapart.harnesses.audit.reading.globs import matcher
from heldapart.harnesses.audit.reviewing.prompts import Prompt
from heldapart.harnesses.audit.suite import Suite
from heldapart.kit import BadInput, Section, clip, pack

_PART = 6000  # characters; a long file is packed in parts of about this size
_HEADER = re.compile(r"^=== .* ===$", re.MULTILINE)
_NOTE_TOKENS = 60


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


def assemble(suite: Suite, prompt: Prompt, board: Board, known: Sequence[Critique]) -> Pack:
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
    findings = [
        f"- {f.check} {where(f.target, f.path, f.line)}: {f.message}" for f in board.findings
    ]
    critiques = [f"- {c.id} ({c.status}): {clip(c.claim, 200)}" for c in known]
    parts = [part for document in _by_priority(suite, prompt) for part in _parts(document)]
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


def _by_priority(suite: Suite, prompt: Prompt) -> list[Document]:
    """In the manifest's order of globs, then by weight and by how much they are on the subject."""
    own = suite.manifest.review.files.get(prompt.name, ())
    is_wanted = matcher(own or prompt.header.files)
    weights = {target.id: target.canon_weight for target in suite.manifest.targets}

    def order(document: Document) -> tuple[int, float]:
        glob = next((n for n, one in enumerate(own) if matcher((one,))(document.path)), 0)
        text = document.data.lower()
        hits = sum(text.count(word.lower().encode()) for word in prompt.header.prefer)
        return glob, -weights[document.target] * (hits + 1) / (len(text) + _PART)

    return sorted((d for d in suite.documents if is_wanted(d.path) and d.data.strip()), key=order)


def _parts(document: Document) -> Iterator[Part]:
    lines = document.text.removesuffix("\n").split("\n")
    first, size = 0, 0
    for n, line in enumerate(lines, 1):
        size += len(line) + 5
        if size >= _PART or n == len(lines):
            yield Part(f"{document.target}/{document.path}", first + 1, lines[first:n], len(lines))
            first, size = n, 0
