"""Every template and example runs offline and ends in a validated win."""

import math
from fractions import Fraction

import pytest
from support import cli

from heldapart.harnesses.circles.gate import sum_of_radii
from heldapart.kit import CandidateFault

VERDICTS = {
    "faster": {"mirage": 1, "validated": 1},
    "command": {"mirage": 1, "validated": 1},
    "suite": {"mirage": 1, "validated": 1},
    "custom": {"validated": 1},
}


def test_list_names_the_templates_the_examples_and_the_seats():
    listed = {
        k: {e["name"]: e["summary"] for e in v} for k, v in cli("list", "--json").json.items()
    }
    plugged_in = {"ecdsafail-pqc", "gas", "openevolve", "zk"}
    assert set(listed["templates"]) == {"smaller", "prompt", *VERDICTS, *plugged_in}
    for name in ("shrink", "speedup", "prompt", "circles"):
        assert "cannot be loaded" not in listed["harnesses"][name]
    assert "reduce" in listed["seats"]
    assert "make a Python function faster" in cli("list").out


@pytest.mark.parametrize("template", [None, "prompt", *VERDICTS])
def test_a_template_wins_as_generated(tmp_path, template):
    folder = tmp_path / "my harness"
    made = cli("new", folder, *(["--template", template] if template else []))
    assert f"heldapart run '{folder}' --approve all" in made.out
    ran = cli("run", folder, "--approve", "all", "--json")
    assert (ran.code, ran.json["status"]) == (0, "done"), ran.err
    assert "my harness" in ran.err
    ((metric, before),) = ran.json["baseline"].items()
    after = ran.json["best"]["metrics"][metric]
    assert after > before if metric == "accuracy" else after < before
    assert ran.json["verdicts"] == VERDICTS.get(template, ran.json["verdicts"])


@pytest.mark.parametrize("name", ["speedup", "prompt"])
def test_an_example_wins_twice_and_catches_its_mirage(name):
    ran = cli("run", name, "--approve", "all", "--json")
    assert ran.json["verdicts"] == {"validated": 2, "mirage": 1}, ran.err


def test_circles_finds_a_better_packing_from_a_copy(tmp_path):
    assert cli("new", tmp_path / "c", "--template", "circles").code == 0
    ran = cli("run", tmp_path / "c", "--approve", "all", "--rounds", 1, "--json")
    assert 2.58 < ran.json["best"]["metrics"]["radii"] < 2.635984
    assert cli("apply", ran.json["best"]["kappa"]).code == 0
    names = {}
    exec((tmp_path / "c/packing.py").read_text(), names)
    circles = names["circles"]()
    assert all(
        math.dist(a[:2], b[:2]) >= a[2] + b[2] for i, a in enumerate(circles) for b in circles[:i]
    )

    # Less than the margin is no new record.
    grown = [(x, y, r + 5e-13) for x, y, r in circles]
    (tmp_path / "grown.py").write_text(f"def circles():\n    return {grown}\n")
    assert (
        cli("prove", tmp_path / "c", tmp_path / "grown.py", "--json").json["verdict"] == "no-gain"
    )


def test_circles_may_touch_and_may_not_overlap_at_all():
    tenth = Fraction(1, 10)
    grid = [((2 * i + 1) * tenth, (2 * j + 1) * tenth, tenth) for i in range(5) for j in range(5)]
    small = (2 * tenth, 2 * tenth, Fraction(1, 25))
    assert sum_of_radii([*grid, small]) == Fraction(254, 100)
    (x, y, r), rest = grid[0], [*grid[1:], small]
    for first in [
        (x + Fraction(1, 10**40), y, r),
        (x, y, 0),
        (x, y, True),
        (x, y, math.inf),
        (x, y),
    ]:
        with pytest.raises(CandidateFault):
            sum_of_radii([first, *rest])


def test_new_overwrites_nothing(tmp_path):
    (tmp_path / "notes").write_text("mine")
    for folder in (tmp_path, tmp_path / "notes"):
        ran = cli("new", folder)
        assert ran.code == 2
        assert "nothing is overwritten" in ran.err
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_an_unknown_template_leaves_no_folder(tmp_path):
    ran = cli("new", tmp_path / "a/b", "--template", "fastr")
    assert (ran.code, "Did you mean `faster`?" in ran.err) == (2, True)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["true", "a: b #c", "123", "日本 'x'", "\\1"])
def test_any_folder_name_stays_text(tmp_path, name):
    from heldapart.engine.config.harness import Harness

    assert cli("new", tmp_path / name).code == 0
    assert Harness.read(tmp_path / name).source.data["name"] == name


def test_a_copy_of_a_harness_has_its_candidates_and_leaves_an_installed_artefact(tmp_path):
    files = cli("new", tmp_path / "a", "--template", "speedup", "--json").json["files"]
    assert {"levenshtein.py", "pairs.py", "candidates/1_one_row.py"} <= set(files)
    files = cli("new", tmp_path / "b", "--template", "shrink", "--json").json["files"]
    assert files == ["harness.yaml", "examples.jsonl", "texts.py", "harness.schema.json"]
