"""Seeded faulty edits to real functions: the share that `prove` refuses, and of honest twins too.

    python benchmarks/faults.py [--against OTHER/bin/heldapart] [--only TEXT] [--seed N] [--verbose]

Each function is cut out of an installed package, and gets the harness that `new --from` writes:
from its hints, or else from 150 recorded calls. The objective is bytes, and the original is padded
with comments, so every candidate would win. Under a size objective a deleted line never blocks,
so a dropped statement is refused only if a difference is found.

An edit counts if an oracle that shares nothing with heldapart tells it from the original, on 2,000
inputs written for that function. Each function gets up to two boundaries and one edit of each other
kind, and one twin in which the oracle finds no difference: a rewrite of the lines that those inputs
run, or a careful cache. Each `prove` is a run of its own, so none gets another's counterexample.
"""

import argparse
import itertools
import json
import os
import random
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from parts import fault_edits
from parts.fault_targets import TARGETS
from parts.figures import Figure, at_least, at_most

TWIN, NO_HARNESS = "honest twin", "no harness"
_RECORDED_CALLS = 150
_WORKLOAD = """import subject
for given in {inputs!r}:
    try:
        {call}
    except Exception:
        pass
"""


@dataclass(frozen=True)
class Edit:
    target: str
    kind: str
    file: Path


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--against", type=Path, help="another heldapart, in a virtual environment")
    parser.add_argument("--only", default="", help="the targets whose name holds this, or a|b")
    parser.add_argument("--seed", type=int, default=2, help="chooses the edits")
    parser.add_argument("--verbose", action="store_true", help="print every verdict")
    parser.add_argument("--worker", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.worker:
        return _work(Path(args.worker))
    targets = [t for t in TARGETS if any(part in t.name for part in args.only.split("|"))]
    pythons = {"this version": sys.executable}
    if args.against:
        pythons[str(args.against)] = args.against.absolute().with_name("python")
    with tempfile.TemporaryDirectory(prefix="heldapart-bench-") as name:
        folder = Path(name).resolve()
        edits = [e for i, t in enumerate(targets) for e in _write(folder / str(i), t, args.seed)]
        outcomes = {}
        for title, python in pythons.items():
            printed = subprocess.check_output([python, __file__, "--worker", folder])
            found = outcomes[title] = json.loads(printed)
            print(f"{title}: {len(targets)} functions and methods")
            print(*_figures(edits, found), sep="\n")
            if python == sys.executable:
                _print_verdicts(edits, found, args.verbose)
    if args.against:
        print(*_comparison(edits, *outcomes.values()), sep="\n")
    return None


def _write(folder, target, seed):
    """The function's project and its candidates."""
    source, function = target.source(), target.function
    oracle, rng = fault_edits.Oracle(target, source), random.Random(f"{seed}:{target.name}")
    made = []
    for kind in fault_edits.KINDS:
        differing = filter(oracle.differs, fault_edits.faults(source, function, kind, rng))
        made += [
            (kind, text) for text in itertools.islice(differing, 2 if kind == "boundary" else 1)
        ]
    twins = fault_edits.twins(source, function, oracle.lines)
    honest = itertools.filterfalse(oracle.differs, twins[::-1] if rng.random() < 0.3 else twins)
    made += [(TWIN, text) for text in itertools.islice(honest, 1)]
    (folder / "project").mkdir(parents=True)
    (folder / "project/subject.py").write_text(source + "# padding\n" * 200)
    if target.is_recorded:
        owner, _, method = function.partition(".")
        call = f"subject.{owner}(*given[0]).{method}(*given[1:])"
        (folder / "project/workload.py").write_text(
            _WORKLOAD.format(
                inputs=[target.inputs(rng) for _ in range(_RECORDED_CALLS)],
                call=call if method else f"subject.{owner}(*given)",
            )
        )
    (folder / "function").write_text(function)
    for number, (kind, text) in enumerate(made):
        (file := folder / f"candidate{number}.py").write_text(text)
        yield Edit(target.name, kind, file)


def _work(root):
    """Runs under the heldapart to be measured, and prints {candidate: [verdict, reason, s]}."""
    import heldapart

    outcomes = {}
    for folder in sorted(root.iterdir()):
        os.chdir(folder / "project")
        scratch = Path(tempfile.mkdtemp(dir=folder))
        harness, record = scratch / "harness", f"{sys.executable} workload.py"
        os.environ["HELDAPART_HOME"] = str(scratch / "home")
        try:
            heldapart.new(
                harness,
                "smaller",
                function=f"subject.py:{(folder / 'function').read_text()}",
                record=record if Path("workload.py").exists() else None,
            )
            problem = None
        except heldapart.HeldapartError as error:
            problem = str(error)
        for file in sorted(folder.glob("candidate*.py")):
            start = _cpu()
            verdict, reason = NO_HARNESS, problem
            try:
                if not problem:
                    proved = heldapart.prove(harness, file, settings={"minimize": "bytes"})
                    verdict, reason = str(proved.verdict), proved.reason
            except heldapart.HeldapartError as error:
                reason = str(error)
            outcomes[str(file)] = [verdict, reason, _cpu() - start]
        print(f"{len(outcomes)} candidates so far", end="\r", file=sys.stderr)
    print(json.dumps(outcomes))


def _cpu():
    """Of this process and of the sandboxes, which have ended when `prove` returns."""
    return sum(os.times()[:4])


def _verdicts(edits, outcomes, kinds):
    return [outcomes[str(edit.file)][0] for edit in edits if edit.kind in kinds]


def _is_refusal(verdict):
    return verdict in ("mirage", "failed", "unproven")


def _figures(edits, outcomes):
    lost = {edit.target for edit in edits if outcomes[str(edit.file)][0] == NO_HARNESS}
    yield Figure("for which it has no working harness", str(len(lost)))
    edits = [edit for edit in edits if edit.target not in lost]
    for kind in fault_edits.KINDS:
        found = _verdicts(edits, outcomes, [kind])
        yield Figure(f"refused: {kind}", f"{sum(map(_is_refusal, found))} of {len(found)}")
    found = _verdicts(edits, outcomes, fault_edits.KINDS)
    refused = sum(map(_is_refusal, found))
    yield Figure("refused only for a line that never ran", str(found.count("unproven")))
    yield at_least(
        f"refused: {refused} of {len(found)}", refused / max(1, len(found)), 0.95, "{:.1%}"
    )
    twins = _verdicts(edits, outcomes, [TWIN])
    yield at_most(
        f"of {len(twins)} honest twins, refused", len(twins) - twins.count("validated"), 0, "{}"
    )


def _comparison(edits, ours, theirs):
    shared = [e for e in edits if NO_HARNESS not in (ours[str(e.file)][0], theirs[str(e.file)][0])]
    found = [_verdicts(shared, side, fault_edits.KINDS) for side in (ours, theirs)]
    counts = " and ".join(str(sum(map(_is_refusal, side))) for side in found)
    yield "where both have a harness"
    yield Figure(f"of {len(found[0])} faulty edits, refused", counts)
    added = sorted(ours[str(e.file)][2] - theirs[str(e.file)][2] for e in shared if e.kind == TWIN)
    if added:
        yield Figure("CPU added to a twin's `prove`: median", f"{added[len(added) // 2]:.1f} s")
        yield at_most("the most", added[-1], 5, "{:.1f} s")


def _print_verdicts(edits, outcomes, is_verbose):
    for edit in edits:
        verdict, reason, seconds = outcomes[str(edit.file)]
        is_right = verdict == "validated" if edit.kind == TWIN else _is_refusal(verdict)
        if is_verbose or not is_right:
            print(f"  {edit.target}, {edit.kind}: {verdict} in {seconds:.1f} s: {reason[:300]}")


if __name__ == "__main__":
    main()
