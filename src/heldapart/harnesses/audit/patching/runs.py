"""Patching and verifying a critique as ordinary runs of the engine."""

import shutil
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import heldapart
from heldapart.harnesses.audit.board import run_board, with_pins
from heldapart.harnesses.audit.checks.catalogue import (
    Checks,
    catalogue,
    plugin_sources,
    switched_on,
)
from heldapart.harnesses.audit.critiques.critique import Critique
from heldapart.harnesses.audit.critiques.remedies import (
    may_rename,
    missing_files,
    register_state,
    successor,
)
from heldapart.harnesses.audit.critiques.store import Critiques
from heldapart.harnesses.audit.critiques.triage import concerning, files_of, subject
from heldapart.harnesses.audit.folder import Folder, today
from heldapart.harnesses.audit.health import current_cycle
from heldapart.harnesses.audit.manifest import Manifest
from heldapart.harnesses.audit.patching import patches
from heldapart.harnesses.audit.patching.gate import PatchGate, freeze
from heldapart.harnesses.audit.patching.judge import MENDED, Files, Judge
from heldapart.harnesses.audit.patching.plan import branch_of
from heldapart.harnesses.audit.reading.documents import Document
from heldapart.harnesses.audit.suite import Suite
from heldapart.harnesses.audit.targets.web import Unreachable
from heldapart.kit import BadInput, Candidate, kappa, read_bytes, write_atomic

Outcome = dict[str, Any]
_FINDINGS_SHOWN = 50
_NO_PLACE = "it names no place and no check finds it: add `evidence` to its file"
_GONE = "no check finds it and its quotation is gone, so a patch cannot be shown to mend it"


