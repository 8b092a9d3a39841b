"""A domain: a folder of files on one machine, and where its rules are written."""

import os
import re
import tomllib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from heldapart.harnesses.audit.findings import Finding, NotChecked
from heldapart.harnesses.audit.meta.markdown import MAX_DOCUMENT, fields_of, key_of, outline
from heldapart.harnesses.audit.reading.documents import Document
from heldapart.harnesses.audit.reading.globs import matcher
from heldapart.harnesses.audit.targets.trees import read_tree
from heldapart.kit import MB, BadInput, YamlFile, parse_json

_DATA = (".json", ".yaml", ".yml", ".toml")
CONTROLS = (
    "AGENTS.md",
    "CLAUDE.md",
    "GEMINI.md",
    "CONTRIBUTING.md",
    ".cursorrules",
    "copilot-instructions.md",
)
MANIFESTS = (
    "pyproject.toml",
    "package.json",
    "mcp.json",
    ".mcp.json",
    *(f"*{stem}*{end}" for stem in ("manifest", "bundle", "binding") for end in _DATA),
    *(f"**/{folder}/*{end}" for folder in ("bundles", "bindings") for end in _DATA),
)
REGISTERS = tuple(
    f"{stem}{end}"
    for stem in ("index", "register", "registry", "catalog", "catalogue", "inventory")
    for end in (".md", *_DATA)
)
KINDS = {
    "control": (*CONTROLS, "SKILL.md", "*.mdc"),
    "policy": ("*polic*.md", "*rules*.md", "*governance*.md", "*standard*.md", "**/policies/*.md"),
    "decision": ("*decision*.md", "adr-*.md", "**/adr/*.md", "**/decisions/*.md"),
    "manifest": MANIFESTS,
    "register": REGISTERS,
}


@dataclass(frozen=True)
class Declared:
    """Something that a file says is there. With no `problem`, it was looked up and is."""

    document: Document
    line: int
    text: str
    problem: str = ""
    advice: str = ""


@dataclass
class Domain:
    root: Path
    documents: list[Document]
    unread: list[NotChecked] = field(default_factory=list)
    disk: Path | None = None
    """Where the machine's file system is mounted, if it is not this one."""
    _looked_up: dict[object, list[Declared]] = field(default_factory=dict)

    @classmethod
    def read(cls, root: Path, exclude: Sequence[str] = (), disk: Path | None = None) -> "Domain":
        for folder in filter(None, (root, disk)):
            if not folder.is_dir():
                raise BadInput(f"{folder} is not a folder.", "Check the path.")
        try:
            matcher(tuple(exclude))
        except ValueError as error:
            raise BadInput(f"`exclude` holds a malformed glob: {error}.") from None
        found = [_parsed(item) for item in read_tree("", root, tuple(exclude))]
        documents = [item for item in found if isinstance(item, Document)]
        unread = [item for item in found if isinstance(item, NotChecked)]
        return cls(root, documents, unread, disk)

    @cached_property
    def by_path(self) -> dict[str, Document]:
        return {document.path: document for document in self.documents}

    def matching(self, globs: Sequence[str]) -> list[Document]:
        wanted = matcher(tuple(globs))
        return [document for document in self.documents if wanted(document.path)]

    def looked_up(self, look: "Callable[[Domain], Iterator[Declared]]") -> list[Declared]:
        """Each thing once for a file, so that it has one standing."""
        if look not in self._looked_up:
            every = sorted(look(self), key=lambda one: bool(one.problem))
            self._looked_up[look] = list({(d.document.path, d.text): d for d in every}.values())
        return self._looked_up[look]

    def exists(self, document: Document, name: str) -> bool:
        """Whether a path that `document` names is there, on this machine."""
        if name.startswith("~") and not self.disk:
            return os.path.exists(os.path.expanduser(name))
        if self.disk and is_absolute(name):
            inside = re.sub(r"^[A-Za-z]:", "", name).replace("\\", "/").lstrip("/")
            homes = sorted(self.disk.glob("home/*")) if name.startswith("~") else [self.disk]
            return any(os.path.exists(base / inside.removeprefix("~/")) for base in homes)
        return os.path.exists((self.root / document.path).parent / name)


def is_absolute(name: str) -> bool:
    return bool(re.match(r"/|~/|[A-Za-z]:[\\/]", name))


def data_of(document: Document) -> dict[str, Any]:
    """A manifest's or a register's content, or a Markdown file's front matter."""
    if document.is_markdown:
        return fields_of(document)

    def parse() -> dict[str, Any]:
        name = document.name.lower()
        if name.endswith(".toml"):
            data: Any = tomllib.loads(document.text)
        elif name.endswith(".json"):
            data = parse_json(document.text.encode(), document.path)
        else:
            data = YamlFile.parse(document.text, document.path).data
        return {key_of(k): v for k, v in data.items()} if isinstance(data, dict) else {"": data}

    return document.once("data", parse)


def lines_of(document: Document) -> list[str]:
    return document.once("lines", lambda: document.text.split("\n"))


def line_of(document: Document, text: str) -> int:
    return document.text.count("\n", 0, max(0, document.text.find(text))) + 1


def fault(document: Document, line: int, key: str, message: str, advice: str) -> Finding:
    evidence = lines_of(document)[line - 1]
    return document.finding(line, message, evidence, key=key, advice=advice, cause=message)


def faults(declared: Sequence[Declared]) -> Iterator[Finding]:
    return (fault(d.document, d.line, d.text, d.problem, d.advice) for d in declared if d.problem)


def discover(domain: Domain) -> list[dict[str, str]]:
    """The files that hold its rules, and the control files of the folders above it."""
    found = {
        document.path: kind
        for kind, globs in reversed(KINDS.items())
        for document in domain.matching(globs)
    }
    rules = [{"kind": kind, "path": path} for path, kind in sorted(found.items())]
    for depth, above in enumerate(domain.root.resolve().parents, 1):
        inherited = (name for name in CONTROLS if os.path.isfile(above / name))
        rules += [{"kind": "inherited", "path": "../" * depth + name} for name in inherited]
    return rules


def _parsed(item: Document | NotChecked) -> Document | NotChecked:
    """A file that its checks could not read must not count as covered."""
    if isinstance(item, NotChecked):
        return item
    if not (item.is_markdown or matcher((*MANIFESTS, *REGISTERS))(item.path)):
        return item
    if len(item.data) > MAX_DOCUMENT:
        return NotChecked("", item.path, f"Larger than the limit of {MAX_DOCUMENT // MB} MB.")
    try:
        (outline if item.is_markdown else data_of)(item)
    except (BadInput, ValueError, RecursionError) as error:
        return NotChecked("", item.path, f"It cannot be parsed: {error}")
    return item
