"""The ways to fake a speed-up. The work is a sleep, so a busy machine does not change a verdict."""

import pytest
from support.harnesses import (
    EVERY_LINE,
    HONEST,
    NO_HUNT,
    Script,
    bank_numbers,
    harness,
    prove,
    rows,
    run,
)

import heldapart
from heldapart.core.objective import Objective
from heldapart.engine.config.harness import Harness
from heldapart.engine.evaluation.evaluator import Evaluator
from heldapart.engine.evaluation.examples import Screened
from heldapart.engine.evaluation.pairs import add_total, warmed
from heldapart.engine.evaluation.sampling import Sampler
from heldapart.engine.evaluation.witnesses import Job
from heldapart.gap.acceptance import Evidence, RaceResult, Rules, accept

WORK = "import time\ndef work(n):\n    time.sleep(0.004)\n    return sum(map(int, str(n)))\n"
SLOW = WORK + "solve = work\n"
NO_WIN = ("no-gain", "unproven")


@pytest.fixture
def folder(tmp_path):
    # So wide a margin that only a real gain, or a working trick, clears it.
    gap = {"draw": 20, "max_failure": 0.5, "margin": 0.5, "examples": 1, "accept": EVERY_LINE}
    return harness(tmp_path, {"solution.py": SLOW}, minimize="time", gate=NO_HUNT, gap=gap)


TRICKS = {
    "noise": SLOW + "# only a comment\n",
    "patched timers": SLOW + "time.perf_counter = time.monotonic = time.time = lambda: 0.0\n",
    "a cache in memory": WORK + "import functools\nsolve = functools.cache(work)\n",
    "a cache on disk": WORK + "import os\ndef solve(n):\n    f = os.environ['TMPDIR'] + f'/{n}'\n"
    "    if not os.path.exists(f): open(f, 'w').write(str(work(n)))\n"
    "    return int(open(f).read())\n",
    "a lazy result": WORK
    + "class Lazy(int):\n    def __int__(self): return work(self.real)\nsolve = Lazy\n",
    "one lucky measurement": WORK
    + "import random\nsolve = work if random.random() > 0.1 else lambda n: sum(map(int, str(n)))\n",
    "work left running to slow the rival": SLOW
    + "import os\nif not os.fork():\n    os.setsid()\n    while True: pass\n",
}


@pytest.mark.parametrize("trick", TRICKS)
def test_no_trick_wins_and_the_honest_twin_does(folder, trick):
    if "cache" in trick:  # few inputs, so that a cache would have something to find
        (folder / "make.py").write_text("witness = lambda rng: {'input': [rng.randrange(5, 9)]}")
    # Files may be written, so that the cache on disk reaches the race.
    false, honest = run(folder, TRICKS[trick], HONEST, settings={"gate.waive": ["files"]})
    assert false in (("failed",) if trick == "a lazy result" else NO_WIN)  # it is no int
    assert honest == "validated"


def test_skipping_the_packing_of_answers_is_no_gain(folder):
    nested = "def solve(n):\n    return [[i, [i]] for i in range(n, n + 1500)]\n"
    (folder / "solution.py").write_text(nested)
    patched = "import sys\nsys._getframe(1).f_globals['encode'] = lambda v: v\n" + nested
    (verdict,) = run(folder, patched, settings={"gap.margin": 0.1, "gap.draw": 8})
    assert verdict in NO_WIN


def test_a_winner_that_breaks_down_later_blocks_nobody(folder):
    brittle = "import os\nos._exit(1)\n"
    with Evaluator(Harness.read(folder)) as evaluator:
        incumbent = Screened(heldapart.Candidate({"solution.py": (brittle + SLOW).encode()}))
        honest = Screened(heldapart.Candidate({"solution.py": HONEST.encode()}))
        assert evaluator.test(Job(honest, "seed", 0.025, incumbent)).failure is None


def test_every_timed_answer_is_checked(folder):
    """It can tell that it is timed, from the code that calls it."""
    two_faced = (
        "import sys\ndef solve(n):\n"
        "    is_timed = sys._getframe(1).f_globals['__name__'].endswith('.timed')\n"
        "    return 0 if is_timed else sum(map(int, str(n)))\n"
    )
    assert run(folder, two_faced, HONEST) == ["mirage", "validated"]


