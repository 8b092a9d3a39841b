"""I2: links, anchors and paths lead somewhere, on this machine."""

import os
import posixpath
import re
from collections.abc import Iterator

from heldapart.harnesses.audit.findings import Finding, check
from heldapart.harnesses.audit.meta.domain import KINDS, Declared, Domain, faults, lines_of
from heldapart.harnesses.audit.meta.markdown import WIDE_MARKS, WORD_START, is_web, outline
from heldapart.harnesses.audit.meta.reports import REALITY, RULE
from heldapart.harnesses.audit.reading.documents import Document
from heldapart.harnesses.audit.reading.globs import PROSE, matcher
from heldapart.harnesses.audit.targets.git import ignored

# A fixed list, not what this machine has: every machine must take the same words for a path.
_ROOTS = "home|Users|root|mnt|media|opt|srv|var|etc|usr|tmp|private|Volumes"
_START = rf"(?:/(?:{_ROOTS})/|~/|[A-Za-z]:[\\/](?!/))"
_ABSOLUTE = re.compile(rf"{WORD_START}(?<![/.:~}}>)-]){_START}[^\s`'\"()\[\],;|{WIDE_MARKS}]+")
_RELATIVE = re.compile(r"(?:[\w.-]+/)+(?:[\w.-]+\.[a-z]\w{0,5})?")
_PATTERN = re.compile(
    r"[*{}<>$%]|(?:home|Users)[\\/](?i:user_?name|you|your[-_]?(?:user)?name)\b|^/tmp/[^/]*/?$"
)
"""What stands for a path and is none: a glob, a placeholder, a scratch file."""
_PLACEHOLDER = re.compile(
    r"(?<![A-Za-z])(?:N{3,}|nnnn|[xX]{3,}|YYYY|yyyy|foo|bar|baz)(?![A-Za-z])|\.\.\.|…"
    r"|path/to/|(?:^|/)(?:my|your|some)[-_]"
)
_HISTORY = re.compile(r"change ?log|^(?:changes|history|news)\b|release.?notes|\w+ history$", re.I)
_AN_EXAMPLE = re.compile(
    r"\b(?:e\.g\.|for (?:example|instance)|such as|examples?\b(?![./]\w)"
    r"|creat(?:e|es|ing)\b|generates?\b|(?:renamed|removed|deleted|formerly|previously)\b)"
    r"(?!.*[.;] )",
    re.IGNORECASE,
)


@check("I2", "major", "References resolve: paths, links and anchors.", PROSE)
def references_resolve(domain: Domain) -> Iterator[Finding]:
    return faults(domain.looked_up(references))


def references(domain: Domain) -> Iterator[Declared]:
    """A missing path that git ignores is one that a build or a user makes."""
    named = [one for one in _named(domain) if not (one.problem and is_not_meant(one))]
    missing = (one.text for one in named if one.problem and _RELATIVE.fullmatch(one.text))
    built = ignored(domain.root, (path for path in missing if ".." not in path))
    return (one for one in named if not (one.problem and one.text in built))


def is_not_meant(one: Declared) -> bool:
    """Whether a path is history, an example or a placeholder, so that it need not exist."""
    document = one.document
    headings = document.layout.heading_over(one.line).trail
    if _PLACEHOLDER.search(one.text) or any(map(_HISTORY.search, (document.name, *headings))):
        return True
    before = lines_of(document)[one.line - 1].partition(one.text)[0][-200:]
    if (one.line, one.text) in document.once("links", lambda: set(outline(document).links)):
        # A reader will click it, example or not.
        return "template" in document.name.lower()
    is_example = any(re.match(r"\W*examples?\b", text, re.IGNORECASE) for text in headings)
    return is_example or "template" in document.name.lower() or bool(_AN_EXAMPLE.search(before))


def _named(domain: Domain) -> Iterator[Declared]:
    for document in domain.matching(PROSE):
        for line, address in outline(document).links:
            if address.startswith("file:///") or re.match(_START, address):
                yield _absolute(domain, document, line, address.removeprefix("file://"))
            elif not is_web(address) and not _PATTERN.search(address):
                yield _link(domain, document, line, address)
        for line, span in outline(document).spans:
            if _RELATIVE.fullmatch(span) and (one := _relative(domain, document, line, span)):
                yield one
        spaced = {(n, s.partition(" ")[0]): s for n, s in outline(document).spans if " " in s}
        # In a manual, ~/x is where something may come to be. In a control file it is relied on.
        relies = matcher(KINDS["control"])(document.path)
        for line, text in document.lines_with(_ABSOLUTE):
            for path in (path for path in _ABSOLUTE.findall(text) if relies or path[0] != "~"):
                if not _PATTERN.search(path := path.strip("*").rstrip(".:!?…")):
                    yield _absolute(domain, document, line, path, spaced.get((line, path), ""))


def target_of(document: Document, address: str) -> str:
    """A link's file, from the domain's folder, where `/` also starts."""
    path = re.split("[#?]", address)[0]
    joined = posixpath.join(posixpath.dirname(document.path), path or document.name)
    return posixpath.normpath(joined.lstrip("/"))


def _link(domain: Domain, document: Document, line: int, address: str) -> Declared:
    path, anchor = target_of(document, address), address.partition("#")[2].lower()
    if not os.path.exists(domain.root / path):
        problem = f"The link to `{address}` leads nowhere."
        return Declared(
            document, line, address, problem, f"{REALITY} restore it, or repoint the link."
        )
    target = domain.by_path.get(path)
    is_heading = target and target.is_markdown and not re.fullmatch(r"|top|l\d+(-l\d+)?", anchor)
    if target and is_heading and anchor not in outline(target).anchors:
        problem = f"{path} has no heading `#{anchor}`."
        return Declared(document, line, address, problem, f"{RULE} link to a heading that it has.")
    return Declared(document, line, address)


def _relative(domain: Domain, document: Document, line: int, path: str) -> Declared | None:
    """Only where its first folder is there: other code spans are often examples."""
    bases = (domain.root, (domain.root / document.path).parent)
    if not any(os.path.isdir(base / path.removeprefix("./").partition("/")[0]) for base in bases):
        return None
    if any(os.path.exists(base / path) for base in bases):
        return Declared(document, line, path)
    advice = f"{REALITY} restore it, or name its new place."
    return Declared(document, line, path, f"`{path}` is not there.", advice)


def _absolute(
    domain: Domain, document: Document, line: int, path: str, with_spaces: str = ""
) -> Declared:
    if any(domain.exists(document, name) for name in (path, with_spaces) if name):
        return Declared(document, line, path)
    advice = f"{RULE} name it by a relative path or a setting, which holds on every machine."
    advice = f"{REALITY} put it there." if path.startswith("~") else advice
    return Declared(document, line, path, f"`{path}` does not exist on this machine.", advice)
