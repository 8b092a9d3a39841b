"""The five classes and the seven aggregations, on signed reports in a real folder."""

import itertools
import json
import shutil
import time
from dataclasses import replace
from pathlib import Path

import pytest
from support import cli, write

from heldapart.harnesses.audit.findings import Finding
from heldapart.harnesses.audit.meta import answers
from heldapart.harnesses.audit.meta.aggregation import (
    AGGREGATIONS,
    Aggregation,
    aggregate,
    classify,
)
from heldapart.harnesses.audit.meta.config import Config, Setting
from heldapart.harnesses.audit.meta.reports import Audit, publish, read_folder
from heldapart.harnesses.audit.meta.windows import Window
from heldapart.kit import BadInput, Key, NotVerified

NOW, BEFORE, LONG_AGO = "2026-03-16+7d", "2026-03-09+7d", "2026-03-02+7d"
SHARED_FOLDER = Setting(Config(), [], Path("reports"), Window.of(NOW))


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def report(*found, system="a", auditor="m", domain="d", window=NOW, saw="xyz", fine=""):
    """`found` is a file's name, or RULE:FILE. `saw` and `fine` are strings of file names."""
    points = [(one.rpartition(":")[0] or "R1", one[-1]) for one in found]
    findings = [
        Finding("", path, 1, "Wrong.", "the line", rule, "major", "k") for rule, path in points
    ]
    audit = Audit(findings, {"R1": saw, "R2": saw}, [("R1", path, "k") for path in fine])
    config = Config(system=system, auditor=auditor)
    return publish(replace(SHARED_FOLDER, config=config, window=Window.of(window)), domain, audit)


def meta(*words):
    return cli("audit", "meta", *words, "--at", "2026-03-18", "--json")


def built(aggregation="cross-system"):
    (one,) = meta("build", "--aggregation", aggregation).json["metas"]
    return one


def classes(answer):
    return {f"{row['check']}:{row['path']}": row["class"] for row in answer["findings"]}


@pytest.mark.parametrize(
    ("found", "other", "expected"),
    [
        (["x"], {}, "systemwide"),
        ([], {}, "host_specific"),
        ([], {"fine": "x"}, "inverse"),
        (["R2:x"], {}, "divergent"),
        (["R2:y"], {}, "host_specific"),
        ([], {"saw": "yz"}, "unverifiable"),
    ],
)
def test_each_class(found, other, expected):
    report("x")
    report(*found, system="b", **other)
    assert classes(built())["R1:x"] == expected


@pytest.mark.parametrize("found, second", [(["x"], {}), ([], {"fine": "x"}), (["R2:x"], {})])
def test_one_who_never_looked_makes_it_unverifiable_whatever_the_others_say(found, second):
    report("x")
    report(*found, system="b", **second)
    report(system="c", saw="")
    assert classes(built())["R1:x"] == "unverifiable"


def test_a_second_rule_on_one_machine_is_no_divergence():
    report("x", "R2:x")
    report("x", system="b")
    assert classes(built()) == {"R1:x": "systemwide", "R2:x": "host_specific"}


@pytest.mark.parametrize(
    ("name", "inputs", "participants", "uncontrolled"),
    [
        ("interrater", 2, ["m", "n"], []),
        ("cross-system-rater", 2, ["a", "b"], []),
        ("cross-system", 4, ["a", "b"], ["auditor"]),
        ("cross-domain", 2, ["d", "e"], []),
        ("timeseries", 4, [BEFORE, NOW], ["auditor"]),
        ("timeseries-rater", 2, [BEFORE, NOW], []),
        ("full-system", 4, ["d / m", "d / n", "e / m", "e / n"], []),
    ],
)
def test_each_aggregation_takes_its_slice(name, inputs, participants, uncontrolled):
    for window, domain, system, auditor in itertools.product((NOW, BEFORE), "de", "ab", "mn"):
        report("x", window=window, domain=domain, system=system, auditor=auditor)
    metas = meta("build", "--aggregation", name).json["metas"]
    assert len(metas) * inputs == (16 if name.startswith("timeseries") else 8)
    for one in metas:
        assert (len(one["inputs"]), one["participants"]) == (inputs, participants)
        assert one["uncontrolled"] == uncontrolled
        assert ("classes" in one) == (name != "full-system")


