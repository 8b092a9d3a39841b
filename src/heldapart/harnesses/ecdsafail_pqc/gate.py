"""The gate: the builder runs in the sandbox, and only the ops file that it wrote is judged."""

import hashlib
import random
import sys
import threading
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

from pydantic import Field

from heldapart import kit
from heldapart.harnesses.ecdsafail_pqc.evaluator import curves, draws, files, streams
from heldapart.harnesses.ecdsafail_pqc.evaluator.ops import MAX_ID, MAX_OPS
from heldapart.harnesses.ecdsafail_pqc.evaluator.program import Program, loads
from heldapart.harnesses.ecdsafail_pqc.evaluator.tally import Tally

OPS, GIVEN = "ops.bin", "given.bin"
_BUILDER = "addition/builder.py"
_MADE = "ops.built"
_LANES, _RATE_DRAWS = 64, 10
RIGHT = "right"
_MAX_GIVEN_BYTES = 512 << 20

_BROKEN = """

_build = build


def build(*args):
    from .opsfile import NEG, X, op

    yield from _build(*args)
    yield {}
"""


class CircuitOptions(kit.Settings):
    curve: str | None = None
    """secp256k1, or toyN. The default is toy16, or secp256k1 with `ops`."""
    ops: str | None = None
    """A circuit to improve, in place of the builder's own."""
    max_ops: int | None = Field(None, ge=1, le=MAX_OPS)
    """The most ops that a candidate may hand over. The default grows with the curve."""
    build: str | None = None
    """For a builder of your own: the shell line that writes `ops.bin` in the project's folder."""
    tools: list[str] = []  # noqa: RUF012
    """The programs that `build` needs. Each result names their versions."""


