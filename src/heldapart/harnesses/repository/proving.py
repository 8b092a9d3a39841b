"""The gate's steps on one candidate, in order, and the proof that they add up to."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import asdict, dataclass
from typing import Any, Literal

from heldapart import kit
from heldapart.kit import plural, some

from . import planning, suite, workload
from .change import Change
from .differences import Differences
from .findings import TEST, Finding
from .layout import Layout, is_compiled_source
from .options import RepositoryOptions
from .reaching import Reach, agreeing_lines
from .runs import TESTS, Plan, Version, together
from .search import Search
from .suite import FAILED, PASSED, SKIPPED, Results

SAME, DIFFERS, UNKNOWN = "same", "differs", "unknown"
_ADD = "add a --workload, or a test in the base, that"
_MOST_LISTED = 200
_BESIDE_THE_BASE = 300  # seconds for a candidate's tests, while the base's time is not known
_MOST_DISTURBED = 0.1  # of the watched tests


@dataclass(frozen=True)
class Baseline:
    """What is known of the baseline before any candidate comes."""

    version: Version
    testing: Future[Results]
    seconds: float
    """Of the workload."""

    @property
    def results(self) -> Results:
        """Raises `BadInput` if its tests cannot serve."""
        return self.testing.result()


class Proving:
    def __init__(
        self, options: RepositoryOptions, baseline: Baseline, candidate: Version, draw: kit.Draw
    ) -> None:
        self._options, self._baseline, self._candidate = options, baseline, candidate
        self._accepted, self._seed = draw.accepted, draw.seed
        self._workload_seed = draw.rng.getrandbits(31)
        # On another machine the same seed gets through other variants, and may need longer.
        self._more_rounds = 4 if draw.signed else 1
        self._findings: list[Finding] = []
        self._notes: list[str] = []
        self._facts: dict[str, Any] = {"unreached": [], "ran": {}, "changed": [], "unwatched": []}
        self._counts = {"tests": 0, "watched": 0, "variants": 0, "unstable": 0}
        self._compared_output = False
        self._ran_directly = 0

    def proof(self) -> kit.Proof:
        versions, layout = (self._baseline.version, self._candidate), Layout(self._options.roots)
        steps: list[Callable[[], Any]] = [self._test, lambda: Change(*versions, layout)]
        results, change = together(*steps)
        if change.error:
            self._findings = [Finding.of_test("the source", change.error)]
            return self.ends("failed", f"it cannot be parsed: {change.error}")
        failed = self._unaccepted()
        more = f" ({len(failed):,} tests in all)" if failed[1:] else ""
        failure = f"{failed[0].call} {failed[0].after}{more}" if failed else ""
        # A person wants to see what else differs. A search, or a change that breaks all, does not.
        if failed and not (self._options.head and self._counts["tests"] > 5 * len(failed)):
            return self.ends("failed", failure)
        traces = self._run_workload()
        self._facts |= {"changed": change.functions[:_MOST_LISTED], "unwatched": change.unwatched}
        search = self._search(change, results, traces)
        if failed:
            return self.ends("failed", failure)
        if differing := self._unaccepted():
            return self.ends("refuted", str(differing[0]))
        if doubt := self._doubt(change, search):
            return self.ends("unknown", doubt)
        return self.ends("proved", self._claim(change))

    def _unaccepted(self) -> list[Finding]:
        return [finding for finding in self._findings if finding.id not in self._accepted]

    def _test(self) -> tuple[Results, Results]:
        with kit.step("running the tests on the change"):
            run = None
            if not self._baseline.testing.done():
                run = self._candidate.run(TESTS, Plan("trace"), seconds=_BESIDE_THE_BASE)
            before = self._baseline.results
            if not run or (run.done.fault and suite.patience(before) > _BESIDE_THE_BASE):
                run = self._candidate.run(TESTS, Plan("trace"), seconds=suite.patience(before))
        after = Results.of(run)
        self._findings += suite.broken(before, after, self._baseline.version, self._candidate)
        passing = set(before.named(PASSED))
        self._counts |= {
            "tests": len(passing.intersection(after.named(PASSED))),
            "failing_before": len(before.named(FAILED)),
            "skipped": len(before.named(SKIPPED)),
        }
        if not passing:
            self._notes.append(f"`{self._options.tests}` ran no test.")
        if failing := before.named(FAILED):
            self._notes.append(
                f"{plural(len(failing), 'test')} failed on the base too, and did not count, such "
                f"as {failing[0]}."
            )
        flaky = passing.intersection(after.named(FAILED))
        if flaky and not self._findings:
            self._notes.append(f"{min(flaky)} failed once, but not reliably, and did not count.")
        return before, after

    def _run_workload(self) -> Sequence[Results]:
        if not (line := self._options.workload):
            return ()
        with kit.step("comparing the workload's output"):
            baseline, seed = self._baseline, self._workload_seed
            found = workload.compare(
                baseline.version,
                self._candidate,
                line,
                seed,
                baseline.seconds,
                self._options.tolerance,
            )
        self._findings += found.findings
        self._compared_output = found.is_compared
        if not found.is_compared:
            self._notes.append("The workload has no output that the base repeats, to compare.")
        return found.results

    def _search(
        self, change: Change, results: Sequence[Results], traces: Sequence[Results]
    ) -> Search:
        versions = self._baseline.version, self._candidate
        search = Search(versions, change, self._seed, self._workload_seed)
        search.scout(results, bool(self._options.workload))
        differences = Differences(search, self._options.tolerance, not self._options.head)
        search.watch_and_vary(self._options.search)
        differences.look(self._accepted)
        reach, seconds = Reach(change, results, traces), self._options.search
        reach.add(search.ran, differences.tally.ran)

        def missing() -> list[dict[str, Any]]:
            is_open = not self._unaccepted() and differences.findings.keys() <= self._accepted
            return self._unexcused(reach.facts["unreached"]) if is_open and search.calls else []

        for count in range(self._more_rounds):
            if missing():
                calls = list(search.calls.values())
                search.vary(planning.choose_varied(calls, change.edited, seconds / 2), seconds)
                differences.look(self._accepted)
                reach.add(differences.tally.ran)
            if functions := reach.functions_of(lines := missing()):
                seed = f"{self._seed} inner {count}"
                inner = Search(versions, change, seed, self._workload_seed, only=functions)
                inner.scout(results, has_workload=bool(traces) and not search.tests)
                reach.add(agreeing_lines(inner, differences.judge, seconds / 2))
                self._ran_directly += len(lines) - len(missing())
        self._facts |= reach.facts
        self._findings[:0] = differences.findings.values()
        self._findings += [Finding.of_removal(*pair) for pair in search.removed.items()]
        tally = differences.tally
        self._counts |= {
            "watched": tally.watched,
            "variants": tally.variants,
            "unstable": tally.unstable,
            "watched_tests": len(search.tests),
        }
        if differences.judge.met_rounding:
            tolerance = self._options.tolerance
            self._notes.append(f"Floats differ by rounding, within {tolerance:g} of their size.")
        if tally.watched and not tally.variants:
            self._notes.append("No variant could be tried. A longer --search may find some.")
        if tally.unstable:
            self._notes.append(
                f"{plural(tally.unstable, 'call')} differed only in what varies on the base too, "
                "such as the order of a set, and did not count."
            )
        if search.disturbed:
            name, why = next(iter(search.disturbed.items()))
            self._notes.append(
                f"Watching broke {len(search.disturbed):,} of {plural(len(search.tests), 'test')}, "
                f"such as {name}: {kit.clip(why, 120).rstrip('.')}."
            )
        return search

    def _unexcused(self, lines: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
        return [
            line
            for line in lines
            if self._accepted.isdisjoint([line["id"], f"{line['path']}:{line['line']}"])
        ]

    def _doubt(self, change: Change, search: Search) -> str | None:
        """Why a quiet result would be an empty one."""
        uncompiled = [path for path in change.unwatched if is_compiled_source(path)]
        if uncompiled and not self._options.build:
            return f"{uncompiled[0]} changed, and nothing compiled it: give a --build command"
        if lines := self._unexcused(self._facts["unreached"]):
            if not self._options.head:
                return _for_the_mage(lines, (self._candidate, self._baseline.version))
            places = ", ".join(f"{line['path']}:{line['line']}" for line in lines[:5])
            return (
                f"nothing ran {plural(len(lines), 'changed line')} ({places}"
                f"{', …' if lines[5:] else ''}): {_ADD} does"
            )
        if len(search.disturbed) > _MOST_DISTURBED * len(search.tests):
            return (
                f"watching the calls broke {len(search.disturbed):,} of the "
                f"{plural(len(search.tests), 'test')} that reach the change: {_ADD} "
                "calls it plainly"
            )
        is_unwatchable = change.unwatched and not change.functions
        has_evidence = self._compared_output or self._counts["tests"]
        is_all_excused = self._facts["unreached"] and not any(self._facts["ran"].values())
        if self._counts["watched"] + self._counts["variants"] or is_all_excused:
            return None
        if is_unwatchable and has_evidence:
            return None
        return (
            f"no call of the public API that reaches the change was watched: {_ADD} calls it "
            "through a public function or class"
        )

    def _claim(self, change: Change) -> str:
        counts = self._counts
        said = []
        if tests := counts["tests"]:
            said.append(
                f"{plural(tests, 'test')} of the base still {'pass' if tests > 1 else 'passes'}"
            )
        if self._compared_output:
            said.append("the workload's output is the same")
        accepted = [finding.id for finding in self._findings]
        calls = plural(counts["watched"], "watched call")
        said.append(
            f"no {'other ' if accepted else ''}difference showed in {calls} and "
            f"{plural(counts['variants'], 'variant')}"
        )
        excused = [line["id"] for line in self._facts["unreached"]]
        if change.functions:
            said.append(f"every {'other ' if excused else ''}changed line ran")
        if self._ran_directly > 0:
            said[-1] += f", {self._ran_directly:,} only when their function was called directly"
        sentence = f"{'; '.join(said).capitalize()}."
        if accepted or excused:
            sentence += f" Accepted as intended: {', '.join(dict.fromkeys(accepted + excused))}."
        if change.unwatched:
            sentence += (
                f" The change to {some(change.unwatched)} cannot be watched line by line, so it "
                "is not known that all of it ran."
            )
        elif not change.functions:
            sentence += " No line of the package's code changed."
        if around := [path for path in change.others if path not in change.unwatched]:
            sentence += f" Not checked, being no part of the package: {some(around)}."
        return f"{sentence} Variants are a search, so no failure rate is claimed."

    def ends(
        self, status: Literal["proved", "refuted", "failed", "unknown"], sentence: str
    ) -> kit.Proof:
        lines = self._facts["unreached"]
        unreached = self._unexcused(lines)
        accepted = [asdict(finding) for finding in self._findings if finding.id in self._accepted]
        tests_first = sorted(self._unaccepted(), key=lambda finding: finding.aspect != TEST)
        details = {
            "behaviour": {"proved": SAME, "unknown": UNKNOWN}.get(status, DIFFERS),
            "sentence": sentence,
            "base": self._options.repository,
            "head": self._options.head,
            "differences": [asdict(finding) for finding in tests_first[:_MOST_LISTED]],
            "accepted": [*accepted, *(line for line in lines if line not in unreached)],
            "counts": self._counts,
            "notes": self._notes,
        }
        return kit.Proof(status, sentence, details=details | self._facts | {"unreached": unreached})


def _for_the_mage(lines: Sequence[dict[str, Any]], new_and_old: Sequence[Version]) -> str:
    """It cannot add a test, and knows the lines by their text."""

    def quoted(line: dict[str, Any]) -> str:
        source = new_and_old[line["deleted"]].files[line["path"]].splitlines()
        whole = source[line["line"] - 1].decode(errors="replace").strip()
        is_part = line["text"] in whole and not whole.startswith(line["text"])
        return f"`{line['text']}`" + (f" in `{kit.clip(whole, 100)}`" if is_part else "")

    listed = "; ".join(
        f"{line['path']}:{line['line']} ({'deleted' if line['deleted'] else 'new'}) {quoted(line)}"
        for line in lines[:12]
    )
    return (
        f"nothing ran {plural(len(lines), 'changed line')}: {listed}{'; …' if lines[12:] else ''}"
    )
