"""Licences: documents and repositories state the one that their role calls for."""

import re
from collections.abc import Iterator

from heldapart.harnesses.audit.findings import Finding, check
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
_LONG_NAMES = {
    "creativecommons": "cc",
    "attribution": "by",
    "sharealike": "sa",
    "noncommercial": "nc",
    "noderivatives": "nd",
    "gnugeneralpublic": "gpl",
}


@check("AP-LIC-001", "minor", "Each role carries its licence.", (*PROSE, *_FILES))
def presence(suite: Suite) -> Iterator[Finding]:
    rules = suite.manifest.licences
    for target in suite.manifest.targets:
        if target.kind != "repo" or target.id in suite.unreached:
            continue
        documents = suite.of(target.id)
        if wanted := _for_role(rules.files, target.role):
            for document in documents:
                if document.is_markdown and not _FILE.fullmatch(document.name):
                    yield from _fault(document, wanted, _statements(document))
        if wanted := _for_role(rules.repos, target.role):
            files = [document for document in documents if _FILE.fullmatch(document.path)]
            if not files:
                message = f"The repository has no licence file; it should carry {wanted}."
                yield Finding(target.id, "LICENSE", 1, message, key="licence")
            elif not any(_names(file.text[:1000], wanted) for file in files):
                lines = enumerate(files[0].text.split("\n"), 1)
                yield from _fault(files[0], wanted, [x for x in lines if x[1].strip()][:1])


def _for_role(licences: dict[str, str], role: str) -> str:
    return next((name for key, name in licences.items() if key.lower() == role), "")


def _fault(document: Document, wanted: str, stated: list[tuple[int, str]]) -> Iterator[Finding]:
    if not stated:
        yield document.finding(1, f"It states no licence; it should carry {wanted}.", key="licence")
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
