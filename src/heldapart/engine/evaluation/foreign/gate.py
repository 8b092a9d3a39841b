"""The stand-in for someone else's gate. The real one does the work, in its sandbox."""

import contextlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any

from heldapart.core.candidate import Candidate
from heldapart.core.cases import Answer, Case
from heldapart.core.errors import Blocked, HeldapartError
from heldapart.core.objective import Metrics
from heldapart.core.places import described
from heldapart.engine.config.harness import Harness
from heldapart.engine.evaluation.foreign.batch_judge import BatchJudge
from heldapart.engine.evaluation.foreign.hosting import FLAGS, WITNESS
from heldapart.engine.evaluation.foreign.link import Link
from heldapart.engine.evaluation.foreign.wire import (
    pack_answer,
    unpack_answer,
    unpack_case,
    unpack_files,
    unpack_tool,
)
from heldapart.sandbox.subject import Subject
from heldapart.sandbox.tools import InstalledTool, Tool
from heldapart.seats.swordsman.base import Capabilities, Gate, OpenOptions, Setup
from heldapart.seats.swordsman.proof import Draw, Proof


@contextlib.contextmanager
def blamed_on_harness() -> Iterator[None]:
    """Where no candidate is under test, whatever goes wrong is the harness's doing."""
    try:
        yield
    except HeldapartError:
        raise
    except Exception as error:
        raise Blocked(f"The harness's code failed: {described(error)}") from None


class ForeignGate(Gate):
    """`reads` is not passed on. Plain calls of a Python function are made from here."""

    def __init__(
        self, link: Link, judge: BatchJudge, harness: Harness, wanted: Sequence[str]
    ) -> None:
        facts = link.do(
            "gate",
            {
                "name": harness.source.name,
                "config": harness.source.data,
                "folder": str(harness.folder),
                "files": {name: str(path) for name, path in harness.files.items()},
                "digests": harness.digests,
                "private": sorted(harness.private),
                "baseline": dict(harness.baseline.files),
                "context": link.lay_out("context", harness.context),
                "project": harness.project,
                "wanted": list(wanted),
                "rules_version": harness.rules_version,
            },
        )
        self.link, self._batch_judge = link, judge
        stated = Capabilities(**facts["capabilities"])
        self.capabilities = replace(
            stated, divisible=bool(stated.target), forecast=None, diagnoses=False
        )
        options, limits = (
            OpenOptions(call=self.capabilities.target, tolerance=0),
            harness.config.limits,
        )
        super().__init__(Setup(options, harness.baseline, harness.folder, {}, wanted, limits))
        vars(self).update({name: bool(facts["flags"][name]) for name in FLAGS})
        self.noisy, self.caveat = list(map(str, facts["noisy"])), str(facts["caveat"])
        self.costs = list(map(str, facts["costs"]))
        self._generator = harness.config.gap.witnesses or WITNESS
        self._description = str(facts["description"])

    def describe(self) -> str:
        return self._description

    def toolchain(self) -> Sequence[Tool]:
        with blamed_on_harness():
            return [unpack_tool(tool) for tool in self.link.do("toolchain")]

    @property
    def tools(self) -> Mapping[str, InstalledTool]:
        return self._tools

    @tools.setter
    def tools(self, tools: Mapping[str, InstalledTool]) -> None:
        self._tools = tools
        self.link.do("use_tools", list(map(asdict, tools.values())))

    def prepare(self, baseline: Subject) -> None:
        with self.link.lend(baseline) as lent:
            self.link.do("prepare", lent)

    def may_change(self, path: str) -> bool:
        return self.link.do("may_change", path) is True

    def cases(self, baseline: Subject) -> tuple[Sequence[Case], Sequence[Case]] | None:
        with blamed_on_harness(), self.link.lend(baseline) as lent:
            if found := self.link.do("cases", lent):
                examples, bank = found
                return list(map(unpack_case, examples)), list(map(unpack_case, bank))
        return None

    def check_case(self, case: Case) -> None:
        with blamed_on_harness():
            self.link.do("check_case", case.as_dict())

    def build(self, candidate: Subject) -> Mapping[str, bytes]:
        with self.link.lend(candidate) as lent:
            return unpack_files(self.link.do("build", lent))

    def ask(self, candidate: Subject, inputs: Sequence[Any]) -> Iterable[Answer]:
        if self.capabilities.target:
            yield from super().ask(candidate, inputs)
            return
        with self.link.lend(candidate) as lent:
            self.link.do("ask", lent, list(inputs))
            try:
                given = iter(inputs)
                while answers := list(map(unpack_answer, self.link.do("more", lent["number"]))):
                    self._batch_judge.judge(answers, given)
                    yield from answers
            finally:
                with contextlib.suppress(Exception):
                    self.link.do("enough", lent["number"])

    def judge(self, case: Case, answer: Answer) -> bool:
        if self._batch_judge.passed(case, answer):
            return True
        return self.link.do("judge", case.as_dict(), pack_answer(answer)) is True

    def measure(self, candidate: Subject) -> Metrics:
        with self.link.lend(candidate) as lent:
            return dict(self.link.do("measure", lent))

    def score(
        self, candidate: Subject, cases: Sequence[Case], answers: Sequence[Answer]
    ) -> Metrics:
        with self.link.lend(candidate) as lent:
            rows = [case.as_dict() for case in cases]
            return dict(self.link.do("score", lent, rows, list(map(pack_answer, answers))))

    def sample(
        self, candidate: Subject, inputs: Sequence[Any], warm_up: Sequence[Any], seed: int
    ) -> tuple[Metrics, Sequence[Answer]]:
        if self.capabilities.timing == "calls":
            return super().sample(candidate, inputs, warm_up, seed)
        with self.link.lend(candidate) as lent:
            metrics, answers = self.link.do("sample", lent, list(inputs), list(warm_up), seed)
        return dict(metrics), list(map(unpack_answer, answers))

    def prove(self, candidate: Subject, baseline: Subject, draw: Draw) -> Proof | None:
        sent = {
            "seed": draw.seed,
            "objective": draw.objective.as_dict(),
            "source": draw.source,
            "examples": [case.as_dict() for case in draw.examples],
            "edges": [case.as_dict() for case in draw.edges],
            "witnesses": [case.as_dict() for case in draw.witnesses],
            "generator": self._generator,
            "accepted": draw.accepted,
            "signed": dict(draw.signed),
        }
        with self.link.lend(candidate) as lent, self.link.lend(baseline) as lent_baseline:
            if not (found := self.link.do("prove", lent, lent_baseline, sent)):
                return None
        status, sentence, case, details, private = found
        return Proof(status, str(sentence), case and unpack_case(case), details, bool(private))

    def show(self, case: Case) -> str | None:
        return str(self.link.do("show", case.as_dict()) or "")

    def warnings(self, baseline: Subject, cases: Sequence[Case]) -> Sequence[str]:
        with self.link.lend(baseline) as lent:
            return list(map(str, self.link.do("warnings", lent, [c.as_dict() for c in cases])))

    def canary(self) -> Candidate | None:
        files = self.link.do("canary")
        return None if files is None else Candidate(unpack_files(files))

    def known_bad(self, cases: Sequence[Case]) -> Mapping[str, Candidate]:
        found = self.link.do("known_bad", [case.as_dict() for case in cases])
        return {str(name): Candidate(unpack_files(files)) for name, files in found.items()}
