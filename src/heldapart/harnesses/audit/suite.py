"""Everything that a check may look at, gathered before any check runs."""

import glob
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from heldapart.harnesses.audit.critiques.store import Dismissal, dismissed
from heldapart.harnesses.audit.findings import NotChecked
from heldapart.harnesses.audit.folder import OUTPUT, Folder
from heldapart.harnesses.audit.manifest import Manifest, Target
from heldapart.harnesses.audit.reading.documents import Document
from heldapart.harnesses.audit.reading.globs import matcher
from heldapart.harnesses.audit.registers import Registers
from heldapart.harnesses.audit.targets import trees
from heldapart.harnesses.audit.targets.pins import PinState
from heldapart.harnesses.audit.targets.sync import locate
from heldapart.harnesses.audit.targets.web import Unreachable

_IS_PAGE = matcher(("*.html", "*.htm"))


@dataclass(frozen=True)
class Suite:
    manifest: Manifest
    documents: Sequence[Document]
    """For a check, those in its scope."""
    registers: Registers = field(default_factory=Registers)
    unread: Sequence[NotChecked] = ()
    """Files that are not text or could not be read; and, with no path, whole targets."""
    pins: Mapping[str, PinState] = field(default_factory=dict)
    """What the gateways answered. A CID that is absent was not asked for."""
    dismissed: Mapping[Dismissal, str] = field(default_factory=dict)
    """The places of the collisions that a person rejected."""

    @classmethod
    def read(cls, folder: Folder) -> "Suite":
        """From the disk alone."""
        found = [item for target in folder.manifest.targets for item in _read(folder, target)]
        return cls(
            folder.manifest,
            [item for item in found if isinstance(item, Document)],
            Registers.read(folder),
            [item for item in found if isinstance(item, NotChecked)],
            dismissed=dismissed(folder),
        )

    @cached_property
    def by_name(self) -> dict[str, Document]:
        """Each document under TARGET/PATH."""
        return {f"{d.target}/{d.path}": d for d in self.documents}

    @property
    def unreached(self) -> list[str]:
        return [gap.target for gap in self.unread if not gap.path]

    def of(self, target: str) -> list[Document]:
        return [document for document in self.documents if document.target == target]

    def with_files(self, files: Mapping[str, bytes | None]) -> "Suite":
        """A scratch copy with files, named TARGET/PATH, replaced, added or (None) removed."""
        documents: dict[str, Document | NotChecked] = dict(self.by_name)
        for name, data in files.items():
            if data is None:
                documents.pop(name, None)
            elif name not in self.by_name or data != self.by_name[name].data:
                target, _, path = name.partition("/")
                documents[name] = trees.document(target, path, data)
        return replace(
            self,
            documents=[d for d in documents.values() if isinstance(d, Document)],
            unread=[*self.unread, *(d for d in documents.values() if isinstance(d, NotChecked))],
        )


def _read(folder: Folder, target: Target) -> list[Document | NotChecked]:
    try:
        root = locate(folder, target)
        exclude = (*target.exclude, *_own_output(folder, root))
        found = list(trees.read_tree(target.id, root, exclude))
        if target.kind == "site" and target.snapshot:
            found += [_as_text(d) for d in found if isinstance(d, Document) and _IS_PAGE(d.path)]
    except Unreachable as error:
        return [NotChecked(target.id, "", str(error))]
    except OSError as error:
        return [NotChecked(target.id, "", f"It cannot be read: {error.strerror}.")]
    return found or [NotChecked(target.id, "", "It holds no files.")]


def _as_text(saved: Document) -> Document:
    from heldapart.harnesses.audit.targets.sites import page

    return Document(saved.target, f"{saved.path}.md", page(saved.data)["page.md"])


def _own_output(folder: Folder, root: Path) -> Iterator[str]:
    if folder.path.is_relative_to(root := root.resolve()):
        inside = glob.escape(os.path.relpath(folder.path, root))
        for pattern in (*OUTPUT, *(["workspace/"] if folder.owns_workspace else [])):
            yield f"/{pattern}" if inside == "." else f"/{inside}/{pattern}"
