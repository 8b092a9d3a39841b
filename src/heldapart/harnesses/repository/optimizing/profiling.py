"""Running the workload under the profilers, and ranking the functions that it spends time in."""

import functools
import json
import shlex
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from heldapart import kit

from ..layout import Layout
from ..proving import Baseline
from ..runs import OURS, WORKLOAD, Plan, Run, Version
from ..suite import PASSED, Results
from .attribution import CallGraph, Place, charge, place_of

SEED = 0
"""The workload's example. The seeds that a candidate is judged on are drawn later."""
_FOLDER = f"{OURS}/profile"
_MOST_TARGETS, _LEAST_SHARE = 12, 0.01
_MOST_FILES = 40
_NO_TARGET = "No Python function of the package takes as much as 1% of the workload's time."
_NO_PYTHON = (
    "The workload started no Python that could be profiled. `-I`, `-S` and `-E` prevent it."
)


@dataclass(frozen=True)
class Function:
    """One of the package, with the functions inside it. With no name, any other code of a file."""

    path: str
    name: str = ""
    first: int = 0
    line: int = 0
    last: int = 0
    marks: Sequence[Sequence[int]] = field(default=(), compare=False)
    """The line and the number of each place in it that runs or does not."""


@dataclass
class Detail:
    """What a brief says of a target besides its share."""

    callers: Sequence[tuple[Function, int]]
    hits: dict[int, int] = field(default_factory=lambda: defaultdict(int))
    """Estimated from a sample of the calls, where there are many."""
    seconds: dict[int, float] = field(default_factory=lambda: defaultdict(float))
    """Of each line, while it was traced. Only the proportions mean anything."""
    arguments: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Measured:
    profile: kit.Profile
    details: Sequence[Detail]
    """One for each target."""
    scripts: Sequence[str]
    """The project's files that ran and are no part of its package, the busiest first."""
    problem: str = ""
    """Why there are no targets."""


class Profiler:
    """Profiles each version once, however many finders ask."""

    def __init__(self, line: str, layout: Layout) -> None:
        self._line, self._layout = line, layout
        self._known: dict[str, Measured] = {}
        self._probed = functools.cache(_probed)
        self._lock = threading.Lock()

    def measure(self, version: Version, baseline: Baseline) -> Measured:
        name = version.subject.candidate.kappa
        with self._lock:
            if name not in self._known:
                try:
                    self._known[name] = _measure(
                        version, baseline, self._line, self._layout, self._probed
                    )
                except kit.CandidateFault as fault:
                    problem = f"There is no profile: under the profiler, {fault.message}."
                    self._known[name] = Measured(kit.Profile(baseline.seconds, []), [], [], problem)
            return self._known[name]


def _measure(
    version: Version,
    baseline: Baseline,
    line: str,
    layout: Layout,
    probed: Callable[[Version], Results],
) -> Measured:
    """Raises `CandidateFault` if the workload does not run under the profiler."""
    seconds = baseline.seconds
    if version.subject.candidate != baseline.version.subject.candidate:
        seconds = _succeeded(version.time(line, SEED)).done.usage.metrics()["time"]
    graph = CallGraph()
    with kit.step("profiling the workload's functions"):
        for root, rows in _profiled(version, line, {}):
            graph.add(root, rows)
    by_file = charge(graph, lambda place: place.path if place.path in version.files else None)
    paths = sorted(by_file.seconds, key=lambda path: -by_file.seconds[path])
    own = [path for path in paths if path in version.subject.files and layout.is_source(path)]
    functions = _functions(version, own[:_MOST_FILES])

    def owner_of(place: Place) -> Function | None:
        if place.path not in version.files:
            return None
        spans = functions.get(place.path, ()) if place.name != "<module>" else ()
        return next((f for f in spans if f.first <= place.line <= f.last), Function(place.path))

    charges, whole = charge(graph, owner_of), graph.seconds
    ranked = sorted((f for f in charges.seconds if f.name), key=lambda f: -charges.seconds[f])
    hot = [f for f in ranked[:_MOST_TARGETS] if charges.seconds[f] >= _LEAST_SHARE * whole]
    details = {function: Detail(charges.callers[function].most_common(3)) for function in hot}
    for place, lines, shapes in _traced(version, line, hot):
        if (function := owner_of(place)) and (detail := details.get(function)):
            for number, (hits, spent) in lines.items():
                detail.hits[int(number)] = max(detail.hits[int(number)], hits)
                detail.seconds[int(number)] = max(detail.seconds[int(number)], spent)
            detail.arguments += shapes if _is_itself(place, function) else ()
    targets = []
    for function, detail in details.items():
        figures = [each for place, each in graph.functions.items() if _is_itself(place, function)]
        share = charges.seconds[function] / whole
        if sum(each.total for each in figures) < charges.seconds[function] / 2:
            # Its time goes to a function that it returns, as a decorator's does.
            made = (each for place, each in graph.functions.items() if owner_of(place) == function)
            figures = [max(made, key=lambda each: each.total)]
        total = min(1, max(share, sum(each.total for each in figures) / whole))
        tests, unreached = _reach(function, detail, version, baseline, probed)
        targets.append(
            kit.Target(
                function=function.name,
                path=function.path,
                line=function.line,
                share=round(share, 4),
                total=round(total, 4),
                calls=sum(each.calls for each in figures),
                tests=tests,
                lines=len({number for number, _ in function.marks}),
                unreached=unreached,
            )
        )
    scripts = [path for path in paths if path not in own and not layout.is_source(path)]
    problem = "" if targets else _NO_TARGET if graph.functions else _NO_PYTHON
    profile = kit.Profile(round(seconds, 4), targets)
    return Measured(profile, [*details.values()], scripts[:2], problem)


