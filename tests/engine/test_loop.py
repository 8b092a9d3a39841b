import contextlib
import threading
from dataclasses import replace

import pytest
from support import cli, write
from support.harnesses import BASELINE, HONEST, MEMORISED, PADDED, Script, harness, prove, rows, run

import heldapart
from heldapart import Decision
from heldapart.core.objective import Verdict
from heldapart.engine.config.harness import Harness
from heldapart.engine.context import Context
from heldapart.engine.scheduling import workers
from heldapart.gap.seeds import stream
from heldapart.ledger.store import Ledger

NO_HUNT = {"call": "solution:solve", "hunt": 0}
SHORTER = "solve=lambda n:sum(map(int,str(n)))"


def test_every_verdict_and_the_chain(tmp_path):
    folder = harness(tmp_path)
    offers = ["def solve(n): return 0", "def solve(:", MEMORISED, BASELINE, BASELINE + "#", HONEST]
    assert run(folder, *offers, HONEST) == [
        *("failed", "failed", "mirage", "validated", "no-gain", "validated", "no-gain")
    ]
    second, first = heldapart.log()
    assert (first["prior"], first["trace"]["beats"]) == (None, None)
    assert second["prior"] == second["trace"]["beats"] == first["kappa"]
    assert second["trace"]["metrics"] == {"bytes": len(HONEST)}
    assert second["trace"]["approval"] == {"kind": "standing"}
    assert (folder / "solution.py").read_text() == PADDED
    assert sorted(path.name for path in folder.iterdir()) == [
        *("examples.jsonl", "harness.yaml", "make.py", "solution.py")
    ]


@pytest.mark.parametrize(
    ("stop", "offers", "rounds", "reason"),
    [
        ({"rounds": 1}, [BASELINE, HONEST], 1, "limit of 1 round is"),
        ({}, ["1", HONEST, "2", "3", "4", SHORTER], 5, "3 rounds in a row"),
        ({"target": 50}, [BASELINE, HONEST, SHORTER], 2, "target of 50"),
        ({}, [HONEST], 2, "nothing more"),
    ],
)
def test_every_stop_has_its_reason(tmp_path, stop, offers, rounds, reason):
    done = heldapart.run(harness(tmp_path, stop=stop), Script(*offers), "all")
    assert (done.status, done.rounds) == ("done", rounds)
    assert reason in done.reason


def test_finders_work_at_once_and_see_nothing_of_each_other(tmp_path):
    together, briefs = threading.Barrier(3, timeout=60), []

    def mage(brief):
        briefs.append(brief)
        together.wait()
        return (HONEST, BASELINE, SHORTER)[brief.finder.index]

    done = heldapart.run(harness(tmp_path, finders=3), mage, "all", rounds=2)
    first = [brief for brief in briefs if brief.round == 1]
    assert all(brief.history == [] and brief.parent.text() == PADDED for brief in first)
    assert {a["id"]: a["verdict"] for a in heldapart.attempts(done.run)}["1.3"] == "validated"
    assert heldapart.files(done.best.kappa) == {"solution.py": SHORTER.encode()}


def test_a_finder_waits_for_no_other_and_each_gets_its_rounds(tmp_path):
    ahead, briefs = threading.Event(), {}

    def mage(brief):
        briefs[brief.round, brief.finder.index] = brief
        if brief.finder.index == 0:
            return HONEST + "#" * (50 - brief.round)
        assert ahead.wait(60)
        return HONEST + "#" * (40 - brief.round)

    def watch(event):
        if event.kind == "verdict" and event.key == "3.1":
            ahead.set()

    done = heldapart.run(harness(tmp_path, finders=2), mage, "all", rounds=3, watch=watch)
    attempts = heldapart.attempts(done.run)
    assert [a["id"] for a in attempts] == ["1.1", "2.1", "3.1", "1.2", "2.2", "3.2"]
    assert briefs[1, 1].parent.text() == PADDED
    assert briefs[2, 1].parent.text() == HONEST + "#" * 39
    # Its parent was the baseline, but it had to beat the best at the time of its verdict.
    late = heldapart.show(attempts[3]["result"])["record"]
    assert late["trace"]["beats"] == attempts[2]["result"]
    assert heldapart.verify(done.best.kappa, replay=True).ok
    assert heldapart.fsck().ok


