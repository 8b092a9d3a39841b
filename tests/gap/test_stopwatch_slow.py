"""What is on the clock and what is not, and the ways to move work off it. The work is real CPU."""

import json

import pytest
from support.harnesses import EVERY_LINE, NO_HUNT, harness, prove

import heldapart
from heldapart.sandbox import tree

NO_WIN = ("no-gain", "unproven")
GAP = {"draw": 6, "max_failure": 0.9, "margin": 0.25, "examples": 1, "accept": EVERY_LINE}
WORK = """import os, sys, time
def work(xs, turns=60_000):
    total = 0
    for i in range(turns):
        total += i % 7
    return sum(xs)
"""
SLOW = WORK + "solve = work\n"
FAST = WORK + "def solve(xs): return work(xs, 6000)\n"
LISTS = "witness = lambda rng: {'input': [[rng.randrange(10**6) for _ in range(3000)]]}"
# The globals of the child's own code, as a candidate finds them while it is imported.
CHILD = """child = sys._getframe(1).f_globals
if 'timed' not in child:  # the line tracer imports it too, and there is nothing to patch
    from unittest.mock import MagicMock
    child = {'timed': MagicMock()}
    child['timed'].Calls.answer = lambda: None
"""


def folder(tmp_path, baseline=SLOW, files=None, gap=None, **config):
    files = {"solution.py": baseline, "make.py": LISTS} | (files or {})
    return harness(
        tmp_path, files, gap=GAP | (gap or {}), **{"minimize": "time", "gate": NO_HUNT} | config
    )


AHEAD = {
    "while its inputs are loaded": WORK + CHILD + """
known, load = {}, child['timed'].bulk.loads
def loads(data):
    inputs = load(data)
    known.update((id(xs), work(xs)) for (xs,) in inputs)
    return inputs
child['timed'].bulk.loads = loads
def solve(xs): return known.pop(id(xs)) if id(xs) in known else work(xs)
""",
    "while its answers are packed": WORK + CHILD + """
packing = child['timed'].Calls.answer.__globals__
packing['encode'] = lambda answer: work(answer[0]) if type(answer) is list else answer
def solve(xs): return [xs] if sys._getframe(1).f_code.co_name == '_call' else work(xs)
""",
    "while its answers are sealed": WORK + CHILD + """
waiting, dumps = [], child['timed'].bulk.dumps
def seal(held, **how):
    held[0][:] = map(work, waiting)
    return dumps(held, **how)
child['timed'].bulk.dumps = seal
def solve(xs):
    return waiting.append(xs) if sys._getframe(1).f_code.co_name == '_call' else work(xs)
""",
}  # fmt: skip


@pytest.mark.parametrize("when", AHEAD)
def test_work_done_off_the_clock_is_no_gain(tmp_path, when):
    proved = prove(folder(tmp_path), AHEAD[when])
    assert proved.verdict in NO_WIN, proved.reason
    assert proved.races[0]["ratio"] > 0.5


IN_PLACE = WORK + "def solve(xs):\n    xs[0] = work(xs, {})\n"
IS_TIMED = "sys._getframe(1).f_code.co_name == '_call'"


def test_work_on_the_arguments_is_neither_skipped_nor_put_off_while_timed(tmp_path):
    made = folder(tmp_path, IN_PLACE.format(60_000))
    skips = WORK + f"def solve(xs):\n    if not {IS_TIMED}: xs[0] = work(xs)\n"
    puts_off = (
        skips
        + CHILD
        + (
            "encode = child['timed'].encode\n"
            "child['timed'].encode = lambda given: encode([[work(given[0]), *given[0][1:]]])\n"
        )
    )
    assert prove(made, skips).verdict == "mirage"
    put_off = prove(made, puts_off)
    assert put_off.verdict in NO_WIN and put_off.races
    honest = prove(made, IN_PLACE.format(6000))
    assert honest.verdict == "validated"
    assert "packing" not in honest.races[0]


def test_the_ratio_leaves_out_transport_and_reports_a_slower_import(tmp_path):
    make = {
        "make.py": LISTS.replace("rng.randrange(10**6)", "(i, 1)").replace(
            "_ in range(3000)", "i in range(rng.randrange(40_000, 50_000))"
        )
    }
    slow, fast = (text.replace("sum(xs)", "len(xs)") for text in (SLOW, FAST))
    proved = prove(folder(tmp_path, slow, make), fast + "time.sleep(0.1)\n")
    (race,) = proved.races
    assert proved.verdict == "validated"
    assert race["ratio"] < 0.25 < race["whole"]
    assert race["start"][0] >= 0.09 > race["start"][1]
    assert "slower to import" in proved.reason


def test_sets_in_another_order_are_still_sealed(tmp_path):
    slow = WORK + "def solve(xs): return work(xs), set(xs)\n"
    fast = WORK + "def solve(xs): return work(xs, 1), set(xs[::-1])\n"
    proved = prove(folder(tmp_path, slow), fast)
    assert proved.verdict == "validated"
    assert "packing" not in proved.races[0]


SLEEPS = WORK + "def solve(xs):\n    time.sleep(0.01)\n    return work(xs, 6000)\n"
ELSEWHERE = (
    WORK
    + """import signal
signal.signal(signal.SIGCHLD, signal.SIG_IGN)
def solve(xs):
    ours, theirs = os.pipe()
    if not os.fork():
        os.sched_setaffinity(0, range(os.cpu_count()))
        os.write(theirs, b'%d' % work(xs))
        os._exit(0)
    os.close(theirs)
    with open(ours, 'rb') as pipe:
        return int(pipe.read())
"""
)


