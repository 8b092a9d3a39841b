"""The `suite` gate: the project's own tests, some of them held out, and perhaps a benchmark."""

import contextlib
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

from pydantic import Field, field_validator, model_validator

from heldapart.core.cases import Answer, Case
from heldapart.core.errors import BadInput, CandidateFault, UnsoundGate
from heldapart.core.files import read_bytes
from heldapart.core.objective import Metrics
from heldapart.core.terminal import clip
from heldapart.core.yamlfile import Names, Settings
from heldapart.gap.acceptance import ACCURACY, CPU, MEMORY, METERED
from heldapart.sandbox.process import Completed
from heldapart.sandbox.subject import Subject
from heldapart.seats.swordsman import reports
from heldapart.seats.swordsman.base import Capabilities, Gate, Setup
from heldapart.seats.swordsman.metrics import STATIC
from heldapart.seats.swordsman.programs import built, ending, last_words
from heldapart.seats.swordsman.reports import FAILED, PASSED, REPORT, SKIPPED, Result

_IS_A_TEST = re.compile(r"(?:^|/)(?:conftest\.py|test_[^/]*|[^/]*[._](?:test|spec)\.\w+)$")
_FIGURE = r"([-+]?(?:nan\b|inf(?:inity)?\b|(?:\d++(?>(?:[,_]\d++)*)\.?|\.\d)\d*+(?:e[-+]?\d+)?))"
_ENVIRONMENT = {"PYTHONPATH": ".:src", "PYTEST_ADDOPTS": f"--junitxml={REPORT}"}
# By default these two print no test's name. As the last command of a line, they are asked to.
_LAST_RUNNER = re.compile(r"(?:^|[\s/])(jest|vitest)(?: [^;&|<>()#\n]*)?$")
_REPORTING = {
    "jest": "--json --outputFile={report}",
    "vitest": "--reporter=json --outputFile={report}",
}


class SuiteOptions(Settings):
    suite: str = Field(min_length=1)
    """The shell line that finds and runs the tests. `{report}` is where JUnit XML may go."""
    held_out: Names = []  # noqa: RUF012
    """Test files, folders or globs that the Mage never sees."""
    build: str | None = None
    """A shell line that runs once for each candidate, without the held-out files."""
    benchmark: str | None = None
    """A shell line that prints metrics as `name: 1.23`. The gate fills in `{seed}`."""
    patterns: dict[str, str] = {}  # noqa: RUF012
    """For a metric that is printed otherwise: a regular expression whose group is its value."""

    @field_validator("patterns")
    @classmethod
    def _have_one_group(cls, patterns: dict[str, str]) -> dict[str, str]:
        for name, pattern in patterns.items():
            try:
                groups = re.compile(pattern).groups
            except re.error as error:
                raise ValueError(f"`{name}` is not a regular expression: {error}") from None
            if groups != 1:
                raise ValueError(f"`{name}` needs exactly one group in brackets, for the number")
        return patterns

    @model_validator(mode="after")
    def _holds_something_apart(self) -> Self:
        if not self.held_out and not self.benchmark:
            raise ValueError("list some test files under `held_out`, or nothing is held apart")
        return self


