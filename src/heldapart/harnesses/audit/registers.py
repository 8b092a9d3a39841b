"""registry/: the one place that says what a claim id means and which version is current."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any, Self

import yaml
from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from heldapart.harnesses.audit.folder import Folder
from heldapart.harnesses.audit.manifest import FORMAT, Block, Format, Words, listed
from heldapart.harnesses.audit.reading.artifacts import Artifact
from heldapart.harnesses.audit.reading.ids import in_band
from heldapart.harnesses.audit.reading.versions import number
from heldapart.kit import MB, YamlFile, read_text

CONJECTURES = "registry/conjectures.yaml"
VERSIONS = "registry/versions.yaml"
GLOSSARY = "registry/glossary.yaml"
REGISTRY = "."
"""Stands for the target in a finding about a file of the audit's own folder."""


def _version(text: str) -> str:
    if text and not number(text):
        raise ValueError("a version looks like 1.2 or v1.2.3")
    return text


Version = Annotated[str, AfterValidator(_version)]


class Namespace(Block):
    description: str = ""
    authority: str = ""


class Entry(Block):
    id: str = ""
    title: str = ""
    also: Words = ()
    """Other wordings of the same claim, for when the check cannot tell that they are."""
    confidence: float | str | None = None
    status: str = "active"
    home: str = ""
    namespace: str = ""
    notes: str = ""

    @model_validator(mode="after")
    def _has_an_id(self) -> Self:
        if not self.id and self.namespace != "proposed":
            raise ValueError("it needs an `id`, such as C40, or `namespace: proposed`")
        return self

    @property
    def is_closed(self) -> bool:
        return self.status.lower().startswith(("retired", "occupied"))


class Conjectures(Block):
    format: Format = FORMAT
    namespaces: dict[str, Namespace] = Field(default_factory=dict)
    entries: Annotated[tuple[Entry, ...], BeforeValidator(listed)] = ()
    retired: Words = ()


class Lineage(Block):
    current: Version = ""
    lineage: Annotated[tuple[Version, ...], BeforeValidator(listed)] = ()
    aliases: Words = ()
    """What prose calls it, besides its key."""
    file: str = ""
    """TARGET/PATH of the file that is pinned."""
    pinned_cid: str = ""
    pinned_version: Version = ""
    notes: str = ""


@dataclass(frozen=True)
class Registers:
    files: Mapping[str, str] = field(default_factory=dict)
    """Each file's text, by its name in the folder."""
    claims: Mapping[str, Entry] = field(default_factory=dict)
    lineages: Mapping[str, Lineage] = field(default_factory=dict)
    namespaces: int = 0
    lines: Mapping[str, int] = field(default_factory=dict)
    """Where each lineage stands in its file."""
    banded: frozenset[str] = frozenset()
    """The ids that only an entry for a band, such as `C18-C37`, covers."""

    @classmethod
    def read(cls, folder: Folder) -> "Registers":
        paths = {name: folder.path / name for name in (CONJECTURES, VERSIONS, GLOSSARY)}
        return cls.parse({n: read_text(p, 4 * MB) for n, p in paths.items() if p.exists()})

    @classmethod
    def parse(cls, files: Mapping[str, str]) -> "Registers":
        file = YamlFile.parse(files.get(CONJECTURES, ""), CONJECTURES)
        register = file.check(Conjectures, {} if file.data is None else file.data)
        claims: dict[str, Entry] = {}
        for n, entry in enumerate(register.entries):
            if entry.id and claims.setdefault(entry.id, entry) is not entry:
                raise file.error(["entries", n], f"{entry.id} is entered twice.", "Keep one.")
        for name in register.retired:
            entry = claims.get(name) or Entry(id=name)
            claims[name] = entry if entry.is_closed else entry.model_copy(update=_RETIRED)
        banded: set[str] = set()
        for entry in list(claims.values()):
            for name in (name for name in in_band(entry.id) if name not in claims):
                if entry.is_closed:
                    claims[name] = Entry(id=name, status=entry.status)
                else:
                    banded.add(name)
        lineages, lines = _lineages(YamlFile.parse(files.get(VERSIONS, ""), VERSIONS))
        return cls(files, claims, lineages, len(register.namespaces), lines, frozenset(banded))

    @property
    def artifacts(self) -> list[Artifact]:
        return [
            Artifact.named(name, entry.aliases, [*entry.lineage, entry.current], entry.current)
            for name, entry in self.lineages.items()
        ]


_RETIRED = {"status": "retired"}


class _Versions(Block):
    format: Format = FORMAT
    artifacts: dict[str, Any] | list[Any] = Field(default_factory=dict)


def _lineages(file: YamlFile) -> tuple[dict[str, Lineage], dict[str, int]]:
    """Entries stand under `artifacts:` or at the top, by name or as a list with an `id` each."""
    entries, at = _as_written(file.root) or {}, list[str | int]()
    if not isinstance(entries, dict | list) or "artifacts" in entries or "format" in entries:
        entries, at = file.check(_Versions, entries).artifacts, ["artifacts"]
    lineages, lines = {}, {}
    for key, data in entries.items() if isinstance(entries, dict) else enumerate(entries):
        name = key
        if isinstance(key, int):
            name = isinstance(data, dict) and (data.pop("id", "") or data.pop("name", ""))
            if not name:
                raise file.error([*at, key], "an artifact in a list needs an `id`.")
        lineages[str(name)] = file.check(Lineage, data or {}, [*at, key])
        lines[str(name)] = file.line([*at, key])
    return lineages, lines


def _as_written(node: yaml.Node | None) -> Any:
    """Scalars as text, since the version 1.10 is not the number 1.1."""
    if isinstance(node, yaml.MappingNode):
        return {str(key.value): _as_written(value) for key, value in node.value}
    if isinstance(node, yaml.SequenceNode):
        return [_as_written(item) for item in node.value]
    return None if node is None or node.tag.endswith(":null") else node.value
