"""The steps of `verify` that run nothing. Each raises `NotVerified`, or says what it found."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

from heldapart.attestation import chain as rules
from heldapart.attestation import trust
from heldapart.attestation.chain import Chain
from heldapart.attestation.records import RESULT, Record, check_kappa, check_signature
from heldapart.attestation.result import Result
from heldapart.core.errors import BadInput, NotVerified
from heldapart.core.terminal import figures, plural, short, some
from heldapart.gap.seeds import commitment, seed_of
from heldapart.gap.statistics import ALPHA, binomial_cdf
from heldapart.results.verify.contents import Contents
from heldapart.results.verify.report import PASSED, UNCHECKED
from heldapart.results.verify.runlog import RunLog
from heldapart.results.verify.stores import BundleStore, Store

Finding = tuple[str, str]
"""A status and its detail."""

_ROUNDING = 1 + 1e-6
_ALL_OF_ALPHA = ALPHA * _ROUNDING
_ASK = "Ask for the bundle."


@dataclass
class Verification:
    """One record under examination. Each step may use what those before it found."""

    head: Record
    store: Store
    expected: Sequence[str] = ()
    signer: str | None = None
    trust: str = "none"
    chain: Chain = field(default_factory=Chain)
    contents: Contents = field(init=False)

    @property
    def claims(self) -> list[Result]:
        return list(self.chain.claims.values())

    def kappa(self) -> Finding:
        if "kappa" not in self.head:
            raise NotVerified("It has no `kappa`, so it is not a result or a City Key.")
        try:
            return PASSED, f"The content hashes to {check_kappa(self.head)}."
        except NotVerified as error:
            try:
                rules.refuse_newer(self.head.get("type"), RESULT, "It says that it")
            except BadInput as newer:
                raise NotVerified(f"{error.message} {newer.message}") from None
            raise

    def signature(self) -> Finding:
        # Without this, stripping a result's signature would turn a forgery into a pass.
        is_ours = str(self.head.get("type")).startswith("heldapart.")
        if "signature" not in self.head and not is_ours:
            if self.expected:
                raise NotVerified(f"It is intact but unsigned, so not by {self.expected[0]}.")
            return UNCHECKED, "It is intact and unsigned: anyone could have made it."
        did = self.signer = check_signature(self.head)
        signers = trust.trusted()
        if did == trust.own_did():
            self.trust, who = "you", "your own key"
        elif did in signers:
            self.trust, who = "trusted", f"{signers[did]}, whom you trust".lstrip(", ")
        elif did in self.expected:
            self.trust, who = "expected", "the signer that you named"
        else:
            self.trust, who = "unknown", "an unknown signer (see `heldapart key trust`)"
        if self.expected and did not in self.expected:
            raise NotVerified(f"It is signed by {did}, not by {' or '.join(self.expected)}.")
        return PASSED, f"Signed by {did}, {who}."

    def links(self) -> Finding:
        if not self.signer:
            self.chain.length = 1
            if self.head.get("prior"):
                return UNCHECKED, "An unsigned key's `prior` is not followed."
            return PASSED, "It names no prior."
        chain = self.chain = rules.walk(self.head, self.store.record)
        if chain.gaps:
            gap = f"{plural(len(chain.signers), 'record')} checked; {short(chain.gaps[0])}"
            return self._absent(f"The chain has a gap: {gap}, which comes before, is not at hand.")
        if chain.unstated:
            return self._absent(chain.unstated[0])
        found = (
            f"{plural(chain.length, 'record')}, each with its κ and signature, back to the first."
        )
        if others := set(chain.signers.values()) - {self.signer}:
            known = {trust.own_did(), *trust.trusted(), *self.expected}
            named = [did if did in known else f"{did} (unknown)" for did in sorted(others)]
            found += f" Earlier ones are signed by {some(named)}."
        if not chain.claims:
            found += " It is no result, so what it states rests on its signer's word."
        return PASSED, found

    def objects(self) -> Finding:
        contents = self.contents = Contents.gather(self.store, self.claims)
        if contents.missing:
            return self._absent(
                f"Not at hand: {some(dict.fromkeys(contents.missing.values()), 4)}."
            )
        store = self.store
        if isinstance(store, BundleStore) and (stray := store.unnamed(self.head["kappa"])):
            raise NotVerified(f"{store.name} holds {min(stray)}, which nothing in it names.")
        if not self.claims:
            return PASSED, "It names no other object."
        found = f"{plural(len(contents.objects), 'object')} match their hashes."
        if contents.withheld:
            names = ", ".join(sorted(contents.withheld)[:4])
            return UNCHECKED, f"{found} Private, and known by hash alone: {names}."
        return PASSED, found

    def seeds(self) -> Finding:
        waiting, unseen = set(), 0
        for claim in self.claims:
            log, name = self._log(claim, claim.drawn_in), short(claim.kappa)
            if log is None:
                unseen += 1
            elif log.commitment != claim.commitment:
                raise NotVerified(f"Result {name} and its run's log give different commitments.")
            elif log.secret is None:
                waiting.add(log.run)
            elif commitment(log.secret) != claim.commitment:
                raise NotVerified(f"Run {log.run} revealed a secret that it had not committed to.")
            elif seed_of(log.secret, claim.candidate, claim.attempt) != claim.seed:
                raise NotVerified(
                    f"The seed of result {name} does not follow from the run's secret, "
                    "its candidate and its attempt number."
                )
        if unseen:
            return UNCHECKED, "The seed could not be checked without the run's log and secret."
        if waiting:
            return UNCHECKED, (
                f"Run {min(waiting)} has not closed, so its secret is not out and its seeds "
                "could not be checked."
            )
        return PASSED, "Each seed follows from the secret that its run committed to."

    def attempts(self) -> Finding:
        charged = {key: _charges(log) for key, log in self.contents.logs.items() if log}
        for claim in self.claims:
            _check_bound(claim)
            name, log = short(claim.kappa), self._log(claim, claim.run)
            if log and log.results.get(claim.kappa) != claim.candidate:
                raise NotVerified(f"The log of run {log.run} does not list result {name}.")
            if (charges := charged.get((claim.drawn_in, claim.signer))) is not None:
                candidate, level = charges.get(claim.attempt, ("", 0))
                if candidate != claim.candidate or claim.level not in (None, level):
                    raise NotVerified(
                        f"Result {name} says that it was attempt {claim.attempt:,}, "
                        "and its run's log does not agree."
                    )
        # A bank gets back a part of what a pass staked, so only a generator's levels add up.
        for key in {(c.drawn_in, c.signer) for c in self.claims if c.source == "generator"}:
            if (spent := sum(level for _, level in charged.get(key, {}).values())) > _ALL_OF_ALPHA:
                raise NotVerified(f"Run {key[0]} spent {spent:.3g} on attempts; α is {ALPHA:g}.")
        if len(charged) < len(self.contents.logs):
            return UNCHECKED, "The attempts could not be counted without the run's log."
        for (run, signer), log in self.contents.logs.items():
            if log and log.signer not in (None, signer):
                other = f"The log of run {run} is signed by {log.signer}, not by the run's signer"
                if self.expected and log.signer not in self.expected:
                    raise NotVerified(f"{other}.")
                return UNCHECKED, f"{other}, so its attempts rest on that key's word."
        last = self.claims[0].attempt
        listed = len(
            {number for charges in charged.values() for number in charges if number <= last}
        )
        found = f"It was attempt {last:,} on its gate, and was charged as that."
        if listed < last:
            return PASSED, f"{found} {last - listed:,} of those were in runs outside this chain."
        return PASSED, f"{found} The logs list all of them, failures too."

    def improvement(self) -> Finding:
        unseen = False
        for claim in self.claims:
            rules.check_improvement(claim)
            if beaten := self.chain.claims.get(claim.beats or ""):
                rules.check_beaten(claim, beaten)
            elif not claim.beats and (log := self._log(claim, claim.run)):
                rules.check_against(claim, log.baseline, "the baseline")
            else:
                unseen = True
        head = self.claims[0]
        new, old = (
            figures({name: side[name] for name in head.objective.factors})
            for side in (head.metrics, head.against)
        )
        if unseen:
            return UNCHECKED, f"It states {new} against {old}; the version beaten is not at hand."
        return (
            PASSED,
            f"Each result improves on what it beats; this one states {new} against {old}.",
        )

    def _log(self, claim: Result, run: str) -> RunLog | None:
        return self.contents.logs[run, claim.signer]

    def _absent(self, problem: str) -> Finding:
        if self.store.complete:
            raise NotVerified(problem)
        return UNCHECKED, f"{problem} {_ASK}"


def _charges(log: RunLog) -> dict[int, tuple[str, float]]:
    numbers = [number for number, _, _ in log.attempts]
    if numbers != sorted(set(numbers)) or min(numbers, default=1) < 1:
        raise NotVerified(f"The attempts of run {log.run} are not numbered in rising order.")
    return {number: (candidate, level) for number, candidate, level in log.attempts}


def _check_bound(claim: Result) -> None:
    """The stated bound has to follow from the stated counts, at a level that was paid for."""
    name = short(claim.kappa)
    if claim.level is not None and claim.level > _ALL_OF_ALPHA:
        raise NotVerified(f"Result {name} used a level of {claim.level:g}; all of α is {ALPHA:g}.")
    if claim.bound is None:
        return
    counted, failures = claim.counted or 0, claim.failures or 0
    chance = binomial_cdf(failures, counted, claim.bound) if counted <= claim.drawn else math.inf
    if chance > (claim.level or 0) * _ROUNDING:
        raise NotVerified(
            f"Result {name} states a bound of {claim.bound:.3g} that {failures:,} failures in "
            f"{min(counted, claim.drawn):,} witnesses do not support."
        )
