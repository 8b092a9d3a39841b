"""The gate: the same outputs, proved uniqueness, and no solution for what the baseline refuses."""

import functools
import random
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal

from heldapart import kit

from . import sources
from .aimed import aimed_inputs, constants
from .analysis.audit import assignments, listed, second_witness
from .analysis.inputs import Inputs
from .circuit import Circuit, Outcome, numbers
from .compiler import PROGRAM, R1CS, SYMBOLS, TOOLS, Compiler, Prime, count_of

SOUNDNESS, UNDECIDED = "soundness", "undecided"
_SOLVED = ("computed", "forgeable")
_FEW_ACCEPTED = 0.1
_OWN_INPUTS = "Give inputs of your own with `gap.witnesses`: a file of cases, or a generator."


class CircomOptions(kit.Settings):
    circom: str
    """The template to check, with its arguments, as in Name(8)."""
    file: str | None = None
    """The artefact's file that defines or includes it, if there are several."""
    includes: dict[str, str] = {}  # noqa: RUF012
    """The path of each file that may be included, by its name."""
    optimization: Literal[1, 2] = 2
    """circom's level of simplification, at which constraints are counted."""
    prime: Prime = "bn128"
    assume_bits: dict[str, int] = {}  # noqa: RUF012
    """Inputs that the circuit's callers keep to so many bits. No larger value is checked."""
    refuse_ambiguous: bool = False
    """Whether a repair may refuse the inputs for which the baseline has two outputs."""