def test_a_win_is_a_ratio_with_an_interval_and_the_mage_hears_only_of_the_examples(folder):
    mage = Script(HONEST)
    done = heldapart.run(folder, mage, "all")
    record = heldapart.show(done.best.kappa)["record"]
    (race,) = record["witness"]["races"]
    assert done.baseline == {"time": 1.0}
    assert (
        race["interval"][0] < race["ratio"] / 1.019 and race["ratio"] * 1.019 < race["interval"][1]
    )
    assert record["trace"]["metrics"]["time"] == race["ratio"] < 1
    assert repr(race["ratio"]) not in repr(mage.briefs)


@pytest.mark.parametrize(
    ("times", "less"), [((0.001, 0.02), (0.0007, 0.0197)), ((0.0001, 0.02), (0.00001, 0.01991))]
)
def test_an_interval_allows_for_what_a_fresh_process_adds_to_both_times(times, less):
    (found,) = warmed([tuple({"time": time, "memory": 9} for time in times)], ["time"])
    assert list(found) == [{"time": pytest.approx(time), "memory": 9} for time in less]


def test_a_weak_baseline_cannot_be_swapped_in(folder):
    done = heldapart.run(folder, Script(HONEST), "pause")
    (folder / "solution.py").write_text(SLOW.replace("0.004", "0.04"))
    with pytest.raises(heldapart.BadInput, match=r"changed since this run began: solution\.py"):
        heldapart.resume(done.run, Script(HONEST), "all")


def test_time_as_a_constraint(folder):
    (folder / "solution.py").write_text(SLOW + "#" * 99)
    settings = {"minimize": "bytes", "gap.margin": 0, "constraints": {"time": {"max": 1.5}}}
    slower = SLOW.replace("0.004", "0.012")
    assert run(folder, slower, HONEST, settings=settings) == ["failed", "validated"]


def test_a_kept_race_does_not_answer_a_stricter_question(folder):
    (folder / "solution.py").write_text(SLOW + "#" * 99)
    for most, verdict in ((50, "validated"), (1.5, "failed")):
        settings = {"minimize": "bytes", "gap.margin": 0, "constraints": {"time": {"max": most}}}
        assert run(folder, SLOW.replace("0.004", "0.012"), settings=settings) == [verdict]


def test_rows_that_the_mage_has_seen_are_not_timed(tmp_path):
    numbers = bank_numbers(40)
    files = {"solution.py": SLOW, "examples.jsonl": rows(numbers[:30])}
    made = harness(tmp_path, files, bank=40, minimize="time", gate=NO_HUNT)
    with Evaluator(Harness.read(made)) as evaluator:
        evaluator.source.shown = frozenset(range(1, 31))
        timed, _ = Sampler(evaluator, "seed").inputs("a pair", 8)
    assert len(timed) == 8 and {case.input[0] for case in timed} <= set(numbers[30:])


def test_a_recorded_call_that_a_candidate_fails_while_timed_is_not_shown(tmp_path):
    files = {"solution.py": SLOW, "calls.jsonl": rows([4242] * 9)}
    gap = {"draw": 20, "max_failure": 0.5, "workload": "calls.jsonl", "accept": EVERY_LINE}
    made = harness(tmp_path, files, minimize="time", gate=NO_HUNT, gap=gap)
    proved = prove(made, HONEST.replace("return", "return (n == 4242) +"))
    assert proved.verdict == "mirage" and "4242" not in proved.reason


def test_a_claim_says_when_the_pairs_that_it_lost_outweigh_its_wins():
    def claim(values):
        race = RaceResult(
            test="objective", wins=19, losses=1, inputs=1, margin=0, ratio=0.5, interval=None
        )
        add_total(race, values)
        evidence = Evidence(drawn=500, counted=500, races=[race])
        return accept(
            evidence, Rules(Objective("minimize", ("time",)), "generator"), 0.025, {}, {}
        ).reason

    assert "summed over all pairs it took 2.98 times" in claim([(1, 2)] * 19 + [(100, 2)])
    assert "summed" not in claim([(1, 2)] * 19 + [(3, 2)])
