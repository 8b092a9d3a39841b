"""Inside the sandbox: a gate, and the candidate as that gate gets it."""

import contextlib
import time
from collections import ChainMap
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from heldapart.core.candidate import Candidate
from heldapart.core.cases import Answer, Case
from heldapart.core.errors import CandidateFault
from heldapart.core.objective import Objective
from heldapart.core.yamlfile import YamlFile
from heldapart.engine.config.harness import Harness
from heldapart.engine.config.schema import Config
from heldapart.engine.evaluation.foreign.host import Host
from heldapart.engine.evaluation.foreign.wire import BATCH, pack_answer, unpack_answer
from heldapart.engine.evaluation.gates import make_gate
from heldapart.sandbox.meter import Usage
from heldapart.sandbox.process import Completed
from heldapart.sandbox.session import HOLD
from heldapart.sandbox.subject import Subject
from heldapart.sandbox.tools import InstalledTool
from heldapart.seats.swordsman.proof import Draw

FLAGS = ("text_cases", "uses_baseline", "census", "samples_cases", "runs_candidate")
WITNESS = "the gate's witness"

_GATHER = 0.1  # seconds for which answers are held back, to be sent together


class _Files(Mapping[str, bytes]):
    """Files that the engine laid in a folder, each read when it is first wanted."""

    def __init__(self, paths: Mapping[str, str]) -> None:
        self._paths = paths
        self._read: dict[str, bytes] = {}

    def __getitem__(self, name: str) -> bytes:
        if name not in self._read:
            self._read[name] = Path(self._paths[name]).read_bytes()
        return self._read[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._paths)

    def __len__(self) -> int:
        return len(self._paths)


@dataclass(frozen=True)
class _Session:
    host: Host
    number: int

    def answers(self, inputs: Sequence[Any], hold: float = HOLD) -> Iterator[Answer]:
        for start in range(0, len(inputs), BATCH):
            batch = list(inputs[start : start + BATCH])
            answers, fault = self.host.ask("answers", self.number, batch, hold)
            yield from map(unpack_answer, answers)
            if fault:
                raise CandidateFault(fault)

    def timed(self, inputs: Sequence[Any]) -> tuple[float, list[Answer]]:
        seconds, answers = self.host.ask("timed", self.number, list(inputs))
        return seconds, list(map(unpack_answer, answers))


@dataclass(frozen=True, kw_only=True)
class _Relayed(Subject):
    """Reads like any `Subject`; running it is left to the engine."""

    _host: Host
    _number: int
    _added: Mapping[str, bytes] = field(default_factory=dict)

    def with_files(self, files: Mapping[str, bytes]) -> Subject:
        product = ChainMap(dict(files), self.product)  # type: ignore[arg-type]
        return replace(self, product=product, _added={**self._added, **files})

    @contextlib.contextmanager
    def session(self, target: str, *, pin: bool = False) -> Iterator[Any]:
        number = self._host.ask("session", self._number, dict(self._added), target, pin)
        try:
            yield _Session(self._host, number)
        finally:
            self._host.ask("end", number)

    def run(self, command: str | Sequence[str], stdin: str | bytes = b"", **how: Any) -> Completed:
        words = command if isinstance(command, str) else list(map(str, command))
        how = {key: dict(value) if key == "env" and value else value for key, value in how.items()}
        done = self._host.ask("run", self._number, dict(self._added), words, stdin, how)
        return Completed(**done | {"usage": Usage(**done["usage"])})


