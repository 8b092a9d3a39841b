"""Versions: a file is what its name says, and prose agrees with the lineage."""

import posixpath
import re
from collections.abc import Iterator

from heldapart.harnesses.audit.findings import Finding, NotChecked, check, nothing_to_compare, where
from heldapart.harnesses.audit.reading import versions
from heldapart.harnesses.audit.reading.artifacts import Artifact, Index, artifacts_in
from heldapart.harnesses.audit.reading.documents import Document
from heldapart.harnesses.audit.reading.globs import PROSE
from heldapart.harnesses.audit.reading.versions import Mention, covers, shown
from heldapart.harnesses.audit.registers import REGISTRY, VERSIONS
from heldapart.harnesses.audit.suite import Suite


@check("AP-VER-001", "blocker", "A versioned file holds the version that it is named.", ["*.json"])
def named_and_held(suite: Suite) -> Iterator[Finding | NotChecked]:
    compared = 0
    for document in suite.documents:
        # A bare `v2` is as often a draft or a phase, beside a `version` that is the format's.
        if not (named := versions.in_name(document.name)) or len(named[1]) < 2:
            continue
        try:
            stated = versions.inside(document)
        except ValueError as error:
            yield NotChecked(document.target, document.path, f"Not valid JSON: {error}.")
            continue
        compared += stated is not None
        if stated and (held := versions.number(stated[1])) and not covers(named[1], held):
            line = document.text.split("\n")[stated[0] - 1]
            message = f"The name says {shown(named[1])}, but the file holds {stated[1][:40]}."
            yield document.finding(stated[0], message, line, key="version")
    if not compared:
        yield nothing_to_compare("no JSON file has a version both in its name and inside.")


@check("AP-VER-002", "minor", "What prose calls the current version is the current version.")
def current_heads(suite: Suite) -> Iterator[Finding | NotChecked]:
    entered = [artifact for artifact in suite.registers.artifacts if artifact.current]
    known = {name for artifact in entered for name in artifact.names}
    seen = (a for a in artifacts_in(suite.documents) if versions.words_of(a.name) not in known)
    index = Index([*entered, *seen])
    heads = [
        (document, mention, about)
        for document, mention in _mentions(suite)
        if mention.is_head and (about := _subjects(index, document, mention))
    ]
    if not heads:
        yield nothing_to_compare("no text calls a version of a known artifact the current one.")
    for document, mention, about in heads:
        if not any(_is_current(artifact, mention) for artifact in about):
            artifact, home = about[0], about[0].home
            source = f"{where(home.target, home.path)} shows" if home else "the register has"
            message = f"{mention.written} is called the current {artifact.name}, "
            message += f"but {source} {shown(artifact.current)}."
            key = f"{artifact.name} {shown(mention.version)}"
            yield document.finding(mention.line, message, mention.evidence, key=key, cause=key)


@check("AP-VER-003", "minor", "Every version that prose names is in a lineage.", PROSE)
def phantoms(suite: Suite) -> Iterator[Finding | NotChecked]:
    artifacts = suite.registers.artifacts
    if VERSIONS not in suite.registers.files and artifacts_in(suite.documents):
        yield NotChecked(REGISTRY, VERSIONS, "There is none yet: run `heldapart audit intake`.")
        return
    index, reported, compared = Index(artifacts), set(), 0
    there = {(document.target, document.path) for document in suite.documents}
    for document, mention in _mentions(suite):
        if there & _linked(document, mention):
            continue
        if about := index.tied_to(mention):
            lineage = f"the lineage of {about[0].name}"
        elif _may_be_ours(mention, artifacts):
            about, lineage = artifacts, "any lineage"
        else:
            continue
        compared += 1
        key = shown(mention.version)
        if (document, key) not in reported and not any(a.has(mention.version) for a in about):
            reported.add((document, key))
            message = f"{mention.written} is not in {lineage}."
            cause = f"{key.removesuffix('.0')} in {lineage}"
            yield document.finding(mention.line, message, mention.evidence, key=key, cause=cause)
    if not compared:
        yield nothing_to_compare(f"no text gives a version to an artifact of {VERSIONS}.")


def _linked(document: Document, mention: Mention) -> set[tuple[str, str]]:
    """The files that its line links to by a path that holds the version."""
    links = (to for to in re.findall(r"\]\(([^)#\s]+)", mention.evidence) if mention.written in to)
    folder = posixpath.dirname(document.path)
    return {(document.target, posixpath.normpath(posixpath.join(folder, to))) for to in links}


def _mentions(suite: Suite) -> Iterator[tuple[Document, Mention]]:
    for document in suite.documents:
        for mention in versions.mentions(document) if document.is_markdown else ():
            yield document, mention


def _subjects(index: Index, document: Document, mention: Mention) -> list[Artifact]:
    """By the clause. If that names nothing: by the headings, or by the rest of the document."""
    found = index.tied_to(mention)
    if found or mention.has_subject or (found := index.under_heading(mention)):
        return found
    named = {a.name: a for other in versions.mentions(document) for a in index.tied_to(other)}
    fitting = [artifact for artifact in named.values() if artifact.has_major(mention.version)]
    return fitting if len(fitting) == 1 else []


def _is_current(artifact: Artifact, mention: Mention) -> bool:
    """Names of files lag behind, so without a register only an older version is surely wrong."""
    is_ahead = artifact.home is not None and mention.version > artifact.current
    return is_ahead or covers(mention.version, artifact.current)


def _may_be_ours(mention: Mention, artifacts: list[Artifact]) -> bool:
    """A bare `V5.5` is, if something here has a version 5. The vertex `V25` is not."""
    is_bare = mention.written[0] == "V" and len(mention.version) > 1 and not mention.has_subject
    return is_bare and any(artifact.has_major(mention.version) for artifact in artifacts)
