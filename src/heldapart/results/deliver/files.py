"""Writing a result over the user's files, which no run does."""

import os
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from heldapart.attestation.canonical import digest
from heldapart.core.errors import BadInput
from heldapart.core.files import MB, is_inside, read_bytes, write_all
from heldapart.core.terminal import short
from heldapart.ledger.memory import Origin
from heldapart.ledger.store import Ledger, now
from heldapart.results.deliver.branch import make_branch
from heldapart.results.deliver.wins import Checkout, signed_result
from heldapart.sandbox.policy import is_foreign

_LARGEST = 1024 * MB
_DELETED = "deleted"
_PROGRAMS = (b"#!", b"\x7fELF")  # a new file whose mode is not stated is known by its start


@dataclass(frozen=True)
class Applied:
    kappa: str
    folder: str
    written: list[str]
    backup: str | None
    """The folder that holds what was overwritten."""
    branch: str | None = None
    pull_request: str | None = None
    """With a branch, the file that holds the text for its pull request."""

    def as_dict(self) -> dict[str, Any]:
        return asdict(self)


def apply(
    kappa: str, to: str | os.PathLike[str] | None = None, *, branch: str | bool | None = None
) -> Applied:
    """Write a result's files where its artefact lies, or with what it built into the folder `to`.

    Nothing is written unless every file there is the baseline's, or one that `apply` wrote for
    the same harness folder. Another harness's gain in that file would be undone.

    With `branch`, a name or True, the result becomes a new git branch and no file is written.
    """
    if branch is not None and branch is not False:
        if to is not None:
            raise BadInput(
                "A result goes either to a folder or to a branch.", "Drop -o or --branch."
            )
        with Ledger(create=False) as ledger:
            name = ledger.resolve(kappa)
            made = make_branch(ledger, name, None if branch is True else branch)
        return Applied(name, made.folder, list(made.paths), None, made.name, made.pull_request)
    with Ledger(create=False) as ledger:
        result = signed_result(ledger, ledger.resolve(kappa))
        elsewhere = f"Write it elsewhere: heldapart apply {kappa} -o DIR"
        origin = Origin.recall(ledger, result.harness)
        root, owner = (origin.root, origin.folder) if origin else ("", result.harness)
        if checkout := Checkout.recall(ledger, result.harness):
            root = owner = checkout.folder
        if to is None and not root:
            raise BadInput("This result was made on someone else's files.", elsewhere)
        folder = Path(root if to is None else to).absolute()
        candidate = ledger.get_candidate(result.candidate)
        baseline: dict[str, str] = ledger.get(result.baseline)["files"]
        files: dict[str, bytes | None] = dict.fromkeys(baseline) | dict(candidate.files)
        if to is not None and result.product and ledger.has(result.product):
            files = {**files, **ledger.get_files(result.product), **candidate.files}
        changes: dict[str, bytes | None] = {}
        for name, data in files.items():
            path = folder / name
            if not is_inside(name):
                raise BadInput(f"The result names a file outside its folder: {name[:200]!a}.")
            if is_foreign(path):
                whose = "the standard library or an installed package"
                raise BadInput(f"{path} belongs to {whose}.", elsewhere)
            current = read_bytes(path, _LARGEST) if os.path.exists(path) else None
            is_unchanged = data is not None and digest(data) == baseline.get(name)
            written = ledger.recall("applied", _key(owner, path))
            is_gone = current is None and name in baseline and written != _DELETED
            if current == data or (to is None and is_unchanged and is_gone):
                continue
            known = {baseline.get(name), written}
            if to is not None and current is not None and digest(current) not in known:
                raise BadInput(
                    f"{path} is in the way; nothing was written.", "Name another folder."
                )
            if to is None and (is_gone or (current is not None and digest(current) not in known)):
                raise BadInput(
                    f"{path} has changed since the run; nothing was written.",
                    f"To merge the two by hand: heldapart apply {kappa} -o DIR",
                )
            changes[name] = current
        stamp = now().replace(":", "")
        backup = ledger.folder / "backups" / f"{stamp}-{short(result.kappa)}"
        try:
            with ledger.transaction():
                for name in changes:
                    key, data = _key(owner, folder / name), files[name]
                    ledger.remember("applied", key, _DELETED if data is None else digest(data))
                write_all({backup / n: old for n, old in changes.items() if old is not None})
                write_all({folder / name: files[name] for name in changes})
        except BadInput as error:
            raise BadInput(error.message, "None of your files was changed.") from None
        for name, current in changes.items():
            if current is None and (files[name] or b"").startswith(_PROGRAMS):
                _set_executable(folder / name, True)
        for name in candidate.modes.keys() & candidate.files.keys():
            if (folder / name).exists():
                _set_executable(folder / name, candidate.modes[name] == 0o755)
    return Applied(
        result.kappa, str(folder), list(changes), str(backup) if backup.exists() else None
    )


def _key(owner: str, path: Path) -> str:
    """SQLite takes only Unicode, which a folder's name need not be."""
    return f"{owner}\n{path}".encode(errors="backslashreplace").decode()


def _set_executable(path: Path, wanted: bool) -> None:
    mode = path.stat().st_mode
    path.chmod(mode | (mode & 0o444) >> 2 if wanted else mode & ~0o111)
