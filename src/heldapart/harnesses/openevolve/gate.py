"""Scores a program with an OpenEvolve evaluator, in the sandbox, on seeds that it cannot know."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

from heldapart import kit

SCORE = "combined_score"
_DRIVER, _RESULT = "_heldapart/driver.py", "_heldapart/result.json"


class EvaluatorOptions(kit.Settings):
    openevolve: str
    """The file that defines `evaluate(program_path)`."""


class _Evaluation(NamedTuple):
    scores: dict[str, float]
    said: dict[str, str]
    """The evaluator's artifacts, and its metrics that are no numbers."""
    averaged: Sequence[str] = ()
    """The metrics whose mean stands for a `combined_score` that the evaluator did not give."""


def _fault(what: str) -> kit.CandidateFault:
    is_missing = "No module named" in what
    advice = ", which is not in the Python that it runs under (see --python)" if is_missing else ""
    return kit.CandidateFault(f"the evaluator {what}{advice}")


class EvaluatorGate(kit.Gate):
    """Runs an OpenEvolve evaluator on the artefact."""

    Options = EvaluatorOptions
    portable = True
    census = True
    samples_cases = False
    caveat = (
        "The evaluator runs in the same sandbox as the candidate, which could read it or forge "
        "its score; only the evaluator checks that the candidate is right."
    )

    def __init__(self, setup: kit.Setup) -> None:
        super().__init__(setup)
        if len(setup.baseline.files) != 1:
            raise kit.BadInput("An OpenEvolve evaluator takes one program.", "Name one `artefact`.")
        self.noisy = [
            name for name in setup.metrics if name not in ("bytes", "lines", "words", "nodes")
        ]
        self.capabilities = kit.Capabilities(diagnoses=True, metrics=True)
        own = {name: path for name, path in setup.files.items() if kit.is_inside(name)}
        if self.options.openevolve not in own:
            raise kit.BadInput(f"{self.options.openevolve} has to be in the harness's folder.")
        self._files = {name: path.read_bytes() for name, path in own.items()}
        self._files[_DRIVER] = Path(__file__).with_name("driver.py").read_bytes()

    @classmethod
    def own_files(cls, options: Any) -> tuple[Sequence[str], Sequence[str]]:
        return [options.openevolve], ()

    def describe(self) -> str:
        return "An evaluator runs the program and scores it, many times and with other seeds."

    def measure(self, candidate: kit.Subject) -> kit.Metrics:
        """Evaluators catch a program's errors, and report them beside a score of zero."""
        found = self._evaluate(candidate, 0)
        error = found.said.get("error") or found.said.get("error_message")
        if error and (found.averaged or not found.scores[SCORE] > 0):
            stderr = kit.clip(" ".join(found.said.get("stderr", "").split()), 400)
            raise _fault(f"reports: {error} {stderr}".rstrip())
        if missing := [name for name in self.noisy if name not in found.scores]:
            known = ", ".join(found.scores)
            raise kit.CandidateFault(f"the evaluator gives no `{missing[0]}`, only {known}")
        return {}

    def sample(
        self, candidate: kit.Subject, inputs: Sequence[Any], warm_up: Sequence[Any], seed: int
    ) -> tuple[kit.Metrics, Sequence[kit.Answer]]:
        return self._evaluate(candidate, seed).scores, []

    def warnings(self, baseline: kit.Subject, cases: Sequence[kit.Case]) -> Sequence[str]:
        averaged = self._evaluate(baseline, 0).averaged if SCORE in self.noisy else ()
        if len(averaged) < 2:
            return ()
        return [
            f"The evaluator gives no `{SCORE}`, so that is the mean of all its numbers, even of "
            f"those that should be low: {kit.clip(', '.join(averaged), 300)}. To aim at one of "
            "them, name it under `maximize` or `minimize`."
        ]

    def diagnose(self, parent: kit.Subject, finder: kit.Finder) -> kit.Diagnosis:
        scores, said, _ = self._evaluate(parent, 0)
        lines = [f"{name}: {value}" for name, value in (scores | said).items()]
        return kit.Diagnosis("\n".join(["What the evaluator says of this version:", *lines]))

    def known_bad(self, cases: Sequence[kit.Case]) -> Mapping[str, kit.Candidate]:
        """An evaluator need not refuse a broken program: a low score will do."""
        return {}

    def _evaluate(self, candidate: kit.Subject, seed: int) -> _Evaluation:
        (program,) = candidate.files
        done = candidate.with_files(self._files).run(
            ["python", _DRIVER, self.options.openevolve, program, str(seed), _RESULT],
            env={"PYTHONHASHSEED": str(seed)},
            writable=True,
            loopback=True,
        )
        if done.fault or _RESULT not in done.files:
            last = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
            raise _fault(done.fault or f"failed: {last[:500]}")
        found = _Evaluation(**json.loads(done.files[_RESULT]))
        if not found.scores:
            raise kit.CandidateFault(
                f"the evaluator gave no score: {kit.clip(str(found.said), 500)}"
            )
        if SCORE in found.scores:
            return found
        mean = fmean(found.scores.values())  # as OpenEvolve does
        return _Evaluation(found.scores | {SCORE: mean}, found.said, list(found.scores))