class CircomGate(kit.Gate):
    """Counts a circom template's constraints, and checks that it stays sound."""

    Options = CircomOptions
    portable = True

    def __init__(self, setup: kit.Setup) -> None:
        super().__init__(setup)
        self._main, self._repairs = (
            sources.main_call(self.options.circom),
            SOUNDNESS in setup.metrics,
        )
        self._file = self.options.file or next(iter(setup.baseline.files))
        if self._file not in setup.baseline.files:
            raise kit.unknown("file of the artefact", self._file, setup.baseline.files)
        self._library = {
            name: kit.read_bytes(setup.file(entry), sources.MOST_BYTES)
            for name, entry in self.options.includes.items()
        }
        self._load = functools.lru_cache(4)(self._circuit_of)

    @classmethod
    def own_files(cls, options: Any) -> tuple[Sequence[str], Sequence[str]]:
        return list(options.includes.values()), ()

    def toolchain(self) -> Sequence[kit.Tool]:
        return TOOLS

    def prepare(self, baseline: kit.Subject) -> None:
        options, texts = self.options, self._texts(baseline)
        self._compiler = Compiler(self.tools, self._main, options.prime, self.setup.limits)
        self._inputs = self._compiler.input_names(baseline, texts)
        self._product = self._compiler.build(baseline, texts, self._inputs, options.optimization)
        self._baseline = self._circuit(baseline.with_files(self._product))

    def describe(self) -> str:
        options = self.options
        library = [
            f"{name}: {', '.join(n + p for _, n, p in sources.definitions(sources.text_of(data)))}"
            for name, data in self._library.items()
        ]
        goal = (
            "`soundness` is the share of these that hold: each output is proved unique, and the "
            "constraints refuse what the witness program refuses. A win needs all. "
            if self._repairs
            else ""
        )
        return (
            f"The gate compiles {self._main} with circom at --O{options.optimization} over "
            f"{options.prime}, with every input public, and counts its constraints. {goal}Keep its "
            "input and output signals, and every template and function of the file. It must give "
            "the same outputs as before. Where the baseline refuses an input, the constraints must "
            "have no solution: `assert` and `<--` add no constraint. The gate must also prove that "
            "the inputs fix the outputs. It follows products, linear equations, sums of bits that "
            "cannot wrap, and whether a factor is zero."
            + (f" You may include: {kit.clip('; '.join(library), 3000)}" if library else "")
        )

    def check_case(self, case: kit.Case) -> None:
        if not isinstance(case.input, dict) or case.is_answered:
            raise kit.BadInput(
                'a case is {"input": {…}}, with what circom takes as input.json, and no answer.'
            )
        for name, value in case.input.items():
            list(numbers(value, name))

    def witness(self, rng: random.Random) -> Mapping[str, Any]:
        return {"input": self._baseline.as_json(self._baseline.maker.draw(rng))}

    def build(self, candidate: kit.Subject) -> Mapping[str, bytes]:
        if candidate.candidate == self.setup.baseline:
            return self._product
        if lost := sorted(_defined(self.setup.baseline.files) - _defined(candidate.files)):
            raise kit.CandidateFault(f"it no longer defines {lost[0]}, which other files may use")
        texts, level = self._texts(candidate), self.options.optimization
        product = self._compiler.build(candidate, texts, self._inputs, level)
        circuit = self._circuit(candidate.with_files(product))
        if circuit.interface != self._baseline.interface or circuit.system.lost_inputs:
            inputs, outputs = (
                kit.clip(", ".join(names), 300) for names in self._baseline.interface
            )
            raise kit.CandidateFault(
                f"its inputs must stay {inputs} and its outputs {outputs or 'none'}, in that order"
            )
        return product

    def ask(self, candidate: kit.Subject, inputs: Sequence[Any]) -> Iterator[kit.Answer]:
        given = list(map(self._baseline.from_json, inputs))
        circuit = self._circuit(candidate)
        outcomes = circuit.outcomes(candidate, given)
        if circuit is self._baseline and self._repairs and self.options.refuse_ambiguous:
            for witness, outcome in zip(circuit.witnesses(candidate, given), outcomes, strict=True):
                is_ambiguous = witness and second_witness(circuit.model, witness, random.Random(0))
                yield kit.Answer({**outcome, "ambiguous": bool(is_ambiguous)})
        else:
            yield from map(kit.Answer, outcomes)

    def judge(self, case: kit.Case, answer: kit.Answer) -> bool:
        return self.explain(case, answer) is None

    def explain(self, case: kit.Case, answer: kit.Answer) -> str | None:
        before, after = case.expected, answer.value
        if after["status"] not in _SOLVED:
            if before["status"] != "computed" or before.get("ambiguous"):
                return None
            return f"it refuses {self.show(case)}, which the baseline accepts"
        if before["status"] not in _SOLVED or (self._repairs and before["status"] == "forgeable"):
            how = "" if after["status"] == "computed" else ", though its witness program refuses"
            return (
                f"the baseline refuses {self.show(case)}, and the candidate's constraints have a "
                f"solution for it{how}"
            )
        if (before["status"], after["status"]) == ("computed", "forgeable"):
            return f"its witness program fails on {self.show(case)}, which the baseline accepts"
        if before["outputs"] != after["outputs"]:
            return f"on {self.show(case)}, {self._difference(before, after)}"
        return None

    def show(self, case: kit.Case) -> str:
        return self._baseline.show(self._baseline.from_json(case.input))

    def shrink(self, case: kit.Case) -> Iterator[kit.Case]:
        inputs = self._baseline.from_json(case.input)
        wires = [wire for wire, value in inputs.items() if value]
        halves = [wires[: len(wires) // 2], wires[len(wires) // 2 :]] if len(wires) > 3 else []
        for part in [*halves, *([wire] for wire in wires[:8])]:
            yield kit.Case(self._baseline.as_json(inputs | dict.fromkeys(part, 0)))

    def measure(self, candidate: kit.Subject) -> kit.Metrics:
        metrics: kit.Metrics = {"constraints": count_of(candidate.product)}
        if self._repairs:
            circuit = self._circuit(candidate)
            open_checks = len(circuit.audit(candidate).proof.doubtful)
            open_checks += circuit.unenforced(candidate) is not None
            metrics[SOUNDNESS] = round(1 - open_checks / (len(circuit.system.outputs) + 1), 6)
        return metrics

    def prove(self, candidate: kit.Subject, baseline: kit.Subject, draw: kit.Draw) -> kit.Proof:
        circuit = self._circuit(candidate)
        found = circuit.audit(candidate)
        details: dict[str, Any] = {"circuit": self._main, "uniqueness": found.verdict}
        if found.verdict == "under-constrained":
            return kit.Proof("refuted", f"It is under-constrained. {found.sentence}", None, details)
        sampled = [*draw.examples, *draw.edges, *draw.witnesses]
        accepted = [case for case in sampled if case.expected["status"] == "computed"]
        if not accepted:
            return kit.Proof(
                "unknown", f"The baseline accepts none of the witnesses. {_OWN_INPUTS}"
            )
        aimed = self._aimed(candidate, baseline, accepted, draw.rng)
        # Those that passed as refused are asked again, to count the refusals that are proved.
        doubted = [c for c in sampled if c.expected["status"] != "computed" or _is_ambiguous(c)]
        cases, counts = [*aimed, *doubted], Counter[str]()
        for case, answer in zip(cases, self.ask(candidate, [c.input for c in cases]), strict=True):
            if reason := self.explain(case, answer):
                is_private = draw.source != "generator"
                reason = "it differs on an input made from a witness" if is_private else reason
                return kit.Proof("refuted", reason, case, details, is_private)
            status = answer.value["status"]
            counts["given up" if _is_ambiguous(case) and status not in _SOLVED else status] += 1
        details |= {"aimed": len(aimed), "refused": counts["refused"], UNDECIDED: counts[UNDECIDED]}
        if doubt := self._doubt(counts, len(accepted) + len(aimed), draw):
            return kit.Proof("unknown", doubt, None, details)
        if found.verdict == "unknown":
            return kit.Proof("unknown", found.sentence, None, details)
        return kit.Proof("proved", self._claim(len(aimed), counts), None, details)

    def diagnose(self, parent: kit.Subject, finder: kit.Finder) -> kit.Diagnosis:
        circuit = self._circuit(parent)
        system, found = circuit.system, circuit.audit(parent)
        said = [] if found.verdict == "unique" else [found.sentence]
        if found.verdict == "under-constrained":
            said.append(f"The proof stops at {listed(circuit.model, found.proof.causes)}.")
        if self._repairs:
            said.append(circuit.unenforced(parent) or "")
        owners = Counter(
            re.sub(r"\[\d+\]", "[]", system.name(max([*a, *b, *c])).rpartition(".")[0]) or "main"
            for a, b, c in system.constraints
            if a and b
        )
        costs = ", ".join(f"{name} {count:,}" for name, count in owners.most_common(15))
        said.append(f"Non-linear constraints, by component: {costs or 'none'}.")
        return kit.Diagnosis("\n".join(filter(None, said)), [self._file])

    def warnings(self, baseline: kit.Subject, cases: Sequence[kit.Case]) -> Sequence[str]:
        said = [
            f"`{name}` is assumed to fit in {bits} bits, and no larger value is checked."
            for name, bits in self.options.assume_bits.items()
        ]
        statuses = Counter(case.expected["status"] for case in cases)
        if statuses["computed"] < _FEW_ACCEPTED * len(cases):
            said.append(f"The baseline refuses nearly all of the witnesses. {_OWN_INPUTS}")
        if self._repairs:
            return said
        if (found := self._baseline.audit(baseline)).verdict != "unique":
            said.append(
                f"The baseline's outputs are not proved unique, and a winner's must be. "
                f"{found.sentence}"
            )
        if statuses["forgeable"]:
            said.append(
                "The baseline's constraints allow inputs that its witness program refuses, so a "
                "candidate's may too. `maximize: soundness` repairs that."
            )
        return said

    def canary(self) -> kit.Candidate | None:
        return None if self._repairs else self.setup.baseline

    def known_bad(self, cases: Sequence[kit.Case]) -> Mapping[str, kit.Candidate]:
        baseline = self.setup.baseline
        code = sources.code_of(sources.text_of(baseline.files[self._file]))
        loose = re.sub(r"(?<=[;{}])[^;{}]*===[^;]*;", "", code)
        loose = re.sub(r"<==", "<--", re.sub(r"==>", "-->", loose))
        is_whole = self._baseline.system.outputs and not self._library and len(baseline.files) == 1
        unconstrained = (
            {"a version without constraints": baseline.with_text(loose)} if is_whole else {}
        )
        return {**super().known_bad(cases), **unconstrained}

    def _aimed(
        self,
        candidate: kit.Subject,
        baseline: kit.Subject,
        accepted: Sequence[kit.Case],
        rng: random.Random,
    ) -> list[kit.Case]:
        subjects = (baseline, candidate)
        old, new = (
            constants(" ".join(sources.code_of(sources.text_of(d)) for d in each.files.values()))
            for each in subjects
        )
        circuits = [(self._circuit(s), self._circuit(s).audit(s).proof.factors) for s in subjects]
        starts = [self._baseline.from_json(case.input) for case in accepted[:100]]
        found: list[Inputs] = aimed_inputs(circuits, starts, sorted(old ^ new), rng)
        inputs = list(map(self._baseline.as_json, found))
        return list(map(kit.Case.answered_by, inputs, self.ask(baseline, inputs)))

    def _doubt(self, counts: Counter[str], accepted: int, draw: kit.Draw) -> str | None:
        if counts["given up"] > accepted / 2:
            return "It refuses most of the inputs that the baseline accepts, which is no repair."
        if counts[UNDECIDED] and UNDECIDED not in draw.accepted:
            return (
                f"For {counts[UNDECIDED]:,} inputs that the baseline refuses, the search neither "
                f"found a solution nor ruled one out. `gap.accept: [{UNDECIDED}]` accepts that."
            )
        return None

    def _claim(self, aimed: int, counts: Counter[str]) -> str:
        proved = "the inputs fix every output" if self._baseline.system.outputs else "no outputs"
        refusals = (
            f"its constraints have no solution for {counts['refused']:,} inputs that the baseline "
            "refuses"
            if counts["refused"]
            else "none was found that the baseline's constraints refuse"
        )
        if counts[UNDECIDED]:
            refusals += f", and {counts[UNDECIDED]:,} more are undecided, which was accepted"
        if counts["given up"]:
            refusals += f"; it refuses {counts['given up']:,} on which the baseline has two outputs"
        return (
            f"Proved, for {self._main}: {proved}. Sampled: its outputs are the baseline's, on the "
            f"witnesses and on {aimed:,} inputs aimed at edges and zero factors; {refusals}."
        )

    def _difference(self, before: Outcome, after: Outcome) -> str:
        model, old, new = self._baseline.model, [1, *before["outputs"]], [1, *after["outputs"]]
        wires = [wire for wire in model.system.outputs if old[wire] != new[wire]]
        gives, gave = assignments(model, wires, new), assignments(model, wires, old)
        return f"it gives {gives}, and the baseline {gave}"

    def _texts(self, subject: kit.Subject) -> dict[str, str]:
        return sources.gathered({**self._library, **subject.context, **subject.files}, self._file)

    def _circuit(self, subject: kit.Subject) -> Circuit:
        parts = [subject.product[name] for name in (R1CS, SYMBOLS, PROGRAM)]
        known = getattr(self, "_baseline", None)
        is_baseline = parts == [self._product[name] for name in (R1CS, SYMBOLS, PROGRAM)]
        return known if known and is_baseline else self._load(*parts)

    def _circuit_of(self, r1cs: bytes, symbols: bytes, program: bytes) -> Circuit:
        product = {R1CS: r1cs, SYMBOLS: symbols, PROGRAM: program}
        return Circuit(self._compiler, product, self.options.assume_bits)


def _is_ambiguous(case: kit.Case) -> bool:
    return bool(case.expected.get("ambiguous"))


def _defined(files: Mapping[str, bytes]) -> set[str]:
    texts = map(sources.text_of, files.values())
    return {f"{kind} {name}" for text in texts for kind, name, _ in sources.definitions(text)}
