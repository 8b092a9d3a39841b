"""A source and its derived documents as plain Markdown, from files or a run, cut into blocks."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import heldapart
from heldapart.harnesses.audit.coverage.evidence import Block, Derived, Evidence, language_of
from heldapart.harnesses.audit.coverage.matching import tokens
from heldapart.harnesses.audit.meta.markdown import as_document, outline, read_document
from heldapart.harnesses.audit.reading.documents import Document
from heldapart.kit import BadInput

MAX_FILES = 2000
TEXT = (".md", ".markdown", ".txt")


def read_plain(source: Path, derived: Sequence[Path]) -> Evidence:
    """A folder stands for the text files in it. The source is never its own derived document."""
    originals = text_files(source)
    own = {path.resolve() for path in originals}
    for path in derived:
        if path.resolve() in (*own, source.resolve()):
            raise BadInput(f"{path} is the source itself.", "Name the documents made from it.")
    made = {p.resolve(): p for path in derived for p in text_files(path)}
    documents = [read_document(p, p.as_posix()) for real, p in made.items() if real not in own]
    sources = [read_document(path, path.as_posix()) for path in originals]
    evidence = _compared(sources, documents, source.as_posix())
    if not documents:
        evidence.missing.append(derived[0].as_posix())
    return evidence


def read_run(run: str) -> Evidence:
    """A run's baseline is the source, and its best result is derived."""
    summary = heldapart.status(run)[0]
    if not summary.best:
        return Evidence(missing=[f"a result of run {summary.run}"])
    trace = heldapart.show(summary.best.kappa)["record"]["trace"]
    sources, derived = (
        [as_document(f"{side}/{name}", data) for name, data in heldapart.files(trace[side]).items()]
        for side in ("baseline", "candidate")
    )
    return _compared(sources, derived, f"the baseline of run {summary.run}")


def _compared(sources: Sequence[Document], derived: Sequence[Document], source: str) -> Evidence:
    blocks = cut(sources)
    return Evidence(
        language=language_of(block.text for block in blocks),
        blocks=blocks,
        derived=[
            Derived(d.path, d.path, outline(d).passages, outline(d).passages) for d in derived
        ],
        missing=[] if blocks else [source],
        files=[document.path for document in (*sources, *derived)],
    )


def cut(documents: Iterable[Document]) -> list[Block]:
    """Each paragraph, list item, table row and code block, with the headings above it."""
    passages = [
        (document.path, passage)
        for document in documents
        for passage in outline(document).passages
        if passage.kind != "heading" and tokens(passage.text)
    ]
    return [
        Block(f"B{n:03}", path, p.line, p.text, p.headings, p.cells)
        for n, (path, p) in enumerate(passages, 1)
    ]


def text_files(path: Path) -> list[Path]:
    """Leaves out hidden files, and the audit's own reports, which quote the source."""
    if not path.is_dir():
        return [path]
    found: list[Path] = []
    for file in path.rglob("*"):
        is_hidden = any(part.startswith(".") for part in file.relative_to(path).parts)
        if file.suffix.lower() in TEXT and file.is_file() and not is_hidden:
            found += [] if is_report(file) else [file]
        if len(found) > MAX_FILES:
            raise BadInput(f"{path} holds more than the limit of {MAX_FILES:,} documents.")
    return sorted(found)


def is_report(path: Path) -> bool:
    with path.open("rb") as file:
        return b"heldapart.coverage/" in file.read(80)
