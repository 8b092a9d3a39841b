"""The gate as `run`, `prove`, `check` and `verify` use it: screen a candidate, then test it."""

import contextlib
import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePosixPath

from heldapart.core.brief import Diagnosis, Finder
from heldapart.core.candidate import MODES, Candidate
from heldapart.core.cases import Case
from heldapart.core.errors import CandidateFault
from heldapart.core.files import is_inside
from heldapart.core.objective import Metrics
from heldapart.core.steps import step
from heldapart.engine.config.artefact import MOST_ARTEFACT
from heldapart.engine.evaluation.examples import Screened, charged_to_candidate, checked
from heldapart.engine.evaluation.grading import Grader
from heldapart.engine.evaluation.kept import Kept
from heldapart.engine.evaluation.timing import Race
from heldapart.engine.evaluation.witnesses import Job, test_on_witnesses
from heldapart.gap.acceptance import Evidence, broken_constraint
from heldapart.gap.sources import Generator
from heldapart.seats.swordsman import metrics as static
from heldapart.seats.swordsman.regions import outside_edit


class Evaluator(Grader):
    """It never gets the key or the run's secret: only the seed of the attempt under test."""

    def screen(
        self,
        candidate: Candidate,
        retired: Sequence[Case] = (),
        strict: bool = True,
        seconds: float | None = None,
    ) -> Screened:
        """The rules, the build, the examples and the metrics. Without `strict`, only measure.

        `seconds` is a time limit for calls below the harness's, for searches that try many.
        """
        screened = Screened(candidate)
        try:
            with charged_to_candidate():
                self._admit(candidate)
                screened = replace(screened, metrics=static.measure(candidate, self.rules.wanted))
                is_baseline = candidate == self.harness.baseline
                product = self.baseline.product if is_baseline else self._build(candidate)
                screened = self._try_examples(
                    replace(screened, product=product), retired, strict, seconds
                )
        except CandidateFault as fault:
            return replace(screened, fault=fault.message)
        if strict and not is_baseline:
            return replace(
                screened, fault=broken_constraint(self.rules.constraints, screened.metrics)
            )
        return screened

    def test(self, job: Job) -> Evidence:
        """Raises `Blocked` if the harness cannot do its part. A job fixes its witnesses."""
        return test_on_witnesses(self, job)

    @property
    def example_seconds(self) -> float | None:
        """About how long the baseline takes over all the examples, where speed is at issue."""
        seconds = self.case_pace.example * len(self.examples)
        return float(f"{seconds:.2g}") if self.ratios and seconds >= 0.01 else None

    def finish_opening(self) -> str | None:
        """Keep the baseline's work for the next run. Returns a generator's fingerprint."""
        kept = self.parts.keeper.kept if self.parts.keeper else Kept()
        if isinstance(self.source, Generator) and not kept.fingerprint:
            with step("drawing the generator's first cases"):
                kept.fingerprint = self.source.fingerprint()
        if self.parts.keeper:
            self.parts.keeper.close()
        return kept.fingerprint

    def time_examples(self, screened: Screened, seed: str) -> Metrics:
        """The noisy metrics on the examples alone, which the Mage may see."""
        return Race(self, seed).time_examples(screened)

    def may_add_or_delete(self, name: str) -> bool:
        if not is_inside(name) or name in self.harness.context:
            return False
        return self.harness.may_add_or_delete(name) or self.gate.may_change(name)

    def diagnose(self, candidate: Candidate, finder: Finder) -> Diagnosis | None:
        """A version that the gate cannot diagnose still gets its brief."""
        if self.gate.capabilities.diagnoses:
            with contextlib.suppress(CandidateFault), charged_to_candidate():
                is_baseline = candidate == self.harness.baseline
                built = (
                    self.baseline if is_baseline else Screened(candidate, self._build(candidate))
                )
                return self.gate.diagnose(self.subject(built), finder)
        return None

    def _admit(self, candidate: Candidate) -> None:
        harness, baseline = self.harness, self.harness.baseline
        if changed := sorted(candidate.files.keys() ^ baseline.files.keys()):
            paths = {*harness.context, *candidate.files}
            folders = {str(folder) for path in paths for folder in PurePosixPath(path).parents}
            for name in changed:
                if not self.may_add_or_delete(name):
                    how = "is outside the artefact" if name in candidate.files else "is missing"
                    raise CandidateFault(f"{name[:200]} {how}")
            if clashes := sorted(paths & folders):
                raise CandidateFault(f"{clashes[0][:200]} is both a file and a folder")
        for name, mode in candidate.modes.items():
            if name not in candidate.files or mode not in MODES:
                raise CandidateFault(f"{name[:200]}: only its own files may be set to 644 or 755")
        if sum(map(len, candidate.files.values())) > MOST_ARTEFACT:
            raise CandidateFault(f"it is larger than the limit of {MOST_ARTEFACT >> 20} MB")
        if problem := outside_edit(baseline, candidate):
            raise CandidateFault(problem)

    def _try_examples(
        self, screened: Screened, retired: Sequence[Case], strict: bool, seconds: float | None
    ) -> Screened:
        subject, cases = self.subject(screened), [*self.examples, *retired]
        if seconds:
            limits = self.harness.config.limits
            tighter = {key: min(seconds, getattr(limits, key)) for key in ("seconds", "start")}
            subject = replace(subject, _limits=limits.model_copy(update=tighter))
        allowed = (
            math.inf if self.rules.uses_accuracy or not strict else self.rules.ceiling * len(cases)
        )
        grades = self.grade(subject, cases, allowed)
        if grades.wrong > allowed:
            raise CandidateFault(str(grades.misses[0]))
        with step("measuring"):
            metrics = screened.metrics | checked(self.gate.measure(subject))
        metrics |= self.score(subject, self.examples, grades)
        if missing := [m for m in self.rules.wanted if m not in metrics and m not in self.noisy]:
            raise CandidateFault(
                f"there is no metric `{missing[0]}`; built in are {', '.join(static.STATIC)}, "
                "time, cpu, memory and accuracy, and a custom gate's `measure` adds others"
            )
        factors = [metrics[name] for name in self.rules.objective.factors if name in metrics]
        if len(self.rules.objective.factors) > 1 and min(factors, default=0) < 0:
            raise CandidateFault("a factor of the objective is negative")
        return replace(screened, metrics=metrics, misses="\n".join(map(str, grades.misses)))
