"""`heldapart.vet`."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

import heldapart
from heldapart import kit

from .project import WORK_TREE, Project, Staged


@dataclass(frozen=True)
class Vetted:
    verdict: str
    reason: str
    behaviour: str
    """`same`, `differs` or `unknown`."""
    base: str
    head: str | None
    """None for the work tree."""
    metrics: kit.Metrics = field(default_factory=dict)
    interval: Sequence[float] | None = None
    """95% bounds on `metrics["time"]`, which is a ratio to the base's."""
    kappa: str | None = None
    run: str | None = None
    baseline: kit.Metrics = field(default_factory=dict)
    change: str = ""
    differences: Sequence[Mapping[str, Any]] = ()
    unreached: Sequence[Mapping[str, Any]] = ()
    details: Mapping[str, Any] = field(default_factory=dict)
    warnings: Sequence[str] = ()
    races: Sequence[Mapping[str, Any]] = ()

    def as_dict(self) -> dict[str, Any]:
        return asdict(self)


def vet(
    revisions: str | None = None,
    *,
    folder: str | os.PathLike[str] = ".",
    tests: str | None = None,
    workload: str | None = None,
    build: str | None = None,
    python: str | os.PathLike[str] | None = None,
    accept: Sequence[str] = (),
    search: float | None = None,
    tolerance: float | None = None,
    unsafe_no_sandbox: bool = False,
) -> Vetted:
    """Prove that a change keeps behaviour and, given a workload, that it is faster.

    `revisions` is `BASE..HEAD`, `BASE` for the work tree against it, or nothing. What is not given
    comes from `[tool.heldapart]`.
    """
    given = {"tests": tests, "workload": workload, "build": build, "python": python}
    project = Project(folder, **given, accept=accept, search=search, tolerance=tolerance)
    return vet_project(project, revisions, unsafe_no_sandbox)


def vet_project(project: Project, revisions: str | None, unsafe: bool) -> Vetted:
    versions = project.range(revisions)
    base, head = versions.base, versions.head
    with project.harness(base, head or project.name_of_work_tree()) as staged:
        if not staged.changed:
            raise _no_change(staged, base, head)
        try:
            proved = heldapart.prove(
                staged.folder, staged.candidate, python=project.python, unsafe_no_sandbox=unsafe
            )
        except kit.Blocked as block:
            return Vetted("blocked", str(block), "unknown", base, head)
    details, warnings = proved.details, list(proved.warnings)
    if staged.unused:
        note = f"The base's version was used of {kit.some(staged.unused)}."
        warnings.append(note)
        if any(found["aspect"] == "test" for found in details.get("differences", ())):
            details = {**details, "notes": [*details["notes"], note]}  # it may explain the failure
    behaviour = details.get("behaviour", "differs" if proved.verdict == "failed" else "unknown")
    if proved.verdict == "mirage":  # perhaps in the race, after the proof
        behaviour = "differs"
    race = next((race for race in proved.races if race["ratio"]), None)
    return Vetted(
        proved.verdict,
        proved.reason,
        behaviour,
        base,
        None if details.get("head") == WORK_TREE else details.get("head", head),
        metrics=({"time": race["ratio"]} if race else {}) | proved.metrics,
        interval=race["interval"] if race else None,
        kappa=proved.kappa,
        run=proved.run,
        baseline=proved.baseline,
        change=proved.change,
        differences=details.get("differences", []),
        unreached=details.get("unreached", []),
        details=details,
        warnings=warnings,
        races=proved.races,
    )


def _no_change(staged: Staged, base: str, head: str | None) -> kit.BadInput:
    sides = f"{base[:10]} and {head[:10] if head else WORK_TREE}"
    if staged.unused:
        return kit.BadInput(
            f"There is no change to vet between {sides}: only tests, their settings or the "
            f"workload differ, such as {staged.unused[0]}.",
            "The base's version of those serves on both sides. Change the package's code.",
        )
    return kit.BadInput(
        f"There is no change between {sides}.",
        "Edit the code, or name the base: `heldapart vet HEAD~1` takes the last commit.",
    )