def _is_itself(place: Place, function: Function) -> bool:
    return place == (function.path, function.first, function.name.rpartition(".")[2])


def _functions(version: Version, paths: Sequence[str]) -> dict[str, list[Function]]:
    found = json.loads(version.tool("definitions", paths, {}).stdout) if paths else {}
    return {path: [Function(path, **each) for each in found[path]] for path in found}


def _reach(
    function: Function,
    detail: Detail,
    version: Version,
    baseline: Baseline,
    probed: Callable[[Version], Results],
) -> tuple[int | None, list[int]]:
    """How many tests run it, and its lines that neither they nor the workload run.

    The tests' coverage is known for the baseline's files alone.
    """
    if version.files[function.path] != baseline.version.files.get(function.path):
        return None, []
    passing = set(baseline.results.named(PASSED))
    ran = dict(baseline.results.ran([mark for _, mark in function.marks]))
    marks = {mark for unit in ran if unit in passing or not unit for mark in ran[unit]}
    known = {*detail.hits, function.line}
    missed = {m: line for line, m in function.marks if m not in marks and line not in known}
    if missed:  # the line profile saw only a sample of the calls
        marks.update(*(found for _, found in probed(baseline.version).ran(missed)))
    return len(passing.intersection(ran)), sorted({missed[m] for m in missed.keys() - marks})


def _probed(version: Version) -> Results:
    with kit.step("finding the lines that the workload runs"):
        return Results.of(version.run(WORKLOAD, Plan("trace"), SEED))


def _traced(
    version: Version, line: str, functions: Sequence[Function]
) -> Iterator[tuple[Place, Mapping[str, Any], list[str]]]:
    spans = defaultdict(list)
    for function in functions:
        spans[function.path].append([function.first, function.last])
    with kit.step("profiling the hottest functions' lines"):
        processes = _profiled(version, line, spans) if spans else []
    for root, rows in processes:
        for named, lines, shapes in rows:
            yield place_of(root, named), lines, shapes


def _profiled(version: Version, line: str, spans: Mapping[str, Any]) -> list[tuple[str, list[Any]]]:
    """The project's folder and the profiler's rows, for each process."""
    source = (Path(__file__).parents[1] / "inside" / "profiler.py").read_text("utf-8")
    files = {"sitecustomize.py": source, "spans.json": json.dumps(spans)}
    added = {f"{_FOLDER}/{name}": text.encode() for name, text in files.items()}
    first = f'export PYTHONPATH="$PWD"/{shlex.quote(_FOLDER)}:"$PYTHONPATH"'
    run = _succeeded(version.with_files(added).time(f"{first}\n{line}", SEED))
    found = []
    for name, data in run.files.items():
        if name.startswith(f"{_FOLDER}/") and name.endswith(".profile"):
            try:
                saved = json.loads(data)
            except ValueError:  # its process was killed as it wrote
                continue
            found.append((saved["root"], saved["rows"]))
    return found


def _succeeded(run: Run) -> Run:
    if run.done.fault or run.done.status:
        raise kit.CandidateFault(f"the workload {run.ending}")
    return run