def sized(words, lines):
    """An honest candidate with exactly so many words and lines."""
    return SHORTER + "\n" * (lines - 1) + " #" * (words - 2) + "\n"


def test_a_product_splits_the_finders_keeps_the_front_and_watches_the_cliff(tmp_path):
    moves = {
        (1, "words"): sized(50, 110),
        (1, "lines"): sized(100, 80),
        (2, "words"): sized(20, 400),
        (2, "lines"): sized(60, 120),
    }
    folder = harness(tmp_path, {"solution.py": sized(100, 100)}, minimize=["words", "lines"])
    together = threading.Barrier(2, timeout=60)

    def mage(brief):
        if brief.round == 2:
            together.wait()
        return moves.get((brief.round, brief.finder.factor))

    done = heldapart.run(folder, mage, "all")
    attempts = sorted(heldapart.attempts(done.run), key=lambda attempt: attempt["id"])
    assert [a["verdict"] for a in attempts] == ["validated", "validated", "no-gain", "no-gain"]
    assert (
        attempts[2]["reason"]
        == "cliff: it improves words, but the product goes from 5,500 to 8,000"
    )
    assert [tuple(e["metrics"].values()) for e in done.frontier] == [(50, 110), (100, 80)]
    assert done.best.metrics == {"words": 50, "lines": 110}


@pytest.mark.parametrize(("finders", "leaves_in"), [(1, 13), (4, 4)])
def test_a_stuck_run_leaves_a_local_optimum_by_way_of_the_archive(tmp_path, finders, leaves_in):
    detour, rounds = HONEST + "# longer, but the only way on\n", []

    def mage(brief):
        if brief.parent.text() != detour:
            return detour
        rounds.append(brief.round)
        return SHORTER

    stop = {"dry": 20, "target": len(SHORTER)}
    folder = harness(tmp_path, {"solution.py": HONEST}, finders=finders, stop=stop)
    assert heldapart.run(folder, mage, "all").best.metrics == {"bytes": len(SHORTER)}
    assert leaves_in <= min(rounds) <= leaves_in + finders // 2


def test_no_gain_overrides_a_constraint(tmp_path):
    folder = harness(tmp_path, constraints={"lines": {"max": 1}})
    assert "lines is 2, past its bound" in prove(folder, HONEST).reason
    assert prove(folder, SHORTER).verdict == "validated"


def test_a_generated_counterexample_is_retired_into_the_examples(tmp_path):
    mage = Script(MEMORISED, MEMORISED + "#", HONEST)
    done = heldapart.run(harness(tmp_path), mage, "all")
    assert done.verdicts == {"mirage": 1, "failed": 1, "validated": 1}
    (case,) = mage.briefs[1].counterexamples
    assert case.expected == sum(map(int, str(case.input[0])))


def test_the_baselines_exception_is_the_right_answer(tmp_path):
    strict = "def solve(n):\n    if n % 2: raise {}(n)\n    return n\n"
    folder = harness(
        tmp_path, {"solution.py": strict.format("KeyError") + "#" * 99}, gap={"examples": 0}
    )
    other, same = strict.format("OSError"), strict.format("KeyError")
    assert run(folder, other, same) == ["mirage", "validated"]


GATE = """
from heldapart.kit import Blocked, Gate
from limits import MOST

class Sorted(Gate):
    uses_baseline = False

    def witness(self, rng):
        return {"input": [rng.sample(range(MOST), 5)]}

    def judge(self, case, answer):
        return answer.value[:] == sorted(case.input[0]) or "wrong, and this is truthy"

    def measure(self, candidate):
        return {"loops": candidate.text().count("for ") + candidate.call("solution:cost")}
"""


