"""`heldapart.optimize`."""

import os
import shlex
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, overload

import heldapart
from heldapart import kit

from ..project import WORK_TREE, Project
from ..settings import TESTS

_NO_MAGE = "manual"


@overload
def optimize(
    workload: str | None = None, *, dry_run: Literal[True], **rest: Any
) -> dict[str, Any]: ...
@overload
def optimize(workload: str | None = None, **rest: Any) -> "heldapart.Summary": ...
def optimize(  # type: ignore[misc]
    workload: str | None = None,
    *,
    folder: str | os.PathLike[str] = ".",
    tests: str | None = None,
    build: str | None = None,
    python: str | os.PathLike[str] | None = None,
    accept: Sequence[str] = (),
    search: float | None = None,
    tolerance: float | None = None,
    branch: str | None = None,
    mage: str | Callable[[kit.Brief], Any] | None = None,
    finders: int | None = None,
    approve: str | Callable[["heldapart.Pending"], Any] | None = None,
    rounds: int | None = None,
    budget: Mapping[str, float] | None = None,
    settings: Mapping[str, Any] | None = None,
    cluster: str | None = None,
    unsafe_no_sandbox: bool = False,
    dry_run: bool = False,
    watch: Callable[["heldapart.Event"], None] | None = None,
    warn: Callable[[str], None] = warnings.warn,
) -> "heldapart.Summary | dict[str, Any]":
    """Make a workload faster from HEAD, and put each proven win on a new branch.

    It returns what `run` does, with `branch` and `pull_request` once it has ended with a win. With
    `dry_run` it calls no model, and returns the forecast with the `targets`. What is not given
    comes from `[tool.heldapart]`.
    """
    given = {"workload": workload, "tests": tests, "build": build, "python": python}
    given_too = {"accept": accept, "search": search, "tolerance": tolerance, "branch": branch}
    loop = {"finders": finders, "approve": approve, "rounds": rounds}
    project = Project(folder, **given, **given_too, **loop)
    stated = project.settings
    if "workload" not in project.commands:
        raise kit.BadInput(
            "`optimize` needs a workload: the command that should be faster.",
            "Give one, as in --workload 'python bench.py {seed}'.",
        )
    settings = stated.get("set", {}) | dict(settings or {})
    if "finders" in stated:
        settings["finders"] = stated["finders"]
    if not mage and (mage := stated.get("mage")):
        mage = _from(project, str(mage))
    is_seated = bool(mage or "mage" in settings)
    if not (is_seated or dry_run):
        raise kit.BadInput(
            "`optimize` needs a Mage to propose changes.",
            "Pass one, such as --mage anthropic:MODEL or --mage manual; `heldapart list` has all. "
            "--dry-run needs none.",
        )
    commit = project.repository.commit("HEAD")
    if project.name_of_work_tree() == WORK_TREE:
        warn(f"Your uncommitted changes are left out: it starts from commit {commit[:10]}.")
    budget, rounds = stated.get("budget", {}) | dict(budget or {}), stated.get("rounds")
    with project.harness(commit) as staged:
        if dry_run:
            seat = mage if is_seated else _NO_MAGE
            return _plan(
                heldapart.forecast(
                    staged.folder, seat, rounds, budget, settings, unsafe_no_sandbox, project.python
                ),
                is_seated,
            )
        return kit.run_to_branch(
            staged.folder,
            kit.Checkout(str(project.folder), commit, _vet_line(project, commit), _notes(project)),
            stated.get("branch"),
            mage=mage,
            approve=stated.get("approve"),
            rounds=rounds,
            budget=budget,
            settings=settings,
            cluster=cluster or stated.get("cluster"),
            python=project.python,
            unsafe_no_sandbox=unsafe_no_sandbox,
            watch=watch,
        )


def _from(project: Project, mage: str) -> str:
    """A folder of candidates that pyproject.toml names is found from that file."""
    kind, _, path = mage.partition(":")
    return f"files:{project.folder / os.path.expanduser(path)}" if kind == "files" else mage


def _plan(found: Mapping[str, Any], is_seated: bool) -> dict[str, Any]:
    forecast = dict(found)
    profile, diagnosis = forecast.pop("profile"), forecast.pop("diagnosis")
    if not (profile and profile["targets"]):
        raise kit.BadInput(
            diagnosis or "The workload could not be profiled.",
            "Give a workload that spends its time in the project's package, under its Python.",
        )
    if not is_seated:
        forecast["notes"] = [*forecast["notes"], "Add --mage to see what its calls would cost."]
    return {**forecast, **profile}


def _vet_line(project: Project, commit: str) -> str:
    words = []
    for what, command in project.commands.items():
        if command.line != TESTS:
            words += [f"--{what}", command.line]
    if "tolerance" in project.settings:
        words += ["--tolerance", str(project.settings["tolerance"])]
    for name in project.settings["accept"]:
        words += ["--accept", name]
    return f"heldapart vet {commit[:12]}..{{head}} {shlex.join(words)}"


def _notes(project: Project) -> list[str]:
    top, tracked = project.repository.top, project.repository.tracked("")
    known = {top / name for name in tracked}
    named = (item for command in project.commands.values() for item in command.files.items())
    untracked = [
        f"`{name}` is not in the repository. A reviewer needs a copy, or the bundle, which has one."
        for name in sorted({name for name, path in named if path not in known})
    ]
    return [*untracked, "That the project's packaging covers any new import or compiled file."]
