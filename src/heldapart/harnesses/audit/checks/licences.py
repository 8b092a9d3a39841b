"""Licences: documents and repositories state the one that their role calls for."""

import re
from collections.abc import Iterator

from heldapart.harnesses.audit.findings import Finding, NotChecked, check, nothing_to_compare
from heldapart.harnesses.audit.reading.documents import Document, quoted
from heldapart.harnesses.audit.reading.globs import PROSE
from heldapart.harnesses.audit.reading.markdown import unmarked
from heldapart.harnesses.audit.suite import Suite

_FILES = ("LICEN[SC]E*", "COPYING*")
_FILE = re.compile(r"(?:licen[sc]e|copying)(?:[.-][\w.-]+)?", re.IGNORECASE)
_LABEL = re.compile(
    r"""^[\s>|*_"<!-]{0,12}(?:spdx-)?licen[sc]e(?:-identifier)?[*_"]*\s*[:|]"""
    r"|(?:licen[sc]ed|released|published) under",
    re.IGNORECASE,
)
_HEADING = re.compile(r"\W*licen[sc](?:e|ing)", re.IGNORECASE)
_FOOTER = re.compile(r"(?:^|[·|©] *)(?:CC[ -]BY|CC0|Apache[ -]|MIT\b)")
_FAMILIES = {
    "MIT": r"\bMIT\b|Permission is hereby granted, free",
    "Apache": r"\bApache\b",
    "AGPL": r"\bAGPL|GNU Affero",
    "LGPL": r"\bLGPL|GNU (?:Lesser|Library)",
    "GPL": r"\bGPL|GNU General Public",
    "BSD": r"\b0?BSD\b|Redistribution and use in source",
    "MPL": r"\bMPL\b|Mozilla Public",
    "ISC": r"\bISC\b",
    "Unlicense": r"\bUnlicense\b|free and unencumbered",
    "CC0": r"\bCC0\b",
    "CC BY-NC": r"\bCC[ -]BY[ -]NC|Attribution[ -]NonCommercial",
    "CC BY-SA": r"\bCC[ -]BY[ -]SA|Attribution[ -]Share ?Alike",
    "CC BY": r"\b(?:CC[ -]BY|Attribution)[ -]\d",
}
_LONG_NAMES = {
    "creativecommons": "cc",
    "attribution": "by",
    "sharealike": "sa",
    "noncommercial": "nc",
    "noderivatives": "nd",
    "gnugeneralpublic": "gpl",
}


@check(
    "AP-LIC-001",
    "minor",
    "Each role carries its licence, and a README names the right one.",
    (*PROSE, *_FILES),
)
def presence(suite: Suite) -> Iterator[Finding | NotChecked]:
    rules, compared = suite.manifest.licences, False
    for target in suite.manifest.targets:
        if target.kind != "repo" or target.id in suite.unreached:
            continue
        documents = suite.of(target.id)
        files = [document for document in documents if _FILE.fullmatch(document.path)]
        carried = {name: file for file in files for name in _families(file.text[:600], most=1)}
        for readme in (d for d in documents if carried and d.path.lower().startswith("readme.")):
            stated = [(n, line) for n, line in _statements(readme) if _families(line)]
            compared |= bool(stated)
            if stated and not any(carried.keys() & _families(line) for _, line in stated):
                (number, line), (name, file) = stated[0], next(iter(carried.items()))
                message = f"It states {_families(line)[0]}, but {file.path} is {name}."
                yield readme.finding(number, message, line, key="readme", related=(file.place(1),))
        compared |= any(_for_role(one, target.role) for one in (rules.files, rules.repos))
        if wanted := _for_role(rules.files, target.role):
            for document in documents:
                if document.is_markdown and not _FILE.fullmatch(document.name):
                    yield from _fault(document, wanted, _statements(document))
        if wanted := _for_role(rules.repos, target.role):
            if not files:
                message = f"The repository has no licence file; it should carry {wanted}."
                yield Finding(target.id, "LICENSE", 1, message, key="licence")
            elif not any(_names(file.text[:1000], wanted) for file in files):
                lines = enumerate(files[0].text.split("\n"), 1)
                yield from _fault(files[0], wanted, [x for x in lines if x[1].strip()][:1])
    if not compared:
        yield nothing_to_compare(
            "no role has a licence, and no README names one beside a licence file."
        )


def _families(text: str, most: int | None = None) -> list[str]:
    """The licences that a text names, in its order. Versions are not told apart."""
    found = ((re.search(way, text, re.IGNORECASE), name) for name, way in _FAMILIES.items())
    return [name for _, name in sorted((at.start(), name) for at, name in found if at)][:most]


def _for_role(licences: dict[str, str], role: str) -> str:
    return next((name for key, name in licences.items() if key.lower() == role), "")


def _fault(document: Document, wanted: str, stated: list[tuple[int, str]]) -> Iterator[Finding]:
    if not stated:
        message = f"It states no licence; it should carry {wanted}."
        yield document.finding(1, message, key="licence", cause=f"{document.target} {wanted}")
    elif not any(_names(line, wanted) for _, line in stated):
        number, line = stated[0]
        message = f"It states {quoted(unmarked(line))}; it should carry {wanted}."
        yield document.finding(number, message, line, key="licence")


def _statements(document: Document) -> list[tuple[int, str]]:
    """The lines that state the document's own licence, not one that it mentions."""
    lines = [(n, line) for n, line in enumerate(document.prose.split("\n"), 1) if line.strip()]
    found, under_heading = [], 0
    for index, (number, line) in enumerate(lines):
        is_footer = index >= len(lines) - 3 and _FOOTER.search(unmarked(line[:500]))
        if (heading := document.layout.heading_over(number)).line == number:
            under_heading = 4 if _HEADING.match(heading.text) else 0
        elif under_heading or is_footer or _is_labelled(line):
            found.append((number, line))
            under_heading = max(0, under_heading - 1)
    return found


def _is_labelled(line: str) -> bool:
    return ("icen" in line.lower() or " under" in line) and bool(_LABEL.search(line))


def _names(text: str, licence: str) -> bool:
    if licence.isalpha():  # MIT is also in "permit"
        return bool(re.search(rf"\b{licence}\b", text, re.IGNORECASE))
    return _squeezed(licence) in _squeezed(text)


def _squeezed(text: str) -> str:
    text = re.sub(r"licen[sc]es?|version|\bv(?=\d)|\.0\b|[\W_]", "", text.lower())
    for long, short in _LONG_NAMES.items():
        text = text.replace(long, short)
    return text
