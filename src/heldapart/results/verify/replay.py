"""Steps 8 and 9: proving the head's candidate again, and measuring what its result states."""

import contextlib
import functools
import math
from dataclasses import replace

from heldapart.attestation.result import Result
from heldapart.core.errors import BadInput, CandidateFault, HeldapartError, NotVerified, UnsoundGate
from heldapart.core.objective import Metrics, Verdict
from heldapart.core.terminal import clip, figure, figures
from heldapart.engine.config.load import find_harness
from heldapart.engine.evaluation.evaluator import Evaluator
from heldapart.engine.evaluation.examples import Screened
from heldapart.engine.evaluation.selftest import try_gate
from heldapart.engine.evaluation.timing import Race, WrongAnswer
from heldapart.engine.evaluation.toolchain import differences
from heldapart.engine.evaluation.witnesses import Job
from heldapart.gap.acceptance import ACCURACY, Evidence, accept
from heldapart.gap.seeds import new_secret
from heldapart.gap.statistics import ALPHA, failure_bound
from heldapart.results.verify import measures
from heldapart.results.verify.opening import Place
from heldapart.results.verify.replay_harness import ReplayHarness
from heldapart.results.verify.report import PASSED, UNCHECKED
from heldapart.results.verify.steps import Finding, Verification
from heldapart.seats.swordsman import metrics as static

_MORE_DRAWS = 10
_MORE_RACES = 3
_LEAST_LEVEL = 1e-6