def test_a_custom_gate(tmp_path):
    source = "cost = lambda: {}\ndef solve(xs):\n    return {}\n".format
    files = {
        "gate.py": GATE,
        "limits.py": "MOST = 99",
        "solution.py": source(1, "sorted(x for x in xs)"),
    }
    gate = {"class": "gate.py:Sorted", "call": "solution:solve"}
    folder = harness(
        tmp_path, files, gate=gate, minimize="loops", gap={"witnesses": None, "examples": None}
    )
    cheats = [
        source(0, "xs"),
        source(0, "7"),
        source("float('nan')", "sorted(xs)"),
        "import limits",
    ]
    assert run(folder, *cheats, source(1, "sorted(xs)")) == ["failed"] * 4 + ["validated"]
    before = heldapart.log()[0]["trace"]["harness"]
    write(folder, {"limits.py": "MOST = 999"})
    run(folder, source(1, "sorted(xs)"))
    assert heldapart.log()[0]["trace"]["harness"] != before


def test_a_fault_of_the_harness_blocks_and_resumes_on_the_same_seed(tmp_path, monkeypatch):
    generator = (
        "import os\ndef witness(rng):\n    n = rng.randrange(10**9)\n"
        "    if log := os.environ.get('FIRST_DRAW'):\n"
        "        open(log, 'a').write(f'{n}\\n'); raise OSError('down')\n"
        "    return {'input': [n]}\n"
    )
    folder, log = harness(tmp_path / "h", {"make.py": generator}), tmp_path / "log"
    write(tmp_path / "c", {"1.py": HONEST})
    parked = heldapart.run(folder, f"files:{tmp_path / 'c'}", "pause")
    monkeypatch.setenv("FIRST_DRAW", str(log))
    assert cli("prove", folder, tmp_path / "c/1.py", "--json").json["verdict"] == "blocked"
    monkeypatch.delenv("FIRST_DRAW")
    log.unlink()

    def break_it(event):
        if event.kind == "attempt":
            monkeypatch.setenv("FIRST_DRAW", str(log))

    blocked = heldapart.resume(parked.run, approve="all", watch=break_it)
    assert (blocked.status, blocked.verdicts) == ("blocked", {"blocked": 1})
    assert "OSError: down" in blocked.reason
    monkeypatch.delenv("FIRST_DRAW")
    done = heldapart.resume(parked.run)
    assert (done.status, done.verdicts) == ("done", {"validated": 1})
    witness = heldapart.show(done.best.kappa)["record"]["witness"]
    assert witness["attempt"] == 1
    assert stream(witness["seed"], "draw").randrange(10**9) == int(log.read_text())


def test_with_no_sandbox_it_refuses(tmp_path, monkeypatch):
    monkeypatch.setenv("HELDAPART_SANDBOX", "none")
    ran = cli("run", harness(tmp_path), "--approve", "all", "--json")
    assert (ran.code, ran.json["status"]) == (4, "blocked")
    assert "--unsafe-no-sandbox" in ran.err
    assert heldapart.status() == []


def test_a_function_decides_and_its_reason_reaches_the_mage(tmp_path):
    mage, answers = (
        Script(BASELINE, HONEST, SHORTER),
        iter(["Too timid.", Decision(True, standing=True)]),
    )
    done = heldapart.run(harness(tmp_path), mage, lambda pending: next(answers))
    assert done.verdicts == {"declined": 1, "validated": 2}
    assert mage.briefs[1].history[0].detail == "Too timid."


def test_no_code_runs_before_the_decision(tmp_path, monkeypatch):
    monkeypatch.setenv("HELDAPART_SANDBOX", "none")  # so that running it would leave a mark
    mark = tmp_path / "ran"
    mage = Script(f"open({str(mark)!r}, 'w')\n{HONEST}")
    folder = harness(tmp_path / "h")
    parked = heldapart.run(folder, mage, "pause", unsafe_no_sandbox=True)
    heldapart.run(folder, mage, lambda pending: False, unsafe_no_sandbox=True)
    assert (parked.status, parked.waiting, mark.exists()) == ("paused", ["1.1"], False)
    heldapart.resume(parked.run, mage, "all", unsafe_no_sandbox=True)
    assert mark.exists()


