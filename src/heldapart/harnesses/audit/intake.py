"""Filling the registers from the documents. What the documents dispute is left to a person."""

import re
from typing import Any

import yaml

from heldapart.harnesses.audit.board import in_scope
from heldapart.harnesses.audit.checks.catalogue import checks_of
from heldapart.harnesses.audit.checks.claims import Bindings, collisions, readings, unregistered
from heldapart.harnesses.audit.folder import Folder, as_yaml, write_text
from heldapart.harnesses.audit.manifest import FORMAT
from heldapart.harnesses.audit.reading.artifacts import Index, artifacts_in
from heldapart.harnesses.audit.reading.claims import Definition
from heldapart.harnesses.audit.reading.ids import in_band, split_id
from heldapart.harnesses.audit.reading.versions import mentions, shown, words_of
from heldapart.harnesses.audit.registers import CONJECTURES, VERSIONS, Entry, Registers
from heldapart.harnesses.audit.suite import Suite
from heldapart.kit import BadInput, YamlFile, clip

_STATUS = re.compile(
    r"\|[ *]*(open|active|observation|convergent|resolved|challenged|reserved|alias|occupied"
    r"|retired|proposed|accepted|superseded)\b[ *]*[|·—.]",
    re.IGNORECASE,
)


def fill_registers(folder: Folder, suite: Suite) -> dict[str, list[str]]:
    """Add what is missing, and change nothing that is there."""
    claiming = in_scope(suite, checks_of(folder).get(collisions.id, collisions))
    bindings, known = Bindings(claiming), suite.registers
    entries = [
        _entry(name, bindings)
        for name in sorted(bindings.definitions, key=split_id)
        if name not in known.claims and "/" not in name  # a number that several series share
    ]
    covered = {*known.claims, *known.banded, *bindings.definitions}
    for band in (band for _, reading in readings(claiming) for band in reading.bands):
        if not covered.issuperset(in_band(band.id)):
            entries.append({"id": band.id, "title": clip(band.title, 200), "home": _home(band)})
            covered.update(in_band(band.id))
    lineages = _lineages(suite)
    for name, key, more in ((CONJECTURES, "entries", entries), (VERSIONS, "artifacts", lineages)):
        if more:
            write_text(folder.path / name, _extended(known.files.get(name, ""), name, key, more))
    return {
        "entered": [entry["id"] for entry in entries if "title" in entry],
        "disputed": [entry["id"] for entry in entries if "title" not in entry],
        "undefined": sorted(unregistered(claiming, bindings).keys() - covered, key=split_id),
        "artifacts": list(lineages),
    }


def _entry(name: str, bindings: Bindings) -> dict[str, Any]:
    meanings = bindings.meanings(name)
    if len(meanings) > 1:
        sides = " | ".join(f"{clip(m[0].claim, 80)} ({_home(m[0])})" for m in meanings)
        return {"id": name, "status": "disputed", "notes": f"Choose its title: {sides}"}
    first = min(meanings[0], key=lambda definition: not definition.claim)
    entry: dict[str, Any] = {"id": name, "title": clip(first.claim, 200)}
    # Rewordings are linked to each other, not always to the first.
    strays = (d for d in meanings[0] if d.claim and not bindings.is_entered([d], Entry(**entry)))
    if also := list(dict.fromkeys(clip(d.claim, 200) for d in strays)):
        entry["also"] = also
    stated = {definition.confidence for definition in meanings[0]} - {""}
    if len(stated) == 1:
        one = re.fullmatch(r"~?(\d+) ?%", text := stated.pop())
        entry["confidence"] = int(one[1]) / 100 if one else text
    statuses = {found.lower() for d in meanings[0] for found in _STATUS.findall(d.evidence)}
    if len(statuses) == 1:
        entry["status"] = statuses.pop()
    return entry | {"home": _home(first)}


def _home(definition: Definition) -> str:
    return f"{definition.document.target}/{definition.document.path}"


def _lineages(suite: Suite) -> dict[str, dict[str, Any]]:
    """One for each artifact, with the older versions that prose gives it."""
    known = {name for artifact in suite.registers.artifacts for name in artifact.names}
    found = [a for a in artifacts_in(suite.documents) if a.name and words_of(a.name) not in known]
    index = Index(found)
    lineages = {artifact.name: set(artifact.versions) for artifact in found}
    named: set[str] = set()
    for document in suite.documents:
        for mention in mentions(document) if document.is_markdown else ():
            about = index.tied_to(mention)
            named.update(artifact.name for artifact in about if artifact.home is not document)
            if len(about) == 1 and mention.version < about[0].current:
                lineages[about[0].name].add(mention.version)
    return {
        artifact.name: {
            "current": shown(artifact.current),
            "lineage": [shown(version) for version in sorted(lineages[artifact.name])],
        }
        for artifact in found
        # A lone `MILESTONE_V5_3.md` that nothing else names is a note about something else's 5.3.
        if artifact.name in named
        or len(artifact.versions) > 1
        or not (artifact.home and artifact.home.is_markdown)
    }


def _extended(text: str, name: str, key: str, more: Any) -> str:
    """The file's text with entries added under `key`. Its comments and layout stay."""
    text = text.rstrip("\n") + "\n"
    file = YamlFile.parse(text, name)
    if file.root is None:
        return text.lstrip("\n") + as_yaml({"format": FORMAT, key: more})
    pairs = file.root.value if isinstance(file.root, yaml.MappingNode) else []
    label, node = next(((k, v) for k, v in pairs if k.value == key), (None, file.root))
    if not label and (name == CONJECTURES or "format" in file.data):
        text += as_yaml({key: more})
    elif label and not file.data[key]:
        rest = text[node.end_mark.index :].lstrip(" ").removeprefix("\n")
        text = text[: label.start_mark.index] + as_yaml({key: more}) + rest
    else:
        if isinstance(more, dict) and isinstance(node, yaml.SequenceNode):
            more = [{"id": artifact, **fields} for artifact, fields in more.items()]
        added = "".join(" " * node.start_mark.column + t for t in as_yaml(more).splitlines(True))
        end = text.rfind("\n", 0, node.end_mark.index) + 1
        text = text[:end] + added + text[end:]
    try:
        Registers.parse({name: text})
    except BadInput:
        raise BadInput(
            f"{name}: entries cannot be added to `{key}` as it is written.",
            "Put each entry on a line of its own, not between brackets.",
        ) from None
    return text
