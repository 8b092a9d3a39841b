"""A profile in words for one finder. Each finder is pointed at a target of its own."""

import shlex
from collections.abc import Sequence

from heldapart import kit

from ..options import RepositoryOptions
from .profiling import SEED, Detail, Measured

_WITH_LINES = 4
_MOST_LINES, _LEAST_SHARE = 10, 0.02
_MOST_SHAPES = 3
_LIBRARIES = ("numpy", "scipy", "numba", "Cython")


def diagnose(
    measured: Measured,
    parent: kit.Subject,
    finder: kit.Finder,
    options: RepositoryOptions,
    python: kit.Python,
) -> kit.Diagnosis:
    profile, targets = measured.profile, measured.profile.targets
    words = [word.removeprefix("./") for word in shlex.split(options.workload or "")]
    scripts = [*measured.scripts, *(word for word in words if word in parent.context)]
    shown = (options.workload or "").replace("{seed}", str(SEED))
    parts = [f"`{shown}` takes {_duration(profile.seconds)} on the version below."]
    if not targets:
        return kit.Diagnosis(measured.problem, scripts, profile=profile)
    own = finder.index % len(targets)
    order = [own, *(index for index in range(len(targets)) if index != own)]
    for index in order[:_WITH_LINES]:
        parts += ["", *_in_detail(targets[index], measured.details[index], profile, parent)]
    if rest := order[_WITH_LINES:]:
        parts += ["", "Further functions:", *(_headline(targets[i], profile) for i in rest)]
    parts += ["", _advice(options, python)]
    target = targets[own]
    lens = (
        f"Work on {target.path}:{target.function}, which takes {target.share:.0%} of the time: "
        "make it cheaper, or have its callers need it less. If earlier proposals show that it "
        "has no more to give, take the next function of the profile."
    )
    files = list(dict.fromkeys([target.path, *scripts]))
    return kit.Diagnosis("\n".join(parts), files, lens, profile)


def _headline(target: kit.Target, profile: kit.Profile) -> str:
    return (
        f"{target.path}:{target.function}: {target.share:.1%} "
        f"({_duration(target.share * profile.seconds)}), {target.total:.1%} with its callees, "
        f"{target.calls:,} {'call' if target.calls == 1 else 'calls'}"
    )


def _in_detail(
    target: kit.Target, detail: Detail, profile: kit.Profile, parent: kit.Subject
) -> list[str]:
    lines = [_headline(target, profile)]
    callers = [f"{f.path}:{f.name} ({calls:,})" for f, calls in detail.callers if f.name]
    if callers:
        lines.append(f"  Called by {', '.join(callers)}")
    lines += [f"  Arguments: {kit.clip(shape, 300)}" for shape in _some(detail.arguments)]
    source, whole = parent.text(target.path).split("\n"), sum(detail.seconds.values())
    hottest = sorted(detail.seconds, key=lambda line: -detail.seconds[line])[:_MOST_LINES]
    if whole > 0:
        lines.append("   line       hits  of its time")
    for line in sorted(hottest) if whole > 0 else ():
        if (share := detail.seconds[line] / whole) >= _LEAST_SHARE:
            text = kit.clip("".join(source[line - 1 : line]), 90)
            lines.append(f"  {line:>5} {detail.hits[line]:>10,} {share:>5.0%}  {text}")
    if target.unreached:
        numbers = ", ".join(map(str, target.unreached[:30]))
        lines.append(f"  No test and no workload runs line {numbers}: a change there is unproven.")
    return lines


def _some(shapes: Sequence[str]) -> list[str]:
    """The last ones, since the first calls of a workload are often its smallest."""
    return [shape for shape in dict.fromkeys(reversed(shapes)) if shape][:_MOST_SHAPES]


def _advice(options: RepositoryOptions, python: kit.Python) -> str:
    found = ", ".join(name for name in _LIBRARIES if python.find_module(name))
    compiled = (
        "Compiled sources there are built by the build command."
        if options.build
        else "There is no build step, so C and Cython cannot be used."
    )
    return (
        "A share is a function's own time with that of the libraries that it calls, under "
        "cProfile, which overstates small functions. A line's CPU time includes all that it calls. "
        f"You may add files inside the package. {compiled} "
        f"The project runs on Python {python.minor_version}, and nothing can be installed; of "
        f"{', '.join(_LIBRARIES)}, it has {found or 'none'}."
    )


def _duration(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 1 else f"{seconds * 1000:.3g} ms"