def test_two_varying_dimensions_give_an_inventory_and_no_verdict():
    report("x", "y")
    report("R2:x", domain="e", auditor="n")
    answer = built("full-system")
    assert [cell["findings"] for cell in answer["inventory"]] == [{"R1": 2}, {"R2": 1}]
    assert "findings" not in answer
    with pytest.raises(BadInput, match="domain and auditor both vary"):
        classify(AGGREGATIONS["full-system"], read_folder(SHARED_FOLDER)[0])
    with pytest.raises(ValueError, match="exactly one dimension"):
        Aggregation("mine", ("time", "system"), ("domain", "auditor"))


def test_across_domains_rules_match_and_absence_is_never_observed():
    report("x", "R2:x")
    report("y", domain="e")
    assert classes(built("cross-domain")) == {"R1:x": "systemwide", "R2:x": "unverifiable"}


def test_raters_share_only_what_was_raised_and_looked_at():
    report("x", "y", "w", saw="wxyz")
    report("x", "y", "z", auditor="n")
    report("x", auditor="o")
    raters = built("interrater")["raters"]
    assert raters["positive_unanimity"] == {"shared": 1, "raised": 3, "value": 0.3333}
    assert [pair["value"] for pair in raters["jaccard"]] == [0.6667, 0.5, 0.3333]


def test_shared_silence_is_no_agreement():
    report()
    report(auditor="n")
    assert built("interrater")["raters"]["positive_unanimity"]["value"] is None


def test_a_series_names_each_trend():
    report("v", "w", "x", "z", window=LONG_AGO, saw="vwxyz")
    report("w", "x", window=BEFORE, saw="vwxyz")
    report("x", "y", "z")
    report("w", window="2026-03-23+7d")
    trends = {row["path"]: row["trend"] for row in built("timeseries")["findings"]}
    unseen = dict.fromkeys("vw", "unverifiable")
    assert trends == {**unseen, "x": "persistent", "y": "new", "z": "recurring"}
    report("y", "z")
    assert {r["path"]: r["trend"] for r in built("timeseries")["findings"]}["x"] == "resolved"


def test_the_answer_is_the_same_bytes_in_any_order():
    report("x", "y")
    report("R2:x", auditor="n")
    report("y", "z", system="b", fine="x")
    report("z", system="c", saw="z")
    orders = itertools.permutations(read_folder(SHARED_FOLDER)[0])
    results = [aggregate(AGGREGATIONS["cross-system"], order) for order in orders]
    assert len({json.dumps(one) + answers.as_markdown(one) for one in results}) == 1


def step(verb="meta-plan"):
    (one,) = meta(verb, "--aggregation", "cross-system").json["plan"]
    return one["action"]


def test_a_window_has_one_current_answer_and_the_last_window_keeps_its_own():
    report("x", window=BEFORE), report(window=BEFORE, system="b")
    cli("audit", "meta", "build", "--aggregation", "cross-system", "--at", "2026-03-10")
    (old,) = Path("reports/meta").glob("*.json")
    history = old.read_bytes()
    report("x")
    assert step() == "skip"
    report("x", system="b")
    assert [step(), step("build"), step()] == ["create", "create", "skip"]
    report("x", system="b")
    assert step() == "skip"
    report(system="c")
    assert step("build") == "update"
    assert report("x", system="c")["revision"] == 2
    assert [step(), classes(built())] == ["update", {"R1:x": "systemwide"}]
    assert len(list(Path("reports/meta").glob("*.json"))) == 2
    assert old.read_bytes() == history


@pytest.mark.parametrize("news", [{"system": "c"}, {"system": "b", "fine": "x"}])
def test_a_writer_who_planned_earlier_is_refused(news):
    report("x"), report(system="b")
    (stale,) = answers.plan(
        SHARED_FOLDER, AGGREGATIONS["cross-system"], read_folder(SHARED_FOLDER)[0]
    )
    assert stale.step()[0] == "create"
    report(**news)
    newer = built()
    assert stale.write()[0] == "refuse"
    assert json.loads(stale.path.read_text()) == newer


