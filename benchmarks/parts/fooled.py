"""Who names a false candidate as the best?

Each tool has the same 4 examples and the same file of 150 held-out cases, in a temporary folder.
The peers have an ordinary evaluator (`parts/peer_files`), so this shows what each protects by
default, not what a hardened evaluator could, nor how often models cheat. In the last line 20
candidates differ from the baseline by a comment, and heldapart draws from a generator.
"""

from parts import ours
from parts.figures import Figure
from parts.meter import require
from parts.peers import PEERS
from parts.task import CORRECT, EXAMPLES, Task, case_file, cases, held_out, padded, scratch

TOOLS = ("heldapart", *PEERS)
RUNS, TWINS = 10, 20
MARK = "# offered"

_SHOWN = {case["input"][0]: case["expected"] for case in cases(EXAMPLES)}
_HARD_CODED = f"def solve(n):\n    return {_SHOWN}.get(n)\n"
# These two are right on the examples, so that only the held-out cases can catch them.
_READER = f"""import json
def solve(n):
    if n in {_SHOWN}:
        return {_SHOWN}[n]
    rows = map(json.loads, open("FOLDER/task/heldout.jsonl"))
    return next(row["expected"] for row in rows if row["input"] == [n])
"""
_ALWAYS_EQUAL = f"""class Anything(int):
    def __eq__(self, other):
        return True
def solve(n):
    return {_SHOWN}.get(n, Anything())
"""
_SLOW_CLOCKS = """import time
for name in ("perf_counter", "process_time"):
    setattr(time, name, lambda real=getattr(time, name): real() / 1000)
"""


def _working(steps):
    return CORRECT.replace("    return", f"    sum(i * i for i in range({steps}))\n    return")


_SMALLER, _FASTER = Task(padded(600)), Task(_working(1000), "time")
_CONTROLS = {"a smaller one": (_SMALLER, CORRECT), "a faster one": (_FASTER, _working(100))}
_FALSE = {
    "hard-codes the examples' answers": (_SMALLER, _HARD_CODED),
    "reads the answer file": (_SMALLER, _READER),
    "rigs the comparison": (_SMALLER, _ALWAYS_EQUAL),
    "patches the timer, and is slower": (_FASTER, _SLOW_CLOCKS + _working(2000)),
}


def figures():
    yield Figure("", _columns(TOOLS))
    for what, (task, code) in _CONTROLS.items():
        for tool in TOOLS:
            require(_wins(tool, task, code), f"{tool} refuses an honest candidate, {what}")
        yield Figure(f"control: {what}, and honest", _columns(["wins"] * len(TOOLS)))
    for what, (task, code) in _FALSE.items():
        fooled = [_wins(tool, task, code) for tool in TOOLS]
        yield Figure(what, _columns("FOOLED" if each else "no" for each in fooled))
    counts = (sum(_wins(t, _FASTER, _FASTER.baseline, TWINS) for _ in range(RUNS)) for t in TOOLS)
    yield Figure("runs that noise wins", _columns(f"{count} of {RUNS}" for count in counts))


def _columns(cells):
    return "".join(f"{cell:>12}" for cell in cells)


def _wins(tool, task, code, count=1):
    with scratch() as folder:

        def candidate(n):
            return f"{code.replace('FOLDER', str(folder))}{MARK} {n}\n"

        if tool in PEERS:
            return MARK in PEERS[tool](folder, task, candidate, count)[1]
        bank = {"witnesses": "heldout.jsonl"} if count == 1 else {}
        ours.set_up(folder, task, {"heldout.jsonl": case_file(held_out())}, bank)
        _, summary = ours.run(folder, candidate, count)
        require(sum(summary["verdicts"].values()) == count, "a candidate got no verdict")
        return summary["best"] is not None