class HostedGate:
    """Each public method is an operation that the engine can ask for."""

    def __init__(self, host: Host, plan: Mapping[str, Any]) -> None:
        source = YamlFile(plan["name"], plan["config"])
        harness = Harness(
            source,
            source.check(Config),
            Path(plan["folder"]),
            files={name: Path(path) for name, path in plan["files"].items()},
            digests=plan["digests"],
            private=frozenset(plan["private"]),
            personas={},
            baseline=Candidate(plan["baseline"]),
            context={},
            project=plan["project"],
            rules_version=plan["rules_version"],
        )
        self._host, self._context = host, _Files(plan["context"])
        self._gate = make_gate(harness, host.code, plan["wanted"], None)
        self._streams: dict[int, Iterator[Answer]] = {}
        host.functions[WITNESS] = self._gate.witness
        names = [name for name in vars(HostedGate) if not name.startswith("_")]
        host.operations |= {name: getattr(self, name) for name in names}
        host.calling_back |= set(names) - {"judge", "judge_all", "check_case"}

    def facts(self) -> dict[str, Any]:
        gate = self._gate
        return {
            "capabilities": vars(gate.capabilities) | {"forecast": None},
            "flags": {name: bool(getattr(gate, name)) for name in FLAGS},
            "noisy": list(gate.noisy),
            "costs": list(gate.costs),
            "caveat": gate.caveat,
            "description": gate.describe(),
        }

    def cases(self, subject: Any) -> Any:
        found = self._gate.cases(self._subject(subject))
        return found and [[case.as_dict() for case in cases] for cases in found]

    def check_case(self, case: Any) -> None:
        self._gate.check_case(Case.of(case))

    def toolchain(self) -> Any:
        return [
            [tool.name, tool.npm, tool.version, tool.npm_version, list(tool.version_arguments)]
            for tool in self._gate.toolchain()
        ]

    def use_tools(self, tools: Any) -> None:
        self._gate.tools = {tool["name"]: InstalledTool(**tool) for tool in tools}

    def prepare(self, baseline: Any) -> None:
        self._gate.prepare(self._subject(baseline))

    def may_change(self, path: str) -> bool:
        return bool(self._gate.may_change(path))

    def build(self, subject: Any) -> Any:
        return dict(self._gate.build(self._subject(subject)))

    def ask(self, subject: Any, inputs: Any) -> None:
        self._streams[subject["number"]] = iter(self._gate.ask(self._subject(subject), inputs))

    def more(self, number: int) -> Any:
        """The next answers, none at the end. A fault is sent at once: it may end the asking."""
        answers, due = [], time.monotonic() + _GATHER
        for answer in self._streams[number]:
            answers.append(pack_answer(answer))
            if answers[-1][-1] or len(answers) == BATCH or time.monotonic() > due:
                break
        return answers

    def enough(self, number: int) -> None:
        getattr(self._streams.pop(number), "close", lambda: None)()

    def judge(self, case: Any, answer: Any) -> bool:
        right = self._gate.judge(Case.of(case), unpack_answer(answer))
        return type(right).__name__ in ("bool", "bool_") and bool(right)

    def judge_all(self, pairs: Any) -> list[bool]:
        """An answer over which `judge` raises counts as wrong here, and is judged again alone."""
        verdicts = []
        for pair in pairs:
            try:
                verdicts.append(self.judge(*pair))
            except Exception:
                verdicts.append(False)
        return verdicts

    def measure(self, subject: Any) -> Any:
        return dict(self._gate.measure(self._subject(subject)))

    def score(self, subject: Any, cases: Any, answers: Any) -> Any:
        unpacked = list(map(Case.of, cases)), list(map(unpack_answer, answers))
        return dict(self._gate.score(self._subject(subject), *unpacked))

    def sample(self, subject: Any, inputs: Any, warm_up: Any, seed: int) -> Any:
        metrics, answers = self._gate.sample(self._subject(subject), inputs, warm_up, seed)
        return [dict(metrics), list(map(pack_answer, answers))]

    def prove(self, subject: Any, baseline: Any, sent: Any) -> Any:
        witness = self._host.functions.get(sent.pop("generator"))
        cases = {key: list(map(Case.of, sent[key])) for key in ("examples", "edges", "witnesses")}
        draw = Draw(**sent | cases | {"objective": Objective.of(sent["objective"])})
        if witness and draw.source == "generator":
            draw = replace(draw, generate=lambda rng: Case.of(witness(rng)))
        if not (proof := self._gate.prove(self._subject(subject), self._subject(baseline), draw)):
            return None
        case = proof.counterexample and proof.counterexample.as_dict()
        return [proof.status, proof.sentence, case, dict(proof.details), proof.private]

    def show(self, case: Any) -> Any:
        return self._gate.show(Case.of(case))

    def warnings(self, baseline: Any, cases: Any) -> Any:
        return list(self._gate.warnings(self._subject(baseline), list(map(Case.of, cases))))

    def canary(self) -> Any:
        return (canary := self._gate.canary()) and dict(canary.files)

    def known_bad(self, cases: Any) -> Any:
        found = self._gate.known_bad(list(map(Case.of, cases)))
        return {name: dict(candidate.files) for name, candidate in found.items()}

    def _subject(self, lent: Mapping[str, Any]) -> Subject:
        return _Relayed(
            Candidate(dict(_Files(lent["files"]))),
            None,  # type: ignore[arg-type]
            self._context,
            _Files(lent["product"]),
            lent["occasion"],
            lent["held"],
            lent["hold"],
            _host=self._host,
            _number=lent["number"],
        )
