"""Versions: a file is what its name says, and prose agrees with the lineage."""

from collections.abc import Iterator

from heldapart.harnesses.audit.findings import Finding, NotChecked, check, where
from heldapart.harnesses.audit.reading import versions
from heldapart.harnesses.audit.reading.documents import Document
from heldapart.harnesses.audit.reading.globs import PROSE
from heldapart.harnesses.audit.reading.versions import Artifact, Index, Mention, covers, shown
from heldapart.harnesses.audit.registers import REGISTRY, VERSIONS
from heldapart.harnesses.audit.suite import Suite


@check("AP-VER-001", "blocker", "A versioned file holds the version that it is named.", ["*.json"])
def named_and_held(suite: Suite) -> Iterator[Finding | NotChecked]:
    for document in suite.documents:
        if not (named := versions.in_name(document.name)):
            continue
        try:
            stated = versions.inside(document)
        except ValueError as error:
            yield NotChecked(document.target, document.path, f"Not valid JSON: {error}.")
            continue
        if stated and (held := versions.number(stated[1])) and not covers(named[1], held):
            line = document.text.split("\n")[stated[0] - 1]
            message = f"The name says {shown(named[1])}, but the file holds {stated[1][:40]}."
            yield document.finding(stated[0], message, line, key="version")


@check("AP-VER-002", "major", "What prose calls the current version is the current version.")
def current_heads(suite: Suite) -> Iterator[Finding]:
    entered = [artifact for artifact in suite.registers.artifacts if artifact.current]
    known = {name for artifact in entered for name in artifact.names}
    seen = versions.artifacts_in(suite.documents)
    artifacts = [*entered, *(a for a in seen if versions.words_of(a.name) not in known)]
    index = Index(artifacts)
    for document, mention in _mentions(suite):
        if not mention.is_head:
            continue
        about = _subjects(index, artifacts, document, mention)
        if about and not any(_is_current(artifact, mention) for artifact in about):
            artifact, home = about[0], about[0].home
            source = f"{where(home.target, home.path)} shows" if home else "the register has"
            yield document.finding(
                mention.line,
                f"{mention.written} is called the current {artifact.name}, "
                f"but {source} {shown(artifact.current)}.",
                mention.evidence,
                key=f"{artifact.name} {shown(mention.version)}",
            )


@check("AP-VER-003", "major", "Every version that prose names is in a lineage.", PROSE)
def phantoms(suite: Suite) -> Iterator[Finding | NotChecked]:
    artifacts = suite.registers.artifacts
    index, reported = Index(artifacts), set()
    for document, mention in _mentions(suite):
        if VERSIONS not in suite.registers.files:
            yield NotChecked(REGISTRY, VERSIONS, "There is none yet: run `heldapart audit intake`.")
            return
        if about := index.named(mention.before, mention.version, reach=2):
            lineage = f"the lineage of {about[0].name}"
        elif _may_be_ours(mention, artifacts):
            about, lineage = artifacts, "any lineage"
        else:
            continue
        key = (document.target, document.path, mention.version)
        if key not in reported and not any(artifact.has(mention.version) for artifact in about):
            reported.add(key)
            message = f"{mention.written} is not in {lineage}."
            yield document.finding(mention.line, message, mention.evidence, key=shown(key[2]))


def _mentions(suite: Suite) -> Iterator[tuple[Document, Mention]]:
    for document in suite.documents:
        for mention in versions.mentions(document) if document.is_markdown else ():
            yield document, mention


def _subjects(
    index: Index, artifacts: list[Artifact], document: Document, mention: Mention
) -> list[Artifact]:
    """By the clause; or, if that names nothing, by the headings; or the only one that fits."""
    found = index.named(mention.before, mention.version, reach=8)
    if found or mention.has_subject:
        return found
    if found := index.named(mention.heading, mention.version, reach=len(mention.heading)):
        return found
    fitting = [
        artifact
        for artifact in artifacts
        if artifact.has_major(mention.version)
        and (not artifact.home or artifact.home.target == document.target)
    ]
    return fitting if len(fitting) == 1 else []


def _is_current(artifact: Artifact, mention: Mention) -> bool:
    """Names of files lag behind, so without a register only an older version is surely wrong."""
    is_ahead = artifact.home is not None and mention.version > artifact.current
    return is_ahead or covers(mention.version, artifact.current)


def _may_be_ours(mention: Mention, artifacts: list[Artifact]) -> bool:
    """A bare `V5.5` is; the `v3.11` of somebody's Python, or the vertex `V25`, is not."""
    if mention.has_subject or len(mention.version) < 2 or not artifacts:
        return False
    is_akin = any(artifact.has_major(mention.version) for artifact in artifacts)
    return mention.written[0] == "V" or (mention.written[0] == "v" and is_akin)
