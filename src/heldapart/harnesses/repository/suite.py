"""The baseline's tests on both sides: how each one ends, and which lines it runs."""

import base64
import json
import re
from array import array
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import asdict, dataclass, field

from heldapart import kit

from .findings import Finding
from .runs import TESTS, Plan, Run, Version, without_paths

PASSED, FAILED, SKIPPED = "passed", "failed", "skipped"
_RAN_NONE = re.compile(rb"^Ran 0 tests|NO TESTS RAN", re.MULTILINE)
_MOST_FINDINGS = 200


@dataclass(frozen=True)
class Test:
    outcome: str
    seconds: float
    message: str = ""


@dataclass
class Results:
    """A command that reports no tests of its own is one test, named `tests`."""

    tests: dict[str, Test] = field(default_factory=dict)
    marks: dict[str, list[str]] = field(default_factory=dict)
    """By test, as the sandbox packed them. What ran outside any test is under `""`."""
    uncollected: dict[str, str] = field(default_factory=dict)
    """Why each of these files could not be read for its tests."""
    stopped: str = ""
    """How the command ended, if that was before it had run all its tests."""
    seconds: float = 0

    @classmethod
    def of(cls, run: Run) -> "Results":
        found = cls(marks=defaultdict(list), seconds=run.done.seconds)
        for row in run.records.get("test", ()):
            if row["outcome"] == FAILED or row["unit"] not in found.tests:
                message = without_paths(row["message"])
                found.tests[row["unit"]] = Test(row["outcome"], row["seconds"], message)
        for row in run.records.get("marks", ()):
            found.marks[row["unit"]].append(row["marks"])
        for row in run.records.get("uncollected", ()):
            found.uncollected[row["unit"]] = without_paths(row["message"])
        done, ends = run.done, [row["status"] for row in run.records.get("finished", ())]
        is_pytest = "runner" in run.records
        is_runner = is_pytest or found.uncollected or _RAN_NONE.search(done.stderr)
        has_failure = any(test.outcome == FAILED for test in found.tests.values())
        if not (found.tests or is_runner):
            outcome = FAILED if done.status or done.fault else PASSED
            found.tests[TESTS] = Test(outcome, done.seconds, run.ending)
            found.marks[TESTS] = found.marks.pop("", [])
        elif is_pytest:
            found.stopped = "" if ends and set(ends) <= {0, 1, 5} else run.ending
        elif done.fault or (done.status and found.tests and not has_failure):
            found.stopped = run.ending
        found.marks = dict(found.marks)
        return found

    def to_bytes(self) -> bytes:
        return json.dumps(asdict(self)).encode()

    @classmethod
    def from_bytes(cls, data: bytes) -> "Results":
        stored = json.loads(data)
        return cls(**stored | {"tests": {n: Test(**t) for n, t in stored["tests"].items()}})

    def named(self, outcome: str) -> list[str]:
        return [name for name, test in self.tests.items() if test.outcome == outcome]

    def ran(self, wanted: Collection[int]) -> Iterator[tuple[str, frozenset[int]]]:
        """Each test that ran any of these marks, with those that it ran."""
        wanted = frozenset(wanted)
        for unit, parts in self.marks.items():
            if found := wanted.intersection(array("I", b"".join(map(base64.b64decode, parts)))):
                yield unit, found


def run_baseline(baseline: Version, line: str, may_be_empty: bool) -> Results:
    """Raises `BadInput` unless its tests can be collected and some of them pass."""
    with kit.step("running the baseline's tests"):
        found = Results.of(baseline.run(TESTS, Plan("trace")))
    install = "Install what they need in the project's Python (--python names another)"
    if found.uncollected and (found.stopped or not found.named(PASSED) or "pytest" not in line):
        name, why = next(iter(found.uncollected.items()))
        raise kit.BadInput(
            f"The base's tests cannot be collected: {name}: {kit.clip(why, 300).rstrip('.')}.",
            f"{install}, or leave that file out in --tests.",
        )
    if found.stopped or (TESTS in found.tests and not found.named(PASSED)):
        raise kit.BadInput(
            f"On the base, `{line}` {found.stopped or found.tests[TESTS].message}.",
            f"{install}, or give the command that runs the tests with --tests.",
        )
    if failed := [] if found.named(PASSED) else found.named(FAILED):
        why = kit.clip(found.tests[failed[0]].message, 300).rstrip(".")
        raise kit.BadInput(
            f"No test passes on the base. {failed[0]}: {why}.",
            "Tests run in a sandbox with no network. Choose some that need none with --tests.",
        )
    if not (found.named(PASSED) or may_be_empty):
        raise kit.BadInput(
            f"On the base, `{line}` runs no test.",
            "Give the command that runs the tests with --tests, or a script with --workload.",
        )
    return found


def broken(before: Results, after: Results, baseline: Version, candidate: Version) -> list[Finding]:
    """The tests that fail twice on the candidate, and pass again on the baseline."""
    suspects = _regressed(before, after, before.named(PASSED))
    if not suspects:
        return []
    was_cut = after.stopped or after.uncollected or TESTS in suspects
    if was_cut and "took more than" in after.stopped + suspects.get(TESTS, ""):
        return [Finding.of_test(TESTS, after.stopped or suspects[TESTS])]
    with kit.step("running the failed tests again"):
        # Alone first, which is quick. One that fails only after others needs them all.
        for units in (None,) if was_cut else (list(suspects)[:_MOST_FINDINGS], None):
            plan = Plan("plain", units)
            again = Results.of(candidate.run(TESTS, plan, seconds=patience(before)))
            if not (still := _regressed(before, again, units or list(suspects))):
                continue
            if again.uncollected.keys() - before.uncollected.keys() or again.stopped:
                causes = dict(again.uncollected) or {TESTS: again.stopped}
                return [Finding.of_test(name, why) for name, why in causes.items()]
            passing = Results.of(baseline.run(TESTS, plan)).named(PASSED)
            if confirmed := [name for name in passing if name in still]:
                return [Finding.of_test(name, still[name]) for name in confirmed[:_MOST_FINDINGS]]
    return []


def patience(before: Results) -> float:
    """Seconds after which a candidate's tests are taken never to end."""
    return 30 + 10 * before.seconds


def _documented(name: str) -> str | None:
    """What a doctest that pytest collects is about. Its name changes when that code moves."""
    path, _, inner = name.partition("::")
    is_doctest = path.endswith(".py") and "." in inner and not re.search(r"::|\[", inner)
    return inner.rpartition(".")[2] if is_doctest else None


def _regressed(before: Results, after: Results, names: Collection[str]) -> dict[str, str]:
    """A test that is merely absent has a name that depends on the code, or on an address."""
    cause = after.stopped or next(
        (why for name, why in after.uncollected.items() if name not in before.uncollected), ""
    )
    if TESTS in after.tests and TESTS not in before.tests:
        cause = after.stopped = after.tests[TESTS].message
    functions = {name.partition("[")[0] for name in after.tests}
    moved = {_documented(n): test for n, test in after.tests.items() if n not in before.tests}
    found = {}
    for name in names:
        test = after.tests.get(name) or moved.get(_documented(name) or "")
        if test and test.outcome != PASSED:
            found[name] = test.message or f"it is {test.outcome}"
        elif not test and (cause or name.partition("[")[0] not in functions):
            found[name] = cause or "it did not run"
    return found