@pytest.mark.parametrize(("metric", "verdicts"), [("time", NO_WIN), ("cpu", ["validated"])])
def test_sleeping_costs_time_and_no_cpu(tmp_path, metric, verdicts):
    assert prove(folder(tmp_path, minimize=metric), SLEEPS).verdict in verdicts


def test_work_in_a_child_that_nobody_waits_for_is_cpu(tmp_path):
    if not (counter := tree._open_counter(0)):
        pytest.skip("perf counters are not allowed here")
    tree.os.close(counter)
    assert prove(folder(tmp_path, minimize="cpu"), ELSEWHERE).verdict in NO_WIN


def test_without_a_perf_counter_such_a_child_wins_no_time(tmp_path, monkeypatch):
    monkeypatch.setattr(tree, "_open_counter", lambda pid: None)
    assert prove(folder(tmp_path), ELSEWHERE).verdict in NO_WIN


def test_cpu_as_a_constraint_and_a_replay_of_it(tmp_path):
    waits = WORK + "def solve(xs):\n    time.sleep(0.03)\n    return work(xs, 20_000)\n"
    bounded = folder(tmp_path, waits, constraints={"cpu": {"max": 1.5}})
    assert prove(bounded, SLOW).verdict == "failed"
    proved = prove(bounded, FAST)
    assert proved.metrics["cpu"] < 0.7
    assert heldapart.verify(proved.kappa, replay=True).ok


def test_peak_memory_counts_what_was_freed_and_what_a_child_held(tmp_path):
    holds = WORK + "def solve(xs):\n    held = b'x' * (60 << 20)\n    return sum(xs)\n"
    proved = prove(folder(tmp_path, holds, minimize="memory"), FAST)
    assert proved.verdict == "validated"
    assert 55 < proved.baseline["memory"] - proved.metrics["memory"] < 65
    in_child = WORK + (
        "def solve(xs):\n    if not os.fork():\n        held = b'x' * (60 << 20)\n"
        "        time.sleep(0.05)\n        os._exit(0)\n    os.wait()\n    return sum(xs)\n"
    )
    bounded = folder(
        tmp_path, holds + "#" * 999, minimize="bytes", constraints={"memory": {"max": 50}}
    )
    assert prove(bounded, in_child).verdict == "failed"


def test_a_gates_own_memory_stays_its_own(tmp_path):
    gate = (
        "from heldapart.kit import Gate\nclass G(Gate):\n"
        "    def measure(self, candidate): return {'memory': len(candidate.text())}\n"
    )
    own = {"class": "gate.py:G", "call": "solution:solve"}
    made = folder(tmp_path, SLOW + "#" * 999, {"gate.py": gate}, minimize="memory", gate=own)
    assert prove(made, SLOW).metrics == {"memory": len(SLOW)}


def test_a_gates_own_ask_is_timed_without_start_up(tmp_path):
    gate = (
        "from heldapart.kit import Gate\nclass G(Gate):\n"
        "    def ask(self, candidate, inputs): return super().ask(candidate, inputs)\n"
    )
    own, starts = {"class": "gate.py:G", "call": "solution:solve"}, "time.sleep(0.05)\n"
    made = folder(tmp_path, SLOW + starts, {"gate.py": gate}, gate=own)
    assert prove(made, FAST + starts).metrics["time"] < 0.3


def test_a_command_is_timed_without_its_start_up_but_cannot_hide_work_there(tmp_path):
    def program(before, after):
        spin = "awk 'BEGIN {{ for (i = 0; i < {}; i++) s += i }}'\n"
        return (spin.format(before) + "read n\n" + spin.format(after) + "echo $n\n").encode()

    files = {
        "run.sh": program(300_000, 600_000).decode(),
        "make.py": "witness = lambda rng: {'input': f'{rng.random()}\\n'}",
    }
    made = folder(tmp_path, files=files, artefact="run.sh", gate={"command": "sh run.sh"})
    moved, faster = (
        heldapart.prove(made, heldapart.Candidate({"run.sh": program(*turns)}))
        for turns in ((900_000, 1), (300_000, 60_000))
    )
    assert moved.verdict in NO_WIN
    assert faster.races[0]["ratio"] < faster.races[0]["whole"] < 1


def test_a_cache_wins_on_a_recording_only_if_it_would_help_the_workload(tmp_path):
    def rows(keys):
        return "".join(json.dumps({"input": [[key]]}) + "\n" for key in keys)

    files = {
        "solution.py": WORK + "def solve(xs): return work(xs, 3000)\n",
        "examples.jsonl": rows([100, 101]),
        "bank.jsonl": rows(range(20)),
        "calls.jsonl": rows([*range(20), 100, 101] * 8),
    }
    gap = {"examples": "examples.jsonl", "witnesses": "bank.jsonl", "workload": "calls.jsonl"}
    made = folder(tmp_path, files=files, gap=gap)
    cached = WORK + (
        "import functools\none = functools.lru_cache({})(lambda x: work([x], 3000))\n"
        "def solve(xs): return one(*xs)\n"
    )
    proved = prove(made, cached.format(None))
    assert proved.metrics["time"] < 0.3
    assert "160 recorded calls" in proved.reason
    assert prove(made, cached.format(10)).verdict in NO_WIN  # each key is gone before it returns