class Replay:
    def __init__(
        self,
        verification: Verification,
        is_own: bool,
        harness: Place | None,
        stack: contextlib.ExitStack,
        python: Place | None = None,
    ) -> None:
        self._verification, self._is_own, self._stack = verification, is_own, stack
        self._python, self._own = python, None
        if harness is not None:
            self._own = stack.enter_context(find_harness(harness, None, python))[0]

    def prove(self, fresh: bool) -> Finding:
        """A proof that was asked for and cannot be had is a failure, never a pass."""
        if self._verification.head["kappa"] not in self._verification.chain.claims:
            raise NotVerified("It is not a result, so there is no candidate to prove.")
        try:
            return self._prove(fresh)
        except (NotVerified, UnsoundGate) as error:
            if other := self._other_tools():
                problem = f"It could not be proved again with another toolchain. {other}"
                raise NotVerified(f"{problem} {error.message}") from None
            if isinstance(error, NotVerified):
                raise
            raise NotVerified(f"The gate is unsound. {error.message}") from None
        except (HeldapartError, OSError) as error:
            raise NotVerified(f"It could not be proved again. {error}") from None

    @functools.cached_property
    def _claim(self) -> Result:
        return self._verification.chain.claims[self._verification.head["kappa"]]

    @functools.cached_property
    def _replayed(self) -> ReplayHarness:
        return ReplayHarness(
            self._claim,
            self._verification.contents,
            self._own,
            self._is_own,
            self._stack,
            self._python,
        )

    @functools.cached_property
    def _evaluator(self) -> Evaluator:
        if (objective := self._replayed.harness.config.objective) != self._claim.objective:
            raise NotVerified(
                f"The result is to {self._claim.objective}, and the harness is to {objective}."
            )
        return self._replayed.evaluator()

    def _prove(self, fresh: bool) -> Finding:
        claim, replayed = self._claim, self._replayed
        is_same_draw = replayed.is_signers and not fresh
        replayed.calls.use_stored(is_same_draw)
        candidate, evaluator = replayed.candidate(claim.candidate), self._evaluator
        if fresh and self._own is None:
            try_gate(evaluator)
        screened = evaluator.screen(candidate)
        if screened.fault:
            raise NotVerified(
                f"The candidate fails before any witness: {clip(screened.fault, 400)}"
            )
        rival = self._rival()
        seed = new_secret() if fresh else claim.seed
        level = claim.level if is_same_draw and claim.level is not None else ALPHA
        incumbent = rival if evaluator.measures_incumbent else None
        job = Job(screened, seed, level, incumbent, would_win=True)
        if replayed.is_signers and claim.level and (enough := evaluator.enough(claim.level)):
            job = replace(job, most=max(claim.drawn or 0, enough.least))  # it may have been cut
        evidence = evaluator.test(replace(job, signed=claim.proof or {}) if is_same_draw else job)
        if (
            evidence.failure
            and not evidence.proof
            and fresh
            and (rare := self._fails_rarely(screened, evidence))
        ):
            self._compare_counts(evidence, {}, is_same_draw)
            self._compare(screened, rival, Evidence(), is_same_draw)
            return PASSED, f"{rare} Measured: {figures(screened.metrics)}."
        outcome = accept(evidence, evaluator.rules, level, screened.metrics, rival.metrics)
        # Too few witnesses refute nothing; a race that cannot be won again does.
        is_thin = outcome.verdict == Verdict.UNPROVEN and not is_same_draw and not evidence.races
        if outcome.verdict != Verdict.VALIDATED and not is_thin:
            raise NotVerified(f"The verdict is {outcome.verdict}: {clip(outcome.reason, 400)}")
        if replayed.is_signers:
            self._compare_counts(evidence, outcome.numbers, is_same_draw)
        measured = self._compare(screened, rival, evidence, is_same_draw)
        found = (
            f"{self._evidence(evidence, fresh)} Measured: {figures(measured)}.{self._limits(fresh)}"
        )
        if is_thin:
            return UNCHECKED, f"{found} That is too little to prove it: {outcome.reason}."
        return PASSED, found

    def _rival(self) -> Screened:
        """The version that the result says it beats."""
        claim = self._claim
        if claim.beats and claim.beats not in self._verification.chain.claims:
            raise BadInput("The result that it beats is not at hand.", "Ask for the bundle.")
        name = (
            self._verification.chain.claims[claim.beats].candidate
            if claim.beats
            else claim.baseline
        )
        rival = self._evaluator.screen(self._replayed.candidate(name), strict=False)
        if rival.fault:
            raise NotVerified(f"The version that it beats does not work: {clip(rival.fault, 400)}")
        return rival

    def _fails_rarely(self, screened: Screened, evidence: Evidence) -> str | None:
        """A result bounds its failure rate; it does not say "never". So one miss asks for more.

        Only the signer's own generator can speak to that bound.
        """
        claim, evaluator = self._claim, self._evaluator
        is_plain = (
            not (evaluator.measures_incumbent or evaluator.rules.ceiling)
            and evaluator.rules.source == "generator"
        )
        if not (
            self._replayed.is_signers
            and is_plain
            and evidence.drawn
            and claim.bound
            and evaluator.source
        ):
            return None
        bound = min(claim.bound, failure_bound(0, evaluator.draw, _LEAST_LEVEL))
        total = _MORE_DRAWS * evaluator.draw
        more = evaluator.test(Job(screened, new_secret(), draw=total, ceiling=bound))
        if more.failure:
            return None
        return (
            f"It is not always right: {clip(str(evidence.failure), 300)}. But it failed only "
            f"{more.failures:,} of {total:,} more witnesses, within its bound of {claim.bound:.2%}."
        )

    def _compare_counts(
        self, evidence: Evidence, numbers: dict[str, float], is_same_draw: bool
    ) -> None:
        """The size of a draw and its source are the harness's, whatever the seed."""
        claim = self._claim
        counts: list[tuple[str, object, object]] = [
            ("witnesses drawn", claim.drawn, evidence.drawn),
            ("source of witnesses", claim.source, self._evaluator.rules.source),
        ]
        if is_same_draw:
            counts.append(("witnesses counted", claim.counted, numbers.get("counted")))
            counts.append(("failures", claim.failures, numbers.get("failures")))
        for name, stated, found in counts:
            if stated != found:
                raise NotVerified(f"It states {stated} for its {name}; its harness gives {found}.")

    def _compare(
        self, screened: Screened, rival: Screened, evidence: Evidence, is_same_draw: bool
    ) -> Metrics:
        """Hold each stated figure against what was measured, and return the latter."""
        claim, objective, noisy = self._claim, self._claim.objective, self._evaluator.noisy
        new = (
            static.measure(screened.candidate, claim.metrics) | screened.metrics | evidence.metrics
        )
        old = rival.metrics | evidence.incumbent_metrics
        for name in self._evaluator.ratios:
            if name in evidence.metrics and name in claim.metrics:
                is_ratio = not (claim.beats and name in evidence.incumbent_metrics)
                new[name] = self._ratio(name, screened, new[name] if is_ratio else math.inf)
        for name, stated in claim.metrics.items():
            if name not in new:
                if self._replayed.is_signers:
                    raise NotVerified(f"It states {name}, which its gate does not measure.")
                continue
            if name in noisy:
                agrees = self._noisy_agrees(name, new, old)
            elif name in evidence.metrics and not is_same_draw:
                agrees = self._sample_agrees(name, new[name], evidence)
            else:
                agrees = measures.is_equal(stated, new[name])
            if not agrees:
                raise NotVerified(
                    f"It states {name} {figure(stated)}, and the candidate has {figure(new[name])}."
                )
        for name in objective.factors:
            is_fixed = name not in noisy and (is_same_draw or name not in evidence.metrics)
            if is_fixed and not measures.is_equal(claim.against[name], old[name]):
                raise NotVerified(
                    f"It states {name} {figure(claim.against[name])} for the version that it "
                    f"beats, which has {figure(old[name])}."
                )
        if not set(noisy) & set(objective.factors) and not objective.improves(new, old):
            raise NotVerified(f"It is no improvement: {figures(new)} against {figures(old)}.")
        return new

    def _ratio(self, name: str, screened: Screened, best: float) -> float:
        """The ratio to the baseline's figure, taken again if a busy machine may have spoilt it."""
        evaluator = self._evaluator
        for _ in range(_MORE_RACES):
            if measures.ratio_agrees(self._claim.metrics[name], best):
                break
            evidence, baseline = (
                Evidence(),
                evaluator.screen(evaluator.harness.baseline, strict=False),
            )
            try:
                Race(evaluator, new_secret()).run(screened, baseline, measures.SURE, evidence)
            except (WrongAnswer, CandidateFault):
                raise NotVerified("It gave a wrong answer while it was being timed.") from None
            best = min(best, evidence.metrics.get(name, 1.0))
        return best

    def _noisy_agrees(self, name: str, new: Metrics, old: Metrics) -> bool:
        """Figures from another machine are compared as ratios to a rival's."""
        claim = self._claim
        if name in self._evaluator.ratios:
            return measures.ratio_agrees(claim.metrics[name], new[name])
        if name not in claim.objective.factors:
            return True  # its race has shown that it keeps to its bound
        sides = (claim.metrics[name], claim.against[name], new[name], old[name])
        lower_is_better = claim.objective.direction == "minimize"
        if min(sides) <= 0:
            return measures.sample_agrees(sides[0], sides[2], lower_is_better)
        power = 1 if lower_is_better else -1
        return measures.ratio_agrees((sides[0] / sides[1]) ** power, (sides[2] / sides[3]) ** power)

    def _sample_agrees(self, name: str, measured: float, evidence: Evidence) -> bool:
        claim = self._claim
        if name == ACCURACY:
            of = max(claim.counted or 0, evidence.counted if self._replayed.is_signers else 1)
            return measures.accuracy_agrees(
                claim.metrics[name], of, evidence.failures, evidence.counted
            )
        if name not in claim.objective.factors:
            return True
        lower_is_better = claim.objective.direction == "minimize"
        return measures.sample_agrees(claim.metrics[name], measured, lower_is_better)

    def _evidence(self, evidence: Evidence, fresh: bool) -> str:
        whose = "your" if self._own else "the signer's"
        if not evidence.drawn:
            return f"Checked whole by {whose} gate."
        source = "generator" if self._evaluator.rules.source == "generator" else "cases"
        how = "drawn by your own randomness" if fresh else "drawn by the recorded seed"
        right = (
            f"{evidence.counted - evidence.failures:,} of {evidence.counted:,}"
            if evidence.failures
            else ""
        )
        return (
            f"Right on {right or f'all {evidence.drawn:,}'} witnesses from {whose} {source}, {how}."
        )

    def _other_tools(self) -> str:
        if "_replayed" not in vars(self):
            return ""
        harness = self._replayed.harness
        return differences(harness.signed_tools, harness.found_tools)

    def _limits(self, fresh: bool) -> str:
        """What this proof still takes on trust."""
        replayed, said = self._replayed, ""
        signed = self._claim.python
        if signed and signed != (version := replayed.harness.python.version):
            said += f" It ran under Python {version}; the signer's was {clip(signed, 20)}."
        if other := self._other_tools():
            said += f" {other}"
        if replayed.calls.replayed:
            said += " The solver's replies are the stored ones, and rest on the signer's word."
        if self._own and self._own.baseline != replayed.candidate(self._claim.baseline):
            ours = self._evaluator.screen(self._own.baseline, strict=False).metrics
            said += f" Your baseline ({figures(ours)}) is not the one that the signer began with."
        if fresh and not self._own and not self._is_own:
            said += " The gate is the signer's; --harness puts yours in its place."
        return said
