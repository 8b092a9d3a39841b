"""critiques/: the files, and the rules of their lifecycle.

1. A critique goes from open to accepted or rejected, and from accepted to resolved or, when it
   is withdrawn, to rejected. Nowhere else.
2. Each step leaves a signed seal in critiques/seals/ and in the ledger. A file that lies in a
   folder without that step's seal was moved by hand.
3. The seal of a resolved or rejected critique holds the hash of its file, so an edit shows on any
   machine. The ledger that made the seal also shows a seal that was removed or replaced.
"""

import contextlib
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from heldapart.harnesses.audit.critiques.critique import FINAL, STATUSES, Critique, Status
from heldapart.harnesses.audit.events import Filed, Sealed
from heldapart.harnesses.audit.findings import rank
from heldapart.harnesses.audit.folder import Folder, read_json, slug, today, write_json, write_text
from heldapart.kit import BadInput, Ledger, NotVerified, RecordLog, check_record, digest, read_text

SEAL = "heldapart.critique/1"
WORDING_CHECKS = ("AP-REG-001", "AP-REG-002")
"""These judge whether two wordings state one claim. A person's rejection overrules them."""
_COMES_FROM = {"accepted": ["open"], "rejected": ["open", "accepted"], "resolved": ["accepted"]}

Dismissal = tuple[str, ...]


def dismissal(check: str, about: str, file: str, quote: str) -> Dismissal:
    """Names a place by its words, so that a rejection does not cover a claim written later."""
    return (check, about, file, *re.findall(r"\w+", quote))


