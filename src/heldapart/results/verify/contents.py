"""All that a chain names besides its records. Export packs it, and verify and import check it."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from heldapart.attestation.chain import refuse_newer
from heldapart.attestation.records import Record
from heldapart.attestation.result import Result, is_kappa
from heldapart.core.candidate import MODES, TREE, TREE_WITH_MODES
from heldapart.core.errors import NotVerified
from heldapart.core.files import is_inside
from heldapart.core.terminal import short
from heldapart.results.verify.runlog import RunLog
from heldapart.results.verify.stores import Store

_HARNESS = "heldapart.harness/1"

PRIVATE, TRANSCRIPTS = "private", "transcripts"


@dataclass
class Contents:
    store: Store
    objects: dict[str, frozenset[str]] = field(default_factory=dict)
    """Those at hand, each with what has to be asked for before it may leave a home."""
    logs: dict[tuple[str, str], RunLog | None] = field(default_factory=dict)
    """By run and by the signer of the result that names it."""
    missing: dict[str, str] = field(default_factory=dict)
    """What each absent object is, of those that are not optional."""
    withheld: set[str] = field(default_factory=set)
    """The names of the private files that are known by their hash alone."""
    _opened: set[tuple[str, str]] = field(default_factory=set)

    @classmethod
    def gather(cls, store: Store, claims: Iterable[Result]) -> "Contents":
        contents = cls(store)
        for claim in claims:
            contents._harness(claim)
            contents._tree(claim.candidate, "a candidate")
            contents._tree(claim.baseline, "the baseline")
            if claim.product:
                contents._tree(claim.product, "a build's product")
            if claim.shown:
                contents._need(claim.shown, "the list of the rows that were examples")
            for run in (claim.run, claim.drawn_in):
                contents._log(run, claim.signer)
        return contents

    def _tree(self, name: str, what: str) -> None:
        if (tree := self._open(name, what, TREE, TREE_WITH_MODES)) is not None:
            modes = tree.get("modes", {})
            if not isinstance(modes, dict) or any(mode not in MODES for mode in modes.values()):
                raise NotVerified(f"In {what}, a file has a mode other than 644 and 755.")
            for file, blob in _listing(tree.get("files"), name).items():
                if not is_inside(file):
                    raise NotVerified(f"In {what}, {file[:100]!r} points outside its folder.")
                self._need(blob, f"{file[:100]} of {what}")

    def _harness(self, claim: Result) -> None:
        name = claim.harness
        if (harness := self._open(name, "the harness", _HARNESS)) is None:
            return
        files, private = (_listing(harness.get(key), name) for key in ("files", "private"))
        kinds = {"config": dict, "personas": dict, "project": str}
        if not is_kappa(harness.get("context")) or not all(
            isinstance(harness.get(key), kind) for key, kind in kinds.items()
        ):
            raise NotVerified(f"Object {short(name)} is not a {_HARNESS}.")
        self._tree(harness["context"], "the artefact's project")
        for file, blob in files.items():
            self._need(blob, f"{file[:100]} of the harness")
        for file, blob in private.items():
            if not self._take(blob, PRIVATE):
                self.withheld.add(file[:100])

    def _log(self, run: str, signer: str) -> None:
        if (run, signer) in self.logs:
            return
        log = self.logs[run, signer] = self.store.log(run, signer)
        if log is None:
            self.missing[run] = f"the log of run {run}"
            return
        for candidate in log.candidates:
            self._tree(candidate, "a candidate")
        if log.calls and (calls := self.store.calls(log)) is not None:
            self._take(log.calls, TRANSCRIPTS)
            for call in calls:
                # A solver is asked the witnesses.
                asked = [TRANSCRIPTS, PRIVATE] if call.get("role") == "solver" else [TRANSCRIPTS]
                for name in (call["request"], call["reply"]):
                    self._take(name, *asked)

    def _open(self, name: str, what: str, *versions: str) -> Record | None:
        """A JSON object in one of a format's versions, the first time that it is asked for."""
        kind = versions[-1]
        if (name, kind) in self._opened:
            return None
        self._opened.add((name, kind))
        if (found := self.store.get(name)) is None:
            self.missing[name] = what
            return None
        refuse_newer(found.get("type"), kind, f"Object {short(name)}")
        if found.get("type") not in versions:
            raise NotVerified(f"Object {short(name)}, named as {what}, is not a {versions[0]}.")
        self.objects[name] = frozenset()
        return found

    def _need(self, name: str, what: str) -> None:
        if not self._take(name):
            self.missing[name] = what

    def _take(self, name: str, *asked: str) -> bool:
        if name not in self.objects and not self.store.has(name):
            return False
        needs = frozenset(asked)
        self.objects[name] = needs & self.objects.get(name, needs)
        return True


def _listing(files: Any, name: str) -> dict[str, str]:
    if not isinstance(files, dict) or not all(map(is_kappa, files.values())):
        raise NotVerified(f"Object {short(name)} does not list its files by their hashes.")
    return files
