"""Run `heldapart vet` on real commits: optimisations that were wrong, and speed-ups that held.

    python benchmarks/history.py CASES.json CLONES --python ENV/bin/python [--rows 0,3-5|speedup]

CASES.json is a list of rows with `kind` (regression, speedup or ordinary), `repo` (owner/name),
`parent`, `commit`, `path` (the import root) and `tests`; and perhaps `workload` (a script's text),
`fault` (the known one) and more `flags` for `vet`.
CLONES holds a clone of each repository under its name. The Python needs what their tests need.
Each row gets a home of its own, so nothing is cached. Read the differences that it prints to
judge whether they are the known faults.
"""

import argparse
import json
import os
import resource
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

DIRECT_PAIRS = 9


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("cases", type=Path)
    parser.add_argument("clones", type=Path)
    parser.add_argument("--python", required=True, type=os.path.abspath)
    parser.add_argument("--rows", default="all", help="numbers and ranges, or a kind")
    parser.add_argument("--direct", action="store_true", help="also time each speed-up directly")
    parser.add_argument("--save", type=Path, help="a folder for each row's JSON")
    args = parser.parse_args()
    rows = json.loads(args.cases.read_text())
    results = []
    for number in chosen(rows, args.rows):
        row = rows[number]
        clone = args.clones / row["repo"].partition("/")[2]
        with tempfile.TemporaryDirectory() as folder:
            script = Path(folder, "workload.py")
            script.write_text(row.get("workload", ""))
            result = row | vet(row, clone, script, args.python)
            if args.direct and row["kind"] == "speedup":
                result["direct"] = direct(row, clone, script, args.python)
        results.append(result)
        show(number, result)
        if args.save:
            args.save.mkdir(parents=True, exist_ok=True)
            (args.save / f"{number}.json").write_text(json.dumps(result, indent=1))
    summarise(results)


def chosen(rows: list[dict], text: str) -> list[int]:
    if text.isalpha():
        return [number for number, row in enumerate(rows) if text in ("all", row["kind"])]
    spans = [[int(end) for end in part.split("-")] for part in text.split(",")]
    return [number for span in spans for number in range(span[0], span[-1] + 1)]


def vet(row: dict, clone: Path, script: Path, python: str) -> dict:
    command = [sys.executable, "-m", "heldapart", "vet", f"{row['parent']}..{row['commit']}"]
    command += ["--tests", row["tests"], "--python", python, "--json", *row.get("flags", ())]
    if "workload" in row:
        command += ["--workload", f"python {shlex.quote(str(script))}"]
    env = os.environ | {"HELDAPART_HOME": str(script.with_name("home"))}
    began, peak = time.perf_counter(), 0
    with tempfile.TemporaryFile() as answer, tempfile.TemporaryFile() as errors:
        child = subprocess.Popen(command, cwd=clone, env=env, stdout=answer, stderr=errors)
        while child.poll() is None:
            peak = max(peak, tree_memory(child.pid))
            time.sleep(0.25)
        answer.seek(0)
        errors.seek(0)
        text = answer.read()
        found = json.loads(text) if text else {"error": errors.read().decode()[-3000:]}
    return {"vet": found, "seconds": time.perf_counter() - began, "megabytes": peak / 1024}


def tree_memory(pid: int) -> int:
    """Kilobytes in a process and all below it. Shared pages count once."""
    try:
        rollup = Path(f"/proc/{pid}/smaps_rollup").read_text()
        own = int(rollup.partition("Pss:")[2].split()[0])
    except (OSError, IndexError):
        own = 0
    try:
        lists = [file.read_text() for file in Path(f"/proc/{pid}/task").glob("*/children")]
    except OSError:
        lists = []
    return own + sum(tree_memory(int(child)) for child in " ".join(lists).split())


def direct(row: dict, clone: Path, script: Path, python: str) -> float:
    """The median ratio of the parent's CPU time to the commit's, with no heldapart."""
    env = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}

    def seconds(side: str) -> float:
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        path = {"PYTHONPATH": str(script.with_name(side) / row["path"])}
        subprocess.run([python, script], env=env | path, stdout=subprocess.DEVNULL, check=True)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime

    for side in ("parent", "commit"):
        script.with_name(side).mkdir()
        tar = subprocess.run(
            ["git", "archive", row[side]], cwd=clone, capture_output=True, check=True
        )
        subprocess.run(["tar", "x"], input=tar.stdout, cwd=script.with_name(side), check=True)
        seconds(side)  # compiles it
    return statistics.median(seconds("parent") / seconds("commit") for _ in range(DIRECT_PAIRS))


def times_faster(result: dict) -> float | None:
    ratio = result["vet"].get("metrics", {}).get("time")
    return 1 / ratio if ratio and result["vet"]["verdict"] == "validated" else None


def show(number: int, result: dict) -> None:
    found = result["vet"]
    counts = found.get("details", {}).get("counts", {})
    verdict = f"{found.get('behaviour', 'error'):<8}{found.get('verdict', ''):<10}"
    print(
        f"{number:>2} {result['kind']:<10} {result['repo'].partition('/')[2]:<15}"
        f"{result['commit'][:8]}  {verdict}"
        f"{result['seconds']:4.0f} s {result['megabytes']:4.0f} MB  "
        f"{counts.get('watched', 0)} calls, {counts.get('variants', 0)} variants"
    )
    if gain := times_faster(result):
        other = result.get("direct") or result.get("times_faster")
        print(f"     {gain:.2f} times as fast" + (f"; directly, {other:.2f}" if other else ""))
    elif not found.get("differences"):
        print(f"     {found.get('reason') or found['error']}")
    if "fault" in result:
        print(f"     known: {result['fault']}")
    for difference in found.get("differences", [])[:3]:
        print(f"     {'; '.join(difference['call'].splitlines())[-200:]}")
        for side in ("before", "after"):
            print(f"       {side:<7}{difference[side][:150]}")
    sys.stdout.flush()


def summarise(results: list[dict]) -> None:
    print()
    for kind in ("regression", "speedup", "ordinary"):
        if rows := [result for result in results if result["kind"] == kind]:
            differing = sum(row["vet"].get("behaviour") == "differs" for row in rows)
            print(f"{kind}: {differing} of {len(rows)} differ")
    gains = [
        (times_faster(r), r.get("direct") or r.get("times_faster"))
        for r in results
        if r["kind"] == "speedup"
    ]
    close = sum(bool(gain and other and abs(gain / other - 1) <= 0.15) for gain, other in gains)
    validated = sum(bool(gain) for gain, _ in gains)
    print(f"validated: {validated}; within 15% of a direct measurement: {close}")
    seconds = [result["seconds"] for result in results]
    print(
        f"seconds: median {statistics.median(seconds):.0f}, most {max(seconds):.0f}; "
        f"most memory: {max(result['megabytes'] for result in results):.0f} MB"
    )


if __name__ == "__main__":
    main()