class CircuitGate(kit.Gate):
    Options = CircuitOptions
    uses_baseline = False

    def __init__(self, setup: kit.Setup) -> None:
        super().__init__(setup)
        options = self.options
        self.curve = curves.named(options.curve or ("secp256k1" if options.ops else "toy16"))
        self._most_ops = options.max_ops or max(2_000_000, 1600 * self.curve.width**2)
        self._given: dict[str, bytes] = {}
        if options.ops:
            if options.ops not in setup.files:
                raise kit.BadInput(f"gate.ops: `{options.ops}` is not a file.", "Check the path.")
            data = kit.read_bytes(setup.files[options.ops], _MAX_GIVEN_BYTES)
            count = len(loads(data, self.curve, options.ops).code)
            self._given = {GIVEN: files.as_binary(data, options.ops)}
            self._most_ops = options.max_ops or min(max(self._most_ops, 2 * count), MAX_OPS)
        self._is_shipped = not options.build and _BUILDER in setup.baseline.files
        if not (self._is_shipped or options.build) and len(setup.baseline.files) != 1:
            raise kit.BadInput("The artefact is neither one ops file nor built.", "Add `build`.")
        self._official: dict[bytes, Tally] = {}
        # A large circuit takes a gigabyte and all cores, so one is simulated at a time.
        self._simulating = threading.RLock()
        self._program = lru_cache(2)(self._load)

    def describe(self) -> str:
        given = "the ops of the user's circuit" if self._given else "None"
        how = (
            f"runs `{self.options.build}`, which writes {OPS}" if self.options.build else "reads it"
        )
        if self._is_shipped:
            how = f"calls build(p, 0, given) once, with {given} as `given`"
        return (
            f"The curve is {self.curve.name}: y² = x³ + 7 modulo p = {self.curve.p}. "
            f"The gate {how}, and keeps only the ops, at most "
            f"{self._most_ops:,}. An input [k1, k2] is one shot: registers 0 and 1 hold the qubits "
            "of k1·G, and 2 and 3 the bits of k2·G, which has another x. The ops must leave the "
            "sum in registers 0 and 1, every other qubit at 0, and no phase. `toffoli` is the mean "
            "number of CCX and CCZ whose classical conditions hold, and `qubits` the highest id "
            "plus one. R and HMR reset a qubit and, if it was 1, flip the phase when their random "
            "outcome is 1; HMR stores that outcome in a bit."
        )

    def witness(self, rng: random.Random) -> Mapping[str, Any]:
        order = self.curve.order
        while True:
            k1, k2 = rng.randrange(1, order), rng.randrange(1, order)
            if k1 not in (k2, order - k2):
                return {"input": [k1, k2]}

    def toolchain(self) -> Sequence[kit.Tool]:
        return [kit.Tool(name) for name in self.options.tools]

    def may_change(self, path: str) -> bool:
        """A finished circuit may be handed in beside the builder."""
        return path.endswith(".bin") and "/" not in path

    def build(self, candidate: kit.Subject) -> Mapping[str, bytes]:
        baseline, line = self.setup.baseline.files, self.options.build
        if not (line or self._is_shipped):
            return {OPS: candidate.files[next(iter(baseline))]}
        added = [name for name in candidate.files if name not in baseline and self.may_change(name)]
        if len(added) == 1 and baseline.items() <= candidate.files.items():
            return {OPS: candidate.files[added[0]]}
        command: str | list[str] = [sys.executable, "-B", "-m", "addition", str(self.curve.p)]
        command = [*command, "0", OPS, *self._given]
        if line:  # a file from an earlier build must not pass for this one's
            start = f'rm -f {OPS}; export CARGO_TARGET_DIR="$TMPDIR/target"'
            command = f"{start}\n(\n{line}\n) && if [ -f {OPS} ]; then mv {OPS} {_MADE}; fi"
        done = candidate.with_files(self._given).run(
            command, writable=True, seconds=self.setup.limits.total
        )
        if done.fault:
            raise kit.CandidateFault(f"the builder {done.fault}")
        if done.status:
            printed = done.stderr.decode(errors="replace").strip()
            before, _, error = printed[-1000:].rpartition("\n")
            if line:  # a compiler's first complaint is the cause of the rest
                error, before = printed[max(printed.find("error"), 0) :][:1000], ""
            raise kit.CandidateFault(
                f"the builder failed: {error or done.status}\n{before}".strip()
            )
        if (made := done.files.get(_MADE if line else OPS)) is None:
            raise kit.CandidateFault(f"the builder wrote no {OPS}")
        return {OPS: made}

    def measure(self, candidate: kit.Subject) -> kit.Metrics:
        """The official verdict, on the public draw."""
        with self._simulating:
            program, tally = self._program(candidate.product[OPS]), self._officially(candidate)
        if tally.failed_shots > self.setup.ceiling * tally.shots:
            raise kit.CandidateFault(
                f"on the official draw, {tally.describe()}, more than `gap.ceiling` allows"
            )
        return {
            "toffoli": tally.toffoli_per_lane,
            "qubits": program.qubits,
            "official_failures": tally.failed_shots,
        }

    def ask(self, candidate: kit.Subject, inputs: Sequence[Any]) -> list[kit.Answer]:
        """Each answer is what became of a shot, and the mean Toffoli count of all of them.

        The simulator counts gates by the word and not by the shot, so this gate has no `costs`.
        """
        # Empty lanes would count too, and a circuit could be made to idle in them.
        filled = [inputs[i % len(inputs)] for i in range(-(-len(inputs) // _LANES) * _LANES)]
        scalars = [k for pair in filled for k in pair]
        shots = draws.shots_of(self.curve, scalars)
        if shots.shape[1] != len(filled):
            raise kit.BadInput("A case must be [k1, k2], for two finite points with different x.")
        # The inputs came from the Gap's seed, and the measurements' outcomes come from them.
        outcomes = streams.secret_stream(repr(scalars).encode())
        with self._simulating:
            tally = draws.run(self._program(candidate.product[OPS]), shots, outcomes)
        toffoli, mask = tally.toffoli_total / len(filled), (1 << len(inputs)) - 1
        faults = {name: getattr(tally, name) & mask for name in ("wrong", "phased", "dirty")}
        tally = replace(tally, shots=len(inputs), **faults)
        found = [RIGHT] * len(inputs)
        for fault, failed in reversed(tally.faults.items()):
            for index, bit in enumerate(reversed(f"{failed:b}")):
                if bit == "1":
                    found[index] = fault
        rates = self._rates(candidate, tally, scalars) if tally.failed_shots else ""
        return [kit.Answer({"shot": shot, "toffoli": toffoli}, detail=rates) for shot in found]

    def judge(self, case: kit.Case, answer: kit.Answer) -> bool:
        if answer.value["shot"] != RIGHT:
            raise kit.CandidateFault(answer.detail)
        return True

    def score(
        self, candidate: kit.Subject, cases: Sequence[kit.Case], answers: Sequence[kit.Answer]
    ) -> kit.Metrics:
        """A count that depends on the shots could be ground too, so it is taken again."""
        if not candidate.held:
            return {"toffoli": self._officially(candidate).toffoli_per_lane}
        return {"toffoli": round(sum(answer.value["toffoli"] for answer in answers) / len(answers))}

    def prove(self, candidate: kit.Subject, baseline: kit.Subject, draw: kit.Draw) -> kit.Proof:
        """Under a ceiling, a circuit can win here and still be refused by the challenge."""
        tally = self._officially(candidate)
        said = "It passes the official draw."
        if tally.failed_shots:
            said = f"It would FAIL the official draw, which allows no failure: {tally.describe()}."
        return kit.Proof("proved", said, details={"passes_official_draw": not tally.failed_shots})

    def known_bad(self, cases: Sequence[kit.Case]) -> Mapping[str, kit.Candidate]:
        if not self._is_shipped:
            return super().known_bad(cases)
        baseline = self.setup.baseline
        last_ops = {
            "a flipped qubit": "op(X, 0)",
            "a phase": "op(NEG)",
            "a dirty scratch qubit": f"op(X, {MAX_ID})",
        }
        return {
            **super().known_bad(cases),
            **{
                name: baseline.with_text(baseline.text() + _BROKEN.format(last))
                for name, last in last_ops.items()
            },
        }

    def _rates(self, candidate: kit.Subject, tally: Tally, secret: Sequence[int]) -> str:
        said = f"in one batch, {tally.describe()}"
        if not self.setup.ceiling:
            # The first batch that fails ends the test, and so overstates the rate.
            with self._simulating:
                program = self._program(candidate.product[OPS])
                tally = sum(draws.fresh(program, repr([secret]).encode(), _RATE_DRAWS), Tally())
            said += f". In further draws, {tally.failed_shots:,} of {tally.shots:,} shots failed"
        official = self._officially(candidate).describe()
        return (
            f"{said}, a failure rate of {tally.describe_rate()}. On the official draw, {official}"
        )

    def _load(self, data: bytes) -> Program:
        try:
            return loads(data, self.curve, OPS, self._most_ops)
        except kit.BadInput as refusal:
            advice = (
                f" (`gate.curve` is {self.curve.name})" if "register" in refusal.message else ""
            )
            raise kit.CandidateFault(refusal.message.rstrip(".") + advice) from None

    def _officially(self, candidate: kit.Subject) -> Tally:
        data = candidate.product[OPS]
        key = hashlib.sha256(data).digest()
        with self._simulating:
            if key not in self._official:
                self._official[key] = draws.official(self._program(data))
            return self._official[key]
