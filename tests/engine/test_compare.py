import csv
import random
from xml.etree import ElementTree

import pytest
from scipy import stats
from support import cli
from support.harnesses import BASELINE, HONEST, MEMORISED, Script, harness
from support.model_server import ModelServer

import heldapart
from heldapart.results.compare import figures
from heldapart.results.compare.render import as_csv, as_svg


def simulated(rng, skill):
    """A run's best gain: five proposals, each a win of a random size with chance `skill`."""
    return max(rng.betavariate(5, 5) * (rng.random() < skill) for _ in range(5))


def differences(rng, skills, repeats):
    gains = {str(i): [simulated(rng, s) for _ in range(repeats)] for i, s in enumerate(skills)}
    return [pair["better"] for pair in figures.judge_pairs(gains) if pair["better"]]


@pytest.mark.parametrize(("seats", "repeats"), [(2, 1), (2, 5), (3, 5)])
def test_identical_seats_are_seldom_called_different(seats, repeats):
    rng = random.Random(1)
    assert sum(bool(differences(rng, [0.3] * seats, repeats)) for _ in range(400)) <= 20


def test_a_clearly_better_seat_is_found():
    rng = random.Random(2)
    assert sum(differences(rng, [0.01, 0.9], 6) == ["1"] for _ in range(100)) >= 90
    assert differences(rng, [0.9, 0.01], 12) == ["0"]


@pytest.mark.parametrize("n", [2, 3, 10, 200])
def test_the_interval_of_a_mean_agrees_with_scipy(n):
    values = [random.Random(i).random() for i in range(n)]
    found = figures.mean(values)
    wanted = stats.t.interval(0.95, n - 1, found["value"], stats.sem(values))
    assert (found["low"], found["high"]) == pytest.approx(wanted, rel=1e-3)


def test_two_models_side_by_side(tmp_path, monkeypatch):
    def answer(seen):
        return f"```python\n{HONEST if seen.body['model'] == 'good' else MEMORISED}```"

    price = {"input": 1, "output": 2}
    folder = harness(tmp_path / "h", seats={"priced": {"mage": "openai:good", "price": price}})
    table, plot = tmp_path / "t.csv", tmp_path / "p.svg"
    with ModelServer(answer) as server:
        server.seat(monkeypatch)
        ran = cli(
            *("compare", folder, "--mage", "priced", "--mage", "openai:bad", "--repeats", 4),
            *("--approve", "all", "--rounds", 1, "--csv", table, "--plot", plot, "--json"),
        )
    assert len({seen.user for seen in server.requests}) == 1  # one prompt, and blind to each other
    good, bad = ran.json["seats"]
    assert (good["mage"], good["verdicts"], good["best"]["metrics"]) == (
        "priced",
        {"validated": 4},
        {"bytes": len(HONEST)},
    )
    assert (bad["mage"], bad["verdicts"], bad["best"]) == ("openai:bad", {"mirage": 4}, None)
    assert (
        good["cost_per_win"]["low"] <= good["cost_per_win"]["value"] == good["spend"]["money"] / 4
    )
    assert bad["spend"]["money"] is None
    assert good["latency"]["value"] > 0
    assert ran.json["conclusion"] == "priced gains more than openai:bad (p = 0.029)."
    assert heldapart.verify(ran.json["kappa"]).ok
    assert [row["mirage_rate"] for row in csv.DictReader(table.read_text().splitlines())] == [
        "0",
        "1",
    ]
    assert len(ElementTree.parse(plot).findall("{*}circle")) == 6


def test_it_parks_resumes_and_says_when_it_cannot_tell(tmp_path):
    folder = harness(tmp_path, {"a/1.py": HONEST, "b/1.py": BASELINE})
    words = ("compare", folder, "--mage", f"files:{folder}/a", "--mage", f"files:{folder}/b")
    assert "no such folder" in cli(*words, "--mage", "files:nowhere").err
    assert heldapart.status() == []
    parked = cli(*words, "--json")
    assert (parked.code, len(heldapart.pending())) == (3, 2)
    cli("review", "--accept-all")
    ran = cli(*words, "--resume", parked.json["comparison"])
    assert "cannot tell files:a and files:b apart" in ran.out
    assert "fewer than 4 repeats" in ran.out
    assert len(heldapart.status()) == 2
    record = heldapart.log()[0]
    assert str(tmp_path) not in str(record)
    record["seats"][0]["mage"] = "=<script>"
    assert b"\n'=<script>," in as_csv(record)
    assert b"<script>" not in as_svg(record)


def test_each_repeat_measures_a_noisy_metric_anew(tmp_path):
    slow = "import time\ndef solve(n):\n    time.sleep(0.004)\n    return sum(map(int, str(n)))\n"
    gap = {"draw": 20, "max_failure": 0.5, "examples": 1}
    folder = harness(tmp_path, {"solution.py": slow}, minimize="time", gap=gap)
    done = heldapart.compare(folder, [Script(HONEST), Script(HONEST)], "all", repeats=2)
    assert len({gain for seat in done.seats for gain in seat["gains"]}) == 4


def test_one_joint_look_at_a_sealed_bank(tmp_path):
    half = "def solve(n):\n    return sum(map(int, str(n))) if n % 2 else -1\n"
    gap = {"examples": None, "witnesses": None, "cases": "heldout.jsonl", "looks": 2}
    folder = harness(
        tmp_path, {"solution.py": half}, bank=200, gap=gap, minimize=None, maximize="accuracy"
    )
    heard = []
    done = heldapart.compare(folder, [Script(HONEST), Script(BASELINE)], "all", watch=heard.append)
    kinds = [event.kind for event in heard]
    assert kinds.index("attempt") > max(i for i, kind in enumerate(kinds) if kind == "proposed")
    levels = [heldapart.show(s["best"]["kappa"])["record"]["witness"]["level"] for s in done.seats]
    assert levels == pytest.approx([0.05 * 0.25 * 0.75] * 2)
    later = heldapart.run(folder, Script(HONEST + "#"), "all")
    # It is the second and last declared look, so it stakes all that the two passes left.
    assert heldapart.show(later.best.kappa)["record"]["witness"]["level"] == pytest.approx(
        0.05 / 16
    )
