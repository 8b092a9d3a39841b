"""The checks in the Swordsman's seat: the gate of a run that patches one critique.

The rest of the suite is frozen in the ledger and named in the harness by its κ, so a result says
exactly what the patch was checked against, and `verify --replay` can do it again.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from typing import Any

from heldapart.harnesses.audit.checks.catalogue import catalogue, plugin_sources, switched_on
from heldapart.harnesses.audit.critiques.critique import Critique
from heldapart.harnesses.audit.findings import NotChecked
from heldapart.harnesses.audit.folder import Folder
from heldapart.harnesses.audit.manifest import Manifest
from heldapart.harnesses.audit.patching.judge import MENDED, Judge
from heldapart.harnesses.audit.patching.preservation import words
from heldapart.harnesses.audit.registers import Registers
from heldapart.harnesses.audit.suite import Suite
from heldapart.harnesses.audit.targets.pins import PinState
from heldapart.kit import Answer, Blocked, Candidate, Case, Gate, Ledger, Settings, Setup, Subject

SNAPSHOT = "heldapart.audit-snapshot/1"
_RULES = {"suite", "claims", "style", "licences", "checks", "waivers", "pins_expected"}
_TARGET = {"id", "kind", "role", "namespace", "mirrors_from", "cid"}


def freeze(folder: Folder, suite: Suite, critique: Critique) -> str:
    """All that the checks read, and none of the manifest's paths, addresses or seats."""
    manifest = suite.manifest.model_dump(mode="json", include=_RULES)
    manifest["targets"] = [
        {**target.model_dump(mode="json", include=_TARGET), "path": ".", "snapshot": "."}
        for target in suite.manifest.targets
    ]
    with Ledger() as ledger, ledger.transaction():
        snapshot = {
            "type": SNAPSHOT,
            "manifest": manifest,
            "plugins": plugin_sources(folder),
            "registers": dict(suite.registers.files),
            "documents": [[name, ledger.put_bytes(d.data)] for name, d in suite.by_name.items()],
            "pins": {cid: asdict(state) for cid, state in suite.pins.items()},
            "unreached": suite.unreached,
            "critique": critique.model_dump(mode="json"),
        }
        ledger.remember("audit-snapshot", name := ledger.put(snapshot), True)
    return name


class PatchOptions(Settings):
    snapshot: str
    was_found: bool = False
    in_place: bool = False
    whole_fix: bool = False
    """Whether a patch that leaves some of the findings fails."""


class PatchGate(Gate):
    Options = PatchOptions
    census = True
    uses_baseline = False
    runs_candidate = False

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        with Ledger(create=False) as ledger:
            # It may hold plug-ins, which run here unconfined, so it must be this home's own.
            if not ledger.recall("audit-snapshot", self.options.snapshot):
                raise Blocked(
                    "The suite that this patch was checked against is in another ledger.",
                    "Replay it where `heldapart audit verify` was run.",
                )
            frozen = ledger.get(self.options.snapshot)
            documents = {name: ledger.get_bytes(blob) for name, blob in frozen["documents"]}
        manifest = Manifest.model_validate(frozen["manifest"])
        suite = Suite(
            manifest,
            [],
            Registers.parse(frozen["registers"]),
            [NotChecked(target, "", "It was not reached.") for target in frozen["unreached"]],
            {cid: PinState(**state) for cid, state in frozen["pins"].items()},
        )
        self._taken = documents.keys() - setup.baseline.files.keys()
        self._targets = {name.partition("/")[0] for name in setup.baseline.files}
        self._judge = Judge(
            suite.with_files(documents),
            switched_on(manifest, catalogue(manifest, frozen["plugins"])),
            Critique.model_validate(frozen["critique"]),
            setup.baseline.files,
            was_found=self.options.was_found,
            in_place=self.options.in_place,
        )

    def describe(self) -> str:
        return (
            "The gate runs the audit's checks on the whole suite with your edits in place. "
            "Mend the fault where it stands, and keep every other word: deleting text, hiding it "
            "in code or a comment, or adding a waiver is refused, and so is a new finding."
        )

    def may_change(self, path: str) -> bool:
        """A patch may rename its files or add one beside them, but not touch another document."""
        return path.partition("/")[0] in self._targets and path not in self._taken

    def cases(self, baseline: Subject) -> tuple[Sequence[Case], Sequence[Case]]:
        rules = [MENDED, *self._judge.rules] if self.options.whole_fix else self._judge.rules
        cases = [Case(rule, True) for rule in rules]
        return cases, cases

    def ask(self, candidate: Subject, inputs: Sequence[Any]) -> Iterator[Answer]:
        for rule in inputs:
            broken = self._judge.broken(candidate.files, rule)
            yield Answer(fault=f"fails: {broken}") if broken else Answer(True)

    def judge(self, case: Case, answer: Answer) -> bool:
        return answer.value is True

    def measure(self, candidate: Subject) -> dict[str, float]:
        return {"findings": self._judge.faults(candidate.files)}

    def canary(self) -> Candidate | None:
        return None if self.options.whole_fix else self.setup.baseline

    def known_bad(self, cases: Sequence[Case]) -> Mapping[str, Candidate]:
        """A file with words is blanked, since one that is gone may have been rightly renamed."""
        blanked = {
            name: b"\n" if words(data.decode(errors="ignore")) else b""
            for name, data in self.setup.baseline.files.items()
        }
        return {"the documents blanked": Candidate(blanked)}
