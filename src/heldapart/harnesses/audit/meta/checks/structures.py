"""I6, I7 and K3: what is there twice, what nothing uses, and what a register has lost track of."""

import os
import posixpath
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from heldapart.harnesses.audit.findings import Finding, check
from heldapart.harnesses.audit.meta.checks.contracts import DECLARING, name_of, offers, strings
from heldapart.harnesses.audit.meta.checks.references import is_not_meant, target_of
from heldapart.harnesses.audit.meta.domain import (
    REGISTERS,
    Declared,
    Domain,
    data_of,
    fault,
    line_of,
)
from heldapart.harnesses.audit.meta.markdown import fields_of, is_web, key_of, outline
from heldapart.harnesses.audit.meta.reports import REALITY, RULE
from heldapart.harnesses.audit.reading.documents import Document
from heldapart.harnesses.audit.reading.globs import PROSE, matcher
from heldapart.kit import digest

_LEAST_WORDS = 30
_MEANT_TO_REPEAT = ("licen[sc]e*", "copying*", "notice*", "*.lock")
_EXAMPLES = (".env.example", ".env.sample", "*.example.*", "*.example", "*.sample.*")
_SETTING = re.compile(r"""^[ \t]*(?:export )?["']?([A-Za-z_][\w-]{2,})["']?[ \t]*[:=]""", re.M)
_NAME = re.compile(r"\w+(?:-\w+)*")
_VERSION = re.compile(r"(?<![\w.])v?(\d+(?:\.\d+)+)")


@check("I6", "minor", "No structure is kept twice.")
def duplicates(domain: Domain) -> Iterator[Finding]:
    first: dict[str, Document] = {}
    for document in domain.documents:
        words = document.text.split()
        if len(words) >= _LEAST_WORDS and not matcher(_MEANT_TO_REPEAT)(document.name):
            other = first.setdefault(digest(" ".join(words).encode()), document)
            if other is not document:
                yield _twice(document, 1, other, f"It is a copy of {other.path}.")
                continue
        name = name_of(document) if document.is_markdown else ""
        if name and (other := first.setdefault(key_of(name), document)) is not document:
            message = f"`{name}` is also defined in {other.path}."
            yield _twice(document, line_of(document, name), other, message)


@check("I7", "minor", "No declaration is dead.", (*DECLARING, *_EXAMPLES))
def dead_declarations(domain: Domain) -> Iterator[Finding]:
    advice = f"{RULE} drop the declaration, unless something should be using it."
    for document in domain.matching(PROSE):
        for line, label in outline(document).labels:
            if label not in ("//", "comment", "_"):  # the usual ways to write a comment
                yield fault(document, line, label, f"No link uses `[{label}]`.", advice)
    offered = [(d, name) for d in domain.matching(DECLARING) for name in offers(d)]
    examples = [document for document in domain.matching(_EXAMPLES) if not document.is_markdown]
    settings = [(d, name) for d in examples for name in dict.fromkeys(_SETTING.findall(d.text))]
    if not offered and not settings:
        return
    files_with: Counter[str] = Counter()
    read: set[str] = set()
    for document in domain.documents:
        names = {key_of(name) for name in set(_NAME.findall(document.text))}
        files_with.update(names)
        read |= set() if document.is_markdown or document in examples else names
    for document, name in offered:
        if all(files_with[key_of(part)] < 2 for part in _NAME.findall(name)):
            message = f"`{name}` is provided, but no other file names it."
            yield fault(document, line_of(document, name), name, message, advice)
    for document, name in settings:
        if key_of(name) not in read:
            message = f"The setting `{name}` is read by nothing."
            yield fault(document, line_of(document, name), name, message, advice)


@check("K3", "major", "A register lists what is there, as it is.", REGISTERS)
def stale_registers(domain: Domain) -> Iterator[Finding]:
    advice = f"{RULE} bring the register up to date."
    for register in domain.matching(REGISTERS):
        entries = _entries(domain, register)
        for path, (line, versions) in entries.items():
            if not os.path.exists(domain.root / path):
                yield fault(register, line, path, f"It lists {path}, which is gone.", advice)
            elif versions and (now := _version(domain, path)) and now not in versions:
                message = f"It has {path} at {versions[0]}, but that is at {now}."
                yield fault(register, line, path, message, advice)
        for path in _unlisted(domain, register, list(entries)):
            yield register.finding(1, f"It does not list {path}.", key=path, advice=advice)


def _twice(document: Document, line: int, other: Document, message: str) -> Finding:
    found = fault(document, line, other.path, message, f"{REALITY} keep one, and refer to it.")
    return replace(found, related=(other.place(1),))


def _entries(domain: Domain, register: Document) -> dict[str, tuple[int, list[str]]]:
    """Each listed path, with its line and the versions stated beside it."""
    if register.is_markdown:
        rows = {p.line: p.text for p in outline(register).passages if p.kind in ("row", "item")}
        spans = [(n, s) for n, s in outline(register).spans if re.fullmatch(r"[\w./-]+(\.md|/)", s)]
        # A path in backticks is an entry only where it leads its row, not in a sentence. It may
        # start from the domain's folder, where a link may not.
        spans = [
            (n, next((to for to in (span, f"/{span}") if _is_there(domain, register, to)), span))
            for n, span in spans
            if rows.get(n, "").startswith(span) or f"| {span}" in rows.get(n, "")
        ]
        listed = [
            (n, to, rows[n])
            for n, to in (*outline(register).links, *spans)
            if n in rows
            and (_is_there(domain, register, to) or not is_not_meant(Declared(register, n, to)))
        ]
    else:
        groups = [g.values() if isinstance(g, dict) else g for g in data_of(register).values()]
        items = [i for g in groups if not isinstance(g, str | float | int | None) for i in g]
        listed = [
            (line_of(register, path), path, str(item.get("version", "")))
            for item in items
            if isinstance(item, dict)
            for key, path in strings(item)
            if key in ("path", "file")
        ]
    return {
        target_of(register, to): (line, _VERSION.findall(beside))
        for line, to, beside in listed
        if not is_web(to) and not to.startswith("#")
    }


def _is_there(domain: Domain, register: Document, address: str) -> bool:
    return os.path.exists(domain.root / target_of(register, address))


def _version(domain: Domain, path: str) -> str:
    document = domain.by_path.get(path) or domain.by_path.get(f"{path}/SKILL.md")
    if not document or not fields_of(document):
        return ""
    stated = re.search(r"""(?m)^ *version: *["']?v?([\d.]+)""", document.front_matter)
    return stated[1] if stated else ""  # as written: YAML would read 1.10 as 1.1


def _unlisted(domain: Domain, register: Document, listed: list[str]) -> Iterator[str]:
    """Files of a shape of which the register lists at least half."""
    named, shapes = set(listed), dict[tuple[str, str], list[str]]()
    for path in domain.by_path:
        folder, name = posixpath.split(path)
        if path == register.path or name.lower() == "readme.md":
            continue
        if name == "SKILL.md":
            shape = (posixpath.dirname(folder), name)
            named |= {path} if folder in named else set()
        else:
            shape = (folder, posixpath.splitext(name)[1])
        shapes.setdefault(shape, []).append(path)
    home = posixpath.dirname(register.path)
    for (folder, _), paths in shapes.items():
        missing = [path for path in paths if path not in named]
        if f"{folder}/".startswith(f"{home}/".lstrip("/")) and 2 * len(missing) <= len(paths):
            yield from missing