def test_only_its_signer_restates_a_report(monkeypatch, tmp_path):
    path, owner = Path(report("x")["path"]), Key.load().did
    report(system="b"), built()
    before = path.read_bytes()
    monkeypatch.setenv("HELDAPART_HOME", str(tmp_path / "someone-else"))
    with pytest.raises(NotVerified, match="only its signer"):
        report()
    assert path.read_bytes() == before
    path.unlink()
    report()
    ran = meta("build", "--aggregation", "cross-system")
    assert ran.code == 4 and "another signer" in ran.json["plan"][0]["reason"]
    write(tmp_path, {"audit-meta.yaml": f"signers: {{a: {owner}}}"})
    assert "may not speak for a" in meta("stale").json["skipped"][0]["reason"]


def test_unsound_files_are_named_and_skipped():
    path = Path(report("x")["path"])
    report("x", system="b")
    text = Path(report(system="c")["path"]).rename("moved").read_text()
    copies = [
        ".sync-conflict-20260318-101112-ABC",
        " (conflicted copy 2026-03-18)",
        "-LAPTOP",
        " 2",
    ]
    for mark in copies:
        shutil.copy(path, path.with_stem(path.stem + mark))
    others = {
        "half.json": (text[:200], "half-synced"),
        "empty.json": ("", "half-synced"),
        ".syncthing.a.json.tmp": (text, "half-synced"),
        "edited.json": (text.replace('"c"', '"z"'), "altered"),
        "newer.json": (text.replace("report/1", "report/2"), "newer format"),
        "list.json": ("[]", "not a report"),
    }
    write(Path("reports"), {name: content for name, (content, _) in others.items()})
    result = meta("build", "--aggregation", "cross-system").json
    skipped = {one["file"]: one["reason"] for one in result["skipped"]}
    assert all(why in skipped.pop(name) for name, (_, why) in others.items())
    assert len(skipped) == len(copies) and all("conflict copy" in why for why in skipped.values())
    assert result["metas"][0]["participants"] == ["a", "b"]


def test_windows_are_the_same_in_every_time_zone(monkeypatch):
    def token(*words):
        return cli("audit", "meta", "time-token", *words).out.strip()

    try:
        for zone in ("AAA-14", "BBB+11"):
            monkeypatch.setenv("TZ", zone)
            time.tzset()
            assert token("--at", "2026-03-16") == token("--at", "2026-03-15T19:00-05:00") == NOW
            assert token("--at", "2026-03-15T23:59:59", "--period", "168h") == BEFORE
    finally:
        monkeypatch.undo()
        time.tzset()
    before_its_anchor = ("--at", "2026-03-16T03:00", "--anchor", "2030-01-01T05:30+01:00")
    assert token(*before_its_anchor, "--period", "12h") == "2026-03-15T1630+12h"
    assert cli("audit", "meta", "time-token", "--period", "0d").code == 2


def test_the_rotation_and_the_stale_list():
    def following():
        return meta("next-domain", "--domains", "d, E,f", "--system", "A").json["domain"]

    report(window=BEFORE), report(domain="e", window=LONG_AGO), report(domain="f", system="b")
    order = []
    while name := following():
        order.append(name)
        assert len(order) <= 3
        if name == "d":
            stale = meta("stale", "--system", "a").json["stale"]
            assert [(one["domain"], one["renewed"]) for one in stale] == [("e", True), ("d", False)]
        report(domain=name)
    assert order == ["f", "e", "d"]


def test_a_script_gets_the_next_domain_alone():
    report()
    write(Path("reports"), {"half.json": "{"})
    words = ("audit", "meta", "next-domain", "--system", "a", "--at", "2026-03-18", "--domains")
    assert [cli(*words, names).out for names in ("d,e", "d")] == ["e\n", ""]


def test_findings_that_two_questions_share_are_listed_once():
    report("x"), report("x", system="b")
    assert cli("audit", "meta", "build", "--at", "2026-03-18").out.count("Wrong.") == 1


def test_config_says_what_was_read(tmp_path, home, monkeypatch):
    write(tmp_path, {"config/audit-meta.yaml": "\ufeffsystem: Desk\r\nreports: ../Dropbox/r\r\n"})
    write(home, {"audit-meta.yaml": "system: other\n"})
    shown = meta("config").json
    assert (shown["file"], shown["system"]) == ("config/audit-meta.yaml", "desk")
    assert ["is not read" in warning for warning in shown["warnings"]] == [True]
    assert "looks local" in meta("config", "--reports", "here").json["warnings"][-1]
    monkeypatch.setenv("HELDAPART_META_CONFIG", str(write(tmp_path, {"x": "\nperiod: soon"}) / "x"))
    assert "line 2: `period`" in meta("config").err
