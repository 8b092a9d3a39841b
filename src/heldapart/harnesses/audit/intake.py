"""Filling the registers from the documents. What the documents dispute is left to a person."""

import re
from typing import Any

import yaml

from heldapart.harnesses.audit.board import in_scope
from heldapart.harnesses.audit.checks.catalogue import checks_of
from heldapart.harnesses.audit.checks.claims import Bindings, collisions, readings
from heldapart.harnesses.audit.folder import Folder, as_yaml, write_text
from heldapart.harnesses.audit.manifest import FORMAT
from heldapart.harnesses.audit.reading import versions
from heldapart.harnesses.audit.reading.claims import Definition, split_id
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
        if name not in known.claims
    ]
    cited = {name for _, reading in readings(claiming) for name in reading.citations}
    lineages = _lineages(suite)
    files = dict(known.files)
    files[CONJECTURES] = _extended(files, CONJECTURES, "entries", entries)
    files[VERSIONS] = _extended(files, VERSIONS, "artifacts", lineages)
    for name in (CONJECTURES, VERSIONS):
        if files[name] != known.files.get(name):
            write_text(folder.path / name, files[name])
    return {
        "entered": [entry["id"] for entry in entries if "title" in entry],
        "disputed": [entry["id"] for entry in entries if "title" not in entry],
        "undefined": sorted(cited - {*known.claims, *bindings.definitions}, key=split_id),
        "artifacts": list(lineages),
    }


def _entry(name: str, bindings: Bindings) -> dict[str, Any]:
    meanings = bindings.meanings(name)
    if len(meanings) > 1:
        sides = " | ".join(f"{clip(m[0].claim, 80)} ({_home(m[0])})" for m in meanings)
        return {"id": name, "status": "disputed", "notes": f"Choose its title: {sides}"}
    first = meanings[0][0]
    entry: dict[str, Any] = {"id": name, "title": clip(first.claim, 200)}
    # Rewordings are linked to each other, not always to the first.
    strays = (d for d in meanings[0] if not bindings.is_entered([d], Entry(**entry)))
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
    """One for each family of versioned files, with the older versions that prose gives it."""
    known = {name for artifact in suite.registers.artifacts for name in artifact.names}
    found = [
        artifact
        for artifact in versions.artifacts_in(suite.documents)
        if artifact.name and versions.words_of(artifact.name) not in known
    ]
    index = versions.Index(found)
    lineages = {artifact.name: set(artifact.versions) for artifact in found}
    for document in suite.documents:
        for mention in versions.mentions(document) if document.is_markdown else ():
            about = index.named(mention.before, mention.version, reach=2)
            if len(about) == 1 and mention.version < about[0].current:
                lineages[about[0].name].add(mention.version)
    return {
        artifact.name: {
            "current": versions.shown(artifact.current),
            "lineage": [versions.shown(version) for version in sorted(lineages[artifact.name])],
        }
        for artifact in found
    }


def _extended(files: dict[str, str], name: str, key: str, more: Any) -> str:
    """The file's text with entries added under `key`. Its comments and layout stay."""
    text = files.get(name, "").rstrip("\n") + "\n"
    file = YamlFile.parse(text, name)
    if file.root is None:
        return text.lstrip("\n") + as_yaml({"format": FORMAT, key: more})
    if not more:
        return files[name]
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
