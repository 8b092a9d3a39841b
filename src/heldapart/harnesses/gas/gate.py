"""The gate: the same behaviour on sequences of transactions, for less gas."""

import functools
import itertools
import random
import re
import threading
from collections.abc import Iterator, Mapping, Sequence
from importlib.metadata import version
from statistics import fmean
from typing import TYPE_CHECKING, Any

from heldapart import kit

from .compilers import Compiled, compile_solidity, compile_vyper, solc_tool, split_target
from .options import EvmOptions
from .projects import MOST_BYTES, text_of, without_comments

if TYPE_CHECKING:
    from .evm.chain import Outcome
    from .evm.contract import Contract
    from .evm.steps import Step

_PRODUCT = "compiled.json"
_KEPT_RUNS = 2000
SEARCHED, _SURVEYED = 25, 60  # sequences
_MOST_IMPORTED_TEXT = 30_000
_OWN_CASES = "Add sequences that reach them under `gap.edges`"


class EvmGate(kit.Gate):
    """Measures a Solidity or Vyper contract's gas, and checks that it behaves as before."""

    Options = EvmOptions
    portable = True
    divisible = True
    costs = ("gas",)

    def __init__(self, setup: kit.Setup) -> None:
        super().__init__(setup)
        self._unit = split_target(self.options.evm)[0]
        self._is_vyper = self._unit.endswith(".vy")
        names = [name for name in setup.baseline.files if f"/{self._unit}".endswith(f"/{name}")]
        if not names:
            raise kit.unknown("file of the artefact", self._unit, setup.baseline.files)
        self._prefix = self._unit.removesuffix(max(names, key=len))
        self._imports = {
            unit: text_of(kit.read_bytes(setup.file(entry), MOST_BYTES))
            for unit, entry in self.options.imports.items()
        }
        self._runs: dict[tuple[Contract, str], list[Outcome]] = {}
        self._deployed: dict[str, Contract] = {}
        self._lock = threading.Lock()

    @classmethod
    def own_files(cls, options: Any) -> tuple[Sequence[str], Sequence[str]]:
        return list(options.imports.values()), ()

    def toolchain(self) -> Sequence[kit.Tool]:
        return () if self._is_vyper else [solc_tool(self.options.solc)]

    def prepare(self, baseline: kit.Subject) -> None:
        from .evm.referee import Referee

        self._referee = Referee(self._compile(baseline), self.options)
        self._product = self._referee.baseline.compiled.dumps()
        self._deployed[kit.digest(self._product)] = self._referee.baseline

    def describe(self) -> str:
        options, most = self.options, self._referee.baseline.deployment.gas
        compiler = f"solc {self.tools['solc'].version}" if self.tools else "Vyper 0.4"
        reverts = "return and revert data" if options.same_revert_data else "return data"
        storage = "must stay the same" if options.same_storage else "may change"
        weights = f" (weights: {options.weights}, else 1)" if options.weights else ""
        imported = "".join(
            f"\n\n// {unit}\n" + re.sub(r"\n\s*\n", "\n", without_comments(text, unit)).strip()
            for unit, text in self._imports.items()
        )
        return (
            f"The gate compiles {options.evm} with {compiler} and sends it sequences of "
            f"transactions. `gas` is the mean of those that succeed{weights}. Keep the ABI. "
            f"Status, {reverts}, events, outgoing calls, balances and getters must match the "
            "original's: also for edge values, callers that refuse ether or call back, malformed "
            "calldata, later times and other constructor arguments. The storage layout "
            f"{storage}. Deployment may take {int(most * options.max_deployment):,} gas."
            + (f" It may import these files:{imported[:_MOST_IMPORTED_TEXT]}" if imported else "")
        )

    def check_case(self, case: kit.Case) -> None:
        if not isinstance(case.input, list) or case.is_answered:
            raise kit.BadInput('a case is {"input": [STEP, …]}, with no answer; see docs/gas.md.')

    def witness(self, rng: random.Random) -> Mapping[str, Any]:
        steps, outcomes = self._referee.draw(rng)
        rows = [step.as_json() for step in steps]
        self._keep((self._referee.baseline, repr(rows)), outcomes)
        return {"input": rows}

    def build(self, candidate: kit.Subject) -> Mapping[str, bytes]:
        if candidate.candidate == self.setup.baseline:
            return {_PRODUCT: self._product}
        product = {_PRODUCT: self._compile(candidate).dumps()}
        self._contract(candidate.with_files(product))
        return product

    def ask(self, candidate: kit.Subject, inputs: Sequence[Any]) -> Iterator[kit.Answer]:
        contract, digest = self._contract(candidate), kit.digest(candidate.product[_PRODUCT])
        for rows in inputs:
            steps, outcomes = self._run(contract, rows)
            yield kit.Answer(
                [outcome.status for outcome in outcomes],
                detail=digest,
                metrics={"gas": self._referee.cost(steps, outcomes)},
                effects={"outcomes": [vars(outcome) for outcome in outcomes]},
            )

    def judge(self, case: kit.Case, answer: kit.Answer) -> bool:
        from .evm.chain import Outcome

        steps, old = self._run(self._referee.baseline, case.input)
        new = [Outcome(**each) for each in answer.effects["outcomes"]]
        return not self._referee.difference(steps, old, new)

    def explain(self, case: kit.Case, answer: kit.Answer) -> str:
        return self._referee.shortest(self._steps(case.input), self._deployed[answer.detail])[1]

    def show(self, case: kit.Case) -> str:
        return self._referee.show(self._steps(case.input))

    def shrink(self, case: kit.Case) -> Iterator[kit.Case]:
        from .evm.steps import as_json, simpler

        return (kit.Case(as_json(steps)) for steps in simpler(self._steps(case.input)))

    def measure(self, candidate: kit.Subject) -> kit.Metrics:
        contract = self._contract(candidate)
        return {"deployment": contract.deployment.gas, "code_bytes": len(contract.chain.code)}

    def prove(self, candidate: kit.Subject, baseline: kit.Subject, draw: kit.Draw) -> kit.Proof:
        from .evm.chain import FORK
        from .evm.search import Search
        from .evm.steps import as_json

        referee, contract = self._referee, self._contract(candidate)
        cases = [*draw.edges, *draw.witnesses]
        before = [self._run(referee.baseline, case.input) for case in cases]
        search = Search(referee, contract)
        if found := search.run(referee.covering(before, SEARCHED)):
            steps, reason = referee.shortest(found, contract)
            if draw.source != "generator":
                return kit.Proof("refuted", "it differs on a variant of a witness", private=True)
            if draw.edges:  # it may hold steps of theirs, which stay held out
                return kit.Proof("refuted", reason, private=True)
            rows = as_json(steps)
            case = kit.Case.answered_by(rows, next(self.ask(baseline, [rows])))
            return kit.Proof("refuted", reason, case)
        old = referee.gas_by_function(before[len(draw.edges) :])
        new = referee.gas_by_function(self._run(contract, case.input) for case in draw.witnesses)
        gas = {
            name: {
                "calls": len(each),
                "before": round(fmean(each)),
                "after": round(fmean(new[name])),
            }
            for name, each in old.items()
        }
        deployment = {"before": referee.baseline.deployment.gas, "after": contract.deployment.gas}
        unreached = referee.unreached(before)
        packages = ["py-evm", "vyper"] if self._is_vyper else ["py-evm"]
        stated = {
            "fork": FORK,
            "packages": {name: version(name) for name in packages},
            "functions": gas,
            "deployment": deployment,
            "variants": search.variants,
            "unreached": unreached,
        }
        if open_ones := [name for name in unreached if name not in draw.accepted]:
            reason = (
                f"No call of {', '.join(open_ones)} succeeded, so only their refusals are checked. "
                f"{_OWN_CASES}, or accept that by naming them under `gap.accept`."
            )
            return kit.Proof("unknown", reason, None, stated)
        figures = ", ".join(
            f"{name} {each['before']:,} → {each['after']:,}"
            for name, each in [*gas.items(), ("deployment", deployment)]
        )
        claim = f"Gas under {FORK.title()}, from the baseline's: {figures}."
        if search.variants:
            claim += f" It also agrees on {search.variants:,} variants aimed at both bytecodes."
        if unreached:
            claim += f" No call of {', '.join(unreached)} succeeded, which was accepted."
        return kit.Proof("proved", claim, None, stated)

    def diagnose(self, parent: kit.Subject, finder: kit.Finder) -> kit.Diagnosis:
        contract = self._contract(parent)
        runs = ((steps, list(contract.run(steps))) for steps, _ in self._survey(10))
        found = self._referee.gas_by_function(runs)
        costs = ", ".join(f"{name} {fmean(each):,.0f}" for name, each in found.items())
        return kit.Diagnosis(f"Mean gas by function, with the 21,000 of any transaction: {costs}.")

    def warnings(self, baseline: kit.Subject, cases: Sequence[kit.Case]) -> Sequence[str]:
        said = [] if self.options.same_revert_data else ["Revert data is not compared."]
        runs = (self._run(self._referee.baseline, case.input) for case in cases)
        if unreached := self._referee.unreached(itertools.chain(runs, self._survey(_SURVEYED))):
            said.append(
                f"Drawn calls of these functions rarely or never succeed: {', '.join(unreached)}. "
                f"{_OWN_CASES}."
            )
        return said

    def _survey(self, count: int) -> Iterator[tuple[list["Step"], list["Outcome"]]]:
        """Sequences that are the same in every run, and so are no witnesses."""
        return map(self._surveyed, range(count))

    @functools.cached_property
    def _surveyed(self) -> Any:
        return functools.cache(lambda number: self._referee.draw(random.Random(number)))

    def _compile(self, subject: kit.Subject) -> Compiled:
        own = {self._prefix + name: text_of(data) for name, data in subject.files.items()}
        if self._is_vyper:
            return compile_vyper(subject, self._imports | own, self.options)
        return compile_solidity(subject, self._imports | own, self.options, self.tools)

    def _contract(self, subject: kit.Subject) -> "Contract":
        product = subject.product[_PRODUCT]
        if (digest := kit.digest(product)) not in self._deployed:
            self._deployed[digest] = self._referee.admit(Compiled.loads(product))
        return self._deployed[digest]

    def _steps(self, rows: Any) -> list["Step"]:
        from .evm.steps import read_steps

        return read_steps(rows, self._referee.interface)

    def _run(self, contract: "Contract", rows: Any) -> tuple[list["Step"], list["Outcome"]]:
        steps, key = self._steps(rows), (contract, repr(rows))
        if (outcomes := self._runs.get(key)) is None:
            self._keep(key, outcomes := list(contract.run(steps)))
        return steps, outcomes

    def _keep(self, key: tuple["Contract", str], outcomes: list["Outcome"]) -> None:
        with self._lock:
            self._runs[key] = outcomes
            if len(self._runs) > _KEPT_RUNS:
                del self._runs[next(iter(self._runs))]