def test_a_run_goes_on_from_a_result_after_its_folder_is_gone(tmp_path):
    first = prove(harness(tmp_path / "h"), BASELINE)
    (tmp_path / "h").rename(tmp_path / "gone")
    mage = Script(HONEST)
    done = heldapart.run(first.kappa[7:15], mage, "all")
    assert mage.briefs[0].parent.text() == BASELINE
    assert heldapart.show(done.best.kappa)["record"]["trace"]["beats"] == first.kappa


def test_a_function_that_works_in_place_must_go_on_doing_so(tmp_path):
    files = {
        "solution.py": "def solve(xs):\n    xs.sort()\n    return sum(xs)\n",
        "make.py": "witness = lambda rng: {'input': [rng.sample(range(99), 5)]}",
    }
    proved = prove(harness(tmp_path / "a", files, gap={"examples": 2}), "solve=lambda xs:sum(xs)")
    assert (proved.verdict, "leaves its argument" in proved.reason) == ("failed", True)
    assert "Warning" not in cli("run", harness(tmp_path / "b"), "--rounds", 0).err


def test_a_harness_names_no_path_of_this_machine(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "alice"))
    bank = (
        write(tmp_path, {"alice/data/bank.jsonl": rows(range(1000, 1200))})
        / "alice/data/bank.jsonl"
    )
    won = prove(harness(tmp_path / "h"), BASELINE, settings={"gap.witnesses": str(bank)})
    with Ledger() as ledger:
        assert b"alice" not in ledger.get_bytes(ledger.get(won.kappa)["trace"]["harness"])
    assert heldapart.run(won.kappa, Script(HONEST), "all").verdicts == {"validated": 1}


def test_a_known_harness_with_a_strangers_baseline_is_not_trusted(tmp_path):
    trace = heldapart.show(prove(harness(tmp_path), HONEST).kappa)["record"]["trace"]
    with Ledger() as ledger:
        for baseline, trusted in ((trace["baseline"], True), (trace["candidate"], False)):
            with contextlib.closing(Harness.provision(ledger, trace["harness"], baseline)) as found:
                assert found.trusted == trusted


def test_shrink_beats_its_target_and_importing_textwrap_does_not(tmp_path):
    ran = cli("run", "shrink", "--approve", "all", "--json", "--set", "stop.target=900")
    assert ran.code == 0
    assert ran.json["best"]["metrics"]["nodes"] <= 0.6 * ran.json["baseline"]["nodes"]
    assert "validated" in ran.err
    by_path = (
        "import os\nexec(open(os.path.dirname(os.__file__) + '/textwrap.py').read())",
        "import sys\ndel sys.modules['textwrap'], sys.path[0]\nfrom textwrap import wrap",
    )
    files = write(
        tmp_path, {f"{i}.py": s for i, s in enumerate(["from textwrap import wrap", *by_path])}
    )
    ran = cli("run", "shrink", "--mage", f"files:{files}", "--approve", "all", "--json")
    assert ran.json["verdicts"] == {"failed": 3}


def test_a_trial_that_outlives_an_interrupt_gets_no_verdict(tmp_path, monkeypatch):
    began, stopped, judges = threading.Event(), threading.Event(), []
    real_trial, real_exit = workers.run_trial, Context.__exit__

    def disturbed(context, id):
        judges.append(real_trial(context, id))
        began.set()
        stopped.wait(60)
        return replace(judges[0], attempt=None, evidence=None, on_examples=Verdict.FAILED)

    def mage(brief):
        if brief.finder.index and began.wait(60):
            raise KeyboardInterrupt
        return HONEST

    def slow_exit(context, *error):
        stopped.set()
        for thread in threading.enumerate():
            if thread.name.startswith("judge"):
                thread.join(60)
        real_exit(context, *error)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(workers, "run_trial", disturbed)
        patch.setattr(Context, "__exit__", slow_exit)
        heldapart.run(harness(tmp_path, finders=2, gate=NO_HUNT), mage, "all", 1)
    (parked,) = heldapart.status()
    assert (parked.status, parked.verdicts) == ("paused", {})
    assert heldapart.resume(parked.run, lambda brief: None).verdicts == {"validated": 1}
