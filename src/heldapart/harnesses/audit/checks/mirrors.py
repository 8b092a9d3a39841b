"""Mirrors: a copy says what its original says."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace

from heldapart.harnesses.audit.findings import Finding, NotChecked, check, nothing_to_compare, where
from heldapart.harnesses.audit.manifest import Mirror
from heldapart.harnesses.audit.reading.documents import Document
from heldapart.harnesses.audit.reading.versions import in_name, is_dated, shown, stated
from heldapart.harnesses.audit.suite import Suite

# Every repository has its own of these, so the name alone does not make a copy.
_GENERIC = """readme index license licence changelog contributing code_of_conduct security skill
claude agents notes todo"""
_GENERIC_STEMS = frozenset(_GENERIC.split())

Pairs = Iterator[tuple[Document, Document | None]]


@check("AP-MIR-001", "major", "A mirror differs from its original in white space at most.")
def divergence(suite: Suite) -> Iterator[Finding | NotChecked]:
    declared: set[Document | None] = set()
    for target in suite.manifest.targets:
        for mirror in target.mirrors:
            if gone := {target.id, mirror.target} & set(suite.unreached):
                yield NotChecked(target.id, "", f"{min(gone)} was not reached.")
                continue
            originals, copies = suite.of(mirror.target), suite.of(target.id)
            pair = (
                _by_map(originals, copies, mirror) if mirror.paths else _by_name(originals, copies)
            )
            if not (pairs := list(pair)):
                reason = f"No file pairs up with one of {mirror.target}: give the mirror's `paths`."
                yield NotChecked(target.id, "", reason)
            for original, copy in pairs:
                declared.add(copy)
                if copy is None:
                    yield original.finding(1, f"{target.id} has no copy of it.", key=target.id)
                elif drift := _drift(original, copy):
                    yield drift
    namesakes = _namesakes([document for document in suite.documents if document not in declared])
    for cause, files in namesakes.items():
        for copy in files:
            drifts = (_drift(other, copy) for other in files if other.target != copy.target)
            if drift := next(filter(None, drifts), None):
                advice = "They have one name and one version: make them equal, or raise a version."
                yield replace(drift, cause=cause, advice=advice)
    if not namesakes and not any(target.mirrors for target in suite.manifest.targets):
        yield nothing_to_compare("no `mirrors_from`, and no versioned file is in two targets.")


def _namesakes(documents: Sequence[Document]) -> dict[str, list[Document]]:
    """Files that several targets hold under one name and version."""
    targets: dict[str, set[str]] = {}
    for document in documents:
        targets.setdefault(document.name, set()).add(document.target)
    groups: dict[str, list[Document]] = {}
    for document in documents:
        if len(targets[document.name]) < 2 or is_dated(document):
            continue
        if (named := in_name(document.name)) and named[0]:
            groups.setdefault(document.name, []).append(document)
        elif (version := stated(document)) and (title := _title(document)):
            groups.setdefault(f"{document.name} {shown(version)} {title}", []).append(document)
    return {key: files for key, files in groups.items() if len({f.target for f in files}) > 1}


def _title(document: Document) -> str:
    """Tells one `package.json` or `SKILL.md` at 1.0.0 from another."""
    if document.is_markdown:
        return next((heading.text for heading in document.layout.headings), "")
    return str(json.loads(document.text, parse_int=str).get("name", document.name))


def _by_map(originals: Sequence[Document], copies: Sequence[Document], mirror: Mirror) -> Pairs:
    here = {copy.path: copy for copy in copies}
    for folders in mirror.paths.items():
        source, copied = (name.removeprefix("./").strip("/").removesuffix(".") for name in folders)
        for original in originals:
            if not source or f"{original.path}/".startswith(f"{source}/"):
                rest = original.path[len(source) :].lstrip("/")
                yield original, here.get(f"{copied}/{rest}".strip("/"))


def _by_name(originals: Sequence[Document], copies: Sequence[Document]) -> Pairs:
    """Each copy with the one original whose path ends most like its own."""
    endings: dict[tuple[str, ...], list[Document]] = {}
    for original in originals:
        for ending in _endings(original):
            endings.setdefault(ending, []).append(original)
    for copy in copies:
        found = next((endings[ending] for ending in _endings(copy) if ending in endings), [])
        found = [d for d in found if d.path == copy.path] or found
        if len(found) == 1:
            yield found[0], copy


def _endings(document: Document) -> list[tuple[str, ...]]:
    if not (document.is_markdown or in_name(document.name)):
        return []
    parts = tuple(document.path.split("/"))
    least = 2 if document.name.lower().partition(".")[0] in _GENERIC_STEMS else 1
    return [parts[n:] for n in range(len(parts) - least + 1)]


def _drift(original: Document, copy: Document) -> Finding | None:
    if original.data == copy.data:
        return None
    theirs, ours = ("".join(document.text.split()) for document in (original, copy))
    if theirs == ours:
        return None
    common = next(
        (n for n, pair in enumerate(zip(theirs, ours, strict=False)) if len(set(pair)) > 1), None
    )
    at = min(len(theirs), len(ours)) if common is None else common
    there = original.place(*_line_at(original, at))
    number, line = _line_at(copy, at)
    message = f"It differs from {where(there.target, there.path, there.line)}."
    return copy.finding(number, message, line, key=original.target, related=(there,))


def _line_at(document: Document, visible: int) -> tuple[int, str]:
    """The line that holds the character with `visible` others, not white space, before it."""
    lines = document.text.rstrip().split("\n")
    for number, line in enumerate(lines, 1):
        if (visible := visible - len("".join(line.split()))) < 0:
            return number, line
    return len(lines), lines[-1]
