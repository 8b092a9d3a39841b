"""The workload: that it can be timed, and that both versions give the same output."""

import functools
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest

from heldapart import kit

from .findings import Finding, identify
from .runs import WORKLOAD, Plan, Run, Version, together, without_paths
from .suite import Results

_SHORTEST = 0.05  # seconds, beyond Python's own start
_TOKEN = re.compile(r"0x[0-9a-f]+|\d[\d.,]*(?:e[-+]?\d+)?(?: ?[nuµm]?s\b)?|\w+|\S")
_FLOAT = re.compile(r"(?<![\w.])(\d+\.\d{6,}(?:e[-+]?\d+)?)")
_PRINTED = ""


@dataclass(frozen=True)
class Compared:
    findings: list[Finding]
    results: tuple[Results, Results]
    """Of the baseline and the candidate, for the lines that they ran."""
    is_compared: bool
    """False if it has no output, or none that the baseline repeats."""


def usage(run: Run) -> kit.Metrics:
    return run.done.usage.metrics()


def check(baseline: Version, line: str) -> float:
    """The baseline's time. Raises `BadInput` unless it runs, and for long enough to time."""
    with kit.step("running the workload on the base"):
        run = baseline.time(line, 0)
    if run.done.fault or run.done.status:
        raise kit.BadInput(
            f"On the base, the workload `{line}` {run.ending}.",
            "It has to work on both versions, from the project's top folder, with no network.",
        )
    seconds = usage(run)["time"]
    if (
        seconds < 10 * _SHORTEST
        and seconds - usage(baseline.time("python -c ''", 0))["time"] < _SHORTEST
    ):
        raise kit.BadInput(
            f"The workload `{line}` is too short to time: it takes {seconds * 1000:.0f} ms, "
            "with Python's start.",
            "Give it more work, for half a second or so.",
        )
    return seconds


def compare(
    baseline: Version, candidate: Version, line: str, seed: int, seconds: float, tolerance: float
) -> Compared:
    def run(version: Version, mode: str, noise: int = 0) -> Run:
        return version.run(WORKLOAD, Plan(mode, noise=noise), seed, 60 + 100 * seconds)

    def both(*jobs: tuple[Version, str, int]) -> list[Run]:
        return together(*(functools.partial(run, *job) for job in jobs))

    before, after = both((baseline, "trace", 0), (candidate, "trace", 0))
    results = Results.of(before), Results.of(after)
    shown = line.replace("{seed}", str(seed))
    if _outputs(before) == _outputs(after) and not (after.done.status or after.done.fault):
        return Compared([], results, any(_outputs(before).values()))
    before, after = run(baseline, "plain"), run(candidate, "plain")  # in turn, so at one path
    if before.done.status or before.done.fault:
        raise kit.Blocked(f"On the base, the workload `{shown}` {before.ending}.")
    if after.done.status or after.done.fault:
        name = identify("ending", WORKLOAD)
        return Compared([Finding(name, "ending", shown, "succeeds", after.ending)], results, True)
    again = list(map(_outputs, both(*((baseline, "plain", noise) for noise in (1, 2, 3, 4)))))
    old, new = _outputs(before), _outputs(after)
    findings, is_compared = [], False
    for name in (name for name in old if all(name in other for other in again)):
        versions = _comparable([old[name], *(other[name] for other in again)], new.get(name, ""))
        is_compared = is_compared or bool(versions and any(versions[0][1]))
        if versions and (pair := _first_difference(*versions, tolerance)):
            verb = f"writes to {name}" if name else "prints"
            was, now = (f"{verb} {kit.clip(text, 200) or 'no more'}" for text in pair)
            findings.append(Finding(identify("output", name), "output", shown, was, now, WORKLOAD))
    return Compared(findings, results, is_compared)


def _outputs(run: Run) -> dict[str, str]:
    """What it printed, and the files that it wrote."""
    found = {_PRINTED: run.done.stdout, **dict(sorted(run.files.items()))}
    return {
        name: kit.digest(data) if b"\0" in data else without_paths(data.decode(errors="replace"))
        for name, data in found.items()
        if not name.endswith((".nbi", ".nbc", ".prof", ".log"))
    }


_Lines = tuple[list[str], list[list[str]]]
"""Lines as they were printed, and the tokens of each that are compared."""


def _comparable(baselines: Sequence[str], candidate: str) -> tuple[_Lines, _Lines] | None:
    """The first baseline and the candidate, less whatever differs among the baselines."""
    texts = [text.splitlines() for text in (*baselines, candidate)]
    if len(set(baselines)) == 1:
        old, new = (text.split("\n") for text in (baselines[0], candidate))
        return (old, [[line] for line in old]), (new, [[line] for line in new])
    if len({len(lines) for lines in texts[:-1]}) > 1:
        return None
    if len({tuple(sorted(lines)) for lines in texts[:-1]}) == 1:
        texts = [sorted(lines) for lines in texts]
    tokens = [[_TOKEN.findall(line) for line in lines] for lines in texts]
    for row in range(min(len(tokens[0]), len(tokens[-1]))):
        *theirs, ours = (lines[row] for lines in tokens)
        if all(line == theirs[0] for line in theirs):
            continue
        if all(sorted(line) == sorted(theirs[0]) for line in theirs):
            theirs[0].sort()
            ours.sort()
        elif {len(line) for line in (*theirs, ours)} == {len(ours)}:
            stable = [len(set(column)) == 1 for column in zip(*theirs, strict=True)]
            for line in (theirs[0], ours):
                line[:] = [token for token, is_kept in zip(line, stable, strict=True) if is_kept]
        else:
            theirs[0].clear()
            ours.clear()
    return (texts[0], tokens[0]), (texts[-1], tokens[-1])


def _is_same(old: list[str] | None, new: list[str] | None, tolerance: float) -> bool:
    """Floats may differ by rounding."""
    if old is None or new is None or old == new:
        return old == new
    one, other = (_FLOAT.split("\0".join(tokens)) for tokens in (old, new))
    numbers = zip(map(float, one[1::2]), map(float, other[1::2]), strict=False)
    return one[::2] == other[::2] and all(math.isclose(*p, rel_tol=tolerance) for p in numbers)


def _first_difference(before: _Lines, after: _Lines, tolerance: float) -> tuple[str, str] | None:
    for row, (old, new) in enumerate(zip_longest(before[1], after[1])):
        if not _is_same(old, new, tolerance):
            one, other = ("".join(lines[row : row + 1]) for lines in (before[0], after[0]))
            same = next((i for i, (a, b) in enumerate(zip_longest(one, other)) if a != b), 0)
            start = max(0, same - 40) if same > 100 else 0
            return (f"…{one[start:]}", f"…{other[start:]}") if start else (one, other)
    return None