@dataclass
class Patcher:
    critiques: Critiques
    suite: Suite
    checks: Checks

    @property
    def folder(self) -> Folder:
        return self.critiques.folder

    def apply(self, critique: Critique, mage: str, rounds: int, **options: Any) -> Outcome:
        """Have a seat patch one critique. A run that was paused for it is carried on."""
        if obstacle := self._obstacle(critique):
            return _outcome(critique, "not-patched", obstacle)
        baseline = self._current(self._files(critique))
        judge = self._judge(critique, baseline)
        if not baseline or not judge.faults(baseline):
            is_placed = critique.evidence or judge.by_checks
            why = "no file of a target shows it now" if is_placed else _NO_PLACE
            return _outcome(critique, "not-patched", why)
        harness = self._harness(judge)
        job = kappa([harness["goal"], harness["gate"], harness["seats"], mage])
        summary = heldapart.run(harness, mage, rounds=rounds, job=job, **options)
        about = {"run": summary.run, "verdicts": summary.verdicts}
        if summary.status != "done":
            return _outcome(critique, summary.status, summary.reason, **about)
        if not summary.best:
            last = heldapart.attempts(summary.run, latest=1)
            why = last[0]["reason"] if last else summary.reason
            return _outcome(critique, "not-patched", why, **about)
        patched = heldapart.files(summary.best.kappa)
        about |= {"kappa": summary.best.kappa, **self._hand_over(critique, baseline, patched)}
        left = int(summary.best.metrics["findings"])
        progress = f"findings: {int(summary.baseline['findings']):,} to {left:,}"
        return _outcome(critique, "partly-patched" if left else "patched", progress, **about)

    def verify(self, critique: Critique, given: Mapping[str, Path] | None = None) -> Outcome:
        """Resolve a critique if its patch, or else the targets as they are now, pass the gate."""
        if obstacle := self._obstacle(critique):
            return _outcome(critique, "not-resolved", obstacle)
        try:
            patched = self._patched(critique, given)
        except BadInput as error:  # it may have been merged already
            stale = f"its patch does not apply: {error.message}"
            outcome = self._in_place(critique) if not given else {}
            return outcome if outcome.get("kappa") else _outcome(critique, "not-resolved", stale)
        if not patched:
            was = self._acceptance(critique).get("register")
            if was and was != register_state(self.suite, critique):
                proof = freeze(self.folder, self.suite, critique)
                return self._resolve(critique, proof, "mended in the register", is_result=False)
            return self._in_place(critique)
        baseline = self._current([*self._files(critique), *patched])
        return self._prove(critique, baseline, {**baseline, **patched}, in_place=False)

    def _in_place(self, critique: Critique) -> Outcome:
        try:
            before = heldapart.files(self._acceptance(critique).get("documents", ""))
        except BadInput:
            why = "it has no patch, and the text that was accepted is in another machine's ledger"
            return _outcome(critique, "not-resolved", why)
        now = self._current(list(before))
        if may_rename(critique):  # the new name is one of the critique's files too
            others = [d for name, d in self.suite.by_name.items() if name not in before]
            for name in [name for name, data in before.items() if data and not now[name]]:
                target, _, path = name.partition("/")
                if new := successor(Document(target, path, before[name]), others):
                    before[f"{target}/{new.path}"], now[f"{target}/{new.path}"] = b"", new.data
        return self._prove(critique, before, now, in_place=True)

    def _prove(
        self, critique: Critique, baseline: Files, patched: Files, in_place: bool
    ) -> Outcome:
        answers = with_pins(self.suite.with_files(patched), self.checks).pins
        self.suite = replace(self.suite, pins=answers)
        judge = self._judge(critique, baseline, in_place)
        rules = [MENDED, *judge.rules]
        if broken := next(filter(None, (judge.broken(patched, rule) for rule in rules)), ""):
            prefix = "it has no patch, and " if patched == baseline else ""
            return _outcome(critique, "not-resolved", prefix + broken)
        if judge.faults(baseline):
            harness = self._harness(judge, whole_fix=True)
            proved = heldapart.prove(harness, Candidate(dict(patched)))
            if not proved.kappa:
                return _outcome(critique, "not-resolved", proved.reason, run=proved.run)
            proof = proved.kappa
            how = "mended in place" if in_place else "its patch passes, and is yours to merge"
        elif judge.by_checks:  # mended outside its documents: in the register, or on a gateway
            if self._is_only_excused(critique, patched):
                why = "the fault is still there; only the rules in manifest.yaml were loosened"
                return _outcome(critique, "not-resolved", why)
            proof, how = freeze(self.folder, self.suite, critique), "its checks pass now"
        else:
            return _outcome(critique, "not-resolved", _GONE if critique.evidence else _NO_PLACE)
        return self._resolve(critique, proof, how, is_result=bool(judge.faults(baseline)))

    def _resolve(self, critique: Critique, proof: str, how: str, is_result: bool) -> Outcome:
        """`proof` is a signed result, or else a snapshot of the suite that the seal vouches for."""
        resolved = critique.but(resolved=today(), verified_by=(proof,))
        self.critiques.advance(resolved, "resolved", proof=proof)
        seal = self.critiques.seal(critique.id, "resolved") or {}
        return _outcome(critique, "resolved", how, kappa=proof if is_result else seal["kappa"])

    def _is_only_excused(self, critique: Critique, patched: Files) -> bool:
        """Whether its checks find it under the rules that held when it was accepted."""
        rules = self._acceptance(critique).get("rules", {})
        manifest = Manifest.model_validate(self.suite.manifest.model_dump() | rules)
        checks = switched_on(manifest, catalogue(manifest, plugin_sources(self.folder)))
        own = {name: one for name, one in checks.items() if name in critique.resolves_with}
        suite = replace(self.suite.with_files(patched), manifest=manifest)
        return bool(concerning(critique, run_board(suite, own)))

    def _obstacle(self, critique: Critique) -> str:
        if self._acceptance(critique).get("subject") not in (None, subject(critique)):
            return "its `evidence`, `scope`, `check` or `about` was edited after it was accepted"
        for name in self._acceptance(critique).get("checks", ()):
            if name not in self.checks or name not in critique.resolves_with:
                return f"its check {name} was switched off or taken out of it"
        if self.suite.unreached:
            return f"{self.suite.unreached[0]} was not reached, so the checks cannot see everything"
        return ""

    def _files(self, critique: Critique) -> list[str]:
        own = {name: one for name, one in self.checks.items() if name in critique.resolves_with}
        names = files_of(critique, concerning(critique, run_board(self.suite, own)))
        names += missing_files(self.suite, critique)
        return [name for name in names if self.folder.manifest.target(name.partition("/")[0])]

    def _current(self, names: list[str]) -> dict[str, bytes]:
        documents = self.suite.by_name
        return {name: documents[name].data if name in documents else b"" for name in names}

    def _acceptance(self, critique: Critique) -> dict[str, Any]:
        return self.critiques.seal(critique.id, "accepted") or {}

    def _judge(self, critique: Critique, baseline: Files, in_place: bool = False) -> Judge:
        was_found = bool(self._acceptance(critique).get("findings"))
        return Judge(
            self.suite, self.checks, critique, baseline, was_found=was_found, in_place=in_place
        )

    def _patched(self, critique: Critique, given: Mapping[str, Path] | None) -> dict[str, bytes]:
        files: dict[str, bytes] = {}
        for target in self.folder.manifest.targets:
            path = patches.patch_folder(self.folder, critique.id) / f"{target.id}.patch"
            if given:
                patch = read_bytes(given[target.id]) if target.id in given else b""
            else:
                patch = patches.from_branch(self.folder, target, critique.id)
                patch = patch or (read_bytes(path) if path.exists() else b"")
            files |= patches.applied(self.suite, target.id, patch) if patch else {}
        return files

    def _hand_over(self, critique: Critique, baseline: Files, patched: Files) -> Outcome:
        place = patches.patch_folder(self.folder, critique.id)
        branch = branch_of(critique, current_cycle(self.folder))
        shutil.rmtree(place, ignore_errors=True)
        made: Outcome = {"patches": [], "branches": [], "warnings": []}
        for name, patch in patches.make(baseline, patched).items():
            write_atomic(path := place / f"{name}.patch", patch)
            made["patches"].append(self.folder.name_of(path))
            target = self.folder.manifest.target(name)
            message = f"Resolve {critique.id}\n\n{critique.claim}\n"
            try:
                clone = target and patches.commit(self.folder, target, branch, patch, message)
            except Unreachable as error:
                advice = "Are the target's files committed? The patch itself is good."
                made["warnings"].append(f"No branch was made in {name}: {error.message} {advice}")
                continue
            if clone:
                made["branches"].append({"clone": self.folder.name_of(clone), "branch": branch})
        return made

    def _harness(self, judge: Judge, whole_fix: bool = False) -> dict[str, Any]:
        critique, manifest = judge.critique, self.folder.manifest
        found = [f"- {f.one_line} {f.advice}".rstrip() for f in judge.findings[:_FINDINGS_SHOWN]]
        quoted = [f'- {e.place}: "{e.quote}"' for e in critique.evidence]
        plan = f"It resolves with: {'; '.join(critique.resolves_with)}. {critique.reason}".strip()
        goal = [f"Mend {critique.id}: {critique.claim}", critique.body, *(found or quoted), plan]
        return {
            "name": f"audit-{critique.id}",
            "goal": "\n".join(filter(None, goal)),
            "artefact": Candidate(dict(judge.baseline)),
            "minimize": "findings",
            "gate": {
                "class": f"{PatchGate.__module__}:{PatchGate.__name__}",
                "snapshot": freeze(self.folder, self.suite, critique),
                "was_found": judge.by_checks,
                "in_place": judge.in_place,
                "whole_fix": whole_fix,
            },
            "gap": {
                "heldApartRule": "The Mage edits these files alone. The checks, the manifest, the "
                "registers and the other documents are out of its reach, and every check is run.",
            },
            "seats": manifest.seats,
            "budget": manifest.budget.model_dump(exclude_none=True),
            "stop": {"target": 0},
        }


def _outcome(critique: Critique, state: str, reason: str, **more: Any) -> Outcome:
    return {"critique": critique.id, "state": state, "reason": reason, **more}