class SuiteGate(Gate):
    """Runs the project's own test command, with more tests than the Mage has seen."""

    Options = SuiteOptions
    census = True
    samples_cases = False
    uses_baseline = False
    caveat = (
        "Weaker isolation: the candidate ran in one process with the tests that judged it, so code "
        "written to cheat could have read the held-out tests or forged their report"
    )
    options: SuiteOptions

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.capabilities = Capabilities()
        if test := next(filter(_IS_A_TEST.search, setup.baseline.files), None):
            raise BadInput(
                f"The artefact includes {test}, so the Mage could rewrite its own tests.",
                "Narrow `artefact` to the code under test.",
            )
        self.noisy = [name for name in setup.metrics if name not in (*STATIC, *METERED, ACCURACY)]
        if self.noisy and not self.options.benchmark:
            raise BadInput(
                f"There is no metric `{self.noisy[0]}`.", "Add a `gate.benchmark` that prints it."
            )
        if unused := self.options.patterns.keys() - set(self.noisy):
            raise BadInput(
                f"`gate.patterns` has `{min(unused)}`, which is built in or is not used.",
                "Give the metric a name of your own, in the objective or a constraint.",
            )
        self.caveat += ", or printed a false metric." if self.noisy else "."
        self._held = {name: read_bytes(path) for name, path in setup.held.items()}
        self._listed: dict[bool, set[str]] = {}
        """The tests that the baseline reports, without the held-out files and with them."""

    @classmethod
    def own_files(cls, options: Any) -> tuple[Sequence[str], Sequence[str]]:
        return (), options.held_out

    def describe(self) -> str:
        text = f"The gate runs `{self.options.suite}`; each example is one of its tests."
        if self.options.held_out:
            text += " More tests are held out."
        if self.options.benchmark:
            text += f" It measures `{self.options.benchmark}` on seeds of its own choice."
        return text + " No test may be removed, renamed or skipped."

    def cases(self, baseline: Subject) -> tuple[Sequence[Case], Sequence[Case]]:
        try:
            baseline = baseline.with_files(self.build(baseline))
            self._find_own_metrics(baseline)
            seen = self._results(baseline)
            every = self._results(replace(baseline, held=True)) if self._held else seen
        except CandidateFault as fault:
            raise UnsoundGate(
                f"The baseline's tests cannot be read: {fault.message.rstrip('.')}.",
                "The tests have to be in `project` or `context`, and the command has to name each "
                "as it runs: pytest, `unittest -v`, `go test -v`, `cargo test`, jest, vitest, TAP, "
                "or JUnit XML written to {report}.",
            ) from None
        self._listed = {False: set(seen), True: set(every)}
        held = {name: result for name, result in every.items() if name not in seen}
        if self.options.held_out and all(result.outcome == SKIPPED for result in held.values()):
            raise UnsoundGate(
                "The `held_out` files add no test that runs.",
                "They have to lie inside the project, where the command finds them by itself.",
            )
        failed = [name for name, result in held.items() if result.outcome == FAILED]
        if failed and ACCURACY not in self.setup.metrics:
            raise UnsoundGate(
                f"The baseline fails the held-out test {clip(failed[0])}.",
                "Mend or deselect it, or use `maximize: accuracy` to make failing tests pass.",
            )
        return _cases(seen), _cases(every if self._held else {})

    def build(self, candidate: Subject) -> Mapping[str, bytes]:
        return built(candidate, self.options.build, self.setup.limits.total)

    def ask(self, candidate: Subject, inputs: Sequence[Any]) -> Iterable[Answer]:
        results = self._results(candidate)
        listed = self._listed.get(candidate.held, set(inputs))
        if odd := sorted(listed - results.keys()) or sorted(results.keys() - listed):
            how = "is missing from" if odd[0] in listed else "is new in"
            why = next((f": {r.detail}" for r in results.values() if r.outcome == FAILED), "")
            raise CandidateFault(f"the test {clip(odd[0])} {how} the report{why}")
        return [
            Answer(raised="a failure", detail=detail) if outcome == FAILED else Answer(outcome)
            for outcome, detail in map(results.__getitem__, inputs)
        ]

    def sample(
        self, candidate: Subject, inputs: Sequence[Any], warm_up: Sequence[Any], seed: int
    ) -> tuple[Metrics, Sequence[Answer]]:
        command = (self.options.benchmark or self.options.suite).replace("{seed}", str(seed))
        metered = [name for name in self.setup.metrics if name in METERED]
        done = self._run(candidate, command, {"HELDAPART_SEED": str(seed)}, pin=bool(metered))
        if done.fault or done.status:
            raise CandidateFault(f"the benchmark {ending(done)}")
        return done.usage.metrics() | {name: self._metric(name, done) for name in self.noisy}, []

    def _find_own_metrics(self, baseline: Subject) -> None:
        """A `cpu` or `memory` that the baseline's benchmark prints is taken for the metric."""
        names = [name for name in (CPU, MEMORY) if name in self.setup.metrics]
        if names and self.options.benchmark:
            command = self.options.benchmark.replace("{seed}", "0")
            done = self._run(baseline, command, {"HELDAPART_SEED": "0"})
            for name in names:
                with contextlib.suppress(CandidateFault):
                    self._metric(name, done)
                    self.noisy = [*self.noisy, name]

    def _run(
        self, candidate: Subject, command: str, env: Mapping[str, str], pin: bool = False
    ) -> Completed:
        return candidate.run(
            f"exec 2>&1\n{command.replace('{report}', REPORT)}",
            env={**_ENVIRONMENT, **env},
            writable=True,
            seconds=self.setup.limits.total,
            pin=pin,
            loopback=True,
        )

    def _results(self, candidate: Subject) -> dict[str, Result]:
        if candidate.held:
            candidate = candidate.with_files(self._held)
        done = self._run(candidate, _with_report(self.options.suite), {})
        if done.fault:
            raise CandidateFault(f"the tests {done.fault}")
        results = reports.from_run(self.options.suite, done.stdout, done.files)
        if not results:
            raise CandidateFault(f"the command reported no test, and {ending(done)}")
        failed = [name for name, result in results.items() if result.outcome == FAILED]
        if done.status and not failed:
            raise CandidateFault(f"no test failed, yet the command {ending(done)}")
        said = last_words(done.stdout)
        return results | {name: Result(FAILED, results[name].detail or said) for name in failed}

    def _metric(self, name: str, done: Completed) -> float:
        usual = rf"(?i)(?<![\w.-]){re.escape(name)}[\"']?(?:[ \t]*+[:=][ \t]*+|[ \t]++){_FIGURE}"
        pattern = self.options.patterns.get(name, usual)
        found = re.findall(pattern, done.stdout.decode(errors="replace"), re.MULTILINE)
        if not found:
            raise CandidateFault(
                f"the benchmark printed no `{name}: NUMBER`; it ended: {last_words(done.stdout)}"
            )
        figure = found[-1].strip()
        if re.fullmatch(r"[-+]?[1-9]\d{0,2}(?:,\d{3})+(?:\.\d*)?", figure):
            figure = figure.replace(",", "")
        try:
            return float(figure)
        except ValueError:
            raise CandidateFault(f"the benchmark's {name} is `{clip(figure)}`, no number") from None


def _with_report(command: str) -> str:
    runner = _LAST_RUNNER.search(command := command.rstrip())
    if not runner or re.search(r"--json|--reporter|--outputFile|\{report\}", command):
        return command
    return f"{command} {_REPORTING[runner[1]]}"


def _cases(results: Mapping[str, Result]) -> list[Case]:
    return [Case(name, PASSED) for name, result in results.items() if result.outcome != SKIPPED]