class Critiques:
    """The critiques of one folder as they are now. Hold `folder.locked()` to change them."""

    def __init__(
        self, folder: Folder, statuses: Sequence[Status] = STATUSES, *, skip_broken: bool = False
    ) -> None:
        """A file that cannot be read raises; with `skip_broken`, its error goes into `broken`."""
        self.folder, self.root = folder, folder.path / "critiques"
        self.all: dict[str, Critique] = {}
        self.paths: dict[str, Path] = {}
        self.broken: list[str] = []
        self._unreadable: list[str] = []
        for status in reversed(statuses):
            for path in sorted((self.root / status).glob("[!.]*.md")):
                try:
                    if path.name.lower() != "readme.md":
                        self._take(path, status)
                except BadInput as error:
                    if not skip_broken:
                        raise
                    self.broken.append(str(error))

    def with_status(self, *statuses: Status) -> list[Critique]:
        """Worst first, with mirages last."""
        chosen = (critique for critique in self.all.values() if critique.status in statuses)
        return sorted(chosen, key=lambda c: (bool(c.mirage), rank(c.severity), c.date, c.id))

    def get(self, name: str) -> Critique:
        """By its id, or by its number alone."""
        number = f"-{name.zfill(4)}" if name.isdigit() else None
        found = [
            c for id_, c in self.all.items() if id_ == name.upper() or id_.endswith(number or "?")
        ]
        if len(found) != 1:
            raise BadInput(
                f"`{name}` names no one critique.", "`heldapart audit status` lists them."
            )
        return found[0]

    def next_id(self) -> str:
        names = [*self.all, *(path.stem.rpartition("-")[0] for path in self._seals())]
        numbers = (int(n) for name in names if (n := name.rpartition("-")[2]).isdecimal())
        return f"CRIT-{today()[:4]}-{max(numbers, default=0) + 1:04}"

    def add(self, critique: Critique) -> None:
        stem = f"{critique.date}_{slug(critique.model or critique.source)}_{slug(critique.claim)}"
        if any(path.stem == stem for path in self.paths.values()):
            stem += f"-{critique.id[-4:]}"
        self.paths[critique.id] = self.root / "open" / f"{stem}.md"
        self.update(critique)
        filed = Filed(
            critique.id, critique.source, critique.model, critique.severity, critique.mirage
        )
        with self.folder.log() as log:
            log.note(filed)

    def update(self, critique: Critique) -> None:
        assert critique.status not in FINAL
        write_text(self.paths[critique.id], critique.text)
        self.all[critique.id] = critique

    def advance(self, critique: Critique, status: Status, **facts: Any) -> Critique:
        """Take the step to `status`, and seal it with these facts."""
        if (was := self.all[critique.id].status) not in _COMES_FROM[status]:
            allowed = " or ".join(_COMES_FROM[status])
            raise BadInput(f"{critique.id} is {was}; only an {allowed} one is {status}.")
        critique, old = critique.but(status=status), self.paths[critique.id]
        new = self.root / status / old.name
        new = new.with_stem(f"{new.stem}-{critique.id[-4:]}") if new.exists() else new
        write_text(new, critique.text)
        before = self.seal(critique.id, "accepted")
        about = {"critique": critique.id, "status": status}
        content = {"type": SEAL, "name": f"{critique.id} {status}", "file": _digest(new), **facts}
        with self.folder.log() as log:
            seal = log.append(content | about | {"prior": before and before.get("kappa")})
            log.note(Sealed(critique.id, status, seal["kappa"]))
            write_json(self._seal_path(critique.id, status), seal)
        old.unlink()
        self.all[critique.id], self.paths[critique.id] = critique, new
        return critique

    def seal(self, name: str, status: str) -> dict[str, Any] | None:
        path = self._seal_path(name, status)
        return read_json(path) if path.exists() else None

    def problems(self) -> list[str]:
        """Every way in which the files break the rules above."""
        found = [*self.broken, *self._unreadable]
        found += [fault for critique in self.all.values() for fault in self._faults(critique)]
        for path in self._seals():
            name, _, status = path.stem.rpartition("-")
            if name not in self.all:
                found.append(f"{name} was {status}, and its file is gone.")
            elif self.all[name].status not in (status, *(FINAL if status == "accepted" else ())):
                found.append(f"{name} was {status}, and was moved by hand.")
        with Ledger(create=False) as ledger:
            seals = [r for r in RecordLog(ledger, self.folder.run).records() if r["type"] == SEAL]
        for seal in {seal["name"]: seal for seal in seals}.values():
            # No seal at all is what another branch, or a folder started afresh, looks like.
            path = self._seal_path(seal["critique"], seal["status"])
            if path.exists() and seal["kappa"] not in read_text(path):
                found.append(f"The seal of {seal['critique']} is not the one in the ledger.")
        return found

    def is_sealed(self, critique: Critique) -> bool:
        return not any(self._faults(critique))

    def require_intact(self) -> "Critiques":
        if problems := self.problems():
            raise NotVerified(" ".join(problems[:5]), "Restore critiques/ from version control.")
        return self

    def _take(self, path: Path, status: Status) -> None:
        try:
            critique = Critique.read(path)
        except BadInput as error:
            if status not in FINAL:
                raise
            self._unreadable.append(f"A {status} critique was edited: {error.message}")
            return
        if critique.id in self.all:
            other = self.folder.name_of(self.paths[critique.id])
            raise BadInput(f"{path}: {other} is {critique.id} too.", "Give it an id of its own.")
        if critique.status != status:
            name = self.folder.name_of(path)
            self._unreadable.append(f"{name} says `{critique.status}`, and lies in {status}/.")
        self.all[critique.id], self.paths[critique.id] = critique.but(status=status), path

    def _faults(self, critique: Critique) -> Iterator[str]:
        if critique.status == "open":
            return
        name = self.folder.name_of(path := self.paths[critique.id])
        try:
            seal = self.seal(critique.id, critique.status)
            if seal is None:
                yield f"{name} has no seal: it was put there by hand."
                return
            check_record(seal)
        except (NotVerified, BadInput):
            yield f"The seal of {critique.id} was altered."
            return
        if (seal.get("critique"), seal.get("status")) != (critique.id, critique.status):
            yield f"The seal of {critique.id} was made for another."
        elif critique.status in FINAL and seal.get("file") != _digest(path):
            yield f"{name} was edited after it was {critique.status}."

    def _seal_path(self, name: str, status: str) -> Path:
        return self.root / "seals" / f"{name}-{status}.json"

    def _seals(self) -> list[Path]:
        return sorted((self.root / "seals").glob("CRIT-*.json"))


def dismissed(folder: Folder) -> dict[Dismissal, str]:
    """The places of each collision that a person rejected, with the reason."""
    with contextlib.suppress(BadInput):  # `status` reports a damaged file; it dismisses nothing
        critiques = Critiques(folder, ["rejected"])
        return {
            dismissal(c.check, c.about, e.name, e.quote): f"{c.id} was rejected: {c.reason}"
            for c in critiques.all.values()
            if c.check in WORDING_CHECKS and critiques.is_sealed(c)
            for e in c.evidence
        }
    return {}


def _digest(path: Path) -> str:
    """Of the text, so that a checkout with other line ends is no edit."""
    return digest(read_text(path).encode())
