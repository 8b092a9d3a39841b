"""The audit's folder: where its files lie, and its name in the ledger."""

import contextlib
import fcntl
import hashlib
import json
import os
import re
from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import yaml

from heldapart.harnesses.audit.manifest import FORMAT, Block, Manifest, load_manifest
from heldapart.kit import (
    MB,
    BadInput,
    Ledger,
    RecordLog,
    YamlFile,
    digest,
    now,
    read_text,
    write_atomic,
)

M = TypeVar("M", bound=Block)
MANIFEST = "manifest.yaml"
OUTPUT = (
    *(f"critiques/{name}/" for name in ("open", "accepted", "resolved", "rejected", "seals")),
    "reviews/cycle-*/",
    "plans/cycle-*-plan.md",
    "plans/patches/",
    "chronicles/*_audit_cycle_*.md",
    "benchmarks/history.jsonl",
    "benchmarks/last-check.json",
    "benchmarks/REPORT.md",
)
"""What the audit writes. It quotes faults, so it is left out of a target that holds it."""
_IGNORE_ALL = b"# Made by heldapart audit. Everything here can be deleted.\n*\n"


class Folder:
    def __init__(self, path: Path) -> None:
        self.path = path.resolve()
        self.workspace = self.path / "workspace"
        self.id = hashlib.sha256(os.fsencode(self.path)).hexdigest()[:12]
        self.run = f"audit:{self.id}"
        """The name of its events and of its chain in the ledger."""
        self._locked = False

    @classmethod
    def find(cls, named: Path | None) -> "Folder":
        """The named folder; else the nearest one, from here upwards, that holds a manifest."""
        if named and named.name == MANIFEST:
            named = named.parent
        for path in [named] if named else [Path.cwd(), *Path.cwd().parents]:
            if (path / MANIFEST).is_file():
                return cls(path)
        raise BadInput(
            f"There is no {MANIFEST} in {named or 'this folder or above it'}.",
            "Write one with `heldapart audit init`.",
        )

    @cached_property
    def manifest_file(self) -> YamlFile:
        return YamlFile.read(self.path / MANIFEST)

    @cached_property
    def manifest(self) -> Manifest:
        return load_manifest(self.manifest_file)

    @property
    def manifest_hash(self) -> str:
        return digest(read_text(self.path / MANIFEST).encode())

    @property
    def owns_workspace(self) -> bool:
        mark = self.workspace / ".gitignore"
        return mark.is_file() and mark.read_bytes() == _IGNORE_ALL

    def claim_workspace(self) -> Path:
        """The audit deletes things in workspace/, so it must not be somebody's own folder."""
        if not self.owns_workspace:
            if self.workspace.exists() and any(self.workspace.iterdir()):
                raise BadInput(
                    f"{self.workspace} holds files that the audit did not put there.",
                    f"Move them, or keep {MANIFEST} in a folder of its own.",
                )
            write_atomic(self.workspace / ".gitignore", _IGNORE_ALL)
        return self.workspace

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """One writer at a time, whether it is a terminal or the console."""
        if self._locked:
            yield
            return
        handle = os.open(self.path, os.O_RDONLY)
        try:
            fcntl.flock(handle, fcntl.LOCK_EX)
            self._locked = True
            yield
        finally:
            self._locked = False
            os.close(handle)

    @contextlib.contextmanager
    def log(self) -> Iterator[RecordLog]:
        """Its records in the ledger. What is written inside lasts, or nothing does."""
        with Ledger() as ledger, ledger.transaction():
            yield RecordLog(ledger, self.run)

    def announce(self) -> None:
        """Note this folder in the ledger, where the console looks for it."""
        with Ledger() as ledger, ledger.transaction():
            known = ledger.recall("audit", "folders") or []
            if str(self.path) not in known:
                kept = [path for path in known if os.path.exists(path)]
                ledger.remember("audit", "folders", [*kept, str(self.path)])

    def name_of(self, path: Path) -> str:
        return path.relative_to(self.path).as_posix()


def known_folders() -> list[Folder]:
    with Ledger(create=False) as ledger:
        paths = ledger.recall("audit", "folders") or []
    return [Folder(Path(path)) for path in paths if os.path.isfile(os.path.join(path, MANIFEST))]


def today() -> str:
    return now()[:10]


def slug(text: str, most: int = 40) -> str:
    """Safe in a file name and in the name of a branch."""
    whole = "-".join(re.findall(r"[a-z0-9]+", text.lower())) or "untitled"
    return whole if len(whole) <= most else whole[: most + 1].rpartition("-")[0] or whole[:most]


def read_with_front_matter(path: Path, model: type[M], advice: str) -> tuple[M, str]:
    """A Markdown file's front matter as a `model`, and the text below it."""
    parts = re.match(r"(?s)\s*?(---[ \t]*\n.*?\n)---[ \t]*(?:\n|\Z)(.*)", read_text(path, MB))
    if not parts:
        raise BadInput(f"{path} should start with front matter between two `---` lines.", advice)
    return YamlFile.parse(parts[1], str(path)).check(model), parts[2].strip()


def parse_stored(text: str, name: object) -> dict[str, Any]:
    try:
        data = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise BadInput(f"{name}: not valid JSON: {error}.", "Restore it.") from None
    if not isinstance(data, dict):
        raise BadInput(f"{name}: expected a JSON object.", "Restore it.")
    if data.get("format", FORMAT) != FORMAT:
        raise BadInput(f"{name} is in format {data['format']}.", "Upgrade heldapart.")
    return data


def read_json(path: Path) -> dict[str, Any]:
    return parse_stored(read_text(path, 256 * MB), path)


def write_json(path: Path, data: Mapping[str, Any]) -> None:
    write_text(path, json.dumps(data, indent=1, ensure_ascii=False) + "\n")


def write_text(path: Path, text: str) -> None:
    write_atomic(path, text.encode(errors="backslashreplace"))


class _Dumper(yaml.SafeDumper):
    """Quotes text such as `1e5`, which YAML 1.1 leaves bare and YAML 1.2 reads as a number."""

    def ignore_aliases(self, data: object) -> bool:
        return True


_Dumper.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"^[-+]?[\d.]+[eE][-+]?\d+$"), list("-+.0123456789")
)


def as_yaml(data: Any) -> str:
    return yaml.dump(data, Dumper=_Dumper, allow_unicode=True, sort_keys=False, width=100)
