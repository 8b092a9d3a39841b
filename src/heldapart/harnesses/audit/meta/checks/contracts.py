"""I1: what a manifest, a bundle or a definition declares is there."""

import posixpath
import re
from collections.abc import Iterator
from typing import Any

from heldapart.harnesses.audit.findings import Finding, check
from heldapart.harnesses.audit.meta.domain import (
    MANIFESTS,
    Declared,
    Domain,
    data_of,
    faults,
    is_absolute,
    line_of,
)
from heldapart.harnesses.audit.meta.markdown import is_web, key_of, names_in
from heldapart.harnesses.audit.meta.reports import REALITY
from heldapart.harnesses.audit.reading.documents import Document
from heldapart.harnesses.audit.reading.globs import PROSE

DECLARING = (*PROSE, *MANIFESTS)

_NEEDS = re.compile(
    r"requires|depends_on|uses|consumes|members|(?:related_)?(?:skills|agents|runtimes|protocols)"
)
_PATHS = {"path", "file", "entry", "entrypoint", "script"}
_PACKAGE = ("main", "module", "types", "bin", "exports")


@check("I1", "major", "Declared contracts resolve.", DECLARING)
def contracts_resolve(domain: Domain) -> Iterator[Finding]:
    return faults(domain.looked_up(contracts))


def contracts(domain: Domain) -> Iterator[Declared]:
    known = {key_of(name) for d in domain.documents for name in _parts(d.path)}
    known |= {key_of(n) for d in domain.matching(DECLARING) for n in (name_of(d), *offers(d))}
    for document in domain.matching(DECLARING):
        for name in needs(document):
            found = key_of(name) in known or name in domain.by_path or domain.exists(document, name)
            yield _declared(document, name, found, "nothing provides it")
        for path in _paths(document):
            if not is_web(path) and not re.search(r"[*{$<]", path):
                yield _declared(document, path, domain.exists(document, path), "it is not there")
        if document.name == "pyproject.toml":
            for target in _entry_points(document):
                found = _is_defined(domain, document, target)
                yield _declared(document, target, found, "no module here defines it")


def needs(document: Document) -> list[str]:
    fields = data_of(document).items()
    return [name for key, value in fields if _NEEDS.fullmatch(key) for name in names_in(value)]


def offers(document: Document) -> list[str]:
    return names_in(data_of(document).get("provides"))


def name_of(document: Document) -> str:
    data = data_of(document)
    return next((data[k] for k in ("name", "id", "agent_id") if isinstance(data.get(k), str)), "")


def strings(value: Any, key: str = "") -> Iterator[tuple[str, str]]:
    """Every string in some data, with the key that it stands under."""
    if isinstance(value, str):
        yield key, value
    elif isinstance(value, dict):
        for name, inner in value.items():
            yield from strings(inner, key_of(name))
    elif isinstance(value, list):
        for inner in value:
            yield from strings(inner, key)


def _parts(path: str) -> list[str]:
    return posixpath.splitext(path)[0].split("/")


def _paths(document: Document) -> list[str]:
    data = data_of(document)
    if document.name == "package.json":
        return [text for key in _PACKAGE for _, text in strings(data.get(key))]
    if document.name == "pyproject.toml":
        return [text for key, text in strings(data.get("project")) if key in ("readme", "file")]
    if document.name.endswith("mcp.json"):
        words = (text for key, text in strings(data) if key in ("command", "args", "cwd"))
        return [word for word in words if is_absolute(word) or word.startswith(("./", "../"))]
    return [] if document.is_markdown else [text for key, text in strings(data) if key in _PATHS]


def _entry_points(document: Document) -> list[str]:
    project = data_of(document).get("project")
    groups = ("scripts", "gui-scripts", "entry-points") if isinstance(project, dict) else ()
    return [text for group in groups for _, text in strings((project or {}).get(group))]


def _is_defined(domain: Domain, document: Document, target: str) -> bool:
    module, _, name = (part.strip() for part in target.partition("[")[0].partition(":"))
    word = re.compile(rf"\b{re.escape(name.partition('.')[0])}\b|import \*|def __getattr__")
    paths = (
        posixpath.join(posixpath.dirname(document.path), base, module.replace(".", "/") + end)
        for base in ("", "src", "lib", "python")
        for end in (".py", "/__init__.py")
    )
    sources = filter(None, map(domain.by_path.get, paths))
    return any(not name or word.search(source.text) for source in sources)


def _declared(document: Document, text: str, found: bool, why: str) -> Declared:
    problem = "" if found else f"`{text}` is declared, but {why}."
    advice = f"{REALITY} add or install it; a contract is a promise to others."
    return Declared(document, line_of(document, text), text, problem, advice)
